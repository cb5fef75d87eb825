//! Statements. An unknown condition takes the branch in which the build goes on, and the other is only sketched.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Gap, Name, Span};

use super::syntax::{self, Branch, Expression, Node, Operator, Statement};
use super::value::{Data, Feature, Value, Via};
use super::{Interpreter, Variable};
use crate::meson::BUILD_FILE;
use crate::meson::project::Binding;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Done,
}

/// Why the statements that follow do not run, and the assumption that this rests on.
pub struct Exit {
    jump: Jump,
    assumed: Option<Arc<Gap>>,
}

/// Whether a branch ends the configuration.
fn stops(block: &[Statement]) -> bool {
    block.iter().filter_map(Statement::as_call).any(|call| call.name == "error")
}

impl Interpreter<'_, '_> {
    pub(super) fn run_block(&mut self, block: &[Statement]) -> Option<Exit> {
        for (index, statement) in block.iter().enumerate() {
            if self.is_exhausted() {
                return None;
            }
            let Some(exit) = self.run_statement(statement) else { continue };
            if let Some(gap) = &exit.assumed {
                self.pass_over(gap, |meson| meson.run_block(&block[index + 1..]));
            }
            return Some(exit);
        }
        None
    }

    fn run_statement(&mut self, statement: &Statement) -> Option<Exit> {
        match statement {
            Statement::Evaluate(expression) => drop(self.evaluate(expression)),
            Statement::Assign { variable, value, appends } => self.run_assignment(*variable, value, *appends),
            Statement::If { branches, otherwise } => {
                self.branch_depth += 1;
                let exit = self.run_if(branches, otherwise);
                self.branch_depth -= 1;
                return exit;
            }
            Statement::Foreach { variables, items, body } => return self.run_foreach(variables, items, body),
            Statement::Break => self.jump = Some(Jump::Break),
            Statement::Continue => self.jump = Some(Jump::Continue),
        }
        self.jump.take().map(|jump| Exit { jump, assumed: None })
    }

    /// Runs something only to see what it would have changed.
    pub fn pass_over<T>(&mut self, gap: &Arc<Gap>, run: impl FnOnce(&mut Self) -> T) -> T {
        self.spend(1 + self.sketched.len(), gap.span);
        let outer = (self.sketch.replace(gap.clone()), self.sketched.clone(), self.lingering.clone());
        let result = run(self);
        (self.sketch, self.sketched, self.lingering) = outer;
        result
    }

    pub fn assuming<T>(&mut self, gap: Option<Arc<Gap>>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.assumed.clone();
        self.assumed = gap.or(outer.clone());
        let result = run(self);
        self.assumed = outer;
        result
    }

    fn run_if(&mut self, branches: &[Branch], otherwise: &[Statement]) -> Option<Exit> {
        let mut assumed = None;
        for (index, branch) in branches.iter().enumerate() {
            let condition = self.evaluate(&branch.condition);
            if matches!(condition.data, Data::Disabler) {
                return None;
            }

            let later = &branches[index + 1..];
            let rest_stops = stops(otherwise) && later.iter().all(|branch| stops(&branch.body));
            let (holds, gap) = match condition.uncertainty() {
                // Where the other way only stops, this one is the build.
                Some(_) if stops(&branch.body) != rest_stops => (rest_stops, None),
                gap => (condition.is_true(), gap),
            };

            match (holds, &gap) {
                (true, Some(gap)) => {
                    let rest = later.iter().map(|branch| branch.body.as_slice()).chain([otherwise]);
                    rest.for_each(|body| self.pass_over_branch(body, gap));
                }
                (false, Some(gap)) => self.pass_over_branch(&branch.body, gap),
                (false, None) => self.note_option(branch),
                (true, None) => {}
            }
            assumed = assumed.or(gap);
            if holds {
                return self.run_branch(&branch.body, assumed);
            }
        }
        self.run_branch(otherwise, assumed)
    }

    fn run_branch(&mut self, body: &[Statement], assumed: Option<Arc<Gap>>) -> Option<Exit> {
        let exit = self.assuming(assumed.clone(), |meson| meson.run_block(body))?;
        Some(Exit { assumed: exit.assumed.or(assumed), ..exit })
    }

    fn pass_over_branch(&mut self, body: &[Statement], gap: &Arc<Gap>) {
        if !stops(body) && self.pass_over(gap, |meson| meson.run_block(body)).is_some() {
            self.lingering.get_or_insert_with(|| gap.clone());
        }
    }

