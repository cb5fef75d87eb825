//! Completes what no compiler's server can: the label of `bind(C, name="...")`, and the library after `-l`.

use std::collections::{BTreeMap, BTreeSet};

use forelink_model::{
    Action, Binding, Entity, FilePath, Language, LibrarySearch, Mangling, Name, Request, Span, StepId, Text,
    names,
};
use forelink_queries::{is_name_character, words};

use super::mention::{self, Mention, Role};
use super::scope::{declaration_of, objects_by_scope};
use super::search::{Fit, fit};
use crate::written::Syntax;
use crate::{Analysis, CheckedBuild};

/// The editor asks again as the user types on.
const MAX_CANDIDATES: usize = 100;
const MAX_SYMBOLS_LOOKED_UP: usize = 20;
/// How far above the cursor a continued statement is followed.
const MAX_CONTINUATION_LINES: usize = 20;

#[derive(Debug)]
pub struct Completions {
    /// What a candidate replaces.
    pub span: Span,
    /// Best first.
    pub candidates: Vec<Candidate>,
    pub is_cut_short: bool,
}

#[derive(Debug)]
pub struct Candidate {
    pub text: String,
    pub detail: String,
    pub kind: CandidateKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CandidateKind {
    Function,
    Variable,
    Library,
}

impl Analysis {
    /// `text` may be newer than this analysis, so that completion need not wait for the next one.
    pub fn completions(&self, text: &Text, place: Span) -> Option<Completions> {
        let (before, after) = text.as_str().split_at_checked(place.start as usize)?;
        let (typed, rest, mut candidates) = match Syntax::of(place.file, text.as_str()) {
            Syntax::C => return None,
            Syntax::Fortran => {
                let typed = &before[before.trim_end_matches(is_name_character).len()..];
                let statement = statement_before_label(&before[..before.len() - typed.len()])?;
                (typed, after.trim_start_matches(is_name_character), self.labels(typed, &statement))
            }
            Syntax::Build => {
                let typed = library_flag_ending(before)?;
                (
                    typed,
                    after.trim_start_matches(is_in_library_name),
                    self.libraries(place.file, &typed[2..])?,
                )
            }
        };

        let is_cut_short = candidates.len() > MAX_CANDIDATES;
        candidates.truncate(MAX_CANDIDATES);
        let span = Span::new(place.file, before.len() - typed.len()..text.as_str().len() - rest.len());
        Some(Completions { span, candidates, is_cut_short })
    }

    /// What C, C++ and CUDA define with C linkage. One that is named like the Fortran procedure comes first.
    fn labels(&self, typed: &str, statement: &str) -> Vec<Candidate> {
        let query = typed.to_ascii_lowercase();
        let own_names: Vec<_> = words(statement).map(|(_, word)| word).collect();

        let mut best = BTreeMap::new();
        for it in self.c_definitions() {
            let name = it.symbol.name.as_str();
            let Some(fit) = fit(name, &query).filter(|_| name != "main") else { continue };
            let bare = name.trim_matches('_');
            let is_other = !own_names.iter().any(|own| own.eq_ignore_ascii_case(bare));

            let rank = (fit.max(Fit::Start), is_other, name);
            if best.len() <= MAX_CANDIDATES || best.last_key_value().is_some_and(|(worst, _)| rank < *worst) {
                best.entry(rank).or_insert(it);
            }
            if best.len() > MAX_CANDIDATES + 1 {
                best.pop_last();
            }
        }

        let mut candidates = Vec::new();
        for it in best.into_values() {
            let declaration = declaration_of(&it, &self.files).unwrap_or_default();
            let declaration = declaration.split_whitespace().collect::<Vec<_>>().join(" ");
            let is_data = matches!(it.entity, Some(Entity::Data(_)));
            candidates.push(Candidate {
                text: names::unqualified(&it.symbol.name).to_owned(),
                detail: format!("{declaration} in {}", it.span.file.relative_to(self.root())),
                kind: if is_data { CandidateKind::Variable } else { CandidateKind::Function },
            });
        }
        candidates
    }

    /// It runs at every keystroke, so it passes over whole objects and the device's definitions unseen.
    fn c_definitions(&self) -> impl Iterator<Item = Mention<'_>> {
        let objects = objects_by_scope(self).into_iter().flatten();
        let objects = objects.filter(|(_, object)| object.language != Language::Fortran);
        let on_host = objects
            .flat_map(|(step, object)| mention::definitions(object, step).take(object.definitions.len()));
        on_host
            .filter(|it| it.symbol.mangling == Mangling::Plain && it.role != Role::Definition(Binding::Local))
    }

