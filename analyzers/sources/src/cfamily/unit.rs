//! A translation unit as the fragments of its files, and the look-up of names in them.
//!
//! No declaration is copied from a header: a name is sought in the fragments' indices when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{FilePath, Gap, Language, Mention, Name, SourceConfig};
use forelink_toolchain::{Declared, Toolchain};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Pass;
use super::buffers::{BufferUse, OwnUse};
use super::items::{Home, Item};
use super::memo::Memo;
use super::scopes::{last_part, outwards, qualify};
use super::syntax::{Context, Declaration, Fragment, Path, Traits, What};
use super::types::Ty;
use crate::preprocess::{MacroTable, Setup};

/// How many look-ups and expressions one translation unit may take.
pub const MAX_STEPS: usize = 5_000_000;

const COMPARISONS_PER_STEP: usize = 64;

/// A file that declares more names than this is asked for each name, and a smaller one is indexed by the unit.
const MANY_NAMES: usize = 400;

/// How deep typedefs, base classes and the like are followed.
const MAX_DEPTH: usize = 48;

/// A declaration, in the context that it has in this unit.
#[derive(Clone, Copy)]
pub struct Entry<'u> {
    pub declaration: &'u Declaration,
    pub fragment: &'u Fragment,
    /// The scope is the one that the name belongs to, even where it is defined outside.
    pub context: Context,
    /// The scope around the file.
    pub file_scope: Name,
}

impl Entry<'_> {
    pub fn name(&self) -> Name {
        self.declaration.path.name
    }

    pub fn qualified(&self) -> Name {
        qualify(self.context.scope, self.name())
    }

    pub fn is_constructor(&self) -> bool {
        matches!(self.declaration.what, What::Function(_))
            && last_part(self.context.scope) == self.name().as_str()
    }

    /// The place from which its own type and body are read, given its template's arguments.
    pub fn site(&self, arguments: &[Ty]) -> Site {
        let values = arguments.iter().cloned().chain(std::iter::repeat(Ty::Unknown));
        let bindings = self.declaration.template_parameters.iter().copied().zip(values).collect();
        let local = self.declaration.body().and_then(|body| body.local_scope);
        Site {
            scope: self.context.scope,
            local: local.map(|local| qualify(self.file_scope, local)),
            bindings,
        }
    }
}

/// A place from which names are looked up.
#[derive(Clone, Default)]
pub struct Site {
    pub scope: Name,
    /// The scope of a function's own types.
    pub local: Option<Name>,
    pub bindings: Vec<(Name, Ty)>,
}

impl Site {
    pub fn binding(&self, name: Name) -> Option<&Ty> {
        self.bindings.iter().rfind(|(bound, _)| *bound == name).map(|(_, ty)| ty)
    }
}

pub type Entries<'u> = SmallVec<[Entry<'u>; 2]>;
pub type Wanted = fn(&Entry) -> bool;

/// A scope, a name, and the address of the test for what is wanted.
type Question = (Name, Name, usize);

