//! The symbols that each compiler gives to Fortran names.

use crate::{Name, NameCase, SourceConfig, Underscores, Vendor};

/// An external procedure, `entry`, `block data` or COMMON block without `bind(C)`.
pub fn external(written: &str, config: &SourceConfig) -> Name {
    let underscores = match config.fortran.underscores {
        Underscores::None => "",
        Underscores::Second if written.contains('_') => "__",
        Underscores::One | Underscores::Second => "_",
    };
    let mut symbol = [written, underscores].concat();
    match config.fortran.name_case {
        NameCase::Lower => symbol.make_ascii_lowercase(),
        NameCase::Upper => symbol.make_ascii_uppercase(),
        NameCase::AsWritten => {}
    }
    Name::from(&symbol)
}

pub fn module_procedure(module: &str, name: &str, vendor: Vendor) -> Name {
    module_member(module, 'P', name, vendor)
}

pub fn module_variable(module: &str, name: &str, vendor: Vendor) -> Name {
    module_member(module, 'E', name, vendor)
}

/// A submodule's own members belong to `parent@child`.
fn module_member(module: &str, flang_tag: char, name: &str, vendor: Vendor) -> Name {
    let module = module.replace('@', if vendor == Vendor::Llvm { "S" } else { "." });
    Name::from(&match vendor {
        Vendor::Llvm => format!("_QM{module}{flang_tag}{name}"),
        Vendor::Intel => format!("{module}_mp_{name}_"),
        Vendor::NvHpc => format!("{module}_{name}_"),
        Vendor::Cray => format!("{name}${module}_"),
        Vendor::Ibm => format!("__{module}_NMOD_{name}"),
        Vendor::Gnu | Vendor::Nvcc | Vendor::Unknown => format!("__{module}_MOD_{name}"),
    })
}

pub fn blank_common(vendor: Vendor) -> Name {
    Name::from(match vendor {
        Vendor::Intel | Vendor::NvHpc | Vendor::Cray => "_BLNK__",
        _ => "__BLNK__",
    })
}

/// Compilers whose driver adds `main` give the program another name.
pub fn program(vendor: Vendor) -> Name {
    Name::from(match vendor {
        Vendor::Intel => "MAIN__",
        Vendor::NvHpc | Vendor::Cray => "MAIN_",
        _ => "main",
    })
}

/// nvfortran, Cray's and IBM's compilers pool a module's variables under symbols of their own.
pub fn names_variables(vendor: Vendor) -> bool {
    matches!(vendor, Vendor::Gnu | Vendor::Llvm | Vendor::Intel)
}

/// What the symbol of a module's procedure or variable says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleMember<'a> {
    pub module: &'a str,
    pub name: &'a str,
}

/// Undoes [`module_procedure`] and [`module_variable`] for whichever vendor made the symbol.
/// nvfortran's `clock_tick_` is not undone: nothing tells it from an external procedure of that name.
pub fn module_member_of(symbol: &str) -> Option<ModuleMember<'_>> {
    // flang writes names in lower case, and its tags in upper case.
    if let Some(rest) = symbol.strip_prefix("_QM") {
        let (module, name) = rest.split_once(['P', 'E'])?;
        return Some(ModuleMember { module, name });
    }

    if let Some(rest) = symbol.strip_prefix("__")
        && let Some((module, name)) = rest.split_once("_MOD_").or(rest.split_once("_NMOD_"))
    {
        return Some(ModuleMember { module, name });
    }

    let rest = symbol.strip_suffix('_')?;
    if let Some((name, module)) = rest.split_once('$') {
        return Some(ModuleMember { module, name });
    }

    let (module, name) = rest.split_once("_mp_")?;
    Some(ModuleMember { module, name })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_members_make_a_round_trip() {
        let wanted = Some(ModuleMember { module: "sea_ice", name: "melt_rate" });

        for vendor in [Vendor::Gnu, Vendor::Llvm, Vendor::Intel, Vendor::Cray, Vendor::Ibm] {
            assert_eq!(module_member_of(&module_procedure("sea_ice", "melt_rate", vendor)), wanted);
            assert_eq!(module_member_of(&module_variable("sea_ice", "melt_rate", vendor)), wanted);
        }
    }

    #[test]
    fn other_symbols_are_no_members() {
        for symbol in ["melt_rate_", "get_mod_time", "__libc_start_main", "_mp_bcs"] {
            assert_eq!(module_member_of(symbol), None, "{symbol}");
        }
    }
}
