//! The conditions of `if` and `while`.

use std::borrow::Cow;
use std::cmp::Ordering;

use forelink_model::{Doubt, FileKind, FilePath, Name};

use super::policies::Policy;
use super::syntax::{Invocation, Quoting};
use super::{Interpreter, arithmetic, values};
use crate::cmake::commands::{self, Call};
use crate::cmake::modules;
use crate::traced::{Traced, graver};

const MAX_NESTING: usize = 64;
const COMPILE_WORK: usize = 100;

const TESTS: [&str; 11] = [
    "EXISTS",
    "COMMAND",
    "DEFINED",
    "TARGET",
    "POLICY",
    "TEST",
    "IS_DIRECTORY",
    "IS_SYMLINK",
    "IS_ABSOLUTE",
    "IS_READABLE",
    "IS_EXECUTABLE",
];

#[derive(Clone, Default)]
pub struct Truth {
    pub holds: bool,
    pub doubt: Option<Doubt>,
}

impl Truth {
    fn certain(holds: bool) -> Self {
        Self { holds, doubt: None }
    }

    /// `AND`, for which a certain false decides, or `OR`, for which a certain true does.
    fn combine(self, other: Self, decisive: bool) -> Self {
        if [&self, &other].iter().any(|side| side.holds == decisive && side.doubt.is_none()) {
            return Self::certain(decisive);
        }
        let holds = if decisive { self.holds || other.holds } else { self.holds && other.holds };
        Self { holds, doubt: self.doubt.or(other.doubt) }
    }
}

struct Token {
    value: Traced,
    /// It is neither a keyword nor a variable's name.
    is_literal: bool,
}

impl Token {
    fn keyword(&self) -> &str {
        if self.is_literal { "" } else { self.value.as_str() }
    }
}

type Tokens<'t> = &'t [Token];

impl Interpreter<'_, '_> {
    pub(super) fn truth_of(&mut self, head: &Invocation) -> Truth {
        let quotes_protect = head.span.file == modules::file() || self.is_new(Policy::QUOTED_IS_LITERAL);
        let mut call = Call {
            name: head.name,
            span: self.span(),
            arguments: Vec::new(),
            doubt: None,
            passed_over: Traced::default(),
        };

        let mut tokens = Vec::new();
        for argument in &head.arguments {
            self.add_argument(argument, &mut call);
            let is_literal = quotes_protect && argument.quoting != Quoting::Unquoted;
            tokens.extend(call.arguments.drain(..).map(|value| Token { value, is_literal }));
        }

        let mut rest = tokens.as_slice();
        let truth = self.junction(&mut rest, 0);
        // What is left over is an error in CMake, and most often comes from a variable that was taken for empty.
        let holds = truth.holds && rest.is_empty();
        Truth {
            holds,
            doubt: truth.doubt.or(call.doubt).filter(|doubt| Some(doubt) != self.assumed.as_ref()),
        }
    }

    /// `AND` and `OR` bind equally, from the left.
    fn junction(&mut self, rest: &mut Tokens, depth: usize) -> Truth {
        let mut truth = self.negation(rest, depth);
        while let [operator, after @ ..] = *rest
            && matches!(operator.keyword(), "AND" | "OR")
        {
            *rest = after;
            truth = truth.combine(self.negation(rest, depth), operator.keyword() == "OR");
        }
        truth
    }

    fn negation(&mut self, rest: &mut Tokens, depth: usize) -> Truth {
        match *rest {
            _ if depth > MAX_NESTING => Truth::default(),
            [first, after @ ..] if first.keyword() == "NOT" => {
                *rest = after;
                let truth = self.negation(rest, depth + 1);
                Truth { holds: !truth.holds, ..truth }
            }
            [first, after @ ..] if first.keyword() == "(" => {
                *rest = after;
                let truth = self.junction(rest, depth + 1);
                *rest = rest.get(1..).unwrap_or_default();
                truth
            }
            _ => self.predicate(rest),
        }
    }

