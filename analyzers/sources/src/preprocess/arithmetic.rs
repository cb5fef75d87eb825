//! Integer constant expressions, as `#if` computes them.

use forelink_model::Name;

use super::lexer::{Kind, Token};
use super::run::MAX_NESTING;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub number: i64,
    pub unsigned: bool,
    pub premise: Option<Name>,
}

impl Value {
    pub fn signed(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    /// An integer or character literal.
    pub fn of_literal(token: &Token) -> Option<Self> {
        let value = match token.kind {
            Kind::Number => integer(token.as_str())?,
            Kind::Character => Self::signed(character(token.unquoted())?),
            _ => return None,
        };
        Some(Self { premise: token.premise, ..value })
    }

    pub fn unary(self, operator: &str) -> Option<Self> {
        Some(match operator {
            "+" => self,
            "-" => Self { number: self.number.wrapping_neg(), ..self },
            "~" | "compl" => Self { number: !self.number, ..self },
            "!" | "not" => Self { number: i64::from(self.number == 0), unsigned: false, ..self },
            _ => return None,
        })
    }

    /// Division by zero gives zero: it is legal on the side of `&&` that is not evaluated.
    pub fn binary(self, operator: &str, other: Self) -> Option<Self> {
        let (left, right) = (self.number, other.number);
        let unsigned = self.unsigned || other.unsigned;
        let premise = self.premise.or(other.premise);
        let order = if unsigned { (left as u64).cmp(&(right as u64)) } else { left.cmp(&right) };
        let truth = |holds: bool| Some(Self { number: i64::from(holds), unsigned: false, premise });
        let settled_by = |decisive: bool| {
            [self, other].iter().any(|side| side.premise.is_none() && (side.number != 0) == decisive)
        };

        let number = match operator {
            "&&" | "and" if settled_by(false) => return Some(Self::signed(0)),
            "||" | "or" if settled_by(true) => return Some(Self::signed(1)),
            "&&" | "and" => return truth(left != 0 && right != 0),
            "||" | "or" => return truth(left != 0 || right != 0),
            "==" => return truth(order.is_eq()),
            "!=" | "not_eq" => return truth(order.is_ne()),
            "<" => return truth(order.is_lt()),
            "<=" => return truth(order.is_le()),
            ">" => return truth(order.is_gt()),
            ">=" => return truth(order.is_ge()),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" if unsigned => (left as u64).checked_div(right as u64).unwrap_or(0) as i64,
            "%" if unsigned => (left as u64).checked_rem(right as u64).unwrap_or(0) as i64,
            "/" => left.checked_div(right).unwrap_or(0),
            "%" => left.checked_rem(right).unwrap_or(0),
            "<<" => left.wrapping_shl(right as u32),
            ">>" if self.unsigned => (left as u64).wrapping_shr(right as u32) as i64,
            ">>" => left.wrapping_shr(right as u32),
            "&" | "bitand" => left & right,
            "|" | "bitor" => left | right,
            "^" | "xor" => left ^ right,
            "," => right,
            _ => return None,
        };
        let unsigned = if matches!(operator, "<<" | ">>") { self.unsigned } else { unsigned };
        Some(Self { number, unsigned, premise })
    }
}

fn integer(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let number = match (digits.strip_prefix("0x"), digits.strip_prefix("0b")) {
        (Some(hexadecimal), _) => u64::from_str_radix(hexadecimal, 16),
        (_, Some(binary)) => u64::from_str_radix(binary, 2),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let number = number.ok()? as i64;
    Some(Value { number, unsigned: number < 0 || text.contains('u'), premise: None })
}

fn character(text: &str) -> Option<i64> {
    let Some(escape) = text.strip_prefix('\\') else { return text.chars().next().map(|plain| plain as i64) };
    match escape.chars().next()? {
        'n' => Some(10),
        't' => Some(9),
        'r' => Some(13),
        'x' => i64::from_str_radix(escape.get(1..)?, 16).ok(),
        '0'..='7' => i64::from_str_radix(escape, 8).ok(),
        other => Some(other as i64),
    }
}

/// The value of literals and operators, or `None` where they make no expression.
pub fn evaluate(tokens: &[Token]) -> Option<Value> {
    let mut parser = Parser { rest: tokens };
    parser.expression(0, 0).filter(|_| parser.rest.is_empty())
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "," => 1,
        "?" => 2,
        "||" | "or" => 3,
        "&&" | "and" => 4,
        "|" | "bitor" => 5,
        "^" | "xor" => 6,
        "&" | "bitand" => 7,
        "==" | "!=" | "not_eq" => 8,
        "<" | "<=" | ">" | ">=" => 9,
        "<<" | ">>" => 10,
        "+" | "-" => 11,
        "*" | "/" | "%" => 12,
        _ => return None,
    })
}

/// Whether C++ spells an operator so.
pub fn is_operator_word(word: &str) -> bool {
    matches!(word, "not" | "compl") || precedence(word).is_some()
}

struct Parser<'t> {
    rest: &'t [Token],
}

impl Parser<'_> {
    fn expect(&mut self, text: &str) -> Option<()> {
        self.rest.split_off_first().filter(|token| token.is(text)).map(drop)
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8, depth: usize) -> Option<Value> {
        let mut left = self.operand(depth)?;
        while let Some(operator) = self.rest.first().map(Token::as_str)
            && let Some(level) = precedence(operator).filter(|&level| level > floor)
        {
            self.expect(operator)?;
            left = if operator == "?" {
                let yes = self.expression(0, depth + 1)?;
                self.expect(":")?;
                let no = self.expression(level - 1, depth + 1)?;
                let chosen = if left.number != 0 { yes } else { no };
                Value {
                    unsigned: yes.unsigned || no.unsigned,
                    premise: left.premise.or(chosen.premise),
                    ..chosen
                }
            } else {
                left.binary(operator, self.expression(level, depth + 1)?)?
            };
        }
        Some(left)
    }

    fn operand(&mut self, depth: usize) -> Option<Value> {
        let token = self.rest.split_off_first().filter(|_| depth < MAX_NESTING)?;
        match token.kind {
            Kind::Number | Kind::Character => Value::of_literal(token),
            _ if token.is("(") => self.expression(0, depth + 1).filter(|_| self.expect(")").is_some()),
            _ => self.operand(depth + 1)?.unary(token.as_str()),
        }
    }
}
