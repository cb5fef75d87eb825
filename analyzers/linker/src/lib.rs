//! Simulates nvlink and ld.

mod archive;
mod device;
mod gaps;
mod host;
mod inputs;
mod load;
mod process;
#[cfg(test)]
mod tests;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use archive::ArchiveIndex;
pub use device::{
    Callers, DeviceClash, DeviceOutcome, DeviceUser, DrawnArchive, Unresolved, is_device_builtin,
    is_seen_by_nvlink, may_define_on_device,
};
use forelink_model::{Action, Objects, Plan, StepId};
use forelink_toolchain::Toolchain;
pub use gaps::{Blindness, Opening, Unseen};
pub use host::{Duplicate, HostOutcome, InputUse, Loaded, Supply, Undefined};
pub use inputs::Found;
pub use load::{Start, Unfound};
pub use process::{Lookup, Mapped, Process};
pub use unit::{Need, Supplier, Unit, is_hip_relocatable, is_hpc_relocatable, is_relocatable};

/// Simulates a plan's links, each at most once and only when asked. It is shared between threads.
pub struct Linker<'a> {
    pub plan: &'a Plan,
    pub objects: &'a Objects,
    pub toolchain: &'a Toolchain,
    known: Arc<[Known]>,
    users: Arc<OnceLock<Vec<Vec<StepId>>>>,
}

/// What has been worked out about one step.
#[derive(Default)]
struct Known {
    inputs: OnceLock<Vec<Found>>,
    holders: OnceLock<BTreeMap<StepId, usize>>,
    archive: OnceLock<Box<ArchiveIndex>>,
    blindness: OnceLock<Box<Blindness>>,
    host: OnceLock<Box<HostOutcome>>,
    device: OnceLock<Box<DeviceOutcome>>,
}

impl<'a> Linker<'a> {
    pub fn new(plan: &'a Plan, objects: &'a Objects, toolchain: &'a Toolchain) -> Self {
        let known = plan.ids().map(|_| Known::default()).collect();
        Self { plan, objects, toolchain, known, users: Arc::default() }
    }

    /// A linker that shares all that this one works out, and notes in `objects` the steps that it is asked about.
    pub fn noting_in(&self, objects: &'a Objects) -> Self {
        Self { objects, known: self.known.clone(), users: self.users.clone(), ..*self }
    }

    /// What each of [`Step::inputs`](forelink_model::Step::inputs) turns out to be.
    pub fn inputs(&self, step: StepId) -> &[Found] {
        self.known(step).inputs.get_or_init(|| inputs::find_all(self, step))
    }

    /// The compiles and device links whose outputs a step takes, each with the first input that is or holds it.
    pub fn holders(&self, step: StepId) -> &BTreeMap<StepId, usize> {
        self.known(step).holders.get_or_init(|| {
            let mut holders = BTreeMap::new();
            for (input, found) in self.inputs(step).iter().enumerate() {
                for unit in self.units(found) {
                    if let Unit::Object(maker) | Unit::DeviceLink(maker) = unit {
                        holders.entry(maker).or_insert(input);
                    }
                }
            }
            holders
        })
    }

    /// What ld makes of a link step.
    pub fn host(&self, step: StepId) -> Option<&HostOutcome> {
        let link = self.plan.step(step).link()?;
        Some(self.known(step).host.get_or_init(|| Box::new(host::link(self, step, link))))
    }

    /// What nvlink makes of a device link, or of a link whose driver runs one first.
    pub fn device(&self, step: StepId) -> Option<&DeviceOutcome> {
        let (driver, flags) = match &self.plan.step(step).action {
            Action::DeviceLink(link) => (&link.driver, &link.device),
            Action::Link(link) => (&link.driver, link.device.as_ref()?),
            _ => return None,
        };
        Some(self.known(step).device.get_or_init(|| Box::new(device::link(self, step, driver, flags))))
    }

    /// The steps that take this step's output as an input.
    pub fn users(&self, step: StepId) -> &[StepId] {
        let users = self.users.get_or_init(|| {
            let mut users = vec![Vec::new(); self.plan.steps.len()];
            for user in self.plan.ids() {
                for maker in self.plan.step(user).inputs().iter().filter_map(|input| input.made_by) {
                    if let Some(list) = users.get_mut(maker.0 as usize)
                        && maker < user
                        && list.last() != Some(&user)
                    {
                        list.push(user);
                    }
                }
            }
            users
        });
        &users[step.0 as usize]
    }

    /// The links and device links that take this step's output, directly or within archives.
    pub fn links_of(&self, step: StepId) -> Vec<StepId> {
        let mut seen = BTreeSet::new();
        let mut pending = vec![step];
        while let Some(next) = pending.pop() {
            let unseen = self.users(next).iter().filter(|&&user| seen.insert(user));
            pending.extend(unseen.filter(|&&user| self.is_archive(user)));
        }
        seen.into_iter().filter(|&user| !self.is_archive(user)).collect()
    }

    fn is_archive(&self, step: StepId) -> bool {
        matches!(self.plan.step(step).action, Action::Archive(_))
    }

    fn archive(&self, step: StepId) -> &ArchiveIndex {
        self.known(step).archive.get_or_init(|| Box::new(ArchiveIndex::new(self, step)))
    }

    fn known(&self, step: StepId) -> &Known {
        self.objects.note(step);
        &self.known[step.0 as usize]
    }
}
