//! `awk` programs of one rule that prints fields: `/release/ { print $5 }`.

use regex::Regex;

use super::filters::Filter;
use super::regexes;
use crate::shell::programs::options::Options;
use crate::shell::programs::text;
use crate::traced::Traced;

enum Selector {
    All,
    Line(usize),
    Matching(Regex),
}

enum Item {
    Field(usize),
    /// `$NF` is 0.
    FromEnd(usize),
    Text(String),
}

pub fn parse(words: &[Traced]) -> Option<Filter<'_>> {
    let mut options = Options::only(words, "", "F")?;
    let program = options.take_operand()?.trim();
    let (selector, action) =
        program.strip_suffix('}').map_or(Some((program, "print")), |program| program.rsplit_once('{'))?;
    let selector = match selector.trim() {
        "" => Selector::All,
        pattern if pattern.starts_with('/') => {
            Selector::Matching(regexes::compile(pattern.strip_prefix('/')?.strip_suffix('/')?, true, false)?)
        }
        test => Selector::Line(test.replace(' ', "").strip_prefix("NR==")?.parse().ok()?),
    };

    let action = action.trim().trim_end_matches(';');
    let printing = action.strip_suffix("exit").unwrap_or(action);
    let limit = if printing.len() < action.len() { 1 } else { usize::MAX };
    let items = items(printing.trim().trim_end_matches(';').strip_prefix("print")?)?;
    let separator = match options.value('F').filter(|separator| *separator != " ") {
        Some(single) if single.len() == 1 => Some(Regex::new(&regex::escape(single)).ok()?),
        Some(pattern) => Some(regexes::compile(pattern, true, false)?),
        None => None,
    };

    Some(Filter::new(options.operands, move |input| {
        let chosen = (1..).zip(input.lines()).filter(|(number, line)| match &selector {
            Selector::All => true,
            Selector::Line(wanted) => number == wanted,
            Selector::Matching(pattern) => pattern.is_match(line),
        });
        Some(chosen.take(limit).map(|(_, line)| print(&items, line, separator.as_ref())).collect())
    }))
}

fn items(list: &str) -> Option<Vec<Item>> {
    let (mut items, mut rest) = (Vec::new(), list.trim());
    while !rest.is_empty() {
        let (item, after) = if let Some(after) = rest.strip_prefix(',') {
            (Item::Text(" ".to_owned()), after)
        } else if let Some(quoted) = rest.strip_prefix('"') {
            quoted.split_once('"').map(|(plain, after)| (Item::Text(text::unescape(plain)), after))?
        } else if let Some(after) = rest.strip_prefix("$NF") {
            (Item::FromEnd(0), after)
        } else if let Some(back) = rest.strip_prefix("$(NF-") {
            back.split_once(')').and_then(|(back, after)| Some((Item::FromEnd(back.parse().ok()?), after)))?
        } else {
            let field = rest.strip_prefix('$')?;
            let (digits, after) = field.split_at(field.bytes().take_while(u8::is_ascii_digit).count());
            (Item::Field(digits.parse().ok()?), after)
        };
        items.push(item);
        rest = after.trim_start();
    }
    Some(if items.is_empty() { vec![Item::Field(0)] } else { items })
}

fn print(items: &[Item], line: &str, separator: Option<&Regex>) -> String {
    let fields: Vec<_> = separator
        .map_or_else(|| line.split_ascii_whitespace().collect(), |separator| separator.split(line).collect());
    let texts = items.iter().map(|item| match item {
        Item::Field(0) => line,
        Item::Field(number) => fields.get(number - 1).unwrap_or(&""),
        Item::FromEnd(back) => fields.iter().rev().nth(*back).unwrap_or(&""),
        Item::Text(text) => text,
    });
    texts.chain(["\n"]).collect()
}
