//! Projects with an option and a planted fault: after `--fix --unsafe-fixes`, both settings must build and run.

use fastrand::Rng;
use forelink_tests::{Scratch, samples, seed};
use rayon::prelude::*;

use crate::differential::chance;

/// What the option switches on. Its first source defines `extra`.
#[derive(Clone, Copy)]
struct Part {
    sources: &'static [(&'static str, &'static str)],
    compile_flags: &'static str,
    libraries: &'static str,
    /// CMake's package and its target.
    package: Option<(&'static str, &'static str)>,
    /// What no command may hold while the option is off, since that machine may lack it.
    marks: &'static [&'static str],
}

const PLAIN: Part = Part {
    sources: &[
        ("extra.c", "int helper(void);\nint extra(void) { return helper(); }\n"),
        ("helper.c", "int helper(void) { return 1; }\n"),
    ],
    compile_flags: "",
    libraries: "",
    package: None,
    marks: &["helper"],
};

const PARTS: [Part; 5] = [
    PLAIN,
    Part {
        sources: &[(
            "extra.c",
            "double dlamch_(const char *, long);\nint extra(void) { return dlamch_(\"e\", 1) > 0; }\n",
        )],
        libraries: "-llapack",
        package: Some(("LAPACK", "LAPACK::LAPACK")),
        marks: &["lapack"],
        ..PLAIN
    },
    Part {
        sources: &[(
            "extra.c",
            "int cudaRuntimeGetVersion(int *);\nint extra(void) { int v; cudaRuntimeGetVersion(&v); return 1; }\n",
        )],
        libraries: "-L/usr/local/cuda/lib64 -lcudart",
        package: Some(("CUDAToolkit", "CUDA::cudart")),
        marks: &["cuda"],
        ..PLAIN
    },
    Part {
        sources: &[(
            "extra.c",
            "int extra(void) {\n  int n = 0;\n#pragma omp parallel\n  n = 1;\n  return n;\n}\n",
        )],
        compile_flags: "-fopenmp",
        libraries: "-fopenmp",
        package: Some(("OpenMP", "OpenMP::OpenMP_C")),
        marks: &["gomp"],
    },
    Part {
        sources: &[(
            "extra.c",
            "int MPI_Initialized(int *);\nint extra(void) { int on; MPI_Initialized(&on); return !on; }\n",
        )],
        libraries: "-lmpi",
        package: Some(("MPI", "MPI::MPI_C")),
        marks: &["mpi"],
        ..PLAIN
    },
];

/// Its Makefile never asks for relocatable code, which is the fault.
const KERNELS: Part = Part {
    sources: &[
        (
            "extra.cu",
            "__device__ int helper();\n__global__ void run(int *n) { *n = helper(); }\nextern \"C\" int extra() { return 1; }\n",
        ),
        ("helper.cu", "__device__ int helper() { return 1; }\n"),
    ],
    libraries: "-L/usr/local/cuda/lib64 -lcudart -lstdc++",
    marks: &["cuda", "nvcc", "dlink"],
    ..PLAIN
};

const MAIN: &str = "\
#include <math.h>
#include <stdlib.h>
int extra(void), fallback(void);
int main(int argc, char **argv) {
#ifdef WITH_EXTRA
  int ran = extra();
#else
  int ran = fallback();
#endif
  return ran != atoi(argv[1]) || cbrt(argc) < 1;
}
";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// The option's library or second source is left out, or its kernels are not relocatable.
    WhileOn,
    /// The source that stands in for it is left out.
    WhileOff,
    /// Both settings lack the math library.
    Always,
}

struct Project {
    part: Part,
    fault: Fault,
    option: &'static str,
    is_on_by_default: bool,
}

