use forelink_model::{Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;
pub fn write(
    _build: &crate::Build,
    _remedy: &Remedy,
    _toolchain: &Toolchain,
    _reader: &Reader,
) -> Vec<Patch> {
    Vec::new()
}
