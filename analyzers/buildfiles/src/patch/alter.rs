//! Changes and removes the words that a command has.

use std::ops::Range;

use forelink_model::{Edit, Guard, Language, Origin, Piece, Span, StepId, Vendor, Word, WordIndex};

use super::change::{Change, Position};
use super::flags::driver_of;
use super::layout::Slot;
use super::list::{Dialect, Kind};
use super::spelling::{Token, is_plain, literal, shown, spell};
use super::{HARMFUL, IN_COMMAND, Way, Writer, together};

/// The piece that holds all of `range` of a word, and where those bytes are written.
pub(super) fn written_part(word: &Word, range: Range<usize>) -> Option<(&Piece, Span)> {
    let mut start = 0;
    word.pieces.iter().find_map(|piece| {
        let own = start..start + piece.len as usize;
        start = own.end;
        match piece.origin {
            Origin::Written(span)
                if own.start <= range.start && range.end <= own.end && span.range().len() == own.len() =>
            {
                let first = span.start as usize + range.start - own.start;
                Some((piece, Span::new(span.file, first..first + range.len())))
            }
            _ => None,
        }
    })
}

/// The bytes of `old` that differ, and what `new` has there.
fn difference<'n>(old: &str, new: &'n str) -> Option<(Range<usize>, &'n str)> {
    let same = |pairs: &mut dyn Iterator<Item = (char, char)>| {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum::<usize>()
    };
    let start = same(&mut old.chars().zip(new.chars()));
    let end = same(&mut old.get(start..)?.chars().rev().zip(new.get(start..)?.chars().rev()));
    Some((start..old.len() - end, new.get(start..new.len() - end)?))
}

