//! Options: Meson's own, those that a project declares, and what sets them.

use forelink_model::Span;

use super::functions::Arguments;
use super::language::Interpreter;
use super::language::value::{Data, Feature, Value};
use super::project::Package;
use crate::traced::Traced;

/// In the order in which Meson looks for them.
const OPTION_FILES: [&str; 2] = ["meson.options", "meson_options.txt"];

/// The usual values of Meson's own options on Linux. From "Built-in options" in its manual.
const BUILT_IN: &[(&str, &str)] = &[
    ("auto_features", "auto"),
    ("b_asneeded", "true"),
    ("b_coverage", "false"),
    ("b_lto", "false"),
    ("b_lundef", "true"),
    ("b_ndebug", "false"),
    ("b_pch", "true"),
    ("b_pgo", "off"),
    ("b_pie", "false"),
    ("b_sanitize", "none"),
    ("b_staticpic", "true"),
    ("backend", "ninja"),
    ("bindir", "bin"),
    ("buildtype", "debug"),
    ("c_std", "none"),
    ("cpp_std", "none"),
    ("cuda_std", "none"),
    ("datadir", "share"),
    ("default_both_libraries", "shared"),
    ("default_library", "shared"),
    ("fortran_std", "none"),
    ("includedir", "include"),
    ("infodir", "share/info"),
    ("layout", "mirror"),
    ("libdir", "lib"),
    ("libexecdir", "libexec"),
    ("localedir", "share/locale"),
    ("localstatedir", "var"),
    ("mandir", "share/man"),
    ("prefer_static", "false"),
    ("prefix", "/usr/local"),
    ("sbindir", "sbin"),
    ("strip", "false"),
    ("sysconfdir", "etc"),
    ("unity", "off"),
    ("warning_level", "1"),
    ("werror", "false"),
    ("wrap_mode", "default"),
];

/// Each `buildtype`, with the `debug` and `optimization` that it stands for.
const BUILD_TYPES: [[&str; 3]; 5] = [
    ["plain", "false", "plain"],
    ["debug", "true", "0"],
    ["debugoptimized", "true", "2"],
    ["release", "false", "3"],
    ["minsize", "true", "s"],
];

fn is_list_option(name: &str) -> bool {
    name.ends_with("_args") || matches!(name, "force_fallback_for" | "pkg_config_path" | "cmake_prefix_path")
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(own, _)| *own == name)
        || is_list_option(name)
        || matches!(name, "debug" | "optimization" | "cuda_ccbindir")
}

impl Package {
    /// One of Meson's own options.
    pub fn setting(&self, name: &str) -> &str {
        if let Some(value) = self.settings.get(name) {
            return value.as_str();
        }
        if let Some(column) = ["debug", "optimization"].iter().position(|own| *own == name) {
            let row = BUILD_TYPES.iter().find(|row| row[0] == self.setting("buildtype"));
            return row.unwrap_or(&BUILD_TYPES[1])[1 + column];
        }
        BUILT_IN.iter().find(|(own, _)| *own == name).map_or("", |(_, value)| value)
    }
}

/// `['a=b']` or `{'a': 'b'}`, as `default_options` and `override_options` take them.
pub fn settings_in(value: &Value) -> Vec<(String, Traced)> {
    if let Data::Dictionary(entries) = &value.data {
        return entries.iter().map(|(name, value)| (name.clone(), value.shown())).collect();
    }
    let split = |text: &Traced| {
        let (name, value) = text.as_str().split_once('=')?;
        Some((name.trim().to_owned(), text.slice_of(value)))
    };
    value.texts().iter().filter_map(split).collect()
}

