//! C, C++ and CUDA.

use forelink_model::{FilePath, Object, Reader, SourceConfig};
use forelink_toolchain::Toolchain;

/// Each header's facts, once for each set of macro values that it reads. Entries check their own reads.
#[derive(Default)]
pub struct HeaderCache {}

pub fn compile(
    source: FilePath,
    config: &SourceConfig,
    _toolchain: &Toolchain,
    _headers: &HeaderCache,
    _reader: &Reader,
) -> Object {
    Object::empty(source, config.language)
}
