//! The macros that compilers define unasked.

use forelink_model::{GpuPlatform, Language, Name, SourceConfig, Vendor, Version};

use crate::Toolchain;
use crate::knowledge::{GPUS, Words, family_of, macro_text};
use crate::machine::{CATALOG_CUDA, CATALOG_GCC};

/// Each as it would follow `-D`. Of two definitions of one name, the first counts.
#[derive(Default)]
struct Macros(Vec<Name>);

impl Macros {
    fn add(&mut self, definition: &str) {
        let name = definition.split('=').next();
        if !self.0.iter().any(|known| known.split('=').next() == name) {
            self.0.push(definition.into());
        }
    }

    /// `blanks` are the texts that stand for `{major}` and its kin.
    fn add_all(&mut self, definitions: Words, blanks: &[(&str, String)]) {
        for definition in definitions.each() {
            if !definition.contains(['{', '~']) {
                self.add(definition);
                continue;
            }
            let filled =
                blanks.iter().fold(macro_text(definition), |text, (blank, value)| text.replace(blank, value));
            self.add(&filled);
        }
    }
}

fn version_blanks(version: Version) -> [(&'static str, String); 2] {
    [("{major}", version.major.to_string()), ("{minor}", version.minor.to_string())]
}

impl Toolchain {
    /// The macros that the compiler defines unasked, each as it would follow `-D`. For CUDA and HIP they are
    /// those of the host pass.
    pub fn predefined_macros(&self, config: &SourceConfig) -> Vec<Name> {
        let (family, gcc) = (family_of(config), self.gcc_version().unwrap_or(CATALOG_GCC));
        let usual = (family.name == "gcc").then_some(gcc);
        let config = &SourceConfig { compiler_version: config.compiler_version.or(usual), ..config.clone() };

        let mut blanks = version_blanks(family.version(config)).to_vec();
        blanks.extend([("{gcc-major}", gcc.major.to_string()), ("{gcc-minor}", gcc.minor.to_string())]);

        let mut macros = Macros::default();
        for facts in family.facts(config) {
            macros.add_all(facts.macros, &blanks);
        }
        if config.language != Language::Fortran {
            add_standard(&mut macros, config);
        }
        if config.language.is_for_gpu() {
            self.add_gpu(&mut macros, config);
        }
        macros.0
    }

    fn add_gpu(&self, macros: &mut Macros, config: &SourceConfig) {
        if config.language == Language::Hip {
            macros.add_all(GPUS.hip.macros, &[]);
            if config.cuda.rdc {
                macros.add_all(GPUS.hip.rdc_macros, &[]);
            }
            return;
        }

        let toolkit = config.cuda.version.or(self.default_toolkit().version).unwrap_or(CATALOG_CUDA);
        macros.add_all(GPUS.cuda.macros, &version_blanks(toolkit));
        if config.cuda.rdc {
            macros.add_all(GPUS.cuda.rdc_macros, &[]);
        }
        if config.cuda.per_thread_stream {
            macros.add("CUDA_API_PER_THREAD_DEFAULT_STREAM");
        }
        match config.vendor {
            Vendor::Nvcc => macros.add("__NVCC__"),
            Vendor::Llvm => macros.add("__CUDA__"),
            _ => {}
        }
    }

    /// What the pass for the GPU defines as well, for one of [`CudaConfig::architectures`](forelink_model::CudaConfig).
    pub fn device_macros(&self, config: &SourceConfig, architecture: u16) -> Vec<Name> {
        let mut macros = Macros::default();
        if config.language == Language::Hip {
            macros.add_all(
                GPUS.hip.device_macros,
                &[("{name}", GpuPlatform::Hip.architecture_name(architecture))],
            );
        } else {
            macros.add_all(GPUS.cuda.device_macros, &[("{number}", architecture.to_string())]);
        }
        macros.0
    }
}

fn add_standard(macros: &mut Macros, config: &SourceConfig) {
    let is_cxx = config.language != Language::C;
    let usual =
        family_of(config).facts(config).find_map(|it| if is_cxx { it.cxx_standard } else { it.c_standard });

    // A standard of the other language is passed over with a warning.
    let given = config.standard.filter(|standard| standard.contains("++") == is_cxx);
    let standard = given.or(usual).unwrap_or_default();
    if standard.starts_with("gnu") {
        macros.add("linux");
        macros.add("unix");
    } else {
        macros.add("__STRICT_ANSI__");
    }

    let year = standard.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    macros.add(match (is_cxx, year) {
        (true, "98" | "03") => "__cplusplus=199711L",
        (true, "11" | "0x") => "__cplusplus=201103L",
        (true, "14" | "1y") => "__cplusplus=201402L",
        (true, "20" | "2a") => "__cplusplus=202002L",
        (true, "23" | "2b" | "26" | "2c") => "__cplusplus=202302L",
        (true, _) => "__cplusplus=201703L",
        (false, "89" | "90") => return,
        (false, "99" | "9x") => "__STDC_VERSION__=199901L",
        (false, "11" | "1x") => "__STDC_VERSION__=201112L",
        (false, "23" | "2x") => "__STDC_VERSION__=202311L",
        (false, _) => "__STDC_VERSION__=201710L",
    });
}
