//! An installed GCC: its version, its folders and whether it passes `--as-needed`.

use std::sync::Arc;

use forelink_model::{FilePath, Name, Version};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{Disk, Entry, MAX_PROBED_BYTES, Machine};
use crate::names::leading_version;

/// The GCC that the catalog was made with, and that stands in for an absent one.
pub const CATALOG_GCC: Version = Version::new(12, 2);

pub const MULTIARCH: &str =
    if cfg!(target_arch = "aarch64") { "aarch64-linux-gnu" } else { "x86_64-linux-gnu" };

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Gcc {
    pub version: Option<Version>,
    pub as_needed: bool,
    pub library_folders: Vec<Name>,
    pub include_folders: Vec<Name>,
}

impl Machine {
    /// The installation that a GNU driver belongs to.
    pub fn gcc_at(&self, driver: FilePath) -> Option<Arc<Gcc>> {
        self.gccs.get(driver, || probe(&self.disk, self.real_path(driver)).map(Arc::new))
    }

    /// The `gcc` on PATH. Its stand-in passes `--as-needed`, so that what passes here links everywhere.
    pub fn host(&self) -> &Arc<Gcc> {
        self.host.get_or_init(|| {
            let drivers =
                self.folders_of("PATH").chain([FilePath::new("/usr/bin")]).map(|bin| bin.join("gcc"));
            let installed =
                drivers.filter(|driver| self.is_file(*driver)).find_map(|driver| self.gcc_at(driver));
            installed.unwrap_or_else(|| {
                let library_folders = system_library_folders().map(|folder| folder.as_str().into()).collect();
                Arc::new(Gcc { version: None, as_needed: true, library_folders, include_folders: Vec::new() })
            })
        })
    }
}

/// Those of the GCC drivers, then those of ld itself.
fn system_library_folders() -> impl Iterator<Item = FilePath> {
    let folders = ["/usr/lib/*", "/lib/*", "/usr/lib64", "/lib64", "/usr/lib", "/lib"];
    let of_ld = ["/usr/local/lib/*", "/usr/local/lib64", "/usr/local/lib"];
    folders.into_iter().chain(of_ld).map(|folder| FilePath::new(&folder.replace('*', MULTIARCH)))
}

fn probe(disk: &Disk, driver: FilePath) -> Option<Gcc> {
    let prefix = driver.parent().parent();
    let own = own_folder(disk, prefix, driver.file_name())?;
    let binary = disk
        .read_start(driver, MAX_PROBED_BYTES)
        .filter(|bytes| memmem::find(bytes, b"%{shared").is_some())?;
    let named = leading_version(own.file_name());
    let target = prefix.join(own.parent().file_name());
    let library_folders = [own, target.join("lib64"), target.join("lib")]
        .into_iter()
        .chain([prefix.join("lib").join(MULTIARCH), prefix.join("lib64"), prefix.join("lib")])
        .chain(system_library_folders());

    let system = FilePath::new("/usr/include");
    let include_folders = [
        own.join("include"),
        FilePath::new("/usr/local/include"),
        prefix.join("include"),
        system.join(MULTIARCH),
        system,
    ];
    Some(Gcc {
        version: named.map(|named| full_version(&binary, named.major).unwrap_or(named)),
        as_needed: passes_as_needed(&binary),
        library_folders: distinct_folders(disk, library_folders),
        include_folders: distinct_folders(disk, include_folders.into_iter()),
    })
}

/// `lib/gcc/TARGET/VERSION`: the version in the driver's name, or else the newest.
fn own_folder(disk: &Disk, prefix: FilePath, driver: &str) -> Option<FilePath> {
    let children = |folder: FilePath| disk.names_in(folder).into_iter().map(move |name| folder.join(&name));
    let wanted = driver.rsplit_once('-').and_then(|(_, suffix)| leading_version(suffix));
    let versions =
        ["lib/gcc", "lib64/gcc"].into_iter().flat_map(|gcc| children(prefix.join(gcc))).flat_map(children);
    versions
        .filter(|folder| disk.entry(folder.join("libgcc.a")).is_some())
        .filter(|folder| {
            driver.starts_with(folder.parent().file_name())
                || folder.parent().file_name().starts_with(std::env::consts::ARCH)
        })
        .filter_map(|folder| Some((leading_version(folder.file_name())?, folder)))
        .filter(|(version, _)| wanted.is_none_or(|wanted| wanted.major == version.major))
        .max_by_key(|(version, folder)| (driver.starts_with(folder.parent().file_name()), *version))
        .map(|(_, folder)| folder)
}

/// Distributions name the folder by the major version alone. The driver holds `12.2.0` as a string.
fn full_version(binary: &[u8], major: u16) -> Option<Version> {
    memmem::find_iter(binary, format!("{major}.").as_bytes()).find_map(|at| {
        let text = std::str::from_utf8(binary.get(at..)?.split(|byte| *byte == 0).next()?).ok()?;
        text.parse().ok().filter(|_| text.matches('.').count() == 2)
    })
}

/// Debian and Ubuntu put the flag into the driver's built-in link spec, just after the hash style.
fn passes_as_needed(binary: &[u8]) -> bool {
    const REACH: usize = 80;
    memmem::find_iter(binary, b"--hash-style=gnu")
        .any(|at| binary.get(at..at + REACH).is_some_and(|spec| memmem::find(spec, b"--as-needed").is_some()))
}

fn distinct_folders(disk: &Disk, folders: impl Iterator<Item = FilePath>) -> Vec<Name> {
    let mut seen = Vec::new();
    let is_new = |folder: &FilePath| {
        let real = disk.real_path(*folder);
        let is_new = disk.entry(*folder) == Some(Entry::Folder) && !seen.contains(&real);
        seen.push(real);
        is_new
    };
    folders.filter(is_new).map(|folder| folder.as_str().into()).collect()
}
