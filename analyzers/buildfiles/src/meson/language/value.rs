//! Meson's values, each with what it rests on.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Doubt, Gap, Language, Name, Span};
use indexmap::IndexMap;

use crate::targets::TargetId;
use crate::traced::{NOT_WORKED_OUT, Traced};

/// How many other values one variable remembers. Past that it may hold anything.
const MAX_PASSED_OVER: usize = 128;

/// This many bytes of text count as one item.
const BYTES_PER_ITEM: usize = 16;

pub type Dictionary = IndexMap<String, Value>;

#[derive(Clone, Default)]
pub struct Value {
    pub data: Data,
    /// Set where it was chosen on an assumption.
    pub doubt: Option<Arc<Gap>>,
    /// What branches that were passed over would have added, or put in its place. Each has that doubt.
    pub passed_over: Rc<[Value]>,
    /// The variable that holds it.
    pub via: Option<Via>,
    /// How many items it holds in all, and how deep.
    pub size: usize,
    pub depth: usize,
}

#[derive(Clone, Copy)]
pub struct Via {
    pub variable: Name,
    pub used_at: Span,
    pub assigned_at: Option<Span>,
}

#[derive(Clone, Default)]
pub enum Data {
    #[default]
    Void,
    /// It may be any value.
    Unknown(Arc<Gap>),
    /// It turns every call that it is given to into nothing.
    Disabler,
    Bool(bool),
    Integer(i64),
    Text(Traced),
    List(Rc<Vec<Value>>),
    Dictionary(Rc<Dictionary>),
    /// A whole path.
    File(Traced),
    /// The outputs of a custom target or a generator.
    Outputs(Rc<[Traced]>),
    /// The flags of `include_directories()`.
    Includes(Rc<[Traced]>),
    Target(TargetId),
    /// Objects that were taken from a target.
    Objects(TargetId, Rc<[Traced]>),
    /// An index into the project's dependencies.
    Dependency(usize),
    /// An index into the project's packages.
    Subproject(usize),
    /// A subproject that was not configured.
    NotFound,
    Feature(Feature),
    Compiler(Language),
    Configuration(Rc<RefCell<Dictionary>>),
    /// Its command, unless it was not found.
    Program(Option<Traced>),
    /// What `run_command()` printed, and its status.
    Output(Traced, u8),
    /// Its program and its keywords.
    Generator(Rc<Dictionary>),
    Module(Name),
    Machine,
    Meson,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Enabled,
    Disabled,
    Auto,
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        let size = match &data {
            Data::Text(text) | Data::File(text) => text.len() / BYTES_PER_ITEM + text.runs().len(),
            Data::Outputs(items) | Data::Includes(items) | Data::Objects(_, items) => 1 + items.len(),
            _ => 1,
        };
        let mut value = Self { size, ..Self::default() };
        match &data {
            Data::List(items) => items.iter().for_each(|item| value.count(item)),
            Data::Dictionary(entries) | Data::Generator(entries) => {
                entries.values().for_each(|it| value.count(it))
            }
            _ => {}
        }
        Self { data, ..value }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Data::Bool(truth).into()
    }
}

impl From<Traced> for Value {
    fn from(text: Traced) -> Self {
        Data::Text(text).into()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<T: IntoIterator<Item = Self>>(items: T) -> Self {
        Data::List(Rc::new(items.into_iter().collect())).into()
    }
}

impl Value {
    pub fn plain(text: impl Into<String>) -> Self {
        Traced::outside(text).into()
    }

    pub fn integer(number: usize) -> Self {
        Data::Integer(number as i64).into()
    }

    fn count(&mut self, part: &Self) {
        self.size = self.size.saturating_add(part.size);
        self.depth = self.depth.max(part.depth + 1);
    }

    pub fn assuming(mut self, gap: Option<Arc<Gap>>) -> Self {
        self.doubt = self.doubt.or(gap);
        self
    }

    /// Why the real value may be another.
    pub fn uncertainty(&self) -> Option<Arc<Gap>> {
        let own = match &self.data {
            Data::Unknown(gap) => Some(gap.clone()),
            Data::Text(text) => text.doubt().map(|doubt| doubt.gap().clone()),
            _ => None,
        };
        own.or_else(|| self.doubt.clone()).or_else(|| self.passed_over.first()?.doubt.clone())
    }

    /// As [`Value::uncertainty`], for a question about all that it holds.
    pub fn deep_uncertainty(&self) -> Option<Arc<Gap>> {
        self.uncertainty().or_else(|| match &self.data {
            Data::List(items) => items.iter().find_map(Self::deep_uncertainty),
            Data::Dictionary(entries) => entries.values().find_map(Self::deep_uncertainty),
            _ => None,
        })
    }

    /// Notes that the real value may be `other`, or hold it too.
    pub fn pass_over(&mut self, mut other: Self, gap: &Arc<Gap>) {
        let mut added = std::mem::take(&mut other.passed_over).to_vec();
        if !matches!(other.data, Data::Void) {
            added.push(Self { doubt: Some(gap.clone()), ..other });
        }
        self.keep_passed_over(&added);
    }

    pub fn keep_passed_over(&mut self, added: &[Self]) {
        let Some(gap) = added.last().and_then(|last| last.doubt.clone()) else { return };
        let mut all = [&self.passed_over, added].concat();
        if all.len() > MAX_PASSED_OVER {
            all = vec![Self::from(Data::Unknown(gap.clone())).assuming(Some(gap))];
        }
        added.iter().for_each(|other| self.count(other));
        self.passed_over = all.into();
    }

