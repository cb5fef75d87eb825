//! The compiler that a build system has chosen for one language.

use std::sync::Arc;

use forelink_model::{Environment, Gap, GapKind, Language, Origin, Span, Vendor, Version, Word};

use crate::recorder::{Recorder, launcher_words};
use crate::shell::Place;
use crate::traced::Traced;

/// What each vendor's drivers need, from their manuals.
struct Conventions {
    vendor: Vendor,
    openmp: &'static str,
    /// The flag that takes the folder for Fortran modules. A blank at its end makes the folder a word of its own.
    module_folder: &'static str,
    /// What its Fortran driver links unasked.
    fortran_runtime: &'static [&'static str],
}

const GNU: Conventions = Conventions {
    vendor: Vendor::Gnu,
    openmp: "-fopenmp",
    module_folder: "-J",
    fortran_runtime: &["-lgfortran", "-lm"],
};

const OTHER_VENDORS: [Conventions; 5] = [
    Conventions { vendor: Vendor::Llvm, fortran_runtime: &["-lFortranRuntime", "-lm"], ..GNU },
    Conventions {
        vendor: Vendor::Intel,
        openmp: "-qopenmp",
        module_folder: "-module ",
        fortran_runtime: &["-lifcoremt", "-lm"],
    },
    Conventions {
        vendor: Vendor::NvHpc,
        openmp: "-mp",
        module_folder: "-module ",
        fortran_runtime: &["-lnvf", "-lm"],
    },
    Conventions { vendor: Vendor::Cray, fortran_runtime: &[], ..GNU },
    Conventions {
        vendor: Vendor::Ibm,
        openmp: "-qsmp=omp",
        module_folder: "-qmoddir=",
        fortran_runtime: &[],
    },
];

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    /// The program, and any flags that belong to it.
    pub words: Vec<Traced>,
    pub language: Language,
    pub vendor: Vendor,
    pub version: Option<Version>,
    pub is_mpi_wrapper: bool,
}

impl Compiler {
    /// The one that a value such as `ccache mpicc -m64` names.
    pub fn named(recorder: &Recorder, value: &Traced, language: Language, place: &Place) -> Self {
        let words: Vec<_> = value.split_whitespace().collect();
        let plain: Vec<Word> = words.iter().map(Traced::to_word).collect();
        let program = plain.get(launcher_words(&plain));
        let driver = program.and_then(|program| recorder.toolchain.driver(program, place.lookup(recorder)));

        let usual = if language == Language::Cuda { Vendor::Nvcc } else { Vendor::Gnu };
        Self {
            words,
            language,
            vendor: driver.as_ref().map_or(usual, |driver| driver.vendor),
            version: driver
                .as_ref()
                .and_then(|it| if it.vendor == Vendor::Nvcc { it.cuda } else { it.version }),
            is_mpi_wrapper: driver.is_some_and(|driver| driver.mpi.is_some()),
        }
    }

    /// The one that a variable of the environment names, or else the `usual` one.
    pub fn chosen(
        recorder: &Recorder,
        variable: &str,
        usual: &str,
        language: Language,
        place: &Place,
    ) -> Self {
        let value = place.variable(variable).unwrap_or_else(|| Traced::outside(usual));
        Self::named(recorder, &value, language, place)
    }

    pub fn is_gnu(&self) -> bool {
        matches!(self.vendor, Vendor::Gnu | Vendor::Unknown)
    }

    fn conventions(&self) -> &'static Conventions {
        OTHER_VENDORS.iter().find(|conventions| conventions.vendor == self.vendor).unwrap_or(&GNU)
    }

    pub fn openmp_flag(&self) -> &'static str {
        self.conventions().openmp
    }

    pub fn module_folder_flag(&self) -> &'static str {
        self.conventions().module_folder
    }

    pub fn module_folder_words(&self, folder: &str) -> Vec<Traced> {
        match self.module_folder_flag().strip_suffix(' ') {
            Some(flag) => vec![Traced::outside(flag), Traced::outside(folder)],
            None => vec![Traced::outside(format!("{}{folder}", self.module_folder_flag()))],
        }
    }

    /// The libraries that its objects need where another language's driver links them.
    pub fn runtime(&self, span: Span) -> Vec<Traced> {
        let libraries = match self.language {
            Language::Fortran => self.conventions().fortran_runtime,
            Language::Cxx => &["-lstdc++"],
            _ => return Vec::new(),
        };
        if libraries.is_empty() {
            let message = "the runtime libraries of this Fortran compiler are unknown";
            let gap = Gap::new(GapKind::UnknownCompiler, "Fortran runtime", span, message).likely();
            return vec![Traced::unknown("runtime", gap.shared())];
        }
        libraries.iter().map(|library| Traced::outside(*library)).collect()
    }
}

/// The user's environment with each `-D` in it, for a tool that takes its compilers from variables such as `CC`.
pub(crate) fn environment_with_defines(recorder: &Recorder) -> Arc<Environment> {
    let mut environment = recorder.options.environment.clone();
    for (name, value) in &recorder.options.defines {
        Arc::make_mut(&mut environment).variables.insert(name.into(), Word::new(value, Origin::Outside));
    }
    environment
}
