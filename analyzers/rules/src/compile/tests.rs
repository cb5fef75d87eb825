use forelink_fixture::Project;

const ORDER: &str = "compile/module-order";

const CHAIN: &str = "\
--- Makefile
run: a.o b.o run.o
\tgfortran -o $@ $^
%.o: %.f90
\tgfortran -c $<
--- a.f90
module a
end module
--- b.f90
module b
use a
end module
--- run.f90
use b
end
";

#[test]
fn a_lucky_order_is_a_warning_whose_fix_states_every_prerequisite() {
    assert_eq!(Project::new(CHAIN).check().only(ORDER).severity, "warning");
    assert!(Project::new(CHAIN).fixed().file("Makefile").ends_with("b.o: a.o\nrun.o: b.o\n"));
}

#[test]
fn a_makefile_that_forbids_parallel_builds_needs_no_prerequisites() {
    Project::new(CHAIN).edit("Makefile", "run:", ".NOTPARALLEL:\nrun:").check().assert_silent();
}

#[test]
fn prerequisites_that_a_tool_writes_are_taken_on_trust() {
    let generated = "-include deps.mk\ndeps.mk:\n\tmakedepf90 *.f90 > $@\n%.o:";
    let project = Project::new(CHAIN)
        .edit("Makefile", "a.o b.o run.o", "run.o b.o a.o")
        .edit("Makefile", "%.o:", generated);
    assert!(project.check().findings.is_empty());
}

#[test]
fn a_script_may_compile_twice_and_let_the_first_round_fail() {
    let sources = CHAIN.replace("--- Makefile", "--- notes.txt");
    let round = "gfortran -c b.f90\ngfortran -c a.f90\n";
    Project::new(&sources).with(&format!("--- build.sh\n{round}{round}")).check().assert_silent();
    assert_eq!(
        Project::new(&sources).with(&format!("--- build.sh\n{round}")).check().only(ORDER).severity,
        "error"
    );
}

#[test]
fn sources_of_one_command_are_put_in_order() {
    let project = Project::new(&CHAIN.replace("--- Makefile", "--- notes.txt"))
        .with("--- build.sh\ngfortran a.f90 run.f90 b.f90\n");
    assert_eq!(project.fixed().file("build.sh"), "gfortran a.f90 b.f90 run.f90\n");
}

#[test]
fn modules_that_are_copied_to_a_searched_folder_are_found() {
    let script = "mkdir -p lib inc\ncd lib\ngfortran -c ../a.f90\ncp *.mod ../inc\ncd ..\ngfortran -Iinc b.f90 run.f90 lib/a.o\n";
    Project::new(&CHAIN.replace("--- Makefile", "--- notes.txt"))
        .with(&format!("--- build.sh\n{script}"))
        .check()
        .assert_silent();
}

#[test]
fn a_header_that_the_user_must_choose_or_generate_is_no_finding() {
    let project = Project::new(
        "--- build.sh\ngcc main.c\n--- main.c\n#include \"site.h\"\nint main(void) {}\n--- cray/site.h\n",
    );
    assert_eq!(project.check().only("compile/header-not-found").severity, "error");

    assert!(project.clone().with("--- ibm/site.h\n").check().findings.is_empty());
    assert!(project.with("--- site.h.in\n").check().findings.is_empty());
}

#[test]
fn a_header_in_other_letter_case_is_respelt() {
    let project = Project::new(
        "--- build.sh\ngcc main.c\n--- main.c\n#include \"Grid.h\"\nint main(void) {}\n--- grid.h\n",
    );
    assert!(project.fixed().file("main.c").starts_with("#include \"grid.h\""));
}

#[test]
fn a_translated_flag_keeps_its_folder() {
    let project = Project::new(
        "--- build.sh\nmkdir -p out\ngfortran -module out -r8 -c a.f90\n--- a.f90\nmodule a\nend\n",
    );
    assert!(project.fixed().file("build.sh").contains("-J out -fdefault-real-8 -fdefault-double-8 -c"));
}

#[test]
fn a_long_line_is_judged_by_the_flag_and_the_release() {
    let source = format!("--- a.f90\nprint *, 1{}\nend\n", " + 1".repeat(40));
    let faults = |flags: &str, gcc: &str| {
        let files = format!(
            "--- build.sh\ngfortran {flags} a.f90\n--- forelink.toml\n[toolchain]\ngcc-version = \"{gcc}\"\n"
        );
        Project::new(&source).with(&files).check().faults().len()
    };

    assert_eq!([faults("", "13"), faults("-ffree-line-length-150", "14")], [1, 1]);
    assert_eq!(
        [faults("", "14"), faults("-ffree-line-length-200", "13"), faults("-ffree-line-length-none", "13")],
        [0; 3]
    );
}

#[test]
fn a_project_may_supply_what_its_gpu_lacks() {
    let own = "__device__ double atomicAdd(double *sum, double x) { return *sum += x; }\n__global__";
    Project::new(super::versioned::INTRINSIC.wrong)
        .edit("tally.cu", "__global__", own)
        .check()
        .assert_silent();
}

#[test]
fn old_idioms_of_fortran_calls_are_silent() {
    let main = "--- main.f90\nreal(8) :: work(8), a(4, 4)\ncall fill(work, a(1, 2), 4)\nend\n";
    let fill = "--- fill.f90\nsubroutine fill(index, column, n)\ninteger :: index(n)\nreal(8) :: column(n)\nindex = 0\ncolumn = 0\nend\n";
    Project::new("--- build.sh\ngfortran main.f90 fill.f90\n").with(main).with(fill).check().assert_silent();
}

#[test]
fn a_c_call_without_a_prototype_is_judged_by_its_arguments() {
    let main = "--- main.c\nvoid halve_();\nint main(void) { float x = 1; halve_(&x); }\n";
    let halve = "--- halve.f90\nsubroutine halve(x)\nreal(8) :: x\nx = x / 2\nend\n";
    Project::new("--- build.sh\ngfortran main.c halve.f90\n")
        .with(main)
        .with(halve)
        .check()
        .only("abi/argument-type");
}

#[test]
fn a_script_saved_on_windows_gets_plain_line_ends() {
    let project = Project::new("--- build.sh\ncc a.c \\\r\n  -lm\r\n--- a.c\nint main(void) {}\n");
    assert_eq!(project.fixed().file("build.sh"), "cc a.c \\\n  -lm\n");
}

#[test]
fn an_intrinsic_counts_only_in_code_that_is_compiled() {
    let project = Project::new(
        "--- build.sh\nnvcc -arch=sm_80 -c warp.cu\n--- warp.cu\n\
         template <class T> __device__ T neighbour(T value) { return __shfl(value, 1); }\n\
         __global__ void run(int *out) { *out = 0; }\n",
    );
    project.check().assert_silent();
    project.edit("warp.cu", "= 0", "= __shfl(*out, 1)").check().only("compile/intrinsic-architecture");
}

#[test]
fn cmake_names_the_system_folder_for_fortran() {
    let project = Project::new(
        "--- CMakeLists.txt\nproject(p Fortran)\ninclude_directories(/usr/include)\nadd_library(p p.f90)\n\
         --- p.f90\nmodule p\nuse netcdf\nend module\n",
    );
    assert!(project.on_this_machine().check().faults().is_empty());
}

#[test]
fn hidden_lengths_in_a_header_are_no_arguments() {
    Project::new(
        "--- build.sh\ngfortran a.f90 -llapack\n--- a.f90\nlogical lsame\nprint *, lsame('a', 'A')\nend\n",
    )
    .check()
    .assert_silent();
}
