//! Finds the parts of a C function's text that a fix edits.

use forelink_model::{Reader, Span};

/// The parameters or arguments in the parentheses that follow a name, without the blanks around them.
pub fn items_after(name: Span, files: &Reader) -> Option<Vec<Span>> {
    let text = files.read(name.file).ok()?;
    let rest = text.as_str().get(name.end as usize..)?.trim_start().strip_prefix('(')?;
    let offset = text.as_str().len() - rest.len();

    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let mut quote = None;
    let mut characters = rest.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, quote) {
            ('\\', Some(_)) => drop(characters.next()),
            (_, Some(open)) if open == character => quote = None,
            (_, Some(_)) => {}
            ('"' | '\'', None) => quote = Some(character),
            // A comment or a directive may hide a comma.
            ('#', None) => return None,
            ('/', None) if rest[at + 1..].starts_with(['*', '/']) => return None,
            ('(' | '[' | '{', None) => depth += 1,
            (',' | ')', None) if depth == 0 => {
                let item = &rest[start..at];
                let first = offset + at - item.trim_start().len();
                items.push(Span::new(name.file, first..first + item.trim().len()));
                if character == ')' {
                    return Some(items);
                }
                start = at + 1;
            }
            (')' | ']' | '}', None) => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// What stands between the braces that follow a definition's header.
pub fn body_after(header: Span, files: &Reader) -> Option<Span> {
    let text = files.read(header.file).ok()?;
    let rest = text.as_str().get(header.end as usize..)?.trim_start().strip_prefix('{')?;
    let start = text.as_str().len() - rest.len();

    let mut depth = 1;
    let length = rest.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    })?;
    Some(Span::new(header.file, start..start + length))
}

/// The offsets at which `text` has `name` as a whole identifier.
pub fn mentions<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let places = text.match_indices(name).map(|(at, _)| at);
    places.filter(move |&at| {
        !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}