impl Project {
    fn sources_while_on(&self) -> Vec<&'static str> {
        let kept = if self.fault == Fault::WhileOn && self.part.libraries.is_empty() { 1 } else { 2 };
        self.part.sources.iter().take(kept).map(|(name, _)| *name).collect()
    }

    fn has_library(&self) -> bool {
        self.fault != Fault::WhileOn || self.part.sources[0].0.ends_with(".cu")
    }

    fn makefile(&self, rng: &mut Rng) -> String {
        let (option, default) = (self.option, u8::from(self.is_on_by_default));
        let libs = rng.choice(["LIBS", "LDLIBS", "LDADD"]).unwrap();
        let objects = self.sources_while_on().join(" ").replace(".cu", ".o").replace(".c", ".o");
        let flags = format!("-DWITH_EXTRA {}", self.part.compile_flags);
        let libraries = if self.has_library() { self.part.libraries } else { "" };
        let fallback = if self.fault == Fault::WhileOff { "" } else { "fallback.o" };

        let mut text = format!("{option} ?= {default}\nCC = gcc\nCFLAGS = -O0\nOBJS = main.o\n");
        if self.fault != Fault::Always {
            text += &format!("{libs} = -lm\n");
        }

        let mut on = format!("  CFLAGS += {flags}\n  OBJS += {objects}\n");
        if chance(rng, 30) {
            on += &format!("  PART_LIBS = {libraries}\n  {libs} += $(PART_LIBS)\n");
        } else if !libraries.is_empty() {
            on += &format!("  {libs} += {libraries}\n");
        }
        let off = if fallback.is_empty() { String::new() } else { format!("  OBJS += {fallback}\n") };
        text += &match rng.u8(..5) {
            0 => format!("ifeq ($({option}),1)\n{on}else\n{off}endif\n"),
            1 => format!("ifneq ($({option}),1)\n{off}else\n{on}endif\n"),
            2 => {
                format!("ifeq ($(strip $({option})),0)\n{off}endif\nifeq \"$({option})\" \"1\"\n{on}endif\n")
            }
            3 => format!(
                "OBJS_1 = {objects}\nOBJS_0 = {fallback}\nFLAGS_1 = {flags}\nLIBS_1 = {libraries}\n\
                 OBJS += $(OBJS_$({option}))\nCFLAGS += $(FLAGS_$({option}))\n{libs} += $(LIBS_$({option}))\n"
            ),
            _ => format!(
                "ON = $(filter 1,$({option}))\nOBJS += $(if $(ON),{objects},{fallback})\n\
                 CFLAGS += $(if $(ON),{flags})\n{libs} += $(if $(ON),{libraries})\n"
            ),
        };

        let inputs = if rng.bool() { "$^" } else { "$(OBJS)" };
        text += &format!(
            "\napp: $(OBJS)\n\t$(CC) -o $@ {inputs} $({libs})\n\n%.o: %.cu\n\tnvcc -arch=sm_80 -c $< -o $@\n"
        );
        if rng.bool() {
            text += "\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $< -o $@\n";
        }
        text
    }

    fn cmake_lists(&self, rng: &mut Rng) -> String {
        let (option, default) = (self.option, if self.is_on_by_default { "ON" } else { "OFF" });
        let scope = if rng.bool() { "PRIVATE " } else { "" };
        let sources = self.sources_while_on().join(" ");
        let fallback = if self.fault == Fault::WhileOff { "" } else { "fallback.c" };
        let math = if self.fault == Fault::Always { "" } else { "m" };
        let flags = format!("-DWITH_EXTRA {}", self.part.compile_flags);

        let target = self.part.package.filter(|_| self.has_library()).map_or("", |(_, target)| target);
        let find = match self.part.package {
            Some((package, _)) if self.has_library() || rng.bool() => {
                format!("  find_package({package} REQUIRED)\n")
            }
            _ => String::new(),
        };

        let head = format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(app C)\noption({option} \"\" {default})\n"
        );
        let body = match rng.u8(..4) {
            0 => format!(
                "add_executable(app main.c)\ntarget_link_libraries(app {scope}{math})\nif({option})\n{find}  \
                 target_sources(app PRIVATE {sources})\n  target_compile_options(app PRIVATE {flags})\n  \
                 target_link_libraries(app {scope}{target})\nelse()\n  target_sources(app PRIVATE {fallback})\nendif()\n"
            ),
            1 => format!(
                "set(SOURCES main.c)\nset(LIBS {math})\nif(NOT {option})\n  list(APPEND SOURCES {fallback})\nelse()\n{find}  \
                 list(APPEND SOURCES {sources})\n  list(APPEND LIBS {target})\n  add_compile_options({flags})\nendif()\n\
                 add_executable(app ${{SOURCES}})\ntarget_link_libraries(app {scope}${{LIBS}})\n"
            ),
            2 => format!(
                "if({option})\n{find}  add_compile_options({flags})\n  add_library(part STATIC {sources})\n  \
                 target_link_libraries(part {scope}{target})\nelse()\n  add_library(part STATIC empty.c {fallback})\nendif()\n\
                 add_executable(app main.c)\ntarget_link_libraries(app {scope}part {math})\n"
            ),
            _ => format!(
                "if({option})\n{find}  add_compile_options({flags})\n  set(CHOSEN {sources})\nelse()\n  set(CHOSEN {fallback})\nendif()\n\
                 add_executable(app main.c ${{CHOSEN}})\n\
                 target_link_libraries(app {scope}{math} $<$<BOOL:${{{option}}}>:{target}>)\n"
            ),
        };
        head + &body
    }

    /// Builds and runs one setting in a copy. `Err` holds what went wrong.
    fn try_setting(&self, scratch: &Scratch, is_on: bool) -> Result<(), String> {
        let setting = format!("{}={}", self.option, u8::from(is_on));
        let is_cmake = scratch.path().join("CMakeLists.txt").exists();
        let absent = self.part.package.filter(|_| !is_on).map_or("NOTHING", |(package, _)| package);
        let build = match is_cmake {
            true => format!(
                "cmake . -D{setting} -DCMAKE_DISABLE_FIND_PACKAGE_{absent}=ON >/dev/null && make VERBOSE=1"
            ),
            false => format!("make {setting}"),
        };

        let copy = Scratch::default();
        copy.copy_in(scratch.path());
        let expected = if is_on { 1 } else { 2 };
        let outcome = copy
            .shell(&format!("({build} || exit 1) && LD_LIBRARY_PATH=/usr/local/cuda/lib64 ./app {expected}"));

        let mut commands = outcome.stdout.lines().filter(|line| line.contains(" -o "));
        let needs_part = commands.any(|line| self.part.marks.iter().any(|mark| line.contains(mark)));
        if outcome.succeeded() && (is_on || !needs_part) { Ok(()) } else { Err(outcome.log()) }
    }
}

