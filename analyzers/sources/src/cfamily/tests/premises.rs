//! What facts rest on.

use super::*;

fn assuming(macros: &[&str], defined: &[&str], files: &[(&str, &str)]) -> Object {
    compile_files(files, |config| {
        config.assumed_macros = macros.iter().map(|&name| name.into()).collect();
        config.macros = defined.iter().map(|&name| MacroFlag::Define(name.into())).collect();
    })
}

fn gaps(object: &Object) -> Vec<(GapKind, &str)> {
    let mut gaps: Vec<_> =
        object.blind_spots.iter().map(|spot| (spot.gap.kind, spot.gap.subject.as_str())).collect();
    gaps.dedup();
    gaps
}

fn hides(object: &Object, name: &str) -> bool {
    let lists =
        |spot: &BlindSpot| matches!(&spot.hides, Hidden::Names(names) if names.contains(&name.into()));
    object.blind_spots.iter().any(lists)
}

#[test]
fn a_call_under_an_assumed_macro_rests_on_it_through_helpers() {
    let source = "
        void trace(void), flush(void), always(void);
        static inline void helper(void) { flush(); }
        int main(void) {
        #ifdef TRACE
            trace();
            helper();
            always();
        #endif
            always();
        }";
    let object = assuming(&["TRACE", "OTHER"], &["TRACE", "OTHER"], &[("a.c", source)]);

    assert_eq!(references(&object), "always | flush if TRACE | trace if TRACE");
    assert_eq!(object.assumed_macros, [Name::from("TRACE")]);
    assert_eq!(gaps(&object), []);
}

#[test]
fn a_signature_rests_on_the_macro_that_chose_its_typedef() {
    let header = "
        #ifdef WIDE
        typedef double base;
        #else
        typedef float base;
        #endif
        typedef base real;";
    let source = "
        #include \"a.h\"
        void scale(real *x) {}
        void count(int *n) {}";
    let object = assuming(&["WIDE"], &[], &[("a.cpp", source), ("a.h", header)]);

    assert_eq!(definitions(&object, Binding::Strong), "count(int*) | scale(float*) if WIDE");
    assert!(hides(&object, "scale") && !hides(&object, "count"));
}

#[test]
fn a_cached_header_still_tells_what_it_consulted() {
    let view = Files::default().with([("/p/a.c", "#include \"a.h\"\n"), ("/p/a.h", "#if FAST\n#endif\n")]);
    let (toolchain, cache) = (toolchain(), HeaderCache::default());
    let consulted = |assumed_macros: Vec<Name>| {
        let config = SourceConfig { assumed_macros, ..SourceConfig::plain(Language::C) };
        compile(FilePath::new("/p/a.c"), &config, &toolchain, &cache, &Reader::new(&view)).assumed_macros
    };

    for assumed in [vec![], vec![Name::from("FAST")], vec![Name::from("FAST")], vec![]] {
        assert_eq!(consulted(assumed.clone()), assumed);
    }
}

#[test]
fn a_mangling_macro_that_was_assumed_hides_the_other_spellings() {
    let source = "
        #ifdef TRAILING
        #define FORTRAN(name) name##_
        #else
        #define FORTRAN(name) name
        #endif
        void FORTRAN(roll)(int *n) {}";
    let object = assuming(&["TRAILING"], &[], &[("a.c", source)]);

    assert_eq!(definitions(&object, Binding::Strong), "roll if TRAILING");
    assert!(hides(&object, "roll"));
}

#[test]
fn all_that_follows_from_an_absent_header_is_one_gap() {
    let source = "
        #include <flags.h>
        DECLARE_bool(verbose);
        #ifdef HAVE_TIMER
        void tick() {}
        #else
        int ticks;
        #endif";
    let object = object("a.cpp", source);

    assert_eq!(definitions(&object, Binding::Strong), "ticks if flags.h");
    assert_eq!(gaps(&object), [(GapKind::AbsentHeader, "flags.h")]);
    assert!(hides(&object, "tick") && hides(&object, "verbose"));
}

#[test]
fn a_parameter_that_was_left_out_puts_the_signature_in_doubt() {
    let source = "
        void step(int *n
        #ifdef TIMED
            , double *seconds
        #endif
        ) {}";
    assert_eq!(definitions(&assuming(&["TIMED"], &[], &[("a.c", source)]), Binding::Strong), "step if TIMED");
}
