//! What this machine has and lacks, for a check that says that it is the build machine. The facts are in
//! `data/software.toml`.

use std::io::Read;
use std::sync::LazyLock;

use forelink_model::{FilePath, Name, Reader, Vendor, Word};
use serde::Deserialize;

use crate::machine::{FactSource, is_local, is_open};
use crate::{Place, Toolchain};

/// Enough to hold the first line of a module file, even compressed.
const MODULE_START_BYTES: u64 = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Tables {
    header_folders: Vec<String>,
    gfortran_brings: Vec<Name>,
    vendor_modules: Vec<VendorModules>,
    gfortran_intrinsics: Vec<Name>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct VendorModules {
    compiler: String,
    modules: Vec<Name>,
}

#[derive(Deserialize)]
struct Package {
    title: String,
    starts: Vec<String>,
    debian: Option<String>,
    module: Option<String>,
}

/// The compiler that wrote a Fortran module file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleWriter {
    pub vendor: Vendor,
    /// gfortran's number for the file's format.
    pub format: Option<u16>,
}

static TABLES: LazyLock<Tables> =
    LazyLock::new(|| toml::from_str(include_str!("../data/software.toml")).expect("a valid software.toml"));

/// Whether gfortran has this module or include file by itself.
pub fn gfortran_brings(name: Name) -> bool {
    TABLES.gfortran_brings.contains(&name)
}

/// Whether gfortran has this procedure only as an intrinsic, where other compilers have a symbol for it.
pub fn is_gfortran_intrinsic(name: &str) -> bool {
    TABLES.gfortran_intrinsics.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// The one compiler that brings this module.
pub fn compiler_with_module(module: Name) -> Option<&'static str> {
    TABLES.vendor_modules.iter().find(|it| it.modules.contains(&module)).map(|it| it.compiler.as_str())
}

/// How to get a program, header, module, library or package.
pub fn how_to_get(name: &str) -> Option<String> {
    let name = name.to_ascii_lowercase();
    let package = TABLES.packages.iter().find(|it| it.starts.iter().any(|start| name.starts_with(start)))?;

    let mut advice = format!("install {}", package.title);
    if let Some(debian) = &package.debian {
        advice += &format!(" (on Debian and Ubuntu, {debian})");
    }
    if let Some(module) = &package.module {
        advice += &format!(", or on a cluster try `module load {module}`");
    }
    Some(advice)
}

impl ModuleWriter {
    /// By the first bytes of the file.
    pub fn of(start: &[u8]) -> Option<Self> {
        if start.starts_with(&[0x1f, 0x8b]) {
            // The stream is cut short, so it ends in an error after the line that matters.
            let mut text = Vec::new();
            let _ = flate2::read::GzDecoder::new(start).take(64).read_to_end(&mut text);
            return text.starts_with(b"GFORTRAN").then(|| Self::of(&text))?;
        }

        let text = String::from_utf8_lossy(start);
        if let Some(rest) = text.strip_prefix("GFORTRAN module ") {
            let format = rest.split('\'').nth(1).and_then(|number| number.parse().ok());
            return Some(Self { vendor: Vendor::Gnu, format });
        }

        let vendor = match start {
            [b'V', b'0'..=b'9', b'0'..=b'9', b' ', ..] => Vendor::NvHpc,
            _ if text.trim_start_matches('\u{feff}').starts_with("!mod$") => Vendor::Llvm,
            _ if text.get(..32).is_some_and(|head| head.contains("k820309")) => Vendor::Intel,
            _ => return None,
        };
        Some(Self { vendor, format: None })
    }
}

impl Toolchain {
    /// Whether the user says that this is the build machine, so that what it lacks is lacking.
    pub fn is_here(&self) -> bool {
        self.options.here && self.is_live()
    }

    /// Whether this machine's own files are read, and not a profile or the catalog alone.
    pub fn is_live(&self) -> bool {
        self.machine.fact_source == FactSource::ThisMachine
    }

