//! Telling MPI implementations apart by their names and files.

use forelink_model::{FilePath, Mpi, MpiFamily, MpiSign, Name, Version};
use serde::{Deserialize, Serialize};

use crate::machine::{Machine, defined_number};
use crate::names::{last_mention, leading_version};

const OPEN_MPI: &str = "Open MPI";
const MPICH: &str = "MPICH";
const INTEL_MPI: &str = "Intel MPI";

/// The names of packages, folders and modules. `foss` and `gompi` are EasyBuild's toolchains.
const PACKAGES: &[(&str, MpiFamily, &str)] = &[
    ("openmpi", MpiFamily::OpenMpi, OPEN_MPI),
    ("open-mpi", MpiFamily::OpenMpi, OPEN_MPI),
    ("ompi", MpiFamily::OpenMpi, OPEN_MPI),
    ("hpcx", MpiFamily::OpenMpi, "HPC-X"),
    ("nvhpc-hpcx", MpiFamily::OpenMpi, "HPC-X"),
    ("nvhpc-openmpi", MpiFamily::OpenMpi, OPEN_MPI),
    ("spectrum-mpi", MpiFamily::OpenMpi, "Spectrum MPI"),
    ("spectrum_mpi", MpiFamily::OpenMpi, "Spectrum MPI"),
    ("foss", MpiFamily::OpenMpi, OPEN_MPI),
    ("gompi", MpiFamily::OpenMpi, OPEN_MPI),
    ("mpich2", MpiFamily::Mpich, MPICH),
    ("mpich", MpiFamily::Mpich, MPICH),
    ("mvapich2", MpiFamily::Mpich, "MVAPICH"),
    ("mvapich", MpiFamily::Mpich, "MVAPICH"),
    ("cray-mpich", MpiFamily::Mpich, "Cray MPICH"),
    ("impi", MpiFamily::Mpich, INTEL_MPI),
    ("iimpi", MpiFamily::Mpich, INTEL_MPI),
    ("intelmpi", MpiFamily::Mpich, INTEL_MPI),
    ("intel-mpi", MpiFamily::Mpich, INTEL_MPI),
    ("intel_mpi", MpiFamily::Mpich, INTEL_MPI),
    ("intel-oneapi-mpi", MpiFamily::Mpich, INTEL_MPI),
    ("parastationmpi", MpiFamily::Mpich, "ParaStation MPI"),
    ("psmpi", MpiFamily::Mpich, "ParaStation MPI"),
];

/// Which MPI something belongs to, apart from where it is and how it was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub family: Option<MpiFamily>,
    pub title: Name,
    pub version: Option<Version>,
}

impl Default for Identity {
    fn default() -> Self {
        Self { family: None, title: "MPI".into(), version: None }
    }
}

impl Identity {
    pub fn of(family: MpiFamily, version: Option<Version>) -> Self {
        let title = if family == MpiFamily::OpenMpi { OPEN_MPI } else { MPICH };
        Self { family: Some(family), title: title.into(), version }
    }

    /// By the name of a path or module.
    pub fn named(name: &str) -> Option<Self> {
        let Some(mention) = last_mention(name, PACKAGES.iter().map(|(package, ..)| *package)) else {
            let is_intel = (name.contains("intel") || name.contains("oneapi")) && name.contains("/mpi/");
            return Self::named("impi").filter(|_| is_intel);
        };
        let (_, family, title) = PACKAGES.iter().find(|(package, ..)| *package == mention.package)?;
        // The versions of bundles and of other vendors' builds are not those of the MPI within.
        let version = mention
            .version
            .filter(|version| *title == INTEL_MPI || (version.major < 10 && !title.contains("HPC")));
        Some(Self { family: Some(*family), title: (*title).into(), version })
    }

    pub fn with(self, prefix: Option<FilePath>, sign: MpiSign) -> Mpi {
        Mpi { family: self.family, title: self.title, version: self.version, prefix, sign }
    }

    /// By the text of `mpi.h` or of MPICH's wrapper script.
    pub fn in_text(text: &str) -> Option<Self> {
        let number = |name| defined_number(text, name).and_then(|number| u16::try_from(number).ok());
        if let Some(major) = number("OMPI_MAJOR_VERSION") {
            return Some(Self::of(
                MpiFamily::OpenMpi,
                Some(Version::new(major, number("OMPI_MINOR_VERSION").unwrap_or(0))),
            ));
        }
        if text.contains("I_MPI_ROOT") || text.contains("I_MPI_VERSION") {
            return Self::named("impi");
        }
        let mut versions =
            text.split("MPICH_VERSION").skip(1).map(|rest| rest.trim_start_matches([' ', '\t', '=', '"']));
        let version = versions.find_map(leading_version);
        (version.is_some() || text.contains("MPICH2_VERSION")).then(|| Self::of(MpiFamily::Mpich, version))
    }

    /// By the name of a library's real file: the families number `libmpi.so` differently.
    pub fn of_library_file(name: &str) -> Option<Self> {
        let (stem, number) = name.split_once(".so.").unwrap_or((name, ""));
        let stem = stem.trim_end_matches(".so").trim_end_matches(".a");
        let family = match (stem.strip_prefix("lib")?, leading_version(number).map(|version| version.major)) {
            ("mpi", Some(20 | 40 | 80)) => MpiFamily::OpenMpi,
            ("mpi", Some(12)) | ("mpifort" | "mpicxx" | "fmpich", _) => MpiFamily::Mpich,
            (name, _) if name.starts_with("mpich") => MpiFamily::Mpich,
            (name, _)
                if ["mpi_cxx", "mpi_mpifh", "mpi_usempi", "mpi_f77", "mpi_f90"]
                    .iter()
                    .any(|start| name.starts_with(start)) =>
            {
                MpiFamily::OpenMpi
            }
            _ => return None,
        };
        Some(Self::of(family, None))
    }
}

impl Machine {
    /// By the `mpi.h` or `libmpi.so` that a folder holds.
    pub fn mpi_in(&self, folder: FilePath) -> Option<Identity> {
        self.mpi_files.get(folder, || {
            let by_header =
                self.disk.read_text(folder.join("mpi.h")).and_then(|header| Identity::in_text(&header));
            let library = Some(folder.join("libmpi.so")).filter(|library| self.is_file(*library));
            by_header.or_else(|| Identity::of_library_file(self.real_path(library?).file_name()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_family_and_version() {
        let told = |name| Identity::named(name).map(|mpi| (mpi.title.as_str(), mpi.version));
        assert_eq!(told("/opt/mpich2-1.4.1p1/bin"), Some((MPICH, Some(Version::new(1, 4)))));
        assert_eq!(told("OpenMPI/4.1.5-GCC-12.3.0"), Some((OPEN_MPI, Some(Version::new(4, 1)))));
        assert_eq!(told("/opt/intel/oneapi/mpi/latest/bin"), Some((INTEL_MPI, None)));
        assert_eq!(told("foss/2023a"), Some((OPEN_MPI, None)));
        assert_eq!(told("/usr/local/compiler/bin"), None);
    }
}
