//! Adds libraries and their folders.

use forelink_model::{FilePath, Input, InputName, LibraryRequest, Name, StepId, Vendor, WordIndex};

use super::change::{Change, Position};
use super::flags::{NEW_VARIABLE, driver_of, is_for_the_user, name_has, takes_a_value};
use super::layout::{Slot, WordList};
use super::list::Kind;
use super::portable::FolderFlag;
use super::purpose::is_for_package_of;
use super::spelling::{Token, shown};
use super::{HARMFUL, IN_COMMAND, Way, Writer};

pub(super) fn is_library(input: &Input) -> bool {
    match &input.named {
        InputName::Library(_) => true,
        InputName::Path(path) => matches!(path.extension(), "a" | "so") || path.file_name().contains(".so."),
        InputName::Unknown(_) => false,
    }
}

/// Whether a variable's name says that it is for the libraries of a link, whatever they are.
fn is_for_libraries(variable: Name) -> bool {
    let name = variable.to_ascii_uppercase();
    let general =
        ["LIBS", "LIB", "LDLIBS", "LIBRARIES", "LDADD", "LIB_FLAGS", "LIBFLAGS", "LINK_LIBS", "LOADLIBES"];
    general.contains(&name.as_str()) || name.ends_with("_LDADD")
}

fn is_for_link_flags(variable: Name) -> bool {
    name_has(variable, &["LDFLAG", "LD_FLAG", "LFLAGS", "LINK"])
}

