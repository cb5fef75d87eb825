//! Compile commands.

use forelink_model::{Language, ObstacleKind, StepId, Word};

use super::Generator;
use super::expression::{Context, Stage};
use super::sources::Compiled;
use super::usage::option_words;
use crate::cmake::language::policies::Policy;
use crate::cmake::language::values;
use crate::cmake::project::{Kind, Properties, TargetId, language_name};
use crate::targets::{Doubts, Requirement, flag_from, plain};
use crate::traced::Traced;

/// Besides those of sources, the suffixes of files that GCC makes an object or a precompiled header of.
const GCC_SUFFIXES: [&str; 9] = ["s", "S", "sx", "i", "ii", "h", "hh", "hpp", "tcc"];

/// What all of a target's sources of one language share.
struct Shared {
    launcher: Vec<Word>,
    words: Vec<Word>,
    doubt: Doubts,
}

impl Generator<'_, '_> {
    pub(super) fn compile(&self, target: TargetId) -> Vec<StepId> {
        let mut steps = Vec::new();
        let sources = self.sources(target);
        let mut by_language: [Option<Shared>; crate::cmake::project::LANGUAGES.len()] = Default::default();
        for compiled in &sources.compiled {
            let context =
                Context { language: Some(compiled.language), ..self.context(target, Stage::Compile) };
            let shared = by_language[compiled.language as usize].get_or_insert_with(|| {
                self.doubt.take();
                Shared {
                    launcher: self.launcher(target, compiled.language, Stage::Compile),
                    words: self.shared_flags(target, compiled.language, context),
                    doubt: self.doubt.take(),
                }
            });
            self.inherit(&shared.doubt);
            let mut words = shared.words.clone();
            words.extend(self.source_flags(target, compiled, context));
            self.name_language(target, compiled, &mut words);
            words.extend([plain("-o"), plain(&compiled.object), plain("-c"), compiled.source.to_word()]);
            steps.extend(self.record(target, &shared.launcher, words));
        }
        steps
    }

    pub(super) fn compiler(&self, target: TargetId, language: Language) -> Vec<Word> {
        let directory = self.project.targets[target].directory;
        // A language that only another directory enables has its compiler in the cache.
        let compiler =
            self.project.variable(directory, &format!("CMAKE_{}_COMPILER", language_name(language)));
        let mut words: Vec<Word> =
            compiler.iter().flat_map(|it| values::items(it)).flat_map(|it| self.flags(Some(&it))).collect();
        if language == Language::Cuda && self.compiler_id(target, language) != "Clang" {
            words.push(plain("-forward-unknown-to-host-compiler"));
            let host =
                self.project.variable(directory, "CMAKE_CUDA_HOST_COMPILER").filter(|host| !host.is_empty());
            words.extend(host.map(|host| values::between("-ccbin=", host, "").to_word()));
        }
        if language == Language::Hip && self.compiler_id(target, language) == "NVIDIA" {
            words.extend(["-forward-unknown-to-host-compiler", "-D__HIP_PLATFORM_NVIDIA__"].map(plain));
        }
        words
    }

    pub(super) fn compiler_id(&self, target: TargetId, language: Language) -> &str {
        let directory = self.project.targets[target].directory;
        self.project.variable_text(directory, &format!("CMAKE_{}_COMPILER_ID", language_name(language)))
    }

    fn shared_flags(&self, id: TargetId, language: Language, context: Context) -> Vec<Word> {
        let target = &self.project.targets[id];
        let directory = &self.project.directories[target.directory];
        let mut words = self.compiler(id, language);
        words.extend(self.requirements(id, Requirement::Definitions, context).iter().map(definition));
        if matches!(target.kind, Kind::Shared | Kind::Module) {
            let usual = || Traced::outside(format!("{}_EXPORTS", values::c_identifier(&target.name)));
            let symbol = target.properties.get("DEFINE_SYMBOL").cloned().unwrap_or_else(usual);
            words.extend(Some(&symbol).filter(|symbol| !symbol.is_empty()).map(definition));
        }

        words.extend(self.include_flags(id, language, context));
        words.extend(self.configured_flags(id, &format!("CMAKE_{}_FLAGS", language_name(language))));
        words.extend(self.property_flags(id, language, context));
        words.extend(
            self.items(directory.properties.get("DEFINITIONS"), context)
                .iter()
                .flat_map(|it| self.flags(Some(it))),
        );
        words.extend(self.flags(target.properties.get("COMPILE_FLAGS")));
        words.extend(
            self.requirements(id, Requirement::CompileOptions, context).iter().flat_map(option_words),
        );

        for header in self
            .requirements(id, Requirement::PrecompiledHeaders, context)
            .iter()
            .filter(|_| language != Language::Fortran)
        {
            let path = directory.source.join(header.as_str());
            words.extend(
                [plain("-include"), plain(path.as_str())]
                    .into_iter()
                    .filter(|_| !header.as_str().starts_with(['<', '"'])),
            );
        }
        words
    }

