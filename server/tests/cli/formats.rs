use forelink_tests::Scratch;
use serde_json::json;

use crate::{MISSING_LIBM, check, json};

fn in_odd_folder() -> Scratch {
    Scratch::with_files(&MISSING_LIBM.replace("--- ", "--- 50%, a:b/"))
}

#[test]
fn the_human_report_shows_source_build_line_error_text_and_fix() {
    insta::assert_snapshot!(check(&Scratch::with_files(MISSING_LIBM), &[]).stdout);
}

#[test]
fn a_line_that_a_fix_appends_is_shown_as_a_line_of_its_own() {
    let scratch = Scratch::with_files(
        "--- Makefile\nall: a.o b.o\na.o b.o:\n\tgfortran -c $(@:.o=.f90)\n--- a.f90\nuse b\nend\n--- b.f90\nmodule b\nend\n",
    );
    let report = check(&scratch, &[]).stdout;
    assert!(report.contains("+ a.o: b.o\n"), "{report}");
}

#[test]
fn colour_is_for_terminals_unless_it_is_forced() {
    let mut scratch = Scratch::with_files(MISSING_LIBM);
    scratch.set_env("NO_COLOR", "");
    scratch.set_env("CLICOLOR_FORCE", "1");
    assert!(check(&scratch, &[]).stdout.contains('\x1b'));
    scratch.set_env("NO_COLOR", "1");
    assert!(!check(&scratch, &[]).stdout.contains('\x1b'));
}

#[test]
fn a_projects_text_cannot_steer_the_terminal() {
    let scratch = Scratch::with_files(&MISSING_LIBM.replace("--- ", "--- \x1b[2J/").replace("é", "\x1b[2J"));
    for format in ["human", "concise"] {
        let report = check(&scratch, &["--format", format]).stdout;
        assert!(report.contains("main.c") && !report.contains('\x1b'), "{report}");
    }
}

#[test]
fn concise_is_one_line_for_each_finding() {
    let report = check(&Scratch::with_files(MISSING_LIBM), &["--format", "concise"]).stdout;
    assert!(report.starts_with("main.c:2:50: error[link/missing-library]: "), "{report}");
    assert_eq!(report.lines().filter(|line| line.contains("main.c")).count(), 1);
}

#[test]
fn github_annotations_escape_their_properties() {
    let report = check(&in_odd_folder(), &["--format", "github"]).stdout;
    let start = "::error title=forelink link/missing-library,file=50%25%2C a%3Ab/main.c,line=2,endLine=2,col=50,endColumn=54::";
    assert!(report.starts_with(start) && report.matches("::error").count() == 1, "{report}");
}

#[test]
fn sarif_has_rules_fixes_and_encoded_paths() {
    let run = &json(&check(&in_odd_folder(), &["--format", "sarif"]))["runs"][0];
    let result = &run["results"][0];
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        let length = rule["fullDescription"]["text"].as_str().map_or(0, str::len);
        assert!((1..=1024).contains(&length), "{rule}");
    }
    assert!(
        run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"])
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "50%25%2C%20a%3Ab/main.c"
    );
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"]["startLine"], 1);
}

#[test]
fn a_gitlab_fingerprint_survives_moved_lines() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let before = json(&check(&scratch, &["--format", "gitlab"]));
    scratch.write("main.c", format!("\n{}", scratch.read("main.c")));
    let after = json(&check(&scratch, &["--format", "gitlab"]));
    assert_eq!(after[0]["location"], json!({"path": "main.c", "lines": {"begin": 3, "end": 3}}));
    assert!(before[0]["fingerprint"].is_string() && before[0]["fingerprint"] == after[0]["fingerprint"]);
}

#[test]
fn the_compile_database_has_only_the_keys_that_clangd_takes() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let database = json(&scratch.forelink(&["--commands", "--no-probe", "--format", "json"]));
    let [entry] = database.as_array().unwrap().as_slice() else { panic!("{database}") };
    assert_eq!(
        entry.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["directory", "arguments", "file", "output"]
    );
    assert_eq!(entry["arguments"], json!(["cc", "-c", "-o", "main.o", "main.c"]));
}

#[test]
fn a_database_kept_for_clangd_adds_no_gap() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    scratch.write("compile_commands.json", "");
    let database = scratch.forelink(&["--commands", "--no-probe", "--format", "json"]);
    assert_eq!(database.stderr, "");
    scratch.write("compile_commands.json", &database.stdout);
    assert_eq!(json(&check(&scratch, &["--format", "json"]))["gaps"], json!([]));
}

#[test]
fn the_summary_names_the_option_that_builds_more_and_a_misspelt_one() {
    let makefile = "ifeq ($(USE_GPU),yes)\nMORE = fill.o\nendif\napp: main.o $(MORE)\n\tcc $^ -o $@\n";
    let sources = "--- main.c\nint main(void) {}\n--- fill.cu\n__global__ void fill() {}\n";
    let scratch = Scratch::with_files(&format!("--- Makefile\n{makefile}{sources}"));

    let report = check(&scratch, &["--format", "concise", "-D", "USE_GPUS=yes"]).stdout;
    assert!(report.contains("1 .cu file is not built") && report.contains("try -D USE_GPU=yes"), "{report}");
    assert!(report.contains("no build file reads `USE_GPUS`; did you mean `USE_GPU`?"), "{report}");
}
