//! Rewrites the everyday part of csh as sh, line by line. The words keep their places in the file.

use forelink_model::Origin;

use super::syntax::name_length;
use crate::traced::Traced;

/// A part of a rewritten line.
enum Bit<'t> {
    Kept(&'t str),
    New(&'static str),
}

use Bit::{Kept, New};

pub fn translate(source: &Traced) -> Traced {
    let mut translated = Traced::default();
    for line in source.as_str().split('\n') {
        let origin = source.slice_of(line).span_of(0..line.len()).map_or(Origin::Outside, Origin::Computed);
        for bit in
            rewrite(line.trim_start()).unwrap_or_else(|| vec![Kept(line)]).into_iter().chain([New("\n")])
        {
            match bit {
                Kept(text) => keep(source, text, origin, &mut translated),
                New(text) => translated.push_str(text, origin),
            }
        }
    }
    translated
}

/// Copies text, in which `$?NAME` asks whether a variable is set.
fn keep(source: &Traced, text: &str, origin: Origin, translated: &mut Traced) {
    for (index, part) in text.split("$?").enumerate() {
        let (name, rest) = part.split_at(if index == 0 { 0 } else { name_length(part) });
        if index > 0 {
            translated
                .push_str(&if name.is_empty() { "$?".to_owned() } else { format!("${{{name}+1}}") }, origin);
        }
        translated.push(&source.slice_of(rest));
    }
}

fn rewrite(line: &str) -> Option<Vec<Bit<'_>>> {
    let (keyword, rest) = line.split_at(name_length(line));
    let rest = rest.trim();
    Some(match keyword {
        "endif" => vec![New("fi")],
        "end" => vec![New("done")],
        "set" => match rest.split_once('=') {
            Some((name, value)) => vec![Kept(name.trim_end()), New("="), Kept(value.trim_start())],
            None => vec![New(":")],
        },
        "foreach" => {
            let (variable, items) = rest.split_once('(')?;
            vec![New("for "), Kept(variable), New(" in "), Kept(items.rsplit_once(')')?.0), New("; do")]
        }
        "while" => vec![New("while [[ "), Kept(condition(rest)?.0), New(" ]]; do")],
        "else" if rest.starts_with("if") => {
            vec![New("elif [[ "), Kept(condition(rest.get(2..)?)?.0), New(" ]]; then")]
        }
        "if" => match condition(rest)? {
            (test, after) if after.starts_with("then") => vec![New("if [[ "), Kept(test), New(" ]]; then")],
            (test, command) => vec![New("[[ "), Kept(test), New(" ]] && "), Kept(command)],
        },
        _ => return None,
    })
}

/// What stands in the first parentheses, and what follows them.
fn condition(text: &str) -> Option<(&str, &str)> {
    let (text, mut depth) = (text.trim_start().strip_prefix('(')?, 1);
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?.trim_start()))
}
