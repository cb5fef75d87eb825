//! Preprocessing tokens.

use std::cell::Cell;
use std::hash::BuildHasher;

use forelink_model::{FilePath, Name, Span};
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Identifier,
    Number,
    String,
    Character,
    Punctuator,
    /// A whole `#pragma`, whose text is its words with a space between each two.
    Pragma,
    /// Within the expander only: the replacement of the innermost macro ends here.
    EndOfMacro,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub text: Name,
    /// Where it stands or, for a token from a macro's body, the outermost macro's use.
    pub span: Span,
    /// The outermost macro that it came through, from its body or as an argument.
    pub maker: Option<Name>,
    pub kind: Kind,
    pub after_space: bool,
    /// The assumption by which it is here, or is what it is.
    pub premise: Option<Name>,
    /// It named a macro within that macro's own replacement, and is never expanded.
    pub painted: bool,
}

impl Token {
    pub fn as_str(&self) -> &'static str {
        self.text.as_str()
    }

    pub fn is(&self, text: &str) -> bool {
        self.as_str() == text
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == Kind::Identifier
    }

    /// Whether it is spelt as macros usually are.
    pub fn is_in_capitals(&self) -> bool {
        self.is_identifier() && is_in_capitals(self.text)
    }

    /// Another token in this one's place.
    pub fn replaced(self, kind: Kind, text: &str) -> Self {
        Self { kind, text: Name::from(text), painted: false, ..self }
    }

    /// A string literal without its prefix and quotes.
    pub fn unquoted(&self) -> &'static str {
        let inner = self.as_str().split_once(['"', '\'']).map_or("", |(_, inner)| inner);
        inner.strip_suffix(['"', '\'']).unwrap_or(inner)
    }
}

/// The tokens' text, with a space where they had any.
pub fn spelling(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(token.as_str());
    }
    text
}

pub fn is_in_capitals(name: Name) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub fn is_identifier_byte(byte: u8) -> bool {
    const IDENTIFIER_BYTES: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte = 0;
        while byte < 128u8 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    IDENTIFIER_BYTES[usize::from(byte)]
}

const RECENT_NAMES: usize = 8192;

thread_local! {
    /// Most tokens repeat a recent one, and this spares them the interner's lock.
    static RECENT: [Cell<Option<Name>>; RECENT_NAMES] = const { [const { Cell::new(None) }; RECENT_NAMES] };
}

/// A place in a text. It is cheap to copy, which is how to look ahead.
#[derive(Clone, Copy)]
pub struct Lexer<'t> {
    pub text: &'t str,
    pub file: FilePath,
    pub offset: usize,
    /// As cpp reads Fortran: `//` is no comment, a comment is no space, and a number is only its digits.
    pub traditional: bool,
}

impl<'t> Lexer<'t> {
    pub fn new(file: FilePath, text: &'t str, traditional: bool) -> Self {
        Self { text, file, offset: 0, traditional }
    }