    /// An unknown folder is left out: a header that is then not found is a narrower gap than an unknown flag.
    fn include_flags(&self, id: TargetId, language: Language, context: Context) -> Vec<Word> {
        let target = &self.project.targets[id];
        let directory = &self.project.directories[target.directory];
        let outer = self.doubt.take();
        let variable = |name: &str| self.project.variable_text(target.directory, name);
        let own = [directory.binary, directory.source].map(|folder| Traced::outside(folder.as_str()));
        let own = own.into_iter().filter(|_| !values::is_false(variable("CMAKE_INCLUDE_CURRENT_DIR")));
        let mut folders: Vec<Traced> =
            own.chain(self.requirements(id, Requirement::IncludeFolders, context)).collect();

        if language == Language::Fortran {
            folders.extend(self.module_folders(id, context));
        }

        self.doubt.replace(outer);
        let is_usable = |it: &&Traced| {
            // Fortran compilers do not look there for modules unless they are told to.
            let is_implicit = it.as_str() == "/usr/include" && language != Language::Fortran;
            it.unknown_gap().is_none() && !values::is_not_found(it.as_str()) && !is_implicit
        };

        let flags = folders
            .iter()
            .filter(is_usable)
            .map(|folder| values::between("-I", &values::absolute(folder, directory.source), ""));
        let mut seen = rustc_hash::FxHashSet::default();
        let words = flags.map(|flag| Word { doubt: None, ..flag.to_word() });
        words.filter(|word| seen.insert(word.text)).collect()
    }

    /// Ninja runs every compiler in the top build folder, so that a module without a folder of its own is found
    /// from anywhere. A project may rely on that.
    fn module_folders(&self, id: TargetId, context: Context) -> Vec<Traced> {
        let own = self.project.targets[id].directory;
        let providers = self.providers(id, context).into_iter().map(|other| &self.project.targets[other]);
        let elsewhere = providers.filter(|it| {
            !it.imported && it.directory != own && it.properties.get("Fortran_MODULE_DIRECTORY").is_none()
        });
        let is_ninja = self.project.variable_text(own, "CMAKE_GENERATOR").contains("Ninja");
        elsewhere
            .filter(|_| is_ninja)
            .map(|it| Traced::outside(self.project.directories[it.directory].binary.as_str()))
            .collect()
    }

    fn property_flags(&self, id: TargetId, language: Language, context: Context) -> Vec<Word> {
        let target = &self.project.targets[id];
        let name = language_name(language);
        let host = |flag: &str| {
            if language == Language::Cuda { format!("-Xcompiler={flag}") } else { flag.to_owned() }
        };

        let mut words = Vec::new();
        if language == Language::Cuda {
            words.extend(self.architecture_flags(id));
        }
        if language == Language::Hip {
            words.extend(self.hip_architecture_flags(id));
        }

        words.extend(self.standard_flag(id, language, context));
        let asked = self
            .providers(id, context)
            .into_iter()
            .find_map(|other| self.switch(other, "INTERFACE_POSITION_INDEPENDENT_CODE"));
        if self.switch(id, "POSITION_INDEPENDENT_CODE").or(asked) == Some(true) {
            words.push(plain(&host(if target.kind == Kind::Executable { "-fPIE" } else { "-fPIC" })));
        }

        let takes_visibility = target.policies.is_new(Policy::VISIBILITY_EVERYWHERE)
            || matches!(target.kind, Kind::Shared | Kind::Module)
            || self.switch(id, "ENABLE_EXPORTS") == Some(true);
        if let Some(preset) = target
            .properties
            .get(&format!("{name}_VISIBILITY_PRESET"))
            .filter(|it| takes_visibility && !it.is_empty())
        {
            words.push(flag_from(&host(&format!("-fvisibility={}", preset.as_str())), preset));
        }
        if self.optimises_at_link(id, language) {
            words.push(plain("-flto"));
        }

        if let Some(folder) = self
            .list(id, "Fortran_MODULE_DIRECTORY", context)
            .first()
            .filter(|_| language == Language::Fortran)
        {
            let folder = values::absolute(folder, self.project.directories[target.directory].binary);
            match self.compiler_id(id, language) {
                "Intel" | "IntelLLVM" | "NVHPC" | "PGI" => words.extend([plain("-module"), folder.to_word()]),
                _ => words.push(values::between("-J", &folder, "").to_word()),
            }
        }
        words
    }

