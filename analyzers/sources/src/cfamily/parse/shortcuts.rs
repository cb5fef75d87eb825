//! Groups in function bodies that are read straight from their tokens.
//!
//! Parsing is most of the cost of a source, and numerical code is mostly subscripts and long argument lists.

use forelink_model::Language;

use crate::preprocess::{Kind, Token};

/// Shorter groups gain nothing.
const MIN_TOKENS: usize = 4;

/// Where `tokens` start with a subscript of plain arithmetic, such as `[i + n * (j - 1)]`: its length.
pub fn plain_subscript(tokens: &[Token]) -> Option<usize> {
    let is_plain = |pair: &&[Token]| match pair[1].as_str() {
        "(" => !pair[0].is_identifier(),
        "*" => !matches!(pair[0].as_str(), "[" | "(" | "+" | "-" | "*" | "/" | "%"),
        ")" | "+" | "-" | "/" | "%" | "." => true,
        _ => matches!(pair[1].kind, Kind::Identifier | Kind::Number),
    };
    let inner = tokens.windows(2).take_while(is_plain).count();
    (inner >= MIN_TOKENS && tokens.get(inner + 1)?.is("]")).then_some(inner + 2)
}

/// Where `tokens` start with a list of names, addresses and literals, such as `(&n, a, 1)`: its length.
pub fn plain_arguments(tokens: &[Token]) -> Option<usize> {
    let is_plain = |pair: &&[Token]| match (pair[0].as_str(), pair[1].as_str()) {
        ("(" | ",", "&") => true,
        ("(" | "," | "&", _) => !matches!(pair[1].kind, Kind::Punctuator | Kind::Pragma),
        (_, next) => next == ",",
    };
    let inner = tokens.windows(2).take_while(is_plain).count();
    (inner >= MIN_TOKENS && tokens.get(inner + 1)?.is(")")).then_some(inner + 2)
}

/// Whether a name after this word is called, and not declared.
pub fn precedes_call(word: &str) -> bool {
    matches!(word, ";" | "{" | "}" | "=" | "(" | ")" | "return" | "else")
}

/// Whether `tokens` start with `(x)`, as macros write it, where that can be neither a call nor a cast.
pub fn is_needlessly_parenthesised(previous: &str, tokens: &[Token], language: Language) -> bool {
    let [_, inner, close, next, ..] = tokens else { return false };
    let is_operand = matches!(previous, "(" | "[" | "?" | ":" | "," | "=" | "+" | "-" | "/" | "<")
        || (language == Language::C && matches!(previous, "*" | ">"));
    let is_no_cast = matches!(next.as_str(), ")" | "]" | "?" | ":" | "," | ";" | "/" | "<" | ">");
    is_operand && close.is(")") && (inner.kind == Kind::Number || (inner.is_identifier() && is_no_cast))
}
