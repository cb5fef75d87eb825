//! Variables, and how each kind of assignment changes them.

use std::rc::Rc;

use forelink_model::{Doubt, Name, Origin, Span};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::notes::Assigned;
use super::stop::Outcome;
use super::syntax::{Assignment, Modifiers, Operator, range_of, span_of};
use super::{Make, functions};
use crate::conditions::opposite;
use crate::traced::{Run, Traced};

/// How many variables a stored word remembers.
const MAX_TRAIL: usize = 64;

/// Where a variable was set. A later one here wins over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Default,
    Environment,
    File,
    /// The environment under `make -e`.
    OverridingEnvironment,
    CommandLine,
    Override,
    Automatic,
}

impl Source {
    /// As `$(origin)` says it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Environment => "environment",
            Self::File => "file",
            Self::OverridingEnvironment => "environment override",
            Self::CommandLine => "command line",
            Self::Override => "override",
            Self::Automatic => "automatic",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    /// One for each assignment that added to it. Spaces stand between them.
    pub parts: Vec<Part>,
    pub is_recursive: bool,
    pub source: Source,
    /// A target's `+=`, which follows the value outside that target.
    pub extends_outer: bool,
    pub is_private: bool,
    /// Made by `define`.
    pub is_block: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub text: Traced,
    pub at: Option<Span>,
}

impl Variable {
    pub fn simple(text: Traced, at: Option<Span>, source: Source) -> Self {
        let parts = vec![Part { text, at }];
        Self { parts, is_recursive: false, source, extends_outer: false, is_private: false, is_block: false }
    }

    pub fn recursive(text: Traced, at: Option<Span>, source: Source) -> Self {
        Self { is_recursive: true, ..Self::simple(text, at, source) }
    }

    pub fn unexpanded(&self) -> Traced {
        let mut value = Traced::default();
        for part in &self.parts {
            if !value.is_empty() && !part.text.is_empty() {
                value.push_str(" ", Origin::Outside);
            }
            value.push(&part.text);
        }
        value
    }
}

pub(super) type Table = IndexMap<Name, Rc<Variable>, FxBuildHasher>;

/// The variables of one target, and behind them those of the target that needs it.
#[derive(Debug)]
pub(super) struct Scope {
    pub owner: Name,
    pub variables: Table,
    pub outer: Option<Rc<Scope>>,
}

#[derive(Default)]
pub(super) struct Variables {
    pub global: Table,
    /// Those of `foreach`, `let` and `call`, innermost last.
    pub local: Vec<(Name, Rc<Variable>)>,
    pub scope: Option<Rc<Scope>>,
    /// The target whose private variables are visible.
    pub target: Option<Name>,
    /// Those that a branch which was assumed not to be taken would have replaced.
    pub doubts: FxHashMap<Name, Doubt>,
    /// Marks for the words that such branches would have given each variable.
    pub passed_over: FxHashMap<Name, Traced>,
    pub exports: IndexMap<Name, bool, FxBuildHasher>,
    pub exports_all: bool,
}

impl Variables {
    /// Each definition of `name` that is visible, innermost first.
    pub fn definitions(&self, name: Name) -> impl Iterator<Item = &Rc<Variable>> {
        let local =
            self.local.iter().rev().filter(move |(own, _)| *own == name).map(|(_, variable)| variable);
        let of_targets = self.scopes().filter_map(move |scope| {
            scope
                .variables
                .get(&name)
                .filter(|variable| !variable.is_private || Some(scope.owner) == self.target)
        });
        let global = self.global.get(&name).filter(|variable| !variable.is_private || self.target.is_none());
        local.chain(of_targets).chain(global)
    }

    pub fn get(&self, name: Name) -> Option<&Rc<Variable>> {
        self.definitions(name).next()
    }

    /// Why the variable may have been set by a branch that was passed over.
    pub fn doubt_about(&self, name: Name) -> Option<Doubt> {
        self.passed_over.get(&name)?.doubt()
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(self.scope.as_deref(), |scope| scope.outer.as_deref())
    }

    pub fn set_text(&mut self, name: &str, text: &str, source: Source) {
        self.global.insert(name.into(), Rc::new(Variable::simple(Traced::outside(text), None, source)));
    }
}

/// An assignment whose name is known, and whose value is not yet expanded.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub name: Name,
    pub operator: Operator,
    pub value: Traced,
    pub at: Option<Span>,
    pub source: Source,
    pub modifiers: Modifiers,
    pub is_block: bool,
}

impl Make<'_, '_> {
    /// The setting that `assignment`, which was cut from `line`, asks for.
    pub(super) fn setting(
        &mut self,
        line: &Traced,
        assignment: Assignment,
        modifiers: Modifiers,
    ) -> Outcome<Setting> {
        let name = self.expand_range(line, range_of(line, assignment.name))?;
        if name.as_str().trim_ascii().is_empty() {
            return Err(self.refuse_expanded(&name, "empty variable name", "this assignment has no name"));
        }
        Ok(Setting {
            name: name.as_str().trim_ascii().into(),
            operator: assignment.operator,
            value: line.slice_of(assignment.value),
            at: span_of(line, assignment.value),
            source: if modifiers.overrides { Source::Override } else { Source::File },
            modifiers,
            is_block: false,
        })
    }

    pub(super) fn assign(&mut self, setting: Setting) -> Outcome<()> {
        let outer = self.recorder.receiver.replace(setting.name);
        let outcome = self.assign_globally(setting);
        self.recorder.receiver = outer;
        outcome
    }

