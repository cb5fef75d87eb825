//! Which steps have surely finished when another starts, in every order that the build allows.

use std::rc::Rc;

use forelink_model::{Order, StepId, Task};
use rustc_hash::FxHashMap;

/// Past this many bits, for tasks times makers, the order is taken on trust.
const MAX_BITS: usize = 1 << 30;

pub(super) struct Precedence<'a> {
    order: &'a Order,
    /// The number of each step that is asked about as a maker.
    bits: FxHashMap<StepId, usize>,
    /// For each task, the makers that have finished when it starts. `None` where it may wait for any.
    before: Vec<Option<Rc<[u64]>>>,
    /// The first task that runs each step.
    homes: FxHashMap<StepId, usize>,
}

impl<'a> Precedence<'a> {
    pub fn new(order: &'a Order, makers: impl Iterator<Item = StepId>) -> Option<Self> {
        let mut bits = FxHashMap::default();
        for maker in makers {
            let next = bits.len();
            bits.entry(maker).or_insert(next);
        }
        if bits.is_empty() || bits.len().saturating_mul(order.tasks.len()) > MAX_BITS {
            return None;
        }

        let mut this = Self { order, bits, before: Vec::new(), homes: FxHashMap::default() };
        for (index, task) in order.tasks.iter().enumerate() {
            this.before.push(this.finished_before(task));
            for &step in &task.steps {
                this.homes.entry(step).or_insert(index);
            }
        }
        Some(this)
    }

    fn finished_before(&self, task: &Task) -> Option<Rc<[u64]>> {
        if task.doubt.is_some() {
            return None;
        }

        let mut finished = vec![0; self.bits.len().div_ceil(64)];
        for &earlier in &task.after {
            for (own, theirs) in finished.iter_mut().zip(self.before[earlier.0 as usize].as_deref()?) {
                *own |= theirs;
            }
            for bit in self.order.task(earlier).steps.iter().filter_map(|step| self.bits.get(step)) {
                finished[bit / 64] |= 1 << (bit % 64);
            }
        }
        Some(finished.into())
    }

    /// Whether `user` may start before `maker` has finished. False where the order of either is not known.
    pub fn may_overtake(&self, user: StepId, maker: StepId) -> bool {
        let (Some(&home), true) = (self.homes.get(&user), self.homes.contains_key(&maker)) else {
            return false;
        };
        let (Some(before), Some(bit)) = (&self.before[home], self.bits.get(&maker)) else { return false };

        let task = &self.order.tasks[home];
        let mut beside = task.steps.iter().take_while(|&&step| task.sorts_itself || step != user);
        before[bit / 64] & (1 << (bit % 64)) == 0 && !beside.any(|&step| step == maker)
    }

    /// Whether the build tool chooses the order of this step's neighbours itself, so that no serial order is known.
    pub fn is_sorted(&self, step: StepId) -> bool {
        self.homes.get(&step).is_some_and(|&home| self.order.tasks[home].sorts_itself)
    }
}
