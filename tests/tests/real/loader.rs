//! Holds the predicted start of generated programs, and the check of their binaries, to the real loader.

use fastrand::Rng;
use forelink_tests::Scratch;

const FOLDERS: [&str; 3] = ["bin", "lib", "deps"];

/// A run path to some of the folders, in one of the ways in which it can be written.
fn run_path(rng: &mut Rng) -> String {
    let mut flags = String::new();
    for folder in FOLDERS {
        flags += &match rng.u8(..7) {
            0 | 1 => format!(" -Wl,-rpath,'$ORIGIN/../{folder}'"),
            2 => format!(" -Wl,-rpath -Wl,\"$PWD/{folder}\""),
            3 => format!(" -Wl,-rpath={folder}"),
            4 if rng.u8(..3) == 0 => format!(" -Wl,-rpath,\"$ORIGIN/../{folder}\""),
            _ => String::new(),
        };
    }
    flags + if rng.u8(..3) == 0 { " -Wl,--disable-new-dtags" } else { "" }
}

/// A chain of libraries and a program. Gives the project, and the command before the program's name.
fn generate(rng: &mut Rng) -> (Scratch, String) {
    let scratch = Scratch::with_files("--- f0.c\nint f0(void) { return 0; }\n");
    let (mut build, mut inner) = ("set -e\nmkdir -p bin lib deps work\n".to_owned(), String::new());

    let count = rng.usize(1..4);
    for level in 0..count {
        let (folder, flags) = (FOLDERS[rng.usize(..3)], run_path(rng));
        let file = format!("{folder}/libpart{level}.so");
        let has_soname = rng.u8(..3) == 0;
        let soname = if has_soname { format!(" -Wl,-soname,libpart{level}.so.1") } else { String::new() };
        build += &format!("gcc -shared -fPIC f{level}.c {inner}{flags}{soname} -o {file}\n");
        if has_soname && rng.u8(..4) > 0 {
            build += &format!("ln -s libpart{level}.so {file}.1\n");
        }

        inner = if rng.u8(..5) == 0 { file } else { format!("-L{folder} -lpart{level}") };
        let caller = if level + 1 == count { "main".to_owned() } else { format!("f{}", level + 1) };
        scratch.write(
            &format!("f{}.c", level + 1),
            format!("int f{level}(void);\nint {caller}(void) {{ return f{level}(); }}\n"),
        );
    }
    build += &format!("gcc f{count}.c {inner}{} -Wl,--allow-shlib-undefined -o bin/app\n", run_path(rng));
    scratch.write("build.sh", build);

    let setting = [
        "",
        "",
        "LD_LIBRARY_PATH=$PWD/lib ",
        "LD_LIBRARY_PATH=$PWD/deps:$PWD/bin ",
        "LD_LIBRARY_PATH=lib:deps ",
    ];
    let export = format!("export {}\n", setting[rng.usize(..setting.len())]).replace("export \n", "");
    (scratch, export + if rng.bool() { "cd bin\n" } else { "cd bin/..\n" })
}

#[test]
fn a_program_is_missing_a_library_just_where_the_loader_says_so() {
    let (mut rng, mut failures) = (Rng::with_seed(forelink_tests::seed()), 0);
    let samples = forelink_tests::samples(40);

    for _ in 0..samples {
        let (scratch, before) = generate(&mut rng);
        let program = if before.ends_with("cd bin\n") { "./app" } else { "bin/app" };
        scratch.write("run.sh", format!("{before}{program}\n"));
        let report = scratch.check(&[]);
        let predicted = report.diagnostics.iter().any(|it| it.rule == "load/library-not-found");

        scratch.must("bash build.sh");
        let real = scratch.shell("bash run.sh");
        let listing = format!("{}{}\n{}", scratch.read("build.sh"), scratch.read("run.sh"), real.log());
        assert_eq!(predicted, !real.succeeded(), "{listing}{report:#?}");
        failures += usize::from(predicted);

        let read =
            scratch.shell(&format!("{before}{} --check {program}", forelink_tests::binary().display()));
        assert_eq!(read.succeeded(), real.succeeded(), "{listing}{}", read.log());
    }
    assert!(0 < failures && failures < samples, "{failures} of {samples} fail");
}

#[test]
fn a_binary_shows_what_it_lacks() {
    let scratch = Scratch::with_files(
        "--- both.c\nint old(void) { return 0; }\nint young(void) { return 0; }\n--- one.c\nint old(void) { return 0; }\n\
         --- main.c\nint young(void);\nint main(void) { return young(); }\n\
         --- 2.map\nV1 { old; };\nV2 { young; } V1;\n--- 1.map\nV1 { old; };\n\
         --- k.cu\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n\
         --- mpi.c\nint MPI_Finalize(void);\nint main(void) { return MPI_Finalize(); }\n",
    );
    let after = |commands: &str| {
        scratch.must(commands);
        scratch.forelink(&["--check", "app"]).stdout
    };
    let (library, program) =
        ("gcc -shared -fPIC -o libx.so", "gcc main.c -L. -lx -Wl,-rpath,'$ORIGIN' -o app");

    assert!(after(&format!("{library} both.c && {program}")).contains("[RUNPATH]"));
    assert!(after(&format!("{library} one.c")).contains("uses `young`"));
    let versioned = format!(
        "{library} both.c -Wl,--version-script=2.map && {program} && {library} one.c -Wl,--version-script=1.map"
    );
    assert!(after(&versioned).contains("needs `V2` of libx.so"));
    assert!(after("mpicc.openmpi mpi.c -Wl,--no-as-needed -lmpich -o app").contains("load/two-runtimes"));
    assert!(after("nvcc -arch=sm_80 k.cu -o app").contains("GPU code: compute_80, sm_80"));
}
