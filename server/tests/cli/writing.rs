//! Writing loses nothing.

use forelink_tests::Scratch;

use crate::{MISSING_LIBM, check};

fn two_projects() -> Scratch {
    let files = [MISSING_LIBM.replace("--- ", "--- one/"), MISSING_LIBM.replace("--- ", "--- two/")];
    Scratch::with_files(&files.concat())
}

#[test]
fn one_file_that_cannot_be_written_leaves_all_as_they_were() {
    let scratch = two_projects();
    scratch.must("chmod a-w two/Makefile");

    let outcome = check(&scratch, &["--fix"]);
    assert_eq!(outcome.status, Some(2));
    assert!(
        outcome.stderr.contains("two/Makefile: it is read-only; no file was changed"),
        "{}",
        outcome.log()
    );
    assert!(!scratch.read("one/Makefile").contains("-lm"));
    assert_eq!(scratch.must("ls -A one"), "Makefile\nmain.c\n");
}

#[test]
fn a_fixed_file_keeps_its_mode() {
    let scratch = two_projects();
    scratch.must("chmod 750 one/Makefile");

    assert!(check(&scratch, &["--fix"]).succeeded());
    assert!(scratch.read("one/Makefile").contains("-lm"));
    assert_eq!(scratch.must("stat -c %a one/Makefile"), "750\n");
}

#[test]
fn a_baseline_replaces_no_other_file() {
    let scratch = two_projects();
    scratch.write("results.json", "{\"energy\": 1}\n");

    assert_eq!(check(&scratch, &["--write-baseline", "results.json"]).status, Some(2));
    assert_eq!(scratch.read("results.json"), "{\"energy\": 1}\n");
}

#[test]
fn a_patch_names_no_file_above_the_folder_that_it_applies_in() {
    let scratch = two_projects();

    let outcome =
        scratch.shell(&format!("cd one && {:?} --check --no-probe --diff ../two", forelink_tests::binary()));
    assert!(outcome.stdout.contains("+++ b/Makefile"), "{}", outcome.log());
    assert!(outcome.stderr.contains("Apply it in") && outcome.stderr.contains("/two."), "{}", outcome.log());
}
