use std::os::unix::fs::symlink;

use forelink_tests::Scratch;
use serde_json::json;

use crate::{MISSING_LIBM, check, json};

#[test]
fn the_exit_status_tells_findings_from_failures() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    scratch.write("notes/readme.txt", "");
    for (arguments, status) in [
        (&[][..], 1),
        (&["-D", "LDLIBS=-lm"], 0),
        (&["--fail-on", "never"], 0),
        (&["--build-system", "cmake"], 0),
        (&["--build-system", "cmake", "--fail-on-gaps"], 1),
        (&["absent"], 2),
        (&["notes"], 2),
        (&["notes/readme.txt"], 2),
        (&["--unsafe-fixes"], 2),
        (&["--write-baseline", "Makefile"], 2),
        (&["--cuda-version", "twelve"], 2),
        (&["--configuration", "gpu"], 2),
    ] {
        let outcome = check(&scratch, arguments);
        assert_eq!(outcome.status, Some(status), "{arguments:?}: {}", outcome.log());
        assert_eq!(outcome.stdout.is_empty(), status == 2, "{arguments:?}");
    }
}

#[test]
fn the_json_has_the_promised_fields() {
    let report = json(&check(&Scratch::with_files(MISSING_LIBM), &["--format", "json"]));
    let diagnostic = &report["diagnostics"][0];
    assert_eq!(report["version"], 1);
    assert_eq!(report["gaps"], json!([]));
    for (field, value) in [("files", 2), ("compiles_checked", 1), ("links_checked", 1), ("links_complete", 1)]
    {
        assert_eq!(report["summary"][field], value, "{field}");
    }
    for (field, value) in
        [("rule", "link/missing-library"), ("severity", "error"), ("breaks", "build"), ("file", "main.c")]
    {
        assert_eq!(diagnostic[field], value);
    }
    assert_eq!(
        diagnostic["range"],
        json!({"start": {"line": 2, "column": 50}, "end": {"line": 2, "column": 54}})
    );
    assert_eq!(diagnostic["related"][0]["file"], "Makefile");
    assert_eq!(diagnostic["fixes"][0]["safe"], true);
    assert_eq!(diagnostic["fixes"][0]["edits"][0]["range"]["start"]["line"], 1);
}

#[test]
fn paths_are_relative_to_the_working_folder() {
    let scratch = Scratch::with_files(&MISSING_LIBM.replace("--- ", "--- a b/é/"));
    let report = json(&check(&scratch, &["--format", "json", "a b", "a b/é"]));
    assert_eq!(report["diagnostics"].as_array().map(Vec::len), Some(1));
    assert_eq!(report["diagnostics"][0]["file"], "a b/é/main.c");
}

#[test]
fn fix_writes_the_change_and_reports_what_remains() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let outcome = check(&scratch, &["--fix"]);
    assert!(outcome.succeeded() && outcome.stdout.starts_with("Fixed: "), "{}", outcome.log());
    assert!(scratch.read("Makefile").lines().next().is_some_and(|line| line.contains("-lm")));
}

#[test]
fn fix_stays_inside_the_checked_folder() {
    let scratch = Scratch::with_files(
        &MISSING_LIBM.replace("--- ", "--- app/").replace("LDLIBS = -ldl", "include ../libs.mk"),
    );
    scratch.write("libs.mk", "LDLIBS = -ldl\n");
    assert!(check(&scratch, &["--fix", "app"]).succeeded());
    assert_eq!(scratch.read("libs.mk"), "LDLIBS = -ldl\n");
}

#[test]
fn files_of_one_build_share_their_findings_and_fixes() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let report = json(&check(&scratch, &["--format", "json", "main.c", "Makefile"]));
    assert_eq!(report["diagnostics"].as_array().map(Vec::len), Some(1));
    assert!(check(&scratch, &["--fix", "main.c", "Makefile"]).succeeded());
}

#[test]
fn an_ignored_folder_is_checked_when_it_is_named() {
    let files = MISSING_LIBM.replace("--- ", "--- vendor/") + "--- .gitignore\nvendor\n--- own.c\nint own;\n";
    let scratch = Scratch::with_files(&files);
    assert!(check(&scratch, &[]).succeeded());
    assert_eq!(check(&scratch, &[".", "vendor"]).status, Some(1));
}

