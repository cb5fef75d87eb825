//! The gaps of a version 1 baseline, which knew a gap by its file and its whole message.
//!
//! Those messages can no longer change, so a table reads each as the kinds that it may now have and the names
//! that it holds. Today's wording plays no part.

use forelink_model::FilePath;
use forelink_model::GapKind::{self, *};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::{Counted, portable};
use crate::gaps::MergedGap;

/// Part of a message of version 1.
struct Wording {
    /// `{}` is a name outside backquotes: one word.
    pattern: &'static str,
    kinds: &'static [GapKind],
    subject: Subject,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// The message names what is unknown.
    Named,
    /// It says "this command" or "this declaration", so only its file tells which.
    Unnamed,
}

const fn named(pattern: &'static str, kinds: &'static [GapKind]) -> Wording {
    Wording { pattern, kinds, subject: Subject::Named }
}

const fn unnamed(pattern: &'static str, kinds: &'static [GapKind]) -> Wording {
    Wording { pattern, kinds, subject: Subject::Unnamed }
}

const MISSING: &[GapKind] = &[AbsentFile, GeneratedFile, UnreadableFile, NeedsCaller];
const NOT_RUN: &[GapKind] = &[CommandNotRun, GeneratedFile, AssumedProbe, NotEvaluated];
const UNPARSED: &[GapKind] = &[UnparsedSource, NotEvaluated, LimitReached, NotModelled];
const UNSET: &[GapKind] = &[UnsetVariable, NeedsCaller];
const PACKAGE: &[GapKind] = &[AbsentPackage, AbsentLibrary];

/// The first that fits counts.
const WORDINGS: &[Wording] = &[
    unnamed("no build that forelink can read compiles", &[NoBuild]),
    unnamed("this folder is not built in this configuration", &[NoBuild, NeedsCaller]),
    unnamed("so no link is checked", &[NoBuild, AbsentFile]),
    unnamed("the compile database ", MISSING),
    unnamed("internal error", &[InternalError]),
    unnamed("make stops with $(error", &[BuildStopped]),
    unnamed("cmake stops", &[BuildStopped]),
    unnamed("CMake stops", &[BuildStopped]),
    unnamed("preprocessing reaches", &[BuildStopped]),
    unnamed("this command fails on this machine", &[BuildStopped, BuildMachine]),
    unnamed("this command was not run", NOT_RUN),
    unnamed("the program of this", NOT_RUN),
    unnamed("some of these sources are generated", NOT_RUN),
    unnamed("this command takes objects", MISSING),
    unnamed("this declaration ", UNPARSED),
    unnamed("this statement ", UNPARSED),
    unnamed("this file was not read", &[UnparsedSource, UnreadableFile, NotEvaluated, NotModelled]),
    unnamed("parts of this file could not be read", UNPARSED),
    unnamed("conditional compilation by directive", UNPARSED),
    unnamed("the shell commands from here on", UNPARSED),
    unnamed("this regular expression", &[NotEvaluated]),
    unnamed("flags that make or the shell would expand", &[NotEvaluated]),
    unnamed("the script reads this from its user", UNSET),
    unnamed("the runtime libraries of this Fortran compiler", &[UnknownCompiler, AbsentLibrary]),
    unnamed("could not be followed to its end", &[LimitReached, NotEvaluated, BuildStopped]),
    unnamed("some targets were not checked", &[LimitReached]),
    unnamed("more than", &[LimitReached]),
    unnamed("the limit of", &[LimitReached]),
    named("the test for {} was not run", &[AssumedProbe]),
    named("the outcome of a condition on", &[AssumedMacro]),
    named("the header {} was not found", &[AbsentHeader, GeneratedFile]),
    named("the included file", &[AbsentHeader, GeneratedFile, UnreadableFile]),
    named("writes the module", &[AbsentModule]),
    named("is not a compiler that forelink knows", &[UnknownCompiler]),
    named("the package {} ", PACKAGE),
    named("the libraries of BLA_VENDOR {} ", PACKAGE),
    named("the library of {} ", PACKAGE),
    named("the external project {} ", PACKAGE),
    named("{} would be downloaded", PACKAGE),
    named("pkg-config", PACKAGE),
    named("was not found, so its symbols are unknown", &[AbsentLibrary, UnsetVariable]),
    named("which this machine lacks", &[AbsentLibrary]),
    named("this command's program is {}, ", UNSET),
    named("{} has no value here", UNSET),
    named("{} holds a variable", UNSET),
    named("{} depends on the machine that builds", &[BuildMachine, AssumedProbe]),
    named("the template {} ", MISSING),
    named("{} does not exist", MISSING),
    named("make has no rule", MISSING),
    named("no known step makes it", MISSING),
    named("was not run", NOT_RUN),
    named("not evaluated", &[NotEvaluated]),
];

#[derive(Deserialize)]
pub(super) struct StoredGap {
    file: String,
    message: String,
}

