//! Finding programs, libraries, headers and pkg-config files by name.

use forelink_model::{Environment, FilePath, Origin, Reader, Span, Word};

use super::{FactSource, MULTIARCH, Machine, Place, is_local};
use crate::Toolchain;
use crate::catalog::{self, Package};
use crate::drivers::{self, Kind};

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
pub const COMPILER_CACHES: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];
/// Programs that every build machine has.
const EVERYWHERE: [&str; 8] = ["make", "gmake", "cmake", "ar", "ranlib", "ld", "sh", "bash"];

#[derive(Clone, Copy, Debug)]
pub struct PathFolder {
    pub folder: FilePath,
    /// Set where the project, and not the machine, puts it on the list.
    pub added_at: Option<Span>,
    /// Part of its name is left to the build machine.
    pub is_open: bool,
}

/// A program's file.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub file: FilePath,
    pub added_at: Option<Span>,
}

impl Machine {
    /// The folders that one of the machine's variables lists.
    pub fn folders_of(&self, variable: &str) -> impl Iterator<Item = FilePath> + use<> {
        let list = self.variable(variable).unwrap_or(if variable == "PATH" { USUAL_PATH } else { "" });
        list.split(':').filter(|folder| folder.starts_with('/')).map(FilePath::new)
    }

    pub fn path_folders(&self, place: Place) -> Vec<PathFolder> {
        self.listed_folders("PATH", place.environment, place.folder)
    }

    /// The folders of a list such as PATH, as a command sees it: the project's own, and the machine's in
    /// place of those that forelink was started with.
    pub fn listed_folders(
        &self,
        variable: &str,
        environment: &Environment,
        base: FilePath,
    ) -> Vec<PathFolder> {
        let mut of_machine =
            self.folders_of(variable).map(|folder| PathFolder { folder, added_at: None, is_open: false });
        let Some(list) = environment.variables.get(&variable.into()) else { return of_machine.collect() };
        let inherited = self.own_environment.get(variable).unwrap_or("");
        let (mut folders, mut start) = (Vec::new(), 0);

        for entry in list.as_str().split(':') {
            let (added_at, is_open) = origin_within(list, start..start + entry.len());
            start += entry.len() + 1;
            if entry.is_empty() || (added_at.is_none() && inherited.split(':').any(|known| known == entry)) {
                folders.extend(of_machine.by_ref());
            } else {
                folders.push(PathFolder { folder: base.join(entry), added_at, is_open });
            }
        }
        folders
    }

    fn system_folders(&self) -> &(Vec<FilePath>, Vec<FilePath>) {
        self.system_folders.get_or_init(|| {
            let paths =
                |names: &[forelink_model::Name]| names.iter().map(|name| FilePath::new(name)).collect();
            (paths(&self.host().library_folders), paths(&self.host().include_folders))
        })
    }
}

/// Where the project wrote a part of a word, and whether an unset variable stands in that part.
fn origin_within(word: &Word, part: std::ops::Range<usize>) -> (Option<Span>, bool) {
    let (mut written, mut is_open, mut start) = (None, false, 0);
    for piece in &word.pieces {
        let end = start + piece.len as usize;
        match piece.origin {
            Origin::Unset(..) => is_open |= (part.start..part.end).contains(&start),
            Origin::Written(span) | Origin::Computed(span) if start < part.end && part.start < end => {
                written = Some(span)
            }
            _ => {}
        }
        start = end;
    }
    (written, is_open)
}

impl Toolchain {
    /// As the shell's `which`. Make, the GNU compilers, nvcc and MPI's programs are found at their usual
    /// places where the machine lacks their whole family.
    pub fn which(&self, program: &str, place: Place) -> Option<FilePath> {
        let kind = drivers::classify(program).map(|named| named.kind);
        if program == "nvcc" {
            return Some(self.toolkit_in(place).prefix.join("bin/nvcc"));
        }
        let stands_in = match kind {
            Some(Kind::Compiler(spec)) => spec.family == "gcc" && spec.vendor_mpi.is_none(),
            Some(Kind::Launcher) => program.starts_with("mpi"),
            _ => EVERYWHERE.contains(&program),
        };
        let is_plain = !program.contains(['/', '.', '-']);
        let found = self.locate(program, place).map(|located| located.file);
        found.or_else(|| (stands_in && is_plain).then(|| FilePath::new("/usr/bin").join(program)))
    }

    pub(crate) fn locate(&self, program: &str, place: Place) -> Option<Located> {
        if program.contains('/') {
            let file = place.folder.join(program);
            return self.is_file_at(file, place).then_some(Located { file, added_at: None });
        }

        let folders = self.machine.path_folders(place).into_iter().filter(|bin| !bin.is_open);
        let mut files = folders.map(|bin| Located { file: bin.folder.join(program), added_at: bin.added_at });
        files.find(|Located { file, added_at }| {
            let is_there =
                if added_at.is_some() { self.is_file_at(*file, place) } else { self.machine.is_file(*file) };
            let is_cache = || {
                self.machine.real_path(*file).file_name() != program
                    && COMPILER_CACHES.contains(&self.machine.real_path(*file).file_name())
            };
            is_there && !is_cache()
        })
    }

