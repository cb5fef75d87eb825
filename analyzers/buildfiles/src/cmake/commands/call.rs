//! A command's expanded arguments.

use forelink_model::{Doubt, Name, Span};

use crate::cmake::language::values;
use crate::traced::{Traced, graver};

pub struct Call {
    pub name: Name,
    pub span: Span,
    pub arguments: Vec<Traced>,
    /// Set where an argument that vanished may have a value after all.
    pub doubt: Option<Doubt>,
    /// Marks for what those arguments may be.
    pub passed_over: Traced,
}

/// Arguments, cut at keywords.
pub struct Sections<'c> {
    /// Those before the first keyword.
    pub leading: &'c [Traced],
    pub all: Vec<(&'c str, &'c [Traced])>,
}

impl Call {
    /// Empty past the end, as are [`Call::at`] and [`Call::from`].
    pub fn text(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", Traced::as_str)
    }

    pub fn at(&self, index: usize) -> Traced {
        self.arguments.get(index).cloned().unwrap_or_default()
    }

    pub fn from(&self, index: usize) -> &[Traced] {
        self.arguments.get(index..).unwrap_or_default()
    }

    /// An argument that must be there.
    pub fn needed(&self, index: usize) -> Option<&str> {
        self.arguments.get(index).map(Traced::as_str)
    }

    pub fn last(&self) -> Option<&str> {
        self.arguments.last().map(Traced::as_str)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.arguments.iter().any(|argument| argument.as_str() == keyword)
    }

    /// The argument that follows a keyword.
    pub fn after(&self, keyword: &str) -> Option<&Traced> {
        self.arguments.iter().skip_while(|argument| argument.as_str() != keyword).nth(1)
    }

    /// The gravest doubt about any argument.
    pub fn doubt(&self) -> Option<Doubt> {
        self.arguments
            .iter()
            .fold(self.doubt.clone(), |worst, it| graver(worst.as_ref(), it.doubt().as_ref()))
    }

    /// A result that depends on all arguments.
    pub fn derive(&self, text: impl Into<String>) -> Traced {
        Traced::computed(text, self.span).doubted(self.doubt().as_ref())
    }

    /// Some of the arguments as a list, which keeps the doubt about those that vanished.
    pub fn list<T: std::borrow::Borrow<Traced>>(&self, items: impl IntoIterator<Item = T>) -> Traced {
        let mut list = values::list(items);
        list.push(&self.passed_over);
        list
    }

    pub fn sections(&self, from: usize, keywords: &[&str]) -> Sections<'_> {
        Sections::of(self.from(from), keywords)
    }
}

impl<'c> Sections<'c> {
    pub fn of(arguments: &'c [Traced], keywords: &[&str]) -> Self {
        let is_keyword = |argument: &Traced| keywords.contains(&argument.as_str());
        let mut parts = arguments.split(is_keyword);
        let leading = parts.next().unwrap_or_default();
        Self {
            leading,
            all: arguments.iter().filter(|it| is_keyword(it)).map(Traced::as_str).zip(parts).collect(),
        }
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.each(keyword).next().is_some()
    }

    /// The values after each use of a keyword.
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'c [Traced]> {
        self.all.iter().filter(move |(own, _)| *own == keyword).map(|&(_, values)| values)
    }

    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &'c Traced> {
        self.each(keyword).flatten()
    }

    pub fn first(&self, keyword: &str) -> Option<&'c Traced> {
        self.values(keyword).next()
    }
}

/// Keywords, written as one string.
pub fn keywords(spaced: &str) -> Vec<&str> {
    spaced.split_ascii_whitespace().collect()
}
