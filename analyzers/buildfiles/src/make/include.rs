//! Finds and reads the makefiles of one run, remaking those that a rule can supply.

use std::rc::Rc;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Language, Name, ReadError, Span};

use super::Make;
use super::pattern::Pattern;
use super::rules::{Prerequisite, file_name};
use super::stop::{Outcome, STEP_COST, Stop};
use super::syntax::{Modifiers, Operator, parse_assignment, span_of};
use super::variables::{Setting, Source, Variable};
use crate::traced::{NOT_WORKED_OUT, Traced};

const USUAL_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// How often make may start again because it has remade an included file.
const MAX_RESTARTS: usize = 16;

/// What starting make counts for against the limit on work.
const START_COST: usize = 256 * STEP_COST;

/// An included file that could not be read.
pub(super) struct Missing {
    pub name: Traced,
    pub error: ReadError,
    pub is_required: bool,
    pub span: Span,
    doubt: Option<Doubt>,
}

impl Missing {
    fn matters(&self, path: FilePath) -> bool {
        let is_optional =
            !self.is_required && self.error == ReadError::Absent && self.name.unknown_gap().is_none();
        !is_optional && !lists_dependencies(path)
    }
}

/// Such a file only lists the headers and modules that objects need, and sets no variable.
fn lists_dependencies(path: FilePath) -> bool {
    let says_so = |part: &str| matches!(part, "dep" | "deps") || part.contains("depend");
    matches!(path.extension(), "d" | "P")
        || path.file_name().to_ascii_lowercase().split(['.', '_', '-']).any(says_so)
}

impl Make<'_, '_> {
    /// Reads everything, up to the point where make would start on its goals.
    pub(super) fn read_makefiles(&mut self) -> Outcome<()> {
        let invocation = self.invocation.clone();
        for _ in 0..MAX_RESTARTS {
            self.spend(START_COST)?;
            self.define_start_variables()?;
            self.expect_from_callers(false);
            for statement in invocation.statements.iter() {
                self.read_text(statement)?;
            }
            for name in self.top_makefiles()? {
                self.include_file(Traced::outside(name.as_str()), true)?;
            }
            self.expect_from_callers(true);
            self.finish_reading()?;
            if !self.remake_missing()? && !self.find_stand_ins() {
                break;
            }
            self.start_again(&invocation);
        }
        self.report_missing()
    }

    fn start_again(&mut self, invocation: &super::Invocation) {
        (self.variables, self.rules, self.progress) = Default::default();
        (self.goal_reads, self.environment, self.recipe_prefix) = (0, None, '\t');
        self.invocation = invocation.clone();
        self.missing.clear();
        self.remembered.forget();
        self.unread_fragment = None;
        self.goal_conditions.clear();
    }

    fn top_makefiles(&mut self) -> Outcome<Vec<Name>> {
        if self.invocation.makefiles.is_empty() {
            let usual = USUAL_NAMES.into_iter().find(|name| self.kind_of(name).is_some());
            self.invocation.makefiles.extend(usual.map(Name::from));
        }

        let folder = self.invocation.folder;
        let may_be_written = self.recorder.may_be_written(folder.join("Makefile")).is_some();
        // Without a makefile, the built-in rules can still make a goal from its source.
        if self.invocation.makefiles.is_empty() && (self.invocation.goals.is_empty() || may_be_written) {
            let name = folder.file_name();
            let gap = Gap::new(
                GapKind::AbsentFile,
                format!("{name}/Makefile"),
                self.at,
                format!("make is run in `{name}`, which has no Makefile"),
            );
            return Err(self.stop_with(gap.settled_by("configure or fetch it first")));
        }
        Ok(self.invocation.makefiles.clone())
    }

    pub(super) fn define_start_variables(&mut self) -> Outcome<()> {
        self.define_builtins();
        let source = if self.invocation.environment_overrides {
            Source::OverridingEnvironment
        } else {
            Source::Environment
        };

        for (&name, word) in
            self.invocation.environment.variables.iter().filter(|(name, _)| **name != "SHELL")
        {
            let value = Traced::from(word);
            let at = span_of(&value, value.as_str());
            self.variables.global.insert(name, Rc::new(Variable::recursive(value, at, source)));
        }

        self.variables.set_text("CURDIR", self.invocation.folder.as_str(), Source::File);
        self.variables.set_text("MAKELEVEL", &self.invocation.level.to_string(), Source::Environment);
        if self.invocation.level == 0 || self.invocation.environment.get("PWD").is_none() {
            self.variables.set_text("PWD", self.invocation.folder.as_str(), Source::Environment);
        }

        for name in ["MAKEFILE_LIST", "MAKEFLAGS", "MFLAGS", ".DEFAULT_GOAL"] {
            self.variables.set_text(name, "", Source::File);
        }

        self.name_goals(&self.invocation.goals.clone());
        for word in self.invocation.definitions.clone() {
            if let Some(assignment) = parse_assignment(word.as_str()) {
                let setting = self.setting(&word, assignment, Modifiers::default())?;
                self.assign(Setting { source: Source::CommandLine, ..setting })?;
            }
        }
        Ok(())
    }

