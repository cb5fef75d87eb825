//! Archives, device links and links.

use std::collections::BTreeSet;

use forelink_model::{FilePath, Language, Word};
use rustc_hash::FxHashSet;

use super::Generator;
use super::expression::{Context, Stage};
use super::link_items::Item;
use super::usage::option_words;
use crate::cmake::language::policies::Policy;
use crate::cmake::language::values;
use crate::cmake::project::{Kind, TargetId, language_name, language_named};
use crate::targets::{Requirement, flag_from, plain};
use crate::traced::Traced;

/// What the device link and the host link of a target share.
struct Inputs {
    objects: Vec<Word>,
    items: Vec<Item>,
    /// Of its own objects and of its static libraries.
    languages: BTreeSet<Language>,
    linker: Language,
    context: Context,
}

impl Generator<'_, '_> {
    pub(super) fn link(&self, id: TargetId) {
        let target = &self.project.targets[id];
        let Some(file) = self.file_of(id) else { return };
        let output = plain(&file.relative_to(self.project.directories[target.directory].binary));
        self.doubt.take();
        let mut inputs = self.inputs(id);
        if inputs.objects.is_empty() {
            return;
        }

        let doubt = self.doubt.borrow().clone();
        if self.needs_device_link(id, &inputs) {
            inputs.objects.push(self.device_link(id, &inputs));
            inputs.languages.insert(Language::Cuda);
            self.inherit(&doubt);
        }

        if target.kind == Kind::Static {
            // An archive is made whatever its libraries are.
            self.doubt.take();
            self.recorder.borrow_mut().remove(file);
            self.record(id, &[], [vec![plain("ar"), plain("qc"), output], inputs.objects].concat());
            return;
        }

        let words = self.link_command(id, &inputs, output);
        if let Some(&link) = self.record(id, &self.launcher(id, inputs.linker, Stage::Link), words).last() {
            self.describe_loading(id, file, link);
        }
    }

    fn inputs(&self, id: TargetId) -> Inputs {
        let target = &self.project.targets[id];
        let sources = self.sources(id);
        self.inherit(&sources.doubt);
        let own = sources.compiled.iter().map(|compiled| flag_from(&compiled.object, &compiled.source));

        let mut objects: Vec<Word> = own.chain(sources.objects.iter().map(Traced::to_word)).collect();
        let own_languages = self.languages_of(id);
        let reached = self.providers(id, self.context(id, Stage::Link)).into_iter();
        let archives = reached.filter(|&other| matches!(self.project.targets[other].kind, Kind::Static));
        let linked: BTreeSet<Language> = archives.flat_map(|archive| self.languages_of(archive)).collect();

        // Only C++, CUDA and HIP pass their claim to link on from a library.
        let claims = own_languages
            .iter()
            .chain(linked.iter().filter(|it| matches!(it, Language::Cxx | Language::Cuda | Language::Hip)));
        let chosen = language_named(target.properties.text("LINKER_LANGUAGE"));
        let linker =
            chosen.or(claims.copied().max_by_key(|&language| preference(language))).unwrap_or(Language::Cxx);

        let context = Context { language: Some(linker), ..self.context(id, Stage::Link) };
        let is_object = |item: &Item| {
            item.target.is_none()
                && item.written.as_str().ends_with(".o")
                && item.written.as_str().starts_with('/')
        };

        let (loose, items): (Vec<Item>, Vec<Item>) =
            self.link_items(id, context).into_iter().partition(is_object);
        let mut seen = FxHashSet::default();
        let loose = loose.iter().filter(|_| target.kind.is_linked()).map(|item| item.written.to_word());
        objects.extend(loose.filter(|object| seen.insert(object.text)));
        Inputs { objects, items, languages: &own_languages | &linked, linker, context }
    }

    fn languages_of(&self, id: TargetId) -> BTreeSet<Language> {
        let target = &self.project.targets[id];
        if target.imported {
            return values::texts(target.properties.text("IMPORTED_LINK_INTERFACE_LANGUAGES"))
                .filter_map(language_named)
                .collect();
        }
        let sources = self.sources(id);
        let owners = self.owners.borrow();
        let borrowed =
            sources.objects.iter().filter_map(|object| Some(owners.get(&FilePath::new(object.as_str()))?.1));
        sources.compiled.iter().map(|compiled| compiled.language).chain(borrowed).collect()
    }