    fn predicate(&mut self, rest: &mut Tokens) -> Truth {
        let (truth, after) = match *rest {
            [] => return Truth::default(),
            [first, ..] if matches!(first.keyword(), ")" | "AND" | "OR") => return Truth::default(),
            [test, operand, after @ ..] if TESTS.contains(&test.keyword()) => {
                (self.test(test.keyword(), &operand.value), after)
            }
            [test] if TESTS.contains(&test.keyword()) => (Truth::default(), &[][..]),
            [left, operator, right, after @ ..] if is_comparison(operator.keyword()) => {
                (self.compare(left, operator.keyword(), right), after)
            }
            [operator, _, after @ ..] if operator.keyword() == "MATCHES" => (Truth::default(), after),
            [only, after @ ..] => (self.constant_or_variable(only), after),
        };
        *rest = after;
        truth
    }

    fn constant_or_variable(&self, token: &Token) -> Truth {
        let text = token.value.as_str();
        let doubt = token.value.doubt();
        if values::is_true(text) || token.value.unknown_gap().is_some() {
            return Truth { holds: true, doubt };
        }

        match self.variable(token).filter(|_| !values::is_false(text)) {
            Some(value) => {
                // A doubt about what else a list holds does not make it false.
                let mut certain_parts =
                    value.runs().iter().filter(|run| !run.is_empty() && run.doubt.is_none());
                let is_settled = value.as_str().contains(';') && certain_parts.next().is_some();
                let own = value.doubt().filter(|_| !is_settled);
                Truth { holds: !values::is_false(value.as_str()), doubt: doubt.or(own) }
            }
            None => Truth { holds: false, doubt },
        }
    }

    fn variable(&self, token: &Token) -> Option<Cow<'_, Traced>> {
        let name = Some(token.keyword()).filter(|name| !name.is_empty())?;
        let known = self.variables.get(name).map(|binding| Cow::Borrowed(&binding.value));
        known.or_else(|| self.opaque_value(name).map(Cow::Owned))
    }

    fn operand(&self, token: &Token) -> Traced {
        let is_word = |value: &Cow<Traced>| matches!(value, Cow::Borrowed(_)) || !value.is_empty();
        let value = self.variable(token).filter(is_word).map(Cow::into_owned);
        value.map_or_else(|| token.value.clone(), |value| value.doubted(token.value.doubt().as_ref()))
    }

    fn test(&self, test: &str, operand: &Traced) -> Truth {
        let text = operand.as_str();
        let mut doubt = operand.doubt();
        let kind = || self.recorder.kind(self.here().source.join(text)).filter(|_| !text.is_empty());
        let holds = match test {
            _ if operand.unknown_gap().is_some() => true,
            "EXISTS" | "IS_READABLE" | "IS_EXECUTABLE" => {
                kind().is_some() || text == self.here().binary.as_str()
            }
            "IS_DIRECTORY" => kind() == Some(FileKind::Folder),
            "IS_ABSOLUTE" => text.starts_with(['/', '~']),
            "COMMAND" => self.is_command(text) || commands::is_built_in(text),
            "POLICY" => super::policies::exists(text, self.text("CMAKE_VERSION").parse().ok()),
            "TARGET" => {
                let target = self.project.target_named(text).map(|id| &self.project.targets[id]);
                let package = text.split_once("::").map_or("", |(package, _)| package);
                let opaque =
                    self.opaque_prefixes.iter().find(|(prefix, _)| prefix.eq_ignore_ascii_case(package));
                doubt = doubt.or(target.and_then(|target| target.doubt.clone()));
                target.is_some() || opaque.is_some()
            }
            "DEFINED" => {
                let within = |opening| Some(Name::from(text.strip_prefix(opening)?.strip_suffix('}')?));
                match (within("ENV{"), within("CACHE{")) {
                    (Some(name), _) => self.project.environment.variables.contains_key(&name),
                    (_, Some(name)) => self.variables.cache.contains_key(&name),
                    _ => {
                        self.variables.get(text).is_some()
                            || self.opaque_value(text).is_some_and(|it| !it.is_empty())
                    }
                }
            }
            _ => false,
        };
        Truth { holds, doubt }
    }

    fn compare(&mut self, left: &Token, operator: &str, right: &Token) -> Truth {
        let left = self.operand(left);
        self.spend_on(&left);
        if operator == "IN_LIST" {
            let Some(list) = self.variable(right) else { return Truth { holds: false, doubt: left.doubt() } };
            self.spend(list.len() / 1024);
            // Loops test long lists for items that are mostly absent, which a plain search shows far sooner.
            let occurs = memchr::memmem::find(list.as_str().as_bytes(), left.as_str().as_bytes()).is_some();
            let found =
                values::texts(if occurs { list.as_str() } else { "" }).find(|&item| item == left.as_str());
            let whole = || self.variables.get(right.keyword()).map_or_else(|| list.doubt(), |it| it.doubt());
            let doubt = found.map_or_else(whole, |item| list.slice_of(item).doubt());
            return Truth { holds: found.is_some(), doubt: left.doubt().or(doubt) };
        }

        let right = if operator == "MATCHES" { right.value.clone() } else { self.operand(right) };
        let doubt = graver(left.doubt().as_ref(), right.doubt().as_ref());
        let holds = match operator {
            "MATCHES" => self.find_match(right.as_str(), &left).is_some(),
            "IS_NEWER_THAN" => true,
            "PATH_EQUAL" => FilePath::new(left.as_str()) == FilePath::new(right.as_str()),
            _ => order(operator, &left, &right).is_some_and(|order| satisfies(operator, order)),
        };
        Truth { holds, doubt }
    }

    pub fn pattern(&mut self, pattern: &str) -> Option<std::sync::Arc<regex::Regex>> {
        let before = self.patterns.count();
        let compiled = self.patterns.get(pattern).cloned();
        self.spend((self.patterns.count() - before) * COMPILE_WORK);
        compiled
    }

    /// The first match. It sets `CMAKE_MATCH_<n>`.
    pub fn find_match(&mut self, pattern: &str, text: &Traced) -> Option<Traced> {
        let captures = self.pattern(pattern).and_then(|pattern| pattern.captures(text.as_str()));
        let slice =
            |group: Option<regex::Match>| group.map(|group| text.slice(group.range())).unwrap_or_default();
        let groups: Vec<Traced> = captures.iter().flat_map(|captures| captures.iter().map(slice)).collect();
        let stale = self.text("CMAKE_MATCH_COUNT").parse::<usize>().map_or(0, |count| count.min(9) + 1);
        let unknown =
            text.unknown_gap().filter(|_| groups.is_empty()).map(|gap| Traced::unknown("match", gap.clone()));
        for index in 0..if unknown.is_some() { 10 } else { stale.max(groups.len()) } {
            let group = groups.get(index).or(unknown.as_ref()).cloned().unwrap_or_default();
            self.set(&format!("CMAKE_MATCH_{index}"), group);
        }
        let count = if unknown.is_some() { 9 } else { groups.len().saturating_sub(1) };
        self.define("CMAKE_MATCH_COUNT", count.to_string());
        groups.into_iter().next()
    }
}

