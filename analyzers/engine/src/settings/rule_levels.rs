//! Which rules report, and how loudly.

use std::collections::{BTreeMap, BTreeSet};

use forelink_model::Severity;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::did_you_mean;

pub(crate) const EVERY_RULE: &str = "all";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Report nothing.
    Off,
    /// Let each finding keep its own severity.
    On,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct RuleLevels(BTreeMap<Selector, Level>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Selector(String);

/// Whether `selector`, which is a rule's name, a family's or `all`, covers the rule.
pub fn selects(selector: &str, rule: &str) -> bool {
    [EVERY_RULE, family_of(rule), rule].contains(&selector)
}

pub(crate) fn family_of(rule: &str) -> &str {
    rule.split_once('/').map_or(rule, |(family, _)| family)
}

/// Every word that selects rules: `all`, the families, then the rules.
pub(crate) fn selectors() -> Vec<&'static str> {
    let families: BTreeSet<_> = crate::rules().map(|rule| family_of(rule.name)).collect();
    let names = crate::rules().map(|rule| rule.name);
    [EVERY_RULE].into_iter().chain(families).chain(names).collect()
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known = selectors();
        if known.contains(&word.as_str()) {
            return Ok(Self(word));
        }
        Err(format!("unknown rule `{word}`{}", did_you_mean(&word, known)))
    }
}

impl RuleLevels {
    /// The severity to report a finding with, or `None` where its rule is off.
    pub fn apply(&self, rule: &str, own: Severity) -> Option<Severity> {
        let level =
            |selector: &str| self.0.iter().find(|(key, _)| key.0 == selector).map(|(_, level)| *level);
        let general = match level(EVERY_RULE) {
            Some(Level::Off) => Level::Off,
            // `all = "error"` asks for strictness about the build, and not about forelink's own settings.
            Some(chosen) if !crate::upkeep::is_upkeep(rule) => chosen,
            _ => Level::On,
        };

        match level(rule).or_else(|| level(family_of(rule))).unwrap_or(general) {
            Level::Off => None,
            Level::On => Some(own),
            Level::Info => Some(Severity::Info),
            Level::Warning => Some(Severity::Warning),
            Level::Error => Some(Severity::Error),
        }
    }
}

impl JsonSchema for RuleLevels {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "RuleLevels".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let level = generator.subschema_for::<Level>();
        let properties: BTreeMap<_, _> = selectors().into_iter().map(|name| (name, &level)).collect();
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}
