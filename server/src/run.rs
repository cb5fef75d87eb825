//! One run over the paths on the command line.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use forelink_engine::{Analysis, Control, Phase, Workspace, replace_file};
use forelink_model::FilePath;

use crate::cli::Arguments;
use crate::failure::{Failure, say};
use crate::progress;

pub struct Run<'a> {
    pub arguments: &'a Arguments,
    pub working_folder: FilePath,
    /// One for each folder, and one for the files of each build.
    pub analyses: Vec<Arc<Analysis>>,
    pub control: Control,
    started: Instant,
}

impl<'a> Run<'a> {
    pub fn analyse(arguments: &'a Arguments, working_folder: FilePath) -> Result<Self, Failure> {
        let (started, control) = (Instant::now(), Control::default());
        let options = arguments.options(working_folder);
        let analyse = |mut workspace: Workspace| {
            let analysis = progress::shown_during(&control, || workspace.analyse(&control));
            let analysis = analysis.map_err(|error| Failure::from_engine(error, working_folder))?;
            tracing::info!(
                root = analysis.root().as_str(),
                builds = analysis.builds.len(),
                findings = analysis.diagnostics.len(),
                gaps = analysis.gaps.len(),
                installed = analysis.installed_toolchain(),
                "checked a folder"
            );

            // A toolchain can be saved before there is anything to build with it, and a log be read anywhere.
            if analysis.is_empty() && arguments.save_site.is_none() && arguments.log.is_none() {
                let shown: Vec<_> =
                    workspace.paths().iter().map(|path| path.relative_to(working_folder)).collect();
                return Err(Failure::new(format!(
                    "found neither a source nor a build file at {}",
                    shown.join(", ")
                )));
            }
            Ok(analysis)
        };
        // A folder that was checked speaks for what lies in it, unless its search passed that over.
        let is_new = |path: FilePath, done: &[Arc<Analysis>]| {
            !done.iter().any(|analysis| path.is_within(analysis.root()) && analysis.has_met(path))
        };
        let (folders, mut files): (Vec<_>, Vec<_>) =
            given_paths(arguments, working_folder)?.into_iter().partition(|path| path.as_path().is_dir());
        let mut analyses = Vec::new();
        for folder in folders {
            if is_new(folder, &analyses) {
                analyses.push(analyse(Workspace::new(folder, options.clone()))?);
            }
        }
        files.retain(|&file| is_new(file, &analyses));
        for workspace in Workspace::for_files(files, &options) {
            analyses.push(analyse(workspace)?);
        }
        Ok(Self { arguments, working_folder, analyses, control, started })
    }

    pub fn save_site(&self, name: &str) -> Result<(), Failure> {
        let [analysis] = self.analyses.as_slice() else {
            return Err(Failure::new("--save-site takes one path"));
        };
        let (file, text) =
            analysis.site_profile(name).map_err(|error| Failure::from_engine(error, self.working_folder))?;
        self.write_file(file, &text)?;
        let (file, toolchain) = (file.relative_to(self.working_folder), analysis.installed_toolchain());
        say(&format!("Saved {toolchain} in {file}. Judge by it with --site {name}."));
        Ok(())
    }

    pub fn write_file(&self, file: FilePath, text: &str) -> Result<(), Failure> {
        // A device such as /dev/stdout is written to, and never replaced.
        let written = if file.as_path().metadata().is_ok_and(|old| !old.is_file()) {
            std::fs::write(file.as_path(), text)
        } else {
            std::fs::create_dir_all(file.parent().as_path())
                .and_then(|()| replace_file(file, text.as_bytes()))
        };
        written.map_err(|error| {
            Failure::new(format!("cannot write {}: {error}", file.relative_to(self.working_folder)))
        })
    }

    pub fn finish(self) {
        if self.arguments.timings {
            let phases = Phase::ALL.map(|phase| (phase.title(), self.control.time_in(phase)));
            for (title, time) in phases.into_iter().chain([("total", self.started.elapsed())]) {
                say(&format!("{title:<16}{:>9.1} ms", time.as_secs_f64() * 1000.0));
            }
        }
        // The process is about to end, which frees a large analysis sooner than dropping it would.
        std::mem::forget(self.analyses);
    }
}

/// Sorted, with links to folders followed, since `..` in a build file leads from the real folder.
fn given_paths(arguments: &Arguments, working_folder: FilePath) -> Result<BTreeSet<FilePath>, Failure> {
    if arguments.paths.is_empty() {
        return Ok(BTreeSet::from([working_folder]));
    }
    let resolve = |given: &PathBuf| {
        let path = working_folder.join(&given.to_string_lossy());
        match path.as_path().metadata() {
            Ok(found) if found.is_dir() => Ok(path.real()),
            Ok(_) => Ok(path.parent().real().join(path.file_name())),
            Err(error) => Err(Failure::new(format!("cannot read {}: {error}", given.display()))),
        }
    };
    arguments.paths.iter().map(resolve).collect()
}
