//! Telling MPI implementations apart by their names and files.

use forelink_model::{FilePath, Mpi, MpiFamily, MpiSign, Name, Version};
use serde::{Deserialize, Serialize};

use super::MPIS;
use crate::machine::{Machine, defined_number};
use crate::names::{last_mention, leading_version};

const OPEN_MPI: &str = "Open MPI";
const MPICH: &str = "MPICH";
const INTEL_MPI: &str = "Intel MPI";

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
        let Some(mention) = last_mention(name, MPIS.names.mpis.iter().flat_map(|mpi| mpi.names.each()))
        else {
            let is_intel = (name.contains("intel") || name.contains("oneapi")) && name.contains("/mpi/");
            return Self::named("impi").filter(|_| is_intel);
        };
        let mpi = MPIS.names.mpis.iter().find(|mpi| mpi.names.has(mention.package))?;
        let (family, title) = (mpi.family, mpi.title);
        // The versions of bundles and of other vendors' builds are not those of the MPI within.
        let version = mention
            .version
            .filter(|version| title == INTEL_MPI || (version.major < 10 && !title.contains("HPC")));
        Some(Self { family: Some(family), title, version })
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
