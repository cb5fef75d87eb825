//! Where site profiles are kept.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{FilePath, Reader, Reads, Text};
use forelink_toolchain::Site;

use crate::settings::{Problem, did_you_mean};
use crate::setup::{read, repository_folders};
use crate::{Analysis, Error};

const FOLDER: &str = ".forelink/sites";

fn file_in(home: FilePath, name: &str) -> Result<FilePath, Error> {
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it)) {
        return Err(Error::Usage(format!(
            "`{name}` cannot name a site: use letters, digits, `-`, `_` and `.`"
        )));
    }
    Ok(home.join(&format!("{FOLDER}/{name}.toml")))
}

/// The nearest profile of that name, at or above `home`.
pub(crate) fn load(home: FilePath, name: &str, reader: &Reader) -> Result<Arc<Site>, Error> {
    let folders = repository_folders(home, reader);
    for &folder in &folders {
        let file = file_in(folder, name)?;
        if reader.is_file(file) {
            let site = Site::parse(read(file, reader)?.as_str())
                .map_err(|message| Problem::in_file(file, message))?;
            return Ok(Arc::new(site));
        }
    }
    let saved = folders.iter().flat_map(|folder| reader.list(folder.join(FOLDER)).to_vec());
    let hint = did_you_mean(name, saved.filter_map(|(file, _)| file.as_str().strip_suffix(".toml")));
    Err(Error::Usage(format!("no site `{name}` has been saved with `forelink --save-site`{hint}")))
}

impl Analysis {
    /// The file and the text of a profile of the toolchain that this analysis used.
    pub fn site_profile(&self, name: &str) -> Result<(FilePath, String), Error> {
        let file = file_in(self.setup.home, name)?;
        match self.setup.configurations.as_slice() {
            [only] => {
                Ok((file, only.toolchain.render_site(name, self.setup.home, &self.installed_headers())))
            }
            _ => Err(Error::Usage(
                "a site is saved for one configuration: choose it with --configuration".into(),
            )),
        }
    }

    /// What the compiles have read of the machine's headers. Those that the catalog knows are never opened.
    fn installed_headers(&self) -> Vec<(FilePath, Arc<Text>)> {
        let home = self.setup.home;
        let above = repository_folders(home, &Reader::new(&self.files));
        let top = above.last().copied().filter(|top| top.as_str() != "/").unwrap_or(home);

        let mut paths = BTreeSet::new();
        for build in &self.builds {
            // A package may be installed beside the project, in its user's home.
            let is_installed = |path: &FilePath| {
                build.toolchain().is_installed(*path, home.join("any.c"))
                    || path.relative_to(home).split('/').any(|folder| folder == "include")
            };
            let outside = build.source_reads().flat_map(Reads::opened).filter(|path| !path.is_within(top));
            paths.extend(
                outside.filter(is_installed).filter(|path| !build.plan().generated.contains_key(path)),
            );
        }
        paths.into_iter().filter_map(|path| Some((path, self.files.read(path).ok()?))).collect()
    }
}
