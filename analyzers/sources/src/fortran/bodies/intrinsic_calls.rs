//! The values of intrinsic functions.

use std::sync::Arc;

use forelink_model::Name;

use super::intrinsics::{Form as Shaping, Intrinsic, Needs, Yields};
use super::value::{Argument, Form, Value, arithmetic_type, joined_rank};
use crate::fortran::names::libraries::{C_FUNPTR, C_PTR};
use crate::fortran::names::scope::usage;
use crate::fortran::names::symbols::{Attributes, Constant, Length, Shape, Symbol, Ty};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::units::Compiler;

/// Each real kind with its decimal precision and exponent range.
const REAL_MODELS: [(i64, i64, i64); 4] = [(4, 6, 37), (8, 15, 307), (10, 18, 4931), (16, 33, 4931)];
/// Each integer kind with its decimal range.
const INTEGER_MODELS: [(i64, i64); 5] = [(1, 2), (2, 4), (4, 9), (8, 18), (16, 38)];

fn argument<'a>(arguments: &'a [Argument], keyword: &str, place: usize) -> Option<&'a Value> {
    let named = arguments.iter().find(|argument| argument.keyword == Some(keyword));
    named
        .or(arguments.get(place).filter(|argument| argument.keyword.is_none()))
        .map(|argument| &argument.value)
}

impl<'c> Compiler<'c> {
    pub fn intrinsic_call(&mut self, intrinsic: &Intrinsic, name: &'c str, cursor: &mut Cursor<'c>) -> Value {
        let takes_address = matches!(intrinsic.yields, Yields::Pointer | Yields::Size);
        let used = usage::NAMED | if takes_address { usage::VARIES } else { 0 };
        let is_inquiry = intrinsic.form == Shaping::Inquiry;
        let outer = self.place.is_dispensable;
        self.place.is_dispensable |= is_inquiry;
        let arguments = self.arguments(cursor, used);
        self.place.is_dispensable = outer;
        let Some(first) = arguments.first().map(|argument| &argument.value) else {
            return Value::scalar(self.yielded(intrinsic, &arguments), Constant::No);
        };

        let ty = self.yielded(intrinsic, &arguments);
        let values = arguments.iter().map(|argument| &argument.value);
        let rank = match intrinsic.form {
            Shaping::Elemental => values.clone().map(|value| value.rank).reduce(joined_rank).flatten(),
            Shaping::Reduction if arguments.len() > 1 => None,
            Shaping::Inquiry | Shaping::Reduction | Shaping::Scalar => Some(0),
            Shaping::Transformation => None,
        };

        let constant = folded(intrinsic.name, first, &arguments).unwrap_or_else(|| match intrinsic.name {
            "present" | "allocated" | "associated" => Constant::No,
            "size" | "len" if self.is_sized_at_run_time(intrinsic.name, &arguments) => Constant::No,
            _ if is_inquiry => Constant::Perhaps,
            _ => values.fold(Constant::Opaque, |constant, value| constant.joined(value.constant)),
        });

        match intrinsic.needs {
            Needs::Math => self.needs_math(intrinsic.name, &ty, name, constant),
            Needs::Runtime(part) => self.needs_runtime(part, name, constant),
            Needs::Nothing => {}
        }

        let form = match &first.form {
            Form::Procedure(Some(procedure)) if intrinsic.yields == Yields::FunctionPointer => {
                Form::Callback(Arc::clone(procedure))
            }
            _ => Form::Plain,
        };
        Value { ty, rank, constant, form }
    }

    /// Whether `size` or `len` reads a descriptor or a hidden length, which no compiler folds.
    fn is_sized_at_run_time(&self, inquiry: &str, arguments: &[Argument]) -> bool {
        let Some(symbol) = arguments.first().and_then(|first| self.whole_variable(first.text)) else {
            return false;
        };
        if symbol.attributes.has(Attributes::PARAMETER) {
            false
        } else if inquiry == "len" {
            symbol.ty == Ty::Character(Length::Assumed)
        } else {
            matches!(symbol.shape, Shape::Described { .. } | Shape::AnyRank)
        }
    }

    /// What `a` or `grid(i)%a` names, where no subscript follows that last name.
    fn whole_variable(&self, text: &str) -> Option<Arc<Symbol>> {
        let mut cursor = Cursor(text);
        let mut symbol = self.scopes.get(cursor.name()?)?;
        while !cursor.is_empty() {
            cursor.group();
            if !cursor.eat("%") {
                return None;
            }
            let name = cursor.name()?;
            let component = symbol.ty.derived()?.lineage().find_map(|owner| owner.components.get(name))?;
            symbol = Arc::clone(component);
        }
        Some(symbol)
    }

