//! A Makefile that is evaluated on its own may be meant to get its flags from a parent or a script.

use std::collections::BTreeSet;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name, Reader, Span};

use super::Make;
use super::front_end::MAKEFILES;
use super::syntax::{Lines, Operator};
use crate::shell;
use crate::traced::{NOT_WORKED_OUT, Traced};

/// How many of a caller's variables a remedy names.
const MAX_NAMED: usize = 8;

/// A variable that a caller sets.
#[derive(Clone, Debug)]
pub(super) struct Supplied {
    name: Name,
    value: Name,
    /// It stands on make's command line, and so wins over the Makefile's own value.
    overrides: bool,
    pub doubt: Doubt,
}

/// What the Makefile and the scripts of the folder above give to a make in the folder of `makefile`.
pub(super) fn supplied_to(makefile: FilePath, reader: &Reader) -> Vec<Supplied> {
    let (folder, mut supplied) = (makefile.parent(), Vec::new());
    if reader.kind(folder.join(".git")).is_some() {
        return supplied;
    }

    for (name, _) in reader.list(folder.parent()).iter() {
        let caller = folder.parent().join(name);
        let is_makefile = MAKEFILES.contains(&name.as_str());
        if !is_makefile && !matches!(caller.extension(), "" | "sh" | "bash") {
            continue;
        }
        let Ok(text) = reader.read(caller) else { continue };

        // A script that names the folder is followed into it, and gives a configuration of its own.
        let text = &with_sourced(text.as_str(), caller, reader);
        let is_caller = if is_makefile {
            text.split(|it: char| it.is_whitespace() || "/;=\"".contains(it))
                .any(|word| word == folder.file_name())
        } else {
            shell::has_shell_interpreter(text) && takes_folder_from_user(text)
        };
        if is_caller && Lines::new(text).any(runs_make) {
            let message = format!(
                "this Makefile may get its variables from `../{name}`, which was not followed into it"
            );
            let gap = Gap::new(
                GapKind::NeedsCaller,
                format!("{}/{}", folder.file_name(), makefile.file_name()),
                Span::at(makefile, 0),
                message,
            );
            let settings: Vec<_> = Lines::new(text).flat_map(|line| settings_in(line, is_makefile)).collect();
            let flags: BTreeSet<_> = settings.iter().map(|(name, ..)| format!("-D {name}=...")).collect();
            let flags: Vec<_> = flags.into_iter().take(MAX_NAMED).collect();

            let doubt =
                Doubt::Assumed(gap.settled_by(format!("give them with {}", flags.join(" "))).shared());
            for (name, value, overrides) in settings {
                supplied.push(Supplied { name, value, overrides, doubt: doubt.clone() });
            }
        }
    }
    supplied
}

/// A script, followed by the files beside it that it reads with `source` or `.`.
fn with_sourced(script: &str, path: FilePath, reader: &Reader) -> String {
    let mut text = script.to_owned();
    for line in script.lines().filter(|_| shell::has_shell_interpreter(script)) {
        if let ["source" | ".", name] = line.split_whitespace().collect::<Vec<_>>()[..]
            && !name.contains(['$', '`', '~'])
            && let Ok(sourced) = reader.read(path.parent().join(name.trim_matches('"')))
        {
            text.extend(["\n", sourced.as_str()]);
        }
    }
    text
}

fn takes_folder_from_user(script: &str) -> bool {
    let has_arguments = ["$1", "${1", "$@", "$*"].iter().any(|argument| script.contains(argument));
    let is_variable = |rest: &str| rest.trim_start_matches(['"', '.', '/']).starts_with('$');
    has_arguments && ["cd ", "-C "].iter().any(|change| script.split(change).skip(1).any(is_variable))
}

fn runs_make(line: &str) -> bool {
    let mut words = line.split(|it: char| it.is_whitespace() || "(){}$@;+".contains(it));
    !line.trim_start().starts_with('#') && words.any(|word| matches!(word, "make" | "gmake" | "MAKE"))
}

/// The names and values that a line exports or gives to make, and whether they override the Makefile's own.
fn settings_in(line: &str, is_makefile: bool) -> Vec<(Name, Name, bool)> {
    let overrides = runs_make(line);
    let exported = line.trim_start().strip_prefix("export ");
    let words: Vec<String> = match exported {
        Some(assignment) if is_makefile && assignment.contains('=') => vec![assignment.to_owned()],
        Some(names) if is_makefile => names.split_whitespace().map(|name| format!("{name}=$")).collect(),
        _ if overrides || exported.is_some() => {
            shell::split_quoted(&Traced::outside(line)).iter().map(|word| word.as_str().to_owned()).collect()
        }
        _ => Vec::new(),
    };

    let mut settings = Vec::new();
    for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
        let value = if value.contains(['$', '`']) { NOT_WORKED_OUT } else { value };
        let name = name.trim_end_matches([':', '?', '+']).trim();
        settings.push((name.into(), value.into(), overrides));
    }
    settings
}

impl Make<'_, '_> {
    /// Marks what a caller would set. Once the makefiles are read, only its command line still counts.
    pub(super) fn expect_from_callers(&mut self, are_makefiles_read: bool) {
        for Supplied { name, value, overrides, doubt } in self.invocation.expected.clone() {
            if overrides || !are_makefiles_read {
                self.pass_over_value(name, Operator::Simple, &Traced::outside(value.as_str()), &doubt);
            }
        }
    }
}
