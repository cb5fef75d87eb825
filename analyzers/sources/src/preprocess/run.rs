//! The reading of one file, and the state that all files of a translation unit share.

use std::sync::Arc;

use forelink_model::{BlindSpot, FilePath, Gap, GapKind, Hidden, Name, Reader, Span, Text};
use rustc_hash::FxHashSet;

use super::conditions::Conditional;
use super::expand::Rescan;
use super::include::IncludeLine;
use super::lexer::{Kind, Lexer, Token, spelling};
use super::macros::{Macro, MacroTable};
use super::output::{Notes, Part};
use super::setup::Setup;
use super::traditional::Writer;

/// The tokens that a translation unit may read and make.
pub const MAX_TOKENS: usize = 5_000_000;

/// How deep includes, conditions, macros and parentheses may nest. GCC stops includes at the same depth.
pub const MAX_NESTING: usize = 200;

/// The error is a limit that was passed, after which nothing is known about the translation unit.
pub type Outcome<T> = Result<T, Arc<Gap>>;

/// Defined once an absent header or an unknown flag may have defined anything.
pub fn open_marker() -> Name {
    Name::from("<open>")
}

pub struct Unit<'a> {
    pub setup: &'a Setup<'a>,
    pub macros: MacroTable,
    pub notes: Notes,
    /// The catalog's headers that have been included for certain.
    pub library_names: FxHashSet<Name>,
    pub spent: usize,
    pub include_depth: usize,
    /// Set in traditional mode, where the output is text.
    pub writer: Option<Writer>,
}

pub struct FileRun<'r, 'a> {
    pub unit: &'r mut Unit<'a>,
    pub reader: &'r Reader<'r>,
    pub text: &'r Text,
    pub lexer: Lexer<'r>,
    /// Where `#include_next` goes on in the search path.
    pub next_folder: usize,
    pub conditionals: Vec<Conditional>,
    /// That of the `#include` which led here.
    pub inherited_premise: Option<Name>,
    /// The assumption by which the current line is read.
    pub premise: Option<Name>,
    /// That of a branch which was left out in the middle of a declaration. The next token takes it.
    pub left_out: Option<Name>,
    pub rescan: Rescan,
    /// The last token leaves a statement or declaration open.
    pub is_mid_statement: bool,
    pub at_line_start: bool,
    /// The include at which the current passage has ended.
    pub due_include: Option<IncludeLine>,
    /// What the passage's uses of `__has_include` have read.
    pub searched: Option<Reader<'r>>,
    pub parts: Vec<Part>,
}

impl<'r, 'a> FileRun<'r, 'a> {
    pub fn new(unit: &'r mut Unit<'a>, reader: &'r Reader<'r>, file: FilePath, text: &'r Text) -> Self {
        Self {
            lexer: Lexer::new(file, text.as_str(), unit.writer.is_some()),
            unit,
            reader,
            text,
            next_folder: 0,
            conditionals: Vec::new(),
            inherited_premise: None,
            premise: None,
            left_out: None,
            rescan: Rescan::default(),
            is_mid_statement: false,
            at_line_start: true,
            due_include: None,
            searched: None,
            parts: Vec::new(),
        }
    }

    /// The tokens up to the next include, or the file's end.
    pub(super) fn read_tokens(&mut self) -> Outcome<Vec<Token>> {
        let mut tokens = Vec::new();
        if self.lexer.traditional {
            self.write_lines()?;
        }

        while let Some(token) = self.next_expanded()? {
            match self.library_decorator(&token) {
                Some(text) => {
                    let mut lexer = Lexer::new(self.lexer.file, text, false);
                    let made = std::iter::from_fn(|| lexer.on_line());
                    tokens.extend(made.map(|made| Token {
                        span: token.span,
                        maker: Some(token.text),
                        ..made
                    }));
                }
                None => tokens.push(token),
            }
            if let Some(last) = tokens.last() {
                self.is_mid_statement = !matches!(last.as_str(), ";" | "{" | "}");
            }
        }
        Ok(tokens)
    }