    /// The first row that applies decides. Flags never count: CMake does not read `-rdc=true`.
    fn needs_device_link(&self, id: TargetId, inputs: &Inputs) -> bool {
        let target = &self.project.targets[id];
        if self.compiler_id(id, Language::Cuda) != "NVIDIA" {
            return false;
        }
        if let Some(chosen) = self.switch(id, "CUDA_RESOLVE_DEVICE_SYMBOLS") {
            return chosen;
        }

        if !inputs.languages.contains(&Language::Cuda) {
            return false;
        }
        if self.switch(id, "CUDA_SEPARABLE_COMPILATION") == Some(true) {
            return target.kind.is_linked();
        }

        inputs.items.iter().filter_map(|item| item.target).any(|library| {
            self.project.targets[library].kind == Kind::Static
                && self.switch(library, "CUDA_SEPARABLE_COMPILATION") == Some(true)
                && self.switch(library, "CUDA_RESOLVE_DEVICE_SYMBOLS") != Some(true)
        })
    }

    /// Records it, and gives its object.
    fn device_link(&self, id: TargetId, inputs: &Inputs) -> Word {
        let target = &self.project.targets[id];
        let object = plain(&format!("CMakeFiles/{}.dir/cmake_device_link.o", target.name));
        let mut words = self.compiler(id, Language::Cuda);
        words.extend(self.configured_flags(id, "CMAKE_CUDA_FLAGS"));
        words.extend(self.architecture_flags(id));
        if target.policies.is_new(Policy::DEVICE_LINK_OPTIONS) {
            words.extend(self.device_link_options(id, inputs));
        }

        words.extend(["-Xcompiler=-fPIC", "-Wno-deprecated-gpu-targets", "-shared", "-dlink"].map(plain));
        words.extend(inputs.objects.iter().cloned().chain([plain("-o"), object.clone()]));
        words.extend(self.library_folders(id, inputs));
        let is_resolved = |library: TargetId| {
            let kind = self.project.targets[library].kind;
            matches!(kind, Kind::Shared | Kind::Module)
                || self.switch(library, "CUDA_RESOLVE_DEVICE_SYMBOLS") == Some(true)
        };

        let items = inputs.items.iter().filter(|item| !item.target.is_some_and(is_resolved));
        let libraries = items.flat_map(|item| self.item_words(item, id)).chain(self.runtimes(id, inputs));
        let is_for_nvlink = |word: &Word| {
            let text = word.as_str();
            word.is_unknown() || text.starts_with("-l") || text.starts_with("-L") || text.ends_with(".a")
        };

        let mut seen = FxHashSet::default();
        words.extend(libraries.filter(|word| is_for_nvlink(word) && seen.insert(word.text)));
        self.record(id, &[], words);
        object
    }

    /// Options that are not marked for the device link are passed on to the host compiler.
    fn device_link_options(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let mut is_marked = false;
        let mut words = Vec::new();
        for option in self.link_options(id, Context { stage: Stage::DeviceLink, ..inputs.context }) {
            match option.as_str() {
                "<DEVICE_LINK>" | "</DEVICE_LINK>" => is_marked = !is_marked,
                text if is_marked || option.is_unknown() => words.push(Word { text: text.into(), ..option }),
                text => {
                    let (wrapper, rest) =
                        text.strip_prefix("-Wl,").map_or(("-Xcompiler=", text), |rest| ("-Xlinker=", rest));
                    let option = Traced::from(&option);
                    words.push(
                        values::between(wrapper, &option.slice(text.len() - rest.len()..text.len()), "")
                            .to_word(),
                    );
                }
            }
        }
        words
    }

