use crate::testing::Evaluated;

const PROGRAM: &str = "--- app/main.f90\nprogram main\nend program\n";

#[test]
fn a_feature_counts_where_a_profile_or_the_user_asks() {
    let project = format!(
        "--- fpm.toml\nname = 'p'\n[features]\na.preprocess.cpp.macros = 'A'\nb.linux.preprocess.cpp.macros = 'B'\n\
         b.ifx.flags = '-r8'\n[profiles]\ndefault = ['a']\n{PROGRAM}"
    );
    let usual = Evaluated::new(&project).commands().remove(0);
    assert!(usual.contains(" -cpp ") && usual.contains(" -DA ") && !usual.contains("-DB"), "{usual}");

    let chosen = Evaluated::with_defines(&project, &[("features", "b")]).commands().remove(0);
    assert!(chosen.contains(" -DA -DB ") && !chosen.contains("-r8"), "{chosen}");
}

#[test]
fn an_absent_dependency_is_one_gap() {
    let project =
        Evaluated::new(&format!("--- fpm.toml\nname = 'p'\ndependencies.far.git = 'far.git'\n{PROGRAM}"));
    assert_eq!(project.gaps().lines().count(), 1, "{}", project.gaps());
    assert!(project.gaps().contains("`far`"));
}

#[test]
fn dependencies_may_form_a_cycle() {
    let project = Evaluated::new(
        "--- fpm.toml\nname = 'p'\ndependencies.q.path = 'q'\n--- src/p.f90\n\
         --- q/fpm.toml\nname = 'q'\ndependencies.p.path = '..'\n--- q/src/q.f90\n",
    );
    assert_eq!(project.commands().len(), 3);
}

#[test]
fn a_syntax_error_stands_at_its_line_and_the_rest_is_read() {
    let project =
        Evaluated::new(&format!("--- fpm.toml\nname = 'p'\nversion = = 1\nbuild.link = 'z'\n{PROGRAM}"));
    assert_eq!(project.syntax_errors(), ["version = = 1"]);
    assert!(project.commands()[1].contains(" -lz "));
}
