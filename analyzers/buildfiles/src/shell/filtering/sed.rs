//! `sed`: the commands `s`, `p`, `d` and `q`, with addresses.

use regex::Regex;

use super::filters::Filter;
use super::regexes;
use crate::shell::programs::options::Options;
use crate::traced::Traced;

const MAX_LINE_BYTES: usize = 1 << 20;

enum Address {
    Line(usize),
    Last,
    Matching(Regex),
}

enum Action {
    Substitute { pattern: Regex, with: String, all: bool, prints: bool },
    Print,
    Delete,
    Quit,
}

struct Instruction {
    from: Option<Address>,
    to: Option<Address>,
    negated: bool,
    action: Action,
}

pub fn parse(words: &[Traced]) -> Option<Filter<'_>> {
    // What follows `-i` is the suffix of a backup, and no option.
    let in_place = words.iter().any(|word| word.as_str().starts_with("-i"));
    let mut options = if in_place { Options::parse(words, "e") } else { Options::only(words, "Enr", "e")? };
    let mut scripts: Vec<_> = options.values('e').collect();
    if scripts.is_empty() {
        scripts.push(options.take_operand()?);
    }

    let script = scripts.join("\n");
    let mut reader = Script { rest: &script, is_extended: options.has('E') || options.has('r') };
    let mut instructions = Vec::new();

    while reader.has_more() {
        instructions.push(reader.instruction()?);
    }

    let is_quiet = options.has('n');
    Some(Filter {
        in_place,
        ..Filter::new(options.operands, move |input| run(&instructions, is_quiet, input))
    })
}

struct Script<'t> {
    rest: &'t str,
    is_extended: bool,
}

impl Script<'_> {
    fn has_more(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', ';']);
        !self.rest.is_empty()
    }

    fn eat(&mut self, character: char) -> bool {
        self.rest.trim_start_matches(' ').strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, delimiter: char) -> Option<String> {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        loop {
            match characters.next()? {
                end if end == delimiter => break,
                '\\' => match characters.next()? {
                    escaped if escaped == delimiter => text.push(escaped),
                    escaped => text.extend(['\\', escaped]),
                },
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    /// The outer `None` is an address that cannot be read.
    fn address(&mut self) -> Option<Option<Address>> {
        if self.eat('/') {
            let pattern = self.until('/')?;
            return regexes::compile(&pattern, self.is_extended, false)
                .map(|pattern| Some(Address::Matching(pattern)));
        }
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        Some(digits.parse().ok().map(Address::Line).or_else(|| self.eat('$').then_some(Address::Last)))
    }

    fn instruction(&mut self) -> Option<Instruction> {
        let from = self.address()?;
        let to = if self.eat(',') { self.address()? } else { None };
        let negated = self.eat('!');
        let action = match ['s', 'p', 'd', 'q'].into_iter().find(|letter| self.eat(*letter))? {
            's' => self.substitution()?,
            'p' => Action::Print,
            'd' => Action::Delete,
            _ => Action::Quit,
        };
        Some(Instruction { from, to, negated, action })
    }

    fn substitution(&mut self) -> Option<Action> {
        let delimiter = self.rest.chars().next()?;
        self.rest = self.rest.strip_prefix(delimiter)?;
        let (pattern, with) =
            (self.until(delimiter).filter(|pattern| !pattern.is_empty())?, self.until(delimiter)?);
        let (flags, rest) =
            self.rest.split_at(self.rest.bytes().take_while(|flag| b"gpiI".contains(flag)).count());
        self.rest = rest;
        let pattern = regexes::compile(&pattern, self.is_extended, flags.contains(['i', 'I']))?;
        Some(Action::Substitute {
            pattern,
            with: template(&with)?,
            all: flags.contains('g'),
            prints: flags.contains('p'),
        })
    }
}

/// A replacement as the `regex` crate writes it.
fn template(replacement: &str) -> Option<String> {
    let (mut template, mut characters) = (String::new(), replacement.chars());
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match (character, escaped) {
            ('&', _) => template.push_str("${0}"),
            ('$', _) | (_, Some('$')) => template.push_str("$$"),
            (_, Some(group @ '0'..='9')) => template.extend(['$', '{', group, '}']),
            (_, Some('n')) => template.push('\n'),
            (_, Some('t')) => template.push('\t'),
            (_, Some('U' | 'L' | 'u' | 'l')) => return None,
            (_, escaped) => template.push(escaped.unwrap_or(character)),
        }
    }
    Some(template)
}

fn run(instructions: &[Instruction], is_quiet: bool, input: &str) -> Option<String> {
    let (mut output, count) = (String::new(), input.lines().count());
    let mut in_range = vec![false; instructions.len()];
    for (number, line) in (1..).zip(input.lines()) {
        let (mut line, mut is_kept, mut quits) = (line.to_owned(), !is_quiet, false);
        for (instruction, in_range) in instructions.iter().zip(&mut in_range) {
            let is_at = |address: &Address| match address {
                Address::Line(wanted) => number == *wanted,
                Address::Last => number == count,
                Address::Matching(pattern) => pattern.is_match(&line),
            };
            let applies = *in_range || instruction.from.as_ref().is_none_or(is_at);
            *in_range = applies
                && instruction.to.as_ref().is_some_and(|to| match to {
                    Address::Line(last) => number < *last,
                    _ => !*in_range || !is_at(to),
                });
            match &instruction.action {
                _ if applies == instruction.negated => {}
                Action::Substitute { pattern, with, all, prints } => {
                    let growth = if *all { line.len().saturating_mul(with.len()) } else { line.len() };
                    if growth > MAX_LINE_BYTES * 16 || output.len() > MAX_LINE_BYTES * 64 {
                        return None;
                    }
                    let is_printed = *prints && pattern.is_match(&line);
                    line = pattern.replacen(&line, usize::from(!all), with).into_owned();
                    output.extend([&line, "\n"].into_iter().filter(|_| is_printed));
                }
                Action::Print => output.extend([&line, "\n"]),
                Action::Delete => {
                    is_kept = false;
                    break;
                }
                Action::Quit => {
                    quits = true;
                    break;
                }
            }
        }
        output.extend([&line, "\n"].into_iter().filter(|_| is_kept));
        if quits {
            break;
        }
    }
    Some(output)
}
