//! nvlink's resolution, and that of clang's device link for HIP, which differs in little.
//!
//! Unlike ld, nvlink takes every relocatable member of an archive, needed or not and in any order, and it
//! reads no shared library. It drops the functions that no kernel reaches before it resolves anything.

use std::collections::VecDeque;
use std::sync::Arc;

use forelink_model::{
    Binding, Certainty, Compile, DeviceDefinition, DeviceEntity, DeviceFlags, DeviceNeed, DeviceNeedKind,
    Driver, GpuCode, GpuPlatform, GpuTarget, Input, InputName, Mangling, Name, StepId, Symbol, Vendor,
};
use forelink_toolchain::{Library, LibraryKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Found, Linker, Unit, is_hip_relocatable, is_hpc_relocatable, is_relocatable};

/// What nvlink makes of one device link.
#[derive(Default)]
pub struct DeviceOutcome {
    pub platform: GpuPlatform,
    /// The compile steps whose relocatable code it takes.
    pub objects: Vec<StepId>,
    /// Those of them that nvcc or clang compiled, whose registration its output defines.
    pub registered: Vec<StepId>,
    /// The objects that it skips, each with the device link among its inputs that has already taken it.
    pub covered: Vec<(StepId, StepId)>,
    /// The relocatable objects of nvc, nvc++ and nvfortran that are given to nvcc.
    pub foreign: Vec<StepId>,
    /// The objects that have no code for one of the link's architectures, each with that architecture.
    pub skipped: Vec<(StepId, u16)>,
    /// The prebuilt archives and objects that it reads.
    pub libraries: Vec<Arc<Library>>,
    pub unresolved: Vec<Unresolved>,
    pub clashes: Vec<DeviceClash>,
    /// Set where it takes code from libcudadevrt, with the use that draws it in.
    pub runtime: Option<(Certainty, DeviceUser)>,
    /// The prebuilt archives that it takes code from, each with a use that draws it in.
    pub drawn: Vec<DrawnArchive>,
}

#[derive(Clone, Debug)]
pub struct DrawnArchive {
    pub library: Arc<Library>,
    pub user: DeviceUser,
}

/// An index into the device needs of a compile step's object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceUser {
    pub step: StepId,
    pub need: u32,
}

/// The calls from other objects that bring a use alive, starting with the one nearest the kernel.
pub type Callers = Vec<DeviceUser>;

#[derive(Clone, Debug)]
pub struct Unresolved {
    pub user: DeviceUser,
    pub callers: Callers,
    pub certainty: Certainty,
    /// Set where an object defines it, and is skipped for this architecture.
    pub skipped_definer: Option<(StepId, u16)>,
}

/// Two definitions of one device symbol, each as a compile step and an index into its device definitions.
#[derive(Clone, Debug)]
pub struct DeviceClash {
    pub first: (StepId, u32),
    pub second: (StepId, u32),
}

/// Whether code that was compiled for `targets` can be linked for `architecture`: it needs machine code of
/// that major version and no newer, or PTX or LTO code that is no newer.
fn serves(targets: &[GpuTarget], architecture: u16) -> bool {
    targets.is_empty()
        || targets.iter().any(|target| {
            target.architecture.is_none_or(|own| {
                own <= architecture && (target.code != GpuCode::Sass || own / 10 == architecture / 10)
            })
        })
}

