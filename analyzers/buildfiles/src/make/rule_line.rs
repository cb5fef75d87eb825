//! The line that starts a rule, or gives targets a variable of their own.

use std::rc::Rc;

use forelink_model::{Doubt, Span};

use super::Make;
use super::functions::replace;
use super::pattern::Pattern;
use super::rules::{PatternRule, Prerequisites, Recipe, RecipeLine, Rule, file_name, without_dot_slash};
use super::stop::Outcome;
use super::syntax::{
    Assignment, Definition, Modifiers, Operator, find_unquoted, join_continued, parse_definition, span_of,
    without_comment,
};
use super::variables::Setting;
use crate::traced::Traced;

pub(super) enum RuleLine {
    Rule(Box<PendingRule>),
    /// It expanded to nothing, or set a variable.
    Done,
    /// What it expanded to.
    NoSeparator(Traced),
}

/// A rule whose recipe is still being read.
pub(super) struct PendingRule {
    targets: Vec<Traced>,
    /// The middle part of a static pattern rule.
    pattern: Option<Pattern>,
    prerequisites: Traced,
    prerequisites_at: Option<Span>,
    is_double: bool,
    /// `&:`, where one run of the recipe makes every target.
    is_grouped: bool,
    lines: Option<Vec<RecipeLine>>,
    header: Span,
    pub doubt: Option<Doubt>,
}

impl PendingRule {
    pub fn add_line(&mut self, text: Traced, make: &Make) {
        let continuation = format!("\\\n{}", make.recipe_prefix);
        let span = span_of(&text, text.as_str()).unwrap_or(make.at);
        let text = match text.as_str().contains('\n') {
            true => replace(&text, &continuation, &Traced::outside("\\\n")),
            false => text,
        };
        self.lines.get_or_insert_default().push(RecipeLine {
            text,
            span: Some(span),
            doubt: make.doubt.clone(),
        });
    }
}

/// Cuts off the recipe that follows a `;`.
fn split_recipe(line: &Traced) -> (Traced, Option<Traced>) {
    let text = line.as_str();
    match find_unquoted(text, b";#").filter(|&at| text.as_bytes().get(at) == Some(&b';')) {
        Some(at) => (line.slice(0..at), Some(line.slice(at + 1..line.len()))),
        None => (line.clone(), None),
    }
}

impl Make<'_, '_> {
    pub(super) fn parse_rule_line(&mut self, raw: &Traced) -> Outcome<RuleLine> {
        let (head, mut recipe) = split_recipe(raw);
        let mut head = without_comment(join_continued(head));
        let is_written_out = find_unquoted(head.as_str(), b":").is_some();
        if !is_written_out {
            let (expanded, inner_recipe) = split_recipe(&self.expand(&head)?);
            (head, recipe) = (expanded, recipe.or(inner_recipe));
        }

        let Some(colon) = find_unquoted(head.as_str(), b":") else {
            // A `$(shell)` that stands alone on a line is there for its effects, and prints nothing.
            let is_silent = head.split_whitespace().all(|word| word.unknown_gap().is_some());
            return Ok(if is_silent { RuleLine::Done } else { RuleLine::NoSeparator(head) });
        };

        let (before, after) = head.as_str().split_at(colon);
        let (is_grouped, is_double) = (before.ends_with('&'), after.starts_with("::"));
        let after = after.get(1 + usize::from(is_double)..).unwrap_or_default();
        let expand = |make: &mut Self, part: &str| match is_written_out {
            true => make.expand(&head.slice_of(part)),
            false => Ok(head.slice_of(part)),
        };

        let targets = expand(self, before.strip_suffix('&').unwrap_or(before))?;
        let targets: Vec<_> = self.file_names(&targets).into_iter().map(without_dot_slash).collect();
        if let Some((modifiers, Definition::Assign(assignment))) = parse_definition(after) {
            self.assign_to_targets(&targets, &head, assignment, modifiers, recipe)?;
            return Ok(RuleLine::Done);
        }

        let (prerequisites, inner_recipe) = split_recipe(&expand(self, after)?);
        let (pattern, prerequisites) = self.split_static_pattern(prerequisites)?;
        let written =
            if pattern.is_some() { after.split_once(':').map_or(after, |(_, list)| list) } else { after };
        let mut rule = PendingRule {
            targets,
            pattern,
            prerequisites,
            prerequisites_at: span_of(&head, written).filter(|_| is_written_out),
            is_double,
            is_grouped,
            lines: None,
            header: span_of(&head, head.as_str()).unwrap_or(self.at),
            doubt: self.doubt.clone(),
        };

        if let Some(recipe) = recipe.or(inner_recipe) {
            rule.add_line(recipe, self);
        }
        self.offer_default_goal(&rule.targets);
        Ok(RuleLine::Rule(Box::new(rule)))
    }

    fn split_static_pattern(&mut self, text: Traced) -> Outcome<(Option<Pattern>, Traced)> {
        let Some(colon) = find_unquoted(text.as_str(), b":") else { return Ok((None, text)) };
        let written = without_dot_slash(text.slice(0..colon).trim());
        let pattern = Pattern::parse(&written);
        let make_says = match written.as_str().split_ascii_whitespace().count() {
            0 => "missing target pattern",
            1 if pattern.has_stem() => return Ok((Some(pattern), text.slice(colon + 1..text.len()))),
            1 => "target pattern contains no '%'",
            _ => "multiple target patterns",
        };
        Err(self.refuse_expanded(
            &text,
            make_says,
            "a second `:` in a rule must follow one pattern with a `%`",
        ))
    }

