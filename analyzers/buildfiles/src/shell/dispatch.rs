//! Runs one simple command: finds what its name means, and hands compilers to the recorder.

use std::sync::Arc;

use forelink_model::{Command, Doubt, FilePath, Gap, GapKind, Language, Name, Origin, ReadError, Span};
use forelink_toolchain::{ProgramKind, program_kind};

use super::Status;
use super::expansion::expand::Arguments;
use super::grammar::syntax::{Simple, is_name};
use super::run::{Flow, Jump, Shell};
use super::script::SHELLS;
use super::unset::{
    doubt_what_the_user_supplies, stand_in_for_compiler, stand_in_for_folders, stand_in_for_unset,
};
use crate::BuildSystem;
use crate::notes::{CommandNote, Vanished};
use crate::recorder::{Recorder, launcher_words, program_name};
use crate::traced::{NOT_WORKED_OUT, Run, Traced, graver};

/// Programs that run the rest of their line, each with its options that take a value.
const PREFIXES: &[(&str, &[&str])] = &[
    ("builtin", &[]),
    ("command", &[]),
    ("env", &["-u", "-C"]),
    ("exec", &["-a"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("stdbuf", &["-o", "-e", "-i"]),
    ("sudo", &["-u"]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-s", "-k"]),
    ("bear", &[]),
];

/// Programs that write nothing that a build reads.
const HARMLESS: &[&str] = &[
    "chgrp",
    "chmod",
    "chown",
    "clear",
    "cmp",
    "ctags",
    "cuobjdump",
    "date",
    "df",
    "diff",
    "du",
    "etags",
    "file",
    "free",
    "getconf",
    "hostname",
    "id",
    "ldconfig",
    "ldd",
    "lscpu",
    "lsb_release",
    "nm",
    "nvidia-smi",
    "objdump",
    "printenv",
    "readelf",
    "rmdir",
    "scontrol",
    "sinfo",
    "size",
    "squeue",
    "stat",
    "sw_vers",
    "sysctl",
    "tput",
    "whoami",
];

pub fn is_build_tool(program: &str) -> bool {
    let name = program_name(program);
    name == "ninja" || BuildSystem::run_by(name).is_some()
}

/// An expanded command.
#[derive(Clone, Copy)]
pub struct Call<'w> {
    /// The program, then its arguments.
    pub words: &'w [Traced],
    pub marks: &'w [(usize, Run)],
    pub span: Span,
}

impl<'w> Call<'w> {
    pub fn new(words: &'w [Traced], span: Span) -> Self {
        Self { words, marks: &[], span }
    }

    pub fn program(self) -> &'w str {
        self.words.first().map_or("", Traced::as_str)
    }

    pub fn arguments(self) -> &'w [Traced] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn texts(self) -> Vec<&'w str> {
        self.arguments().iter().map(Traced::as_str).collect()
    }

    pub fn doubt(self) -> Option<Doubt> {
        self.words.iter().fold(None, |doubt, word| graver(doubt.as_ref(), word.doubt().as_ref()))
    }
}

impl Shell<'_, '_> {
    pub fn run_simple(&mut self, simple: &Simple, span: Span) -> Flow {
        self.substitution_status = None;
        let (mut arguments, mut marks) = (Arguments::default(), simple.marks.iter().peekable());
        for index in 0..=simple.words.len() {
            while let Some((_, mark)) = marks.next_if(|(before, _)| *before == index) {
                arguments.marks.push((arguments.words.len(), mark.clone()));
            }
            if let Some(phrase) = simple.words.get(index) {
                self.expand_into(phrase, &mut arguments);
            }
        }

        // Assignments before a command last only as long as it does.
        let passing = simple.assignments.iter().filter(|_| !arguments.words.is_empty());
        let hidden: Vec<_> = passing.map(|it| (it.variable, self.scope.get(it.variable))).collect();
        simple.assignments.iter().for_each(|assignment| self.assign(assignment));
        if arguments.words.is_empty() {
            self.status = self.substitution_status.take().unwrap_or(Status::SUCCESS);
            return Ok(());
        }

        hidden.iter().for_each(|(name, _)| self.scope.change(*name).is_exported = true);
        stand_in_for_compiler(&mut arguments);
        let call = Call { words: &arguments.words, marks: &arguments.marks, span };
        let flow = if self.declare(call, &simple.declared) { Ok(()) } else { self.call(call) };
        hidden.into_iter().rev().for_each(|(name, variable)| self.scope.restore(name, variable));
        flow
    }

    pub fn call(&mut self, call: Call) -> Flow {
        let function = Some(call.program()).filter(|_| !self.scope.functions.is_empty());
        let Some(body) = function.and_then(|name| self.scope.functions.get(&Name::from(name)).cloned())
        else {
            return self.call_program(call);
        };
        self.frames.push(Vec::new());
        let flow = self.with_parameters(call.arguments(), |shell| shell.run_stage(&body));
        for (name, variable) in self.frames.pop().into_iter().flatten().rev() {
            self.scope.restore(name, variable);
        }
        flow.or_else(|jump| if matches!(jump, Jump::Exit) { Err(jump) } else { Ok(()) })
    }

    pub fn with_parameters(&mut self, parameters: &[Traced], run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.scope.parameters, parameters.to_vec());
        // `main "$@"` hands the script's own arguments on.
        let were_open = self.scope.parameters_are_open;
        self.scope.parameters_are_open &= parameters.is_empty() && self.missed.argument;
        let flow = run(self);
        (self.scope.parameters, self.scope.parameters_are_open) = (outer, were_open);
        flow
    }

    pub fn call_program(&mut self, call: Call) -> Flow {
        let name = program_name(call.program());
        self.recorder.shell_pauses += usize::from(name == "sleep");
        if let Some(flow) = self.builtin(call) {
            return flow;
        }
        if self.ask_host(call) {
            return Ok(());
        }
        if let Some((_, valued)) = PREFIXES.iter().find(|(prefix, _)| *prefix == name) {
            return self.call_after_prefix(call, valued);
        }

        let kind = program_kind(call.program());
        if let Some(status) = self.fypp(call).or_else(|| self.preprocess(call, kind)) {
            self.status = status;
            return Ok(());
        }

        let is_system_path = matches!(call.program().strip_suffix(name), Some("" | "/bin/" | "/usr/bin/"));
        let status = match name {
            _ if kind.is_some() => self.hdf5_command(call),
            "cmake" | "cmake3" if call.texts().first() == Some(&"-E") => self.cmake_command_mode(call),
            _ if is_build_tool(name) => self.call_build_tool(call, name).or_else(|| self.call_script(call)),
            _ => self
                .call_tool_through_shell(call)
                .or_else(|| self.call_script(call))
                .or_else(|| if is_system_path { self.utility(name, call) } else { None })
                .or_else(|| self.ask_config_script(call)),
        };
        self.status = status.or_else(|| self.call_tool(call, kind)).unwrap_or_else(|| self.not_run(call));
        Ok(())
    }

    fn call_after_prefix(&mut self, call: Call, valued: &[&str]) -> Flow {
        let (mut rest, mut hidden) = (call.arguments(), Vec::new());
        while let [word, after @ ..] = rest {
            let text = word.as_str();
            if let Some((name, value)) = text.split_once('=').filter(|(name, _)| is_name(name)) {
                hidden.push((name.into(), self.scope.get(name.into())));
                self.scope.set(name, word.slice_of(value), None);
                self.scope.change(name.into()).is_exported = true;
            } else if !text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                break;
            }
            rest = after.get(usize::from(valued.contains(&text))..).unwrap_or_default();
        }

        let skipped = call.words.len() - rest.len();
        let marks: Vec<_> = call
            .marks
            .iter()
            .filter_map(|(before, run)| Some((before.checked_sub(skipped)?, run.clone())))
            .collect();

        self.status = Status::SUCCESS;
        let inner = Call { words: rest, marks: &marks, span: call.span };
        let flow =
            if rest.is_empty() { Ok(()) } else { self.deeper(call.span, |shell| shell.call_program(inner)) };
        hidden.into_iter().rev().for_each(|(name, variable)| self.scope.restore(name, variable));
        if call.program() == "exec" && !rest.is_empty() { Err(Jump::Exit) } else { flow }
    }

    pub fn command(&mut self, call: Call) -> Command {
        let mut passed_over: Vec<_> = call.words.iter().flat_map(|word| word.passed_over_words("")).collect();
        for (_, run) in call.marks {
            let mark = match (run.origin, &run.doubt) {
                (Origin::Outside | Origin::Computed(_), Some(doubt)) => {
                    Traced::passed_over(NOT_WORKED_OUT, doubt)
                }
                _ => Traced::from(run),
            };
            passed_over.extend(mark.passed_over_words(""));
        }

        Command {
            passed_over,
            words: call.words.iter().map(Traced::to_argument).collect(),
            folder: self.scope.folder,
            environment: self.scope.environment(),
            span: if self.script.is_some() { call.span } else { self.line },
            doubt: self.doubt.clone(),
        }
    }

    /// `$(SHELL) ./libtool ...` and `sh configure`, which are known without being read.
    fn call_tool_through_shell(&mut self, call: Call) -> Option<Status> {
        let name = program_name(call.arguments().first()?.as_str());
        if !SHELLS.contains(&program_name(call.program())) || !is_build_tool(name) && name != "libtool" {
            return None;
        }
        let marks: Vec<_> =
            call.marks.iter().map(|(before, run)| (before.saturating_sub(1), run.clone())).collect();
        let inner = Call { words: call.arguments(), marks: &marks, span: call.span };
        if name == "libtool" {
            self.call_tool(inner, Some(ProgramKind::Compiler))
        } else {
            self.call_build_tool(inner, name)
        }
    }

    fn call_build_tool(&mut self, call: Call, name: &str) -> Option<Status> {
        if self.is_probing || call.texts().contains(&"--version") {
            return None;
        }
        let mut command = self.command(call);
        // The marks within `CFLAGS=...` go on with that variable. Any other may change the whole run.
        command.words = call.words.iter().map(Traced::to_word).collect();
        command.doubt = command.doubt.or_else(|| {
            call.marks.iter().find_map(|(_, run)| Some(Doubt::Assumed(run.doubt.as_ref()?.gap().clone())))
        });

        let status = match BuildSystem::run_by(name) {
            Some(system) => {
                let run = |recorder: &mut Recorder| {
                    recorder.nested(call.span, |recorder| system.0.run(recorder, &command))
                };
                match self.recorder.run_tool(&command, run) {
                    Ok(status) => status??,
                    Err(gap) => Status::assumed_success(gap),
                }
            }
            // Ninja's files are only ever written by another build system.
            None => self.recorder.builds_configured_folder(&command).then_some(Status::SUCCESS)?,
        };
        self.print_unknown(call);
        Some(status)
    }

    /// Compilers, archivers, linkers and launchers.
    fn call_tool(&mut self, call: Call, kind: Option<ProgramKind>) -> Option<Status> {
        let mut command = self.command(call);
        if self.output.is_some() {
            let words = command.words.get(launcher_words(&command.words)..).unwrap_or_default();
            if let Some(answer) = self.recorder.toolchain.query(words, self.lookup(&command.environment)) {
                let answer = Traced::computed(answer.trim_end_matches('\n'), call.span);
                self.print_line(&answer.doubted(call.doubt().as_ref()));
                return Some(Status::SUCCESS);
            }
        }

        if self.is_probing || (self.is_asking && self.is_trial(call)) {
            return None;
        }

        let vanished =
            call.marks.iter().map(|(before, run)| Vanished { before: *before, piece: run.to_piece() });
        let mut note = CommandNote {
            statement: Some(self.statement),
            vanished: vanished.collect(),
            ..CommandNote::default()
        };

        if kind == Some(ProgramKind::Launcher) {
            // A job's variables, such as SLURM_NTASKS, have their values once it runs.
            stand_in_for_unset(&mut command, &mut note, |_, before| before.starts_with('-'));
        } else if self.script.is_some() {
            doubt_what_the_user_supplies(&mut command, &mut note, self.scope.unread_text.as_ref());
        }
        if kind == Some(ProgramKind::Compiler) {
            stand_in_for_folders(&mut command);
        }

        if self.recorder.record_noted(command, note).is_none() {
            let is_source = |word: &Traced| Language::of(self.path(word)).is_some();
            let unknown =
                call.words.first()?.unknown_gap().filter(|_| call.arguments().iter().any(is_source))?;
            self.recorder.gap(unknown.clone());
            return None;
        }
        self.print_unknown(call);
        Some(Status::SUCCESS)
    }

    /// Whether a compiler in a condition only tries a flag or a snippet.
    fn is_trial(&self, call: Call) -> bool {
        call.arguments().iter().any(|word| {
            let is_snippet = |path| Language::of(path).is_some() && self.recorder.is_written(path);
            matches!(word.as_str(), "-" | "/dev/null") || is_snippet(self.path(word))
        })
    }

    pub fn lookup<'e>(
        &'e self,
        environment: &'e forelink_model::Environment,
    ) -> forelink_toolchain::Place<'e> {
        forelink_toolchain::Place { folder: self.scope.folder, environment, reader: self.recorder.reader }
    }

    pub fn print_unknown(&mut self, call: Call) {
        if self.output.is_some() {
            self.print_line(&Traced::unknown(program_name(call.program()), self.why_unknown(call)));
        }
    }

    pub fn why_unknown(&self, call: Call) -> Arc<Gap> {
        let unknown = call.words.iter().chain(&self.input).find_map(Traced::unknown_gap).cloned();
        unknown.unwrap_or_else(|| {
            // Paths differ from one machine to the next, so only the names of files are kept.
            let words = call.words.iter().take(3).flat_map(|word| word.as_str().split(' '));
            let shown = words.map(program_name).collect::<Vec<_>>().join(" ");
            let shown: String = shown.lines().next().unwrap_or_default().chars().take(60).collect();

            let remedy = match (self.is_probing, self.recorder.receiver) {
                (true, Some(name)) => {
                    format!("set {name} with -D {name}=..., or let it run with --allow-shell")
                }
                (true, None) => "let it run with --allow-shell".to_owned(),
                (false, _) => match self.recorder.making {
                    Some(target) => format!("run `make {target}` in that Makefile's folder"),
                    None => "run the build once, to supply what it writes".to_owned(),
                },
            };
            let message = format!("`{shown}` was not run");
            Gap::new(GapKind::CommandNotRun, shown, call.span, message).settled_by(remedy).shared()
        })
    }

    /// A command that forelink does not evaluate. It probably succeeds, and may print or write anything.
    pub fn not_run(&mut self, call: Call) -> Status {
        let (gap, name) = (self.why_unknown(call), program_name(call.program()));
        if is_silent_compile(call) || is_quiet_search(call) {
            self.print(&Traced::default().doubted(Some(&Doubt::Assumed(gap.clone()))));
        } else {
            self.print_unknown(call);
        }

        if name == "ldconfig" {
            call.arguments().iter().for_each(|folder| self.recorder.place_links_in(self.path(folder)));
        } else if call.program().contains('/') && !self.is_probing {
            let command = self.command(call);
            self.recorder.record_run(command);
        }

        let output = output_of(call).map(|name| self.scope.folder.join(&name));
        if let Some(path) = output.filter(|path| !path.as_str().starts_with("/dev/")) {
            self.recorder.generate(path, Err(ReadError::Ungenerated(gap.clone())), call.span);
        }
        if !self.is_probing && !HARMLESS.contains(&name) && !super::programs::utilities::is_filter(name) {
            self.recorder.may_write_within(self.scope.folder, gap.clone());
            for word in call.arguments().iter().filter(|word| word.as_str().starts_with(['/', '.'])) {
                self.recorder.may_write_within(self.path(word), gap.clone());
            }
        }
        Status::assumed_success(gap)
    }
}

