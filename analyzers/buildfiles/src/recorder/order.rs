//! Builds the graph of what waits for what.
//!
//! [`Recorder::finished`] is all that has surely finished at this point of the evaluation. A command comes after
//! that and then takes its place, which makes a script a chain. Make sets it anew for each recipe.

use forelink_model::{Doubt, Goal, Name, StepId, Task, TaskId};

use super::Recorder;
use crate::notes::Author;

/// A moment of the evaluation.
#[derive(Clone, Copy)]
pub(crate) struct TaskMark(usize);

impl Recorder<'_> {
    /// Notes that a recipe or script runs these steps now.
    pub fn run_in_order(&mut self, steps: Vec<StepId>) {
        if steps.is_empty() || !matches!(self.author, Author::Make(_) | Author::Script) {
            return;
        }

        let (after, doubt) = (Vec::from_iter(self.finished), self.order_doubt.clone());
        self.finished = Some(self.plan.order.push(Task { steps, after, sorts_itself: false, doubt }));
    }

    /// Adds the compiles of a target whose build tool sorts them, and starts them after those of its dependencies.
    pub fn add_sorted_task(
        &mut self,
        steps: Vec<StepId>,
        mut after: Vec<TaskId>,
        doubt: Option<Doubt>,
    ) -> TaskId {
        after.extend(self.finished);
        self.plan.order.push(Task { steps, after, sorts_itself: true, doubt })
    }

    /// A task that has finished once all of these have.
    pub fn join(&mut self, mut after: Vec<TaskId>) -> Option<TaskId> {
        after.dedup();
        match after[..] {
            _ if self.order_doubt.is_some() => {
                Some(self.plan.order.push(Task { after, doubt: self.order_doubt.clone(), ..Task::default() }))
            }
            [] => None,
            [only] => Some(only),
            _ => Some(self.plan.order.push(Task { after, ..Task::default() })),
        }
    }

    pub fn task_mark(&self) -> TaskMark {
        TaskMark(self.plan.order.tasks.len())
    }

    /// A task that has finished once `earlier` has, and all that was started since `mark`.
    pub fn join_since(&mut self, mark: TaskMark, earlier: Option<TaskId>) -> Option<TaskId> {
        let new = self.tasks_since(mark).map(|(id, _)| id);
        self.join(earlier.into_iter().chain(new).collect())
    }

    /// The steps that have run since `mark`, in order.
    pub fn steps_since(&self, mark: TaskMark) -> Vec<StepId> {
        self.tasks_since(mark).flat_map(|(_, task)| &task.steps).copied().collect()
    }

    fn tasks_since(&self, mark: TaskMark) -> impl Iterator<Item = (TaskId, &Task)> {
        let tasks = (mark.0 as u32..).map(TaskId).zip(&self.plan.order.tasks[mark.0..]);
        tasks.filter(|(_, task)| !task.steps.is_empty())
    }

    /// For a build that has steps whose place in the order is unknown.
    pub fn forget_order(&mut self) {
        (self.plan.order, self.finished) = Default::default();
    }

    /// Notes that a user may ask for this by name.
    pub fn add_goal(&mut self, name: Name, task: TaskId) {
        self.plan.order.goals.push(Goal { name: Some(name), task });
    }

    /// Ends what is built unasked. Only the first call counts.
    pub(super) fn close_default_goal(&mut self) {
        if self.plan.default_steps.is_some() {
            return;
        }

        self.plan.default_steps = Some(self.plan.steps.len());
        if let Some(task) = self.join_since(TaskMark(0), None) {
            self.plan.order.goals.insert(0, Goal { name: None, task });
        }
        self.finished = None;
    }
}
