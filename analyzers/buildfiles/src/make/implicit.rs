//! Chooses the pattern rule for a target that has no recipe of its own.

use std::rc::Rc;

use forelink_model::Name;

use super::Make;
use super::automatic::Automatic;
use super::rule_line::stem_of;
use super::rules::{PatternRule, Prerequisite, Prerequisites, Rule, file_name, split_member};
use super::stop::{Outcome, STEP_COST};
use crate::traced::Traced;

/// How many pattern rules may be chained through files that nothing names.
const MAX_CHAIN: usize = 8;

/// A pattern rule whose target matches.
struct Match {
    rule: Rc<PatternRule>,
    /// What a pattern without a slash leaves aside, and puts before its prerequisites again.
    folder: &'static str,
    stem: &'static str,
}

impl Make<'_, '_> {
    /// The rule that make would choose, with its prerequisites spelt out.
    pub(super) fn implicit_rule(&mut self, target: &Prerequisite) -> Outcome<Option<Rule>> {
        let mut name = target.name.as_str();
        let mut found = self.choose(name, &mut Vec::new())?;
        if let (None, Some((archive, _))) = (&found, split_member(name)) {
            name = name.get(archive.len()..).unwrap_or(name);
            found = self.choose(name, &mut Vec::new())?;
        }

        let Some(Match { rule, folder, stem }) = found else { return Ok(None) };
        let group = rule.targets.iter().filter(|_| rule.targets.len() > 1);
        let group = group.map(|pattern| file_name(&pattern.spell(folder, stem))).collect();
        let [folder, stem] = [folder, stem].map(|part| stem_of(&target.text, name, part));
        let lists = vec![Rc::new(self.fill(&rule, &target.text, &folder, &stem)?)];
        Ok(Some(Rule {
            lists,
            is_implicit: true,
            recipe: rule.recipe.clone(),
            stem: Some(Traced::join([folder, stem], "")),
            group,
        }))
    }

    /// The files from which a pattern rule could make `name`.
    pub(super) fn implicit_sources(&mut self, name: Name) -> Outcome<Vec<String>> {
        let mut sources = Vec::new();
        for found in self.matches(name.as_str(), &[]) {
            sources.extend(self.needs(&found, &name)?.into_iter().next());
        }
        Ok(sources)
    }

    fn fill(
        &mut self,
        rule: &PatternRule,
        target: &Traced,
        folder: &Traced,
        stem: &Traced,
    ) -> Outcome<Prerequisites> {
        if rule.prerequisites.deferred.is_none() {
            return Ok(rule.prerequisites.with_stem(folder, stem));
        }
        let whole_stem = Traced::join([folder, stem], "");
        let filled = rule.prerequisites.with_stem(&Traced::default(), &whole_stem);
        self.expand_again(&filled, Automatic::new(target.clone(), whole_stem))
    }

    /// The rules that match `name`, shortest stem first.
    fn matches(&self, name: &'static str, chain: &[Rc<PatternRule>]) -> Vec<Match> {
        let (folder, base) =
            name.split_at(name.rfind('/').filter(|_| !name.ends_with(')')).map_or(0, |slash| slash + 1));
        let (mut matches, mut is_specific) = (Vec::new(), false);

        for rule in self.rules.patterns.iter().filter(|rule| !chain.iter().any(|used| Rc::ptr_eq(used, rule)))
        {
            for pattern in &rule.targets {
                let (folder, matched) =
                    if pattern.has_folder() { (folder.split_at(0).0, name) } else { (folder, base) };
                let Some(stem) = pattern.stem(matched).filter(|stem| !stem.is_empty()) else { continue };
                is_specific |= !pattern.matches_anything();
                let is_loose = pattern.matches_anything() && !rule.is_terminal;
                matches.extend(
                    rule.recipe.is_some().then(|| (is_loose, Match { rule: rule.clone(), folder, stem })),
                );
            }
        }

        // A rule for any name at all is no use for an intermediate file, or for a file of a known kind.
        let is_known_kind = || self.rules.suffixes.iter().any(|suffix| base.ends_with(suffix.as_str()));
        let allows_loose = !is_specific && chain.is_empty() && !is_known_kind();
        matches.retain(|(is_loose, _)| allows_loose || !is_loose);
        matches.sort_by_key(|(_, found)| found.folder.len() + found.stem.len());
        matches.into_iter().map(|(_, found)| found).collect()
    }

    fn choose(&mut self, name: &'static str, chain: &mut Vec<Rc<PatternRule>>) -> Outcome<Option<Match>> {
        self.spend(STEP_COST + self.rules.patterns.len())?;
        let mut lacking = Vec::new();
        for found in self.matches(name, chain) {
            let mut needed = self.needs(&found, name)?;
            self.spend(STEP_COST * needed.len())?;
            needed.retain(|name| !self.is_available(name));
            if needed.is_empty() {
                return Ok(Some(found));
            }
            lacking.push((found, needed));
        }

        for (found, needed) in lacking {
            if found.rule.is_terminal || chain.len() >= MAX_CHAIN {
                continue;
            }
            chain.push(found.rule.clone());
            let can_make = self.can_make_all(&needed, chain);
            chain.pop();
            if can_make? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn can_make_all(&mut self, names: &[String], chain: &mut Vec<Rc<PatternRule>>) -> Outcome<bool> {
        for name in names {
            if self.choose(file_name(name).as_str(), chain)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn needs(&mut self, found: &Match, name: &str) -> Outcome<Vec<String>> {
        if found.rule.prerequisites.deferred.is_none() {
            return Ok(found
                .rule
                .patterns
                .iter()
                .map(|pattern| pattern.spell(found.folder, found.stem))
                .collect());
        }
        let [target, folder, stem] = [name, found.folder, found.stem].map(Traced::outside);
        let filled = self.fill(&found.rule, &target, &folder, &stem)?;
        Ok(filled.all().map(|prerequisite| prerequisite.name.to_owned()).collect())
    }

    fn is_available(&self, name: &str) -> bool {
        let normal: Name = file_name(name);
        self.rules.mentions(normal) || self.kind_of(name).is_some() || self.find_elsewhere(&normal).is_some()
    }
}
