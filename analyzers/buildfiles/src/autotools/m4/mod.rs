//! M4 as Autoconf sets it up. Every byte of the result keeps its origin.

mod builtins;

use std::rc::Rc;

use forelink_model::{FilePath, Name, Origin, Span};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::is_name_character;
use crate::recorder::Recorder;
use crate::traced::Traced;

/// forelink's own versions of the usual macros.
const LIBRARY: [&str; 3] =
    [include_str!("sugar.m4"), include_str!("autoconf.m4"), include_str!("packages.m4")];

/// How many bytes all expansions together may give, and how deep calls may stand in arguments.
const MAX_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 200;

/// An unknown macro that starts so is one of the tools' own, and is taken to change no command.
const STANDARD_STARTS: [&str; 8] = ["AC_", "AM_", "AS_", "AH_", "LT_", "m4_", "_AC_", "_AM_"];
const ARCHIVE_STARTS: [&str; 3] = ["AX_", "ACX_", "PKG_"];

/// What M4 cannot write itself.
const QUADRIGRAPHS: [(&str, &str); 7] =
    [("@<:@", "["), ("@:>@", "]"), ("@S|@", "$"), ("@%:@", "#"), ("@{:@", "("), ("@:}@", ")"), ("@&t@", "")];

/// What `configure.ac` stands for.
#[derive(Default)]
pub struct Expansion {
    pub script: Traced,
    /// The variables that go into the output files.
    pub substituted: IndexSet<Name>,
    /// The text that `AH_BOTTOM` and its kin add to the config header.
    pub header_text: String,
    /// Where M4 stops, and why.
    pub error: Option<(Span, &'static str)>,
    pub is_cut_short: bool,
}

struct Macro {
    body: Traced,
    /// It is of [`LIBRARY`], and so has no place in the project.
    is_own: bool,
}

struct M4<'r, 'a> {
    recorder: &'r mut Recorder<'a>,
    top: FilePath,
    /// The texts that are yet to be read, the next one last, each with how much of it has been.
    input: Vec<(Traced, usize)>,
    /// Each name's definitions, the present one last.
    macros: FxHashMap<String, Vec<Rc<Macro>>>,
    called: FxHashSet<String>,
    quotes: Option<(char, char)>,
    is_reading_library: bool,
    /// The place in the project of the latest call.
    at: Span,
    bytes: usize,
    depth: usize,
    result: Expansion,
}

/// `libraries` are the project's own files of macros.
pub fn expand(recorder: &mut Recorder, top: FilePath, libraries: &[FilePath]) -> Expansion {
    let mut m4 = M4 {
        recorder,
        top,
        input: Vec::new(),
        macros: FxHashMap::default(),
        called: FxHashSet::default(),
        quotes: Some(('[', ']')),
        is_reading_library: true,
        at: Span::at(top, 0),
        bytes: 0,
        depth: 0,
        result: Expansion::default(),
    };

    for text in LIBRARY {
        m4.expand_whole(Traced::outside(text));
    }
    m4.is_reading_library = false;
    for &file in libraries {
        let text = m4.file(file);
        m4.expand_whole(text);
    }

    // A fault in a file of macros may be in one that nothing uses.
    m4.result.error = None;
    let text = m4.file(top);
    let mut script = m4.expand_whole(text);
    for (written, meant) in QUADRIGRAPHS {
        script = script.replaced(written, &Traced::outside(meant), usize::MAX);
    }
    Expansion { script, ..m4.result }
}

impl M4<'_, '_> {
    fn file(&mut self, path: FilePath) -> Traced {
        let Ok(text) = self.recorder.reader.read(path) else { return Traced::default() };
        self.recorder.cover(path);
        Traced::written(text.as_str(), Span::new(path, 0..text.as_str().len()))
    }

    fn expand_whole(&mut self, text: Traced) -> Traced {
        let mut output = Traced::default();
        self.push(text);
        self.expand_into(&mut output, false);
        output
    }

    fn push(&mut self, text: Traced) {
        self.bytes += text.len() + 1;
        if self.bytes > MAX_BYTES || self.depth > MAX_DEPTH {
            self.result.is_cut_short = true;
            self.input.clear();
        } else {
            self.input.push((text, 0));
        }
    }

    fn peek(&mut self) -> Option<char> {
        loop {
            let (text, at) = self.input.last()?;
            match text.as_str()[*at..].chars().next() {
                Some(next) => return Some(next),
                None => self.input.pop(),
            };
        }
    }

    /// Moves the next character to `output`, and those after it while they are wanted.
    fn take(&mut self, output: &mut Traced, is_wanted: impl Fn(char) -> bool) {
        let mut is_first = true;
        while let Some(first) = self.peek().filter(|&next| is_first || is_wanted(next)) {
            let Some((text, at)) = self.input.last_mut() else { return };
            let rest = &text.as_str()[*at + first.len_utf8()..];
            let end = text.len() - rest.trim_start_matches(&is_wanted).len();
            output.push_slice(text, *at..end);
            (*at, is_first) = (end, false);
        }
    }

    fn skip(&mut self) {
        self.take(&mut Traced::default(), |_| false);
    }

