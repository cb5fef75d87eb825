//! Python's values.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use super::Function;
use crate::fypp::Outcome;

/// How many values one comparison or printing may visit. A list may hold itself.
const MAX_VISITS: usize = 20_000;

#[derive(Clone)]
pub enum Value {
    None,
    Truth(bool),
    Integer(i64),
    Real(f64),
    Text(Rc<str>),
    List(Rc<RefCell<Vec<Value>>>),
    Tuple(Rc<[Value]>),
    Dictionary(Rc<RefCell<Vec<(Value, Value)>>>),
    Function(Rc<Function>),
    Builtin(Rc<str>),
    /// A variable whose `-D` is only assumed. Any use of it ends the evaluation.
    InDoubt,
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::List(Rc::new(RefCell::new(items)))
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Truth(_) | Self::Integer(_) | Self::Real(_) => self.real() != Some(0.0),
            _ => self.length() != Some(0),
        }
    }

    pub fn length(&self) -> Option<usize> {
        Some(match self {
            Self::Text(text) => text.chars().count(),
            Self::List(items) => items.borrow().len(),
            Self::Tuple(items) => items.len(),
            Self::Dictionary(entries) => entries.borrow().len(),
            _ => return None,
        })
    }

    pub fn integer(&self) -> Outcome<i64> {
        match *self {
            Self::Integer(number) => Ok(number),
            Self::Truth(truth) => Ok(truth.into()),
            _ => Err("a whole number is expected".into()),
        }
    }

    pub fn real(&self) -> Option<f64> {
        match *self {
            Self::Real(number) => Some(number),
            _ => self.integer().ok().map(|number| number as f64),
        }
    }

    pub fn as_str(&self) -> Outcome<&str> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err("a string is expected".into()),
        }
    }

    /// What a loop over it gives.
    pub fn items(&self) -> Outcome<Vec<Self>> {
        Ok(match self {
            Self::Text(text) => text.chars().map(|it| Self::text(it.encode_utf8(&mut [0; 4]))).collect(),
            Self::List(items) => items.borrow().clone(),
            Self::Tuple(items) => items.to_vec(),
            Self::Dictionary(entries) => entries.borrow().iter().map(|(key, _)| key.clone()).collect(),
            _ => return Err("a list is expected".into()),
        })
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    /// `None` where the two have no order.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        self.compare_within(other, &mut 0)
    }

    fn compare_within(&self, other: &Self, visits: &mut usize) -> Option<Ordering> {
        *visits = Some(*visits + 1).filter(|&visits| visits < MAX_VISITS)?;
        match (self, other) {
            (Self::None, Self::None) => Some(Ordering::Equal),
            (Self::Text(own), Self::Text(other)) => Some(own.cmp(other)),
            (Self::Builtin(own), Self::Builtin(other)) => Some(own.cmp(other)),
            (Self::List(_), Self::List(_)) | (Self::Tuple(_), Self::Tuple(_)) => {
                let (own, other) = (self.items().ok()?, other.items().ok()?);
                let mut orders = own.iter().zip(&other).map(|(own, other)| own.compare_within(other, visits));
                orders
                    .find(|&order| order != Some(Ordering::Equal))
                    .unwrap_or(Some(own.len().cmp(&other.len())))
            }
            _ => self.real()?.partial_cmp(&other.real()?),
        }
    }

    /// As `str` gives it.
    pub fn shown(&self) -> Outcome<String> {
        match self {
            Self::Text(text) => Ok(text.to_string()),
            _ => self.written(),
        }
    }

    /// As `repr` gives it.
    pub fn written(&self) -> Outcome<String> {
        self.written_within(&mut 0)
    }

    fn written_within(&self, visits: &mut usize) -> Outcome<String> {
        *visits =
            Some(*visits + 1).filter(|&visits| visits < MAX_VISITS).ok_or("a list is too large to print")?;
        let mut joined = |items: &[Self]| -> Outcome<String> {
            Ok(items.iter().map(|it| it.written_within(visits)).collect::<Outcome<Vec<_>>>()?.join(", "))
        };
        Ok(match self {
            Self::None => "None".into(),
            Self::Truth(truth) => if *truth { "True" } else { "False" }.into(),
            Self::Integer(number) => number.to_string(),
            Self::Real(number) => format!("{number:?}"),
            Self::Text(text) if text.contains('\'') => format!("{text:?}"),
            Self::Text(text) => format!("'{text}'"),
            Self::List(items) => format!("[{}]", joined(&items.borrow())?),
            Self::Tuple(items) => format!("({}{})", joined(items)?, if items.len() == 1 { "," } else { "" }),
            _ => return Err("this kind of value is not printed".into()),
        })
    }
}
