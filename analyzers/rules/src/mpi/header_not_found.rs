use forelink_model::{
    FileKind, FilePath, Finding, Language, Origin, Remedy, Request, Rule, Severity, StepId, Vendor, Word,
};
use forelink_toolchain::Place;

use super::choice;
use crate::Context;

pub(super) static RULE: Rule = Rule {
    name: "mpi/header-not-found",
    summary: "A source includes MPI's header, and is compiled without MPI's wrapper or folder",
    explanation: "Most systems keep `mpi.h`, `mpif.h` and `mpi.mod` outside the folders that a compiler searches \
unasked, even where `-lmpi` needs no `-L`. MPI's wrapper adds the folder. A cluster's module may add it too, so this \
is a warning about this machine, and is not given where a module is loaded.\n\nOne fix compiles with the wrapper. The \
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

pub(super) fn check(context: &Context, step: StepId) -> Option<Finding> {
    let (command, compile) = (&context.plan.step(step).command, context.plan.step(step).compile()?);
    let (header, span) = choice::header_of(context, step).filter(|_| compile.config.mpi.is_none())?;
    let file = if header.contains('.') { header.to_string() } else { format!("{header}.mod") };
    let may_hold = |folder: &FilePath| {
        context.files.kind(*folder) != Some(FileKind::Folder)
            || context.files.kind(folder.join(&file)).is_some()
    };
    // The HPC SDK may bring an MPI of its own.
    let is_plain = matches!(compile.driver.vendor, Vendor::Gnu | Vendor::Llvm | Vendor::Nvcc)
        && !choice::may_be_wrapper(&compile.driver);
    let is_open = compile.config.has_unknown_flags
        || !command.environment.modules.is_empty()
        || command.doubt.is_some()
        || command.words.iter().any(|word| word.unset_variable().is_some())
        || compile.config.include_folders.iter().any(may_hold);
    if !is_plain || is_open {
        return None;
    }
    let reader = context.files;
    let place = Place { folder: command.folder, environment: &command.environment, reader };
    let installed = context
        .toolchain
        .mpi_of_program(&Word::new("mpicc", Origin::Outside), place)
        .filter(|mpi| mpi.family.is_some());
    let linked = context
        .linker
        .links_of(step)
        .into_iter()
        .find_map(|link| context.plan.step(link).link()?.driver.mpi.clone());
    let severity = if installed.is_some() { Severity::Warning } else { Severity::Info };
    let mpi = linked.or(installed)?;
    let message = format!(
        "{} needs `{file}`, which `{}` does not find on this machine without MPI's wrapper or its -I folder",
        context.title(step),
        compile.driver.name
    );
    let says = if header.contains('.') {
        format!("fatal error: {file}: No such file or directory")
    } else {
        format!("Cannot open module file '{file}' for reading")
    };
    // The finding stands at the compiler, so that all the sources which it compiles share one.
    let mut finding = Finding::new(&RULE, header, command.span_of(0), message)
        .at_most(severity)
        .toolchain_says(says)
        .related(span, format!("`{file}` is needed here"));
    let language = compile.config.language;
    if let Some(text) = context
        .toolchain
        .mpi_wrapper(&mpi, language, reader)
        .filter(|_| compile.driver.vendor != Vendor::Nvcc)
    {
        finding = finding.remedy(Remedy::risky(
            format!("Compile with {text}"),
            vec![Request::ReplaceWord { step, word: 0, text }],
        ));
    }
    let folders = context
        .toolchain
        .mpi_flags(&mpi, if language == Language::Fortran { language } else { Language::C })
        .include_folders;
    let words: Vec<_> = folders
        .iter()
        .filter(|folder| context.files.kind(folder.join(&file)).is_some())
        .map(|folder| format!("-I{folder}"))
        .take(1)
        .collect();
    if let Some(flag) = words.first() {
        finding = finding.remedy(Remedy::safe(
            format!("Add {flag}"),
            vec![Request::AddFlags { step, words: words.clone() }],
        ));
    }
    Some(finding)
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
