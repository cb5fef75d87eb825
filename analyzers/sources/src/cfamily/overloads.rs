//! Choosing among overloads, by arity and by the types that syntax shows.

use std::rc::Rc;

use forelink_model::{Name, Type};

use super::items::Item;
use super::syntax::Traits;
use super::types::Ty;
use super::unit::Unit;
use super::walk::Operand;

/// How well an argument suits a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Unknown,
    Converted,
    Promoted,
    Exact,
}

pub struct Candidate<'u> {
    pub item: Rc<Item<'u>>,
    /// How many of the operands precede its parameters: 1 for a member operator.
    pub skipped: usize,
    fits: Vec<Fit>,
}

impl Candidate<'_> {
    /// Whether no overload that forelink cannot see would beat it.
    pub fn is_unrivalled(&self, operands: &[Operand]) -> bool {
        let is_own = |operand: &Operand| operand.ty.pointee().unwrap_or(&operand.ty).class_name().is_some();
        let mut pairs = operands.iter().zip(&self.fits);
        self.fits.iter().all(|&fit| fit == Fit::Exact)
            || pairs.any(|(operand, &fit)| is_own(operand) && fit > Fit::Unknown)
    }

    fn beats(&self, other: &Self) -> bool {
        let pairs = || self.fits.iter().zip(&other.fits).enumerate();
        let is_no_worse = pairs().all(|(index, (&ours, &theirs))| {
            ours == Fit::Exact
                || (theirs != Fit::Unknown && ours >= theirs)
                || self.parameter(index) == other.parameter(index)
        });
        let is_better = pairs().any(|(_, (&ours, &theirs))| ours > theirs && theirs != Fit::Unknown);
        let is_perfect = |candidate: &Self| candidate.fits.iter().all(|&fit| fit == Fit::Exact);
        let is_plain_twin = !self.item.is_template()
            && other.item.is_template()
            && (0..self.fits.len()).all(|index| self.parameter(index) == other.parameter(index));
        is_no_worse
            && (is_better
                || is_plain_twin
                || (is_perfect(self) && !is_perfect(other) && !self.item.is_template()))
    }

    fn parameter(&self, operand: usize) -> Option<&Ty> {
        self.item.function()?.parameters.get(operand.checked_sub(self.skipped)?)
    }
}

impl<'u> Unit<'u> {
    /// `None` where the function cannot take these operands.
    pub fn candidate(
        &self,
        item: &Rc<Item<'u>>,
        operands: &[Operand],
        skipped: usize,
    ) -> Option<Candidate<'u>> {
        let function = item.function().filter(|_| self.step() && !item.has(Traits::DELETED))?;
        let mut candidate = Candidate { item: item.clone(), skipped, fits: Vec::new() };
        if self.is_c() {
            return Some(candidate);
        }

        let count = operands.len().checked_sub(skipped)?;
        if count < item.required_arguments() || (count > function.parameters.len() && !function.variadic) {
            return None;
        }

