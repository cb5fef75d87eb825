//! From a request to the changes of targets that could meet it.

use forelink_model::{
    Action, BuildFault, Feature, FilePath, Language, LibraryRequest, Request, StepId, WordIndex,
};

use super::{Change, Fixer, Ways, maker_of};
use crate::cmake::project::{Kind, Target, TargetId, language_name, language_named};

const SEPARABLE: &str = "CUDA_SEPARABLE_COMPILATION";
const RESOLVE: &str = "CUDA_RESOLVE_DEVICE_SYMBOLS";

fn property(target: TargetId, name: &'static str, value: &str) -> Change {
    Change::Property { target, name, value: value.into() }
}

fn only(change: Change) -> Ways {
    vec![vec![change]]
}

fn texts(edits: Vec<forelink_model::Edit>) -> Vec<Change> {
    edits.into_iter().map(Change::Text).collect()
}

impl Fixer<'_> {
    fn target(&self, step: StepId) -> Option<TargetId> {
        maker_of(self.build, step)?.target
    }

    /// Whether FindCUDA's macros made the target. They read variables, not properties.
    fn is_legacy(&self, target: TargetId) -> bool {
        self.project.targets[target].declared.call.name.starts_with("cuda_add_")
    }

    fn is_custom(&self, step: StepId) -> bool {
        maker_of(self.build, step).is_some_and(|maker| maker.is_custom)
    }

    pub(super) fn changes_for(&self, request: &Request) -> Option<Ways> {
        let plan = &self.build.plan;
        Some(match request {
            Request::Edit(edit) => only(Change::Text(edit.clone())),
            Request::AddFlags { step, words } => self.add_flags(*step, words)?,
            Request::Enable { step, feature } => self.enable(*step, *feature)?,
            // A target's architectures reach its device link without help.
            Request::CopyWords { to, .. } if !self.is_custom(*to) => vec![Vec::new()],
            Request::CopyWords { from, words, to } => {
                let command = &plan.step(*from).command;
                self.add_flags(
                    *to,
                    &words.iter().map(|&word| command.text_of(word).to_owned()).collect::<Vec<_>>(),
                )?
            }
            Request::AddLibrary { step, library, .. } => {
                self.add_library(self.target(*step)?, &self.in_language_of(*step, library))
            }
            Request::AddLibraryFolder { step, folder } => {
                vec![self.library_folder(self.target(*step)?, *folder)]
            }
            Request::AddIncludeFolder { step, folder } => self.add_include_folder(*step, *folder)?,
            Request::WaitFor { step, maker } if self.target(*step) == self.target(*maker) => vec![Vec::new()],
            Request::WaitFor { step, maker } => self.add_input(*step, *maker)?,
            Request::AddInput { step, input, .. } => self.add_input(*step, *input)?,
            Request::AddSource { step, source, .. } | Request::AddModuleSource { step, source, .. } => {
                only(Change::Source { target: self.target(*step)?, path: *source })
            }
            Request::AddDeviceLink { link, inputs, .. } => self.add_device_link(*link, inputs)?,
            Request::MoveAfter { step, word, after } => self.order(*step, *after, *word)?,
            Request::MoveBefore { step, word, before } => self.order(*step, *word, *before)?,
            Request::InsertBefore { step, word, words } => {
                only(Change::Text(self.insert_before(*step, *word, words)?))
            }
            Request::ReplaceWord { step, word, text } => {
                only(Change::Text(self.replace_word(*step, *word, text)?))
            }
            Request::RemoveWords { step, words } => vec![texts(self.remove_words(*step, words)?)],
            Request::ChangeArchitecture { step, word, from, to } => {
                let written = self.change_architecture(*step, *word, *from, *to).map(texts);
                let chosen = to
                    .zip(self.target(*step))
                    .map(|(to, it)| vec![property(it, "CUDA_ARCHITECTURES", &to.to_string())]);
                written.or(chosen).into_iter().collect()
            }
            Request::LinkAs { step, language } => {
                only(property(self.target(*step)?, "LINKER_LANGUAGE", language_name(*language)))
            }
            Request::CompileAs { step, language } => {
                let (target, path) = (self.target(*step)?, plan.step(*step).compile()?.source);
                let mut changes =
                    vec![Change::SourceLanguage { target, path, language: language_name(*language) }];
                changes.extend(self.language_change(target, *language));
                vec![changes]
            }
            Request::EnableLanguage { source, language } => {
                let name = plan.faults.iter().find_map(|fault| match fault {
                    BuildFault::LanguageNotEnabled { source: listed, target, .. } if listed == source => {
                        Some(target)
                    }
                    _ => None,
                });
                only(self.language_change(self.project.target_named(name?)?, *language)?)
            }
        })
    }

    fn language_change(&self, target: TargetId, language: Language) -> Option<Change> {
        let is_enabled = self.project.is_enabled_in(self.project.targets[target].directory, language);
        (!is_enabled).then(|| Change::Language { target, language: language_name(language) })
    }

    fn enable(&self, step: StepId, feature: Feature) -> Option<Ways> {
        let flags = |words: &[&str]| {
            self.add_flags(step, &words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>())
        };

        let target = self.target(step);
        match (feature, self.is_custom(step)) {
            // CUDA's property does nothing for HIP, which has none of its own.
            (Feature::Rdc, _) if self.language_of(step) == Some(Language::Hip) => flags(&["-fgpu-rdc"]),
            (Feature::Rdc, true) => match target.filter(|&target| self.is_legacy(target)) {
                Some(target) => Some(only(Change::Preparation {
                    target,
                    command: "set",
                    arguments: format!("{SEPARABLE} ON"),
                })),
                None => flags(&["-rdc=true"]),
            },
            (Feature::Pic, true) => flags(&["-Xcompiler", "-fPIC"]),
            (Feature::Rdc, false) => Some(only(property(target?, SEPARABLE, "ON"))),
            (Feature::Pic, false) => Some(only(property(target?, "POSITION_INDEPENDENT_CODE", "ON"))),
            (Feature::OpenMp, _) => {
                let language = language_name(
                    self.language_of(step).filter(|&it| !it.is_for_gpu()).unwrap_or(Language::Cxx),
                );
                let imported = self.imported(target?, "OpenMP", &format!("OpenMP::OpenMP_{language}"));
                Some([vec![imported], flags(&["-fopenmp"])?].concat())
            }
        }
    }

    fn language_of(&self, step: StepId) -> Option<Language> {
        let step = self.build.plan.step(step);
        step.compile().map(|compile| compile.config.language).or(step.link().map(|link| link.driver.language))
    }

    fn add_flags(&self, step: StepId, words: &[String]) -> Option<Ways> {
        let target = self.target(step);
        if self.is_custom(step) {
            let arguments =
                || words.iter().map(|word| super::style::quoted(word)).collect::<Vec<_>>().join(" ");
            return Some(only(match target.filter(|&target| self.is_legacy(target)) {
                Some(target) => Change::Preparation {
                    target,
                    command: "list",
                    arguments: format!("APPEND CUDA_NVCC_FLAGS {}", arguments()),
                },
                None => Change::Text(self.insert_before(step, 1, words)?),
            }));
        }

        let target = target?;
        let requirement = |command, item: String| Change::Requirement { target, command, item };
        let option =
            if words.len() > 1 { format!("SHELL:{}", words.join(" ")) } else { words.first()?.clone() };
        let within = |condition: &str| format!("$<{condition}:{}>", option.replace('>', "$<ANGLE-R>"));
        Some(match &self.build.plan.step(step).action {
            Action::Compile(compile) => {
                let language = compile.config.language;
                if let Some(folder) = option.strip_prefix("-I") {
                    let of_mpi = self.toolchain.mpi_of_folder(FilePath::new(folder));
                    let name = language_name(if language.is_for_gpu() { Language::Cxx } else { language });
                    return Some(match of_mpi {
                        Some(_) => vec![self.imported(target, "MPI", &format!("MPI::MPI_{name}"))],
                        None => only(requirement("target_include_directories", folder.into())),
                    });
                }
                if let Some(year) = option.strip_prefix("-std=c++").or(option.strip_prefix("-std=gnu++")) {
                    let prefix = language_name(language).to_ascii_lowercase();
                    return Some(only(requirement(
                        "target_compile_features",
                        format!("{prefix}_std_{year}"),
                    )));
                }
                only(match option.strip_prefix("-D") {
                    Some(definition) => requirement("target_compile_definitions", definition.into()),
                    None if self.project.languages.len() == 1 => {
                        requirement("target_compile_options", option.clone())
                    }
                    None => requirement(
                        "target_compile_options",
                        within(&format!("$<COMPILE_LANGUAGE:{}>", language_name(language))),
                    ),
                })
            }
            Action::DeviceLink(_) => only(requirement("target_link_options", within("DEVICE_LINK"))),
            _ if option.starts_with("-l") => only(Change::Library { target, item: option, package: None }),
            _ => only(requirement("target_link_options", option)),
        })
    }

    fn add_include_folder(&self, step: StepId, folder: FilePath) -> Option<Ways> {
        let target = self.target(step).filter(|_| !self.is_custom(step))?;
        let directory = self.project.targets[target].directory;
        let (here, top) = (&self.project.directories[directory], &self.project.directories[0]);
        let add =
            |item: String| vec![Change::Requirement { target, command: "target_include_directories", item }];

        let mut ways = Vec::new();
        for variable in
            ["CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES", "CUDA_INCLUDE_DIRS", "CUDAToolkit_INCLUDE_DIRS"]
        {
            if !self.project.variable_text(directory, variable).is_empty()
                && self.toolchain.is_toolkit_folder(folder)
            {
                ways.push(add(format!("${{{variable}}}")));
            }
        }
        if self.toolchain.is_toolkit_folder(folder) {
            ways.push(self.imported(target, "CUDAToolkit", "CUDA::toolkit"));
            return Some(ways);
        }

        let homes = [
            ("CMAKE_BINARY_DIR", top.binary),
            ("CMAKE_CURRENT_SOURCE_DIR", here.source),
            ("CMAKE_SOURCE_DIR", top.source),
        ];
        let written = match homes.into_iter().find(|(_, home)| folder.is_within(*home)) {
            Some((variable, home)) if folder == home => format!("${{{variable}}}"),
            Some((variable, home)) => format!("${{{variable}}}/{}", folder.relative_to(home)),
            None => folder.to_string(),
        };
        Some(vec![add(written)])
    }

    /// Links an imported target. Those of MPI and OpenMP exist only for the languages that are enabled.
    fn imported(&self, target: TargetId, package: &str, item: &str) -> Vec<Change> {
        let directory = self.project.targets[target].directory;
        let language = item
            .rsplit('_')
            .next()
            .and_then(language_named)
            .filter(|&it| !self.project.is_enabled_in(directory, it));

        if language == Some(Language::C) && self.project.is_enabled_in(directory, Language::Cxx) {
            return self.imported(target, package, &format!("{item}XX"));
        }

        let library = Change::Library { target, item: item.into(), package: Some(package.into()) };
        language
            .and_then(|language| self.language_change(target, language))
            .into_iter()
            .chain([library])
            .collect()
    }

    /// MPI's target for C++ holds that for C, and is the one that a C++ project links.
    fn in_language_of(&self, step: StepId, library: &LibraryRequest) -> LibraryRequest {
        let mut library = library.clone();
        let is_cxx = matches!(self.language_of(step), Some(Language::Cxx | Language::Cuda))
            && self.project.languages.contains(&Language::Cxx);
        if let Some((_, item)) = library.cmake.as_mut().filter(|(_, item)| is_cxx && item == "MPI::MPI_C") {
            *item += "XX";
        }
        library
    }

    fn add_library(&self, target: TargetId, library: &LibraryRequest) -> Ways {
        let directory = self.project.targets[target].directory;
        let is_set = |name: &str| self.project.variable(directory, name).is_some();
        let plain = |item: String| Change::Library { target, item, package: None };

        // The variables that FindCUDA documents.
        let variable = match library.name.as_str() {
            "cudart" | "cudart_static" => "CUDA_LIBRARIES".to_owned(),
            "cublas" | "cufft" => format!("CUDA_{}_LIBRARIES", library.name.to_uppercase()),
            "cuda" => "CUDA_CUDA_LIBRARY".to_owned(),
            name => format!("CUDA_{name}_LIBRARY"),
        };

        let mut ways = Vec::new();
        if is_set("CUDA_FOUND") && !is_set("CUDAToolkit_FOUND") && is_set(&variable) {
            ways.push(vec![plain(format!("${{{variable}}}"))]);
        }
        ways.extend(library.cmake.iter().map(|(package, item)| self.imported(target, package, item)));
        let folder = library.folder.map(|folder| self.library_folder(target, folder)).unwrap_or_default();
        ways.push([folder, vec![plain(library.name.clone())]].concat());
        ways
    }

    fn add_input(&self, step: StepId, input: StepId) -> Option<Ways> {
        let (target, owner) = (self.target(step)?, self.target(input)?);
        let library = |target| Change::Library {
            target,
            item: self.project.targets[owner].name.to_string(),
            package: None,
        };
        match (&self.build.plan.step(input).action, self.project.targets[owner].kind) {
            (Action::DeviceLink(_), _) => self.add_device_link(step, &[]),
            (Action::Compile(compile), Kind::Executable) => {
                Some(only(Change::Source { target, path: compile.source }))
            }
            _ => (owner != target).then(|| only(library(target))),
        }
    }

    /// `first` needs `second`. Between targets that is a dependency to declare; else `second` is named again.
    fn order(&self, step: StepId, first: WordIndex, second: WordIndex) -> Option<Ways> {
        let link = self.build.plan.step(step);
        let made_by = |word| link.inputs().iter().find(|input| input.word == Some(word))?.made_by;
        let is_device_link =
            |maker: StepId| matches!(self.build.plan.step(maker).action, Action::DeviceLink(_));
        if made_by(first).is_some_and(is_device_link) {
            return self.add_device_link(step, &[]);
        }

        let archive = |word| {
            self.target(made_by(word)?)
                .filter(|&it| matches!(self.project.targets[it].kind, Kind::Static | Kind::Shared))
        };

        let users =
            archive(first).into_iter().chain(self.target(step)).filter(|&it| Some(it) != archive(second));
        let text = link.command.text_of(second);
        let item = match archive(second) {
            Some(own) => self.project.targets[own].name.to_string(),
            // The path is this machine's, so the library is named by what gave that path.
            None if text.starts_with('/') => self.as_written(step, second)?,
            None => text.strip_prefix("-l").unwrap_or(text).to_owned(),
        };
        Some(
            users.map(|target| vec![Change::Library { target, item: item.clone(), package: None }]).collect(),
        )
    }

    /// The imported target or the variable by which a link got a library's path, or else the path as it is written.
    fn as_written(&self, step: StepId, word: WordIndex) -> Option<String> {
        let word = self.build.plan.step(step).command.words.get(word)?;
        let is_its_target = |target: &&Target| {
            target.imported && target.imported_location("").is_some_and(|path| path.as_str() == word.as_str())
        };
        if let Some(target) = self.project.targets.iter().find(is_its_target) {
            return Some(target.name.to_string());
        }

        let holds_it =
            |variable: &str| self.project.variable_text(0, variable).split(';').any(|it| it == word.as_str());
        let mut hops = word.pieces.iter().flat_map(|piece| piece.hops()).filter(|hop| hop.used_at.is_some());
        if let Some(hop) = hops.find(|hop| holds_it(&hop.variable)) {
            return Some(format!("${{{}}}", hop.variable));
        }

        let span = word.span()?;
        let written = self.reader.read(span.file).ok()?.slice(span).to_owned();
        (!written.contains('(')).then_some(written)
    }

    /// CMake gives a device link to a program or library that links a separable archive. That goes wrong where an
    /// archive in the middle takes it, where the code is in an object library or relocatable only by a flag, and
    /// where the program's directory has no CUDA.
    fn add_device_link(&self, link: StepId, inputs: &[StepId]) -> Option<Ways> {
        let program = self.target(link)?;
        let plan = &self.build.plan;
        let is_cuda =
            |step: StepId| plan.step(step).compile().is_some_and(|it| it.config.language == Language::Cuda);
        let linked =
            plan.step(link).inputs().iter().filter_map(|input| input.made_by).chain(inputs.iter().copied());

        let archives = linked.filter(|&step| matches!(plan.step(step).action, Action::Archive(_)));
        let (mut with_cuda, mut without) = (Vec::new(), Vec::new());
        for archive in archives {
            let has_cuda =
                plan.step(archive).inputs().iter().filter_map(|member| member.made_by).any(is_cuda);
            if has_cuda { &mut with_cuda } else { &mut without }.extend(self.target(archive));
        }

        let has_cuda = |target: TargetId| {
            self.project.is_enabled_in(self.project.targets[target].directory, Language::Cuda)
        };

        let middle =
            without.into_iter().filter(|&archive| has_cuda(archive) && self.reaches(archive, &with_cuda));
        let middle: Vec<_> = middle.map(|archive| property(archive, RESOLVE, "OFF")).collect();
        let mut ways = Vec::new();
        if !middle.is_empty()
            || self.asks(|request| matches!(request, Request::Enable { feature: Feature::Rdc, .. }))
        {
            ways.push(middle.clone());
        }

        if self.is_legacy(program) {
            ways.push(vec![Change::Preparation {
                target: program,
                command: "set",
                arguments: format!("{SEPARABLE} ON"),
            }]);
        }

        if has_cuda(program) {
            ways.push([middle.clone(), vec![property(program, RESOLVE, "ON")]].concat());
        }

        ways.push(with_cuda.into_iter().map(|archive| property(archive, RESOLVE, "ON")).collect());
        ways.extend(
            self.language_change(program, Language::Cuda).map(|enabled| [middle, vec![enabled]].concat()),
        );
        Some(ways)
    }

    /// Whether a target names one of `wanted` among its libraries, or theirs, under any condition.
    fn reaches(&self, from: TargetId, wanted: &[TargetId]) -> bool {
        let mut seen = indexmap::IndexSet::from([from]);
        let mut next = 0;
        while let Some(&target) = seen.get_index(next) {
            next += 1;
            let lists = ["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"]
                .map(|it| self.project.targets[target].properties.text(it));
            let items = lists.iter().flat_map(|list| list.split([';', '>']));
            seen.extend(items.filter_map(|item| {
                self.project.target_named(item).or_else(|| self.project.target_named(item.split_once(':')?.1))
            }));
        }
        wanted.iter().any(|target| seen.contains(target))
    }
}
