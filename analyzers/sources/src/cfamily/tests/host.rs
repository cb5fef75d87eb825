use super::*;

fn optimised(name: &str, text: &str) -> Object {
    compile_files(&[(name, text)], |config| config.optimisation = 2)
}

fn implicit(object: &Object) -> String {
    let certain =
        object.references.iter().filter(|each| each.implicit && each.certainty == Certainty::Certain);
    sorted(certain.map(|each| each.symbol.to_string()))
}

#[test]
fn c_bindings() {
    let text = "int a; int a; int b = 1; extern int c; static int d; typedef void fn(void); fn only_declared;
        __attribute__((weak)) void w(void) {} inline void i(void) {} extern inline void e(void) {}
        void late(void); inline void late(void) {} void renamed(void) __asm__(\"other\"); void renamed(void) {}
        old(x, y) int x; float *y; { return x; }";
    let made = object("a.c", text);
    assert_eq!(definitions(&made, Binding::Tentative), "a");
    assert_eq!(definitions(&made, Binding::Strong), "b | e | late | old | other");
    assert_eq!(definitions(&made, Binding::Weak), "w");
    assert_eq!(definitions(&made, Binding::Local), "d | i");
    assert_eq!(
        definitions(&compile_files(&[("a.c", text)], |config| config.common = true), Binding::Common),
        "a"
    );
}

#[test]
fn dead_code_refers_to_nothing() {
    let text = "void a(void), b(void), c(void), d(void), e(void), f(void), g(void), h(void);
        static const int off = 0; enum { NO };
        static inline void unused(void) { a(); }
        static void unoptimised(void) { b(); }
        int run(int x) { if (0) c(); if (off) d(); if (NO && x) e(); (void)sizeof(f(), 1);
            switch (x) { case 1: return 1; g(); case 2: h(); } return 0; a(); }";
    assert_eq!(references(&object("a.c", text)), "b | d | h");
    assert_eq!(references(&optimised("a.c", text)), "h");
}

#[test]
fn what_the_optimiser_may_fold_is_uncertain() {
    let text = "void a(void), b(void), c(void); static int quiet; static int on(void) { return 0; }
        static void pick(int flag) { if (flag) a(); } void run(void) { pick(0); if (quiet) b(); if (on()) c(); }";
    assert_eq!(references(&object("a.c", text)), "a | b | c");
    assert_eq!(references(&optimised("a.c", text)), "?a | ?b | ?c");
}

#[test]
fn the_compiler_computes_some_of_libm() {
    let text = "#include <math.h>\ndouble f(double x) { double two = 2;
        return sqrt(2.0) + fabs(x) + floor(x) + exp(two) + sin(x) + pow(x, 2); }";
    assert_eq!(references(&object("a.c", text)), "exp | floor | pow | sin");
    assert_eq!(references(&optimised("a.c", text)), "?floor | ?pow | sin");
}

