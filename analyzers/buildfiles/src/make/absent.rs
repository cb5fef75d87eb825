//! Explains a file for which make has no rule: what lies where it was expected, and the repair.

use forelink_model::{
    Absence, Doubt, Edit, FileKind, FilePath, Language, Name, ObstacleKind, Origin, Patch, Span,
};

use super::Make;
use super::rules::{Prerequisite, file_name};
use super::stop::Outcome;
use crate::shell::unset_gap;
use crate::traced::Traced;

/// How far below the Makefile a moved source is looked for.
const MAX_DEPTH: usize = 3;
const MAX_TYPING_ERRORS: usize = 2;

/// How many absent files of one run are explained. A Makefile that is run in the wrong folder lacks thousands.
const MAX_EXPLAINED: usize = 200;

/// What a generator's input is called beside its output: `solve.f90.in`, `solve.fypp`.
const TEMPLATE_SUFFIXES: [&str; 9] = ["in", "fypp", "m4", "y", "l", "py", "cmake", "template", "example"];

impl Make<'_, '_> {
    /// Gives the place of a file that has moved, so that the rest of the build can be checked.
    pub(super) fn note_absent(&mut self, wanted: &Prerequisite) -> Outcome<Option<Name>> {
        self.progress.absences += 1;
        if self.progress.absences > MAX_EXPLAINED || !self.recorder.has_room_for_obstacles() {
            return Ok(None);
        }

        let file = self.path_of(&wanted.name);
        let sources = match file.extension() {
            "o" => self.implicit_sources(wanted.name)?,
            _ => vec![wanted.name.to_string()],
        };
        let (cause, repairs) = self.cause_of_absence(wanted, &sources);

        let span = wanted.text.to_word().span().unwrap_or(self.at);
        let needed_by = self.progress.needed_by;
        let doubts = self.doubts_about(wanted, file)?;
        let is_own = |to: FilePath| doubts.is_empty() && to.file_name() == file.file_name();
        let moved = match cause {
            Absence::Moved { to } if is_own(to) => Some(Name::from(&to.relative_to(self.invocation.folder))),
            _ => None,
        };

        let kind = ObstacleKind::NoRule { file, written: wanted.name, needed_by, cause };
        self.recorder.obstacle(kind, span, doubts, repairs);
        Ok(moved)
    }

    fn doubts_about(&mut self, wanted: &Prerequisite, file: FilePath) -> Outcome<Vec<Doubt>> {
        let marked = |text: &Traced| text.runs().iter().find_map(|run| run.doubt.clone());
        let unset = wanted.text.runs().iter().find_map(|run| match run.origin {
            Origin::Unset(variable, span) => Some(Doubt::Unknown(unset_gap(variable, span))),
            _ => None,
        });

        // A branch that was passed over may hold the file's rule, a pattern for it, or the folder that has it.
        let passed_over = self.rules.passed_over.iter();
        let rules = passed_over
            .filter(|(target, _)| **target == wanted.name || target.contains('%') || target.starts_with('.'));
        let rule = rules.filter_map(|(_, marks)| marked(marks)).min_by(|a, b| a.gap().cmp(b.gap()));
        let folders = self.value_of("VPATH".into(), None)?;
        let unset_folder = folders.runs().iter().find_map(|run| match run.origin {
            Origin::Unset(variable, span) if variable != "VPATH" => {
                Some(Doubt::Unknown(unset_gap(variable, span)))
            }
            _ => None,
        });

        let doubts = [
            marked(&wanted.text),
            unset,
            rule,
            marked(&folders),
            unset_folder,
            self.rules.unseen_rules.clone(),
            self.missing_settings.clone().map(Doubt::Unknown),
            self.unread_fragment.clone(),
            self.invocation.doubt.clone(),
            self.invocation.expected.first().map(|supplied| supplied.doubt.clone()),
            self.progress.failure.clone(),
            self.recorder.may_be_written(file).map(Doubt::Unknown),
        ];
        Ok(doubts.into_iter().flatten().collect())
    }

    /// `sources` are the files of which one would do: the file itself, or those that a pattern could make it from.
    fn cause_of_absence(&self, wanted: &Prerequisite, sources: &[String]) -> (Absence, Vec<Patch>) {
        let file = self.path_of(&wanted.name);
        let mut folders: Vec<_> = sources.iter().map(|source| self.path_of(source).parent()).collect();
        folders.push(file.parent());
        folders.extend(self.rules.search.folders().map(|folder| self.path_of(folder)));
        folders.sort_unstable();
        folders.dedup();

        let beside: Vec<FilePath> = folders.iter().flat_map(|&folder| self.files_in(folder)).collect();
        let is_template = |other: &FilePath| {
            other.file_name().starts_with(&format!("{}.", file.stem()))
                && TEMPLATE_SUFFIXES.contains(&other.extension())
        };
        if beside.iter().any(is_template) {
            return (Absence::Unexplained, Vec::new());
        }

        let suffixes: Vec<_> = sources.iter().map(|source| self.path_of(source).extension()).collect();
        if let Some(meant) = self.meant(wanted, &beside, &suffixes) {
            return (Absence::Misspelt { meant }, Vec::from_iter(self.respelling(wanted, meant)));
        }

        let is_own_source =
            |other: &&FilePath| other.stem() == file.stem() && Language::of(**other).is_some();
        if let Some(&source) = beside.iter().find(is_own_source)
            && file.extension() == "o"
            && !suffixes.contains(&source.extension())
        {
            return (Absence::NoRuleForSource { source }, Vec::new());
        }

        if let Some((source, to)) = self.moved(sources) {
            return (Absence::Moved { to }, self.ways_to_reach(source, to));
        }

        let is_within = file.is_within(self.invocation.folder);
        let has_sources = beside.iter().any(|&other| suffixes.contains(&other.extension()));
        (if is_within && has_sources { Absence::AmongSources } else { Absence::Unexplained }, Vec::new())
    }