#[test]
fn a_linked_folder_is_checked_where_it_really_is() {
    let scratch = Scratch::with_files(
        &MISSING_LIBM.replace("--- ", "--- real/app/").replace("LDLIBS = -ldl", "include ../libs.mk"),
    );
    scratch.write("real/libs.mk", "LDLIBS = -lm\n");
    symlink("real/app", scratch.path().join("link")).unwrap();
    assert!(check(&scratch, &["--fail-on-gaps", "link"]).succeeded());
}

#[test]
fn a_makefile_that_two_builds_share_through_a_link_is_fixed_once() {
    let scratch = Scratch::with_files(&MISSING_LIBM.replace("--- ", "--- a/"));
    scratch.write("b/main.c", scratch.read("a/main.c"));
    symlink("../a/Makefile", scratch.path().join("b/Makefile")).unwrap();
    assert_eq!(check(&scratch, &["--diff"]).stdout.matches("+++ ").count(), 1);
    assert!(check(&scratch, &["--fix"]).succeeded());
    assert_eq!(scratch.read("b/Makefile").matches("-lm").count(), 1);
}

#[test]
fn bad_settings_name_their_line() {
    let outcome =
        check(&Scratch::with_files(&format!("{MISSING_LIBM}--- forelink.toml\n\nexclud = []\n")), &[]);
    assert_eq!(outcome.status, Some(2));
    assert_eq!(
        outcome.stderr,
        "forelink: forelink.toml:2:1: unknown key `exclud`; did you mean `exclude`?\n"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(forelink_tests::binary());
    let output =
        command.args(["--check", "--no-probe"]).current_dir(scratch.path()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn explain_takes_a_rule_or_an_error_text() {
    let scratch = Scratch::default();
    let answer =
        scratch.forelink(&["--explain", "ptxas fatal   : Unresolved extern function '_Z3eosd'"]).stdout;
    assert!(
        answer.starts_with("`eos(double)` is device code") && answer.contains("\n# device/rdc-required\n")
    );

    for query in ["device/rdc-required", "rdc-required", "unresolved extern"] {
        assert!(
            scratch.forelink(&["--explain", query]).stdout.starts_with("# device/rdc-required\n"),
            "{query}"
        );
    }
    assert!(scratch.forelink(&["--explain", "undefined reference to `f'"]).stdout.contains("\n# link/"));
    let misspelt = scratch.forelink(&["--explain", "device/rdc-requird"]);
    assert!(misspelt.status == Some(2) && misspelt.stderr.contains("did you mean `device/rdc-required`"));
}

#[test]
fn completions_know_the_flags() {
    assert!(Scratch::default().forelink(&["--completions", "bash"]).stdout.contains("--unsafe-fixes"));
}

#[test]
fn why_takes_a_symbol_as_the_linker_spells_it() {
    let scratch = Scratch::with_files(
        "--- build.sh\ngfortran clock.f90 grid.cpp main.cpp use.f90\n\
         --- clock.f90\nmodule clock\ncontains\nsubroutine tick\nend\nend\n\
         --- use.f90\nsubroutine step\nuse clock\ncall tick\nend\n\
         --- grid.cpp\nnamespace geo { int cells(int n) { return n; } }\n\
         --- main.cpp\nnamespace geo { int cells(int); }\nint main() { return geo::cells(0); }\n",
    );
    let why = |name| scratch.forelink(&["--no-probe", "--why", name]).stdout;
    for (plain, provider, spellings) in [
        ("cells", "grid.cpp:1", ["_ZN3geo5cellsEi", "geo::cells(int)"]),
        ("tick", "clock.f90:3", ["__clock_MOD_tick", "TICK"]),
    ] {
        assert!(why(plain).contains(provider), "{}", why(plain));
        assert_eq!(spellings.map(why), [plain, plain].map(why));
    }
}

#[test]
fn the_word_check_or_a_bare_path_checks() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let usual = check(&scratch, &[]);
    assert!(usual.stdout.contains("sqrt"));
    for words in [
        &["check", "--no-probe"][..],
        &[".", "--no-probe"],
        &["--no-probe", "."],
        &["check", ".", "--no-probe"],
    ] {
        let outcome = scratch.forelink(words);
        assert_eq!((outcome.status, &outcome.stdout), (Some(1), &usual.stdout), "{words:?}");
    }

    // Only a mode, the word or a path may lead to an edit.
    assert_eq!(scratch.forelink(&["--fix"]).status, Some(2));
    assert!(scratch.forelink(&["--commands", "--fix"]).stderr.contains("only with --check"));
    assert!(scratch.forelink(&["check", "--fix", "--no-probe"]).succeeded());
}
