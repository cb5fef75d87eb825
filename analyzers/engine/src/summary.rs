//! How much was checked, and what was not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use forelink_model::{Action, BuildOption, Driver, FilePath, Language, Name, Reader, Step, Vendor};
use forelink_toolchain::Place;
use rustc_hash::FxHashSet;

use crate::{Analysis, CheckedBuild, Diagnostic};

const MAX_OPTIONS_TO_TRY: usize = 3;
/// The ranking of options is only a hint, and must stay cheap.
const MAX_SOURCES_COMPARED: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Sources and build files.
    pub files: usize,
    pub compiles_checked: usize,
    pub links_checked: usize,
    /// The links with no gap.
    pub links_complete: usize,
    /// The findings and gaps that a baseline hides.
    pub baselined: usize,
    /// The compilers and MPIs that the builds use: "CUDA 12.9, GCC 12.2, Open MPI 4.1".
    pub toolchain: String,
    /// The sources that no checked configuration compiles or includes.
    pub sources_not_built: BTreeSet<FilePath>,
    /// The settings that look as if they would build some of those: "USE_CUDA=ON".
    pub options_to_try: BTreeSet<String>,
    /// The compilers and packages that were not read, and for which the catalog stood in.
    pub taken_on_trust: BTreeSet<Name>,
}

impl Summary {
    /// Takes in the summary of another folder.
    pub fn add(&mut self, part: Self) {
        self.files += part.files;
        self.compiles_checked += part.compiles_checked;
        self.links_checked += part.links_checked;
        self.links_complete += part.links_complete;
        self.baselined += part.baselined;
        self.sources_not_built.extend(part.sources_not_built);
        self.options_to_try.extend(part.options_to_try);
        self.taken_on_trust.extend(part.taken_on_trust);
        add_toolchain(&mut self.toolchain, &part.toolchain);
    }
}

impl Analysis {
    pub fn summary(&self) -> Summary {
        let mut summary = Summary { baselined: self.baselined, ..Summary::default() };
        let mut files: FxHashSet<_> = self.builds.iter().flat_map(files_of).collect();
        summary.sources_not_built = self.sources_not_built(&files);
        summary.options_to_try = self.options_to_try(&summary.sources_not_built);
        files.extend(self.unplanned_sources());
        summary.files = files.len();

        for build in &self.builds {
            summary.taken_on_trust.extend(&build.plan().taken_on_trust);
            for (id, step) in build.plan().ids().zip(&build.plan().steps) {
                match &step.action {
                    Action::Compile(_) => summary.compiles_checked += 1,
                    Action::Link(_) | Action::DeviceLink(_) => {
                        summary.links_checked += 1;
                        summary.links_complete += usize::from(build.verdict(id).gaps.is_empty());
                    }
                    Action::Archive(_) | Action::Launch(_) => {}
                }
            }
        }

        for builds in self.builds.chunk_by(|a, b| a.configuration() == b.configuration()) {
            let used = UsedCompilers::of(builds);
            let site = builds[0].planned.configuration.site.as_deref();
            add_toolchain(&mut summary.toolchain, &used.describe(site));
            summary.taken_on_trust.extend(used.not_read);
        }

        // What is reported as absent is not trusted.
        for Diagnostic { finding, .. } in &self.diagnostics {
            if finding.rule.name == "build/not-installed" {
                summary.taken_on_trust.remove(&finding.subject);
            }
        }

        if summary.toolchain.is_empty() {
            summary.toolchain = "no known compiler".to_owned();
        }
        summary
    }

    /// What the build machine has, whether or not a build uses it.
    pub fn installed_toolchain(&self) -> String {
        let mut text = String::new();
        for configuration in &self.setup.configurations {
            add_toolchain(&mut text, &configuration.toolchain.describe());
        }
        text
    }

    /// The few settings that look as if they would build the most of `unbuilt`.
    fn options_to_try(&self, unbuilt: &BTreeSet<FilePath>) -> BTreeSet<String> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for plan in self.builds.iter().map(CheckedBuild::plan).filter(|plan| !plan.options.is_empty()) {
            let compiled = plan.steps.iter().filter_map(|step| Language::of(step.compile()?.source));
            let compiled: FxHashSet<Language> = compiled.collect();

            for option in &plan.options {
                let count = count_opened(option, unbuilt, &compiled);
                if count > 0 {
                    *counts.entry(format!("{}={}", option.name, option.value)).or_default() += count;
                }
            }
        }

        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by_key(|&(_, count)| Reverse(count));
        ranked.into_iter().take(MAX_OPTIONS_TO_TRY).map(|(setting, _)| setting).collect()
    }

    fn sources_not_built(&self, built: &FxHashSet<FilePath>) -> BTreeSet<FilePath> {
        let sources = self.inventory.sources.iter().map(|(source, _)| *source);
        let mut left: FxHashSet<_> =
            sources.filter(|&source| !built.contains(&source) && self.scope.includes(source)).collect();

        // Another source may include it, or the build may copy it.
        for reads in self.builds.iter().flat_map(CheckedBuild::reads_of_steps) {
            if left.is_empty() {
                break;
            }
            for file in reads.opened() {
                left.remove(&file);
            }
        }
        left.into_iter().collect()
    }
}