    fn assign_to_targets(
        &mut self,
        targets: &[Traced],
        line: &Traced,
        assignment: Assignment,
        modifiers: Modifiers,
        after_semicolon: Option<Traced>,
    ) -> Outcome<()> {
        let mut setting = self.setting(line, assignment, modifiers)?;
        if let Some(rest) = after_semicolon {
            setting.value = Traced::join([setting.value, join_continued(rest)], ";");
        }

        for target in targets {
            self.spend_on(&setting.value)?;
            let pattern = Pattern::parse(target);
            if pattern.has_stem() {
                let setting = self.expanded_if_simple(setting.clone())?;
                self.rules.pattern_settings.push((pattern, setting));
                continue;
            }
            let name = file_name(target.as_str());
            let mut table = std::mem::take(&mut self.rules.entry(name).variables);
            let result = self.assign_within(&mut table, &setting);
            self.rules.entry(name).variables = table;
            result?;
        }
        Ok(())
    }

    /// A pattern's settings are carried out for each target that matches, but `:=` expands here.
    fn expanded_if_simple(&mut self, mut setting: Setting) -> Outcome<Setting> {
        if setting.operator == Operator::Simple {
            setting.value = replace(&self.expand(&setting.value)?, "$", &Traced::outside("$$"));
        }
        Ok(Setting { value: setting.value.doubted(self.doubt.as_ref()), ..setting })
    }

    /// Records a rule whose last recipe line has been read.
    pub(super) fn close_rule(&mut self, rule: Option<PendingRule>) -> Outcome<()> {
        let Some(mut rule) = rule else { return Ok(()) };
        let doubt = rule.doubt.clone();
        let end = rule.lines.iter().flatten().filter_map(|line| line.span).next_back();
        let place = Some(end.map_or(rule.header, |end| rule.header.cover(end)));
        if let Some((observer, place)) = self.recorder.observer.zip(place) {
            rule.targets.iter().for_each(|target| observer.see_target(target.as_str(), place));
        }
        let recipe = rule.lines.take().map(|lines| Rc::new(Recipe { lines, place, doubt }));
        let patterns: Vec<_> = rule.targets.iter().map(Pattern::parse).filter(Pattern::has_stem).collect();
        let written = std::mem::take(&mut rule.prerequisites).assuming(rule.doubt.as_ref());
        let is_deferred = self.rules.expands_twice && written.as_str().contains('$');
        if !patterns.is_empty() && patterns.len() == rule.targets.len() {
            let prerequisites = self.prerequisites(written, rule.prerequisites_at, is_deferred);
            self.rules.add_pattern(PatternRule::new(patterns, prerequisites, recipe, rule.is_double));
            return Ok(());
        }

        let shared = Rc::new(self.prerequisites(written, rule.prerequisites_at, is_deferred));
        let group: Rc<[_]> =
            rule.targets.iter().filter(|_| rule.is_grouped).map(|t| file_name(t.as_str())).collect();

        for target in &rule.targets {
            self.spend_on(target)?;
            let name = file_name(target.as_str());
            let stem = rule
                .pattern
                .as_ref()
                .map(|pattern| pattern.stem(&name).map(|stem| stem_of(target, &name, stem)));
            let list = match &stem {
                Some(Some(stem)) => Some(Rc::new(shared.with_stem(&Traced::default(), stem))),
                Some(None) => None,
                None => Some(shared.clone()),
            };
            if self.take_special_target(&name, &shared) {
                continue;
            }
            let new = Rule {
                lists: list.into_iter().collect(),
                recipe: recipe.clone(),
                stem: stem.flatten(),
                is_implicit: false,
                group: group.clone(),
            };
            if !self.rules.add(name, new, rule.is_double, rule.header) {
                self.at = rule.header;
                let make_says = format!("target file '{name}' has both : and :: entries");
                return Err(
                    self.refuse(&make_says, &format!("`{name}` has rules with one colon and with two"))
                );
            }
        }
        Ok(())
    }

    /// Whether `name` is a target that only tells make something.
    fn take_special_target(&mut self, name: &str, list: &Prerequisites) -> bool {
        let names = list.normal.iter().map(|prerequisite| prerequisite.name);
        self.rules.has_own_suffixes |= name == ".SUFFIXES";
        match name {
            ".PHONY" => names.for_each(|name| self.rules.entry(name).is_phony = true),
            ".SUFFIXES" if list.normal.is_empty() => self.rules.suffixes.clear(),
            ".SUFFIXES" => self.rules.suffixes.extend(names),
            ".SECONDEXPANSION" => self.rules.expands_twice = true,
            ".ONESHELL" => self.rules.uses_one_shell = true,
            ".EXPORT_ALL_VARIABLES" => self.variables.exports_all = true,
            ".IGNORE" => self.invocation.ignores_errors |= list.normal.is_empty(),
            ".PRECIOUS" | ".SECONDARY" | ".INTERMEDIATE" | ".NOTINTERMEDIATE" | ".SILENT" => {}
            ".NOTPARALLEL" => self.rules.is_serial = true,
            _ => return false,
        }
        true
    }
}

/// The part of `target` that `stem` is of its normal `name`.
pub(super) fn stem_of(target: &Traced, name: &str, stem: &str) -> Traced {
    let from_end = (name.as_ptr().addr() + name.len()).wrapping_sub(stem.as_ptr().addr());
    let start = target.len().saturating_sub(from_end);
    target.slice(start..start + stem.len())
}