impl Writer<'_> {
    fn holds(&self, step: StepId, word_list: &WordList, is_wanted: impl Fn(&str) -> bool) -> bool {
        word_list
            .slots
            .iter()
            .flat_map(|slot| slot.first..=slot.last)
            .any(|word| is_wanted(self.command(step).text_of(word)))
    }

    /// A library is of no use to a compile, and some drivers warn of it.
    fn reaches_compiles(&self, variable: Name, step: StepId) -> u32 {
        let bystanders = self.bystanders(variable, step);
        let only_compiles = |other: &&forelink_model::Step| {
            other.compile().is_some() && other.command.position(|word| matches!(word, "-c" | "-dc")).is_some()
        };
        if bystanders.iter().any(only_compiles) { HARMFUL } else { 0 }
    }

    pub(super) fn add_library(
        &self,
        step: StepId,
        library: &LibraryRequest,
        after: Option<WordIndex>,
    ) -> Vec<Way> {
        // Only build systems with targets can give an archive a library.
        if driver_of(self.step(step)).is_none() {
            return Vec::new();
        }

        let flag = Token::Literal(format!("-l{}", library.name));
        let Some(folder) = library.folder else { return self.place_library(step, &[flag], after) };
        self.with_each_spelling(step, folder, |folder| {
            self.place_library(step, &[folder, flag.clone()], after)
        })
    }

    fn with_each_spelling(
        &self,
        step: StepId,
        folder: FilePath,
        place: impl Fn(Token) -> Vec<Way>,
    ) -> Vec<Way> {
        let mut ways = Vec::new();
        for (FolderFlag { token, definition }, extra) in
            self.folder_flags(step, "-L", folder).into_iter().zip((0..).step_by(40))
        {
            for mut way in place(token) {
                way.cost += extra;
                way.changes.extend(definition.clone());
                ways.push(way);
            }
        }
        ways
    }

    /// Puts words among the libraries: after the objects and `after`, and before the other libraries, which they may need.
    pub(super) fn place_library(&self, step: StepId, tokens: &[Token], after: Option<WordIndex>) -> Vec<Way> {
        let (layout, inputs, words) = (self.layout(step), self.step(step).inputs(), shown(tokens));
        let objects = inputs.iter().filter(|input| !is_library(input) && input.made_by.is_some());
        let after = objects.filter_map(|input| input.word).chain(after).max().unwrap_or(0);
        let takes_any_order = driver_of(self.step(step)).is_some_and(|driver| driver.vendor == Vendor::Nvcc);
        let way = |cost, place: &str, change: Option<Change>| {
            Some(Way::new(cost, format!("Add {words} to {place}"), [change?]))
        };

        // A variable that is made for this package comes before those for any library.
        let name = words.rsplit(' ').next().and_then(|last| last.strip_prefix("-l"));
        let is_made_for_it =
            |variable| name.is_some_and(|name| is_for_package_of(variable, name, self.toolchain));
        let mut variables = layout.word_lists.iter().filter_map(|word_list| word_list.list.variable());
        let passed_over = u32::from(variables.any(is_made_for_it)) * 15;

        let on_word_lists = layout
            .word_lists
            .iter()
            .filter(|word_list| word_list.end > after || takes_any_order)
            .filter_map(|word_list| {
                let cost = match word_list.list.variable() {
                    Some(variable) if is_made_for_it(variable) => {
                        self.reaches_compiles(variable, step) + self.remoteness(word_list)
                    }
                    Some(variable) => {
                        self.misfit_for_libraries(step, word_list, tokens)?
                            + passed_over
                            + self.reaches_compiles(variable, step)
                            + self.remoteness(word_list)
                    }
                    None if word_list.list.kind == Kind::Command => IN_COMMAND + word_list.depth,
                    None => return None,
                };
                way(
                    cost,
                    word_list.list.title(),
                    Change::insert(word_list.list, self.library_position(step, word_list, after)?, tokens),
                )
            });

        let unset = layout.unset.iter().filter(|&&(variable, before)| {
            before > after && (is_for_libraries(variable) || is_for_link_flags(variable))
        });

        let in_new_variables = unset.filter_map(|&(variable, _)| {
            let misfit = u32::from(!is_for_libraries(variable)) * 10
                + u32::from(is_for_the_user(variable)) * IN_COMMAND;
            way(
                NEW_VARIABLE + misfit + self.reaches_compiles(variable, step),
                &variable,
                self.define(step, variable, tokens),
            )
        });
        self.confined(step, on_word_lists.chain(in_new_variables).collect())
    }

    fn misfit_for_libraries(&self, step: StepId, word_list: &WordList, tokens: &[Token]) -> Option<u32> {
        let variable = word_list.list.variable()?;
        // `-lcublas` belongs beside `-lcudart`, and `-lfftw3f` beside `-lfftw3`.
        let flag = shown(tokens.last().map_or(&[], std::slice::from_ref));
        let has_relative = flag
            .get(..4)
            .is_some_and(|start| word_list.slots.iter().any(|slot| self.text(slot.token).starts_with(start)));
        let has_libraries = self.holds(step, word_list, |word| word.starts_with("-l"));
        let fits = [
            (has_relative, 0),
            (is_for_libraries(variable), 8),
            (is_for_link_flags(variable) && has_libraries, 12),
            (is_for_link_flags(variable), 30),
            (has_libraries, 35),
        ];
        fits.into_iter().find(|(fits, _)| *fits).map(|(_, cost)| cost)
    }

    fn library_position(&self, step: StepId, word_list: &WordList, after: WordIndex) -> Option<Position> {
        let (command, inputs) = (self.command(step), self.step(step).inputs());
        let is_ordinary = |slot: &Slot| {
            let mut own = inputs.iter().filter(|input| input.word == Some(slot.first));
            own.all(|input| !input.mode.static_only && !input.mode.whole_archive && !input.mode.host_only)
        };

        let has_library =
            |slot: &Slot| (slot.first..=slot.last).any(|word| command.text_of(word).starts_with("-l"));
        let is_free = |slot: &Slot| !takes_a_value(command.text_of(slot.first.saturating_sub(1)));

        match word_list
            .slots
            .iter()
            .find(|slot| slot.first > after && has_library(slot) && is_ordinary(slot) && is_free(slot))
        {
            Some(slot) => Some(Position::Before(slot.token)),
            None if !self.is_open_ended(step, word_list) => None,
            None if word_list.list.kind == Kind::Command => {
                word_list.slots.last().map(|slot| Position::After(slot.token))
            }
            None => Some(Position::End),
        }
    }

    pub(super) fn add_library_folder(&self, step: StepId, folder: FilePath) -> Vec<Way> {
        self.with_each_spelling(step, folder, |flag| self.place_folder(step, flag))
    }

    fn place_folder(&self, step: StepId, flag: Token) -> Vec<Way> {
        let (layout, tokens, mut ways) = (self.layout(step), [flag], Vec::new());
        let way = |cost, place: &str, change: Option<Change>| {
            Some(Way::new(cost, format!("Add {} to {place}", shown(&tokens)), [change?]))
        };
        ways.extend(layout.word_lists.iter().filter_map(|word_list| {
            let holds = |start| self.holds(step, word_list, |word| word.starts_with(start));
            let cost = match word_list.list.variable() {
                Some(variable) if holds("-L") || is_for_link_flags(variable) => {
                    self.reaches_compiles(variable, step)
                }
                Some(variable) if holds("-l") => self.reaches_compiles(variable, step) + NEW_VARIABLE + 10,
                None if word_list.list.kind == Kind::Command => IN_COMMAND,
                _ => return None,
            };
            let change = Change::insert(word_list.list, self.library_position(step, word_list, 0)?, &tokens);
            way(cost + self.remoteness(word_list), word_list.list.title(), change)
        }));
        let unset = layout
            .unset
            .iter()
            .filter(|(variable, _)| is_for_link_flags(*variable) && !is_for_the_user(*variable));
        ways.extend(
            unset.filter_map(|&(variable, _)| {
                way(NEW_VARIABLE, &variable, self.define(step, variable, &tokens))
            }),
        );
        self.confined(step, ways)
    }
}