    pub(super) fn name_goals(&mut self, goals: &[Name]) {
        let goals: Vec<_> = goals.iter().map(Name::as_str).collect();
        if !goals.is_empty() {
            self.variables.set_text("MAKECMDGOALS", &goals.join(" "), Source::Default);
        }
    }

    pub(super) fn finish_reading(&mut self) -> Outcome<()> {
        let flags = self.value_of("MAKEFLAGS".into(), None)?;
        let has_builtins = !self.invocation.lacks_builtin_rules;
        self.invocation.take_makeflags(flags.as_str());
        // An `-r` that comes this late only empties the list of suffixes, and only if the makefile has not touched it.
        if self.invocation.lacks_builtin_rules && !self.rules.has_own_suffixes {
            self.rules.suffixes.clear();
        }
        if self.invocation.lacks_builtin_variables {
            self.undefine_rule_variables();
        }
        let folders = self.value_of("VPATH".into(), None)?;
        self.rules.search.add_folders(Pattern::ending_in(Traced::default()), folders.as_str());
        self.convert_suffix_rules(has_builtins);
        Ok(())
    }

    pub(super) fn include(&mut self, names: &Traced, is_required: bool) -> Outcome<()> {
        self.file_names(names).into_iter().try_for_each(|name| self.include_file(name, is_required))
    }

    fn include_file(&mut self, name: Traced, is_required: bool) -> Outcome<()> {
        let own = file_name(name.as_str());
        let elsewhere =
            self.invocation.include_folders.iter().map(|folder| Name::from(&format!("{folder}/{own}")));
        let found =
            std::iter::once(own).chain(elsewhere).find(|name| self.kind_of(name).is_some()).unwrap_or(own);
        let path = self.path_of(&found);

        // Automake's lists of headers are long, and change no command.
        if matches!(path.extension(), "Po" | "Plo") {
            return Ok(());
        }

        if let Some((example, gap)) = self.stand_ins.get(&path).cloned() {
            return self.read_stand_in(found, example, gap);
        }

        let text = match self.recorder.read(path) {
            Ok(text) => text,
            Err(error) => {
                self.miss(Missing { name, error, is_required, span: self.at, doubt: self.doubt.clone() });
                return Ok(());
            }
        };

        self.read_makefile(found, path, text.as_str())
    }

    pub(super) fn read_makefile(&mut self, found: Name, path: FilePath, text: &str) -> Outcome<()> {
        self.recorder.cover(path);
        self.recorder.notes.make.files.insert(path);
        let (name, value) = ("MAKEFILE_LIST".into(), Traced::outside(found.as_str()));
        let (operator, source, modifiers) = (Operator::Append, Source::File, Modifiers::default());
        self.assign(Setting { name, operator, value, at: None, source, modifiers, is_block: false })?;
        let text = self.trace_file(path, text);
        self.read_text(&text)
    }

    /// Text that the build wrote has no place on disk, unless it is a copy.
    fn trace_file(&mut self, path: FilePath, text: &str) -> Traced {
        if let Some(traced) = self.recorder.notes.make.traced_files.get(&path) {
            return traced.clone();
        }
        let file = self.recorder.original_of(path).unwrap_or(path);
        if self.recorder.reader.read(file).is_ok_and(|on_disk| on_disk.as_str() == text) {
            self.recorder.notes.make.files.insert(file);
            return Traced::written(text, Span::new(file, 0..text.len()));
        }
        Traced::computed(text, self.at)
    }

    fn miss(&mut self, missing: Missing) {
        let path = self.path_of(missing.name.as_str());
        if self.rules.unseen_rules.is_none() {
            self.rules.unseen_rules = Some(Doubt::Unknown(self.gap_of(&missing)));
        }
        if self.generated_makefiles.contains(&path) {
            return self.miss_generated(&missing, path);
        }
        if missing.matters(path) && self.missing_settings.is_none() {
            self.missing_settings = Some(self.gap_of(&missing));
        }
        if !matches!(path.extension(), "d" | "P") {
            self.missing.push(missing);
        }
    }

