//! The harmless programs whose output build files compute with.

use forelink_model::{Doubt, FileKind, Origin};

use super::options::Options;
use super::text;
use crate::operators;
use crate::recorder::program_name;
use crate::shell::dispatch::Call;
use crate::shell::filtering::filters::{self, Filter};
use crate::shell::filtering::regexes;
use crate::shell::run::{BYTES_PER_UNIT, Shell};
use crate::shell::{Status, stamps};
use crate::traced::Traced;

const MAX_SEQUENCE: usize = 100_000;

pub fn is_filter(name: &str) -> bool {
    matches!(
        name,
        "awk"
            | "gawk"
            | "bc"
            | "cat"
            | "cut"
            | "egrep"
            | "fgrep"
            | "grep"
            | "head"
            | "rev"
            | "sed"
            | "sort"
            | "tail"
            | "tr"
            | "uniq"
            | "wc"
            | "ls"
            | "expr"
            | "printf"
            | "uname"
    )
}

impl Shell<'_, '_> {
    /// `None` where the program, or this use of it, is not emulated.
    pub fn utility(&mut self, name: &str, call: Call) -> Option<Status> {
        let line = |text: &str| Traced::computed(text, call.span).doubted(call.doubt().as_ref());
        match name {
            "echo" if self.output.is_none() => {}
            "echo" => {
                // Words that may be missing from its arguments may be missing from what it prints.
                for (_, mark) in call.marks.iter().filter(|(_, mark)| mark.passed_over().is_some()) {
                    self.print(&Traced::from(mark));
                }
                self.print(&text::echo(call.arguments(), call.span));
            }
            "printf" => match call.arguments() {
                [option, variable, rest @ ..] if option.as_str() == "-v" => {
                    self.scope.set(variable.as_str(), text::printf(rest, call.span)?, None)
                }
                [option, rest @ ..] if option.as_str() == "--" => self.print(&text::printf(rest, call.span)?),
                arguments => self.print(&text::printf(arguments, call.span)?),
            },
            "test" | "[" => return Some(self.test(call)),
            "true" => {}
            "false" => return Some(Status::FAILURE),
            "pwd" => self.print_line(&line(self.scope.folder.as_str())),
            // These are searched for the system's name, or for the mark of an unusual kernel such as WSL's.
            "uname" if matches!(*call.texts(), ["-a" | "-r"]) => {
                let usual = if call.texts() == ["-r"] {
                    "6.1.0".to_owned()
                } else {
                    format!("Linux localhost 6.1.0 {} GNU/Linux", std::env::consts::ARCH)
                };
                self.print_line(&line(&usual).doubted(Some(&Doubt::Assumed(self.why_unknown(call)))));
            }
            "uname" => self.print_line(&line(&uname(call)?)),
            "whoami" => self.print_line(&line("user").doubted(Some(&Doubt::Assumed(self.why_unknown(call))))),
            "git" if call.texts() == ["rev-parse", "--show-toplevel"] => {
                let top = self
                    .scope
                    .folder
                    .ancestors()
                    .find(|above| self.recorder.kind(above.join(".git")).is_some())?;
                self.print_line(&line(top.as_str()));
            }
            "whereis" => {
                let options = Options::only(call.arguments(), "b", "")?;
                let (name, environment) = (options.operands.first()?.as_str(), self.scope.environment());
                let path = self.recorder.toolchain.which(name, self.lookup(&environment))?;
                self.print_line(&line(&format!("{name}: {path}")));
            }
            "arch" => self.print_line(&line(std::env::consts::ARCH)),
            "getconf" if call.texts() == ["LONG_BIT"] => self.print_line(&line("64")),
            // It only ever sets how many jobs run.
            "nproc" => self.print_line(&line("1")),
            "dirname" => call
                .arguments()
                .iter()
                .filter(|path| path.as_str() != "--")
                .for_each(|path| self.print_line(&dirname(path, call))),
            "basename" => self.basename(call)?,
            "realpath" | "readlink" => {
                let options = Options::only(call.arguments(), "fems", "")?;
                let path =
                    options.operands.first().filter(|_| name == "realpath" || call.arguments().len() > 1)?;
                self.print_line(&path.derive(self.path(path).as_str(), call.span));
            }
            "mktemp" => {
                let path = self.scope.folder.join(&format!(".tmp.{}", self.recorder.shell_work));
                if call.texts().contains(&"-d") {
                    self.recorder.make_folder(path);
                }
                self.print_line(&line(path.as_str()));
            }
            "seq" => sequence(call)?.for_each(|number| self.print_line(&line(&number.to_string()))),
            "expr" => {
                let value = expr(&call.texts(), 0)
                    .filter(|_| call.words.iter().all(|word| word.unknown_gap().is_none()))?;
                self.print_line(&line(&value));
                return Some(Status::of(!matches!(&*value, "" | "0"), call.doubt()));
            }
            "ls" => return self.ls(call),
            "find" => return self.find(call),
            "xargs" => return self.xargs(call),
            "cat" => {
                let (text, status) = self.inputs(&Options::only(call.arguments(), "", "")?.operands, call)?;
                self.print(&text);
                return Some(status);
            }
            "tee" => {
                let (options, text) = (Options::parse(call.arguments(), ""), self.input.clone()?);
                options
                    .operands
                    .iter()
                    .for_each(|file| self.write_file(self.path(file), &text, options.has('a'), call.span));
                self.print(&text);
            }
            "nc-config" => return self.netcdf_config("netcdf", call),
            "nf-config" => return self.netcdf_config("netcdf-fortran", call),
            "pkg-config" | "pkgconf" => return self.pkg_config(call),
            _ if is_filter(name) => return self.filter(filters::parse(name, call.arguments())?, call),
            _ => return self.file_command(name, call),
        }
        Some(Status::SUCCESS)
    }

