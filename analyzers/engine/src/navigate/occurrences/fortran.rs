//! A family's name and binding labels in Fortran.

use std::collections::BTreeSet;

use forelink_model::{FilePath, Language, Name, names};
use forelink_sources::fortran::written::{Meaning, MeaningKind, Role, Written};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Form, Occurrence, Part};
use crate::Analysis;
use crate::navigate::family::Family;
use crate::navigate::mention::Mention;

pub(super) fn occurrences(family: &Family, analysis: &Analysis, files: &[FilePath]) -> Vec<Occurrence> {
    let files: Vec<_> = files.iter().filter_map(|&file| analysis.written_fortran(file)).collect();

    let mut found = Vec::new();
    for name in family.fortran_names() {
        for meaning in family.meanings(&name, &files) {
            let bare_bind = match meaning.kind {
                MeaningKind::Bound { bind, has_name: false, .. } => Some(bind),
                _ => None,
            };
            for it in meaning.occurrences {
                let form =
                    if it.role == Role::Binding { Form::TypeBinding } else { Form::Fortran { bare_bind } };
                let part = match it.role {
                    Role::Definition => Part::Definition,
                    Role::Use => Part::Use,
                    Role::Interface | Role::Declaration | Role::Binding | Role::Listed => Part::Declaration,
                };
                found.push(Occurrence { span: it.span, form, part });
            }
        }
    }

    for (label, span) in files.iter().flat_map(Written::labels).filter(|(label, _)| family.has_symbol(label))
    {
        let holds = |it: &Mention| {
            it.symbol.name == label
                && it.sites.and_then(|sites| sites.label).is_some_and(|own| own.contains(span))
        };
        let is_rivals = family.rivals.iter().any(|(_, it)| holds(it));
        if family.mentions().any(holds) || !is_rivals && family.is_nearest_to(span.file) {
            found.push(Occurrence { span, form: Form::Label, part: Part::Declaration });
        }
    }
    found
}

impl Family<'_, '_> {
    /// What Fortran may call it, in lower case.
    pub(in crate::navigate) fn fortran_names(&self) -> BTreeSet<String> {
        let in_fortran = self.mentions().filter(|it| it.object.language == Language::Fortran);
        let mut names: BTreeSet<_> = in_fortran.map(|it| it.written.to_ascii_lowercase()).collect();
        names.extend((!self.is_cxx()).then(|| self.stem.clone()));
        names.retain(|name| !name.is_empty());
        names
    }

    /// Those meanings of a name that are this family.
    pub(in crate::navigate) fn meanings(&self, name: &str, files: &[Written]) -> Vec<Meaning> {
        let all = files.iter().flat_map(|file| file.meanings(name));
        let (inherited, declared): (Vec<_>, Vec<_>) =
            all.partition(|it| matches!(it.kind, MeaningKind::Inherited { .. }));
        let judge = Judge::new(self, name);

        // For each module that declares the name, whether it means this family.
        let (mut exports, mut ours) = (FxHashMap::default(), Vec::new());
        for meaning in declared {
            let is_ours = judge.recorded(&meaning).unwrap_or_else(|| judge.as_declared(&meaning));
            if let Some(module) = meaning.module {
                *exports.entry(module).or_default() |= is_ours;
            }
            ours.extend(is_ours.then_some(meaning));
        }

        let is_ours = |it: &Meaning| judge.recorded(it).unwrap_or_else(|| judge.as_inherited(it, &exports));
        ours.extend(inherited.into_iter().filter(is_ours));
        ours
    }
}

struct Judge<'f, 's, 'a> {
    family: &'f Family<'s, 'a>,
    name: &'f str,
    /// The places that objects record, each with whether it is the family's.
    places: FxHashMap<forelink_model::Span, bool>,
    /// The modules that the file of each module reads.
    uses: FxHashMap<Name, &'a [forelink_model::Mention]>,
}

impl<'f, 's, 'a> Judge<'f, 's, 'a> {
    fn new(family: &'f Family<'s, 'a>, name: &'f str) -> Self {
        let mut places = FxHashMap::default();
        for scope in family.scopes {
            places.extend(scope.with_stem(name).iter().map(|it| (it.span, false)));
        }
        places.extend(family.mentions().map(|it| (it.span, true)));

        let mut uses = FxHashMap::default();
        for (_, object) in family.scopes.iter().flat_map(|scope| &scope.objects) {
            let demands = &object.demands;
            uses.extend(demands.modules_written.iter().map(|it| (it.name, demands.modules_read.as_slice())));
        }
        Self { family, name, places, uses }
    }

    /// What the objects say, where they record any of its places.
    fn recorded(&self, meaning: &Meaning) -> Option<bool> {
        meaning.occurrences.iter().filter_map(|it| self.places.get(&it.span).copied()).max()
    }

    fn as_declared(&self, meaning: &Meaning) -> bool {
        let has_our_symbol = match meaning.kind {
            MeaningKind::External => self.is_external(),
            MeaningKind::Bound { label, .. } => label.is_some_and(|label| self.family.has_symbol(&label)),
            MeaningKind::Member => self.family.mentions().any(|it| {
                let member = names::fortran::module_member_of(&it.symbol.name);
                member.is_some_and(|it| {
                    it.name == self.name && meaning.module.is_some_and(|own| own == it.module)
                })
            }),
            MeaningKind::Local | MeaningKind::Inherited { .. } => false,
        };
        has_our_symbol && self.family.is_nearest_to(meaning.unit.file)
    }

    fn as_inherited(&self, meaning: &Meaning, exports: &FxHashMap<Name, bool>) -> bool {
        let MeaningKind::Inherited { modules } = &meaning.kind else { return false };
        let (mut pending, mut seen) = (modules.clone(), FxHashSet::default());
        pending.reverse();
        while let Some(module) = pending.pop() {
            if let Some(&is_ours) = exports.get(&module) {
                return is_ours && self.family.is_nearest_to(meaning.unit.file);
            }
            if seen.insert(module) {
                pending.extend(
                    self.uses.get(&module).into_iter().flat_map(|read| read.iter().map(|it| it.name)),
                );
            }
        }

        let is_called = meaning.occurrences.iter().any(|it| it.arguments.is_some());
        is_called && self.is_external() && self.family.is_nearest_to(meaning.unit.file)
    }

    /// Whether an external procedure of this name would have the family's symbol.
    fn is_external(&self) -> bool {
        self.family.mentions().any(|it| {
            let is_unbound =
                it.object.language == Language::Fortran && it.sites.is_some_and(|sites| sites.bind.is_none());
            let symbol = it.symbol.name.as_str();
            symbol.trim_end_matches('_').eq_ignore_ascii_case(self.name)
                && (symbol.ends_with('_') || is_unbound)
        })
    }
}
