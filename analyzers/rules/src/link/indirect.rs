use forelink_linker::Found;
use forelink_model::{InputName, LinkerKind, Remedy, Request, Rule, StepId, Symbol};

use super::chain::Site;
use crate::certainty::{Caveat, Claim, Evidence, Harm, Sought};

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

const OTHER_FOLDERS: Caveat =
    Caveat::unmodelled("ld also looks for it in LD_LIBRARY_PATH and the system's folders");

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let Site { step, link, outcome, .. } = *site;
    let checks_libraries = !link.shared
        && !link.allows_shlib_undefined
        && !link.ignores_undefined
        && link.linker == LinkerKind::Bfd;
    if !checks_libraries || may_search_more(site, step) {
        return;
    }

    for library in outcome.shared_libraries() {
        if !may_search_more(site, library) {
            check_needs_of(site, library, claims);
        }
    }
}

fn check_needs_of(site: &Site, library: StepId, claims: &mut Vec<Claim>) {
    let linker = site.context.linker;
    let Some(own) = linker.host(library) else { return };

    for (index, input) in site.context.plan.step(library).inputs().iter().enumerate() {
        // A library that was named by its path may be recorded by that path.
        let (&Found::Shared(needed), InputName::Library(_)) = (&linker.inputs(library)[index], &input.named)
        else {
            continue;
        };
        if linker.users(needed).contains(&site.step) {
            continue;
        }

        let mut supplied = own.uses[index].needed_for.iter();
        if let Some(&symbol) = supplied.find(|&&symbol| site.outcome.supply(linker, symbol).is_none()) {
            claims.extend(claim(site, library, needed, symbol));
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

fn claim(site: &Site, library: StepId, needed: StepId, symbol: Symbol) -> Option<Claim> {
    let (context, step) = (site.context, site.step);
    let command = &context.plan.step(step).command;
    let folder = context.plan.step(needed).output?.parent().relative_to(command.folder);
    let evidence = Evidence::Step(library);
    let [output, library, needed] = [step, library, needed].map(|it| context.title(it));
    let message = format!(
        "{library} needs {needed} for `{symbol}`, and the link of {output} does not look for it in the -L folders"
    );
    let flag = format!("-Wl,-rpath-link,{folder}");
    let claim = Claim::new(&RULE, Harm::StopsBuild, needed.as_str(), command.span, message)
        .rests_on(evidence)
        .rests_on(Evidence::Absent { link: step, symbol, sought: Sought::Nearby })
        .rests_on(Evidence::Lacks(step, &["-Wl,-rpath"]))
        .rests_on(Evidence::Unless(&OTHER_FOLDERS))
        .toolchain_says(format!(
            "warning: {needed}, needed by {library}, not found (try using -rpath or -rpath-link)"
        ))
        .remedy(Remedy::safe(format!("Add {flag}"), vec![Request::AddFlags { step, words: vec![flag] }]));
    Some(claim)
}
