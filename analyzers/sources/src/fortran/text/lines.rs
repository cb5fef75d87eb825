//! Joins the lines of fixed and free form into statements, and reads included files in.

use std::ops::Range;
use std::sync::Arc;

use forelink_model::{
    BlindSpot, Demands, FilePath, FormFault, FormFaultKind, Gap, GapKind, Hidden, Include, IncludeForm,
    Mention, Name, Reader, SourceConfig, Span, Vendor,
};

use super::code::{Code, FOREIGN, Piece, Source, Statement};
use super::cursor::Cursor;
use super::form;
use super::statement::Kind;
use crate::fortran::names::libraries::Library;
use crate::preprocess::{absent_fortran_include, unread_file};

const MAX_INCLUDE_DEPTH: usize = 40;
const MAX_INCLUDES: usize = 20_000;
/// No longer statement is searched for an open parenthesis.
const MAX_STATEMENT_BYTES: usize = 1 << 16;
const MAX_CODE_BYTES: usize = 128 << 20;

/// Finding a place walks its piece, so a very long line is several.
const MAX_PIECE_BYTES: usize = 256;

/// Each byte in lower case, with a space for a blank, and 0 where it may mean more than itself.
const PLAIN: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        table[byte as usize] = match byte {
            0..=b' ' => b' ',
            b'&' | b'!' | b'\'' | b'"' | b';' | b'h' | b'H' => 0,
            _ => byte.to_ascii_lowercase(),
        };
        byte += 1;
    }
    table
};

const LABEL_COLUMNS: usize = 5;
const STATEMENT_COLUMN: usize = 6;
const DEFAULT_FIXED_WIDTH: usize = 72;

pub struct Joiner<'a> {
    config: &'a SourceConfig,
    reader: &'a Reader<'a>,
    main: FilePath,
    /// `None` for free form.
    fixed_width: Option<usize>,
    text: Vec<u8>,
    code: Code,
    blind_spots: Vec<BlindSpot>,
    start: usize,
    label: u32,
    /// The quote of an open string, or 0.
    quote: u8,
    /// The last line of free form ended in `&`.
    continued: bool,
    /// Directives that wait for the end of the statement that they interrupt.
    directives: Vec<(u32, Range<usize>)>,
    depth: usize,
    /// Includes once nested too deep, so no nested one is followed again.
    has_cycle: bool,
    demands: Demands,
    /// What lies past the last column of fixed form in the current statement, where that looks like code.
    cut: Option<(u32, Range<usize>)>,
}

pub struct Joined {
    pub code: Code,
    pub blind_spots: Vec<BlindSpot>,
    pub demands: Demands,
}

/// What is left of a line.
#[derive(Clone, Copy)]
struct Line<'t> {
    bytes: &'t [u8],
    source: u32,
    offset: usize,
}

impl Line<'_> {
    fn skip(self, count: usize) -> Self {
        Self { bytes: self.bytes.get(count..).unwrap_or_default(), offset: self.offset + count, ..self }
    }

    fn trim_start(self) -> Self {
        self.skip(self.bytes.iter().take_while(|&&byte| byte <= b' ').count())
    }

    fn first(self) -> Option<u8> {
        self.bytes.first().copied()
    }

    fn starts_with(self, word: &str) -> bool {
        self.bytes.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    }

    fn is_comment(self) -> bool {
        matches!(self.trim_start().first(), None | Some(b'!'))
    }
}

impl<'a> Joiner<'a> {
    pub fn new(main: FilePath, config: &'a SourceConfig, reader: &'a Reader<'a>) -> Self {
        Self {
            config,
            reader,
            main,
            fixed_width: config.fortran.is_fixed_form(main).then(|| fixed_width(config)),
            text: Vec::new(),
            code: Code::default(),
            blind_spots: Vec::new(),
            start: 0,
            label: 0,
            quote: 0,
            continued: false,
            directives: Vec::new(),
            depth: 0,
            has_cycle: false,
            demands: Demands::default(),
            cut: None,
        }
    }

    pub fn join(mut self, source: Source) -> Joined {
        self.settle_form(&source);
        self.read(source);
        self.end_statement();
        self.text.shrink_to_fit();
        self.code.pieces.shrink_to_fit();
        self.code.text = String::from_utf8(self.text).unwrap_or_default();
        Joined { code: self.code, blind_spots: self.blind_spots, demands: self.demands }
    }

