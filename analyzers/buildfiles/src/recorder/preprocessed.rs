//! Files that a preprocessor writes. A compile of one is a compile of its source, with the macros that it got.

use std::sync::Arc;

use forelink_model::{Compile, FilePath, Gap, Language, MacroFlag};

#[derive(Clone, Debug)]
pub(crate) struct Preprocessed {
    pub source: FilePath,
    pub macros: Vec<MacroFlag>,
    pub include_folders: Vec<FilePath>,
    /// For every other reader, the text is unknown.
    pub gap: Arc<Gap>,
}

impl Preprocessed {
    /// Turns a compile of the written file into one of the file that the author edits.
    pub(super) fn redirect(&self, compile: &mut Compile) {
        let written = std::mem::replace(&mut compile.source, self.source);
        let config = Arc::make_mut(&mut compile.config);
        config.macros.clone_from(&self.macros);
        config.include_folders.splice(0..0, self.include_folders.iter().copied().chain([written.parent()]));
        if config.language == Language::Fortran {
            config.fortran.preprocess = Some(true);
            config.fortran.fixed_form = Some(config.fortran.is_fixed_form(written));
        }
    }
}
