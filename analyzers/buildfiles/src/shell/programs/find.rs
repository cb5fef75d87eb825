//! `find`, with its common tests and actions.

use forelink_model::{FileKind, FilePath};

use super::utilities::fill_in;
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;
use crate::traced::Traced;
use crate::wildcard;

const MAX_WORDS: usize = 500;

enum Condition<'w> {
    All(Vec<Condition<'w>>),
    Any(Vec<Condition<'w>>),
    Not(Box<Condition<'w>>),
    Name { pattern: String, whole_path: bool, ignores_case: bool },
    Kind(Option<FileKind>),
    Prune,
    Print,
    Delete,
    Execute(&'w [Traced]),
}

struct Query<'w> {
    words: &'w [Traced],
    depths: std::ops::RangeInclusive<usize>,
    has_action: bool,
}

struct Visit {
    path: FilePath,
    shown: Traced,
    kind: FileKind,
    is_pruned: bool,
}

impl<'w> Query<'w> {
    fn next(&mut self) -> Option<&'w str> {
        let (first, rest) = self.words.split_first()?;
        self.words = rest;
        Some(first.as_str())
    }

    fn any(&mut self) -> Option<Condition<'w>> {
        let (mut choices, mut all) = (Vec::new(), Vec::new());
        while let Some(word) = self.next().filter(|word| *word != ")") {
            match word {
                "-o" | "-or" => choices.push(Condition::All(std::mem::take(&mut all))),
                "-a" | "-and" => {}
                _ => all.push(self.primary(word)?),
            }
        }
        choices.push(Condition::All(all));
        Some(Condition::Any(choices))
    }

    fn primary(&mut self, word: &str) -> Option<Condition<'w>> {
        self.has_action |= matches!(word, "-print" | "-delete" | "-exec");
        Some(match word {
            "(" => self.any()?,
            "!" | "-not" => Condition::Not(Box::new(self.next().and_then(|word| self.primary(word))?)),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let (pattern, ignores_case) = (self.next()?, word.starts_with("-i"));
                let pattern = if ignores_case { pattern.to_lowercase() } else { pattern.to_owned() };
                Condition::Name { pattern, whole_path: !matches!(word, "-name" | "-iname"), ignores_case }
            }
            "-type" => Condition::Kind(match self.next()? {
                "f" => Some(FileKind::File),
                "d" => Some(FileKind::Folder),
                _ => None,
            }),
            "-maxdepth" | "-mindepth" => {
                let depth = self.next()?.parse().ok()?;
                self.depths = if word == "-maxdepth" {
                    *self.depths.start()..=depth
                } else {
                    depth..=*self.depths.end()
                };
                Condition::All(Vec::new())
            }
            "-follow" => Condition::All(Vec::new()),
            "-prune" => Condition::Prune,
            "-print" => Condition::Print,
            "-delete" => Condition::Delete,
            "-exec" => {
                let (command, rest) =
                    self.words.split_at(self.words.iter().position(|word| word.as_str() == ";")?);
                self.words = rest.get(1..)?;
                Condition::Execute(command)
            }
            _ => return None,
        })
    }
}

impl Shell<'_, '_> {
    /// Gives its files sorted, where the real one gives them in the folder's own order.
    pub fn find(&mut self, call: Call) -> Option<Status> {
        let words = call
            .arguments()
            .get(usize::from(call.texts().first() == Some(&"-L"))..)
            .filter(|words| words.len() < MAX_WORDS)?;
        let (tops, words) = words
            .split_at(words.iter().take_while(|word| !word.as_str().starts_with(['-', '(', '!'])).count());

        let mut query = Query { words, depths: 0..=usize::MAX, has_action: false };
        let mut condition = query.any()?;
        if !query.has_action {
            condition = Condition::All(vec![condition, Condition::Print]);
        }

        let here = [Traced::computed(".", call.span)];
        let tops = if tops.is_empty() { &here } else { tops };
        // A search of the machine is slow, and tells little about the build machine.
        if tops.iter().any(|top| top.unknown_gap().is_some() || self.is_foreign(self.path(top))) {
            return None;
        }

        for top in tops {
            let mut pruned: Option<FilePath> = None;
            let found = self.recorder.walk(self.path(top), *query.depths.end());
            self.recorder.shell_work += found.len() / 8;
            for (path, kind, depth) in found {
                if !query.depths.contains(&depth) || pruned.is_some_and(|folder| path.is_within(folder)) {
                    continue;
                }
                let below =
                    format!("{}/{}", top.as_str().trim_end_matches('/'), path.relative_to(self.path(top)));
                let shown = top.derive(if depth == 0 { top.as_str() } else { &below }, call.span);
                let mut visit = Visit { path, shown, kind, is_pruned: false };
                self.meets(&condition, &mut visit, call);
                pruned = if visit.is_pruned { Some(path) } else { pruned };
            }
        }
        Some(Status::SUCCESS)
    }

    fn meets(&mut self, condition: &Condition, visit: &mut Visit, call: Call) -> bool {
        match condition {
            Condition::All(all) => return all.iter().all(|condition| self.meets(condition, visit, call)),
            Condition::Any(any) => return any.iter().any(|condition| self.meets(condition, visit, call)),
            Condition::Not(inner) => return !self.meets(inner, visit, call),
            Condition::Name { pattern, whole_path, ignores_case } => {
                let name = if *whole_path {
                    visit.shown.as_str()
                } else {
                    crate::recorder::program_name(visit.shown.as_str())
                };
                return wildcard::matches(
                    pattern,
                    &if *ignores_case { name.to_lowercase() } else { name.to_owned() },
                );
            }
            Condition::Kind(kind) => return *kind == Some(visit.kind),
            Condition::Prune => visit.is_pruned = true,
            Condition::Print => self.print_line(&visit.shown),
            Condition::Delete => self.recorder.remove(visit.path),
            Condition::Execute(command) => {
                let words = fill_in(command, "{}", &visit.shown);
                return self
                    .deeper(call.span, |shell| shell.call_program(Call::new(&words, call.span)))
                    .is_ok()
                    && self.status.succeeded();
            }
        }
        true
    }
}