    /// Whether the user has said which toolkit to judge by.
    pub fn is_told_cuda(&self) -> bool {
        self.options.cuda_version.is_some()
    }

    /// Whether the shell would not find a program. False where a module or an unknown word may supply it.
    pub fn lacks_program(&self, program: &Word, place: Place) -> bool {
        let has_open_path = self.machine.path_folders(place).iter().any(|bin| bin.is_open);
        let has_modules = self.machine.foreign_modules(place.environment).next().is_some();
        let may_be_supplied = program.is_unknown() || has_modules || has_open_path && !is_open(program);
        self.is_live() && !may_be_supplied && self.locate(program.as_str(), place).is_none()
    }

    /// Whether a command loads modules that this shell has not, and whose effect is therefore unknown.
    pub fn unloaded_module<'a>(&self, place: Place<'a>) -> Option<&'a Word> {
        self.machine.foreign_modules(place.environment).next()
    }

    /// Whether a path may belong to the project that works in `folder`, and not to the machine.
    pub fn is_projects(&self, path: FilePath, folder: FilePath) -> bool {
        is_local(path, folder)
    }

    /// Whether the C preprocessor finds a header in a folder that it searches unasked.
    pub fn is_system_header(&self, name: &str) -> bool {
        let mut folders = self.system_include_folders().to_vec();
        for system in self.system_include_folders() {
            let library = system.join("c++");
            for version in self.machine.disk.names_in(library) {
                folders.extend([library.join(&version), library.join(&version).join("backward")]);
            }
        }
        folders.iter().any(|folder| self.machine.is_file(folder.join(name)))
    }

    /// The folder in which this machine has a header or Fortran module.
    pub fn installed_header_folder(&self, name: &str) -> Option<FilePath> {
        if !self.is_live() {
            return None;
        }

        let toolkit = self.default_toolkit().include_folder;
        let usual = TABLES.header_folders.iter().map(|folder| FilePath::new(folder));
        let mut folders = [toolkit, toolkit.join("cccl")].into_iter().chain(usual);
        folders.find(|folder| self.machine.is_file(folder.join(name)))
    }

    /// Whether a folder holds the headers of this machine's CUDA toolkit.
    pub fn is_toolkit_folder(&self, folder: FilePath) -> bool {
        folder == self.default_toolkit().include_folder && folder != FilePath::new("/usr/include")
    }

    /// Whether a header comes with the CUDA toolkit.
    pub fn is_toolkit_header(&self, name: &str) -> bool {
        let starts = ["cu", "thrust/", "device_", "driver_", "vector_", "nvrtc", "cooperative_groups"];
        starts.iter().any(|start| name.starts_with(start)) && self.header(name).is_some()
    }

    /// The compiler that wrote a module file, where its first bytes tell.
    pub fn module_writer(&self, file: FilePath, reader: &Reader) -> Option<ModuleWriter> {
        // Old module files are text.
        match reader.read(file) {
            Ok(text) => ModuleWriter::of(text.as_str().as_bytes()),
            Err(_) => ModuleWriter::of(&self.machine.disk.read_start(file, MODULE_START_BYTES)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_compressed_module_tells_its_format_from_its_start() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        writeln!(file, "GFORTRAN module version '14' created from grid.f90").unwrap();
        for _ in 0..5000 {
            writeln!(file, "({} 'name')", random.u32(..)).unwrap();
        }

        let bytes = file.finish().unwrap();
        let writer = ModuleWriter::of(&bytes[..MODULE_START_BYTES as usize]);
        assert_eq!(writer, Some(ModuleWriter { vendor: Vendor::Gnu, format: Some(14) }));
    }

    #[test]
    fn nvcc_is_not_taken_for_nvc() {
        assert!(how_to_get("nvcc").unwrap().contains("CUDA toolkit"));
        assert!(how_to_get("nvc").unwrap().contains("HPC SDK"));
    }
}
