//! The commands of a `build.ninja`.

use forelink_model::{FilePath, Span, Text};
use rustc_hash::FxHashMap;

use crate::database::{Recipe, dependencies_first};
use crate::recorder::Recorder;
use crate::traced::Traced;

const MAX_FILES: usize = 1_000;
const MAX_NESTING: usize = 4;
const MAX_VALUE_BYTES: usize = 4 << 20;

type Bindings = FxHashMap<String, String>;

#[derive(Default)]
struct Manifest {
    variables: Bindings,
    rules: FxHashMap<String, Bindings>,
    edges: Vec<Edge>,
    files: usize,
}

struct Edge {
    rule: String,
    outputs: Vec<String>,
    /// Those that are only waited for too.
    needs: Vec<String>,
    bindings: Bindings,
    span: Span,
}

/// Those whose rule's name holds one of the `kinds`, each after those that it needs.
pub fn recipes(recorder: &Recorder, folder: FilePath, kinds: &[&str]) -> Vec<Recipe> {
    let mut manifest = Manifest::default();
    manifest.read(recorder, folder, folder.join("build.ninja"));
    let outputs = manifest
        .edges
        .iter()
        .enumerate()
        .flat_map(|(index, edge)| edge.outputs.iter().map(move |output| (output, index)));

    let makers: FxHashMap<_, _> = outputs.collect();
    let needs: Vec<_> = manifest
        .edges
        .iter()
        .map(|edge| edge.needs.iter().filter_map(|need| makers.get(need).copied()).collect())
        .collect();

    let edges = dependencies_first(&needs).into_iter().filter_map(|index| manifest.edges.get(index));
    let wanted = edges.filter(|edge| kinds.iter().any(|kind| edge.rule.to_ascii_uppercase().contains(kind)));

    wanted
        .map(|edge| Recipe {
            folder,
            lines: vec![(Traced::computed(manifest.command(edge), edge.span), edge.span)],
        })
        .collect()
}

/// The lines of a file, with `$` at a line's end joining it to the next.
fn statements(text: &Text, file: FilePath) -> Vec<(String, Span)> {
    let (mut statements, mut continues, mut start): (Vec<(String, Span)>, _, _) = (Vec::new(), false, 0);
    for line in text.as_str().split('\n') {
        let goes_on = (line.len() - line.trim_end_matches('$').len()) % 2 == 1;
        let own = line.strip_suffix('$').filter(|_| goes_on).unwrap_or(line);
        match statements.last_mut().filter(|_| continues) {
            Some((statement, _)) => statement.push_str(own.trim_start()),
            None => statements.push((own.to_owned(), Span::new(file, start..start + line.len()))),
        }
        (continues, start) = (goes_on, start + line.len() + 1);
    }
    statements
}

fn expand(text: &str, value_of: &dyn Fn(&str) -> String) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$').filter(|_| expanded.len() < MAX_VALUE_BYTES) {
        let length =
            after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
        let (name, next) = after
            .strip_prefix('{')
            .and_then(|braced| braced.split_once('}'))
            .unwrap_or(after.split_at(length));
        let (escaped, next) = next.split_at(if name.is_empty() { next.ceil_char_boundary(1) } else { 0 });
        expanded.extend([before, escaped, &if name.is_empty() { String::new() } else { value_of(name) }]);
        rest = next;
    }
    expanded + rest
}

impl Manifest {
    fn read(&mut self, recorder: &Recorder, folder: FilePath, file: FilePath) {
        self.files += 1;
        let Some(text) = recorder.reader.read(file).ok().filter(|_| self.files <= MAX_FILES) else { return };
        let mut owner = ("", "");
        let statements = statements(&text, file);

        for (line, span) in statements.iter().filter(|(line, _)| !line.trim_start().starts_with('#')) {
            if !line.starts_with(' ') {
                owner = line.split_once(' ').unwrap_or_default();
            }
            match owner {
                ("build", header) if !line.starts_with(' ') => self.edges.extend(self.edge(header, *span)),
                ("include" | "subninja", name) => {
                    self.read(recorder, folder, folder.join(&self.expand(name.trim())))
                }
                _ => self.bind(owner, line),
            }
        }
    }

    fn expand(&self, text: &str) -> String {
        expand(text, &|name| self.variables.get(name).cloned().unwrap_or_default())
    }

    fn bind(&mut self, owner: (&str, &str), line: &str) {
        let Some((name, value)) = line.split_once('=') else { return };
        let (name, value) = (name.trim().to_owned(), value.trim_start());
        let expanded = self.expand(value);
        match (owner, self.edges.last_mut()) {
            (("rule", rule), _) => {
                self.rules.entry(rule.trim().to_owned()).or_default().insert(name, value.to_owned())
            }
            (("build", _), Some(edge)) => edge.bindings.insert(name, expanded),
            _ => self.variables.insert(name, expanded),
        };
    }

    fn edge(&self, header: &str, span: Span) -> Option<Edge> {
        // Two characters that no path holds keep the escaped ones from being taken as separators.
        let header = header.replace("$ ", "\u{1}").replace("$:", "\u{2}");
        let (outputs, inputs) = header.split_once(':')?;
        let (rule, inputs) = inputs.trim_start().split_once(' ').unwrap_or((inputs.trim(), ""));
        let paths = |list: &str| -> Vec<String> {
            list.split_ascii_whitespace()
                .map(|path| self.expand(&path.replace('\u{1}', "$ ").replace('\u{2}', "$:")))
                .collect()
        };

        let explicit = |list: &str| {
            let paths = paths(list.split('|').next().unwrap_or_default());
            shlex::try_join(paths.iter().map(String::as_str)).unwrap_or_default()
        };

        let bindings = [("in", inputs), ("in_newline", inputs), ("out", outputs)]
            .map(|(name, list)| (name.to_owned(), explicit(list)));
        Some(Edge {
            rule: rule.to_owned(),
            outputs: paths(outputs),
            needs: paths(inputs),
            bindings: bindings.into_iter().collect(),
            span,
        })
    }

    fn value(&self, edge: &Edge, name: &str, depth: usize) -> String {
        let of_rule =
            self.rules.get(&edge.rule).and_then(|rule| rule.get(name)).filter(|_| depth < MAX_NESTING);
        let of_rule = || of_rule.map(|text| expand(text, &|name| self.value(edge, name, depth + 1)));
        edge.bindings
            .get(name)
            .cloned()
            .or_else(of_rule)
            .or_else(|| self.variables.get(name).cloned())
            .unwrap_or_default()
    }

    /// With the response file that ninja would write read in.
    fn command(&self, edge: &Edge) -> String {
        let (command, file) = (self.value(edge, "command", 0), self.value(edge, "rspfile", 0));
        if file.is_empty() {
            command
        } else {
            command.replace(&format!("@{file}"), &self.value(edge, "rspfile_content", 0))
        }
    }
}
