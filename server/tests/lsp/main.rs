//! Drives the real binary over LSP. The machine is not probed, so no compiler or CUDA is needed.

mod actions;
mod build_files;
mod clients;
mod disk;
mod editing;
mod folder;
mod interfaces;
mod links;
mod navigation;
mod random;
mod renaming;
mod workspaces;

/// `main.cu` calls a device function in `eos.cu`, and nothing asks for relocatable device code.
const NEEDS_RDC: &str = "\
--- Makefile
NVCCFLAGS = -O2
app: main.o eos.o
\tnvcc $(NVCCFLAGS) -o $@ $^
%.o: %.cu
\tnvcc $(NVCCFLAGS) -c $<
--- main.cu
__device__ float eos(float);
__global__ void step(float *x) { *x = eos(*x); }
int main() { step<<<1, 1>>>(0); }
--- eos.cu
__device__ float eos(float x) { return 2 * x; }
";

/// A Fortran program that calls C, which calls the math library. It is correct.
const MIXED: &str = "\
--- Makefile
LDLIBS = -lm
app: main.o solve.o
\tgfortran -o $@ $^ $(LDLIBS)
%.o: %.f90
\tgfortran -c $<
--- main.f90
program main
  implicit none
  real(8) :: x
  call solve(x)
  call solve(x)
end program
--- solve.c
#include <math.h>
void solve_(double *x) { *x = cos(*x); }
";

/// A C program that lacks `helper`.
const UNDEFINED: &str = "\
--- Makefile
app: $(wildcard *.c src/*.c)
\tgcc -o $@ $^
--- main.c
int helper(void);
int main(void) { return helper(); }
";
