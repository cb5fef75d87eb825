use forelink_model::IgnoredFlag;
use std::sync::Arc;

use forelink_linker::Undefined;
use forelink_model::{
    Action, Certainty, Input, InputMode, InputName, LibraryRequest, Name, Remedy, Request, Rule, StepId,
    Symbol,
};
use forelink_toolchain::{Library, LibraryRole, Provider, Resolution};
use rustc_hash::FxHashMap;

use super::chain::{Pending, Site, take_by};
use super::missing_runtime;
use crate::Context;
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/missing-library",
    summary: "The code calls a library that the link does not name",
    explanation: "Including a library's header does not link the library. nvcc adds the CUDA runtime by itself, \
but no other CUDA library, and other drivers add none: every object from a `.cu` file needs `-lcudart`, even one \
with no CUDA in it. gcc does not add the math library.\n\nA library that another shared library depends on does \
not serve the program's own calls. It must be named as well.\n\nThe fix adds the library after its users, with \
`-L` where the link does not search its folder, or its imported target in CMake.",
    toolchain_says: &["undefined reference to `…'", "error adding symbols: DSO missing from command line"],
    wrong: "--- Makefile
norm: norm.cu
\tnvcc norm.cu -o norm
--- norm.cu
#include <cublas_v2.h>
int main() {
    cublasHandle_t blas;
    cublasCreate(&blas);
}
",
    right: "--- Makefile
norm: norm.cu
\tnvcc norm.cu -o norm -lcublas
",
};

/// The shortest library name that is tried as the prefix of a symbol.
const MIN_PREFIX: usize = 3;

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let mut chooser = Chooser { site, chosen: Vec::new(), installed: None };
    let mut known = FxHashMap::default();
    let groups = take_by(site, pending, |undefined| {
        *known.entry((undefined.symbol, undefined.certainty)).or_insert_with(|| chooser.choose(undefined))
    });

    for (position, group) in groups {
        claims.push(claim(site, &chooser.chosen[position], &group));
    }
}

/// Picks few libraries for many symbols.
struct Chooser<'a> {
    site: &'a Site<'a>,
    chosen: Vec<Provider>,
    /// The names of all that the link could find, listed on first use.
    installed: Option<Vec<Name>>,
}

impl Chooser<'_> {
    /// The position in `chosen` of the library for a symbol.
    fn choose(&mut self, undefined: &Undefined) -> Option<usize> {
        let site = self.site;
        let mut providers = providers(site, undefined);

        // A library's name is weak evidence, so it counts only where nothing else is in doubt.
        let is_sure =
            undefined.certainty == Certainty::Certain && !site.context.linker.blindness(site.step).is_open();
        if providers.is_empty() && is_sure {
            let installed =
                self.installed.get_or_insert_with(|| site.context.toolchain.library_names(&site.link.search));
            providers.extend(uncatalogued(site, undefined, installed));
        }

        if let Some(position) = self.chosen.iter().position(|chosen| providers.contains(chosen)) {
            return Some(position);
        }
        self.chosen.push(providers.into_iter().next()?);
        Some(self.chosen.len() - 1)
    }
}

/// The catalog's libraries for a symbol. One that is linked, and in this version lacks it, does not count.
pub(super) fn providers(site: &Site, undefined: &Undefined) -> Vec<Provider> {
    let context = site.context;
    let compile = site.reference(undefined).and_then(|(step, _)| context.plan.step(step).compile());
    let mpi = compile.and_then(|compile| compile.config.mpi.as_ref()).or(site.link.driver.mpi.as_ref());
    let mut providers = context.toolchain.providers(undefined.symbol, mpi);

    // Several compilers' runtimes, and several releases of one, define the same names.
    let own = compile.map(|compile| context.toolchain.runtime_providers(undefined.symbol, &compile.config));
    if let Some(own) = own.filter(|own| !own.is_empty()) {
        providers = own;
    }

    providers.retain(|provider| match resolve(context, site.step, provider.name) {
        Resolution::Found(library) | Resolution::Elsewhere { library, .. } => {
            library.find(undefined.symbol).is_some()
        }
        _ => true,
    });
    providers
}

