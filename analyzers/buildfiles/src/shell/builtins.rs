//! The commands that change the shell itself.

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name};

use super::Status;
use super::dispatch::Call;
use super::grammar::syntax::{Assigned, Assignment, is_name};
use super::run::{BYTES_PER_UNIT, Flow, Jump, Shell};
use super::unset::unset_gap;
use super::variables::{Key, Value};
use crate::notes::ShellAssignment;
use crate::traced::Traced;

const NO_EFFECT: &[&str] = &[
    ":", "true", "alias", "unalias", "disown", "limit", "ranlib", "rehash", "sleep", "strip", "sync", "trap",
    "ulimit", "umask", "unlimit", "wait",
];

impl Shell<'_, '_> {
    /// `None` where the command is no builtin.
    pub fn builtin(&mut self, call: Call) -> Option<Flow> {
        let number = || call.arguments().first().and_then(|word| word.as_str().parse::<usize>().ok());
        let mut status = Status::SUCCESS;
        match call.program() {
            "false" => status = Status::FAILURE,
            "exit" | "return" => {
                self.status = number()
                    .map_or_else(|| self.status.clone(), |code| Status { code: code as u8, doubt: None });
                self.status.doubt =
                    self.status.doubt.take().or(self.doubt.as_ref().map(|doubt| doubt.gap().clone()));
                return Some(Err(if call.program() == "exit" { Jump::Exit } else { Jump::Return }));
            }
            "break" => return Some(Err(Jump::Break(number().unwrap_or(1)))),
            "continue" => return Some(Err(Jump::Continue(number().unwrap_or(1)))),
            "eval" => return Some(self.eval(call)),
            "source" | "." => return Some(self.source(call)),
            "cd" | "pushd" | "popd" | "chdir" => self.change_folder(call),
            "shift" => match self.scope.parameters.get(number().unwrap_or(1)..) {
                Some(rest) => self.scope.parameters = rest.to_vec(),
                None => status = Status::of(self.scope.parameters_are_open, None),
            },
            "set" => self.set_options(call.arguments()),
            "shopt" if call.texts().contains(&"nullglob") => {
                self.scope.drops_unmatched_globs = call.texts().contains(&"-s")
            }
            "shopt" => {}
            "unset" | "unsetenv" => call.texts().into_iter().for_each(|name| self.unset(name, call)),
            "setenv" => {
                let name = Name::from(call.arguments().first()?.as_str());
                let value = call.arguments().get(1).cloned().unwrap_or_default();
                self.scope.set(name, value.doubted(self.doubt.as_ref()), None);
                self.scope.change(name).is_exported = true;
            }
            "let" => {
                for expression in call.arguments() {
                    let (value, doubt) = self.calculate(expression, call.span);
                    status = Status::of(value != 0, doubt);
                }
            }
            "read" => status = self.read(call),
            "mapfile" | "readarray" => {
                let input = self.input.replace(Traced::default())?;
                let name = call.texts().pop().filter(|name| is_name(name)).unwrap_or("MAPFILE");
                self.set_array(name, input.as_str().lines().map(|line| input.slice_of(line)));
            }
            "getopts" => status = self.getopts(call)?,
            "module" | "ml" | "spack" => status = self.module(call)?,
            "which" | "hash" | "type" => status = self.which(call),
            "command" if matches!(call.texts().first(), Some(&("-v" | "-V"))) => status = self.which(call),
            name if NO_EFFECT.contains(&name) || name.ends_with("ranlib") => {}
            _ => return None,
        }
        self.status = status;
        Some(Ok(()))
    }

