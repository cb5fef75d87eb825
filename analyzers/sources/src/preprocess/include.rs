//! Finding headers, and reading them or taking them from the cache.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use forelink_model::{
    BlindSpot, FilePath, Gap, GapKind, Hidden, Include, IncludeForm, Language, Mention, Name, ReadError,
    Reader, SharedReads, Span,
};
use forelink_toolchain::Headers;

use super::arithmetic::Value;
use super::lexer::{Kind, Token, spelling};
use super::macros::{Changes, Macro, mix};
use super::output::{LibraryInclude, Part};
use super::run::{FileRun, MAX_NESTING, Outcome};
use crate::premise::UNKNOWN_FLAGS;

/// What an include costs, in tokens, besides its content: this bounds headers that include others over and over.
const INCLUDE_COST: usize = 20;
const BYTES_SKIPPED_PER_TOKEN: usize = 256;

/// Defined once a header has said `#pragma once`.
pub fn once_marker(file: FilePath) -> Name {
    Name::from(file.as_str())
}

/// An `#include`, with its macros expanded.
pub struct IncludeLine {
    /// The error is the text that names no header.
    request: Result<Request, Name>,
    span: Span,
    /// A macro names the header.
    is_computed: bool,
}

#[derive(Clone, Copy)]
struct Request {
    name: Name,
    quoted: bool,
    /// `#include_next`.
    next: bool,
}

/// What one name leads to under one search path.
pub struct Search {
    /// With the place in the search path that follows its folder.
    file: Option<(FilePath, usize)>,
    library: Option<Headers>,
    reads: Arc<SharedReads>,
}

enum Found {
    /// With the place in the search path that follows its folder.
    File(FilePath, usize),
    Library(Headers),
    Nothing,
}

impl FileRun<'_, '_> {
    pub(super) fn include_directive(&mut self, directive: Token) -> Outcome<()> {
        let line = self.lexer.rest_of_line();
        let span = match &line[..] {
            [first, .., last] => first.span.cover(last.span),
            [only] => only.span,
            [] => return Ok(()),
        };

        let request = self.request(&line, directive.is("include_next"))?;
        let request = request.ok_or_else(|| Name::from(&spelling(&line)));
        let include = IncludeLine { request, span, is_computed: line[0].is_identifier() };
        if self.lexer.traditional {
            return self.obey_include(&include);
        }
        self.due_include = Some(include);
        Ok(())
    }

    pub(super) fn obey_include(&mut self, include: &IncludeLine) -> Outcome<()> {
        let span = include.span;
        let request = match include.request {
            Ok(request) => request,
            Err(text) => {
                let message = format!("the header that `{text}` names is unknown");
                let gap = Gap::new(GapKind::AbsentHeader, text, span, message);
                self.lack("", gap.settled_by("define it with -D").shared());
                return Ok(());
            }
        };

        match self.find(request, self.reader) {
            Found::File(path, next_folder) => return self.include(path, next_folder, span),
            Found::Library(headers) if !self.lexer.traditional => {
                self.include_library(request.name, headers, span)
            }
            Found::Nothing if !self.lexer.traditional => {
                if !request.next && !include.is_computed {
                    let file = Mention { name: request.name, span, premise: self.premise };
                    let form = if request.quoted { IncludeForm::Quoted } else { IncludeForm::Angled };
                    self.unit.notes.absent_includes.push(Include { file, form });
                }
                let message = format!("the header {} was not found", request.name);
                let gap = Gap::new(GapKind::AbsentHeader, request.name, span, message);
                self.lack(&request.name, gap.settled_by("add its folder with -I").shared());
            }
            Found::Library(_) => self.write_include(&request.name, span, None),
            Found::Nothing => {
                let gap = absent_fortran_include(&request.name, span);
                self.write_include(&request.name, span, Some(gap.subject));
                self.unit.macros.open(gap.subject);
                self.unit.notes.unresolved.push(gap);
            }
        }
        Ok(())
    }

    fn include_library(&mut self, name: Name, headers: Headers, span: Span) {
        // Its guard makes a second include do nothing.
        if self.unit.library_names.contains(&name) {
            return;
        }
        self.unit.library_names.extend(self.premise.is_none().then_some(name));

        let setup = self.unit.setup;
        let macros = RefCell::new(&mut self.unit.macros);
        let chosen_by = Cell::new(None);
        let is_defined = |name: &str| {
            let found = macros.borrow_mut().get(Name::from(name));
            chosen_by.set(chosen_by.get().or(found.as_ref().and_then(|found| found.premise)));
            found.is_some_and(|found| found.defined)
        };
        let references = setup.toolchain.header_references(headers, setup.config, &is_defined);
        let definitions = setup.toolchain.header_definitions(&name, headers, setup.config);
        let defined = definitions.iter().filter_map(|text| Macro::from_flag(text, false));
        self.unit
            .macros
            .apply(&Changes::new(defined.map(|(name, made)| (name, made.seal())).collect(), headers));

        self.consult(chosen_by.get());
        let premise = self.premise.or(chosen_by.get());
        let include = LibraryInclude { name, span, headers, references, premise };
        self.unit.notes.library_includes.push(include);
    }

    pub(super) fn has_include(&mut self, operand: &[Token], next: bool) -> Outcome<Value> {
        let request = self.request(operand, next)?;
        let reader = self.searched.take().unwrap_or_else(|| self.reader.fork());
        let found = request.map(|request| self.find(request, &reader));
        self.searched = Some(reader);
        let exists = !matches!(found, None | Some(Found::Nothing));
        let is_assumed = !exists && self.unit.setup.config.has_unknown_flags;
        Ok(Value { premise: is_assumed.then(|| UNKNOWN_FLAGS.into()), ..Value::signed(i64::from(exists)) })
    }

