//! One pass over a link's inputs, left to right.
//!
//! An object is taken whole. An archive gives only the members that define something undefined so far.
//! Under `--as-needed`, a shared library that defines nothing undefined so far is dropped. A group is
//! searched again until nothing changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Binding, Certainty, InputMode, Link, LinkerKind, Mangling, StepId, Symbol};
use forelink_toolchain::{Library, LibraryKind};
use rustc_hash::FxHashSet;

use super::shared::{Shared, dependencies_of};
use super::table::Table;
use super::{HostOutcome, InputUse, Loaded, Undefined, has_fatbin};
use crate::archive::ArchiveIndex;
use crate::unit::Defined;
use crate::{Found, Linker, Supplier, Unit};

pub(super) struct Pass<'a> {
    pub linker: &'a Linker<'a>,
    pub link: &'a Link,
    /// References that are less sure than this are taken to be absent.
    pub least: Certainty,
    pub outcome: HostOutcome,
    /// What the project's shared libraries leave undefined, each with the input that brings it.
    pub inherited: Vec<Undefined>,
    /// How many symbols were undefined when an object first referred to them.
    left_open: usize,
}

/// A library that may be searched, again if it is in a group.
struct Search<'a> {
    pool: Pool<'a>,
    input: usize,
    /// How many of the table's wanted symbols it has been asked for.
    asked: usize,
    taken: FxHashSet<u32>,
}

