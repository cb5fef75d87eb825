//! fypp folds the lines that an evaluation has made too long.

use forelink_model::Origin;

use super::render::Output;
use crate::traced::Traced;

pub(super) fn folded(output: &Output, length: usize) -> Traced {
    let (mut text, mut done) = (Traced::default(), 0);
    for cut in cuts(output, length) {
        text.push_slice(&output.text, done..cut);
        // Where it breaks makes no difference, since an `&` on both sides joins even the halves of a word.
        text.push_str("&\n&", Origin::Outside);
        done = cut;
    }
    text.push_slice(&output.text, done..output.text.len());
    text
}

fn cuts(output: &Output, length: usize) -> Vec<usize> {
    let (mut cuts, mut start, width) = (Vec::new(), 0, length.saturating_sub(2).max(4));
    for line in output.text.as_str().split_inclusive('\n') {
        let next = output.evaluated.partition_point(|range| range.end < start);
        if output.evaluated.get(next).is_some_and(|range| range.start < start + line.len()) {
            let (code, mut done) = (without_comment(line), 0);
            while code.len() - done > width + 1 {
                done = code.floor_char_boundary(done + width);
                cuts.push(start + done);
            }
        }
        start += line.len();
    }
    cuts
}

/// Empty for a line of the C preprocessor.
fn without_comment(line: &str) -> &str {
    let mut quote = None;
    let starts_comment = |character| {
        match (character, quote) {
            ('!', None) => return true,
            ('"' | '\'', None) => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
        false
    };
    line.split(starts_comment).next().filter(|_| !line.starts_with('#')).unwrap_or_default().trim_end()
}
