//! The linker's own options, and its state along the line.

use std::sync::{Arc, LazyLock};

use forelink_model::{
    Command, FilePath, FlagFault, FlagFaultKind, Gap, GapKind, Input, InputMode, InputName, Language,
    LinkerKind, Name, WordIndex,
};
use serde::Deserialize;

use super::invocation::{Invocation, Phase};
use super::{Argument, Interpretation, host};
use crate::knowledge::{Source, Words, parse};
use crate::{Place, Toolchain};

static LINKERS: LazyLock<Linkers> = LazyLock::new(|| parse(include_str!("../../data/linkers.toml")));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Linkers {
    #[serde(rename = "source")]
    _source: Source,
    take_values: Words,
    linker: Vec<Linker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Linker {
    names: Words,
    kind: LinkerKind,
    /// The options of GNU ld that stop it, and what it then prints.
    #[serde(default)]
    refuses: Words,
    #[serde(default)]
    says: String,
}

#[derive(Debug, Default)]
pub struct LinkLine {
    pub inputs: Vec<Input>,
    pub folders: Vec<(FilePath, Option<WordIndex>)>,
    /// Why the build machine may search more folders.
    pub open: Option<Arc<Gap>>,
    pub mode: InputMode,
    saved_modes: Vec<InputMode>,
    groups: u16,
    depth: u16,
    /// An option whose value is the next thing that reaches the linker.
    pending: Option<&'static str>,
    pub output: Option<FilePath>,
    pub linker: LinkerKind,
    pub shared: bool,
    pub relocatable: bool,
    pub gc_sections: bool,
    pub forbids_undefined: bool,
    pub ignores_undefined: bool,
    /// `None` leaves it to the linker.
    pub allows_shlib_undefined: Option<bool>,
    pub allows_multiple_definitions: bool,
    pub exports_all: bool,
    pub has_own_entry: bool,
    pub forced_undefined: Vec<Name>,
    pub forced_defined: Vec<Name>,
    pub version_scripts: Vec<(FilePath, Option<WordIndex>)>,
    pub loading: forelink_model::Loading,
    /// The options without a value, since the linker that gets them may be chosen later on the line.
    switches: Vec<Argument>,
}

impl LinkLine {
    pub fn push(&mut self, named: InputName, word: Option<WordIndex>) {
        self.inputs.push(Input { named, word, made_by: None, mode: self.mode });
    }

    pub fn library(&mut self, name: Argument, command: &Command) {
        self.push(
            name.unknown(command).map_or_else(|| InputName::Library(name.text.into()), InputName::Unknown),
            name.word,
        );
    }

    pub fn folder(&mut self, folder: Argument, command: &Command) {
        self.note_open(folder, command);
        if folder.unknown(command).is_none() {
            self.folders.push((command.folder.join(folder.text), folder.word));
        }
    }

    /// Takes note of a word that may lead somewhere else on the build machine.
    fn note_open(&mut self, argument: Argument, command: &Command) {
        let unset = || {
            let variable = argument.source(command)?.unset_variable()?;
            let message = format!("`{variable}` has no value here");
            Some(
                Gap::new(GapKind::UnsetVariable, variable, command.span_of(argument.word?), message)
                    .settled_by(format!("set it with -D {variable}=..."))
                    .likely()
                    .shared(),
            )
        };
        self.open = self.open.take().or_else(|| argument.unknown(command)).or_else(unset);
    }

    pub fn start_group(&mut self) {
        if self.depth == 0 {
            self.groups = self.groups.saturating_add(1);
            self.mode.group = Some(self.groups);
        }
        self.depth = self.depth.saturating_add(1);
    }

    pub fn end_group(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.mode.group = self.mode.group.filter(|_| self.depth > 0);
    }

    pub fn awaits_value(&self) -> bool {
        self.pending.is_some()
    }

    /// The first option that stops the chosen linker.
    pub fn refusal(&self, command: &Command) -> Option<FlagFault> {
        let linker = LINKERS.linker.iter().find(|linker| linker.kind == self.linker)?;
        // A driver's default linker may differ from release to release.
        command.position(|word| linker.names.each().any(|name| word.ends_with(name)))?;

        let option =
            self.switches.iter().find(|option| linker.refuses.has(option.text.trim_start_matches('-')))?;
        Some(FlagFault {
            word: option.word?,
            kind: FlagFaultKind::Rejected { corrected: None },
            toolchain_says: linker.says.replace("{option}", option.text),
        })
    }

    /// One argument as the linker gets it.
    pub fn take(&mut self, argument: Argument, command: &Command) {
        let text = argument.text;
        if let Some(option) = self.pending.take() {
            return self.take_value(option, argument, command);
        }
        if !text.starts_with('-') {
            if let Some(gap) = argument.unknown(command) {
                self.note_open(argument, command);
                return self.push(InputName::Unknown(gap), argument.word);
            }
            return if text.is_empty() {
            } else {
                self.push(InputName::Path(command.folder.join(text)), argument.word)
            };
        }

        let option = text.trim_start_matches('-');
        let joined = text.strip_prefix('-').and_then(|rest| rest.split_at_checked(1));
        match option.split_once('=') {
            Some((option, value)) if LINKERS.take_values.has(option) => {
                self.take_value(option, argument.part(value), command)
            }
            _ if LINKERS.take_values.has(option) => self.pending = Some(option),
            _ if self.take_switch(option) => self.switches.push(argument),
            _ => {
                if let Some((option @ ("l" | "L" | "z" | "T" | "R"), value)) = joined {
                    self.take_value(option, argument.part(value), command);
                }
            }
        }
    }

    fn take_value(&mut self, option: &str, value: Argument, command: &Command) {
        match (option, value.text) {
            ("l" | "library", _) => self.library(value, command),
            ("L" | "library-path", _) => self.folder(value, command),
            ("u" | "undefined" | "require-defined", name) if name != "dynamic_lookup" => {
                self.forced_undefined.push(name.into())
            }
            ("defsym", text) => self.forced_defined.extend(text.split('=').next().map(Name::from)),
            ("wrap", name) => {
                self.forced_defined.extend([Name::from(name), Name::from(&format!("__real_{name}"))])
            }
            ("z", "defs") => self.forbids_undefined = true,
            ("z", "undefs") | ("unresolved-symbols", "ignore-all" | "ignore-in-object-files") => {
                self.ignores_undefined = true
            }
            ("z", "muldefs") => self.allows_multiple_definitions = true,
            ("unresolved-symbols", "ignore-in-shared-libs") => self.allows_shlib_undefined = Some(true),
            ("version-script", path) => self.version_scripts.push((command.folder.join(path), value.word)),
            ("rpath" | "R", list) => self.loading.run_path.push((list.into(), value.word)),
            ("soname" | "h", name) => self.loading.soname = Some((name.into(), value.word)),
            ("dynamic-list" | "export-dynamic-symbol", _) => self.loading.exports_some = true,
            ("o" | "output", path) => self.output = Some(command.folder.join(path)),
            ("T" | "script", path) if !path.contains('=') => {
                let span = value.word.map_or(command.span, |word| command.span_of(word));
                let message = format!(
                    "the linker script `{path}` is not read, so the symbols that it defines are unknown"
                );
                self.push(
                    InputName::Unknown(
                        Gap::new(GapKind::NotModelled, "linker script", span, message).likely().shared(),
                    ),
                    value.word,
                );
            }
            _ => {}
        }
    }

    fn take_switch(&mut self, option: &str) -> bool {
        match option {
            "as-needed" | "no-as-needed" => self.mode.as_needed = option == "as-needed",
            "whole-archive" | "no-whole-archive" => self.mode.whole_archive = option == "whole-archive",
            "Bstatic" | "static" | "dn" | "non_shared" => self.mode.static_only = true,
            "Bdynamic" | "dy" | "call_shared" => self.mode.static_only = false,
            "start-group" | "(" => self.start_group(),
            "end-group" | ")" => self.end_group(),
            "start-lib" => {
                self.mode.lazy = true;
                self.start_group();
            }
            "end-lib" => {
                self.mode.lazy = false;
                self.end_group();
            }
            "copy-dt-needed-entries" | "add-needed" => self.mode.copies_needed = true,
            "no-copy-dt-needed-entries" | "no-add-needed" => self.mode.copies_needed = false,
            "push-state" => self.saved_modes.push(self.mode),
            "pop-state" => {
                let saved = self.saved_modes.pop().unwrap_or(self.mode);
                self.mode = InputMode { group: self.mode.group, host_only: self.mode.host_only, ..saved };
            }
            "shared" | "Bshareable" => self.shared = true,
            "r" | "i" | "relocatable" | "Ur" => self.relocatable = true,
            "gc-sections" | "no-gc-sections" => self.gc_sections = option == "gc-sections",
            "no-undefined" => self.forbids_undefined = true,
            "warn-unresolved-symbols" | "noinhibit-exec" => self.ignores_undefined = true,
            "allow-shlib-undefined" | "no-allow-shlib-undefined" => {
                self.allows_shlib_undefined = Some(option.starts_with('a'))
            }
            "allow-multiple-definition" => self.allows_multiple_definitions = true,
            "enable-new-dtags" | "disable-new-dtags" => self.loading.is_inherited = option.starts_with('d'),
            "export-dynamic" | "E" => self.exports_all = true,
            _ => return false,
        }
        true
    }
}

/// By a program, a folder or the value of `-fuse-ld`: `ld.lld-15`, `/usr/libexec/mold`. `None` for GNU ld.
pub fn linker_named(name: &str) -> Option<LinkerKind> {
    let unversioned = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
    let last = unversioned.rsplit(['/', '.', '-', '=']).next()?;
    LINKERS.linker.iter().find(|linker| linker.names.has(last)).map(|linker| linker.kind)
}

/// `ld` itself, which adds no library and no start-up code.
pub fn interpret(
    toolchain: &Toolchain,
    command: &Arc<Command>,
    place: Place,
    arguments: Vec<Argument>,
) -> Interpretation {
    let name = command.text_of(0).rsplit('/').next().unwrap_or("ld");
    let mut compiler = toolchain.absent_compiler(name, "gcc".into(), Language::C);
    (compiler.as_needed, compiler.is_installed) = (false, true);
    let mut invocation = Invocation::new(toolchain, command, place, Arc::new(compiler));

    // `-b binary` makes symbols out of a file's name.
    let embeds_data = arguments.iter().any(|argument| argument.text.ends_with("binary"));
    for argument in arguments {
        host::pass_to_linker(&mut invocation, argument);
    }
    // Nothing here was passed through a driver.
    for input in &mut invocation.line.inputs {
        input.mode.host_only = false;
    }
    invocation.line.linker = linker_named(name).unwrap_or_default();
    invocation.line.has_own_entry = true;
    invocation.adds_runtime = false;
    invocation.output = invocation.line.output;
    if embeds_data {
        invocation.phase = Phase::Text;
    }
    invocation.finish()
}