    pub fn assign(&mut self, assignment: &Assignment) {
        let Assignment { variable, value_span, appends, .. } = *assignment;
        let is_array = matches!(assignment.value, Assigned::Array(_));
        self.recorder.notes.assignments.insert(ShellAssignment {
            variable,
            value: value_span,
            is_array,
            appends,
        });

        match &assignment.value {
            Assigned::Scalar(phrase) => {
                // `A="$A more"` is an append: its earlier words keep their own assignments, and short trails.
                let is_known = self
                    .scope
                    .get(variable)
                    .is_none_or(|found| found.scalar().is_some() || found.doubt.is_none());
                let extends = is_known
                    && !appends
                    && assignment.index.is_none()
                    && variable != "PWD"
                    && phrase.parts.first().and_then(|part| part.variable()) == Some(variable);
                let mut phrase = std::borrow::Cow::Borrowed(phrase);
                if extends {
                    phrase.to_mut().parts.remove(0);
                }
                let text = self.expand_text(&phrase);
                let key = assignment.index.as_ref().map_or(Key::Index(0), |index| self.key(variable, index));
                if !appends && !extends && assignment.index.is_none() {
                    self.forget_value(variable);
                }
                self.store(assignment, key, text, appends || extends);
            }
            Assigned::Array(items) => {
                let mut values = Vec::new();
                for (key, phrase) in items {
                    match key {
                        Some(key) => values.push((Some(self.key(variable, key)), self.expand_text(phrase))),
                        None => values.extend(
                            self.expand_all(std::slice::from_ref(phrase))
                                .into_iter()
                                .map(|text| (None, text)),
                        ),
                    }
                }
                if !appends {
                    self.forget_value(variable);
                    self.scope.change(variable).items.clear();
                }
                for (key, text) in values {
                    let key = key.unwrap_or_else(|| Key::Index(self.scope.change(variable).next_index()));
                    self.store(assignment, key, text, false);
                }
            }
        }
    }

    fn store(&mut self, assignment: &Assignment, key: Key, text: Traced, appends: bool) {
        self.recorder.shell_work += text.len() / BYTES_PER_UNIT;
        let text = if text.runs().is_empty() { Traced::computed("", assignment.value_span) } else { text };
        let value = Value::new(text.assuming(self.doubt.as_ref()), Some(assignment.value_span));
        let variable = self.scope.change(assignment.variable);
        let is_inserted_before = matches!(key, Key::Index(index) if index < variable.next_index())
            && !variable.items.contains_key(&key);
        match variable.items.get_mut(&key).filter(|_| appends) {
            Some(earlier) => earlier.0.extend(value.0),
            None => drop(variable.items.insert(key, value)),
        }
        if is_inserted_before {
            variable.items.sort_keys();
        }
    }

    fn set_array(&mut self, name: &str, items: impl Iterator<Item = Traced>) {
        self.scope.change(name.into()).items =
            (0..).map(Key::Index).zip(items.map(|item| Value::new(item, None))).collect();
    }

    /// Runs `export`, `local` or one of their kin, if that is what the command is.
    pub fn declare(&mut self, call: Call, assignments: &[Assignment]) -> bool {
        let program = call.program();
        if !matches!(program, "export" | "local" | "declare" | "typeset" | "readonly") {
            return false;
        }

        let has = |flag| call.texts().iter().any(|text| text.starts_with('-') && text.contains(flag));
        let is_local = !matches!(program, "export" | "readonly") && !has('g');
        let named = call.arguments().iter().map(|word| match word.as_str().split_once('=') {
            Some((name, value)) => (name, Some(word.slice_of(value)), None),
            None => (word.as_str(), None, None),
        });

        let all = named.chain(
            assignments.iter().map(|assignment| (assignment.variable.as_str(), None, Some(assignment))),
        );

        for (name, value, assignment) in all.filter(|(name, ..)| is_name(name) && !has('f')) {
            let name = Name::from(name);
            if let Some(frame) = self.frames.last_mut().filter(|_| is_local) {
                frame.push((name, self.scope.get(name)));
                if assignment.is_none() {
                    self.scope.restore(name, None);
                }
            }
            let variable = self.scope.change(name);
            variable.is_associative |= has('A');
            variable.is_exported = !has('n') && (variable.is_exported || program == "export" || has('x'));
            if let Some(value) = value {
                self.scope.set(name, value.doubted(self.doubt.as_ref()), None);
            }
            assignment.into_iter().for_each(|assignment| self.assign(assignment));
        }
        self.status = Status::SUCCESS;
        true
    }

