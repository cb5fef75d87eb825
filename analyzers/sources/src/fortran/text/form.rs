//! What a source's lines ask of the compiler's flags: its form, and whether it needs the preprocessor.

use std::ops::Range;

use forelink_model::Name;

/// The last column of free form, unless a flag moves it.
pub const FREE_WIDTH: usize = 132;

/// A line that starts with one of these can only be a statement, which fixed form keeps out of its first columns.
const OPENING_WORDS: [&str; 7] = ["program", "module", "subroutine", "function", "use", "implicit", "end"];
const TYPE_WORDS: [&str; 6] = ["integer", "real", "double", "complex", "logical", "character"];

/// Each line with its place in the text.
fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).map(move |end| {
        let range = start..end;
        start = end + 1;
        (range.clone(), &text[range])
    })
}

fn is_blank_or_comment(line: &str) -> bool {
    matches!(line.trim_start().bytes().next(), None | Some(b'!' | b'#'))
}

/// The first comment or continuation that free form refuses, in a text whose every line suits fixed form.
pub fn sign_of_fixed_form(text: &str) -> Option<Range<usize>> {
    let mut sign = None;
    for (range, line) in lines(text).filter(|(_, line)| !is_blank_or_comment(line)) {
        let code = line.split('!').next().unwrap_or(line).trim_end();
        if code.ends_with('&') {
            return None;
        }
        if let Some(rest) = code.strip_prefix(['c', 'C', '*']) {
            // `c = 1`, `call f` and `c(1) = 2` are statements of free form.
            let is_prose = rest.starts_with(' ') && !rest.trim_start().starts_with(['=', '(', '%', ':', '[']);
            let is_rule = rest.starts_with("--") || rest.starts_with("**") || rest.starts_with("==");
            if code.starts_with('*') || rest.is_empty() || is_prose || is_rule {
                sign.get_or_insert(range);
            }
            continue;
        }

        let mut label = code.bytes().take(5).take_while(|&byte| byte != b'\t');
        if label.any(|byte| byte != b' ' && !byte.is_ascii_digit()) {
            return None;
        }
        if code.strip_prefix("     ").is_some_and(|rest| rest.starts_with(['+', '&', '*', '$', '.', '>'])) {
            sign.get_or_insert(range);
        }
    }
    sign
}

/// The first statement, where it starts in the columns that fixed form keeps for labels.
pub fn sign_of_free_form(text: &str) -> Option<Range<usize>> {
    let is_code = |line: &str| !line.starts_with(['c', 'C', '*', 'd', 'D']) && !is_blank_or_comment(line);
    let (range, line) = lines(text).find(|(_, line)| is_code(line))?;

    let statement = line.trim_start_matches(' ');
    let word = statement.split(|letter: char| !letter.is_ascii_alphabetic()).next()?.to_ascii_lowercase();
    (line.len() - statement.len() < 5 && OPENING_WORDS.contains(&word.as_str())).then_some(range)
}

/// How much of a line of free form precedes its comment and its last blanks. `quote` is that of an open string, or 0.
pub fn length_of_code(line: &[u8], mut quote: u8) -> usize {
    let mut length = 0;
    for (at, &byte) in line.iter().enumerate() {
        match byte {
            b'!' if quote == 0 => break,
            b'\'' | b'"' if quote == 0 => quote = byte,
            _ if byte == quote => quote = 0,
            _ => {}
        }
        if byte > b' ' {
            length = at + 1;
        }
    }
    length
}

/// Whether a joined statement leaves a string or a parenthesis open.
pub fn is_incomplete(statement: &[u8]) -> bool {
    // A Hollerith constant may hold either.
    if statement.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'h') {
        return false;
    }

    let (mut depth, mut quote) = (0, 0);
    for &byte in statement {
        match byte {
            _ if quote != 0 => quote = if byte == quote { 0 } else { quote },
            b'\'' | b'"' => quote = byte,
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
    quote != 0 || depth > 0
}

pub struct IdleDirective {
    pub range: Range<usize>,
    pub declared_twice: Option<Name>,
}

/// The first directive of a text that no preprocessor reads.
pub fn idle_directive(text: &str) -> Option<IdleDirective> {
    if !text.starts_with('#') && memchr::memmem::find(text.as_bytes(), b"\n#").is_none() {
        return None;
    }

    let (mut first, mut declared_twice) = (None, None);
    // What the earlier branches of the innermost conditional declare, and what the present one does.
    let (mut earlier, mut present) = (Vec::new(), Vec::new());
    for (range, line) in lines(text) {
        let Some(directive) = line.strip_prefix('#').map(str::trim_start) else {
            if first.is_some() {
                present.extend(declared_name(line));
            }
            continue;
        };

        if ["if", "include", "define"].iter().any(|word| directive.starts_with(word)) {
            first.get_or_insert(range);
        }
        if directive.starts_with("if") {
            (earlier, present) = (Vec::new(), Vec::new());
        } else if directive.starts_with("el") || directive.starts_with("endif") {
            let unconditional = |name: &&Option<Name>| name.is_some();
            let ours = present.iter().take_while(unconditional);
            declared_twice = declared_twice.or(ours.flatten().find(|name| earlier.contains(*name)).copied());

            // A branch that opens or closes a scope may well repeat a name of another.
            let is_one_scope = present.iter().all(Option::is_some) && directive.starts_with("el");
            earlier = if is_one_scope { present.iter().flatten().copied().collect() } else { Vec::new() };
            present.clear();
        }
    }
    Some(IdleDirective { range: first?, declared_twice })
}

/// The first name that a line gives a type. `Some(None)` for a line that opens or closes a scope.
fn declared_name(line: &str) -> Option<Option<Name>> {
    let code = line.split('!').next()?.trim().to_ascii_lowercase();
    let scope_words = ["end", "subroutine", "function", "type ", "interface", "block", "contains"];
    if scope_words.iter().any(|word| code.starts_with(word)) {
        return Some(None);
    }

    let (kind, names) = code.split_once("::")?;
    let name = names.trim_start().split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()?;
    TYPE_WORDS.iter().any(|word| kind.starts_with(word)).then(|| Some(Name::from(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_form_that_is_indented_like_fixed_form_is_free() {
        let free = "      program p\nc = 1\ncall f(c)\n      x = 1 &\n     + 2\n      end\n";
        assert_eq!(sign_of_fixed_form(free), None);
        assert_eq!(sign_of_fixed_form("      program p\nC a comment\n      end\n"), Some(16..27));
    }

    #[test]
    fn branches_that_declare_in_different_scopes_do_not_clash() {
        let clash = "#ifdef A\ninteger :: n\n#else\ninteger(8) :: n\n#endif\n";
        assert_eq!(idle_directive(clash).unwrap().declared_twice, Some(Name::from("n")));

        let apart =
            "#ifdef A\nsubroutine a\ninteger :: n\nend\n#else\nsubroutine b\ninteger :: n\nend\n#endif\n";
        assert_eq!(idle_directive(apart).unwrap().declared_twice, None);
    }
}
