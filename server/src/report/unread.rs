//! The sentences that say what a check did not read, for the terminal and the editor.

use std::collections::BTreeMap;

use forelink_engine::Summary;

use super::{counted, listed};

pub fn unread_sentences(summary: &Summary) -> Vec<String> {
    let mut sentences = Vec::new();
    if !summary.sources_not_built.is_empty() {
        sentences.push(not_built(summary));
    }
    if !summary.taken_on_trust.is_empty() {
        sentences.push(format!("Taken on trust: {}.", listed(&Vec::from_iter(&summary.taken_on_trust))));
    }
    sentences
}

/// "3 .cu files are not built (a.cu, b.cu, c.cu); try -D USE_CUDA=ON."
fn not_built(summary: &Summary) -> String {
    let sources = &summary.sources_not_built;
    let mut by_suffix: BTreeMap<&str, usize> = BTreeMap::new();
    for source in sources {
        *by_suffix.entry(source.extension()).or_default() += 1;
    }

    let mut kinds = Vec::new();
    for (suffix, count) in by_suffix {
        kinds.push(counted(count, &format!(".{suffix} file"), &format!(".{suffix} files")));
    }
    let verb = if sources.len() == 1 { "is" } else { "are" };
    let names: Vec<_> = sources.iter().map(|source| source.file_name()).collect();
    let mut sentence = format!("{} {verb} not built ({})", kinds.join(", "), listed(&names));

    let flags: Vec<_> = summary.options_to_try.iter().map(|setting| format!("-D {setting}")).collect();
    if !flags.is_empty() {
        sentence += &format!("; try {}", listed(&flags));
    }
    sentence + "."
}
