use forelink_linker::Need;
use forelink_model::{Language, Remedy, Request, Rule, StepId};

use super::choice::{self, Choice};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::listed;

pub(super) static RULE: Rule = Rule {
    name: "mpi/mixed-implementations",
    summary: "Code is compiled for one MPI and linked with another",
    explanation: "MPI fixes the source interface and not the binary one. Open MPI's handles are pointers to symbols \
such as `ompi_mpi_comm_world`, and MPICH's are integers. Open MPI's header with MPICH's library fails to link. \
MPICH's header with Open MPI's library links, and crashes at the first handle.\n\nMPICH, Intel MPI, MVAPICH, Cray \
MPICH and ParaStation MPI share one binary interface, so mixing those is not reported.\n\nThe fix points the \
compile at the MPI that the link uses, or the link at the one that the compiles use.",
    toolchain_says: &["undefined reference to `ompi_mpi_…'", "Caught signal 11 (Segmentation fault…)"],
    wrong: "--- build.sh
mpicc.openmpi -c ring.c
mpicc.mpich ring.o -o ring
--- ring.c
#include <mpi.h>
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return MPI_Barrier(MPI_COMM_WORLD);
}
",
    right: "--- build.sh
mpicc.mpich -c ring.c
mpicc.mpich ring.o -o ring
",
};

pub(super) fn check(context: &Context, link: StepId) -> Option<Claim> {
    let outcome = context.linker.host(link)?;
    let compiles: Vec<_> = outcome
        .objects()
        .filter_map(|step| choice::of_compile(context, step))
        .filter(|it| super::calls_mpi(context, it.step))
        .collect();
    let linked = compiles.first().and_then(|_| choice::of_link(context, link))?;
    let strays: Vec<_> = compiles.iter().filter(|compiled| compiled.clashes_with(&linked)).collect();
    let first = *strays.first()?;
    let message = format!(
        "{} {} compiled for {}, but {} is linked with {}",
        listed(strays.iter().map(|stray| context.title(stray.step))),
        if strays.len() == 1 { "is" } else { "are" },
        first.describe(context),
        context.title(link),
        linked.describe(context),
    );
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, first.mpi.title, first.span, message)
        .related(linked.span, format!("{} is chosen here", linked.mpi.title))
        .rests_on(first.evidence())
        .rests_on(linked.evidence())
        .rests_on(Evidence::Lacks(first.step, &["-I"]));
    if !first.certainly_differs_from(&linked) {
        claim = claim.rests_on(Evidence::Unless(&Caveat::OTHER_MACHINE));
    }

    if let Some((header, span)) = choice::header_of(context, first.step) {
        claim = claim.related(span, format!("this `{header}` is {}'s", first.mpi.title));
    }
    let is_stray = |need: &Need| matches!(need, Need::Reference { step, .. } if strays.iter().any(|stray| stray.step == *step));
    claim = match outcome
        .undefined
        .iter()
        .find(|it| is_stray(&it.need) && it.symbol.name.to_lowercase().contains("mpi"))
    {
        Some(undefined) => claim.toolchain_says(format!("undefined reference to `{}'", undefined.symbol)),
        None => Claim { harm: Harm::Misbehaves, ..claim }
            .note("it links, and passes handles that the library does not understand"),
    };
    let recompile: Option<Vec<_>> = strays.iter().map(|stray| switch(context, stray, &linked)).collect();
    let recompile =
        recompile.map(|requests| Remedy::risky(format!("Compile for {}", linked.mpi.title), requests));
    let relink = switch(context, &linked, first).filter(|_| strays.len() == compiles.len());
    let relink = relink.map(|request| Remedy::risky(format!("Link with {}", first.mpi.title), vec![request]));
    claim.remedies.extend(relink.into_iter().chain(recompile));
    Some(claim)
}

/// Changes the word that brings in one MPI so that it brings in another.
fn switch(context: &Context, from: &Choice, to: &Choice) -> Option<Request> {
    let (step, word) = (from.step, from.word);
    if let Some(request) = super::launcher::swap_module(context, from, to.module(context)) {
        return Some(request);
    }

    let (action, old) = (context.plan.step(step), context.plan.step(step).command.text_of(word));
    let language =
        action.compile().map(|it| it.driver.language).or(action.link().map(|it| it.driver.language))?;
    let flags =
        context.toolchain.mpi_flags(&to.mpi, if action.link().is_some() { Language::C } else { language });
    let flag = old.get(..2).filter(|start| start.starts_with('-')).unwrap_or_default();
    let text = match flag {
        _ if word == 0 => context.toolchain.mpi_wrapper(&to.mpi, language, context.files)?,
        "-l" => format!("-l{}", flags.libraries.first()?),
        _ if action.link().is_some() => {
            format!("{flag}{}", flags.library_folders.first().filter(|_| flag == "-L")?)
        }
        _ => format!(
            "{flag}{}",
            flags
                .include_folders
                .iter()
                .find(|folder| context.toolchain.mpi_of_folder(**folder).is_some())?
        ),
    };
    Some(Request::ReplaceWord { step, word, text })
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn open_mpis_header_breaks_the_link_and_mpichs_the_run() {
        let project = Project::new(RULE.wrong);
        let seen = project.check().only(RULE.name);
        assert_eq!((&*seen.severity, &*seen.breaks), ("error", "build"));
        let reversed = project.with("--- build.sh\nmpicc.mpich -c ring.c\nmpicc.openmpi ring.o -o ring\n");
        assert_eq!(reversed.check().only(RULE.name).breaks, "run");
    }

    #[test]
    fn the_link_follows_its_objects() {
        assert_eq!(
            Project::new(RULE.wrong).fixed().file("build.sh"),
            "mpicc.openmpi -c ring.c\nmpicc.openmpi ring.o -o ring\n"
        );
    }

    #[test]
    fn implementations_with_one_binary_interface_may_be_mixed() {
        let script =
            "--- build.sh\n/opt/mvapich2-2.3/bin/mpicc -c ring.c\n/opt/mpich-4.1/bin/mpicc ring.o -o ring\n";
        Project::new(RULE.wrong).with(script).check().assert_silent();
    }

    #[test]
    fn an_object_that_does_not_call_mpi_may_come_from_any_wrapper() {
        Project::new(RULE.wrong).with("--- ring.c\nint main(void) { return 0; }\n").check().assert_silent();
    }
}
