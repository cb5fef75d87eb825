//! Writes the `bind(C)` interface of a C function.

use std::collections::BTreeSet;

use forelink_model::{Access, Definition, Entity, Mangling, Parameter, Rest, Type};

const MAX_NAME_LENGTH: usize = 63;
const DUMMIES_PER_LINE: usize = 6;

/// The Fortran keyword, the name in `iso_c_binding`, and the kind's number where a number will do.
pub fn c_kind(ty: &Type) -> Option<(&'static str, &'static str, Option<u8>)> {
    let (keyword, kind, bytes) = match *ty {
        Type::Integer(1) => ("integer", "c_int8_t", 1),
        Type::Integer(2) => ("integer", "c_short", 2),
        Type::Integer(4) => ("integer", "c_int", 4),
        Type::Integer(8) => ("integer", "c_int64_t", 8),
        Type::Logical(1) => ("logical", "c_bool", 1),
        Type::Real(4) => ("real", "c_float", 4),
        Type::Real(8) => ("real", "c_double", 8),
        Type::Real(10) => ("real", "c_long_double", 10),
        Type::Complex(4) => ("complex", "c_float_complex", 4),
        Type::Complex(8) => ("complex", "c_double_complex", 8),
        Type::Pointer(ref target) if matches!(**target, Type::Function(_)) => {
            return Some(("type", "c_funptr", None));
        }
        Type::Pointer(_) => return Some(("type", "c_ptr", None)),
        _ => return None,
    };
    Some((keyword, kind, Some(bytes)))
}

#[derive(Default)]
struct Writer {
    kinds: BTreeSet<&'static str>,
    names: Vec<String>,
}

/// The interface block for a C function, in free form, where its types are interoperable.
pub fn bind_c_interface(definition: &Definition) -> Option<String> {
    let Entity::Procedure(Some(signature)) = &definition.entity else { return None };
    (definition.symbol.mangling == Mangling::Plain && signature.rest != Rest::Variadic).then_some(())?;
    let mut writer = Writer::default();
    let name = writer.name(&definition.symbol.name);
    let (mut dummies, mut body) = (Vec::new(), Vec::new());

    for (index, parameter) in signature.parameters.iter().enumerate() {
        let site = definition.sites.as_ref().and_then(|sites| sites.parameters.get(index));
        let dummy = writer.name(site.map_or("", |site| &site.name));
        body.push(writer.dummy(parameter, &dummy)?);
        dummies.push(dummy);
    }

    let keyword = if signature.result == Type::Void { "subroutine" } else { "function" };
    if signature.result != Type::Void {
        body.push(format!("{} :: {name}", writer.spelling(&signature.result)?));
    }

    let kinds = writer.kinds.iter().copied().collect::<Vec<_>>().join(", ");
    let import = (!kinds.is_empty()).then(|| format!("use, intrinsic :: iso_c_binding, only: {kinds}"));
    let body: String = import
        .into_iter()
        .chain(["implicit none".to_owned()])
        .chain(body)
        .map(|line| format!("    {line}\n"))
        .collect();

    let lines: Vec<_> = dummies.chunks(DUMMIES_PER_LINE).map(|line| line.join(", ")).collect();
    let before_bind = if dummies.len() > DUMMIES_PER_LINE / 2 { " &\n      " } else { " " };
    let (dummies, symbol) = (lines.join(", &\n      "), definition.symbol.name);
    Some(format!(
        "interface\n  {keyword} {name}({dummies}){before_bind}bind(C, name=\"{symbol}\")\n{body}  end {keyword} {name}\nend interface\n"
    ))
}

impl Writer {
    /// A Fortran name starts with a letter, and differs from the others in more than case.
    fn name(&mut self, c_name: &str) -> String {
        let letters = c_name.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
        let mut name: String = letters.chars().take(MAX_NAME_LENGTH - 3).collect();
        if name.is_empty() {
            name = format!("arg{}", self.names.len());
        }
        while self.names.iter().any(|taken| taken.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        self.names.push(name.clone());
        name
    }

    fn spelling(&mut self, ty: &Type) -> Option<String> {
        if *ty == Type::Character {
            self.kinds.insert("c_char");
            return Some("character(kind=c_char)".to_owned());
        }
        let (keyword, kind, _) = c_kind(ty)?;
        self.kinds.insert(kind);
        Some(format!("{keyword}({kind})"))
    }

    fn dummy(&mut self, parameter: &Parameter, name: &str) -> Option<String> {
        let target = match &parameter.ty {
            Type::Pointer(target)
                if *target.element() == Type::Character || c_kind(target.element()).is_some() =>
            {
                target
            }
            by_value => return Some(format!("{}, value :: {name}", self.spelling(by_value)?)),
        };
        let intent = if parameter.access == Access::Reads { ", intent(in)" } else { "" };
        // C does not say whether a pointer is to one thing or to many, so the body's subscripts decide.
        let bounds = if matches!(**target, Type::Array(..) | Type::Character) { "(*)" } else { "" };
        Some(format!("{}{intent} :: {name}{bounds}", self.spelling(target.element())?))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use forelink_model::{Binding, Certainty, FilePath, ParameterSite, Role, Signature, Sites, Span, Symbol};

    use super::*;

    #[test]
    fn pointers_become_references_and_names_stay_apart() {
        let span = Span::at(FilePath::new("/a.c"), 0);
        let doubles = Type::Array(Arc::new(Type::Real(8)), None).pointer();
        let listed = [("n", Type::Integer(4)), ("N", doubles), ("_data", Type::Void.pointer())];
        let parameters = listed.iter().map(|(_, ty)| Parameter {
            also_taken_as: Default::default(),
            ty: ty.clone(),
            role: Role::Explicit,
            access: Access::Reads,
        });
        let sites = listed
            .iter()
            .map(|(name, _)| ParameterSite { name: (*name).into(), span, declaration: None })
            .collect();
        let signature =
            Signature { result: Type::Real(8), parameters: parameters.collect(), rest: Rest::None };
        let definition = Definition {
            premise: None,
            symbol: Symbol::plain("Total"),
            written: "Total".into(),
            span,
            binding: Binding::Strong,
            certainty: Certainty::Certain,
            entity: Entity::Procedure(Some(Arc::new(signature))),
            sites: Some(Box::new(Sites { parameters: sites, ..Sites::default() })),
        };
        let expected = r#"interface
  function Total(n, N_, data) bind(C, name="Total")
    use, intrinsic :: iso_c_binding, only: c_double, c_int, c_ptr
    implicit none
    integer(c_int), value :: n
    real(c_double), intent(in) :: N_(*)
    type(c_ptr), value :: data
    real(c_double) :: Total
  end function Total
end interface
"#;
        assert_eq!(bind_c_interface(&definition).unwrap(), expected);
    }
}
