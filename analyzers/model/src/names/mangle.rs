//! C++ names as ptxas and nvlink print them, since people search for them as printed.

use crate::{Mangling, Symbol};

const BUILTINS: &[(&str, &str)] = &[
    ("void", "v"),
    ("bool", "b"),
    ("char", "c"),
    ("signed char", "a"),
    ("unsigned char", "h"),
    ("short", "s"),
    ("unsigned short", "t"),
    ("int", "i"),
    ("unsigned int", "j"),
    ("long", "l"),
    ("unsigned long", "m"),
    ("long long", "x"),
    ("unsigned long long", "y"),
    ("float", "f"),
    ("double", "d"),
    ("long double", "e"),
];

/// How many of `*`, `&` and `const` one parameter may have.
const MAX_QUALIFIERS: usize = 16;

/// The Itanium name of a function of plain types, pointers and classes. Any other comes as it reads.
pub fn mangled(symbol: Symbol) -> String {
    let Mangling::Cxx(Some(parameters)) = symbol.mangling else { return symbol.to_string() };
    Mangler::default().symbol(&symbol.name, &parameters).unwrap_or_else(|| symbol.to_string())
}

#[derive(Default)]
struct Mangler<'a> {
    /// The scopes and compound types so far, which later ones refer to by number.
    seen: Vec<&'a str>,
}

impl<'a> Mangler<'a> {
    fn symbol(&mut self, name: &'a str, parameters: &'a str) -> Option<String> {
        let (list, qualifier) = match parameters {
            "" => (None, ""),
            _ => parameters.strip_prefix('(')?.rsplit_once(')').map(|(list, rest)| (Some(list), rest))?,
        };

        let mut text = match name.rsplit_once("::") {
            None => format!("_Z{}", identifier(name)?),
            Some((scope, last)) => {
                let is_constructor = scope.rsplit("::").next() == Some(last);
                let last = if is_constructor { "C1".to_owned() } else { identifier(last)? };
                format!(
                    "_ZN{}{}{last}E",
                    if qualifier.contains("const") { "K" } else { "" },
                    self.scope(scope)?
                )
            }
        };

        match list {
            None => {}
            Some("") => text.push('v'),
            Some(list) => {
                for parameter in list.split(", ") {
                    text += &self.ty(parameter, MAX_QUALIFIERS)?;
                }
            }
        }
        Some(text)
    }

    fn scope(&mut self, scope: &'a str) -> Option<String> {
        let mut text = String::new();
        let mut start = 0;
        for end in scope.match_indices("::").map(|(at, _)| at).chain([scope.len()]) {
            let prefix = scope.get(..end)?;
            match self.substitution(prefix) {
                Some(known) => text = known,
                None => {
                    text += &identifier(scope.get(start..end)?)?;
                    self.seen.push(prefix);
                }
            }
            start = end + 2;
        }
        Some(text)
    }

    fn ty(&mut self, ty: &'a str, depth: usize) -> Option<String> {
        let builtin =
            BUILTINS.iter().find(|(spelling, _)| *spelling == ty).map(|(_, code)| (*code).to_owned());
        if let Some(known) = builtin.or_else(|| self.substitution(ty)) {
            return Some(known);
        }

        let suffixes = [("*", 'P'), ("&&", 'O'), ("&", 'R'), (" const", 'K')];
        let Some((inner, code)) =
            suffixes.iter().find_map(|(suffix, code)| Some((ty.strip_suffix(suffix)?, code)))
        else {
            let scope = self.scope(ty)?;
            return Some(if ty.contains("::") { format!("N{scope}E") } else { scope });
        };

        let text = format!("{code}{}", self.ty(inner, depth.checked_sub(1)?)?);
        self.seen.push(ty);
        Some(text)
    }

    fn substitution(&self, text: &str) -> Option<String> {
        Some(match self.seen.iter().position(|seen| *seen == text)? {
            0 => "S_".to_owned(),
            number => format!("S{}_", char::from_digit(number as u32 - 1, 36)?.to_ascii_uppercase()),
        })
    }
}

fn identifier(name: &str) -> Option<String> {
    let is_plain = name != "std" && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain.then(|| format!("{}{name}", name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mangle(name: &str, parameters: &str) -> String {
        mangled(Symbol { name: name.into(), mangling: Mangling::Cxx(Some(parameters.into())) })
    }

    #[test]
    fn names_are_those_that_nvcc_makes() {
        assert_eq!(mangle("ideal_gas_eos", "(double, double)"), "_Z13ideal_gas_eosdd");
        assert_eq!(mangle("md::P::f", "(float const*, float const*, int) const"), "_ZNK2md1P1fEPKfS2_i");
        assert_eq!(mangle("md::dot", "(md::Vec const&, md::Vec*)"), "_ZN2md3dotERKNS_3VecEPS0_");
        assert_eq!(mangle("Ray::Ray", "()"), "_ZN3RayC1Ev");
    }

    #[test]
    fn what_is_beyond_it_stays_readable() {
        assert_eq!(mangle("operator+", "(Vec, Vec)"), "operator+(Vec, Vec)");
        assert_eq!(mangle("f", "(Box<int>)"), "f(Box<int>)");
    }
}
