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
