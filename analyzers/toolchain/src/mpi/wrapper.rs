//! What an installed MPI wrapper adds, read from Open MPI's data file or MPICH's script.

use std::sync::Arc;

use forelink_model::{FilePath, Language, MpiFamily, Name};
use serde::{Deserialize, Serialize};

use super::{Identity, MpiFlags};
use crate::machine::{MULTIARCH, Machine};
use crate::names::leading_version;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wrapper {
    pub mpi: Identity,
    pub compiler: Name,
    /// `-I`, `-L`, `-l` and other flags, in order.
    flags: Vec<Name>,
}

impl Wrapper {
    pub fn flags(&self) -> MpiFlags {
        let mut flags = MpiFlags::default();
        for flag in &self.flags {
            match flag.split_at_checked(2) {
                Some(("-I", folder)) => flags.include_folders.push(FilePath::new(folder)),
                Some(("-L", folder)) => flags.library_folders.push(FilePath::new(folder)),
                Some(("-l", name)) => flags.libraries.push(name.into()),
                Some(("-f" | "-O" | "-D", _)) => flags.compile_flags.push(*flag),
                // The others may be parted from their values.
                _ if !(flag.starts_with("-Wl,--") || flag.starts_with("-Wl,-z,"))
                    || flag.contains("rpath") => {}
                // MPICH's script puts these before the user's arguments, and Open MPI's wrapper after them.
                _ if self.mpi.family == Some(MpiFamily::Mpich) => flags.early_link_flags.push(*flag),
                _ => flags.link_flags.push(*flag),
            }
        }
        flags.include_folders.dedup();
        flags
    }
}

impl Machine {
    pub fn wrapper_at(&self, file: FilePath, language: Language) -> Option<Arc<Wrapper>> {
        self.wrappers.get(file, || {
            let real = self.real_path(file);
            let prefix = real.parent().parent();
            let wrapper = match real.file_name() {
                "opal_wrapper" => self.open_mpi(prefix, language),
                _ => mpich(&self.disk.read_text(real)?, prefix, language),
            };
            wrapper.map(Arc::new)
        })
    }

    fn open_mpi(&self, prefix: FilePath, language: Language) -> Option<Wrapper> {
        let name = super::wrapper_name(language);
        let data = self.disk.read_text(prefix.join(&format!("share/openmpi/{name}-wrapper-data.txt")))?;
        let debian = prefix.join("lib").join(MULTIARCH).join("openmpi");
        let root = if self.is_folder(debian) { debian } else { prefix };
        let headers = [
            root.join("include"),
            FilePath::new(&format!("/usr/include/openmpi-{}", std::env::consts::ARCH)),
        ];
        let include = headers.into_iter().find(|folder| self.is_file(folder.join("mpi.h")))?;
        let library = ["lib", "lib64"]
            .map(|name| root.join(name))
            .into_iter()
            .find(|folder| self.is_folder(*folder))?;

        // Debian's Fortran wrapper looks for libmpi.so in the wrong folder, and falls back to the static list.
        let libs = if setting(&data, "compiler_version").is_some() { "libs_static" } else { "libs" };
        let listed = ["preprocessor_flags", "compiler_flags", "linker_flags", libs]
            .map(|key| setting(&data, key).unwrap_or(""));
        let text = format!("-I{include} -L{library} {}", listed.join(" "));
        let text = text.replace("${includedir}", include.as_str()).replace("${libdir}", library.as_str());
        Some(Wrapper {
            mpi: Identity::of(MpiFamily::OpenMpi, setting(&data, "version").and_then(leading_version)),
            compiler: setting(&data, "compiler")?.into(),
            flags: words(&text),
        })
    }
}

fn mpich(script: &str, prefix: FilePath, language: Language) -> Option<Wrapper> {
    let mpi = Identity::in_text(script).filter(|_| script.starts_with("#!"))?;
    let (compilers, flags, bindings): (&[&str], _, &[&str]) = match language {
        Language::C => (&["CC", "default_compiler_name"], "final_cflags", &[]),
        Language::Fortran => (
            &["FC", "F77", "default_compiler_name"],
            "final_fcflags",
            &["-lmpichfort", "-lmpichf90", "-lmpifort"],
        ),
        Language::Cxx | Language::Cuda | Language::Hip => {
            (&["CXX", "default_compiler_name"], "final_cxxflags", &["-lmpichcxx", "-lmpicxx"])
        }
    };

    let folder = |key, usual: &str| {
        let value = setting(script, key)
            .unwrap_or("")
            .replace("${prefix}", prefix.as_str())
            .replace("${exec_prefix}", prefix.as_str());
        if value.starts_with('/') && !value.contains('$') { value } else { prefix.join(usual).to_string() }
    };

    let library = folder("libdir", "lib");
    let is_intel = script.contains("I_MPI_ROOT");
    let binding = bindings.iter().find(|flag| script.contains(**flag)).or(bindings.last());
    let core = if script.contains("-lmpich ") { "-lmpich" } else { "-lmpi" };
    let text = [
        setting(script, flags).unwrap_or(""),
        &format!("-I{} -L{library}", folder("includedir", "include")),
        &if is_intel { format!("-L{library}/release") } else { String::new() },
        binding.unwrap_or(&""),
        // Each of Intel's wrappers links the Fortran bindings.
        if is_intel && language != Language::Fortran { "-lmpifort" } else { "" },
        core,
        setting(script, "final_libs").unwrap_or(if is_intel { "-ldl -lrt -lpthread" } else { "" }),
        setting(script, "final_ldflags").unwrap_or(""),
    ];
    let compiler = compilers.iter().find_map(|key| setting(script, key)?.split_whitespace().next())?;
    Some(Wrapper { mpi, compiler: compiler.into(), flags: words(&text.join(" ")) })
}

/// The first `key=value` at the start of a line.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim().trim_matches('"'))
}

fn words(text: &str) -> Vec<Name> {
    text.split_whitespace()
        .filter(|word| !word.contains('$') && !word.contains("prefix-map"))
        .map(Name::from)
        .collect()
}
