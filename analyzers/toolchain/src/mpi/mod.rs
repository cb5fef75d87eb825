//! Following an MPI's header, library, wrapper and launcher, each on its own.

mod facts;
mod identity;
mod wrapper;

use std::sync::Arc;

pub(crate) use facts::{MPIS, Variables};
use forelink_model::{FilePath, Language, Mpi, MpiFamily, MpiSign, Name, Origin, Reader, Vendor, Word};
pub(crate) use identity::Identity;
pub(crate) use wrapper::Wrapper;

use crate::drivers::{Kind, MAX_SCRIPTS, Wraps, classify};
use crate::machine::{FactSource, Located, MULTIARCH, beyond, is_open};
use crate::{Library, LibraryRole, Place, Toolchain, catalog};

/// The made-up prefix of an absent MPI of no known family, whose libraries borrow Open MPI's names.
const UNKNOWN_HOME: &str = "/opt/mpi";

/// What an MPI's wrapper adds for one language.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MpiFlags {
    pub include_folders: Vec<FilePath>,
    pub library_folders: Vec<FilePath>,
    /// What follows `-l`, in link order.
    pub libraries: Vec<Name>,
    /// Other compile flags: `-fallow-argument-mismatch`.
    pub compile_flags: Vec<Name>,
    /// The flags for the linker that stand before the user's arguments, and those that follow them.
    pub early_link_flags: Vec<Name>,
    pub link_flags: Vec<Name>,
}

/// The one family whose launcher takes this option, where the other family's refuses it.
pub fn launcher_option_family(option: &str) -> Option<MpiFamily> {
    let name = option.trim_start_matches('-');
    if MPIS.launchers.open_mpi.has(name) {
        return Some(MpiFamily::OpenMpi);
    }
    MPIS.launchers.mpich.has(name).then_some(MpiFamily::Mpich)
}

/// The MPI that a module's name stands for: `openmpi/4.1.5`.
pub fn mpi_of_module(module: &Word) -> Option<Mpi> {
    // What a package was built with often follows its own name: `fftw/3.3.10/openmpi-4.1.5`.
    let name = module.as_str();
    let name =
        ["mpi/", "MPI/", "libs/", "devel/"].iter().find_map(|group| name.strip_prefix(group)).unwrap_or(name);
    let package = name.split('/').next()?;
    let mut identity = Identity::named(package)?;
    identity.version = identity.version.or(Identity::named(name)
        .filter(|whole| whole.title == identity.title)
        .and_then(|whole| whole.version));
    Some(identity.with(None, module.span().map_or(MpiSign::Default, MpiSign::Module)))
}

fn wrapper_name(language: Language) -> &'static str {
    match language {
        Language::C => "mpicc",
        Language::Cxx | Language::Cuda | Language::Hip => "mpicxx",
        Language::Fortran => "mpif90",
    }
}

/// What Debian puts after the names of each MPI's programs.
fn debian_suffix(family: MpiFamily) -> &'static str {
    if family == MpiFamily::OpenMpi { "openmpi" } else { "mpich" }
}

fn is_system_prefix(prefix: FilePath) -> bool {
    matches!(prefix.as_str(), "/" | "/usr")
}

/// A program's MPI and, for a wrapper that is installed, what it adds.
type Followed = (Mpi, Option<Arc<Wrapper>>);

/// The name of the MPI that a library such as `libmpi.so.40` is part of.
pub fn mpi_of_file(name: &str) -> Option<Name> {
    Identity::of_library_file(name).map(|identity| identity.title)
}

impl Toolchain {
    /// The MPI of a wrapper or launcher, through PATH, modules, links and wrapper scripts.
    /// For the launcher that PATH gives, ask about the word `mpirun`. `None` for other programs and `srun`.
    pub fn mpi_of_program(&self, program: &Word, place: Place) -> Option<Mpi> {
        self.follow_mpi(program, place, MAX_SCRIPTS).map(|(mpi, _)| mpi)
    }