    /// Those that a link lacks, then the project's own, then those that the build machine has or the catalog knows.
    fn libraries(&self, file: FilePath, typed: &str) -> Option<Vec<Candidate>> {
        let builds: Vec<_> = self.builds_reading(file).collect();
        let toolchain = builds.first()?.toolchain();
        let mut offered: Vec<(Name, String)> = Vec::new();

        for finding in self.diagnostics.iter().map(|it| &it.finding) {
            for request in finding.remedies.iter().flat_map(|remedy| &remedy.requests) {
                if let Request::AddLibrary { library, .. } = request {
                    offered.push((
                        Name::from(&library.name),
                        format!("defines {}, which a link lacks", finding.subject),
                    ));
                }
            }
        }
        offered.extend(builds.first().into_iter().flat_map(|build| lacking_behind_gaps(build)));
        let lacking = offered.len();
        offered.extend(
            builds
                .iter()
                .flat_map(|build| own_libraries(build))
                .map(|it| (it, "built by this project".to_owned())),
        );
        let own = offered.len();

        let links = builds.iter().flat_map(|build| &build.plan().steps).filter_map(|step| step.link());
        let folders: BTreeMap<_, _> = links.flat_map(|link| link.search.folders.iter().copied()).collect();
        let search = LibrarySearch { folders: folders.into_iter().collect(), open: None };
        offered.extend(toolchain.library_names(&search).into_iter().map(|name| (name, String::new())));

        let query = typed.to_ascii_lowercase();
        let (mut ranked, mut seen) = (Vec::new(), BTreeSet::new());
        for (index, (name, detail)) in offered.into_iter().enumerate() {
            if let Some(fit) = fit(&name, &query).filter(|&fit| fit < Fit::Scattered && seen.insert(name)) {
                ranked.push((
                    (
                        fit.max(Fit::Start),
                        index >= lacking,
                        index >= own,
                        name.starts_with(char::is_uppercase),
                        name,
                    ),
                    detail,
                ));
            }
        }
        ranked.sort();

        let mut candidates = Vec::new();
        for ((.., name), detail) in ranked.into_iter().take(MAX_CANDIDATES + 1) {
            let title =
                || toolchain.provider_named(&name).map_or("installed", |known| known.title).to_owned();
            let detail = if detail.is_empty() { title() } else { detail };
            candidates.push(Candidate { text: format!("-l{name}"), detail, kind: CandidateKind::Library });
        }
        Some(candidates)
    }

    /// Whether the evaluation of some build reads it.
    pub fn is_build_file(&self, file: FilePath) -> bool {
        self.builds_reading(file).next().is_some()
    }

    pub(super) fn builds_reading(&self, file: FilePath) -> impl Iterator<Item = &CheckedBuild> {
        let names = self.files.names(file);
        self.builds
            .iter()
            .filter(move |build| build.planned.reads.opened().any(|it| it == file || names.contains(&it)))
    }
}

/// A half-typed library is a gap or a fault of its own, which hides the finding that the user is typing it for.
fn lacking_behind_gaps(build: &CheckedBuild) -> Vec<(Name, String)> {
    let is_troubled = |&step: &StepId| {
        let verdict = build.verdict(step);
        build.plan().step(step).link().is_some() && !(verdict.gaps.is_empty() && verdict.findings.is_empty())
    };
    let linker = build.linker();
    let Some(outcome) = build.plan().ids().find(is_troubled).and_then(|link| linker.host(link)) else {
        return Vec::new();
    };

    let mut lacking = Vec::new();
    for undefined in outcome.undefined.iter().take(MAX_SYMBOLS_LOOKED_UP) {
        let provider = build.toolchain().providers(undefined.symbol, None).into_iter().next();
        lacking.extend(
            provider.map(|it| (it.name, format!("defines {}, which a link lacks", undefined.symbol))),
        );
    }
    lacking
}

fn own_libraries(build: &CheckedBuild) -> impl Iterator<Item = Name> {
    build.plan().steps.iter().filter_map(|step| {
        let is_library =
            matches!(step.action, Action::Archive(_)) || step.link().is_some_and(|link| link.shared);
        let name = step.output.filter(|_| is_library)?.file_name().strip_prefix("lib")?;
        Some(Name::from(name.strip_suffix(".a").or(name.split_once(".so").map(|(short, _)| short))?))
    })
}

fn is_in_library_name(character: char) -> bool {
    is_name_character(character) || matches!(character, '-' | '+' | '.')
}

/// The `-lfo` that ends a text, outside a comment.
fn library_flag_ending(text: &str) -> Option<&str> {
    let (before, flag) = text.split_at(text.trim_end_matches(is_in_library_name).len());
    let line = before.rsplit('\n').next().unwrap_or_default();
    let starts_word = line.is_empty() || line.ends_with([' ', '\t', '=', '"', '\'', ',', '(', ';', '[']);
    let is_comment = line.trim_start().starts_with('#') || line.contains(" # ");
    (flag.starts_with("-l") && starts_word && !is_comment).then_some(flag)
}

/// The statement so far, in lower case, where the text ends in `bind(C, name="`.
fn statement_before_label(text: &str) -> Option<String> {
    let mut lines = text.strip_suffix(['"', '\''])?.rsplit('\n');
    let mut later = lines.next().filter(|own| !own.contains('!'))?;
    let mut statement = without_margin(later).to_ascii_lowercase();

    for line in lines.take(MAX_CONTINUATION_LINES) {
        let code = line.split('!').next().unwrap_or_default().trim_end();
        if !code.ends_with('&') && without_margin(later) == later {
            break;
        }
        statement = format!("{} {statement}", without_margin(code).to_ascii_lowercase());
        later = line;
    }

    let squeezed: String = statement.chars().filter(|it| !it.is_whitespace() && *it != '&').collect();
    squeezed.ends_with("bind(c,name=").then_some(statement)
}

/// A line less the mark in column 6 by which fixed form continues a statement.
fn without_margin(line: &str) -> &str {
    let rest = line
        .strip_prefix("     ")
        .and_then(|rest| rest.strip_prefix(|mark: char| !mark.is_alphabetic() && !" 0".contains(mark)));
    rest.unwrap_or(line)
}
