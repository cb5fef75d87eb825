//! For each project under `tests/projects`: the real build does as predicted and, once fixed, passes.

use std::process::ExitCode;

use forelink_tests::{Case, CaseTest, Scratch, Truth};

/// What the real toolchain makes of the project, and what it printed.
fn outcome(case: &Case, scratch: &Scratch) -> (Truth, String) {
    for (line, failure) in [(&case.build, Truth::Fails), (&case.run, Truth::Misbehaves)] {
        match line.as_deref().map(|line| scratch.shell(line)) {
            Some(done) if !done.succeeded() => return (failure, done.log()),
            _ => {}
        }
    }
    (Truth::Clean, String::new())
}

fn log_shows_the_fault_first(case: &Case, log: &str) {
    let project = case.copy();
    project.write(".log", log);
    let report = project.forelink(&case.arguments(&["--log", ".log", "--format", "json"])).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).expect("a report");

    assert_eq!(report["causes"][0]["diagnostics"][0], 0, "{:#}\n{log}", report["causes"]);
    assert_eq!(report["diagnostics"][0]["rule"].as_str(), case.rule.as_deref(), "{log}");
}

fn hold_to_toolchain(case: &Case) {
    case.hold_forelink_to_it(&[]);
    if case.truth == Truth::Documented {
        return;
    }
    let (seen, log) = outcome(case, &case.copy());
    let expected = if case.truth == Truth::Latent { Truth::Clean } else { case.truth };
    assert_eq!(seen, expected, "{log}");
    assert!(
        regex::Regex::new(&case.error).expect("a pattern").is_match(&log),
        "no {:?} in {log}",
        case.error
    );
    if case.truth == Truth::Fails {
        log_shows_the_fault_first(case, &log);
    }
    if case.truth != Truth::Clean {
        let repaired = if case.fixable { case.fixed_by_forelink(&[]) } else { case.fixed_by_hand() };
        let (seen, log) = outcome(case, &repaired);
        assert_eq!(seen, Truth::Clean, "after the fix: {log}");
    }
}

fn main() -> ExitCode {
    Case::run_tests(&[CaseTest { name: "projects", applies: |_| true, run: hold_to_toolchain }])
}
