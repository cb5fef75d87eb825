mod conditions;
mod interfaces;
mod review;

use forelink_fixture::Project;

use crate::MISSING_LIBM;

#[test]
fn one_fix_repairs_every_program_that_shares_the_fault() {
    let project =
        Project::new(MISSING_LIBM).edit("Makefile", "app: main.o", "all: app twin\napp twin: main.o");
    assert_eq!(project.check().faults().len(), 1);
    assert_eq!(project.fixed().file("Makefile").matches("-lm").count(), 1);
}

#[test]
fn an_edit_that_the_command_line_overrides_is_not_offered() {
    let project =
        Project::new(MISSING_LIBM).edit("Makefile", "app:", "LDLIBS = -ldl\napp:").define("LDLIBS", "-ldl");
    assert!(project.fixed().file("Makefile").starts_with("LDLIBS = -ldl\n"));
}

#[test]
fn a_rename_is_offered_only_where_it_breaks_no_other_program() {
    let alone = Project::new(
        "\
--- build.sh
#!/bin/sh
gcc -c tick.c
gfortran -o a a.f90 tick.o
--- tick.c
void tick(void) {}
--- a.f90
call tick
end
",
    );
    let shared = alone.clone().edit("build.sh", "gfortran", "gcc -o b b.c tick.o\ngfortran").with(
        "\
--- b.c
void tick(void);
int main(void) { tick(); }
",
    );

    let offers_rename = |project: &Project| {
        project.check().only("abi/name-mismatch").fixes.iter().any(|(title, _)| title.contains("tick_"))
    };
    assert!(offers_rename(&alone));
    assert_eq!(shared.fixed().file("b.c").matches("tick_(").count(), 2);

    // No edit can follow a name that a macro pastes together.
    let pasted = shared.with("--- b.c\n#define T(x) ti##x\nvoid T(ck)(void);\nint main(void) { T(ck)(); }\n");
    assert!(!offers_rename(&pasted));
}

#[test]
fn unsafe_fixes_wait_to_be_asked_for() {
    let project = Project::new(
        "--- build.sh\ngfortran a.f90 tick.c\n--- tick.c\nstatic void tick_(void) {}\n--- a.f90\ncall tick\nend\n",
    );
    assert_eq!(project.safely_fixed().file("tick.c"), project.file("tick.c"));
    assert_eq!(project.fixed().file("tick.c"), "void tick_(void) {}\n");
}