    pub(crate) fn follow_mpi(&self, program: &Word, place: Place, scripts_left: usize) -> Option<Followed> {
        let named = classify(program.as_str())?;
        let name = program.as_str().rsplit('/').next()?;
        let (language, vendor_mpi) = match named.kind {
            Kind::Compiler(spec) if spec.wraps == Wraps::Mpi => {
                (Some(spec.language), spec.vendor_mpi.map(|it| it.as_str()))
            }
            Kind::Launcher if name.starts_with("mpi") => {
                (None, Some("mvapich").filter(|_| name == "mpirun_rsh"))
            }
            Kind::Launcher if name.ends_with("terun") => (None, Some("openmpi")),
            _ => return None,
        };

        let by_name = Identity::named(vendor_mpi.unwrap_or(if named.suffix == "hydra" {
            "mpich"
        } else {
            named.suffix
        }));
        let (file, sign) = match self.choose_mpi(program, by_name.is_some(), place) {
            Ok(chosen) => chosen,
            Err(mpi) => {
                return Some((by_name.map_or(mpi.clone(), |named| named.with(None, MpiSign::Suffix)), None));
            }
        };

        let prefix = Some(file.parent().parent()).filter(|_| !is_open(program));
        let forwarded = self.forwarding(file, place).and_then(|script| {
            self.follow_mpi(&Word::new(&script.program, Origin::Outside), place, scripts_left.checked_sub(1)?)
        });
        if let Some((inner, wrapper)) = forwarded {
            return Some((Mpi { prefix, sign, ..inner }, wrapper));
        }

        let is_here = prefix.is_some() && self.machine.is_file(file);
        let wrapper =
            language.filter(|_| is_here).and_then(|language| self.machine.wrapper_at(file, language));
        let by_files = wrapper
            .as_ref()
            .map(|wrapper| wrapper.mpi)
            .or_else(|| self.launcher_identity(Some(file).filter(|_| is_here)?));
        let by_path = Identity::named(beyond(file.parent(), place.folder));
        Some((by_files.or(by_name).or(by_path).unwrap_or_default().with(prefix, sign), wrapper))
    }

    /// The file that an MPI program's name means, even an absent one. Else what is known without a file.
    fn choose_mpi(&self, program: &Word, has_suffix: bool, place: Place) -> Result<(FilePath, MpiSign), Mpi> {
        let unchosen = if has_suffix { MpiSign::Suffix } else { MpiSign::Default };
        let text = program.as_str();
        if text.contains('/') {
            let file = place.folder.join(text);
            let is_own = is_open(program) || !is_system_prefix(file.parent().parent());
            return Ok((file, if is_own { MpiSign::Prefix } else { unchosen }));
        }

        let unknown = |sign| Identity::default().with(None, sign);
        let folders = self.machine.path_folders(place);
        for bin in folders.iter().take_while(|bin| bin.added_at.is_some()) {
            let (file, name) = (bin.folder.join(text), beyond(bin.folder, place.folder));
            let sign = bin.added_at.map_or(unchosen, MpiSign::Path);
            let is_absent = bin.is_open || !self.exists(bin.folder, place);
            if if is_absent { Identity::named(name).is_some() } else { self.exists(file, place) } {
                return Ok((file, sign));
            }
            if bin.is_open || (is_absent && name.to_ascii_lowercase().contains("mpi")) {
                return Err(unknown(sign));
            }
        }

        let foreign = || self.machine.foreign_modules(place.environment).filter(|_| !has_suffix);
        let loaded = place.environment.modules.iter().rev().find_map(mpi_of_module).filter(|_| !has_suffix);
        match (loaded, self.locate(text, place)) {
            (Some(mpi), Some(Located { file, .. }))
                if foreign().all(|module| mpi_of_module(module).is_none()) =>
            {
                Ok((file, mpi.sign))
            }
            (Some(mpi), _) => Err(mpi),
            // Any other module may bring an MPI of its own.
            (None, Some(Located { file, .. })) if foreign().next().is_none() => Ok((file, unchosen)),
            (None, _) => Err(unknown(unchosen)),
        }
    }

