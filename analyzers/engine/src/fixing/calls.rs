//! What a changed declaration does to the other calls, in its own language. No rule judges those: the compiler does.

use std::sync::Arc;

use forelink_model::{Entity, Language, Name, Object, Passing, SourceConfig, Taker, Type, shape_of};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Sources;

#[derive(Default)]
pub(super) struct CallEffects {
    /// The arguments that no longer fit their dummies. A further edit may carry the change to them.
    pub refused: Vec<Refused>,
    /// The procedures and variables whose other uses cannot follow.
    pub stranded: Vec<Name>,
}

pub(super) struct Refused {
    pub passing: Passing,
    pub config: Arc<SourceConfig>,
    pub source: forelink_model::FilePath,
}

pub(super) fn call_effects(before: &Sources, after: &Sources, effects: &mut CallEffects) {
    let mut changed_procedures = FxHashMap::default();
    for (old, new) in after.changed_since(before) {
        let (old_object, object) = (before.object(old), after.object(new));
        let old_shapes: FxHashMap<_, _> = defined(old_object).collect();
        for (symbol, shape) in defined(object) {
            if old_shapes.get(&symbol).is_some_and(|&old| old != shape) {
                changed_procedures.insert(symbol, object.language == Language::Fortran);
            }
        }

        if object.language == Language::Fortran {
            compare_passings(before, after, (old, new), effects);
        }
    }

    // Another file's own prototype or interface is compared with the definition by nobody.
    if !changed_procedures.is_empty() {
        let old_views: FxHashSet<_> =
            before.objects().flat_map(|it| views(it, &changed_procedures)).collect();
        let new_views = after.objects().flat_map(|it| views(it, &changed_procedures));
        effects.stranded.extend(new_views.filter(|view| old_views.contains(view)).map(|(symbol, _)| symbol));
    }
}

/// What a caller must get right.
fn shape_of_call(entity: &Entity) -> Option<u64> {
    let Entity::Procedure(Some(signature)) = entity else { return None };
    let types: Vec<_> = signature.parameters.iter().map(|parameter| parameter.ty.to_string()).collect();
    Some(shape_of(&(signature.result.to_string(), types)))
}

fn defined(object: &Object) -> impl Iterator<Item = (Name, u64)> {
    object.definitions.iter().filter_map(|it| Some((it.symbol.name, shape_of_call(&it.entity)?)))
}

/// How an object calls those of the `procedures` that are written in its own language.
fn views(object: &Object, procedures: &FxHashMap<Name, bool>) -> Vec<(Name, u64)> {
    let is_fortran = object.language == Language::Fortran;
    let own = object.references.iter().filter(|it| procedures.get(&it.symbol.name) == Some(&is_fortran));
    own.filter_map(|it| Some((it.symbol.name, shape_of_call(&it.entity)?))).collect()
}

fn compare_passings(
    before: &Sources,
    after: &Sources,
    (old, new): (usize, usize),
    effects: &mut CallEffects,
) {
    let text_of = |sources: &Sources, passing: &Passing| {
        let text = sources.files.read(passing.argument.file);
        text.map(|text| Name::from(text.slice(passing.argument))).unwrap_or_default()
    };

    // Each kind of unchecked use may stay as common as it was.
    let mut allowance = FxHashMap::<_, usize>::default();
    for passing in before.passings(old) {
        *allowance.entry(Use::of(&passing, text_of(before, &passing))).or_default() += 1;
    }

    for passing in after.passings(new) {
        let text = text_of(after, &passing);
        let kind = Use::of(&passing, text);
        if let Some(left @ 1..) = allowance.get_mut(&kind) {
            *left -= 1;
            continue;
        }

        match (kind, &passing.taker) {
            (Use::Accepted, _) => {}
            (Use::Refused(_), _) => {
                let (source, config) = (after.object(new).source, after.config(new).clone());
                effects.refused.push(Refused { passing, config, source });
            }
            // The rules compare a call of the other language with its definition, and one of MPI with the standard.
            (_, Taker::External(symbol)) if after.is_foreign(*symbol) || symbol.starts_with("mpi_") => {}
            _ => effects.stranded.push(passing.variable.map_or(text, |variable| variable.name)),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Use {
    Accepted,
    Refused(Name),
    /// Nothing says whether this type is right here.
    Unchecked(u64),
}

impl Use {
    fn of(passing: &Passing, text: Name) -> Self {
        match &passing.taker {
            Taker::Dummy(dummy) if dummy.accepts == Some(true) => Self::Accepted,
            Taker::Dummy(dummy) if dummy.accepts == Some(false) => Self::Refused(text),
            // A derived type stays the same type when its members change.
            _ if matches!(passing.ty, Type::Record(_)) => Self::Accepted,
            _ => Self::Unchecked(shape_of(&passing.ty)),
        }
    }
}