fn is_comparison(keyword: &str) -> bool {
    matches!(keyword, "MATCHES" | "IN_LIST" | "IS_NEWER_THAN" | "PATH_EQUAL")
        || [Ordering::Less, Ordering::Equal, Ordering::Greater].iter().any(|&order| satisfies(keyword, order))
}

/// Whether `STRLESS`, `VERSION_GREATER_EQUAL` or one of their kin holds.
pub fn satisfies(operator: &str, order: Ordering) -> bool {
    match operator.trim_start_matches("STR").trim_start_matches("VERSION_") {
        "EQUAL" => order.is_eq(),
        "LESS" => order.is_lt(),
        "LESS_EQUAL" => order.is_le(),
        "GREATER" => order.is_gt(),
        "GREATER_EQUAL" => order.is_ge(),
        _ => false,
    }
}

fn order(operator: &str, left: &Traced, right: &Traced) -> Option<Ordering> {
    match operator {
        _ if operator.starts_with("STR") => Some(left.as_str().cmp(right.as_str())),
        // An unknown version is likelier to be new enough than not.
        _ if left.unknown_gap().is_some() => Some(Ordering::Greater),
        _ if operator.starts_with("VERSION_") => {
            Some(arithmetic::compare_versions(left.as_str(), right.as_str()))
        }
        _ => {
            let leading = |value: &Traced| {
                values::number(value.as_str().splitn(3, '.').take(2).collect::<Vec<_>>().join(".").as_str())
            };
            leading(left)?.partial_cmp(&leading(right)?)
        }
    }
}
