//! Holds the Make evaluator to GNU make: the commands that it runs, and the text that it expands.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use forelink_tests::{Scratch, samples, seed};

/// Each project follows a line `=== name`. Comments in its Makefile name its sources, variables and further goals.
const PROJECTS: [&str; 3] = [
    include_str!("../../makefiles/variables.txt"),
    include_str!("../../makefiles/rules.txt"),
    include_str!("../../makefiles/goals.txt"),
];

/// Stands in for each compiler: it logs its folder and arguments, and writes its outputs.
const LOGGER: &str = r#"#!/bin/sh
{ printf '%s\037' "$PWD" "${0##*/}" "$@"; echo; } >> "$COMMAND_LOG"
case ${0##*/} in ar) echo made > "$2"; exit;; esac
for word; do
    [ "$previous" = -o ] && { echo made > "$word"; exit; }
    previous=$word
done
for word; do
    case $word in -*) ;; *.*) name=${word##*/}; echo made > "${name%.*}.o";; esac
done
"#;

/// A command's folder within the project, then its words.
type Command = Vec<String>;

fn listed<'p>(project: &'p str, key: &str) -> Vec<&'p str> {
    project.lines().filter_map(|line| line.strip_prefix(key)).flat_map(str::split_whitespace).collect()
}

fn scratch_for(project: &str) -> Scratch {
    let scratch = Scratch::with_files(project);
    listed(project, "# sources:").into_iter().for_each(|source| scratch.write(source, "\n"));
    scratch
}

fn without_root(words: impl Iterator<Item = String>, scratch: &Scratch) -> Command {
    words.map(|word| word.replace(&*scratch.path().to_string_lossy(), "ROOT")).collect()
}

fn real_commands(project: &str, goal: &str, loggers: &Scratch) -> Vec<Command> {
    let mut scratch = scratch_for(project);
    loggers.write("log", "");
    scratch.set_env("PATH", &format!("{}:$PATH", loggers.path().display()));
    scratch.set_env("COMMAND_LOG", &format!("{}/log", loggers.path().display()));
    scratch.must("find . -type f -exec touch -t 202001010000 {} +");
    scratch.must(&format!("make {} {goal}", listed(project, "# defines:").join(" ")));
    let log = loggers.read("log");
    log.lines()
        .map(|line| without_root(line.split_terminator('\u{1f}').map(str::to_owned), &scratch))
        .collect()
}

fn predicted_commands(project: &str) -> Vec<Command> {
    let scratch = scratch_for(project);
    let defines = listed(project, "# defines:").into_iter().flat_map(|define| ["-D", define]);
    let arguments: Vec<_> = ["--no-probe", "--build-system", "make"].into_iter().chain(defines).collect();
    let steps = scratch.commands(&arguments).into_iter();
    let mut commands: Vec<_> = steps
        .map(|step| without_root([step.directory].into_iter().chain(step.arguments), &scratch))
        .collect();
    // One command may be several steps.
    commands.dedup();
    commands
}

fn loggers() -> Scratch {
    let programs = ["cc", "gcc", "g++", "gfortran", "nvcc", "ar"];
    Scratch::with_files(&programs.map(|program| format!("--- {program}\n{LOGGER}")).concat())
}

/// The default goal's commands must come first and in order. Those of all goals together must be the same.
fn disagreement(project: &str, loggers: &Scratch) -> Option<String> {
    let (default, predicted) = (real_commands(project, "", loggers), predicted_commands(project));
    let others =
        listed(project, "# goals:").into_iter().flat_map(|goal| real_commands(project, goal, loggers));
    let real: BTreeSet<_> = default.iter().cloned().chain(others).collect();
    assert!(!default.is_empty(), "make ran no compiler in {project}");
    if predicted.starts_with(&default) && real == predicted.iter().cloned().collect() {
        return None;
    }
    let mut report = String::new();
    for command in real.iter().filter(|command| !predicted.contains(command)) {
        writeln!(report, "  make runs     {command:?}").unwrap();
    }
    for command in predicted.iter().filter(|command| !real.contains(*command)) {
        writeln!(report, "  forelink has  {command:?}").unwrap();
    }
    Some(if report.is_empty() { format!("  in another order: {predicted:?}\n") } else { report })
}

