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
fn a_line_without_end_is_one_line() {
    let found = read(&format!("{}\nld: cannot find -lcuda\n", "x".repeat(1 << 20)));
    assert_eq!(found[0].line, 2);
}

#[test]
fn every_message_names_a_rule_and_has_an_answer() {
    for message in &forelink_toolchain::messages::MESSAGES.all {
        assert!(crate::rules().any(|rule| rule.name == message.rule), "{}", message.rule);
        assert_eq!(message.about.is_none(), !message.answer.is_empty(), "{:?}", message.says);
    }
}
