use forelink_model::{Driver, Language, Origin, Remedy, Request, Rule, StepId, Vendor};

use super::{Wanted, choice};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm, Sought};
use crate::link::library_request;
use crate::wording::{grouped, listed, quoted};

pub(super) static RULE: Rule = Rule {
    name: "mpi/not-linked",
    summary: "The code calls MPI, and the link has no MPI library",
    explanation: "MPI's wrappers (`mpicc`, `mpicxx`, `mpif90`) add its libraries only to the commands that they run. \
Objects that a wrapper compiled still need them when gcc, gfortran or nvcc links.\n\nOne fix lets the wrapper link. \
The other adds the libraries, or MPI's imported target in CMake.",
    toolchain_says: &["undefined reference to `MPI_…'", "undefined reference to `mpi_…_'"],
    wrong: "--- Makefile
ring: ring.c
\tmpicc -c ring.c
\tgcc ring.o -o ring
--- ring.c
#include <mpi.h>
int main(int argc, char **argv) { return MPI_Init(&argc, &argv); }
",
    right: "--- Makefile
ring: ring.c
\tmpicc -c ring.c
\tmpicc ring.o -o ring
",
};

pub(super) fn claim(context: &Context, link: StepId, wanted: &[Wanted]) -> Option<Claim> {
    let driver = &context.plan.step(link).link()?.driver;
    let message = format!(
        "{}, but {} is linked by `{}` without MPI's wrapper or {}",
        uses(context, wanted),
        context.title(link),
        driver.name,
        flags(wanted),
    );
    let mut claim = undefined(context, &RULE, link, wanted, message)?;
    if !context.plan.finds_mpi
        && let Some(way) = way_to_supply(context, link, driver)
        && wanted.iter().all(|it| choice::of_compile(context, it.user).is_none())
    {
        return Some(claim.rests_on(Evidence::Unless(&Caveat::THIS_MACHINE)).note(way));
    }

    // Each wrapper adds the bindings of its own language and of C.
    let suffices = wanted.iter().all(|it| it.bindings == Language::C || it.bindings == driver.language);
    let compiled =
        wanted.iter().find_map(|it| choice::of_compile(context, it.user).filter(|choice| choice.word == 0));
    let wrapper = compiled.filter(|_| suffices && driver.vendor != Vendor::Nvcc).and_then(|compiled| {
        let own = context
            .plan
            .step(compiled.step)
            .compile()
            .filter(|it| it.driver.language == driver.language && it.driver.mpi.is_some());
        let own = own.map(|_| context.plan.step(compiled.step).command.text_of(0).to_owned());
        own.or_else(|| context.toolchain.mpi_wrapper(&compiled.mpi, driver.language, context.files))
    });

    if let Some(text) = wrapper {
        let title = format!("Link {} with {text}", context.title(link));
        claim
            .remedies
            .insert(0, Remedy::risky(title, vec![Request::ReplaceWord { step: link, word: 0, text }]));
    }
    Some(claim)
}

/// How the driver may be MPI's wrapper where the project is built, although it is not here.
fn way_to_supply(context: &Context, link: StepId, driver: &Driver) -> Option<String> {
    let pieces = &context.plan.step(link).command.words.first()?.pieces;
    if !pieces.iter().any(|piece| matches!(piece.origin, Origin::Written(_))) {
        return Some(
            "the project does not choose this compiler: if you build with a wrapper, name it with -D"
                .to_owned(),
        );
    }
    choice::may_be_wrapper(driver)
        .then(|| format!("on a Cray, `{}` adds MPI: set PE_ENV to check for one", driver.name))
}

/// "main.c uses `MPI_Init`".
pub(super) fn uses(context: &Context, wanted: &[Wanted]) -> String {
    let verb = if grouped(wanted, |it| it.user).len() == 1 { "uses" } else { "use" };
    let shown =
        wanted.iter().filter(|it| !it.reference.implicit || wanted.iter().all(|it| it.reference.implicit));
    format!(
        "{} {verb} {}",
        listed(wanted.iter().map(|it| context.title(it.user))),
        quoted(shown.map(|it| it.reference.written))
    )
}

pub(super) fn flags(wanted: &[Wanted]) -> String {
    listed(wanted.iter().map(|it| format!("-l{}", it.provider.name)))
}

/// A claim at the first use, with the remedy that adds the libraries.
pub(super) fn undefined(
    context: &Context,
    rule: &'static Rule,
    link: StepId,
    wanted: &[Wanted],
    message: String,
) -> Option<Claim> {
    let first = wanted.first()?;
    let mut providers: Vec<_> = grouped(wanted, |it| it.provider.name)
        .into_iter()
        .filter_map(|(_, group)| group.first().copied())
        .collect();

    // The bindings of Fortran and C++ call those of C.
    providers.sort_by_key(|it| it.bindings == Language::C);
    let inputs = context.plan.step(link).inputs().iter();
    let after = inputs.filter(|input| input.made_by.is_some()).filter_map(|input| input.word).max();
    let add = |it: &&Wanted| Request::AddLibrary {
        step: link,
        library: library_request(context, link, &it.provider),
        after,
    };

    let title = format!("Link {} with {}", context.title(link), flags(wanted));
    let claim = Claim::new(
        rule,
        Harm::StopsBuild,
        format!("-l{}", first.provider.name),
        first.reference.span,
        message,
    )
    .toolchain_says(format!("undefined reference to `{}'", first.reference.symbol))
    .related(context.command_span(link), format!("{} is linked here", context.title(link)))
    .rests_on(Evidence::reference(first.user, first.reference))
    .rests_on(Evidence::Absent {
        link,
        symbol: first.reference.symbol,
        sought: Sought::Library(first.provider.clone()),
    })
    .remedy(Remedy::safe(title, providers.iter().map(add).collect()));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_wrapper_takes_over_the_link() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.check().only(RULE.name).marked, "MPI_Init");
        assert!(project.fixed().file("Makefile").contains("\tmpicc ring.o -o ring"));
    }

    #[test]
    fn nvcc_stays_and_gets_the_library() {
        let fixed = Project::new(RULE.wrong).edit("Makefile", "gcc ring.o", "nvcc ring.o").fixed();
        assert!(fixed.file("Makefile").contains("\tnvcc ring.o") && fixed.file("Makefile").contains("-lmpi"));
    }

    #[test]
    fn a_compiler_that_the_user_chooses_may_be_the_wrapper() {
        let project = Project::new(RULE.wrong).with("--- Makefile\nring: ring.c\n\t$(CXX) ring.c -o ring\n");
        assert_eq!(project.check().only(RULE.name).severity, "warning");
    }

    #[test]
    fn a_build_that_finds_mpi_and_does_not_link_it_certainly_fails() {
        let lists = "project(ring C)\nfind_package(MPI REQUIRED)\nadd_executable(ring ring.c)\n";
        let project = Project::new(RULE.wrong).with(&format!("--- Makefile\n--- CMakeLists.txt\n{lists}"));
        assert_eq!(project.check().only(RULE.name).severity, "error");
        assert!(project.fixed().file("CMakeLists.txt").contains("MPI::MPI_C"));
    }

    #[test]
    fn an_unknown_word_may_be_the_library() {
        Project::new(RULE.wrong)
            .edit("Makefile", "-o ring", "-o ring $(shell ./site-libs)")
            .check()
            .assert_silent();
    }
}
