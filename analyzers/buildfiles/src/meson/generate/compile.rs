//! Compile commands. Flags that only pick warnings are left out.

use std::collections::BTreeMap;

use forelink_model::{FilePath, Language, Vendor};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::{Generator, flag, flags_variable, for_nvcc};
use crate::meson::project::language_name;
use crate::recorder::Recorder;
use crate::targets::Kind;
use crate::traced::Traced;

impl Generator<'_> {
    pub(super) fn compile(&self, recorder: &mut Recorder) {
        let mut by_language = BTreeMap::new();
        for source in self.target.usage.sources.iter().filter(|source| source.unknown_gap().is_none()) {
            let path = FilePath::new(source.as_str());
            let Some(language) = Language::of(path) else { continue };

            let mut words =
                by_language.entry(language).or_insert_with(|| self.shared_words(recorder, language)).clone();
            let object = self.target.object_of(path).relative_to(self.setup.build);
            words.extend([flag("-o"), flag(object), flag("-c"), source.clone()]);
            self.record(recorder, &words);
        }
    }

    /// What all of the target's sources of one language are compiled with.
    fn shared_words(&self, recorder: &mut Recorder, language: Language) -> Vec<Traced> {
        let (target, is_cuda) = (self.target, language == Language::Cuda);
        let mut words = self.compiler_words(language);
        for flag in self.include_flags() {
            let folder = flag.as_str().strip_prefix("-I").map(FilePath::new);
            if let Some(folder) = folder.filter(|folder| folder.is_within(self.setup.build)) {
                recorder.make_folder(folder);
            }
            words.push(flag);
        }
        words.extend(self.option_flags(language));

        for arguments in [&self.project.packages[target.package].arguments, &self.project.global_arguments] {
            words
                .extend(arguments.get(&language).into_iter().flat_map(|flags| flags.compile.iter().cloned()));
        }
        let variables = [flags_variable(language), "CPPFLAGS"];
        let count = if matches!(language, Language::C | Language::Cxx) { 2 } else { 1 };
        words.extend(self.user_flags(recorder, language, "args", &variables[..count]));

        let pic =
            target.is_pic.then(|| flag(if target.kind == Kind::Executable { "-fPIE" } else { "-fPIC" }));
        let of_host = pic.iter().chain(&target.usage.flags.compile);
        words.extend(of_host.map(|word| if is_cuda { for_nvcc(word) } else { word.clone() }));
        words.extend(target.arguments.get(&language).into_iter().flatten().cloned());

        if let Some(compiler) =
            self.project.compilers.get(&language).filter(|_| language == Language::Fortran)
        {
            words
                .extend(compiler.module_folder_words(&target.private_folder().relative_to(self.setup.build)));
        }
        words.extend(self.project.assumed_macros.iter().cloned());
        words
    }

    fn include_flags(&self) -> Vec<Traced> {
        let target = self.target;
        let mut folders = self.module_folders();
        folders.insert(target.private_folder());
        if target.includes_own_folders {
            folders.extend([target.file.parent(), target.folder]);
        }

        // A generated header is found wherever it is written.
        let sources = target.usage.sources.iter().map(|source| FilePath::new(source.as_str()));
        folders.extend(sources.filter(|source| source.is_within(self.setup.build)).map(FilePath::parent));

        let mut flags: Vec<_> = folders.iter().map(|folder| flag(format!("-I{folder}"))).collect();
        let mut seen = FxHashSet::default();
        flags.extend(
            target.usage.includes.iter().filter(|it| it.is_empty() || seen.insert(it.as_str())).cloned(),
        );
        flags
    }

    /// Where the Fortran targets that this one is made from, however indirectly, write their modules.
    fn module_folders(&self) -> IndexSet<FilePath> {
        let mut reached = IndexSet::from([self.id]);
        let mut next = 0;
        while let Some(&id) = reached.get_index(next) {
            let usage = &self.project.targets[id].usage;
            reached
                .extend(usage.libraries.iter().map(|link| link.target).chain(usage.lenders.iter().copied()));
            next += 1;
        }

        let others = reached.iter().skip(1).map(|&id| &self.project.targets[id]);
        others
            .filter(|other| other.languages.contains(&Language::Fortran))
            .map(|other| other.private_folder())
            .collect()
    }

    /// What Meson's own options stand for.
    fn option_flags(&self, language: Language) -> Vec<Traced> {
        let is_cuda = language == Language::Cuda;
        let mut flags = Vec::new();
        if !is_cuda {
            flags.extend(self.target.hides_symbols.then(|| flag("-fvisibility=hidden")));
            flags.extend((self.setting("b_lto") == "true").then(|| flag("-flto")));
            flags.push(flag("-D_FILE_OFFSET_BITS=64"));
        }

        let is_release = matches!(self.setting("buildtype"), "release" | "plain");
        let drops_assertions =
            self.setting("b_ndebug") == "true" || self.setting("b_ndebug") == "if-release" && is_release;
        flags.extend(drops_assertions.then(|| flag("-DNDEBUG")));
        flags.extend(self.standard_flag(language));

        match self.setting("optimization") {
            "0" if is_cuda => flags.push(flag("-G")),
            "plain" => {}
            "g" | "s" if is_cuda => {}
            level => flags.push(flag(format!("-O{level}"))),
        }
        flags.extend((self.setting("debug") == "true").then(|| flag("-g")));
        flags
    }

    fn standard_flag(&self, language: Language) -> Option<Traced> {
        let name = format!("{}_std", language_name(language));
        let settings = &self.project.packages[self.target.package].settings;
        let value = self.target.overridden.get(&name).or(settings.get(&name))?;

        // Of several, the compiler takes the first that it knows.
        let first = crate::meson::options::list_in(&name, value)
            .into_iter()
            .next()
            .filter(|it| it.as_str() != "none")?;
        let vendor = self.project.compilers.get(&language)?.vendor;
        match (language, vendor) {
            (Language::Cuda, _) => Some(first.affixed("--std=", "")),
            (Language::Fortran, Vendor::Gnu) | (Language::C | Language::Cxx, _) => {
                Some(first.affixed("-std=", ""))
            }
            _ => None,
        }
    }
}