    /// The named files one after another, or else standard input.
    fn inputs(&mut self, files: &[&Traced], call: Call) -> Option<(Traced, Status)> {
        let mut all = if files.is_empty() { self.input.clone()? } else { Traced::default() };
        let mut status = Status::SUCCESS;
        for file in files {
            match if file.as_str() == "-" { self.input.clone() } else { self.read_file(file, call.span) } {
                Some(text) => all.push(&text),
                None => status = Status::FAILURE,
            }
        }
        self.recorder.shell_work += all.len() / (BYTES_PER_UNIT * 64);
        Some((all, status))
    }

    fn filter(&mut self, filter: Filter, call: Call) -> Option<Status> {
        self.recorder.shell_work += regexes::WORK;
        if filter.in_place {
            for file in &filter.files {
                let text = self.read_file(file, call.span).filter(|text| text.unknown_gap().is_none())?;
                let (edited, _) = (filter.apply)(text.as_str())?;
                self.write_file(
                    self.path(file),
                    &text.derive(edited, call.span).doubted(call.doubt().as_ref()),
                    false,
                    call.span,
                );
            }
            return Some(Status::SUCCESS);
        }

        let (input, status) = self.inputs(&filter.files, call)?;
        if let Some(stamped) = stamp(&filter, &input, call) {
            self.print(&stamped);
            return Some(status);
        }
        if call.words.iter().chain([&input]).any(|text| text.unknown_gap().is_some()) {
            self.input = Some(input);
            return None;
        }

        let (output, succeeded) = (filter.apply)(input.as_str())?;
        let output = input.derive(output, call.span).doubted(call.doubt().as_ref());
        self.print(&output);
        Some(Status::of(succeeded && status.succeeded(), output.doubt()))
    }

    fn basename(&mut self, call: Call) -> Option<()> {
        let options = Options::only(call.arguments(), "a", "s")?;
        let (paths, suffix) = match options.operands.as_slice() {
            [path, suffix] if !options.has('a') && !options.has('s') => {
                (std::slice::from_ref(path), suffix.as_str())
            }
            paths => (paths, options.value('s').unwrap_or_default()),
        };
        for path in paths {
            let name = program_name(path.as_str().trim_end_matches('/'));
            let name = name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name);
            self.print_line(&path.slice_of(name));
        }
        Some(())
    }

    fn ls(&mut self, call: Call) -> Option<Status> {
        let options = Options::only(call.arguments(), "1dr", "")?;
        let (here, mut status) = (Traced::computed(".", call.span), Status::SUCCESS);
        let mut names = Vec::new();

        for name in
            options.operands.iter().copied().chain(Some(&here).filter(|_| options.operands.is_empty()))
        {
            match self.recorder.kind(self.path(name)) {
                Some(FileKind::Folder) if !options.has('d') => {
                    let entries =
                        Some(self.recorder.list(self.path(name))).filter(|_| options.operands.len() <= 1)?;
                    let shown = entries.iter().filter(|(entry, _)| !entry.starts_with('.'));
                    names.extend(shown.map(|(entry, _)| name.derive(entry.as_str(), call.span)));
                }
                Some(_) => names.push(name.clone()),
                None if name.unknown_gap().is_some()
                    || self.recorder.may_be_written(self.path(name)).is_some() =>
                {
                    return None;
                }
                None => (self.missed.setting, status.code) = (true, 2),
            }
        }

        names.sort_by(|first, second| first.as_str().cmp(second.as_str()));
        if options.has('r') {
            names.reverse();
        }
        names.iter().for_each(|name| self.print_line(name));
        Some(status)
    }

    fn xargs(&mut self, call: Call) -> Option<Status> {
        let mut start = 0;
        while let Some(option) = call.arguments().get(start).filter(|word| word.as_str().starts_with('-')) {
            start += 1 + usize::from(matches!(option.as_str(), "-n" | "-I" | "-P" | "-L"));
        }

        let (options, command) = call.arguments().split_at_checked(start)?;
        let (options, input) = (Options::only(options, "rt", "nIPL")?, self.input.clone()?);
        let command = if command.is_empty() {
            &[Traced::new("echo", Origin::Computed(call.span))][..]
        } else {
            command
        };

        let items: Vec<_> = input.split_whitespace().collect();
        let size = options
            .value('n')
            .or(options.value('L'))
            .and_then(|size| size.parse().ok())
            .unwrap_or(usize::MAX);

        for batch in items.chunks(if options.has('I') { 1 } else { size.max(1) }) {
            let words = match (options.value('I'), batch) {
                (Some(marker), [item]) => fill_in(command, marker, item),
                _ => [command, batch].concat(),
            };
            self.deeper(call.span, |shell| shell.call_program(Call::new(&words, call.span))).ok()?;
        }
        Some(Status::SUCCESS)
    }
}