    /// A file in the other form is read in that one, so that its fault has no further findings in tow.
    fn settle_form(&mut self, source: &Source) {
        let text = source.text();
        let other_form = match self.fixed_width {
            Some(_) => form::sign_of_free_form(text).map(|sign| (FormFaultKind::IsFree, sign)),
            None => form::sign_of_fixed_form(text).map(|sign| (FormFaultKind::IsFixed, sign)),
        };
        if let Some((kind, sign)) = other_form {
            self.fixed_width = (kind == FormFaultKind::IsFixed).then(|| fixed_width(self.config));
            self.demands.form_faults.push(fault(kind, source, sign));
        }

        if matches!(source, Source::File(..))
            && let Some(idle) = form::idle_directive(text)
        {
            let kind = FormFaultKind::IdleDirective { declared_twice: idle.declared_twice };
            self.demands.form_faults.push(fault(kind, source, idle.range));
        }
    }

    /// Keeps the longest line of free form. `code` is the part of `line` after any sentinel.
    fn note_length(&mut self, line: Line, code: Line) {
        if line.bytes.len() <= form::FREE_WIDTH || self.fixed_width.is_some() {
            return;
        }
        let columns = code.offset - line.offset + form::length_of_code(code.bytes, self.quote);
        let Some(source) = self.code.sources.get(line.source as usize) else { return };
        if columns <= form::FREE_WIDTH || !source.is_verbatim(line.offset..line.offset + columns) {
            return;
        }

        let kind = FormFaultKind::LongLine { columns: columns as u32 };
        let new = fault(kind, source, line.offset + form::FREE_WIDTH..line.offset + columns);
        let rank = |fault: &FormFault| match fault.kind {
            FormFaultKind::LongLine { columns } => Some((fault.premise.is_none(), columns)),
            _ => None,
        };
        match self.demands.form_faults.iter_mut().find(|known| rank(known).is_some()) {
            Some(known) if rank(known) < rank(&new) => *known = new,
            Some(_) => {}
            None => self.demands.form_faults.push(new),
        }
    }

    fn note_cut_statement(&mut self) {
        let Some((source, range)) = self.cut.take() else { return };
        let is_known = self.demands.form_faults.iter().any(|known| known.kind == FormFaultKind::CutStatement);
        if !is_known
            && form::is_incomplete(self.text.get(self.start..).unwrap_or_default())
            && let Some(source) = self.code.sources.get(source as usize)
            && source.is_verbatim(range.clone())
        {
            self.demands.form_faults.push(fault(FormFaultKind::CutStatement, source, range));
        }
    }