    /// One of its items, with the doubt and the variable of the whole.
    pub fn part(&self, item: &Self) -> Self {
        Self { via: item.via.or(self.via), ..item.clone() }.assuming(self.doubt.clone())
    }

    /// The items of a list. Any other value is its own only item.
    pub fn items(&self) -> Vec<Self> {
        match &self.data {
            Data::List(items) => items.iter().map(|item| self.part(item)).collect(),
            Data::Void => Vec::new(),
            _ => vec![Self { passed_over: Rc::default(), ..self.clone() }],
        }
    }

    /// `+=` on a list.
    pub fn append(&mut self, more: &Self) {
        let items = more.items();
        items.iter().for_each(|item| self.count(item));
        if let Data::List(own) = &mut self.data {
            Rc::make_mut(own).extend(items);
        }
        self.keep_passed_over(&more.passed_over);
    }

    /// Its items at every depth, as a function takes them, with those that were passed over.
    pub fn flatten(&self) -> Vec<Item> {
        let mut items = Vec::new();
        self.flatten_into(false, &mut items);
        items
    }

    fn flatten_into(&self, is_passed_over: bool, items: &mut Vec<Item>) {
        match &self.data {
            Data::Void => {}
            Data::List(own) => {
                own.iter().for_each(|item| self.part(item).flatten_into(is_passed_over, items))
            }
            data => items.push(Item {
                data: data.clone(),
                doubt: self.doubt.clone(),
                is_passed_over,
                via: self.via,
            }),
        }
        self.passed_over.iter().for_each(|other| other.flatten_into(true, items));
    }

    /// Its items as words of a command.
    pub fn words(&self) -> Vec<Traced> {
        self.flatten().iter().filter_map(|item| Some(item.mark(item.text()?))).collect()
    }

    /// The texts among the items that it is taken to hold.
    pub fn texts(&self) -> Vec<Traced> {
        self.flatten().iter().filter(|item| !item.is_passed_over).filter_map(Item::text).collect()
    }

    pub fn as_str(&self) -> &str {
        match &self.data {
            Data::Text(text) | Data::File(text) => text.as_str(),
            _ => "",
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self.data {
            Data::Integer(number) => Some(number),
            _ => None,
        }
    }

    /// An unknown test is taken to have succeeded.
    pub fn is_true(&self) -> bool {
        matches!(self.data, Data::Bool(true) | Data::Unknown(_))
    }

    pub fn is_void(&self) -> bool {
        matches!(self.data, Data::Void)
    }

    /// As `format()` puts it into a string.
    pub fn shown(&self) -> Traced {
        match &self.data {
            Data::Text(text) | Data::File(text) => text.clone(),
            Data::Unknown(gap) => Traced::unknown(&gap.subject, gap.clone()),
            Data::Bool(truth) => Traced::outside(truth.to_string()),
            Data::Integer(number) => Traced::outside(number.to_string()),
            Data::List(items) => Traced::join(items.iter().map(Self::shown), ", ").affixed("[", "]"),
            _ => Traced::default(),
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Bool(own), Data::Bool(other)) => own == other,
            (Data::Integer(own), Data::Integer(other)) => own == other,
            (Data::Text(own), Data::Text(other)) | (Data::File(own), Data::File(other)) => {
                own.as_str() == other.as_str()
            }
            (Data::Target(own), Data::Target(other)) | (Data::Dependency(own), Data::Dependency(other)) => {
                own == other
            }
            (Data::List(own), Data::List(other)) => {
                own.len() == other.len() && own.iter().zip(other.iter()).all(|(own, other)| own.equals(other))
            }
            (Data::Dictionary(own), Data::Dictionary(other)) => {
                own.len() == other.len()
                    && own.iter().all(|(key, own)| other.get(key).is_some_and(|it| own.equals(it)))
            }
            _ => false,
        }
    }
}

/// One item of a flattened list.
#[derive(Clone)]
pub struct Item {
    pub data: Data,
    pub doubt: Option<Arc<Gap>>,
    pub is_passed_over: bool,
    pub via: Option<Via>,
}

impl Item {
    pub fn text(&self) -> Option<Traced> {
        match &self.data {
            Data::Text(text) | Data::File(text) | Data::Program(Some(text)) => Some(text.clone()),
            Data::Unknown(gap) => Some(Traced::unknown(&gap.subject, gap.clone())),
            _ => None,
        }
    }

    /// A word that this item brings, as sure as the item is. For one that was passed over, it is a mark.
    pub fn mark(&self, mut word: Traced) -> Traced {
        // A placeholder in the word already says which part its own gap leaves unknown.
        let doubt = self.doubt.clone().filter(|gap| self.is_passed_over || word.unknown_gap() != Some(gap));
        let doubt = doubt.map(Doubt::Assumed);
        match &doubt {
            Some(doubt)
                if self.is_passed_over && word.unknown_gap().is_some() && !word.as_str().starts_with('-') =>
            {
                Traced::passed_over(NOT_WORKED_OUT, doubt)
            }
            Some(doubt) if self.is_passed_over => word.into_passed_over(doubt),
            _ => {
                if let Some(via) = self.via.filter(|_| !word.is_empty()) {
                    word = word.through(via.variable, Some(via.used_at), via.assigned_at);
                }
                if word.is_empty() { word } else { word.doubted(doubt.as_ref()) }
            }
        }
    }
}
