//! Which compiler a word means, behind PATH, modules, links and wrappers.

mod script;
mod table;

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use forelink_model::{
    Driver, Environment, FilePath, Language, MpiSign, Name, Origin, Reads, Vendor, Version, Word,
};
pub(crate) use table::{AFTER_CUDART, Kind, Named, Spec, Wraps, classify, runtime};
pub use table::{ProgramKind, program_kind};

use rustc_hash::FxBuildHasher;

use crate::machine::{Located, Toolkit, is_open};
use crate::mpi::{Identity, MpiFlags};
use crate::names::{is_module_of, last_mention};
use crate::{Place, Toolchain};

/// How many scripts may hand a command on.
pub(crate) const MAX_SCRIPTS: usize = 8;

/// The variables that decide what a compiler's name means.
const DECIDING_VARIABLES: [&str; 14] = [
    "PATH",
    "PE_ENV",
    "OMPI_CC",
    "OMPI_CXX",
    "OMPI_FC",
    "MPICH_CC",
    "MPICH_CXX",
    "MPICH_FC",
    "MPICH_F90",
    "I_MPI_CC",
    "I_MPI_CXX",
    "I_MPI_FC",
    "I_MPI_F90",
    "CRAYPE_VERSION",
];

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    pub driver: Driver,
    pub as_needed: bool,
    pub library_folders: Vec<FilePath>,
    /// The compiler behind a wrapper, as the wrapper names it.
    pub wrapped: Option<Name>,
    pub mpi_flags: MpiFlags,
    /// Whether the wrapper is here, so that `mpi_flags` are its own.
    pub has_mpi: bool,
    /// The arguments that wrappers put before and after the user's.
    pub before: Vec<Name>,
    pub after: Vec<Name>,
    pub toolkit: Option<Toolkit>,
    /// False where it is not on this machine, and so may search folders that are unknown.
    pub is_installed: bool,
}

/// A compiler, with the reads of the project's files that found it.
pub(crate) type Found = (Option<Arc<Compiler>>, Reads);

impl Toolchain {
    /// The compiler that a word names, seen through links and wrapper scripts.
    pub fn driver(&self, program: &Word, place: Place) -> Option<Driver> {
        self.compiler(program, place).map(|compiler| compiler.driver.clone())
    }

    /// Whether the build machine's own copy of a compiler was read. The catalog stands in for any other.
    pub fn has_compiler(&self, program: &Word, place: Place) -> bool {
        self.compiler(program, place).is_some_and(|compiler| compiler.is_installed)
    }

    pub(crate) fn compiler(&self, program: &Word, place: Place) -> Option<Arc<Compiler>> {
        static NAMES: LazyLock<[Name; DECIDING_VARIABLES.len()]> =
            LazyLock::new(|| DECIDING_VARIABLES.map(Name::from));
        let variables = NAMES.map(|name| place.environment.variables.get(&name));
        let key = FxBuildHasher.hash_one((
            program.text,
            is_open(program),
            place.folder,
            variables,
            &place.environment.modules,
        ));
        let known = self.compilers.get(&key).map(|found| Arc::clone(&found));
        if let Some(found) = known.filter(|found| place.reader.reuse(&found.1)) {
            return found.0.clone();
        }

        let reader = place.reader.fork();
        let compiler = self.identify(program, Place { reader: &reader, ..place }, MAX_SCRIPTS).map(Arc::new);
        let reads = reader.finish();
        place.reader.absorb(&reads);
        self.compilers.insert(key, Arc::new((compiler.clone(), reads)));
        compiler
    }

    fn identify(&self, program: &Word, place: Place, scripts_left: usize) -> Option<Compiler> {
        let named = classify(program.as_str());
        let may_be_script = named.is_some() || program.as_str().contains('/');
        let located =
            (may_be_script && !is_open(program)).then(|| self.locate(program.as_str(), place)).flatten();
        let name = Name::from(program.as_str().rsplit('/').next()?);
        if let Some(script) = located.and_then(|located| self.forwarding(located.file, place)) {
            let mut inner = self.identify(
                &Word::new(&script.program, Origin::Outside),
                place,
                scripts_left.checked_sub(1)?,
            )?;
            inner.before.extend(script.before);
            inner.after.splice(0..0, script.after);
            inner.driver.name = name;
            if inner.driver.mpi.is_some() {
                inner.driver.mpi = self.mpi_of_program(program, place).or(inner.driver.mpi);
            }
            return Some(inner);
        }

        let named = named?;
        let Kind::Compiler(spec) = named.kind else { return None };
        let spec = if name == "cc" && self.is_cray(place.environment) { &table::CRAY_CC } else { spec };
        let mut compiler = match spec.wraps {
            Wraps::Nothing if spec.vendor == Vendor::Nvcc => self.nvcc(program, located, place),
            Wraps::Nothing => self.plain_compiler(program, named, spec, located, place),
            Wraps::Mpi => self.mpi_compiler(program, spec, place, scripts_left)?,
            Wraps::CrayPe => self.cray_compiler(spec, place),
        };

        compiler.driver.name = name;
        compiler.after.extend(spec.adds.iter().map(|library| Name::from(&format!("-l{library}"))));
        Some(compiler)
    }

