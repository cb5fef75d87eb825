//! What a build guarantees about the order of its steps.

use std::sync::Arc;

use crate::{Doubt, Gap, Name, StepId};

/// A graph of prerequisites. [`Plan::steps`](crate::Plan::steps) is only one of the orders that it allows.
///
/// A step that is in no task is ordered by a tool that forelink trusts to get it right.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// Each stands after those that it waits for. One step may be in several.
    pub tasks: Vec<Task>,
    pub goals: Vec<Goal>,
}

/// An index into [`Order::tasks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

/// Steps that run one after another. A task with none only joins others.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub steps: Vec<StepId>,
    /// What has finished when it starts, in the order in which a serial build would run them.
    pub after: Vec<TaskId>,
    /// The build tool reads the sources, and sorts these steps by their Fortran modules.
    pub sorts_itself: bool,
    /// Set where it may wait for more.
    pub doubt: Option<Doubt>,
}

/// Something that a user may ask the build for.
#[derive(Clone, Debug)]
pub struct Goal {
    /// `None` for what is built unasked.
    pub name: Option<Name>,
    pub task: TaskId,
}

/// Why a compile may get flags that its command does not show.
pub type UnseenFlags = std::collections::BTreeMap<StepId, Arc<Gap>>;

impl Order {
    pub fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id.0 as usize]
    }

    pub fn push(&mut self, task: Task) -> TaskId {
        self.tasks.push(task);
        TaskId(self.tasks.len() as u32 - 1)
    }

    /// The steps that a serial build runs for `goal` in a clean tree, in order.
    pub fn serial_steps(&self, goal: TaskId) -> Vec<StepId> {
        let mut steps = Vec::new();
        let mut is_started = vec![false; goal.0 as usize + 1];
        let mut pending = vec![(goal, self.task(goal).after.iter())];

        while let Some((id, earlier)) = pending.last_mut() {
            match earlier.next() {
                Some(&next) if !std::mem::replace(&mut is_started[next.0 as usize], true) => {
                    pending.push((next, self.task(next).after.iter()));
                }
                Some(_) => {}
                None => {
                    steps.extend(&self.task(*id).steps);
                    pending.pop();
                }
            }
        }
        steps
    }
}
