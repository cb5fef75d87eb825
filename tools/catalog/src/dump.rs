//! What a header declares and defines, from clang's dump of its syntax tree and its preprocessor.

use std::collections::{BTreeMap, BTreeSet};

use crate::packages::{CLANG, Header};
use crate::types::Scope;
use crate::{Result, run};

#[derive(Default)]
pub struct Function {
    pub result: String,
    /// Each one's type and name.
    pub parameters: Vec<(String, String)>,
    pub is_variadic: bool,
    pub has_prototype: bool,
    pub is_static: bool,
}

#[derive(Default)]
pub struct Unit {
    pub functions: BTreeMap<String, Function>,
    pub variables: BTreeSet<String>,
    pub enumerators: BTreeSet<String>,
    pub scope: Scope,
    /// What each macro without parameters finally expands to, and `None` for one with parameters.
    pub macros: BTreeMap<String, Option<String>>,
}

/// The declaration whose children are being read.
enum Parent {
    Function(String),
    Record(String),
    Other,
}

pub fn read(header: &Header) -> Result<Unit> {
    let clang = |flags: &[&str], source: &str| {
        let own = header.flags.iter().map(String::as_str);
        let arguments: Vec<_> = ["-xc", "-w", "-D_GNU_SOURCE", "-fno-builtin", "-fno-color-diagnostics", "-"]
            .into_iter()
            .chain(own)
            .chain(flags.iter().copied())
            .collect();
        run(CLANG, &arguments, source)
    };
    let mut unit = Unit::default();
    let mut parent = Parent::Other;
    for line in clang(&["-fsyntax-only", "-Xclang", "-ast-dump"], &header.source)?.lines() {
        unit.take(line, &mut parent);
    }
    let predefined = clang(&["-E", "-dM"], "")?;
    let predefined: BTreeSet<_> = predefined.lines().collect();
    let mut probe = header.source.clone();
    for line in clang(&["-E", "-dM"], &header.source)?.lines().filter(|line| !predefined.contains(line)) {
        let head = line.split(' ').nth(1).unwrap_or("");
        let name = head.split('(').next().unwrap_or("");
        unit.macros.insert(name.to_owned(), None);
        // A macro that holds a pragma or an open parenthesis would disturb the lines after it.
        let is_tame = !line.contains("Pragma")
            && !line.contains("__has_")
            && line.matches('(').count() == line.matches(')').count();
        if name == head && is_tame {
            probe.push_str(&format!("\"@{name}\" {name};\n"));
        }
    }
    for line in clang(&["-E", "-P"], &probe)?.lines() {
        if let Some((name, expansion)) = line.strip_prefix("\"@").and_then(|rest| rest.split_once('"')) {
            unit.macros.insert(name.to_owned(), Some(expansion.trim_end_matches(';').trim().to_owned()));
        }
    }
    Ok(unit)
}

impl Unit {
    /// A line is a drawing of the tree, a kind, an address and places, then a name, a quoted type and flags.
    fn take(&mut self, line: &str, parent: &mut Parent) {
        let node = line.trim_start_matches(['|', '`', '-', ' ']);
        let depth = (line.len() - node.len()) / 2;
        if depth == 1 {
            *parent = Parent::Other;
        }
        let Some((kind, rest)) =
            node.split_once(' ').filter(|(kind, _)| depth <= 3 && kind.ends_with("Decl"))
        else {
            return;
        };
        let mut parts = rest.split('\'');
        let (head, ty, flags) =
            (parts.next().unwrap_or(""), parts.next().unwrap_or(""), parts.next_back().unwrap_or(""));
        let words: Vec<_> = head.rsplit('>').next().unwrap_or("").split_whitespace().collect();
        let is_name =
            |word: &&&str| !word.contains(':') && !matches!(**word, "used" | "referenced" | "implicit");
        let name = words.last().filter(is_name).map_or(String::new(), |name| (*name).to_owned());
        match (kind, depth, &*parent) {
            ("FunctionDecl", 1, _) if !words.contains(&"implicit") && !self.functions.contains_key(&name) => {
                let function = Function {
                    result: ty.split('(').next().unwrap_or("").trim().to_owned(),
                    parameters: Vec::new(),
                    is_variadic: ty.contains("...)"),
                    has_prototype: !ty.ends_with("()") && !ty.contains("(*("),
                    is_static: flags.contains("static"),
                };
                self.functions.insert(name.clone(), function);
                *parent = Parent::Function(name);
            }
            ("ParmVarDecl", 2, Parent::Function(function)) => {
                self.functions.entry(function.clone()).or_default().parameters.push((ty.to_owned(), name));
            }
            ("TypedefDecl", 1, _) => drop(self.scope.typedefs.insert(name, ty.to_owned())),
            ("VarDecl", 1, _) if flags.contains("extern") => drop(self.variables.insert(name)),
            ("EnumConstantDecl", ..) => drop(self.enumerators.insert(name)),
            ("RecordDecl", 1, _) => {
                if let [.., "struct", tag, "definition"] = words[..] {
                    self.scope.structs.insert(tag.to_owned(), Vec::new());
                    *parent = Parent::Record(tag.to_owned());
                }
            }
            ("FieldDecl", 2, Parent::Record(tag)) => {
                self.scope.structs.entry(tag.clone()).or_default().push((ty.to_owned(), name))
            }
            _ => {}
        }
    }
}