pub(crate) fn link(linker: &Linker, step: StepId, driver: &Driver, flags: &DeviceFlags) -> DeviceOutcome {
    let mut outcome = DeviceOutcome { platform: flags.platform, ..DeviceOutcome::default() };
    let units = visible_units(linker, step, &mut outcome.libraries);
    let mut covered = FxHashMap::default();

    for unit in &units {
        if let &Unit::DeviceLink(inner) = unit {
            let taken = linker.device(inner).into_iter().flat_map(|inner| &inner.registered);
            covered.extend(taken.map(|&object| (object, inner)));
        }
    }

    let mut seen = FxHashSet::default();
    for object in units.iter().filter_map(Unit::object).filter(|&object| seen.insert(object)) {
        match covered.get(&object) {
            Some(&by) => outcome.covered.push((object, by)),
            None => outcome.take(linker, object, driver, flags),
        }
    }

    let mut resolver = Resolver { linker, definitions: FxHashMap::default(), reached: FxHashMap::default() };
    resolver.index(&mut outcome);
    resolver.resolve(&mut outcome);
    if flags.platform == GpuPlatform::Cuda
        && outcome.runtime.is_none_or(|(certainty, _)| certainty == Certainty::Maybe)
        && let Some(user) = resolver.dead_unresolved(&outcome)
    {
        // This was observed with CUDA 12.
        let is_known =
            driver.cuda.is_none_or(|version| version.major == 12) && !linker.blindness(step).is_open();
        outcome.runtime = Some((if is_known { Certainty::Certain } else { Certainty::Maybe }, user));
    }
    outcome
}

/// nvlink reads neither what goes straight to ld, nor `-l:libx.a`, nor the output of `ld -r`.
pub fn is_seen_by_nvlink(input: &Input) -> bool {
    !input.mode.host_only && !matches!(&input.named, InputName::Library(name) if name.starts_with(':'))
}

fn visible_units(linker: &Linker, step: StepId, libraries: &mut Vec<Arc<Library>>) -> Vec<Unit> {
    let mut units = Vec::new();
    let inputs = linker.plan.step(step).inputs().iter().zip(linker.inputs(step));
    for (_, found) in
        inputs.filter(|(input, found)| is_seen_by_nvlink(input) && !matches!(found, Found::Merged(_)))
    {
        units.extend(linker.units(found));
        let prebuilt =
            found.library().filter(|it| matches!(it.kind, LibraryKind::Archive | LibraryKind::Object));
        libraries.extend(prebuilt.cloned());
    }

    for unit in &units {
        if let Unit::Member(library, _) = unit
            && !libraries.iter().any(|known| Arc::ptr_eq(known, library))
        {
            libraries.push(library.clone());
        }
    }
    units
}

impl DeviceOutcome {
    fn take(&mut self, linker: &Linker, step: StepId, driver: &Driver, flags: &DeviceFlags) {
        let (Some(compile), Some(object)) = (linker.plan.step(step).compile(), linker.objects.get(step))
        else {
            return;
        };
        if flags.platform == GpuPlatform::Hip {
            self.take_hip(step, compile, flags);
        } else if is_hpc_relocatable(compile, object) {
            let list = if driver.vendor == Vendor::NvHpc { &mut self.objects } else { &mut self.foreign };
            list.push(step);
        } else if is_relocatable(compile) && (driver.vendor != Vendor::NvHpc || flags.links_cuda_objects) {
            self.objects.push(step);
            self.registered.push(step);
            // Beside machine code, PTX is not linked.
            let has_sass = flags.targets.iter().any(|target| target.code == GpuCode::Sass);
            let linked = flags.targets.iter().filter(|target| target.code == GpuCode::Sass || !has_sass);
            let mut architectures = linked.filter_map(|target| target.architecture);
            self.skipped
                .extend(architectures.find(|&it| !serves(&compile.device.targets, it)).map(|it| (step, it)));
        }
    }

    /// Notes the archive that supplies a symbol, where only one can.
    fn draw_on_archive(&mut self, user: DeviceUser, symbol: Symbol) {
        let mut suppliers = self.libraries.iter().filter(|library| may_define_on_device(library, symbol));
        let (Some(library), None) = (suppliers.next(), suppliers.next()) else { return };

        let is_known = self.drawn.iter().any(|drawn| Arc::ptr_eq(&drawn.library, library));
        if library.kind == LibraryKind::Archive && !is_device_builtin(symbol) && !is_known {
            self.drawn.push(DrawnArchive { library: library.clone(), user });
        }
    }

