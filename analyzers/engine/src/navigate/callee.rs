//! A C function, with all that Fortran says about it. The `bind(C)` action starts from this.

use forelink_model::{Definition, Entity, Language, Mangling, Signature, Sites, Span, StepId};
use forelink_sources::fortran::written::Meaning;

use super::cursor::recorded_at;
use super::family::Family;
use super::mention::{Mention, Role};
use crate::Analysis;

pub(crate) struct Callee<'a> {
    pub definition: &'a Definition,
    /// Its build, and the step that compiles the place that was asked about.
    pub build: Option<usize>,
    pub step: Option<StepId>,
    /// The Fortran interface bodies for it.
    pub interfaces: Vec<Interface<'a>>,
    /// The scopes that name it in Fortran.
    pub meanings: Vec<Meaning>,
}

#[derive(Clone, Copy)]
pub(crate) struct Interface<'a> {
    pub name: Span,
    pub symbol: forelink_model::Name,
    pub signature: &'a Signature,
    pub sites: &'a Sites,
}

impl Analysis {
    /// At the function's definition, or at an interface or a call in Fortran.
    pub(crate) fn callee_at(&self, place: Span) -> Option<Callee<'_>> {
        let scopes = self.scopes();
        let (scope, asked) = recorded_at(&scopes, place).into_iter().find(|(_, it)| !it.is_device())?;
        if (asked.object.language == Language::Fortran) == asked.is_definition() {
            return None;
        }

        // Most Fortran calls are of Fortran, and an editor asks at every move of the cursor.
        let is_c = |it: &Mention| {
            let is_function = matches!(it.entity, Some(Entity::Procedure(Some(_))));
            it.is_definition()
                && is_function
                && it.symbol.mangling == Mangling::Plain
                && it.object.language != Language::Fortran
        };
        if !scope.with_stem(&asked.symbol.name).iter().any(is_c) {
            return None;
        }
        let family = Family::of(&scopes, &asked);
        let definer = if is_c(&asked) { asked } else { *family.mentions().find(|it| is_c(it))? };
        let definition = definer
            .object
            .definitions
            .iter()
            .find(|it| it.span == definer.span && it.symbol == definer.symbol)?;
        if family.is_local() {
            return None;
        }

        let mut interfaces: Vec<Interface> = Vec::new();
        for it in family
            .mentions()
            .filter(|it| it.role == Role::Declaration && it.object.language == Language::Fortran)
        {
            if let (Some(Entity::Procedure(Some(signature))), Some(sites)) = (it.entity, it.sites)
                && sites.header.is_some()
                && interfaces.iter().all(|known| known.name != it.span)
            {
                interfaces.push(Interface { name: it.span, symbol: it.symbol.name, signature, sites });
            }
        }

        let (_, files) = family.files_that_spell_it(self, None);
        let files: Vec<_> = files.into_iter().filter_map(|file| self.written_fortran(file)).collect();
        let meanings = family.fortran_names().iter().flat_map(|name| family.meanings(name, &files)).collect();
        Some(Callee { definition, build: scope.number_of_build(), step: asked.step, interfaces, meanings })
    }
}
