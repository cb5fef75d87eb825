use super::*;

const BOTH: [Dialect; 2] = [Dialect::C, Dialect::Cuda];

/// The text, with each mention of `f` turned into `F`.
fn marked(text: &str, dialect: Dialect) -> String {
    let mut marked = text.to_owned();
    for mention in Written::read(text, dialect).mentions(|word| word == "f") {
        marked.replace_range(mention.range, "F");
    }
    marked
}

#[track_caller]
fn assert_mentions(expected: &str, dialects: &[Dialect]) {
    for &dialect in dialects {
        assert_eq!(marked(&expected.replace('F', "f"), dialect), expected, "{dialect:?}");
    }
}

#[test]
fn mentions_are_in_every_branch_and_in_no_comment_or_string() {
    assert_mentions(
        "#include <f.h>\n/* f */ void F(void); // f\n#if 0\nvoid g(void) { F(); puts(\"f \\\" f\"); }\n#else\nvoid (*p)(void) = F;\n#endif\n",
        &BOTH,
    );
    assert_mentions("auto s = R\"x(\nf)\" f\n)x\";\nvoid g() { F<<<1, 1>>>('f'); }\n", &[Dialect::Cuda]);
}

#[test]
fn a_macro_body_is_code_too() {
    assert_mentions("#define g(x) F(x, \"/* f\", s->f, F) // f\n#define h(f) f(1)\n#pragma weak F\n", &BOTH);
    let written = Written::read("#define SOLVE solve_\n", Dialect::C);
    assert_eq!(written.mentions(|word| word == "solve_")[0].in_macro, Some("SOLVE"));
}

#[test]
fn members_and_local_names_are_no_mentions() {
    assert_mentions(
        "struct f { int f; } s = { .f = F };\nint g(struct f *p) { return p->f + F(); }\n",
        &BOTH,
    );
    assert_mentions(
        "int g(int (*f)(void)) { return f(); }\nint h(int f);\nint i(void) { return F(); }\n",
        &BOTH,
    );
    assert_mentions("void g(void) { F(); { int a, *f = 0; *f = 1; } extern int F(void); F(); }\n", &BOTH);
    assert_mentions(
        "void g() { for (auto &f : all) f(); [](int f) { return f; }; F(); }\n",
        &[Dialect::Cuda],
    );
}

#[test]
fn a_branch_may_leave_a_brace_open() {
    let text = "#ifdef A\nvoid g(int a) {\n#else\nvoid g(void) {\n#endif\n  F();\n}\n/*\n#if B\n*/\nint x;\n";
    assert_mentions(text, &BOTH);
    for dialect in BOTH {
        let written = Written::read(text, dialect);
        let around =
            |part| Vec::from_iter(written.branches.around(text.find(part).unwrap()).map(Branch::to_string));
        assert_eq!(around("int a"), ["`#ifdef A`"]);
        assert_eq!(around("(void)"), ["the `#else` of `#ifdef A`"]);
        assert_eq!(around("int x"), [""; 0]);
    }
}

#[test]
fn a_branch_knows_its_switch() {
    for (opening, expected) in [
        ("#ifdef MPI /* yes */", Some(("MPI", true))),
        ("#  if !defined(MPI)", Some(("MPI", false))),
        ("#ifndef MPI\n#else", Some(("MPI", true))),
        ("#if A\n#elif MPI", Some(("MPI", true))),
        ("#if defined(A) && \\\n defined(B)", None),
        ("#if 0", None),
    ] {
        let text = format!("{opening}\nx\n#endif\n");
        let branches = Branches::of_lines(&text);
        assert_eq!(branches.around(text.rfind('x').unwrap()).next().unwrap().switch(), expected, "{opening}");
    }
}

#[test]
fn declarations_have_their_linkage_and_space() {
    let text = "#ifdef __cplusplus\nextern \"C\" {\n#endif\nvoid a(void);\nextern \"C++\" { int b(int, int); }\n\
        #ifdef __cplusplus\n}\n#endif\nstatic __device__ int *c(int x) { int local; }\nextern \"C\" int d;\nint (*e)(int);\n";
    let described = Vec::from_iter(Written::read(text, Dialect::Cuda).declared.iter().map(|it| {
        let traits = [
            (it.is_definition, "defined "),
            (it.is_static, "static "),
            (it.has_c_linkage, "C "),
            (it.is_device_only, "device "),
        ];
        let traits: String = traits.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect();
        format!("{traits}{} {:?}", it.name, it.parameter_count)
    }));
    assert_eq!(
        described,
        ["C a Some(0)", "b Some(2)", "defined static device c Some(1)", "C d None", "defined e None"]
    );
}

#[test]
fn any_start_of_a_text_can_be_read() {
    let text = "#define é(x) \"é\" /* é */\n#if é\nextern \"C\" { void f(int é) { geo::f('é'); } }\n#else\n#endif\n#endif";
    assert_eq!(Written::read(text, Dialect::Cuda).mentions(|word| word == "f")[1].qualifier, Some("geo"));
    for (end, _) in text.char_indices() {
        for mention in Written::read(&text[..end], Dialect::Cuda).mentions(|_| true) {
            assert!(text[..end].get(mention.range).is_some());
        }
    }
}