/// What `sed` prints where it fills a known template with unknown values.
fn stamp(filter: &Filter, input: &Traced, call: Call) -> Option<Traced> {
    let fills_template = program_name(call.program()) == "sed" && input.unknown_gap().is_none();
    let gap = call.words.iter().find_map(Traced::unknown_gap).filter(|_| fills_template)?;
    stamps::with_placeholders(&(filter.apply)(input.as_str())?.0, gap, call.span)
}

/// The words with `item` in place of each `marker`.
pub fn fill_in(words: &[Traced], marker: &str, item: &Traced) -> Vec<Traced> {
    let fill = |word: &Traced| {
        let parts = word.as_str().split(marker).map(|part| word.slice_of(part));
        parts.reduce(|before, after| Traced::join([&before, item, &after], "")).unwrap_or_default()
    };
    words.iter().map(fill).collect()
}

fn uname(call: Call) -> Option<String> {
    let options = Options::only(call.arguments(), "smpio", "")?;
    let machine = std::env::consts::ARCH;
    let facts = [('s', "Linux"), ('m', machine), ('p', machine), ('i', machine), ('o', "GNU/Linux")];
    let asked: Vec<_> =
        facts.iter().filter(|(letter, _)| options.has(*letter)).map(|(_, fact)| *fact).collect();
    Some(if asked.is_empty() { "Linux".to_owned() } else { asked.join(" ") })
}

fn dirname(path: &Traced, call: Call) -> Traced {
    match path.as_str().trim_end_matches('/').rsplit_once('/') {
        Some((folder, _)) if !folder.is_empty() => path.slice_of(folder),
        None if path.unknown_gap().is_some() => path.clone(),
        _ => path.derive(if path.as_str().starts_with('/') { "/" } else { "." }, call.span),
    }
}

fn sequence(call: Call) -> Option<impl Iterator<Item = i64>> {
    let numbers: Option<Vec<i64>> =
        call.texts().iter().map(|text| text.parse::<i32>().ok().map(i64::from)).collect();
    let (first, step, last) = match *numbers?.as_slice() {
        [last] => (1, 1, last),
        [first, last] => (first, 1, last),
        [first, step, last] => (first, step, last),
        _ => return None,
    };
    let count =
        if (last - first).signum() == -step.signum() { 0 } else { (last - first).checked_div(step)? + 1 };
    (count <= MAX_SEQUENCE as i64).then(|| (0..count).map(move |index| first + index * step))
}

/// The operators of `expr`, the weakest first.
const EXPR_LEVELS: &[&[&str]] =
    &[&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];

fn expr(words: &[&str], level: usize) -> Option<String> {
    let Some(operators) = EXPR_LEVELS.get(level).filter(|_| words.len() < 100) else {
        return match *words {
            [value] => Some(value.to_owned()),
            ["length", text] => Some(text.chars().count().to_string()),
            ["match", text, pattern] => expr(&[text, ":", pattern], 0),
            ["substr", text, start, length] => Some(
                text.chars()
                    .skip(start.parse::<usize>().ok()?.checked_sub(1)?)
                    .take(length.parse().ok()?)
                    .collect(),
            ),
            ["(", ref inner @ .., ")"] if words.len() < 100 => expr(inner, 0),
            _ => None,
        };
    };

    let mut depth = 0;
    let at = words.iter().rposition(|word| {
        depth += i32::from(*word == ")") - i32::from(*word == "(");
        depth == 0 && operators.contains(word)
    });

    let Some((left, [operator, right @ ..])) = at.and_then(|at| words.split_at_checked(at)) else {
        return expr(words, level + 1);
    };

    let (left, right) = (expr(left, level)?, expr(right, level + 1)?);
    let is_true = |value: &str| !matches!(value, "" | "0");
    Some(match (*operator, left.parse(), right.parse()) {
        ("|", ..) => {
            if is_true(&left) {
                left
            } else {
                right
            }
        }
        ("&", ..) => {
            if is_true(&left) && is_true(&right) {
                left
            } else {
                "0".to_owned()
            }
        }
        (":", ..) => {
            let pattern = regexes::compile(&format!("^{}", right.trim_start_matches('^')), false, false)?;
            let found = pattern
                .captures(&left)
                .and_then(|groups| groups.get(usize::from(pattern.captures_len() > 1)));
            let found = found.map_or("", |found| found.as_str());
            if pattern.captures_len() > 1 { found.to_owned() } else { found.chars().count().to_string() }
        }
        (_, Ok(first), Ok(second)) => operators::apply(operator, first, second)?.to_string(),
        _ if level == 2 => operators::apply(operator, left.cmp(&right) as i64, 0)?.to_string(),
        _ => return None,
    })
}
