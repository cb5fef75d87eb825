//! From mangled names to the symbols that predicted objects use.

use crate::{Mangling, Symbol};
use cpp_demangle::DemangleOptions;

/// Longer names are all template instances, which no predicted object names, and can be made to explode.
const MAX_MANGLED_BYTES: usize = 1024;
const MAX_DEMANGLED_BYTES: usize = 16 << 10;

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// A name that is not C++'s, or that cannot be demangled, stays plain.
pub fn demangled(name: &str) -> Symbol {
    let is_mangled = name.starts_with("_Z") && name.len() <= MAX_MANGLED_BYTES;
    is_mangled.then(|| demangle(name)).flatten().unwrap_or_else(|| Symbol::plain(name))
}

fn demangle(mangled: &str) -> Option<Symbol> {
    let symbol = cpp_demangle::Symbol::new(mangled.as_bytes()).ok()?;
    let print = |options: DemangleOptions| {
        let mut text = Bounded(String::new());
        symbol.structured_demangle(&mut text, &options.no_return_type()).ok().map(|()| text.0)
    };
    let (whole, qualified) = (print(DemangleOptions::new())?, print(DemangleOptions::new().no_params())?);
    let name = without_arguments(&qualified);
    let parameters = whole.strip_prefix(&qualified);
    let is_instance = name.len() != qualified.len() && qualified.contains('<');
    Some(Symbol {
        name: name.as_str().into(),
        mangling: Mangling::Cxx(parameters.filter(|_| !is_instance).map(Into::into)),
    })
}

/// Drops template arguments and ABI tags. An operator's own angle brackets stay.
fn without_arguments(qualified: &str) -> String {
    let operator = qualified
        .rfind("operator")
        .filter(|&at| at == 0 || qualified.get(..at).is_some_and(|scope| scope.ends_with("::")));
    let (scope, operator) = qualified.split_at(operator.unwrap_or(qualified.len()));
    let mut depth = 0_usize;
    let is_outside = |c: &char| {
        depth += usize::from(matches!(c, '<' | '['));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(matches!(c, '>' | ']')));
        is_outside
    };
    scope.chars().filter(is_outside).chain(operator.chars()).collect()
}

/// Text that the mangled form of a qualified name must hold: its last identifier, after that one's length.
pub fn needle_for(qualified: &str) -> String {
    let is_identifier = |part: &&str| {
        !part.is_empty()
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && *part != "std"
    };
    qualified
        .rsplit("::")
        .find(is_identifier)
        .map_or_else(|| "_Z".to_owned(), |part| format!("{}{part}", part.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_names_from_parameters() {
        let shown = |name| demangled(name).to_string();
        assert_eq!(shown("_ZNK3geo4Grid4sizeEPKdi"), "geo::Grid::size(double const*, int) const");
        assert_eq!(shown("_ZN3geo4GridC1Ev"), "geo::Grid::Grid()");
        assert_eq!(shown("_ZN3geo5titleB5cxx11Ev"), "geo::title()");
        assert_eq!(shown("_ZN3geo5countE"), "geo::count");
        assert_eq!(shown("_ZN3geolsERNS_4GridEi"), "geo::operator<<(geo::Grid&, int)");
        assert_eq!(
            demangled("_Z5twiceIdET_S0_"),
            Symbol { name: "twice".into(), mangling: Mangling::Cxx(None) }
        );
        assert_eq!(demangled("_Zbroken"), Symbol::plain("_Zbroken"));
    }
}
