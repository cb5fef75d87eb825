//! Fortran, in two passes: each file on its own, then with the modules that it uses.

use std::sync::Arc;

use forelink_model::{FilePath, Language, Name, Object, Reader, SourceConfig};
use forelink_toolchain::Toolchain;

/// A file as the first pass leaves it.
pub struct Unit {
    pub source: FilePath,
    /// The module files that it writes, in lower case. A submodule is `parent@child`.
    pub defines: Vec<Name>,
    /// The module files that it reads, apart from its own and the intrinsic ones.
    pub uses: Vec<Name>,
}

/// What a module file holds. Its hash covers everything that a user of it can see.
#[derive(Hash)]
pub struct Module {
    pub name: Name,
}

pub struct Compiled {
    pub object: Object,
    pub modules: Vec<Arc<Module>>,
}

pub fn scan(source: FilePath, _config: &SourceConfig, _toolchain: &Toolchain, _reader: &Reader) -> Unit {
    Unit { source, defines: Vec::new(), uses: Vec::new() }
}

/// `modules` holds those of [`Unit::uses`] that some step of the plan writes.
pub fn resolve(
    unit: &Unit,
    _config: &SourceConfig,
    _toolchain: &Toolchain,
    _modules: &[Arc<Module>],
) -> Compiled {
    Compiled { object: Object::empty(unit.source, Language::Fortran), modules: Vec::new() }
}
