//! `module`, Lmod's `ml`, and `spack load`. No module file is read: its name says what it supplies.

use super::Status;
use super::dispatch::Call;
use super::run::Shell;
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
            "purge" | "reset" | "restore" | "clear" => self.scope.modules().clear(),
            "swap" | "switch" | "sw" => {
                names.iter().for_each(|name| self.unload(name.as_str()));
                names.last().into_iter().for_each(|name| self.load(name));
            }
            "list" | "avail" | "av" | "use" | "unuse" | "show" | "spider" | "save" => {}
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
        self.scope.modules().push(word);
    }

    fn unload(&mut self, name: &str) {
        self.scope.modules().retain(|loaded| loaded.text != name && without_version(loaded.as_str()) != name);
    }
}
