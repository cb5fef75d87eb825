//! The targets that a build file declares.

use std::collections::BTreeMap;

use forelink_buildfiles::Observer;
use forelink_model::{Action, FilePath, Span, Step};

use crate::Analysis;
use crate::written::Syntax;

/// A rule for more targets than this is named after its first few.
const MAX_NAMES: usize = 3;

#[derive(Debug)]
pub struct OutlineItem {
    pub name: String,
    pub kind: TargetKind,
    /// The whole rule or command.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetKind {
    /// A goal such as `clean`, a pattern, or a target that only passes settings on.
    #[default]
    Other,
    Object,
    DeviceLink,
    StaticLibrary,
    SharedLibrary,
    Program,
}

#[derive(Default)]
struct Declaration {
    names: Vec<&'static str>,
    kind: TargetKind,
}

impl Analysis {
    /// In the order of the text. A script declares none, so it has what it links.
    pub fn outline(&self, file: FilePath) -> Vec<OutlineItem> {
        if !self.files.read(file).is_ok_and(|text| Syntax::of(file, text.as_str()) == Syntax::Build) {
            return Vec::new();
        }
        let real = self.files.real(file);
        let here = |span: Span| (self.files.real(span.file) == real).then_some(Span { file, ..span });

        let mut declarations = BTreeMap::<Span, Declaration>::new();
        for build in self.builds_reading(file) {
            let observer = Observer::default();
            build.observe(self, &observer);
            for target in observer.targets().into_iter().filter(|it| !is_special(&it.name)) {
                if let Some(span) = here(target.span) {
                    declarations.entry(span).or_default().names.push(target.name.as_str());
                }
            }

            for step in &build.plan().steps {
                let (Some(span), Some(output)) = (here(step.command.span), step.output) else { continue };
                let earlier = declarations.range_mut(..=Span { end: u32::MAX, ..span }).next_back();
                match earlier.filter(|(own, _)| own.contains(span)) {
                    Some((_, declaration)) => declaration.kind = declaration.kind.max(kind_of(step)),
                    None if kind_of(step) > TargetKind::Object => {
                        declarations.insert(
                            span,
                            Declaration { names: vec![output.file_name()], kind: kind_of(step) },
                        );
                    }
                    None => {}
                }
            }
        }

        let item =
            |(span, it): (Span, Declaration)| OutlineItem { name: title(it.names), kind: it.kind, span };
        declarations.into_iter().map(item).collect()
    }
}

/// `.PHONY` and its kin are settings.
fn is_special(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') && !name.contains(char::is_lowercase)
}

fn kind_of(step: &Step) -> TargetKind {
    match &step.action {
        Action::Link(link) if link.shared => TargetKind::SharedLibrary,
        Action::Link(_) => TargetKind::Program,
        Action::Archive(_) => TargetKind::StaticLibrary,
        Action::DeviceLink(_) => TargetKind::DeviceLink,
        Action::Compile(_) => TargetKind::Object,
        Action::Launch(_) => TargetKind::Other,
    }
}

fn title(names: Vec<&str>) -> String {
    let names = Vec::from_iter(indexmap::IndexSet::<&str>::from_iter(names));
    match names.split_at_checked(MAX_NAMES).filter(|(_, rest)| !rest.is_empty()) {
        Some((first, rest)) => format!("{} and {} more", first.join(", "), rest.len()),
        None => names.join(", "),
    }
}
