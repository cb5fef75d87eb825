//! The catalog's types and prototypes.

use std::sync::{Arc, LazyLock};

use forelink_model::{Access, Language, Member, Name, Parameter, Record, Rest, Role, Signature, Type};

/// Each line is a C type and its code. Prototypes refer to the lines by number.
static TYPES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    include_str!("../../catalog/types.tsv").lines().filter_map(|line| line.split_once('\t')).collect()
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    pub signature: Arc<Signature>,
    /// The language that it is written in: Fortran for BLAS and LAPACK, with hidden lengths, and else C.
    pub language: Language,
    /// For messages: the result's C type, and each explicit parameter's C type and name.
    pub result: String,
    pub parameters: Vec<(String, Name)>,
}

/// A code is a letter for the kind of type, then its size, name or element: `*r8` is `double *`,
/// `[2:r4` is `float[2]`, and `Sdim3{x:i4,y:i4,z:i4}` is a struct.
pub fn decode_type(code: &str) -> Type {
    let Some((kind, rest)) = code.split_at_checked(1) else { return Type::Unknown };
    let sized = |make: fn(u8) -> Type| rest.parse().map_or(Type::Unknown, make);
    match kind {
        "v" => Type::Void,
        "h" => Type::Character,
        "i" => sized(Type::Integer),
        "l" => sized(Type::Logical),
        "r" => sized(Type::Real),
        "c" => sized(Type::Complex),
        "*" => decode_type(rest).pointer(),
        "F" => Type::Function(None),
        "M" => Type::MpiHandle(rest.into()),
        "[" => rest.split_once(':').map_or(Type::Unknown, |(count, element)| {
            Type::Array(Arc::new(decode_type(element)), count.parse().ok())
        }),
        "S" => {
            let (name, members) = rest
                .split_once('{')
                .map_or((rest, None), |(name, members)| (name, members.strip_suffix('}')));
            let member = |(name, code): (&str, &str)| Member {
                name: name.into(),
                ty: decode_type(code),
                declaration: None,
                type_span: None,
            };
            let members = members.map(|members| {
                members.split(',').filter_map(|text| text.split_once(':')).map(member).collect()
            });
            Type::Record(Arc::new(Record::new(name.into(), None, members)))
        }
        _ => Type::Unknown,
    }
}

/// The field is the result and then the parameters, each a type's number and a name, and `...`.
pub fn prototype(symbol: &str) -> Option<Prototype> {
    let mut fields = super::SYMBOLS.get(symbol).next()?;
    let is_fortran =
        symbol.ends_with('_') && fields.next()?.split(',').any(|list| matches!(list, "blas" | "lapack"));
    let text = super::SYMBOLS.get(symbol).next()?.nth(1)?;
    let (text, rest) = text.strip_suffix(",...").map_or((text, Rest::None), |text| (text, Rest::Variadic));
    let typed = |item: &'static str| {
        let (number, name) = item.split_once(' ').unwrap_or((item, ""));
        Some((*TYPES.get(number.parse::<usize>().ok()?)?, name))
    };

    let items = text.split(',').map(typed).collect::<Option<Vec<_>>>()?;
    let (((result, result_code), _), explicit) = items.split_first()?;
    let mut parameters: Vec<_> =
        explicit.iter().map(|((spelling, code), _)| parameter(spelling, code)).collect();
    let strings = explicit.iter().filter(|((_, code), _)| is_fortran && *code == "*h");
    parameters.extend(strings.map(|_| Parameter {
        ty: Type::Integer(8),
        role: Role::HiddenLength { needed: false },
        access: Access::Unknown,
        also_taken_as: Vec::new(),
    }));
    Some(Prototype {
        signature: Arc::new(Signature { result: decode_type(result_code), parameters, rest }),
        language: if is_fortran { Language::Fortran } else { Language::C },
        result: (*result).to_owned(),
        parameters: explicit
            .iter()
            .map(|((spelling, _), name)| ((*spelling).to_owned(), Name::from(name)))
            .collect(),
    })
}

fn parameter(spelling: &str, code: &str) -> Parameter {
    let is_read_only = spelling.starts_with("const ") && spelling.matches('*').count() == 1;
    Parameter {
        ty: decode_type(code),
        role: Role::Explicit,
        access: if is_read_only { Access::Reads } else { Access::Unknown },
        also_taken_as: Vec::new(),
    }
}
