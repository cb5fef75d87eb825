//! Specifiers and attributes, read from the tokens, since many are hidden from the grammar.

use forelink_model::{Name, Span};

use super::mask::is_decorator;
use crate::cfamily::syntax::Traits;
use crate::preprocess::{Kind, Token, parenthesised};

#[derive(Clone, Copy, Default)]
pub struct Specifiers {
    pub traits: Traits,
    /// Set by `extern "C"` or `extern "C++"`.
    pub c_linkage: Option<bool>,
    pub label: Option<Name>,
    pub static_keyword: Option<Span>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_complex: bool,
}

impl Specifiers {
    pub fn read(&mut self, mut tokens: &[Token]) {
        while let [token, rest @ ..] = tokens {
            tokens = rest;
            match token.as_str() {
                word if is_decorator(word) => {
                    let Some((operand, after)) = parenthesised(rest) else { continue };
                    self.decorator(word, operand);
                    tokens = after;
                }
                "const" | "__const" => self.is_const = true,
                "volatile" => self.is_volatile = true,
                "_Complex" | "__complex__" | "complex" => self.is_complex = true,
                "static" => self.static_keyword = Some(token.span).filter(|_| token.maker.is_none()),
                "extern" => {
                    let language = rest.first().filter(|next| next.kind == Kind::String);
                    self.c_linkage = language.map(|name| name.unquoted() == "C").or(self.c_linkage);
                }
                _ => {}
            }
            self.traits |= keyword(token.as_str());
        }
    }

    fn decorator(&mut self, word: &str, operand: &[Token]) {
        if word.contains("asm") {
            let parts = operand.iter().filter(|token| token.kind == Kind::String).map(Token::unquoted);
            self.label = Some(Name::from(&parts.collect::<String>()));
        } else if word.contains("lign") {
            self.traits |= Traits::ODD_LAYOUT;
        } else if word.starts_with("__attribute") {
            operand.iter().for_each(|token| self.traits |= attribute(token.as_str().trim_matches('_')));
        }
    }
}

fn keyword(word: &str) -> Traits {
    match word {
        "static" => Traits::STATIC,
        "extern" => Traits::EXTERN,
        "inline" | "__inline" | "__inline__" => Traits::INLINE,
        "__forceinline__" => Traits::INLINE | Traits::ALWAYS_INLINE,
        "constexpr" | "consteval" => Traits::CONSTEXPR,
        "virtual" | "override" | "final" => Traits::VIRTUAL,
        "_Noreturn" | "noreturn" => Traits::NO_RETURN,
        "noexcept" | "throw" | "__THROW" => Traits::MAY_BE_NOEXCEPT,
        "thread_local" | "_Thread_local" | "__thread" => Traits::THREAD_LOCAL,
        "__global__" => Traits::KERNEL,
        "__device__" | "__constant__" | "__managed__" => Traits::DEVICE,
        "__shared__" => Traits::SHARED,
        "__host__" => Traits::HOST,
        _ => Traits::NONE,
    }
}

fn attribute(word: &str) -> Traits {
    match word {
        "weak" | "weakref" => Traits::WEAK,
        "alias" | "ifunc" => Traits::ALIAS,
        "always_inline" => Traits::ALWAYS_INLINE,
        "gnu_inline" => Traits::GNU_INLINE,
        "used" | "constructor" | "destructor" => Traits::USED,
        "noreturn" => Traits::NO_RETURN,
        "nothrow" => Traits::MAY_BE_NOEXCEPT,
        "packed" | "aligned" | "vector_size" | "mode" => Traits::ODD_LAYOUT,
        "\"hidden\"" | "\"internal\"" => Traits::HIDDEN,
        "\"protected\"" => Traits::HIDDEN | Traits::EXPORTED,
        "\"default\"" => Traits::EXPORTED,
        "global" => Traits::KERNEL,
        "device" | "constant" => Traits::DEVICE,
        "host" => Traits::HOST,
        _ => Traits::NONE,
    }
}

/// The type that some keywords make, as a demangler spells it. `None` where one of them is no keyword.
pub fn builtin_type(words: &[&str], is_complex: bool) -> Option<&'static str> {
    let count = |wanted: &str| words.iter().filter(|word| **word == wanted).count();
    let is_modifier =
        |word: &str| matches!(word, "signed" | "unsigned" | "long" | "short" | "const" | "volatile");
    let base = words.iter().copied().find(|word| !is_modifier(word)).unwrap_or("int");
    let signedness = |signed, unsigned| if count("unsigned") > 0 { unsigned } else { signed };
    Some(match (base, count("long")) {
        ("int", _) if count("short") > 0 => signedness("short", "unsigned short"),
        ("int", 0) => signedness("int", "unsigned int"),
        ("int", 1) => signedness("long", "unsigned long"),
        ("int", _) => signedness("long long", "unsigned long long"),
        ("char", _) if count("signed") > 0 => "signed char",
        ("char", _) => signedness("char", "unsigned char"),
        ("__int128", _) => signedness("__int128", "unsigned __int128"),
        ("float", _) if is_complex => "float _Complex",
        ("double", 0) if is_complex => "double _Complex",
        ("double", _) if is_complex => "long double _Complex",
        ("float", _) => "float",
        ("double", 0) => "double",
        ("double", _) => "long double",
        ("void", _) => "void",
        ("_Bool", _) => "bool",
        _ => return None,
    })
}