    fn miss_generated(&mut self, missing: &Missing, path: FilePath) {
        let name = missing.name.as_str();
        let message = format!("the build writes the makefile `{name}`, so what it sets is unknown");
        let gap = Gap::new(GapKind::GeneratedFile, path.file_name(), missing.span, message);
        self.expect_unread_text(Doubt::Assumed(gap.settled_by(format!("run `make {name}`")).shared()));
    }

    /// Generated text may set any variable that has no value, and add to any list of files.
    pub(super) fn expect_unread_text(&mut self, doubt: Doubt) {
        let is_file = |word: &str| word.ends_with(".o") || Language::of(FilePath::new(word)).is_some();
        for (&name, variable) in &self.variables.global {
            let value = variable.unexpanded();
            let is_written = variable.parts.iter().any(|part| part.at.is_some());
            if is_written && (value.is_empty() || value.as_str().split_ascii_whitespace().any(is_file)) {
                let marks = self.variables.passed_over.entry(name).or_default();
                marks.add_passed_over(&Traced::passed_over(NOT_WORKED_OUT, &doubt));
            }
        }
        self.unread_fragment = Some(doubt);
    }

    fn gap_of(&self, Missing { name, error, span, .. }: &Missing) -> std::sync::Arc<Gap> {
        if let Some(gap) = name.unknown_gap() {
            return gap.clone();
        }

        let (text, path) = (name.as_str(), self.path_of(name.as_str()));
        if matches!(
            error,
            ReadError::TooLarge | ReadError::Binary | ReadError::CarriageReturns | ReadError::Unreadable(_)
        ) {
            return Gap::new(
                GapKind::UnreadableFile,
                path.file_name(),
                *span,
                format!("the makefile `{text}` {error}"),
            )
            .shared();
        }

        let is_template = |(other, _): &(Name, _)| {
            other.strip_prefix(path.file_name()).is_some_and(|rest| rest.starts_with('.'))
        };

        let template = self.recorder.list(path.parent()).into_iter().find(is_template);
        let remedy = match (name.to_word().unset_variable(), template) {
            (Some(variable), _) => format!("set {variable} with -D {variable}=..."),
            (None, Some((template, _))) => format!("make it from `{template}`"),
            (None, None) => "create it, as the project's instructions say".to_owned(),
        };

        Gap::new(GapKind::AbsentFile, path.file_name(), *span, format!("the makefile `{text}` {error}"))
            .settled_by(remedy)
            .shared()
    }

    /// Whether a rule has supplied a file that was missing.
    fn remake_missing(&mut self) -> Outcome<bool> {
        let absent = self.missing.iter().filter(|missing| missing.error == ReadError::Absent);
        let names: Vec<_> = absent.map(|missing| Prerequisite::new(missing.name.clone(), None)).collect();
        let (missing_settings, mut has_new) = (self.missing_settings.take(), false);

        for name in names {
            if self.can_make(&name)? {
                self.update(&name)?;
                let path = self.path_of(&name.name);
                if self.kind_of(&name.name).is_some() {
                    has_new = true;
                } else if !lists_dependencies(path) && self.recorder.may_be_written(path).is_some() {
                    self.generated_makefiles.push(path);
                    has_new = true;
                }
            }
        }
        self.missing_settings = missing_settings.filter(|_| !has_new);
        Ok(has_new)
    }

    /// A file of the project that its user must write ends the run. One of the build machine leaves it in doubt.
    fn report_missing(&mut self) -> Outcome<()> {
        let mut outcome = Ok(());
        for missing in std::mem::take(&mut self.missing) {
            if !missing.matters(self.path_of(missing.name.as_str())) {
                continue;
            }
            let gap = self.gap_of(&missing);
            self.recorder.gap(gap);
            let (word, folder) = (missing.name.to_word(), self.path_of(missing.name.as_str()).parent());
            let is_near = !word.as_str().starts_with(['/', '~']) || self.recorder.is_folder(folder);
            let is_local = is_near && !word.is_unknown() && word.unset_variable().is_none();
            if is_local && missing.error == ReadError::Absent && missing.doubt.is_none() {
                outcome = Err(Stop);
            }
        }
        outcome
    }
}