pub struct Unit<'u> {
    pub source: FilePath,
    pub config: &'u SourceConfig,
    pub toolchain: &'u Toolchain,
    pub macros: &'u MacroTable,
    /// The source's own fragment is the first.
    pub files: Vec<(&'u Fragment, Context)>,
    pub lacks_header: bool,
    /// The first header that is absent, which may define any macro that is unknown.
    pub absent_header: Option<Arc<Gap>>,
    /// Some of its text rests on an assumption.
    pub has_premises: bool,
    /// A type was taken from a member of a template, whose specialisations are not told apart.
    pub has_guessed_types: Cell<bool>,
    /// The namespaces that each scope uses.
    directives: FxHashMap<Name, Vec<Name>>,
    /// The true names of the classes that are defined under others.
    moved_scopes: FxHashMap<Name, Name>,
    unread_names: FxHashSet<Name>,
    /// The positions in `files` of those with many names, and of the others that declare each name.
    large_files: Vec<u32>,
    small_files: FxHashMap<Name, SmallVec<[u32; 4]>>,
    classes: Memo<Name, Option<Entry<'u>>>,
    meanings: RefCell<FxHashMap<Question, Vec<Entry<'u>>>>,
    /// The names whose qualified declarations are not among their entries yet.
    placing: RefCell<Vec<Name>>,
    /// The bases of each class, with its template's parameters unknown.
    general_bases: Memo<Name, Vec<Ty>>,
    /// The type of an alias or variable, in a scope and under some template arguments.
    pub(super) types: Memo<(*const Declaration, Name, Vec<Ty>), Ty>,
    /// The arguments that each specialisation is for.
    pub(super) specialisations: Memo<*const Declaration, Rc<[Ty]>>,
    pub(super) virtual_methods: Memo<*const Declaration, Rc<[Rc<Item<'u>>]>>,
    pub(super) own_buffer_uses: Memo<*const Declaration, Rc<[OwnUse]>>,
    /// Of a function's parameter, reached through some number of calls.
    pub(super) buffer_uses: Memo<(*const Declaration, usize, usize), Option<BufferUse>>,
    libraries: Memo<Name, Option<Declared>>,
    entries: RefCell<FxHashMap<Name, Rc<[Entry<'u>]>>>,
    pub(super) homes: RefCell<FxHashMap<Name, Rc<[Home<'u>]>>>,
    instantiated_names: OnceCell<FxHashSet<&'static str>>,
    pub(super) changed_names: OnceCell<FxHashSet<Name>>,
    /// The calls whose arguments make them depend on a version.
    pub(super) versioned_calls: RefCell<Vec<Mention>>,
    /// The types of the arguments of each call to a function that is declared as `f()` in C.
    pub(super) unprototyped_calls: RefCell<FxHashMap<Name, Vec<Vec<Ty>>>>,
    steps: Cell<usize>,
    depth: Cell<usize>,
    /// How often a recursion was cut short. What was found meanwhile is not remembered.
    cuts: Cell<usize>,
}

impl<'u> Unit<'u> {
    pub(super) fn new(pass: &'u Pass, setup: &'u Setup) -> Self {
        let files: Vec<_> = pass.files.iter().map(|(file, context)| (file.fragment(), *context)).collect();
        let (macros, notes) = (&pass.tokens.macros, &pass.tokens.notes);

        let mut large_files = Vec::new();
        let mut small_files = FxHashMap::<_, SmallVec<_>>::default();
        small_files.reserve(files.iter().map(|(file, _)| file.index.len() % MANY_NAMES).sum::<usize>() / 2);
        for (position, (file, _)) in (0..).zip(&files) {
            if file.index.len() > MANY_NAMES {
                large_files.push(position);
            } else {
                file.index.keys().for_each(|&name| small_files.entry(name).or_default().push(position));
            }
        }

        let mut unit = Self {
            source: setup.source,
            config: setup.config,
            toolchain: setup.toolchain,
            macros,
            unread_names: files
                .iter()
                .flat_map(|(file, _)| &file.unread)
                .flat_map(|unread| unread.names.iter().copied())
                .collect(),
            classes: Memo::default(),
            files,
            large_files,
            small_files,
            meanings: RefCell::default(),
            placing: RefCell::default(),
            general_bases: Memo::default(),
            types: Memo::default(),
            specialisations: Memo::default(),
            virtual_methods: Memo::default(),
            own_buffer_uses: Memo::default(),
            buffer_uses: Memo::default(),
            libraries: Memo::default(),
            lacks_header: notes.absent_header.is_some(),
            absent_header: notes.absent_header.clone(),
            has_premises: !notes.consulted.is_empty() || !notes.assumptions.is_empty(),
            has_guessed_types: Cell::new(false),
            directives: FxHashMap::default(),
            moved_scopes: FxHashMap::default(),
            entries: RefCell::default(),
            homes: RefCell::default(),
            instantiated_names: OnceCell::new(),
            changed_names: OnceCell::new(),
            versioned_calls: RefCell::default(),
            unprototyped_calls: RefCell::default(),
            steps: Cell::new(0),
            depth: Cell::new(0),
            cuts: Cell::new(0),
        };
        unit.follow_directives();
        unit.place_classes();
        unit
    }

    fn follow_directives(&mut self) {
        for (file, outer) in self.files.clone() {
            for (scope, path) in &file.directives {
                let site = Site { scope: qualify(outer.scope, *scope), ..Site::default() };
                let names: Vec<_> = path.qualifiers.iter().copied().chain([path.name]).collect();
                let Some(used) = self.scope_of(&names, &site).filter(|&used| used != site.scope) else {
                    continue;
                };
                let known = self.directives.entry(site.scope).or_default();
                if !known.contains(&used) {
                    known.push(used);
                    self.meanings.get_mut().clear();
                }
            }
        }
        self.forget_look_ups();
    }

    /// The members of `class alias::Inner {...}` were read into a scope that is spelt with the alias.
    fn place_classes(&mut self) {
        for (fragment, outer) in self.files.clone() {
            for declaration in fragment.qualified_classes.iter().filter_map(|&at| fragment.declarations.get(at as usize)) {
                let context = declaration.context.within(outer);
                let mut entry = Entry { declaration, fragment, context, file_scope: outer.scope };
                let written = declaration.path.qualifiers.iter().fold(context.scope, |scope, &name| qualify(scope, name));
                self.place(&mut entry);
                if entry.context.scope != written {
                    self.moved_scopes.insert(qualify(written, entry.name()), entry.qualified());
                }
            }
        }
        if !self.moved_scopes.is_empty() {
            self.forget_look_ups();
        }
    }

    fn true_scope(&self, written: Name) -> Name {
        let moved = outwards(written).find_map(|scope| Some((scope, self.moved_scopes.get(&scope)?)));
        moved.map_or(written, |(from, to)| Name::from(&[to.as_str(), &written[from.len()..]].concat()))
    }

    /// What was looked up so far may have missed what has been learnt of the scopes.
    fn forget_look_ups(&mut self) {
        self.entries.get_mut().clear();
        self.classes.clear();
        self.types.clear();
        self.meanings.get_mut().clear();
        self.general_bases.clear();
    }

    pub fn is_c(&self) -> bool {
        self.config.language == Language::C
    }

    pub fn library(&self, name: Name) -> Option<Declared> {
        self.libraries.get_or(name, || self.toolchain.declared(&name, self.macros.headers, self.config))
    }

    /// Counts a step, and tells whether it was within the limit.
    pub fn step(&self) -> bool {
        self.search(0)
    }

    /// The same, for a step that looks through a list.
    pub fn search(&self, length: usize) -> bool {
        self.steps.set(self.steps.get() + 1 + length / COMPARISONS_PER_STEP);
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    /// Runs one step of a recursion, unless that is past a limit.
    pub fn descend<T: Default>(&self, inner: impl FnOnce() -> T) -> T {
        if self.depth.get() >= MAX_DEPTH || !self.step() {
            self.cuts.set(self.cuts.get() + 1);
            return T::default();
        }
        self.depth.set(self.depth.get() + 1);
        let result = inner();
        self.depth.set(self.depth.get() - 1);
        result
    }

    /// Every declaration of an unqualified name, in any scope.
    pub fn entries(&self, name: Name) -> Rc<[Entry<'u>]> {
        if let Some(known) = self.entries.borrow().get(&name) {
            return known.clone();
        }

        let mut holders = self.small_files.get(&name).cloned().unwrap_or_default();
        holders.extend(
            self.large_files
                .iter()
                .copied()
                .filter(|&at| self.files[at as usize].0.index.contains_key(&name)),
        );
        holders.sort_unstable();

        let mut entries = Vec::new();
        for (fragment, outer) in holders.into_iter().map(|position| self.files[position as usize]) {
            let positions = fragment.index.get(&name).into_iter().flatten();
            for declaration in positions.filter_map(|&position| fragment.declarations.get(position as usize))
            {
                let mut context = declaration.context.within(outer);
                if !self.moved_scopes.is_empty() {
                    context.scope = self.true_scope(context.scope);
                }
                entries.push(Entry { declaration, fragment, context, file_scope: outer.scope });
            }
        }

        let is_qualified = |entry: &Entry| !entry.declaration.path.qualifiers.is_empty();
        if entries.iter().any(is_qualified) {
            // Placing `Grid::Grid` looks this very name up.
            let unqualified = entries.iter().copied().filter(|entry| !is_qualified(entry)).collect();
            self.entries.borrow_mut().insert(name, unqualified);
            self.placing.borrow_mut().push(name);
            entries.iter_mut().filter(|entry| is_qualified(entry)).for_each(|entry| self.place(entry));
            self.placing.borrow_mut().pop();
        }

        let entries: Rc<[_]> = entries.into();
        self.entries.borrow_mut().insert(name, entries.clone());
        entries
    }

    fn place(&self, entry: &mut Entry) {
        let qualifiers = &entry.declaration.path.qualifiers;
        let site = Site { scope: entry.context.scope, ..Site::default() };
        let as_written = || qualifiers.iter().fold(site.scope, |scope, &name| qualify(scope, name));
        entry.context.scope = self.descend(|| self.scope_of(qualifiers, &site)).unwrap_or_else(as_written);
    }

    /// What a name means at a site.
    pub fn find(&self, path: &Path, site: &Site, wanted: Wanted) -> Entries<'u> {
        if path.qualifiers.is_empty() {
            return self.find_unqualified(path.name, site, wanted);
        }
        self.scope_of(&path.qualifiers, site)
            .map(|scope| self.find_in(scope, path.name, wanted))
            .unwrap_or_default()
    }

    pub fn find_unqualified(&self, name: Name, site: &Site, wanted: Wanted) -> Entries<'u> {
        if self.entries(name).is_empty() {
            return Entries::new();
        }
        site.local
            .into_iter()
            .chain(outwards(site.scope))
            .map(|scope| self.find_in(scope, name, wanted))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// What a name means in one namespace and those that it uses, or in one class and its bases.
    pub fn find_in(&self, scope: Name, name: Name, wanted: Wanted) -> Entries<'u> {
        let question = (scope, name, wanted as usize);
        if let Some(known) = self.meanings.borrow().get(&question) {
            return Entries::from_slice(known);
        }

        // A `using` that leads back to this question finds nothing more.
        let (cuts, all) = (self.cuts.get(), self.entries(name));
        self.meanings.borrow_mut().insert(question, Vec::new());
        let found = self.search_in(scope, name, &all, wanted);
        if self.cuts.get() == cuts && !self.placing.borrow().contains(&name) {
            self.meanings.borrow_mut().insert(question, found.to_vec());
        } else {
            self.meanings.borrow_mut().remove(&question);
        }
        found
    }

    fn search_in(&self, scope: Name, name: Name, all: &[Entry<'u>], wanted: Wanted) -> Entries<'u> {
        if !self.search(all.len()) {
            return Entries::new();
        }

        let visible = self.visible_from(scope);
        let mut found = Entries::new();
        for entry in all.iter().filter(|entry| visible.contains(&entry.context.scope)) {
            match &entry.declaration.what {
                What::Import(target) if !target.qualifiers.is_empty() || target.name != name => {
                    for imported in self.descend(|| self.find(target, &entry.site(&[]), wanted)) {
                        if !found.iter().any(|known| std::ptr::eq(known.declaration, imported.declaration)) {
                            found.push(imported);
                        }
                    }
                }
                _ => found.extend(wanted(entry).then_some(*entry)),
            }
        }

        if found.is_empty() && !all.is_empty() && !scope.is_empty() {
            let inherited = || {
                let mut bases = self.bases(scope, &[]).into_iter().filter_map(|base| base.class_name());
                bases
                    .find_map(|base| Some(self.find_in(base, name, wanted)).filter(|found| !found.is_empty()))
            };
            return self.descend(inherited).unwrap_or_default();
        }
        found
    }

    fn visible_from(&self, scope: Name) -> SmallVec<[Name; 4]> {
        let mut visible = SmallVec::from_slice(&[scope]);
        let mut next = 0;
        while let Some(&current) = visible.get(next).filter(|_| next < MAX_DEPTH) {
            for used in self.directives.get(&current).into_iter().flatten() {
                if !visible.contains(used) {
                    visible.push(*used);
                }
            }
            next += 1;
        }
        visible
    }

    /// The namespace or class that `a::b` names.
    pub fn scope_of(&self, names: &[Name], site: &Site) -> Option<Name> {
        let opens: Wanted = |entry| {
            matches!(entry.declaration.what, What::Namespace | What::Class(_) | What::Enum | What::Alias)
        };
        let scope_in = |found: Entries| match found.first()? {
            alias if matches!(alias.declaration.what, What::Alias) => self.type_of(alias, &[]).class_name(),
            other => Some(other.qualified()),
        };
        let (&first, rest) = names.split_first()?;
        let start = match site.binding(first) {
            Some(bound) => bound.class_name()?,
            None if first.is_empty() => first,
            None => scope_in(self.find_unqualified(first, site, opens))?,
        };
        // Within a class, its own name stands for itself.
        let is_own = |scope: Name, name: Name| name == last_part(scope) && self.class(scope).is_some();
        let step = |scope, &name| if is_own(scope, name) { Some(scope) } else { scope_in(self.find_in(scope, name, opens)) };
        rest.iter().try_fold(start, step)
    }

    /// The definition of a class or, of a template, the primary one.
    pub fn class(&self, qualified: Name) -> Option<Entry<'u>> {
        let defines = |entry: &&Entry| {
            matches!(entry.declaration.what, What::Class(Some(_))) && entry.qualified() == qualified
        };
        self.classes.get_or(qualified, || {
            self.entries(Name::from(last_part(qualified))).iter().find(defines).copied()
        })
    }

    pub fn bases(&self, class: Name, arguments: &[Ty]) -> Vec<Ty> {
        if !arguments.is_empty() {
            return self.resolve_bases(class, arguments);
        }
        self.remember(&self.general_bases, class, || self.resolve_bases(class, &[]))
    }

    /// A question that leads back to itself gets the default. An answer that a limit cut short is not kept.
    pub fn remember<K: Hash + Eq + Clone, V: Clone + Default>(
        &self,
        memo: &Memo<K, V>,
        key: K,
        work_out: impl FnOnce() -> V,
    ) -> V {
        if let Some(known) = memo.get(&key) {
            return known;
        }

        let cuts = self.cuts.get();
        memo.set(key.clone(), V::default());
        let answer = work_out();
        if self.cuts.get() == cuts {
            memo.set(key, answer.clone());
        } else {
            memo.forget(&key);
        }
        answer
    }

    fn resolve_bases(&self, class: Name, arguments: &[Ty]) -> Vec<Ty> {
        let Some(entry) = self.class(class) else { return Vec::new() };
        let What::Class(Some(class)) = &entry.declaration.what else { return Vec::new() };
        let site = entry.site(arguments);
        // A template that derives from another instance of itself is not followed.
        let bases = class.bases.iter().map(|base| self.resolve(base, &site));
        bases.filter(|base| base.class_name() != Some(entry.qualified())).collect()
    }

    pub fn members(&self, class: Entry<'u>) -> impl Iterator<Item = Entry<'u>> + use<'u> {
        let positions = match &class.declaration.what {
            What::Class(Some(definition)) => &definition.members[..],
            _ => &[],
        };
        let context = Context { scope: class.qualified(), ..class.context };
        let declarations =
            positions.iter().filter_map(move |&position| class.fragment.declarations.get(position as usize));
        declarations.map(move |declaration| Entry { declaration, context, ..class })
    }

    /// Whether it is a specialisation, or an explicit instantiation names it or its class.
    pub fn may_be_instantiated(&self, declaration: &Declaration) -> bool {
        let names = self.instantiated_names.get_or_init(|| {
            let files = self.files.iter().filter(|(file, _)| file.instantiates);
            let explicit = files
                .flat_map(|(file, _)| &file.declarations)
                .filter(|it| it.traits.has(Traits::INSTANTIATION));
            explicit.map(|each| each.path.name.as_str()).collect()
        });
        let owner =
            declaration.path.qualifiers.last().map_or(last_part(declaration.context.scope), Name::as_str);
        declaration.traits.has(Traits::SPECIALISATION)
            || names.contains(declaration.path.name.as_str())
            || names.contains(owner)
    }

    /// Whether a part that could not be parsed holds this name.
    pub fn may_be_unread(&self, name: Name) -> bool {
        self.unread_names.contains(&name)
    }
}