#[derive(PartialEq)]
enum Verdict {
    Repaired,
    /// No setting is worse off, and the faulty one still fails.
    Left(String),
    Harmed(String),
}

fn judge(seed: u64) -> Verdict {
    let mut rng = Rng::with_seed(seed);
    let is_cmake = chance(&mut rng, 40);
    let has_kernels = !is_cmake && chance(&mut rng, 15);
    let project = Project {
        part: if has_kernels { KERNELS } else { rng.choice(PARTS).unwrap() },
        fault: match rng.u8(..6) {
            0 if !has_kernels => Fault::WhileOff,
            1 if !has_kernels => Fault::Always,
            _ => Fault::WhileOn,
        },
        option: rng.choice(["USE_PART", "FAST", "ENABLE_ACCEL"]).unwrap(),
        is_on_by_default: chance(&mut rng, 30),
    };
    let (name, text) = if is_cmake {
        ("CMakeLists.txt", project.cmake_lists(&mut rng))
    } else {
        ("Makefile", project.makefile(&mut rng))
    };

    let scratch = Scratch::default();
    let others = [
        ("main.c", MAIN),
        ("fallback.c", "int fallback(void) { return 2; }\n"),
        ("empty.c", "int unused;\n"),
    ];
    for (file, content) in project.part.sources.iter().chain(&others).chain(&[(name, text.as_str())]) {
        scratch.write(file, content);
    }

    // The user names the setting that fails, unless it is the default.
    let faulty = if project.fault == Fault::Always { rng.bool() } else { project.fault == Fault::WhileOn };
    let setting = format!("{}={}", project.option, u8::from(faulty));
    let chosen = if faulty == project.is_on_by_default { Vec::new() } else { vec!["-D", setting.as_str()] };
    assert!(!scratch.check(&chosen).faults().is_empty(), "seed {seed}: no fault is found in\n{text}");
    scratch.check(&[&["--fix", "--unsafe-fixes"], chosen.as_slice()].concat());

    let described = |log| {
        format!(
            "##### seed {seed}, {:?}\n{text}----- became\n{}----- {log}",
            project.fault,
            scratch.read(name)
        )
    };
    match (project.try_setting(&scratch, faulty), project.try_setting(&scratch, !faulty)) {
        (_, Err(log)) if project.fault != Fault::Always => Verdict::Harmed(described(log)),
        (Err(log), _) | (_, Err(log)) => Verdict::Left(described(log)),
        (Ok(()), Ok(())) => Verdict::Repaired,
    }
}

#[test]
fn a_fix_repairs_one_setting_and_spares_the_other() {
    let first = seed() * 1_000_000;
    let verdicts: Vec<_> = (first..first + samples(16) as u64).into_par_iter().map(judge).collect();

    let (mut left, mut harmed) = (Vec::new(), Vec::new());
    for verdict in &verdicts {
        match verdict {
            Verdict::Repaired => {}
            Verdict::Left(account) => left.push(account.as_str()),
            Verdict::Harmed(account) => harmed.push(account.as_str()),
        }
    }
    println!(
        "{}\nof {}, {} were left unrepaired and {} harmed",
        left.join("\n"),
        verdicts.len(),
        left.len(),
        harmed.len()
    );
    assert!(harmed.is_empty(), "{}", harmed.join("\n"));
    assert!(left.len() * 10 <= verdicts.len(), "more than a tenth were left unrepaired");
}
