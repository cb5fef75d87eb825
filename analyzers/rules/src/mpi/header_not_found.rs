use forelink_model::{
    Aspect, Compile, FilePath, Language, Mpi, Object, Origin, Remedy, Request, Rule, StepId, Vendor, Word,
};
use forelink_toolchain::Place;

use super::choice;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::compile::search::Search;

pub(super) static RULE: Rule = Rule {
    name: "mpi/header-not-found",
    summary: "A source includes MPI's header, and is compiled without MPI's wrapper or folder",
    explanation: "Most systems keep `mpi.h`, `mpif.h` and `mpi.mod` outside the folders that a compiler searches \
unasked, even where `-lmpi` needs no `-L`. MPI's wrapper adds the folder. A cluster's module may add it too, so this \
is not reported where a module is loaded.\n\nOne fix compiles with the wrapper. The \
other adds its `-I` flags, which also suits nvcc.",
    toolchain_says: &[
        "fatal error: mpi.h: No such file or directory",
        "Cannot open module file 'mpi.mod' for reading",
    ],
    wrong: "--- build.sh
gcc -c ring.c
mpicc ring.o -o ring
--- ring.c
#include <mpi.h>
int main(int argc, char **argv) { return MPI_Init(&argc, &argv); }
",
    right: "--- build.sh
mpicc -c ring.c
mpicc ring.o -o ring
",
};

pub(super) fn check(context: &Context, step: StepId) -> Option<Claim> {
    let (command, compile) = (&context.plan.step(step).command, context.plan.step(step).compile()?);
    let (header, span) = choice::header_of(context, step)?;
    let is_module = !header.contains('.');
    let file = if is_module { format!("{header}.mod") } else { header.to_string() };
    // A folder that is only named after an MPI counts, unless it is known to be absent.
    let is_supplied = match context.toolchain.is_here() {
        true => {
            let is_mpis =
                |&it: &FilePath| context.files.is_folder(it) && context.toolchain.mpi_of_folder(it).is_some();
            let is_system = !is_module && context.toolchain.is_system_header(&file);
            compile.driver.mpi.is_some() || is_system || compile.config.include_folders.iter().any(is_mpis)
        }
        false => compile.config.mpi.is_some(),
    };
    if is_supplied || may_find(context, step, compile, &file) {
        return None;
    }

    let place = Place { folder: command.folder, environment: &command.environment, reader: context.files };
    let installed = context.toolchain.mpi_of_program(&Word::new("mpicc", Origin::Outside), place);
    let installed = installed.filter(|mpi| mpi.family.is_some());
    // Where MPI is not installed here, its header may be on the default path of the machine that has it.
    let caveat = match installed {
        Some(_) => crate::compile::as_installed(context, step),
        None => Some(Evidence::Unless(&Caveat::OTHER_MACHINE)),
    };

    let mut links = context.linker.links_of(step).into_iter();
    let mpi = links.find_map(|link| context.plan.step(link).link()?.driver.mpi.clone()).or(installed)?;

    let message = format!(
        "{} needs `{file}`, which `{}` does not find on this machine without MPI's wrapper or its -I folder",
        context.title(step),
        compile.driver.name
    );
    let says = if is_module {
        format!("Cannot open module file '{file}' for reading")
    } else {
        format!("fatal error: {file}: No such file or directory")
    };

    // It stands at the compiler, so that all the sources which that compiles share one finding.
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, header, command.span_of(0), message)
        .rests_on(Evidence::Flags(step, Aspect::Headers))
        .toolchain_says(says)
        .related(span, format!("`{file}` is needed here"));
    claim.evidence.extend(context.objects.get(step).and_then(|object| under_assumed_macro(step, object)));
    claim.evidence.extend(caveat);
    claim.remedies = remedies(context, step, compile, &mpi, &file);
    Some(claim)
}

/// The place of an `#include` has no premise of its own, so any assumed macro that the source tests may guard it.
fn under_assumed_macro(step: StepId, object: &Object) -> Option<Evidence> {
    Some(Evidence::Flags(step, Aspect::Macro(*object.assumed_macros.first()?)))
}

/// Whether the compiler may look somewhere that cannot be seen from here.
fn may_find(context: &Context, step: StepId, compile: &Compile, file: &str) -> bool {
    // The HPC SDK may bring an MPI of its own.
    let is_plain = matches!(compile.driver.vendor, Vendor::Gnu | Vendor::Llvm | Vendor::Nvcc);
    if !is_plain || choice::may_be_wrapper(&compile.driver) {
        return true;
    }

    let Some(search) = Search::of(context, step, compile) else { return true };
    let has_absent_folder = search.may_lead_elsewhere(context) || !search.absent_own.is_empty();
    has_absent_folder || search.finds(context, file).is_some()
}

fn remedies(context: &Context, step: StepId, compile: &Compile, mpi: &Mpi, file: &str) -> Vec<Remedy> {
    let language = compile.config.language;
    let mut remedies = Vec::new();

    if compile.driver.vendor != Vendor::Nvcc
        && let Some(text) = context.toolchain.mpi_wrapper(mpi, language, context.files)
    {
        remedies.push(Remedy::risky(
            format!("Compile with {text}"),
            vec![Request::ReplaceWord { step, word: 0, text }],
        ));
    }

    let bindings = if language == Language::Fortran { language } else { Language::C };
    let folders = context.toolchain.mpi_flags(mpi, bindings).include_folders;
    if let Some(folder) = folders.iter().find(|folder| context.files.kind(folder.join(file)).is_some()) {
        let flag = format!("-I{folder}");
        let command = &context.plan.step(step).command;
        let is_stale = |word: &str| {
            let named = word.strip_prefix("-I").map(|folder| command.folder.join(folder));
            named.is_some_and(|it| {
                !context.files.is_folder(it) && context.toolchain.mpi_of_folder(it).is_some()
            })
        };
        if let Some(word) = command.position(is_stale) {
            let request = Request::ReplaceWord { step, word, text: flag.clone() };
            remedies
                .push(Remedy::risky(format!("Replace {} with {flag}", command.text_of(word)), vec![request]));
        }

        remedies
            .push(Remedy::safe(format!("Add {flag}"), vec![Request::AddFlags { step, words: vec![flag] }]));
    }
    remedies
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn without_a_look_at_the_machine_it_is_only_a_remark() {
        assert_eq!(Project::new(RULE.wrong).check().find(RULE.name).severity, "info");
    }

    #[test]
    fn a_module_or_an_absent_folder_may_supply_the_header() {
        for compile in ["module load site\ngcc -c", "gcc -I$SITE/include -c"] {
            let checked = Project::new(RULE.wrong).edit("build.sh", "gcc -c", compile).check();
            assert!(checked.assert_silent().findings.is_empty(), "{checked:#?}");
        }
    }
}
