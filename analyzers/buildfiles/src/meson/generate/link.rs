//! Archives and links.

use forelink_model::{Doubt, Language};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Generator, flag, flags_variable, for_nvcc};
use crate::meson::functions::objects_of;
use crate::meson::project::LANGUAGES;
use crate::recorder::Recorder;
use crate::targets::{Graph, Kind, Requirement, TargetId};
use crate::traced::Traced;

fn is_library(word: &Traced) -> bool {
    let text = word.as_str();
    let is_file =
        !text.starts_with('-') && (text.ends_with(".a") || text.ends_with(".so") || text.contains(".so."));
    is_file || text.starts_with("-l") || text.starts_with("-Wl,-l") || text.starts_with('‹')
}

impl Generator<'_> {
    pub(super) fn link(&self, recorder: &mut Recorder) {
        let target = self.target;
        let output = flag(target.file.relative_to(self.setup.build));
        let mut objects = [target.usage.objects.clone(), objects_of(target, &target.usage.sources)].concat();
        let mut seen = FxHashSet::default();
        objects.retain(|object| object.is_empty() || seen.insert(object.as_str().to_owned()));

        if target.kind == Kind::Static {
            recorder.remove(target.file);
            return self.record(recorder, &[vec![flag("ar"), flag("csrD"), output], objects].concat());
        }

        let linker = self.linker();
        let (generated, objects): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|it| is_library(it) && it.unknown_gap().is_none());
        let mut flags = self.link_flags(recorder, linker);
        flags.extend(self.libraries(linker));
        flags.extend(target.link_arguments.iter().cloned());
        flags.extend(self.project.requirements(self.id, Requirement::LinkOptions));
        flags.extend(generated);
        flags.extend(self.runtimes(linker));

        let flags =
            if linker == Language::Cuda { flags.iter().map(for_nvcc).collect() } else { grouped(flags) };
        self.record(
            recorder,
            &[self.compiler_words(linker), vec![flag("-o"), output], objects, flags].concat(),
        );
    }

    fn languages(&self) -> Vec<Language> {
        let mut languages = [self.target.languages.as_slice(), &self.target.usage.languages].concat();
        languages.retain(|language| self.project.compilers.contains_key(language));
        languages
    }

    fn linker(&self) -> Language {
        let languages = self.languages();
        let mut in_order = LANGUAGES.iter().map(|(_, language)| *language);
        let own = in_order.clone().find(|language| languages.contains(language));
        let any = || in_order.rfind(|language| self.project.compilers.contains_key(language));
        self.target
            .link_language
            .filter(|it| self.project.compilers.contains_key(it))
            .or(own)
            .or_else(any)
            .unwrap_or(Language::C)
    }

    /// With `link_language`, Meson adds no other language's runtime.
    fn runtimes(&self, linker: Language) -> Vec<Traced> {
        let mut languages = self.languages();
        languages
            .retain(|&language| language != linker && (language, linker) != (Language::Cxx, Language::Cuda));
        languages.sort();
        languages.dedup();

        let languages = self.target.link_language.map_or(languages, |language| vec![language]);
        let compilers = languages.iter().filter_map(|language| self.project.compilers.get(language));
        compilers.flat_map(|compiler| compiler.runtime(self.target.call.span)).collect()
    }

    fn link_flags(&self, recorder: &mut Recorder, linker: Language) -> Vec<Traced> {
        let target = self.target;
        let mut flags = Vec::new();
        if linker != Language::Cuda {
            flags.extend((self.setting("b_lto") == "true").then(|| flag("-flto")));
            flags.extend((self.setting("b_asneeded") == "true").then(|| flag("-Wl,--as-needed")));
            if target.kind == Kind::Module {
                flags.push(flag("-Wl,--allow-shlib-undefined"));
            } else if self.setting("b_lundef") == "true" {
                flags.push(flag("-Wl,--no-undefined"));
            }
        }

        if target.kind == Kind::Executable {
            flags.extend(target.exports_symbols.then(|| flag("-Wl,-export-dynamic")));
        } else {
            flags.extend([flag("-shared"), flag("-fPIC")]);
        }

        for arguments in [&self.project.packages[target.package].arguments, &self.project.global_arguments] {
            flags.extend(arguments.get(&linker).into_iter().flat_map(|own| own.link.iter().cloned()));
        }
        flags.extend(self.user_flags(recorder, linker, "link_args", &["LDFLAGS", flags_variable(linker)]));
        flags
    }

    /// The project's own libraries: those that it names, and all that its archives need.
    fn libraries(&self, linker: Language) -> Vec<Traced> {
        let (mut whole, mut needed) = (Vec::new(), IndexMap::<TargetId, Traced>::new());
        let is_whole = |id| self.target.usage.libraries.iter().any(|link| link.is_whole && link.target == id);
        for link in &self.target.usage.libraries {
            for id in self.project.closure(vec![link.target]) {
                let file = self.project.targets[id].file.relative_to(self.setup.build);
                let word = Traced::computed(file, link.span)
                    .doubted(link.doubt.clone().map(Doubt::Assumed).as_ref());
                if needed.get(&id).is_none_or(|earlier| earlier.doubt().is_some()) {
                    needed.insert(id, word);
                }
            }
        }

        // Programs run from the build folder, so each has the folders of its shared libraries on its path.
        let mut words = Vec::new();
        let mut folders: Vec<_> = needed
            .keys()
            .map(|&id| &self.project.targets[id])
            .filter(|it| it.kind != Kind::Static)
            .map(|it| it.file.parent())
            .collect();
        folders.sort();
        folders.dedup();
        let option = if linker == Language::Cuda { "-Xlinker=-rpath," } else { "-Wl,-rpath," };
        words.extend(folders.iter().map(|folder| flag(format!("{option}{folder}"))));

        let mut others = Vec::new();
        for (id, word) in needed {
            if is_whole(id) { whole.push(word) } else { others.push(word) }
        }
        if !whole.is_empty() {
            words.extend(
                [vec![flag("-Wl,--whole-archive")], whole, vec![flag("-Wl,--no-whole-archive")]].concat(),
            );
        }
        words.extend(others);
        words
    }
}

/// Meson puts two or more libraries in one group, so their order does not matter, and names each once.
fn grouped(mut flags: Vec<Traced>) -> Vec<Traced> {
    let mut seen = FxHashSet::default();
    flags.retain(|word| !is_library(word) || word.doubt().is_some() || seen.insert(word.as_str().to_owned()));

    let has_group = flags.iter().any(|word| word.as_str().contains("--start-group"));
    if let (Some(first), Some(last)) = (flags.iter().position(is_library), flags.iter().rposition(is_library))
        && first < last
        && !has_group
    {
        flags.insert(last + 1, flag("-Wl,--end-group"));
        flags.insert(first, flag("-Wl,--start-group"));
    }
    flags
}
