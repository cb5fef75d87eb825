//! Runs lists, pipelines, loops and redirections.

use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name, ReadError, Span, Text};

use super::grammar::parse;
use super::grammar::syntax::{Construct, List, Phrase, Pipeline, Redirect, Stage, Statement};
use super::hosted::Host;
use super::variables::{Scope, Variable};
use super::{Place, Status, stamps};
use crate::recorder::{Preprocessed, Recorder, may_be_included};
use crate::traced::{Traced, graver};

/// How much the shells of one build may do. A command is one unit.
const MAX_WORK: usize = 400_000;

/// Expanding or printing this many bytes counts as one unit.
pub const BYTES_PER_UNIT: usize = 128;

const MAX_ROUNDS: usize = 10_000;

/// How often a loop is asked whether it has changed anything.
const ROUNDS_BETWEEN_LOOKS: usize = 50;

/// How deep functions, `eval` and compound commands may nest as they run.
const MAX_DEPTH: usize = 200;

/// Why the commands that follow do not run.
pub enum Jump {
    Break(usize),
    Continue(usize),
    Return,
    Exit,
}

pub type Flow = Result<(), Jump>;

/// What a condition asked for and did not find. The build machine, or the script's user, may supply it.
#[derive(Clone, Copy, Default)]
pub struct Missed {
    pub argument: bool,
    /// A variable, a program or a file.
    pub setting: bool,
}

pub struct Shell<'r, 'a> {
    pub recorder: &'r mut Recorder<'a>,
    pub scope: Scope,
    pub status: Status,
    /// The status of the latest substitution in the current command.
    pub substitution_status: Option<Status>,
    /// Set where it is not certain that the current command runs.
    pub doubt: Option<Doubt>,
    pub missed: Missed,
    /// `None` where it comes from the terminal.
    pub input: Option<Traced>,
    /// `None` where nothing reads it.
    pub output: Option<Traced>,
    /// What the latest command printed, where that was a preprocessor.
    pub preprocessed: Option<Preprocessed>,
    /// The latest command printed a template's text.
    pub is_from_template: bool,
    /// Within a substitution, where compilers only try things out.
    pub is_probing: bool,
    /// Within a condition, where a failure is an answer.
    pub is_asking: bool,
    /// The script that is being read. `None` for a recipe.
    pub script: Option<FilePath>,
    /// The line that started this shell.
    pub line: Span,
    pub statement: Span,
    /// For each running function, the variables that its locals hide.
    pub frames: Vec<Vec<(Name, Option<Rc<Variable>>)>>,
    pub host: Option<Host>,
    depth: usize,
}

impl<'r, 'a> Shell<'r, 'a> {
    pub fn new(recorder: &'r mut Recorder<'a>, place: &Place) -> Self {
        Self {
            recorder,
            scope: Scope::new(place.folder, place.environment.clone()),
            status: Status::SUCCESS,
            substitution_status: None,
            doubt: place.doubt.clone(),
            missed: Missed::default(),
            input: None,
            output: None,
            preprocessed: None,
            is_from_template: false,
            is_probing: false,
            is_asking: false,
            script: None,
            line: place.span,
            statement: place.span,
            frames: Vec::new(),
            host: None,
            depth: 0,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.recorder.shell_work > MAX_WORK
    }

    /// Gives up on the rest of this shell's work. What it would have written is unknown.
    fn abandon(&mut self, span: Span, message: String) -> Flow {
        let gap = Gap::new(GapKind::NotEvaluated, span.file.file_name(), span, message).likely().shared();
        self.recorder.gap(gap.clone());
        self.recorder.may_write_within(self.scope.folder, gap.clone());
        self.print(&Traced::unknown("...", gap.clone()));
        self.status = Status::assumed_success(gap);
        Err(Jump::Exit)
    }

    pub fn run_text(&mut self, text: &Traced, span: Span) -> Flow {
        self.recorder.shell_work += text.len() / (BYTES_PER_UNIT * 8);
        let (list, error) = parse::parse(text, span);
        self.run_list(&list)?;
        error.map_or(Ok(()), |error| {
            self.abandon(
                error.span,
                format!("the shell commands from here on were not read: {}", error.message),
            )
        })
    }

    pub fn run_list(&mut self, list: &List) -> Flow {
        list.iter().try_for_each(|statement| self.run_statement(statement))
    }

    fn run_statement(&mut self, statement: &Statement) -> Flow {
        let outer = (self.doubt.clone(), self.statement);
        self.statement = if self.is_probing { self.statement } else { statement.span };
        let flow = self.run_chain(&statement.pipelines);
        (self.doubt, self.statement) = outer;
        flow
    }

    pub fn run_pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        if let [stage] = pipeline.stages.as_slice() {
            self.run_stage(stage)?;
        } else {
            let (input, mut output) = (self.input.clone(), self.output.take());
            for (index, stage) in pipeline.stages.iter().enumerate() {
                let is_last = index + 1 == pipeline.stages.len();
                self.output = if is_last { output.take() } else { Some(Traced::default()) };
                self.subshell(|shell| shell.run_stage(stage));
                self.input = if is_last { input.clone() } else { self.output.take() };
            }
        }

        if pipeline.negated {
            self.status.code = u8::from(self.status.succeeded());
        }
        Ok(())
    }