    fn launcher_identity(&self, file: FilePath) -> Option<Identity> {
        let real = self.machine.real_path(file);
        let beside = |name: &str| {
            let wrapper = Some(real.parent().join(name)).filter(|wrapper| self.machine.is_file(*wrapper))?;
            Some(self.machine.wrapper_at(wrapper, Language::C)?.mpi)
        };
        let family = match real.file_name() {
            "orterun" | "prterun" | "prte" => MpiFamily::OpenMpi,
            name if name.contains("hydra") => MpiFamily::Mpich,
            name => return Identity::named(name.rsplit('.').next()?).or_else(|| beside("mpicc")),
        };
        let own = beside(&format!("mpicc.{}", debian_suffix(family))).or_else(|| beside("mpicc"));
        Some(own.filter(|mpi| mpi.family == Some(family)).unwrap_or(Identity::of(family, None)))
    }

    /// The MPI that an include or library folder belongs to, by its files or else by its name.
    pub fn mpi_of_folder(&self, folder: FilePath) -> Option<Mpi> {
        // The system's folders hold the libraries of every packaged MPI.
        if self.system_library_folders().contains(&folder) {
            return None;
        }
        let by_name = || Identity::named(folder.as_str()).filter(|_| !self.machine.is_folder(folder));
        Some(mpi_at(self.machine.mpi_in(folder).or_else(by_name)?, folder))
    }

    /// The MPI whose header the first of these folders leads to. An absent folder counts by its name,
    /// unless a wrapper that is installed supplies the header.
    pub(crate) fn mpi_of_includes(
        &self,
        folders: &[FilePath],
        has_wrapper: bool,
        place: Place,
    ) -> Option<Mpi> {
        folders.iter().find_map(|&folder| {
            let name = beyond(folder, place.folder);
            let may_tell =
                !has_wrapper && ["mpi", "MPI", "pich", "hpcx"].iter().any(|part| name.contains(part));
            let by_name =
                || may_tell.then(|| Identity::named(name)).flatten().filter(|_| !self.exists(folder, place));
            Some(mpi_at(self.machine.mpi_in(folder).or_else(by_name)?, folder))
        })
    }

    /// `None` for a library that is no part of an MPI.
    pub fn mpi_of_library(&self, library: &Library) -> Option<Mpi> {
        let is_mpi =
            catalog::library(&library.name).is_some_and(|known| matches!(known.role, LibraryRole::Mpi(_)));
        let real = if library.is_stand_in { library.path } else { self.machine.real_path(library.path) };
        let identity = Identity::of_library_file(real.file_name())
            .or_else(|| Identity::named(real.parent().as_str()).filter(|_| is_mpi));
        let identity =
            identity.filter(|_| !library.path.is_within(FilePath::new(UNKNOWN_HOME)) || !library.is_stand_in);
        let identity = identity.or(is_mpi.then(Identity::default))?;
        Some(mpi_at(identity, library.path.parent()))
    }

    /// What the wrapper adds or, where it is absent, would add.
    pub fn mpi_flags(&self, mpi: &Mpi, language: Language) -> MpiFlags {
        if let Some(wrapper) = self.installed_wrapper(mpi, language) {
            return wrapper.flags();
        }

        let Some(wrappers) = MPIS.absent_wrappers(mpi) else { return MpiFlags::default() };
        let own = mpi
            .prefix
            .filter(|prefix| Identity::named(prefix.as_str()).and_then(|named| named.family) == mpi.family);
        let prefix = own.filter(|prefix| !is_system_prefix(*prefix)).unwrap_or(FilePath::new(&wrappers.home));
        MpiFlags {
            include_folders: vec![prefix.join("include")],
            library_folders: vec![prefix.join("lib")],
            libraries: wrappers.libraries.of(language).each().map(Name::from).collect(),
            ..MpiFlags::default()
        }
    }