#[test]
fn groups_that_skip_the_parser_keep_their_uses() {
    let text = "#define MAX(a, b) ((a) > (b) ? (a) : (b))\nextern int n, m, top, x; void call(), hook(void), dead(void); int f(int);
        void run(int *a, struct p *p) { int proto(int, int, int); call(&n, hook, 1, \"s\"); a[m + 2 * (p[0].x - 1)] = MAX(top, 1);
        a[1 + f(2) + 3] = 0; if (MAX(0, 0)) dead(); }";
    assert_eq!(references(&object("a.c", text)), "call | f | hook | m | n | top");
}

#[test]
fn locals_hide_functions() {
    let text = "int f(int); int g(int); int run(int (*f)(int)) { { int g = 1; (void)g; } return f(1); }";
    assert_eq!(references(&object("a.c", text)), "");
}

#[test]
fn an_absent_header_leaves_only_undeclared_names_unsure() {
    let made = object("a.c", "#include \"gone.h\"\nvoid known(void); void f(void) { known(); unknown(); }");
    assert_eq!(references(&made), "known | ?unknown");
    assert_eq!(made.blind_spots.iter().map(|spot| &spot.hides).collect::<Vec<_>>(), [&Hidden::Nothing]);
    assert_eq!(references(&object("a.c", "void f(void) { implicit(); }")), "implicit");
}

#[test]
fn macros_from_an_absent_header_hide_what_they_name() {
    let made = object("a.c", "#include \"config.h\"\nvoid MANGLE(step, STEP)(int *n) {}");
    assert!(made.definitions.is_empty());
    assert!(matches!(&made.blind_spots[1].hides, Hidden::Names(names) if names.contains(&"step".into())));
    let usual = object("a.c", "#include \"config.h\"\nvoid FC_FUNC(step, STEP)(int *n) {}");
    assert_eq!(definitions(&usual, Binding::Strong), "step_ if config.h");
    for text in ["#include \"table.c\"", "#define CATCH_CONFIG_MAIN\n#include <catch.hpp>"] {
        assert_eq!(object("a.cpp", text).blind_spots[0].hides, Hidden::Anything);
    }
}

#[test]
fn decorators_from_an_absent_header_are_read_past() {
    let text = "#include <gone.h>\nclass API Grid { public: void fill(); }; int CALL far(); API int maybe();
        void CALL run(Grid *grid) { grid->fill(); far(); maybe(); }";
    let made = object("a.cpp", text);
    assert_eq!(
        (definitions(&made, Binding::Strong), references(&made)),
        ("run(Grid*)".into(), "Grid::fill() | far() | ?maybe() if gone.h".into())
    );
    assert_eq!(made.blind_spots.len(), 1);
}

#[test]
fn an_unknown_condition_takes_the_branch_that_builds() {
    let text =
        "#include \"config.h\"\n#ifndef A\n#error no\n#else\nint a;\n#endif\n#ifdef B\nint Skipped;\n#endif
        #ifdef _WIN32\nint windows;\n#endif\nint sure;";
    let made = object("a.c", text);
    assert_eq!(definitions(&made, Binding::Tentative), "a if config.h | sure");
    assert_eq!(made.blind_spots[0].hides, Hidden::Names(["int".into(), "skipped".into()].into()));
}

#[test]
fn a_parse_error_hides_only_its_own_names() {
    let made =
        object("a.c", "void g(void); int broken(int a, ?) { g(); } void fine(void) { int x = = 1; g(); }");
    assert_eq!((definitions(&made, Binding::Strong), references(&made)), ("fine".into(), "g".into()));
    let Hidden::Names(names) = &made.blind_spots[0].hides else { panic!() };
    assert!(names.contains(&"broken".into()) && !names.contains(&"g".into()));
}

#[test]
fn half_typed_code_gives_no_certain_nonsense() {
    assert_eq!(
        definitions(&object("a.c", "void f(void) { } int local = 1; }"), Binding::Strong),
        "?f | ?local"
    );
    let unclosed = object("a.c", "void f(void) { if (1) { } void later(void) {}");
    assert!(
        matches!(&unclosed.blind_spots[0].hides, Hidden::Names(names) if names.contains(&"later".into()))
    );
}

#[test]
fn labels_and_handlers_do_not_revive_dead_code() {
    let text = "void a(), b(), c(), d(); void f(int x) { if (0) { try { a(); } catch (...) { a(); } a(); }
        if (x) goto out; return; out: b(); try { c(); } catch (int) { d(); } }";
    assert_eq!(references(&object("a.cpp", text)), "b() | c() | ?d()");
}

#[test]
fn cxx_names_have_scopes_and_canonical_parameters() {
    let text = "typedef double real; namespace geo { struct Grid { Grid(int); ~Grid(); int size() const; static int n; };
        int count; const int fixed = 1; namespace { int hidden; } void fill(Grid &, const real[], unsigned); }
        using namespace geo; int Grid::size() const { return n; } int top; extern \"C\" { void c(int); } void c(int) {}
        void c(long) { Grid g(1); fill(g, 0, 2); }";
    let made = object("a.cpp", text);
    assert_eq!(
        definitions(&made, Binding::Strong),
        "c | c(long) | geo::Grid::size() const | geo::count | top"
    );
    assert_eq!(
        references(&made),
        "geo::Grid::Grid(int) | geo::Grid::n | geo::Grid::~Grid() | geo::fill(geo::Grid&, double const*, unsigned int)"
    );
}

