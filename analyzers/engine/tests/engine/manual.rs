use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forelink_engine::settings::Settings;
use forelink_engine::{manual, rules};
use forelink_fixture::Project;

#[test]
fn each_wrong_example_raises_its_rule_and_each_right_one_is_silent() {
    let mut failures = Vec::new();
    for rule in rules() {
        let mut project = Project::new(rule.wrong);
        if rule.wrong.contains("here = true") {
            project = project.on_this_machine();
        }

        let (wrong, right) = (project.check(), project.with(rule.right).check());
        if !wrong.findings.iter().any(|seen| seen.rule == rule.name) {
            failures.push(format!("{}: wrong gives {wrong:#?}", rule.name));
        }
        if !right.faults().is_empty() || right.findings.iter().any(|seen| seen.rule == rule.name) {
            failures.push(format!("{}: right gives {right:#?}", rule.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_error_text_leads_to_its_rule() {
    for rule in rules() {
        for says in rule.toolchain_says {
            assert!(
                manual::rules_for_error(&says.replace('…', "name")).contains(&rule),
                "{}: {says}",
                rule.name
            );
        }
    }
}

#[test]
fn the_generated_docs_are_current() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let pages = rules().map(|rule| (docs.join(format!("rules/{}.md", rule.name)), manual::rule_page(rule)));
    let mut wanted: BTreeMap<_, _> = pages.collect();
    assert_eq!(wanted.len(), rules().count(), "two rules share a name");
    wanted.insert(docs.join("rules/README.md"), manual::rule_index());
    wanted.insert(docs.join("gaps.md"), manual::gap_index());
    wanted.insert(docs.join("forelink.schema.json"), Settings::json_schema());
    if std::env::var_os("FORELINK_UPDATE_DOCS").is_some() {
        files_below(&docs.join("rules")).iter().for_each(|page| std::fs::remove_file(page).unwrap());
        for (path, text) in &wanted {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }
    let mut stale = files_below(&docs.join("rules"));
    stale.retain(|page| !wanted.contains_key(page));
    stale.extend(
        wanted
            .into_iter()
            .filter(|(path, text)| std::fs::read_to_string(path).ok().as_ref() != Some(text))
            .map(|it| it.0),
    );
    assert!(stale.is_empty(), "run `FORELINK_UPDATE_DOCS=1 cargo test -p forelink-engine` for {stale:#?}");
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}
