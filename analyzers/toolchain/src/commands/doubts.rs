//! What the doubtful words of a command could change.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use forelink_model::{Action, Aspect, Command, Name, SourceConfig, StepDoubt, Word};
use serde::Deserialize;

use super::Flags;
use crate::knowledge::{Effect, Family, Source, Words, family, parse};

static FLAGS: LazyLock<FlagAspects> = LazyLock::new(|| parse(include_str!("../../data/flag-aspects.toml")));

/// The data file explains each.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct FlagAspects {
    #[serde(rename = "source")]
    _source: Source,
    tuning: Words,
    take_values: Words,
    take_idle_values: Words,
    aspect: Vec<FlagsOfAspect>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlagsOfAspect {
    name: Aspect,
    starts: Words,
}

/// A compiler's own flags, for those that the general list lacks.
struct Dialect {
    family: &'static Family,
    flags: Flags,
}

/// Every way in which the real command may differ, and that matters.
pub(super) fn of(command: &Command, action: &Action) -> Arc<[StepDoubt]> {
    if command.passed_over.is_empty() && command.words.iter().all(|word| word.doubt.is_none()) {
        return Arc::default();
    }

    let dialect = Dialect::of(action);
    let mut doubts = Vec::new();
    collect(&command.words, false, &dialect, &mut doubts);
    collect(&command.passed_over, true, &dialect, &mut doubts);

    // A word that the command has anyway is no news.
    if !command.passed_over.is_empty() {
        let certain: HashSet<Name> =
            command.words.iter().filter(|word| word.doubt.is_none()).map(|word| word.text).collect();
        doubts.retain(|doubt| {
            !doubt.is_passed_over
                || doubt.aspect == Aspect::Inputs
                || doubt.text.is_empty()
                || !certain.contains(&doubt.text)
        });
    }
    doubts.into()
}

/// The macros that may or may not be defined.
pub(super) fn macros_among(doubts: &[StepDoubt]) -> Vec<Name> {
    let mut macros = Vec::new();
    for doubt in doubts {
        if let Aspect::Macro(name) = doubt.aspect
            && !macros.contains(&name)
        {
            macros.push(name);
        }
    }
    macros
}

fn collect(words: &[Word], is_passed_over: bool, dialect: &Dialect, doubts: &mut Vec<StepDoubt>) {
    for (index, word) in words.iter().enumerate() {
        let Some(doubt) = &word.doubt else { continue };

        let is_program = index == 0 && !is_passed_over;
        let before = index.checked_sub(1).map_or("", |before| words[before].as_str());
        let aspects = if is_program { vec![Aspect::Anything] } else { aspects(before, word, dialect) };

        for aspect in aspects {
            doubts.push(StepDoubt { aspect, doubt: doubt.clone(), text: word.text, is_passed_over });
        }
    }
}

fn aspects(before: &str, word: &Word, dialect: &Dialect) -> Vec<Aspect> {
    let aspect_of_flag = |flag: &str| aspect_of_flag(flag, dialect);
    if FLAGS.take_idle_values.has(before) {
        return Vec::new();
    }
    if FLAGS.take_values.has(before) {
        return Vec::from_iter(aspect_of_flag(&format!("{before}{}", word.text)));
    }

    let text = word.as_str();
    // An empty word stands for a branch whose words were not worked out.
    if text.is_empty() || (word.is_unknown() && !text.starts_with('-')) {
        return vec![Aspect::Anything];
    }

    // nvcc hands lists of flags to the host compiler: `-Xcompiler=-fPIC,-fopenmp`.
    let forwarded = ["-Xcompiler=", "--compiler-options="].iter().find_map(|flag| text.strip_prefix(flag));
    match forwarded.or(matches!(before, "-Xcompiler" | "--compiler-options").then_some(text)) {
        Some(list) => list.split([',', ' ']).filter_map(aspect_of_flag).collect(),
        None if text.starts_with('-') => Vec::from_iter(aspect_of_flag(text)),
        None => vec![aspect_of_flag(text).unwrap_or(Aspect::Inputs)],
    }
}

fn aspect_of_flag(flag: &str, dialect: &Dialect) -> Option<Aspect> {
    if let Some(definition) = flag.strip_prefix("-D").or(flag.strip_prefix("-U")) {
        let name = definition.split(['=', '(']).next().unwrap_or(definition);
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        return match name {
            "" => None,
            _ if is_name => Some(Aspect::Macro(Name::from(name))),
            _ => Some(Aspect::Anything),
        };
    }
    if FLAGS.tuning.begin(flag) {
        return None;
    }
    // `-O$(LEVEL)` only tunes, but a flag whose name is unknown may be any.
    if flag.starts_with("-‹") {
        return Some(Aspect::Anything);
    }
    if flag == "-std=legacy" {
        return Some(Aspect::Leniency);
    }

    let listed = FLAGS.aspect.iter().find(|aspect| aspect.starts.begin(flag));
    listed.map(|aspect| aspect.name).or_else(|| dialect.aspect_of(flag))
}

impl Dialect {
    fn of(action: &Action) -> Self {
        let driver = match action {
            Action::Compile(compile) => Some(&compile.driver),
            Action::Link(link) => Some(&link.driver),
            _ => None,
        };
        let family = family(driver.map_or("common", |driver| &driver.family));
        let language = driver.map_or(forelink_model::Language::C, |driver| driver.language);
        Self { family, flags: Flags::new(family, &SourceConfig::plain(language)) }
    }

    fn aspect_of(&self, flag: &str) -> Option<Aspect> {
        let brings_libraries = |mode: Name| {
            let mut linking = self.family.all_facts().iter().filter(|facts| !facts.links.is_empty());
            linking.any(|facts| facts.when.each().any(|term| term.split('|').any(|name| name == mode)))
        };

        let meanings = self.flags.alone(flag)?;
        meanings.iter().flat_map(|meaning| meaning.effects).find_map(|effect| match *effect {
            Effect::Change(change) => change.setting.aspect(),
            Effect::Link(_) => Some(Aspect::Inputs),
            Effect::TurnOn(mode) if brings_libraries(mode) => Some(Aspect::Inputs),
            _ => None,
        })
    }
}
