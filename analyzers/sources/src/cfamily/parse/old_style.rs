//! C's definitions from before prototypes, `T *f(a, b) int a; float *b; {`, which the grammar reads only in part.

use crate::preprocess::{Kind, Token, parenthesised};

/// The most parameters that C promises a function.
const MAX_PARAMETERS: usize = 127;

/// The same definition with a prototype, where it is in the old style.
pub fn with_prototype(tokens: &[Token]) -> Option<Vec<Token>> {
    let body = tokens.iter().position(|token| token.is("{"))?;
    let (head, body) = tokens.split_at(body);
    head.last().filter(|last| last.is(";"))?;
    let (start, list) = head.split_at(head.iter().position(|token| token.is("("))?);
    let (names, declarations) = parenthesised(list).filter(|(names, _)| names.len() < 2 * MAX_PARAMETERS)?;
    let mut rewritten = [start, list.get(..1)?].concat();

    for name in names {
        if name.is(",") {
            rewritten.push(*name);
        } else {
            let implicit = || vec![name.replaced(Kind::Identifier, "int"), *name];
            rewritten.extend(declaration_of(name, names, declarations).unwrap_or_else(implicit));
        }
    }

    rewritten.push(*list.get(names.len() + 1)?);
    rewritten.extend(body);
    Some(rewritten)
}

/// The specifiers and the declarator of one parameter. A caller passes it promoted.
fn declaration_of(name: &Token, names: &[Token], declarations: &[Token]) -> Option<Vec<Token>> {
    let holds_name = |tokens: &&[Token]| tokens.iter().any(|token| token.text == name.text);
    let statement = declarations.split(|token| token.is(";")).find(holds_name)?;
    let starts_declarator =
        |token: &Token| token.is("*") || token.is("(") || names.iter().any(|each| each.text == token.text);
    let (specifiers, declarators) = statement.split_at(statement.iter().position(starts_declarator)?);
    let mut depth = 0usize;
    let is_separator = |token: &Token| {
        depth = (depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
        depth == 0 && token.is(",")
    };

    let declarator = declarators.split(is_separator).find(holds_name)?;
    let promoted = |token: &Token| match token.as_str() {
        "float" if declarator.len() == 1 => token.replaced(Kind::Identifier, "double"),
        "char" | "short" if declarator.len() == 1 => token.replaced(Kind::Identifier, "int"),
        _ => *token,
    };

    let mut specifiers: Vec<_> =
        specifiers.iter().filter(|token| !token.is("register")).map(promoted).collect();
    specifiers.dedup_by(|next, previous| next.is("int") && previous.is("int"));
    specifiers.extend(specifiers.is_empty().then(|| name.replaced(Kind::Identifier, "int")));
    Some([&specifiers, declarator].concat())
}
