//! The macros that compilers define unasked.

use forelink_model::{Language, Name, SourceConfig, Vendor, Version};

use crate::Toolchain;
use crate::machine::{CATALOG_CUDA, CATALOG_GCC};

const PLATFORM: &str = "__linux__ __linux __gnu_linux__ __unix__ __unix __ELF__";
const PROCESSOR: &str = if cfg!(target_arch = "aarch64") {
    "__aarch64__"
} else {
    "__x86_64__ __x86_64 __amd64__ __amd64 __SSE__ __SSE2__"
};
const SIZES: &str = "__LP64__ _LP64 __CHAR_BIT__=8 __SIZEOF_SHORT__=2 __SIZEOF_INT__=4 __SIZEOF_LONG__=8 __SIZEOF_LONG_LONG__=8 \
    __SIZEOF_POINTER__=8 __SIZEOF_SIZE_T__=8 __SIZEOF_FLOAT__=4 __SIZEOF_DOUBLE__=8 __SIZEOF_LONG_DOUBLE__=16 \
    __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __BYTE_ORDER__=1234";
const C_FAMILY: &str = "__STDC__ __STDC_HOSTED__ __SIZEOF_INT128__=16 __INT_MAX__=2147483647 \
    __LONG_MAX__=9223372036854775807L __SIZE_TYPE__=unsigned\tlong __PTRDIFF_TYPE__=long";
const CXX: &str = "_GNU_SOURCE __EXCEPTIONS __GXX_RTTI __cpp_exceptions=199711L __cpp_rtti=199711L";

#[derive(Default)]
struct Macros(Vec<Name>);

impl Macros {
    /// Definitions are parted by spaces, and a tab stands for a space within one.
    fn add(&mut self, definitions: &str) {
        self.0.extend(
            definitions
                .split(' ')
                .filter(|text| !text.is_empty())
                .map(|text| Name::from(&text.replace('\t', " "))),
        );
    }

    fn add_if(&mut self, condition: bool, definitions: &str) {
        self.add(if condition { definitions } else { "" });
    }

    fn add_gnu(&mut self, Version { major, minor }: Version, is_cxx: bool) {
        self.add(&format!("__GNUC__={major} __GNUC_MINOR__={minor} __GNUC_PATCHLEVEL__=0"));
        self.add_if(is_cxx, &format!("__GNUG__={major}"));
    }
}

impl Toolchain {
    /// The macros that the compiler defines unasked, each as it would follow `-D`. For CUDA they are those
    /// of the host pass, so `__CUDA_ARCH__` is not among them.
    pub fn predefined_macros(&self, config: &SourceConfig) -> Vec<Name> {
        let mut macros = Macros::default();
        macros.add(SIZES);
        let is_gnu = matches!(config.vendor, Vendor::Gnu | Vendor::Nvcc);
        let gcc = config.compiler_version.filter(|_| is_gnu).or(self.gcc_version()).unwrap_or(CATALOG_GCC);
        if config.language == Language::Fortran {
            add_fortran(&mut macros, config, gcc);
        } else {
            add_c_family(&mut macros, config, gcc);
        }

        if config.language == Language::Cuda {
            let Version { major, minor } =
                config.cuda.version.or(self.default_toolkit().version).unwrap_or(CATALOG_CUDA);
            macros.add(&format!(
                "__CUDACC__ __CUDACC_VER_MAJOR__={major} __CUDACC_VER_MINOR__={minor} __CUDACC_VER_BUILD__=0"
            ));
            macros.add_if(config.vendor == Vendor::Nvcc, "__NVCC__");
            macros.add_if(config.vendor == Vendor::Llvm, "__CUDA__");
            macros.add_if(config.cuda.rdc, "__CUDACC_RDC__");
            macros.add_if(config.cuda.per_thread_stream, "CUDA_API_PER_THREAD_DEFAULT_STREAM");
        }

        macros.add_if(
            config.vendor == Vendor::NvHpc,
            "__NVCOMPILER __NVCOMPILER_MAJOR__=25 __NVCOMPILER_MINOR__=1 __PGI __PGIC__=25",
        );
        macros.add_if(config.vendor == Vendor::Intel, "__INTEL_COMPILER=2021");
        macros.add_if(config.openmp, "_OPENMP=201511");
        macros.add_if(config.openacc, "_OPENACC=201711");
        macros.add_if(config.optimisation > 0, "__OPTIMIZE__");
        macros.0
    }
}

fn add_fortran(macros: &mut Macros, config: &SourceConfig, gcc: Version) {
    match config.vendor {
        // gfortran names neither the system nor the processor.
        Vendor::Gnu => {
            macros.add("__GFORTRAN__ _LANGUAGE_FORTRAN");
            return macros.add_gnu(gcc, false);
        }
        Vendor::Llvm => macros.add("__flang__ __flang_major__=19"),
        Vendor::Cray => macros.add("_CRAYFTN"),
        Vendor::Ibm => macros.add("__ibmxl__"),
        _ => {}
    }
    macros.add(PLATFORM);
    macros.add(PROCESSOR);
    macros.add_if(config.fortran.cuda_fortran, "_CUDA");
}

fn add_c_family(macros: &mut Macros, config: &SourceConfig, gcc: Version) {
    let is_cxx = config.language != Language::C;
    let standard = config.standard.map_or("gnu", |standard| standard.as_str());
    let year = standard.trim_start_matches(|c: char| !c.is_ascii_digit());
    [PLATFORM, PROCESSOR, C_FAMILY].into_iter().for_each(|list| macros.add(list));
    macros.add(if standard.starts_with("gnu") { "linux unix" } else { "__STRICT_ANSI__" });
    if is_cxx {
        let value = match if standard.contains("++") { year } else { "" } {
            "98" | "03" => 199_711,
            "11" | "0x" => 201_103,
            "14" | "1y" => 201_402,
            "20" | "2a" => 202_002,
            "23" | "2b" | "26" | "2c" => 202_302,
            "" if gcc.major < 6 => 199_711,
            "" if gcc.major < 11 => 201_402,
            _ => 201_703,
        };
        macros.add(&format!("__cplusplus={value}L {CXX}"));
    } else {
        macros.add(match year {
            "89" | "90" => "",
            "99" | "9x" => "__STDC_VERSION__=199901L",
            "11" | "1x" => "__STDC_VERSION__=201112L",
            "23" | "2x" => "__STDC_VERSION__=202311L",
            _ => "__STDC_VERSION__=201710L",
        });
    }

    if matches!(config.vendor, Vendor::Llvm | Vendor::Cray) {
        let major = config.compiler_version.map_or(17, |version| version.major);
        macros.add(&format!("__clang__ __llvm__ __clang_major__={major} __clang_minor__=0"));
        macros.add_gnu(Version::new(4, 2), is_cxx);
    } else {
        macros.add_gnu(gcc, is_cxx);
    }
    macros.add(if config.fast_math { "__FAST_MATH__" } else { "__STDC_IEC_559__" });
    macros.add_if(config.pic, "__PIC__=2 __pic__=2");
}
