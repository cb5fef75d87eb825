//! The compilers that modules, folders and Cray's programming environment stand for.

use forelink_model::{Environment, Language, MpiSign, Name, Plan, Step, Vendor, Version, Word};

use super::Compiler;
use super::table::{PROGRAMS, Spec, cray_wrapper};
use crate::mpi::Identity;
use crate::names::{is_module_of, last_mention};
use crate::{Place, Toolchain};

const CRAY_MODULES: [&str; 3] = ["PrgEnv", "craype", "cray"];

impl Toolchain {
    pub(super) fn is_cray(&self, environment: &Environment) -> bool {
        let is_cray_module =
            |module: &Word| CRAY_MODULES.iter().any(|name| is_module_of(module.as_str(), name));
        ["PE_ENV", "CRAYPE_VERSION"].iter().any(|name| self.machine.variable_in(name, environment).is_some())
            || environment.modules.iter().any(is_cray_module)
    }

    pub(super) fn cray_compiler(&self, spec: Spec, place: Place) -> Compiler {
        let modules = || place.environment.modules.iter().map(Word::as_str);
        let by_module = modules().rev().find_map(|module| module.strip_prefix("PrgEnv-"));
        let chosen = by_module.or_else(|| self.machine.variable_in("PE_ENV", place.environment));
        let family = match chosen.filter(|name| !name.is_empty()) {
            Some(name) => family_of_module(name).unwrap_or("unknown".into()),
            None => spec.family,
        };

        let mut compiler = self.compiler_of_family(family, spec.language, place);
        if family == "gcc" {
            let by_module = gcc_of_modules(place.environment.modules.iter().rev()).flatten();
            compiler.driver.version = by_module.or(self.options.gcc_version);
        }
        if family == "unknown" {
            compiler.wrapped = chosen.map(Name::from);
        }

        let mpi = Identity::named("cray-mpich").unwrap_or_default().with(None, MpiSign::Default);
        compiler.mpi_flags = self.mpi_flags(&mpi, spec.language);
        compiler.driver.mpi = Some(mpi);

        // A build that picks no programming environment runs with whatever modules its user has loaded.
        let is_loaded = |names: &crate::knowledge::Words| {
            names.is_empty() || by_module.is_none() || modules().any(|module| names.begin(module))
        };
        for libraries in &PROGRAMS.cray_libraries {
            if is_loaded(&libraries.modules) && libraries.family.is_none_or(|only| only == family) {
                compiler.after.extend(libraries.links.each().map(|name| Name::from(&format!("-l{name}"))));
            }
        }

        Compiler { is_installed: false, as_needed: self.options.as_needed.unwrap_or(false), ..compiler }
    }

    /// The variables that a build's own commands show its machine to have, and that change what others of them
    /// mean. A build that runs `ftn` is for a Cray, whose `cc` brings MPI. One that gives hipcc the flags of
    /// nvcc is for NVIDIA's GPUs throughout.
    pub fn implied_variables(&self, plan: &Plan) -> Vec<(&'static str, &'static str)> {
        let drivers = || plan.steps.iter().filter_map(Step::driver);
        let mut implied = Vec::new();

        let wrappers: Vec<_> =
            drivers().filter(|it| matches!(it.name.as_str(), "cc" | "CC" | "ftn")).collect();
        let is_crays = |name: &str, has_mpi: bool| has_mpi && cray_wrapper(name).is_some();
        if wrappers.iter().any(|it| it.mpi.is_none())
            && wrappers.iter().any(|it| is_crays(&it.name, it.mpi.is_some()))
        {
            implied.push(("CRAYPE_VERSION", "2"));
        }

        let hipccs = || drivers().filter(|driver| driver.family == "hipcc");
        let is_mixed =
            hipccs().any(|it| it.vendor == Vendor::Nvcc) && hipccs().any(|it| it.vendor != Vendor::Nvcc);
        let leaves_it_open = |step: &Step| {
            self.machine.variable_in("HIP_PLATFORM", &step.command.environment).is_none()
                && !super::hip::names_amd_gpu(&step.command)
        };
        if is_mixed && plan.steps.iter().all(leaves_it_open) {
            implied.push(("HIP_PLATFORM", "nvidia"));
        }
        implied
    }

    /// A family's usual compiler for a language.
    pub(crate) fn compiler_of_family(&self, family: Name, language: Language, place: Place) -> Compiler {
        let name = match language {
            Language::C => "gcc",
            Language::Fortran => "gfortran",
            Language::Cxx | Language::Cuda | Language::Hip => "g++",
        };
        if family == "gcc"
            && let Some(gnu) = self.compiler(&Word::new(name, forelink_model::Origin::Outside), place)
        {
            return std::sync::Arc::unwrap_or_clone(gnu);
        }

        let mut compiler = self.absent_compiler(name, family, language);
        compiler.driver.version = version_of_modules(family, place.environment);
        compiler
    }
}

/// `Some` where a module brings a GCC, with the version that it names.
pub(super) fn gcc_of_modules<'a>(mut modules: impl Iterator<Item = &'a Word>) -> Option<Option<Version>> {
    modules.find_map(|module| {
        let name = module.as_str();
        let is_first = |package: &&str| is_module_of(name.split('/').next().unwrap_or(name), package);
        let mention =
            last_mention(name, ["gcccore", "gcc-native", "gcc", "gnu", "foss"].into_iter().filter(is_first))?;
        Some(mention.version.filter(|version| version.major < 100))
    })
}

fn family_of_module(module: &str) -> Option<Name> {
    let name = module.split('/').next()?;
    let mut families = PROGRAMS.modules.families.iter();
    families.find(|entry| entry.names.each().any(|known| is_module_of(name, known))).map(|entry| entry.family)
}

/// The compiler that a site's MPI module is built for: the one whose module was loaded last.
pub(super) fn family_of_modules(environment: &Environment) -> Option<Name> {
    let names = environment.modules.iter().rev().map(Word::as_str);
    let compilers = names.filter(|name| !is_library_module(name));
    compilers.filter_map(family_of_module).find(|family| *family != "cce")
}

/// `intel-mpi` and `intel-mkl` are no compilers, though `intel-oneapi-compilers` is.
fn is_library_module(name: &str) -> bool {
    name.replace("compiler", "").contains("mpi") || name.contains("mkl")
}

/// The version of a family's compilers that a path or a module names: `/usr/lib/llvm-19/bin`, `nvhpc/23.7`.
pub(super) fn version_in(name: &str, family: Name) -> Option<Version> {
    let entries = PROGRAMS.modules.families.iter().filter(|entry| entry.family == family);
    last_mention(name, entries.flat_map(|entry| entry.names.each()))?.version
}

pub(super) fn version_of_modules(family: Name, environment: &Environment) -> Option<Version> {
    environment.modules.iter().rev().find_map(|module| version_in(module.as_str(), family))
}
