//! Hiding from the grammars what they cannot parse, or need not. What is hidden can still be read in the tokens.

use std::ops::Range;

use forelink_model::Language;

use super::shortcuts::{is_needlessly_parenthesised, plain_arguments, plain_subscript, precedes_call};
use super::specifiers::builtin_type;
use crate::preprocess::{Kind, Token, parenthesised};

/// Stands for a type or value that is not looked into.
pub const OPAQUE: &str = "_opaque_";
/// Stands for what a group holds that is read from its tokens.
pub const SCANNED: &str = "_scanned_";
/// Stands for `sizeof(...)` and its kin.
pub const SIZE: &str = "_size_";

/// The same with its value after it, for the types whose size x86-64 Linux fixes.
fn plain_size(operand: &[Token]) -> Option<&'static str> {
    let words = operand.iter().map(|token| token.text.as_str());
    let words: Vec<_> =
        words.filter(|word| !matches!(*word, "const" | "signed" | "unsigned")).take(4).collect();

    Some(match words[..] {
        ["char" | "int8_t" | "uint8_t"] => "_size_1",
        ["short" | "int16_t" | "uint16_t"] | ["short", "int"] => "_size_2",
        [] | ["int" | "float" | "int32_t" | "uint32_t"] => "_size_4",
        ["long" | "double" | "size_t" | "ptrdiff_t" | "int64_t" | "uint64_t" | "intptr_t" | "uintptr_t"]
        | ["long", "int" | "long"]
        | [_, "*"] => "_size_8",
        _ => return None,
    })
}

/// A braced list of literals that is longer than this is parsed as an empty one.
const LONG_LIST: usize = 32;

/// How far a launch configuration or a `new` expression's type may reach.
const MAX_LOOKAHEAD: usize = 512;

/// A word of the text that is parsed, and the index of the token behind it.
#[derive(Clone, Copy)]
pub struct Shown {
    pub text: &'static str,
    pub token: usize,
}

/// Whether it is a word that, with its parentheses, only decorates a declaration.
pub fn is_decorator(word: &str) -> bool {
    matches!(
        word,
        "__attribute__"
            | "__attribute"
            | "__declspec"
            | "__launch_bounds__"
            | "__align__"
            | "__builtin_align__"
            | "alignas"
            | "_Alignas"
            | "__cluster_dims__"
            | "__maxnreg__"
            | "__nonnull"
            | "asm"
            | "__asm"
            | "__asm__"
    )
}

fn is_hidden_word(word: &str, language: Language) -> bool {
    match word {
        "restrict" | "_Noreturn" | "_Atomic" => language == Language::C,
        "noexcept" | "explicit" | "consteval" | "constinit" => language != Language::C,
        _ => matches!(
            word,
            "__global__"
                | "__device__"
                | "__host__"
                | "__shared__"
                | "__constant__"
                | "__managed__"
                | "__forceinline__"
                | "__noinline__"
                | "__inline__"
                | "__inline"
                | "__inline_hint__"
                | "__grid_constant__"
                | "__device_builtin__"
                | "__restrict__"
                | "__restrict"
                | "__extension__"
                | "__volatile__"
                | "__thread"
                | "_Thread_local"
                | "thread_local"
                | "register"
                | "_Complex"
                | "__complex__"
                | "__real__"
                | "__imag__"
                | "__cdecl"
                | "__stdcall"
                | "__THROW"
                | "__wur"
        ),
    }
}

/// How many tokens a decorator at the start of `tokens` takes, or 0.
fn decorator_length(tokens: &[Token]) -> usize {
    match tokens {
        [word, rest @ ..] if is_decorator(word.as_str()) => {
            let qualifiers = rest.iter().take(3).take_while(|token| token.is_identifier()).count();
            let operand = rest.get(qualifiers..).and_then(parenthesised);
            operand.map_or(0, |(_, after)| tokens.len() - after.len())
        }
        [first, second, ..] if first.is("[") && second.is("[") => {
            let mut pairs = tokens.windows(2).take(MAX_LOOKAHEAD);
            pairs.position(|pair| pair.iter().all(|token| token.is("]"))).map_or(0, |end| end + 2)
        }
        _ => 0,
    }
}

