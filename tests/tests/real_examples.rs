//! The wrong and the right example on each rule's page, built by the real toolchain.

use std::process::ExitCode;

use forelink_engine::{manual, rules};
use forelink_fixture::Project;
use forelink_model::{Rule, example_files};
use forelink_tests::{Outcome, Scratch};
use libtest_mimic::{Arguments, Trial};

/// The rules whose examples need what `tests/install-toolchain` does not install, each with that.
const NOT_BUILT: [(&str, &str); 7] = [
    ("compile/host-compiler", "CUDA 11"),
    ("device/hpc-object-in-nvcc-link", "NVIDIA's HPC compilers"),
    ("link/entry-point", "Intel's Fortran"),
    ("link/library-variant", "MKL"),
    ("link/missing-layer", "MKL"),
    ("load/old-runtime", "a cluster's modules"),
    ("mpi/module-from-other-compiler", "NVIDIA's HPC compilers"),
];

const CUDA_13: &str = "/opt/hpc-toolchain/cuda13";

fn main() -> ExitCode {
    for (name, _) in NOT_BUILT {
        assert!(rules().any(|rule| rule.name == name), "{name} is no rule");
    }

    let mut trials = Vec::new();
    // The upkeep rules are about forelink's own files.
    for rule in rules().filter(|rule| !rule.name.starts_with("upkeep/")) {
        let trial = Trial::test(format!("examples::{}", rule.name), move || {
            hold_to_toolchain(rule);
            Ok(())
        });
        trials.push(trial.with_ignored_flag(NOT_BUILT.iter().any(|(name, _)| *name == rule.name)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A fault that breaks the build does so in the words on its page. Any other builds, as the right example always does.
fn hold_to_toolchain(rule: &Rule) {
    let mut predicted = Project::new(rule.wrong);
    if rule.wrong.contains("here = true") {
        predicted = predicted.on_this_machine();
    }
    let breaks_build = predicted.check().find(rule.name).breaks == "build";

    let wrong = build(&[rule.wrong]);
    if wrong.succeeded() {
        assert!(!breaks_build, "the wrong example builds: {}", wrong.log());
    } else {
        let is_on_page = manual::rules_for_error(&wrong.log()).contains(&rule);
        assert!(is_on_page, "the wrong example fails in words that its page lacks: {}", wrong.log());
    }

    let right = build(&[rule.wrong, rule.right]);
    assert!(right.succeeded(), "the right example fails: {}", right.log());
}

/// Later files replace earlier ones. Jobs for a batch system are not started.
fn build(examples: &[&str]) -> Outcome {
    let scratch = Scratch::default();
    for (path, text) in examples.iter().flat_map(|example| example_files(example)) {
        scratch.write(path, text.replace("/usr/local/cuda-13.0", CUDA_13));
    }

    // Debian's clang has its version in its name.
    let mut lines =
        vec!["mkdir .bin && ln -s \"$(command -v clang-15)\" .bin/clang && PATH=$PWD/.bin:$PATH".to_owned()];
    if examples[0].contains("cuda-version = \"13.0\"") {
        lines.push(format!("PATH={CUDA_13}/bin:$PATH"));
    }

    let commands = [
        ("CMakeLists.txt", "cmake -S . -B build && cmake --build build"),
        ("Makefile", "make"),
        ("build.sh", "bash -e build.sh"),
        ("job.sh", "bash -e job.sh"),
    ];
    let command = commands.iter().find(|(file, _)| scratch.path().join(file).exists());
    lines.push(command.expect("an example with a build file").1.to_owned());

    // One example lacks a program on purpose, which `shell` would take for a tool that is not installed.
    scratch.shell(&format!("{{ {}; }} || exit 1", lines.join(" && ")))
}
