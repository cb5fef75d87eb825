//! The projects under `tests/projects`, whose README explains `case.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Scratch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Truth {
    Fails,
    Misbehaves,
    Latent,
    Documented,
    Clean,
}

#[derive(Debug, Deserialize)]
pub struct Case {
    #[serde(skip)]
    folder: PathBuf,
    pub truth: Truth,
    pub build: Option<String>,
    pub run: Option<String>,
    #[serde(default)]
    pub error: String,
    #[serde(default)]
    mentions: Vec<String>,
    #[serde(default)]
    pub fixable: bool,
    /// What forelink should say depends on what is installed.
    #[serde(default)]
    pub needs_probe: bool,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

impl Case {
    /// Those whose path holds `FORELINK_CASE`, or all.
    pub fn folders() -> Vec<PathBuf> {
        let children =
            |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let wanted = std::env::var("FORELINK_CASE").unwrap_or_default();
        let all = children(Path::new(env!("CARGO_MANIFEST_DIR")).join("projects")).flat_map(children);
        let mut folders: Vec<_> = all.filter(|folder| folder.to_string_lossy().contains(&wanted)).collect();
        assert!(!folders.is_empty(), "no project was found");
        folders.sort();
        folders
    }

    pub fn read(folder: &Path) -> Self {
        let text = std::fs::read_to_string(folder.join("case.toml")).expect("a case.toml");
        Self { folder: folder.to_owned(), ..toml::from_str(&text).expect("a valid case.toml") }
    }

    pub fn copy(&self) -> Scratch {
        let mut scratch = Scratch::default();
        for (name, value) in &self.env {
            scratch.set_env(name, value);
        }
        scratch.copy_in(&self.folder.join("project"));
        scratch
    }

    pub fn fixed_by_hand(&self) -> Scratch {
        let scratch = self.copy();
        if self.truth != Truth::Clean {
            scratch.copy_in(&self.folder.join("fixed"));
        }
        scratch
    }

    /// No finding may remain, and a second run may change nothing.
    pub fn fixed_by_forelink(&self, flags: &[&str]) -> Scratch {
        let scratch = self.copy();
        let report = scratch.check(&self.arguments(&[flags, &["--fix", "--unsafe-fixes"]].concat()));
        assert!(report.faults().is_empty(), "{}: --fix leaves {report:#?}", self.folder.display());
        let again =
            scratch.forelink(&self.arguments(&[flags, &["--check", "--diff", "--unsafe-fixes"]].concat()));
        assert!(again.succeeded() && again.stdout.is_empty(), "{}: {}", self.folder.display(), again.log());
        scratch
    }

    /// The fault is found, and the right project is passed in silence and without a gap.
    pub fn hold_forelink_to_it(&self, flags: &[&str]) {
        let (name, arguments) = (self.folder.display(), self.arguments(flags));
        let right = self.fixed_by_hand().check(&arguments);
        assert!(
            right.summary.compiles_checked > 0 && right.faults().is_empty(),
            "{name}: not silent: {right:#?}"
        );
        assert!(right.is_complete() || self.truth == Truth::Documented, "{name}: not complete: {right:#?}");
        if self.truth == Truth::Clean {
            return;
        }
        let wrong = self.copy().check(&arguments);
        let found = wrong.faults().iter().any(|fault| {
            let message = fault.message.to_lowercase();
            self.mentions.iter().any(|word| message.contains(&word.to_lowercase()))
                && (self.truth != Truth::Fails || fault.severity == "error")
        });
        assert!(found, "{name}: none of {:?} in {wrong:#?}", self.mentions);
    }

    fn arguments<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        flags.iter().copied().chain(self.args.iter().map(String::as_str)).collect()
    }
}
