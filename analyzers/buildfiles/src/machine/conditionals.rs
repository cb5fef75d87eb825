//! The C trials that ask how a library was built: they include its header of macros, and fail under an `#if`.

use rustc_hash::FxHashMap;

use crate::operators;

/// How deep parentheses and `!` may nest in a condition.
const MAX_NESTING: usize = 32;

/// Autoconf's way to fail, which other projects have copied.
const NONSENSE: &str = "choke me";

/// GCC defines these in its own dialects, beside the names that start with an underscore.
const PREDEFINED: [&str; 2] = ["linux", "unix"];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Preprocessed {
    Fails,
    /// The lines that stand under no condition.
    Rest(String),
}

/// One `#if` that has not ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    Waiting,
    Past,
}

struct Preprocessor<'h> {
    header_text: &'h dyn Fn(&str) -> Option<String>,
    macros: FxHashMap<String, String>,
    /// A header was included and not read, so that any macro may be defined.
    is_open: bool,
    rest: String,
    fails: bool,
}

/// `None` where a condition rests on what is not known, or chooses between pieces of code.
pub(super) fn preprocess(source: &str, header_text: &dyn Fn(&str) -> Option<String>) -> Option<Preprocessed> {
    let mut preprocessor = Preprocessor {
        header_text,
        macros: FxHashMap::default(),
        is_open: false,
        rest: String::new(),
        fails: false,
    };
    preprocessor.read(&without_comments(source)?)?;
    Some(if preprocessor.fails { Preprocessed::Fails } else { Preprocessed::Rest(preprocessor.rest) })
}

impl Preprocessor<'_> {
    fn read(&mut self, text: &str) -> Option<()> {
        let mut branches = Vec::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (keyword, operand) = directive(line);
            let is_active = branches.iter().all(|&branch| branch == Branch::Taken);
            match keyword {
                "if" | "ifdef" | "ifndef" if !is_active => branches.push(Branch::Past),
                "if" | "ifdef" | "ifndef" => branches.push(self.branch(keyword, operand)?),
                "elif" | "else" => {
                    let is_waiting = branches.pop()? == Branch::Waiting;
                    branches.push(if is_waiting { self.branch(keyword, operand)? } else { Branch::Past });
                }
                "endif" => {
                    branches.pop()?;
                }
                _ if is_active => self.take(line, !branches.is_empty())?,
                _ => {}
            }
        }
        branches.is_empty().then_some(())
    }

    fn take(&mut self, line: &str, is_conditional: bool) -> Option<()> {
        match directive(line) {
            ("error", _) => self.fails = true,
            ("define", definition) => {
                let (name, value) = split_word(definition);
                self.macros.insert(name.to_owned(), value.trim().to_owned());
            }
            ("include", name) => self.include(name.trim_matches(['<', '>', '"']), line)?,
            ("", _) if line.trim_end_matches(';') == NONSENSE => self.fails = true,
            ("", _) if !is_conditional => self.rest.extend([line, "\n"]),
            _ => return None,
        }
        Some(())
    }

    fn include(&mut self, name: &str, line: &str) -> Option<()> {
        // Such a header includes no other, so this goes one level deep.
        let text = (self.header_text)(name).and_then(|text| without_comments(&text));
        if let Some(text) = text.filter(|text| holds_only_macros(text)) {
            return self.read(&text);
        }

        self.is_open = true;
        self.macros.clear();
        self.rest.extend([line, "\n"]);
        Some(())
    }

    fn branch(&self, keyword: &str, mut operand: &str) -> Option<Branch> {
        let holds = match keyword {
            "else" => true,
            "ifdef" => self.is_defined(operand)?,
            "ifndef" => !self.is_defined(operand)?,
            _ => self.binary(&mut operand, 0, 0).filter(|_| operand.trim().is_empty())? != 0,
        };
        Some(if holds { Branch::Taken } else { Branch::Waiting })
    }

    fn is_defined(&self, name: &str) -> Option<bool> {
        if self.macros.contains_key(name) {
            return Some(true);
        }
        let may_be_defined = self.is_open || name.starts_with('_') || PREDEFINED.contains(&name);
        (!may_be_defined).then_some(false)
    }

    fn binary(&self, rest: &mut &str, weakest: u8, depth: usize) -> Option<i64> {
        let mut left = self.unary(rest, depth)?;
        loop {
            let next =
                operators::OPERATORS.iter().find(|(operator, _)| rest.trim_start().starts_with(operator));
            let Some(&(operator, strength)) = next.filter(|(_, strength)| *strength > weakest) else {
                return Some(left);
            };
            eat(rest, operator);
            left = operators::apply(operator, left, self.binary(rest, strength, depth + 1)?)?;
        }
    }

    fn unary(&self, rest: &mut &str, depth: usize) -> Option<i64> {
        if depth > MAX_NESTING {
            return None;
        }
        if eat(rest, "!") {
            return Some(i64::from(self.unary(rest, depth + 1)? == 0));
        }
        if eat(rest, "(") {
            return self.binary(rest, 0, depth + 1).filter(|_| eat(rest, ")"));
        }

        let word = take_word(rest)?;
        if word == "defined" {
            let has_parentheses = eat(rest, "(");
            let name = take_word(rest).filter(|_| !has_parentheses || eat(rest, ")"))?;
            return self.is_defined(name).map(i64::from);
        }
        if word.starts_with(|first: char| first.is_ascii_digit()) {
            return decimal(word);
        }
        if self.is_defined(word)? { decimal(&self.macros[word]) } else { Some(0) }
    }
}

