//! The headers of the toolchain and of the catalog's libraries, which are never parsed.

use std::sync::LazyLock;

use forelink_model::{
    Certainty, FilePath, Language, MacroFlag, Mangling, MpiFamily, MpiSign, Name, SourceConfig, Symbol, Type,
    Version,
};

use crate::header_facts::{HEADERS, Unlisted};
use crate::knowledge::{GPUS, Words, macro_text};
use crate::machine::{CATALOG_CUDA, is_local};
use crate::{Toolchain, catalog};

/// The bits after those of the catalog's headers.
const UNLISTED: usize = 255;
const LIBRARY: usize = 254;
/// The first of the data file's unlisted headers. The others count down from it.
const FIRST_UNLISTED: usize = 253;

/// Every NVSHMEM call in device code reads this, whichever version's header inlines it.
const NVSHMEM_STATE: &str = "nvshmemi_device_state_d";

/// A set of the catalog's headers. Join the sets of a unit's includes with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Headers([u64; 4]);

impl std::ops::BitOr for Headers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl std::ops::BitOrAssign for Headers {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// The sets that every look-up needs.
struct Landmarks {
    cxx: Headers,
    cuda: Headers,
    mpi: Headers,
    /// Open MPI's own `mpi.h`. The catalog's plain one is MPICH's.
    open_mpi: Headers,
    nvshmem: Headers,
}

static LANDMARKS: LazyLock<Landmarks> = LazyLock::new(|| Landmarks {
    cxx: Headers::all(HEADERS.under_cxx) | Headers::bit(UNLISTED),
    cuda: Headers::all(HEADERS.under_cuda) | Headers::bit(UNLISTED),
    mpi: Headers::of("mpi.h"),
    open_mpi: Headers::of("openmpi/mpi.h"),
    nvshmem: Headers::of("nvshmem.h nvshmemx.h"),
});

impl Headers {
    /// Whether the catalog lists all of their C names. It is false with the C++ library, Thrust and the like.
    pub fn are_listed(self) -> bool {
        !self.meets(Self::bit(UNLISTED))
    }

    /// Whether one belongs to a library such as MPI or cuBLAS, and not to the language or the system.
    pub fn has_library(self) -> bool {
        self.meets(Self::bit(LIBRARY))
    }

    fn bit(bit: usize) -> Self {
        Self(std::array::from_fn(|index| u64::from(bit / 64 == index) << (bit % 64)))
    }

    fn of(names: &str) -> Self {
        names
            .split(' ')
            .filter_map(catalog::header_bit)
            .map(Self::bit)
            .fold(Self::default(), |all, bit| all | bit)
    }

    fn all(names: Words) -> Self {
        names.each().fold(Self::default(), |all, name| all | Self::of(name))
    }

    fn unlisted(self) -> impl Iterator<Item = &'static Unlisted> {
        let all = if self.has_library() && !self.are_listed() { HEADERS.unlisted.as_slice() } else { &[] };
        let bits = (0..=FIRST_UNLISTED).rev();
        all.iter().zip(bits).filter(move |(_, bit)| self.meets(Self::bit(*bit))).map(|(header, _)| header)
    }

