//! `$name`, and all that `${...}` can do.

use forelink_model::{Name, Origin, Span};

use super::expand::Fields;
use crate::shell::grammar::syntax::{Operation, Parameter, Phrase};
use crate::shell::run::{BYTES_PER_UNIT, Shell};
use crate::shell::variables::Key;
use crate::traced::Traced;
use crate::wildcard;

/// Searching a longer value for a pattern with wildcards could take minutes.
const MAX_SEARCHED_BYTES: usize = 1 << 12;

/// How a parameter's items are put together.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Single,
    /// `@`.
    Separate,
    /// `*`.
    Joined,
}

impl Shell<'_, '_> {
    pub fn expand_parameter(&mut self, parameter: &Parameter, quoted: bool, fields: &mut Fields) {
        let (name, span) = (parameter.name, parameter.span);
        let (mut items, mut shape) = self.look_up(parameter);
        if let Some(observer) = self.recorder.observer_of(&name) {
            observer.see_value(
                Some(span),
                (!items.is_empty()).then(|| Traced::join(&items, " ")).as_ref(),
                None,
            );
        }
        self.recorder.shell_work +=
            items.iter().map(|item| item.len() / BYTES_PER_UNIT + item.runs().len() / 4).sum::<usize>();

        match &parameter.operation {
            Operation::Choose { operator, colon, other } => {
                let has_value = !items.is_empty() && (!colon || items.iter().any(|item| !item.is_empty()));
                if *operator != b'?' && has_value == (*operator == b'+') {
                    if *operator == b'=' {
                        let text = self.expand_text(other);
                        self.scope.set(name, text.clone(), Some(other.span));
                        return fields.push(&text.through(name, Some(span), Some(other.span)), quoted);
                    }
                    fields
                        .push(&Traced::default().doubted(Traced::join(&items, "").doubt().as_ref()), quoted);
                    return self.expand_parts(other, true, fields);
                } else if *operator == b'+' {
                    return fields.push(&Traced::default(), quoted);
                }
            }
            Operation::Length => {
                let all = Traced::join(&items, "");
                let length = if shape == Shape::Single { all.as_str().chars().count() } else { items.len() };
                (items, shape) = (vec![all.derive(length.to_string(), span)], Shape::Single);
            }
            Operation::Substring { offset, length } if shape != Shape::Single => {
                if matches!(name.as_str(), "@" | "*") {
                    items.insert(0, self.scope.program.clone());
                }
                let range = self.range(offset, length.as_ref(), items.len());
                items = items.get(range).unwrap_or_default().to_vec();
            }
            Operation::Value => {}
            operation => items = items.iter().map(|item| self.transform(item, operation, span)).collect(),
        }

        match shape {
            Shape::Single if items.is_empty() => fields.push(&self.nothing(name, span), quoted),
            Shape::Separate if items.is_empty() && self.scope.get(name).is_some() => {
                fields.push(&Traced::computed("", span).through(name, Some(span), None), false);
            }
            Shape::Joined if quoted => {
                let separators = self.scope.text("IFS");
                let first = separators.map_or(Some(' '), |text| text.as_str().chars().next());
                fields.push(&Traced::join(items, &first.map(String::from).unwrap_or_default()), true);
            }
            _ => fields.push_each(&items, quoted),
        }

        if let Some(variable) = self.scope.get(name)
            && variable.passed_over.has_passed_over()
        {
            fields.push(&variable.passed_over, false);
        }
    }

    fn nothing(&self, name: Name, span: Span) -> Traced {
        let is_plainly_empty = name.parse::<u32>().is_ok() && !self.scope.parameters_are_open;
        let origin = if is_plainly_empty { Origin::Computed(span) } else { Origin::Unset(name, span) };
        let doubt = self.scope.get(name).and_then(|variable| variable.doubt.clone());
        Traced::new("", origin).through(name, Some(span), None).doubted(doubt.as_ref())
    }

