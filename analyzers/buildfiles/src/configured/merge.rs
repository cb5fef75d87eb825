//! One command from a real one and its prediction.

use forelink_model::{Command, Name, Origin, Word};
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::commands::{is_path, without_version};

/// The real words, each with the origin of its predicted twin. Where edits that are not yet configured have
/// turned the prediction `before` into `predicted`, they are made to the real words too.
pub(super) fn merged(real: &Command, before: &Command, predicted: &Command) -> Command {
    let [real_keys, keys_before, keys] = [real, before, predicted].map(keys_of);
    let mut twins: FxHashMap<Name, &Word> = FxHashMap::default();
    for (key, word) in keys.iter().zip(&predicted.words) {
        twins.entry(*key).or_insert(word);
    }

    // By each real word's place: whether an edit removes it, and what edits put before it.
    let mut is_removed = vec![false; real.words.len()];
    let mut added = vec![Vec::new(); real.words.len() + 1];
    if keys_before != keys {
        let places = places_in(&real_keys, &keys_before);
        for change in capture_diff_slices(Algorithm::Myers, &keys_before, &keys) {
            let (tag, old, new) = change.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            places[old.clone()].iter().flatten().for_each(|&place| is_removed[place] = true);
            let next = places[old.start..].iter().flatten().next().copied().unwrap_or(real.words.len());
            added[next].extend(predicted.words[new].iter().map(|word| moved(word, predicted, real)));
        }
    }

    let mut words = Vec::new();
    for (place, additions) in added.into_iter().enumerate() {
        words.extend(additions);
        let Some(word) = real.words.get(place).filter(|_| !is_removed[place]) else { continue };
        words.push(match twins.get(&real_keys[place]) {
            Some(&twin) if twin.text == word.text => Word { doubt: None, ..twin.clone() },
            twin => Word::new(
                word.as_str(),
                Origin::Computed(twin.and_then(|it| it.span()).unwrap_or(predicted.span)),
            ),
        });
    }
    Command { words, passed_over: Vec::new(), folder: real.folder, doubt: None, ..predicted.clone() }
}

/// What each word means, whichever folder the command runs in.
fn keys_of(command: &Command) -> Vec<Name> {
    let key = |word: &Word| match word.as_str().strip_prefix("-I") {
        Some(folder) => Name::from(&format!("-I{}", command.folder.join(folder))),
        None if is_path(word) => without_version(command.folder.join(word.as_str())).as_str().into(),
        None => word.text,
    };
    command.words.iter().map(key).collect()
}

/// For each predicted word, its place in the real command.
fn places_in(real: &[Name], predicted: &[Name]) -> Vec<Option<usize>> {
    let mut places = vec![None; predicted.len()];
    for change in capture_diff_slices(Algorithm::Myers, predicted, real) {
        if let (DiffTag::Equal, old, new) = change.as_tag_tuple() {
            old.zip(new).for_each(|(word, place)| places[word] = Some(place));
        }
    }
    places
}

/// A word of one command, as another must spell it.
fn moved(word: &Word, from: &Command, to: &Command) -> Word {
    if from.folder == to.folder || !is_path(word) {
        return word.clone();
    }
    let origin = Origin::Computed(word.span().unwrap_or(from.span));
    Word { doubt: word.doubt.clone(), ..Word::new(from.folder.join(word.as_str()).as_str(), origin) }
}