    fn meets(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// The meanings of a name, under the MPI that `config` leads to.
    fn meanings(
        mut self,
        name: &str,
        config: &SourceConfig,
    ) -> impl Iterator<Item = (&'static str, catalog::Fields)> {
        let family = config.mpi.as_ref().and_then(|mpi| mpi.family);
        if self.meets(LANDMARKS.mpi)
            && (family == Some(MpiFamily::OpenMpi) || (family.is_none() && name.starts_with("MPICH")))
        {
            self = Self(std::array::from_fn(|index| self.0[index] & !LANDMARKS.mpi.0[index]))
                | LANDMARKS.open_mpi;
        }
        catalog::declarations(name)
            .filter(move |(set, ..)| self.meets(Self(*set)))
            .map(|(_, kind, fields)| (kind, fields))
    }
}

/// What including `<iostream>` refers to. From GCC 13 on, the library initialises the streams itself.
pub fn streams_start(config: &SourceConfig) -> Option<Symbol> {
    let is_left_to_includer = config.compiler_version.is_none_or(|version| version.major < 13);
    is_left_to_includer.then(|| Symbol::plain("_ZNSt8ios_base4InitC1Ev"))
}

/// What an identifier means in the catalog's headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declared {
    /// Also a macro that renames one, as `cublasCreate` does.
    Function(LibraryFunction),
    /// Using it refers to data with C linkage: `stderr`, or `MPI_COMM_WORLD` under Open MPI.
    Variable { symbol: Name },
    /// A typedef. Ask for a tag as `struct timeval`.
    Type {
        ty: Type,
        /// The type behind it as a demangler spells it: `unsigned long`, `CUstream_st*`.
        canonical: Name,
    },
    /// An enumerator or macro that refers to nothing.
    Constant(Option<i64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LibraryFunction {
    /// The symbol, with C linkage, that host code refers to, after renames. Its prototype is
    /// [`Toolchain::prototype`]. `None` where the header holds the body, or only device code may call it.
    pub host: Option<Name>,
    pub device: DeviceSupport,
}

/// What a call in device code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceSupport {
    /// Nothing: it is built in, in the header, or not callable there.
    Builtin,
    /// This symbol, from a library's relocatable device code.
    Library(Symbol),
    /// This symbol of the device runtime.
    Runtime(Symbol),
    /// The same, but without RDC it compiles to a stub.
    StubbedRuntime(Symbol),
}

impl Toolchain {
    /// What the compiler includes unasked: the CUDA runtime and parts of libc in a `.cu` file.
    pub fn implicit_headers(&self, config: &SourceConfig) -> Headers {
        if config.language == Language::Cuda { LANDMARKS.cuda } else { Headers::default() }
    }

    /// The catalog's entry for what an `#include` names: `stdio.h`, `vector`, `thrust/sort.h`, `mpi.h`.
    /// It is used where the search finds no file, or one for which [`Toolchain::is_installed`] holds.
    pub fn header(&self, name: &str) -> Option<Headers> {
        let usual = HEADERS.other_names.iter().find(|(_, others)| others.has(name));
        let name = usual.map_or(name, |(usual, _)| usual.as_str());

        let (library, unlisted) = (Headers::bit(LIBRARY), Headers::bit(UNLISTED));
        if let Some(position) = HEADERS.unlisted.iter().position(|header| header.starts.begin(name)) {
            let own =
                Headers::bit(FIRST_UNLISTED - position) | Headers::all(HEADERS.unlisted[position].includes);
            return Some(own | library | unlisted);
        }

        if let Some(bit) = catalog::header_bit(name) {
            let is_librarys = catalog::library_of_header(name).is_some();
            return Some(if is_librarys { Headers::bit(bit) | library } else { Headers::bit(bit) });
        }

        let of_c = name
            .strip_prefix('c')
            .filter(|rest| !rest.contains('.'))
            .and_then(|rest| catalog::header_bit(&format!("{rest}.h")));
        if let Some(bit) = of_c {
            return Some(
                Headers::bit(bit) | unlisted | Headers::of(if name == "cmath" { "stdlib.h" } else { "" }),
            );
        }

        if HEADERS.cxx.has(name) {
            let has_math = matches!(name, "complex" | "random" | "valarray" | "bits/stdc++.h");
            return Some(LANDMARKS.cxx | Headers::of(if has_math { "math.h string.h" } else { "" }));
        }
        if name == "mpi-ext.h" {
            return Some(library | unlisted);
        }

        if HEADERS.cuda_starts.begin(name) {
            return Some(
                LANDMARKS.cxx
                    | LANDMARKS.cuda
                    | library
                    | Headers::of(if name.starts_with("curand") { "curand.h" } else { "" }),
            );
        }
        (HEADERS.system_starts.begin(name) || name.ends_with("intrin.h"))
            .then(|| unlisted | Headers::of("sys/types.h"))
    }

    /// Whether a file that the include search found is the machine's, and not a file of `source`'s project.
    pub fn is_installed(&self, file: FilePath, source: FilePath) -> bool {
        // A toolkit or an MPI may lie beside the project, in its user's home.
        let is_packages =
            |folder| self.machine.cuda_of_headers(folder).is_some() || self.machine.mpi_in(folder).is_some();
        !is_local(file, source.parent())
            || file.ancestors().filter(|folder| folder.file_name() == "include").take(1).any(is_packages)
    }