    fn look_up(&mut self, parameter: &Parameter) -> (Vec<Traced>, Shape) {
        let (mut name, span) = (parameter.name, parameter.span);
        let selector = parameter.index.as_ref().map_or(Some(name.as_str()), Phrase::plain);
        let shape = match selector {
            Some("@") => Shape::Separate,
            Some("*") => Shape::Joined,
            _ => Shape::Single,
        };

        if parameter.indirect && shape == Shape::Single {
            name = self.value_of(name, span).map_or(name, |text| text.as_str().into());
        }

        let items = match (&parameter.index, shape) {
            (None, Shape::Single) => self.value_of(name, span).into_iter().collect(),
            (None, _) => {
                self.note_parameters();
                self.scope
                    .parameters
                    .iter()
                    .map(|item| item.clone().through(name, Some(span), None))
                    .collect()
            }
            (Some(index), Shape::Single) => {
                let key = self.key(name, index);
                let item = self
                    .scope
                    .get(name)
                    .and_then(|array| Some(array.items.get(&key)?.through(name, Some(span))));
                item.or_else(|| self.value_of(name, span).filter(|_| key == Key::Index(0)))
                    .into_iter()
                    .collect()
            }
            (Some(_), _) => {
                let array = self.scope.get(name).unwrap_or_default();
                let items = array.items.iter().map(|(key, value)| match key {
                    _ if !parameter.indirect => value.through(name, Some(span)),
                    Key::Index(index) => Traced::computed(index.to_string(), span),
                    Key::Text(text) => Traced::computed(text, span),
                });
                items.collect()
            }
        };
        (items, shape)
    }

    pub fn key(&mut self, array: Name, index: &Phrase) -> Key {
        let variable = self.scope.get(array).unwrap_or_default();
        if variable.is_associative {
            return Key::Text(self.expand_text(index).as_str().to_owned());
        }
        let (index, _) = self.calculate_phrase(index);
        Key::Index(if index < 0 { index.saturating_add(variable.next_index()) } else { index })
    }

    fn note_parameters(&mut self) {
        self.missed.argument |= self.scope.parameters_are_open;
    }

    pub fn value_of(&mut self, name: Name, span: Span) -> Option<Traced> {
        if let Ok(position) = name.parse::<usize>() {
            let Some(index) = position.checked_sub(1) else { return Some(self.scope.program.clone()) };
            self.note_parameters();
            return Some(self.scope.parameters.get(index)?.clone().through(name, Some(span), None));
        }

        let computed = |text: &str| Some(Traced::computed(text, span));
        match name.as_str() {
            "#" => {
                self.note_parameters();
                return computed(&self.scope.parameters.len().to_string());
            }
            "?" => {
                let doubt = self.status.doubt.clone().map(forelink_model::Doubt::Assumed);
                return computed(&self.status.code.to_string()).map(|code| code.doubted(doubt.as_ref()));
            }
            "PWD" => return computed(self.scope.folder.as_str()),
            _ => {}
        }

        let value =
            self.scope.get(name).and_then(|variable| Some(variable.scalar()?.through(name, Some(span))));
        value.or_else(|| match name.as_str() {
            // These only ever name scratch files, so any value serves.
            "$" | "!" | "RANDOM" | "PPID" => computed("1"),
            "-" => computed(""),
            "OSTYPE" => computed("linux-gnu"),
            "HOSTTYPE" => computed(std::env::consts::ARCH),
            "BASH_SOURCE" => computed(self.script?.as_str()),
            _ => {
                self.missed.setting = true;
                None
            }
        })
    }

    fn range(&mut self, offset: &Phrase, length: Option<&Phrase>, count: usize) -> std::ops::Range<usize> {
        let count = count as i64;
        let (offset, _) = self.calculate_phrase(offset);
        let start = if offset < 0 { count.saturating_add(offset) } else { offset };
        let end = match length.map(|length| self.calculate_phrase(length).0) {
            Some(length) if length < 0 => count.saturating_add(length),
            Some(length) => start.saturating_add(length),
            None => count,
        };
        let start = if start < 0 { count } else { start.min(count) };
        start as usize..end.clamp(start, count) as usize
    }

