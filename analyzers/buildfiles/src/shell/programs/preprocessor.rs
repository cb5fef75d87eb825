//! `cpp`, `fpp` and a compiler's `-E`, with which many Fortran builds prepare each source.

use forelink_model::{FilePath, MacroFlag};
use forelink_toolchain::ProgramKind;

use crate::recorder::{Preprocessed, program_name};
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;

impl Shell<'_, '_> {
    /// `None` where the command is no plain preprocessing of one file.
    pub fn preprocess(&mut self, call: Call, kind: Option<ProgramKind>) -> Option<Status> {
        let stands_alone = matches!(program_name(call.program()), "cpp" | "fpp");
        let stops_early = kind == Some(ProgramKind::Compiler) && call.texts().contains(&"-E");
        if self.is_probing || self.is_asking || !(stands_alone || stops_early) || call.doubt().is_some() {
            return None;
        }

        let (mut preprocessed, output) = self.read_preprocessor_line(call)?;
        if stands_alone {
            preprocessed.macros.insert(0, MacroFlag::Undefine("__GFORTRAN__".into()));
        }

        match output {
            Some(path) => self.recorder.preprocess_into(path, preprocessed),
            None => {
                self.print_unknown(call);
                self.preprocessed = Some(preprocessed);
            }
        }
        Some(Status::SUCCESS)
    }

    /// What the command makes, and the file that it names for it.
    fn read_preprocessor_line(&self, call: Call) -> Option<(Preprocessed, Option<FilePath>)> {
        let (mut macros, mut include_folders, mut files, mut output) = (vec![], vec![], vec![], None);
        let (folder, mut words) = (self.scope.folder, call.texts().into_iter());
        while let Some(word) = words.next() {
            let (option, attached) = word.split_at_checked(2).unwrap_or((word, ""));
            let mut value = || Some(attached).filter(|value| !value.is_empty()).or_else(|| words.next());
            match option {
                "-D" => macros.push(MacroFlag::Define(value()?.into())),
                "-U" => macros.push(MacroFlag::Undefine(value()?.into())),
                "-I" => include_folders.push(folder.join(value()?)),
                "-o" => output = Some(folder.join(value()?)),
                "-x" => _ = value()?,
                // Dependencies, dumps and forced includes.
                "-M" | "-d" | "-i" | "-" => return None,
                _ if option.starts_with('-') => {}
                _ => files.push(folder.join(word)),
            }
        }

        let (source, output) = match (files.as_slice(), output) {
            (&[source], _) => (source, output),
            (&[source, second], None) if !call.texts().contains(&"-E") => (source, Some(second)),
            _ => return None,
        };

        self.recorder.read(source).ok()?;
        let source = self.recorder.original_of(source).unwrap_or(source);
        Some((Preprocessed { source, macros, include_folders, gap: self.why_unknown(call) }, output))
    }
}