#[test]
fn the_commands_are_those_that_make_runs() {
    let projects: Vec<_> =
        PROJECTS.iter().flat_map(|file| file.split("=== ").filter_map(|own| own.split_once('\n'))).collect();
    assert!(projects.len() >= 40);
    let loggers = loggers();
    let report =
        |(name, project): &(&str, &str)| Some(format!("{name}:\n{}", disagreement(project, &loggers)?));
    let reports: String = projects.iter().filter_map(report).collect();
    assert!(reports.is_empty(), "{reports}");
}

const EXPRESSIONS_PER_MAKEFILE: usize = 100;

/// Writes expressions that make accepts, over the variables that are already defined.
struct Generator {
    random: Rng,
    defined: usize,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn text(&mut self, depth: usize) -> String {
        let atoms = [
            "a", "b", "a.c", "b.o", "src/a.c", "x/", "/", ".", "d.e/f", "%", "%.c", "%.o", "src/%", "\\%",
            "é", "$$", "$x", "$1", "$2",
        ];
        let mut text = String::new();
        for _ in 0..self.random.usize(..4) {
            text += &if depth > 0 && self.random.bool() {
                self.reference(depth - 1)
            } else {
                self.pick(&atoms).to_owned()
            };
            text += self.pick(&["", " ", " ", "  "]);
        }
        text
    }

    fn reference(&mut self, depth: usize) -> String {
        // `V0` is never defined.
        let variable = format!("V{}", self.random.usize(..=self.defined));
        let (start, count) = match self.random.usize(..12) {
            0 | 1 => return format!("$({variable})"),
            2 => {
                return format!(
                    "${{{variable}:{}={}}}",
                    self.pick(&[".c", "%.c", "", "a%", "%"]),
                    self.pick(&[".o", "o/%.o", "", "%"])
                );
            }
            3 => return format!("$({} {variable})", self.pick(&["value", "flavor", "origin"])),
            4 => (format!("call {variable},"), self.random.usize(1..3)),
            5 => (
                self.pick(&["word 1,", "word 3,", "wordlist 2,3,", "wordlist 1,9,", "wordlist 3,1,"])
                    .to_owned(),
                1,
            ),
            6 | 7 => {
                let names = [
                    "strip ",
                    "sort ",
                    "words ",
                    "firstword ",
                    "lastword ",
                    "dir ",
                    "notdir ",
                    "suffix ",
                    "basename ",
                ];
                (self.pick(&names).to_owned(), 1)
            }
            8 | 9 => {
                let names = [
                    "findstring ",
                    "filter ",
                    "filter-out ",
                    "addprefix ",
                    "addsuffix ",
                    "join ",
                    "foreach x,",
                    "if ",
                    "or ",
                    "and ",
                ];
                (self.pick(&names).to_owned(), 2)
            }
            _ => (self.pick(&["subst ", "patsubst ", "patsubst %", "if ", "or ", "and "]).to_owned(), 3),
        };
        format!("$({start}{})", (0..count).map(|_| self.text(depth)).collect::<Vec<_>>().join(","))
    }

    fn assignments(&mut self) -> String {
        let mut lines = String::new();
        for number in 1..=8 {
            for operator in [self.pick(&["=", ":=", "?=", "+="]), self.pick(&["+=", "+=", "?="])] {
                let condition =
                    format!("{} ({},{})", self.pick(&["ifeq", "ifneq", "ifneq"]), self.text(1), self.text(0));
                writeln!(lines, "{condition}\nV{number} {operator} {}\nendif", self.text(2)).unwrap();
            }
            self.defined = number;
        }
        lines
    }
}

#[test]
fn random_expressions_expand_as_make_expands_them() {
    let loggers = loggers();
    for sample in 0..samples(2000).div_ceil(EXPRESSIONS_PER_MAKEFILE) {
        let mut generator = Generator { random: Rng::with_seed(seed() << 32 | sample as u64), defined: 0 };
        let assignments = generator.assignments();
        let expressions: Vec<_> = (0..EXPRESSIONS_PER_MAKEFILE).map(|_| generator.reference(3)).collect();
        let flags: String = expressions.iter().map(|expression| format!(" '-DE=[{expression}]'")).collect();
        let project = format!("--- Makefile\n# sources: a.c\n{assignments}all:\n\tcc -c a.c{flags}\n");
        let (real, predicted) =
            (real_commands(&project, "", &loggers).concat(), predicted_commands(&project).concat());
        assert_eq!(real.len(), predicted.len(), "{project}");
        let results = real.iter().zip(&predicted).skip(real.len() - expressions.len());
        for (expression, (real, predicted)) in expressions.iter().zip(results) {
            assert_eq!(real, predicted, "sample {sample}: {expression} after\n{assignments}");
        }
    }
}
