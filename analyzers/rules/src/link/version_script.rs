//! Which symbols a linker's version script keeps inside a shared library.

use forelink_model::{Edit, FilePath, Mangling, Reader, Span, Symbol};

pub(super) struct VersionScript {
    globals: Vec<String>,
    locals: Vec<String>,
    /// The first `local:`.
    pub local: Span,
    /// The last name that is listed as global.
    last_global: Option<Span>,
}

impl VersionScript {
    /// `None` where the script hides nothing, or cannot be read.
    pub fn read(file: FilePath, files: &Reader) -> Option<Self> {
        let text = files.read(file).ok()?;
        let (mut globals, mut locals) = (Vec::new(), Vec::new());
        let (mut local, mut last_global, mut is_local, mut depth) = (None, None, false, 0_usize);

        let mut rest = text.as_str();
        while let Some((start, token)) = next_token(&mut rest, text.as_str().len()) {
            let span = Span::new(file, start..start + token.len());
            match token {
                "{" => depth += 1,
                "}" => depth = depth.checked_sub(1)?,
                "global" | "local" if rest.trim_start().starts_with(':') => {
                    is_local = token == "local";
                    local = local.or(is_local.then_some(span));
                }
                ";" | ":" | "extern" | "\"C\"" | "\"C++\"" => {}
                // The name of a version, which starts its list as global.
                _ if depth == 0 => is_local = false,
                _ if is_local => locals.push(token.trim_matches('"').to_owned()),
                _ => {
                    globals.push(token.trim_matches('"').to_owned());
                    last_global = if depth == 1 { Some(span) } else { last_global };
                }
            }
        }
        Some(Self { globals, locals, local: local?, last_global })
    }

    /// A C++ name may be listed in mangled or in full form, so only a plain one is judged.
    pub fn hides(&self, symbol: Symbol) -> bool {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &symbol.name));
        let is_named_local = self.locals.iter().any(|pattern| *pattern == symbol.name.as_str());
        let has_class = self.globals.iter().any(|pattern| pattern.contains('['));
        symbol.mangling == Mangling::Plain
            && !has_class
            && is_among(&self.locals)
            && (is_named_local || !is_among(&self.globals))
    }

    /// Adds a name to the global ones, on a line of its own where the last has one.
    pub fn listing(&self, symbol: Symbol, files: &Reader) -> Option<Edit> {
        let last = self.last_global?;
        let text = files.read(last.file).ok()?;
        let before = &text.as_str()[text.line_around(last.start as usize).start..last.start as usize];
        let separator = if before.trim().is_empty() { format!("\n{before}") } else { " ".to_owned() };
        Some(Edit::after(last, format!(";{separator}{}", symbol.name)))
    }
}

/// Takes the next token from `rest`, and gives its offset in a text of `length` bytes.
fn next_token<'t>(rest: &mut &'t str, length: usize) -> Option<(usize, &'t str)> {
    loop {
        *rest = rest.trim_start();
        match rest.as_bytes() {
            [b'#', ..] => *rest = rest.split_once('\n')?.1,
            [b'/', b'*', ..] => *rest = rest.split_once("*/")?.1,
            _ => break,
        }
    }

    let start = length - rest.len();
    let end = match rest.chars().next()? {
        '{' | '}' | ';' | ':' => 1,
        '"' => rest[1..].find('"')? + 2,
        _ => rest.find(|it: char| it.is_whitespace() || "{};:".contains(it)).unwrap_or(rest.len()),
    };
    let (token, after) = rest.split_at(end);
    *rest = after;
    Some((start, token))
}

/// With `*` and `?` as in a shell.
fn matches(pattern: &str, name: &str) -> bool {
    let fits = |part: &str, text: &[u8]| {
        part.len() <= text.len() && part.bytes().zip(text).all(|(a, b)| a == b'?' || a == *b)
    };
    let (mut rest, mut parts) = (name.as_bytes(), pattern.split('*'));
    let first = parts.next().unwrap_or_default();
    if !fits(first, rest) {
        return false;
    }
    rest = &rest[first.len()..];

    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some(at) = (0..=rest.len()).find(|&at| fits(part, &rest[at..])) else { return false };
        rest = &rest[at + part.len()..];
    }
    rest.len() >= last.len() && fits(last, &rest[rest.len() - last.len()..])
}
