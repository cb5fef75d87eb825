//! Writes a remedy into meson.build files, as keywords of the targets that it concerns.

mod libraries;
mod render;
mod words;

use forelink_model::{
    Action, Edit, Feature, FilePath, Language, Patch, Reader, Remedy, Request, Span, StepId, Vendor,
};
use forelink_toolchain::Toolchain;

pub use self::render::add_argument;
use self::render::{list_of, quoted};
use super::Notes;
use super::language::syntax::Node;
use super::project::{Binding, Project, Target, language_name};
use crate::Build;
use crate::fix_search::{self, FixWriter, search};
use crate::notes::Author;
use crate::targets::{Kind, TargetId, WrittenList};

/// What each way costs, from what an author would write first.
const IN_OWN_LIST: u32 = 5;
const IN_KEYWORD: u32 = 10;
const IN_SHARED_LIST: u32 = 20;
const AS_PLAIN_FLAGS: u32 = 40;

type Way = fix_search::Way<Change>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Change {
    /// One more item for a target's keyword, which may be new.
    AddTo {
        target: TargetId,
        keyword: String,
        item: String,
    },
    Set {
        target: TargetId,
        keyword: &'static str,
        value: String,
    },
    Insert {
        list: WrittenList,
        after: Option<Span>,
        item: String,
    },
    Remove {
        list: WrittenList,
        item: Span,
    },
    Edit(Edit),
}

struct Writer<'w> {
    build: &'w Build,
    notes: &'w Notes,
    project: &'w Project,
    toolchain: &'w Toolchain,
    reader: &'w Reader<'w>,
}

pub fn write(build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
    let Some(notes) = build.notes.own::<Notes>() else { return Vec::new() };
    let maker = remedy.requests.iter().find_map(|request| maker_of(build, notes, request.step()?));
    let Some(project) = maker.and_then(|maker| notes.projects.get(maker.project)) else { return Vec::new() };
    search(&Writer { build, notes, project, toolchain, reader }, remedy)
}

fn maker_of(build: &Build, notes: &Notes, step: StepId) -> Option<super::Maker> {
    match build.notes.of(step)?.author {
        Author::Other(system, number) if system.name() == "meson" => {
            notes.authors.get(number as usize).copied()
        }
        _ => None,
    }
}

impl FixWriter for Writer<'_> {
    type Change = Change;

    fn edits(&self, changes: &[Change]) -> Option<Vec<Edit>> {
        self.render(changes)
    }

    fn ways(&self, request: &Request) -> Vec<Way> {
        self.ways_for(request).unwrap_or_default()
    }
}

