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

pub fn module_procedure(module: &str, name: &str, config: &SourceConfig) -> Name {
    module_member(module, 'P', name, config)
}

pub fn module_variable(module: &str, name: &str, config: &SourceConfig) -> Name {
    module_member(module, 'E', name, config)
}

/// A submodule's own members belong to `parent@child`.
fn module_member(module: &str, flang_tag: char, name: &str, config: &SourceConfig) -> Name {
    let vendor = config.vendor;
    let module = module.replace('@', if vendor == Vendor::Llvm { "S" } else { "." });
    Name::from(&match vendor {
        Vendor::Llvm => format!("_QM{module}{flang_tag}{name}"),
        Vendor::Intel if config.fortran.standard_module_names => format!("{module}_MP_{name}_"),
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
        Vendor::NvHpc => "MAIN_",
        _ => "main",
    })
}

/// nvfortran, Cray's and IBM's compilers pool a module's variables under symbols of their own.
pub fn names_variables(vendor: Vendor) -> bool {
    matches!(vendor, Vendor::Gnu | Vendor::Llvm | Vendor::Intel)
}

/// The C function behind an MPI procedure: `MPI_Comm_rank` for `mpi_comm_rank`.
pub fn mpi_c_name(procedure: &str) -> Option<String> {
    let rest = procedure.to_ascii_lowercase().strip_prefix("mpi_")?.to_owned();
    let (initial, rest) = rest.split_at_checked(1)?;
    Some(format!("MPI_{}{rest}", initial.to_ascii_uppercase()))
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

    let (module, name) = rest.split_once("_mp_").or(rest.split_once("_MP_"))?;
    Some(ModuleMember { module, name })
}

/// Each module member that a symbol may be. For nvfortran, that is one at each of its inner underscores.
pub fn readings_of(symbol: &str) -> Vec<ModuleMember<'_>> {
    if let Some(member) = module_member_of(symbol) {
        return vec![member];
    }
    let Some(rest) = symbol.strip_suffix('_') else { return Vec::new() };
    let cuts = rest.match_indices('_').map(|(at, _)| at).filter(|&at| at > 0 && at + 1 < rest.len());
    cuts.map(|at| ModuleMember { module: &rest[..at], name: &rest[at + 1..] }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configs() -> Vec<SourceConfig> {
        let vendors = [Vendor::Gnu, Vendor::Llvm, Vendor::Intel, Vendor::NvHpc, Vendor::Cray, Vendor::Ibm];
        let plain = SourceConfig::plain(crate::Language::Fortran);
        let mut configs: Vec<_> = vendors.map(|vendor| SourceConfig { vendor, ..plain.clone() }).into();

        let mut standard = SourceConfig { vendor: Vendor::Intel, ..plain };
        standard.fortran.standard_module_names = true;
        configs.push(standard);
        configs
    }

    #[test]
    fn module_members_make_a_round_trip() {
        let wanted = ModuleMember { module: "sea_ice", name: "melt_rate" };
        for config in configs() {
            for mangle in [module_procedure, module_variable] {
                let symbol = mangle(wanted.module, wanted.name, &config);
                let readings = readings_of(&symbol);
                assert!(readings.contains(&wanted), "{symbol}");
                assert_eq!(readings.len(), if config.vendor == Vendor::NvHpc { 3 } else { 1 }, "{symbol}");
            }
        }
    }

    #[test]
    fn external_names_make_a_round_trip() {
        for mut config in configs() {
            for underscores in [Underscores::None, Underscores::One, Underscores::Second] {
                for name_case in [NameCase::Lower, NameCase::Upper, NameCase::AsWritten] {
                    (config.fortran.underscores, config.fortran.name_case) = (underscores, name_case);
                    assert_eq!(crate::names::stem(&external("Melt_Rate", &config)), "melt_rate");
                }
            }
        }
    }

    #[test]
    fn other_symbols_are_no_members() {
        for symbol in ["melt_rate_", "get_mod_time", "__libc_start_main", "_mp_bcs"] {
            assert_eq!(module_member_of(symbol), None, "{symbol}");
        }
    }
}
