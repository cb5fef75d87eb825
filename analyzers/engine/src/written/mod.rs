//! The text of a file as it is written: its language, its strings, and what its inactive branches define.

mod inactive;
mod quoting;

use forelink_model::{FilePath, Language};
pub(crate) use inactive::inactive_definition;
pub(crate) use quoting::Quoting;

const C_HEADERS: [&str; 7] = ["h", "hh", "hpp", "hxx", "cuh", "inl", "tpp"];
const FORTRAN_INCLUDES: [&str; 3] = ["fh", "fi", "inc"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Also C++, CUDA and HIP.
    C,
    Fortran,
    /// A build file or a script, whose comments start with `#`.
    Build,
}

impl Syntax {
    /// Whether its name is that of a source, a header or a Fortran include file.
    pub fn may_be_source(file: FilePath) -> bool {
        let mut suffixes = C_HEADERS.iter().chain(&FORTRAN_INCLUDES);
        Language::of(file).is_some() || suffixes.any(|suffix| suffix.eq_ignore_ascii_case(file.extension()))
    }

    /// Both languages include `.h` files, and both and Make `.inc` files, so the content decides those.
    pub fn of(file: FilePath, content: &str) -> Self {
        let extension = file.extension().to_ascii_lowercase();
        let is_make_include =
            || file.stem().to_ascii_lowercase().starts_with("make") || content.contains("$(");
        match Language::of(file) {
            Some(Language::Fortran) => Self::Fortran,
            Some(_) => Self::C,
            None if C_HEADERS.contains(&extension.as_str()) => {
                if content.contains(';') || has_only_directives(content) { Self::C } else { Self::Fortran }
            }
            None if FORTRAN_INCLUDES.contains(&extension.as_str()) && !is_make_include() => {
                if content.contains(";\n") { Self::C } else { Self::Fortran }
            }
            None => Self::Build,
        }
    }
}

/// Such a header means the same to the preprocessor of either language.
fn has_only_directives(content: &str) -> bool {
    let joined = content.replace("\\\n", "");
    joined
        .lines()
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with(['#', '/', '*']) || line.ends_with("*/"))
}
