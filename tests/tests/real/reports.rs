//! Other programs take what forelink prints.

use std::path::Path;

use forelink_tests::Scratch;

fn example(name: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.copy_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name));
    scratch
}

#[test]
fn git_applies_the_patch_and_the_example_then_builds() {
    let scratch = example("heat");
    assert_eq!(scratch.check(&[]).faults().len(), 3);
    assert!(!scratch.shell("make").succeeded());
    scratch.write("fix.patch", scratch.forelink(&["--check", "--diff", "--unsafe-fixes"]).stdout);
    scratch.must("git apply fix.patch && make clean && make");
    assert!(scratch.check(&[]).faults().is_empty());
}

#[test]
fn git_applies_a_patch_to_an_odd_file() {
    let scratch = Scratch::with_files(
        "--- a \"b\"/main.c\n#include <math.h>\nint main(int n, char **v) { return sqrt(n); }\n",
    );
    scratch.write("a \"b\"/Makefile", b"# caf\xe9\r\nmain: main.o\r\nLDLIBS = -ldl");
    let forelink = forelink_tests::binary();
    scratch.must(&format!("'{}' --check --diff | git apply", forelink.display()));
    assert!(scratch.check(&[]).faults().is_empty());
}

#[test]
fn clangd_reads_the_compile_database() {
    let scratch = Scratch::with_files(
        "--- Makefile\nCFLAGS = -DWIDTH=3\napp: app.o\n--- app.c\nint main(void) { return WIDTH; }\n",
    );
    assert!(!scratch.shell("clangd --check=app.c").succeeded());
    scratch.write("compile_commands.json", scratch.forelink(&["--commands", "--format", "json"]).stdout);
    scratch.must("clangd --check=app.c");
}

#[test]
fn the_sarif_is_valid_against_its_schema() {
    let scratch = example("heat");
    scratch.write("tool/build.sh", "gcc -o t $(./objects)\n");
    scratch.write("report.sarif", scratch.forelink(&["--check", "--format", "sarif"]).stdout);
    let schema = std::env::var("SARIF_SCHEMA").expect("tests/run-real sets SARIF_SCHEMA");
    scratch.must(&format!("/usr/bin/jsonschema --instance report.sarif '{schema}'"));
}

#[test]
fn the_port_of_the_walk_through_fails_as_its_log_says_and_builds_once_fixed() {
    let scratch = example("tide");
    let failure = scratch.shell("make USE_CUDA=1").log();
    for log in [failure, scratch.read("build.log")] {
        assert!(log.contains("undefined reference to `cudaMalloc'"), "{log}");
    }

    scratch.check(&["-D", "SITE_LIBS=-lblas", "-D", "USE_CUDA=1", "--fix", "--unsafe-fixes"]);
    scratch.must("make -B USE_CUDA=1 && make -B");
    let sum: f64 = scratch.must("./tide").trim().parse().unwrap();
    assert!((sum - 64.0 * 0.156).abs() < 1e-9, "{sum}");
}