    pub fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Flow) {
        let outer = (self.scope.clone(), std::mem::take(&mut self.frames));
        // Every jump ends at the subshell's edge.
        run(self).ok();
        (self.scope, self.frames) = outer;
    }

    pub fn run_stage(&mut self, stage: &Stage) -> Flow {
        self.deeper(stage.span, |shell| {
            if stage.redirects.is_empty() { shell.run_construct(stage) } else { shell.run_redirected(stage) }
        })
    }

    /// Runs one command within another, as far as the limits allow.
    pub fn deeper(&mut self, span: Span, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.recorder.shell_work += 1;
        if self.recorder.only_repeats() {
            return Err(Jump::Exit);
        }
        if self.is_spent() {
            return self.abandon(
                self.line,
                format!("the shell commands of this build take more than {MAX_WORK} steps"),
            );
        }

        if self.depth >= MAX_DEPTH {
            self.recorder.shell_work += MAX_WORK / 100;
            return self.abandon(span, format!("shell commands call each other more than {MAX_DEPTH} deep"));
        }

        self.depth += 1;
        let flow = run(self);
        self.depth -= 1;
        flow
    }

    fn run_redirected(&mut self, stage: &Stage) -> Flow {
        let (mut input, mut target, mut diverts) = (None, None, false);
        for redirect in &stage.redirects {
            match redirect {
                Redirect::Output { target: name, appends } => {
                    let path = self.expand_text(name);
                    (target, diverts) = (Some((self.path(&path), *appends)), true);
                }
                Redirect::Discard => (target, diverts) = (None, true),
                Redirect::Input(name) => {
                    let name = self.expand_text(name);
                    input = self.read_file(&name, stage.span);
                    if input.is_none() {
                        self.status = Status::FAILURE;
                        return Ok(());
                    }
                }
                Redirect::Here(text) => {
                    input = Some(text.get().map(|text| self.expand_text(text)).unwrap_or_default())
                }
            }
        }

        let target = target.filter(|(path, _)| !path.as_str().starts_with("/dev/"));
        let outer_input = input.map(|input| self.input.replace(input));
        let outer_output =
            diverts.then(|| std::mem::replace(&mut self.output, target.map(|_| Traced::default())));
        (self.preprocessed, self.is_from_template) = (None, false);
        let flow = self.run_construct(stage);
        let preprocessed =
            self.preprocessed.take().filter(|_| matches!(stage.construct, Construct::Simple(_)));

        if let Some(outer) = outer_input {
            self.input = outer;
        }

        let written = outer_output.and_then(|outer| std::mem::replace(&mut self.output, outer));
        if let Some(((path, appends), text)) = target.zip(written) {
            match preprocessed.filter(|_| !appends && text.as_str().lines().count() == 1) {
                Some(made) => self.recorder.preprocess_into(path, made),
                None if self.is_from_template && !appends && text.unknown_gap().is_none() => {
                    self.recorder.generate_from_template(path, &text, stage.span)
                }
                None => self.write_file(path, &text, appends, stage.span),
            }
        }
        flow
    }

    fn run_construct(&mut self, stage: &Stage) -> Flow {
        match &stage.construct {
            Construct::Simple(simple) => self.run_simple(simple, stage.span)?,
            Construct::Subshell(body) => self.subshell(|shell| shell.run_list(body)),
            Construct::Test(words) => self.status = self.extended_test(words, stage.span),
            Construct::Arithmetic(expression) => self.status = self.is_nonzero(expression),
            Construct::Group(body) => return self.run_list(body),
            Construct::If { branches, otherwise } => return self.run_if(branches, otherwise, stage.span),
            Construct::Case { subject, arms } => return self.run_case(subject, arms, stage.span),
            Construct::For { variable, items, body } => {
                return self.run_for(*variable, items.as_deref(), body, stage.span);
            }
            Construct::While { until, condition, body } => {
                return self.run_while(body, stage.span, |shell| {
                    shell.ask(|shell| shell.run_list(condition))?;
                    shell.status.code = u8::from(shell.status.succeeded() == *until);
                    Ok(())
                });
            }
            Construct::Count { start, condition, step, body } => {
                let mut next = start;
                return self.run_while(body, stage.span, |shell| {
                    shell.calculate_phrase(std::mem::replace(&mut next, step));
                    shell.status = if condition.parts.is_empty() {
                        Status::SUCCESS
                    } else {
                        shell.is_nonzero(condition)
                    };
                    Ok(())
                });
            }
            Construct::Function { name, body } => {
                self.scope.functions.insert(*name, body.clone());
                self.status = Status::SUCCESS;
            }
        }

        let stops = self.scope.exits_on_error && !self.is_asking && !self.is_probing;
        if stops && !self.status.succeeded() && self.status.doubt.is_none() && !self.missed.setting {
            Err(Jump::Exit)
        } else {
            Ok(())
        }
    }

    fn is_nonzero(&mut self, expression: &Phrase) -> Status {
        let (value, doubt) = self.calculate_phrase(expression);
        Status::of(value != 0, doubt)
    }

    /// Runs a condition, whose failure does not end the script.
    pub fn ask(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.is_asking, true);
        let flow = run(self);
        self.is_asking = outer;
        flow
    }

    /// Whether the loop goes on.
    fn run_round(&mut self, body: &List) -> Result<bool, Jump> {
        match self.deeper(self.statement, |shell| shell.run_list(body)) {
            Ok(()) | Err(Jump::Continue(..=1)) => Ok(true),
            Err(Jump::Break(..=1)) => Ok(false),
            Err(Jump::Break(loops)) => Err(Jump::Break(loops - 1)),
            Err(Jump::Continue(loops)) => Err(Jump::Continue(loops - 1)),
            Err(jump) => Err(jump),
        }
    }

    fn run_for(&mut self, variable: Name, items: Option<&[Phrase]>, body: &List, span: Span) -> Flow {
        let listed = items.and_then(|items| Some(items.first()?.span.cover(items.last()?.span)));
        let items =
            items.map(|items| self.expand_all(items)).unwrap_or_else(|| self.scope.parameters.clone());
        self.status = Status::SUCCESS;
        for item in items {
            self.scope.set(variable, item.doubted(self.doubt.as_ref()), listed.or(Some(span)));
            if !self.run_round(body)? {
                break;
            }
        }
        Ok(())
    }

    /// A loop whose condition is unknown runs once.
    fn run_while(&mut self, body: &List, span: Span, mut condition: impl FnMut(&mut Self) -> Flow) -> Flow {
        let pauses = self.recorder.shell_pauses;
        let mut earlier_state = None;
        for round in 1..=MAX_ROUNDS {
            // A loop that sleeps waits for something outside the script, or watches it from the background.
            if self.recorder.shell_pauses > pauses {
                return Ok(());
            }
            // So does one that gets nowhere.
            if round % ROUNDS_BETWEEN_LOOKS == 0 {
                let state = Some((self.scope.digest(), self.input.as_ref().map(Traced::len)));
                if std::mem::replace(&mut earlier_state, state) == state {
                    return Ok(());
                }
            }
            condition(self)?;
            let status = std::mem::replace(&mut self.status, Status::SUCCESS);
            if status.doubt.is_some() {
                return self.assuming(status.doubt, |shell| shell.run_round(body).map(drop));
            }
            if !status.succeeded() || !self.run_round(body)? {
                return Ok(());
            }
        }
        self.abandon(
            span,
            format!("this loop runs more than {MAX_ROUNDS} times, so what follows was not read"),
        )
    }

    pub fn assuming(&mut self, gap: Option<Arc<Gap>>, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = self.doubt.clone();
        self.doubt = graver(outer.as_ref(), gap.map(Doubt::Assumed).as_ref());
        let flow = run(self);
        self.doubt = outer;
        flow
    }

    pub fn print(&mut self, text: &Traced) {
        if let Some(output) = &mut self.output {
            self.recorder.shell_work += text.len() / BYTES_PER_UNIT;
            output.push(&text.clone().doubted(self.doubt.as_ref().filter(|_| self.is_probing)));
        }
    }

    pub fn print_line(&mut self, text: &Traced) {
        self.print(text);
        self.print(&Traced::outside("\n"));
    }

    pub fn path(&self, name: &Traced) -> FilePath {
        self.scope.folder.join(name.as_str())
    }

    /// `None` where there is certainly no such file. Text that is not known is a placeholder.
    pub fn read_file(&mut self, name: &Traced, span: Span) -> Option<Traced> {
        let path = self.path(name);
        let gap = match self.recorder.read(path) {
            _ if path.as_str() == "/dev/null" => return Some(Traced::default()),
            // What these hold is a fact about this machine at this moment.
            _ if ["/proc/", "/sys/"].iter().any(|folder| path.as_str().starts_with(folder)) => Gap::new(
                GapKind::BuildMachine,
                path.as_str(),
                span,
                format!("`{path}` describes the build machine, and was not read"),
            )
            .shared(),
            Ok(text) if self.recorder.is_written(path) => {
                let mut whole = self.recorder.missing_from_text.get(&path).cloned().unwrap_or_default();
                whole.push(&Traced::computed(text.as_str(), span));
                return Some(whole);
            }
            Ok(text) => return Some(Traced::written(text.as_str(), Span::new(path, 0..text.as_str().len()))),
            Err(ReadError::Ungenerated(gap)) => gap,
            Err(ReadError::Absent) => {
                self.missed.setting = true;
                name.unknown_gap().cloned().or_else(|| self.recorder.may_be_written(path))?
            }
            Err(error) => Gap::new(
                GapKind::UnreadableFile,
                path.file_name(),
                span,
                format!("`{}` {error}", name.as_str()),
            )
            .shared(),
        };
        Some(Traced::unknown(name.as_str(), gap))
    }

    pub fn write_file(&mut self, path: FilePath, text: &Traced, appends: bool, span: Span) {
        let before = Some(appends)
            .filter(|appends| *appends && self.recorder.kind(path).is_some())
            .map(|_| self.recorder.read(path));
        let unknown = text.unknown_gap().filter(|_| !(may_be_included(path) && stamps::are_all_inert(text)));
        let content = match (before, unknown) {
            (Some(Err(error)), _) => Err(error),
            (_, Some(gap)) => Err(ReadError::Ungenerated(gap.clone())),
            (Some(Ok(before)), None) => Ok(Text::new([before.as_str(), text.as_str()].concat()).into()),
            (None, None) => Ok(Arc::new(Text::new(text.as_str()))),
        };
        self.recorder.shell_work +=
            content.as_ref().map_or(0, |text| text.as_str().len() / (BYTES_PER_UNIT * 64));
        self.recorder.generate(path, content, span);

        let missing = self.recorder.missing_from_text.entry(path).or_default();
        if !appends {
            *missing = Traced::default();
        }
        for mark in text.runs().iter().filter(|run| run.passed_over().is_some()) {
            missing.push(&Traced::from(mark));
        }
    }
}
