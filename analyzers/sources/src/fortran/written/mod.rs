//! A Fortran file as it is written, with every branch of the preprocessor's conditionals. It serves navigation
//! and edits, as `forelink-queries` does for C, and never proves an error.

mod occurrences;
mod scopes;
#[cfg(test)]
mod tests;

use forelink_model::{FilePath, Name, Reader, SourceConfig, Span};

use super::text::code::{Code, Source, Statement};
use super::text::cursor::Cursor;
use super::text::statement::Kind;
use super::text::{lines, outline};

const BEFORE_LABEL: &str = "bind(c,name=";

/// Whether a compiler would take a procedure of this lower-case name for one of its own.
pub fn is_intrinsic(name: &str) -> bool {
    super::bodies::intrinsics::function(name).is_some()
        || super::bodies::intrinsics::subroutine(name).is_some()
}

pub struct Written {
    file: FilePath,
    code: Code,
}

/// One thing that a name stands for, with the places where it does.
#[derive(Debug)]
pub struct Meaning {
    pub kind: MeaningKind,
    pub occurrences: Vec<Occurrence>,
    /// The module whose users see it.
    pub module: Option<Name>,
    /// The header of the unit that it belongs to.
    pub unit: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MeaningKind {
    /// No link symbol: a dummy, a local variable, an internal procedure, a name that `use` has given.
    Local,
    /// An external procedure or a COMMON block.
    External,
    /// It has `bind(C)`, at this place. The label is absent where it is no plain string.
    Bound { bind: Span, label: Option<Name>, has_name: bool },
    /// A module's own procedure or variable.
    Member,
    /// The file does not declare it. It comes from one of these modules, or else is external or implicit.
    Inherited { modules: Vec<Name> },
}

#[derive(Debug)]
pub struct Occurrence {
    pub span: Span,
    pub role: Role,
    pub statement: Span,
    /// Where it is called, each argument with its keyword.
    pub arguments: Option<Vec<(Option<Name>, Span)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// In the header of a procedure's body.
    Definition,
    /// In the header of an interface body.
    Interface,
    /// A statement gives it a type or an attribute.
    Declaration,
    /// `procedure :: name` in a type, which names the binding and the procedure at once.
    Binding,
    /// In `end`, `use`, `public` and the like.
    Listed,
    Use,
}

/// A program, module, procedure or interface body.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub header: Span,
    pub whole: Span,
    /// Its header or, after that, its last `use`, `import` or `implicit` statement in this file.
    pub preamble_end: Span,
    /// The statement after those, before which declarations may go.
    pub first_other: Span,
}

impl Written {
    pub fn read(file: FilePath, config: &SourceConfig, reader: &Reader) -> Option<Self> {
        let source = Source::File(file, reader.read(file).ok()?);
        let mut code = lines::Joiner::new(file, config, reader).join(source).code;
        outline::outline(&mut code);
        Some(Self { file, code })
    }

    /// `name` is in lower case.
    pub fn meanings(&self, name: &str) -> Vec<Meaning> {
        scopes::meanings(&self.code, name)
    }

    /// Each binding label that is a plain string, with the place between its quotes.
    pub fn labels(&self) -> Vec<(Name, Span)> {
        let text = &self.code.text;
        let labels = text.match_indices(BEFORE_LABEL).filter_map(|(at, _)| label_in(&text[at..]));
        labels.map(|label| (Name::from(label), self.code.span(label))).collect()
    }

    /// The innermost one around a place.
    pub fn unit_at(&self, place: Span) -> Option<Unit> {
        let mut openings = self.code.statements.iter().enumerate().rev().filter(|(_, it)| opens_unit(**it));
        let (index, whole) = openings.find_map(|(index, &opening)| {
            let last = *self.code.statements.get(opening.after as usize - 1)?;
            let whole = self.span_of(opening).cover(self.span_of(last));
            whole.contains(place).then_some((index, whole))
        })?;

        let opening = *self.code.statements.get(index)?;
        let header = self.span_of(opening);
        // A main program needs no header.
        let is_headless = opening.kind == Kind::Program && opening.keyword_length == 0;
        let (mut preamble_end, mut first_other) =
            (if is_headless { header.at_start() } else { header }, None);
        for (_, statement) in self.code.inside(index) {
            let is_preamble = matches!(statement.kind, Kind::Use | Kind::Implicit)
                || statement.kind == Kind::Inert && self.code.whole(statement).starts_with("import");
            if !is_preamble && first_other.is_some() {
                continue;
            }

            let own = Some(self.span_of(statement)).filter(|span| span.file == self.file);
            if is_preamble {
                (preamble_end, first_other) = (own.unwrap_or(preamble_end), None);
            } else {
                first_other = own;
            }
        }
        Some(Unit { header, whole, preamble_end, first_other: first_other? })
    }

    fn span_of(&self, statement: Statement) -> Span {
        self.code.span(self.code.whole(statement))
    }
}

fn opens_unit(statement: Statement) -> bool {
    statement.after != 0
        && !matches!(statement.kind, Kind::Interface | Kind::AbstractInterface | Kind::TypeDefinition)
}

/// The string of the `bind(c,name="...")` that starts `text`.
fn label_in(text: &str) -> Option<&str> {
    let mut cursor = Cursor(text.strip_prefix(BEFORE_LABEL)?);
    let label = matches!(cursor.peek(), b'"' | b'\'').then(|| cursor.string().trim())?;
    (cursor.peek() == b')' && !label.is_empty()).then_some(label)
}
