//! What the three front ends make of branches that they pass over on an assumption.

use forelink_model::{Aspect, GapKind, Language, Odds, Step};

use crate::testing::Evaluated;

const CMAKE_HEAD: &str = "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.18)
project(p C CUDA)
execute_process(COMMAND ./probe OUTPUT_VARIABLE answer)
";

fn cmake(text: &str) -> Evaluated {
    Evaluated::new(&format!("{CMAKE_HEAD}{text}\n--- a.c\n--- b.c\n"))
}

/// The doubts of a step: `+word` may be added, and `word` may be absent.
fn doubts(step: &Step) -> Vec<String> {
    let sign = |is_passed_over| if is_passed_over { "+" } else { "" };
    step.doubts.iter().map(|doubt| format!("{}{}", sign(doubt.is_passed_over), doubt.text)).collect()
}

fn compile(project: &Evaluated) -> &Step {
    project.build.plan.steps.iter().find(|step| step.compile().is_some()).expect("a compile")
}

fn link(project: &Evaluated) -> &Step {
    project.build.plan.steps.iter().rfind(|step| step.link().is_some()).expect("a link")
}

fn make_with_branch(branch: &str) -> Evaluated {
    Evaluated::new(&format!(
        r#"--- Makefile
FLAGS = -DKEPT
SOURCES = a.c
ifeq ($(shell ./probe),gpu)
{branch}
endif
app: $(patsubst %.c,%.o,$(SOURCES))
	gcc -o $@ $^
a.o: a.c
	gcc $(FLAGS) $(addprefix -D,$(NAMES)) -O$(LEVEL) -c a.c
--- a.c
--- more.mk
FLAGS += -DINCLUDED
"#
    ))
}

fn script_with_branch(branch: &str) -> Evaluated {
    Evaluated::new(&format!(
        r#"--- build.sh
FLAGS=-DKEPT
if [ "$(./probe)" = gpu ]; then
  {branch}
fi
gcc $FLAGS -c a.c
--- a.c
"#
    ))
}

fn cmake_with_branch(branch: &str) -> Evaluated {
    cmake(&format!(
        r#"set(NAMES KEPT)
add_executable(app a.c)
if(answer STREQUAL "gpu")
  {branch}
endif()
target_compile_definitions(app PRIVATE ${{NAMES}})"#
    ))
}

