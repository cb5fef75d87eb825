//! No input panics or runs on.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Build, compile};

const PIECES: &str = "module m|submodule (m) k|module procedure s|subroutine s(a, *)|real(8) function f(a) result(r) bind(c, name=|\
    entry e(a)|contains|end|end if|end do|end type|end interface|end block|interface|interface operator(+)|type t|type(t) |\
    type, extends(t) :: u|class(*) |procedure(s), pointer :: |use m|use iso_c_binding, only: |implicit real (|integer, parameter :: |\
    character*(|dimension |common /|data |enumerator |external |if (|) then|else|do 10 |block|associate (|select case (|case (|\
    call |where (|allocate(|print *, |goto 10|10 |include 'a.f90'|!$acc parallel loop|!$omp |!dir$ attributes alias:|\
    a|s|t|r|kind(|size(|c_funloc(|1|2.d0|_8|3H|9223372036854775807|.true.|.not.|.x.|'|\"|(|)|(/|/)|[|]|,|::|:|=|=>|%|*|**|/|//|-|\
    <<<|>>>|&|;|!|é|\t|      |\n|\n|\n|\n|\n|\n|\n     &";

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_place_lies_in_the_file(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..120),
        is_fixed: bool,
    ) {
        let mut build = Build::new().flags(|config| {
            (config.fortran.fixed_form, config.openmp, config.openacc) = (Some(is_fixed), true, true);
        });
        let text = pieces.concat().replacen("include 'a.f90'", "include  'a.f90'", 1).replace("include 'a", "include 'b");
        let object = build.compile(&format!("--- a.f90\n{text}"));
        let spans = object.definitions.iter().map(|it| it.span).chain(object.references.iter().map(|it| it.span));
        for span in spans.chain(object.blind_spots.iter().map(|spot| spot.gap.span)) {
            prop_assert!(build.files.read(span.file).unwrap().as_str().get(span.range()).is_some(), "{span:?}");
        }
    }
}

#[test]
fn deep_nesting_and_include_cycles_end_in_a_gap() {
    let deep = format!("x = {}1{}\nend\n", "(".repeat(5000), ")".repeat(5000));
    for source in [deep.as_str(), "include 'a.f90'\ninclude 'a.f90'\n"] {
        let object = compile(source);
        assert!(object.blind_spots.iter().any(|spot| spot.gap.message.contains("limit")));
        assert!(object.blind_spots.len() < 50);
    }
}

#[test]
fn types_and_interfaces_that_double_at_each_level_stay_small() {
    let level = |index: usize| {
        let next = index + 1;
        format!(
            "type t{next}\ntype(t{index}) a, b\nend type\ninterface\nsubroutine p{next}(a, b, c)\nprocedure(p{index}) a, b\ntype(t{next}) c\nend\nend interface\n"
        )
    };
    let object = compile(&format!("module m\n{}end\n", (0..60).map(level).collect::<String>()));
    assert_eq!(object.declarations.len(), 60);
}