    fn unset(&mut self, name: &str, call: Call) {
        match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
            Some((array, key)) => {
                let key = key.parse().map_or_else(|_| Key::Text(key.to_owned()), Key::Index);
                self.scope.change(array.into()).items.shift_remove(&key);
            }
            None if call.texts().contains(&"-f") => drop(self.scope.functions.remove(&Name::from(name))),
            None => self.scope.restore(name.into(), None),
        }
    }

    fn set_options(&mut self, mut words: &[Traced]) {
        while let [word, rest @ ..] = words {
            let text = word.as_str();
            if text == "--" || !text.starts_with(['-', '+']) {
                self.scope.parameters = if text == "--" { rest } else { words }.to_vec();
                self.scope.parameters_are_open &= self.scope.parameters.is_empty();
                return;
            }
            let named = rest.first().filter(|_| text.ends_with('o')).map(Traced::as_str);
            if text.contains('e') || named == Some("errexit") {
                self.scope.exits_on_error = text.starts_with('-');
            }
            if text.contains('a') || named == Some("allexport") {
                self.scope.exports_all = text.starts_with('-');
            }
            words = rest.get(usize::from(named.is_some())..).unwrap_or_default();
        }
    }

    /// It never fails: a folder that is absent here is taken to exist where the build runs.
    fn change_folder(&mut self, call: Call) {
        let here = self.scope.folder;
        let named = call.arguments().iter().find(|word| !matches!(word.as_str(), "-P" | "-L" | "--"));
        let target = match named {
            _ if call.program() == "popd" => self.scope.folder_stack.pop().unwrap_or(here),
            Some(name) if name.as_str() == "-" => {
                self.scope.text("OLDPWD").map_or(here, |old| self.path(&old))
            }
            Some(name) => self.find_folder(name, call),
            None if call.marks.is_empty() => self.scope.text("HOME").map_or(here, |home| self.path(&home)),
            None => here,
        };

        if call.program() == "pushd" {
            self.scope.folder_stack.push(here);
        }
        self.scope.set("OLDPWD", Traced::computed(here.as_str(), call.span), None);
        self.scope.folder = target;
    }

    fn find_folder(&mut self, name: &Traced, call: Call) -> FilePath {
        // `cd ..` goes back the way it came, and only failing that to the folder above a link's target.
        let path = self.scope.folder.join_as_text(name.as_str());
        if let Some(folder) = [path, self.path(name)].into_iter().find(|&way| self.recorder.is_folder(way)) {
            return folder;
        }

        // `cd /home/someone/project/src` names this very project, as its author's machine has it.
        let is_elsewhere = name.as_str().starts_with('/') || name.unknown_gap().is_some();
        let ends = path.ancestors().skip(1).map(|above| path.relative_to(above)).collect::<Vec<_>>();
        let candidates = ends
            .iter()
            .rev()
            .flat_map(|end| self.scope.folder.ancestors().take(3).map(move |base| base.join(end)));

        let mut own = candidates
            .filter(|&folder| is_elsewhere && !self.is_foreign(folder) && self.recorder.is_folder(folder));
        if let Some(folder) = own.next() {
            return folder;
        }

        let unset = name.to_word().unset_variable().map(|variable| unset_gap(variable, call.span));
        let gap = name.unknown_gap().cloned().or(unset).or_else(|| self.recorder.may_be_written(path));
        let gap = gap.unwrap_or_else(|| {
            Gap::new(
                GapKind::AbsentFile,
                path.file_name(),
                call.span,
                format!("the folder `{}` does not exist here", name.as_str()),
            )
            .likely()
            .shared()
        });

        let folder = if is_elsewhere && self.script.is_some() { self.scope.folder } else { path };
        self.recorder.may_write_within(folder, gap);
        folder
    }

    fn read(&mut self, call: Call) -> Status {
        let options = super::programs::options::Options::parse(call.arguments(), "adnNptu");
        let (line, status) = match self.input.take() {
            Some(input) => {
                let (line, rest) = input.as_str().split_once('\n').unwrap_or((input.as_str(), ""));
                self.input = Some(input.slice_of(rest));
                self.recorder.shell_work += input.len() / (BYTES_PER_UNIT * 64);
                let line = input.slice_of(line);
                let status = Status::of(
                    line.len() < input.len(),
                    line.doubt().filter(|doubt| matches!(doubt, Doubt::Unknown(_))),
                );
                (line, status)
            }
            None => {
                self.recorder.shell_pauses += 1;
                let gap =
                    Gap::new(GapKind::NeedsCaller, "read", call.span, "the script reads this from its user")
                        .shared();
                (Traced::unknown("input", gap.clone()), Status::assumed_success(gap))
            }
        };

        let separators: Vec<char> =
            self.scope.text("IFS").as_ref().map_or(" \t", Traced::as_str).chars().collect();
        let is_blank = |character: char| character.is_ascii_whitespace() && separators.contains(&character);
        let mut rest = line.as_str().trim_matches(is_blank);
        if let Some(array) = options.value('a') {
            self.set_array(
                array,
                rest.split(separators.as_slice())
                    .filter(|item| !item.is_empty())
                    .map(|item| line.slice_of(item)),
            );
        }

        for (index, name) in options.operands.iter().enumerate() {
            let is_last = index + 1 == options.operands.len();
            let (field, after) =
                rest.split_once(separators.as_slice()).filter(|_| !is_last).unwrap_or((rest, ""));
            self.scope.set(name.as_str(), line.slice_of(field).doubted(line.doubt().as_ref()), None);
            rest = after.trim_start_matches(is_blank);
        }

        if options.operands.is_empty() {
            self.scope.set("REPLY", line, None);
        }
        status
    }

    /// Takes one option from each parameter.
    fn getopts(&mut self, call: Call) -> Option<Status> {
        let [letters, name, ..] = call.arguments() else { return None };
        let mut position = self
            .scope
            .text("OPTIND")
            .and_then(|text| text.as_str().parse::<u16>().ok())
            .map_or(1, usize::from)
            .max(1);

        let word = self.scope.parameters.get(position - 1).cloned().unwrap_or_default();
        let letter =
            word.as_str().get(1..2).filter(|letter| word.as_str().starts_with('-') && *letter != "-");
        if let Some(letter) = letter {
            let known = if letters.as_str().contains(letter) {
                word.slice_of(letter)
            } else {
                Traced::computed("?", call.span)
            };
            self.scope.set(name.as_str(), known, None);
            position += 1;
            if letters.as_str().contains(&format!("{letter}:")) {
                let attached = Some(word.slice(2..word.len())).filter(|value| !value.is_empty());
                position += usize::from(attached.is_none());
                let value = attached.or_else(|| self.scope.parameters.get(position - 2).cloned());
                self.scope.set("OPTARG", value.unwrap_or_default(), None);
            }
        }
        self.scope.set("OPTIND", Traced::computed(position.to_string(), call.span), None);
        Some(Status::of(letter.is_some(), None))
    }

    fn which(&mut self, call: Call) -> Status {
        let environment = self.scope.environment();
        let mut status = Status::SUCCESS;
        for name in call.arguments().iter().filter(|word| !word.as_str().starts_with('-')) {
            let found = self.recorder.toolchain.which(name.as_str(), self.lookup(&environment));
            let is_function =
                call.program() != "which" && self.scope.functions.contains_key(&Name::from(name.as_str()));
            match (found, environment.modules.last()) {
                _ if is_function => self.print_line(name),
                (Some(path), _) => self.print_line(&name.derive(path.as_str(), call.span)),
                (None, Some(module)) => {
                    let message = format!(
                        "`{}` is not on this machine, and `{}` may supply it",
                        name.as_str(),
                        module.text
                    );
                    let gap =
                        Gap::new(GapKind::BuildMachine, module.text, call.span, message).likely().shared();
                    let mut path = Traced::unknown("prefix", gap.clone());
                    path.push(&name.derive(format!("/bin/{}", name.as_str()), call.span));
                    self.print_line(&path);
                    status = Status::assumed_success(gap);
                }
                (None, None) => {
                    self.missed.setting = true;
                    status = Status::of(false, name.doubt());
                }
            }
        }
        status
    }
}
