//! What a variable is for, as far as its name tells.

use forelink_model::Name;
use forelink_toolchain::{LibraryRole, Toolchain};

/// The words by which Makefiles such as those of CloverLeaf, LAPACK and Quantum ESPRESSO tell compilers apart.
const COMPILERS: [&str; 14] = [
    "GNU", "GCC", "GFORTRAN", "INTEL", "IFORT", "IFX", "PGI", "NVHPC", "CRAY", "XL", "XLF", "CLANG", "FLANG",
    "LLVM",
];

fn parts(variable: Name) -> Vec<String> {
    variable.to_ascii_uppercase().split(['_', '.', '-']).map(str::to_owned).collect()
}

/// `FLAGS_GNU`.
pub(super) fn is_for_one_compiler(variable: Name) -> bool {
    parts(variable).iter().any(|part| COMPILERS.contains(&part.as_str()))
}

/// Whether a variable is for the package of `library`: `CUDA_LIBS` for `cublas`, `FFTWLIB` for `fftw3f`.
pub(super) fn is_for_package_of(variable: Name, library: &str, toolchain: &Toolchain) -> bool {
    let name = variable.to_ascii_uppercase();
    if !["LIB", "LD", "LINK"].iter().any(|word| name.contains(word))
        || name.contains("PATH")
        || name.contains("DIR")
    {
        return false;
    }

    let library = library.to_ascii_uppercase();
    let role = toolchain.provider_named(&library.to_ascii_lowercase()).map(|provider| provider.role);
    let synonyms: &[&str] = match role {
        Some(LibraryRole::Gpu | LibraryRole::CudaRuntime) => &["CUDA", "CU", "GPU", "NV", "NVCC"],
        _ if library.ends_with("BLAS") || library == "LAPACK" => &["BLAS", "LAPACK", "LINALG"],
        _ => &[],
    };

    parts(variable).iter().any(|part| {
        let stem = ["LIBRARIES", "LIBS", "LIB", "LDFLAGS"]
            .iter()
            .find_map(|end| part.strip_suffix(end))
            .unwrap_or(part);
        synonyms.contains(&stem) || stem.len() >= 3 && library.starts_with(stem)
    })
}