    fn is_file_at(&self, path: FilePath, place: Place) -> bool {
        (is_local(path, place.folder) && place.reader.is_file(path)) || self.machine.is_file(path)
    }

    pub(crate) fn exists(&self, path: FilePath, place: Place) -> bool {
        (is_local(path, place.folder) && place.reader.kind(path).is_some())
            || self.machine.entry(path).is_some()
    }

    /// Where the host compiler looks for libraries unasked.
    pub fn system_library_folders(&self) -> &[FilePath] {
        &self.machine.system_folders().0
    }

    /// Where the host compiler looks for headers unasked. Empty where the machine is not probed.
    pub fn system_include_folders(&self) -> &[FilePath] {
        if self.machine.fact_source == FactSource::ThisMachine {
            &self.machine.system_folders().1
        } else {
            &[]
        }
    }

    /// Whether a machine's files are known, so that not finding one means something.
    pub fn probes(&self) -> bool {
        self.machine.fact_source != FactSource::CatalogAlone
    }

    /// The folder and text of `package.pc`, from PKG_CONFIG_PATH and then the system's folders.
    /// The catalog writes one for a package of its own that the machine lacks.
    pub fn pkg_config_file(&self, package: &str, place: Place) -> Option<(FilePath, String)> {
        let listed = self.machine.listed_folders("PKG_CONFIG_PATH", place.environment, place.folder);
        let of_system = [
            "/usr/local/lib/*",
            "/usr/local/lib",
            "/usr/local/share",
            "/usr/lib/*",
            "/usr/lib64",
            "/usr/lib",
            "/usr/share",
        ]
        .map(|folder| FilePath::new(&folder.replace('*', MULTIARCH)).join("pkgconfig"));
        let mut folders = listed.into_iter().map(|listed| listed.folder).chain(of_system);
        let found = folders.find_map(|folder| {
            let file = folder.join(&format!("{package}.pc"));
            let local = is_local(file, place.folder).then(|| place.reader.read(file).ok()).flatten();
            let text = local.map(|text| text.as_str().to_owned());
            Some((
                folder,
                text.or_else(|| self.machine.pkg_config.get(file, || self.machine.disk.read_text(file)))?,
            ))
        });
        found.or_else(|| Some((FilePath::new("/usr/lib/pkgconfig"), self.stand_in_pkg_config(package)?)))
    }

    fn stand_in_pkg_config(&self, package: &str) -> Option<String> {
        let library = catalog::library_of_pkg_config(package)?;
        let folder = self.usual_folder(library).map(|folder| format!("-L{folder} ")).unwrap_or_default();
        let version = library.package.facts().and_then(|facts| facts.version).unwrap_or("99".into());
        Some(format!(
            "Name: {package}\nDescription: {}\nVersion: {version}\nLibs: {folder}-l{}\nCflags:\n",
            library.title, library.name
        ))
    }

    /// The file of `-l{name}` in `folders`, then in the system's. A catalog library that the machine lacks
    /// is found at its usual place, and [`Toolchain::resolve`] takes that path.
    pub fn find_library(&self, name: &str, folders: &[FilePath], reader: &Reader) -> Option<FilePath> {
        let all = || folders.iter().chain(self.system_library_folders());
        let mut files =
            all().flat_map(|folder| ["so", "a"].map(|suffix| folder.join(&format!("lib{name}.{suffix}"))));
        files.find(|file| self.sees(*file, reader)).or_else(|| {
            let library =
                catalog::library(name).filter(|library| self.lacks_family(library, all().copied()))?;
            Some(self.usual_file(library))
        })
    }

    /// The folder that holds a header, found as [`Toolchain::find_library`] finds a library.
    pub fn find_header(&self, name: &str, folders: &[FilePath], reader: &Reader) -> Option<FilePath> {
        let mut all = folders.iter().chain(&self.machine.system_folders().1).copied();
        all.find(|folder| self.sees(folder.join(name), reader)).or_else(|| {
            let library = catalog::library_of_header(name)
                .filter(|_| self.header(name).is_some() || !name.ends_with(".h"))?;
            self.installed_folder(&library.name).is_none().then(|| match library.package {
                Package::CUDA => self.default_toolkit().include_folder,
                _ => FilePath::new("/usr/include"),
            })
        })
    }

    /// Whether a file is the machine's or, outside the system's folders, may be the project's.
    fn sees(&self, file: FilePath, reader: &Reader) -> bool {
        let root = file.as_str().split('/').nth(1).unwrap_or("");
        (!super::SYSTEM_ROOTS.contains(&root) && reader.is_file(file)) || self.machine.is_file(file)
    }
}
