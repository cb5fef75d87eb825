//! Libraries that come in several forms or layers, of which a link must pick ones that fit.

use forelink_model::{MpiFamily, Name};

use super::Library;
use crate::ComplexResults;
use crate::catalog::{self, Known};

/// How one form of a library differs from its others. Each part is `None` where they do not differ in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LibraryVariant {
    /// The MPI that it calls.
    pub built_for: Option<MpiFamily>,
    pub integer_bytes: Option<u8>,
    pub complex_results: Option<ComplexResults>,
}

fn variant_of(known: &Known) -> LibraryVariant {
    let &Known { built_for, integer_bytes, complex_results, .. } = known;
    LibraryVariant { built_for, integer_bytes, complex_results }
}

impl Library {
    /// `None` for a library that the catalog does not know.
    pub fn role(&self) -> Option<crate::LibraryRole> {
        self.known.map(|known| known.role)
    }

    pub fn variant(&self) -> LibraryVariant {
        self.known.map(variant_of).unwrap_or_default()
    }

    /// The name of the same library in another form.
    pub fn other_form(&self, wanted: LibraryVariant) -> Option<Name> {
        let original = self.known?.original;
        let mut forms = catalog::libraries().iter().filter(|other| other.original == original);
        forms.find(|other| variant_of(other) == wanted).map(|other| other.name)
    }

    /// Whether the catalog has both in one package, as it has the layers of MKL.
    pub fn shares_package_with(&self, other: &Self) -> bool {
        let package = |library: &Self| library.known.and_then(|known| known.package.facts());
        package(self).zip(package(other)).is_some_and(|(ours, theirs)| std::ptr::eq(ours, theirs))
    }

    /// What it calls and does not bring. A link must name one library of each list.
    pub fn requirements(&self) -> impl Iterator<Item = &'static [&'static str]> + use<> {
        self.known.into_iter().flat_map(|known| &known.requires).map(|choices| &**choices)
    }
}

impl crate::Toolchain {
    /// As [`Library::variant`], by what follows `-l`.
    pub fn variant_named(&self, name: &str) -> LibraryVariant {
        catalog::library(name).map(variant_of).unwrap_or_default()
    }
}
