//! Baselines, configurations and site profiles.

use forelink_tests::Scratch;
use serde_json::json;

use crate::{MISSING_LIBM, check, json};

#[test]
fn a_baseline_hides_old_findings_and_gaps_wherever_they_move() {
    let scratch = Scratch::with_files(&format!(
        "{MISSING_LIBM}--- tool/run.sh\ngcc -o t t.c $(./libs)\n--- tool/t.c\nint main() {{}}\n"
    ));
    assert!(check(&scratch, &["--write-baseline", "known.json"]).succeeded());
    let moved = Scratch::default();
    moved.copy_in(scratch.path());
    moved.write("main.c", format!("\n\n{}", moved.read("main.c")));
    moved.write("tool/run.sh", format!("\n\n{}", moved.read("tool/run.sh")));
    moved.write("forelink.toml", "baseline = 'known.json'");
    let report = check(&moved, &["--fail-on-gaps", "--format", "json"]);
    assert!(report.succeeded(), "{}", report.log());
    assert_eq!(json(&report)["summary"]["baselined"], 2);

    moved.write("main.c", moved.read("main.c") + "void absent(void);\nvoid f(void) { absent(); }\n");
    let report = json(&check(&moved, &["--format", "json"]));
    assert_eq!(
        report["diagnostics"].as_array().unwrap().iter().map(|it| &it["subject"]).collect::<Vec<_>>(),
        ["absent"]
    );
}

#[test]
fn a_baseline_of_the_first_format_opens_and_a_newer_one_is_refused() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let known = r#"[{"file": "main.c", "rule": "link/missing-library", "subject": "-lm", "count": 1}]"#;
    scratch.write("1.json", format!(r#"{{"version": 1, "findings": {known}, "gaps": []}}"#));
    assert!(check(&scratch, &["--baseline", "1.json"]).succeeded());
    scratch.write("99.json", r#"{"version": 99}"#);
    let newer = check(&scratch, &["--baseline", "99.json"]);
    assert!(newer.status == Some(2) && newer.stderr.contains("upgrade"), "{}", newer.log());
}

#[test]
fn a_finding_names_the_configurations_that_have_it() {
    let settings = "[configurations.bare]\n[configurations.libm]\nvariables.LDLIBS = '-lm'\n[configurations.rt]\nvariables.LDLIBS = '-lrt'";
    let scratch = Scratch::with_files(&format!("{MISSING_LIBM}--- forelink.toml\n{settings}"));
    let report = json(&check(&scratch, &["--format", "json"]));
    assert_eq!(report["diagnostics"][0]["configurations"], json!(["bare", "rt"]));
    assert_eq!(report["summary"]["links_checked"], 3);
    assert!(check(&scratch, &["--configuration", "libm"]).succeeded());
}

#[test]
fn a_saved_site_gives_its_verdict_elsewhere() {
    let project = "--- build.sh\nnvcc -arch=sm_70 -c k.cu\n--- k.cu\nint main() {}\n";
    let scratch = Scratch::with_files(project);
    for (site, version, number, status) in [("old", "12.4", 12040, 0), ("new", "13.0", 13000, 1)] {
        let mut cluster = Scratch::with_files(&format!(
            "{}--- .kit/bin/nvcc\n#!/bin/sh\n--- .kit/lib64/libcudart.so\n\
             --- .kit/include/cuda_runtime_api.h\n#define CUDART_VERSION {number}\n\
             --- .kit/include/cuda.h\n#define CUDA_VERSION {number}\n",
            project.replace("--- ", "--- app/")
        ));
        cluster.set_env("PATH", &format!("{}/.kit/bin", cluster.path().display()));
        assert!(cluster.forelink(&["--save-site", site, "app"]).succeeded());
        let profile = format!(".forelink/sites/{site}.toml");
        scratch.write(&profile, cluster.read(&format!("app/{profile}")));
        drop(cluster);
        let outcome = scratch.forelink(&["--check", "--site", site]);
        assert_eq!(outcome.status, Some(status), "{}", outcome.log());
        assert!(
            outcome.stdout.lines().last().is_some_and(|line| line.contains(version) && line.contains(site))
        );
    }
    assert!(scratch.forelink(&["--check", "--site", "neww"]).stderr.contains("did you mean `new`"));
}

#[test]
fn a_site_keeps_its_modulefiles_and_headers_and_no_other_variable() {
    let project = "--- build.sh\nmodule load topo/2\ngcc -I$TOPO_ROOT/include pin.c -o pin\n\
        --- pin.c\n#include <topo.h>\nint main(void) { return topo_depth(); }\n";
    let mut cluster = Scratch::with_files(&project.replace("--- ", "--- app/"));
    // Beside the project, the module would be one of its own files.
    let software = tempfile::tempdir_in("/var/tmp").unwrap();
    let root = software.path().display().to_string();
    std::fs::create_dir_all(format!("{root}/topo/include")).unwrap();
    std::fs::write(format!("{root}/topo/2"), format!("#%Module\nsetenv TOPO_ROOT {root}/topo\n")).unwrap();
    std::fs::write(
        format!("{root}/topo/include/topo.h"),
        "/* a secret */\nint depth_v2(void);\n#define topo_depth depth_v2\n",
    )
    .unwrap();
    for (name, value) in
        [("MODULEPATH", root.as_str()), ("API_TOKEN", "a secret"), ("SSH_AUTH_PATH", "/a secret")]
    {
        cluster.set_env(name, value);
    }

    assert!(cluster.forelink(&["--save-site", "hpc", "app"]).succeeded());
    let profile = cluster.read("app/.forelink/sites/hpc.toml");
    assert!(!profile.contains("secret"), "{profile}");
    drop((cluster, software));

    let scratch = Scratch::with_files(project);
    scratch.write(".forelink/sites/hpc.toml", profile);
    let report = crate::json(&scratch.forelink(&["--check", "--format", "json", "--site", "hpc"]));
    assert_eq!(report["diagnostics"][0]["subject"], "depth_v2", "{report}");
    assert!(!report["gaps"].to_string().contains("absent-header"), "{report}");
}

#[test]
fn a_profile_without_modulefiles_or_headers_opens() {
    let scratch = Scratch::with_files(
        "--- build.sh\nnvcc -arch=sm_70 -c k.cu\n--- k.cu\nint main() {}\n--- .forelink/sites/old.toml\n\
         format = 1\nname = \"old\"\ntoolchain = \"CUDA 13.0\"\n[environment]\nPATH = \"/sw/cuda/bin\"\n[gcc]\n\
         [cuda.\"/sw/cuda/include\"]\nmajor = 13\nminor = 0\n[mpi-wrappers]\n[mpi-files]\n[pkg-config]\n[links]\n\
         [paths]\n\"/sw/cuda/bin/nvcc\" = \"file\"\n\"/sw/cuda/lib64\" = \"folder\"\n[library-folders]\n\"/sw/cuda/lib64\" = \"libcudart.so\"\n[libraries]\n",
    );
    let outcome = scratch.forelink(&["--check", "--site", "old"]);
    assert!(outcome.stdout.contains("device/unsupported-architecture"), "{}", outcome.log());
}
