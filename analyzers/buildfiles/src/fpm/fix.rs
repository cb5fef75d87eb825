//! Writes a remedy into `fpm.toml`: a library to link, a metapackage, or a dependency that is in the tree.

use forelink_model::{Edit, Feature, FilePath, Patch, Reader, Remedy, Request, Span};
use forelink_toolchain::{LibraryRole, Toolchain};

use super::MANIFEST;
use super::manifest::{self, Node, Value};
use crate::Build;
use crate::fix_search::{self, FixWriter, search};
use crate::targets::{WrittenList, in_order, respell};

type Way = fix_search::Way<Change>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    Link(String),
    /// A line of `[dependencies]`.
    Depend(String),
    Edit(Edit),
}

struct Writer<'w> {
    build: &'w Build,
    file: FilePath,
    manifest: Node,
    toolchain: &'w Toolchain,
    reader: &'w Reader<'w>,
}

pub fn write(build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
    let Some(step) = remedy.requests.iter().find_map(Request::step) else { return Vec::new() };
    let file = build.plan.step(step).command.folder.join(MANIFEST);
    let Some((manifest, None)) = manifest::read(file, reader) else { return Vec::new() };
    search(&Writer { build, file, manifest, toolchain, reader }, remedy)
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn metapackage(name: &str) -> Way {
    Way::new(0, format!("Depend on {name}"), [Change::Depend(format!("{name} = \"*\""))])
}

impl FixWriter for Writer<'_> {
    type Change = Change;

    fn ways(&self, request: &Request) -> Vec<Way> {
        Vec::from_iter(self.way(request))
    }

    fn edits(&self, changes: &[Change]) -> Option<Vec<Edit>> {
        let (mut edits, mut libraries, mut dependencies) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Link(name) => libraries.push(name.as_str()),
                Change::Depend(line) => dependencies.push(line.as_str()),
                Change::Edit(edit) => edits.push(edit.clone()),
            }
        }

        if !libraries.is_empty() {
            edits.extend(self.link(&libraries)?);
        }
        if !dependencies.is_empty() {
            edits.push(self.add_line("dependencies", &dependencies.join("\n"))?);
        }
        Some(in_order(edits))
    }
}

impl Writer<'_> {
    fn way(&self, request: &Request) -> Option<Way> {
        match request {
            Request::Enable { feature: Feature::OpenMp, .. } => Some(metapackage("openmp")),
            Request::ReplaceWord { word: 0, text, .. } => text.starts_with("mpi").then(|| metapackage("mpi")),
            Request::ReplaceWord { step, word, text } => {
                let edit = respell(self.build.plan.step(*step).command.words.get(*word)?, text)?;
                Some(Way::new(0, "", [Change::Edit(edit)]))
            }
            Request::AddLibrary { library, .. } => {
                Some(match self.toolchain.provider_named(&library.name).map(|it| it.role) {
                    Some(LibraryRole::OpenMp) => metapackage("openmp"),
                    Some(LibraryRole::Mpi(_)) => metapackage("mpi"),
                    _ => Way::new(
                        0,
                        format!("Add {} to link", library.name),
                        [Change::Link(quoted(&library.name))],
                    ),
                })
            }
            Request::AddSource { source, .. } | Request::AddModuleSource { source, .. } => {
                self.depend_on_owner_of(*source)
            }
            _ => None,
        }
    }

    fn depend_on_owner_of(&self, source: FilePath) -> Option<Way> {
        let folder = source
            .ancestors()
            .find(|folder| self.reader.is_file(folder.join(MANIFEST)))
            .filter(|&it| it != self.file.parent())?;
        let name = manifest::read(folder.join(MANIFEST), self.reader)?.0.text_or("name", "");
        let line = format!("{name} = {{ path = {} }}", quoted(&folder.relative_to(self.file.parent())));
        Some(Way::new(0, format!("Depend on {name}"), [Change::Depend(line)]))
    }

    fn link(&self, libraries: &[&str]) -> Option<Vec<Edit>> {
        Some(match self.manifest.get("build.link") {
            Some(Node { span, value: Value::List(items) }) => {
                vec![
                    WrittenList { span: *span, items: items.iter().map(|item| item.span).collect() }
                        .append(libraries, self.reader)?,
                ]
            }
            Some(only) => vec![
                Edit::before(only.span, "["),
                Edit::after(only.span, format!(", {}]", libraries.join(", "))),
            ],
            None => vec![self.add_line("build", &format!("link = [{}]", libraries.join(", ")))?],
        })
    }

    /// After the last line of a table, which may be new.
    fn add_line(&self, table: &str, line: &str) -> Option<Edit> {
        let text = self.reader.read(self.file).ok()?;
        let header = format!("[{table}]");
        let (mut at, mut end, mut is_within) = (0, None, false);
        for written in text.as_str().split_inclusive('\n') {
            if written.starts_with('[') {
                is_within = written.starts_with(&header);
            }
            if is_within && !written.trim().is_empty() && !written.starts_with('#') {
                end = Some(at + written.trim_end().len());
            }
            at += written.len();
        }

        Some(match end {
            Some(end) => Edit::before(Span::at(self.file, end), format!("\n{line}")),
            None => Edit::before(
                Span::at(self.file, text.as_str().trim_end().len()),
                format!("\n\n{header}\n{line}"),
            ),
        })
    }
}
