//! Why forelink could not check, and other words for stderr.

use std::io::Write;
use std::process::ExitCode;

use forelink_engine::Error;
use forelink_model::{FilePath, Files};

use crate::report::Location;

const COULD_NOT_CHECK: u8 = 2;

#[derive(Debug)]
pub struct Failure(String);

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn from_engine(error: Error, working_folder: FilePath) -> Self {
        match error {
            Error::Cancelled => Self::new("the check was stopped"),
            Error::Usage(message) => Self(message),
            Error::Settings(problem) => Self(format!(
                "{}: {}",
                Location::new(problem.span, &Files::default(), working_folder),
                problem.message
            )),
        }
    }

    pub fn report(self) -> ExitCode {
        say(&format!("forelink: {}", self.0));
        ExitCode::from(COULD_NOT_CHECK)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Unlike `eprintln!`, this survives a closed stderr.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", crate::report::printable(line));
}
