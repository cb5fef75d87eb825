//! Whose a name is, by the catalog alone: for explaining a message where there is no build to look at.

use crate::{Provider, Toolchain, catalog};

impl Toolchain {
    /// The library whose names are of this pattern. That does not show that it has this one.
    pub fn likely_owner(&self, symbol: &str) -> Option<Provider> {
        let mut libraries = catalog::libraries().iter();
        libraries
            .find(|known| known.is_offered && known.owns_by_pattern(symbol))
            .map(|known| self.provider(known))
    }

    pub fn owner_of_header(&self, header: &str) -> Option<Provider> {
        catalog::library_of_header(header).map(|known| self.provider(known))
    }

    /// Of an imported target such as `CUDA::cublas`.
    pub fn package_of_target(&self, target: &str) -> Option<&'static str> {
        let namespace = target.split_once("::")?.0;
        let mut pairs = catalog::libraries()
            .iter()
            .filter_map(|known| known.cmake.each().next().zip(known.cmake.each().nth(1)));
        pairs.find(|(_, own)| own.split("::").next() == Some(namespace)).map(|(package, _)| package)
    }

    /// Whether the toolkit has only a stub of it, because the real one comes with the driver.
    pub fn has_only_stub(&self, library: &str) -> bool {
        catalog::library(library).is_some_and(|known| known.has_stub)
    }
}
