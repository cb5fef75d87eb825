//! Finds each statement's kind and where each unit, interface block and type ends.

use forelink_model::{FilePath, Language};

use super::code::{Code, Statement};
use super::cursor::Cursor;
use super::header::Header;
use super::statement::{Kind, classify, construct_name_length};

/// Real code nests five deep.
const MAX_NESTING: usize = 64;

struct Open {
    index: usize,
    kind: Kind,
    past_contains: bool,
}

#[derive(Default)]
struct Outliner {
    statements: Vec<Statement>,
    open: Vec<Open>,
    /// The statements at which the nesting made no sense.
    misplaced: Vec<Statement>,
}

/// Returns the statements after which the file's structure is in doubt.
pub fn outline(code: &mut Code) -> Vec<Statement> {
    let mut outliner =
        Outliner { statements: Vec::with_capacity(code.statements.len() + 1), ..Outliner::default() };
    for mut statement in std::mem::take(&mut code.statements) {
        if statement.kind == Kind::Unreadable {
            statement.start += construct_name_length(code.whole(statement)) as u32;
            (statement.kind, statement.keyword_length) = outliner.kind_of(code.whole(statement));
        }
        outliner.place(statement, code.whole(statement));
    }
    outliner.close_all_above(0);
    code.statements = outliner.statements;
    outliner.misplaced
}

fn names_source(quoted: &str) -> bool {
    Language::of(FilePath::new(Cursor(quoted).string())) == Some(Language::Fortran)
}

impl Outliner {
    fn takes_procedures(&self) -> bool {
        self.open.last().is_none_or(|open| match open.kind {
            Kind::Interface | Kind::AbstractInterface => true,
            Kind::TypeDefinition => false,
            _ => open.past_contains,
        })
    }

    fn kind_of(&self, text: &str) -> (Kind, u8) {
        let (kind, keyword_length) = classify(text);
        let may_be_header = match kind {
            Kind::Unreadable => true,
            Kind::Module => !self.open.is_empty(),
            Kind::Declaration | Kind::Attribute => self.takes_procedures(),
            _ => false,
        };

        match kind {
            _ if may_be_header && Header::read(text).is_some() => (Kind::Procedure, 0),
            Kind::ModuleProcedure if self.open.is_empty() => (Kind::Module, "module".len() as u8),
            Kind::EndUnit if text.starts_with("endblockdata") && !self.is_in(Kind::BlockData) => {
                (Kind::EndScope, 0)
            }
            // DEC's `type 10, x` prints.
            Kind::TypeDefinition if Cursor(text).byte("type".len()).is_ascii_digit() => {
                (Kind::InputOutput, 4)
            }
            _ => (kind, keyword_length),
        }
    }

    fn is_in(&self, kind: Kind) -> bool {
        self.open.last().is_some_and(|open| open.kind == kind)
    }

    fn place(&mut self, statement: Statement, text: &str) {
        let is_unit =
            |kind| !matches!(kind, Kind::Interface | Kind::AbstractInterface | Kind::TypeDefinition);
        match statement.kind {
            Kind::Program | Kind::Module | Kind::Submodule | Kind::BlockData => {
                self.close_all_above(0);
                return self.begin(statement);
            }
            Kind::Procedure => {
                while !self.takes_procedures() {
                    self.close_all_above(self.open.len() - 1);
                }
                return self.begin(statement);
            }
            Kind::ModuleProcedure if self.open.last().is_some_and(|open| open.past_contains) => {
                return self.begin(statement);
            }
            Kind::Directive => return self.statements.push(statement),
            // A header before the first unit holds macros.
            Kind::AbsentInclude if self.open.is_empty() && !names_source(text) => return,
            // Interface bodies define nothing.
            Kind::AbsentInclude if self.is_in(Kind::Interface) || self.is_in(Kind::AbstractInterface) => {}
            Kind::AbsentInclude | Kind::Unreadable if self.takes_procedures() => {
                self.misplaced.push(statement);
                if self.open.is_empty() || statement.kind == Kind::Unreadable {
                    return;
                }
            }
            // Its module was closed early, as when an unread include holds the `contains`.
            Kind::EndUnit if self.open.is_empty() && text.starts_with("endmodule") => {
                return self.misplaced.push(statement);
            }
            _ if self.open.is_empty() => {
                self.begin(Statement { kind: Kind::Program, keyword_length: 0, label: 0, ..statement });
            }
            _ => {}
        }

        match statement.kind {
            Kind::Interface | Kind::AbstractInterface | Kind::TypeDefinition => self.begin(statement),
            Kind::EndUnit => self.end(statement, is_unit),
            Kind::EndInterface => {
                self.end(statement, |kind| matches!(kind, Kind::Interface | Kind::AbstractInterface))
            }
            Kind::EndType => self.end(statement, |kind| kind == Kind::TypeDefinition),
            kind => {
                if let Some(open) = self.open.last_mut() {
                    open.past_contains |= kind == Kind::Contains && is_unit(open.kind);
                }
                self.statements.push(statement);
            }
        }
    }

    fn begin(&mut self, statement: Statement) {
        if self.open.len() >= MAX_NESTING {
            self.close_all_above(0);
        }
        self.open.push(Open { index: self.statements.len(), kind: statement.kind, past_contains: false });
        self.statements.push(statement);
    }

    fn end(&mut self, statement: Statement, ends: impl Fn(Kind) -> bool) {
        let Some(depth) = self.open.iter().rposition(|open| ends(open.kind)) else {
            return self.misplaced.push(statement);
        };
        self.close_all_above(depth + 1);
        self.statements.push(statement);
        self.close();
    }

    /// Closes what lacks its `end`.
    fn close_all_above(&mut self, depth: usize) {
        while self.open.len() > depth {
            let unclosed = self.close();
            self.misplaced.extend(unclosed);
        }
    }

    fn close(&mut self) -> Option<Statement> {
        let after = self.statements.len() as u32;
        let opening = self.statements.get_mut(self.open.pop()?.index)?;
        opening.after = after;
        Some(*opening)
    }
}