/// How many unbuilt sources an option's branch names or, failing that, have a language that it would bring in.
fn count_opened(option: &BuildOption, unbuilt: &BTreeSet<FilePath>, compiled: &FxHashSet<Language>) -> usize {
    let is_opened = |source: FilePath| {
        let is_its_object = |named: FilePath| named.extension() == "o" && named.stem() == source.stem();
        let is_new = |language| option.languages.contains(&language) && !compiled.contains(&language);
        option.sources.iter().any(|&named| source == named || source.is_within(named) || is_its_object(named))
            || Language::of(source).is_some_and(is_new)
    };
    unbuilt.iter().take(MAX_SOURCES_COMPARED).filter(|&&source| is_opened(source)).count()
}

/// The build files and the compiled sources of a build.
pub(crate) fn files_of(build: &CheckedBuild) -> impl Iterator<Item = FilePath> {
    let plan = build.plan();
    let entry = if plan.steps.is_empty() { None } else { Some(build.entry().file) };
    let sources = plan.steps.iter().filter_map(|step| Some(step.compile()?.source));
    plan.covers.iter().copied().chain(entry).chain(sources)
}

fn add_toolchain(all: &mut String, one: &str) {
    if one.is_empty() || all.split("; ").any(|known| known == one) {
        return;
    }
    if !all.is_empty() {
        all.push_str("; ");
    }
    all.push_str(one);
}

/// What the steps of one configuration start.
#[derive(Default)]
struct UsedCompilers {
    compilers: BTreeSet<String>,
    mpis: BTreeSet<String>,
    /// The programs, as the build names them, that the build machine was not seen to have.
    not_read: BTreeSet<Name>,
}

impl UsedCompilers {
    fn of(builds: &[CheckedBuild]) -> Self {
        let mut used = Self::default();
        let mut seen = FxHashSet::default();
        for build in builds {
            for step in &build.plan().steps {
                if let Some(driver) = driver_of(step)
                    && seen.insert(driver)
                {
                    used.add(driver, is_installed(step, build));
                }
            }
        }
        used
    }

    fn add(&mut self, driver: &Driver, is_installed: bool) {
        self.compilers.insert(versioned(compiler_title(driver), driver.version));
        if let Some(mpi) = &driver.mpi {
            self.mpis.insert(versioned(&mpi.title, mpi.version));
        }
        if !is_installed {
            self.not_read.insert(driver.name);
        }
    }

    /// Empty where no step starts a compiler.
    fn describe(&self, site: Option<&str>) -> String {
        let titles: Vec<_> = self.compilers.iter().chain(&self.mpis).map(String::as_str).collect();
        match site {
            Some(site) if !titles.is_empty() => format!("site {site}: {}", titles.join(", ")),
            _ => titles.join(", "),
        }
    }
}

fn driver_of(step: &Step) -> Option<&Driver> {
    match &step.action {
        Action::Compile(compile) => Some(&compile.driver),
        Action::DeviceLink(link) => Some(&link.driver),
        Action::Link(link) => Some(&link.driver),
        Action::Archive(_) | Action::Launch(_) => None,
    }
}

fn is_installed(step: &Step, build: &CheckedBuild) -> bool {
    let command = &step.command;
    let reader = Reader::new(&build.files);
    let place = Place { folder: command.folder, environment: &command.environment, reader: &reader };
    command.words.first().is_some_and(|program| build.toolchain().has_compiler(program, place))
}

/// A wrapper's name does not say which compiler it starts.
fn compiler_title(driver: &Driver) -> &str {
    let is_wrapper = driver.mpi.is_some();
    match driver.vendor {
        Vendor::Gnu if driver.name != "ld" => "GCC",
        Vendor::Nvcc => "CUDA",
        Vendor::Unknown => driver.name.as_str(),
        _ if is_wrapper => forelink_toolchain::family_title(driver),
        _ => driver.name.as_str(),
    }
}

fn versioned(title: &str, version: Option<forelink_model::Version>) -> String {
    match version {
        Some(version) => format!("{title} {version}"),
        None => title.to_owned(),
    }
}