    fn yielded(&self, intrinsic: &Intrinsic, arguments: &[Argument]) -> Ty {
        let first = arguments
            .first()
            .filter(|argument| argument.keyword.is_none())
            .map_or(&Ty::Unknown, |argument| &argument.value.ty);
        let of_kind = |family, place: Option<u8>, default: u8| {
            let given = argument(arguments, "kind", place.map_or(usize::MAX, usize::from));
            self.of_kind(family, given.map_or(Constant::Integer(default.into()), |kind| kind.constant))
        };

        match (intrinsic.yields, first) {
            (Yields::Argument, Ty::Real(_)) if matches!(intrinsic.name, "aint" | "anint") => {
                of_kind(Ty::Real, Some(1), first.kind().unwrap_or(0))
            }
            (Yields::Argument, Ty::Real(_) | Ty::Integer(_))
                if matches!(intrinsic.name, "max" | "min" | "mod") =>
            {
                arguments.iter().fold(first.clone(), |ty, argument| arithmetic_type(&ty, &argument.value.ty))
            }
            (Yields::Magnitude, Ty::Complex(kind)) => Ty::Real(*kind),
            (Yields::Argument | Yields::Magnitude, _) => first.clone(),
            (Yields::Integer(place), _) => of_kind(Ty::Integer, place, self.default_integer_kind()),
            (Yields::Converted, Ty::Complex(kind)) => of_kind(Ty::Real, Some(1), *kind),
            (Yields::Converted, Ty::Unknown) => of_kind(Ty::Real, Some(1), 0),
            (Yields::Converted | Yields::DefaultReal, _) => {
                of_kind(Ty::Real, Some(1), self.default_real_kind())
            }
            (Yields::Double, _) => self.promoted(Ty::Real(self.double_kind())),
            (Yields::Complex, _) => of_kind(Ty::Complex, Some(2), self.default_real_kind()),
            (Yields::DoubleComplex, _) => self.promoted(Ty::Complex(self.double_kind())),
            (Yields::Logical, _) => self.default_logical(),
            (Yields::Character, _) => Ty::Character(Length::Unknown),
            (Yields::Size, _) => Ty::Integer(8),
            (Yields::Pointer, _) => Ty::Derived(Arc::clone(&C_PTR)),
            (Yields::FunctionPointer, _) => Ty::Derived(Arc::clone(&C_FUNPTR)),
            (Yields::Mold, _) => argument(arguments, "mold", 1).map_or(Ty::Unknown, |mold| mold.ty.clone()),
            (Yields::Unknown, _) => Ty::Unknown,
        }
    }
}

/// The values that kinds, bounds and labels are made of.
fn folded(name: &str, first: &Value, arguments: &[Argument]) -> Option<Constant> {
    let integer = |value: &Value| match value.constant {
        Constant::Integer(value) => Some(value),
        _ => None,
    };

    let kind = || first.ty.kind().map(i64::from);
    let real_model = || REAL_MODELS.into_iter().find(|&(model, ..)| Some(model) == kind());
    let all = || arguments.iter().map(|argument| integer(&argument.value));
    let value = match (name, first.constant) {
        ("trim", Constant::Text(text)) => return Some(Constant::Text(Name::from(text.trim_end()))),
        ("kind", _) => kind()?,
        ("bit_size" | "storage_size", _) if matches!(first.ty, Ty::Integer(_) | Ty::Real(4 | 8)) => {
            kind()? * 8
        }
        ("precision", _) => real_model()?.1,
        ("range", _) if matches!(first.ty, Ty::Real(_)) => real_model()?.2,
        ("selected_int_kind", Constant::Integer(range)) => {
            INTEGER_MODELS.into_iter().find(|&(_, most)| range <= most)?.0
        }
        ("selected_real_kind", _) => {
            let precision = argument(arguments, "p", 0).map_or(Some(0), integer)?;
            let range = argument(arguments, "r", 1).map_or(Some(0), integer)?;
            REAL_MODELS.into_iter().find(|&(_, digits, exponent)| precision <= digits && range <= exponent)?.0
        }
        ("int", Constant::Integer(value)) => value,
        ("max", _) => all().try_fold(i64::MIN, |most, value| Some(most.max(value?)))?,
        ("min", _) => all().try_fold(i64::MAX, |least, value| Some(least.min(value?)))?,
        ("merge", _) => match argument(arguments, "mask", 2)?.constant {
            Constant::Logical(mask) => integer(&arguments.get(usize::from(!mask))?.value)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(Constant::Integer(value))
}
