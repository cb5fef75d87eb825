//! Which compiler a word means, behind PATH, modules, links and wrappers.

mod environment;
mod hip;
mod mpi_wrapper;
mod script;
mod table;

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use environment::{gcc_of_modules, version_in, version_of_modules};
use forelink_model::{Driver, FilePath, Language, Name, Origin, Reads, Vendor, Word};
use rustc_hash::FxBuildHasher;
pub(crate) use table::{Kind, Named, Spec, Wraps, classify};
pub use table::{KnownDriver, ProgramKind, known_drivers, program_kind};

use crate::knowledge::family;
use crate::machine::{Located, Toolkit, is_open};
use crate::mpi::{MPIS, MpiFlags};
use crate::names::last_mention;
use crate::{Place, Toolchain};

/// How many scripts may hand a command on.
pub(crate) const MAX_SCRIPTS: usize = 8;

/// The variables that decide what a compiler's name means.
static DECIDING_VARIABLES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    let of_wrappers = MPIS.variables.iter().flat_map(|variables| variables.names());
    ["PATH", "PE_ENV", "CRAYPE_VERSION"].into_iter().chain(of_wrappers).map(Name::from).collect()
});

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

impl Compiler {
    /// This compiler, as `wrapper` starts it in place of its usual one.
    fn behind(mut self, wrapper: &Self) -> Self {
        (self.driver.name, self.driver.mpi) = (wrapper.driver.name, wrapper.driver.mpi.clone());
        self.after.extend(&wrapper.after);
        Self {
            mpi_flags: wrapper.mpi_flags.clone(),
            has_mpi: wrapper.has_mpi,
            is_installed: self.is_installed && wrapper.is_installed,
            ..self
        }
    }
}

/// A compiler, with the reads of the project's files that found it.
pub(crate) type Found = (Option<Arc<Compiler>>, Reads);

pub(crate) fn writes_dependencies(program: &str) -> bool {
    table::PROGRAMS.dependency_writers.begin(program)
}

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
        let values =
            DECIDING_VARIABLES.iter().filter_map(|name| place.environment.variables.get_key_value(name));
        let variables: Vec<_> = values.collect();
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
        let on_cray = (name == "cc" && self.is_cray(place.environment)).then(|| table::cray_wrapper(&name));
        let spec = on_cray.flatten().unwrap_or(spec);
        let mut compiler = match spec.wraps {
            Wraps::Nothing if spec.family == "nvcc" => self.nvcc(program, located, place),
            Wraps::Nothing => self.plain_compiler(program, named, spec, located, place),
            Wraps::Mpi => self.mpi_compiler(program, spec, place, scripts_left)?,
            Wraps::Cray => self.cray_compiler(spec, place),
        };

        compiler.driver.name = name;
        compiler.after.extend(spec.adds.iter().map(|library| Name::from(&format!("-l{library}"))));
        Some(compiler)
    }

    /// A compiler that is not on this machine. Its link uses the host's folders.
    pub(crate) fn absent_compiler(&self, name: &str, family_name: Name, language: Language) -> Compiler {
        let vendor = family(&family_name).vendor;
        Compiler {
            driver: Driver {
                name: name.into(),
                vendor,
                family: family_name,
                language,
                version: None,
                mpi: None,
                cuda: None,
            },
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
        spec: Spec,
        located: Option<Located>,
        place: Place,
    ) -> Compiler {
        let real_file = located.map(|located| self.machine.real_path(located.file));
        let real = real_file.and_then(|file| classify(file.as_str()));
        let family = match real.map(|real| real.kind) {
            Some(Kind::Compiler(real)) if spec.family == "gcc" && real.wraps == Wraps::Nothing => real.family,
            None if real_file.is_some_and(|file| self.is_other_compiler(program, file)) => "unknown".into(),
            _ => spec.family,
        };

        let mut compiler = self.absent_compiler(program.as_str(), family, spec.language);
        let bin = program.as_str().rsplit_once('/').map_or("", |(bin, _)| bin);
        compiler.driver.version = named.version.or(real.and_then(|real| real.version));
        if compiler.driver.vendor != Vendor::Gnu {
            let by_module = version_of_modules(family, place.environment).filter(|_| bin.is_empty());
            let by_path = version_in(real_file.map_or(bin, |file| file.parent().as_str()), family);
            compiler.driver.version = named.version.or(by_module).or(compiler.driver.version).or(by_path);
            compiler.wrapped = real_file.filter(|_| family == "unknown").map(|file| file.file_name().into());

            // Other vendors' drivers search folders of their own, which forelink does not know.
            compiler.is_installed = located.is_some() && compiler.driver.vendor == Vendor::Llvm;
            if family != "llvm" {
                compiler.library_folders.extend(real_file.map(|file| file.parent().parent().join("lib")));
            }
            return compiler;
        }

        let in_path = last_mention(bin, ["gcc"].into_iter());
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

    /// Whether a name such as `f95` is a link to a compiler that is not known.
    fn is_other_compiler(&self, program: &Word, real: FilePath) -> bool {
        let name = program.as_str().rsplit('/').next().unwrap_or_default();
        let is_cache = crate::machine::COMPILER_CACHES.contains(&real.file_name());
        table::PROGRAMS.generic_names.has(name) && !is_cache && !real.file_name().contains("gcc")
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
        let mut compiler = self.absent_compiler("nvcc", "nvcc".into(), Language::Cuda);
        (compiler.driver.version, compiler.driver.cuda) = (toolkit.version, toolkit.version);
        Compiler { toolkit: Some(toolkit), is_installed: toolkit.is_installed, ..compiler }
    }
}
