//! From arguments as they are written to their values.

use std::sync::Arc;

use forelink_model::{Doubt, Name, Origin, Span};

use super::syntax::{Argument, Invocation, Quoting};
use super::{Interpreter, values};
use crate::cmake::commands::Call;
use crate::cmake::modules;
use crate::traced::{NOT_WORKED_OUT, Traced, graver};

/// Trails are cut here, or `set(L ${L} x)` in a loop would take quadratic memory.
const MAX_TRAIL: usize = 6;

/// What the variables of a package that is not read are called, after its name.
const PACKAGE_VARIABLES: [&str; 11] = [
    "LIB",
    "INCLUDE",
    "FLAGS",
    "DEFINITIONS",
    "VERSION",
    "_DIR",
    "EXECUTABLE",
    "_FOUND",
    "_OPTIONS",
    "_FILE",
    "_PATH",
];

/// A macro's arguments are no variables: they replace `${name}` in its text.
pub struct MacroArguments {
    pub values: Vec<(Name, Traced)>,
    /// Those of the macro that defined this one, which were replaced first.
    pub outer: Option<Arc<MacroArguments>>,
}

impl MacroArguments {
    pub(super) fn get(&self, name: &str) -> Option<&Traced> {
        let chain = std::iter::successors(Some(self), |arguments| arguments.outer.as_deref());
        let found = chain.filter_map(|arguments| arguments.values.iter().find(|(own, _)| *own == name));
        found.last().map(|(_, value)| value)
    }
}

/// A reference whose name is still being read.
struct Open {
    opening: &'static str,
    start: usize,
    before: Traced,
}

impl Interpreter<'_, '_> {
    /// Unquoted arguments are split as lists, and their empty items vanish.
    pub fn call_of(&self, invocation: &Invocation) -> Call {
        let mut call = Call {
            name: invocation.name,
            span: self.span(),
            arguments: Vec::new(),
            doubt: None,
            passed_over: Traced::default(),
        };
        for argument in &invocation.arguments {
            self.add_argument(argument, &mut call);
        }
        call
    }

    pub(super) fn add_argument(&self, argument: &Argument, call: &mut Call) {
        let mut value = self.expand(argument);
        if argument.quoting != Quoting::Unquoted || !(value.is_empty() || value.as_str().contains(';')) {
            return call.arguments.push(value);
        }
        let vanished = value.runs().iter().filter(|run| run.is_empty()).find_map(|run| run.doubt.as_ref());
        call.doubt = graver(call.doubt.as_ref(), vanished);
        call.passed_over.add_passed_over(&value.take_passed_over());
        if let Some(doubt) =
            value.runs().iter().filter(|run| run.is_empty()).find_map(|run| run.doubt.as_ref())
        {
            call.passed_over.add_passed_over(&Traced::passed_over(NOT_WORKED_OUT, doubt));
        }

        call.arguments.extend(values::items(&value).filter(|item| !item.is_empty()));
    }

    pub fn expand(&self, argument: &Argument) -> Traced {
        let start = Span::at(argument.span.file, argument.text_start);
        if argument.quoting == Quoting::Bracket || !argument.text.contains(['$', '\\']) {
            return Traced::new(&*argument.text, self.origin(start, 0..argument.text.len()));
        }
        self.expand_text(&argument.text, start, self.macro_arguments.as_deref())
    }

    /// Expands only the end of an argument's text.
    pub(super) fn expand_tail(&self, argument: &Argument, tail: &str) -> Traced {
        let start = Span::at(argument.span.file, argument.text_start + argument.text.len() - tail.len());
        self.expand_text(tail, start, self.macro_arguments.as_deref())
    }

    fn origin(&self, start: Span, range: std::ops::Range<usize>) -> Origin {
        if start.file == modules::file() {
            return Origin::Computed(self.span());
        }
        let offset = start.start as usize;
        Origin::Written(Span::new(start.file, offset + range.start..offset + range.end))
    }