    /// What a catalog header's `CUDART_CB` or `__BEGIN_DECLS` stands for. Its other macros are left as names.
    fn library_decorator(&mut self, token: &Token) -> Option<&'static str> {
        let is_shouted = token.is_in_capitals() && token.text.len() > 3;
        let text = is_shouted.then(|| self.unit.macros.library_macro(token.text, self.unit.setup))??;
        (text.is_empty() || text.ends_with(['{', '}'])).then_some(text.as_str())
    }

    /// The file's next token, after the directives that precede it.
    pub(super) fn next_in_file(&mut self) -> Outcome<Option<Token>> {
        let mut after_newline = false;
        while !self.lexer.at_end() && self.due_include.is_none() {
            if std::mem::take(&mut self.at_line_start) && self.lexer.take_hash() {
                if let Some(pragma) = self.directive()? {
                    return Ok(Some(pragma));
                }
            } else if let Some(token) = self.lexer.on_line() {
                self.spend(1)?;
                let after_space = token.after_space || after_newline;
                let premise = self.left_out.take().or(self.premise);
                return Ok(Some(Token { premise, after_space, ..token }));
            }
            self.lexer.next_line();
            (self.at_line_start, after_newline) = (true, true);
        }
        Ok(None)
    }

    /// Obeys what follows a `#`, and stays within its line. A pragma becomes a token.
    pub(super) fn directive(&mut self) -> Outcome<Option<Token>> {
        let Some(name) = self.lexer.on_line() else { return Ok(None) };
        self.spend(1)?;
        let mut ahead = self.lexer;

        match name.as_str() {
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                self.conditional(name)?
            }
            "include" | "include_next" | "import" => self.include_directive(name)?,
            "define" => {
                let line = self.lexer.rest_of_line();
                self.spend(line.len())?;
                if let Some((name, definition)) = Macro::parse(&line) {
                    self.define(name, definition);
                }
            }
            "undef" => {
                if let Some(name) = self.lexer.on_line() {
                    self.define(name.text, Macro::marker(false));
                }
            }
            "error" => self.reach_error(name.span, &spelling(&ahead.rest_of_line())),
            "pragma" => {
                let words = self.lexer.rest_of_line();
                let span = words.last().map_or(name.span, |last| name.span.cover(last.span));
                return self.pragma(&words, Token { span, premise: self.premise, ..name });
            }
            _ => {}
        }
        Ok(None)
    }

    /// The compiler would stop here, so the flags that were worked out are probably not the real ones.
    fn reach_error(&mut self, span: Span, said: &str) {
        let subject = Name::from(&format!("#error {said}"));
        let gap =
            Gap::new(GapKind::NotEvaluated, subject, span, format!("preprocessing reaches `{subject}`"))
                .settled_by("check the -D flags of this source");
        self.unit.notes.unread.push(BlindSpot { gap: gap.shared(), hides: Hidden::Nothing });
        self.unit.macros.open(subject);
    }

    pub(super) fn consult(&mut self, premise: Option<Name>) {
        if let Some(premise) = premise {
            self.unit.notes.consult(premise);
        }
    }

    fn define(&mut self, name: Name, mut definition: Macro) {
        definition.premise = self.premise;
        definition.conditions =
            self.conditionals.iter().flat_map(|open| open.tested.iter().copied()).take(MAX_NESTING).collect();
        if let Some(writer) = &mut self.unit.writer {
            writer.watch(name);
        }
        self.unit.macros.set(name, definition);
    }

    /// Obeys the pragmas that are the preprocessor's, and passes on those that change the object.
    pub(super) fn pragma(&mut self, words: &[Token], place: Token) -> Outcome<Option<Token>> {
        let saved =
            |name: &Token| (Name::from(name.unquoted()), Name::from(&format!("<saved {}>", name.text)));
        let (from, to) = match (words.first().map_or("", Token::as_str), words.get(2)) {
            ("once", _) => {
                self.unit
                    .macros
                    .set(super::include::once_marker(self.reader.real(self.lexer.file)), Macro::marker(true));
                return Ok(None);
            }
            ("push_macro", Some(name)) => saved(name),
            ("pop_macro", Some(name)) => (saved(name).1, saved(name).0),
            ("GCC", _)
                if !self.lexer.traditional && words.get(1).is_some_and(|word| word.is("visibility")) =>
            {
                return Ok(Some(place.replaced(Kind::Pragma, "GCC visibility")));
            }
            ("omp" | "acc" | "weak" | "pack", _) if !self.lexer.traditional => {
                let words: Vec<_> = self.expand_list(words)?.iter().map(Token::as_str).collect();
                return Ok(Some(place.replaced(Kind::Pragma, &words.join(" "))));
            }
            _ => return Ok(None),
        };

        let value = self.unit.macros.get(from).map_or_else(|| Macro::marker(false), |value| (*value).clone());
        self.unit.macros.set(to, value);
        Ok(None)
    }

    pub(super) fn spend(&mut self, tokens: usize) -> Outcome<()> {
        self.unit.spent += tokens;
        if self.unit.spent <= MAX_TOKENS {
            return Ok(());
        }
        Err(self.limit(format!("preprocessing passes the limit of {MAX_TOKENS} tokens")))
    }

    pub(super) fn too_deep(&self, what: &str) -> Arc<Gap> {
        self.limit(format!("{what} nest deeper than the limit of {MAX_NESTING}"))
    }

    /// Placed in the source itself, so that it is the same whether or not its headers were cached.
    fn limit(&self, message: String) -> Arc<Gap> {
        let source = self.unit.setup.source;
        let message = format!("{message}, so {} was not read", source.file_name());
        Gap::new(GapKind::LimitReached, source.file_name(), Span::at(source, 0), message).shared()
    }
}
