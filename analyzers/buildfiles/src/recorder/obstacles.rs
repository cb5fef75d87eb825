//! Notes what may stop the build before any compiler can, and what a compile's command does not show.

use std::sync::Arc;

use forelink_model::{
    Action, Doubt, Edit, FilePath, Gap, Language, Obstacle, ObstacleKind, Origin, Patch, Span, Step, StepId,
};

use super::{Recorder, is_optional};
use crate::notes::{Author, CommandNote};
use crate::shell::unset_gap;

/// A build with more is not worth listing them for.
const MAX_OBSTACLES: usize = 500;

/// A variable with one of these in its name may well hold `-I` or `-std`.
const FLAG_VARIABLES: [&str; 5] = ["INC", "FLAG", "OPT", "MOD", "STD"];

impl Recorder<'_> {
    pub fn obstacle(&mut self, kind: ObstacleKind, span: Span, doubts: Vec<Doubt>, repairs: Vec<Patch>) {
        let obstacles = &mut self.plan.obstacles;
        if obstacles.len() < MAX_OBSTACLES
            && !obstacles.iter().any(|old| old.span == span && old.kind == kind)
        {
            let is_in_default_goal = self.plan.default_steps.is_none();
            obstacles.push(Obstacle { kind, span, doubts, is_in_default_goal, repairs });
        }
    }

    pub fn has_room_for_obstacles(&self) -> bool {
        self.plan.obstacles.len() < MAX_OBSTACLES
    }

    /// Notes why these compiles may get flags that their commands do not show.
    pub fn note_unseen_flags(&mut self, steps: impl IntoIterator<Item = StepId>, gap: &Arc<Gap>) {
        for step in steps {
            self.plan.unseen_flags.entry(step).or_insert_with(|| gap.clone());
        }
    }

    /// Looks at the new steps of a command, before their outputs are written.
    pub(super) fn inspect(&mut self, steps: &[StepId], note: &CommandNote) {
        let unset = note.vanished.iter().find_map(|vanished| match vanished.piece.origin {
            Origin::Unset(name, span)
                if !is_optional(&name) && FLAG_VARIABLES.iter().any(|it| name.contains(it)) =>
            {
                Some(unset_gap(name, span))
            }
            _ => None,
        });
        if let Some(gap) = unset {
            self.note_unseen_flags(steps.iter().copied(), &gap);
        }

        // Other build tools make the folders of their outputs themselves.
        if matches!(self.author, Author::Make(_) | Author::Script) {
            for &step in steps {
                self.look_for_folders(step);
            }
        } else {
            for &step in steps {
                let folder = self.plan.step(step).compile().map(|compile| compile.module_folder);
                folder.into_iter().for_each(|folder| self.make_folder(folder));
            }
        }
    }

    /// That make has no rule for these files is no fault.
    pub fn excuse_absence(&mut self, files: &rustc_hash::FxHashSet<FilePath>) {
        self.plan
            .obstacles
            .retain(|it| !matches!(it.kind, ObstacleKind::NoRule { file, .. } if files.contains(&file)));
    }

    fn look_for_folders(&mut self, id: StepId) {
        let step = self.plan.step(id);
        let modules = step.compile().filter(|compile| compile.config.language == Language::Fortran);
        let wanted = [(step.output.map(FilePath::parent), false), (modules.map(|it| it.module_folder), true)];
        if matches!(step.action, Action::Launch(_)) {
            return;
        }

        for (folder, is_for_modules) in wanted {
            let step = self.plan.step(id);
            let Some(folder) = folder.filter(|&folder| folder != step.command.folder) else { continue };

            // Writing an output makes its folder appear, so an earlier step may have hidden the lack.
            let is_made = self.plan.folders.made.contains_key(&folder);
            let was_lacking = self.lacking_folders.contains(&folder) && !is_made;
            if self.kind(folder).is_some() && !was_lacking || self.may_be_written(folder).is_some() {
                continue;
            }
            // An option whose value is an unset variable takes the next option. The caller is to set it.
            if self.kind(step.command.folder).is_none() || folder.file_name().starts_with('-') {
                continue;
            }

            let (span, repairs) = (step.command.span, Vec::from_iter(self.folder_repair(step, folder)));
            let is_new = |old: &Obstacle| {
                old.span != span
                    || !matches!(old.kind, ObstacleKind::NoFolder { folder: it, .. } if it == folder && !is_for_modules)
            };
            if self.plan.obstacles.iter().all(is_new) {
                self.obstacle(
                    ObstacleKind::NoFolder { folder, step: id, is_for_modules },
                    span,
                    Vec::new(),
                    repairs,
                );
            }
            self.lacking_folders.insert(folder);
        }
    }

    /// A `mkdir` on a line before the command.
    fn folder_repair(&self, step: &Step, folder: FilePath) -> Option<Patch> {
        let span = step.command.span;
        let text = self.reader.read(span.file).ok()?;
        let line = text.line_around(span.start as usize);
        let (above, written) = (&text.as_str()[..line.start], &text.as_str()[line.clone()]);
        let indent = &written[..written.len() - written.trim_start().len()];

        let is_recipe = self.notes.make.files.contains(&span.file);
        if above.ends_with("\\\n") || is_recipe && !indent.starts_with('\t') {
            return None;
        }

        let is_targets =
            self.making.is_some_and(|target| step.command.folder.join(&target).parent() == folder);
        let name = match is_recipe && is_targets {
            true => "$(@D)".to_owned(),
            false => folder.relative_to(step.command.folder),
        };
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./".contains(letter);
        if name != "$(@D)" && !name.chars().all(is_plain) {
            return None;
        }

        let command = format!("{}mkdir -p {name}", if is_recipe { "@" } else { "" });
        let edit = Edit::before(Span::new(span.file, line), format!("{indent}{command}\n"));
        Some(Patch { title: format!("Add mkdir -p {name}"), edits: vec![edit] })
    }
}
