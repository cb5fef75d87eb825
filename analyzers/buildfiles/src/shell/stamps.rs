//! Dates, revisions and host names that a build stamps into a header. They are unknown, and change no symbol.

use std::sync::Arc;

use forelink_model::{Doubt, Gap, Span};

use crate::traced::Traced;

/// Whether all that is unknown in a source's text lies within strings and comments.
pub fn are_all_inert(source: &Traced) -> bool {
    let text = source.as_str();
    source.runs().iter().filter(|run| matches!(run.doubt, Some(Doubt::Unknown(_)))).all(|run| {
        let before = text.get(..run.range().start).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let is_comment =
            line.starts_with("//") || line.starts_with('!') || before.rfind("/*") > before.rfind("*/");
        let is_one_piece = text.get(run.range()).is_some_and(|own| !own.contains(['"', '\n']));
        let names_symbols =
            ["include", "bind", "asm"].iter().any(|word| line.to_ascii_lowercase().contains(word));
        is_one_piece && (is_comment || (ends_within_string(line) && !names_symbols))
    })
}

/// The doubt that remains about a source's text or a `-D`, once its stamps are set aside.
pub fn doubt_beyond_strings(source: &Traced) -> Option<Doubt> {
    if !are_all_inert(source) {
        return source.doubt();
    }
    source.runs().iter().filter_map(|run| run.doubt.clone()).find(|doubt| matches!(doubt, Doubt::Assumed(_)))
}

fn ends_within_string(line: &str) -> bool {
    let open =
        line.chars().filter(|character| matches!(character, '"' | '\'')).fold(
            None,
            |open, quote| match open {
                Some(first) if first == quote => None,
                _ => open.or(Some(quote)),
            },
        );
    open.is_some()
}

/// A filter's output, in which only the placeholders that it put there are unknown. `None` where it has none.
pub fn with_placeholders(output: &str, gap: &Arc<Gap>, span: Span) -> Option<Traced> {
    let (known, stamped) = output.split_once('‹')?;
    let mut text = Traced::computed(known, span);
    for part in stamped.split('‹') {
        let (label, known) = part.split_once('›')?;
        text.push(&Traced::unknown(label, gap.clone()));
        text.push(&Traced::computed(known, span));
    }
    Some(text)
}
