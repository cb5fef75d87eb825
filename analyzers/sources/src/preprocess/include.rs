//! Finding headers, and reading them or taking them from the cache.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use forelink_model::{
    BlindSpot, FilePath, Gap, GapKind, Hidden, Include, IncludeForm, Language, Mention, Name, ReadError,
    Reader, Span, Text,
};
use forelink_toolchain::Headers;

use super::arithmetic::Value;
use super::cache::Variant;
use super::lexer::{Kind, Token, spelling};
use super::macros::{Changes, Macro, mix};
use super::run::{Expanded, FileRun, LibraryInclude, MAX_NESTING, Outcome};
use crate::premise::UNKNOWN_FLAGS;

/// What an include costs, in tokens, besides its content: this bounds headers that include others over and over.
const INCLUDE_COST: usize = 20;
const BYTES_SKIPPED_PER_TOKEN: usize = 256;

/// Defined once a header has said `#pragma once`.
pub fn once_marker(file: FilePath) -> Name {
    Name::from(file.as_str())
}

struct Request {
    name: String,
    quoted: bool,
    /// `#include_next`.
    next: bool,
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

        let Some(request) = self.request(&line, directive.is("include_next"))? else {
            let name = spelling(&line);
            let message = format!("the header that `{name}` names is unknown");
            let gap = Gap::new(GapKind::AbsentHeader, name.as_str(), span, message);
            self.lack("", gap.settled_by("define it with -D").shared());
            return Ok(());
        };