    /// AMD's code serves only the very architecture that it was compiled for.
    fn take_hip(&mut self, step: StepId, compile: &Compile, flags: &DeviceFlags) {
        if !is_hip_relocatable(compile) {
            return;
        }
        self.objects.push(step);
        self.registered.push(step);

        let own = &compile.device.targets;
        let lacks = |&wanted: &u16| {
            !own.is_empty() && own.iter().all(|it| it.architecture.is_some_and(|it| it != wanted))
        };
        let mut linked = flags.targets.iter().filter_map(|target| target.architecture);
        self.skipped.extend(linked.find(lacks).map(|architecture| (step, architecture)));
    }

    /// The architecture for which an object is skipped.
    pub fn skipped_for(&self, step: StepId) -> Option<u16> {
        self.skipped.iter().find(|(skipped, _)| *skipped == step).map(|(_, architecture)| *architecture)
    }
}

struct Resolver<'a> {
    linker: &'a Linker<'a>,
    definitions: FxHashMap<Name, Vec<(StepId, u32, &'a DeviceDefinition)>>,
    /// Each live use, with how sure that is and the use in another object that leads to it.
    reached: FxHashMap<DeviceUser, (Certainty, Option<DeviceUser>)>,
}

impl<'a> Resolver<'a> {
    fn index(&mut self, outcome: &mut DeviceOutcome) {
        let is_strong = |definition: &DeviceDefinition| {
            matches!(definition.binding, Binding::Strong | Binding::Tentative)
        };

        for position in 0..outcome.objects.len() {
            let step = outcome.objects[position];
            let definitions =
                self.linker.objects.get(step).into_iter().flat_map(|object| &object.device.definitions);
            for (index, definition) in definitions.enumerate().filter(|(_, it)| it.binding != Binding::Local)
            {
                let named = self.definitions.entry(definition.symbol.name).or_default();
                let same = named.iter().take_while(|_| is_strong(definition)).find(|(other, _, known)| {
                    let is_same = known.symbol == definition.symbol
                        && (known.symbol.mangling != Mangling::Cxx(None) || known.span == definition.span);
                    *other != step && is_same && is_strong(known)
                });
                if let Some(&(other, other_index, _)) = same
                    && outcome.skipped_for(step).or(outcome.skipped_for(other)).is_none()
                {
                    outcome
                        .clashes
                        .push(DeviceClash { first: (other, other_index), second: (step, index as u32) });
                }
                named.push((step, index as u32, definition));
            }
        }
    }

    fn resolve(&mut self, outcome: &mut DeviceOutcome) {
        let mut pending = VecDeque::new();
        for &step in &outcome.objects {
            for (index, need) in self.needs(step).iter().enumerate() {
                let user = DeviceUser { step, need: index as u32 };
                // The library is drawn in before dead code is dropped.
                if uses_device_runtime(need.kind)
                    && outcome.runtime.is_none_or(|(sure, _)| sure == Certainty::Maybe)
                {
                    outcome.runtime = Some((need.live.unwrap_or(Certainty::Maybe), user));
                }
                pending.extend(need.live.map(|certainty| (user, certainty, None)));
            }
        }

        while let Some((user, certainty, caller)) = pending.pop_front() {
            if self.reached.get(&user).is_some_and(|(known, _)| *known >= certainty) {
                continue;
            }
            self.reached.insert(user, (certainty, caller));
            let Some(need) = self.needs(user.step).get(user.need as usize) else { continue };
            if uses_device_runtime(need.kind) && certainty == Certainty::Certain {
                outcome.runtime =
                    outcome.runtime.filter(|(sure, _)| *sure == certainty).or(Some((certainty, user)));
            }
            let definers: Vec<_> = self.definers(need.symbol).collect();
            for &(step, definition, matching) in &definers {
                let sure = if definers.len() == 1 { certainty } else { certainty.min(matching) };
                pending.extend(
                    definition.needs.iter().map(|&need| (DeviceUser { step, need }, sure, Some(user))),
                );
            }
            if definers.is_empty() && certainty == Certainty::Certain {
                outcome.draw_on_archive(user, need.symbol);
            }
            if let Some(unresolved) = self.failure(outcome, user, need, &definers) {
                outcome.unresolved.retain(|known| known.user != user);
                outcome.unresolved.push(Unresolved { certainty, ..unresolved });
            }
        }
    }

