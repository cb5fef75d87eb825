//! Writes a correct project of any size: Fortran, C and CUDA over heavy shared headers, with Make and CMake.

use std::io;
use std::path::Path;

/// Each part has this many sources in each of the three languages, and is an archive with a test program.
const FILES_PER_PART: usize = 20;
const ROUTINES_PER_FILE: usize = 12;
/// The prototypes in the header that every C and CUDA source includes.
const SHARED_PROTOTYPES: usize = 3000;

const MAKEFILE: &str = "\
FC = mpif90
CC = mpicc
NVCC = nvcc
FFLAGS = -O2
CFLAGS = -O2 -Iinclude
NVCCFLAGS = -O2 -arch=sm_80 -Iinclude
LDLIBS = -L/usr/local/cuda/lib64 -lcudart -lstdc++ -lm
PARTS = $(wildcard part*)

all: $(PARTS:%=%/run)

define part
$(1)/lib.a: $(patsubst %,%.o,$(basename $(wildcard $(1)/src/*)))
\t$$(AR) rcs $$@ $$^
$(1)/main.o: $(1)/lib.a
$(1)/run: $(1)/main.o $(1)/lib.a kinds.o
\t$$(FC) -o $$@ $$^ $$(LDLIBS)
endef
$(foreach name,$(PARTS),$(eval $(call part,$(name))))

kinds.o: kinds.f90
\t$(FC) $(FFLAGS) -c $< -o $@
%.o: %.f90 kinds.o
\t$(FC) $(FFLAGS) -c $< -o $@
%.o: %.cu
\t$(NVCC) $(NVCCFLAGS) -c $< -o $@
";

const CMAKE_LISTS: &str = "\
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(generated C CXX CUDA Fortran)
find_package(MPI REQUIRED)
include_directories(include)
add_library(kinds kinds.f90)
file(GLOB parts RELATIVE ${PROJECT_SOURCE_DIR} part*)
foreach(part ${parts})
  file(GLOB sources ${part}/src/*)
  add_library(${part} ${sources})
  target_link_libraries(${part} PUBLIC kinds m)
  add_executable(${part}_run ${part}/main.f90)
  target_link_libraries(${part}_run ${part} MPI::MPI_Fortran)
endforeach()
";

const KINDS: &str = "module kinds\n  use iso_c_binding\n  integer, parameter :: wp = c_double\nend module\n";

/// Returns how many lines it wrote, which is at least `lines`.
pub fn project(folder: &Path, lines: usize) -> io::Result<usize> {
    let write = |path: String, text: String| {
        let path = folder.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, &text).map(|()| text.lines().count())
    };
    let shared = [
        ("Makefile", MAKEFILE),
        ("CMakeLists.txt", CMAKE_LISTS),
        ("kinds.f90", KINDS),
        ("include/shared.h", &header()),
    ];
    let mut written =
        shared.into_iter().map(|(path, text)| write(path.into(), text.into())).sum::<io::Result<usize>>()?;
    for part in 0.. {
        if written >= lines {
            break;
        }
        let names: Vec<_> = (0..FILES_PER_PART).map(|file| format!("p{part}f{file}")).collect();
        written += write(format!("part{part}/main.f90"), program(&names))?;
        for name in &names {
            written += write(format!("part{part}/src/solve_{name}.f90"), fortran(name))?;
            written += write(format!("part{part}/src/pack_{name}.c"), c(name))?;
            written += write(format!("part{part}/src/step_{name}.cu"), cuda(name))?;
        }
    }
    Ok(written)
}

fn routines(name: &str, text: impl Fn(&str) -> String) -> String {
    (0..ROUTINES_PER_FILE).map(|routine| text(&format!("{name}r{routine}"))).collect()
}

fn header() -> String {
    let prototype =
        |n| format!("API count_t PREFIXED(op{n})(const grid_t *grid, real_t *x, count_t n, real_t alpha);\n");
    format!(
        "#ifndef SHARED_H\n#define SHARED_H\n#include <math.h>\n#include <stddef.h>\n\
         #ifdef __cplusplus\n#define API extern \"C\"\n#else\n#define API\n#endif\n\
         #define PREFIXED(name) shared_##name\n#define FORTRAN(name) name##_\n\
         typedef double real_t;\ntypedef int count_t;\ntypedef struct {{ count_t nx, ny; real_t dx; }} grid_t;\n{}#endif\n",
        (0..SHARED_PROTOTYPES).map(prototype).collect::<String>()
    )
}

fn program(names: &[String]) -> String {
    let uses: String = names.iter().map(|name| format!("  use solver_{name}\n")).collect();
    let calls: String = names.iter().map(|name| format!("  call solve_{name}r0(x, 64)\n")).collect();
    format!(
        "program run\n  use mpi\n  use kinds\n{uses}  implicit none\n  real(wp) :: x(64) = 1\n  integer :: ierr\n  \
         call MPI_Init(ierr)\n{calls}  call MPI_Finalize(ierr)\nend program\n"
    )
}

fn fortran(name: &str) -> String {
    let interfaces = routines(name, |id| {
        format!(
            "    subroutine step_{id}(x, n) bind(c)\n      import\n      real(wp) :: x(*)\n      \
             integer(c_int), value :: n\n    end subroutine\n"
        )
    });
    let sweep = |k: usize| {
        format!(
            "    ! Sweep {k} relaxes the interior points.\n    do i = 2, n - 1\n      \
             if (abs(x(i)) > limit) x(i) = 0.5_wp * (x(i - 1) + x(i + 1)) - {k} * sqrt(limit)\n    end do\n"
        )
    };
    let sweeps: String = (0..10).map(sweep).collect();
    let bodies = routines(name, |id| {
        format!(
            "  subroutine solve_{id}(x, n)\n    integer, intent(in) :: n\n    real(wp), intent(inout) :: x(n)\n    \
             real(wp) :: limit\n    integer :: i\n    limit = maxval(x) / n\n{sweeps}    call pack_{id}(x, n)\n    \
             call step_{id}(x, n)\n  end subroutine\n\n"
        )
    });
    format!(
        "module solver_{name}\n  use kinds\n  implicit none\n  interface\n{interfaces}  end interface\ncontains\n{bodies}end module\n"
    )
}

fn c(name: &str) -> String {
    let pass = |k: usize| {
        format!(
            "    for (count_t i = {k}; i < *n; i++) {{\n        x[i] = exp(-x[i]) + {k} * x[0];\n    }}\n"
        )
    };
    let passes: String = (1..4).map(pass).collect();
    let bodies = routines(name, |id| {
        format!("void FORTRAN(pack_{id})(real_t *x, const count_t *n) {{\n{passes}}}\n\n")
    });
    format!("#include \"shared.h\"\n\n{bodies}")
}

fn cuda(name: &str) -> String {
    let bodies = routines(name, |id| {
        format!(
            "static __device__ real_t damp_{id}(real_t x) {{ return x * 0.99; }}\n\n\
             __global__ void kernel_{id}(real_t *x, count_t n) {{\n    count_t i = blockIdx.x * blockDim.x + threadIdx.x;\n    \
             if (i < n) x[i] = damp_{id}(x[i]);\n}}\n\n\
             API void step_{id}(real_t *x, count_t n) {{\n    real_t *device;\n    cudaMalloc(&device, n * sizeof *x);\n    \
             cudaMemcpy(device, x, n * sizeof *x, cudaMemcpyHostToDevice);\n    kernel_{id}<<<(n + 127) / 128, 128>>>(device, n);\n    \
             cudaFree(device);\n}}\n\n"
        )
    });
    format!("#include \"shared.h\"\n\n{bodies}")
}
