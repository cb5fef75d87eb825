//! The symbol index of an archive that the project builds, made once for all the links that read it.

use forelink_model::{Name, StepId, Symbol};
use forelink_toolchain::LibraryKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::unit::Defined;
use crate::{Found, Linker, Opening, Unit};

/// Several units where `ld -r` merged them.
pub(crate) type Member = SmallVec<[Unit; 1]>;

#[derive(Default)]
pub(crate) struct ArchiveIndex {
    pub members: Vec<Member>,
    /// Members that could not be found, which may define anything.
    pub unknown: Vec<Opening>,
    /// The members that are not wholly known, whether or not a link draws them in.
    pub doubtful: Vec<StepId>,
    definers: FxHashMap<Name, SmallVec<[(u32, Defined); 1]>>,
}

impl ArchiveIndex {
    pub fn new(linker: &Linker, step: StepId) -> Self {
        let mut index = Self::default();
        index.collect(linker, step, &mut FxHashSet::default());
        for (position, member) in index.members.iter().enumerate() {
            for unit in member {
                unit.each_definition(linker, |defined| {
                    index.definers.entry(defined.symbol.name).or_default().push((position as u32, defined));
                });
            }
        }
        let is_doubtful =
            |&step: &StepId| linker.objects.get(step).is_some_and(|it| !it.blind_spots.is_empty());
        index.doubtful = index.units().filter_map(Unit::object).filter(is_doubtful).collect();
        index
    }

    /// An archive within an archive gives its members, as with `nvcc -lib` and thin archives.
    fn collect(&mut self, linker: &Linker, step: StepId, seen: &mut FxHashSet<StepId>) {
        for (input, found) in linker.plan.step(step).inputs().iter().zip(linker.inputs(step)) {
            match found {
                Found::Archive(inner) if seen.insert(*inner) => self.collect(linker, *inner, seen),
                Found::Merged(inner) if seen.insert(*inner) => {
                    self.unknown.extend_from_slice(&linker.archive(*inner).unknown);
                    self.members.push(linker.units(found).into());
                }
                Found::Object(inner) if seen.insert(*inner) => {
                    self.members.push(smallvec![Unit::Object(*inner)])
                }
                Found::DeviceLink(inner) if seen.insert(*inner) => {
                    self.members.push(smallvec![Unit::DeviceLink(*inner)]);
                }
                Found::Library(library)
                    if matches!(library.kind, LibraryKind::Object | LibraryKind::Archive) =>
                {
                    let members = 0..library.member_count();
                    self.members
                        .extend(members.map(|member| smallvec![Unit::Member(library.clone(), member)]));
                }
                Found::Unknown(gap) => self.unknown.push(Opening::of(input, gap)),
                _ => {}
            }
        }
    }

    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        self.members.iter().flatten()
    }

    /// The members that may define `symbol`, in the archive's order.
    pub fn definers(&self, symbol: Symbol) -> impl Iterator<Item = &(u32, Defined)> {
        let named = self.definers.get(&symbol.name).into_iter().flatten();
        named.filter(move |(_, defined)| defined.symbol.matches(symbol).is_some())
    }
}