#[test]
fn overloads_resolve_by_arity_and_type_or_stay_open() {
    let text =
        "#include <vector>\nvoid f(int); void f(double); void f(int, int); void g(int *); void g(float *);
        void h(int) {} void h(float); template <class T> void t(T);
        void run(float x, std::vector<int> &v) { f(x); f(1, 2); g(v.data()); h(v.back()); t(x); }";
    assert_eq!(references(&object("a.cpp", text)), "f(double) | f(int, int) | g(?) | ?h(?) | t(?)");
}

#[test]
fn an_overload_of_a_library_function_is_not_taken_for_it() {
    let text = "#include <cmath>\nstruct Dual {}; Dual exp(Dual); Dual log(Dual);
        void run(double x, Dual d) { exp(x); log(d); }";
    assert_eq!(references(&object("a.cpp", text)), "exp | log(Dual)");
}

#[test]
fn a_template_is_offered_only_where_it_is_instantiated() {
    let template = "void far(); template <class T> struct Box { void put(T); }; template <class T> void Box<T>::put(T) { far(); }";
    assert_eq!(definitions(&object("a.cpp", template), Binding::Local), "?Box::put(?)");
    for (rest, offered) in [
        ("template struct Box<int>;", "Box::put<int>"),
        ("void use(Box<int> box) { box.put(1); }", "?Box::put(?)"),
    ] {
        let made = object("a.cpp", &format!("{template} {rest}"));
        assert_eq!(definitions(&made, Binding::Weak), offered);
        assert!(references(&made).ends_with("far()"), "{rest}");
    }
}

#[test]
fn virtual_calls_need_no_symbol() {
    let text = "struct A { virtual void f(); }; struct B : A { void f(); void g(); }; void run(B *b) { b->f(); b->g(); }";
    assert_eq!(references(&object("a.cpp", text)), "B::g()");
}

#[test]
fn a_variable_is_told_from_a_prototype() {
    let text = "struct T { T(int); }; const int n = 1; T variable(n), braced{n}; T function(T); void run(int *k) { T local(k[0]); };";
    let made = object("a.cpp", text);
    assert_eq!(
        (definitions(&made, Binding::Strong), references(&made)),
        ("braced | run(int*) | variable".into(), "T::T(int)".into())
    );
}

#[test]
fn runtimes_that_the_text_does_not_name() {
    assert_eq!(implicit(&object("a.cu", "int f() { return 1; }")), "__cudaRegisterFatBinary");
    assert_eq!(
        implicit(&object("a.cpp", "#include <algorithm>\nint f(int a) { return std::max(a, 1); }")),
        ""
    );
    assert_eq!(implicit(&object("a.cpp", "int **f(int n) { return new int *[n]; }")), "_Znam");
    assert_eq!(
        implicit(&optimised("a.cpp", "#include <vector>\nvoid f(int n) { std::vector<int> v(n); }")),
        "_ZdlPv"
    );
    let parallel = "void f(int *a) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i] = 0; }";
    assert_eq!(implicit(&object("a.c", parallel)), "");
    assert_eq!(
        implicit(&compile_files(&[("a.c", parallel)], |config| config.openmp = true)),
        "GOMP_parallel"
    );
}

#[test]
fn only_global_data_and_addresses_need_pic() {
    let name = |text| object("a.c", text).needs_pic.map(|(name, _)| name.as_str());
    assert_eq!(name("static int n; void g(void); int f(void) { g(); return n++; }"), None);
    assert_eq!(name("int n; int f(void) { return n; }"), Some("n"));
    assert_eq!(name("void g(void) {} void *f(void) { return g; }"), Some("g"));
}

#[test]
fn kernel_syntax_stops_a_host_compiler() {
    let construct = |text| match object("a.cpp", text).faults[..] {
        [SourceFault::KernelSyntax { construct, .. }] => construct.as_str(),
        _ => "",
    };
    assert_eq!(construct("void k(); void f() { k<<<1, 1>>>(); }"), "<<<");
    assert_eq!(construct("__global__ void k() {}"), "__global__");
    assert_eq!(construct("#include <cuda_runtime.h>\n__device__ int f() { return 1; }"), "");
    assert_eq!(construct("struct I { int x; }; int f(I threadIdx) { return threadIdx.x; }"), "");
}