        let fit = |(index, operand)| match candidate.parameter(index) {
            Some(parameter) => self.fit(operand, parameter),
            None if index < skipped => Fit::Exact,
            None => Fit::Unknown,
        };
        candidate.fits = operands.iter().enumerate().map(fit).collect();
        (!candidate.fits.contains(&Fit::No)).then_some(candidate)
    }

    /// The candidates that no other surely beats. `object` chooses between a `const` method and its twin.
    pub fn best(&self, mut candidates: Vec<Candidate<'u>>, object: &Ty) -> Vec<Candidate<'u>> {
        let is_const =
            |candidate: &Candidate| candidate.item.function().is_some_and(|function| function.is_const);
        let is_beaten = |candidate: &Candidate| {
            candidates.iter().take_while(|_| self.step()).any(|other| {
                let suits_object =
                    is_const(other) == object.is_const() && is_const(candidate) != is_const(other);
                other.beats(candidate) || (suits_object && other.fits == candidate.fits && !object.is_vague())
            })
        };
        let mut beaten = candidates.iter().map(is_beaten).collect::<Vec<_>>().into_iter();
        candidates.retain(|_| beaten.next() == Some(false));
        candidates
    }

    fn fit(&self, operand: &Operand, parameter: &Ty) -> Fit {
        let (given, wanted) = (operand.ty.decayed(), parameter.decayed());
        let may_be_null =
            operand.constant.is_some_and(|constant| constant.value.is_none_or(|value| value == 0));

        match (&given, &wanted) {
            (Ty::Class(class, _), Ty::Class(base, _)) if class == base => Fit::Exact,
            (Ty::Class(class, _), Ty::Class(base, _)) if self.derives(*class, *base) => Fit::Converted,
            (Ty::Class(class, _), _) if self.has_member(*class, |name| name.starts_with("operator ")) => {
                Fit::Unknown
            }
            (Ty::Unknown | Ty::Parameter(_), _) | (_, Ty::Unknown | Ty::Parameter(_)) => Fit::Unknown,
            (_, Ty::Class(class, _)) => {
                let converts =
                    self.has_member(*class, |name| class.ends_with(name)) || self.class(*class).is_none();
                if converts || (given.is_vague() && given.standard_name().is_none()) {
                    Fit::Unknown
                } else {
                    Fit::No
                }
            }
            _ if given == wanted => Fit::Exact,
            _ if given.is_vague() || wanted.is_vague() => Fit::Unknown,
            (Ty::Pointer(given), Ty::Pointer(wanted)) => self.pointee_fit(given, wanted),
            (Ty::Builtin(given), Ty::Builtin(wanted)) => match (*given, *wanted) {
                ("float", "double")
                | ("bool" | "char" | "short" | "unsigned char" | "unsigned short", "int") => Fit::Promoted,
                ("decltype(nullptr)", _) => Fit::Unknown,
                _ => Fit::Converted,
            },
            (Ty::Enum(..), Ty::Builtin("int")) => Fit::Promoted,
            (Ty::Enum(..), Ty::Builtin(_)) | (Ty::Pointer(_), Ty::Builtin("bool")) => Fit::Converted,
            (Ty::Builtin(_), Ty::Pointer(_)) if may_be_null => Fit::Converted,
            (Ty::Library(..), _) | (_, Ty::Library(..))
                if !is_plain_record(&given) && !is_plain_record(&wanted) =>
            {
                Fit::Unknown
            }
            (_, Ty::Library(..)) if !is_plain_record(&wanted) => Fit::Unknown,
            _ => Fit::No,
        }
    }

    fn pointee_fit(&self, given: &Ty, wanted: &Ty) -> Fit {
        match (given.bare(), wanted.bare()) {
            // A string literal may still be given to `char *`.
            (Ty::Builtin("char"), Ty::Builtin("char")) if given.is_const() && !wanted.is_const() => {
                Fit::Converted
            }
            _ if given.is_vague() || wanted.is_vague() => Fit::Unknown,
            _ if given.is_const() && !wanted.is_const() => Fit::No,
            (ours, theirs) if ours == theirs => Fit::Promoted,
            (_, Ty::Builtin("void")) => Fit::Converted,
            (Ty::Class(class, _), Ty::Class(base, _)) if class == base || self.derives(*class, *base) => {
                Fit::Converted
            }
            (Ty::Builtin(_) | Ty::Class(..), Ty::Builtin(_) | Ty::Class(..)) => Fit::No,
            _ => Fit::Unknown,
        }
    }

    fn derives(&self, class: Name, base: Name) -> bool {
        let parents = || self.bases(class, &[]).into_iter().filter_map(|parent| parent.class_name());
        self.descend(|| parents().any(|parent| parent == base || self.derives(parent, base)))
    }

    fn has_member(&self, class: Name, wanted: impl Fn(&str) -> bool) -> bool {
        self.class(class).is_some_and(|class| self.members(class).any(|member| wanted(&member.name())))
    }
}

/// One of CUDA's vector types, such as `float3`, which nothing converts to or from.
fn is_plain_record(ty: &Ty) -> bool {
    matches!(ty, Ty::Library(name, layout)
        if name.ends_with(['2', '3', '4']) && !name.starts_with(['_']) && *name != "dim3" && !matches!(layout, Type::Pointer(_)))
}

/// Fills in the template arguments that passing `given` for `parameter` shows.
pub fn deduce(parameter: &Ty, given: &Ty, arguments: &mut [Ty]) {
    match (parameter.bare(), given.decayed()) {
        (Ty::Parameter(position), given) => {
            if let Some(slot) = arguments.get_mut(*position).filter(|slot| **slot == Ty::Unknown) {
                *slot = given.limited();
            }
        }
        (Ty::Pointer(inner), Ty::Pointer(given)) => deduce(inner, &given, arguments),
        (
            Ty::Class(name, inner) | Ty::Foreign(name, inner),
            Ty::Class(other, given) | Ty::Foreign(other, given),
        ) if *name == other => {
            inner.iter().zip(&*given).for_each(|(inner, given)| deduce(inner, given, arguments));
        }
        _ => {}
    }
}