    fn transform(&mut self, value: &Traced, operation: &Operation, span: Span) -> Traced {
        let text = value.as_str();
        let changed = match operation {
            Operation::Strip { suffix, longest, pattern } => {
                let pattern = self.expand_field(pattern).pattern();
                let cut = anchored_match(&pattern, text, *suffix, *longest);
                cut.map_or_else(
                    || value.clone(),
                    |cut| value.slice(if *suffix { 0..cut } else { cut..text.len() }),
                )
            }
            Operation::Replace { anchor, pattern, with } => {
                let pattern = self.expand_field(pattern).pattern();
                if text.len() > MAX_SEARCHED_BYTES && wildcard::has_wildcard(&pattern) {
                    return self.unsupported("a wildcard search of a long value", span);
                }
                let with = with.as_ref().map(|with| self.expand_text(with)).unwrap_or_default();
                let found = occurrences(&pattern, text, *anchor);
                self.recorder.shell_work += found.len() * (1 + with.len() / BYTES_PER_UNIT);
                let (mut replaced, mut done) = (Traced::default(), 0);
                for range in found.into_iter().filter(|_| !self.is_spent()) {
                    replaced.push_slice(value, done..range.start);
                    replaced.push(&with);
                    done = range.end;
                }
                replaced.push_slice(value, done..text.len());
                replaced
            }
            Operation::Substring { offset, length } => {
                let range = self.range(offset, length.as_ref(), text.chars().count());
                let byte =
                    |position: usize| text.char_indices().nth(position).map_or(text.len(), |(at, _)| at);
                value.slice(byte(range.start)..byte(range.end))
            }
            Operation::Case { upper, all } => {
                let (head, tail) = text.split_at(if *all { text.len() } else { text.ceil_char_boundary(1) });
                value.derive(if *upper { head.to_uppercase() } else { head.to_lowercase() } + tail, span)
            }
            _ => self.unsupported("${...}", span),
        };
        // A placeholder that is cut away may have held anything.
        changed.doubted(value.unknown_gap().and(value.doubt().as_ref()))
    }
}

/// Where the match of `pattern` at one end of `text` ends, or for a suffix starts.
fn anchored_match(pattern: &str, text: &str, suffix: bool, longest: bool) -> Option<usize> {
    let pattern = wildcard::Anchored::new(pattern);
    let lengths = if suffix { pattern.suffixes(text) } else { pattern.prefixes(text) };
    let length = *if longest { lengths.last() } else { lengths.first() }?;
    Some(if suffix { text.len() - length } else { length })
}

fn occurrences(pattern: &str, text: &str, anchor: Option<u8>) -> Vec<std::ops::Range<usize>> {
    let limit = match anchor {
        Some(b'#') => {
            return anchored_match(pattern, text, false, true).map(|end| 0..end).into_iter().collect();
        }
        Some(b'%') => {
            return anchored_match(pattern, text, true, true)
                .map(|start| start..text.len())
                .into_iter()
                .collect();
        }
        _ if pattern.is_empty() => 0,
        Some(_) => usize::MAX,
        None => 1,
    };

    if !wildcard::has_wildcard(pattern) {
        let plain = wildcard::unescape(pattern);
        return text.match_indices(&plain).take(limit).map(|(at, found)| at..at + found.len()).collect();
    }

    let (mut found, mut done, anchored) = (Vec::new(), 0, wildcard::Anchored::new(pattern));
    for (start, _) in text.char_indices() {
        if start < done || found.len() >= limit {
            continue;
        }
        match anchored.prefixes(&text[start..]).last() {
            Some(&length) if length > 0 => {
                done = start + length;
                found.push(start..done);
            }
            // Its `*` has tried every later start too.
            _ if pattern.starts_with('*') => break,
            _ => {}
        }
    }
    found
}