    fn assign_globally(&mut self, mut setting: Setting) -> Outcome<()> {
        let name = setting.name;
        if let Some(export) = setting.modifiers.export {
            self.variables.exports.insert(name, export);
        }

        let old = self.variables.global.get(&name).map(|old| (old.source, old.is_recursive));
        if old.is_some_and(|(source, _)| source > setting.source) {
            return Ok(());
        }
        if old.is_some_and(|(_, is_recursive)| !is_recursive) {
            rewrite_self_append(&mut setting);
        }

        match (setting.operator, old) {
            (Operator::IfUndefined, Some(_)) => return Ok(()),
            (Operator::Append, Some((_, is_recursive))) => {
                let part = self.appended_part(&setting, is_recursive)?;
                if let Some(variable) = self.variables.global.get_mut(&name).map(Rc::make_mut) {
                    variable.parts.push(part);
                    variable.source = setting.source;
                }
            }
            (operator, _) => {
                let variable = self.new_variable(&setting)?;
                if !matches!(operator, Operator::Append | Operator::IfUndefined) {
                    let marks = self.marks_after(&setting);
                    self.variables.doubts.remove(&name);
                    self.variables.passed_over.remove(&name);
                    self.variables.passed_over.extend(marks.map(|marks| (name, marks)));
                }
                self.variables.global.insert(name, Rc::new(variable));
            }
        }
        self.note_assignment(&setting, self.nesting == 0 && !setting.is_block);
        Ok(())
    }

    /// Carries out a target's or pattern's assignment in its own `table`.
    pub(super) fn assign_within(&mut self, table: &mut Table, setting: &Setting) -> Outcome<()> {
        let name = setting.name;
        let global = self.variables.global.get(&name).map(|variable| variable.source);
        let from_outside = matches!(global, Some(Source::CommandLine | Source::OverridingEnvironment));
        if from_outside && setting.source != Source::Override {
            return Ok(());
        }
        if let Some(export) = setting.modifiers.export {
            self.variables.exports.insert(name, export);
        }

        self.note_assignment(setting, false);
        match (setting.operator, table.get_mut(&name)) {
            (Operator::IfUndefined, own) if own.is_some() || global.is_some() => {}
            (Operator::Append, Some(own)) => {
                let part = self.appended_part(setting, own.is_recursive)?;
                Rc::make_mut(own).parts.push(part);
            }
            (operator, _) => {
                let outer = self.variables.scope.clone();
                let own = Scope { owner: name, variables: table.clone(), outer: outer.clone() };
                self.variables.scope = Some(Rc::new(own));
                let variable = self.new_variable(setting);
                self.variables.scope = outer;
                table.insert(
                    name,
                    Rc::new(Variable { extends_outer: operator == Operator::Append, ..variable? }),
                );
            }
        }
        Ok(())
    }

    fn appended_part(&mut self, setting: &Setting, is_recursive: bool) -> Outcome<Part> {
        let mut text = if is_recursive { setting.value.clone() } else { self.expand(&setting.value)? };
        if text.is_empty() {
            // No space precedes an empty part, so an unset variable in it would seem to be in the last word.
            let marks = text.take_passed_over();
            text = Traced::outside("").doubted(text.doubt().as_ref());
            text.push(&marks);
        }
        Ok(Part { text: text.assuming(self.doubt.as_ref()), at: setting.at })
    }

    fn new_variable(&mut self, setting: &Setting) -> Outcome<Variable> {
        let text = match setting.operator {
            Operator::Simple => with_short_trails(self.expand(&setting.value)?),
            Operator::Escaped => {
                functions::replace(&self.expand(&setting.value)?, "$", &Traced::outside("$$"))
            }
            Operator::Shell => {
                let command = self.expand(&setting.value)?;
                self.shell(&command, setting.at.unwrap_or(self.at))
            }
            _ => setting.value.clone(),
        };

        Ok(Variable {
            is_recursive: setting.operator != Operator::Simple,
            is_private: setting.modifiers.private,
            is_block: setting.is_block,
            ..Variable::simple(text.assuming(self.doubt.as_ref()), setting.at, setting.source)
        })
    }

    fn note_assignment(&mut self, setting: &Setting, is_top_level: bool) {
        if let Some(value) = setting.at.filter(|_| setting.source != Source::CommandLine) {
            let assigned = Assigned { variable: setting.name, is_top_level };
            self.recorder.notes.make.assignments.insert(value, assigned);

            // An option may act through `$(if)` or `$(OBJS_$(GPU))`, and so be in no conditional.
            if let Some(other) = opposite(setting.value.as_str().trim_end()).filter(|_| is_top_level) {
                self.recorder.notes.conditions.note_switch(&setting.name, other, value);
            }
        }
    }
}

/// A value that is assigned from itself again and again forgets the variables that it came through.
fn with_short_trails(value: Traced) -> Traced {
    if value.runs().iter().all(|run| run.to_piece().hops().nth(MAX_TRAIL).is_none()) {
        return value;
    }
    let bare = |run: &Run| {
        Traced::new(value.as_str().get(run.range()).unwrap_or_default(), run.origin)
            .doubted(run.doubt.as_ref())
    };
    Traced::join(value.runs().iter().map(bare), "")
}

/// Takes `A := $(A) more` as `A += more`, so that a list built this way keeps short trails.
fn rewrite_self_append(setting: &mut Setting) {
    let text = setting.value.as_str();
    let rest = text.strip_prefix("$(").and_then(|rest| rest.strip_prefix(setting.name.as_str()));
    let more = rest.and_then(|rest| rest.strip_prefix(") ")).filter(|more| !more.starts_with(['$', ' ']));
    if let (Operator::Simple, Some(more)) = (setting.operator, more) {
        setting.value = setting.value.slice_of(more);
        setting.operator = Operator::Append;
    }
}
