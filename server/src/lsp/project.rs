//! One workspace folder, or one file outside them all.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use forelink_engine::{Analysis, BuildSystem, Control, Error, Fix, Options, Workspace, settings};
use forelink_model::{FilePath, Files, Language, Text};

use super::settings::Settings;

const SCRIPT_SUFFIXES: [&str; 5] = ["sh", "bash", "slurm", "sbatch", "pbs"];
const SITES: &str = ".forelink/sites";

pub struct Project {
    workspace: Workspace,
    /// With the editor's choice of configuration, which may be meant for another folder.
    options: Options,
    /// Whether this project has been seen to lack that configuration.
    lacks_configuration: bool,
    checked: Option<Arc<Checked>>,
    is_stale: bool,
}

/// A project at one moment.
pub struct Checked {
    pub root: FilePath,
    pub files: Files,
    pub outcome: Result<Arc<Analysis>, Error>,
    /// Editors ask for the fixes at every move of the cursor, and proving them is dear.
    fixes: Vec<OnceLock<Vec<Fix>>>,
}

/// Whether a file outside every folder is worth a check of its own, as a header or `.bashrc` is not.
pub fn stands_alone(file: FilePath) -> bool {
    Language::of(file).is_some()
        || BuildSystem::of_file(file.file_name()).is_some()
        || SCRIPT_SUFFIXES.contains(&file.extension())
}

impl Project {
    pub fn new(path: FilePath, base: &Options, settings: &Settings) -> Self {
        let options = settings.over(base);
        Self {
            workspace: Workspace::new(path, options.clone()),
            options,
            lacks_configuration: false,
            checked: None,
            is_stale: true,
        }
    }

    /// For telling it of a change.
    pub fn workspace(&mut self) -> &mut Workspace {
        self.is_stale = true;
        &mut self.workspace
    }

    pub fn cached_text(&self, path: FilePath) -> Option<Arc<Text>> {
        let files = self.workspace.files();
        files.remembers(path).then(|| files.read(path).ok())?
    }

    pub fn configure(&mut self, base: &Options, settings: &Settings) {
        let options = settings.over(base);
        if options != self.options {
            (self.options, self.lacks_configuration, self.checked, self.is_stale) =
                (options, false, None, true);
        }
    }

    /// Whether the next check starts from nothing.
    pub fn is_cold(&self) -> bool {
        self.checked.is_none()
    }

    pub fn checked(&self) -> Option<Arc<Checked>> {
        self.checked.clone()
    }

    /// `None` where it was cancelled.
    pub fn check(&mut self, control: &Control) -> Option<()> {
        if !self.is_stale {
            return Some(());
        }

        let mut outcome = self.analyse(control);
        let lacks = match (&self.options.configuration, &outcome) {
            (Some(_), Err(Error::Usage(_))) => true,
            (Some(name), Ok(analysis)) => !analysis.configuration_names().contains(name),
            _ => self.lacks_configuration,
        };
        if std::mem::replace(&mut self.lacks_configuration, lacks) != lacks {
            outcome = self.analyse(control);
        }

        if matches!(outcome, Err(Error::Cancelled)) {
            return None;
        }

        let fixes = vec![OnceLock::new(); outcome.as_ref().map_or(0, |analysis| analysis.diagnostics.len())];
        let checked =
            Checked { root: self.workspace.root(), files: self.workspace.files().clone(), outcome, fixes };
        (self.checked, self.is_stale) = (Some(Arc::new(checked)), false);
        Some(())
    }

    fn analyse(&mut self, control: &Control) -> Result<Arc<Analysis>, Error> {
        let configuration = self.options.configuration.clone().filter(|_| !self.lacks_configuration);
        self.workspace.set_options(Options { configuration, ..self.options.clone() });
        self.workspace.analyse(control)
    }
}

impl Checked {
    /// The paths at which a change could change the outcome.
    pub fn inputs(&self) -> BTreeSet<FilePath> {
        let settings = self.root.ancestors().map(|folder| folder.join(settings::FILE_NAME));
        let mut paths: BTreeSet<_> = match &self.outcome {
            Ok(analysis) => analysis.paths_read().into_iter().collect(),
            Err(Error::Settings(problem)) => settings.chain([problem.span.file]).collect(),
            // A site profile that was lacking may be saved.
            Err(_) => settings.chain(self.root.ancestors().map(|folder| folder.join(SITES))).collect(),
        };

        // What lies behind a link changes without an event at the link.
        let real: Vec<_> = paths.iter().map(|&path| self.files.real(path)).collect();
        paths.extend(real);
        paths.extend(self.files.links());
        paths
    }

    /// The proved fixes of a diagnostic, by its index. A cancelled proof is not remembered.
    pub fn fixes(&self, index: usize, control: &Control) -> &[Fix] {
        let (Ok(analysis), Some(fixes)) = (&self.outcome, self.fixes.get(index)) else { return &[] };
        if let Some(known) = fixes.get() {
            return known;
        }
        match analysis.diagnostics.get(index).and_then(|it| analysis.offer(it, control)) {
            Some(offer) if !control.is_cancelled() => fixes.get_or_init(|| offer.fixes),
            _ => &[],
        }
    }
}
