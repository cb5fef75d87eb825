//! CUDA toolkits: the one that a command means, and its version.

use forelink_model::{Environment, FilePath, Version};

use super::{Machine, Place, defined_number};
use crate::Toolchain;
use crate::names::last_mention;

/// The toolkit that the catalog was made from.
pub const CATALOG_CUDA: Version = Version::new(12, 9);

const USUAL_PREFIX: &str = "/usr/local/cuda";
const TARGET: &str =
    if cfg!(target_arch = "aarch64") { "targets/sbsa-linux" } else { "targets/x86_64-linux" };
const PACKAGES: [&str; 3] = ["cudatoolkit", "cuda-toolkit", "cuda"];
/// `CUDART_VERSION` follows the licence and the introduction.
const HEADER_START_BYTES: u64 = 64 << 10;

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

#[derive(Clone, Copy, Debug)]
pub struct Toolkit {
    pub prefix: FilePath,
    /// `None` where neither files, names nor the user tell it.
    pub version: Option<Version>,
    pub include_folder: FilePath,
    pub library_folder: FilePath,
    pub is_installed: bool,
}

impl Machine {
    /// The version of the toolkit whose headers a folder holds.
    pub fn cuda_of_headers(&self, folder: FilePath) -> Option<Version> {
        self.toolkits.get(folder, || {
            let header = self.disk.read_start(folder.join("cuda_runtime_api.h"), HEADER_START_BYTES)?;
            let number =
                u16::try_from(defined_number(&String::from_utf8_lossy(&header), "CUDART_VERSION")?).ok()?;
            Some(Version::new(number / 1000, number % 1000 / 10))
        })
    }

    fn installed_toolkit(&self, prefix: FilePath) -> Option<Toolkit> {
        let roots = [prefix, prefix.join(TARGET)];
        let headers =
            |root: FilePath| Some((root.join("include"), self.cuda_of_headers(root.join("include"))?));
        let (include_folder, version) = roots.into_iter().find_map(headers)?;
        let multiarch = prefix.join("lib").join(super::MULTIARCH);
        let folders = [prefix.join("lib64"), prefix.join(TARGET).join("lib"), multiarch, prefix.join("lib")];
        let library_folder = folders.into_iter().find(|folder| self.is_file(folder.join("libcudart.so")))?;
        Some(Toolkit { prefix, version: Some(version), include_folder, library_folder, is_installed: true })
    }

    fn toolkit_of_nvcc(&self, nvcc: FilePath) -> Option<Toolkit> {
        let prefixes = [nvcc.parent().parent(), self.real_path(nvcc).parent().parent()];
        prefixes.into_iter().find_map(|prefix| self.installed_toolkit(prefix))
    }

    /// The toolkit of PATH's nvcc, of the usual variables or of the usual place.
    pub fn default_toolkit(&self) -> Toolkit {
        let nvccs = self.folders_of("PATH").map(|bin| bin.join("nvcc")).filter(|nvcc| self.is_file(*nvcc));
        let named = ["CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"]
            .into_iter()
            .filter_map(|name| self.variable(name));
        let prefixes = named.chain([USUAL_PREFIX, "/opt/cuda"]).map(FilePath::new);
        let mut installed = nvccs
            .filter_map(|nvcc| self.toolkit_of_nvcc(nvcc))
            .chain(prefixes.filter_map(|prefix| self.installed_toolkit(prefix)));
        installed.next().unwrap_or_else(|| stand_in(FilePath::new(USUAL_PREFIX), None))
    }
}

fn stand_in(prefix: FilePath, version: Option<Version>) -> Toolkit {
    let (include_folder, library_folder) = (prefix.join("include"), prefix.join("lib64"));
    Toolkit { prefix, version, include_folder, library_folder, is_installed: false }
}

/// `Some` where a path or module is a toolkit's, with the version that it names.
pub fn named_toolkit(name: &str) -> Option<Option<Version>> {
    let version = last_mention(name, PACKAGES.into_iter())?.version;
    // Some sites name the module after the HPC SDK that holds the toolkit: cudatoolkit/23.9_12.2.
    Some(version.filter(|version| (3..20).contains(&version.major)))
}

impl Toolchain {
    /// The toolkit that a bare `nvcc` or `find_package(CUDAToolkit)` means there.
    pub fn cuda_toolkit(&self, place: Place) -> CudaToolkit {
        let Toolkit { prefix, version, include_folder, library_folder, is_installed } =
            self.toolkit_in(place);
        let version = version.unwrap_or(CATALOG_CUDA);
        CudaToolkit { prefix, version, include_folder, library_folder, is_stand_in: !is_installed }
    }

    pub(crate) fn toolkit_in(&self, place: Place) -> Toolkit {
        let added = self.machine.path_folders(place).into_iter().filter(|bin| bin.added_at.is_some());
        let mut holders = added.filter(|bin| {
            let nvcc = bin.folder.join("nvcc");
            self.machine.is_file(nvcc)
                || (!self.exists(bin.folder, place)
                    && named_toolkit(super::beyond(bin.folder, place.folder)).is_some())
        });
        match holders.next() {
            Some(bin) => self.toolkit_at(bin.folder.join("nvcc")),
            None => self.as_told(
                self.toolkit_of_modules(place.environment).unwrap_or_else(|| self.default_toolkit()),
            ),
        }
    }

    pub(crate) fn toolkit_at(&self, nvcc: FilePath) -> Toolkit {
        let named = || stand_in(nvcc.parent().parent(), named_toolkit(nvcc.as_str()).flatten());
        self.as_told(self.machine.toolkit_of_nvcc(nvcc).unwrap_or_else(named))
    }

    pub(crate) fn default_toolkit(&self) -> Toolkit {
        *self.default_toolkit.get_or_init(|| self.as_told(self.machine.default_toolkit()))
    }

    /// The version of the toolkit whose headers these `-I` folders lead to, where they name one.
    pub(crate) fn cuda_of_folders(&self, folders: &[FilePath], base: FilePath) -> Option<Version> {
        let mut likely = folders.iter().filter(|folder| folder.file_name() == "include");
        let named = |folder: FilePath| named_toolkit(super::beyond(folder, base)).flatten();
        self.options.cuda_version.or_else(|| {
            likely.find_map(|folder| self.machine.cuda_of_headers(*folder).or_else(|| named(*folder)))
        })
    }

    fn toolkit_of_modules(&self, environment: &Environment) -> Option<Toolkit> {
        let version =
            self.machine.foreign_modules(environment).find_map(|module| named_toolkit(module.as_str()))?;
        let installed = Some(self.default_toolkit())
            .filter(|installed| version.is_some() && installed.version == version);
        let prefix =
            version.map_or_else(|| USUAL_PREFIX.to_owned(), |version| format!("{USUAL_PREFIX}-{version}"));
        Some(installed.unwrap_or_else(|| stand_in(FilePath::new(&prefix), version)))
    }

    /// Whether the user asks about another major release than the installed one, whose libraries then
    /// say nothing about what links.
    pub(crate) fn judges_other_cuda(&self) -> bool {
        let installed = || self.machine.default_toolkit().version.map(|version| version.major);
        self.options.cuda_version.is_some_and(|told| installed() != Some(told.major))
    }

    fn as_told(&self, toolkit: Toolkit) -> Toolkit {
        Toolkit { version: self.options.cuda_version.or(toolkit.version), ..toolkit }
    }
}
