//! The libraries of a link, in CMake's order.

use forelink_model::{Doubt, FilePath, Gap, GapKind, Word};
use indexmap::IndexMap;

use super::Generator;
use super::expression::Context;
use super::link_order::LinkGraph;
use crate::cmake::language::values;
use crate::cmake::project::{Kind, TargetId};
use crate::targets::{flag_from, plain};
use crate::traced::Traced;

/// Marks an item of `$<LINK_LIBRARY:WHOLE_ARCHIVE,...>`.
pub const WHOLE_ARCHIVE: &str = "<WHOLE_ARCHIVE>";

/// Well-known targets that bring no library, so that not reading their package hides no symbol.
const HEADER_ONLY: [&str; 8] = [
    "Eigen3::Eigen",
    "Boost::boost",
    "Boost::headers",
    "nlohmann_json::nlohmann_json",
    "CUB::CUB",
    "CCCL::CCCL",
    "Thrust::Thrust",
    "CLI11::CLI11",
];

#[derive(Clone)]
pub struct Item {
    /// As it was first written.
    pub written: Traced,
    pub target: Option<TargetId>,
    is_whole: bool,
}

impl Item {
    fn is_plain_library(&self) -> bool {
        self.target.is_none()
            && (!self.written.as_str().starts_with('-') || self.written.as_str().starts_with("-l"))
    }
}

impl Generator<'_, '_> {
    pub(super) fn link_items(&self, head: TargetId, context: Context) -> Vec<Item> {
        let mut items: IndexMap<String, Item> = IndexMap::new();
        let mut graph = LinkGraph::default();
        let mut add = |items: &mut IndexMap<String, Item>, owner, list: Vec<Traced>| {
            self.spend(list.len().saturating_mul(list.len()) / 16);
            let numbered: Vec<_> =
                list.iter().filter_map(|written| self.number(items, written, head)).collect();
            if !self.is_exhausted() {
                graph.add_list(owner, &numbered);
            }
        };

        add(&mut items, None, self.list(head, "LINK_LIBRARIES", context));
        let (mut next, mut repeats) = (0, 0);
        while let Some((_, item)) = items.get_index(next) {
            if let Some(target) = item.target {
                let properties = &self.project.targets[target].properties;
                repeats =
                    properties.text("LINK_INTERFACE_MULTIPLICITY").parse::<u8>().unwrap_or(0).max(repeats);
                let lists = ["INTERFACE_LINK_LIBRARIES", "IMPORTED_LINK_INTERFACE_LIBRARIES"];
                add(
                    &mut items,
                    Some(next),
                    lists.iter().flat_map(|list| self.list(target, list, context)).collect(),
                );
            }
            next += 1;
        }

        graph.repeats = repeats.into();
        let order = graph.order();
        // Of a shared library only the last mention stays.
        let is_shared = |number: usize| {
            items[number].target.is_some_and(|it| self.project.targets[it].kind == Kind::Shared)
        };

        let kept = order
            .iter()
            .enumerate()
            .filter(|&(at, &number)| !(is_shared(number) && order[at + 1..].contains(&number)));
        kept.map(|(_, &number)| items[number].clone()).collect()
    }

    fn number(
        &self,
        items: &mut IndexMap<String, Item>,
        written: &Traced,
        head: TargetId,
    ) -> Option<(usize, bool)> {
        let name = written.as_str().trim_start_matches(WHOLE_ARCHIVE);
        let target = self.project.target_named(name);
        if target == Some(head) {
            return None;
        }
        let key = target.map_or(name, |target| self.project.targets[target].name.as_str());
        let entry = items.entry(key.to_owned());
        let number = entry.index();
        let item = entry.or_insert_with(|| Item { written: written.slice_of(name), target, is_whole: false });
        item.is_whole |= name.len() < written.len();
        if target.is_some() {
            self.suspect(written.doubt().as_ref());
        }
        Some((number, item.is_plain_library()))
    }

