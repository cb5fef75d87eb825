//! From C's spelling of a type to the catalog's code for it, and to a demangler's spelling.

use std::collections::BTreeMap;

/// Larger structs are opaque: their layouts change between releases.
const MAX_MEMBERS: usize = 4;

/// Pointers in Open MPI, and integers in MPICH.
const MPI_HANDLES: [&str; 11] = [
    "MPI_Comm",
    "MPI_Datatype",
    "MPI_Errhandler",
    "MPI_File",
    "MPI_Group",
    "MPI_Info",
    "MPI_Message",
    "MPI_Op",
    "MPI_Request",
    "MPI_Session",
    "MPI_Win",
];

#[derive(Default)]
pub struct Scope {
    pub typedefs: BTreeMap<String, String>,
    /// Each member's type and name.
    pub structs: BTreeMap<String, Vec<(String, String)>>,
}

pub struct Resolved {
    pub code: String,
    pub canonical: String,
}

fn resolved(code: impl Into<String>, canonical: impl Into<String>) -> Resolved {
    Resolved { code: code.into(), canonical: canonical.into() }
}

/// Without the qualifiers that change nothing for a caller.
pub fn tidy(spelling: &str) -> String {
    let plain = spelling.replace("__restrict", "").replace("restrict", "").replace("volatile ", "");
    plain
        .trim()
        .strip_suffix("*const")
        .map_or_else(|| plain.trim().to_owned(), |pointer| format!("{pointer}*"))
}

impl Scope {
    pub fn resolve(&self, spelling: &str) -> Resolved {
        self.resolve_within(&tidy(spelling), true)
    }

    fn resolve_within(&self, spelling: &str, with_members: bool) -> Resolved {
        if spelling.contains("(unnamed")
            || spelling.contains("(anonymous")
            || spelling.contains("__attribute__")
        {
            return resolved("?", "?");
        }
        if spelling.contains('(') {
            let is_array = spelling.ends_with(']');
            let code = if is_array {
                "*?"
            } else if spelling.contains("(*") {
                "*F"
            } else {
                "F"
            };
            return resolved(code, spelling);
        }
        if let Some((element, count)) = spelling.strip_suffix(']').and_then(|array| array.rsplit_once('[')) {
            let element = self.resolve_within(element.trim(), false);
            return resolved(
                format!("[{count}:{}", element.code),
                format!("{} [{count}]", element.canonical),
            );
        }
        if let Some(pointee) = spelling.strip_suffix('*') {
            let is_const = pointee.trim_end().ends_with("const")
                || (pointee.starts_with("const ") && !pointee.contains('*'));
            let pointee = self.resolve_within(&tidy(pointee), with_members);
            return resolved(
                format!("*{}", pointee.code),
                format!("{}{}*", pointee.canonical, if is_const { " const" } else { "" }),
            );
        }
        self.resolve_name(spelling.trim_start_matches("const "), with_members)
    }

    fn resolve_name(&self, name: &str, with_members: bool) -> Resolved {
        let code = match name {
            "void" => "v",
            "char" | "signed char" | "unsigned char" => "h",
            "_Bool" | "bool" => return resolved("l1", "bool"),
            "short" | "unsigned short" => "i2",
            "int" | "unsigned int" | "wchar_t" => "i4",
            "long" | "unsigned long" | "long long" | "unsigned long long" => "i8",
            "float" => "r4",
            "double" => "r8",
            "long double" => "r16",
            "_Complex float" => return resolved("c4", "float _Complex"),
            "_Complex double" => return resolved("c8", "double _Complex"),
            "_Complex long double" => return resolved("c16", "long double _Complex"),
            "MPI_Status" => "SMPI_Status",
            // The two MPIs disagree on which 64-bit type these are.
            "MPI_Aint" | "MPI_Offset" | "MPI_Count" => "i8",
            _ if MPI_HANDLES.contains(&name) => return resolved(format!("M{name}"), name),
            _ => {
                return match name.split_once(' ') {
                    Some(("enum", tag)) => resolved("i4", tag),
                    Some(("union", tag)) => resolved(format!("S{tag}"), tag),
                    Some(("struct", tag)) => resolved(
                        format!("S{tag}{}", self.members(tag).filter(|_| with_members).unwrap_or_default()),
                        tag,
                    ),
                    _ => match self.typedefs.get(name).filter(|target| *target != name) {
                        Some(target) => self.resolve_within(&tidy(target), with_members),
                        None => resolved("?", name),
                    },
                };
            }
        };
        resolved(code, name)
    }

    /// Only those of a small struct of numbers: `{x:r4,y:r4}`.
    fn members(&self, tag: &str) -> Option<String> {
        let members = self.structs.get(tag).filter(|members| (1..=MAX_MEMBERS).contains(&members.len()))?;
        let member = |(ty, name): &(String, String)| {
            let code = Some(ty)
                .filter(|ty| !ty.contains(['*', '(']) && !ty.starts_with("struct"))
                .map(|ty| self.resolve_within(&tidy(ty), false).code)?;
            (code.starts_with(['i', 'r', 'h']) && !name.is_empty()).then(|| format!("{name}:{code}"))
        };
        Some(format!("{{{}}}", members.iter().map(member).collect::<Option<Vec<_>>>()?.join(",")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_typedefs_through_pointers() {
        let mut scope = Scope::default();
        scope.typedefs.extend(
            [("stream_t", "struct stream *"), ("pair_t", "struct pair")]
                .map(|(name, ty)| (name.into(), ty.into())),
        );
        scope.structs.insert("pair".into(), vec![("float".into(), "x".into()), ("float".into(), "y".into())]);
        let both = |spelling| {
            Some(scope.resolve(spelling)).map(|found| format!("{} is {}", found.code, found.canonical))
        };
        assert_eq!(both("stream_t *").unwrap(), "**Sstream is stream**");
        assert_eq!(both("const pair_t *restrict").unwrap(), "*Spair{x:r4,y:r4} is pair const*");
        assert_eq!(both("const char *const *").unwrap(), "**h is char const* const*");
    }
}
