//! `math(EXPR)`, and the comparison of versions.

use std::cmp::Ordering;

use crate::operators;

const MAX_DEPTH: usize = 100;

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

pub fn evaluate(expression: &str) -> Option<i64> {
    let mut rest = expression;
    binary(&mut rest, 0, 0).filter(|_| rest.trim().is_empty())
}

fn binary(rest: &mut &str, level: usize, depth: usize) -> Option<i64> {
    let Some(operators) = LEVELS.get(level) else { return unary(rest, depth) };
    let mut value = binary(rest, level + 1, depth)?;
    while let Some(&operator) = operators.iter().find(|operator| eat(rest, operator)) {
        let right = binary(rest, level + 1, depth)?;
        value = operators::apply(operator, value, right)?;
    }
    Some(value)
}

fn unary(rest: &mut &str, depth: usize) -> Option<i64> {
    if depth > MAX_DEPTH {
        return None;
    }

    match ["(", "-", "+", "~"].into_iter().find(|sign| eat(rest, sign)) {
        Some("(") => binary(rest, 0, depth + 1).filter(|_| eat(rest, ")")),
        Some("-") => unary(rest, depth + 1).map(i64::wrapping_neg),
        Some("+") => unary(rest, depth + 1),
        Some(_) => unary(rest, depth + 1).map(|value| !value),
        None => {
            let radix = if eat(rest, "0x") || eat(rest, "0X") { 16 } else { 10 };
            let (digits, after) =
                rest.split_at(rest.find(|it: char| !it.is_digit(radix)).unwrap_or(rest.len()));
            *rest = after;
            i64::from_str_radix(digits, radix).ok()
        }
    }
}

fn eat(rest: &mut &str, token: &str) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(token).map(|after| *rest = after).is_some()
}

/// Compares dotted numbers. A missing part is 0, and a part with a suffix is the last one.
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    let parts = |version: &str| {
        let numeric = version.split(|it: char| !it.is_ascii_digit() && it != '.').next().unwrap_or_default();
        let mut parts: Vec<u64> = numeric.split('.').map(|part| part.parse().unwrap_or(0)).collect();
        while parts.pop_if(|part| *part == 0).is_some() {}
        parts
    };
    parts(left).cmp(&parts(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_c_precedence() {
        assert_eq!(evaluate("1 + 2 * (3 - -1) << 1 | 0x1"), Some(19));
        assert_eq!(evaluate("1 / 0"), None);
        assert_eq!(evaluate("1 +"), None);
    }

    #[test]
    fn versions_compare_by_number() {
        assert_eq!(compare_versions("3.10", "3.9.7"), Ordering::Greater);
        assert_eq!(compare_versions("12.0.0-rc1", "12"), Ordering::Equal);
    }
}