    /// Notes the `-D` that would open a branch, and takes the folders that it enters for parts of this project.
    fn note_option(&mut self, branch: &Branch) {
        let mut words = Vec::new();
        syntax::walk(&branch.body, &mut |expression| match &expression.node {
            Node::Text(text) if text.as_str() == "cuda" => words.push("CUDA".to_owned()),
            Node::Text(text) => words.push(text.as_str().to_owned()),
            Node::Function(call) if call.name == "subdir" => {
                if let Some(Node::Text(name)) = call.positional.first().map(|first| &first.node) {
                    self.recorder.cover(self.folder.join(name.as_str()).join(BUILD_FILE));
                    words.push(format!("{}/", name.as_str()));
                }
            }
            _ => {}
        });
        self.spend(branch.body_span.range().len() / 64, branch.body_span);

        if let Some((name, value)) = self.setting_that_opens(&branch.condition).filter(|_| self.package == 0)
        {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            self.recorder.note_option(name, value, branch.condition.span, self.folder, &words);
        }
    }

    /// For `get_option('gpu')`, `get_option('gpu').enabled()` and `get_option('gpu') == 'cuda'`.
    fn setting_that_opens<'e>(&self, condition: &'e Expression) -> Option<(&'e str, &'e str)> {
        let (asked, value) = match &condition.node {
            Node::Method(object, call) if call.name == "enabled" || call.name == "allowed" => {
                (&**object, "enabled")
            }
            Node::Binary(Operator::Equal, left, right) => match &right.node {
                Node::Text(value) => (&**left, value.as_str()),
                _ => return None,
            },
            _ => (condition, "true"),
        };
        match &asked.node {
            Node::Function(call) if call.name == "get_option" => match &call.positional.first()?.node {
                Node::Text(name) => Some((name.as_str(), value)),
                _ => None,
            },
            _ => None,
        }
    }

    fn run_foreach(&mut self, variables: &[Name], items: &Expression, body: &[Statement]) -> Option<Exit> {
        let list = self.evaluate(items);
        for other in list.passed_over.iter() {
            let Some(gap) = &other.doubt else { continue };
            let other = if matches!(other.data, Data::Dictionary(_)) {
                other.clone()
            } else {
                other.items().into_iter().collect()
            };
            self.pass_over(gap, |meson| meson.run_rounds(variables, &other, body, items.span));
        }

        if let Data::Unknown(gap) = &list.data {
            let round = vec![list.clone(); variables.len()];
            self.pass_over(gap, |meson| meson.run_round(variables, round, body, items.span));
            return None;
        }
        self.run_rounds(variables, &list, body, items.span)
    }

    fn run_rounds(
        &mut self,
        variables: &[Name],
        list: &Value,
        body: &[Statement],
        span: Span,
    ) -> Option<Exit> {
        let rounds: Vec<Vec<Value>> = match &list.data {
            Data::Dictionary(entries) => {
                entries.iter().map(|(key, value)| vec![Value::plain(key), list.part(value)]).collect()
            }
            Data::Outputs(files) => files.iter().map(|file| vec![Data::File(file.clone()).into()]).collect(),
            _ => list.items().into_iter().map(|item| vec![item]).collect(),
        };

        let mut rounds = rounds.into_iter();
        while let Some(round) = rounds.next().filter(|_| !self.is_exhausted()) {
            match self.run_round(variables, round, body, span) {
                None | Some(Exit { jump: Jump::Continue, .. }) => {}
                Some(Exit { jump: Jump::Break, assumed: Some(gap) }) => {
                    for round in rounds.by_ref() {
                        self.pass_over(&gap, |meson| meson.run_round(variables, round, body, span));
                    }
                }
                Some(Exit { jump: Jump::Break, .. }) => break,
                done => return done,
            }
        }
        None
    }

    fn run_round(
        &mut self,
        variables: &[Name],
        values: Vec<Value>,
        body: &[Statement],
        span: Span,
    ) -> Option<Exit> {
        self.spend(1, span);
        let doubt = values.last().and_then(|value| value.doubt.clone());
        for (&variable, value) in variables.iter().zip(values) {
            if self.sketch.is_some() {
                self.sketched.insert(variable, value);
            } else {
                self.variables.insert(variable, Variable { value, assigned_at: Some(span) });
            }
        }

        let outer = self.lingering.clone();
        let exit = self.assuming(doubt, |meson| meson.run_block(body));
        self.lingering = outer;
        exit
    }

    fn run_assignment(&mut self, variable: Name, expression: &Arc<Expression>, appends: bool) {
        let value = self.evaluate(expression);
        if self.sketch.is_none() {
            let (dependency, target) = match value.data {
                Data::Dependency(dependency) => (Some(dependency), None),
                Data::Target(target) => (None, Some(target)),
                _ => (None, None),
            };
            self.project.bindings.push(Binding {
                variable,
                expression: expression.clone(),
                package: self.package,
                targets_before: self.project.targets.len(),
                is_conditional: self.branch_depth > 0,
                appends,
                dependency,
                target,
                is_compiler: matches!(value.data, Data::Compiler(_)),
            });
        }

        if appends {
            self.append(variable, value, expression.span)
        } else {
            self.assign(variable, value, expression.span)
        }
    }

    pub fn assign(&mut self, name: Name, mut value: Value, span: Span) {
        // Configuration data is the one thing that can change, so each variable has its own.
        if let Data::Configuration(entries) = &value.data {
            let copy = entries.borrow().clone();
            self.spend(copy.len(), span);
            value.data = Data::Configuration(Rc::new(RefCell::new(copy)));
        }

        if let Some(gap) = self.sketch.clone() {
            let variable =
                self.variables.entry(name).or_insert(Variable { value: Value::default(), assigned_at: None });
            variable.value.doubt.get_or_insert(gap.clone());
            variable.value.pass_over(value.clone(), &gap);
            self.sketched.insert(name, value);
            return;
        }

        // In an assumed branch the old value may stay after all.
        if let Some(gap) = self.doubt() {
            value = value.assuming(Some(gap.clone()));
            if let Some(old) = self.variables.remove(&name) {
                value.pass_over(old.value, &gap);
            }
        }
        if self.allows(value.size, value.depth, span) {
            self.variables.insert(name, Variable { value, assigned_at: Some(span) });
        }
    }

    fn append(&mut self, name: Name, more: Value, span: Span) {
        self.spend(more.size, span);
        let is_list = self.variables.get(&name).is_some_and(|it| matches!(it.value.data, Data::List(_)));
        if !is_list || self.sketched.contains_key(&name) {
            let old = self.read_variable(name, span);
            let sum = self.operate(Operator::Add, &old, &more, span);
            return self.assign(name, sum, span);
        }

        let more = self.as_contribution(Value {
            via: more.via.or(Some(Via { variable: name, used_at: span, assigned_at: Some(span) })),
            ..more
        });
        let Some(variable) = self.variables.get_mut(&name) else { return };
        variable.value.append(&more);
        let (size, depth) = (variable.value.size, variable.value.depth);
        self.allows(size, depth, span);
    }

    /// `None` where it has no value.
    pub fn variable(&self, name: Name, used_at: Span) -> Option<Value> {
        if let Some(value) = self.sketched.get(&name) {
            return Some(value.clone());
        }
        let variable = self.variables.get(&name)?;
        if let Some(observer) = self.recorder.observer_of(&name) {
            observer.see_value(Some(used_at), Some(&variable.value.shown()), variable.assigned_at);
        }
        let via =
            variable.value.via.or(Some(Via { variable: name, used_at, assigned_at: variable.assigned_at }));
        Some(Value { via, ..variable.value.clone() })
    }

    pub(super) fn read_variable(&mut self, name: Name, span: Span) -> Value {
        match (self.variable(name, span), name.as_str()) {
            // Only a branch that was passed over sets it, and yet it is used.
            (Some(Value { data: Data::Void, doubt: Some(gap), .. }), _) => Data::Unknown(gap).into(),
            (Some(value), _) => value,
            (None, "meson") => Data::Meson.into(),
            (None, "host_machine" | "build_machine" | "target_machine") => Data::Machine.into(),
            (None, _) => {
                let message = format!("nothing before this line sets `{name}`");
                self.refuse(span, message, &format!("Unknown variable \"{name}\"."), None);
                self.unread
                    .clone()
                    .map_or_else(|| self.not_evaluated(&name, span), |gap| Data::Unknown(gap).into())
            }
        }
    }

    /// How much a `required:` argument asks for.
    pub fn requirement(value: &Value, usual: Feature) -> Feature {
        match value.data {
            Data::Feature(feature) => feature,
            Data::Bool(true) => Feature::Enabled,
            Data::Bool(false) | Data::Unknown(_) => Feature::Auto,
            _ => usual,
        }
    }
}
