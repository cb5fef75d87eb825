use crate::testing::Evaluated;

/// The macros that a program gets, after `statements` have set `flags`.
fn macros_after(statements: &str) -> String {
    let project = format!(
        "--- meson.build\nproject('p', 'c')\n{statements}\nexecutable('p', 'p.c', c_args: flags)\n--- p.c\n"
    );
    let commands = Evaluated::new(&project).commands();
    let is_own = |word: &&str| word.starts_with("-D") && !word.starts_with("-D_");
    commands[0].split(' ').filter(is_own).collect::<Vec<_>>().join(" ")
}

#[test]
fn evaluates_the_language() {
    for (statements, macros) in [
        (
            "flags = []\nforeach n : range(3)\nif n == 1\ncontinue\nendif\nflags += f'-DN@n@'\nendforeach",
            "-DN0 -DN2",
        ),
        ("flags = '-DA=@0@'.format(7 / 2 + 2 * 3)", "-DA=9"),
        ("d = {'a': 'x'} + {'b': 'y'}\nflags = '-D' + '_'.join(d.keys()).to_upper()", "-DA_B"),
        ("flags = '1.10'.version_compare('>=1.9') and 'c' not in ['a'] ? '-DYES' : '-DNO'", "-DYES"),
    ] {
        assert_eq!(macros_after(statements), macros, "{statements}");
    }
}

#[test]
fn a_syntax_error_stands_at_its_line_and_the_rest_is_read() {
    let project =
        Evaluated::new("--- meson.build\nproject('p', 'c')\nx = = 1\nexecutable('p', 'p.c')\n--- p.c\n");
    assert_eq!(project.syntax_errors(), ["x = = 1"]);
    assert_eq!(project.commands().len(), 2);
}

#[test]
fn an_absent_subproject_is_a_gap() {
    let project = Evaluated::new(
        "--- meson.build\nproject('p', 'c')\nd = subproject('far').get_variable('d')\nexecutable('p', 'p.c', dependencies: d)\n--- p.c\n",
    );
    assert!(project.gaps().contains("`far`"), "{}", project.gaps());
}

#[test]
fn a_value_that_doubles_without_end_meets_a_limit() {
    let project = Evaluated::new(
        "--- meson.build\nproject('p')\na = 'xx'\nforeach n : range(99)\na += a\nendforeach\n",
    );
    assert!(project.has_reached_a_limit(), "{}", project.gaps());
}
