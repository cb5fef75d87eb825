//! What compilers and MPI programs print when a build file only asks them something.

use forelink_model::{Language, MpiFamily, Name, Vendor, Version, Word};

use super::{CATALOG_CUDA, CATALOG_GCC, MULTIARCH, Place};
use crate::Toolchain;
use crate::drivers::Compiler;
use crate::mpi::MpiFlags;

impl Toolchain {
    /// What a compiler or MPI program prints when it is only asked something: `nvcc --version`,
    /// `gcc -dumpversion`, `mpicc -show`, `mpif90 --showme:link`. `None` where that is unknown.
    pub fn query(&self, words: &[Word], place: Place) -> Option<String> {
        let (program, arguments) = words.split_first()?;
        let question = match arguments {
            [question] => question.as_str(),
            // nvcc 12.9 prints its version and stops, whatever else it is given.
            [.., last] if last.text == "--version" && program.as_str().ends_with("nvcc") => last.as_str(),
            _ => return None,
        };
        let answer = match self.compiler(program, place) {
            Some(compiler) if compiler.driver.vendor == Vendor::Nvcc && compiler.driver.mpi.is_none() => {
                nvcc_answer(question, compiler.driver.cuda.unwrap_or(CATALOG_CUDA))
            }
            Some(compiler) => {
                wrapper_answer(question, &compiler).or_else(|| self.gnu_answer(question, &compiler))
            }
            None => self.launcher_answer(program, question, place),
        };
        answer.map(|text| text + "\n")
    }

    /// For `h5fc` and its kin, the compiler that it runs and the `-l` flags that it adds.
    pub fn library_wrapper(&self, program: &Word, place: Place) -> Option<(&'static str, Vec<Name>)> {
        let compiler = self.compiler(program, place).filter(|it| !it.after.is_empty())?;
        let wrapped = match (compiler.driver.mpi.is_some(), compiler.driver.language) {
            (false, _) => gnu_name(&compiler),
            (true, Language::Fortran) => "mpif90",
            (true, _) => "mpicc",
        };
        Some((wrapped, compiler.after.clone()))
    }

    fn gnu_answer(&self, question: &str, compiler: &Compiler) -> Option<String> {
        if compiler.driver.vendor != Vendor::Gnu {
            return None;
        }

        let version = compiler.driver.version.unwrap_or(CATALOG_GCC);
        if let Some(file) = question.trim_start_matches('-').strip_prefix("print-file-name=") {
            let mut files = compiler.library_folders.iter().map(|folder| folder.join(file));
            return Some(
                files.find(|path| self.machine.is_file(*path)).map_or(file, |path| path.as_str()).to_owned(),
            );
        }

        let title =
            if compiler.driver.language == Language::Fortran { "GNU Fortran" } else { gnu_name(compiler) };
        Some(match question {
            "--version" => format!("{title} (GCC) {version}.0\nCopyright (C) Free Software Foundation, Inc."),
            "-dumpversion" if version.major >= 7 => version.major.to_string(),
            "-dumpversion" | "-dumpfullversion" => format!("{version}.0"),
            "-dumpmachine" | "-print-multiarch" => MULTIARCH.to_owned(),
            _ => return None,
        })
    }

    fn launcher_answer(&self, program: &Word, question: &str, place: Place) -> Option<String> {
        let mpi = self.mpi_of_program(program, place).filter(|_| matches!(question, "--version" | "-V"))?;
        let version = mpi.version?;
        Some(match mpi.family? {
            MpiFamily::OpenMpi => format!("{} (Open MPI) {version}.0", program.as_str().rsplit('/').next()?),
            MpiFamily::Mpich => format!("HYDRA build details:\n    Version: {version}.0"),
        })
    }
}

fn gnu_name(compiler: &Compiler) -> &'static str {
    match compiler.driver.language {
        Language::Fortran => "gfortran",
        Language::C => "gcc",
        Language::Cxx | Language::Cuda | Language::Hip => "g++",
    }
}

fn nvcc_answer(question: &str, version: Version) -> Option<String> {
    let list = |prefix: &str| {
        let names = crate::cuda_architectures(version).into_iter().map(|number| format!("{prefix}_{number}"));
        names.collect::<Vec<_>>().join("\n")
    };
    Some(match question {
        "--version" | "-V" => format!(
            "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) NVIDIA Corporation\nBuilt on an unknown date\n\
             Cuda compilation tools, release {version}, V{version}.0\nBuild cuda_{version}.r{version}/compiler.0_0"
        ),
        "--list-gpu-arch" | "-arch-ls" => list("compute"),
        "--list-gpu-code" | "-code-ls" => list("sm"),
        _ => return None,
    })
}

fn wrapper_answer(question: &str, compiler: &Compiler) -> Option<String> {
    let mpi = compiler.driver.mpi.as_ref()?;
    let MpiFlags { include_folders, library_folders, libraries, compile_flags, .. } = &compiler.mpi_flags;
    fn each(prefix: &str, items: &[impl std::fmt::Display]) -> Vec<String> {
        items.iter().map(|item| format!("{prefix}{item}")).collect()
    }

    let compile = [each("", compile_flags), each("-I", include_folders)].concat();
    let link = [each("-L", library_folders), each("-l", libraries)].concat();
    let program = vec![compiler.wrapped.map_or(gnu_name(compiler), |name| name.as_str()).to_owned()];
    let is_open_mpi = mpi.family != Some(MpiFamily::Mpich);
    let words = match question.trim_start_matches('-') {
        "show" => [program, compile, link].concat(),
        "compile_info" | "compile-info" | "link_info" | "link-info"
            if mpi.family != Some(MpiFamily::OpenMpi) =>
        {
            [program, compile, link].concat()
        }
        _ if !is_open_mpi => return None,
        "showme" => [program, compile, link].concat(),
        "showme:command" => program,
        "showme:compile" => compile,
        "showme:link" => link,
        "showme:incdirs" => each("", include_folders),
        "showme:libdirs" => each("", library_folders),
        "showme:libs" => each("", libraries),
        "showme:version" => vec![format!("{}: Open MPI {}.0", compiler.driver.name, mpi.version?)],
        _ => return None,
    };
    Some(words.join(" "))
}
