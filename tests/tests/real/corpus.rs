//! The command that compares two binaries over clones, on a repository that the test makes.

use forelink_tests::{Scratch, binary};

#[test]
fn a_comparison_shows_what_is_gained_at_the_listed_commit() {
    let scratch = Scratch::with_files(
        "--- clones/lab/wave/build.sh\ngcc wave.c -o wave\n--- clones/lab/wave/wave.c
#include <math.h>\nint main(int count, char **words) { return sqrt(count); }
--- blind\n#!/bin/sh
echo '{\"diagnostics\": [], \"gaps\": [], \"summary\": {\"compiles_checked\": 0, \"links_checked\": 0, \"links_complete\": 0}}'\n",
    );
    let commit = scratch.must(
        "chmod +x blind && cd clones/lab/wave && git init -q && git add . &&
         git -c user.name=test -c user.email=test@localhost commit -qm first && git rev-parse HEAD",
    );
    scratch.write("list.toml", format!("[used]\n\"lab/wave\" = \"{}\"\n", commit.trim()));
    scratch.write("clones/lab/wave/build.sh", "gcc wave.c -o wave -lm\n");

    let (corpus, forelink) = (env!("CARGO_BIN_EXE_corpus"), binary().display().to_string());
    let compare = |old: &str| {
        scratch.shell(&format!("'{corpus}' compare '{old}' '{forelink}' clones --list list.toml"))
    };

    let changed = compare("blind");
    assert!(changed.stdout.starts_with("+ lab/wave: error[link/missing-library]"), "{}", changed.log());
    assert!(changed.stdout.ends_with("1 gained and 0 lost, in 1 projects\n") && !changed.succeeded());
    assert!(compare(&forelink).succeeded());
    assert!(scratch.read("clones/lab/wave/build.sh").contains("-lm"));
}