    fn expand_text(&self, text: &str, start: Span, arguments: Option<&MacroArguments>) -> Traced {
        let mut value = Traced::default();
        let mut open: Vec<Open> = Vec::new();
        let (mut done, mut at) = (0, 0);

        while let Some(found) = text.get(at..).and_then(|rest| rest.find(['$', '\\', '}'])) {
            at += found;
            let rest = &text[at..];
            let opening = ["${", "$ENV{", "$CACHE{"].into_iter().find(|opening| rest.starts_with(opening));
            let escaped = rest.strip_prefix('\\').and_then(|after| after.chars().next());
            if self.is_exhausted() {
                return Traced::default();
            }
            if opening.is_none()
                && escaped.is_none_or(|it| it == ';')
                && (!rest.starts_with('}') || open.is_empty())
            {
                at += 1;
                continue;
            }
            value.push_str(&text[done..at], self.origin(start, done..at));
            if let Some(opening) = opening {
                open.push(Open { opening, start: at, before: std::mem::take(&mut value) });
                at += opening.len();
            } else if let Some(escaped) = escaped {
                at += 1 + escaped.len_utf8();
                value.push_str(
                    unescaped(escaped).encode_utf8(&mut [0; 4]).trim_matches('\0'),
                    Origin::Computed(self.span()),
                );
            } else if let Some(reference) = open.pop() {
                at += 1;
                let name = std::mem::replace(&mut value, reference.before);
                let used_at = self.origin(start, reference.start..at);
                let found = self.dereference(reference.opening, name.as_str(), used_at, arguments);
                self.spend_on(&found);
                value.push(&found.doubted(name.doubt().as_ref()));
            }
            done = at;
        }

        value.push_str(text.get(done..).unwrap_or_default(), self.origin(start, done..text.len()));
        self.spend_on(&value);
        value
    }

    fn dereference(
        &self,
        opening: &str,
        name: &str,
        used_at: Origin,
        arguments: Option<&MacroArguments>,
    ) -> Traced {
        let used_at = match used_at {
            Origin::Written(span) => Some(span),
            _ => None,
        };

        let found = match (opening, arguments.and_then(|arguments| arguments.get(name))) {
            // The replaced text is expanded in its turn.
            ("${", Some(value)) if value.as_str().contains("${") || value.as_str().contains("\\\\") => {
                return self.expand_text(value.as_str(), Span::at(modules::file(), 0), None);
            }
            ("${", Some(value)) => return value.clone(),
            ("${", None) => self.value(name, used_at),
            ("$ENV{", _) => self.project.environment.variables.get(&Name::from(name)).map(Traced::from),
            _ => self.variables.cache.get(&Name::from(name)).map(|binding| binding.value.clone()),
        };
        if let Some(observer) = self.recorder.observer_of(name).filter(|_| used_at.is_some()) {
            observer.see_value(used_at, found.as_ref(), None);
        }
        found.or_else(|| Some(Traced::unset(Name::from(name), used_at?))).unwrap_or_default()
    }

    /// A variable's value, with a placeholder for one that something unread may have set.
    pub fn value(&self, name: &str, used_at: Option<Span>) -> Option<Traced> {
        let Some(binding) = self.variables.get(name) else { return self.opaque_value(name) };
        let value = binding.value.clone();
        let is_deep = |run: &crate::traced::Run| {
            std::iter::successors(run.trail.as_deref(), |hop| hop.inner.as_deref()).nth(MAX_TRAIL).is_some()
        };
        if used_at.is_none() || value.runs().iter().any(is_deep) {
            return Some(value);
        }
        Some(value.through(Name::from(name), used_at, binding.assigned_at))
    }

    pub fn value_or_empty(&self, name: &str) -> Traced {
        let value = self.value(name, None).unwrap_or_default();
        self.spend_on(&value);
        value
    }

    pub(super) fn opaque_value(&self, name: &str) -> Option<Traced> {
        if let Some(gap) = Name::from_existing(name).and_then(|name| self.project.opaque_names.get(&name)) {
            return Some(Traced::unknown(name, gap.clone()));
        }
        for (prefix, gap) in &self.opaque_prefixes {
            let Some((head, tail)) = name.split_at_checked(prefix.len()) else { continue };
            let is_result = || PACKAGE_VARIABLES.iter().any(|part| tail.contains(part));
            if head.eq_ignore_ascii_case(prefix) && tail.starts_with('_') && is_result() {
                return Some(Traced::unknown(name, gap.clone()));
            }
        }
        let gap = self.unread_file.clone().filter(|_| !is_platform_variable(name))?;
        Some(Traced::default().doubted(Some(&Doubt::Assumed(gap))))
    }
}

/// Those that CMake itself sets or leaves unset, so that no unread file is suspected of them.
fn is_platform_variable(name: &str) -> bool {
    ["CMAKE_", "ARGV", "_", "MSVC"].iter().any(|prefix| name.starts_with(prefix))
        || ["WIN32", "APPLE", "MINGW", "CYGWIN", "ANDROID"].contains(&name)
}

/// A backslash before a newline joins the lines, and stands for nothing.
fn unescaped(character: char) -> char {
    match character {
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        '\n' => '\0',
        other => other,
    }
}
