//! A settings file that the user is meant to copy from the project's one example: `make.inc.example`.

use std::sync::Arc;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name, ReadError, Span};

use super::Make;
use super::stop::Outcome;
use crate::traced::graver;

/// What follows the file's name in that of an example. A template with blanks to fill in is none.
const EXAMPLES: [&str; 5] = ["example", "sample", "default", "dist", "template"];

impl Make<'_, '_> {
    /// Whether an example was found for a file that is missing, so that the makefiles are worth reading again.
    pub(super) fn find_stand_ins(&mut self) -> bool {
        let known = self.stand_ins.len();
        for missing in self.missing.iter().filter(|it| it.is_required && it.error == ReadError::Absent) {
            let path = self.path_of(missing.name.as_str());
            // Whoever has not made the file, and has a build beside it that needs none, uses that one.
            if self.recorder.options.folders_of_other_systems.contains(&path.parent()) {
                continue;
            }
            if let Some(example) = self.lone_example(path) {
                self.stand_ins.entry(path).or_insert((example, assumption(path, example)));
            }
        }

        let has_new = self.stand_ins.len() > known;
        if has_new {
            self.missing_settings = None;
        }
        has_new
    }

    /// Where there are several, such as one for each machine, the choice is the user's.
    fn lone_example(&self, path: FilePath) -> Option<FilePath> {
        let ending = |name: Name| name.as_str().strip_prefix(path.file_name())?.strip_prefix(['.', '_', '-']);
        let listing = self.recorder.list(path.parent());
        let mut variants = listing.iter().filter_map(|&(name, _)| Some((name, ending(name)?)));
        let (name, ending) = variants.next().filter(|_| variants.next().is_none())?;

        let example = path.parent().join(&name);
        let has_blanks = self.recorder.read(example).ok()?.as_str().split_ascii_whitespace().any(is_blank);
        (EXAMPLES.contains(&ending.to_ascii_lowercase().as_str()) && !has_blanks).then_some(example)
    }

    pub(super) fn read_stand_in(&mut self, name: Name, example: FilePath, gap: Arc<Gap>) -> Outcome<()> {
        let Ok(text) = self.recorder.read(example) else { return Ok(()) };
        self.recorder.gap(gap.clone());

        let outer = self.doubt.clone();
        self.doubt = graver(outer.as_ref(), Some(&Doubt::Assumed(gap)));
        let outcome = self.read_makefile(name, example, text.as_str());
        self.doubt = outer;
        outcome
    }
}

/// `@FC@`.
fn is_blank(word: &str) -> bool {
    word.len() > 2 && word.starts_with('@') && word.ends_with('@') && !word.contains('$')
}

fn assumption(path: FilePath, example: FilePath) -> Arc<Gap> {
    let (name, shown) = (path.file_name(), example.file_name());
    let message = format!("`{name}` does not exist, and is assumed to be a copy of this file");
    let gap = Gap::new(GapKind::AbsentFile, name, Span::at(example, 0), message);
    gap.settled_by(format!("make it from `{shown}`")).likely().shared()
}