pub fn without_decorators(mut tokens: &[Token]) -> Vec<Token> {
    let mut kept = Vec::new();
    while let Some(first) = tokens.first() {
        let length = decorator_length(tokens);
        kept.extend((length == 0).then_some(*first));
        tokens = tokens.get(length.max(1)..).unwrap_or_default();
    }
    kept
}

/// The brackets of `tokens` must be balanced, which keeps every search for a closing one short.
pub fn mask(tokens: &[Token], language: Language) -> Vec<Shown> {
    let mut masker = Masker {
        tokens,
        language,
        shown: Vec::with_capacity(tokens.len()),
        open: Vec::new(),
        launch_end: None,
        defaults: Vec::new(),
    };

    let mut index = 0;
    if is_deduction_guide(tokens) {
        return vec![Shown { text: ";", token: tokens.len() - 1 }];
    }
    if (language == Language::C || masker.text(0) == "main") && lacks_result_type(tokens) {
        masker.show("int", 0);
    }

    while index < tokens.len() {
        index += masker.step(index);
    }
    masker.shown
}

/// `main() {`, which old C takes to return `int`.
fn lacks_result_type(tokens: &[Token]) -> bool {
    let is_name = |name: &Token| {
        name.is_identifier()
            && builtin_type(&[name.as_str()], false).is_none()
            && !name.as_str().starts_with('_')
            && !name.is_in_capitals()
    };
    matches!(tokens, [name, open, inner, .., last] if is_name(name) && open.is("(") && !inner.is("*") && last.is("}"))
}

/// `Span(int, int) -> Span<long>;`, which declares no symbol.
fn is_deduction_guide(tokens: &[Token]) -> bool {
    let is_result = |four: &[Token]| four[0].is(")") && four[1].is("->") && four[3].is("<");
    let Some(at) = tokens
        .last()
        .filter(|last| last.is(";"))
        .and_then(|_| tokens.windows(4).take(MAX_LOOKAHEAD).position(is_result))
    else {
        return false;
    };
    let head = &tokens[..at];
    let is_template = head.first().is_some_and(|first| first.is("template"));
    !head.iter().any(|token| token.is("{") || token.is("auto") || (token.is("=") && !is_template))
        && head.windows(2).any(|pair| pair[0].text == tokens[at + 2].text && pair[1].is("("))
}

fn is_exported_class(tokens: &[Token]) -> bool {
    matches!(tokens, [export, name, after, ..] if export.is_in_capitals() && name.is_identifier() && !name.is("final") && matches!(after.as_str(), "{" | ":" | "final"))
}

fn starts_callback(tokens: &[Token]) -> bool {
    matches!(tokens, [ty, open, star, name, close, list, ..]
        if builtin_type(&[ty.as_str()], false).is_none() && open.is("(") && star.is("*") && name.is_identifier() && close.is(")") && list.is("("))
}

struct Masker<'t> {
    tokens: &'t [Token],
    language: Language,
    shown: Vec<Shown>,
    /// The brackets that are open.
    open: Vec<&'static str>,
    /// The index and length of the `>>>` that is due.
    launch_end: Option<(usize, usize)>,
    /// The defaults of template parameters that are yet to come, the next one last.
    defaults: Vec<Range<usize>>,
}