    pub(super) fn optimises_at_link(&self, id: TargetId, language: Language) -> bool {
        language != Language::Cuda
            && self.project.targets[id].policies.is_new(Policy::LINK_TIME_OPTIMISATION)
            && self.switch(id, "INTERPROCEDURAL_OPTIMIZATION") == Some(true)
    }

    /// `80` asks for machine code and PTX, `80-real` and `80-virtual` for one of them.
    pub(super) fn architecture_flags(&self, id: TargetId) -> Vec<Word> {
        let listed = self.list(id, "CUDA_ARCHITECTURES", self.context(id, Stage::Compile));
        let is_clang = self.compiler_id(id, Language::Cuda) == "Clang";
        let flags = listed.iter().filter(|item| !values::is_false(item.as_str())).map(|item| {
            let (number, code) = item.as_str().split_once('-').unwrap_or((item.as_str(), ""));
            let text = match code {
                _ if item.unknown_gap().is_some() => return plain("-arch=native"),
                _ if is_clang => format!("--cuda-gpu-arch=sm_{number}"),
                _ if matches!(number, "all" | "native") => format!("-arch={}", item.as_str()),
                "real" => format!("--generate-code=arch=compute_{number},code=[sm_{number}]"),
                "virtual" => format!("--generate-code=arch=compute_{number},code=[compute_{number}]"),
                _ => format!("--generate-code=arch=compute_{number},code=[compute_{number},sm_{number}]"),
            };
            flag_from(&text, item)
        });
        flags.collect()
    }

    pub(super) fn hip_architecture_flags(&self, id: TargetId) -> Vec<Word> {
        let is_nvcc = self.compiler_id(id, Language::Hip) == "NVIDIA";
        let mut words = Vec::new();
        for item in self.list(id, "HIP_ARCHITECTURES", self.context(id, Stage::Compile)) {
            let text = match item.as_str().split_once('-').map_or(item.as_str(), |(number, _)| number) {
                name if values::is_false(name) || item.unknown_gap().is_some() => continue,
                number if is_nvcc && number.parse::<u16>().is_ok() => {
                    format!("--generate-code=arch=compute_{number},code=[sm_{number}]")
                }
                _ if is_nvcc => continue,
                _ => format!("--offload-arch={}", item.as_str()),
            };
            words.push(flag_from(&text, &item));
        }
        words
    }

    /// A compile feature only ever raises the standard above the compiler's own, which is 17.
    fn standard_flag(&self, id: TargetId, language: Language, context: Context) -> Option<Word> {
        let target = &self.project.targets[id];
        let name = language_name(language);
        let year = |text: &str| {
            text.parse::<u16>().ok().map(|short| if short > 80 { 1900 + short.min(99) } else { 2000 + short })
        };

        let prefix = format!("{}_std_", name.to_ascii_lowercase());
        let features = self.requirements(id, Requirement::CompileFeatures, context);
        let needed =
            features.iter().filter_map(|feature| year(feature.as_str().strip_prefix(&prefix)?)).max();
        let inherited = || target.properties.get("CXX_STANDARD").filter(|_| language == Language::Cuda);
        let chosen = target
            .properties
            .get(&format!("{name}_STANDARD"))
            .or_else(inherited)
            .and_then(|it| year(it.as_str()));

        let year = chosen
            .map_or(needed.filter(|&year| year > 2017), |chosen| Some(chosen.max(needed.unwrap_or(0))))?;
        let is_strict =
            language == Language::Cuda || self.switch(id, &format!("{name}_EXTENSIONS")) == Some(false);
        let dialect = match (language, is_strict) {
            (Language::Fortran, _) => return None,
            (Language::C, true) => "c",
            (Language::C, false) => "gnu",
            (_, true) => "c++",
            (_, false) => "gnu++",
        };
        Some(plain(&format!("-std={dialect}{:02}", year % 100)))
    }

    fn source_flags(&self, id: TargetId, compiled: &Compiled, context: Context) -> Vec<Word> {
        let target = &self.project.targets[id];
        let own = self.source_properties(id, compiled.path);
        let mut words =
            own.map(|properties| self.listed_source_flags(properties, context)).unwrap_or_default();
        let property = |name| own.and_then(|own| own.get(name)).or(target.properties.get(name));

        match compiled.language {
            Language::Cuda => {
                words.extend([
                    plain("-x"),
                    plain(if self.compiler_id(id, Language::Cuda) == "Clang" { "cuda" } else { "cu" }),
                ]);
                let modes = [("CUDA_SEPARABLE_COMPILATION", "-rdc=true"), ("CUDA_PTX_COMPILATION", "-ptx")];
                let modes = modes.into_iter().filter(|(name, _)| self.switch(id, name) == Some(true));
                words.extend(
                    modes.filter_map(|(name, flag)| Some(flag_from(flag, target.properties.get(name)?))),
                );
            }
            Language::Hip => {
                let is_nvcc = self.compiler_id(id, Language::Hip) == "NVIDIA";
                words.extend([plain("-x"), plain(if is_nvcc { "cu" } else { "hip" })]);
            }
            Language::Fortran => words.extend(self.fortran_flags(
                id,
                property("Fortran_FORMAT"),
                property("Fortran_PREPROCESS"),
            )),
            Language::C | Language::Cxx => {}
        }
        words
    }

