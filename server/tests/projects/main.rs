//! Tests of each project under `tests/projects`, with the catalog alone.

mod conditions;
mod editing;

use std::process::ExitCode;

use forelink_tests::{Case, CaseTest, Truth};

fn is_found_and_repaired(case: &Case) {
    case.hold_forelink_to_it(&["--no-probe"]);
    if case.fixable {
        case.fixed_by_forelink(&["--no-probe"]);
    }
}

fn main() -> ExitCode {
    Case::run_tests(&[
        CaseTest { name: "verdict", applies: |case| !case.needs_probe, run: is_found_and_repaired },
        CaseTest {
            name: "conditions",
            applies: |case| {
                !case.needs_probe && case.truth != Truth::Clean && conditions::can_be_branched(case)
            },
            run: conditions::unknown_condition_gives_no_error_and_no_edit,
        },
        CaseTest { name: "editing", applies: |_| true, run: editing::server_agrees_with_a_fresh_check },
    ])
}
