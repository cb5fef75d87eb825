//! Meson's language: its syntax, its values, and the interpreter's state.

mod control;
mod evaluate;
pub mod parse;
mod parse_expression;
pub mod syntax;
pub mod value;

use std::sync::Arc;

use forelink_model::{BuildFault, Doubt, FilePath, Gap, GapKind, Name, Patch, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::control::Jump;
use self::value::{Data, Value};
use super::project::{Package, Project};
use super::setup::Setup;
use crate::recorder::Recorder;
use crate::shell::Place;

/// How much one project may do. An expression, or an item that is copied, is one unit.
const MAX_WORK: usize = 20_000_000;

/// How many items one value may hold, and how deep.
const MAX_VALUE_SIZE: usize = 1 << 20;
const MAX_VALUE_DEPTH: usize = 200;

/// How deep `subdir()` and `subproject()` may nest.
const MAX_FILE_DEPTH: usize = 64;

#[derive(Clone)]
pub struct Variable {
    pub value: Value,
    pub assigned_at: Option<Span>,
}

pub type Variables = FxHashMap<Name, Variable>;

pub struct Interpreter<'r, 'a> {
    pub recorder: &'r mut Recorder<'a>,
    pub setup: &'r Setup,
    pub project: Project,
    /// The project or subproject that is being read, and the folder of its current file.
    pub package: usize,
    pub folder: FilePath,
    pub variables: Variables,
    /// Those of each subproject, once it has been read.
    pub finished: FxHashMap<usize, Variables>,
    /// What `meson.override_dependency()` and `meson.override_find_program()` were given.
    pub overrides: FxHashMap<String, Value>,
    /// The options that each package declares.
    pub options: FxHashMap<(usize, String), Value>,
    /// Set while it is not certain that Meson gets to this statement.
    assumed: Option<Arc<Gap>>,
    /// Set for the rest of a file or a round, after a branch that might have left it.
    lingering: Option<Arc<Gap>>,
    /// Set while a branch that was passed over is read, only to see what it would have done.
    pub sketch: Option<Arc<Gap>>,
    /// The values that such a branch has given its variables.
    sketched: FxHashMap<Name, Value>,
    /// Set once text was not read, which may have set any variable.
    pub unread: Option<Arc<Gap>>,
    /// What this machine lacks may be on the one that builds.
    pub doubts_absence: bool,
    /// Set by `subdir_done()`.
    jump: Option<Jump>,
    /// The conditions around the current statement.
    pub branch_depth: usize,
    visited: FxHashSet<FilePath>,
    file_depth: usize,
    work_left: usize,
}

impl<'r, 'a> Interpreter<'r, 'a> {
    pub fn new(recorder: &'r mut Recorder<'a>, setup: &'r Setup, doubts_absence: bool) -> Self {
        Self {
            recorder,
            setup,
            project: Project::new(setup),
            package: 0,
            folder: setup.source,
            variables: Variables::default(),
            finished: FxHashMap::default(),
            overrides: FxHashMap::default(),
            options: FxHashMap::default(),
            assumed: None,
            lingering: None,
            sketch: None,
            sketched: FxHashMap::default(),
            unread: None,
            doubts_absence,
            jump: None,
            branch_depth: 0,
            visited: FxHashSet::default(),
            file_depth: 0,
            work_left: MAX_WORK,
        }
    }

    pub fn here(&self) -> &Package {
        &self.project.packages[self.package]
    }

    pub fn here_mut(&mut self) -> &mut Package {
        &mut self.project.packages[self.package]
    }

    /// The build folder of the current source folder.
    pub fn build_folder(&self) -> FilePath {
        self.setup.build_folder_of(self.folder)
    }

    /// Why Meson may not get to this statement.
    pub fn doubt(&self) -> Option<Arc<Gap>> {
        self.assumed.clone().or_else(|| self.lingering.clone())
    }

    pub fn place(&self, span: Span) -> Place {
        let doubt = self.doubt().map(Doubt::Assumed);
        Place { folder: self.folder, environment: self.setup.environment.clone(), span, doubt }
    }

    /// Nothing so far was assumed or left unread.
    pub fn is_certain(&self) -> bool {
        self.sketch.is_none()
            && self.doubt().is_none()
            && self.unread.is_none()
            && self.project.doubt.is_none()
    }

    /// What a statement adds to a list of the project, as sure as the statement is.
    pub fn as_contribution(&self, value: Value) -> Value {
        let Some(gap) = &self.sketch else { return value.assuming(self.doubt()) };
        let mut nothing = Value::default();
        nothing.pass_over(value, gap);
        nothing
    }

    pub fn report(&mut self, gap: Arc<Gap>) {
        if self.sketch.is_none() {
            self.recorder.gap(gap);
        }
    }

    /// The value of something that forelink does not evaluate. It is reported only if a command takes it.
    pub fn not_evaluated(&self, what: &str, span: Span) -> Value {
        Data::Unknown(
            Gap::new(GapKind::NotEvaluated, what, span, format!("`{what}` was not evaluated")).shared(),
        )
        .into()
    }

    /// Meson stops here, and prints `meson_says`.
    pub fn refuse(&mut self, span: Span, message: String, meson_says: &str, repair: Option<Patch>) {
        if self.is_certain() {
            let toolchain_says = format!("ERROR: {meson_says}");
            self.recorder.fault(BuildFault::Syntax { span, message, toolchain_says, repair });
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.work_left == 0
    }

    pub fn spend(&mut self, work: usize, span: Span) {
        if work >= self.work_left {
            self.give_up(span, format!("Meson's files take more than {MAX_WORK} steps"));
        }
        self.work_left = self.work_left.saturating_sub(work);
    }

    /// Whether a value is within the limits. If not, evaluation ends.
    pub fn allows(&mut self, size: usize, depth: usize, span: Span) -> bool {
        let is_allowed = size <= MAX_VALUE_SIZE && depth <= MAX_VALUE_DEPTH;
        if !is_allowed {
            self.give_up(
                span,
                format!("a value grows past {MAX_VALUE_SIZE} items or {MAX_VALUE_DEPTH} levels"),
            );
        }
        is_allowed
    }

    fn give_up(&mut self, span: Span, why: String) {
        if !self.is_exhausted() {
            let message = format!("{why}, so the project is not checked");
            self.recorder.gap(Gap::new(GapKind::LimitReached, "Meson's work", span, message).shared());
        }
        self.work_left = 0;
    }

    /// Runs a file with `folder` as the current one. `span` is the call that asks for it.
    pub fn run_file(&mut self, file: FilePath, span: Span) {
        let shown = file.relative_to(self.setup.source);
        // Meson refuses to enter a folder twice.
        if self.sketch.is_none() && !self.visited.insert(self.recorder.reader.real(file)) {
            return;
        }
        if self.file_depth >= MAX_FILE_DEPTH {
            return self.give_up(span, format!("Meson's files nest more than {MAX_FILE_DEPTH} deep"));
        }

        let text = match self.recorder.reader.read(file) {
            Ok(text) => text,
            Err(error) => {
                let gap = Gap::new(GapKind::AbsentFile, shown.as_str(), span, format!("`{shown}` {error}"))
                    .shared();
                self.report(gap.clone());
                return self.expect_unread_text(&gap);
            }
        };
        self.recorder.cover(file);
        self.spend(text.as_str().len() / 8, span);

        let (block, errors) = parse::parse(file, text.as_str());
        for error in errors {
            self.report_syntax(error);
        }

        let outer = (std::mem::replace(&mut self.folder, file.parent()), self.lingering.clone());
        self.file_depth += 1;
        self.run_block(&block);
        self.file_depth -= 1;
        (self.folder, self.lingering) = outer;
        self.project.files.insert(file, block);
    }

    fn report_syntax(&mut self, parse::SyntaxError { span, message, is_limit }: parse::SyntaxError) {
        if is_limit || self.sketch.is_some() || self.doubt().is_some() {
            let kind = if is_limit { GapKind::LimitReached } else { GapKind::BuildStopped };
            return self.report(Gap::new(kind, span.file.file_name(), span, message).shared());
        }
        let toolchain_says = format!("{}: ERROR: …", span.file.file_name());
        self.recorder.fault(BuildFault::Syntax { span, message, toolchain_says, repair: None });
    }

    /// Text that was not read may set any variable, and add to any list.
    pub fn expect_unread_text(&mut self, gap: &Arc<Gap>) {
        if self.sketch.is_some() {
            return;
        }
        self.spend(self.variables.len(), gap.span);
        for variable in self.variables.values_mut().filter(|it| matches!(it.value.data, Data::List(_))) {
            variable.value.pass_over(Data::Unknown(gap.clone()).into(), gap);
        }
        self.unread.get_or_insert_with(|| gap.clone());
    }

    pub fn finish_file(&mut self) {
        self.jump = Some(Jump::Done);
    }
}
