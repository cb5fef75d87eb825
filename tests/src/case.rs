//! The projects under `tests/projects`, whose README explains `case.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;

use crate::{Report, Scratch};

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
    pub rule: Option<String>,
    /// A second fault that follows from the same mistake.
    also: Option<String>,
    #[serde(default)]
    infos: Vec<String>,
    /// Part of the build cannot be known without running it.
    #[serde(default)]
    gap: bool,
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
    pub args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// A test that is made once for each project that it applies to.
pub struct CaseTest {
    pub name: &'static str,
    pub applies: fn(&Case) -> bool,
    pub run: fn(&Case),
}

impl Case {
    /// The `main` of a test binary. Each test is named `TEST::FAMILY/NAME`.
    pub fn run_tests(tests: &[CaseTest]) -> ExitCode {
        let (arguments, mut folders) = (Arguments::from_args(), Self::folders());
        // A runner that starts a process for each test need not read every project each time.
        if let (true, Some((_, name))) =
            (arguments.exact, arguments.filter.as_ref().and_then(|it| it.split_once("::")))
        {
            folders.retain(|folder| folder.ends_with(name));
        }

        let mut trials = Vec::new();
        for case in folders.iter().map(|folder| Arc::new(Self::read(folder))) {
            for test in tests.iter().filter(|test| (test.applies)(&case)) {
                let (case, run) = (case.clone(), test.run);
                trials.push(Trial::test(format!("{}::{}", test.name, case.name()), move || {
                    run(&case);
                    Ok(())
                }));
            }
        }
        libtest_mimic::run(&arguments, trials).exit_code()
    }

    fn folders() -> Vec<PathBuf> {
        let children =
            |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut folders: Vec<_> = children(projects_folder()).flat_map(children).collect();
        assert!(!folders.is_empty(), "no project was found");
        folders.sort();
        folders
    }

    fn read(folder: &Path) -> Self {
        let text = std::fs::read_to_string(folder.join("case.toml")).expect("a case.toml");
        Self { folder: folder.to_owned(), ..toml::from_str(&text).expect("a valid case.toml") }
    }

    /// `FAMILY/NAME`.
    pub fn name(&self) -> String {
        self.folder.strip_prefix(projects_folder()).unwrap_or(&self.folder).display().to_string()
    }

    /// Random numbers that `FORELINK_SEED` decides, and that differ from project to project.
    pub fn random(&self) -> fastrand::Rng {
        let mix = |seed: u64, byte: u8| seed.wrapping_mul(31).wrapping_add(byte.into());
        fastrand::Rng::with_seed(self.name().bytes().fold(crate::seed(), mix))
    }

    /// The text files of `project` or `fixed`, by their paths in it.
    pub fn texts(&self, part: &str) -> BTreeMap<String, String> {
        let top = self.folder.join(part);
        let (mut texts, mut pending) = (BTreeMap::new(), vec![top.clone()]);
        while let Some(path) = pending.pop() {
            pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            if let (Ok(text), Ok(name)) = (std::fs::read_to_string(&path), path.strip_prefix(&top)) {
                texts.insert(name.display().to_string(), text);
            }
        }
        texts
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

    /// The fault is found by its rule and nothing else is, and the right project is passed without a gap.
    pub fn hold_forelink_to_it(&self, flags: &[&str]) {
        let arguments = self.arguments(flags);
        let right = self.fixed_by_hand().check(&arguments);
        assert!(right.summary.compiles_checked > 0 && right.faults().is_empty(), "not silent: {right:#?}");
        assert!(
            right.is_complete() || self.gap || self.truth == Truth::Documented,
            "not complete: {right:#?}"
        );
        self.assert_no_other_info(&right);
        if self.truth == Truth::Clean {
            return;
        }

        let wrong = self.copy().check(&arguments);
        let mut faults = wrong.faults();
        faults.retain(|fault| Some(&fault.rule) != self.also.as_ref());
        let [fault] = faults[..] else { panic!("not one finding: {wrong:#?}") };
        assert_eq!(Some(&fault.rule), self.rule.as_ref(), "{fault:#?}");
        self.assert_no_other_info(&wrong);

        let message = fault.message.to_lowercase();
        let is_named = self.mentions.iter().any(|word| message.contains(&word.to_lowercase()));
        assert!(is_named, "none of {:?} in {fault:#?}", self.mentions);
        if self.truth == Truth::Fails && !self.gap {
            assert_eq!(fault.severity, "error", "{fault:#?}");
        }
    }

    fn assert_no_other_info(&self, report: &Report) {
        for info in report.diagnostics.iter().filter(|diagnostic| diagnostic.severity == "info") {
            assert!(self.infos.contains(&info.rule), "not among the case's infos: {info:#?}");
        }
    }

    /// These flags, then the case's own.
    pub fn arguments<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        let own = self
            .args
            .iter()
            .map(String::as_str)
            .filter(|&it| it != "--here" || !flags.contains(&"--no-probe"));
        flags.iter().copied().chain(own).collect()
    }

    /// For a forelink that does not look at this machine.
    pub fn args_without_machine(&self) -> Vec<String> {
        self.args.iter().filter(|&it| it != "--here").cloned().collect()
    }
}

fn projects_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("projects")
}
