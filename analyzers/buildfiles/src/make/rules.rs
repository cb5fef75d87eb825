//! The rules that a makefile has stated.

use std::rc::Rc;

use forelink_model::{Doubt, Name, Origin, Span};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Make;
use super::pattern::Pattern;
use super::search::SearchPaths;
use super::variables::{Setting, Table};
use crate::traced::{NOT_WORKED_OUT, Traced};

/// The name by which make knows a file: `./a.o` is `a.o`.
pub(super) fn file_name(mut text: &str) -> Name {
    while let Some(rest) =
        text.strip_prefix("./").map(|rest| rest.trim_start_matches('/')).filter(|rest| !rest.is_empty())
    {
        text = rest;
    }
    Name::from(text)
}

pub(super) fn without_dot_slash(text: Traced) -> Traced {
    if !text.as_str().starts_with("./") {
        return text;
    }
    text.slice(text.len() - file_name(text.as_str()).len()..text.len())
}

/// `lib.a(x.o)` is the archive `lib.a` and its member `x.o`.
pub(super) fn split_member(name: &str) -> Option<(&str, &str)> {
    name.strip_suffix(')')?
        .split_once('(')
        .filter(|(archive, member)| !archive.is_empty() && !member.is_empty())
}

#[derive(Clone, Debug)]
pub(super) struct Prerequisite {
    pub name: Name,
    pub text: Traced,
    /// The list that names it.
    pub listed_at: Option<Span>,
}

impl Prerequisite {
    pub fn new(text: Traced, listed_at: Option<Span>) -> Self {
        let text = without_dot_slash(text);
        Self { name: text.as_str().into(), text, listed_at }
    }
}

/// The prerequisites of one rule line.
#[derive(Clone, Debug, Default)]
pub(super) struct Prerequisites {
    pub normal: Vec<Prerequisite>,
    pub order_only: Vec<Prerequisite>,
    /// Under `.SECONDEXPANSION`, the text to expand for each target, in place of both lists.
    pub deferred: Option<Traced>,
    pub at: Option<Span>,
    /// Marks for what the real list may also hold.
    pub passed_over: Traced,
}

impl Prerequisites {
    pub fn all(&self) -> impl Iterator<Item = &Prerequisite> {
        self.normal.iter().chain(&self.order_only)
    }

