//! What a name means in a translation unit.
//!
//! No declaration is copied from a header: a name is sought in the fragments' indices when it is first needed.

use std::rc::Rc;

use forelink_model::Name;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::scopes::{last_part, outwards, qualify};
use super::syntax::{Context, Path, What};
use super::types::Ty;
use super::unit::{Entries, Entry, MAX_DEPTH, Site, Unit, Wanted};

impl<'u> Unit<'u> {
    pub(super) fn follow_directives(&mut self) {
        for (file, outer) in self.files.clone() {
            for (scope, path) in &file.directives {
                let site = Site { scope: qualify(outer.scope, *scope), ..Site::default() };
                let names: Vec<_> = path.qualifiers.iter().copied().chain([path.name]).collect();
                let Some(used) = self.scope_of(&names, &site).filter(|&used| used != site.scope) else {
                    continue;
                };
                if self.directives.entry(site.scope).or_default().insert(used) {
                    self.meanings.clear();
                }
            }
        }
        self.forget_look_ups();
    }

    /// The members of `class alias::Inner {...}` were read into a scope that is spelt with the alias.
    pub(super) fn place_classes(&mut self) {
        for (fragment, outer) in self.files.clone() {
            for declaration in
                fragment.qualified_classes.iter().filter_map(|&at| fragment.declarations.get(at as usize))
            {
                let context = declaration.context.within(outer);
                let mut entry = Entry { declaration, fragment, context, file_scope: outer.scope };
                let written = declaration
                    .path
                    .qualifiers
                    .iter()
                    .fold(context.scope, |scope, &name| qualify(scope, name));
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
        self.entries.clear();
        self.classes.clear();
        self.types.clear();
        self.meanings.clear();
        self.general_bases.clear();
    }

    /// Every declaration of an unqualified name, in any scope.
    pub fn entries(&self, name: Name) -> Rc<[Entry<'u>]> {
        self.entries.get_or(name, || {
            let mut entries = self.entries_as_written(name);
            self.place_qualified(name, &mut entries);
            entries.into()
        })
    }

    fn entries_as_written(&self, name: Name) -> Vec<Entry<'u>> {
        let mut holders = self.small_files.get(&name).cloned().unwrap_or_default();
        for &position in &self.large_files {
            if self.files[position as usize].0.index.contains_key(&name) {
                holders.push(position);
            }
        }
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
        entries
    }

    /// Moves those that are written as `Grid::size` into the scope that their qualifiers name.
    fn place_qualified(&self, name: Name, entries: &mut [Entry<'u>]) {
        let is_qualified = |entry: &Entry| !entry.declaration.path.qualifiers.is_empty();
        if !entries.iter().any(is_qualified) {
            return;
        }

        // Placing `Grid::Grid` looks this very name up.
        self.entries.set(name, entries.iter().copied().filter(|entry| !is_qualified(entry)).collect());
        self.placing.borrow_mut().push(name);
        for entry in entries.iter_mut().filter(|entry| is_qualified(entry)) {
            self.place(entry);
        }
        self.placing.borrow_mut().pop();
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
        if let Some(known) = self.meanings.get(&question) {
            return Entries::from_slice(&known);
        }

        let all = self.entries(name);
        let search = || Rc::from(&self.search_in(scope, name, &all, wanted)[..]);
        let found = self.remember(&self.meanings, question, search);
        if self.placing.borrow().contains(&name) {
            self.meanings.forget(&question);
        }
        Entries::from_slice(&found)
    }

    fn search_in(&self, scope: Name, name: Name, all: &[Entry<'u>], wanted: Wanted) -> Entries<'u> {
        if !self.search(all.len()) {
            return Entries::new();
        }

        let used = self.used_from(scope);
        let is_visible =
            |other: Name| other == scope || used.iter().any(|namespaces| namespaces.contains(&other));
        let mut found = Entries::new();
        for entry in all.iter().filter(|entry| is_visible(entry.context.scope)) {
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

    /// The namespaces that a scope uses, and those that they use in turn.
    fn used_from(&self, scope: Name) -> SmallVec<[&FxHashSet<Name>; 4]> {
        let mut users = SmallVec::<[Name; 4]>::from_slice(&[scope]);
        let mut all = SmallVec::new();
        while let Some(used) = users.get(all.len()).and_then(|user| self.directives.get(user)) {
            all.push(used);
            // Either list may be long, and only what is in both leads further.
            let further: SmallVec<[Name; 4]> = if used.len() < self.directives.len() {
                used.iter().copied().filter(|name| self.directives.contains_key(name)).collect()
            } else {
                self.directives.keys().copied().filter(|name| used.contains(name)).collect()
            };
            for name in further {
                if users.len() < MAX_DEPTH && !users.contains(&name) {
                    users.push(name);
                }
            }
        }
        all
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
        let step = |scope, &name| {
            if is_own(scope, name) { Some(scope) } else { scope_in(self.find_in(scope, name, opens)) }
        };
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
}