    pub fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.offset + ahead).copied()
    }

    pub fn rest(&self) -> &'t str {
        self.text.get(self.offset..).unwrap_or_default()
    }

    pub fn at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// The next token of this line. At the line's end it gives `None` and stays there.
    pub fn on_line(&mut self) -> Option<Token> {
        let after_space = self.skip_blanks();
        let start = self.offset;
        let kind = match self.byte(0).filter(|&byte| byte != b'\n')? {
            b'0'..=b'9' => self.number(),
            b'.' if !self.traditional && self.byte(1).is_some_and(|byte| byte.is_ascii_digit()) => {
                self.number()
            }
            quote @ (b'"' | b'\'') => self.quoted(quote),
            byte if is_identifier_byte(byte) => self.word(),
            _ => self.punctuator(),
        };
        let text = intern(self.text.get(start..self.offset).unwrap_or_default());
        let span = Span::new(self.file, start..self.offset);
        Some(Token { text, span, maker: None, kind, after_space, premise: None, painted: false })
    }

    pub fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| self.on_line()).collect()
    }

    /// Moves to the start of the next line, without making tokens.
    pub fn next_line(&mut self) {
        while let Some(byte) = self.byte(0) {
            match byte {
                b'\n' => {
                    self.offset += 1;
                    return;
                }
                b'"' | b'\'' => drop(self.quoted(byte)),
                b'/' | b'\\' if self.skip_comment() || self.skip_splice() => {}
                _ => self.offset += 1,
            }
        }
    }

    /// At the start of a line: takes the `#` of a directive, if there is one.
    pub fn take_hash(&mut self) -> bool {
        let mut ahead = *self;
        ahead.skip_blanks();
        // In column 6 of fixed form, `#` marks a continuation line.
        let found = ahead.byte(0) == Some(b'#') && !(self.traditional && ahead.offset - self.offset == 5);
        if found {
            self.offset = ahead.offset + 1;
        }
        found
    }

    /// From within a line: moves past the name of the next directive, and gives it.
    pub fn next_directive(&mut self) -> Option<Token> {
        while !self.at_end() {
            self.next_line();
            if self.take_hash()
                && let Some(name) = self.on_line()
            {
                return Some(name);
            }
        }
        None
    }

    /// Whether there was any space.
    pub fn skip_blanks(&mut self) -> bool {
        let mut spaced = false;
        loop {
            match self.byte(0) {
                Some(b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0x1a) => {
                    self.offset += 1;
                    spaced = true;
                }
                Some(b'/') if self.skip_comment() => spaced |= !self.traditional,
                Some(b'\\') if self.skip_splice() => {}
                _ => return spaced,
            }
        }
    }

    /// Skips a backslash that ends a line. GCC allows spaces after it.
    pub fn skip_splice(&mut self) -> bool {
        let after = self.rest().strip_prefix('\\').map(|rest| rest.trim_start_matches([' ', '\t']));
        let next = after.and_then(|rest| rest.strip_prefix('\n'));
        next.inspect(|next| self.offset = self.text.len() - next.len()).is_some()
    }

    pub fn skip_comment(&mut self) -> bool {
        let rest = self.text.as_bytes().get(self.offset..).unwrap_or_default();
        let length = match rest {
            [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").map_or(rest.len(), |end| end + 4),
            [b'/', b'/', ..] if !self.traditional => memchr::memchr_iter(b'\n', rest)
                .find(|&end| rest.get(end - 1) != Some(&b'\\'))
                .unwrap_or(rest.len()),
            _ => return false,
        };
        self.offset += length;
        true
    }

    /// A literal that is never closed ends with its line.
    pub fn quoted(&mut self, quote: u8) -> Kind {
        self.offset += 1;
        while let Some(byte) = self.byte(0).filter(|&byte| byte != b'\n') {
            self.offset = (self.offset + if byte == b'\\' { 2 } else { 1 }).min(self.text.len());
            if byte == quote {
                break;
            }
        }
        if quote == b'"' { Kind::String } else { Kind::Character }
    }

    pub fn skip_identifier(&mut self) {
        loop {
            let rest = self.text.as_bytes().get(self.offset..).unwrap_or_default();
            self.offset += rest.iter().take_while(|&&byte| is_identifier_byte(byte)).count();
            let splice = self.byte(0) == Some(b'\\') && self.byte(1) == Some(b'\n');
            if !(splice && self.byte(2).is_some_and(is_identifier_byte)) {
                return;
            }
            self.offset += 2;
        }
    }

    fn word(&mut self) -> Kind {
        let start = self.offset;
        self.skip_identifier();
        let Some(quote @ (b'"' | b'\'')) = self.byte(0).filter(|_| !self.traditional) else {
            return Kind::Identifier;
        };
        match self.text.get(start..self.offset) {
            Some("L" | "u" | "U" | "u8") => self.quoted(quote),
            Some("R" | "LR" | "uR" | "UR" | "u8R") if quote == b'"' => self.raw_string(),
            _ => Kind::Identifier,
        }
    }

    fn raw_string(&mut self) -> Kind {
        const MAX_DELIMITER: usize = 16;
        let rest = self.rest();
        let open = rest.bytes().take(MAX_DELIMITER + 2).position(|byte| byte == b'(');
        let Some(delimiter) = open.and_then(|open| rest.get(1..open)) else { return self.quoted(b'"') };
        let close = format!("){delimiter}\"");
        self.offset += rest.find(&close).map_or(rest.len(), |end| end + close.len());
        Kind::String
    }

    fn number(&mut self) -> Kind {
        let mut previous = 0;
        while let Some(byte) = self.byte(0) {
            let continues = match byte {
                _ if self.traditional => is_identifier_byte(byte),
                b'+' | b'-' => matches!(previous, b'e' | b'E' | b'p' | b'P'),
                b'\'' => self.byte(1).is_some_and(|next| next.is_ascii_alphanumeric()),
                _ => byte == b'.' || is_identifier_byte(byte),
            };
            if !continues {
                break;
            }
            previous = byte;
            self.offset += 1;
        }
        Kind::Number
    }

    fn punctuator(&mut self) -> Kind {
        self.offset += match self.rest().as_bytes() {
            [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
            [b'-', b'>', b'*', ..] | [b'<', b'=', b'>', ..] => 3,
            [b'-', b'>', ..] | [b'.', b'*', ..] => 2,
            [first @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|' | b':' | b'#'), second, ..]
                if first == second =>
            {
                2
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => {
                2
            }
            _ => 1,
        };
        Kind::Punctuator
    }
}

fn intern(text: &str) -> Name {
    RECENT.with(|recent| {
        let slot = &recent[FxBuildHasher.hash_one(text.as_bytes()) as usize % RECENT_NAMES];
        let name = match slot.get() {
            Some(name) if name.as_str() == text => name,
            _ if text.contains('\\') => Name::from(&text.replace("\\\n", "")),
            _ => Name::from(text),
        };
        slot.set(Some(name));
        name
    })
}