    fn here(&self) -> Span {
        self.input.last().and_then(|(text, at)| text.span_of(*at..*at + 1)).unwrap_or(self.at)
    }

    /// Reads to the end, or to the `,` or `)` that ends an argument, which it gives.
    fn expand_into(&mut self, output: &mut Traced, is_argument: bool) -> Option<char> {
        let mut open = 0;
        loop {
            match self.peek()? {
                next if Some(next) == self.quotes.map(|(opening, _)| opening) => self.quoted(output),
                '#' => self.take(output, |next| next != '\n'),
                next if next.is_ascii_alphabetic() || next == '_' => self.name(output),
                next @ (',' | ')') if is_argument && open == 0 => {
                    self.skip();
                    return Some(next);
                }
                next => {
                    open += i32::from(next == '(') - i32::from(next == ')');
                    self.take(output, |next| next == ' ' || next == '\n');
                }
            }
        }
    }

    fn quoted(&mut self, output: &mut Traced) {
        let (Some((opening, closing)), start) = (self.quotes, self.here()) else { return };
        let mut depth = 1;
        self.skip();

        while let Some(next) = self.peek() {
            depth += i32::from(next == opening) - i32::from(next == closing);
            if depth == 0 {
                return self.skip();
            }
            self.take(output, |next| next != opening && next != closing);
        }
        self.result.error.get_or_insert((start, "end of file in string"));
    }

    fn name(&mut self, output: &mut Traced) {
        let mut written = Traced::default();
        self.take(&mut written, is_name_character);
        let (name, has_arguments) = (written.as_str(), self.peek() == Some('('));

        let definition = self.macros.get(name).and_then(|all| all.last()).cloned();
        let is_builtin = name == "dnl" || name == "changequote" || has_arguments && builtins::exists(name);
        let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let is_statement =
            output.as_str().trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|it| it == '\n');
        let is_capitals = name.contains('_') && !name.contains(char::is_lowercase);
        let is_unknown = has_arguments
            && (starts_with(&STANDARD_STARTS) || is_capitals && is_statement && self.depth == 0)
            || is_statement
                && self.peek() == Some('\n')
                && (starts_with(&STANDARD_STARTS) || starts_with(&ARCHIVE_STARTS));
        if definition.is_none() && !is_builtin && !is_unknown {
            return output.push(&written);
        }

        if let Some(Origin::Written(span)) =
            written.runs().first().map(|run| run.origin).filter(|_| self.input.len() <= 1)
        {
            self.at = span;
        }
        let at = self.at;
        let arguments = if has_arguments && name != "dnl" { self.arguments() } else { Vec::new() };

        self.called.insert(name.to_owned());
        let expansion = match definition {
            Some(definition) => self.fill(&definition, name, &arguments, at),
            None if is_builtin => self.builtin(name, &arguments),
            None if name.starts_with("m4_") => Traced::default(),
            None if starts_with(&STANDARD_STARTS) => Traced::computed(":", at),
            None => Traced::computed(format!("_FORELINK_UNKNOWN([[{name}]])"), at),
        };
        self.push(expansion);
    }

    fn arguments(&mut self) -> Vec<Traced> {
        let (start, mut arguments) = (self.here(), Vec::new());
        self.skip();
        self.depth += 1;

        loop {
            while self.peek().is_some_and(|next| next.is_ascii_whitespace()) {
                self.skip();
            }

            let mut argument = Traced::default();
            if self.depth > MAX_DEPTH {
                self.push(Traced::default());
            }
            let end = self.expand_into(&mut argument, true);
            arguments.push(argument);
            if end.is_none() {
                self.result.error.get_or_insert((start, "end of file in argument list"));
            }
            if end != Some(',') {
                break;
            }
        }
        self.depth -= 1;
        arguments
    }

    /// A macro's body, with its arguments in place of `$1` and its kin.
    fn fill(&self, definition: &Macro, name: &str, arguments: &[Traced], at: Span) -> Traced {
        let (body, mut filled, mut done) = (&definition.body, Traced::default(), 0);
        let copy = |filled: &mut Traced, range: std::ops::Range<usize>| match definition.is_own {
            true => filled.push_str(&body.as_str()[range], Origin::Computed(at)),
            false => filled.push_slice(body, range),
        };

        for (dollar, _) in body.as_str().match_indices('$') {
            let value = match body.as_str().as_bytes().get(dollar + 1) {
                _ if dollar < done => continue,
                Some(b'0') => Traced::computed(name, at),
                Some(digit @ b'1'..=b'9') => {
                    arguments.get(usize::from(digit - b'1')).cloned().unwrap_or_default()
                }
                Some(b'#') => Traced::computed(arguments.len().to_string(), at),
                Some(b'*') => Traced::join(arguments, ","),
                Some(b'@') => quoted_list(arguments),
                _ => continue,
            };
            copy(&mut filled, done..dollar);
            filled.push(&value);
            done = dollar + 2;
            if filled.len() > MAX_BYTES {
                return filled;
            }
        }
        copy(&mut filled, done..body.len());
        filled
    }
}

fn quoted_list(arguments: &[Traced]) -> Traced {
    Traced::join(arguments.iter().map(|argument| argument.affixed("[", "]")), ",")
}
