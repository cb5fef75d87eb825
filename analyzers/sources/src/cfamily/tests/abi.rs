use super::*;

fn signature(object: &Object) -> &Signature {
    let is_procedure = |each: &&Definition| matches!(each.entity, Entity::Procedure(Some(_)));
    match &object.definitions.iter().find(is_procedure).unwrap().entity {
        Entity::Procedure(Some(signature)) => signature,
        _ => unreachable!(),
    }
}

#[test]
fn types_resolve_through_typedefs_and_macros() {
    let text = "#include <complex.h>\n#include <stdint.h>\n#include <stdbool.h>\ntypedef uint32_t u; typedef u count; typedef double triple[3];
        typedef enum { A } kind; typedef struct s *handle;\n#define LIST count n, const triple t\n
        long double f(LIST, kind k, handle *h, float complex *z, double _Complex w, bool b, void (*cb)(int), ...) { return 0; }";
    assert_eq!(
        signature(&object("a.c", text)).to_string(),
        "long double (int, double *, int, struct s **, float _Complex *, double _Complex, bool, function *, ...)"
    );
}

#[test]
fn old_style_parameters_are_promoted() {
    assert_eq!(
        signature(&object("a.c", "void f(a, b, c) float a, *b; {}")).to_string(),
        "void (double, float *, int)"
    );
}

#[test]
fn old_style_definitions_return_pointers_and_declare_no_globals() {
    let text = "typedef struct m M; static helper(n) { return n; }
        M *make(n, f, rows) register short int n; M *(*f)(), *rows[]; { return helper(n) ? f() : 0; } int after;";
    let made = object("a.c", text);
    assert_eq!(
        (definitions(&made, Binding::Strong), definitions(&made, Binding::Tentative)),
        ("make".into(), "after".into())
    );
    assert!(made.blind_spots.is_empty() && made.references.is_empty());
}

#[test]
fn the_body_tells_what_happens_to_each_parameter() {
    let text = "void g(int *); void f(int *unused, int *read, int *written, int *passed, int *rows) { *written = *read + rows[2]; g(passed); }";
    let made = object("a.c", text);
    let access: Vec<_> = signature(&made).parameters.iter().map(|each| each.access).collect();
    assert_eq!(access, [Access::Unused, Access::Reads, Access::Writes, Access::Unknown, Access::Reads]);
    assert_eq!(signature(&made).parameters[4].ty, Type::Array(Type::Integer(4).into(), None).pointer());
}

#[test]
fn records_have_layouts_unless_they_are_odd() {
    let size = |declaration: &str| match &object("a.c", &format!("enum {{ N = 2 }}; {declaration}"))
        .definitions[0]
        .entity
    {
        Entity::Data(ty) => ty.layout().map(|(size, _)| size),
        other => panic!("{other:?}"),
    };
    assert_eq!(size("struct s { int a; double b[N][N + 1]; struct s *next; } v;"), Some(64));
    assert_eq!(size("struct { int a : 3; } v;"), None);
    assert_eq!(size("union { int a; } v;"), None);
    assert_eq!(size("typedef struct { char c; int a; } __attribute__((packed)) t; t v;"), None);
    assert_eq!(size("\n#pragma pack(1)\nstruct { char c; int a; } v;"), Some(5));
    let nested =
        "\n#pragma pack(push, 2)\n#pragma pack(push, 1)\n#pragma pack(pop)\nstruct { char c; int a; } v;";
    assert_eq!(size(nested), Some(6));
}

#[test]
fn sites_are_the_text_that_fixes_edit() {
    let text = "static int mix(int); static int mix(const int key) { return key; }";
    let made = object("a.c", text);
    let sites = made.definitions[0].sites.as_ref().unwrap();
    let [header, keyword, result] =
        [sites.header, sites.static_keyword, sites.result].map(|span| &text[span.unwrap().range()]);
    assert_eq!([header, keyword, result], ["static int mix(const int key)", "static", "int"]);
    assert_eq!((&text[sites.parameters[0].span.range()], sites.other_names.len()), ("const int key", 1));
}

#[test]
fn a_name_from_a_macro_tells_which_macros_chose_it() {
    let text = "#ifdef ADD_\n#define NAME(a) a##_\n#else\n#define NAME(a) a\n#endif\n#define size_f NAME(size)\nvoid size_f(void) {}";
    let made = object("a.c", text);
    let sites = made.definitions[0].sites.as_ref().unwrap();
    assert_eq!((sites.name, &text[made.definitions[0].span.range()]), (None, "size_f"));
    assert_eq!(sites.naming_macros, ["size_f", "NAME", "ADD_"]);
}

#[test]
fn a_c_declaration_that_the_definition_misses_is_kept() {
    let files = [
        ("a.cpp", "#include \"a.h\"\nvoid f_(double *) {}"),
        ("a.h", "extern \"C\" void f_(const double *);"),
    ];
    let made = compile_files(&files, |_| {});
    assert_eq!(definitions(&made, Binding::Strong), "f_(double*)");
    assert_eq!(made.declarations[0].symbol, Symbol::plain("f_"));
}

#[test]
fn a_pointer_is_also_what_the_body_takes_it_for() {
    let source = "
        #include <stdio.h>
        #include <string.h>
        static void fill(long *slots) { slots[0] = 1; ((double *)slots)[1] = 2; }
        void cast_(long *slots) { fill(slots); }
        void bytes_(int *data, int *count) { fread(data, 1, *count, stdin); }
        void words_(int *data, int *count) { fwrite(data, sizeof(int), *count, stdout); }
        void copies_(float *data, float *to, int *count) { memcpy(to, data, *count * sizeof(float)); }
        void moves_(int *data, char *from) { char *to = (char *)data; *to = *from; }
        void reads_(int *data) { fread(data, 1, 8, stdin); data[1] += 1; }";
    let object = object("a.c", source);
    let views = |name: &str| {
        let definition = object.definitions.iter().find(|each| each.written == name).unwrap();
        let Entity::Procedure(Some(signature)) = &definition.entity else {
            panic!("{name} has no signature")
        };
        signature.parameters[0].also_taken_as.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
    };

    assert_eq!(
        ["cast_", "bytes_", "words_", "copies_", "moves_", "reads_"].map(views),
        ["double *", "void *", "int *, float *", "", "int *, float *", ""]
    );
}
