//! Evaluates a small project for a test, without looking at the machine.

use std::sync::Arc;

use forelink_model::{BuildFault, Environment, FilePath, Files, GapKind, Patch, Reader, Remedy, Span, Word};
use forelink_toolchain::{Toolchain, ToolchainOptions};

use crate::{Build, BuildOptions, BuildSystem, Entry};

pub(crate) struct Evaluated {
    pub build: Build,
    files: Files,
    /// The build file that was evaluated.
    top: FilePath,
}

pub(crate) fn toolchain() -> Toolchain {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
}

impl Evaluated {
    /// Each file follows a line `--- path`. The first is the build file to evaluate.
    pub fn new(project: &str) -> Self {
        Self::with_defines(project, &[])
    }

    pub fn with_defines(project: &str, defines: &[(&str, &str)]) -> Self {
        let project: Vec<_> =
            forelink_model::example_files(project).map(|(name, text)| (Self::path(name), text)).collect();
        let (files, top) =
            (Files::default().with(project.iter().map(|&(path, text)| (path.as_str(), text))), project[0].0);
        let system = BuildSystem::of_file(top.file_name()).unwrap_or(BuildSystem(&crate::shell::Scripts));
        let defines = defines.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let options = BuildOptions { defines, ..BuildOptions::default() };
        let build =
            crate::evaluate(Entry { system, file: top }, &options, &toolchain(), &Reader::new(&files));
        Self { build, files, top }
    }

    pub fn path(name: &str) -> FilePath {
        FilePath::new("/p").join(name)
    }

    /// Each command once, however many steps it is.
    pub fn commands(&self) -> Vec<String> {
        let mut commands: Vec<_> = self.build.plan.steps.iter().map(|step| &step.command).collect();
        commands.dedup_by(|first, second| Arc::ptr_eq(first, second));
        commands
            .iter()
            .map(|command| command.words.iter().map(Word::as_str).collect::<Vec<_>>().join(" "))
            .collect()
    }

    pub fn gaps(&self) -> String {
        self.build.plan.gaps.iter().map(|gap| gap.to_string()).collect::<Vec<_>>().join("\n")
    }

    pub fn has_reached_a_limit(&self) -> bool {
        self.build.plan.gaps.iter().any(|gap| gap.kind == GapKind::LimitReached)
    }

    /// The lines that they stand on.
    pub fn syntax_errors(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for fault in &self.build.plan.faults {
            if let BuildFault::Syntax { span, .. } = fault {
                let text = self.files.read(span.file).unwrap();
                let line = text.line_range(text.position(span.start as usize).line);
                lines.push(text.as_str()[line].to_owned());
            }
        }
        lines
    }

    pub fn text(&self, span: Span) -> String {
        self.files.read(span.file).unwrap().slice(span).to_owned()
    }

    pub fn write(&self, remedy: &Remedy) -> Vec<Patch> {
        self.build.write(remedy, &toolchain(), &Reader::new(&self.files))
    }

    /// The top build file after a patch to it.
    pub fn patched(&self, patch: &Patch) -> String {
        self.files.read(self.top).unwrap().edited(&patch.edits).expect("edits that fit").as_str().to_owned()
    }
}
