//! Flags that one vendor's compilers take and another's refuse. The facts are in `data/foreign-flags.toml`.

use std::sync::LazyLock;

use forelink_model::{Command, Vendor, WordIndex};
use rustc_hash::FxHashMap;
use serde::Deserialize;

/// Flags whose next word is meant for another program, or is a file's name.
const HAND_ON: [&str; 9] =
    ["-Xlinker", "-Xpreprocessor", "-Xassembler", "-Xcompiler", "-o", "-MF", "-MT", "-MQ", "-include"];

#[derive(Deserialize)]
struct Tables {
    tables: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    owner: String,
    refused_by: Vendor,
    flags: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Whose flag it is: "Intel's compilers".
    pub owner: &'static str,
    pub refused_by: Vendor,
    pub flag: &'static str,
    pub translation: Option<&'static str>,
}

/// A flag of a command that its compiler refuses.
#[derive(Clone, Debug)]
pub struct ForeignFlag {
    pub owner: &'static str,
    /// The flag, then its value if that stands apart.
    pub words: Vec<WordIndex>,
    /// The words that do the same. `None` where nothing does.
    pub translation: Option<Vec<String>>,
    /// The value follows the translation too.
    pub keeps_value: bool,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    toml::from_str(include_str!("../data/foreign-flags.toml")).expect("a valid foreign-flags.toml")
});

/// By the first three bytes of the flag, since every word of every command is looked up.
static BY_START: LazyLock<FxHashMap<&str, Vec<Row>>> = LazyLock::new(|| {
    let mut by_start: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for row in rows() {
        by_start.entry(row.flag.get(..3).unwrap_or(row.flag)).or_default().push(row);
    }
    by_start
});

pub fn rows() -> impl Iterator<Item = Row> {
    TABLES.tables.iter().flat_map(|table| {
        table.flags.iter().map(|cells| Row {
            owner: &table.owner,
            refused_by: table.refused_by,
            flag: &cells[0],
            translation: cells.get(1).map(String::as_str),
        })
    })
}

/// The flags of `command` that a compiler of `vendor` refuses.
pub fn among(command: &Command, vendor: Vendor) -> Vec<ForeignFlag> {
    let mut found = Vec::new();
    for word in 1..command.words.len() {
        let Some(rows) = command.text_of(word).get(..3).and_then(|start| BY_START.get(start)) else {
            continue;
        };
        if !HAND_ON.contains(&command.text_of(word - 1)) {
            let mut refused = rows.iter().filter(|row| row.refused_by == vendor);
            found.extend(refused.find_map(|row| row.fitted_to(command, word)));
        }
    }
    found
}

impl Row {
    fn fitted_to(&self, command: &Command, word: WordIndex) -> Option<ForeignFlag> {
        let (text, next) = (command.text_of(word), command.text_of(word + 1));
        let (flag, value) = self.flag.split_once(' ').unwrap_or((self.flag, ""));
        let fits = flag.strip_suffix('*').map_or(text == flag, |start| text.starts_with(start));
        if !fits || !matches!(value, "" | "VALUE") && value != next {
            return None;
        }

        // Some of Intel's flags may stand without their value.
        let has_value = !value.is_empty() && !next.is_empty() && !next.starts_with('-');
        let translation = self.translation.map(|words| {
            words.split(' ').filter(|word| !matches!(*word, "none" | "VALUE")).map(str::to_owned).collect()
        });
        let words = (word..=word + usize::from(has_value)).collect();
        Some(ForeignFlag {
            owner: self.owner,
            words,
            translation,
            keeps_value: self.translation.is_some_and(|it| it.ends_with("VALUE")),
        })
    }
}
