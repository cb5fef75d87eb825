use forelink_linker::Found;
use forelink_model::{Finding, InputName, LinkerKind, Remedy, Request, Rule, Severity, StepId};

use super::chain::Site;

pub(super) static RULE: Rule = Rule {
    name: "link/indirect-library-not-found",
    summary: "A shared library needs another of the project's, and the program's link cannot find it",
    explanation: "To link a program, ld also opens the libraries that its shared libraries depend on. It looks for \
these where the loader would (`-rpath`, `LD_LIBRARY_PATH`, the system's folders) and in `-rpath-link`, but not in the \
`-L` folders. The fix adds `-Wl,-rpath-link`. It is a warning, since `LD_LIBRARY_PATH` may be set where the build runs.",
    toolchain_says: &["warning: …, needed by …, not found (try using -rpath or -rpath-link)"],
    wrong: "--- build.sh
gcc -shared -fPIC grid.c -o libgrid.so
gcc -shared -fPIC solver.c -o libsolver.so -L. -lgrid
gcc main.c -o flow -L. -lsolver
--- grid.c
int cells(void) { return 8; }
--- solver.c
int cells(void);
int solve(void) { return cells(); }
--- main.c
int solve(void);
int main(void) { return solve(); }
",
    right: "--- build.sh
gcc -shared -fPIC grid.c -o libgrid.so
gcc -shared -fPIC solver.c -o libsolver.so -L. -lgrid
gcc main.c -o flow -L. -lsolver -Wl,-rpath,'$ORIGIN'
",
};

pub(super) fn check(site: &Site, findings: &mut Vec<Finding>) {
    let Site { context, step, link, outcome } = *site;
    let checks_libraries = !link.shared
        && !link.allows_shlib_undefined
        && !link.ignores_undefined
        && link.linker == LinkerKind::Bfd;
    for library in outcome.shared_libraries().filter(|_| checks_libraries && !may_search_more(site, step)) {
        let Some(own) = context.linker.host(library).filter(|_| !may_search_more(site, library)) else {
            continue;
        };
        let inputs =
            context.plan.step(library).inputs().iter().zip(context.linker.inputs(library)).zip(&own.uses);
        for ((input, found), used) in inputs {
            // A library that was named by its path may be recorded by that path.
            let (&Found::Shared(needed), InputName::Library(_)) = (found, &input.named) else { continue };
            let is_named = context.linker.users(needed).contains(&step);
            let lacking =
                used.needed_for.iter().find(|&&symbol| outcome.supply(context.linker, symbol).is_none());
            findings.extend(
                lacking
                    .filter(|_| !is_named)
                    .and_then(|symbol| finding(site, library, needed, &symbol.to_string())),
            );
        }
    }
}

fn may_search_more(site: &Site, step: StepId) -> bool {
    let command = &site.context.plan.step(step).command;
    let names_folders =
        |word: &str| word.contains("-rpath") || word.starts_with("-Wl,-R") || word.starts_with("-R");
    command.words.iter().any(|word| word.is_unknown() || names_folders(word.as_str()))
        || command.environment.get("LD_RUN_PATH").is_some()
        || command
            .environment
            .variables
            .get(&"LD_LIBRARY_PATH".into())
            .is_some_and(|value| value.span().is_some())
}

fn finding(site: &Site, library: StepId, needed: StepId, symbol: &str) -> Option<Finding> {
    let (context, step) = (site.context, site.step);
    let command = &context.plan.step(step).command;
    let folder = context.plan.step(needed).output?.parent().relative_to(command.folder);
    let [output, library, needed] = [step, library, needed].map(|it| context.title(it));
    let message = format!(
        "{library} needs {needed} for `{symbol}`, and the link of {output} does not look for it in the -L folders"
    );
    let flag = format!("-Wl,-rpath-link,{folder}");
    let finding = Finding::new(&RULE, needed.as_str(), command.span, message)
        .at_most(Severity::Warning)
        .toolchain_says(format!(
            "warning: {needed}, needed by {library}, not found (try using -rpath or -rpath-link)"
        ))
        .remedy(Remedy::safe(format!("Add {flag}"), vec![Request::AddFlags { step, words: vec![flag] }]));
    Some(finding)
}