#[test]
fn headers_take_the_context_of_their_include() {
    let source = "extern \"C\" {\n#include \"f.h\"\n}\nnamespace n {\n#include \"f.h\"\n}\n#include \"open.h\"\nvoid c();
        #include \"close.h\"\nvoid split(\n#include \"list.h\"\n) { f(); n::f(); c(); }";
    let files = [
        ("a.cpp", source),
        ("f.h", "void f();"),
        ("open.h", "extern \"C\" {"),
        ("close.h", "}"),
        ("list.h", "int a"),
    ];
    let made = compile_files(&files, |_| {});
    assert_eq!(
        (definitions(&made, Binding::Strong), references(&made)),
        ("split(int)".into(), "c | f | n::f()".into())
    );
}

#[test]
fn a_destructor_needs_the_runtime_where_a_call_may_throw_past_it() {
    let needs_it = |declaration: &str, body: &str| {
        let text = format!("struct Scope {{ ~Scope(); }}; {declaration}; void f() {{ {body} }}");
        object("a.cpp", &text).references.iter().any(|it| it.symbol.name == "__gxx_personality_v0")
    };
    assert!(needs_it("void work()", "Scope scope; work(); return;"));
    assert!(!needs_it("void work() noexcept", "Scope scope; work();"));
    assert!(!needs_it("void work()", "{ Scope scope; } work();"));
}

#[test]
fn a_member_that_cannot_be_parsed_spoils_only_itself() {
    let made = object(
        "a.cpp",
        "void far(); struct A { public: template <int> friend struct B; int = = ; void run() { far(); } };
        template <class T, class = void> W(T const &, int) -> W<T>;
        template <class T> void idle(T, enable_if_t<T::value> const ** = nullptr) {}
        template <class T, class R = T &, class E = enable_if_t<is<T, R>::value>> struct Face;
        template <class... A> void spread(int, const A *... rest) {}
        map<int, bool A::*> table(); enum class Way { Lincs }; struct Lincs; int done(Lincs *one);
        template <class T> void both(T, enable_if_t<(is<typename S<T>::a> && (unsigned(S<T>::n) == 0))> * = nullptr) {}
        template <class T> constexpr bool is_safe = noexcept(swap(T()));
        void use(A a) { a.run(); }",
    );
    assert_eq!((references(&made).as_str(), made.blind_spots.len()), ("far()", 0));
    assert_eq!(definitions(&made, Binding::Strong), "use(A)");
}

#[test]
fn a_constructor_may_take_a_reference_to_nested_templates() {
    let made = object("a.cpp", "struct A; A::A(std::optional<B<C>>&& given, int count) : size{ count } {}");
    assert!(made.blind_spots.is_empty() && !made.definitions.is_empty(), "{made:#?}");
}

#[test]
fn a_class_has_one_name_however_its_definitions_spell_it() {
    let text = "struct Outer { class Inner; }; typedef Outer alias; class alias::Inner { void f(); void g(); void h(); };
        void alias::Inner::f() {} void Outer::Inner::Inner::g() { f(); } void Outer::Inner::h() { g(); }";
    let made = object("a.cpp", text);
    assert_eq!(
        definitions(&made, Binding::Strong),
        "Outer::Inner::f() | Outer::Inner::g() | Outer::Inner::h()"
    );
    assert_eq!(references(&made), "");
}

#[test]
fn a_kernel_template_of_a_header_is_offered_where_it_is_instantiated() {
    let files = [
        ("a.cu", "#include \"k.h\"\ntemplate __global__ void k<true>(int);"),
        ("k.h", "template <bool B> __global__ void k(int) {}"),
    ];
    assert_eq!(definitions(&compile_files(&files, |_| {}), Binding::Weak), "k<1>");
}

#[test]
fn a_function_is_not_its_namesake_template() {
    let text = "void f(int); template <int N> void f(int); void f(int) {} void use() { f(1); f<2>(1); }";
    let made = object("a.cpp", text);
    assert_eq!(
        (definitions(&made, Binding::Strong).as_str(), references(&made).as_str()),
        ("f(int) | use()", "f<2>")
    );
}
