//! After any edits, creations and deletions, the server shows what a fresh `--check` reports.
//!
//! FORELINK_SEED chooses the steps, and FORELINK_SAMPLES their number.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;

use crate::folder::Folder;
use forelink_tests::lsp::Editor;

const STEPS: usize = 60;

const PROJECT: &str = "\
--- Makefile
include flags.mk
OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c)) main.o kinds.o step.o eos.o
app: $(OBJS)
\tgfortran -o $@ $^ $(LDLIBS)
main.o: kinds.o
%.o: %.f90
\tgfortran -c $<
%.o: %.cu
\tnvcc $(NVCCFLAGS) -c $<
--- flags.mk
CFLAGS = -Iinclude
LDLIBS = -L/usr/local/cuda/lib64 -lcudart -lstdc++
--- kinds.f90
module kinds
  integer, parameter :: wp = 8
end module
--- main.f90
program main
  use kinds
  real(wp) :: x
  call solve(x)
  call launch()
end program
--- include/names.h
#define SOLVE solve_
typedef double real;
--- src/solve.c
#include \"names.h\"
int helper(void);
void SOLVE(real *x) { *x = helper(); }
--- src/helper.c
int helper(void) { return 1; }
--- step.cu
__device__ float eos(float x) { return x; }
__global__ void step(float *x) { *x = eos(*x); }
extern \"C\" void launch_() { step<<<1, 1>>>(0); }
--- eos.cu
__device__ float unused(float x) { return x; }
--- tool/CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(tool C)
add_executable(tool tool.c ../src/helper.c)
target_link_libraries(tool m)
--- tool/tool.c
#include <math.h>
int helper(void);
int main(int n, char **v) { return cos(n) + helper(); }
";

/// Files that the project starts without.
const EXTRAS: &str = "\
--- src/twin.c
int helper(void) { return 2; }
--- src/names.h
#define SOLVE solve
typedef float real;
--- forelink.toml
exclude = [\"tool\"]
--- loose/build.sh
#!/bin/sh
gcc ../tool/tool.c -o loose
";

/// Edits that change the verdict, each made in whichever direction fits.
const SWAPS: &[(&str, &str, &str)] = &[
    ("flags.mk", "-lcudart", "-lm"),
    ("flags.mk", "-Iinclude", "-Isrc"),
    ("Makefile", " step.o", " kinds.f90"),
    ("kinds.f90", "wp = 8", "wp = 4"),
    ("main.f90", "solve(x)", "solve(x, x)"),
    ("include/names.h", "solve_", "resolve"),
    ("include/names.h", "double", "int"),
    ("src/helper.c", "int helper", "static long helper"),
    ("src/solve.c", "helper();", "helper(); /* forelink: ignore */"),
    ("step.cu", "(float x) { return x; }", "(float);"),
    ("step.cu", "extern \"C\"", "/* C++ */"),
    ("eos.cu", "unused", "eos"),
    ("tool/CMakeLists.txt", "(tool m)", "(tool dl)"),
];

const SCRAPS: &[&str] = &["\n", "\n\n", " ", "(", "}", "\"", "x", "#", "é"];

struct Trial {
    random: Rng,
    folder: Folder,
    editor: Editor,
    originals: BTreeMap<&'static str, &'static str>,
}

impl Trial {
    /// Does one thing, and says what.
    fn step(&mut self) -> String {
        let file = *self.random.choice(self.originals.keys()).expect("a file");
        let open = self.random.choice(self.editor.buffers.keys()).cloned();
        match (self.random.u8(..12), open) {
            (0, Some(open)) => self.editor.save(&open),
            (1, Some(open)) => self.editor.close(&open),
            (2, _) => drop(fs::remove_file(self.folder.path(file))),
            (3, _) => self.scribble(file),
            (4, _) => self.restore_all(),
            (5, _) => self.folder.write(&format!("--- {file}\n{}", self.originals[file])),
            (6, _) => drop(fs::rename(
                self.folder.path("src"),
                self.folder.path(&format!("moved{}", self.random.u32(..))),
            )),
            _ => return self.swap(),
        }
        format!("something to {file}")
    }

    fn swap(&mut self) -> String {
        let &(file, a, b) = self.random.choice(SWAPS).expect("a swap");
        let on_disk = fs::read_to_string(self.folder.path(file)).unwrap_or_default();
        let in_buffer = self.random.bool();
        let content = self.editor.buffers.get(file).filter(|_| in_buffer).unwrap_or(&on_disk);
        let (from, to) = if content.contains(b) { (b, a) } else { (a, b) };
        match content.contains(from) {
            true if in_buffer => self.editor.replace(file, from, to),
            true => {
                fs::write(self.folder.path(file), on_disk.replacen(from, to, 1)).expect("a writable file")
            }
            false => {}
        }
        format!("{from:?} to {to:?} in {file}")
    }

    fn scribble(&mut self, file: &str) {
        self.editor.open(file);
        let content = &self.editor.buffers[file];
        let start = content.floor_char_boundary(self.random.usize(..=content.len()));
        let end = content.floor_char_boundary(start + self.random.usize(..3));
        self.editor.splice(file, start..end, self.random.choice(SCRAPS).expect("a scrap"));
    }

    fn restore_all(&mut self) {
        self.folder.write(PROJECT);
        for file in self.editor.buffers.clone().keys() {
            self.editor.close(file);
        }
    }
}

#[test]
fn the_server_agrees_with_a_fresh_check() {
    let (seed, steps) = (forelink_tests::seed(), forelink_tests::samples(STEPS));
    let folder = Folder::with(PROJECT);
    let editor = Editor::on(&folder);
    let originals = [PROJECT, EXTRAS].into_iter().flat_map(forelink_model::example_files).collect();
    let mut trial = Trial { random: Rng::with_seed(seed), folder, editor, originals };
    let mut verdicts = BTreeSet::new();
    for step in 0..steps {
        let action = trial.step();
        let expected = trial.editor.expect_fresh_check(&[], &format!("seed {seed}, step {step}: {action}"));
        verdicts.insert(expected);
    }
    assert!(verdicts.len() >= steps.min(STEPS) / 6, "the steps changed too little: {verdicts:#?}");
}
