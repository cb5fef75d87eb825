use forelink_model::*;
use forelink_toolchain::{Toolchain, ToolchainOptions};

use super::*;

fn toolchain() -> Toolchain {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
}

/// The tokens of `/p/a.c`, with a space between each two.
fn expand_with(files: &[(&str, &str)], folders: &[&str]) -> Result<String, Arc<Gap>> {
    let include_folders = folders.iter().map(|folder| FilePath::new(folder)).collect();
    let config = SourceConfig { include_folders, ..SourceConfig::plain(Language::C) };
    let (toolchain, cache, files) =
        (toolchain(), HeaderCache::default(), Files::default().with(files.iter().copied()));
    let setup = Setup::new(FilePath::new("/p/a.c"), &config, &toolchain, &cache, None);
    Ok(tokens(&setup, None, &Reader::new(&files))?.source.to_string())
}

fn expand(text: &str) -> String {
    expand_with(&[("/p/a.c", text)], &[]).unwrap()
}

fn fortran(files: &[(&str, &str)]) -> Preprocessed {
    let (config, files) =
        (SourceConfig::plain(Language::Fortran), Files::default().with(files.iter().copied()));
    traditional(FilePath::new("/p/a.F"), &config, &toolchain(), &HeaderCache::default(), &Reader::new(&files))
        .unwrap()
}

#[test]
fn macros_are_rescanned_but_never_recursively() {
    assert_eq!(expand("#define a a b\n#define b a\n#define f(x) x f\na f(1)(2) f"), "a a 1 f ( 2 ) f");
    assert_eq!(expand("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)"), "2 * 9 * g");
}

#[test]
fn operands_of_pasting_and_stringizing_are_not_expanded() {
    let macros = "#define N 1\n#define P(a, b) a ## b\n#define Q(a, b) P(a, b)\n#define S(a) #a\n";
    assert_eq!(
        expand(&format!("{macros}P(x, N) Q(x, N) P(, y) P(+, =) S( N  \"q\" )")),
        r#"xN x1 y += "N \"q\"""#
    );
}

#[test]
fn variadic_macros() {
    let macros = "#define G(f, ...) g(f, ## __VA_ARGS__)\n#define O(...) o(0 __VA_OPT__(,) __VA_ARGS__)\n#define R(r...) r\n";
    assert_eq!(
        expand(&format!("{macros}G(1) G(1, 2) O() O(3) R(4, 5)")),
        "g ( 1 ) g ( 1 , 2 ) o ( 0 ) o ( 0 , 3 ) 4 , 5"
    );
}

#[test]
fn conditions_compute_as_c_does() {
    for condition in [
        "-1 > 0u",
        "1 + 2 * 3 == 7",
        "!defined X && X == 0",
        "0 && 1 / 0 || 'a' == 0x61",
        "(0 ? 1 : 2) << 1 == 010 / 2",
    ] {
        assert_eq!(
            expand(&format!("#if 0\n#if 1\nno\n#endif\n#elif {condition}\nyes\n#else\nno\n#endif")),
            "yes",
            "{condition}"
        );
    }
}

#[test]
fn catalog_headers_answer_version_tests() {
    assert_eq!(
        expand("#include <nccl.h>\n#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 4, 0)\nnew\n#endif"),
        "new"
    );
}

#[test]
fn comments_splices_and_raw_strings_hide_directives() {
    assert_eq!(
        expand("/*\n#define a 1\n*/ a // \\\n b\n#def\\\nine c 2\nc R\"(\n#if)\""),
        "a 2 R\"(\n#if)\""
    );
}

#[test]
fn includes() {
    let files = [
        (
            "/p/a.c",
            "#define H <h.h>\n#include H\n#include H\n#if __has_include(\"x.h\") && !__has_include(<x.h>)\n#define X 1\n#include \"x.h\"\n#undef X\n#define X 2\n#include \"x.h\"\n#endif",
        ),
        ("/one/h.h", "#pragma once\none\n#include_next <h.h>"),
        ("/two/h.h", "two"),
        ("/p/x.h", "X __COUNTER__"),
    ];
    assert_eq!(expand_with(&files, &["/one", "/two"]).unwrap(), "one two 1 0 2 1");
}

#[test]
fn runaway_expansion_is_a_gap() {
    let doubling: String = (0..40).map(|n| format!("#define m{n}(x) m{}(#x)\n", n + 1)).collect();
    let gap = expand_with(&[("/p/a.c", &format!("{doubling}m0(1)"))], &[]).unwrap_err();
    assert!(gap.message.contains("limit"), "{}", gap.message);
}

#[test]
fn fortran_keeps_its_columns_and_its_own_operators() {
    let text = "#define N 10\n#define GLUE(a) a/**/_x\n#define Q(a) 'a'\n      x(N) = 'N' // GLUE(y) ! it's\n     #  Q(z)\n#include \"mpif.h\"\n";
    assert_eq!(
        fortran(&[("/p/a.F", text)]).text,
        "      x(10) = 'N' // y_x ! it's\n     #  'z'\n      include \"mpif.h\"\n"
    );
}

#[test]
fn fortran_text_maps_back_to_its_files() {
    let source = "#include \"h.h\"\ncall NAME(b)\n";
    let output = fortran(&[("/p/a.F", source), ("/p/h.h", "#define NAME longer_name\nreal b")]);
    let origin = |word: &str| {
        let start = output.text.find(word).unwrap();
        (output.span(start..start + word.len()), output.is_verbatim(start..start + word.len()))
    };
    assert_eq!(origin("real"), (Span::new(FilePath::new("/p/h.h"), 25..29), true));
    assert_eq!((&source[origin("longer_name").0.range()], origin("longer_name").1), ("NAME", false));
    assert_eq!((&source[origin("(b)").0.range()], origin("(b)").1), ("(b)", true));
}
