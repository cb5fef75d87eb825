//! Functions and variables: each with all its declarations, its symbol and its binding.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use forelink_model::{Binding, Certainty, Mangling, Name, Symbol, is_called_by_libraries};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::syntax::{Declaration, Traits, TypeSyntax, UNDEFINED_MACRO, What};
use super::types::{FunctionTy, IS_TYPE, Ty};
use super::unit::{Entry, Unit};
use crate::premise::Grounds;

/// Among more overloads than this, declarations are joined only where their types are equal.
const MAX_LOOSE_OVERLOADS: usize = 256;

/// The typedefs of one declaration that are searched for an assumption.
const MAX_TYPEDEFS: usize = 32;

pub struct Item<'u> {
    /// The first definition or, where there is none, the first declaration that says most.
    pub entry: Entry<'u>,
    pub entries: Vec<Entry<'u>>,
    /// Of all its declarations together.
    pub traits: Traits,
    /// With its template's parameters left open.
    pub ty: Ty,
    pub symbol: Symbol,
    pub binding: Binding,
    /// It belongs to a class.
    pub is_member: bool,
    /// Of its being declared, under this name and with these types.
    pub grounds: Grounds,
    /// Once that has been worked out.
    pub is_virtual: Cell<Option<bool>>,
}

impl<'u> Item<'u> {
    pub fn function(&self) -> Option<&FunctionTy> {
        match &self.ty {
            Ty::Function(function) => Some(function),
            _ => None,
        }
    }

    /// There are several where a template is specialised, or C repeats a tentative definition.
    pub fn definitions(&self) -> impl Iterator<Item = &Entry<'u>> {
        self.entries.iter().filter(|entry| self.defines(entry.declaration))
    }

    /// A declaration through a typedef of a function type only looks like a variable's definition.
    fn defines(&self, declaration: &Declaration) -> bool {
        declaration.is_definition()
            && self.function().is_some() == matches!(declaration.what, What::Function(_))
    }

    pub fn is_defined(&self) -> bool {
        self.defines(self.entry.declaration)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.traits.has(traits)
    }

    pub fn is_template(&self) -> bool {
        self.has(Traits::TEMPLATE)
    }

    pub fn is_field(&self) -> bool {
        self.is_member && !self.has(Traits::STATIC) && self.function().is_none()
    }

    /// It is compiled only where something uses it.
    pub fn is_on_demand(&self) -> bool {
        self.is_template()
            || (self.has(Traits::INLINE | Traits::CONSTEXPR) && self.binding != Binding::Strong)
    }

    pub fn may_be_called_unnamed(&self) -> bool {
        self.entry.is_constructor() || self.has(Traits::VIRTUAL) || is_called_by_libraries(&self.entry.name())
    }

    /// How many arguments a call must give.
    pub fn required_arguments(&self) -> usize {
        let functions = self.entries.iter().filter_map(|entry| entry.declaration.function());
        let required =
            functions.map(|function| function.parameters.iter().take_while(|each| !each.has_default).count());
        required.chain(self.function().map(|function| function.parameters.len())).min().unwrap_or(0)
    }

    pub fn id(&self) -> *const Declaration {
        self.entry.declaration
    }
}

/// The declarations of one name in one scope. Their types are resolved only when their items are needed.
pub struct Home<'u> {
    scope: Name,
    entries: Vec<Entry<'u>>,
    items: OnceCell<Vec<Rc<Item<'u>>>>,
}

struct Group<'u> {
    ty: Ty,
    /// A function template is another function than a plain one with the same parameters.
    is_free_template: bool,
    entries: Vec<Entry<'u>>,
}

impl Group<'_> {
    fn is_defined(&self) -> bool {
        self.entries.iter().any(|entry| entry.declaration.is_definition())
    }

    /// Whether this could declare what `defined` defines, though some of their types are unknown.
    fn may_declare(&self, defined: &Self) -> bool {
        let (Ty::Function(ours), Ty::Function(theirs)) = (&self.ty, &defined.ty) else { return false };
        self.is_free_template == defined.is_free_template
            && (ours.parameters.len(), ours.is_const) == (theirs.parameters.len(), theirs.is_const)
            && ours.parameters.iter().zip(&theirs.parameters).all(|(ours, theirs)| ours.may_equal(theirs))
    }
}

