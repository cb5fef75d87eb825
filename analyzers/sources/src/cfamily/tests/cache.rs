use super::*;

fn references_with(cache: &HeaderCache, files: &Files, source: &str) -> String {
    let config = SourceConfig::plain(Language::C);
    references(&compile(FilePath::new(source), &config, &toolchain(), cache, &Reader::new(files)))
}

#[test]
fn a_header_has_one_variant_for_each_set_of_macros_that_it_reads() {
    let files = Files::default().with([
        ("/p/inner.h", "#ifdef FAST\n#define NAME fast\n#else\n#define NAME slow\n#endif"),
        ("/p/outer.h", "#include \"inner.h\"\nvoid NAME(void);"),
        ("/p/a.c", "#include \"outer.h\"\nvoid f(void) { NAME(); }"),
        ("/p/b.c", "#include <stdio.h>\n#define OTHER\n#include \"outer.h\"\nvoid f(void) { NAME(); }"),
        ("/p/c.c", "#define FAST\n#include \"outer.h\"\nvoid f(void) { NAME(); }"),
    ]);
    let cache = HeaderCache::default();
    let found = ["/p/a.c", "/p/b.c", "/p/c.c"].map(|source| references_with(&cache, &files, source));
    assert_eq!(found, ["slow", "slow", "fast"]);
    assert_eq!(cache.parse_counts("/p/outer.h"), [2]);
}

#[test]
fn a_header_is_parsed_once_whichever_of_its_own_headers_came_before_it() {
    let files = Files::default().with([
        ("/p/one.h", "#pragma once\nvoid one(void);"),
        ("/p/two.h", "#ifndef TWO\n#define TWO\nvoid two(void);\n#endif"),
        ("/p/outer.h", "#include \"one.h\"\nvoid own(void);\n#include \"two.h\"\nvoid more(void);"),
        ("/p/a.c", "#include \"outer.h\"\nvoid f(void) { one(); two(); }"),
        ("/p/b.c", "#include \"one.h\"\n#include \"outer.h\"\nvoid f(void) { one(); two(); }"),
        ("/p/c.c", "#include \"two.h\"\n#include \"outer.h\"\nvoid f(void) { one(); two(); }"),
    ]);
    let cache = HeaderCache::default();
    let found = ["/p/a.c", "/p/b.c", "/p/c.c"].map(|source| references_with(&cache, &files, source));
    assert!(found.iter().all(|each| *each == found[0] && !each.contains('?')), "{found:?}");
    assert_eq!(cache.parse_counts("/p/outer.h"), [1]);
}

#[test]
fn an_object_holds_nothing_of_a_header_that_it_does_not_use() {
    let header: String = (0..300)
        .map(|n| format!("void f{n}(int *); static inline int g{n}(void) {{ return 0; }}\n"))
        .collect();
    let made =
        compile_files(&[("a.c", "#include \"h.h\"\nvoid run(void) { f7(0); }"), ("h.h", &header)], |_| {});
    assert_eq!((made.definitions.len(), made.references.len(), made.declarations.len()), (1, 1, 0));
}

#[test]
fn edits_are_seen_and_their_old_variants_dropped() {
    let files = Files::default().with([
        ("/p/outer.h", "#include \"inner.h\""),
        ("/p/a.c", "#include \"outer.h\"\nvoid f(void) { NAME(); }"),
    ]);
    let cache = HeaderCache::default();
    assert_eq!(references_with(&cache, &files, "/p/a.c"), "?NAME");
    for edit in 0..10 {
        let edited =
            files.clone().with([("/p/inner.h", format!("#define NAME v{edit}\nvoid NAME(void);").as_str())]);
        assert_eq!(references_with(&cache, &edited, "/p/a.c"), format!("v{edit}"));
    }
    assert_eq!(cache.parse_counts("/p/inner.h").len(), 4);
}

#[test]
fn a_header_sees_the_library_headers_of_each_includer() {
    let files = Files::default().with([
        ("/p/h.h", "#ifdef MPI_VERSION\nvoid with(void);\n#define NAME with\n#else\nvoid without(void);\n#define NAME without\n#endif"),
        ("/p/a.c", "#include \"h.h\"\nvoid f(void) { NAME(); }"),
        ("/p/b.c", "#include <mpi.h>\n#include \"h.h\"\nvoid f(void) { NAME(); }"),
    ]);
    let cache = HeaderCache::default();
    assert_eq!(
        ["/p/a.c", "/p/b.c"].map(|source| references_with(&cache, &files, source)),
        ["without", "with"]
    );
}