    pub(super) fn item_words(&self, item: &Item, head: TargetId) -> Vec<Word> {
        let words = match item.target {
            Some(target) => self.target_words(item, target, head),
            None => self.library_words(&item.written, head),
        };
        match item.is_whole {
            true => {
                [vec![plain("-Wl,--whole-archive")], words, vec![plain("-Wl,--no-whole-archive")]].concat()
            }
            false => words,
        }
    }

    fn target_words(&self, item: &Item, id: TargetId, head: TargetId) -> Vec<Word> {
        let target = &self.project.targets[id];
        if matches!(target.kind, Kind::Interface | Kind::Object | Kind::Utility | Kind::Executable) {
            return Vec::new();
        }

        let Some(file) = self.file_of(id).filter(|file| !values::is_not_found(file.as_str())) else {
            let span = item.written.to_word().span().unwrap_or(self.project.targets[head].declared.call.span);
            let message = format!("the file of the imported target `{}` is unknown", target.name);
            let gap = Gap::new(GapKind::AbsentLibrary, target.name, span, message);
            return vec![Traced::unknown(item.written.as_str(), gap.likely().shared()).to_word()];
        };
        if target.imported {
            let location = target.imported_location("").and_then(|location| location.doubt());
            return vec![Word { doubt: location, ..flag_from(file.as_str(), &item.written) }];
        }

        let folder = self.project.directories[self.project.targets[head].directory].binary;
        // What is in doubt about a library's sources is in doubt wherever it is linked.
        self.inherit(&self.sources(id).doubt);
        vec![flag_from(&file.relative_to(folder), &item.written)]
    }

    pub(super) fn library_words(&self, written: &Traced, head: TargetId) -> Vec<Word> {
        let text = written.as_str();
        if HEADER_ONLY.contains(&text) {
            return Vec::new();
        }

        let unknown = |gap: &std::sync::Arc<Gap>| {
            vec![Word { doubt: Some(Doubt::Unknown(gap.clone())), ..written.to_word() }]
        };
        if let Some(gap) = written.unknown_gap().or_else(|| self.project.opaque_names.get(&text.into())) {
            return unknown(gap);
        }

        let span = written.to_word().span().unwrap_or(self.project.targets[head].declared.call.span);
        if let Some(variable) = text.strip_suffix("-NOTFOUND") {
            let message = format!("the library of {variable} was not found on this machine");
            let gap = Gap::new(GapKind::AbsentLibrary, variable, span, message)
                .settled_by(format!("set it with -D {variable}=..."));
            return vec![Traced::unknown(text, gap.likely().shared()).to_word()];
        }

        if let Some((package, _)) = text.split_once("::") {
            let message =
                format!("no file that was read makes the targets of `{package}`, so they are opaque");
            let remedy = format!("install it, or give its folder with -D {package}_DIR=...");
            let gap = Gap::new(GapKind::AbsentPackage, package, span, message).settled_by(remedy);
            return vec![Traced::unknown(text, gap.likely().shared()).to_word()];
        }
        if text.starts_with(['-', '$', '`']) {
            return self.flags(Some(written));
        }

        if text.starts_with('/') {
            return vec![written.to_word()];
        }

        let recorder = self.recorder.borrow();
        let is_installed = || recorder.toolchain.find_library(text, &[], recorder.reader).is_some();
        if let Some(gap) = self.project.opaque_dependency.as_ref().filter(|_| !is_installed()) {
            return unknown(gap);
        }

        let file = FilePath::new(text);
        let name = written.slice_of(&text[..text.len() - file.extension().len().min(text.len())]);
        let name = name.slice_of(
            name.as_str()
                .trim_end_matches('.')
                .strip_prefix("lib")
                .unwrap_or(name.as_str().trim_end_matches('.')),
        );

        match file.extension() {
            "a" if !text.contains('/') => vec![
                plain("-Wl,-Bstatic"),
                values::between("-l", &name, "").to_word(),
                plain("-Wl,-Bdynamic"),
            ],
            "so" if !text.contains('/') => vec![values::between("-l", &name, "").to_word()],
            _ => self.flags(Some(&values::between("-l", written, ""))),
        }
    }
}
