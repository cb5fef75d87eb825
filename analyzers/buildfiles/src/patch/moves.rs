//! Moves words within a command.

use forelink_model::{Edit, Span, StepId, WordIndex};

use super::change::{Change, Position};
use super::layout::Slot;
use super::list::{Dialect, Kind};
use super::spelling::{Token, literal};
use super::{IN_COMMAND, Way, Writer, together};

impl Writer<'_> {
    /// The tokens of two words in the innermost list that holds both.
    fn side_by_side(&self, step: StepId, first: WordIndex, second: WordIndex) -> Option<(Slot, Slot)> {
        let layout = self.layout(step);
        let mut pairs = layout.route(first).iter().zip(layout.route(second));
        let (first, second) = pairs.find(|(first, second)| first.token != second.token)?;
        (first.list == second.list).then_some((*first, *second))
    }

    fn move_token(&self, cost: u32, moved: Slot, position: Position, title: &str) -> Way {
        let changes = [
            Change::Remove(moved.list, moved.token),
            Change::Insert(moved.list, position, self.text(moved.token)),
        ];
        Way::new(cost, format!("Move {} {title}", self.text(moved.token)), changes)
    }

    fn holds_only_libraries(&self, step: StepId, words: std::ops::RangeInclusive<WordIndex>) -> bool {
        let is_library = |word: &str| {
            word.starts_with("-l") || word.starts_with("-L") || word.ends_with(".a") || word.ends_with(".so")
        };
        words.into_iter().all(|word| is_library(self.command(step).text_of(word)))
    }

    /// The word as a token of its own, to be written elsewhere.
    fn lifted(&self, step: StepId, word: WordIndex) -> Vec<Token> {
        let innermost = self.layout(step).route(word).last().copied().filter(|slot| slot.first == slot.last);
        let is_same_dialect = |slot: &Slot| slot.list.dialect == self.dialect(self.command(step).span);
        let written =
            innermost.filter(is_same_dialect).map(|slot| vec![Token::Written(self.text(slot.token))]);
        written.unwrap_or_else(|| literal(&[self.command(step).text_of(word)]))
    }

    pub(super) fn move_after(&self, step: StepId, word: WordIndex, after: WordIndex) -> Vec<Way> {
        let (command, mut ways) = (self.command(step), Vec::new());
        let moved = command.text_of(word);
        if let Some((own, other)) = self.side_by_side(step, word, after).filter(|(own, _)| own.first > 0) {
            // On a command line the libraries go last, unless one of them would be passed.
            let layout = self.layout(step);
            let nothing_follows = self
                .step(step)
                .inputs()
                .iter()
                .filter_map(|input| input.word)
                .all(|input| input <= other.last);
            let last = layout
                .route(command.words.len() - 1)
                .iter()
                .find(|slot| slot.list == own.list && own.list.kind == Kind::Command);
            let place = last.filter(|_| nothing_follows).unwrap_or(&other).token;
            let cost = if own.first == own.last || self.holds_only_libraries(step, own.first..=own.last) {
                0
            } else {
                IN_COMMAND + 20
            };
            ways.push(self.move_token(
                cost,
                own,
                Position::After(place),
                &format!("after {}", self.text(other.token)),
            ));
        }

        ways.extend(self.rename_to_ldlibs(step, word));
        let placed = self.place_library(step, &self.lifted(step, word), Some(after));
        let title = format!("Move {moved} after {}", command.text_of(after));
        ways.extend(
            together([self.remove_words(step, &[word]), placed.clone()])
                .into_iter()
                .map(|way| Way { cost: way.cost + 5, ..way }.titled(&title)),
        );

        // Where it cannot be taken from its place, naming it again does as well.
        ways.extend(placed.into_iter().map(|way| Way { cost: way.cost + 2 * IN_COMMAND, ..way }));
        ways
    }

    /// Make's built-in rules put `LDFLAGS` before the objects, and `LDLIBS` after them.
    fn rename_to_ldlibs(&self, step: StepId, word: WordIndex) -> Option<Way> {
        let layout = self.layout(step);
        let list = layout.route(word).first()?.list;
        let word_list = layout
            .word_lists
            .iter()
            .find(|word_list| word_list.list == list && list.dialect == Dialect::Make)?;
        let is_free =
            layout.unset.iter().any(|(variable, _)| *variable == "LDLIBS") && list.variable()? == "LDFLAGS";

        let only_libraries =
            word_list.slots.iter().all(|slot| self.holds_only_libraries(step, slot.first..=slot.last));
        let line = self.logical_line(list.span);
        let is_at_start = self.text(line).starts_with("LDFLAGS");
        let name = Span { end: line.start + "LDFLAGS".len() as u32, ..line };
        let padded = if self.text(line).starts_with("LDFLAGS ") { "LDLIBS " } else { "LDLIBS" };
        let title = "Move the libraries from LDFLAGS to LDLIBS";
        (is_free && only_libraries && is_at_start)
            .then(|| Way::new(0, title, [Change::Edit(Edit::replace(name, padded))]))
    }

    pub(super) fn move_before(&self, step: StepId, word: WordIndex, before: WordIndex) -> Vec<Way> {
        let command = self.command(step);
        let whole =
            self.side_by_side(step, word, before).filter(|(_, other)| other.first > 0).map(|(own, other)| {
                let cost = if own.first == own.last { 0 } else { IN_COMMAND };
                self.move_token(
                    cost,
                    own,
                    Position::Before(other.token),
                    &format!("before {}", self.text(other.token)),
                )
            });

        let title = format!("Move {} before {}", command.text_of(word), command.text_of(before));
        let parts = [
            self.remove_words(step, &[word]),
            self.insert_tokens_before(step, before, &self.lifted(step, word)),
        ];
        let alone = together(parts).into_iter().map(|way| Way { cost: way.cost + 5, ..way }.titled(&title));
        whole.into_iter().chain(alone).collect()
    }
}