    /// Puts `stem` for each `%`, and `folder` before each prerequisite that has one.
    pub fn with_stem(&self, folder: &Traced, stem: &Traced) -> Self {
        let fill = |list: &[Prerequisite]| {
            let filled = list.iter().map(|own| match Pattern::parse(&own.text) {
                pattern if pattern.has_stem() => {
                    Prerequisite::new(Traced::join([folder, &pattern.with_stem(stem)], ""), own.listed_at)
                }
                _ => own.clone(),
            });
            filled.collect()
        };

        let deferred = self.deferred.as_ref().map(|text| {
            Traced::join(text.split_whitespace().map(|word| Pattern::parse(&word).with_stem(stem)), " ")
        });

        Self {
            normal: fill(&self.normal),
            order_only: fill(&self.order_only),
            deferred,
            at: self.at,
            passed_over: self.passed_over.clone(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Recipe {
    pub lines: Vec<RecipeLine>,
    /// From the rule's first line to its last. `None` for a built-in rule.
    pub place: Option<Span>,
    /// Set where real make may have another recipe.
    pub doubt: Option<Doubt>,
}

#[derive(Debug)]
pub(super) struct RecipeLine {
    pub text: Traced,
    /// `None` in a built-in rule.
    pub span: Option<Span>,
    pub doubt: Option<Doubt>,
}

/// All the single-colon rules of a target together, or one double-colon rule.
#[derive(Clone, Debug, Default)]
pub(super) struct Rule {
    /// The list of the rule that has the recipe comes first.
    pub lists: Vec<Rc<Prerequisites>>,
    pub recipe: Option<Rc<Recipe>>,
    pub stem: Option<Traced>,
    /// A pattern rule supplied the recipe, and the first of the lists.
    pub is_implicit: bool,
    /// The targets that one run of the recipe makes together.
    pub group: Rc<[Name]>,
}

#[derive(Debug, Default)]
pub(super) struct Target {
    pub rules: Vec<Rule>,
    pub is_double: bool,
    pub is_phony: bool,
    pub variables: Table,
    /// The line of its first rule, or of the one with its recipe.
    pub header: Option<Span>,
}

#[derive(Debug)]
pub(super) struct PatternRule {
    pub targets: Vec<Pattern>,
    pub prerequisites: Prerequisites,
    /// The same prerequisites, ready to be tried.
    pub patterns: Vec<Pattern>,
    pub recipe: Option<Rc<Recipe>>,
    /// Written with `::`, so that its prerequisites must exist.
    pub is_terminal: bool,
}

impl PatternRule {
    pub fn new(
        targets: Vec<Pattern>,
        prerequisites: Prerequisites,
        recipe: Option<Rc<Recipe>>,
        is_terminal: bool,
    ) -> Self {
        let patterns = prerequisites.all().map(|prerequisite| Pattern::parse(&prerequisite.text)).collect();
        Self { targets, prerequisites, patterns, recipe, is_terminal }
    }

    /// A later rule of the same shape replaces an earlier one.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let same = |own: &[Pattern], other: &[Pattern]| {
            own.iter().map(Pattern::halves).eq(other.iter().map(Pattern::halves))
        };
        let deferred = [self, other].map(|rule| rule.prerequisites.deferred.as_ref().map(Traced::as_str));
        same(&self.targets, &other.targets)
            && same(&self.patterns, &other.patterns)
            && deferred[0] == deferred[1]
    }
}

#[derive(Default)]
pub(super) struct Rules {
    pub targets: IndexMap<Name, Target, FxBuildHasher>,
    /// Every name that an explicit rule lists as a prerequisite.
    pub needed: FxHashSet<Name>,
    pub patterns: Vec<Rc<PatternRule>>,
    /// Marks for the prerequisites that rules which were passed over would give each target.
    pub passed_over: rustc_hash::FxHashMap<Name, Traced>,
    pub pattern_settings: Vec<(Pattern, Setting)>,
    pub suffixes: IndexSet<Name, FxBuildHasher>,
    pub has_own_suffixes: bool,
    pub search: SearchPaths,
    pub expands_twice: bool,
    pub uses_one_shell: bool,
    pub is_serial: bool,
    /// Set where a file that was not read may hold more rules.
    pub unseen_rules: Option<Doubt>,
    /// The list that was last entered in `needed`, which the next target of its rule shares.
    last_list: Option<Rc<Prerequisites>>,
}

impl Rules {
    pub fn entry(&mut self, name: Name) -> &mut Target {
        if !self.targets.contains_key(&name) {
            self.search.note_target(name);
        }
        self.targets.entry(name).or_default()
    }

    /// Whether make takes it that the file can be made or found, because a rule names it.
    pub fn mentions(&self, name: Name) -> bool {
        self.targets.contains_key(&name) || self.needed.contains(&name)
    }

    /// False where the target's earlier rules have the other number of colons.
    pub fn add(&mut self, name: Name, rule: Rule, is_double: bool, header: Span) -> bool {
        for list in &rule.lists {
            if !self.last_list.replace(list.clone()).is_some_and(|last| Rc::ptr_eq(&last, list)) {
                self.needed.extend(list.all().map(|prerequisite| prerequisite.name));
            }
        }

        let target = self.entry(name);
        if target.header.is_none() || rule.recipe.is_some() {
            target.header = Some(header);
        }

        match target.rules.first_mut() {
            Some(_) if target.is_double != is_double => return false,
            Some(old) if !is_double && rule.recipe.is_some() => {
                let earlier = std::mem::replace(old, rule);
                old.lists.extend(earlier.lists);
                old.stem = old.stem.take().or(earlier.stem);
            }
            Some(old) if !is_double => {
                old.lists.extend(rule.lists);
                old.stem = rule.stem.or(old.stem.take());
            }
            _ => target.rules.push(rule),
        }
        target.is_double = is_double;
        true
    }

    pub fn add_pattern(&mut self, rule: PatternRule) {
        self.patterns.retain(|old| !old.has_shape_of(&rule));
        self.patterns.push(Rc::new(rule));
    }
}

impl Make<'_, '_> {
    pub(super) fn prerequisites(
        &mut self,
        mut text: Traced,
        at: Option<Span>,
        is_deferred: bool,
    ) -> Prerequisites {
        let mut passed_over = text.take_passed_over();
        for run in text.runs().iter().filter(|run| run.is_empty() && !matches!(run.origin, Origin::Unset(..)))
        {
            if let Some(doubt) = &run.doubt {
                passed_over.add_passed_over(&Traced::passed_over(NOT_WORKED_OUT, doubt));
            }
        }

        if is_deferred {
            return Prerequisites { deferred: Some(text), at, passed_over, ..Prerequisites::default() };
        }
        let bar = text.as_str().find('|').unwrap_or(text.len());
        let [normal, order_only] = [0..bar, (bar + 1).min(text.len())..text.len()].map(|range| {
            let names =
                self.file_names(&text.slice(range)).into_iter().filter(|name| name.as_str() != ".WAIT");
            names.map(|name| Prerequisite::new(name, at)).collect()
        });
        Prerequisites { normal, order_only, deferred: None, at, passed_over }
    }

    /// The files that a rule or `include` lists, with its globs, quoted spaces and archive members worked out.
    pub(super) fn file_names(&self, text: &Traced) -> Vec<Traced> {
        let (mut names, mut archive) = (Vec::new(), None);
        let mut words = text.split_whitespace();
        while let Some(mut word) = words.next() {
            while let Some(next) = word.as_str().ends_with('\\').then(|| words.next()).flatten() {
                word = Traced::join([word.slice(0..word.len() - 1), next], " ");
            }
            if let Some(open) = word.as_str().find('(').filter(|&open| open > 0 && archive.is_none()) {
                archive = Some(word.slice(0..open + 1));
                word = word.slice(open + 1..word.len());
            }
            if let Some(opening) = &archive {
                let member = word.slice_of(word.as_str().trim_end_matches(')'));
                if !member.is_empty() {
                    names.push(Traced::join([opening, &member, &Traced::outside(")")], ""));
                }
                archive = archive.filter(|_| member.len() == word.len());
            } else if word.as_str().contains(['*', '?', '[', '~']) && !word.as_str().contains('%') {
                let found = self.glob(&word, self.at);
                names.extend(if found.is_empty() { vec![word] } else { found });
            } else {
                names.push(word);
            }
        }
        names
    }
}
