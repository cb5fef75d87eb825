//! What a driver has been told, and the steps that follow from it.

use std::sync::Arc;

use forelink_model::{
    Action, Archive, Command, Compile, DeviceFlags, DeviceLink, Driver, FilePath, FlagFault, Gap, GapKind,
    GpuPlatform, IgnoredFlag, Input, InputMode, InputName, Language, LibrarySearch, Link, SourceConfig,
    Vendor, WordIndex,
};

use super::ld::LinkLine;
use super::{Argument, Flags, Interpretation};
use crate::drivers::Compiler;
use crate::knowledge::{Family, family};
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
    /// `-x` chose the language, and not the suffix.
    pub is_language_forced: bool,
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
    /// The family and the flags of that compiler.
    pub family: &'static Family,
    pub flags: Flags,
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
    /// The names of GPUs that the flags hold, under any driver but nvcc.
    pub architectures: Vec<Argument>,
    pub line: LinkLine,
    /// Libraries that flags such as `-cudalib` put after the user's.
    pub added_libraries: Vec<&'static str>,
    pub added_folders: Vec<FilePath>,
    pub adds_runtime: bool,
    pub faults: Vec<FlagFault>,
    pub ignored_flags: Vec<IgnoredFlag>,
    gaps: Vec<Arc<Gap>>,
}