    /// A compiler that is not on this machine. Its link uses the host's folders.
    pub(crate) fn absent_compiler(&self, name: &str, vendor: Vendor, language: Language) -> Compiler {
        Compiler {
            driver: Driver { name: name.into(), vendor, language, version: None, mpi: None, cuda: None },
            as_needed: self
                .options
                .as_needed
                .unwrap_or(vendor == Vendor::Gnu && self.machine.host().as_needed),
            library_folders: self.system_library_folders().to_vec(),
            wrapped: None,
            mpi_flags: MpiFlags::default(),
            has_mpi: false,
            before: Vec::new(),
            after: Vec::new(),
            toolkit: None,
            is_installed: false,
        }
    }

    fn plain_compiler(
        &self,
        program: &Word,
        named: Named,
        spec: &Spec,
        located: Option<Located>,
        place: Place,
    ) -> Compiler {
        let real = located.and_then(|located| classify(self.machine.real_path(located.file).as_str()));
        let vendor = match real.map(|real| real.kind) {
            Some(Kind::Compiler(real)) if spec.vendor == Vendor::Gnu && real.wraps == Wraps::Nothing => {
                real.vendor
            }
            _ => spec.vendor,
        };

        let mut compiler = self.absent_compiler(program.as_str(), vendor, spec.language);
        let in_path =
            last_mention(program.as_str().rsplit_once('/').map_or("", |(bin, _)| bin), ["gcc"].into_iter());
        compiler.driver.version = named.version.or(real.and_then(|real| real.version));
        if vendor != Vendor::Gnu {
            // Other vendors' drivers search folders of their own, which forelink does not know.
            compiler.is_installed = located.is_some() && vendor == Vendor::Llvm;
            return compiler;
        }

        let by_module = gcc_of_modules(self.machine.foreign_modules(place.environment))
            .filter(|_| !program.as_str().contains('/'));
        let installed =
            located.filter(|_| by_module.is_none()).and_then(|located| self.machine.gcc_at(located.file));

        match (installed, by_module.or(in_path.map(|mention| mention.version))) {
            (Some(gcc), _) => {
                compiler.driver.version = gcc.version;
                compiler.as_needed = gcc.as_needed;
                compiler.library_folders =
                    gcc.library_folders.iter().map(|folder| FilePath::new(folder)).collect();
                compiler.is_installed = true;
            }
            // A GCC that a site built itself does not pass --as-needed.
            (None, Some(version)) => {
                (compiler.driver.version, compiler.as_needed) = (named.version.or(version), false)
            }
            (None, None) => compiler.driver.version = named.version.or(self.machine.host().version),
        }

        compiler.driver.version = self.options.gcc_version.or(compiler.driver.version);
        compiler.as_needed = self.options.as_needed.unwrap_or(compiler.as_needed);
        compiler
    }

    fn nvcc(&self, program: &Word, located: Option<Located>, place: Place) -> Compiler {
        let toolkit = match program.as_str() {
            // `$(CUDA_HOME)/bin/nvcc` is the default toolkit's, unless the rest of it names a version.
            path if path.contains('/')
                && (!is_open(program) || path.contains(|c: char| c.is_ascii_digit())) =>
            {
                self.toolkit_at(located.map_or(place.folder.join(path), |located| located.file))
            }
            _ => self.toolkit_in(place),
        };
        let mut compiler = self.absent_compiler("nvcc", Vendor::Nvcc, Language::Cuda);
        (compiler.driver.version, compiler.driver.cuda) = (toolkit.version, toolkit.version);
        Compiler { toolkit: Some(toolkit), is_installed: toolkit.is_installed, ..compiler }
    }

    fn mpi_compiler(
        &self,
        program: &Word,
        spec: &Spec,
        place: Place,
        scripts_left: usize,
    ) -> Option<Compiler> {
        let (mpi, wrapper) = self.follow_mpi(program, place, scripts_left)?;
        let languages: &[&str] = match spec.language {
            Language::C => &["CC"],
            Language::Fortran => &["FC", "F90"],
            Language::Cxx | Language::Cuda => &["CXX"],
        };

        let overrides = ["OMPI", "MPICH", "I_MPI"]
            .iter()
            .flat_map(|mpi| languages.iter().map(move |language| format!("{mpi}_{language}")));
        let chosen =
            overrides.filter_map(|variable| self.machine.variable_in(&variable, place.environment)).next();
        let wrapped = chosen.map(Name::from).or(wrapper.as_ref().map(|wrapper| wrapper.compiler));
        let inner = wrapped.and_then(|name| {
            self.identify(&Word::new(&name, Origin::Outside), place, scripts_left.checked_sub(1)?)
        });

        let mut compiler = inner.filter(|inner| inner.toolkit.is_none()).unwrap_or_else(|| {
            let vendor = vendor_of_modules(place.environment)
                .filter(|_| spec.vendor == Vendor::Gnu)
                .unwrap_or(spec.vendor);
            self.vendor_compiler(vendor, spec.language, place)
        });

        // `OMPI_CC=g++ mpicc` compiles and links as g++ does.
        if (spec.language, compiler.driver.language) != (Language::C, Language::Cxx) {
            compiler.driver.language = spec.language;
        }

        compiler.mpi_flags =
            wrapper.as_ref().map_or_else(|| self.mpi_flags(&mpi, spec.language), |wrapper| wrapper.flags());
        compiler.driver.mpi = Some(mpi);
        let has_mpi = wrapper.is_some();
        Some(Compiler { wrapped, has_mpi, is_installed: has_mpi && compiler.is_installed, ..compiler })
    }

