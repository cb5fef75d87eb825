//! Arithmetic, comparisons and subscripts.

use super::{MAX_ITEMS, Value, allow_text, formatting};
use crate::fypp::Outcome;

pub fn binary(operator: &str, left: &Value, right: &Value) -> Outcome<Value> {
    Ok(match (operator, left, right) {
        ("+", Value::Text(left), Value::Text(right)) => Value::text(&format!("{left}{right}")),
        ("+", Value::List(_), Value::List(_)) | ("+", Value::Tuple(_), Value::Tuple(_)) => {
            like(left, [left.items()?, right.items()?].concat())?
        }
        ("%", Value::Text(template), _) => Value::text(&formatting::percent(template, right)?),
        ("*", _, _) if left.length().is_some() => repeated(left, right.integer()?)?,
        ("*", _, _) if right.length().is_some() => repeated(right, left.integer()?)?,
        _ => arithmetic(operator, left, right)
            .ok_or_else(|| format!("`{operator}` cannot take these values"))?,
    })
}

fn arithmetic(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    if let (Ok(left), Ok(right), false) = (left.integer(), right.integer(), operator == "/") {
        // Python rounds down, where Rust rounds towards zero.
        let remainder = || left.checked_rem(right)?.checked_add(right)?.checked_rem(right);
        return Some(Value::Integer(match operator {
            "+" => left.checked_add(right)?,
            "-" => left.checked_sub(right)?,
            "*" => left.checked_mul(right)?,
            "%" => remainder()?,
            "//" => left.checked_sub(remainder()?)?.checked_div(right)?,
            _ => left.checked_pow(right.try_into().ok()?)?,
        }));
    }

    let (left, right) = (left.real()?, right.real()?);
    Some(Value::Real(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" if right != 0.0 => left / right,
        "**" => left.powf(right),
        _ => return None,
    }))
}

fn repeated(value: &Value, times: i64) -> Outcome<Value> {
    let times = usize::try_from(times).unwrap_or(0);
    if let Value::Text(text) = value {
        allow_text(text.len().saturating_mul(times))?;
        return Ok(Value::text(&text.repeat(times)));
    }
    let items = value.items()?;
    let count = Some(items.len().saturating_mul(times))
        .filter(|&count| count <= MAX_ITEMS)
        .ok_or("a list is too long")?;
    like(value, items.iter().cycle().take(count).cloned().collect())
}

/// A string, list or tuple, as `model` is.
fn like(model: &Value, items: Vec<Value>) -> Outcome<Value> {
    Ok(match model {
        Value::Text(_) => Value::text(&items.iter().map(Value::as_str).collect::<Outcome<String>>()?),
        Value::Tuple(_) => Value::Tuple(items.into()),
        _ => Value::list(items),
    })
}

pub fn holds(operator: &str, left: &Value, right: &Value) -> Outcome<bool> {
    let order = || left.compare(right).ok_or("these values have no order");
    Ok(match (operator, right) {
        ("==", _) => left.equals(right),
        ("!=", _) => !left.equals(right),
        ("in", Value::Text(text)) => text.contains(left.as_str()?),
        ("in", _) => right.items()?.iter().any(|item| item.equals(left)),
        ("not in", _) => !holds("in", left, right)?,
        ("<", _) => order()?.is_lt(),
        ("<=", _) => order()?.is_le(),
        (">", _) => order()?.is_gt(),
        _ => order()?.is_ge(),
    })
}

pub fn index(value: &Value, key: &Value) -> Outcome<Value> {
    let place = || {
        let index = key.integer().ok()?;
        usize::try_from(if index < 0 { index + value.length()? as i64 } else { index }).ok()
    };
    let found = match value {
        Value::Dictionary(entries) => {
            entries.borrow().iter().rfind(|(own, _)| own.equals(key)).map(|(_, it)| it.clone())
        }
        Value::List(items) => place().and_then(|place| items.borrow().get(place).cloned()),
        _ => place().and_then(|place| value.items().ok()?.into_iter().nth(place)),
    };
    found.ok_or_else(|| "a subscript finds nothing".into())
}

pub fn slice(value: &Value, [start, end, step]: &[Value; 3]) -> Outcome<Value> {
    let number =
        |bound: &Value| if matches!(bound, Value::None) { Ok(None) } else { bound.integer().map(Some) };
    let (items, step) = (value.items()?, number(step)?.unwrap_or(1));
    let length = items.len() as i64;

    let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
    let place =
        |index: i64| if index < 0 { index + length } else { index }.clamp(first.min(last), first.max(last));
    let places = range(number(start)?.map_or(first, place), number(end)?.map_or(last, place), step)?;
    like(value, places.into_iter().filter_map(|place| items.get(place as usize).cloned()).collect())
}

pub fn range(start: i64, end: i64, step: i64) -> Outcome<Vec<i64>> {
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let within = numbers.take_while(|&number| if step < 0 { number > end } else { number < end });
    let numbers: Vec<_> = within.take(MAX_ITEMS + 1).collect();
    if numbers.len() > MAX_ITEMS { Err("a range is too long".into()) } else { Ok(numbers) }
}
