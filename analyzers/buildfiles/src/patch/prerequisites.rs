//! Adds prerequisites, and the folders that a compile searches.

use forelink_model::{Edit, FilePath, Span, StepId};

use super::change::Change;
use super::list::{Dialect, Kind};
use super::spelling::Token;
use super::{Way, Writer};

impl Writer<'_> {
    /// A line `user.o: maker.o`, after the Makefile's other such lines or else at its end.
    pub(super) fn wait_for(&self, step: StepId, maker: StepId) -> Vec<Way> {
        let (Some(user), Some(made)) = (self.rule(step), self.rule(maker)) else { return Vec::new() };
        if user.target == made.target || self.command(step).folder != self.command(maker).folder {
            return Vec::new();
        }

        let (Some(target), Some(needed)) = (self.object_as_written(step), self.object_as_written(maker))
        else {
            return Vec::new();
        };
        let line = format!("{target}: {needed}");
        let Some(edit) = self.dependency_line(user.place.file, &line) else { return Vec::new() };
        vec![Way::new(0, "", [Change::Edit(edit)])]
    }

    /// In one command the source goes before its user. Under make, the user's object waits for the new one.
    pub(super) fn add_module_source(&self, step: StepId, source: FilePath, user: StepId) -> Vec<Way> {
        let (command, Some(compile)) = (self.command(user), self.step(user).compile()) else {
            return Vec::new();
        };
        if command == self.command(step) {
            return self.insert_before(user, compile.source_word, &[source.relative_to(command.folder)]);
        }

        let (Some(rule), Some(target)) = (self.rule(user), self.object_as_written(user)) else {
            return Vec::new();
        };
        let folder = target.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
        let beside_source = source.parent().join(&format!("{}.o", source.stem())).relative_to(command.folder);

        let mut waits = Vec::new();
        for object in [format!("{folder}{}.o", source.stem()), beside_source] {
            let edit = self.dependency_line(rule.place.file, &format!("{target}: {object}"));
            waits.extend(edit.map(|edit| Way::new(waits.len() as u32, "", [Change::Edit(edit)])));
        }
        super::together([self.add_source(step, source, user), waits])
    }

    /// A step's target, with the variable that holds its folder where one does.
    fn object_as_written(&self, step: StepId) -> Option<String> {
        let target = self.rule(step)?.target;
        let spelt = |text: &str| Token::Literal(text.to_owned()).spelt(Kind::Prerequisites, Dialect::Make);
        let Some((folder, name)) = target.rsplit_once('/') else { return spelt(&target) };

        // A pattern such as `$(OBJDIR)/%.o: ...` shows how its author spells that folder.
        let header = self.text(self.rule(step)?.place);
        let pattern = header.split_once(':').and_then(|(targets, _)| targets.trim().strip_suffix("%.o"));
        match pattern.filter(|it| it.starts_with('$') && it.matches('/').count() <= 1 && !it.contains(' ')) {
            Some(written) if self.is_only_folder_of(step, folder) => {
                Some(format!("{written}{}", spelt(name)?))
            }
            _ => spelt(&target),
        }
    }

    /// Whether the pattern of a step's rule leaves no part of `folder` to its stem.
    fn is_only_folder_of(&self, step: StepId, folder: &str) -> bool {
        let Some(rule) = self.rule(step) else { return false };
        let others = self.notes.make.rules.iter().filter(|other| other.place == rule.place);
        others.into_iter().all(|other| other.target.rsplit_once('/').is_some_and(|(own, _)| own == folder))
    }

    fn dependency_line(&self, beside: FilePath, line: &str) -> Option<Edit> {
        let is_dependency = |text: &str| {
            let Some((targets, needed)) = text.split_once(':') else { return false };
            targets.trim_end().ends_with(".o")
                && needed.trim_end().ends_with(".o")
                && !text.contains(['%', '=', '\t', '#'])
        };

        // The last line of a file stands in no conditional, and takes no recipe from a line below it.
        for &file in self.notes.make.files.iter().rev() {
            let text = self.reader.read(file).ok()?;
            if text.as_str().trim_end().lines().last().is_some_and(is_dependency)
                && text.as_str().ends_with('\n')
            {
                let end = text.as_str().trim_end().len() + 1;
                return Some(Edit::before(Span::at(file, end), format!("{line}\n")));
            }
        }

        let folder = self.notes.make.files.first().map_or(beside, |first| *first).parent();
        let top = self
            .notes
            .make
            .files
            .iter()
            .find(|file| file.parent() == beside.parent() || beside.parent() == folder);
        let file = top.copied().unwrap_or(beside);
        let text = self.reader.read(file).ok()?;
        let start = if text.as_str().ends_with('\n') { "" } else { "\n" };
        Some(Edit::before(Span::at(file, text.as_str().len()), format!("{start}{line}\n")))
    }

    pub(super) fn add_include_folder(&self, step: StepId, folder: FilePath) -> Vec<Way> {
        let mut ways = Vec::new();
        for (rank, flag) in (0..).zip(self.folder_flags(step, "-I", folder)) {
            for mut way in self.add_flags(step, &[flag.token]) {
                way.cost += rank * 10;
                way.changes.extend(flag.definition.clone());
                ways.push(way);
            }
        }
        ways
    }
}