    fn link_options(&self, id: TargetId, context: Context) -> Vec<Word> {
        let follows_private = self.project.targets[id].policies.is_new(Policy::PRIVATE_LINK_OPTIONS);
        let context = if follows_private || context.stage == Stage::DeviceLink {
            context
        } else {
            Context { stage: Stage::Compile, ..context }
        };

        let options = self.requirements(id, Requirement::LinkOptions, context);
        let spelt = options.iter().flat_map(|option| match option.as_str().strip_prefix("LINKER:") {
            Some(rest) => {
                let parts = option_words(&option.slice_of(rest));
                vec![
                    values::between("-Wl,", &Traced::join(parts.iter().map(Traced::from), ","), "").to_word(),
                ]
            }
            None => option_words(option),
        });
        spelt.filter(|word| word.as_str() != "-Wl,").collect()
    }

    /// CMake's usual rule, unless the project has replaced it or added to its end.
    fn link_command(&self, id: TargetId, inputs: &Inputs, output: Word) -> Vec<Word> {
        let target = &self.project.targets[id];
        let language = language_name(inputs.linker);
        let variable = |name: &str| self.flags(self.project.variable(target.directory, name));
        let own = variable(&match target.kind {
            Kind::Shared => format!("CMAKE_{language}_CREATE_SHARED_LIBRARY"),
            Kind::Module => format!("CMAKE_{language}_CREATE_SHARED_MODULE"),
            _ => format!("CMAKE_{language}_LINK_EXECUTABLE"),
        });

        let mut words = Vec::new();
        if !own.iter().any(|word| word.as_str() == "<OBJECTS>") {
            words.extend(self.link_driver(id, inputs));
            words.extend(self.language_flags(id, inputs));
            if target.kind == Kind::Executable {
                words.extend(variable(&format!("CMAKE_{language}_LINK_FLAGS")));
            }
            words.extend(self.link_flags(id, inputs));
            words.extend(inputs.objects.iter().cloned().chain([plain("-o"), output.clone()]));
            words.extend(self.libraries(id, inputs));
        }

        for word in own {
            let placeholder = word.as_str().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
            words.extend(match placeholder {
                Some("FLAGS" | "LANGUAGE_COMPILE_FLAGS") => self.language_flags(id, inputs),
                Some("LINK_FLAGS") => self.link_flags(id, inputs),
                Some("OBJECTS") => inputs.objects.clone(),
                Some("TARGET") => vec![output.clone()],
                Some("LINK_LIBRARIES") => self.libraries(id, inputs),
                Some("CMAKE_CUDA_HOST_LINK_LAUNCHER") => self.link_driver(id, inputs),
                Some(name) if name.starts_with("CMAKE_") => variable(name),
                Some(_) => Vec::new(),
                None => vec![word],
            });
        }
        words
    }

    /// CUDA is linked by the host compiler, which gets none of the CUDA flags.
    fn language_flags(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        match inputs.linker {
            Language::Cuda => Vec::new(),
            language => self.configured_flags(id, &format!("CMAKE_{}_FLAGS", language_name(language))),
        }
    }

    fn link_driver(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let target = &self.project.targets[id];
        if inputs.linker == Language::Cuda {
            let host = self
                .project
                .variable(target.directory, "CMAKE_CUDA_HOST_COMPILER")
                .filter(|host| !host.is_empty());
            vec![host.map_or_else(|| plain("g++"), Traced::to_word)]
        } else {
            self.compiler(id, inputs.linker)
        }
    }

    fn link_flags(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let target = &self.project.targets[id];
        let kind = match target.kind {
            Kind::Shared => "SHARED",
            Kind::Module => "MODULE",
            _ => "EXE",
        };

        let mut words = self.configured_flags(id, &format!("CMAKE_{kind}_LINKER_FLAGS"));
        if self.optimises_at_link(id, inputs.linker) {
            words.push(plain("-flto"));
        }
        if inputs.linker == Language::Hip {
            words.extend(self.hip_architecture_flags(id));
            if self.compiler_id(id, Language::Hip) != "NVIDIA" {
                words.push(plain("--hip-link"));
            }
        }
        words.extend(self.flags(target.properties.get("LINK_FLAGS")));
        let build_type =
            self.project.variable_text(target.directory, "CMAKE_BUILD_TYPE").to_ascii_uppercase();
        words.extend(self.flags(target.properties.get(&format!("LINK_FLAGS_{build_type}"))));
        words.extend(self.link_options(id, inputs.context));
        let linker = target.properties.text("LINKER_TYPE");
        if matches!(linker, "LLD" | "MOLD" | "GOLD" | "BFD") {
            words.push(plain(&format!("-fuse-ld={}", linker.to_ascii_lowercase())));
        }

        if target.kind != Kind::Executable {
            words.extend(["-fPIC", "-shared"].map(plain));
        } else if self.switch(id, "ENABLE_EXPORTS") == Some(true)
            || !target.policies.is_new(Policy::NO_DYNAMIC_EXPORTS)
        {
            let takes_it = matches!(inputs.linker, Language::C | Language::Cxx)
                && self.compiler_id(id, inputs.linker) == "GNU";
            words.extend(takes_it.then(|| plain("-rdynamic")));
        }
        words
    }

