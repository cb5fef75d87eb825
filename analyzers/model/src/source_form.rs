//! Which of Fortran's two source forms a file has.

use crate::{FilePath, FortranConfig};

impl FortranConfig {
    pub fn is_fixed_form(&self, source: FilePath) -> bool {
        let by_suffix = || {
            ["f", "for", "ftn", "fpp", "f77"]
                .iter()
                .any(|suffix| source.extension().eq_ignore_ascii_case(suffix))
        };
        self.fixed_form.unwrap_or_else(by_suffix)
    }
}