impl Masker<'_> {
    fn text(&self, index: usize) -> &'static str {
        self.tokens.get(index).map_or("", Token::as_str)
    }

    fn show(&mut self, text: &'static str, token: usize) {
        self.shown.push(Shown { text, token });
    }

    /// Gives the number of tokens that it has dealt with.
    fn step(&mut self, index: usize) -> usize {
        let Some(rest @ [token, ..]) = self.tokens.get(index..) else { return 1 };
        self.defaults.retain(|default| default.start >= index);
        if let Some(default) = self.defaults.pop_if(|default| default.start == index) {
            // It may end in the middle of a `>>`.
            if self.text(default.end) == ">>" {
                self.show(">", default.end);
                return default.len() + 1;
            }
            return default.len();
        }

        match (token.kind, decorator_length(rest)) {
            (_, length @ 1..) => return length,
            (Kind::Pragma, _) => {}
            (Kind::Identifier, _) => return self.word(index, rest),
            (Kind::Number, _) => self.show("0", index),
            (Kind::Character, _) => self.show("0", index),
            (Kind::String, _) => {
                self.show("\"\"", index);
                // Adjacent strings are one, and so are those around a macro such as `PRId64`.
                let continues =
                    |token: &&Token| token.kind == Kind::String || token.as_str().starts_with("PRI");
                let count = rest.iter().take_while(continues).count();
                let is_suffix =
                    |next: &Token| next.is_identifier() && next.span.start == rest[count - 1].span.end;
                let names_operator = index > 0 && self.text(index - 1) == "operator";
                return count + usize::from(!names_operator && rest.get(count).is_some_and(is_suffix));
            }
            _ => return self.punctuator(index, rest),
        }
        1
    }

    fn word(&mut self, index: usize, rest: &[Token]) -> usize {
        let word = self.text(index);
        let (previous, next) = (self.shown.last().map_or("", |shown| shown.text), self.text(index + 1));
        let with_operand =
            || rest.get(1..).and_then(parenthesised).map_or(1, |(_, after)| rest.len() - after.len());
        let is_real = |word| matches!(word, "float" | "double" | "long");
        match word {
            "sizeof" if next == "..." => {
                self.show(SIZE, index);
                return 5;
            }
            "sizeof" | "alignof" | "_Alignof" | "__alignof__" | "offsetof" | "__builtin_offsetof"
                if next == "(" =>
            {
                let operand = rest.get(1..).and_then(parenthesised).map(|(operand, _)| operand);
                let known = if word == "sizeof" { operand.and_then(plain_size) } else { None };
                self.show(known.unwrap_or(SIZE), index);
                return with_operand();
            }
            "typeof"
            | "__typeof"
            | "__typeof__"
            | "decltype"
            | "typeid"
            | "va_arg"
            | "__builtin_va_arg"
            | "_Generic"
            | "__builtin_types_compatible_p"
            | "_Atomic"
                if next == "(" =>
            {
                self.show(OPAQUE, index);
                return with_operand();
            }
            "static_assert" | "_Static_assert" => return with_operand(),
            "throw"
                if previous == ")"
                    && next == "("
                    && matches!(self.text(index + with_operand()), "{" | ":") =>
            {
                return with_operand();
            }
            "noexcept"
                if self.language != Language::C
                    && matches!(previous, "=" | "&&" | "||" | "!" | "<" | "(" | "return")
                    && next == "(" =>
            {
                self.show(OPAQUE, index);
                return with_operand();
            }
            "noexcept" if self.language != Language::C => return with_operand(),
            "extern" if rest.get(1).is_some_and(|token| token.kind == Kind::String) => return 2,

            "complex" if self.language == Language::C && (is_real(previous) || is_real(next)) => {}
            "typename" if matches!(self.text(index + 2), "::" | "<") || next == "::" => {}
            "template" if matches!(previous, "." | "->" | "::") => {}
            "template" if next == "<" && self.defaults.is_empty() => {
                self.defaults = template_defaults(rest)
                    .into_iter()
                    .rev()
                    .map(|it| index + it.start..index + it.end)
                    .collect();
                self.show(word, index);
            }
            // The grammar knows few places for a pointer to a member, so it is shown as a plain one.
            _ if next == "::" && previous != "::" && member_owner_length(rest) > 0 => {
                return member_owner_length(rest);
            }
            "new" if self.language != Language::C && previous != "operator" => {
                return self.allocation(index, rest);
            }
            // In `class API Name {`, an absent header defines the first word.
            _ if matches!(previous, "class" | "struct") && is_exported_class(rest) => {}
            "static"
                if index == 0
                    && self.language == Language::C
                    && rest.get(1..).is_some_and(lacks_result_type) =>
            {
                self.show(word, index);
                self.show("int", index + 1);
            }
            // The base of an enumeration without a name matters to nothing.
            "enum" if next == ":" => {
                self.show(word, index);
                return rest.iter().take(MAX_LOOKAHEAD).position(|token| token.is("{")).unwrap_or(1);
            }
            // A destructor may repeat its class's template arguments.
            _ if previous == "~" && next == "<" && index > 1 && self.text(index - 2) == "::" => {
                self.show(word, index);
                return rest.iter().take(MAX_LOOKAHEAD).position(|token| token.is("(")).unwrap_or(1);
            }
            // The grammar takes a prototype with `T (*f)(U)` for a variable, and `f` for an argument.
            _ if self.language != Language::C
                && self.open == ["("]
                && matches!(previous, "(" | ",")
                && starts_callback(rest) =>
            {
                self.show("register", index);
                self.show(word, index);
            }
            "__const" | "__const__" => self.show("const", index),
            _ if is_hidden_word(word, self.language) => {}
            _ => self.show(word, index),
        }
        1
    }

    /// The grammar has no `new T*[n]`. Since that constructs nothing, `new int[n]` does as well.
    fn allocation(&mut self, index: usize, rest: &[Token]) -> usize {
        self.show("new", index);
        let end = rest
            .iter()
            .take(MAX_LOOKAHEAD)
            .position(|token| matches!(token.as_str(), "[" | "(" | ";" | ")" | "{"));
        let Some(end) = end.filter(|&end| self.text(index + end - 1) == "*") else { return 1 };
        self.show("int", index + end - 1);
        end
    }

    fn punctuator(&mut self, index: usize, rest: &[Token]) -> usize {
        let text = self.text(index);
        let previous = self.shown.last().map_or("", |shown| shown.text);
        if let Some((_, length)) = self.launch_end.take_if(|(end, _)| *end == index) {
            self.show(")", index + length - 1);
            return length;
        }
        if let Some(length) = self.shortcut(index, rest, previous) {
            return length;
        }

        match text {
            // `kernel<<<a, b>>>(x)` is parsed as `kernel(a, b)(x)`.
            "<<" if self.text(index + 1) == "<" && previous != "operator" => {
                self.launch_end = launch_end(rest).map(|(end, length)| (index + end, length));
                self.show("(", index);
                return 2;
            }
            "{" => {
                if let Some(length) = self.list(index, rest, previous) {
                    return length;
                }
                self.open.push(text);
            }
            // The grammar wants a name before a parameter's default.
            "*" if self.text(index + 1) == "..."
                && self.open.last() == Some(&"(")
                && self.text(index + 2) != ")" =>
            {
                return 1;
            }
            "*" | "&" | "&&"
                if self.text(index + 1) == "=" && previous != "operator" && self.defaults.is_empty() =>
            {
                self.show(text, index);
                self.show(OPAQUE, index);
                return 1;
            }
            // The grammar cannot tell the angles within a condition that is a template's argument.
            "(" if previous == "<" && self.language != Language::C && is_condition_argument(rest) => {
                self.show(OPAQUE, index);
                return parenthesised(rest).map_or(1, |(_, after)| rest.len() - after.len());
            }
            // No shift is followed by these, yet the grammar tries one in a constructor's parameters.
            ">>" if matches!(self.text(index + 1), "&" | "&&") => {
                self.show(">", index);
                self.show(">", index);
                return 1;
            }
            "(" | "[" => self.open.push(text),
            ")" | "]" | "}" => drop(self.open.pop()),
            _ => {}
        }
        self.show(text, index);
        1
    }

    fn shortcut(&mut self, index: usize, rest: &[Token], previous: &str) -> Option<usize> {
        let in_body = self.open.first() == Some(&"{") && self.tokens.last()?.is("}");
        let open = Some(self.text(index)).filter(|&open| in_body && matches!(open, "(" | "["))?;
        let before_previous = self.shown.iter().nth_back(1).map_or("", |shown| shown.text);
        let is_call = || {
            self.tokens.get(index - 1).is_some_and(Token::is_identifier)
                && precedes_call(before_previous)
                && !matches!(previous, "if" | "while" | "switch" | "return" | "else")
        };

        let length = match open {
            "[" => plain_subscript(rest)?,
            _ if before_previous != "operator"
                && is_needlessly_parenthesised(previous, rest, self.language) =>
            {
                self.step(index + 1);
                return Some(3);
            }
            _ if self.language == Language::C && is_call() => plain_arguments(rest)?,
            _ => return None,
        };

        self.show(open, index);
        self.show(SCANNED, index + 1);
        self.show(self.text(index + length - 1), index + length - 1);
        Some(length)
    }

    /// Shortens a table of numbers, and a default argument such as `= {0, 0}`, which the grammar lacks.
    fn list(&mut self, index: usize, rest: &[Token], previous: &str) -> Option<usize> {
        let mut depth = 0usize;
        let mut literals = rest.iter().take_while(|token| !token.is_identifier() && !token.is(";"));
        let end = literals.position(|token| {
            depth = (depth + usize::from(token.is("{"))).saturating_sub(usize::from(token.is("}")));
            depth == 0
        })?;
        if previous == "=" && self.open.last() == Some(&"(") {
            self.show(OPAQUE, index);
        } else if end > LONG_LIST {
            self.show("{", index);
            self.show("}", index + end);
        } else {
            return None;
        }
        Some(end + 1)
    }
}

