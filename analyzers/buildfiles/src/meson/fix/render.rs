//! The edits that carry out changes.

use forelink_model::{Edit, Reader, Span};
use indexmap::IndexMap;

use super::{Change, Writer};
use crate::meson::language::syntax::{Call, Expression, Node};
use crate::targets::{WrittenList, in_order};

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

pub fn arguments_of(call: &Call) -> WrittenList {
    let positional = call.positional.iter().map(|argument| argument.span);
    WrittenList {
        span: call.span,
        items: positional.chain(call.keywords.iter().map(|keyword| keyword.span)).collect(),
    }
}

/// The items of an array, or the arguments of a function.
pub fn list_of(expression: &Expression) -> Option<WrittenList> {
    match &expression.node {
        Node::List(items) => {
            Some(WrittenList { span: expression.span, items: items.iter().map(|it| it.span).collect() })
        }
        Node::Function(call) => Some(arguments_of(call)),
        _ => None,
    }
}

/// A keyword goes last, and anything else after the last positional argument.
pub fn add_argument(call: &Call, text: &str, reader: &Reader) -> Option<Edit> {
    match call.positional.last().filter(|_| text.starts_with('\'')) {
        Some(last) if matches!(last.node, Node::List(_)) => list_of(last)?.append(&[text], reader),
        Some(last) => arguments_of(call).insert_after(last.span, &[text], reader),
        None => arguments_of(call).append(&[text], reader),
    }
}

impl Writer<'_> {
    pub(super) fn render(&self, changes: &[Change]) -> Option<Vec<Edit>> {
        // Several targets may come from one call, in a loop.
        let mut keywords: IndexMap<(Span, &str), (&Call, Vec<&str>)> = IndexMap::new();
        let mut insertions: IndexMap<_, Vec<&str>> = IndexMap::new();
        let mut removals: IndexMap<_, Vec<Span>> = IndexMap::new();
        let mut edits = Vec::new();

        for change in changes {
            match change {
                Change::AddTo { target, keyword, item } => {
                    let call = &self.project.targets[*target].call;
                    let (_, items) = keywords.entry((call.span, keyword)).or_insert((call, Vec::new()));
                    if !items.contains(&item.as_str()) {
                        items.push(item);
                    }
                }
                Change::Set { target, keyword, value } => {
                    let call = &self.project.targets[*target].call;
                    edits.push(match call.keyword(keyword) {
                        Some(given) => Edit::replace(given.value.span, value),
                        None => add_argument(call, &format!("{keyword}: {value}"), self.reader)?,
                    });
                }
                Change::Insert { list, after, item } => {
                    insertions.entry((list, after)).or_default().push(item)
                }
                Change::Remove { list, item } => removals.entry(list).or_default().push(*item),
                Change::Edit(edit) => edits.push(edit.clone()),
            }
        }

        for ((_, keyword), (call, items)) in keywords {
            edits.extend(self.add_to_keyword(call, keyword, &items)?);
        }
        for ((list, after), items) in insertions {
            edits.push(match after {
                Some(item) => list.insert_after(*item, &items, self.reader)?,
                None => list.append(&items, self.reader)?,
            });
        }
        for (list, items) in removals {
            edits.extend(list.remove(&items, self.reader)?);
        }
        Some(in_order(edits))
    }

    fn add_to_keyword(&self, call: &Call, keyword: &str, items: &[&str]) -> Option<Vec<Edit>> {
        let joined = items.join(", ");
        let Some(given) = call.keyword(keyword).map(|given| &given.value) else {
            let is_one = items.len() == 1 && !joined.contains("', '");
            let value = if is_one { joined } else { format!("[{joined}]") };
            return Some(vec![add_argument(call, &format!("{keyword}: {value}"), self.reader)?]);
        };

        Some(match given.node {
            Node::List(_) => vec![list_of(given)?.append(items, self.reader)?],
            // Meson flattens a list within a list, whatever the old value is.
            _ => vec![Edit::before(given.span, "["), Edit::after(given.span, format!(", {joined}]"))],
        })
    }
}
