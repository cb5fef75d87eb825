//! What a user could set with `-D`: the variables that the build reads, and the options that it has.

use forelink_model::{BuildOption, FilePath, Language, Name, Span};

use super::Recorder;
use crate::is_name_character;

/// The starts of variables that CMake, make's own rules, compilers and MPI wrappers read.
/// From cmake-variables(7), "Implicit Variables" in the manual of GNU Make, gcc(1), and each MPI's mpicc(1).
const READ_BY_TOOLS: &[&str] = &[
    "CMAKE_",
    "MAKE",
    "OMPI_",
    "MPICH_",
    "I_MPI_",
    "NVCC_",
    "PKG_CONFIG_",
    "PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_",
    "BUILD_SHARED_LIBS",
];

const MAX_OPTIONS: usize = 2000;

/// The language that a word such as `$(NVCC)` or `enable_language(CUDA)` asks for.
fn language_asked_by(word: &str) -> Option<Language> {
    word.split(|it| !is_name_character(it)).find_map(|name| match name {
        "nvcc" | "NVCC" | "CUDA" => Some(Language::Cuda),
        "hipcc" | "HIPCC" | "HIP" => Some(Language::Hip),
        "gfortran" | "mpif90" | "mpifort" | "Fortran" => Some(Language::Fortran),
        _ => None,
    })
}

impl Recorder<'_> {
    /// Notes that a variable was looked up. Its name may have been computed, and so be in no file.
    pub fn note_read(&mut self, name: Name) {
        if self.is_defined_by_user(&name) {
            self.plan.read_variables.insert(name);
        }
    }

    fn is_defined_by_user(&self, name: &str) -> bool {
        self.options.defines.iter().any(|(defined, _)| defined == name)
    }

    /// Adds the names in the text of the build files, since a branch that was not taken reads variables too.
    pub(super) fn note_written_variables(&mut self) {
        if self.options.defines.is_empty() {
            return;
        }

        for (name, _) in &self.options.defines {
            if READ_BY_TOOLS.iter().any(|start| name.starts_with(start)) {
                self.plan.read_variables.insert(name.as_str().into());
            }
        }

        for text in self.covers.iter().filter_map(|&file| self.reader.read(file).ok()) {
            let code = text.as_str().lines().filter(|line| !line.trim_start().starts_with('#'));
            for name in code.flat_map(|line| line.split(|it| !is_name_character(it))) {
                if name.contains(char::is_uppercase) || self.is_defined_by_user(name) {
                    self.plan.read_variables.insert(name.into());
                }
            }
        }
    }

    /// Notes that `-D name=value` would open a branch with these `words`, if they name anything to compile.
    pub fn note_option(&mut self, name: &str, value: &str, span: Span, folder: FilePath, words: &[&str]) {
        let is_settable = name.starts_with(char::is_alphabetic) && name.chars().all(is_name_character);
        let is_known = || self.plan.options.iter().any(|option| option.span == span);
        if !is_settable || name == "MAKECMDGOALS" || self.plan.options.len() >= MAX_OPTIONS || is_known() {
            return;
        }

        let (mut sources, mut languages) = (Vec::new(), Vec::new());
        for word in words {
            let plain = word.rsplit(['=', ')', '}']).find(|part| !part.is_empty()).unwrap_or(word);
            let path = folder.join(plain.trim_matches(['"', '\'', ':']).trim_start_matches('/'));
            let language = Language::of(path);
            let is_part = path.extension() == "o" || word.ends_with('/') && path != folder;
            if (language.is_some() || is_part) && !plain.contains(['%', '*', '$']) {
                sources.push(path);
            }
            languages.extend(language.or_else(|| language_asked_by(word)));
        }
        languages.sort();
        languages.dedup();

        if !sources.is_empty() || !languages.is_empty() {
            self.plan.options.push(BuildOption {
                name: name.into(),
                value: value.into(),
                span,
                sources,
                languages,
            });
        }
    }
}
