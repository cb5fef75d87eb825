//! What of an item other objects may fail to find: its visibility, and the ABI in its name.

use forelink_model::{MacroFlag, Mangling};

use super::items::Item;
use super::syntax::Traits;
use super::types::Ty;
use super::unit::Unit;

const ABI_MACRO: &str = "_GLIBCXX_USE_CXX11_ABI";

/// The types that libstdc++ has twice, one in `std` and one in `std::__cxx11`. From its manual's "Dual ABI".
const DUAL_TYPES: [&str; 7] =
    ["string", "wstring", "basic_string", "list", "stringstream", "istringstream", "ostringstream"];

/// What holds for all of a unit's items.
#[derive(Clone, Copy)]
pub struct Exposure {
    hides_by_default: bool,
    has_export_attribute: bool,
    /// The source chooses its ABI itself, so that the flags do not tell it.
    chooses_abi: bool,
}

impl Exposure {
    pub fn of(unit: &Unit) -> Self {
        let config = unit.config;
        let is_abi_flag =
            |flag: &MacroFlag| matches!(flag, MacroFlag::Define(it) if it.starts_with(ABI_MACRO));
        let is_defined = unit.macros.peek(ABI_MACRO.into()).is_some_and(|found| found.defined);

        // An export macro often comes from a generated header, or depends on a flag.
        let sees_all = !unit.lacks_header && !unit.has_premises && !config.has_unknown_flags;
        let any_file = |test: fn(&super::Fragment) -> bool| unit.files.iter().any(|(file, _)| test(file));
        Self {
            hides_by_default: config.modes.has("hidden")
                && sees_all
                && !any_file(|file| file.exports_otherwise),
            has_export_attribute: any_file(|file| file.has_export_attribute),
            chooses_abi: is_defined && !config.macros.iter().any(is_abi_flag),
        }
    }

    pub fn hides(self, item: &Item) -> bool {
        if item.has(Traits::EXPORTED) {
            return false;
        }

        // An attribute of its class or namespace would export it too.
        let may_inherit = self.has_export_attribute && !item.entry.context.scope.is_empty();
        item.has(Traits::HIDDEN) || (self.hides_by_default && !may_inherit)
    }

    /// A result's or a variable's type is no part of the name, but puts `[abi:cxx11]` there.
    pub fn has_dual_abi(self, item: &Item) -> bool {
        item.symbol.mangling != Mangling::Plain && !self.chooses_abi && mentions_dual_type(&item.ty)
    }
}

fn mentions_dual_type(ty: &Ty) -> bool {
    ty.standard_name().is_some_and(|name| DUAL_TYPES.contains(&name))
        || ty.parts().into_iter().any(mentions_dual_type)
}
