use super::{Cause, causes};

fn read(log: &str) -> Vec<Cause> {
    causes(log.as_bytes()).unwrap()
}

#[test]
fn lines_of_one_cause_are_one_whatever_their_dress() {
    let found = read(
        "a.f:(.text+0x1): undefined reference to `dgemm_'\r\n[ 50%] Building b.o\n\
         \x1b[1mld.lld: \x1b[31merror: \x1b[0mundefined symbol: daxpy_\n\
         b.f:(.text+0x2): undefined reference to ‘_ZN4Grid4sizeEv’\n\
         a.f:(.text+0x3): undefined reference to `dgemm_'\n\
         collect2: error: ld returned 1 exit status\nmake: *** [Makefile:2: a] Error 1\n",
    );
    let told: Vec<_> =
        found.iter().map(|cause| (cause.line, cause.count, cause.subjects.join(" "))).collect();
    assert_eq!(told, [(1, 3, "dgemm_ daxpy_".to_owned()), (4, 1, "Grid::size()".to_owned())]);
    assert!(found[0].answer.as_ref().unwrap().contains("-lblas"));
}

#[test]
fn an_echoed_command_shows_a_wrong_order() {
    let found = read("gcc -lm main.o -o a\nmain.c:(.text+0x1): undefined reference to `cbrt'\n");
    assert_eq!(found[0].rule, Some("link/library-order"));
}

#[test]
fn a_mistake_in_a_source_is_listed_and_a_warning_is_not() {
    let found =
        read("a.c:1:1: warning: error: unused\na.c:2:1: error: expected ';'\na.c:9:1: error: expected ')'\n");
    assert_eq!((found.len(), found[0].line, found[0].count, found[0].rule), (1, 2, 2, None));
}

#[test]
fn a_programs_figures_and_quoted_sources_are_no_failures() {
    assert!(
        read("    2 | puts(\"error: none\");\n relative error:   9.99999972E-10\nError: 1.0D-3\n").is_empty()
    );
}

#[test]
fn a_line_without_end_is_one_line() {
    let found = read(&format!("{}\nld: cannot find -lcuda\n", "x".repeat(1 << 20)));
    assert_eq!(found[0].line, 2);
}

#[test]
fn every_message_has_an_answer_and_names_no_unknown_rule() {
    for message in &forelink_toolchain::messages::MESSAGES.all {
        let exists = |name: &str| crate::rules().any(|rule| rule.name == name);
        assert!(message.rule.as_deref().map_or(message.about.is_none(), exists), "{:?}", message.says);
        assert_eq!(message.about.is_none(), !message.answer.is_empty(), "{:?}", message.says);
    }
}

fn only_answer(log: &str) -> String {
    match read(log).as_slice() {
        [only] => only.answer.clone().unwrap_or_default(),
        others => panic!("{others:?}"),
    }
}

#[test]
fn a_failed_build_has_a_cause_even_in_unknown_words() {
    let found =
        read("./generate\nout of patience\nmake: *** [Makefile:2: a] Error 3\nmake: *** [b] Error 2\n");
    assert_eq!((found.len(), found[0].text.as_str()), (1, "out of patience"));
    assert!(read("rm: no such file\nmake: [Makefile:2: clean] Error 1 (ignored)\n").is_empty());
}

#[test]
fn an_error_of_cmake_is_read_as_a_whole() {
    let compiler = "CMake Error at CMakeLists.txt:2 (project):\n  The CMAKE_Fortran_COMPILER:\n\n    ifort\n\n  is not a full path and was not found in the PATH.\n-- Configuring incomplete";
    assert!(only_answer(compiler).starts_with("ifort is not on this machine"));
    let variable = "CMake Error: The following variables are used in this project, but they are set to NOTFOUND.\n\
        Please set them or make sure they are set and tested correctly in the CMake files:\nFFTW_LIB\n    linked by target \"a\"\n";
    assert!(only_answer(variable).contains("-DFFTW_LIB="));
}

#[test]
fn a_warning_or_note_explains_the_error_beside_it() {
    let warning = "a.f90:1:2:\nWarning: Illegal preprocessor directive\n";
    assert!(read(warning).is_empty());
    assert!(only_answer(&format!("{warning}a.f90:4:9:\nError: Symbol 'i' is taken\n")).contains("-cpp"));
    assert_eq!(only_answer(&format!("{warning}b.f90:4:9:\nError: Symbol 'i' is taken\n")), "");

    let skipped = "ld: skipping incompatible ./libf.a when searching for -lf\nld: cannot find -lf\n";
    assert!(only_answer(skipped).contains("another kind of machine"));
    let note = "a.cpp:2:6: error: 'optional' is unknown\na.cpp:2:1: note: 'std::optional' is only available from C++17 onwards\n\
        a.cpp:3:1: error: expected ';'\n";
    assert!(only_answer(note).contains("-std=c++17"));
}
