//! Where a project's build folders are.

use forelink_model::{FileKind, FilePath, Reader};

/// Of the folders in and beside `source` that hold `marker` and that `is_own` accepts, the one that was
/// configured last.
pub(crate) fn latest_build_folder(
    source: FilePath,
    marker: &str,
    reader: &Reader,
    is_own: impl Fn(FilePath) -> bool,
) -> Option<FilePath> {
    let children = subfolders(source, reader);
    // A folder with a build file of its own holds sources.
    let may_hold_builds =
        |folder: &&FilePath| !crate::build_files().any(|name| reader.is_file(folder.join(name)));
    let mut folders = children.clone();
    for &child in children.iter().filter(may_hold_builds) {
        folders.extend(subfolders(child, reader));
    }
    folders.extend(subfolders(source.join("out/build"), reader));
    folders.extend(neighbours(source, reader));
    folders.push(source);

    folders.retain(|&folder| reader.is_file(folder.join(marker)) && is_own(folder));
    folders.into_iter().rev().max_by_key(|folder| reader.modified(folder.join(marker)))
}

/// Outside a repository the folder above may be a home or /tmp, so only the usual names are tried there.
fn neighbours(source: FilePath, reader: &Reader) -> Vec<FilePath> {
    let (above, name) = (source.parent(), source.file_name());
    if reader.kind(above.join(".git")).is_some() {
        return subfolders(above, reader);
    }
    let usual =
        ["build".to_owned(), format!("{name}-build"), format!("{name}_build"), format!("build-{name}")];
    usual.iter().map(|name| above.join(name)).collect()
}

fn subfolders(folder: FilePath, reader: &Reader) -> Vec<FilePath> {
    let listing = reader.list(folder);
    let folders = listing.iter().filter(|(name, kind)| *kind == FileKind::Folder && *name != ".git");
    folders.map(|(name, _)| folder.join(name)).collect()
}