impl<'a> Invocation<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        command: &'a Arc<Command>,
        place: Place<'a>,
        compiler: Arc<Compiler>,
    ) -> Self {
        let driver = compiler.driver.clone();
        let family = family(&driver.family);
        let config = SourceConfig {
            vendor: driver.vendor,
            family: driver.family,
            compiler_version: driver.version,
            ..SourceConfig::plain(driver.language)
        };

        let mut line = LinkLine::default();
        line.mode.as_needed = compiler.as_needed;
        let mut invocation = Self {
            family,
            flags: Flags::new(family, &config),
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
            architectures: Vec::new(),
            line,
            added_libraries: Vec::new(),
            added_folders: Vec::new(),
            adds_runtime: true,
            faults: Vec::new(),
            ignored_flags: Vec::new(),
            gaps: Vec::new(),
        };

        for facts in family.all_facts() {
            if !facts.defaults.0.is_empty() && family.holds(facts, &invocation.config) {
                invocation.apply(facts.defaults.0, Argument::added(""), "");
            }
        }
        if invocation.driver.vendor == Vendor::Unknown {
            invocation.doubt_compiler();
        }
        invocation
    }

    /// A compiler that is not known may add any flags and libraries.
    fn doubt_compiler(&mut self) {
        let name = self.compiler.wrapped.unwrap_or(self.driver.name);
        let message = format!("`{name}` is not a compiler that forelink knows, so what it adds is unknown");
        let own = Gap::new(GapKind::UnknownCompiler, name, self.command.span_of(0), message)
            .settled_by("name the compiler behind it with -D, as in -D CC=gcc")
            .likely();

        let doubt = self.command.words.first().and_then(|program| program.doubt.as_ref());
        let gap = doubt.map_or_else(|| own.shared(), |doubt| Arc::clone(doubt.gap()));
        self.unknown(Arc::clone(&gap), Some(0));
        self.gaps.push(gap);
    }

    /// A file of options that cannot be read may hold any.
    pub fn lack_options_file(&mut self, file: Argument) {
        let name = file.text.rsplit('/').next().unwrap_or(file.text);
        let message = format!("the options file `{}` cannot be read, so its flags are unknown", file.text);
        let span = self.command.span_of(file.word.unwrap_or(0));
        let gap = Gap::new(GapKind::UnreadableFile, name, span, message).shared();
        self.unknown(Arc::clone(&gap), file.word);
        self.gaps.push(gap);
    }

    pub fn words_of_variable(&self, name: &str) -> Vec<Argument> {
        Argument::all_in(self.toolchain.machine.variable_in(name, self.place.environment))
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
                // A wrapper may start a compiler for GPUs on the build machine.
                Some(Language::Hip) if self.driver.mpi.is_some() => Some(Language::Hip),
                Some(Language::Cuda | Language::Hip)
                    if matches!(self.driver.vendor, Vendor::Gnu | Vendor::Intel) =>
                {
                    Some(Language::Cxx)
                }
                Some(language) => Some(language),
                None => return self.line.take(argument, self.command),
            },
        };

        self.sources.push(Source {
            path,
            language,
            is_language_forced: self.forced_language.is_some(),
            word: argument.word.unwrap_or(0),
            input: self.line.inputs.len(),
        });
        self.line.push(InputName::Path(path), argument.word);
    }

    pub fn finish(mut self) -> Interpretation {
        for facts in self.family.all_facts() {
            if !facts.implies.0.is_empty() && self.family.holds(facts, &self.config) {
                self.apply(facts.implies.0, Argument::added(""), "");
            }
        }

        let mut result = Interpretation { gaps: std::mem::take(&mut self.gaps), ..Interpretation::default() };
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
                self.finish_device_code(output, &mut result);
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

    /// Under `-fgpu-rdc`, clang's `-r` and `--emit-static-lib` run the device link and keep its output.
    fn finish_device_code(&mut self, output: FilePath, result: &mut Interpretation) {
        if self.phase != Phase::Archive || !self.links_device || self.device.platform != GpuPlatform::Hip {
            return;
        }

        let linked = FilePath::new(&format!("{output}-device.o"));
        let search = LibrarySearch { folders: self.line.folders.clone(), open: self.line.open.clone() };
        let (driver, device, inputs) = (self.driver.clone(), self.device.clone(), self.line.inputs.clone());
        let link = DeviceLink { driver, inputs, search, device, pic: true };
        result.push(self.command, Some(linked), Action::DeviceLink(link));
        self.line.push(InputName::Path(linked), None);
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
        let is_for_gpu = language.is_for_gpu();
        config.cuda.rdc = match self.driver.vendor {
            Vendor::NvHpc => {
                (is_for_gpu || self.links_device || config.fortran.cuda_fortran) && self.rdc.unwrap_or(true)
            }
            _ => is_for_gpu && self.rdc.unwrap_or(false),
        };

        if language == Language::Cuda && self.driver.vendor == Vendor::Nvcc {
            config.vendor = Vendor::Nvcc;
        }
        if language == Language::Hip {
            // Only clang compiles HIP, whatever a wrapper starts on this machine.
            if !config.modes.has("llvm") {
                (config.vendor, config.family, config.compiler_version) = (Vendor::Llvm, "llvm".into(), None);
            }
            config.cuda.keeps_dead_code = config.optimisation == 0 && !config.cuda.rdc;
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
        self.faults.extend(self.line.refusal(self.command));
        let supplies_main = self.config.modes.has("driver-main");
        let search = self.search();
        let mut line = std::mem::take(&mut self.line);
        if line.loading.run_path.is_empty() {
            line.loading
                .run_path
                .extend(self.command.environment.get("LD_RUN_PATH").map(|list| (list.into(), None)));
        }
        Link {
            loading: line.loading,
            driver: self.driver.clone(),
            shared: line.shared,
            inputs: line.inputs,
            search,
            device: self.links_device.then(|| self.device.clone()),
            linker: line.linker,
            gc_sections: line.gc_sections,
            forbids_undefined: line.forbids_undefined,
            ignores_undefined: line.ignores_undefined,
            allows_shlib_undefined: line
                .allows_shlib_undefined
                .unwrap_or(line.linker.trusts_shared_libraries()),
            allows_multiple_definitions: line.allows_multiple_definitions,
            exports_all: line.exports_all,
            needs_main: !line.shared && !line.has_own_entry && !supplies_main,
            forced_undefined: line.forced_undefined,
            forced_defined: line.forced_defined,
            version_scripts: line.version_scripts,
            modes: self.config.modes.clone(),
            ignored_flags: std::mem::take(&mut self.ignored_flags),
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
        let mut names = self.added_libraries.clone();
        if self.adds_runtime {
            names.extend(self.family.facts(&self.config).flat_map(|facts| facts.links.each()));
        }
        self.line.inputs.extend(names.into_iter().map(|name| added(InputName::Library(name.into()))));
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
