//! Parsing one top-level declaration, and what is left of one that does not parse.

use std::sync::Arc;

use forelink_model::{Language, Name};
use rustc_hash::FxHashMap;

use super::declarations::{Around, Lowering};
use super::tree::{Node, Words};
use crate::cfamily::syntax::{Context, Fragment, Traits, UNDEFINED_MACRO, Unread};
use crate::preprocess::{Kind, Token, parenthesised};

/// How many words of a declaration are tried as a macro that decorates it.
const MAX_DECORATORS: usize = 3;

pub fn read_declaration(
    tokens: &[Token],
    language: Language,
    context: Context,
    traits: Traits,
    fragment: &mut Fragment,
) {
    let Some(first) = tokens.first() else { return };
    match (first.as_str(), tokens.get(1).map_or("", Token::as_str)) {
        ("asm" | "__asm" | "__asm__", _) => return fragment.unread.push(assembly(first, tokens)),
        ("extern", "template") => return,
        // The grammar lacks the explicit instantiation of a class.
        ("template", "class" | "struct") => {
            let class = tokens.get(1..).unwrap_or_default();
            return read_declaration(class, language, context, traits | Traits::INSTANTIATION, fragment);
        }
        _ => {}
    }

    let Some((words, root)) = parse(tokens, language) else {
        let reason = "has brackets that do not match, or is too intricate to parse";
        return fragment.unread.extend(unread(tokens, reason, true));
    };

    let lower = |words: &Words, items: &[Node], fragment: &mut Fragment| {
        let around = Around { context, namespace: context, traits, ..Around::default() };
        let mut lowering =
            Lowering { words, language, fragment, around, usage: FxHashMap::default(), start: first.span };
        items.iter().for_each(|item| lowering.item(item));
    };
    if let Some(items) = sound_items(&root) {
        return lower(&words, items, fragment);
    }

    for (repaired, is_sure) in without_one_decorator(tokens) {
        if let Some((words, root)) = parse(&repaired, language)
            && let Some(items) = sound_items(&root)
        {
            let reason = "starts with a macro that nothing defines";
            fragment
                .unread
                .extend(unread(tokens, reason, false).filter(|unread| !is_sure && unread.may_define));
            return lower(&words, items, fragment);
        }
    }
    fragment.unread.extend(unread(tokens, "could not be parsed", false));
}

fn parse(tokens: &[Token], language: Language) -> Option<(Words<'_>, Arc<Node>)> {
    let words = Words::new(tokens, language)?;
    let root = words.parse(language)?;
    Some((words, root))
}

/// The declarations of a tree whose errors, if any, lie within bodies and initialisers.
fn sound_items(root: &Node) -> Option<&[Node]> {
    let is_single =
        root.kind != "ERROR" && root.children.iter().skip(1).all(|semicolon| semicolon.words.len() == 1);
    // A block outside any function belongs to a definition that was not understood.
    let is_clean = !root.has_error && root.child_of_kind("compound_statement").is_none();
    (is_clean || (is_single && !root.children.iter().any(has_broken_head))).then_some(&root.children)
}

/// The tokens without a word in capitals, such as `API`, that an absent header may define.
///
/// One that follows the type is a calling convention. One that starts the declaration may be `static` or
/// `extern "C"`, so the declared name is then only assumed, and the flag is false.
fn without_one_decorator(tokens: &[Token]) -> impl Iterator<Item = (Vec<Token>, bool)> {
    let head =
        tokens.iter().position(|token| matches!(token.as_str(), "(" | "=" | ";" | "[" | "{")).unwrap_or(0);
    let is_candidate = |&index: &usize| tokens.get(index).is_some_and(Token::is_in_capitals);
    (0..head.saturating_sub(1)).rev().filter(is_candidate).take(MAX_DECORATORS).map(move |index| {
        let mut repaired = tokens.to_vec();
        if let Some(name) = repaired.get_mut(head - 1)
            && index == 0
        {
            name.premise = Some(UNDEFINED_MACRO.into());
        }
        repaired.remove(index);
        (repaired, index > 0)
    })
}

fn assembly(first: &Token, tokens: &[Token]) -> Unread {
    let texts = tokens.iter().filter(|token| token.kind == Kind::String).map(Token::unquoted);
    let words = texts.flat_map(|text| text.split(|each: char| !each.is_alphanumeric() && each != '_'));
    let names = words.filter(|name| !name.is_empty()).map(Name::from).collect();
    Unread {
        span: first.span,
        names,
        hides: Default::default(),
        may_define: true,
        is_like_macro: false,
        reason: "is assembly",
    }
}

/// Whether it has the form `type name(...);`, which a macro's use lacks.
fn is_prototype(tokens: &[Token]) -> bool {
    let words = tokens.iter().take_while(|token| token.is_identifier() || token.is("*")).count();
    let after = tokens.get(words..).and_then(parenthesised).map(|(_, after)| after);
    words > 1 && matches!(after, Some([end]) if end.is(";"))
}

/// What is within braces declares nothing outside, unless the braces themselves are in doubt.
pub fn unread(tokens: &[Token], reason: &'static str, with_nested: bool) -> Option<Unread> {
    let first = tokens.first()?;
    let mut depth = 0usize;
    let mut names = Vec::new();

    for token in tokens {
        depth = (depth + usize::from(token.is("{"))).saturating_sub(usize::from(token.is("}")));
        names.extend((token.is_identifier() && (depth == 0 || with_nested)).then_some(token.text));
    }

    let is_declaration = tokens.last().is_some_and(|last| last.is(";"))
        && (matches!(first.as_str(), "typedef" | "using")
            || (matches!(first.as_str(), "extern" | "template")
                && !tokens.iter().any(|token| token.is("="))));
    let may_define = with_nested || !(is_declaration || is_prototype(tokens) || first.is("static"));
    let is_called = tokens.get(1).is_some_and(|second| second.is("("));
    let is_like_macro = first.is_in_capitals() || (first.is_identifier() && is_called);
    Some(Unread { span: first.span, names, hides: Default::default(), may_define, is_like_macro, reason })
}

/// Whether a part outside the bodies and initialisers has an error.
pub fn has_broken_head(node: &Node) -> bool {
    let is_head = |child: &&Node| {
        !matches!(child.field, "body" | "value" | "default_value" | "size")
            && child.kind != "field_initializer_list"
    };
    let mut broken = node.children.iter().filter(|child| child.has_error).peekable();
    node.has_error
        && (node.kind == "ERROR" || broken.peek().is_none() || broken.filter(is_head).any(has_broken_head))
}
