//! The command line, as scripts and CI systems rely on it.

mod adoption;
mod contract;
mod docs;
mod formats;
mod inputs;
mod writing;

use forelink_tests::{Outcome, Scratch};

/// A program that calls `sqrt` and does not link libm.
const MISSING_LIBM: &str = "\
--- Makefile
LDLIBS = -ldl

app: main.o
\tgcc -o $@ $^ $(LDLIBS)
--- main.c
#include <math.h>
int main(int argc, char **argv) { /* é */ return sqrt(argc); }
";

/// `forelink --check`, with the catalog alone so that every machine agrees.
fn check(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    scratch.forelink(&[&["--check", "--no-probe"], arguments].concat())
}

fn json(outcome: &Outcome) -> serde_json::Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {}", outcome.log()))
}
