//! `cp`, `mv`, `ln`, `rm` and their kin, carried out on the recorder's files.

use forelink_model::{FilePath, ReadError};

use super::options::Options;
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;
use crate::traced::Traced;

impl Shell<'_, '_> {
    pub fn file_command(&mut self, name: &str, call: Call) -> Option<Status> {
        let options = Options::parse(
            call.arguments(),
            if name == "install" {
                "mogt"
            } else if name == "mkdir" {
                "m"
            } else {
                "t"
            },
        );
        let paths: Vec<_> =
            options.operands.iter().filter(|word| !word.is_empty()).map(|word| self.path(word)).collect();

        self.recorder.shell_work += paths.len() / 8;
        match name {
            "mkdir" => paths.into_iter().for_each(|path| self.recorder.make_folder(path)),
            "install" if options.has('d') => {
                paths.into_iter().for_each(|path| self.recorder.make_folder(path))
            }
            "touch" => paths.into_iter().for_each(|path| self.touch(path, call)),
            "rm" | "unlink" => {
                let takes_folders =
                    options.has('r') || options.has('R') || options.long.contains(&"recursive");
                // `rm -rf $BUILD/*` with no BUILD is not what the build machine does.
                for word in options
                    .operands
                    .iter()
                    .filter(|word| !word.is_empty() && word.to_word().unset_variable().is_none())
                {
                    let path = self.path(word);
                    if (takes_folders || !self.recorder.is_folder(path)) && !self.is_foreign_folder(path) {
                        self.recorder.remove(path);
                    }
                }
            }
            "cp" | "mv" | "ln" | "install" => self.transfer(name, &options, call)?,
            _ => return None,
        }
        Some(Status::SUCCESS)
    }

    fn is_foreign_folder(&self, path: FilePath) -> bool {
        self.is_foreign(path) && self.recorder.reader.is_folder(path)
    }

    fn touch(&mut self, path: FilePath, call: Call) {
        if self.recorder.kind(path).is_none() {
            match self.recorder.may_be_written(path) {
                Some(gap) => self.recorder.generate(path, Err(ReadError::Ungenerated(gap)), call.span),
                None => self.write_file(path, &Traced::default(), false, call.span),
            }
        }
    }

    fn transfer(&mut self, name: &str, options: &Options, call: Call) -> Option<()> {
        let (sources, target) = match (options.value('t'), options.operands.as_slice()) {
            (Some(folder), sources) => (sources, folder),
            (None, sources @ [_]) if name == "ln" => (sources, "."),
            (None, [sources @ .., target]) => (sources, target.as_str()),
            (None, []) => return None,
        };

        let destination = self.scope.folder.join(target);
        let replaces_folder = options.has('T') || (name == "ln" && options.has('n'));
        let is_into = !replaces_folder
            && (sources.len() > 1 || target.ends_with('/') || self.recorder.is_folder(destination));

        for source in sources {
            let from = self.path(source);
            let to = if is_into && !source.as_str().ends_with("/.") {
                destination.join(from.file_name())
            } else {
                destination
            };
            if let Some(gap) = source.unknown_gap().filter(|_| from.extension() != "mod") {
                self.recorder.may_write_within(destination, gap.clone());
            } else if name == "ln" && options.has('s') {
                self.recorder.link(
                    if options.has('r') { from } else { to.parent().join(source.as_str()) },
                    to,
                    call.span,
                );
            } else if self.is_foreign_folder(from) {
                return None;
            } else if name != "cp" || !options.has('n') || self.recorder.kind(to).is_none() {
                self.recorder.copy(from, to, call.span);
                if name == "mv" && !to.is_within(from) {
                    self.recorder.remove(from);
                }
            }
        }
        Some(())
    }

    /// `cmake -E`, as the utilities that it stands in for.
    pub fn cmake_command_mode(&mut self, call: Call) -> Option<Status> {
        let [_, mode, arguments @ ..] = call.arguments() else { return None };
        let start: &[&str] = match mode.as_str() {
            "copy" | "copy_if_different" => &["cp"],
            "copy_directory" | "copy_directory_if_different" => &["cp", "-rT"],
            "rename" => &["mv", "-T"],
            "create_symlink" => &["ln", "-sn"],
            "make_directory" => &["mkdir"],
            "remove" | "remove_directory" | "rm" => &["rm", "-r"],
            "cmake_echo_color" | "cmake_progress_start" | "cmake_progress_report" => &["true"],
            name @ ("echo" | "touch" | "cat" | "env" | "true" | "false" | "time") => &[name],
            _ => return None,
        };

        let words: Vec<_> = start
            .iter()
            .map(|word| Traced::computed(*word, call.span))
            .chain(arguments.iter().cloned())
            .collect();
        self.deeper(call.span, |shell| shell.call_program(Call::new(&words, call.span))).ok()?;
        Some(self.status.clone())
    }
}
