//! How the exported functions are called.

use std::collections::{BTreeMap, BTreeSet};

use crate::dump::{Function, Unit};
use crate::symbols::Exports;
use crate::types::tidy;

/// The lists whose functions get no prototype, since they come with Fortran interfaces of their own
/// or are not called from Fortran.
const WITHOUT_PROTOTYPES: [&str; 12] = [
    "mkl",
    "scalapack",
    "lapacke",
    "hdf5",
    "hdf5_hl",
    "nvidia-ml",
    "nvshmem_host",
    "quadmath",
    "fftw3l",
    "netcdf",
    "gomp",
    "openblas",
];

/// A type as C spells it, and its code.
type Typed = (String, String);

struct Prototype {
    /// The result, then the parameters with their names.
    items: Vec<(Typed, String)>,
    is_variadic: bool,
}

#[derive(Default)]
pub struct Prototypes(BTreeMap<String, Prototype>);

impl Prototypes {
    pub fn add(&mut self, unit: &Unit, exports: &Exports) {
        for (name, function) in
            unit.functions.iter().filter(|(name, function)| function.has_prototype && !name.starts_with('_'))
        {
            let Some(list) = exports
                .get(name)
                .and_then(|lists| lists.first())
                .filter(|list| !WITHOUT_PROTOTYPES.contains(&list.as_str()))
            else {
                continue;
            };
            let typed = |spelling: &str| (tidy(spelling), unit.scope.resolve(spelling).code);
            let parameters = function
                .parameters
                .iter()
                .map(|(ty, name)| (typed(ty), name.trim_start_matches('_').to_owned()));
            let items = [(typed(&function.result), String::new())].into_iter().chain(parameters).collect();
            let items = if matches!(list.as_str(), "blas" | "lapack") {
                of_fortran(name, function, items)
            } else {
                Some(items)
            };
            if let Some(items) = items {
                self.0.entry(name.clone()).or_insert(Prototype { items, is_variadic: function.is_variadic });
            }
        }
    }

    /// The lines of the table of types, and each symbol's prototype in terms of their numbers.
    pub fn finish(self) -> (Vec<String>, BTreeMap<String, String>) {
        let types: BTreeSet<_> =
            self.0.values().flat_map(|prototype| &prototype.items).map(|(typed, _)| typed).collect();
        let numbers: BTreeMap<_, _> = types.iter().copied().zip(0..).collect();
        let text = |prototype: &Prototype| {
            let items = prototype
                .items
                .iter()
                .map(|(typed, name)| format!("{} {name}", numbers[typed]).trim_end().to_owned());
            items.chain(prototype.is_variadic.then(|| "...".to_owned())).collect::<Vec<_>>().join(",")
        };
        let signatures = self.0.iter().map(|(name, prototype)| (name.clone(), text(prototype))).collect();
        (types.iter().map(|(spelling, code)| format!("{spelling}\t{code}")).collect(), signatures)
    }
}

/// Mends the C headers' view of BLAS and LAPACK. They spell out hidden lengths, which the catalog's reader
/// adds. OpenBLAS's also gives subroutines an `int` result, and writes complex arguments as real ones.
fn of_fortran(
    name: &str,
    function: &Function,
    mut items: Vec<(Typed, String)>,
) -> Option<Vec<(Typed, String)>> {
    let is_openblas = function.parameters.iter().any(|(ty, _)| ty.starts_with("blasint"))
        || function.parameters.iter().all(|(_, name)| name.is_empty());
    let is_complex = ["c", "z", "ic", "iz", "sc", "dz"].iter().any(|start| name.starts_with(start));
    items.retain(|((spelling, _), _)| spelling != "size_t");
    for ((spelling, code), _) in &mut items {
        *spelling = spelling.replace("blasint", "int").replace("int32_t", "int");
        if is_openblas && is_complex && code.starts_with("*r") {
            (*spelling, *code) = ("void *".to_owned(), "*v".to_owned());
        }
    }
    let (result, _) = items.first_mut()?;
    if is_openblas && function.result == "int" && !name.starts_with(['i', 'l']) {
        *result = ("void".to_owned(), "v".to_owned());
    }
    // Libraries differ on how a complex result comes back.
    (!result.1.starts_with(['c', 'S', '?'])).then_some(items)
}
