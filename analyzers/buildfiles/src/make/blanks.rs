//! The blank at the end of a variable's value, which parts `$(HOME)/bin/cc` into two words.

use forelink_model::{Doubt, Edit, ObstacleKind, Origin, Patch, Span};

use super::Make;
use crate::traced::{Run, Traced};

const BLANKS: [char; 2] = [' ', '\t'];

impl Make<'_, '_> {
    /// Notes each such blank in a recipe's line, and gives the line as its author meant it.
    pub(super) fn without_stray_blanks(&mut self, line: Traced, doubt: Option<&Doubt>) -> Traced {
        let text = line.as_str();
        let is_message =
            ["echo", "printf"].iter().any(|word| text.trim_start_matches(['@', '-', ' ']).starts_with(word));
        if is_message || !text.contains(" /") && !text.contains("\t/") {
            return line;
        }

        let (mut meant, mut copied) = (Traced::default(), 0);
        for run in line.runs().iter().filter(|run| !run.is_empty()) {
            let range = run.range();
            let before = text[..range.end].trim_end_matches(BLANKS);
            let is_parted = before.len() < range.end && text[range.end..].starts_with('/');
            if is_parted && before.len() >= copied && self.note_blank(text, run, before.len(), doubt) {
                meant.push_slice(&line, copied..before.len());
                copied = range.end;
            }
        }

        if copied == 0 {
            return line;
        }
        meant.push_slice(&line, copied..line.len());
        meant
    }

    /// Whether the blanks from `start` to the end of `run` end a variable's value.
    fn note_blank(&mut self, line: &str, run: &Run, start: usize, doubt: Option<&Doubt>) -> bool {
        let hops = std::iter::successors(run.trail.as_deref(), |hop| hop.inner.as_deref());
        let (Origin::Written(span), Some(hop)) = (run.origin, hops.last()) else { return false };
        let Ok(file) = self.recorder.reader.read(span.file) else { return false };

        let range = file.line_around(span.end as usize);
        let (code, rest) =
            (&file.as_str()[range.start..span.end as usize], &file.as_str()[span.end as usize..range.end]);
        let value = code.trim_end_matches(BLANKS);
        // An empty value is no path. And `-isystem $(DIR)` with a blank of its own is none either.
        let word = line[..start].rsplit(BLANKS).next().unwrap_or("");
        let is_option = word.starts_with('-') && !word.contains(['/', '.']);
        let is_joined = hop.used_at.is_some_and(|at| self.is_followed_by_slash(at));
        if !(rest.is_empty() || rest.starts_with('#')) || value.ends_with('=') || is_option || !is_joined {
            return false;
        }

        let blanks = Span::new(span.file, range.start + value.len()..span.end as usize);
        let mut edits = vec![Edit::delete(Span::new(span.file, blanks.start as usize..range.end))];
        if !rest.is_empty() && !file.as_str()[..range.start].ends_with("\\\n") {
            edits.push(Edit::before(Span::new(span.file, range), format!("{rest}\n")));
        }

        let after = line[run.range().end..].split(BLANKS).next().unwrap_or("");
        let kind = ObstacleKind::BlankInPath { variable: hop.variable, parted: format!("{word} {after}") };
        let doubts = [run.doubt.as_ref(), doubt, self.invocation.doubt.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        let repair = Patch { title: format!("Remove the blank at the end of {}", hop.variable), edits };
        self.recorder.obstacle(kind, blanks, doubts, vec![repair]);
        true
    }

    /// Whether a reference is written as the start of a path.
    fn is_followed_by_slash(&self, reference: Span) -> bool {
        let text = self.recorder.reader.read(reference.file);
        text.is_ok_and(|text| {
            text.as_str().get(reference.end as usize..).is_some_and(|rest| rest.starts_with('/'))
        })
    }
}