/// An installed library that the catalog does not know: one that a linked library depends on, or one that is
/// named like the symbol or its header.
pub(super) fn uncatalogued(site: &Site, undefined: &Undefined, names: &[Name]) -> Option<Provider> {
    let symbol = undefined.symbol;
    let indirect = site.outcome.indirect_supply(site.context.linker, symbol);
    let library = indirect.and_then(|(found, _)| found.library().cloned()).or_else(|| {
        let header = site.reference(undefined).and_then(|(_, reference)| reference.sites.as_ref()?.header);
        let hints = [symbol.name.as_str(), header.map_or("", |span| span.file.stem())].map(str::to_lowercase);
        let is_hinted = |name: &&Name| {
            name.len() >= MIN_PREFIX && hints.iter().any(|hint| hint.starts_with(&name.to_lowercase()))
                || hints[1].strip_suffix("lib") == Some(name.as_str())
        };
        names.iter().filter(is_hinted).find_map(|&name| defining(site, name, symbol))
    })?;
    let folder = Some(library.path.parent());
    Some(Provider { name: library.name, title: "", folder, cmake: None, role: LibraryRole::Other })
}

pub(super) fn defining(site: &Site, name: Name, symbol: Symbol) -> Option<Arc<Library>> {
    match resolve(site.context, site.step, name) {
        Resolution::Found(library) => library.find(symbol).map(|_| library),
        _ => None,
    }
}

/// What `-l{name}` would find on a link or device link.
pub(super) fn resolve(context: &Context, step: StepId, name: Name) -> Resolution {
    let step = context.plan.step(step);
    let search = match &step.action {
        Action::Link(link) => &link.search,
        Action::DeviceLink(link) => &link.search,
        _ => return Resolution::NotFound,
    };
    // An input without a word would be one that the driver adds, and finds by itself.
    let input =
        Input { named: InputName::Library(name), word: Some(0), made_by: None, mode: InputMode::default() };
    context.toolchain.resolve(&input, search, &step.command)
}

/// How to ask for a catalog library on a link or device link.
pub(crate) fn library_request(context: &Context, step: StepId, provider: &Provider) -> LibraryRequest {
    let folder = match resolve(context, step, provider.name) {
        Resolution::Found(_) => None,
        Resolution::Elsewhere { folder, .. } => Some(folder),
        Resolution::NotFound | Resolution::Unknown(_) => provider.folder,
    };
    let cmake = provider.cmake.map(|(package, target)| (package.to_owned(), target.to_owned()));
    LibraryRequest { name: provider.name.to_string(), folder, cmake }
}

/// The link has a flag that would have brought the library under the vendor's earlier compiler.
fn ignored_flag(site: &Site, provider: &Provider, group: &[&Undefined]) -> Option<Claim> {
    let (context, step, driver) = (site.context, site.step, &site.link.driver);
    let supplies =
        |it: &&IgnoredFlag| context.toolchain.flag_supplies(driver, &it.successor, group[0].symbol);
    let &IgnoredFlag { word, successor } = site.link.ignored_flags.iter().find(supplies)?;

    let flag = context.plan.step(step).command.text_of(word);
    let message =
        format!("{}, but {} ignores {flag}, which it spells {successor}", site.uses(group), driver.name);
    let request = Request::ReplaceWord { step, word, text: successor.to_string() };
    let claim = site.claim(&RULE, flag, group, Sought::Library(provider.clone()), message);
    Some(claim.remedy(Remedy::risky(format!("Replace {flag} with {successor}"), vec![request])))
}