    fn read(&mut self, source: Source) {
        let index = self.code.sources.len() as u32;
        self.code.sources.push(source.clone());
        let bytes = source.text().as_bytes();
        let mut offset = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            let line = Line { bytes: bytes.get(offset..end).unwrap_or_default(), source: index, offset };
            match self.fixed_width {
                Some(width) => self.fixed_line(line, width),
                None => self.free_line(line),
            }
            offset = end + 1;
        }
    }

    fn fixed_line(&mut self, line: Line, width: usize) {
        let mut field_start = 0;
        match line.first() {
            None | Some(b'#' | b'd' | b'D') => return,
            Some(b'c' | b'C' | b'*' | b'!') => {
                let conditional = self.conditional_sentinel(line.skip(1));
                field_start = 1 + conditional.unwrap_or(0);
                let mut field = line.bytes.iter().take(LABEL_COLUMNS).skip(field_start);
                if conditional.is_none() || !field.all(|&byte| byte <= b' ' || byte.is_ascii_digit()) {
                    return self.directive(line.skip(1));
                }
            }
            _ if self.include(line) => return,
            _ => {}
        }

        let field = line.bytes.get(field_start..STATEMENT_COLUMN.min(line.bytes.len())).unwrap_or_default();
        let (label, continues, rest) = match field.iter().position(|&byte| byte == b'\t') {
            Some(tab) => {
                let rest = line.skip(field_start + tab + 1);
                let continues = matches!(rest.first(), Some(b'1'..=b'9'));
                (field.get(..tab), continues, rest.skip(continues.into()))
            }
            None => {
                let continues = line.bytes.get(LABEL_COLUMNS).is_some_and(|mark| !b" 0\r".contains(mark));
                (
                    field.get(..LABEL_COLUMNS - field_start).or(Some(field)),
                    continues,
                    line.skip(STATEMENT_COLUMN),
                )
            }
        };

        let label = label.unwrap_or_default();
        let kept = rest.bytes.get(..width.saturating_sub(STATEMENT_COLUMN)).unwrap_or(rest.bytes);
        let lost = rest.skip(kept.len());
        let rest = Line { bytes: kept, ..rest };
        if label.contains(&b'!') || !continues && rest.is_comment() {
            return;
        }
        if !continues {
            self.end_statement();
            self.label = label_of(label);
        }
        // A card's sequence number holds no punctuation.
        if self.cut.is_none() && lost.bytes.iter().any(|byte| b")'\"".contains(byte)) && !kept.contains(&b'!')
        {
            self.cut = Some((lost.source, lost.offset..lost.offset + lost.bytes.len()));
        }
        self.append(rest);
    }

    fn free_line(&mut self, line: Line) {
        let mut rest = line.trim_start();
        if rest.first() == Some(b'!') {
            match self.conditional_sentinel(rest.skip(1)).map(|length| rest.skip(1 + length)) {
                Some(code) if matches!(code.first(), Some(b' ' | b'\t' | b'&')) => rest = code.trim_start(),
                _ => {
                    if self.config.openmp && rest.starts_with("!$omp ") {
                        self.note_length(line, rest.skip(1));
                    }
                    return self.directive(rest.skip(1));
                }
            }
        }

        if rest.is_comment() || rest.first() == Some(b'#') || self.include(rest) {
            return;
        }
        self.note_length(line, rest);
        if self.continued {
            rest = rest.skip(usize::from(rest.first() == Some(b'&')));
        }

        self.continued = false;
        self.append(rest);
        if !self.continued {
            self.end_statement();
        }
    }

    /// The length of the `$` or `@cuf` that makes a comment code under these flags.
    fn conditional_sentinel(&self, comment: Line) -> Option<usize> {
        match comment.first()? {
            b'$' => self.config.openmp.then_some(1),
            b'@' if comment.starts_with("@cuf") => self.config.fortran.cuda_fortran.then_some(4),
            b'@' if comment.starts_with("@acc") => self.config.openacc.then_some(4),
            _ => None,
        }
    }

    /// Keeps the first line of a directive that the compiler heeds.
    fn directive(&mut self, comment: Line) {
        if comment.first() != Some(b'$') && comment.bytes.get(3) != Some(&b'$') {
            return;
        }

        let sentinels = [
            ("$omp", self.config.openmp),
            ("$acc", self.config.openacc),
            ("$cuf", self.config.fortran.cuda_fortran),
            ("gcc$", self.config.vendor == Vendor::Gnu),
            ("dir$", self.config.vendor != Vendor::Gnu),
            ("dec$", self.config.vendor != Vendor::Gnu),
        ];
        if sentinels.iter().any(|&(sentinel, heeded)| heeded && comment.starts_with(sentinel)) {
            self.directives.push((comment.source, comment.offset..comment.offset + comment.bytes.len()));
            if self.text.len() == self.start {
                self.end_statement();
            }
        }
    }

    fn append(&mut self, line: Line) {
        let mut piece_end = 0;
        let mut next = 0;
        while let Some(&byte) = line.bytes.get(next) {
            let at = next;
            next += 1;
            if self.quote == 0 && byte <= b' ' {
                continue;
            }
            if at >= piece_end {
                self.start_piece(line.skip(at));
                piece_end = at + MAX_PIECE_BYTES;
            }
            match byte {
                b'&' if self.continues_at(line.skip(at + 1)) => return self.continued = true,
                0x80.. => self.text.push(FOREIGN),
                _ if self.quote != 0 => {
                    self.quote = if byte == self.quote { 0 } else { self.quote };
                    self.text.push(byte);
                }
                b'!' => return,
                b'\'' | b'"' => {
                    self.quote = byte;
                    self.text.push(byte);
                }
                b';' => {
                    self.end_statement();
                    piece_end = 0;
                }
                b'h' | b'H' if self.text.last().is_some_and(u8::is_ascii_digit) => {
                    if let Some(length @ 1..) = self.hollerith_length() {
                        next += length;
                        piece_end = 0;
                    }
                    self.text.push(b'h');
                }
                _ => {
                    self.text.push(byte.to_ascii_lowercase());
                    next += self.append_plain(
                        line.bytes.get(next..piece_end.min(line.bytes.len())).unwrap_or_default(),
                    );
                }
            }
        }
    }

    /// Takes the bytes that mean nothing special, which are nearly all, and gives their number.
    fn append_plain(&mut self, bytes: &[u8]) -> usize {
        let mut kept = [0; MAX_PIECE_BYTES];
        let (mut read, mut written) = (0, 0);
        for &byte in bytes.iter().take(MAX_PIECE_BYTES) {
            let plain = PLAIN[usize::from(byte)];
            if plain == 0 {
                break;
            }
            // Writing every byte, and counting only some, spares a branch that no processor can predict.
            kept[written % MAX_PIECE_BYTES] = plain;
            written += usize::from(plain != b' ');
            read += 1;
        }
        self.text.extend_from_slice(&kept[..written]);
        read
    }

    fn continues_at(&self, rest: Line) -> bool {
        let blank = rest.trim_start().bytes.is_empty();
        self.fixed_width.is_none() && (blank || self.quote == 0 && rest.is_comment())
    }

    /// The count before the `H` of a Hollerith constant, whose text may hold any character.
    fn hollerith_length(&self) -> Option<usize> {
        let statement = self.text.get(self.start..)?;
        let digits = statement.iter().rev().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        let (before, count) = statement.split_at_checked(statement.len() - digits)?;
        b"(,/=".contains(before.last()?).then(|| label_of(count) as usize)
    }

    fn start_piece(&mut self, line: Line) {
        let start = self.text.len() as u32;
        self.code.pieces.push(Piece { start, source: line.source, source_offset: line.offset as u32 });
    }

    fn end_statement(&mut self) {
        self.note_cut_statement();
        self.push_statement(Kind::Unreadable);
        if self.directives.is_empty() {
            return;
        }

        let continued = self.continued;
        for (source, range) in std::mem::take(&mut self.directives) {
            let Some(file) = self.code.sources.get(source as usize).cloned() else { continue };
            let offset = range.start;
            self.append(Line {
                bytes: file.text().as_bytes().get(range).unwrap_or_default(),
                source,
                offset,
            });
            self.push_statement(Kind::Directive);
        }
        self.continued = continued;
    }

    fn push_statement(&mut self, kind: Kind) {
        let text = self.text.get(self.start..).unwrap_or_default();
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if let Some((label, [_, ..])) = text.split_at_checked(digits) {
            self.code.statements.push(Statement {
                start: (self.start + digits) as u32,
                end: self.text.len() as u32,
                label: self.label.max(label_of(label)),
                after: 0,
                kind,
                keyword_length: 0,
            });
        }
        (self.start, self.label, self.quote) = (self.text.len(), 0, 0);
    }

    /// Whether this is an `include` line, which is then followed.
    fn include(&mut self, line: Line) -> bool {
        let line = line.trim_start();
        if !line.starts_with("include") {
            return false;
        }
        let quoted = line.skip("include".len()).trim_start();
        let text = std::str::from_utf8(quoted.bytes).ok().filter(|text| text.starts_with(['\'', '"']));
        let (Some(text), Some(source)) = (text, self.code.sources.get(line.source as usize)) else {
            return false;
        };
        let name = Cursor(text).string();
        let span = source.span(line.offset..quoted.offset + text.len().min(name.len() + 2));

        // The preprocessor leaves such a line for a header that it lacks, even within a list of arguments.
        if self.is_within_statement() {
            if !matches!(source, Source::Preprocessed(_)) || self.quote != 0 {
                return false;
            }
            self.lack(absent_fortran_include(name, span));
            return true;
        }

        let is_directive = !source.is_verbatim(line.offset..quoted.offset);
        let premise = source.premise(line.offset..quoted.offset).filter(|premise| *premise != name);
        self.end_statement();
        if let Err(problem) = self.follow(name, span) {
            let is_noted = |known: &Include| known.file.name == name && known.file.premise.is_none();
            if problem.kind == GapKind::AbsentHeader && !self.demands.unread_includes.iter().any(is_noted) {
                let form = if is_directive { IncludeForm::Quoted } else { IncludeForm::FortranLine };
                self.demands
                    .unread_includes
                    .push(Include { file: Mention { name: Name::from(name), span, premise }, form });
            }

            let kind =
                if Library::of_include(name).is_some() { Kind::LibraryInclude } else { Kind::AbsentInclude };
            self.append(Line { bytes: quoted.bytes.get(..name.len() + 2).unwrap_or(quoted.bytes), ..quoted });
            self.push_statement(kind);
            if kind == Kind::AbsentInclude {
                // Fortran's own `include` defines no macro, and seldom renames a procedure.
                self.lack(if is_directive { problem } else { Gap::clone(&problem).likely().shared() });
            }
        }
        true
    }

    /// Fixed form marks only the next line of a statement, so there an open parenthesis is the sign.
    fn is_within_statement(&self) -> bool {
        let so_far = self.text.get(self.start..).unwrap_or_default();
        let count = |wanted: u8| memchr::memchr_iter(wanted, so_far).count();
        let is_open = so_far.len() < MAX_STATEMENT_BYTES && count(b'(') > count(b')');
        self.continued || (is_open && !so_far.contains(&b'\'') && !so_far.contains(&b'"'))
    }

    fn lack(&mut self, gap: Arc<Gap>) {
        if self.blind_spots.iter().all(|spot| spot.gap.subject != gap.subject) {
            self.blind_spots.push(BlindSpot { gap, hides: Hidden::Nothing });
        }
    }

    fn follow(&mut self, name: &str, span: Span) -> Result<(), Arc<Gap>> {
        let gap = |problem: String| {
            Gap::new(GapKind::LimitReached, name, span, format!("the included file `{name}` {problem}"))
                .shared()
        };

        // A library's file is read only where the project has its own beside the source.
        let searched =
            if Library::of_include(name).is_some() { &[][..] } else { &self.config.include_folders };
        let folders = [span.file.parent(), self.main.parent()].into_iter().chain(searched.iter().copied());
        let found = folders.map(|folder| folder.join(name)).find(|&path| self.reader.is_file(path));
        let path = found.ok_or_else(|| absent_fortran_include(name, span))?;
        self.has_cycle |= self.depth >= MAX_INCLUDE_DEPTH;
        if self.has_cycle && self.depth > 0 {
            return Err(gap(format!("is nested deeper than the limit of {MAX_INCLUDE_DEPTH}")));
        }

        if self.code.sources.len() > MAX_INCLUDES || self.text.len() > MAX_CODE_BYTES {
            return Err(gap(format!(
                "is past the limit of {MAX_INCLUDES} files or {} MiB",
                MAX_CODE_BYTES >> 20
            )));
        }

        let text = self.reader.read(path).map_err(|error| match error {
            forelink_model::ReadError::Ungenerated(gap) => gap,
            other => unread_file(path, &other, span, format!("the included file `{name}` {other}")),
        })?;
        self.depth += 1;
        self.read(Source::File(path, text));
        self.end_statement();
        self.depth -= 1;
        Ok(())
    }
}

fn fault(kind: FormFaultKind, source: &Source, range: Range<usize>) -> FormFault {
    let range = source.text().floor_char_boundary(range.start)..source.text().ceil_char_boundary(range.end);
    FormFault { kind, span: source.span(range.clone()), premise: source.premise(range) }
}

fn fixed_width(config: &SourceConfig) -> usize {
    match config.fortran.fixed_width {
        Some(0) => usize::MAX,
        width => width.map_or(DEFAULT_FIXED_WIDTH, usize::from),
    }
}

fn label_of(field: &[u8]) -> u32 {
    let digits = field.iter().filter(|byte| byte.is_ascii_digit()).take(LABEL_COLUMNS);
    digits.fold(0, |label, digit| label * 10 + u32::from(digit - b'0'))
}
