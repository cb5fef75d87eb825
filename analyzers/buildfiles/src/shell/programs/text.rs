//! `echo` and `printf`.

use forelink_model::{Origin, Span};

use crate::traced::Traced;

const MAX_WIDTH: usize = 1_000;

/// Replaces `\n`, `\t`, `\033` and their like.
pub fn unescape(text: &str) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && "\\\"abefnrtv01234567".contains(*next));
        plain.push(match escaped {
            None => character,
            Some(first @ '0'..='7') => {
                let more = std::iter::from_fn(|| characters.next_if(|digit| digit.is_digit(8))).take(2);
                let code = std::iter::once(first)
                    .chain(more)
                    .filter_map(|digit| digit.to_digit(8))
                    .fold(0, |code, digit| code * 8 + digit);
                char::from(code as u8)
            }
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('e') => '\x1b',
            Some('f') => '\x0c',
            Some('v') => '\x0b',
            Some(other) => other,
        });
    }
    plain
}

fn unescaped(text: &Traced, span: Span) -> Traced {
    if text.as_str().contains('\\') { text.derive(unescape(text.as_str()), span) } else { text.clone() }
}

pub fn echo(arguments: &[Traced], span: Span) -> Traced {
    let is_option = |word: &&Traced| {
        word.as_str()
            .strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|it| "neE".contains(it)))
    };
    let options: Vec<_> = arguments.iter().take_while(is_option).collect();
    let has = |letter| options.iter().any(|option| option.as_str().contains(letter));
    let mut line = Traced::join(arguments.iter().skip(options.len()), " ");
    if has('e') {
        line = unescaped(&line, span);
    }
    line.push_str(if has('n') { "" } else { "\n" }, Origin::Computed(span));
    line
}

/// `None` for a conversion that is not emulated.
pub fn printf(arguments: &[Traced], span: Span) -> Option<Traced> {
    let (format, values) = arguments.split_first()?;
    let (mut output, mut values) = (Traced::default(), values.iter());
    loop {
        let (mut rest, left) = (format.as_str(), values.len());
        while let Some((before, after)) = rest.split_once('%') {
            output.push(&unescaped(&format.slice_of(before), span));
            let (shape, after) =
                after.split_at(after.find(|letter: char| !letter.is_ascii_digit() && letter != '-')?);
            let conversion = after.get(..1)?;
            rest = after.get(1..)?;
            let value = if conversion == "%" {
                format.slice_of(conversion)
            } else {
                values.next().cloned().unwrap_or_default()
            };
            output.push(&convert(value, shape, conversion, span)?);
        }
        output.push(&unescaped(&format.slice_of(rest), span));
        if values.len() == 0 || values.len() == left || output.len() > forelink_model::MAX_FILE_BYTES as usize
        {
            return Some(output);
        }
    }
}

fn convert(value: Traced, shape: &str, conversion: &str, span: Span) -> Option<Traced> {
    let value = match conversion {
        "s" | "%" => value,
        "b" => unescaped(&value, span),
        // What needs no quotes gets none.
        "q" if !value.is_empty()
            && value.as_str().bytes().all(|it| it.is_ascii_alphanumeric() || b"_-=./+:@%".contains(&it)) =>
        {
            value
        }
        "d" | "i" if value.is_empty() => value.derive("0", span),
        "d" | "i" => value.derive(value.as_str().parse::<i64>().ok()?.to_string(), span),
        _ => return None,
    };

    let width = shape.trim_start_matches('-').parse::<usize>().unwrap_or(0).min(MAX_WIDTH);
    let filler = if shape.starts_with('0') { "0" } else { " " };
    let padding = Traced::computed(filler.repeat(width.saturating_sub(value.as_str().chars().count())), span);
    Some(match () {
        () if padding.is_empty() => value,
        () if shape.starts_with('-') => Traced::join([value, padding], ""),
        () => Traced::join([padding, value], ""),
    })
}