    fn libraries(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let mut words = self.library_folders(id, inputs);
        words.extend(inputs.items.iter().flat_map(|item| self.item_words(item, id)));
        words.extend(self.runtimes(id, inputs));
        let standard = format!("CMAKE_{}_STANDARD_LIBRARIES", language_name(inputs.linker));
        words.extend(self.flags(self.project.variable(self.project.targets[id].directory, &standard)));
        words
    }

    fn implicit(&self, id: TargetId, language: Language, what: &str) -> Vec<Traced> {
        let variable = format!("CMAKE_{}_IMPLICIT_LINK_{what}", language_name(language));
        self.project
            .variable(self.project.targets[id].directory, &variable)
            .iter()
            .flat_map(|it| values::items(it))
            .collect()
    }

    fn library_folders(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let mut folders = self.requirements(id, Requirement::LinkFolders, inputs.context);
        let languages = inputs.languages.iter().chain([&inputs.linker]).collect::<BTreeSet<_>>();
        folders
            .extend(languages.into_iter().flat_map(|&language| self.implicit(id, language, "DIRECTORIES")));
        folders.iter().map(|folder| values::between("-L", folder, "").to_word()).collect()
    }

    /// What the other languages' drivers would add. A language that this directory has not enabled adds nothing.
    fn runtimes(&self, id: TargetId, inputs: &Inputs) -> Vec<Word> {
        let target = &self.project.targets[id];
        let mut words = Vec::new();
        if inputs.languages.contains(&Language::Cuda)
            && self.project.is_enabled_in(target.directory, Language::Cuda)
        {
            let chosen = self.list(id, "CUDA_RUNTIME_LIBRARY", inputs.context);
            let libraries: &[&str] =
                match chosen.first().map(|it| it.as_str().to_ascii_lowercase()).as_deref() {
                    Some("none") => &[],
                    Some("shared") => &["-lcudadevrt", "-lcudart"],
                    _ => &["-lcudadevrt", "-lcudart_static", "-lrt", "-lpthread", "-ldl"],
                };
            words.extend(libraries.iter().copied().map(plain));
        }

        // Where clang links HIP, it adds the runtime itself.
        if inputs.languages.contains(&Language::Hip)
            && inputs.linker != Language::Hip
            && self.compiler_id(id, Language::Hip) == "Clang"
        {
            let recorder = self.recorder.borrow();
            let folders = recorder.toolchain.provider_named("amdhip64").and_then(|runtime| runtime.folder);
            let file = recorder.toolchain.find_library("amdhip64", folders.as_slice(), recorder.reader);
            words.extend(file.map(|file| plain(file.as_str())));
        }

        let own: FxHashSet<String> =
            self.implicit(id, inputs.linker, "LIBRARIES").iter().map(|it| it.as_str().into()).collect();
        let has_cxx = inputs.languages.contains(&Language::Cxx);
        let languages = inputs.languages.iter().filter(|&&language| language != Language::Cuda || !has_cxx);
        let others = languages.flat_map(|&language| self.implicit(id, language, "LIBRARIES"));

        for library in others.filter(|library| !own.contains(library.as_str())) {
            words.push(if library.unknown_gap().is_some() {
                library.to_word()
            } else {
                plain(&format!("-l{}", library.as_str()))
            });
        }
        words
    }
}

fn preference(language: Language) -> u8 {
    match language {
        Language::C => 10,
        Language::Cuda => 15,
        Language::Fortran => 20,
        Language::Cxx => 30,
        Language::Hip => 90,
    }
}