fn is_condition_argument(tokens: &[Token]) -> bool {
    let Some((inner, [close, ..])) = parenthesised(&tokens[..tokens.len().min(MAX_LOOKAHEAD)]) else {
        return false;
    };
    close.is(">") && inner.iter().any(|token| token.is("&&") || token.is("||"))
}

/// Where `tokens` start with `a::B::*`: how many precede the star. Otherwise 0.
fn member_owner_length(tokens: &[Token]) -> usize {
    let parts = tokens.chunks_exact(2).take_while(|pair| pair[0].is_identifier() && pair[1].is("::")).count();
    if tokens.get(2 * parts).is_some_and(|star| star.is("*")) { 2 * parts } else { 0 }
}

/// Where `tokens` start with `template <`: each default with its `=`. Nothing uses them, and the grammar lacks many.
fn template_defaults(tokens: &[Token]) -> Vec<Range<usize>> {
    let mut defaults = Vec::new();
    let (mut angles, mut brackets, mut start) = (0usize, 0usize, None);
    for (index, token) in tokens.iter().enumerate().take(MAX_LOOKAHEAD) {
        match token.as_str() {
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets = brackets.saturating_sub(1),
            _ if brackets > 0 => {}
            ";" => break,
            "<" => angles += 1,
            "=" if angles == 1 => start = start.or(Some(index)),
            "," if angles == 1 => defaults.extend(start.take().map(|start| start..index)),
            ">" | ">>" if angles > token.text.len() => angles -= token.text.len(),
            ">" | ">>" => {
                defaults.extend(start.map(|start| start..index));
                return defaults;
            }
            _ => {}
        }
    }
    Vec::new()
}

/// Where the `>>>` before a launch's arguments starts, and how many tokens it is.
fn launch_end(tokens: &[Token]) -> Option<(usize, usize)> {
    (2..tokens.len().min(MAX_LOOKAHEAD)).find_map(|start| {
        let mut texts = tokens.iter().skip(start).map(Token::as_str);
        match [(); 4].map(|()| texts.next().unwrap_or_default()) {
            [">>", ">", "(", _] | [">", ">>", "(", _] => Some((start, 2)),
            [">", ">", ">", "("] => Some((start, 3)),
            _ => None,
        }
    })
}
