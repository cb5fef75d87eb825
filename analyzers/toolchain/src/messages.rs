//! What tools print when they fail. The facts are in `data/messages.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::knowledge::{Source, parse};

pub static MESSAGES: LazyLock<Messages> = LazyLock::new(|| parse(include_str!("../data/messages.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Messages {
    #[serde(rename = "source")]
    _source: Source,
    pub echoes: Vec<String>,
    pub endings: Vec<String>,
    #[serde(rename = "message")]
    pub all: Vec<Message>,
    /// The first GCC that has each symbol version.
    pub versions: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub says: Vec<String>,
    pub rule: Option<String>,
    /// It is no failure, and explains one that follows.
    #[serde(default, rename = "hint")]
    pub is_hint: bool,
    pub about: Option<About>,
    #[serde(default)]
    pub answer: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum About {
    Symbol,
    Library,
    Header,
    Flag,
    Version,
    Target,
    Package,
}

/// The first message that fits a line whose quotes are all `'`, and its subject.
pub fn recognise(line: &str) -> Option<(&'static Message, &str)> {
    MESSAGES
        .all
        .iter()
        .find_map(|message| Some((message, message.says.iter().find_map(|it| subject(it, line))?)))
}

/// What stands for `{}`, which is empty where the pattern has none. `None` where the line does not fit.
fn subject<'l>(pattern: &str, line: &'l str) -> Option<&'l str> {
    let after = |text: &'l str, parts: &str| {
        parts.split('…').try_fold(text, |rest, part| Some(rest.split_once(part)?.1))
    };
    let Some((start, end)) = pattern.split_once("{}") else { return after(line, pattern).map(|_| "") };

    let rest = after(line, start)?;
    let (closer, others) = end.split_once('…').unwrap_or((end, ""));
    if closer.is_empty() {
        return Some(rest.trim().trim_end_matches([' ', '.']));
    }
    let (subject, rest) = rest.split_once(closer)?;
    after(rest, others).map(|_| subject.rsplit(": ").next().unwrap_or(subject).trim())
}
