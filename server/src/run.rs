//! One run over the paths on the command line.

use std::sync::Arc;
use std::time::Instant;

use forelink_engine::{Analysis, Control, Phase, Workspace};
use forelink_model::FilePath;

use crate::cli::Arguments;
use crate::failure::{Failure, say};
use crate::progress;

pub struct Run<'a> {
    pub arguments: &'a Arguments,
    pub working_folder: FilePath,
    /// One for each path.
    pub analyses: Vec<Arc<Analysis>>,
    pub control: Control,
    started: Instant,
}

impl<'a> Run<'a> {
    pub fn analyse(arguments: &'a Arguments, working_folder: FilePath) -> Result<Self, Failure> {
        let (started, control) = (Instant::now(), Control::default());
        let options = arguments.options(working_folder);
        let analyse = |path: FilePath| {
            let shown = path.relative_to(working_folder);
            path.as_path()
                .metadata()
                .map_err(|error| Failure::new(format!("cannot read {shown}: {error}")))?;
            let analysis =
                progress::shown_during(&control, || Workspace::new(path, options.clone()).analyse(&control));
            let analysis = analysis.map_err(|error| Failure::from_engine(error, working_folder))?;
            // A toolchain can be saved before there is anything to build with it.
            if analysis.is_empty() && arguments.save_site.is_none() {
                return Err(Failure::new(format!("{shown} has neither a source nor a build file")));
            }
            Ok(analysis)
        };
        let analyses =
            outermost_paths(arguments, working_folder).into_iter().map(analyse).collect::<Result<_, _>>()?;
        Ok(Self { arguments, working_folder, analyses, control, started })
    }

    pub fn save_site(&self, name: &str) -> Result<(), Failure> {
        let [analysis] = self.analyses.as_slice() else {
            return Err(Failure::new("--save-site takes one path"));
        };
        let (file, text) =
            analysis.site_profile(name).map_err(|error| Failure::from_engine(error, self.working_folder))?;
        self.write_file(file, &text)?;
        let (file, toolchain) = (file.relative_to(self.working_folder), analysis.summary().toolchain);
        say(&format!("Saved {toolchain} in {file}. Judge by it with --site {name}."));
        Ok(())
    }

    pub fn write_file(&self, file: FilePath, text: &str) -> Result<(), Failure> {
        let written = std::fs::create_dir_all(file.parent().as_path())
            .and_then(|()| std::fs::write(file.as_path(), text));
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

/// The given paths, without those that lie within another.
fn outermost_paths(arguments: &Arguments, working_folder: FilePath) -> Vec<FilePath> {
    let mut paths: Vec<_> =
        arguments.paths.iter().map(|path| working_folder.join(&path.to_string_lossy())).collect();
    paths.extend(arguments.paths.is_empty().then_some(working_folder));
    paths.sort_unstable();
    paths.dedup();
    let is_inner = |path: FilePath| paths.iter().any(|&other| other != path && path.is_within(other));
    paths.iter().copied().filter(|&path| !is_inner(path) || !path.as_path().exists()).collect()
}