    /// A vendor's usual compiler for a language.
    pub(crate) fn vendor_compiler(&self, vendor: Vendor, language: Language, place: Place) -> Compiler {
        let name = match language {
            Language::C => "gcc",
            Language::Fortran => "gfortran",
            Language::Cxx | Language::Cuda => "g++",
        };
        let gnu = (vendor == Vendor::Gnu)
            .then(|| self.compiler(&Word::new(name, Origin::Outside), place))
            .flatten();
        gnu.map_or_else(|| self.absent_compiler(name, vendor, language), Arc::unwrap_or_clone)
    }

    fn is_cray(&self, environment: &Environment) -> bool {
        let is_cray_module = |module: &Word| {
            ["PrgEnv", "craype", "cray"].iter().any(|name| is_module_of(module.as_str(), name))
        };
        ["PE_ENV", "CRAYPE_VERSION"].iter().any(|name| self.machine.variable_in(name, environment).is_some())
            || environment.modules.iter().any(is_cray_module)
    }

    fn cray_compiler(&self, spec: &Spec, place: Place) -> Compiler {
        let modules = || place.environment.modules.iter().map(Word::as_str);
        let by_module = modules().rev().find_map(|module| module.strip_prefix("PrgEnv-"));
        let chosen = by_module.or_else(|| self.machine.variable_in("PE_ENV", place.environment));
        let vendor = chosen.and_then(vendor_of_module).unwrap_or(Vendor::Cray);
        let mut compiler = self.vendor_compiler(vendor, spec.language, place);
        let mpi = Identity::named("cray-mpich").unwrap_or_default().with(None, MpiSign::Default);

        // Whichever driver links, the wrappers add MPI's bindings for every language.
        compiler.mpi_flags = self.mpi_flags(&mpi, Language::Fortran);
        compiler.driver.mpi = Some(mpi);
        compiler.driver.version =
            gcc_of_modules(place.environment.modules.iter().rev()).flatten().or(self.options.gcc_version);

        // A build that picks no programming environment runs with whatever modules its user has loaded.
        let is_loaded = |name: &&str| by_module.is_none() || modules().any(|module| module.starts_with(name));
        let loaded =
            table::CRAY_LIBRARIES.iter().filter(|(names, _)| names.is_empty() || names.iter().any(is_loaded));
        compiler.after = loaded
            .flat_map(|(_, libraries)| *libraries)
            .map(|library| Name::from(&format!("-l{library}")))
            .collect();
        Compiler { is_installed: false, as_needed: self.options.as_needed.unwrap_or(false), ..compiler }
    }
}

/// `Some` where a module brings a GCC, with the version that it names.
fn gcc_of_modules<'a>(mut modules: impl Iterator<Item = &'a Word>) -> Option<Option<Version>> {
    modules.find_map(|module| {
        let name = module.as_str();
        let is_first = |package: &&str| is_module_of(name.split('/').next().unwrap_or(name), package);
        let mention =
            last_mention(name, ["gcccore", "gcc-native", "gcc", "gnu", "foss"].into_iter().filter(is_first))?;
        Some(mention.version.filter(|version| version.major < 100))
    })
}

fn vendor_of_module(module: &str) -> Option<Vendor> {
    const VENDORS: [(&[&str], Vendor); 6] = [
        (&["gnu", "gcc"], Vendor::Gnu),
        (&["nvhpc", "nvidia", "pgi"], Vendor::NvHpc),
        (&["intel", "oneapi"], Vendor::Intel),
        (&["cray", "cce"], Vendor::Cray),
        (&["llvm", "aocc", "amd"], Vendor::Llvm),
        (&["xl"], Vendor::Ibm),
    ];
    let name = module.split('/').next()?;
    VENDORS
        .iter()
        .find(|(names, _)| names.iter().any(|known| is_module_of(name, known)))
        .map(|(_, vendor)| *vendor)
}

/// The compiler that a site's MPI module is built for: the one whose module was loaded last.
fn vendor_of_modules(environment: &Environment) -> Option<Vendor> {
    let compilers = environment
        .modules
        .iter()
        .rev()
        .map(Word::as_str)
        .filter(|name| !name.contains("mpi") && !name.contains("mkl"));
    compilers.filter_map(vendor_of_module).find(|vendor| *vendor != Vendor::Cray)
}
