//! Fortran's spelling of C's types.

use forelink_model::Type;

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