/// `a,b` or `['a', 'b']`. Flags are split at blanks.
pub fn list_in(name: &str, text: &Traced) -> Vec<Traced> {
    let Some(inner) = text.as_str().trim().strip_prefix('[') else {
        if name.ends_with("_args") {
            return crate::shell::split_quoted(text).iter().map(Traced::from).collect();
        }
        return text.split(',').map(|item| item.trim()).filter(|item| !item.is_empty()).collect();
    };
    let items = inner.trim_end_matches(']').split(',').map(|item| item.trim().trim_matches(['\'', '"']));
    items.filter(|item| !item.is_empty()).map(|item| text.slice_of(item)).collect()
}

fn feature_named(name: &str) -> Feature {
    match name {
        "enabled" | "true" => Feature::Enabled,
        "disabled" | "false" => Feature::Disabled,
        _ => Feature::Auto,
    }
}

impl Interpreter<'_, '_> {
    pub fn read_option_file(&mut self, span: Span) {
        let mut files = OPTION_FILES.iter().map(|name| self.folder.join(name));
        if let Some(file) = files.find(|&file| self.recorder.reader.is_file(file)) {
            self.run_file(file, span);
        }
    }

    /// `option()`.
    pub fn declare_option(&mut self, call: &Arguments) {
        let (name, given) = (call.text(0), call.keyword("value"));
        let choices = call.keyword("choices");
        let usual = match call.keyword("type").as_str() {
            "feature" => Data::Feature(feature_named(given.shown().as_str())).into(),
            "boolean" => (given.shown().as_str() != "false").into(),
            "integer" => Data::Integer(given.shown().as_str().parse().unwrap_or(0)).into(),
            _ if !given.is_void() => given,
            "combo" => choices.items().into_iter().next().unwrap_or_default(),
            "array" => choices.items().into_iter().collect(),
            _ => Value::plain(""),
        };

        let inherited = self.options.get(&(0, name.to_owned())).filter(|_| call.keyword("yield").is_true());
        let value = match (self.here().settings.get(name), inherited) {
            (Some(text), _) => like(&usual, name, text),
            (None, Some(value)) => value.clone(),
            (None, None) => usual,
        };
        self.recorder.note_read(name.into());
        self.options.insert((self.package, name.to_owned()), value);
    }

    /// `get_option()`.
    pub fn option(&mut self, name: &str, span: Span) -> Value {
        if let Some(value) = self.options.get(&(self.package, name.to_owned())) {
            return match value.data {
                Data::Feature(Feature::Auto) => {
                    Data::Feature(feature_named(self.here().setting("auto_features"))).into()
                }
                _ => value.clone(),
            };
        }
        if !is_built_in(name) {
            return self.not_evaluated(&format!("get_option('{name}')"), span);
        }

        let text = self
            .here()
            .settings
            .get(name)
            .cloned()
            .unwrap_or_else(|| Traced::outside(self.here().setting(name)));
        match text.as_str() {
            _ if is_list_option(name) => list_in(name, &text).into_iter().map(Value::from).collect(),
            _ if name == "auto_features" => Data::Feature(feature_named(text.as_str())).into(),
            "true" | "false" if name != "b_ndebug" => (text.as_str() == "true").into(),
            _ => text.into(),
        }
    }
}

/// A setting's text, as a value of the same type as the option's usual one.
fn like(usual: &Value, name: &str, text: &Traced) -> Value {
    if let Some(gap) = text.unknown_gap() {
        return Data::Unknown(gap.clone()).into();
    }
    let value: Value = match usual.data {
        // forelink.toml writes a switch as 1 or 0.
        Data::Bool(_) => matches!(text.as_str().to_ascii_lowercase().as_str(), "true" | "1").into(),
        Data::Integer(usual) => Data::Integer(text.as_str().parse().unwrap_or(usual)).into(),
        Data::Feature(_) => Data::Feature(feature_named(text.as_str())).into(),
        Data::List(_) => list_in(name, text).into_iter().map(Value::from).collect(),
        _ => text.clone().into(),
    };
    value.assuming(text.doubt().map(|doubt| doubt.gap().clone()))
}
