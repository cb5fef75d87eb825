//! Source forms, includes and statements that cannot be read.

use forelink_model::Hidden;

use super::{Build, compile, defined, referenced};

#[test]
fn fixed_form_ignores_blanks_comments_and_sequence_numbers() {
    let source = format!(
        "--- a.f\nC COMMENT\n      SUB ROUTINE ONE\n{:72}SEQ00010\n*\n     1   O(X)\n\tCALL\n\t1 TAB\n   10 CALL H(5HDON'T, Y) ! CALL NO\n      END\n",
        "      CALL T W"
    );
    let object = compile(&source);
    assert_eq!((defined(&object), referenced(&object)), ("one_".into(), "two_ tab_ h_".into()));
    assert!(object.blind_spots.is_empty());
}

#[test]
fn the_width_comes_from_the_flags() {
    let source = format!("--- a.f\n{:72}B\n      END\n", "      CALL A");
    assert_eq!(referenced(&compile(&source)), "a_");
    assert_eq!(
        referenced(&Build::new().flags(|config| config.fortran.fixed_width = Some(132)).compile(&source)),
        "ab_"
    );
}

#[test]
fn keywords_are_not_reserved() {
    let object =
        compile("real if(2), call\ndo10i = 1.5\nif(1) = 2; call = 1\ndo 10 i = 1, n(1)\n10 end do\nend\n");
    assert_eq!(referenced(&object), "n_");
}

#[test]
fn a_name_keeps_its_place_and_case_across_continuations() {
    let mut build = Build::new();
    let object = build.compile("print *, 'é & ! ;', &\n ! note\n & 'b&\n &c'; call &\n  Go_On\nend\n");
    let reference = object.references.iter().find(|reference| !reference.implicit).unwrap();
    assert_eq!(reference.written, "Go_On");
    assert_eq!(build.files.read(object.source).unwrap().slice(reference.span), "Go_On");
}

#[test]
fn includes_are_read_and_the_preprocessor_runs_by_suffix() {
    let object = compile(
        "--- a.F90\n#define N two\ninclude 'a.inc'\nx = w(1)\n#ifdef GPU\ncall gpu\n#endif\ncall N\nend\n--- a.inc\ndimension w(2)\n",
    );
    assert_eq!(referenced(&object), "two_");
}

#[test]
fn conditional_lines_count_under_openmp() {
    let source = "!$ call threads\nend\n";
    assert_eq!(referenced(&compile(source)), "");
    assert_eq!(referenced(&Build::new().flags(|config| config.openmp = true).compile(source)), "threads_");
}

#[test]
fn an_absent_include_may_hold_arrays_and_does_not_cancel_calls() {
    let object = compile("subroutine s\ninclude 'gone.inc'\nx = w(1)\ncall f\nend\n");
    assert_eq!(referenced(&object), "f_[gone.inc]");
    assert_eq!(object.blind_spots.iter().map(|spot| &spot.hides).collect::<Vec<_>>(), [&Hidden::Nothing]);
}

#[test]
fn an_absent_include_among_procedures_may_define_anything() {
    let object = compile("module m\ncontains\ninclude 'gone.inc'\nend\n");
    assert!(object.blind_spots.iter().any(|spot| spot.hides == Hidden::Anything));
}

#[test]
fn the_end_of_a_module_is_no_main_program() {
    let object = compile("module m\ninclude 'gone.inc'\nsubroutine s\nend subroutine\nend module m\n");
    assert_eq!(object.definitions.len(), 1, "{}", defined(&object));
}

#[test]
fn an_error_is_confined_to_its_statement() {
    let object = compile("subroutine s\nrael w(3)\nx = w(1)\ncall f(\ncall g\nend\nsubroutine t\nend\n");
    assert_eq!((defined(&object), referenced(&object)), ("s_ t_".into(), "f_ g_".into()));
    assert_eq!(object.blind_spots.len(), 1);
}

#[test]
fn a_missing_end_makes_nothing_certain() {
    let object = compile("subroutine s\ncall f\nsubroutine t\nend\n");
    assert_eq!((defined(&object), referenced(&object)), ("s_ t_".into(), "f_?".into()));
}
