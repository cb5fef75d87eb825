//! The text filters of pipelines. A use that is not emulated gives `None`, never a guess.

use super::{awk, regexes, sed};
use crate::shell::programs::options::Options;
use crate::shell::programs::text;
use crate::traced::Traced;
use crate::wildcard;

/// Gives the output, and whether the program succeeds.
type Apply<'w> = Box<dyn Fn(&str) -> Option<(String, bool)> + 'w>;

pub struct Filter<'w> {
    pub files: Vec<&'w Traced>,
    pub in_place: bool,
    pub apply: Apply<'w>,
}

impl<'w> Filter<'w> {
    pub fn new(files: Vec<&'w Traced>, apply: impl Fn(&str) -> Option<String> + 'w) -> Self {
        Self { files, in_place: false, apply: Box::new(move |input| Some((apply(input)?, true))) }
    }
}

fn unlines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> String {
    lines.into_iter().fold(String::new(), |all, line| all + line.as_ref() + "\n")
}

pub fn parse<'w>(name: &str, words: &'w [Traced]) -> Option<Filter<'w>> {
    match name {
        "grep" | "egrep" | "fgrep" => grep(name, words),
        "sed" => sed::parse(words),
        "awk" | "gawk" => awk::parse(words),
        "cut" => cut(words),
        "tr" => translate(words),
        "head" | "tail" => ends(name == "head", words),
        "sort" => sort(words),
        "uniq" => Some(Filter::new(Options::only(words, "", "")?.operands, |input| {
            let mut lines: Vec<_> = input.lines().collect();
            lines.dedup();
            Some(unlines(lines))
        })),
        "rev" => Some(Filter::new(Options::only(words, "", "")?.operands, |input| {
            Some(unlines(input.lines().map(|line| line.chars().rev().collect::<String>())))
        })),
        "wc" => {
            let count: fn(&str) -> usize =
                match words.iter().map(Traced::as_str).collect::<Vec<_>>().as_slice() {
                    ["-l"] => |input| input.matches('\n').count(),
                    ["-w"] => |input| input.split_ascii_whitespace().count(),
                    ["-c"] => str::len,
                    _ => return None,
                };
            Some(Filter::new(Vec::new(), move |input| Some(format!("{}\n", count(input)))))
        }
        "bc" => Some(Filter::new(Options::only(words, "l", "")?.operands, compare_numbers)),
        _ => None,
    }
}

/// The one use that build files have for `bc`: `12.4 >= 11.0`.
fn compare_numbers(input: &str) -> Option<String> {
    let operator =
        ["<=", ">=", "==", "!=", "<", ">"].into_iter().find(|operator| input.contains(operator))?;
    let (left, right) = input.split_once(operator)?;
    let order = left.trim().parse::<f64>().ok()?.partial_cmp(&right.trim().parse().ok()?)?;
    Some(format!("{}\n", crate::operators::apply(operator, order as i64, 0)?))
}

fn grep<'w>(name: &str, words: &'w [Traced]) -> Option<Filter<'w>> {
    let mut options = Options::only(words, "EFGPacihoqsvwx", "em")?;
    let mut patterns: Vec<_> = options.values('e').collect();
    if patterns.is_empty() {
        patterns.push(options.take_operand()?);
    }

    let is_fixed = name == "fgrep" || options.has('F');
    let is_extended = is_fixed || name == "egrep" || options.has('E') || options.has('P');
    let patterns: Vec<_> = patterns
        .into_iter()
        .map(|pattern| if is_fixed { regex::escape(pattern) } else { pattern.to_owned() })
        .collect();

    let pattern = regexes::compile(
        &patterns.join(if is_extended { "|" } else { "\\|" }),
        is_extended,
        options.has('i'),
    )?;
    let (before, after) = if options.has('x') {
        ("^", "$")
    } else if options.has('w') {
        ("(?:\\b|^)", "\\b")
    } else {
        ("", "")
    };

    let pattern = match before {
        "" => pattern,
        _ => regexes::build(format!("{before}(?:{pattern}){after}"), options.has('i'))?,
    };

    let limit = options.value('m').map_or(Some(usize::MAX), |limit| limit.parse().ok())?;
    let files = Some(options.operands.clone())
        .filter(|files| files.len() <= 1 || options.has('h') || options.has('q'))?;
    let apply = move |input: &str| {
        let lines: Vec<_> =
            input.lines().filter(|line| pattern.is_match(line) != options.has('v')).take(limit).collect();
        let output = match () {
            () if options.has('q') => String::new(),
            () if options.has('c') => format!("{}\n", lines.len()),
            () if options.has('o') => unlines(
                lines
                    .iter()
                    .flat_map(|line| pattern.find_iter(line))
                    .filter(|found| !found.is_empty())
                    .map(|found| found.as_str()),
            ),
            () => unlines(&lines),
        };
        Some((output, !lines.is_empty()))
    };
    Some(Filter { files, in_place: false, apply: Box::new(apply) })
}