    /// The replacement of a macro of these headers, for `#if` and `#ifdef`: a number, or else its own name.
    /// A macro that only decorates declarations is empty. Versions follow `config`.
    pub fn header_macro(&self, name: &str, headers: Headers, config: &SourceConfig) -> Option<Name> {
        let (kind, mut fields) =
            headers.meanings(name, config).find(|(kind, _)| matches!(*kind, "m" | "n" | "r" | "g"))?;
        let text = match kind {
            _ if config.language != Language::C && name == "__BEGIN_DECLS" => "extern \"C\" {",
            _ if config.language != Language::C && name == "__END_DECLS" => "}",
            "n" => fields.next().unwrap_or(""),
            _ => name,
        };
        Some(
            self.version_macro(name, config)
                .map_or_else(|| text.into(), |number| number.to_string().as_str().into()),
        )
    }

    /// Whether any header of the catalog has this name.
    pub fn is_in_some_header(&self, name: &str) -> bool {
        catalog::declarations(name).next().is_some()
    }

    /// The macros of these headers whose text matters, each as it would follow `-D`: versions, those with
    /// parameters that `#if` calls, and those that launch kernels. `name` is what the `#include` names.
    pub fn header_definitions(&self, name: &str, headers: Headers, config: &SourceConfig) -> Vec<String> {
        let is_defined = |definition: &&str| {
            let name = definition.split('(').next().unwrap_or("");
            catalog::declarations(name).any(|(set, ..)| headers.meets(Headers(set)))
        };

        let mut definitions: Vec<_> = HEADERS.version_tests.each().filter(is_defined).collect();
        for header in headers.unlisted() {
            definitions.extend(header.macros.each());
            if config.language.is_for_gpu() {
                definitions.extend(header.gpu_macros.each());
            }
        }
        let versions = HEADERS.thrust.version_macros(name, self.cuda_version(config));
        definitions.into_iter().map(macro_text).chain(versions).collect()
    }

    fn cuda_version(&self, config: &SourceConfig) -> Version {
        config.cuda.version.or_else(|| self.default_toolkit().version).unwrap_or(CATALOG_CUDA)
    }

    fn version_macro(&self, name: &str, config: &SourceConfig) -> Option<u32> {
        let mpi = || config.mpi.as_ref()?.version;
        let number = match name {
            "CUDA_VERSION" | "CUDART_VERSION" | "__CUDART_API_VERSION" => {
                let Version { major, minor } = self.cuda_version(config);
                return Some(u32::from(major) * 1000 + u32::from(minor) * 10);
            }
            "CUBLAS_VER_MAJOR" => self.cuda_version(config).major,
            "OMPI_MAJOR_VERSION" => mpi()?.major,
            "OMPI_MINOR_VERSION" => mpi()?.minor,
            // Few MPIs in use are whole for version 4, and code that asks must build with the others too.
            "MPI_VERSION" if mpi().is_none_or(|version| version.major < 4) => 3,
            _ => return None,
        };
        Some(number.into())
    }

    /// What these headers declare a name to be. Ask once the project's own declarations have no answer.
    pub fn declared(&self, name: &str, headers: Headers, config: &SourceConfig) -> Option<Declared> {
        let is_nvshmems =
            name.starts_with("nvshmem") && !name.ends_with("_t") && headers.meets(LANDMARKS.nvshmem);
        let function = |host: Option<Name>| {
            let host = host.filter(|_| !is_wrapped_for_cuda(name, config));
            Declared::Function(LibraryFunction { host, device: self.device_support(name, is_nvshmems) })
        };

        // A name that is both a macro and something else is that other thing.
        let meaning = headers.meanings(name, config).min_by_key(|(kind, _)| matches!(*kind, "m" | "n" | "g"));
        let Some((kind, mut fields)) = meaning else {
            let mut patterns = headers.unlisted().flat_map(|header| header.functions.each());
            if !name.ends_with("_t") && patterns.any(|pattern| catalog::fits(name, pattern)) {
                return Some(function(Some(name.into())));
            }
            return is_nvshmems.then(|| function(None));
        };
        Some(match kind {
            "f" => function(Some(name.into())),
            "r" => function(Some(self.renamed_under(name, fields.next()?, config))),
            "i" | "g" => function(None),
            "v" => Declared::Variable { symbol: fields.next().unwrap_or(name).into() },
            "t" => {
                Declared::Type { ty: catalog::decode_type(fields.next()?), canonical: fields.next()?.into() }
            }
            _ => Declared::Constant(
                self.version_macro(name, config).map(i64::from).or_else(|| fields.next()?.parse().ok()),
            ),
        })
    }