fn claim(site: &Site, provider: &Provider, group: &[&Undefined]) -> Claim {
    let context = site.context;
    let (step, after) = site.link_to_repair(group);
    let flag = format!("-l{}", provider.name);
    if let Some(claim) = ignored_flag(site, provider, group) {
        return claim;
    }

    let mut claim = missing_runtime::claim(site, provider, group).unwrap_or_else(|| {
        let library = if provider.title.is_empty() {
            format!("lib{}", provider.name)
        } else {
            provider.title.to_owned()
        };
        let is_implicit = site.reference(group[0]).filter(|(_, reference)| reference.implicit);
        let uses = match is_implicit {
            Some((user, _)) if provider.role == LibraryRole::CudaRuntime => {
                format!("{}, like all that nvcc compiles as CUDA, needs {library}", context.title(user))
            }
            Some((user, _)) if provider.role == LibraryRole::HipRuntime => {
                format!("{} has kernels, which need {library}", context.title(user))
            }
            _ => format!("{} from {library}", site.uses(group)),
        };
        site.claim(
            &RULE,
            flag.as_str(),
            group,
            Sought::Library(provider.clone()),
            format!("{uses}, but {} is linked without {flag}", context.title(step)),
        )
    });

    if group[0].left_by.is_none()
        && let Some((found, input)) = site.outcome.indirect_supply(context.linker, group[0].symbol)
    {
        let file = found.library().map_or("", |library| library.path.file_name());
        let symbol = group[0].symbol;
        claim = claim
            .toolchain_says(format!(
                "undefined reference to symbol '{symbol}'\n{file}: error adding symbols: DSO missing from command line"
            ))
            .note(format!("{} depends on {file}, but that serves only its own calls", context.input_title(site.step, input)));
    }

    let add = |step, after| {
        let library = library_request(context, step, provider);
        Remedy::safe(
            format!("Link {} with {flag}", context.title(step)),
            vec![Request::AddLibrary { step, library, after }],
        )
    };

    // A vendor's own flag also finds the library's folder, and links its Fortran wrappers.
    let driver = context.plan.step(step).driver();
    if let Some(own) = driver.and_then(|driver| forelink_toolchain::flag_for_library(driver, &provider.name))
    {
        let request = Request::AddFlags { step, words: vec![own.to_owned()] };
        claim = claim.remedy(Remedy::safe(format!("Link {} with {own}", context.title(step)), vec![request]));
    }

    claim = claim.remedy(add(step, after));
    if step != site.step {
        claim = claim.remedy(add(site.step, site.last_user_word(group)));
    }
    claim
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    const WAVE: &str = "--- wave.c
#include <math.h>
double wave(double x) { return sin(x) + exp(x); }
--- main.c
double wave(double x);
int main(int argc, char **argv) { return wave(argc) > 0; }
";

    fn built_by(script: &str) -> Project {
        Project::new(WAVE).with(&format!("--- build.sh\n{script}\n"))
    }

    #[test]
    fn fast_math_still_calls_the_math_library() {
        let seen = built_by("gcc -Ofast main.c wave.c -o app").check().only(super::RULE.name);
        assert_eq!(seen.severity, "error");
    }

    #[test]
    fn one_library_is_one_finding() {
        let seen = built_by("gcc main.c wave.c -o app").check().only(super::RULE.name);
        assert!(seen.message.contains("`sin` and `exp`") && seen.message.contains("-lm"), "{seen:?}");
        assert_eq!((seen.marked.as_str(), seen.severity.as_str()), ("sin", "error"));
    }

    #[test]
    fn a_shared_library_fails_only_in_a_program_and_is_repaired_itself() {
        let library = "gcc -shared -fPIC wave.c -o libwave.so";
        built_by(library).check().assert_clean();
        let fixed = built_by(&format!("{library}\ngcc main.c -o app -L. -lwave")).fixed();
        assert!(fixed.file("build.sh").lines().any(|line| line.contains("-shared") && line.contains("-lm")));
    }

    #[test]
    fn an_unknown_word_may_be_the_library() {
        let checked = built_by("gcc main.c wave.c -o app $(./conf --libs)").check();
        assert_eq!(checked.assert_silent().links_complete, 0);
    }

    #[test]
    fn a_library_of_another_name_is_not_the_cuda_runtime() {
        let project = Project::new(
            "--- build.sh\nnvcc -c a.cu\ng++ a.o -o app -L/site/lib -lmesh\n--- a.cu\nint main() {}\n",
        );
        let seen = project.check().only(super::RULE.name);
        assert!(seen.severity == "warning" && seen.message.contains("-lcudart"), "{seen:?}");
    }
}
