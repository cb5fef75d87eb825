//! Every project at one moment. It never changes, so any thread may read it.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_engine::Analysis;
use forelink_model::{FilePath, Language, Span};
use tower_lsp_server::ls_types::{Location, Range, ReferenceContext, TextDocumentPositionParams};

use super::positions::Positions;
use super::project::Checked;
use super::protocol::Abilities;
use super::tabs::Tabs;
use super::watch::{Interest, Read};

#[derive(Clone)]
pub struct Snapshot {
    pub checked: Vec<Arc<Checked>>,
    pub tabs: Arc<Tabs>,
    pub abilities: Abilities,
    pub shows_lenses: bool,
}

/// A project that could be analysed.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub checked: &'a Checked,
    pub analysis: &'a Arc<Analysis>,
    pub positions: Positions<'a>,
    pub abilities: Abilities,
}

impl View<'_> {
    pub fn place(&self, at: &TextDocumentPositionParams) -> Option<Span> {
        self.positions.span(&at.text_document.uri, Range::new(at.position, at.position))
    }
}

impl Snapshot {
    pub fn positions<'a>(&'a self, checked: &'a Checked) -> Positions<'a> {
        Positions { files: &checked.files, tabs: &self.tabs, abilities: self.abilities }
    }

    /// The build tool does not see their edits yet.
    pub fn unsaved_build_files(&self) -> impl Iterator<Item = FilePath> {
        let unsaved =
            self.tabs.iter().filter(|(file, tab)| tab.is_unsaved() && Language::of(**file).is_none());
        unsaved
            .map(|(&file, _)| file)
            .filter(|&file| self.views().any(|view| view.analysis.is_build_file(file)))
    }

    pub fn views(&self) -> impl Iterator<Item = View<'_>> {
        self.checked.iter().filter_map(|checked| {
            Some(View {
                checked,
                analysis: checked.outcome.as_ref().ok()?,
                positions: self.positions(checked),
                abilities: self.abilities,
            })
        })
    }

    pub fn definitions(&self, at: &TextDocumentPositionParams) -> Vec<Location> {
        self.locate(at, |analysis, place| {
            analysis.symbol_at(place).map(|symbol| symbol.definitions()).unwrap_or_default()
        })
    }

    pub fn references(&self, at: &TextDocumentPositionParams, context: ReferenceContext) -> Vec<Location> {
        self.locate(at, |analysis, place| analysis.references(place, context.include_declaration))
    }

    fn locate(
        &self,
        at: &TextDocumentPositionParams,
        find: impl Fn(&Analysis, Span) -> BTreeSet<Span>,
    ) -> Vec<Location> {
        let mut seen = BTreeSet::new();
        let mut locations = Vec::new();
        for view in self.views() {
            let spans = view.place(at).into_iter().flat_map(|place| find(view.analysis, place));
            locations.extend(
                spans.filter(|&span| seen.insert(span)).filter_map(|span| view.positions.location(span)),
            );
        }
        locations
    }

    pub fn interest(&self) -> Interest {
        let checked = self.checked.clone();
        Box::new(move || {
            let paths = checked
                .iter()
                .enumerate()
                .flat_map(|(index, it)| it.inputs().into_iter().map(move |path| (path, index)));
            Read { paths: paths.collect(), projects: checked.clone() }
        })
    }
}
