//! What this crate's tests share.

use std::sync::Arc;

use forelink_model::{Command, Environment, FilePath, Files, Link, Origin, Reader, Span, Word};

use crate::{Interpretation, Toolchain, ToolchainOptions};

/// A machine, and a project in `/p` unless it is moved.
pub struct Bench {
    pub toolchain: Toolchain,
    pub folder: FilePath,
    pub environment: Environment,
    pub files: Files,
}

pub fn written(text: &str) -> Word {
    Word::new(text, Origin::Written(Span::at(FilePath::new("/p/build.sh"), 0)))
}

impl Bench {
    pub fn new(options: ToolchainOptions, variables: &[(&str, &str)]) -> Self {
        let variables =
            variables.iter().map(|(name, value)| ((*name).into(), Word::new(value, Origin::Outside)));
        let environment = Environment { variables: variables.collect(), modules: Vec::new() };
        Self {
            toolchain: Toolchain::new(options, &environment),
            folder: FilePath::new("/p"),
            environment,
            files: Files::default(),
        }
    }

    pub fn bare() -> Self {
        Self::new(ToolchainOptions { no_probe: true, ..ToolchainOptions::default() }, &[])
    }

    pub fn with_modules(mut self, modules: &[&str]) -> Self {
        self.environment.modules = modules.iter().copied().map(written).collect();
        self
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.variables.insert(name.into(), written(value));
        self
    }

    pub fn command(&self, line: &str) -> Arc<Command> {
        let words = shlex::split(line).unwrap().iter().map(|word| written(word)).collect();
        let (environment, span) =
            (Arc::new(self.environment.clone()), Span::at(self.folder.join("build.sh"), 0));
        Arc::new(Command {
            words,
            folder: self.folder,
            environment,
            span,
            doubt: None,
            passed_over: Vec::new(),
        })
    }

    pub fn try_run(&self, line: &str) -> Option<Interpretation> {
        self.toolchain.interpret(&self.command(line), &Reader::new(&self.files))
    }

    pub fn run(&self, line: &str) -> Interpretation {
        self.try_run(line).unwrap()
    }

    pub fn link(&self, line: &str) -> Link {
        self.run(line).steps.last().unwrap().link().unwrap().clone()
    }
}