impl Writer<'_> {
    pub(super) fn insert_before(&self, step: StepId, word: WordIndex, words: &[String]) -> Vec<Way> {
        let text = self.command(step).text_of(word);
        let rewritten = self.rewrite_reference(step, word, &format!("{} {text}", words.join(" ")));
        self.insert_tokens_before(step, word, &literal(words)).into_iter().chain(rewritten).collect()
    }

    pub(super) fn insert_tokens_before(&self, step: StepId, word: WordIndex, tokens: &[Token]) -> Vec<Way> {
        let layout = self.layout(step);
        let is_flag = shown(tokens).starts_with('-');
        // Behind a list of prerequisites, every word must be a file.
        let route =
            layout.route(word).iter().take_while(|slot| !is_flag || slot.list.kind != Kind::Prerequisites);
        let way = |slot: &Slot| {
            let is_input = self.step(step).inputs().iter().any(|input| input.word == Some(word))
                || self.step(step).compile().is_some_and(|own| own.source_word == word);
            let misfit = u32::from(is_flag && is_input && !self.command(step).text_of(word).starts_with('-'))
                * HARMFUL;
            let cost = slot
                .list
                .variable()
                .map_or(IN_COMMAND, |variable| self.side_effects(variable, step) + misfit)
                + slot.depth;
            let title = format!("Put {} before {}", shown(tokens), self.text(slot.token));
            Some(Way::new(cost, title, [Change::insert(slot.list, Position::Before(slot.token), tokens)?]))
        };
        route.filter(|slot| slot.first == word).filter_map(way).collect()
    }

    /// Wraps the recipe's reference in a function that changes the word for this rule alone.
    /// It also reaches a value that `-D` gives.
    fn rewrite_reference(&self, step: StepId, word: WordIndex, new: &str) -> Option<Way> {
        let (old, slot) = (self.command(step).text_of(word), *self.layout(step).route(word).first()?);
        let reference = self.text(slot.token);
        let is_reference = slot.list.dialect == Dialect::Make
            && slot.list.kind == Kind::Command
            && reference.starts_with('$');
        let is_safe =
            is_plain(old) && new.split(' ').all(is_plain) && !reference.starts_with("$$") && word > 0;

        let (text, title) = match new {
            _ if !is_reference || !is_safe || old.contains(',') || new.contains(',') => return None,
            "" => {
                (format!("$(filter-out {old},{reference})"), format!("Leave {old} out of {reference} here"))
            }
            _ => (format!("$(patsubst {old},{new},{reference})"), format!("Use {new} for {old} here")),
        };
        Some(Way::new(IN_COMMAND + 20, title, [Change::Edit(Edit::replace(slot.token, text))]))
    }

    fn replace_token(&self, slot: Slot, tokens: &[Token]) -> Option<Change> {
        let needs_quotes = matches!(slot.list.kind, Kind::Scalar(_, None)) && tokens.len() > 1;
        let text = spell(tokens, slot.list.kind, slot.list.dialect)?;
        Some(Change::Edit(Edit::replace(slot.token, if needs_quotes { format!("\"{text}\"") } else { text })))
    }

    /// What it costs to change a program that other steps also run, for work of another kind.
    fn shared_driver(
        &self,
        step: StepId,
        word: WordIndex,
        piece: Option<&Piece>,
        slot: Option<&Slot>,
    ) -> u32 {
        let variable =
            slot.and_then(|slot| slot.list.variable()).or_else(|| Some(piece?.hops().last()?.variable));
        let kind = std::mem::discriminant(&self.step(step).action);
        let differs = |variable| {
            self.bystanders(variable, step).iter().any(|other| std::mem::discriminant(&other.action) != kind)
        };
        if word == 0 && variable.is_some_and(differs) { HARMFUL } else { 0 }
    }

    pub(super) fn replace_word(&self, step: StepId, word: WordIndex, text: &str) -> Vec<Way> {
        let Some(old) = self.command(step).words.get(word) else { return Vec::new() };
        let title = format!("Replace {} with {text}", old.as_str());
        let in_piece =
            difference(old.as_str(), text).filter(|(_, new)| is_plain(new)).and_then(|(range, new)| {
                let (piece, span) = written_part(old, range)?;
                Some(Way::new(
                    10 + self.shared_driver(step, word, Some(piece), None),
                    "",
                    [Change::Edit(Edit::replace(span, new))],
                ))
            });

        let mut ways = self.replace_by(step, word, &literal(&[text]));
        ways.extend(in_piece);
        ways.extend(self.reassign_under_guards(step, word, text));
        ways.into_iter()
            .map(|way| way.titled(&title))
            .chain(self.rewrite_reference(step, word, text))
            .collect()
    }

    /// `CC = mpicc` within the branch that needs it, where the word is all of a Make variable's value.
    fn reassign_under_guards(&self, step: StepId, word: WordIndex, text: &str) -> Vec<Way> {
        let (layout, guards) = (self.layout(step), self.circumstances.guards_of(step));
        let list =
            layout.route(word).last().map(|slot| slot.list).filter(|list| list.dialect == Dialect::Make);
        let variable = list.filter(|&list| self.tokens(list).len() == 1).and_then(|list| list.variable());
        let Some(variable) = variable.filter(|_| is_plain(text)) else { return Vec::new() };

        let mut ways = Vec::new();
        for (block, cost) in self.blocks(step, &guards, &Guard::branches(&guards)) {
            let (head, words) = (format!("{variable} = "), text.to_owned());
            ways.push(Way::new(cost, "", [Change::Guarded { block, head, words, tail: "" }]));
        }
        ways
    }

    /// With `$(CODE_$(GPU))`, the entry of the table is right as it is, and `GPU` is to choose another.
    fn choose_other_entry(&self, word: &Word, to: u16) -> Option<Way> {
        let assignments = &self.notes.make.assignments;
        word.pieces.iter().flat_map(Piece::hops).find_map(|hop| {
            let reference = self.text(hop.used_at?);
            let (prefix, selector) = reference.strip_prefix("$(")?.strip_suffix("))")?.split_once("$(")?;
            let old = hop.variable.strip_prefix(prefix).filter(|_| !prefix.is_empty())?;
            let (choice, _) = assignments
                .iter()
                .rfind(|(value, it)| it.variable == selector && self.text(**value) == old)?;

            let mut entries =
                assignments.iter().filter(|(value, _)| self.text(**value).contains(&format!("_{to}")));
            let new = entries.find_map(|(_, entry)| entry.variable.as_str().strip_prefix(prefix))?;
            Some(Way::new(0, format!("Set {selector} to {new}"), [Change::Edit(Edit::replace(*choice, new))]))
        })
    }

    /// Replaces a token that gives this word alone, the innermost first.
    fn replace_by(&self, step: StepId, word: WordIndex, tokens: &[Token]) -> Vec<Way> {
        let layout = self.layout(step);
        let way = |(rank, slot): (usize, &Slot)| {
            let is_written_out = self.text(slot.token) == self.command(step).text_of(word);
            let cost = if is_written_out { 0 } else { 20 + rank as u32 }
                + self.shared_driver(step, word, None, Some(slot));
            Some(Way::new(cost, "", [self.replace_token(*slot, tokens)?]))
        };

        layout
            .route(word)
            .iter()
            .rev()
            .filter(|slot| slot.first == slot.last)
            .enumerate()
            .filter_map(way)
            .collect()
    }

    pub(super) fn remove_words(&self, step: StepId, words: &[WordIndex]) -> Vec<Way> {
        let texts: Vec<_> = words.iter().map(|&word| self.command(step).text_of(word)).collect();
        let ways = together(words.iter().map(|&word| self.remove_word(step, word, words)));
        ways.into_iter().map(|way| way.titled(format!("Remove {}", texts.join(" ")))).collect()
    }

    fn remove_word(&self, step: StepId, word: WordIndex, words: &[WordIndex]) -> Vec<Way> {
        let (layout, command) = (self.layout(step), self.command(step));
        // Another step that takes its inputs from the same list would lose this one too.
        let is_file = !command.text_of(word).starts_with('-');
        let harm = |variable| {
            if is_file && !self.bystanders(variable, step).iter().all(|other| other.inputs().is_empty()) {
                HARMFUL
            } else {
                0
            }
        };

        let gives_no_other = |slot: &&Slot| (slot.first..=slot.last).all(|own| words.contains(&own));
        let whole = layout.route(word).iter().rev().filter(gives_no_other).zip((0..).step_by(10));
        let mut ways: Vec<_> = whole
            .map(|(slot, cost)| {
                Way::new(
                    cost + slot.list.variable().map_or(0, harm),
                    "",
                    [Change::Remove(slot.list, slot.token)],
                )
            })
            .collect();

        if let Some((token, list)) = self.source_of_stem(step, word).filter(|_| ways.is_empty() && is_file) {
            ways.push(Way::new(list.variable().map_or(0, harm), "", [Change::Remove(list, token)]));
        }

        ways.extend(self.rewrite_reference(step, word, "").filter(|_| words.len() == 1));
        // A script has no function to leave a word out, so the others are written in place of the reference.
        let reference = layout
            .route(word)
            .first()
            .filter(|slot| slot.list.dialect == Dialect::Shell && slot.first < slot.last);

        ways.extend(reference.and_then(|slot| {
            let kept: Vec<_> = (slot.first..=slot.last).filter(|own| !words.contains(own)).collect();
            Some(Way::new(
                IN_COMMAND + 20,
                "",
                [self.replace_token(*slot, &self.as_written(step, &kept, Dialect::Shell))?],
            ))
        }));
        ways
    }

    pub(super) fn change_architecture(
        &self,
        step: StepId,
        word: WordIndex,
        from: u16,
        to: Option<u16>,
    ) -> Vec<Way> {
        let command = self.command(step);
        let Some(old) = command.words.get(word) else { return Vec::new() };
        let number = from.to_string();
        let is_whole = |&(at, _): &(usize, &str)| {
            let digit_at = |at: Option<usize>| {
                at.and_then(|at| old.as_str().as_bytes().get(at)).is_some_and(u8::is_ascii_digit)
            };
            !digit_at(at.checked_sub(1)) && !digit_at(Some(at + number.len()))
        };

        let places = old
            .as_str()
            .match_indices(&number)
            .filter(is_whole)
            .map(|(at, _)| written_part(old, at..at + number.len()));
        let places: Vec<_> = places.collect::<Option<_>>().unwrap_or_default();
        if let Some(to) = to {
            let title = format!("Build for sm_{to} in place of sm_{from}");
            let edits = places.iter().map(|&(_, span)| Change::Edit(Edit::replace(span, to.to_string())));
            let in_place = Some(Way::new(0, "", edits)).filter(|way| !way.changes.is_empty());
            let replaced = self.replace_word(step, word, &old.as_str().replace(&number, &to.to_string()));
            let replaced = replaced.into_iter().map(|way| Way { cost: way.cost + 5, ..way });
            let edited = in_place.into_iter().chain(replaced).map(|way| way.titled(&title));
            return self.choose_other_entry(old, to).into_iter().chain(edited).collect();
        }

        // `SMS = 35 75 80`, from which a loop makes the flags.
        let listed = places.first().and_then(|(piece, _)| self.written_token(piece));
        let listed = listed.filter(|&(token, list)| {
            self.tokens(list).len() > 1 && !self.text(token).contains(['=', '-', '$'])
        });

        let from_list = listed.map(|(token, list)| {
            Way::new(
                0,
                format!("Drop {} from {}", self.text(token), list.title()),
                [Change::Remove(list, token)],
            )
        });

        let is_value = !old.as_str().starts_with('-');
        let words: Vec<_> = (word.saturating_sub(usize::from(is_value))..=word).collect();
        let mut removed = self.remove_words(step, &words);

        // `GENCODE_SM35` keeps its meaning, and leaves the list that names it.
        let naming = self
            .layout(step)
            .slot_within(word, &words)
            .filter(|slot| slot.first < slot.last || slot.list.variable().is_some());
        removed.extend(
            naming
                .filter(|slot| self.text(slot.token).starts_with('$'))
                .map(|slot| Way::new(0, "", [Change::Remove(slot.list, slot.token)])),
        );
        removed.reverse();
        let removed = removed
            .into_iter()
            .map(|way| Way { cost: way.cost + 1, ..way }.titled(format!("Stop building for sm_{from}")));
        from_list.into_iter().chain(removed).collect()
    }

    /// The driver of a language, spelt as a compile of this build spells it, or else by its usual name.
    pub(super) fn driver_for(&self, step: StepId, language: Language) -> Vec<Token> {
        let (span, own) = (self.command(step).span, driver_of(self.step(step)));
        let is_wrapped = own.is_some_and(|driver| driver.mpi.is_some());
        let drives = |&other: &StepId| {
            let driver = self.step(other).compile().map(|compile| &compile.driver);
            driver.is_some_and(|driver| match language {
                Language::Cuda => driver.vendor == Vendor::Nvcc,
                Language::Hip => self.step(other).compile().is_some_and(|it| it.config.language == language),
                _ => {
                    driver.language == language
                        && driver.vendor != Vendor::Nvcc
                        && (driver.mpi.is_some() || !is_wrapped)
                }
            })
        };

        let nearest =
            self.plan.ids().filter(drives).min_by_key(|&other| self.command(other).span.file != span.file);
        let usual = match (language, is_wrapped) {
            (Language::Cuda, _) => "nvcc",
            (Language::Hip, _) => "hipcc",
            (Language::C, wrapped) => {
                if wrapped {
                    "mpicc"
                } else {
                    "gcc"
                }
            }
            (Language::Cxx, wrapped) => {
                if wrapped {
                    "mpicxx"
                } else {
                    "g++"
                }
            }
            (Language::Fortran, wrapped) => {
                if wrapped {
                    "mpif90"
                } else {
                    "gfortran"
                }
            }
        };
        nearest.map_or_else(|| literal(&[usual]), |other| self.as_written(other, &[0], self.dialect(span)))
    }

    pub(super) fn use_driver(&self, step: StepId, language: Language) -> Vec<Way> {
        self.replace_by(step, 0, &self.driver_for(step, language))
    }

    pub(super) fn link_as(&self, step: StepId, language: Language) -> Vec<Way> {
        let tokens = self.driver_for(step, language);
        let mut ways = self.use_driver(step, language);
        // A built-in rule has no recipe to edit, so the target gets one.
        let builtin = self.rule(step).filter(|rule| rule.is_builtin && rule.prerequisites.is_some());
        ways.extend(builtin.and_then(|rule| {
            let recipe = format!(
                "\n\t{} $(LDFLAGS) $^ $(LDLIBS) -o $@",
                spell(&tokens, Kind::Command, Dialect::Make)?
            );
            Some(Way::new(
                IN_COMMAND,
                "",
                [Change::Edit(Edit::after(self.logical_line(rule.prerequisites?), recipe))],
            ))
        }));
        ways.into_iter().map(|way| way.titled(format!("Link with {}", shown(&tokens)))).collect()
    }
}
