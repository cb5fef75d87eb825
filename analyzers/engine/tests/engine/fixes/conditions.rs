//! A fix stands under the condition that its fault is under.

use forelink_fixture::Project;

const SOURCES: &str = "\
--- main.c
void accelerate(void);
int main(void) {
#ifdef ON_GPU
  accelerate();
#endif
}
--- gpu.c
int cudaDeviceReset(void);
void accelerate(void) { cudaDeviceReset(); }
";

fn with_makefile(text: &str) -> Project {
    Project::new(SOURCES).with(&format!("--- Makefile\n{text}"))
}

#[test]
fn a_library_goes_into_the_branch_that_needs_it() {
    let project = with_makefile(
        "LIBS = -L/usr/local/cuda/lib64\nOBJS = main.o\nifeq ($(GPU),1)\n  CFLAGS = -DON_GPU\n  OBJS += gpu.o\nendif\n\
         app: $(OBJS)\n\t$(CC) -o $@ $^ $(LIBS)\n",
    );

    let fixed = project.define("GPU", "1").fixed();
    assert!(fixed.file("Makefile").contains("  OBJS += gpu.o\n  LIBS += -lcudart\nendif\n"), "{fixed:?}");
}

#[test]
fn the_default_configuration_keeps_the_option_that_turns_it_off() {
    let project = with_makefile(
        "LIBS = -L/usr/local/cuda/lib64\nOBJS = main.o\nifndef NO_GPU\nCFLAGS = -DON_GPU\nOBJS += gpu.o\nendif\n\
         app: $(OBJS)\n\t$(CC) -o $@ $^ $(LIBS)\n",
    );

    assert!(project.fixed().file("Makefile").contains("LIBS += -lcudart\nendif\n"));
}

#[test]
fn a_fault_of_every_configuration_is_fixed_for_all() {
    let project = with_makefile(
        "LIBS = -L/usr/local/cuda/lib64\nifdef DEBUG\nLIBS += -ldl\nendif\napp: main.o gpu.o\n\t$(CC) -o $@ $^ $(LIBS)\n",
    );

    let fixed = project.define("DEBUG", "1").fixed();
    assert!(fixed.file("Makefile").starts_with("LIBS = -L/usr/local/cuda/lib64 -lcudart\n"), "{fixed:?}");
}

#[test]
fn cmake_requires_a_package_only_under_the_option() {
    let project = Project::new(SOURCES).with(
        "\
--- CMakeLists.txt
cmake_minimum_required(VERSION 3.18)
project(app C)
option(GPU \"\" OFF)
add_executable(app main.c)
if(GPU)
  target_sources(app PRIVATE gpu.c)
endif()
",
    );

    let fixed = project.define("GPU", "ON").fixed();
    let (before, branch) = fixed.file("CMakeLists.txt").split_once("if(GPU)").unwrap();
    let (branch, after) = branch.split_once("endif()").unwrap();
    assert!(
        branch.contains("find_package(CUDAToolkit REQUIRED)") && branch.contains("CUDA::cudart"),
        "{fixed:?}"
    );
    assert!(!before.contains("CUDA") && !after.contains("CUDA"), "{fixed:?}");
}
