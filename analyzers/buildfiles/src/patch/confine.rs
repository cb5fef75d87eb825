//! Keeps an edit to the configurations and the targets that have the fault.

use forelink_model::{Guard, Name, Span, StepId};

use super::change::{Block, Change, Position};
use super::list::{Dialect, Kind, List};
use super::{HARMFUL, Way, Writer};

/// How many of the branches that a condition opens are tried.
const MAX_BRANCHES: usize = 2;

/// What a new line costs more than a word in a line that is there.
const NEW_LINE: u32 = 14;
const NEW_BLOCK: u32 = 30;
const NEW_REFERENCE: u32 = 10;

/// The cost of a list that only some of the faulty configurations read.
const IN_UNRELATED_BRANCH: u32 = 60;

/// The last part of the name for a new variable that holds these words.
fn suffix_for(words: &str) -> &'static str {
    let last = words.rsplit(' ').next().unwrap_or_default();
    if last.starts_with("-l") || last.starts_with("-L") || last.ends_with(".a") || last.ends_with(".so") {
        "LIBS"
    } else if words.starts_with('-') {
        "FLAGS"
    } else if last.ends_with(".o") {
        "OBJS"
    } else {
        "INPUTS"
    }
}

impl Writer<'_> {
    /// The same ways to add words to a step, ranked and rewritten so that they reach nothing else.
    pub(super) fn confined(&self, step: StepId, ways: Vec<Way>) -> Vec<Way> {
        let guards = self.circumstances.guards_of(step);
        let branches = Guard::branches(&guards);
        let blocks = self.blocks(step, &guards, &branches);

        let mut confined = Vec::new();
        for mut way in ways.into_iter().filter_map(|way| self.for_one_target(step, way)) {
            let in_unrelated = |change: &Change| matches!(change, Change::Insert(list, ..) if list.variable().is_some() && self.is_unrelated(list.span, &branches));
            way.cost += u32::from(way.changes.iter().any(in_unrelated)) * IN_UNRELATED_BRANCH;

            if !guards.is_empty() && way.changes.iter().any(|change| self.leaks(step, change, &branches)) {
                for (block, cost) in &blocks {
                    for keeps_place in [false, true] {
                        let moved = self.moved_into(step, &way, block, keeps_place, &guards);
                        confined.extend(moved.map(|moved| Way { cost: moved.cost + cost, ..moved }));
                    }
                }
                way.cost += 2 * HARMFUL;
            }
            confined.push(way);
        }
        confined
    }

    fn is_unrelated(&self, place: Span, guarded: &[Span]) -> bool {
        let mut unrelated = self.circumstances.unrelated.iter();
        unrelated.any(|branch| branch.contains(place) && !guarded.iter().any(|own| branch.contains(*own)))
    }

    /// Whether a change that adds words would take effect outside all of `branches`.
    fn leaks(&self, step: StepId, change: &Change, branches: &[Span]) -> bool {
        let is_guarded = |place: Span| branches.iter().any(|branch| branch.contains(place));
        let is_chosen = |reference: Span| {
            let mut guards = self.circumstances.guards_of(step).into_iter();
            guards.all(|guard| {
                guard.variable.is_some_and(|name| self.text(reference).contains(&format!("_$({name})")))
            })
        };
        let list = match change {
            Change::Insert(list, ..) if !is_guarded(list.span) => list,
            Change::Append { .. } => return true,
            _ => return false,
        };

        // `LIBS += $(CUDA_LIBS)` within the branch guards all that CUDA_LIBS holds, and so does `$(LIBS_$(GPU))`.
        !self.pieces(step).any(|piece| {
            let mut within =
                piece.hops().skip_while(|hop| !hop.used_at.is_some_and(|it| is_guarded(it) || is_chosen(it)));
            within.any(|hop| hop.assigned_at.is_some_and(|value| value.contains(list.span)))
        })
    }

    /// The places for lines that run only under all the guards, each with its cost.
    pub(super) fn blocks(&self, step: StepId, guards: &[&Guard], branches: &[Span]) -> Vec<(Block, u32)> {
        let command = self.command(step).span;
        let dialect = self.dialect(command);
        let is_usable = |branch: &&Span| {
            let is_in_recipe =
                self.notes.make.rules.iter().any(|rule| rule.place.contains(branch.at_start()));
            let is_late =
                dialect == Dialect::Shell && branch.file == command.file && branch.end > command.start;
            self.dialect(**branch) == dialect && !is_in_recipe && !is_late
        };

        let mut blocks = Vec::new();
        for (branch, cost) in branches.iter().filter(is_usable).take(MAX_BRANCHES).zip(NEW_LINE..) {
            blocks.extend(self.end_of_branch(*branch).map(|block| (block, cost)));
        }
        blocks.extend(self.new_block(step, guards).map(|block| (block, NEW_BLOCK)));
        blocks
    }

    fn end_of_branch(&self, branch: Span) -> Option<Block> {
        let text = self.reader.read(branch.file).ok()?;
        let body = text.slice(branch);
        let first = text.line_around(branch.start as usize + body.len() - body.trim_start().len());
        let last = text.line_around(branch.start as usize + body.trim_end().len());
        let first = text.as_str().get(first)?;

        // A script may write the whole `if` on one line.
        let rest = text.as_str().get((branch.end as usize).min(last.end)..last.end)?.trim();
        let indent = &first[..first.len() - first.trim_start().len()];
        (rest.is_empty() || rest.starts_with('#')).then(|| Block {
            place: Span::at(branch.file, last.end),
            opening: "\n".to_owned(),
            indent: indent.to_owned(),
            closing: String::new(),
        })
    }

    /// A conditional of its own, above the step's rule or command and the comments on that.
    fn new_block(&self, step: StepId, guards: &[&Guard]) -> Option<Block> {
        let statement = || self.notes.of(step)?.statement;
        let place = self.rule(step).map(|rule| rule.place).or_else(statement)?;
        let text = self.reader.read(place.file).ok()?;
        let mut start = self.logical_line(place.at_start()).start as usize;
        while let Some(above) = start.checked_sub(1).map(|end| text.line_around(end))
            && text.as_str()[above.clone()].starts_with('#')
            && above.start > 0
        {
            start = above.start;
        }

        let (opening, closing) = self.conditional(guards, self.dialect(place))?;
        let (indent, gap) = if self.rule(step).is_some() { ("", "\n\n") } else { ("  ", "\n") };
        Some(Block {
            place: Span::at(place.file, start),
            opening,
            indent: indent.to_owned(),
            closing: closing + gap,
        })
    }

    /// The lines that open a branch which runs under all the guards, and those that close it.
    pub(super) fn conditional(&self, guards: &[&Guard], dialect: Dialect) -> Option<(String, String)> {
        let mut tests = indexmap::IndexSet::new();
        for guard in guards {
            tests.insert(self.test_of(guard, dialect)?);
        }

        let end = if dialect == Dialect::Make { "\nendif" } else { "\nfi" };
        (!tests.is_empty())
            .then(|| (tests.iter().map(|test| format!("{test}\n")).collect(), end.repeat(tests.len())))
    }

    /// The project's own test where it has one, and else one of the variable's value.
    fn test_of(&self, guard: &Guard, dialect: Dialect) -> Option<String> {
        let own = guard.deciding(|span| self.text(span)).filter(|it| self.dialect(it.span) == dialect);
        let Some(condition) = own else {
            let variable = guard.variable?;
            let default = || {
                let (value, _) =
                    self.notes.make.assignments.iter().rfind(|(_, it)| it.variable == variable)?;
                Some(Name::from(self.text(*value).trim()))
            };
            let value = guard.value.or_else(default).filter(|value| super::spelling::is_plain(value))?;
            return match dialect {
                _ if value.contains([',', '/']) || value.starts_with('-') => None,
                Dialect::Make => Some(format!("ifeq ($({variable}),{value})")),
                Dialect::Shell => Some(format!("if [ \"${{{variable}:-}}\" = \"{value}\" ]; then")),
            };
        };

        let text = self.text(condition.span);
        let text = text.split(" #").next()?.trim().trim_end_matches(';');
        if dialect == Dialect::Shell {
            return Some(format!("if {}{text}; then", if condition.holds { "" } else { "! " }));
        }

        let (keyword, rest) = text.trim_start_matches("else").trim_start().split_once([' ', '\t'])?;
        let keyword = match (keyword, condition.holds) {
            (_, true) => keyword,
            ("ifeq", _) => "ifneq",
            ("ifneq", _) => "ifeq",
            ("ifdef", _) => "ifndef",
            _ => "ifdef",
        };
        Some(format!("{keyword} {rest}"))
    }

    /// The way with its new words in `block`. With `keeps_place`, a reference to them stands where they would have.
    fn moved_into(
        &self,
        step: StepId,
        way: &Way,
        block: &Block,
        keeps_place: bool,
        guards: &[&Guard],
    ) -> Option<Way> {
        let (mut changes, mut cost) = (Vec::new(), way.cost);
        let branches = Guard::branches(guards);
        let guarded = |head: String, words: &str, tail| Change::Guarded {
            block: block.clone(),
            head,
            words: words.to_owned(),
            tail,
        };

        for change in &way.changes {
            match change {
                _ if !self.leaks(step, change, &branches) => changes.push(change.clone()),
                Change::Append { head, words, .. } => {
                    changes.push(guarded(format!("{} += ", head.trim_end()), words, ""))
                }
                Change::Insert(_, _, words) if words.contains('#') => return None,
                Change::Insert(list, position, words) => {
                    let variable = match list.variable() {
                        Some(own) if !keeps_place || *position == Position::End => own,
                        own => {
                            let new = self.unused_name(&stem_of(guards), suffix_for(words))?;
                            changes.push(Change::Insert(*list, *position, reference_in(*list, new)?));
                            cost += NEW_REFERENCE * (1 + 2 * u32::from(own.is_some()));
                            new
                        }
                    };
                    changes.push(match (list.dialect, list.kind) {
                        (Dialect::Make, _) => guarded(format!("{variable} += "), words, ""),
                        (Dialect::Shell, Kind::Variable(own)) if own == variable => {
                            guarded(format!("{own}+=("), words, ")")
                        }
                        _ if words.contains(['"', '\'']) => return None,
                        (Dialect::Shell, Kind::Scalar(own, _)) if own == variable => {
                            guarded(format!("{own}=\"${own} "), words, "\"")
                        }
                        (Dialect::Shell, _) => guarded(format!("{variable}=\""), words, "\""),
                    });
                }
                _ => return None,
            }
        }

        let variable = guards.iter().find_map(|guard| guard.variable);
        let titled = |title: &String| match variable.filter(|_| !title.is_empty()) {
            Some(variable) => format!("{title}, under the test of {variable}"),
            None => title.clone(),
        };
        Some(Way { cost, titles: way.titles.iter().map(titled).collect(), changes })
    }

    /// A name that the build neither sets nor reads.
    fn unused_name(&self, stem: &str, suffix: &str) -> Option<Name> {
        let texts: Vec<_> = self.plan.covers.iter().filter_map(|&file| self.reader.read(file).ok()).collect();
        let names = ["", "LINK_", "MORE_"].map(|middle| format!("{stem}_{middle}{suffix}"));
        names
            .iter()
            .find(|name| texts.iter().all(|text| !text.as_str().contains(*name)))
            .map(|name| Name::from(name))
    }

    /// A pattern's recipe serves other targets too, so it gets only a reference, and this target the words.
    fn for_one_target(&self, step: StepId, mut way: Way) -> Option<Way> {
        let Some(rule) = self.rule(step).filter(|rule| rule.is_shared) else { return Some(way) };
        let in_rule = |change: &Change| matches!(change, Change::Insert(list, ..) if list.variable().is_none() && rule.place.contains(list.span.at_start()));
        let Some(index) = way.changes.iter().position(in_rule) else { return Some(way) };
        let Change::Insert(list, position, words) = way.changes[index].clone() else { return Some(way) };

        let sharers =
            self.plan.ids().filter(|&other| self.rule(other).is_some_and(|its| its.place == rule.place));
        let (mut asking, mut others) = (rustc_hash::FxHashSet::default(), rustc_hash::FxHashSet::default());
        for other in sharers {
            if self.is_asked_for(other) { &mut asking } else { &mut others }
                .extend(self.rule(other).map(|it| it.target));
        }

        // Flags that several of its targets need are the recipe's own.
        if others.is_subset(&asking) || asking.len() > 1 && words.starts_with('-') {
            return Some(way);
        }
        if list.kind != Kind::Command || words.contains('#') {
            return None;
        }

        let variable = self.unused_name("EXTRA", suffix_for(&words))?;
        let head = format!("{}: {variable}", self.target_as_written(step)?);
        way.changes[index] = Change::Insert(list, position, reference_in(list, variable)?);
        way.changes.push(Change::Append { head, line: Position::After(self.end_of_rule(step)?), words });
        way.cost += NEW_REFERENCE;
        Some(way)
    }
}

/// `CUDA` for `USE_CUDA`.
fn stem_of(guards: &[&Guard]) -> String {
    let variable = guards.iter().find_map(|guard| guard.variable).map_or("EXTRA", |name| name.as_str());
    let variable = variable.to_ascii_uppercase();
    let mut stems =
        ["USE_", "WITH_", "ENABLE_", "HAVE_", "BUILD_"].iter().filter_map(|it| variable.strip_prefix(it));
    stems.next().unwrap_or(&variable).to_owned()
}

/// A reference that gives no word where the variable is not set.
fn reference_in(list: List, variable: Name) -> Option<String> {
    match (list.dialect, list.kind) {
        (Dialect::Make, _) => Some(format!("$({variable})")),
        (Dialect::Shell, Kind::Scalar(_, Some('\''))) => None,
        (Dialect::Shell, _) => Some(format!("${{{variable}:-}}")),
    }
}
