//! What the libraries export.

use std::collections::BTreeMap;

use crate::packages::{CUOBJDUMP, Library, Packages};
use crate::{Result, run};

/// Each symbol, with the lists that hold it.
pub type Exports = BTreeMap<String, Vec<String>>;

pub fn read(packages: &Packages) -> Result<Exports> {
    let mut exports = Exports::new();
    for library in packages.libraries() {
        let names = if library.device { device_names(&library)? } else { host_names(&library)? };
        for name in names.into_iter().filter(|name| is_kept(name, &library)) {
            let lists = exports.entry(name).or_default();
            if lists.is_empty() || !(library.only_new || lists.contains(&library.list)) {
                lists.push(library.list.clone());
            }
        }
    }
    Ok(exports)
}

fn is_kept(name: &str, library: &Library) -> bool {
    let has_one_underscore = name.ends_with('_') && !name.ends_with("__");
    let is_public = match library.list.as_str() {
        // The other spellings, and the Fortran 2008 forms, go by pattern.
        "mpi_fortran" => has_one_underscore && !name.contains("_f08") && !name.starts_with("mpi_sizeof_"),
        "mpi" => name.contains(char::is_lowercase) || name.contains("_FN") || name.starts_with("MPI_F_"),
        "blas" => has_one_underscore && !name.ends_with("sub_") && !name.starts_with("cblas"),
        "lapack" | "scalapack" | "blacs" if name.ends_with('_') => has_one_underscore,
        "lapack" => false,
        // Its 64-bit forms, and FFTW's interface, go by pattern.
        "mkl" => has_one_underscore && !name.ends_with("_64_") && !name.contains("fftw"),
        "ifport" => has_one_underscore && !name.contains(char::is_uppercase),
        // HDF5's own functions have an underscore after their package's letters.
        "hdf5" => {
            name.ends_with("_g")
                || name
                    .trim_start_matches(|c: char| !c.is_lowercase() && c != '_')
                    .starts_with(char::is_lowercase)
        }
        _ => true,
    };
    is_public && library.keeps(name)
}

fn host_names(library: &Library) -> Result<Vec<String>> {
    let table = if library.file.ends_with(".a") { "--extern-only" } else { "--dynamic" };
    let listing = run("nm", &[table, "--defined-only", "--with-symbol-versions", &library.file], "")?;
    let name = |line: &str| {
        let [_, kind, symbol] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let (name, version) = symbol.split_once('@').unwrap_or((symbol, "@"));
        // Only a default version, marked `@@`, serves a new link.
        (kind != "A" && version.starts_with('@') && !version.contains("PRIVATE")).then(|| name.to_owned())
    };
    Ok(listing.lines().filter_map(name).collect())
}

fn device_names(library: &Library) -> Result<Vec<String>> {
    let listing = run(CUOBJDUMP, &["-symbols", &library.file], "")?;
    let name = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "STB_GLOBAL" | "STB_WEAK", _, name] => Some(name.to_owned()),
        _ => None,
    };
    Ok(listing.lines().filter_map(name).collect())
}
