//! What a driver has been told, and the steps that follow from it.

use std::sync::Arc;

use forelink_model::{
    Action, Archive, Command, Compile, DeviceFlags, DeviceLink, Driver, FilePath, FlagFault, Gap, GapKind,
    Input, InputMode, InputName, Language, LibrarySearch, Link, SourceConfig, Vendor, WordIndex,
};

use super::ld::LinkLine;
use super::{Argument, Interpretation};
use crate::drivers::{Compiler, runtime};
use crate::machine::CATALOG_GCC;
use crate::{Place, Toolchain};

/// Where the driver stops. Of two, the earlier counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// It only answers a question.
    Query,
    /// It writes something that is no object: `-E`, `-M`, `-S`.
    Text,
    /// `-fsyntax-only`, which still writes Fortran modules.
    Syntax,
    Compile,
    DeviceLink,
    Archive,
    Link,
}

pub struct Source {
    pub path: FilePath,
    /// `None` for assembly.
    pub language: Option<Language>,
    pub word: WordIndex,
    /// The place of its object among the link's inputs.
    pub input: usize,
}

pub struct Invocation<'a> {
    pub toolchain: &'a Toolchain,
    pub command: &'a Arc<Command>,
    pub place: Place<'a>,
    /// Under nvcc, its host compiler.
    pub compiler: Arc<Compiler>,
    pub driver: Driver,
    pub phase: Phase,
    pub output: Option<FilePath>,
    pub output_folder: FilePath,
    pub sources: Vec<Source>,
    /// What `-x` says of the files that follow.
    pub forced_language: Option<Option<Language>>,
    /// All but the language and the include folders.
    pub config: SourceConfig,
    pub quote_folders: Vec<FilePath>,
    pub system_folders: Vec<FilePath>,
    pub module_folder: FilePath,
    pub device: DeviceFlags,
    /// The driver runs a device link before the host's.
    pub links_device: bool,
    /// What a flag says about relocatable device code.
    pub rdc: Option<bool>,
    pub line: LinkLine,
    /// Libraries that flags such as `-cudalib` put after the user's.
    pub added_libraries: Vec<&'static str>,
    pub added_folders: Vec<FilePath>,
    pub adds_runtime: bool,
    pub faults: Vec<FlagFault>,
}