        match self.find(&request) {
            Found::File(path, next_folder) => return self.include(path, next_folder, span),
            Found::Library(headers) if !self.lexer.traditional => {
                self.include_library(&request.name, headers, span)
            }
            Found::Nothing if !self.lexer.traditional => {
                if !request.next && !line[0].is_identifier() {
                    let file = Mention { name: Name::from(&request.name), span, premise: self.premise };
                    let form = if request.quoted { IncludeForm::Quoted } else { IncludeForm::Angled };
                    self.output.absent_includes.push(Include { file, form });
                }
                let message = format!("the header {} was not found", request.name);
                let gap = Gap::new(GapKind::AbsentHeader, request.name.as_str(), span, message);
                self.lack(&request.name, gap.settled_by("add its folder with -I").shared());
            }
            Found::Library(_) => self.write_include(&request.name, span, None),
            Found::Nothing => {
                let gap = absent_fortran_include(&request.name, span);
                self.write_include(&request.name, span, Some(gap.subject));
                self.unit.macros.open(gap.subject);
                self.output.unresolved.push(gap);
            }
        }
        Ok(())
    }

    fn include_library(&mut self, name: &str, headers: Headers, span: Span) {
        let setup = self.unit.setup;
        let macros = RefCell::new(&mut self.unit.macros);
        let chosen_by = Cell::new(None);
        let is_defined = |name: &str| {
            let found = macros.borrow_mut().get(Name::from(name));
            chosen_by.set(chosen_by.get().or(found.as_ref().and_then(|found| found.premise)));
            found.is_some_and(|found| found.defined)
        };
        let references = setup.toolchain.header_references(headers, setup.config, &is_defined);
        let definitions = setup.toolchain.header_definitions(name, headers, setup.config);
        let defined = definitions.iter().filter_map(|text| Macro::from_flag(text, false));
        self.unit
            .macros
            .apply(&Changes::new(defined.map(|(name, made)| (name, made.seal())).collect(), headers));

        self.consult(chosen_by.get());
        let premise = self.premise.or(chosen_by.get());
        let include = LibraryInclude { name: Name::from(name), span, headers, references, premise };
        self.output.library_includes.push(include);
    }

    pub(super) fn has_include(&mut self, operand: &[Token], next: bool) -> Outcome<Value> {
        let found = self.request(operand, next)?.map(|request| self.find(&request));
        let exists = !matches!(found, None | Some(Found::Nothing));
        let is_assumed = !exists && self.unit.setup.config.has_unknown_flags;
        Ok(Value { premise: is_assumed.then(|| UNKNOWN_FLAGS.into()), ..Value::signed(i64::from(exists)) })
    }

    fn request(&mut self, line: &[Token], next: bool) -> Outcome<Option<Request>> {
        let computed = line.first().is_some_and(Token::is_identifier);
        let tokens = if computed { self.expand_list(line)? } else { line.to_vec() };
        Ok(match &tokens[..] {
            [name, ..] if matches!(name.kind, Kind::String | Kind::Character) => {
                Some(Request { name: name.unquoted().to_owned(), quoted: true, next })
            }
            [open, rest @ ..] if open.is("<") => {
                let name = spelling(rest.split(|token| token.is(">")).next().unwrap_or_default());
                Some(Request { name, quoted: false, next })
            }
            _ => None,
        })
    }

    fn find(&self, request: &Request) -> Found {
        let setup = self.unit.setup;
        let existing =
            |folder: FilePath| Some(folder.join(&request.name)).filter(|&path| self.reader.is_file(path));
        if request.quoted
            && !request.next
            && let Some(path) = existing(self.lexer.file.parent())
        {
            return Found::File(path, 0);
        }

        let library = setup.toolchain.header(&request.name);
        let searched = if library.is_some() { &setup.config.include_folders } else { &setup.folders };
        let mut folders =
            searched.iter().copied().enumerate().skip(if request.next { self.next_folder } else { 0 });
        let found = folders.find_map(|(index, folder)| Some((existing(folder)?, index + 1)));

        match (found, library) {
            (Some((path, _)), Some(headers)) if setup.toolchain.is_installed(path, setup.source) => {
                Found::Library(headers)
            }
            (Some((path, next_folder)), _) => Found::File(path, next_folder),
            (None, library) => library.map_or(Found::Nothing, Found::Library),
        }
    }

    /// An absent header leaves declarations unknown, and an absent source definitions too.
    fn lack(&mut self, name: &str, gap: Arc<Gap>) {
        let file = FilePath::new(name);
        let is_code = Language::of(file).is_some() || matches!(file.extension(), "inc" | "inl" | "def");
        self.unit.macros.open(gap.subject);
        self.output
            .unread
            .push(BlindSpot { gap, hides: if is_code { Hidden::Anything } else { Hidden::Nothing } });
        self.output.lacks_header = true;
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
        let header = if self.lexer.traditional {
            Arc::new(self.read_header(path, &text, next_folder, self.reader)?)
        } else {
            let variant = self.variant(path, &text, next_folder)?;
            self.unit.macros.replay(&variant.macro_reads, &variant.changes);
            variant.expanded.clone()
        };
        self.output.includes.push((self.output.tokens.len(), header));
        Ok(())
    }

    fn variant(&mut self, path: FilePath, text: &Text, next_folder: usize) -> Outcome<Arc<Variant>> {
        let cache = self.unit.setup.cache;
        let context = mix(self.unit.setup.search_key, (next_folder, self.premise));
        if let Some(variant) = cache.find(path, context, self.unit, self.reader) {
            self.spend(variant.cost)?;
            return Ok(variant);
        }

        let (history, spent) = (self.unit.macros.history(), self.unit.spent);
        let reader = self.reader.fork();
        // The variant is stale once its own text changes, whoever reads it then.
        drop(reader.read(path));
        self.unit.macros.start_recording();
        let expanded = self.read_header(path, text, next_folder, &reader);
        let reads = reader.finish();
        self.reader.absorb(&reads);
        let (macro_reads, changes) = self.unit.macros.finish_recording(history);
        let variant = Variant::new(context, expanded?, macro_reads, changes, reads, self.unit.spent - spent);
        Ok(cache.insert(path, variant, self.reader))
    }

    fn read_header(
        &mut self,
        path: FilePath,
        text: &Text,
        next_folder: usize,
        reader: &Reader,
    ) -> Outcome<Expanded> {
        self.unit.include_depth += 1;
        let mut run = FileRun::new(self.unit, reader, path, text);
        (run.next_folder, run.inherited_premise, run.premise) = (next_folder, self.premise, self.premise);
        let expanded = run.finish();
        self.unit.include_depth -= 1;
        expanded
    }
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