impl<'u> Unit<'u> {
    /// The declarations that may put something in the object.
    pub fn definitions(&self) -> impl Iterator<Item = &'u Declaration> {
        self.files.iter().flat_map(|&(file, _)| {
            file.definitions.iter().filter_map(move |&position| file.declarations.get(position as usize))
        })
    }

    /// The items that have such a declaration and pass `wanted`, in the order of their first one.
    pub fn defined_items(&self, wanted: impl Fn(&Declaration) -> bool) -> Vec<Rc<Item<'u>>> {
        let mut seen = FxHashSet::default();
        let mut items = Vec::new();
        for name in self.definitions().filter(|each| wanted(each)).map(|each| each.path.name) {
            if seen.insert(name) {
                items.extend(self.items_where(name, |entry| wanted(entry.declaration)));
            }
        }
        items.retain(|item| item.is_defined());
        items
    }

    /// The items that these declarations declare.
    pub fn items_of(&self, entries: &[Entry]) -> Vec<Rc<Item<'u>>> {
        let mut places: SmallVec<[_; 4]> =
            entries.iter().map(|entry| (entry.name(), entry.context.scope)).collect();
        places.dedup();
        places.sort_unstable();
        places.dedup();

        let mut items = Vec::new();
        for (name, scope) in places {
            self.add_items_in(scope, name, &mut items);
        }
        items
    }

    /// Adds those of one scope, without what it inherits or imports.
    pub fn add_items_in(&self, scope: Name, name: Name, items: &mut Vec<Rc<Item<'u>>>) {
        let homes = self.homes(name);
        self.search(homes.len());
        if let Some(home) = homes.iter().find(|home| home.scope == scope) {
            items.extend_from_slice(self.items_at(home));
        }
    }

    /// Every function and variable of an unqualified name, in any scope.
    pub fn items(&self, name: Name) -> Vec<Rc<Item<'u>>> {
        self.items_where(name, |_| true)
    }

    /// Those of the scopes in which some declaration of the name passes `wanted`.
    pub fn items_where(&self, name: Name, wanted: impl Fn(&Entry) -> bool) -> Vec<Rc<Item<'u>>> {
        let homes = self.homes(name);
        self.search(homes.len());
        let chosen = homes.iter().filter(|home| home.entries.iter().any(&wanted));
        chosen.flat_map(|home| self.items_at(home)).cloned().collect()
    }

    fn homes(&self, name: Name) -> Rc<[Home<'u>]> {
        if let Some(known) = self.homes.borrow().get(&name) {
            return known.clone();
        }

        let mut homes: Vec<Home> = Vec::new();
        let mut positions = FxHashMap::default();
        for entry in self.entries(name).iter().filter(|entry| self.declares_item(entry)) {
            let scope = entry.context.scope;
            let position = *positions.entry(scope).or_insert(homes.len());
            match homes.get_mut(position) {
                Some(home) => home.entries.push(*entry),
                None => homes.push(Home { scope, entries: vec![*entry], items: OnceCell::new() }),
            }
        }
        let homes: Rc<[_]> = homes.into();
        self.homes.borrow_mut().insert(name, homes.clone());
        homes
    }

    fn items_at<'h>(&self, home: &'h Home<'u>) -> &'h [Rc<Item<'u>>] {
        let items =
            || self.groups(&home.entries).into_iter().filter_map(|group| self.item(group)).map(Rc::new);
        home.items.get_or_init(|| items().collect())
    }

    fn groups(&self, entries: &[Entry<'u>]) -> Vec<Group<'u>> {
        if let [only] = entries {
            return vec![Group { ty: self.open_type(only), is_free_template: false, entries: vec![*only] }];
        }

        let mut groups: Vec<Group> = Vec::new();
        let mut positions = FxHashMap::default();
        let is_in_class = |entry: &Entry| {
            entry.declaration.traits.has(Traits::MEMBER) || self.class(entry.context.scope).is_some()
        };
        let is_free = !entries.iter().any(is_in_class);

        for entry in entries {
            let ty = self.open_type(entry);
            let generic = Traits::TEMPLATE | Traits::SPECIALISATION | Traits::INSTANTIATION;
            let is_free_template = is_free && entry.declaration.traits.has(generic);
            let overload = match &ty {
                Ty::Function(function) if !self.is_c() => {
                    Some((function.parameters.clone(), function.is_const))
                }
                _ => None,
            };
            let position = *positions.entry((overload, is_free_template)).or_insert(groups.len());
            match groups.get_mut(position) {
                Some(group) => group.entries.push(*entry),
                None => groups.push(Group { ty, is_free_template, entries: vec![*entry] }),
            }
        }

        if groups.len() > MAX_LOOSE_OVERLOADS {
            return groups;
        }

        let (mut defined, declared): (Vec<_>, Vec<_>) = groups.into_iter().partition(Group::is_defined);
        let count = defined.len();
        for group in declared {
            match defined.iter_mut().take(count).find(|defined| group.may_declare(defined)) {
                Some(defined) => drop(defined.entries.splice(..0, group.entries)),
                None => defined.push(group),
            }
        }
        defined
    }

    fn declares_item(&self, entry: &Entry) -> bool {
        let is_value = |name| {
            let holds_value =
                |other: &Entry| matches!(other.declaration.what, What::Variable(_) | What::Enumerator(_));
            let entries = self.entries(name);
            !entries.iter().any(IS_TYPE)
                && entries
                    .iter()
                    .any(|other| holds_value(other) && !other.declaration.traits.has(Traits::MEMBER))
        };
        match entry.declaration.what {
            What::Function(_) => !entry.declaration.deciding_name.is_some_and(is_value),
            What::Variable(_) => entry.declaration.deciding_name.is_none_or(is_value),
            _ => false,
        }
    }

    fn open_type(&self, entry: &Entry) -> Ty {
        let parameters: Vec<_> =
            (0..entry.declaration.template_parameters.len()).map(Ty::Parameter).collect();
        self.type_of(entry, &parameters)
    }

    fn item(&self, Group { ty, entries, .. }: Group<'u>) -> Option<Item<'u>> {
        let merit = |entry: &&Entry| {
            let declaration = entry.declaration;
            let is_primary = !declaration.traits.has(Traits::SPECIALISATION);
            let is_full = !declaration.function().is_some_and(|function| function.unspecified);
            let has_value = matches!(declaration.what, What::Variable(Some(_)));
            (
                declaration.is_definition()
                    && (declaration.body().is_some() || !matches!(ty, Ty::Function(_))),
                has_value,
                is_primary,
                is_full,
            )
        };

        let entry = *entries.iter().rev().max_by_key(merit)?;
        let ty = if entries.len() > 1 { self.open_type(&entry) } else { ty };
        let traits = entries.iter().fold(Traits::NONE, |all, each| all | each.declaration.traits);
        let is_member = traits.has(Traits::MEMBER);
        let mut item = Item {
            entry,
            entries,
            traits,
            ty,
            symbol: Symbol::plain(entry.name()),
            binding: Binding::Strong,
            is_member,
            grounds: Grounds::FIRM,
            is_virtual: Cell::new(None),
        };

        item.grounds = self.grounds(&item);
        item.symbol = self.symbol(&item);
        item.binding = self.binding(&item);
        Some(item)
    }

    /// A prototype that is assumed may give the definition its linkage, so the first declaration counts too.
    fn grounds(&self, item: &Item) -> Grounds {
        let mut grounds = Grounds::FIRM;
        for entry in item.entries.first().into_iter().chain([&item.entry]) {
            grounds = grounds.and(self.grounds_of(entry));
        }

        if self.has_premises && grounds.premise.is_none() {
            grounds.premise = self.premise_of_type(&item.entry.declaration.ty, &mut Vec::new());
        }
        grounds
    }

    fn grounds_of(&self, entry: &Entry) -> Grounds {
        let premise = entry.declaration.path.premise;
        if premise.is_some_and(|premise| premise == UNDEFINED_MACRO) {
            return Grounds {
                premise: self.absent_header.as_ref().map(|gap| gap.subject),
                ..Grounds::UNSURE
            };
        }
        let certainty = if entry.fragment.has_stray_brace { Certainty::Maybe } else { Certainty::Certain };
        Grounds { certainty, premise }
    }

    /// The assumption that chose one of the typedefs in a type. `seen` holds those that were followed.
    pub fn premise_of_type(&self, ty: &TypeSyntax, seen: &mut Vec<Name>) -> Option<Name> {
        match ty {
            TypeSyntax::Const(inner)
            | TypeSyntax::Volatile(inner)
            | TypeSyntax::Pointer(inner)
            | TypeSyntax::Reference(inner, _)
            | TypeSyntax::Array(inner, _) => self.premise_of_type(inner, seen),
            TypeSyntax::Function(function) => {
                let parameters = function.parameters.iter().map(|parameter| &parameter.ty);
                parameters.chain([&function.result]).find_map(|ty| self.premise_of_type(ty, seen))
            }
            TypeSyntax::Named(path) if !seen.contains(&path.name) && seen.len() < MAX_TYPEDEFS => {
                seen.push(path.name);
                let entries = self.entries(path.name);
                let mut aliases =
                    entries.iter().filter(|entry| matches!(entry.declaration.what, What::Alias));
                aliases.find_map(|alias| {
                    self.grounds_of(alias)
                        .premise
                        .or_else(|| self.premise_of_type(&alias.declaration.ty, seen))
                })
            }
            _ => None,
        }
    }

    fn symbol(&self, item: &Item) -> Symbol {
        let (name, scope) = (item.entry.name(), item.entry.context.scope);
        if let Some(label) = item.entries.iter().find_map(|entry| entry.declaration.label) {
            return Symbol::plain(label);
        }

        let has_c_linkage =
            !item.is_member && item.entries.iter().any(|entry| entry.context.c_linkage == Some(true));
        let is_generic = item.has(Traits::TEMPLATE | Traits::SPECIALISATION | Traits::INSTANTIATION);
        let parameters = match item.function() {
            _ if self.is_c() || has_c_linkage || (scope.is_empty() && name == "main") => {
                return Symbol::plain(name);
            }
            _ if is_generic || name.starts_with("operator ") => None,
            Some(function) => function.spelling(),
            None if scope.is_empty() => return Symbol::plain(name),
            None => Some(String::new()),
        };

        Symbol {
            name: item.entry.qualified(),
            mangling: Mangling::Cxx(parameters.map(|text| Name::from(&text))),
        }
    }

    fn binding(&self, item: &Item) -> Binding {
        let is_plain_function = item.function().is_some() && item.symbol.mangling == Mangling::Plain;
        let is_internal = item.entries.iter().any(|entry| entry.context.internal) && !is_plain_function;
        if is_internal || (item.has(Traits::STATIC) && !item.is_member) {
            Binding::Local
        } else if item.has(Traits::WEAK) {
            Binding::Weak
        } else if self.is_c() {
            self.c_binding(item)
        } else if item.is_template() || item.has(Traits::INLINE) {
            Binding::Weak
        } else if item.function().is_some() || item.is_member {
            if item.has(Traits::CONSTEXPR) { Binding::Weak } else { Binding::Strong }
        } else {
            self.cxx_variable_binding(item)
        }
    }

    fn c_binding(&self, item: &Item) -> Binding {
        let has = |entry: &Entry, traits| entry.declaration.traits.has(traits);
        let is_gnu = item.has(Traits::GNU_INLINE)
            || self.config.standard.is_some_and(|name| name.ends_with("89") || name.ends_with("90"));
        let only_inline = match item.entry.declaration.what {
            What::Variable(None) if item.has(Traits::THREAD_LOCAL | Traits::ALIAS) => false,
            What::Variable(None) => {
                return if self.config.common { Binding::Common } else { Binding::Tentative };
            }
            _ if is_gnu => has(&item.entry, Traits::INLINE) && has(&item.entry, Traits::EXTERN),
            _ => item.entries.iter().all(|entry| has(entry, Traits::INLINE) && !has(entry, Traits::EXTERN)),
        };
        if only_inline { Binding::Local } else { Binding::Strong }
    }

    fn cxx_variable_binding(&self, item: &Item) -> Binding {
        let is_unnamed = item.ty.element().class_name().is_some_and(|class| class.contains('{'));
        let has_c_linkage = item.entry.context.c_linkage == Some(true);
        let is_constant = item.has(Traits::CONSTEXPR) || (item.ty.is_const() && !item.ty.is_reference());
        if (is_constant && !item.has(Traits::EXTERN)) || (is_unnamed && !has_c_linkage) {
            Binding::Local
        } else {
            Binding::Strong
        }
    }

    /// The definitions that a use with these template arguments may mean.
    pub fn definitions_for(&self, item: &Item<'u>, arguments: &[Ty]) -> Vec<Entry<'u>> {
        if item.function().is_none() {
            return vec![item.entry];
        }
        let mut possible = Vec::new();
        for entry in item.definitions().take_while(|_| self.step()) {
            match self.is_specialised_for(entry, arguments) {
                Some(true) => return vec![*entry],
                Some(false) => {}
                None => possible.push(*entry),
            }
        }
        possible
    }

    /// `None` for a primary template, and where the types cannot be compared.
    pub fn is_specialised_for(&self, entry: &Entry, arguments: &[Ty]) -> Option<bool> {
        if entry.declaration.specialised_for.is_empty() {
            return None;
        }
        let own = self.specialisations.get_or(entry.declaration, || {
            let site = entry.site(&[]);
            entry.declaration.specialised_for.iter().map(|ty| self.resolve(ty, &site)).collect()
        });
        if own.iter().zip(arguments).any(|(own, given)| !own.may_equal(given)) {
            return Some(false);
        }
        let is_known = |ty: &Ty| matches!(ty, Ty::Value(_)) || ty.spelling().is_some();
        (arguments.starts_with(&own) && own.iter().all(is_known)).then_some(true)
    }

    /// Whether code for the GPU can use it. Under OpenACC and OpenMP the compiler makes device versions unasked.
    pub fn runs_on_device(&self, item: &Item) -> bool {
        !self.config.language.is_for_gpu()
            || item.has(Traits::DEVICE | Traits::KERNEL | Traits::SHARED | Traits::CONSTEXPR)
    }

    pub fn runs_on_host(&self, item: &Item) -> bool {
        !self.config.language.is_for_gpu()
            || item.has(Traits::HOST)
            || !item.has(Traits::DEVICE | Traits::KERNEL | Traits::SHARED)
    }
}