struct Entry {
    message: String,
    kinds: &'static [GapKind],
    subject: Subject,
    names: Vec<String>,
    count: usize,
}

#[derive(Default)]
pub(super) struct WordedGaps(FxHashMap<FilePath, Vec<Entry>>);

impl WordedGaps {
    pub fn new(stored: Vec<Counted<StoredGap>>, folder: FilePath) -> Self {
        let mut by_file: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for Counted { known, count } in stored {
            by_file.entry(folder.join(&known.file)).or_default().push(Entry::read(known.message, count));
        }
        Self(by_file)
    }

    pub fn remove_known(&self, gaps: &mut Vec<MergedGap>, folder: FilePath) {
        if self.0.is_empty() {
            return;
        }

        // A gap may now stand in another file than it did, as at the build line in place of the source.
        let mut causes = FxHashSet::default();
        for entry in self.0.values().flatten() {
            for name in &entry.names {
                causes.extend(entry.kinds.iter().map(|&kind| (kind, name.as_str())));
            }
        }

        let mut times_used: FxHashMap<(FilePath, usize), usize> = FxHashMap::default();
        gaps.retain(|gap| {
            let subject = portable(&gap.subject, folder);
            if causes.contains(&(gap.kind, subject.as_str())) {
                return false;
            }

            let whole_text = portable(&gap.to_string(), folder);
            let mut files: Vec<_> = gap.places().map(|place| place.file).collect();
            files.dedup();
            for file in files {
                let entries = self.0.get(&file).map_or(&[][..], Vec::as_slice);
                if entries.iter().any(|entry| entry.message == whole_text || entry.names(&subject)) {
                    return false;
                }

                for (index, entry) in entries.iter().enumerate() {
                    if entry.subject == Subject::Unnamed && entry.kinds.contains(&gap.kind) {
                        let used = times_used.entry((file, index)).or_default();
                        if *used < entry.count {
                            *used += 1;
                            return false;
                        }
                    }
                }
            }
            true
        });
    }
}

impl Entry {
    fn read(message: String, count: usize) -> Self {
        let mut names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        // "set it with -D MKLROOT=..."
        let settings = message.split("-D ").skip(1);
        names.extend(settings.filter_map(|rest| Some(rest.split_once("=...")?.0)));

        let (mut kinds, mut subject) = (&[][..], Subject::Named);
        for wording in WORDINGS {
            if let Some(name) = wording.name_in(&message) {
                (kinds, subject) = (wording.kinds, wording.subject);
                names.push(name);
                break;
            }
        }
        if kinds.is_empty() && names.is_empty() {
            // The rest begin with a file's name: "big.c is larger than 64 MiB".
            names.extend(message.split(' ').next());
        }

        // A long command was cut short, and a library was written as its flag.
        let bare = names.into_iter().map(|name| name.trim_matches('`').trim_end_matches(['.', '…', ' ']));
        let mut names: Vec<String> = bare.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let libraries: Vec<_> =
            names.iter().filter_map(|name| Some(name.strip_prefix("-l")?.to_owned())).collect();
        names.extend(libraries);
        Self { message, kinds, subject, names, count }
    }

    /// One may be longer than the other, as a path is than its file's name, or a command than its program.
    fn names(&self, subject: &str) -> bool {
        self.names.iter().any(|name| holds_word(name, subject) || holds_word(subject, name))
    }
}

impl Wording {
    /// `None` where the message does not fit, and empty where the pattern has no `{}`.
    fn name_in<'a>(&self, message: &'a str) -> Option<&'a str> {
        match self.pattern.split_once("{}") {
            None if message.contains(self.pattern) => Some(""),
            None => None,
            Some(("", after)) => message.split_once(after)?.0.rsplit(' ').next(),
            Some((before, after)) => Some(message.split_once(before)?.1.split_once(after)?.0),
        }
    }
}

fn holds_word(text: &str, word: &str) -> bool {
    let continues_word = |it: char| it.is_alphanumeric() || "_.-".contains(it);
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(continues_word) && !text[at + word.len()..].starts_with(continues_word)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_gives_its_subject_and_no_other() {
        for (message, subject, other) in [
            ("the header vec3.h was not found; add its folder with -I", "vec3.h", "vec3"),
            ("`./conf --libs` was not run; give its result with -D NAME=VALUE", "./conf", "./conf --cflags"),
            ("table.f90 does not exist, so what it defines is unknown", "src/table.f90", "use_table.f90"),
            ("MKLROOT has no value here; set it with -D MKLROOT=...", "MKLROOT", "MKL"),
            ("`-lsite` was not found, and may be in `/opt/lib`, which this machine lacks", "site", "machine"),
            ("big.c is binary", "big.c", "binary"),
        ] {
            let entry = Entry::read(message.to_owned(), 1);
            assert!(entry.names(subject) && !entry.names(other), "{message}: {:?}", entry.names);
        }
    }
}