enum Pool<'a> {
    Built(&'a ArchiveIndex),
    Installed(Arc<Library>),
    /// An object after `--start-lib`.
    Lazy(&'a Found),
    AsNeeded(Shared),
}

impl<'a> Pass<'a> {
    pub fn run(linker: &'a Linker<'a>, step: StepId, link: &'a Link, least: Certainty) -> HostOutcome {
        let outcome = HostOutcome {
            loaded: Vec::new(),
            uses: vec![InputUse::default(); link.inputs.len()],
            undefined: Vec::new(),
            duplicates: Vec::new(),
            unresolved: Vec::new(),
            borrowed: Vec::new(),
            table: Table::default(),
            kept: Vec::new(),
        };
        let mut pass = Self { linker, link, least, outcome, inherited: Vec::new(), left_open: 0 };
        pass.start(step);
        pass.read_inputs(linker.inputs(step));
        pass.finish()
    }

    fn start(&mut self, step: StepId) {
        for &name in &self.link.forced_defined {
            let defined = Defined {
                symbol: Symbol::plain(name),
                binding: Binding::Weak,
                certainty: Certainty::Certain,
                is_data: false,
                supplier: Supplier::Linker,
            };
            self.outcome.table.define(defined, None);
        }

        let main = self.link.needs_main.then(|| "main".into());
        for name in self.link.forced_undefined.iter().copied().chain(main) {
            self.want(Symbol::plain(name), true);
        }
        if self.link.device.is_some() {
            self.load(Unit::DeviceLink(step), None);
        }
    }

    fn read_inputs(&mut self, found: &'a [Found]) {
        let mut searches = Vec::new();
        let mut group = Vec::new();
        let mut open_before_group = self.left_open;

        for (index, (input, found)) in self.link.inputs.iter().zip(found).enumerate() {
            self.read(found, index, input.mode, &mut searches);
            self.search_all(&mut searches);
            group.append(&mut searches);
            let next_group = self.link.inputs.get(index + 1).and_then(|next| next.mode.group);
            if self.link.linker.backtracks() {
                self.search_all(&mut group);
            } else if input.mode.group.is_none() || input.mode.group != next_group {
                self.close_group(&mut group, open_before_group);
                group.clear();
                open_before_group = self.left_open;
            }
        }
    }

    /// gold goes round a group again only for what objects leave undefined, not for what shared libraries do.
    fn close_group(&mut self, group: &mut [Search<'a>], mut open_before: usize) {
        if self.link.linker != LinkerKind::Gold {
            return self.search_all(group);
        }
        while open_before != self.left_open {
            open_before = self.left_open;
            group.iter_mut().for_each(|search| self.search(search));
        }
    }

    fn read(&mut self, found: &'a Found, input: usize, mode: InputMode, searches: &mut Vec<Search<'a>>) {
        match found {
            Found::Archive(step) if !mode.whole_archive => {
                searches.push(Search::new(Pool::Built(self.linker.archive(*step)), input));
            }
            Found::Object(_) if mode.lazy && !mode.whole_archive => {
                searches.push(Search::new(Pool::Lazy(found), input))
            }
            Found::Shared(step) => self.read_shared(Shared::Built(*step), input, mode, searches),
            Found::Library(library) | Found::Elsewhere { library, .. } => {
                self.read_library(library, input, mode, searches);
            }
            _ => self.linker.units(found).into_iter().for_each(|unit| self.load(unit, Some(input))),
        }
    }

    fn read_library(
        &mut self,
        library: &Arc<Library>,
        input: usize,
        mode: InputMode,
        searches: &mut Vec<Search<'a>>,
    ) {
        match library.kind {
            LibraryKind::Script => {
                for part in library.parts() {
                    let mode = InputMode { as_needed: mode.as_needed || part.as_needed, ..mode };
                    self.read_library(&part.library, input, mode, searches);
                }
            }
            LibraryKind::Shared => {
                self.read_shared(Shared::Installed(library.clone()), input, mode, searches)
            }
            _ if library.is_stand_in && (mode.whole_archive || library.kind == LibraryKind::Object) => {
                self.keep(Shared::Installed(library.clone()), input);
            }
            LibraryKind::Archive if !mode.whole_archive => {
                searches.push(Search::new(Pool::Installed(library.clone()), input));
            }
            LibraryKind::Archive | LibraryKind::Object => {
                for member in 0..library.member_count() {
                    self.load(Unit::Member(library.clone(), member), Some(input));
                }
            }
        }
    }

    fn read_shared(&mut self, shared: Shared, input: usize, mode: InputMode, searches: &mut Vec<Search<'a>>) {
        // gold, lld and mold decide what is needed only at the end.
        if mode.as_needed && self.link.linker == LinkerKind::Bfd {
            searches.push(Search::new(Pool::AsNeeded(shared), input));
        } else {
            self.keep(shared, input);
        }
    }

    fn search_all(&mut self, searches: &mut [Search<'a>]) {
        while searches.iter().any(|search| search.asked < self.outcome.table.wanted.len()) {
            searches.iter_mut().for_each(|search| self.search(search));
        }
    }

    fn search(&mut self, search: &mut Search<'a>) {
        match &search.pool {
            Pool::Built(archive) => self.search_built(archive, search),
            Pool::Installed(library) => self.search_installed(&library.clone(), search),
            Pool::Lazy(found) => self.search_lazy(found, search),
            Pool::AsNeeded(shared) => {
                // From the start, since an object may by now want what only a shared library wanted.
                if !self.is_kept(shared) && self.is_needed(shared) {
                    self.keep(shared.clone(), search.input);
                }
                search.asked = self.outcome.table.wanted.len();
            }
        }
    }

    /// ld goes round the archive's index in order, so that of two members which define a symbol, it takes
    /// the next one after the member that wanted it.
    fn search_built(&mut self, archive: &'a ArchiveIndex, search: &mut Search<'a>) {
        let mut candidates = BTreeSet::new();
        let mut position = (0, 0);
        loop {
            while let Some(&symbol) = self.outcome.table.wanted.get(search.asked) {
                if self.may_draw(symbol) && !self.is_ambiguous(archive, symbol) {
                    candidates.extend(archive.definers(symbol).map(|(member, _)| (*member, search.asked)));
                }
                search.asked += 1;
            }
            let Some(&next) = candidates.range(position..).next().or(candidates.first()) else { return };
            candidates.remove(&next);
            position = next;
            let (member, symbol) = (next.0, self.outcome.table.wanted[next.1]);
            let initialises = |(at, defined): &(u32, Defined)| {
                *at == member
                    && defined.is_data
                    && matches!(defined.binding, Binding::Strong | Binding::Tentative)
            };
            let draws = self.is_undefined(symbol)
                || self.outcome.table.is_common(symbol) && archive.definers(symbol).any(initialises);
            if draws && search.taken.insert(member) {
                for unit in &archive.members[member as usize] {
                    self.load(unit.clone(), Some(search.input));
                }
            }
        }
    }

    fn search_lazy(&mut self, object: &Found, search: &mut Search<'a>) {
        while let Some(&symbol) = self.outcome.table.wanted.get(search.asked) {
            search.asked += 1;
            if self.is_undefined(symbol)
                && self.linker.offer(object, symbol).is_some()
                && search.taken.insert(0)
            {
                for unit in self.linker.units(object) {
                    self.load(unit, Some(search.input));
                }
            }
        }
    }

    fn may_draw(&self, symbol: Symbol) -> bool {
        self.is_undefined(symbol) || self.outcome.table.is_common(symbol)
    }

    /// Whether it is not certain which member a call of an unknown overload draws in.
    fn is_ambiguous(&self, archive: &ArchiveIndex, symbol: Symbol) -> bool {
        if self.least == Certainty::Maybe || symbol.mangling == Mangling::Plain {
            return false;
        }
        let mut definers = archive.definers(symbol);
        definers.next().is_some_and(|(first, _)| definers.any(|(other, _)| other != first))
    }

    fn search_installed(&mut self, library: &Arc<Library>, search: &mut Search<'a>) {
        while let Some(&symbol) = self.outcome.table.wanted.get(search.asked) {
            search.asked += 1;
            if !self.is_undefined(symbol) {
                continue;
            }
            if has_fatbin(library, symbol) {
                let supplier = Supplier::Library(library.clone());
                let (binding, certainty) = (Binding::Strong, Certainty::Certain);
                self.outcome.uses[search.input].is_used = true;
                self.outcome.table.define_shared(
                    Defined { symbol, binding, certainty, is_data: true, supplier },
                    search.input,
                );
                self.load_device_members(library, search);
            } else if let Some(export) = library.find(symbol).filter(|it| search.taken.insert(it.member)) {
                if library.is_stand_in {
                    self.keep(Shared::Installed(library.clone()), search.input);
                } else {
                    self.load(Unit::Member(library.clone(), export.member), Some(search.input));
                    self.bind_unmatched(symbol, library, search.input);
                }
            }
        }
    }

    /// Their host code comes along, and has needs of its own. Those of the toolkit's runtime are always met.
    fn load_device_members(&mut self, library: &Arc<Library>, search: &mut Search<'a>) {
        if library.is_stand_in || library.name == "cudadevrt" {
            return;
        }
        for device in library.device_members() {
            if search.taken.insert(device.member) {
                self.load(Unit::Member(library.clone(), device.member), Some(search.input));
            }
        }
    }

    /// A library compares C++ parameters in its own way, so what it found may not match in the table.
    fn bind_unmatched(&mut self, symbol: Symbol, library: &Arc<Library>, input: usize) {
        if self.outcome.table.bound(symbol).is_none()
            && let Some(defined) = Shared::Installed(library.clone()).find(self.linker, symbol)
        {
            self.outcome.table.define_shared(defined, input);
        }
    }

    /// The pass that takes every reference also goes on looking where a definition is unsure.
    fn is_undefined(&self, symbol: Symbol) -> bool {
        match self.outcome.table.bound(symbol) {
            None => true,
            Some(certainty) => certainty == Certainty::Maybe && self.least == Certainty::Maybe,
        }
    }

    pub fn is_kept(&self, shared: &Shared) -> bool {
        self.outcome.kept.iter().any(|(kept, _)| kept == shared)
    }

    /// Another shared library's reference counts only where that library does not depend on this one.
    fn is_needed(&self, shared: &Shared) -> bool {
        let table = &self.outcome.table;
        let mut served = table
            .wanted
            .iter()
            .filter(|&&it| self.is_undefined(it) && shared.find(self.linker, it).is_some())
            .peekable();
        if served.peek().is_none() {
            return self.may_serve_unseen(shared);
        }
        served.any(|&symbol| table.is_wanted_by_object(symbol))
            || !dependencies_of(self.linker, self.outcome.kept.iter().map(|(kept, _)| kept))
                .libraries
                .contains(shared)
    }

    /// A library of the project with an unread part is most likely there for a name that no known library has.
    fn may_serve_unseen(&self, shared: &Shared) -> bool {
        let &Shared::Built(step) = shared else { return false };
        let is_unprovided = |&symbol: &Symbol| {
            self.is_undefined(symbol) && self.linker.toolchain.providers(symbol, None).is_empty()
        };
        self.linker.blindness(step).is_open() && self.outcome.table.wanted.iter().any(is_unprovided)
    }

    fn keep(&mut self, shared: Shared, input: usize) {
        self.outcome.uses[input].is_used = true;
        if self.is_kept(&shared) {
            return;
        }

        for index in 0..self.outcome.table.wanted.len() {
            let symbol = self.outcome.table.wanted[index];
            if self.outcome.table.bound(symbol).is_none()
                && let Some(defined) = shared.find(self.linker, symbol)
            {
                self.outcome.table.define_shared(defined, input);
            }
        }

        self.outcome.kept.push((shared.clone(), input));
        if let Shared::Built(step) = shared {
            self.inherit(step, input);
        }
        if self.link.inputs[input].mode.copies_needed {
            for needed in dependencies_of(self.linker, [&shared]).libraries {
                self.keep(needed, input);
            }
        }
    }

    fn inherit(&mut self, library: StepId, input: usize) {
        let Some(outcome) = self.linker.host(library) else { return };
        let least = self.least;
        for borrowed in outcome.borrowed.iter().filter(|it| it.certainty >= least) {
            self.want(borrowed.symbol, false);
        }
        for left in outcome.unresolved.iter().filter(|it| it.left_by.is_none() && it.certainty >= least) {
            self.want(left.symbol, false);
            self.inherited.push(Undefined { input: Some(input), left_by: Some(library), ..left.clone() });
        }
    }

    fn load(&mut self, unit: Unit, input: Option<usize>) {
        let (linker, least) = (self.linker, self.least);
        unit.each_definition(linker, |defined| {
            let duplicate = self.outcome.table.define(defined, input);
            self.outcome.duplicates.extend(duplicate);
        });
        unit.each_reference(linker, |wanted| {
            if wanted.certainty >= least {
                self.want(wanted.symbol, true);
            }
        });
        if let Some(input) = input {
            self.outcome.uses[input].is_used = true;
        }
        self.outcome.loaded.push(Loaded { unit, input });
    }

    fn want(&mut self, symbol: Symbol, by_object: bool) {
        let HostOutcome { table, kept, .. } = &mut self.outcome;
        if !table.want(symbol, by_object) || table.bound(symbol).is_some() {
            return;
        }
        match kept.iter().find_map(|(it, input)| Some((it.find(self.linker, symbol)?, *input))) {
            Some((defined, input)) => table.define_shared(defined, input),
            None => self.left_open += usize::from(by_object),
        }
    }
}

impl<'a> Search<'a> {
    fn new(pool: Pool<'a>, input: usize) -> Self {
        Self { pool, input, asked: 0, taken: FxHashSet::default() }
    }
}
