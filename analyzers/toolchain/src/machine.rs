use forelink_model::*;

use crate::{Place, Toolchain};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CudaToolkit {
    /// The folder above `bin`.
    pub prefix: FilePath,
    pub version: Version,
    pub include_folder: FilePath,
    /// `stubs` lies within it.
    pub library_folder: FilePath,
    /// It is not on this machine, and the catalog stands in.
    pub is_stand_in: bool,
}

impl Toolchain {
    /// As the shell's `which`. Make, the GNU compilers, nvcc and MPI's programs are found at their usual
    /// places where the machine lacks their whole family.
    pub fn which(&self, program: &str, place: Place) -> Option<FilePath> {
        None
    }

    /// The toolkit that a bare `nvcc` or `find_package(CUDAToolkit)` means there.
    pub fn cuda_toolkit(&self, place: Place) -> CudaToolkit {
        let prefix = FilePath::new("/usr/local/cuda");
        CudaToolkit { prefix, version: Version::new(12, 9), include_folder: prefix.join("include"), library_folder: prefix.join("lib64"), is_stand_in: true }
    }

    /// What a compiler or MPI program prints when it is only asked something: `nvcc --version`,
    /// `gcc -dumpversion`, `mpicc -show`, `mpif90 --showme:link`. `None` where that is unknown.
    pub fn query(&self, words: &[Word], place: Place) -> Option<String> {
        None
    }

    /// Where the host compiler looks for libraries unasked.
    pub fn system_library_folders(&self) -> &[FilePath] {
        &[]
    }

    /// Where the host compiler looks for headers unasked. Empty where the machine is not probed.
    pub fn system_include_folders(&self) -> &[FilePath] {
        &[]
    }

    /// The text of `package.pc`, and its folder, from PKG_CONFIG_PATH and then the system's folders.
    /// The catalog writes one for a package of its own that the machine lacks.
    pub fn pkg_config_file(&self, package: &str, place: Place) -> Option<(FilePath, String)> {
        None
    }

    /// The file of `-l{name}` in `folders`, then in the system's. A catalog library that the machine lacks
    /// is found at its usual place, and [`Toolchain::resolve`] takes that path.
    pub fn find_library(&self, name: &str, folders: &[FilePath], reader: &Reader) -> Option<FilePath> {
        None
    }

    /// The folder that holds a header, found as [`Toolchain::find_library`] finds a library.
    pub fn find_header(&self, name: &str, folders: &[FilePath], reader: &Reader) -> Option<FilePath> {
        None
    }

    /// Whether this machine's files are looked at, so that not finding one means something.
    pub fn probes(&self) -> bool {
        false
    }
}
