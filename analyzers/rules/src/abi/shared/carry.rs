//! Carries a changed kind on to the calls that the compiler would now refuse.

use forelink_model::{Dummy, Edit, FilePath, Passing, Reader, SourceConfig, Type};

use super::fortran_edit::{Repair, cased_like, literal_as};
use super::kinds::c_kind;
use super::side::text_at;

/// The edits after which each of these arguments has the type of its dummy. `None` where one cannot get it.
pub fn make_arguments_fit(
    passings: &[&Passing],
    source: FilePath,
    config: &SourceConfig,
    files: &Reader,
) -> Option<Vec<Edit>> {
    let is_fixed = config.fortran.is_fixed_form(source);
    let mut repair = Repair::new(files);

    for passing in passings {
        let dummy = passing.refused_by()?;
        // A change of class, as from integer to real, would change what the caller's own arithmetic means.
        if std::mem::discriminant(&passing.ty) != std::mem::discriminant(&dummy.ty) || passing.ty == dummy.ty
        {
            return None;
        }

        let (keyword, kind) = kind_for(dummy)?;
        let written = text_at(files, passing.argument);
        if let Some(literal) = literal_as(&written, &dummy.ty) {
            repair.replace_in(is_fixed, passing.argument, &literal)?;
        } else if dummy.is_input && passing.is_scalar {
            // A converted copy leaves the caller its own precision.
            let converted = conversion(&written, &dummy.ty, &kind)?;
            repair.replace_in(is_fixed, passing.argument, &converted)?;
        } else {
            let variable = passing.variable?;
            repair
                .declared_in(is_fixed, variable.statement, variable.name)?
                .set_type(&format!("{keyword}({kind})"));
        }
    }
    repair.edits()
}

/// The type's keyword, and its kind by name where the caller sees that name.
fn kind_for(dummy: &Dummy) -> Option<(&'static str, String)> {
    let (keyword, name, bytes) = c_kind(&dummy.ty)?;
    let kind = if dummy.visible_kinds.contains(&name) { name.to_owned() } else { bytes?.to_string() };
    Some((keyword, kind))
}

fn conversion(argument: &str, ty: &Type, kind: &str) -> Option<String> {
    let function = match ty {
        Type::Integer(_) => "int",
        Type::Real(_) => "real",
        Type::Logical(_) => "logical",
        _ => return None,
    };
    Some(format!("{}({argument}, {})", cased_like(argument, function), cased_like(argument, kind)))
}