/// A trial compile prints nothing where it succeeds, unless it is asked to.
fn is_silent_compile(call: Call) -> bool {
    let words = call.texts();
    let asks = |word: &&str| {
        ["-E", "-M", "-v", "-V", "-#", "-Q", "--", "-Wl,", "-run"].iter().any(|start| word.starts_with(start))
    };
    program_kind(call.program()) == Some(ProgramKind::Compiler)
        && words.iter().any(|word| matches!(*word, "-o" | "-c" | "-fsyntax-only"))
        && !words.iter().any(asks)
}

fn is_quiet_search(call: Call) -> bool {
    let is_quiet = |word: &&str| {
        *word == "--quiet" || (word.starts_with('-') && !word.starts_with("--") && word.contains('q'))
    };
    matches!(program_name(call.program()), "grep" | "egrep" | "fgrep") && call.texts().iter().any(is_quiet)
}

/// The file after `-o`, or the one that a compiler writes without it. Probes test whether it is there.
fn output_of(call: Call) -> Option<String> {
    let words = call.texts();
    if let Some(named) = words.iter().skip_while(|word| **word != "-o").nth(1) {
        return Some((*named).to_owned());
    }
    let compiles = program_kind(call.program()) == Some(ProgramKind::Compiler) && !words.contains(&"-E");
    let source = words
        .iter()
        .map(|word| FilePath::new(word))
        .find(|path| compiles && Language::of(*path).is_some())?;
    Some(if words.contains(&"-c") { format!("{}.o", source.stem()) } else { "a.out".to_owned() })
}