fn cut(words: &[Traced]) -> Option<Filter<'_>> {
    let options = Options::only(words, "s", "bcdf")?;
    let list = options.value('f').or(options.value('c')).or(options.value('b'))?;
    let bound = |text: &str, open: usize| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let ranges = list.split(',').map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(bound(first, 1)?..=bound(last, usize::MAX)?)
    });

    let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
    Some(Filter::new(options.operands.clone(), move |input| {
        let is_wanted = |index: usize| ranges.iter().any(|range| range.contains(&(index + 1)));
        let separator = options.value('d').unwrap_or("\t");
        Some(unlines(input.lines().filter_map(|line| {
            match options.has('f') {
                true if !line.contains(separator) => (!options.has('s')).then(|| line.to_owned()),
                true => {
                    let fields: Vec<_> = line
                        .split(separator)
                        .enumerate()
                        .filter(|(index, _)| is_wanted(*index))
                        .map(|(_, field)| field)
                        .collect();
                    Some(fields.join(separator))
                }
                false => Some(
                    line.chars()
                        .enumerate()
                        .filter(|(index, _)| is_wanted(*index))
                        .map(|(_, character)| character)
                        .collect(),
                ),
            }
        })))
    }))
}

fn character_set(set: &str) -> Vec<char> {
    let (set, mut members) = (text::unescape(set), Vec::new());
    let mut rest = set.as_str();
    loop {
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            members.extend(('\0'..='\x7f').filter(|character| wildcard::in_class(class, *character)));
            rest = after;
            continue;
        }
        let mut characters = rest.chars();
        let Some(first) = characters.next() else { return members };
        rest = characters.as_str();
        if let (Some('-'), Some(last)) = (characters.next(), characters.next().filter(char::is_ascii)) {
            members.extend(first..=last);
            rest = characters.as_str();
        } else {
            members.push(first);
        }
    }
}

fn translate(words: &[Traced]) -> Option<Filter<'_>> {
    let mut options = Options::only(words, "cds", "")?;
    let (from, to) = (character_set(options.take_operand()?), options.take_operand().map(character_set));
    Some(Filter::new(Vec::new(), move |input| {
        let mut output = String::new();
        for character in input.chars() {
            let position = from.iter().rposition(|member| *member == character);
            let is_chosen = position.is_some() != options.has('c');
            let new = to
                .as_ref()
                .filter(|_| is_chosen)
                .and_then(|to| position.and_then(|at| to.get(at)).or(to.last()));
            let new = new.copied().unwrap_or(character);
            let is_repeat = options.has('s')
                && output.ends_with(new)
                && to.as_ref().map_or(is_chosen, |to| to.contains(&new));
            if !(is_repeat || (is_chosen && options.has('d'))) {
                output.push(new);
            }
        }
        Some(output)
    }))
}

fn ends(is_head: bool, words: &[Traced]) -> Option<Filter<'_>> {
    let options = Options::only(words, "", "n").filter(|options| options.operands.len() <= 1)?;
    let given = options.value('n').unwrap_or("10");
    let count: usize = given.parse().ok()?;
    Some(Filter::new(options.operands, move |input| {
        let lines = input.split_inclusive('\n');
        let skipped = if given.starts_with('+') {
            count.saturating_sub(1)
        } else {
            lines.clone().count().saturating_sub(count)
        };
        Some(if is_head { lines.take(count).collect() } else { lines.skip(skipped).collect() })
    }))
}

fn sort(words: &[Traced]) -> Option<Filter<'_>> {
    let options = Options::only(words, "nruV", "")?;
    Some(Filter::new(options.operands.clone(), move |input| {
        let mut lines: Vec<_> = input.lines().collect();
        lines.sort_unstable();
        if options.has('V') {
            lines.sort_by_key(|line| version_key(line));
        } else if options.has('n') {
            let number = |line: &str| {
                let digits =
                    line.trim().split(|it: char| !it.is_ascii_digit() && it != '.' && it != '-').next();
                digits.and_then(|digits| digits.parse::<f64>().ok()).unwrap_or(0.0)
            };
            lines.sort_by(|first, second| number(first).total_cmp(&number(second)));
        }
        if options.has('u') {
            lines.dedup();
        }
        if options.has('r') {
            lines.reverse();
        }
        Some(unlines(lines))
    }))
}

/// Orders `1.9` before `1.10`.
pub fn version_key(text: &str) -> Vec<Result<u64, &[u8]>> {
    let parts = text.as_bytes().chunk_by(|first, second| first.is_ascii_digit() == second.is_ascii_digit());
    parts.map(|part| str::from_utf8(part).ok().and_then(|digits| digits.parse().ok()).ok_or(part)).collect()
}
