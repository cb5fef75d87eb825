use crate::testing::Evaluated;

fn project(checks: &str, more_files: &str) -> String {
    format!(
        "--- configure.ac\nAC_INIT([p], [1])\nAM_INIT_AUTOMAKE\nAC_PROG_CC\n{checks}\nAC_OUTPUT([Makefile])\n\
         --- Makefile.am\nbin_PROGRAMS = p\n--- p.c\n{more_files}"
    )
}

fn link(project: &Evaluated) -> String {
    project.commands().pop().unwrap()
}

#[test]
fn an_option_is_set_as_configure_would_take_it() {
    let text = project("AC_ARG_WITH([fast-math], [], [LIBS=-l$withval], [LIBS=-lslow])", "");
    assert!(link(&Evaluated::new(&text)).ends_with("-lslow"));
    assert!(link(&Evaluated::with_defines(&text, &[("with-fast-math", "quick")])).ends_with("-lquick"));
}

#[test]
fn an_option_counts_as_read_under_each_of_its_spellings() {
    let text = project("AC_ARG_ENABLE([fast-math], [], [LIBS=-lquick])", "");
    for (name, is_read) in [("enable-fast-math", true), ("disable_fast_math", true), ("enable-fast", false)] {
        let plan = Evaluated::with_defines(&text, &[(name, "yes")]).build.plan;
        assert_eq!(plan.read_variables.contains(&name.into()), is_read, "{name}");
    }
}

#[test]
fn a_macro_of_the_project_is_expanded() {
    let text = project(
        "P_USE([a b])",
        "--- m4/p.m4\nAC_DEFUN([P_USE], [m4_foreach_w([it], [$1], [LIBS=\"$LIBS -l[]it\"\n])])\n",
    );
    assert!(link(&Evaluated::new(&text)).ends_with("-la -lb"));
}

#[test]
fn fortran_symbols_follow_the_flags() {
    let checks = "AC_PROG_FC\nAC_FC_WRAPPERS\nAC_FC_FUNC([Add_up], [symbol])\nLIBS=-l$symbol";
    let rows = [
        ("-O2", "add_up_", "name ## _"),
        ("-fno-underscoring", "add_up", "name"),
        ("-ff2c", "add_up__", "name ## __"),
        ("-ff2c -fno-second-underscore", "add_up_", "name ## _"),
    ];
    for (flags, symbol, pasted) in rows {
        let project = Evaluated::with_defines(&project(checks, ""), &[("FCFLAGS", flags)]);
        assert!(link(&project).ends_with(&format!("-l{symbol}")), "{flags}: {}", link(&project));

        let compile = project.commands().remove(0);
        let body = compile.split_once("-DFC_FUNC_(name,NAME)=").unwrap().1;
        assert_eq!(body.split(" -").next().unwrap().trim_matches(['\'', ' ']), pasted, "{compile}");
    }
}

#[test]
fn the_answers_of_a_real_configure_are_used() {
    let text = project("LIBS=-lguessed", "--- config.status\nS[\"LIBS\"]=\"-lfound\"\n");
    assert!(link(&Evaluated::new(&text)).ends_with("-lfound"));
}

#[test]
fn an_unknown_macro_is_a_gap() {
    let project = Evaluated::new(&project("AX_FAR_AWAY\nLIBS=$FAR_LIBS", ""));
    assert!(project.gaps().contains("AX_FAR_AWAY"), "{}", project.gaps());
}

#[test]
fn an_open_bracket_stands_at_its_line_and_the_rest_is_read() {
    let project = Evaluated::new(&project("AC_SUBST([A], [b)", ""));
    assert_eq!(project.syntax_errors(), ["AC_SUBST([A], [b)"]);
    assert_eq!(project.commands().len(), 2);
}

#[test]
fn a_macro_that_calls_itself_meets_a_limit() {
    let project = Evaluated::new(&project("m4_define([AGAIN], [m4_if(AGAIN)])AGAIN", ""));
    assert!(project.has_reached_a_limit(), "{}", project.gaps());
}

#[test]
fn a_command_with_another_compilers_flag_fails() {
    let checks = "try='$CC -c -mismatch_all t.c'\nif AC_TRY_EVAL(try); then LIBS=-lnag; else LIBS=-lgnu; fi";
    assert!(link(&Evaluated::new(&project(checks, ""))).ends_with("-lgnu"));
}

#[test]
fn flags_under_a_false_condition_still_give_a_program_objects_of_its_own() {
    let text = project("AM_CONDITIONAL([NEVER], [false])", "")
        .replace("= p\n", "= p\nAM_CFLAGS = -DALL\nif NEVER\np_CFLAGS = -DOWN\nendif\n");
    let compile = Evaluated::new(&text).commands().remove(0);
    assert!(
        compile.contains("-o p-p.o") && !compile.contains("-DALL") && !compile.contains("-DOWN"),
        "{compile}"
    );
}

#[test]
fn a_built_source_without_a_rule_is_a_gap() {
    let project = Evaluated::new(&project("", "").replace("= p\n", "= p\nBUILT_SOURCES = table.c\n"));
    assert!(
        project.build.plan.obstacles.is_empty() && project.gaps().contains("table.c"),
        "{}",
        project.gaps()
    );
}
