//! A kernel is called as a subroutine, or a host function is launched.

use forelink_model::{Entity, Rule};

use super::shared::report::{Case, Explanation, no_repair};

pub static RULE: Rule = Rule {
    name: "abi/kernel-call",
    summary: "Fortran calls a `__global__` kernel as a subroutine",
    explanation: "A kernel's symbol on the host is a stub that expects a launch configuration. A plain `call` links \
        to it and launches nothing. Call a host function that launches the kernel, or launch it from CUDA \
        Fortran with `<<<...>>>`. Taking its address for `cudaLaunchKernel` is fine.",
    toolchain_says: &[],
    wrong: r#"--- build.sh
#!/bin/sh
nvcc -c lib.cu
gfortran main.f90 lib.o -L/usr/local/cuda/lib64 -lcudart -lstdc++ -o main
--- lib.cu
extern "C" __global__ void step_(int *n) {}
--- main.f90
program main
  call step(1)
end program
"#,
    right: r#"--- lib.cu
__global__ void kernel(int n) {}
extern "C" void step_(int *n) { kernel<<<1, 1>>>(*n); }
"#,
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair: no_repair };

fn message(case: &Case) -> String {
    let (subject, caller, file) =
        (case.pair.subject(), case.pair.caller.title(), case.pair.callee.file_name());
    match case.pair.callee.entity {
        Entity::Kernel(_) => {
            format!("{subject} is a kernel in {file}, so this plain call from {caller} launches nothing")
        }
        _ => format!("{caller} launches {subject} as a kernel, but it is a host function in {file}"),
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn taking_the_address_of_a_kernel_is_no_call() {
        let main = "--- main.f90
use iso_c_binding
interface
  subroutine step(n) bind(C, name='step_')
    integer :: n
  end subroutine
end interface
print *, c_funloc(step)
end
";
        Project::new(RULE.wrong).with(main).check().assert_silent();
    }
}