    /// The runtime's and the driver's suffixes come and go between toolkits, and the plain names stay exported.
    fn renamed_under(&self, name: &str, symbol: &str, config: &SourceConfig) -> Name {
        let is_versioned = name.starts_with("cu") && !name.starts_with("cublas") && symbol.starts_with(name);
        let is_plain_exported = || catalog::lists_of(name).next().is_some();
        if is_versioned && self.cuda_version(config).major != CATALOG_CUDA.major && is_plain_exported() {
            name
        } else {
            symbol
        }
        .into()
    }

    fn device_support(&self, name: &str, is_nvshmems: bool) -> DeviceSupport {
        if is_nvshmems {
            return DeviceSupport::Library(Symbol::plain(NVSHMEM_STATE));
        }

        let Some(call) = name.strip_prefix("cuda") else { return DeviceSupport::Builtin };
        // Only the device runtime from before CUDA 12 has it, under its plain name.
        if call == "DeviceSynchronize" {
            return DeviceSupport::Runtime(Symbol::plain(name));
        }

        let symbol = format!("__cudaCDP2{call}");
        match catalog::lists_of(&symbol).next() {
            Some(_) if HEADERS.stubbed.has(call.trim_end_matches("WithFlags")) => {
                DeviceSupport::StubbedRuntime(Symbol::plain(symbol.as_str()))
            }
            Some(_) => DeviceSupport::Runtime(Symbol::plain(symbol.as_str())),
            None => DeviceSupport::Builtin,
        }
    }

    /// What merely including `headers` refers to: Open MPI's C++ bindings, with `<iostream>`. `is_defined` tells which macros
    /// are defined at the `#include`.
    pub fn header_references(
        &self,
        headers: Headers,
        config: &SourceConfig,
        is_defined: &dyn Fn(&str) -> bool,
    ) -> Vec<(Symbol, Certainty)> {
        let is_included = matches!(config.language, Language::Cxx | Language::Cuda)
            && headers.meets(LANDMARKS.mpi)
            && !is_defined("OMPI_SKIP_MPICXX");
        let mpi = config.mpi.as_ref().filter(|mpi| is_included && mpi.family == Some(MpiFamily::OpenMpi));

        // Since version 2 the bindings are built only on request, as Debian's are. Version 5 has none.
        let is_built = |mpi| self.mpi_flags(mpi, Language::Cxx).libraries.contains(&"mpi_cxx".into());
        let Some(mpi) = mpi.filter(|mpi| is_built(mpi)) else { return Vec::new() };
        let is_packaged =
            mpi.sign == MpiSign::Suffix || mpi.prefix.is_some_and(|prefix| prefix.as_str() == "/usr");
        let certainty = match self.installed_wrapper(mpi, Language::Cxx) {
            Some(_) => Certainty::Certain,
            None if is_packaged || mpi.version.is_some_and(|version| version.major < 2) => Certainty::Maybe,
            None => return Vec::new(),
        };

        let constructor =
            Symbol { name: "MPI::Comm::Comm".into(), mangling: Mangling::Cxx(Some("()".into())) };
        let mut symbols = Vec::from_iter(streams_start(config));
        // nvcc's front end drops the inline methods that nothing uses.
        if config.language == Language::Cxx {
            symbols.splice(..0, [constructor, Symbol::plain("ompi_mpi_cxx_op_intercept")]);
        }
        symbols.into_iter().map(|symbol| (symbol, certainty)).collect()
    }

    /// The symbol that a header's macro makes of a name, where it is another: `cublasDgemm_v2`.
    pub fn renamed(&self, name: &str) -> Option<Name> {
        catalog::declarations(name).find(|(_, kind, _)| *kind == "r")?.2.next().map(Name::from)
    }
}

/// For NVIDIA's GPUs, HIP's headers hold inline functions that call CUDA, and its libraries may be headers too.
fn is_wrapped_for_cuda(name: &str, config: &SourceConfig) -> bool {
    let names_nvidia =
        |flag: &MacroFlag| matches!(flag, MacroFlag::Define(it) if GPUS.nvidia.macros.begin(it));
    name.starts_with("hip") && (config.language == Language::Cuda || config.macros.iter().any(names_nvidia))
}

#[cfg(test)]
mod tests {
    use forelink_model::Role;

    use super::*;
    use crate::testing::Bench;