impl Writer<'_> {
    fn ways_for(&self, request: &Request) -> Option<Vec<Way>> {
        match request {
            Request::AddFlags { step, words } => self.add_flags(*step, words),
            Request::Enable { step, feature } => self.enable(*step, *feature),
            Request::CopyWords { from, words, to } => {
                let command = &self.build.plan.step(*from).command;
                self.add_flags(
                    *to,
                    &words.iter().map(|&word| command.text_of(word).to_owned()).collect::<Vec<_>>(),
                )
            }
            Request::AddLibrary { step, library, .. } => self.add_library(*step, library),
            Request::AddLibraryFolder { step, folder } => self.add_library_folder(*step, *folder),
            Request::AddInput { step, input, .. } => self.add_input(*step, *input),
            Request::AddIncludeFolder { step, folder } => {
                let (id, target) = self.target_of(*step)?;
                let name = folder.relative_to(target.folder);
                folder
                    .is_within(self.project.packages[target.package].root)
                    .then(|| self.add_to(id, "include_directories", &[quoted(&name)], &name))
            }
            Request::WaitFor { step, maker } => {
                let holder = self.build.plan.ids().find(|&it| {
                    self.build.plan.step(it).inputs().iter().any(|input| input.made_by == Some(*maker))
                })?;
                self.add_input(*step, holder)
            }
            Request::AddSource { step, source, like }
            | Request::AddModuleSource { step, source, user: like } => self.add_source(*step, *source, *like),
            // nvcc links every target that holds CUDA, and runs the device link itself.
            Request::AddDeviceLink { link, .. } => self.link_as(*link, Language::Cuda),
            Request::InsertBefore { step, word, words } => self.insert_before(*step, *word, words),
            Request::ReplaceWord { step, word, text } => self.replace_word(*step, *word, text),
            Request::RemoveWords { step, words } => self.remove_words(*step, words),
            Request::ChangeArchitecture { step, word, from, to } => {
                self.change_architecture(*step, *word, *from, *to)
            }
            Request::LinkAs { step, language } => self.link_as(*step, *language),
            // Meson orders the libraries, and a source's suffix alone decides its language.
            _ => None,
        }
    }

    fn target_of(&self, step: StepId) -> Option<(TargetId, &Target)> {
        let id = maker_of(self.build, self.notes, step)?.target?;
        Some((id, self.project.targets.get(id)?))
    }

    /// The assignments that a target's own call can see, latest first.
    fn bindings_before(&self, id: TargetId) -> impl Iterator<Item = &Binding> {
        let package = self.project.targets[id].package;
        self.project.bindings.iter().rev().filter(move |it| it.package == package && it.targets_before <= id)
    }

    fn add_flags(&self, step: StepId, words: &[String]) -> Option<Vec<Way>> {
        let items: Vec<_> = words.iter().map(|word| quoted(word)).collect();
        let Some((id, _)) = self.target_of(step) else { return self.add_to_command(step, &items) };
        let keyword = match &self.build.plan.step(step).action {
            Action::Compile(compile) => format!("{}_args", language_name(Language::of(compile.source)?)),
            Action::Link(_) => "link_args".to_owned(),
            _ => return None,
        };
        Some(self.add_to(id, &keyword, &items, &words.join(" ")))
    }

    /// Ways to give a keyword more items: in the target's own call, or in the list that its variable holds.
    fn add_to(&self, id: TargetId, keyword: &str, items: &[String], shown: &str) -> Vec<Way> {
        let target = &self.project.targets[id];
        let item = items.join(", ");
        let own = Change::AddTo { target: id, keyword: keyword.to_owned(), item: item.clone() };
        let mut ways =
            vec![Way::new(IN_KEYWORD, format!("Add {shown} to {keyword} of {}", target.name), [own])];

        let Some(&Node::Variable(variable)) = target.call.keyword(keyword).map(|it| &it.value.node) else {
            return ways;
        };
        let first = self.bindings_before(id).find(|it| it.variable == variable && !it.appends);
        // An item that names a variable could not go there, before that variable is set.
        let is_constant = items.iter().all(|item| item.starts_with('\'') || item.starts_with("dependency("));
        let is_usable =
            |it: &&Binding| is_constant && !it.is_conditional && matches!(it.expression.node, Node::List(_));
        if let Some(list) = first.filter(is_usable).and_then(|binding| list_of(&binding.expression)) {
            let names_it = |other: &&Target| {
                other
                    .call
                    .keywords
                    .iter()
                    .any(|it| matches!(it.value.node, Node::Variable(name) if name == variable))
            };
            let is_shared =
                self.project.targets.iter().filter(names_it).any(|other| other.call.span != target.call.span);
            let cost = if is_shared { IN_SHARED_LIST } else { IN_OWN_LIST };
            ways.push(Way::new(
                cost,
                format!("Add {shown} to {variable}"),
                [Change::Insert { list, after: None, item }],
            ));
        }
        ways
    }

    fn set(&self, id: TargetId, keyword: &'static str, value: String) -> Vec<Way> {
        let title = format!("Give {} {keyword}: {value}", self.project.targets[id].name);
        vec![Way::new(IN_KEYWORD, title, [Change::Set { target: id, keyword, value }])]
    }

    fn enable(&self, step: StepId, feature: Feature) -> Option<Vec<Way>> {
        let is_compile = self.build.plan.step(step).compile().is_some();
        match (feature, self.target_of(step)) {
            (Feature::Rdc, _) if is_compile => self.add_flags(step, &["-rdc=true".to_owned()]),
            (Feature::Rdc, _) => Some(vec![Way::default()]),
            (Feature::Pic, Some((id, target))) if target.kind == Kind::Static => {
                Some(self.set(id, "pic", "true".to_owned()))
            }
            (Feature::Pic, _) => {
                let is_nvcc = self.build.plan.step(step).compile()?.driver.vendor == Vendor::Nvcc;
                self.add_flags(step, &[if is_nvcc { "-Xcompiler=-fPIC" } else { "-fPIC" }.to_owned()])
            }
            (Feature::OpenMp, target) => Some(self.add_package(target?.0, "openmp", None, |_| true)),
        }
    }

    fn link_as(&self, step: StepId, language: Language) -> Option<Vec<Way>> {
        let (id, _) = self.target_of(step)?;
        if self.build.plan.step(step).link()?.driver.vendor == Vendor::Nvcc && language == Language::Cuda {
            return Some(vec![Way::default()]);
        }
        let is_enabled = self.project.compilers.contains_key(&language);
        is_enabled.then(|| self.set(id, "link_language", quoted(language_name(language))))
    }

    fn add_input(&self, step: StepId, input: StepId) -> Option<Vec<Way>> {
        let (id, _) = self.target_of(step)?;
        if let Some(compile) = self.build.plan.step(input).compile() {
            return self.add_source(step, compile.source, input);
        }

        let (library, _) = self.target_of(input)?;
        let is_it = |own: TargetId| own == library || self.project.targets[own].static_twin == Some(library);
        let mut ways = Vec::new();
        for binding in self.bindings_before(id) {
            let links_it = |dependency: usize| {
                self.project.dependencies.0[dependency].usage.libraries.iter().any(|it| is_it(it.target))
            };
            let name = binding.variable.to_string();
            if binding.dependency.is_some_and(links_it) {
                ways.extend(
                    self.add_to(id, "dependencies", std::slice::from_ref(&name), &name).into_iter().take(1),
                );
            } else if binding.target.is_some_and(is_it) {
                ways.extend(
                    self.add_to(id, "link_with", std::slice::from_ref(&name), &name).into_iter().take(1),
                );
            }
        }
        Some(ways)
    }

    /// A source goes beside the one that it is to be compiled like, or else among the target's own arguments.
    fn add_source(&self, step: StepId, source: FilePath, like: StepId) -> Option<Vec<Way>> {
        let (id, target) = self.target_of(step)?;
        let name = source.relative_to(target.folder);
        let own = Change::Insert {
            list: render::arguments_of(&target.call),
            after: Some(target.call.positional.last()?.span),
            item: quoted(&name),
        };
        let mut ways = vec![Way::new(IN_KEYWORD, format!("Add {name} to {}", target.name), [own])];

        let sibling = self
            .build
            .plan
            .step(like)
            .compile()
            .filter(|_| self.target_of(like).is_some_and(|(other, _)| other == id));
        if let Some(sibling) = sibling
            && let Some(literal) = self.literal_of(like, sibling.source_word)
            && let Some(base) = sibling.source.as_str().strip_suffix(literal.text.as_str())
        {
            let item = quoted(&source.relative_to(FilePath::new(base)));
            let beside = Change::Insert { list: literal.list, after: Some(literal.span), item };
            ways.push(Way::new(
                IN_OWN_LIST,
                format!("Add {name} to the sources of {}", target.name),
                [beside],
            ));
        }
        Some(ways)
    }
}