    /// A call that nothing defines, in an external function that no kernel reaches. nvlink looks for it in
    /// libcudadevrt before it drops the function, and keeps that library.
    fn dead_unresolved(&self, outcome: &DeviceOutcome) -> Option<DeviceUser> {
        let objects = outcome.registered.iter().filter(|&&step| outcome.skipped_for(step).is_none());
        let mut users = objects.filter_map(|&step| Some((step, self.linker.objects.get(step)?))).flat_map(
            |(step, object)| {
                let external = object
                    .device
                    .definitions
                    .iter()
                    .filter(|it| it.kind == DeviceEntity::Function && it.binding == Binding::Strong);
                external.flat_map(move |definition| {
                    definition.needs.iter().map(move |&need| DeviceUser { step, need })
                })
            },
        );
        users.find(|user| {
            self.needs(user.step).get(user.need as usize).is_some_and(|need| {
                need.kind == DeviceNeedKind::Call
                    && !self.reached.contains_key(user)
                    && self.definers(need.symbol).next().is_none()
                    && self.failure(outcome, *user, need, &[]).is_some()
            })
        })
    }

    fn failure(
        &self,
        outcome: &DeviceOutcome,
        user: DeviceUser,
        need: &DeviceNeed,
        definers: &[(StepId, &DeviceDefinition, Certainty)],
    ) -> Option<Unresolved> {
        use DeviceNeedKind::{Address, Call, UnsizedArray, Variable};
        if is_device_builtin(need.symbol)
            || !matches!(need.kind, Call | Address | Variable | UnsizedArray)
            || outcome.skipped_for(user.step).is_some()
        {
            return None;
        }

        let skipped: Vec<_> =
            definers.iter().filter_map(|&(step, ..)| Some((step, outcome.skipped_for(step)?))).collect();
        if skipped.len() < definers.len()
            || outcome.libraries.iter().any(|library| may_define_on_device(library, need.symbol))
            // AMD's device code in a prebuilt archive is not read.
            || (outcome.platform == GpuPlatform::Hip && outcome.libraries.iter().any(|it| it.role().is_none()))
        {
            return None;
        }

        let caller = |user: &DeviceUser| self.reached.get(user).and_then(|(_, caller)| *caller);
        let mut callers: Callers =
            std::iter::successors(caller(&user), caller).take(self.reached.len()).collect();
        callers.reverse();
        Some(Unresolved {
            user,
            callers,
            certainty: Certainty::Certain,
            skipped_definer: skipped.first().copied(),
        })
    }

    fn needs(&self, step: StepId) -> &'a [DeviceNeed] {
        self.linker.objects.get(step).map_or(&[], |object| &object.device.needs)
    }

    fn definers(&self, symbol: Symbol) -> impl Iterator<Item = (StepId, &'a DeviceDefinition, Certainty)> {
        let named = self.definitions.get(&symbol.name).into_iter().flatten();
        named.filter_map(move |&(step, _, definition)| {
            Some((step, definition, definition.symbol.matches(symbol)?))
        })
    }
}

/// Whether, with relocatable device code, such a use takes code from libcudadevrt.
fn uses_device_runtime(kind: DeviceNeedKind) -> bool {
    matches!(kind, DeviceNeedKind::Launch | DeviceNeedKind::Runtime | DeviceNeedKind::StubbedRuntime)
}

/// Whether the compiler or the driver supplies a device function that a source may declare itself.
pub fn is_device_builtin(symbol: Symbol) -> bool {
    let name = symbol.name.as_str();
    name.starts_with("__") || ["malloc", "free", "memcpy", "memset", "printf", "vprintf"].contains(&name)
}

/// Whether a prebuilt library has relocatable device code that may define `symbol`.
pub fn may_define_on_device(library: &Library, symbol: Symbol) -> bool {
    // The toolkit's own archives come with every link, and hold nothing that a source names.
    !["cudadevrt", "cudart_static"].contains(&library.name.as_str())
        && library.device_members().iter().any(|member| {
            !member.is_complete || member.definitions.iter().any(|(defined, _)| defined.name == symbol.name)
        })
}