fn decimal(text: &str) -> Option<i64> {
    let is_octal = text.len() > 1 && text.starts_with('0');
    text.parse().ok().filter(|_| !is_octal)
}

fn eat(rest: &mut &str, token: &str) -> bool {
    let Some(after) = rest.trim_start().strip_prefix(token) else { return false };
    *rest = after;
    true
}

fn take_word<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let (word, after) = split_word(rest.trim_start());
    *rest = after;
    (!word.is_empty()).then_some(word)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(text.len()))
}

/// The keyword of a directive, and what follows it. Both are empty for a line of code.
fn directive(line: &str) -> (&str, &str) {
    let (keyword, operand) = split_word(line.trim_start().strip_prefix('#').unwrap_or_default().trim_start());
    (keyword, operand.trim())
}

fn holds_only_macros(header: &str) -> bool {
    let mut lines = header.lines().filter(|line| !line.trim().is_empty());
    lines.all(|line| !matches!(directive(line).0, "" | "include"))
}

/// With continued lines joined. `None` where a comment or a string does not end.
fn without_comments(text: &str) -> Option<String> {
    let text = text.replace("\\\n", "");
    let (mut plain, mut rest) = (String::new(), text.as_str());
    while let Some(at) = rest.find(['/', '"']) {
        let (before, from) = rest.split_at(at);
        plain.push_str(before);

        if let Some(comment) = from.strip_prefix("/*") {
            plain.push(' ');
            rest = comment.split_once("*/")?.1;
        } else if from.starts_with("//") {
            rest = &from[from.find('\n').unwrap_or(from.len())..];
        } else {
            let length = match from.strip_prefix('"') {
                Some(string) => string.find('"')? + 2,
                None => 1,
            };
            plain.push_str(&from[..length]);
            rest = &from[length..];
        }
    }
    Some(plain + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: &str = "/* How it was\n built */\n#ifndef LIB_H\n#define LIB_H\n#define HAS_ZIP 1 // on\n\
                            #define HAS_MPI 0\n#define NAME \"a/*b\"\n#endif\n";

    fn outcome(header: &str, condition: &str, branch: &str) -> Option<Preprocessed> {
        let source = format!("#include <{header}>\n#if {condition}\n{branch}\n#endif\nint main() {{}}\n");
        preprocess(&source, &|name| match name {
            "settings.h" => Some(SETTINGS.to_owned()),
            _ => Some("#include <settings.h>\nint f(void);\n".to_owned()),
        })
    }

    #[test]
    fn a_header_of_macros_decides() {
        for condition in ["!HAS_ZIP", "defined HAS_GPU", "!defined(HAS_MPI) || (HAS_MPI + 1) * 2 > 2"] {
            let rest = Preprocessed::Rest("int main() {}\n".to_owned());
            assert_eq!(outcome("settings.h", condition, "#error no"), Some(rest), "{condition}");
        }
        assert_eq!(outcome("settings.h", "HAS_MPI == 0", "choke me"), Some(Preprocessed::Fails));
        assert_eq!(outcome("settings.h", "0\n#elif HAS_GPU\n#else", "#error no"), Some(Preprocessed::Fails));
    }

    #[test]
    fn what_is_not_known_decides_nothing() {
        assert_eq!(outcome("library.h", "!HAS_ZIP", "#error no"), None);
        assert_eq!(outcome("settings.h", "__GNUC__ < 5", "#error no"), None);
        assert_eq!(outcome("settings.h", "NAME", "#error no"), None);
        assert_eq!(outcome("settings.h", "HAS_ZIP", "int a[-1];"), None);
        assert_eq!(outcome("settings.h", &"(".repeat(100_000), "#error no"), None);
    }
}
