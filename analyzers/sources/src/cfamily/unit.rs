//! A translation unit as the fragments of its files, with what has been worked out about it and the limits on that work.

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
use super::scopes::{last_part, qualify};
use super::syntax::{Context, Declaration, Fragment, Traits, What};
use super::types::Ty;
use crate::preprocess::{MacroTable, Setup};

/// How many look-ups and expressions one translation unit may take.
pub const MAX_STEPS: usize = 5_000_000;

const COMPARISONS_PER_STEP: usize = 64;

/// A file that declares more names than this is asked for each name, and a smaller one is indexed by the unit.
const MANY_NAMES: usize = 400;

/// How deep typedefs, base classes and the like are followed.
pub(super) const MAX_DEPTH: usize = 48;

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
pub(super) type Question = (Name, Name, usize);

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
    pub(super) directives: FxHashMap<Name, FxHashSet<Name>>,
    /// The true names of the classes that are defined under others.
    pub(super) moved_scopes: FxHashMap<Name, Name>,
    unread_names: FxHashSet<Name>,
    /// The positions in `files` of those with many names, and of the others that declare each name.
    pub(super) large_files: Vec<u32>,
    pub(super) small_files: FxHashMap<Name, SmallVec<[u32; 4]>>,
    pub(super) classes: Memo<Name, Option<Entry<'u>>>,
    pub(super) meanings: Memo<Question, Rc<[Entry<'u>]>>,
    /// The names whose qualified declarations are not among their entries yet.
    pub(super) placing: RefCell<Vec<Name>>,
    /// The bases of each class, with its template's parameters unknown.
    pub(super) general_bases: Memo<Name, Vec<Ty>>,
    /// The type of an alias or variable, in a scope and under some template arguments.
    pub(super) types: Memo<(*const Declaration, Name, Vec<Ty>), Ty>,
    /// The arguments that each specialisation is for.
    pub(super) specialisations: Memo<*const Declaration, Rc<[Ty]>>,
    pub(super) virtual_methods: Memo<*const Declaration, Rc<[Rc<Item<'u>>]>>,
    pub(super) own_buffer_uses: Memo<*const Declaration, Rc<[OwnUse]>>,
    /// Of a function's parameter, reached through some number of calls.
    pub(super) buffer_uses: Memo<(*const Declaration, usize, usize), Option<BufferUse>>,
    libraries: Memo<Name, Option<Declared>>,
    pub(super) entries: Memo<Name, Rc<[Entry<'u>]>>,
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
    pub(super) cuts: Cell<usize>,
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
            meanings: Memo::default(),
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
            entries: Memo::default(),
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
