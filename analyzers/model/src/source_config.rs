//! The flags that decide what a source compiles to.

use crate::{FilePath, Language, Modes, Mpi, Name, Vendor, Version};

/// Everything about a compile step, apart from its source, that changes the object.
/// Objects are cached by it, so it holds no word's origin.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceConfig {
    pub language: Language,
    pub vendor: Vendor,
    /// As [`Driver::family`](crate::Driver::family), of the host compiler. Empty for the vendor's usual one.
    pub family: Name,
    /// Of the compiler or, for nvcc, of its host compiler.
    pub compiler_version: Option<Version>,
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroFlag>,
    /// The macros that an assumed branch of the build defines, or that one which was passed over would.
    pub assumed_macros: Vec<Name>,
    /// `-iquote`, `-I` and `-isystem`, in search order.
    pub include_folders: Vec<FilePath>,
    /// `-include`.
    pub forced_includes: Vec<FilePath>,
    /// Some flags are unknown, so any macro may be defined and any header found.
    pub has_unknown_flags: bool,
    /// The value of `-std=`.
    pub standard: Option<Name>,
    /// The number in `-O2`.
    pub optimisation: u8,
    pub fast_math: bool,
    pub openmp: bool,
    pub openacc: bool,
    pub pic: bool,
    /// Tentative definitions become common symbols.
    pub common: bool,
    pub function_sections: bool,
    pub lto: bool,
    pub hidden_visibility: bool,
    pub modes: Modes,
    /// The MPI whose `mpi.h` or `mpi.mod` the flags lead to.
    pub mpi: Option<Mpi>,
    pub cuda: CudaConfig,
    pub fortran: FortranConfig,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MacroFlag {
    /// What follows `-D`: `N`, `N=2` or `F(x)=x`.
    Define(Name),
    Undefine(Name),
}

/// The device side of a CUDA or HIP compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CudaConfig {
    /// The toolkit whose headers the source sees.
    pub version: Option<Version>,
    /// Relocatable device code, from nvcc's flags or the HPC compilers' default.
    pub rdc: bool,
    /// The values of `__CUDA_ARCH__`, such as 800, in rising order. For HIP they are those of
    /// [`GpuTarget::architecture`](crate::GpuTarget::architecture).
    pub architectures: Vec<u16>,
    /// `-G` or `--keep-device-functions`: device functions that no kernel reaches are compiled too.
    pub keeps_dead_code: bool,
    pub per_thread_stream: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FortranConfig {
    /// `None` leaves it to the suffix.
    pub fixed_form: Option<bool>,
    /// The last column of fixed form. `None` is 72, and 0 is no limit.
    pub fixed_width: Option<u16>,
    /// `None` leaves it to the suffix.
    pub preprocess: Option<bool>,
    pub cuda_fortran: bool,
    pub underscores: Underscores,
    pub name_case: NameCase,
    /// Intel's `-standard-semantics`, under which `_mp_` is `_MP_`.
    pub standard_module_names: bool,
    pub f2c: bool,
    pub default_integer_8: bool,
    pub default_real_8: bool,
    pub default_double_8: bool,
    /// `-freal-4-real-8` is `(4, 8)`.
    pub real_promotions: Vec<(u8, u8)>,
    pub integer_4_is_8: bool,
    /// Calls that disagree within a file are accepted: before gfortran 10, under its flags, by other vendors.
    pub allows_argument_mismatch: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Underscores {
    None,
    #[default]
    One,
    /// Two after a name that holds one.
    Second,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NameCase {
    #[default]
    Lower,
    Upper,
    AsWritten,
}

impl SourceConfig {
    /// A language's usual compiler with no flags.
    pub fn plain(language: Language) -> Self {
        Self {
            language,
            vendor: match language {
                Language::Cuda => Vendor::Nvcc,
                Language::Hip => Vendor::Llvm,
                _ => Vendor::Gnu,
            },
            family: Name::default(),
            compiler_version: None,
            macros: Vec::new(),
            assumed_macros: Vec::new(),
            include_folders: Vec::new(),
            forced_includes: Vec::new(),
            has_unknown_flags: false,
            standard: None,
            optimisation: 0,
            fast_math: false,
            openmp: false,
            openacc: false,
            pic: false,
            common: false,
            function_sections: false,
            lto: false,
            hidden_visibility: false,
            modes: Modes::default(),
            mpi: None,
            cuda: CudaConfig::default(),
            fortran: FortranConfig::default(),
        }
    }
}