    fn ask<T>(line: &str, header: &str, question: impl Fn(&Toolchain, Headers, &SourceConfig) -> T) -> T {
        let bench = Bench::bare();
        let step = bench.run(line).steps.remove(0);
        question(&bench.toolchain, bench.toolchain.header(header).unwrap(), &step.compile().unwrap().config)
    }

    fn declared(line: &str, header: &str, name: &str) -> Option<Declared> {
        ask(line, header, |toolchain, headers, config| toolchain.declared(name, headers, config))
    }

    #[test]
    fn a_name_means_what_the_included_header_makes_it() {
        let function = |header, name| match declared("nvcc -c a.cu", header, name) {
            Some(Declared::Function(function)) => {
                Some((function.host.map(|host| host.as_str()), function.device))
            }
            _ => None,
        };
        assert_eq!(
            function("cublas_v2.h", "cublasDgemm"),
            Some((Some("cublasDgemm_v2"), DeviceSupport::Builtin))
        );
        assert_eq!(function("cublas.h", "cublasDgemm"), Some((Some("cublasDgemm"), DeviceSupport::Builtin)));
        assert_eq!(function("nvtx3/nvToolsExt.h", "nvtxRangePushA"), Some((None, DeviceSupport::Builtin)));
        assert_eq!((function("stdio.h", "sqrt"), function("cmath", "sqrt").unwrap().0), (None, Some("sqrt")));
        assert!(matches!(function("nvshmem.h", "nvshmem_my_pe"), Some((Some(_), DeviceSupport::Library(_)))));
        assert!(matches!(
            function("cuda_runtime.h", "cudaMalloc"),
            Some((_, DeviceSupport::StubbedRuntime(_)))
        ));
        assert!(matches!(
            function("cuda_runtime.h", "cudaMemcpyAsync"),
            Some((_, DeviceSupport::Runtime(_)))
        ));
    }

    #[test]
    fn the_unlisted_headers_have_bits_of_their_own() {
        let lowest = FIRST_UNLISTED + 1 - HEADERS.unlisted.len();
        let listed = include_str!("../catalog/headers.tsv").lines().count();
        assert!(listed <= lowest);

        let mut included = HEADERS.unlisted.iter().flat_map(|header| header.includes.each());
        assert_eq!(included.find(|name| catalog::header_bit(name).is_none()), None);
    }

    #[test]
    fn mpis_header_follows_the_family() {
        let world = |line| declared(line, "mpi.h", "MPI_COMM_WORLD");
        assert_eq!(
            world("mpicc.openmpi -c a.c"),
            Some(Declared::Variable { symbol: "ompi_mpi_comm_world".into() })
        );
        assert_eq!(world("mpicc.mpich -c a.c"), Some(Declared::Constant(None)));
        let refers = |line, skips| {
            ask(line, "mpi.h", |toolchain, headers, config| {
                !toolchain.header_references(headers, config, &|_| skips).is_empty()
            })
        };
        assert!(refers("mpicxx.openmpi -c a.cpp", false) && !refers("mpicxx.openmpi -c a.cpp", true));
        assert!(
            !refers("mpicxx.mpich -c a.cpp", false) && !refers("/sw/openmpi-5.0/bin/mpicxx -c a.cpp", false)
        );
    }

    #[test]
    fn version_macros_follow_the_toolkit() {
        let version = ask("/sw/cuda-11.2/bin/nvcc -c a.cu", "cuda.h", |toolchain, headers, config| {
            toolchain.header_macro("CUDA_VERSION", headers, config)
        });
        assert_eq!(version.unwrap(), "11020");
    }

    #[test]
    fn prototypes_are_those_of_the_exported_symbols() {
        let prototype = |symbol| Bench::bare().toolchain.prototype(symbol).unwrap();
        assert_eq!(
            (prototype("cublasDgemm").parameters.len(), prototype("cublasDgemm_v2").parameters.len()),
            (13, 14)
        );
        assert_eq!(prototype("MPI_Barrier").signature.parameters[0].ty, Type::MpiHandle("MPI_Comm".into()));
        let dgemm = prototype("dgemm_").signature;
        assert_eq!(dgemm.parameters.iter().filter(|parameter| parameter.role != Role::Explicit).count(), 2);
        assert_eq!((&dgemm.result, &dgemm.parameters[5].ty), (&Type::Void, &Type::Real(8).pointer()));
    }
}
