//! A translation unit as the fragments of its files, and the look-up of names in them.
//!
//! Nothing is copied from a header: a name is sought in each fragment's index when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Gap, Language, Mention, Name, SourceConfig};
use forelink_toolchain::{Declared, Toolchain};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::items::Item;
use super::parse::fragment;
use super::syntax::{Context, Declaration, Fragment, Path, What, qualify};
use super::types::Ty;
use crate::preprocess::{Expanded, MacroTable, Setup};

/// How many look-ups and expressions one translation unit may take.
pub const MAX_STEPS: usize = 5_000_000;

const COMPARISONS_PER_STEP: usize = 64;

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

pub fn last_part(scope: Name) -> &'static str {
    scope.as_str().rsplit("::").next().unwrap_or_default()
}

fn enclosing(scope: Name) -> Option<Name> {
    (!scope.is_empty())
        .then(|| scope.rsplit_once("::").map_or_else(Name::default, |(outer, _)| Name::from(outer)))
}

pub struct Unit<'u> {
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
    /// The namespaces that each scope uses.
    directives: FxHashMap<Name, Vec<Name>>,
    unread_names: FxHashSet<Name>,
    classes: RefCell<FxHashMap<Name, Option<Entry<'u>>>>,
    entries: RefCell<FxHashMap<Name, Rc<[Entry<'u>]>>>,
    pub(super) items: RefCell<FxHashMap<Name, Rc<[Rc<Item<'u>>]>>>,
    pub(super) changed_names: OnceCell<FxHashSet<Name>>,
    /// The calls whose arguments make them depend on a version.
    pub(super) versioned_calls: RefCell<Vec<Mention>>,
    /// The types of the arguments of each call to a function that is declared as `f()` in C.
    pub(super) unprototyped_calls: RefCell<FxHashMap<Name, Vec<Vec<Ty>>>>,
    steps: Cell<usize>,
    depth: Cell<usize>,
}

impl<'u> Unit<'u> {
    pub fn new(source: &'u Expanded, macros: &'u MacroTable, setup: &'u Setup) -> Self {
        let language = setup.config.language;
        let mut files = Vec::new();
        let mut seen = FxHashSet::default();
        let mut waiting = vec![(fragment(source, language), Context::default())];

        while let Some((file, outer)) = waiting.pop() {
            if seen.insert((std::ptr::from_ref(file), outer)) {
                files.push((file, outer));
                let headers = file.headers.iter().rev();
                waiting.extend(
                    headers.map(|(header, context)| (fragment(header, language), context.within(outer))),
                );
            }
        }

        let texts = source.files();
        let lacking = texts.iter().find(|file| file.lacks_header);
        let mut unit = Self {
            config: setup.config,
            toolchain: setup.toolchain,
            macros,
            unread_names: files
                .iter()
                .flat_map(|(file, _)| &file.unread)
                .flat_map(|unread| unread.names.iter().copied())
                .collect(),
            classes: RefCell::default(),
            files,
            lacks_header: lacking.is_some(),
            absent_header: lacking.and_then(|file| file.unread.first()).map(|spot| Arc::clone(&spot.gap)),
            has_premises: texts.iter().any(|file| !file.consulted.is_empty() || !file.assumptions.is_empty()),
            directives: FxHashMap::default(),
            entries: RefCell::default(),
            items: RefCell::default(),
            changed_names: OnceCell::new(),
            versioned_calls: RefCell::default(),
            unprototyped_calls: RefCell::default(),
            steps: Cell::new(0),
            depth: Cell::new(0),
        };
        unit.follow_directives();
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
                known.extend((!known.contains(&used)).then_some(used));
            }
        }
        // What was looked up so far may have missed a directive.
        self.entries.get_mut().clear();
        self.classes.get_mut().clear();
    }

    pub fn is_c(&self) -> bool {
        self.config.language == Language::C
    }

    pub fn library(&self, name: &str) -> Option<Declared> {
        self.toolchain.declared(name, self.macros.headers, self.config)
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

        let mut entries = Vec::new();
        for &(fragment, outer) in &self.files {
            let positions = fragment.index.get(&name).into_iter().flatten();
            for declaration in positions.filter_map(|&position| fragment.declarations.get(position as usize))
            {
                let context = declaration.context.within(outer);
                entries.push(Entry { declaration, fragment, context, file_scope: outer.scope });
            }
        }

        let is_qualified = |entry: &Entry| !entry.declaration.path.qualifiers.is_empty();
        if entries.iter().any(is_qualified) {
            // Placing `Grid::Grid` looks this very name up.
            let unqualified = entries.iter().copied().filter(|entry| !is_qualified(entry)).collect();
            self.entries.borrow_mut().insert(name, unqualified);
            entries.iter_mut().filter(|entry| is_qualified(entry)).for_each(|entry| self.place(entry));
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
        let scopes =
            site.local.into_iter().chain(std::iter::successors(Some(site.scope), |&scope| enclosing(scope)));
        scopes
            .map(|scope| self.find_in(scope, name, wanted))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// What a name means in one namespace and those that it uses, or in one class and its bases.
    pub fn find_in(&self, scope: Name, name: Name, wanted: Wanted) -> Entries<'u> {
        let all = self.entries(name);
        if !self.search(all.len()) {
            return Entries::new();
        }

        let visible = self.visible_from(scope);
        let mut found = Entries::new();
        for entry in all.iter().filter(|entry| visible.contains(&entry.context.scope)) {
            match &entry.declaration.what {
                What::Import(target) if !target.qualifiers.is_empty() || target.name != name => {
                    found.extend(self.descend(|| self.find(target, &entry.site(&[]), wanted)));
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
        rest.iter().try_fold(start, |scope, &name| scope_in(self.find_in(scope, name, opens)))
    }

    /// The definition of a class or, of a template, the primary one.
    pub fn class(&self, qualified: Name) -> Option<Entry<'u>> {
        if let Some(known) = self.classes.borrow().get(&qualified) {
            return *known;
        }
        let entries = self.entries(Name::from(last_part(qualified)));
        let defines = |entry: &&Entry| {
            matches!(entry.declaration.what, What::Class(Some(_))) && entry.qualified() == qualified
        };
        let class = entries.iter().find(defines).copied();
        self.classes.borrow_mut().insert(qualified, class);
        class
    }

    pub fn bases(&self, class: Name, arguments: &[Ty]) -> Vec<Ty> {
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

    /// Whether a part that could not be parsed holds this name.
    pub fn may_be_unread(&self, name: Name) -> bool {
        self.unread_names.contains(&name)
    }
}
