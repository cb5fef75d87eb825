//! Finds a name in one statement, whose text has lost its blanks.

use forelink_model::Name;

use super::{Occurrence, Role};
use crate::fortran::text::code::{Code, Statement};
use crate::fortran::text::cursor::{Cursor, is_name_byte};
use crate::fortran::text::header::{Header, TypeSpec};
use crate::fortran::text::statement::Kind;

/// A name where it stands in a statement.
#[derive(Clone, Copy)]
pub struct Word<'c> {
    pub text: &'c str,
    pub before: &'c str,
    pub after: &'c str,
}

impl Word<'_> {
    pub fn is_block_name(self, statement: Statement) -> bool {
        let may_name_blocks = matches!(statement.kind, Kind::Common | Kind::Attribute)
            || statement.kind == Kind::Inert && self.before.starts_with("save");
        may_name_blocks && self.before.matches('/').count() % 2 == 1 && self.after.starts_with('/')
    }

    pub fn is(self, part: &str) -> bool {
        std::ptr::eq(self.text, part)
    }
}

/// Where `name` stands as a whole word, and is neither in a string, a component nor an argument's keyword.
pub fn words<'c>(code: &'c Code, statement: Statement, name: &str) -> Vec<Word<'c>> {
    let whole = code.whole(statement);
    let mut words = Vec::new();
    if !whole.contains(name) || whole.starts_with("format(") {
        return words;
    }

    let (mut quote, mut depth) = (0, 0_u32);
    for (at, byte) in whole.bytes().enumerate() {
        match byte {
            _ if quote != 0 => quote = if byte == quote { 0 } else { quote },
            b'\'' | b'"' => quote = byte,
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ if whole.as_bytes()[at..].starts_with(name.as_bytes()) => {
                let end = at + name.len();
                let word = Word { text: &whole[at..end], before: &whole[..at], after: &whole[end..] };
                let is_keyword = depth > 0
                    && word.before.ends_with(['(', ','])
                    && word.after.starts_with('=')
                    && !word.after.starts_with("==");
                if stands_alone(code, statement, word) && !is_keyword && !word.before.ends_with('%') {
                    words.push(word);
                }
            }
            _ => {}
        }
    }
    words
}

/// `callsolve` holds the word `solve`, and `presolve` does not.
fn stands_alone(code: &Code, statement: Statement, word: Word) -> bool {
    if word.after.bytes().next().is_some_and(is_name_byte) {
        return false;
    }
    let Some(previous) = word.before.len().checked_sub(1).and_then(|last| word.before.get(last..)) else {
        return statement.kind == Kind::Assignment;
    };

    !previous.bytes().all(is_name_byte)
        || word.before.len() == usize::from(statement.keyword_length)
        || word.before.ends_with(")call")
        || code.span(previous).end != code.span(word.text).start
}

pub fn occurrence(code: &Code, statement: Statement, word: Word, role: Role) -> Occurrence {
    let is_bare_call = word.after.is_empty() && (word.before == "call" || word.before.ends_with(")call"));
    let list = Cursor(word.after).group().or(is_bare_call.then_some(Cursor("")));
    let argument = |mut item: Cursor| (item.keyword().map(Name::from), code.span(item.0));
    Occurrence {
        span: code.span(word.text),
        role,
        statement: code.span(code.whole(statement)),
        arguments: list.filter(|_| role == Role::Use).map(|list| list.items().map(argument).collect()),
    }
}

/// What a declaring statement says about one of its names.
#[derive(Clone, Copy)]
pub struct Declared<'c> {
    pub name: &'c str,
    pub is_external: bool,
    /// It has nothing but a type, as a function and a scalar variable may.
    pub is_only_typed: bool,
    pub bind: Option<&'c str>,
}

/// The names that a type declaration, an attribute statement or a `procedure` statement declares.
pub fn declared(code: &Code, statement: Statement) -> Vec<Declared<'_>> {
    let whole = code.whole(statement);
    let mut cursor = Cursor(whole);
    let head = match statement.kind {
        Kind::Attribute if whole.starts_with("public") || whole.starts_with("private") => return Vec::new(),
        Kind::Declaration | Kind::Attribute | Kind::ProcedureDeclaration => {
            match cursor.before_double_colon() {
                Some(head) => head.0,
                None if statement.kind == Kind::Declaration => {
                    TypeSpec::read(&mut cursor).map_or("", |it| it.text)
                }
                None => {
                    cursor.take(statement.keyword_length.into());
                    cursor.group();
                    cursor.since(Cursor(whole))
                }
            }
        }
        _ => return Vec::new(),
    };

    let has = |word| Cursor(head).items().any(|item| item.0 == word);
    let bind = Cursor(head).items().map(|item| item.0).find(|item| item.starts_with("bind("));
    let is_external = has("external") || statement.kind == Kind::ProcedureDeclaration && !has("pointer");
    let is_plain = statement.kind == Kind::Declaration && Cursor(head).items().count() == 1;
    let entity = |mut item: Cursor<'_>| {
        item.eat("/");
        let name = item.name()?;
        let at = name.as_ptr().addr() - whole.as_ptr().addr();
        let is_only_typed = is_plain && (item.is_empty() || item.peek() == b'*');
        Some(Declared { name: &whole[at..at + name.len()], is_external, is_only_typed, bind })
    };
    cursor.items().filter_map(entity).collect()
}

pub fn header(code: &Code, statement: Statement) -> Option<Header<'_>> {
    match statement.kind {
        Kind::Procedure | Kind::Entry => Header::read(code.whole(statement)),
        _ => None,
    }
}
