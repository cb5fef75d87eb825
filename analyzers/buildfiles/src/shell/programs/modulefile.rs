//! Modulefiles, in Tcl and in Lmod's Lua, as far as they only set variables.

use forelink_model::FilePath;
use rustc_hash::FxHashMap;

/// These only describe a module.
const REMARKS: [&str; 8] =
    ["module-whatis", "whatis", "help", "conflict", "family", "prereq", "add_property", "puts"];

/// How deep brackets may nest, and how long a value may grow.
const MAX_DEPTH: usize = 16;
const MAX_VALUE_BYTES: usize = 1 << 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Set(String, String),
    Prepend(String, String),
    Append(String, String),
    Load(String),
}

struct Reading {
    variables: FxHashMap<String, String>,
    effects: Vec<Effect>,
}

/// `None` where it does anything else, such as to test a condition.
pub fn effects(path: FilePath, text: &str) -> Option<Vec<Effect>> {
    let variables = [("ModulesCurrentModulefile".to_owned(), path.to_string())].into_iter().collect();
    let mut reading = Reading { variables, effects: Vec::new() };
    let is_lua = path.extension() == "lua";
    if !is_lua && !text.starts_with("#%Module") {
        return None;
    }

    let mut closer = None;
    for line in text.lines().map(str::trim) {
        let first = line.split([' ', '\t', '(']).next().unwrap_or_default();
        if let Some(end) = closer {
            closer = closer.filter(|_| if is_lua { !line.contains(end) } else { line != end });
        } else if line.contains("[[") && !line.contains("]]") && REMARKS.contains(&first) {
            closer = Some("]]");
        } else if line.starts_with("proc ModulesHelp") {
            closer = line.ends_with('{').then_some("}");
        } else if !(line.is_empty()
            || line.starts_with('#')
            || line.starts_with("--")
            || REMARKS.contains(&first))
        {
            let words = if is_lua { reading.lua_statement(line)? } else { reading.tcl_words(line, 0)? };
            reading.run(&words)?;
        }
    }
    Some(reading.effects)
}

/// Splits at `separator`, but not within quotes or brackets.
fn split_outside<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, letter) in text.char_indices() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ if !is_quoted && depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(text[start..at].trim());
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

impl Reading {
    fn run(&mut self, words: &[String]) -> Option<()> {
        let (verb, rest) = words.split_first()?;
        if rest.iter().any(|word| word.len() > MAX_VALUE_BYTES) {
            return None;
        }
        match (verb.replace('_', "-").as_str(), rest) {
            ("set", [name, value]) => drop(self.variables.insert(name.clone(), value.clone())),
            ("setenv" | "pushenv", [name, value]) => {
                self.effects.push(Effect::Set(name.clone(), value.clone()))
            }
            ("prepend-path", [name, value]) => {
                self.effects.push(Effect::Prepend(name.clone(), value.clone()))
            }
            ("append-path", [name, value]) => self.effects.push(Effect::Append(name.clone(), value.clone())),
            ("load" | "depends-on" | "always-load", names) => {
                self.effects.extend(names.iter().cloned().map(Effect::Load))
            }
            ("module", [verb, ..]) if verb == "load" => self.run(rest)?,
            _ => return None,
        }
        Some(())
    }

    fn tcl_words(&self, line: &str, depth: usize) -> Option<Vec<String>> {
        let line = line.replace('\t', " ");
        let words = split_outside(&line, " ").into_iter();
        words.map(|word| self.tcl_value(word.trim_matches('"'), depth)).collect()
    }

    fn tcl_value(&self, mut word: &str, depth: usize) -> Option<String> {
        let mut value = String::new();
        while let Some(at) = word.find(['$', '[']) {
            value += &word[..at];
            let rest = &word[at + 1..];
            if word[at..].starts_with('[') {
                let (inner, after) = rest.rsplit_once(']').filter(|_| depth < MAX_DEPTH)?;
                let words = self.tcl_words(inner, depth + 1)?;
                value += &match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    ["file", "dirname", path] => FilePath::new(path).parent().to_string(),
                    ["file", "normalize", path] => FilePath::new("/").join(path).to_string(),
                    ["file", "join", ref parts @ ..] => parts.join("/"),
                    _ => return None,
                };
                word = after;
            } else {
                let end =
                    rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(rest.len());
                let (name, after) =
                    rest.strip_prefix('{').map_or(Some(rest.split_at(end)), |it| it.split_once('}'))?;
                value += self.variables.get(name)?;
                word = after;
            }
        }
        Some(value + word)
    }

    /// As the words of the Tcl command that does the same.
    fn lua_statement(&self, line: &str) -> Option<Vec<String>> {
        if let [name, value] = split_outside(line.trim_start_matches("local "), "=")[..] {
            return Some(vec!["set".to_owned(), name.to_owned(), self.lua_value(value, 0)?]);
        }
        let (function, arguments) = line.strip_suffix(')')?.split_once('(')?;
        let values = split_outside(arguments, ",").into_iter().map(|it| self.lua_value(it, 0));
        std::iter::once(Some(function.trim().to_owned())).chain(values).collect()
    }

    fn lua_value(&self, expression: &str, depth: usize) -> Option<String> {
        let mut value = String::new();
        for part in split_outside(expression, "..") {
            if let Some(arguments) = part.strip_prefix("pathJoin(").filter(|_| depth < MAX_DEPTH) {
                let parts = split_outside(arguments.strip_suffix(')')?, ",").into_iter();
                value +=
                    &parts.map(|it| self.lua_value(it, depth + 1)).collect::<Option<Vec<_>>>()?.join("/");
            } else if let Some(text) = part.strip_prefix(['"', '\'']) {
                value += text.strip_suffix(['"', '\''])?;
            } else {
                value += self.variables.get(part)?;
            }
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tcl_and_lua_say_the_same() {
        let tcl = "#%Module1.0\nproc ModulesHelp { } {\n puts stderr {A library}\n}\nmodule load gcc/12\n\
                   set root [file dirname $ModulesCurrentModulefile]/1\nsetenv ROOT \"${root}\"\nprepend-path\tPATH $root/bin\n";
        let lua = "help([[\nA library\n]])\nload(\"gcc/12\")\nlocal root = \"/m/\" .. \"1\"\nsetenv(\"ROOT\", root)\n\
                   prepend_path(\"PATH\", pathJoin(root, \"bin\"))\n";
        let expected = vec![
            Effect::Load("gcc/12".into()),
            Effect::Set("ROOT".into(), "/m/1".into()),
            Effect::Prepend("PATH".into(), "/m/1/bin".into()),
        ];
        assert_eq!(effects(FilePath::new("/m/a"), tcl).as_ref(), Some(&expected));
        assert_eq!(effects(FilePath::new("/m/a.lua"), lua), Some(expected));
    }

    #[test]
    fn a_file_that_does_more_is_not_half_read() {
        assert_eq!(
            effects(FilePath::new("/m/a"), "#%Module\nsetenv A 1\nif {[info exists env(B)]} {\n}\n"),
            None
        );
    }
}
