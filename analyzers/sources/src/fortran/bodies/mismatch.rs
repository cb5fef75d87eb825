//! The calls that gfortran 10 and later reject: those of one external that disagree within a file.
//!
//! gfortran makes up dummy arguments from the first call that it meets, unless the file defines the
//! procedure, and compares each later call with those.

use forelink_model::{SourceFault, Vendor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Form, Value};
use crate::fortran::names::symbols::{Attributes, Meaning, Procedure, Shape, Ty};
use crate::fortran::object::output::Use;
use crate::fortran::units::Compiler;

const TOO_MANY: &str = "More actual than formal arguments in procedure call at (1)";

impl Compiler<'_> {
    pub fn checks_arguments(&self) -> bool {
        self.config.vendor == Vendor::Gnu
            && !self.config.fortran.allows_argument_mismatch
            && self.doubt.is_none()
    }

    pub fn argument_mismatches(&self) -> Vec<SourceFault> {
        let mut first_calls: FxHashMap<_, &Use> = FxHashMap::default();
        let mut reported = FxHashSet::default();
        let mut faults = Vec::new();

        for found in &self.output.uses {
            let (Some(arguments), Some(&call)) = (&found.details.arguments, found.spans.first()) else {
                continue;
            };
            let first = *first_calls.entry(found.symbol()).or_insert(found);
            let fault = match (self.output.externals.get(&found.symbol()), &first.details.arguments) {
                (Some((procedure, span)), _) => against_definition(procedure, arguments).zip(Some(*span)),
                (None, Some(earlier)) => against_call(earlier, arguments).zip(first.spans.first().copied()),
                (None, None) => None,
            };
            if let Some((text, earlier)) = fault.filter(|_| reported.insert(found.symbol())) {
                let of_definition =
                    self.output.externals.get(&found.symbol()).map(|(procedure, _)| procedure.premise);
                let premise = found.premise().or(of_definition.unwrap_or(first.premise()));
                let toolchain_says = format!("Error: {text}");
                faults.push(SourceFault::ArgumentMismatch {
                    procedure: found.details.written,
                    call,
                    earlier,
                    toolchain_says,
                    premise,
                });
            }
        }
        faults
    }
}

fn against_call(earlier: &[Value], later: &[Value]) -> Option<String> {
    let between = "between actual argument at (1) and actual argument at (2)";
    for (formal, actual) in earlier.iter().zip(later) {
        if formal.ty.accepts(&actual.ty) == Some(false) && is_plain(&formal.ty) && is_plain(&actual.ty) {
            return Some(format!("Type mismatch {between} ({}/{}).", spelt(&actual.ty), spelt(&formal.ty)));
        }
        let Some(rank) = formal.rank.filter(|_| formal.rank != Some(0) || !may_start_array(formal)) else {
            continue;
        };
        if rank > 0 && matches!(actual.form, Form::LoneElement) && !may_start_array(actual) {
            return Some("Element of assumed-shape or pointer array as actual argument at (1) cannot correspond to actual argument at (2)".into());
        }
        if let Some(ranks) = rank_clash(rank, actual) {
            return Some(format!("Rank mismatch {between} ({ranks})"));
        }
    }

    match later.len().cmp(&earlier.len()) {
        std::cmp::Ordering::Greater => Some(TOO_MANY.into()),
        std::cmp::Ordering::Less => {
            Some(format!("Missing actual argument for argument ‘_formal_{}’ at (1)", later.len()))
        }
        std::cmp::Ordering::Equal => None,
    }
}

fn against_definition(procedure: &Procedure, arguments: &[Value]) -> Option<String> {
    for ((name, dummy), actual) in procedure.dummies.iter().zip(arguments) {
        if !matches!(dummy.meaning, Meaning::Object)
            || dummy.attributes.has(Attributes::EXTERNAL | Attributes::UNCHECKED)
        {
            continue;
        }
        if dummy.ty.accepts(&actual.ty) == Some(false) && is_plain(&dummy.ty) && is_plain(&actual.ty) {
            let (passed, taken) = (spelt(&actual.ty), spelt(&dummy.ty));
            return Some(format!("Type mismatch in argument ‘{name}’ at (1); passed {passed} to {taken}"));
        }
        if let Shape::Scalar | Shape::Contiguous { .. } = dummy.shape
            && let Some(ranks) = rank_clash(dummy.shape.rank()?, actual)
        {
            return Some(format!("Rank mismatch in argument ‘{name}’ at (1) ({ranks})"));
        }
    }

    match procedure.dummies.get(arguments.len()) {
        Some((_, dummy)) if dummy.attributes.has(Attributes::OPTIONAL) => None,
        Some((name, _)) => Some(format!("Missing actual argument for argument ‘{name}’ at (1)")),
        None => (arguments.len() > procedure.dummies.len()).then(|| TOO_MANY.into()),
    }
}

fn is_plain(ty: &Ty) -> bool {
    !matches!(ty, Ty::Polymorphic(_))
}

/// Whether a scalar may stand for an array.
fn may_start_array(value: &Value) -> bool {
    matches!(value.form, Form::Element | Form::Procedure(_))
        || matches!(value.ty, Ty::Character(_) | Ty::Unknown)
}

fn rank_clash(formal: u8, actual: &Value) -> Option<String> {
    match (formal, actual.rank?) {
        (0, rank @ 1..) => Some(format!("scalar and rank-{rank}")),
        (1.., 0) if !may_start_array(actual) => Some(format!("rank-{formal} and scalar")),
        _ => None,
    }
}

fn spelt(ty: &Ty) -> String {
    match ty {
        Ty::Integer(kind) => format!("INTEGER({kind})"),
        Ty::Real(kind) => format!("REAL({kind})"),
        Ty::Complex(kind) => format!("COMPLEX({kind})"),
        Ty::Logical(kind) => format!("LOGICAL({kind})"),
        Ty::Character(_) => "CHARACTER(*)".into(),
        Ty::Derived(derived) => format!("TYPE({})", derived.name),
        Ty::Unknown | Ty::Polymorphic(_) => "UNKNOWN".into(),
    }
}
