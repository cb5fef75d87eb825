use forelink_linker::Undefined;
use forelink_model::{Feature, Language, Remedy, Request, Rule};
use forelink_toolchain::{LibraryRole, Provider};

use super::chain::Site;
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/missing-runtime",
    summary: "An object needs the runtime of its language, or of OpenMP, and the driver does not add it",
    explanation: "Each driver adds the runtime of its own language only. C++ that uses `new`, a container, a \
virtual function or `<iostream>` needs `-lstdc++` when gcc or gfortran links. Fortran that has a `program`, I/O, \
`stop` or `allocate` needs `-lgfortran` when gcc, g++ or nvcc links.\n\nCode that is compiled with `-fopenmp` \
calls the OpenMP runtime, so the link needs `-fopenmp` too.",
    toolchain_says: &[
        "undefined reference to `__gxx_personality_v0'",
        "undefined reference to `operator new(unsigned long)'",
        "undefined reference to `_gfortran_st_write'",
        "undefined reference to `GOMP_parallel'",
    ],
    wrong: "--- Makefile
driver: driver.c report.f90
\tgfortran -c report.f90
\tgcc driver.c report.o -o driver
--- driver.c
void report(void);
int main(void) { report(); }
--- report.f90
subroutine report() bind(c)
  print *, 'done'
end subroutine
",
    right: "--- Makefile
driver: driver.c report.f90
\tgfortran -c report.f90
\tgcc driver.c report.o -o driver -lgfortran
",
};

/// `None` where the library is no runtime. The remedy that adds the library itself is the caller's.
pub(super) fn claim(site: &Site, provider: &Provider, group: &[&Undefined]) -> Option<Claim> {
    let runtime = match provider.role {
        LibraryRole::Runtime(Language::Cxx) => "C++",
        LibraryRole::Runtime(Language::Fortran) => "Fortran",
        LibraryRole::OpenMp => "OpenMP",
        _ => return None,
    };

    let (step, _) = site.link_to_repair(group);
    let (output, flag) = (site.context.title(step), format!("-l{}", provider.name));
    let driver = site.context.plan.step(step).link()?.driver.name;
    let is_openmp = provider.role == LibraryRole::OpenMp;
    let lacking = if is_openmp { format!("-fopenmp or {flag}") } else { flag.clone() };
    let message = format!(
        "{} from the {runtime} runtime, but {driver} links {output} without {lacking}",
        site.uses(group)
    );
    let claim = site.claim(&RULE, flag.as_str(), group, Sought::Library(provider.clone()), message);
    if !is_openmp {
        return Some(claim);
    }
    let request = Request::Enable { step, feature: Feature::OpenMp };
    Some(claim.remedy(Remedy::safe(format!("Link {output} with OpenMP"), vec![request])))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn icc_adds_the_cxx_runtime_for_a_cxx_source_and_gcc_does_not() {
        let project =
            Project::new("--- build.sh\nicc a.cpp\n--- a.cpp\nint main() { return *new int(0); }\n");
        project.check().assert_clean();
        project.edit("build.sh", "icc", "gcc").check().only(super::RULE.name);
    }

    #[test]
    fn openmp_is_asked_for_by_its_flag() {
        let project = Project::new(
            "--- build.sh\ngcc -fopenmp -c a.c\ngcc a.o -o app\n--- a.c\nint main(void) {\n#pragma omp parallel\n{}\n}\n",
        );
        project.check().only(super::RULE.name);
        assert_eq!(project.fixed().file("build.sh").matches("-fopenmp").count(), 2);
    }
}
