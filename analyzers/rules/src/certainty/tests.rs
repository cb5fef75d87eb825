use forelink_fixture::Project;

const KERNELS: &str = "--- drift.cu
__device__ float drag(float v);
__global__ void step(float *v) { *v = drag(*v); }
int main() { step<<<1, 1>>>(nullptr); }
--- drag.cu
__device__ float drag(float v) { return v / 2; }
";

const CALLS_LAPACK: &str = "--- solve.f90
program solve
  real(8) :: a(1, 1) = 1
  integer :: info
  call dpotrf('L', 1, a, 1, info)
end program
";

#[test]
fn a_fault_in_a_command_that_may_not_run_has_no_fix() {
    let makefile = "--- Makefile
all:
\tif ./probe; then nvcc drift.cu drag.cu -o drift; fi
";
    let seen = Project::new(KERNELS).with(makefile).check().find("device/rdc-required");

    assert_ne!(seen.severity, "error");
}

#[test]
fn an_unknown_folder_of_headers_does_not_lower_a_claim_about_device_flags() {
    let makefile = "--- Makefile
drift:
\tnvcc -I$(shell ./where) drift.cu drag.cu -o drift
";
    let seen = Project::new(KERNELS).with(makefile).check().only("device/rdc-required");

    assert_eq!(seen.severity, "error");
}

#[test]
fn a_generated_source_is_unlikely_to_be_lapack() {
    let makefile = "--- Makefile
solve: solve.f90 table.f90
\tgfortran $^ -o $@
table.f90:
\tpython3 tabulate.py > $@
";
    let seen = Project::new(CALLS_LAPACK).with(makefile).check().only("link/missing-library");

    assert_eq!(seen.severity, "warning");
}

#[test]
fn an_unknown_library_may_well_be_lapack() {
    let makefile = "--- Makefile
solve: solve.f90
\tgfortran $^ $(shell ./libs) -o $@
";
    let checked = Project::new(CALLS_LAPACK).with(makefile).check();

    assert!(checked.findings.is_empty() && checked.links_complete == 0, "{checked:#?}");
}

/// `libbase.so` defines one of two functions, by an assumed macro. `libplugin.so` and `app` use that library.
fn complete_links_beside(taken: &str, passed_over: &str) -> usize {
    let project = format!(
        "--- Makefile
ifeq ($(shell ./probe),yes)
FLAGS = -DEXTRA
endif
all: app libplugin.so
libbase.so: base.c
\tgcc $(FLAGS) -fPIC -shared $^ -o $@
libplugin.so: plugin.c libbase.so
\tgcc -fPIC -shared $^ -o $@
app: main.c libbase.so
\tgcc $^ -o $@
--- base.c
int base(void) {{ return 0; }}
#ifndef EXTRA
int {taken}(void) {{ return 1; }}
#else
int {passed_over}(void) {{ return 1; }}
#endif
--- plugin.c
int base(void), wanted(void);
int plugin(void) {{ return base() + wanted(); }}
--- main.c
int base(void);
int main(void) {{ return base(); }}
"
    );
    Project::new(&project).check().links_complete
}

#[test]
fn a_gap_in_a_shared_library_spoils_another_only_through_what_that_wants() {
    assert_eq!(complete_links_beside("one", "other"), 1);
    assert_eq!(complete_links_beside("one", "wanted"), 0);
    assert_eq!(complete_links_beside("wanted", "other"), 0);
}
