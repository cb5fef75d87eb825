//! C, C++ and CUDA.

use forelink_model::{FilePath, Object, Reader, SourceConfig};
use forelink_toolchain::Toolchain;

pub use crate::preprocess::HeaderCache;

pub fn compile(
    source: FilePath,
    config: &SourceConfig,
    _toolchain: &Toolchain,
    _headers: &HeaderCache,
    _reader: &Reader,
) -> Object {
    Object::empty(source, config.language)
}

pub struct Fragment {}
