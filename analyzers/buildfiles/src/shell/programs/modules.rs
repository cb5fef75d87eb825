//! `module`, Lmod's `ml`, and `spack load`. Where no modulefile can be read, the name says what it supplies.

use forelink_model::Word;

use super::modulefile::{self, Effect};
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;
use crate::traced::Traced;

/// `openmpi` of `openmpi/4.1.5`.
fn without_version(module: &str) -> &str {
    let versioned = module
        .rsplit_once(['/', '@'])
        .filter(|(_, version)| version.starts_with(|first: char| first.is_ascii_digit()));
    versioned.map_or(module, |(name, _)| name)
}

impl Shell<'_, '_> {
    pub fn module(&mut self, call: Call) -> Option<Status> {
        let is_option = |word: &&Traced| {
            word.as_str().starts_with("--") || (word.as_str().starts_with('-') && word.len() == 2)
        };

        let words: Vec<_> = call.arguments().iter().filter(|word| !is_option(word)).collect();
        let Some((verb, names)) = words.split_first() else { return Some(Status::SUCCESS) };
        match verb.as_str() {
            "load" | "add" | "try-load" | "try-add" => names.iter().for_each(|name| self.load(name)),
            "unload" | "rm" | "del" | "remove" => names.iter().for_each(|name| self.unload(name.as_str())),
            _ if call.program() == "spack" => return None,
            "purge" | "reset" | "restore" | "clear" => self.unload_where(|_| true),
            "swap" | "switch" | "sw" => {
                names.iter().for_each(|name| self.unload(name.as_str()));
                names.last().into_iter().for_each(|name| self.load(name));
            }
            "use" => names.iter().for_each(|name| {
                self.edit_list("MODULEPATH", &Traced::outside(self.path(name).as_str()), Some(true))
            }),
            "list" | "avail" | "av" | "unuse" | "show" | "spider" | "save" => {}
            _ if call.program() == "ml" => {
                for word in words {
                    match word.as_str().strip_prefix('-') {
                        Some(name) => self.unload(name),
                        None => self.load(word),
                    }
                }
            }
            _ => {}
        }
        Some(Status::SUCCESS)
    }

    /// It takes the place of any other version of itself.
    pub fn load(&mut self, module: &Traced) {
        self.unload(without_version(module.as_str()));
        let word = module.clone().doubted(self.doubt.as_ref()).to_word();
        self.scope.modules().push(word.clone());
        self.apply(&word, true);
    }

    fn unload(&mut self, name: &str) {
        self.unload_where(|loaded| loaded == name || without_version(loaded) == name);
    }

    fn unload_where(&mut self, is_meant: impl Fn(&str) -> bool) {
        let gone: Vec<_> = self.scope.modules().extract_if(.., |loaded| is_meant(loaded.as_str())).collect();
        gone.iter().for_each(|module| self.apply(module, false));
    }

    /// What the first file of a module does, where all of it is understood.
    fn effects_of(&self, module: &str) -> Option<Vec<Effect>> {
        let folders = self.scope.text("MODULEPATH")?;
        let folders = folders.as_str().split(':').filter(|folder| !folder.is_empty());
        let mut paths = folders.flat_map(|folder| {
            ["", ".lua"].map(|end| self.scope.folder.join(&format!("{folder}/{module}{end}")))
        });
        let (path, text) = paths.find_map(|path| match self.is_foreign(path) {
            true => Some((path, self.recorder.toolchain.modulefile(path)?)),
            false => Some((path, self.recorder.read(path).ok()?.as_str().to_owned())),
        })?;
        modulefile::effects(path, &text)
    }

    /// Does what a modulefile says, or undoes it. `LOADEDMODULES` lists the modules that were read.
    fn apply(&mut self, module: &Word, is_loading: bool) {
        let Some(effects) = self.effects_of(module.as_str()) else { return };
        let span = module.span().unwrap_or(self.line);
        let value = |text: &str| Traced::computed(text, span).doubted(module.doubt.as_ref());

        self.edit_list("LOADEDMODULES", &value(module.as_str()), is_loading.then_some(false));
        for effect in effects {
            match effect {
                Effect::Prepend(name, entry) => {
                    self.edit_list(&name, &value(&entry), is_loading.then_some(true))
                }
                Effect::Append(name, entry) => {
                    self.edit_list(&name, &value(&entry), is_loading.then_some(false))
                }
                Effect::Set(name, text) if is_loading => self.export(&name, value(&text)),
                Effect::Set(name, _) => self.scope.restore(name.as_str().into(), None),
                Effect::Load(other) => {
                    let is_loaded = self
                        .scope
                        .modules()
                        .iter()
                        .any(|it| without_version(it.as_str()) == without_version(&other));
                    if is_loading && !is_loaded {
                        self.load(&value(&other));
                    }
                }
            }
        }
    }

    /// Puts an entry first or last in a list such as `PATH`. With `None` it takes it out.
    fn edit_list(&mut self, name: &str, entry: &Traced, is_first: Option<bool>) {
        let list = self.scope.text(name).unwrap_or_default();
        let others = list.as_str().split(':').filter(|it| !it.is_empty() && *it != entry.as_str());
        let mut entries: Vec<_> = others.map(|it| list.slice_of(it)).collect();
        if let Some(is_first) = is_first {
            entries.insert(if is_first { 0 } else { entries.len() }, entry.clone());
        }
        self.export(name, Traced::join(entries, ":"));
    }

    fn export(&mut self, name: &str, value: Traced) {
        self.scope.set(name, value, None);
        self.scope.change(name.into()).is_exported = true;
    }
}