    pub(crate) fn installed_wrapper(&self, mpi: &Mpi, language: Language) -> Option<Arc<Wrapper>> {
        let (name, family) = (wrapper_name(language), mpi.family?);
        let names = [name.to_owned(), format!("{name}.{}", debian_suffix(family))];
        let bin = mpi.prefix?.join("bin");
        let files = names.into_iter().map(|name| bin.join(&name)).filter(|file| self.machine.is_file(*file));
        files
            .filter_map(|file| self.machine.wrapper_at(file, language))
            .find(|wrapper| wrapper.mpi.family == mpi.family)
    }

    /// The word that starts this MPI's launcher: `mpirun.mpich`, `/opt/mpich/bin/mpirun`.
    pub fn mpi_launcher(&self, mpi: &Mpi, reader: &Reader) -> Option<String> {
        self.mpi_program(mpi, &["mpirun", "mpiexec"], reader)
    }

    /// The word that starts this MPI's wrapper for a language.
    pub fn mpi_wrapper(&self, mpi: &Mpi, language: Language, reader: &Reader) -> Option<String> {
        self.mpi_program(mpi, &[wrapper_name(language)], reader)
    }

    fn mpi_program(&self, mpi: &Mpi, names: &[&str], reader: &Reader) -> Option<String> {
        let name = *names.first()?;
        if let Some(bin) =
            mpi.prefix.filter(|prefix| !is_system_prefix(*prefix)).map(|prefix| prefix.join("bin"))
        {
            let found = names.iter().map(|name| bin.join(name)).find(|file| reader.is_file(*file));
            return Some(found.unwrap_or(bin.join(name)).to_string());
        }

        let environment = &self.machine.own_environment;
        let on_path = self.mpi_of_program(
            &Word::new(name, Origin::Outside),
            Place { folder: FilePath::new("/"), environment, reader },
        );
        let is_on_path = on_path.is_some_and(|found| found.family == mpi.family);

        match mpi.family {
            Some(family) if !is_on_path && !matches!(mpi.sign, MpiSign::Module(_)) => {
                let suffixed = format!("{name}.{}", debian_suffix(family));
                let is_there = mpi.sign == MpiSign::Suffix
                    || !self.probes()
                    || self.machine.is_file(FilePath::new("/usr/bin").join(&suffixed));
                is_there.then_some(suffixed)
            }
            _ => Some(name.to_owned()),
        }
    }

    /// The compiler that wrote this MPI's `mpi.mod`, where that file can be read.
    pub fn mpi_module_vendor(&self, mpi: &Mpi) -> Option<Vendor> {
        let flags = self.installed_wrapper(mpi, Language::Fortran).map(|wrapper| wrapper.flags());
        let own = mpi.prefix.filter(|prefix| !is_system_prefix(*prefix));
        let folders = flags
            .map(|flags| flags.include_folders)
            .or_else(|| Some(vec![own?.join("include"), own?.join("lib")]))?;
        let mut starts = folders
            .iter()
            .filter(|_| self.machine.fact_source == FactSource::ThisMachine)
            .filter_map(|folder| self.machine.disk.read_start(folder.join("mpi.mod"), 16));

        match starts.next()?.as_slice() {
            // gfortran's modules are gzip files.
            [0x1f, 0x8b, ..] | [b'G', b'F', b'O', b'R', ..] => Some(Vendor::Gnu),
            [b'V', b'0'..=b'9', ..] => Some(Vendor::NvHpc),
            start if memchr::memmem::find(start, b"!mod$").is_some() => Some(Vendor::Llvm),
            _ => None,
        }
    }
}

/// The MPI of one of its folders. Debian keeps each within the system's own.
fn mpi_at(identity: Identity, folder: FilePath) -> Mpi {
    let is_packaged = folder.as_str().contains(MULTIARCH)
        && (folder.as_str().starts_with("/usr/") || folder.as_str().starts_with("/lib/"));
    let above = folder.ancestors().find(|folder| matches!(folder.file_name(), "include" | "lib" | "lib64"));
    let prefix = if is_packaged { FilePath::new("/usr") } else { above.unwrap_or(folder).parent() };
    identity.with(Some(prefix), if is_system_prefix(prefix) { MpiSign::Default } else { MpiSign::Prefix })
}
