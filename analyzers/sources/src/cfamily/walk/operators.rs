//! Operators, built in and overloaded.

use forelink_model::{Name, Span};

use super::calls::Invocation;
use super::{Operand, Walker};
use crate::cfamily::constants::{Constant, IS_VALUE};
use crate::cfamily::graph::Presence;
use crate::cfamily::items::Item;
use crate::cfamily::syntax::{Expression, Traits};
use crate::cfamily::types::{Ty, common_type};

impl<'u> Walker<'_, 'u> {
    pub(super) fn operator(
        &mut self,
        operator: &'static str,
        written: &'u [Expression],
        span: Span,
    ) -> Operand {
        let operands = self.walk_all(written);
        if let ("=", [target, _], [_, value]) = (operator, written, &operands[..]) {
            self.assign(target, value);
        }

        let first = operands.first().map_or(Ty::Unknown, |first| first.ty.clone());
        // A constructor that is defined elsewhere sets the table there.
        if operator.starts_with("new") && self.sets_table_here(&first) {
            self.use_table(&first, span);
        }

        let symbol = match operator {
            "new" => "_Znwm",
            "new[]" => "_Znam",
            "new()" => return Operand::of(first.pointer()),
            "delete"
                if self.delete(first.pointee().unwrap_or(&Ty::Unknown), span)
                    && first.pointee().is_some() =>
            {
                "_ZdlPv"
            }
            "delete" => return Operand::default(),
            "throw" => "__cxa_throw",
            "catch" => "__cxa_begin_catch",
            _ => {
                return self
                    .overloaded(operator, &operands, span)
                    .unwrap_or_else(|| built_in(operator, &operands));
            }
        };
        self.cxx_runtime(symbol, Name::from(operator.trim_end_matches("[]")), span);
        Operand::of(first.pointer())
    }

    fn overloaded(&mut self, operator: &str, operands: &[Operand], span: Span) -> Option<Operand> {
        let is_record = |operand: &Operand| matches!(operand.ty.bare(), Ty::Class(..) | Ty::Library(..));
        let object = operands
            .first()
            .filter(|_| !self.unit.is_c() && operator != "," && operands.iter().any(is_record))?;
        let name = Name::from(&["operator", operator].concat());
        let mut free = self.unit.items_of(&self.unit.find_unqualified(name, &self.site, |entry| {
            IS_VALUE(entry)
                && entry.declaration.path.qualifiers.is_empty()
                && !entry.declaration.traits.has(Traits::MEMBER)
        }));
        self.add_associated(name, operands, &mut free);
        let methods = self.methods(&object.ty, name);
        let offered = methods.iter().map(|item| (item, 1)).chain(free.iter().map(|item| (item, 0)));
        let candidates = offered.filter_map(|(item, skipped)| self.unit.candidate(item, operands, skipped));
        let best = self.unit.best(candidates.collect(), &object.ty);

        // Assignment has an implicit overload, and a library may have any.
        let is_copy = operator == "="
            && operands
                .last()
                .is_some_and(|value| value.ty.is_vague() || value.ty.class_name() == object.ty.class_name());
        let copies = |item: &Item| {
            item.function().and_then(|function| function.parameters.first()?.class_name())
                == object.ty.class_name()
        };

        let is_sure =
            best.iter().all(|each| each.is_unrivalled(operands) && (!is_copy || copies(&each.item)));
        let presence = if is_sure { Presence::ALWAYS } else { Presence::MAYBE };
        let invocation = Invocation::on(object.clone(), operands, span);
        let result =
            (!best.is_empty()).then(|| self.under(presence, |this| this.invoke(&best, &invocation)))?;

        Some(match result.ty.pointee() {
            _ if !is_sure => Operand::default(),
            Some(object) if operator == "->" => Operand::of(object.clone()),
            _ => result,
        })
    }
}

fn built_in(operator: &str, operands: &[Operand]) -> Operand {
    let exact = |operand: &Operand| {
        let known = operand.constant?;
        Some(if operand.ty.is_real() && operands.len() > 1 {
            Constant { value: None, ..known }
        } else {
            known
        })
    };

    let constants: smallvec::SmallVec<[_; 2]> = operands.iter().map(exact).collect();
    let ty = match (operator, operands) {
        ("*" | "->" | ":", [pointer]) | ("[]", [pointer, _]) => pointed_to(&pointer.ty),
        ("&", [object]) if !object.ty.is_vague() => match &object.ty {
            Ty::Reference(inner, _) => Ty::Pointer(inner.clone()),
            other => other.clone().pointer(),
        },
        ("!" | "not" | "==" | "!=" | "<" | "<=" | ">" | ">=", _)
            if !operands.iter().any(|each| each.ty.is_vague()) =>
        {
            Ty::Builtin("bool")
        }
        ("++" | "--", [changed, ..]) => changed.ty.clone(),
        (",", [.., last]) => return last.clone(),
        (_, [changed, _]) if operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=") => {
            return Operand::of(changed.ty.clone());
        }
        ("<<", [stream, _]) if stream.ty.standard_name().is_some() => stream.ty.clone(),
        ("-" | "+" | "~", [only]) | ("<<" | ">>", [only, _]) => common_type(&only.ty, &only.ty),
        ("+" | "-", [pointer, offset])
            if pointer.ty.pointee().is_some() && matches!(offset.ty.bare(), Ty::Builtin(_)) =>
        {
            pointer.ty.decayed()
        }
        ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^", [left, right]) => common_type(&left.ty, &right.ty),
        _ => Ty::Unknown,
    };
    Operand { constant: Constant::fold(operator, &constants), ..Operand::of(ty) }
}

fn pointed_to(ty: &Ty) -> Ty {
    let holds_first =
        matches!(ty.standard_name(), Some("vector" | "array" | "deque" | "unique_ptr" | "shared_ptr"));
    match ty.pointee().or(ty.arguments().first().filter(|_| holds_first)) {
        Some(inner)
            if holds_first
                && ty.is_const()
                && !matches!(ty.standard_name(), Some("unique_ptr" | "shared_ptr")) =>
        {
            Ty::Const(inner.clone().into())
        }
        inner => inner.cloned().unwrap_or_default(),
    }
}