    /// Adds the `-x` for a source whose suffix does not tell that it is C or C++.
    fn name_language(&self, id: TargetId, compiled: &Compiled, words: &mut Vec<Word>) {
        let by_suffix = Language::of(compiled.path);
        let name = match compiled.language {
            language if by_suffix == Some(language) => return,
            Language::C => "c",
            Language::Cxx => "c++",
            _ => return,
        };

        if !self.project.targets[id].policies.is_new(Policy::LANGUAGE_FLAG) {
            let is_unknown_to_gcc = by_suffix.is_none_or(Language::is_for_gpu)
                && !GCC_SUFFIXES.contains(&compiled.path.extension())
                && self.compiler_id(id, compiled.language) == "GNU";
            let is_plain_compiler = words.first().is_some_and(|it| !it.as_str().contains("nvcc"))
                && self.launcher(id, compiled.language, Stage::Compile).is_empty();
            if !is_unknown_to_gcc
                || !is_plain_compiler
                || words.iter().any(|it| it.as_str().starts_with("-x"))
            {
                return;
            }
            // The source is then read as its author meant it, so that this is its only finding.
            self.note_ignored_language(id, compiled, name, words);
        }
        words.extend([plain("-x"), plain(name)]);
    }

    fn note_ignored_language(&self, id: TargetId, compiled: &Compiled, name: &'static str, words: &[Word]) {
        let target = &self.project.targets[id];
        let setting = self.source_properties(id, compiled.path).and_then(|it| it.get("LANGUAGE"));
        let span = setting.and_then(|it| it.to_word().span()).unwrap_or(target.declared.call.span);

        let noted = self.doubt.borrow();
        let may_name_it = |word: &&Word| word.is_unknown() || word.as_str().starts_with("-x");
        let of_words =
            words.iter().chain(&noted.passed_over).filter(may_name_it).filter_map(|it| it.doubt.clone());
        let others = [noted.whole.clone(), target.doubt.clone(), setting.and_then(Traced::doubt)];
        let doubts = of_words.chain(others.into_iter().flatten()).collect();
        let kind = ObstacleKind::IgnoredLanguage { source: compiled.path, language: name };
        self.recorder.borrow_mut().obstacle(kind, span, doubts, Vec::new());
    }

    fn listed_source_flags(&self, properties: &Properties, context: Context) -> Vec<Word> {
        let items = |name| self.items(properties.get(name), context);
        let mut words: Vec<Word> = items("COMPILE_DEFINITIONS").iter().map(definition).collect();
        words.extend(
            items("INCLUDE_DIRECTORIES").iter().map(|folder| values::between("-I", folder, "").to_word()),
        );
        words.extend(
            self.flags(properties.get("COMPILE_FLAGS").map(|flags| self.evaluate(flags, context)).as_ref()),
        );
        words.extend(items("COMPILE_OPTIONS").iter().flat_map(option_words));
        words
    }

    fn fortran_flags(&self, id: TargetId, form: Option<&Traced>, preprocess: Option<&Traced>) -> Vec<Word> {
        if form.is_none() && preprocess.is_none() {
            return Vec::new();
        }
        let [fixed, free, on, off] = match self.compiler_id(id, Language::Fortran) {
            "Intel" | "IntelLLVM" => ["-fixed", "-free", "-fpp", "-nofpp"],
            "NVHPC" | "PGI" => ["-Mfixed", "-Mfree", "-Mpreprocess", ""],
            _ => ["-ffixed-form", "-ffree-form", "-cpp", "-nocpp"],
        };
        let form = form.map(|form| if form.as_str() == "FIXED" { fixed } else { free });
        let preprocess = preprocess.map(|wanted| if values::is_false(wanted.as_str()) { off } else { on });
        form.into_iter().chain(preprocess).filter(|flag| !flag.is_empty()).map(plain).collect()
    }
}

fn definition(item: &Traced) -> Word {
    let is_whole = item.as_str().starts_with('‹') || item.as_str().starts_with("-D");
    values::between(if is_whole { "" } else { "-D" }, item, "").to_word()
}
