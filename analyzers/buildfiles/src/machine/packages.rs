//! The flags of the packages that a project asks for by name.

use forelink_model::{Gap, GapKind, Language, Origin, Span, Word};

use super::Compiler;
use crate::recorder::Recorder;
use crate::shell::{self, Place};
use crate::traced::Traced;

#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub compile: Vec<Traced>,
    pub link: Vec<Traced>,
}

pub(crate) struct Package {
    pub flags: Flags,
    pub version: Option<String>,
}

impl Flags {
    /// Those of a package that is not here. It may bring any header, module and symbol.
    pub fn opaque(name: &str, gap: Gap) -> Self {
        let unknown = Traced::unknown(name, gap.shared());
        Self { compile: vec![unknown.affixed("-I", "")], link: vec![unknown] }
    }

    /// Those of a package that this machine lacks, and that the build machine is taken to have.
    pub fn taken_on_trust(recorder: &mut Recorder, name: &str, span: Span) -> Self {
        recorder.take_on_trust(name.into());
        Self::opaque(name, Package::absence(name, span).likely())
    }

    pub fn openmp(compiler: &Compiler, span: Span) -> Self {
        let flag = vec![Traced::computed(compiler.openmp_flag(), span)];
        Self { compile: flag.clone(), link: flag }
    }

    /// What the MPI wrapper for this compiler's language adds. `wrapper` replaces its usual name.
    pub fn mpi(recorder: &mut Recorder, compiler: &Compiler, wrapper: Option<Traced>, place: &Place) -> Self {
        recorder.mark_mpi_found();
        if compiler.is_mpi_wrapper {
            return Self::default();
        }

        let wrapper = wrapper.unwrap_or_else(|| Traced::outside(Self::mpi_wrapper(compiler.language)));
        let mpi = recorder.toolchain.mpi_of_program(&wrapper.to_word(), place.lookup(recorder));
        let found = mpi.map(|mpi| recorder.toolchain.mpi_flags(&mpi, compiler.language)).unwrap_or_default();
        if found.libraries.is_empty() {
            return Self::taken_on_trust(recorder, "MPI", place.span);
        }

        let word = |text: String| Traced::computed(text, place.span);
        let includes = found.include_folders.iter().map(|folder| format!("-I{folder}"));
        let options = found.compile_flags.iter().map(ToString::to_string);
        let folders = found.library_folders.iter().map(|folder| format!("-L{folder}"));
        let libraries = found.libraries.iter().map(|library| format!("-l{library}"));
        Self {
            compile: includes.chain(options).map(word).collect(),
            link: folders.chain(libraries).map(word).collect(),
        }
    }

    pub fn mpi_wrapper(language: Language) -> &'static str {
        match language {
            Language::C => "mpicc",
            Language::Fortran => "mpif90",
            _ => "mpicxx",
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.compile.extend(more.compile);
        self.link.extend(more.link);
    }
}

impl Package {
    /// `None` where pkg-config does not know it here.
    pub fn by_pkg_config(
        recorder: &mut Recorder,
        name: &str,
        is_static: bool,
        place: &Place,
    ) -> Option<Self> {
        recorder.toolchain.pkg_config_file(name, place.lookup(recorder))?;

        let libs: &[&str] = if is_static { &["--libs", "--static"] } else { &["--libs"] };
        let compile = Self::ask(recorder, name, &["--cflags"], place).split_whitespace().collect();
        let link = Self::ask(recorder, name, libs, place).split_whitespace().collect();
        let version = Self::ask(recorder, name, &["--modversion"], place).as_str().trim().to_owned();
        Some(Self { flags: Flags { compile, link }, version: Some(version).filter(|it| !it.is_empty()) })
    }

    /// What `pkg-config OPTIONS NAME` prints.
    pub fn ask(recorder: &mut Recorder, name: &str, options: &[&str], place: &Place) -> Traced {
        let words = ["pkg-config"].iter().chain(options).chain([&name]);
        let command: Vec<_> = words.map(|text| Word::new(text, Origin::Computed(place.span))).collect();
        shell::capture_pipeline(recorder, &[command], place).output.trim()
    }

    pub fn absence(name: &str, span: Span) -> Gap {
        Gap::new(GapKind::AbsentPackage, name, span, format!("the package `{name}` is not on this machine"))
            .settled_by("install it, or set PKG_CONFIG_PATH")
    }
}
