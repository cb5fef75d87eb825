//! `fpm.toml`, with the place of every value.

use forelink_model::{BuildFault, FilePath, Reader, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::traced::Traced;

#[derive(Clone)]
pub struct Node {
    /// For a table, its header.
    pub span: Span,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Text(Traced),
    Switch(bool),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
    Other,
}

/// What could be read of the file, and its first syntax error.
pub fn read(file: FilePath, reader: &Reader) -> Option<(Node, Option<BuildFault>)> {
    let text = reader.read(file).ok()?;
    let (table, errors) = DeTable::parse_recoverable(text.as_str());

    let fault = errors.first().map(|error| BuildFault::Syntax {
        span: Span::new(file, error.span().unwrap_or_default()),
        message: error.message().to_owned(),
        toolchain_says: "<ERROR> *cmd_build* Package error: …".to_owned(),
        repair: None,
    });
    let top = Spanned::new(0..0, DeValue::Table(table.into_inner()));
    Some((convert(&top, file, text.as_str()), fault))
}

fn convert(parsed: &Spanned<DeValue>, file: FilePath, text: &str) -> Node {
    let span = Span::new(file, parsed.span());
    let value = match parsed.get_ref() {
        DeValue::String(value) => {
            let inner = parsed.span().start + 1..parsed.span().end.saturating_sub(1);
            let is_as_written = text.get(inner.clone()) == Some(value);
            Value::Text(if is_as_written {
                Traced::written(value, Span::new(file, inner))
            } else {
                Traced::computed(&**value, span)
            })
        }
        DeValue::Boolean(value) => Value::Switch(*value),
        DeValue::Array(items) => Value::List(items.iter().map(|item| convert(item, file, text)).collect()),
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table
                .iter()
                .map(|(key, value)| (key.get_ref().to_string(), convert(value, file, text)))
                .collect();
            entries.sort_by_key(|(_, node)| node.span);
            Value::Table(entries)
        }
        _ => Value::Other,
    };
    Node { span, value }
}

impl Node {
    /// The value under keys such as `build.link`.
    pub fn get(&self, keys: &str) -> Option<&Self> {
        keys.split('.').try_fold(self, |node, key| {
            node.entries().iter().find(|(own, _)| own == key).map(|(_, value)| value)
        })
    }

    pub fn entries(&self) -> &[(String, Self)] {
        match &self.value {
            Value::Table(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list. Any other value is its own only item.
    pub fn as_list(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn items(&self, keys: &str) -> &[Self] {
        self.get(keys).map_or(&[], Self::as_list)
    }

    pub fn texts(&self, keys: &str) -> Vec<Traced> {
        let text = |item: &Self| match &item.value {
            Value::Text(text) => Some(text.clone()),
            _ => None,
        };
        self.items(keys).iter().filter_map(text).collect()
    }

    pub fn text_or(&self, keys: &str, usual: &str) -> String {
        self.texts(keys).first().map_or(usual, Traced::as_str).to_owned()
    }

    pub fn switch(&self, keys: &str) -> Option<bool> {
        match self.get(keys)?.value {
            Value::Switch(is_on) => Some(is_on),
            _ => None,
        }
    }
}
