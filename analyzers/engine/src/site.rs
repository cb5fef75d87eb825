//! Where site profiles are kept.

use std::sync::Arc;

use forelink_model::{FilePath, Reader};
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
            [only] => Ok((file, only.toolchain.render_site(name, self.setup.home))),
            _ => Err(Error::Usage(
                "a site is saved for one configuration: choose it with --configuration".into(),
            )),
        }
    }
}
