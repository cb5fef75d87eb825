//! The editor's settings. None of them can start a program, because a workspace may have written them.

use std::collections::BTreeMap;

use forelink_engine::Options;
use serde_json::{Map, Value};

const KEYS: [&str; 4] = ["configuration", "site", "variables", "codeLens"];

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub configuration: String,
    pub site: String,
    pub variables: BTreeMap<String, String>,
    pub code_lens: bool,
    /// The values that were left out, each with the reason. The others still hold.
    pub complaints: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (configuration, site, variables, complaints) = Default::default();
        Self { configuration, site, variables, code_lens: true, complaints }
    }
}

impl Settings {
    /// Editors send the section `forelink`, or all that they have with that section in it. `None` where what they
    /// send says nothing about forelink, as Eglot's first message does not.
    pub fn parse(sent: &Value) -> Option<Self> {
        let section = match sent.get("forelink") {
            Some(Value::Null) => return None,
            Some(section) => section,
            None => KEYS.iter().any(|key| sent.get(key).is_some()).then_some(sent)?,
        };

        let mut settings = Self::default();
        for key in KEYS {
            match (key, &section[key]) {
                (_, Value::Null) => {}
                // Lua has one empty table, which it sends as a list.
                (_, Value::Array(list)) if list.is_empty() => {}
                ("configuration", Value::String(name)) => settings.configuration.clone_from(name),
                ("site", Value::String(name)) => settings.site.clone_from(name),
                ("codeLens", &Value::Bool(is_on)) => settings.code_lens = is_on,
                ("variables", Value::Object(variables)) => settings.take_variables(variables),
                ("variables", _) => settings.complain(key, "names with their values"),
                ("codeLens", _) => settings.complain(key, "true or false"),
                _ => settings.complain(key, "a name in quotes"),
            }
        }
        Some(settings)
    }

    /// As in `forelink.toml`, true is 1 and false is 0.
    fn take_variables(&mut self, variables: &Map<String, Value>) {
        for (name, value) in variables {
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                &Value::Bool(is_on) => u8::from(is_on).to_string(),
                Value::Null => continue,
                Value::Array(_) | Value::Object(_) => {
                    self.complain(&format!("variables.{name}"), "a string, a number, true or false");
                    continue;
                }
            };
            self.variables.insert(name.clone(), text);
        }
    }

    fn complain(&mut self, key: &str, wanted: &str) {
        self.complaints.push(format!("forelink ignores the setting forelink.{key}, which must be {wanted}."));
    }

    /// The options of the server's command line, with these on top.
    pub fn over(&self, base: &Options) -> Options {
        let chosen = |name: &String| (!name.is_empty()).then(|| name.clone());
        let kept = base.defines.iter().filter(|(name, _)| !self.variables.contains_key(name)).cloned();
        Options {
            configuration: chosen(&self.configuration).or(base.configuration.clone()),
            site: chosen(&self.site).or(base.site.clone()),
            defines: kept.chain(self.variables.clone()).collect(),
            ..base.clone()
        }
    }
}