    fn files_in(&self, folder: FilePath) -> Vec<FilePath> {
        let entries = self.recorder.list(folder).into_iter().filter(|(_, kind)| *kind == FileKind::File);
        entries.map(|(name, _)| folder.join(&name)).collect()
    }

    /// The file whose name is nearest, unless the Makefile names that one too.
    fn meant(&self, wanted: &Prerequisite, beside: &[FilePath], suffixes: &[&str]) -> Option<FilePath> {
        let file = self.path_of(&wanted.name);
        let stem = file.stem().to_lowercase();
        let allowed = MAX_TYPING_ERRORS.min(stem.len() / 4);

        let mut candidates = Vec::new();
        for &other in beside {
            let is_object = file.extension() == "o";
            let has_suffix = match is_object {
                true => suffixes.contains(&other.extension()),
                false => other.extension().eq_ignore_ascii_case(file.extension()),
            };
            let respelt = match is_object {
                true => format!("{}.o", other.stem()),
                false => other.file_name().to_owned(),
            };
            let folder = wanted.name.strip_suffix(file.file_name()).unwrap_or("");
            let typing_errors = strsim::osa_distance(&stem, &other.stem().to_lowercase());
            let is_listed =
                typing_errors > 0 && self.rules.mentions(file_name(&format!("{folder}{respelt}")));
            if has_suffix && respelt != file.file_name() && typing_errors <= allowed && !is_listed {
                candidates.push((typing_errors, other));
            }
        }
        candidates.into_iter().min().map(|(_, other)| other)
    }

    /// Corrects the name where it is written, through any functions that it passed.
    fn respelling(&self, wanted: &Prerequisite, meant: FilePath) -> Option<Patch> {
        let file = self.path_of(&wanted.name);
        let (old, new) = match file.extension() == "o" || file.extension() == meant.extension() {
            true => (file.stem(), meant.stem()),
            false => (file.file_name(), meant.file_name()),
        };

        let start = wanted.name.len().checked_sub(file.file_name().len())?;
        let written = wanted.text.slice(start..start + old.len());
        let mut places = written.runs().iter().filter(|run| !run.is_empty()).map(|run| run.origin);
        let (Some(Origin::Written(span)), None) = (places.next(), places.next()) else { return None };

        let is_plain = new.chars().all(|letter| letter.is_alphanumeric() || "_-.+".contains(letter));
        let edits = vec![Edit::replace(span, new)];
        is_plain.then(|| Patch { title: format!("Replace {old} with {new}"), edits })
    }

    /// One of the `sources`, and the only file of that name below the Makefile.
    fn moved<'s>(&self, sources: &'s [String]) -> Option<(&'s str, FilePath)> {
        let below = self.recorder.walk(self.invocation.folder, MAX_DEPTH);
        for source in sources {
            let name = self.path_of(source).file_name();
            let mut found =
                below.iter().filter(|(path, kind, _)| *kind == FileKind::File && path.file_name() == name);
            let is_compiled = Language::of(self.path_of(source)).is_some();
            if let (Some(&(to, ..)), None, true) = (found.next(), found.next(), is_compiled) {
                return Some((source, to));
            }
        }
        None
    }

    /// A `VPATH` before the rule that needs a moved file.
    fn ways_to_reach(&self, source: &str, to: FilePath) -> Vec<Patch> {
        let way = to.relative_to(self.invocation.folder);
        let Some(folder) = way.strip_suffix(source).and_then(|folder| folder.strip_suffix('/')) else {
            return Vec::new();
        };

        let header = self.rules.targets.values().find_map(|target| target.header);
        let Some((header, text)) = header.and_then(|it| Some((it, self.recorder.reader.read(it.file).ok()?)))
        else {
            return Vec::new();
        };
        if !folder.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter)) {
            return Vec::new();
        }

        let is_set = self.variables.global.contains_key(&Name::from("VPATH"));
        let line = format!("VPATH {}= {folder}", if is_set { "+" } else { "" });
        let place = Span::new(header.file, text.line_around(header.start as usize));
        vec![Patch { title: format!("Add {line}"), edits: vec![Edit::before(place, format!("{line}\n\n"))] }]
    }
}