    fn request(&mut self, line: &[Token], next: bool) -> Outcome<Option<Request>> {
        let computed = line.first().is_some_and(Token::is_identifier);
        let tokens = if computed { self.expand_list(line)? } else { line.to_vec() };
        Ok(match &tokens[..] {
            [name, ..] if matches!(name.kind, Kind::String | Kind::Character) => {
                Some(Request { name: Name::from(name.unquoted()), quoted: true, next })
            }
            [open, rest @ ..] if open.is("<") => {
                let name = spelling(rest.split(|token| token.is(">")).next().unwrap_or_default());
                Some(Request { name: Name::from(&name), quoted: false, next })
            }
            _ => None,
        })
    }

    fn find(&self, request: Request, reader: &Reader) -> Found {
        let setup = self.unit.setup;
        let includer = (request.quoted && !request.next).then_some(self.lexer.file);
        let skipped = if request.next { self.next_folder } else { 0 };
        let key = (mix(setup.search_key, (includer.map(folder_text), skipped)), request.name);

        let search =
            setup.cache.search(key).filter(|known| reader.share(&known.reads)).unwrap_or_else(|| {
                let search = Arc::new(self.search(request.name, includer, skipped, reader));
                setup.cache.keep_search(key, Arc::clone(&search));
                search
            });
        match (search.file, search.library) {
            (Some((path, _)), Some(headers)) if setup.toolchain.is_installed(path, setup.source) => {
                Found::Library(headers)
            }
            (Some((path, next_folder)), _) => Found::File(path, next_folder),
            (None, library) => library.map_or(Found::Nothing, Found::Library),
        }
    }

    /// Looks beside the `includer`, and then in the search path without its first `skipped` folders.
    fn search(&self, name: Name, includer: Option<FilePath>, skipped: usize, reader: &Reader) -> Search {
        let setup = self.unit.setup;
        let ((file, library), reads) = reader.for_sharing(|reader| {
            let existing = |folder: FilePath| Some(folder.join(&name)).filter(|&path| reader.is_file(path));
            if let Some(path) = includer.and_then(|file| existing(file.parent())) {
                return (Some((path, 0)), None);
            }

            let library = setup.toolchain.header(&name);
            let searched = if library.is_some() { &setup.config.include_folders } else { &setup.folders };
            let mut folders = searched.iter().copied().enumerate().skip(skipped);
            (folders.find_map(|(index, folder)| Some((existing(folder)?, index + 1))), library)
        });
        Search { file, library, reads }
    }

    /// An absent header leaves declarations unknown, and an absent source definitions too.
    fn lack(&mut self, name: &str, gap: Arc<Gap>) {
        let file = FilePath::new(name);
        let is_code = Language::of(file).is_some() || matches!(file.extension(), "inc" | "inl" | "def");
        self.unit.macros.open(gap.subject);
        self.unit.notes.absent_header.get_or_insert_with(|| Arc::clone(&gap));
        let hides = if is_code { Hidden::Anything } else { Hidden::Nothing };
        self.unit.notes.unread.push(BlindSpot { gap, hides });
    }

    pub(super) fn include(&mut self, path: FilePath, next_folder: usize, span: Span) -> Outcome<()> {
        if self.unit.macros.is_defined(once_marker(self.reader.real(path))) {
            return Ok(());
        }

        let text = match self.reader.read(path) {
            Ok(text) => text,
            Err(error) => {
                self.lack(path.as_str(), unreadable(path, error, span));
                return Ok(());
            }
        };

        if self.unit.include_depth >= MAX_NESTING {
            return Err(self.too_deep("includes"));
        }

        self.spend(INCLUDE_COST + text.as_str().len() / BYTES_SKIPPED_PER_TOKEN)?;
        let cache = (!self.lexer.traditional).then(|| self.unit.setup.cache.file(path, &text));

        self.unit.include_depth += 1;
        let mut run = FileRun::new(self.unit, self.reader, path, &text);
        (run.next_folder, run.inherited_premise, run.premise) = (next_folder, self.premise, self.premise);
        let header = run.expand_file(cache)?;
        self.unit.include_depth -= 1;

        if !header.parts.is_empty() {
            self.parts.push(Part::Header(header));
        }
        Ok(())
    }
}

/// A file's folder, without the cost of making a path of it.
fn folder_text(file: FilePath) -> &'static str {
    &file.as_str()[..file.as_str().len() - file.file_name().len()]
}

pub fn unreadable(path: FilePath, error: ReadError, span: Span) -> Arc<Gap> {
    match error {
        ReadError::Ungenerated(gap) => gap,
        error => unread_file(path, &error, span, format!("{} {error}", path.file_name())),
    }
}

pub fn unread_file(path: FilePath, error: &ReadError, span: Span, message: String) -> Arc<Gap> {
    let kind = if matches!(error, ReadError::Absent) { GapKind::AbsentFile } else { GapKind::UnreadableFile };
    Gap::new(kind, path.file_name(), span, message).shared()
}

pub fn absent_fortran_include(name: &str, span: Span) -> Arc<Gap> {
    let message = format!("the included file `{name}` was not found, so what it declares is unknown");
    Gap::new(GapKind::AbsentHeader, name, span, message).settled_by("add its folder with -I").shared()
}
