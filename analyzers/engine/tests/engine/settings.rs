use forelink_fixture::Project;

use crate::MISSING_LIBM;

fn severities(settings: &str) -> Vec<String> {
    let project = Project::new(MISSING_LIBM).with(&format!("--- forelink.toml\n{settings}"));
    project.check().findings.into_iter().map(|seen| seen.severity).collect()
}

#[test]
fn the_most_specific_rule_level_counts() {
    assert_eq!(severities(""), ["error"]);
    assert_eq!(severities("[rules]\nall = 'off'"), [""; 0]);
    assert_eq!(severities("[rules]\nall = 'off'\nlink = 'warning'"), ["warning"]);
    assert_eq!(severities("[rules]\nlink = 'off'\n'link/missing-library' = 'on'"), ["error"]);
}

#[test]
fn an_excluded_file_is_linked_but_not_reported() {
    let project = Project::new(MISSING_LIBM).with("--- forelink.toml\nexclude = ['main.*']");
    project.check().assert_clean();
}

#[test]
fn excluded_and_ignored_folders_hold_no_builds() {
    let nested = MISSING_LIBM.replace("--- ", "--- vendor/");
    assert_eq!(Project::new(&nested).check().faults().len(), 1);
    for hiding in ["--- forelink.toml\nexclude = ['vendor']", "--- .gitignore\nvendor/"] {
        assert_eq!(Project::new(&nested).with(hiding).check().links_checked, 0);
    }
}

#[test]
fn an_ignored_makefile_still_counts() {
    assert_eq!(Project::new(MISSING_LIBM).with("--- .gitignore\nMakefile").check().faults().len(), 1);
}

#[test]
fn the_command_line_overrides_stored_variables() {
    let project = Project::new(MISSING_LIBM).with("--- forelink.toml\n[variables]\nLDLIBS = '-lm'");
    project.check().assert_clean();
    assert_eq!(project.define("LDLIBS", "").check().faults().len(), 1);
}

#[test]
fn a_comment_at_the_source_or_at_the_build_line_silences_a_finding() {
    let project = Project::new(MISSING_LIBM);
    project.clone().edit("main.c", "int main", "// forelink: ignore[link]\nint main").check().assert_silent();
    project.edit("Makefile", "\tgcc", "# forelink: ignore\n\tgcc").check().assert_silent();
}