#[test]
fn a_branch_that_only_tunes_is_no_gap() {
    for project in [
        make_with_branch("FLAGS += -Wall -march=native\nLEVEL = 3"),
        script_with_branch(r#"FLAGS="$FLAGS -O3 -Wall""#),
        cmake_with_branch("target_compile_options(app PRIVATE -O3 -Wall)"),
        cmake_with_branch(r#"set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -O3")"#),
    ] {
        assert_eq!(project.gaps(), "");
        assert_eq!(compile(&project).command.doubt, None);
    }
}

#[test]
fn an_added_macro_leaves_its_neighbours_certain() {
    for project in [
        make_with_branch("FLAGS += -DGPU"),
        make_with_branch("FLAGS := -DGPU $(FLAGS)"),
        make_with_branch("NAMES += GPU"),
        make_with_branch("a.o: FLAGS += -DGPU"),
        script_with_branch("FLAGS+=' -DGPU'"),
        cmake_with_branch("list(APPEND NAMES GPU)"),
        cmake_with_branch("set(NAMES ${NAMES} GPU)"),
        cmake_with_branch("target_compile_definitions(app PRIVATE GPU)"),
        cmake_with_branch("add_definitions(-DGPU)"),
    ] {
        let step = compile(&project);
        assert_eq!(doubts(step), ["+-DGPU"], "{:?}", project.commands());
        assert_eq!(step.command.doubt, None);
        assert_eq!(step.compile().unwrap().config.assumed_macros, ["GPU"]);
        assert_eq!(project.build.plan.gaps.len(), 1);
    }
}

#[test]
fn what_an_assumed_branch_adds_to_stays_certain() {
    let after = |addition: &str| {
        let project = cmake(&format!(
            "set(NAMES KEPT)\nfunction(add)\nlist(APPEND NAMES GPU)\nset(NAMES ${{NAMES}} PARENT_SCOPE)\nendfunction()\n\
             if(NOT answer STREQUAL cpu)\n{addition}\nendif()\n\
             add_executable(app a.c)\ntarget_compile_definitions(app PRIVATE ${{NAMES}})"
        ));
        doubts(compile(&project))
    };

    assert_eq!(after("set(NAMES ${NAMES} GPU)"), ["-DGPU"]);
    assert_eq!(after("add()"), ["-DGPU"]);
    assert!(after("set(NAMES ${NAMES}_GPU)").contains(&"-DKEPT_GPU".to_owned()));
}

#[test]
fn a_replaced_value_may_be_absent() {
    for project in [
        make_with_branch("FLAGS = -DGPU"),
        script_with_branch("FLAGS=-DGPU"),
        cmake_with_branch("set(NAMES GPU)"),
    ] {
        assert_eq!(doubts(compile(&project)), ["-DKEPT", "+-DGPU"]);
    }
}

#[test]
fn a_value_that_an_assumed_branch_replaces_may_stay() {
    let make = Evaluated::new(
        "--- Makefile
MODE = -rdc=true
ifeq ($(shell ./probe),yes)
MODE = -O2
endif
a.o: a.cu
	nvcc $(MODE) -c a.cu
--- a.cu
",
    );
    let script = Evaluated::new(
        "--- build.sh
MODE=-rdc=true
if ./probe; then MODE=-O2; fi
nvcc $MODE -c a.cu
--- a.cu
",
    );
    let cmake = cmake(
        "set(MODE -rdc=true)
if(answer)
  set(MODE -O2)
endif()
add_library(a a.cu)
target_compile_options(a PRIVATE ${MODE})
--- a.cu",
    );

    for project in [make, script, cmake] {
        assert_eq!(doubts(compile(&project)), ["+-rdc=true"]);
        assert_eq!(compile(&project).doubts[0].aspect, Aspect::DeviceMode);
    }
}

#[test]
fn a_source_of_another_branch_reaches_the_link() {
    for (project, expected) in [
        (make_with_branch("SOURCES += b.c"), "+b.o"),
        (make_with_branch("app: b.o"), "+b.o"),
        (cmake_with_branch("target_sources(app PRIVATE b.c)"), "+b.c"),
    ] {
        assert_eq!(doubts(link(&project)), [expected]);
        assert!(compile(&project).doubts.is_empty());
    }
}

#[test]
fn a_sketch_follows_includes_and_has_no_effect() {
    assert_eq!(doubts(compile(&make_with_branch("include more.mk"))), ["+-DINCLUDED"]);
    assert_eq!(doubts(compile(&make_with_branch("FLAGS += $(shell ./flags)"))), ["+"]);

    let project = make_with_branch("UNUSED := $(error no) $(eval FLAGS = -DOTHER) $(unclosed");
    assert_eq!((project.gaps().as_str(), project.build.plan.faults.len()), ("", 0));
    assert_eq!(project.commands()[0], "gcc -DKEPT -O -c a.c");
}

#[test]
fn the_other_arm_of_an_if_function_is_passed_over() {
    let project = Evaluated::new(
        "--- Makefile
a.o: a.c
	gcc $(if $(shell ./probe),-O2,-fPIC) -c a.c
--- a.c
",
    );
    assert_eq!(doubts(compile(&project)), ["+-fPIC"]);
}

#[test]
fn a_branch_is_likely_where_the_other_ends_the_build() {
    let project = Evaluated::new(
        "--- Makefile
ifeq ($(shell ./probe),gpu)
FLAGS = -DGPU
else
$(error no GPU)
endif
a.o: a.c
	gcc $(FLAGS) -c a.c
--- a.c
",
    );
    assert_eq!(compile(&project).doubts[0].doubt.gap().odds, Odds::Likely);
}

#[test]
fn a_generated_fragment_is_a_gap_of_the_link_alone() {
    let project = Evaluated::new(
        "--- Makefile
-include parts.mk
app: a.o $(PARTS)
	gcc -o $@ $^
parts.mk:
	./emit
--- a.c
",
    );
    let gap = link(&project).doubts[0].doubt.gap();
    assert_eq!((gap.kind, gap.remedy.as_deref()), (GapKind::GeneratedFile, Some("run `make parts.mk`")));
    assert!(compile(&project).doubts.is_empty());
}

#[test]
fn a_makefile_expects_the_flags_of_its_caller() {
    let callers = [
        "--- Makefile
all:
	$(MAKE) -C part FFLAGS=-std=legacy",
        r#"--- build
#!/bin/sh
export FFLAGS="-O2 -std=legacy"
cd "$1" && make"#,
        r#"--- build
#!/bin/sh
TOOL=$1
. ./build.inc
--- build.inc
export FFLAGS="-O2 -std=legacy"
make -C ./$TOOL"#,
    ];
    for caller in callers {
        let project = Evaluated::new(&format!(
            "--- part/Makefile
a.o: a.f
	gfortran $(FFLAGS) -c a.f
--- part/a.f
{caller}
"
        ));
        assert_eq!(doubts(compile(&project)), ["+-std=legacy"]);
        assert_eq!(project.build.plan.gaps[0].kind, GapKind::NeedsCaller);
    }
}

#[test]
fn an_unset_folder_does_not_swallow_the_next_flag() {
    let project = Evaluated::new(
        "--- Makefile
app: a.c
	gcc -o app a.c -L$(BLAS_DIR) -lblas
--- a.c
",
    );
    assert_eq!(project.gaps(), "BLAS_DIR has no value here; set it with -D BLAS_DIR=...");
    assert_eq!(project.commands(), ["gcc -o app a.c -L‹BLAS_DIR› -lblas"]);
}

#[test]
fn a_flag_for_another_processor_is_assumed_to_fail() {
    let project = cmake(
        "check_c_compiler_flag(-march=armv8-a+sve SVE)
add_executable(app a.c)
if(SVE)
  target_sources(app PRIVATE b.c)
endif()",
    );
    assert_eq!(doubts(link(&project)), ["+b.c"]);
    assert_eq!(project.build.plan.gaps[0].subject, "SVE");
}

#[test]
fn options_name_what_they_would_build() {
    let make = "--- Makefile
ifeq ($(GPU),ON)
SOURCES += k.cu
endif
";
    let script = r#"--- build.sh
if [ "$GPU" = ON ]; then
  nvcc -c k.cu
fi
"#;
    let lists = format!(
        r#"{CMAKE_HEAD}option(GPU "" OFF)
if(GPU)
  add_library(k k.cu)
endif()
"#
    );

    for text in [make, script, &lists] {
        let plan = Evaluated::with_defines(text, &[("GUP", "ON")]).build.plan;
        let [option] = &plan.options[..] else { panic!("{:?} in {text}", plan.options) };
        assert_eq!((option.name.as_str(), option.value.as_str()), ("GPU", "ON"));
        assert_eq!(
            (&option.sources[..], &option.languages[..]),
            (&[Evaluated::path("k.cu")][..], &[Language::Cuda][..])
        );
        assert!(plan.read_variables.contains(&"GPU".into()) && !plan.read_variables.contains(&"GUP".into()));
    }
}

#[test]
fn absent_packages_and_compilers_are_taken_on_trust() {
    let project = cmake("find_package(Rare REQUIRED)");
    assert!(project.build.plan.taken_on_trust.contains(&"Rare".into()));

    let project = Evaluated::new("--- build.sh\npgfortran -c a.f90\n--- a.f90\n");
    assert!(project.build.plan.taken_on_trust.contains(&"pgfortran".into()));
}
