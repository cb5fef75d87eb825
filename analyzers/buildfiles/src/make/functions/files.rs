//! The functions on file names and files.

use std::sync::Arc;

use forelink_model::{Doubt, Gap, GapKind, ReadError, Text};

use super::text::map_words;
use super::{Call, keeping_doubt};
use crate::make::Make;
use crate::make::stop::{Outcome, STEP_COST};
use crate::traced::Traced;

/// Keeps a part of each word. An unknown word stays whole.
fn cut_words(call: &Call, cut: impl Fn(&Traced) -> Option<Traced>) -> Traced {
    map_words(call.get(0), |word| match cut(&word) {
        part if word.unknown_gap().is_none()
            || part.as_ref().is_some_and(|part| part.unknown_gap().is_some()) =>
        {
            part
        }
        _ => Some(word),
    })
}

fn name_start(word: &Traced) -> usize {
    word.as_str().rfind('/').map_or(0, |slash| slash + 1)
}

fn suffix_start(word: &Traced) -> Option<usize> {
    word.as_str().rfind('.').filter(|&dot| dot >= name_start(word))
}

pub(super) fn dir(call: &Call) -> Traced {
    cut_words(call, |word| match name_start(word) {
        0 => Some(call.computed("./")),
        end => Some(word.slice(0..end)),
    })
}

pub(super) fn notdir(call: &Call) -> Traced {
    cut_words(call, |word| Some(word.slice(name_start(word)..word.len())))
}

pub(super) fn suffix(call: &Call) -> Traced {
    cut_words(call, |word| Some(word.slice(suffix_start(word)?..word.len())))
}

pub(super) fn basename(call: &Call) -> Traced {
    cut_words(call, |word| Some(word.slice(0..suffix_start(word).unwrap_or(word.len()))))
}

/// `word` as an absolute path, which keeps its origins where it only gains the folder.
fn absolute(make: &Make, call: &Call, word: &Traced) -> Traced {
    let path = make.path_of(word.as_str());
    match path.as_str().strip_suffix(word.as_str()) {
        Some(folder) => Traced::join([&call.computed(folder), word], ""),
        None => word.derive(path.as_str(), call.span),
    }
}

pub(super) fn abspath(make: &mut Make, call: &Call) -> Outcome<Traced> {
    Ok(cut_words(call, |word| Some(absolute(make, call, word))))
}

pub(super) fn realpath(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let exists = |word: &Traced| make.recorder.kind(make.path_of(word.as_str())).is_some();
    Ok(cut_words(call, |word| exists(word).then(|| absolute(make, call, word))))
}

pub(super) fn wildcard(make: &mut Make, call: &Call) -> Outcome<Traced> {
    make.note_listing(call.text(0));
    let (mut found, mut doubt) = (Vec::new(), None);
    for pattern in call.get(0).split_whitespace() {
        let paths = make.glob(&pattern, call.span);
        make.spend(STEP_COST * (8 + paths.len()))?;
        if paths.is_empty() && pattern.unknown_gap().is_some() {
            found.push(pattern);
        } else if paths.is_empty() {
            doubt =
                doubt.or(make.recorder.may_be_written(make.path_of(pattern.as_str())).map(Doubt::Assumed));
        }
        found.extend(paths);
    }
    Ok(keeping_doubt(Traced::join(found, " "), doubt))
}

/// `$(file <name)`, `$(file >name,text)` and `$(file >>name,text)`, on the predicted tree.
pub(super) fn file(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let request = call.text(0).trim_ascii();
    let path = make.path_of(request.trim_start_matches(['<', '>']).trim_ascii());
    let old = make.recorder.read(path);
    if request.starts_with('<') {
        return Ok(match old {
            Ok(text) => call.computed(text.as_str().strip_suffix('\n').unwrap_or(text.as_str())),
            Err(ReadError::Absent) => Traced::default(),
            Err(ReadError::Ungenerated(gap)) => Traced::unknown(request, gap),
            Err(error) => Traced::unknown(
                request,
                Gap::new(
                    GapKind::UnreadableFile,
                    path.file_name(),
                    call.span,
                    format!("{} {error}", path.file_name()),
                )
                .shared(),
            ),
        });
    }

    let kept = old.ok().filter(|_| request.starts_with(">>"));
    let newline = if call.arguments.len() < 2 || call.text(1).ends_with('\n') { "" } else { "\n" };
    let text = [kept.as_deref().map_or("", Text::as_str), call.text(1), newline].concat();
    make.spend(text.len())?;
    let content = match call.get(1).unknown_gap() {
        Some(gap) => Err(ReadError::Ungenerated(gap.clone())),
        None => Ok(Arc::new(Text::new(text))),
    };
    make.recorder.generate(path, content, call.span);
    Ok(Traced::default())
}
