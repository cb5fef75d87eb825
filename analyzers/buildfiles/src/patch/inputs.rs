//! Adds objects, archives and sources to a link or an archive.

use forelink_model::{Edit, FilePath, Span, StepId, Vendor, WordIndex};

use super::alter::written_part;
use super::change::{Change, Position};
use super::flags::{is_for_the_user, takes_a_value};
use super::layout::{Slot, WordList};
use super::libraries::is_library;
use super::list::{Dialect, Kind, List};
use super::spelling::{Token, is_plain, literal, path_from, reference_to, spell};
use super::{HARMFUL, IN_COMMAND, Way, Writer, together};

/// A file to be added to a step.
pub(super) struct NewInput {
    pub path: FilePath,
    /// Make has a rule by this name, and must be told to run it first.
    pub is_target: bool,
    /// The word beside which it belongs.
    pub sibling: Option<WordIndex>,
    pub before: Option<WordIndex>,
}

impl Writer<'_> {
    /// Whether a list names the step's objects or sources.
    pub(super) fn holds_inputs(&self, step: StepId, word_list: &WordList) -> bool {
        let files =
            self.step(step).inputs().iter().filter(|input| !is_library(input)).filter_map(|input| input.word);
        let mut files = files.chain(self.step(step).compile().map(|compile| compile.source_word));
        let words = word_list.slots.first().map_or(word_list.end, |slot| slot.first)..word_list.end;
        files.any(|word| words.contains(&word) && !self.command(step).text_of(word).starts_with('-'))
    }

    /// Whether `maker` is run by a rule for its output, in the same make as `step` and by another recipe.
    pub(super) fn has_own_rule(&self, maker: StepId, step: StepId) -> bool {
        let folder = self.command(step).folder;
        let is_for_output =
            self.rule(maker).is_some_and(|rule| Some(folder.join(&rule.target)) == self.step(maker).output);
        self.rule(step).is_some() && is_for_output && self.command(maker).folder == folder
    }

    pub(super) fn add_input(&self, step: StepId, input: StepId, before: Option<WordIndex>) -> Vec<Way> {
        let Some(path) = self.step(input).output else { return Vec::new() };
        let alike = self.step(step).inputs().iter().filter(|own| {
            own.made_by.is_some_and(|maker| self.command(maker).span == self.command(input).span)
        });
        let sibling =
            alike.filter_map(|own| own.word).filter(|&word| before.is_none_or(|before| word < before)).max();
        let new = NewInput { path, is_target: self.has_own_rule(input, step), sibling, before };

        let mut ways = self.place_input(step, &new);
        if let Some(whole_list) = self.name_prerequisites(step, &new) {
            ways.iter_mut().for_each(|way| way.cost += 1);
            ways.push(whole_list);
        }
        match self.run_path(step, input) {
            Some(flag) => together([ways, self.add_flags(step, &literal(&[flag]))]),
            None => ways,
        }
    }

    /// The flag without which a program would not find its first shared library of the project when it starts.
    fn run_path(&self, step: StepId, input: StepId) -> Option<String> {
        let is_shared = |maker: StepId| self.step(maker).link().is_some_and(|link| link.shared);
        let link =
            self.step(step).link().filter(|link| is_shared(input) && link.driver.vendor != Vendor::Nvcc)?;
        let has_others = link.inputs.iter().filter_map(|input| input.made_by).any(is_shared);
        if has_others || self.command(step).position(|word| word.contains("-rpath")).is_some() {
            return None;
        }

        let way = self.step(input).output?.parent().relative_to(self.step(step).output?.parent());
        Some(if way == "." { "-Wl,-rpath,$ORIGIN".to_owned() } else { format!("-Wl,-rpath,$ORIGIN/{way}") })
    }

    /// The rule waits for a whole list of objects that its command leaves out, so the command gets that list.
    fn name_prerequisites(&self, step: StepId, new: &NewInput) -> Option<Way> {
        let (rule, folder) = (self.rule(step)?, self.command(step).folder);
        let needs = || rule.needs.iter().zip(&rule.needed_through);
        let variable = (*needs().find(|(name, _)| folder.join(name) == new.path)?.1)?;
        let mut listed = needs().filter(|(_, through)| **through == Some(variable));
        if self.names(step, variable) || !listed.all(|(name, _)| name.ends_with(".o") || name.ends_with(".a"))
        {
            return None;
        }

        let layout = self.layout(step);
        let word_list = layout.word_lists.iter().find(|word_list| word_list.list.kind == Kind::Command)?;
        let reference = reference_to(variable, Dialect::Make);
        let title = format!("Add {reference} to the command");
        Some(Way::new(
            0,
            title,
            [Change::Insert(word_list.list, self.input_position(step, word_list, new)?, reference)],
        ))
    }

    fn input_position(&self, step: StepId, word_list: &WordList, new: &NewInput) -> Option<Position> {
        let (command, inputs) = (self.command(step), self.step(step).inputs());
        let is_archive = matches!(new.path.extension(), "a" | "so");
        let files =
            inputs.iter().filter(|input| is_archive || !is_library(input)).filter_map(|input| input.word);
        let files: Vec<_> = files.filter(|&word| !command.text_of(word).starts_with('-')).collect();
        let is_early = |word: WordIndex| new.before.is_none_or(|before| word < before);
        let last_file = files.iter().copied().filter(|&word| is_early(word)).max();

        // An archive serves only what precedes it.
        let is_placed = |word: WordIndex| {
            is_early(word) && files.contains(&word) && (!is_archive || Some(word) == last_file)
        };

        let after =
            word_list.slots.iter().rfind(|slot| is_placed(slot.last)).map(|slot| Position::After(slot.token));
        let is_next = |word: WordIndex| {
            Some(word) == new.before && !takes_a_value(command.text_of(word.saturating_sub(1)))
        };

        after.or_else(|| {
            word_list.slots.iter().find(|slot| is_next(slot.first)).map(|slot| Position::Before(slot.token))
        })
    }

    pub(super) fn place_input(&self, step: StepId, new: &NewInput) -> Vec<Way> {
        self.confined(step, self.places_for_input(step, new))
    }

    pub(super) fn places_for_input(&self, step: StepId, new: &NewInput) -> Vec<Way> {
        let (layout, name) = (self.layout(step), path_from(self.command(step).folder, new.path));
        let is_object = new.path.extension() == "o";
        let tokens = [self.path_token(step, new.path)];
        let matches = |slot: &&Slot| {
            slot.list.kind == Kind::Command
                && crate::wildcard::matches(&self.text(slot.token), &name)
                && self.text(slot.token) != name
        };

        if let Some(glob) = layout.word_lists.iter().flat_map(|word_list| &word_list.slots).find(matches) {
            // The glob will find it.
            let prerequisite = self.require(step, new, glob.list, &tokens);
            return prerequisite
                .map(|change| Way::new(0, format!("Make {name} first"), change))
                .into_iter()
                .collect();
        }

        let way = |word_list: &WordList| {
            let insert = Change::insert(word_list.list, self.input_position(step, word_list, new)?, &tokens)?;
            let route = layout.route(word_list.slots.first()?.first);
            let via_rule = route
                .iter()
                .position(|slot| slot.list.kind == Kind::Prerequisites)
                .is_some_and(|at| at as u32 <= word_list.depth);
            let is_first_only =
                via_rule && route.first().is_some_and(|slot| self.text(slot.token).ends_with('<'));
            let cost = match word_list.list.variable() {
                _ if is_first_only => return None,
                Some(variable) => {
                    let is_shared =
                        self.bystanders(variable, step).iter().any(|other| !other.inputs().is_empty());
                    let is_home = new.sibling.is_some_and(|word| {
                        layout.route(word).last().is_some_and(|slot| slot.list == word_list.list)
                    });
                    let is_for_flags = is_object && !self.holds_inputs(step, word_list);
                    u32::from(is_shared) * (IN_COMMAND + 10)
                        + u32::from(!is_home) * 15
                        + u32::from(is_for_flags) * HARMFUL
                }
                None if via_rule => {
                    10 + u32::from(self.rule(step).is_some_and(|rule| {
                        rule.prerequisites.is_none_or(|own| !own.contains(word_list.list.span))
                    })) * HARMFUL
                }
                None => IN_COMMAND,
            };
            let cost = cost
                + u32::from(!is_object && word_list.list.variable().is_some() && new.sibling.is_none())
                    * IN_COMMAND;
            let prerequisite =
                if via_rule { None } else { self.require(step, new, word_list.list, &tokens)? };
            Some(Way::new(
                cost,
                format!("Add {name} to {}", word_list.list.title()),
                [insert].into_iter().chain(prerequisite),
            ))
        };

        let mut ways: Vec<_> = layout.word_lists.iter().filter_map(way).collect();
        let as_prerequisite =
            self.add_prerequisite(step, &tokens).filter(|_| self.takes_all_prerequisites(step));
        ways.extend(
            as_prerequisite
                .map(|change| Way::new(IN_COMMAND + 5, format!("Add {name} to the prerequisites"), [change])),
        );
        ways
    }

    fn takes_all_prerequisites(&self, step: StepId) -> bool {
        let mut pieces = self.command(step).words.iter().flat_map(|word| &word.pieces);
        self.rule(step).is_some()
            && pieces.any(|piece| piece.hops().any(|hop| matches!(hop.variable.as_str(), "^" | "+" | "?")))
    }

    /// What makes make build the new input first, where putting it into `list` does not.
    /// It fails where `$^` would then name the input a second time.
    fn require(&self, step: StepId, new: &NewInput, list: List, tokens: &[Token]) -> Option<Option<Change>> {
        let Some(rule) = self.rule(step).filter(|_| new.is_target) else { return Some(None) };
        let is_needed = rule.needs.iter().any(|name| self.command(step).folder.join(name) == new.path);
        if is_needed || list.variable().is_some_and(|variable| rule.variables.contains(&variable)) {
            return Some(None);
        }
        self.add_prerequisite(step, tokens).filter(|_| !self.takes_all_prerequisites(step)).map(Some)
    }

    fn add_prerequisite(&self, step: StepId, tokens: &[Token]) -> Option<Change> {
        let rule = self.rule(step)?;
        match rule.prerequisites {
            Some(written) => Change::insert(self.prerequisite_list(written), Position::End, tokens),
            None => {
                let target = spell(&literal(&[rule.target]), Kind::Prerequisites, Dialect::Make)?;
                self.add_rule(
                    step,
                    &format!("{target}: {}", spell(tokens, Kind::Prerequisites, Dialect::Make)?),
                )
            }
        }
    }

    /// The token in which the stem of a file's name is written: `a.c` in `SRCS` for the word `obj/a.o`.
    pub(super) fn source_of_stem(&self, step: StepId, word: WordIndex) -> Option<(Span, List)> {
        let (command, text) = (self.command(step), self.command(step).text_of(word));
        let stem = command.folder.join(text).stem();
        let start = text.rfind(stem)?;
        self.written_token(written_part(command.words.get(word)?, start..start + stem.len())?.0)
    }

    /// Lists `source` where the file of a word is listed, so that the same functions or loop take it along.
    fn list_beside(&self, step: StepId, word: Option<WordIndex>, source: FilePath) -> Vec<Way> {
        self.confined(step, Vec::from_iter(word.and_then(|word| self.after_sibling(step, word, source))))
    }

    fn after_sibling(&self, step: StepId, word: WordIndex, source: FilePath) -> Option<Way> {
        let (token, list) = self.source_of_stem(step, word)?;
        let (text, command) = (self.text(token), self.command(step));
        // A function's other arguments would be written again too.
        if text.contains([',', ' ']) {
            return None;
        }
        let (before, after) = text.rsplit_once(command.folder.join(command.text_of(word)).stem())?;
        let new = Some(format!("{before}{}{after}", source.stem())).filter(|_| is_plain(source.stem()))?;
        let last = self
            .tokens(list)
            .iter()
            .copied()
            .rfind(|&own| list.kind != Kind::Command && self.text(own).ends_with(after));
        let title = format!("Add {new} to {}", list.title());
        Some(Way::new(0, title, [Change::Insert(list, Position::After(last.unwrap_or(token)), new)]))
    }

    pub(super) fn add_source(&self, step: StepId, source: FilePath, like: StepId) -> Vec<Way> {
        let (Some(model), Some(model_object)) = (self.step(like).compile(), self.step(like).output) else {
            return Vec::new();
        };

        let is_alike =
            model.source.parent() == source.parent() && model.source.extension() == source.extension();
        let sibling = self
            .step(step)
            .inputs()
            .iter()
            .find(|input| input.made_by == Some(like))
            .and_then(|input| input.word);

        if self.command(like) == self.command(step) {
            let listed = self.list_beside(step, sibling.filter(|_| is_alike), source);
            return listed
                .into_iter()
                .chain(
                    self.place_input(
                        step,
                        &NewInput { path: source, is_target: false, sibling, before: None },
                    ),
                )
                .collect();
        }

        let is_beside = model_object.parent() == model.source.parent() && self.rule(like).is_some();
        let path = if is_beside { source.parent() } else { model_object.parent() }
            .join(&model_object.file_name().replacen(model.source.stem(), source.stem(), 1));
        let path =
            if path == model_object { path.parent().join(&format!("{}.o", source.stem())) } else { path };
        let is_target = self.has_own_rule(like, step);
        let placed = self.place_input(step, &NewInput { path, is_target, sibling, before: None });

        // A pattern rule, or a loop over a list, compiles whatever is listed.
        let pattern = self.rule(like).filter(|rule| is_target && is_alike && rule.is_shared);
        let in_loop = self.rule(like).is_none()
            && is_alike
            && self.source_of_stem(like, model.source_word)
                == sibling.and_then(|word| self.source_of_stem(step, word));

        let mut ways = self.list_beside(step, sibling.filter(|_| pattern.is_some() || in_loop), source);
        let is_builtin = self.rule(like).is_some_and(|rule| rule.is_builtin)
            && model.source.extension() == source.extension();

        if is_builtin || pattern.is_some_and(|rule| !rule.is_static) {
            ways.extend(placed);
            return ways;
        }

        let compile =
            self.compile_like(like, source, path, is_target).map(|change| Way::new(10, "", [change]));
        let title = format!("Compile {} and add its object", source.file_name());
        ways.extend(
            together([compile.into_iter().collect(), placed]).into_iter().map(|way| way.titled(&title)),
        );
        ways
    }

    /// A rule or command that compiles `source` to `object` with the flags of `like`.
    fn compile_like(
        &self,
        like: StepId,
        source: FilePath,
        object: FilePath,
        as_rule: bool,
    ) -> Option<Change> {
        let (command, model) = (self.command(like), self.step(like).compile()?);
        let dialect = self.dialect(command.span);
        let output = command.position(|word| matches!(word, "-o" | "--output-file"));
        let is_source = |word: WordIndex| {
            forelink_model::Language::of(command.folder.join(command.text_of(word))).is_some()
        };

        let is_kept = |&word: &WordIndex| {
            word != model.source_word
                && !is_source(word)
                && output.is_none_or(|flag| word != flag && word != flag + 1)
        };

        let mut flags =
            self.as_written(like, &(0..command.words.len()).filter(is_kept).collect::<Vec<_>>(), dialect);
        let layout = self.layout(like);
        let unset =
            layout.unset.iter().filter(|&&(variable, before)| before > 0 && !is_for_the_user(variable));
        let after_driver = flags.len().min(1);
        flags.splice(
            after_driver..after_driver,
            unset.map(|&(variable, _)| Token::Written(reference_to(variable, dialect))),
        );
        let flags = spell(&flags, Kind::Command, dialect)?;
        let kind = if as_rule { Kind::Prerequisites } else { Kind::Command };
        let [source, object] = [source, object].map(|path| self.path_token(like, path).spelt(kind, dialect));
        if as_rule {
            return self.add_rule(like, &format!("{}: {}\n\t{flags} $< -o $@", object?, source?));
        }

        let line = self.logical_line(command.span);
        let new = format!("{flags} {} -o {}", source?, object?);
        // A Fortran source may use the modules of its model, so it follows where it can.
        match self.add_command_before(like, &new)? {
            Change::Edit(edit) if edit.text.ends_with('\n') => {
                Some(Change::Edit(Edit::after(line, format!("\n{}", edit.text.trim_end()))))
            }
            before => Some(before),
        }
    }
}