impl<'a> Invocation<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        command: &'a Arc<Command>,
        place: Place<'a>,
        compiler: Arc<Compiler>,
    ) -> Self {
        let driver = compiler.driver.clone();
        let mut config = SourceConfig {
            vendor: driver.vendor,
            compiler_version: driver.version,
            ..SourceConfig::plain(driver.language)
        };

        let is_old_gcc = driver.vendor == Vendor::Gnu && driver.version.unwrap_or(CATALOG_GCC).major < 10;
        let is_old_clang =
            driver.vendor == Vendor::Llvm && driver.version.is_some_and(|version| version.major < 11);
        config.common = is_old_gcc || is_old_clang || !matches!(driver.vendor, Vendor::Gnu | Vendor::Llvm);
        config.fortran.allows_argument_mismatch = is_old_gcc || driver.vendor != Vendor::Gnu;
        super::vendor::set_defaults(&mut config);
        let mut line = LinkLine::default();
        line.mode.as_needed = compiler.as_needed;
        Self {
            toolchain,
            command,
            place,
            compiler,
            driver,
            phase: Phase::Link,
            output: None,
            output_folder: command.folder,
            sources: Vec::new(),
            forced_language: None,
            config,
            quote_folders: Vec::new(),
            system_folders: Vec::new(),
            module_folder: command.folder,
            device: DeviceFlags::default(),
            links_device: false,
            rdc: None,
            line,
            added_libraries: Vec::new(),
            added_folders: Vec::new(),
            adds_runtime: true,
            faults: Vec::new(),
        }
    }

    pub fn stop_at(&mut self, phase: Phase) {
        self.phase = self.phase.min(phase);
    }

    pub fn path(&self, argument: Argument) -> FilePath {
        self.command.folder.join(argument.text)
    }

    /// A word that may stand for any flags, sources and libraries.
    pub fn unknown(&mut self, gap: Arc<Gap>, word: Option<WordIndex>) {
        self.config.has_unknown_flags = true;
        self.line.open.get_or_insert_with(|| Arc::clone(&gap));
        self.line.push(InputName::Unknown(gap), word);
    }

    /// The folder of `-I` or one of its kin, unless it is unknown.
    pub fn include_folder(&mut self, folder: Argument) -> Option<FilePath> {
        let is_unknown = folder.unknown(self.command).is_some();
        self.config.has_unknown_flags |= is_unknown;
        (!is_unknown).then(|| self.path(folder))
    }

    /// An argument that is no flag: a source, or an input of the link.
    pub fn file(&mut self, argument: Argument) {
        if let Some(gap) = argument.unknown(self.command) {
            return self.unknown(gap, argument.word);
        }

        let path = self.path(argument);
        let language = match (self.forced_language, path.extension()) {
            (Some(language), _) => language,
            (_, "s" | "S" | "sx" | "asm" | "ptx" | "cubin") => None,
            (_, "h" | "hh" | "hpp" | "hxx" | "cuh" | "inc" | "mod" | "d") => return,
            (_, "i") => Some(Language::C),
            (_, "ii") => Some(Language::Cxx),
            _ => match Language::of(path) {
                Some(Language::C) if self.driver.language == Language::Cxx => Some(Language::Cxx),
                Some(Language::Cuda) if matches!(self.driver.vendor, Vendor::Gnu | Vendor::Intel) => {
                    Some(Language::Cxx)
                }
                Some(language) => Some(language),
                None => return self.line.take(argument, self.command),
            },
        };

        self.sources.push(Source {
            path,
            language,
            word: argument.word.unwrap_or(0),
            input: self.line.inputs.len(),
        });
        self.line.push(InputName::Path(path), argument.word);
    }

    pub fn finish(mut self) -> Interpretation {
        let mut result = Interpretation::default();
        if self.line.relocatable {
            self.stop_at(Phase::Archive);
        }

        match self.phase {
            Phase::Query => return result,
            Phase::Text => result.other_outputs.extend(self.output),
            _ => {
                self.complete_config();
                let output = self.output.unwrap_or_else(|| self.output_folder.join(self.default_output()));
                self.compile_sources(output, &mut result);
                if let Some(action) = self.last_action() {
                    result.push(self.command, Some(output), action);
                }
            }
        }

        if let Some(first) = result.steps.first_mut() {
            first.faults = self.faults;
        }
        result
    }

    fn default_output(&self) -> &'static str {
        match self.phase {
            Phase::DeviceLink => "a_dlink.o",
            Phase::Archive if !self.line.relocatable => "a.a",
            _ => "a.out",
        }
    }

    fn listed_folders(&self, variable: &str) -> impl Iterator<Item = FilePath> + use<> {
        let listed =
            self.toolchain.machine.listed_folders(variable, self.place.environment, self.place.folder);
        listed.into_iter().map(|listed| listed.folder)
    }

    fn complete_config(&mut self) {
        if self.sources.is_empty() {
            return;
        }

        let mut folders = std::mem::take(&mut self.quote_folders);
        folders.append(&mut self.config.include_folders);
        let own_count = folders.len();
        folders.append(&mut self.system_folders);
        let (own, system) = folders.split_at(own_count);
        let mpi_of =
            |folders: &[FilePath]| self.toolchain.mpi_of_includes(folders, self.compiler.has_mpi, self.place);

        // The wrapper's own -I stands before every -isystem.
        let wrapped = self.driver.mpi.clone();
        let named =
            mpi_of(own).filter(|named| wrapped.as_ref().is_none_or(|wrapped| wrapped.family != named.family));
        self.config.mpi = named.or(wrapped).or_else(|| mpi_of(system));
        self.config.cuda.version =
            self.driver.cuda.or_else(|| self.toolchain.cuda_of_folders(&folders, self.place.folder));

        folders.extend(&self.compiler.mpi_flags.include_folders);
        let inherited = folders.len();
        folders.extend(
            ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"]
                .into_iter()
                .flat_map(|list| self.listed_folders(list)),
        );
        self.config.mpi = self.config.mpi.take().or_else(|| mpi_of(folders.get(inherited..)?));
        self.config.include_folders = folders;
    }

    fn compile_sources(&mut self, linked: FilePath, result: &mut Interpretation) {
        let mut configs: Vec<Arc<SourceConfig>> = Vec::new();
        let sources = std::mem::take(&mut self.sources);
        for (number, source) in sources.iter().enumerate() {
            let stem = source.path.stem();
            let output = match self.phase {
                Phase::Syntax => None,
                Phase::Compile if self.device.device_only => self.output,
                Phase::Compile => {
                    Some(self.output.unwrap_or_else(|| self.output_folder.join(&format!("{stem}.o"))))
                }
                _ => Some(FilePath::new(&format!("{linked}-{number}-{stem}.o"))),
            };
            let named = match source.language {
                Some(language) => {
                    let config = self.config_for(language, source.path);
                    let config = configs
                        .iter()
                        .find(|known| ***known == config)
                        .cloned()
                        .unwrap_or_else(|| Arc::new(config));
                    configs.push(Arc::clone(&config));
                    self.links_device |= config.vendor == Vendor::NvHpc && config.cuda.rdc;
                    let (driver, device, module_folder) =
                        (self.driver.clone(), self.device.clone(), self.module_folder);
                    let compile = Compile {
                        driver,
                        source: source.path,
                        source_word: source.word,
                        config,
                        module_folder,
                        device,
                    };
                    result.push(self.command, output, Action::Compile(compile));
                    output.map(InputName::Path)
                }
                None => {
                    result.other_outputs.extend(output);
                    let message = format!("`{}` is assembly, which is not read", source.path.file_name());
                    Some(InputName::Unknown(
                        Gap::new(
                            GapKind::NotModelled,
                            source.path.file_name(),
                            self.command.span_of(source.word),
                            message,
                        )
                        .likely()
                        .shared(),
                    ))
                }
            };
            if let (Some(input), Some(named)) = (self.line.inputs.get_mut(source.input), named) {
                input.named = named;
            }
        }
    }

    fn config_for(&self, language: Language, source: FilePath) -> SourceConfig {
        let mut config = SourceConfig { language, ..self.config.clone() };
        config.common &= language == Language::C || language == Language::Fortran;
        config.fortran.cuda_fortran |= source.extension().eq_ignore_ascii_case("cuf");
        let is_cuda = language == Language::Cuda;
        config.cuda.rdc = match self.driver.vendor {
            Vendor::NvHpc => {
                (is_cuda || self.links_device || config.fortran.cuda_fortran) && self.rdc.unwrap_or(true)
            }
            _ => is_cuda && self.rdc.unwrap_or(false),
        };
        if is_cuda && self.driver.vendor == Vendor::Nvcc {
            config.vendor = Vendor::Nvcc;
        }
        config
    }

    fn last_action(&mut self) -> Option<Action> {
        let has_own_inputs = self.line.inputs.iter().any(|input| input.word.is_some());
        if self.phase <= Phase::Compile || !has_own_inputs {
            return None;
        }

        Some(match self.phase {
            Phase::Archive => {
                let mut members = std::mem::take(&mut self.line.inputs);
                members.retain(|member| !matches!(member.named, InputName::Library(_)));
                Action::Archive(Archive { members, merged: self.line.relocatable })
            }
            Phase::DeviceLink => Action::DeviceLink(DeviceLink {
                driver: self.driver.clone(),
                search: self.search(),
                inputs: std::mem::take(&mut self.line.inputs),
                device: self.device.clone(),
                pic: self.config.pic,
            }),
            _ => Action::Link(self.link()),
        })
    }

    fn link(&mut self) -> Link {
        self.add_libraries();
        let supplies_main =
            self.driver.language == Language::Fortran && runtime(self.driver.vendor).supplies_fortran_main;
        let search = self.search();
        let line = std::mem::take(&mut self.line);
        Link {
            driver: self.driver.clone(),
            shared: line.shared,
            inputs: line.inputs,
            search,
            device: self.links_device.then(|| self.device.clone()),
            linker: line.linker,
            gc_sections: line.gc_sections,
            forbids_undefined: line.forbids_undefined,
            ignores_undefined: line.ignores_undefined,
            allows_shlib_undefined: line.allows_shlib_undefined,
            allows_multiple_definitions: line.allows_multiple_definitions,
            exports_all: line.exports_all,
            needs_main: !line.shared && !line.has_own_entry && !supplies_main,
            forced_undefined: line.forced_undefined,
            forced_defined: line.forced_defined,
        }
    }

    fn add_libraries(&mut self) {
        // A static link takes the runtimes' archives as one group, which serves as their shared forms do.
        let mode = InputMode { as_needed: self.line.mode.as_needed, ..InputMode::default() };
        let added = |named| Input { named, word: None, made_by: None, mode };
        let mpi = &self.compiler.mpi_flags;

        // An absent MPI's libraries go by path, so that no other MPI on this machine is taken for it.
        let absent = mpi.library_folders.first().filter(|_| !self.compiler.has_mpi);
        self.line.inputs.extend(mpi.libraries.iter().map(|name| match absent {
            Some(folder) => added(InputName::Path(folder.join(&format!("lib{name}.so")))),
            None => added(InputName::Library(*name)),
        }));
        let runtime = runtime(self.compiler.driver.vendor);
        let language = self.compiler.driver.language;
        let lists = [
            (language == Language::Cxx, runtime.cxx),
            (language == Language::Fortran, runtime.fortran),
            (self.config.openmp, runtime.openmp),
            (self.config.openacc, runtime.openacc),
            (true, runtime.always),
        ];
        let runtimes = lists
            .into_iter()
            .filter(|(applies, _)| *applies && self.adds_runtime)
            .flat_map(|(_, names)| names);
        let names = self.added_libraries.iter().chain(runtimes);
        self.line.inputs.extend(names.map(|name| added(InputName::Library((*name).into()))));
    }

    fn search(&mut self) -> LibrarySearch {
        let compiler = &self.compiler;
        let listed =
            self.toolchain.machine.listed_folders("LIBRARY_PATH", self.place.environment, self.place.folder);
        let own = self.added_folders.iter().chain(&compiler.mpi_flags.library_folders).copied();
        let unasked = own
            .chain(listed.iter().map(|listed| listed.folder))
            .chain(compiler.library_folders.iter().copied());

        let mut folders = std::mem::take(&mut self.line.folders);
        folders.extend(unasked.map(|folder| (folder, None)));
        let remedy = "save the build machine's toolchain with --save-site, and check with --site";
        let by_module = self.toolchain.machine.foreign_modules(self.place.environment).next().map(|module| {
            Gap::new(
                GapKind::BuildMachine,
                module.text,
                module.span().unwrap_or(self.command.span),
                format!("the module `{}` may supply it", module.text),
            )
            .settled_by(remedy)
            .likely()
            .shared()
        });

        let by_variable = listed.iter().find(|listed| listed.is_open).map(|listed| {
            Gap::new(
                GapKind::UnsetVariable,
                "LIBRARY_PATH",
                listed.added_at.unwrap_or(self.command.span),
                "LIBRARY_PATH holds a variable that has no value here",
            )
            .settled_by("set it with -D")
            .likely()
            .shared()
        });

        let by_driver = (!compiler.is_installed).then(|| {
            let name = self.driver.name;
            Gap::new(
                GapKind::BuildMachine,
                name,
                self.command.span_of(0),
                format!("the folders that `{name}` searches are unknown on this machine"),
            )
            .settled_by(format!("add -L for it, or {remedy}"))
            .likely()
            .shared()
        });
        LibrarySearch { folders, open: self.line.open.take().or(by_module).or(by_variable).or(by_driver) }
    }
}
