//! Scripts that only hand their arguments to another program.

use forelink_model::{FilePath, Name};

use crate::machine::is_local;
use crate::{Place, Toolchain};

/// `exec PROGRAM BEFORE "$@" AFTER`.
#[derive(Debug, PartialEq, Eq)]
pub struct Forwarding {
    pub program: Name,
    pub before: Vec<Name>,
    pub after: Vec<Name>,
}

impl Toolchain {
    /// What a script of the project hands its arguments to.
    pub(crate) fn forwarding(&self, file: FilePath, place: Place) -> Option<Forwarding> {
        let text = place.reader.read(Some(file).filter(|file| is_local(*file, place.folder))?).ok()?;
        parse(text.as_str())
    }
}

fn parse(script: &str) -> Option<Forwarding> {
    let is_arguments = |word: &str| matches!(word, "$@" | "$*" | "${@}");
    let is_setting = |line: &&str| ["#", "set ", "export "].iter().any(|start| line.starts_with(start));
    let mut lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !is_setting(line));
    let words = shlex::split(lines.next().filter(|_| lines.next().is_none())?)?;
    let mut words = words.iter().map(String::as_str).skip_while(|word| matches!(*word, "exec" | "ccache"));
    if !words.clone().any(is_arguments)
        || words.clone().any(|word| !is_arguments(word) && word.contains(['$', '`', '|', ';']))
    {
        return None;
    }
    let program = words.next().filter(|word| !is_arguments(word))?.into();
    let before = words.by_ref().take_while(|word| !is_arguments(word)).map(Name::from).collect();
    Some(Forwarding { program, before, after: words.map(Name::from).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_only_a_script_that_does_nothing_else() {
        let forwarding = parse("#!/bin/sh\n# ours\nexec gcc -O2 \"$@\" -lm\n").unwrap();
        assert_eq!(
            (forwarding.program, forwarding.before, forwarding.after),
            ("gcc".into(), vec!["-O2".into()], vec!["-lm".into()])
        );
        assert_eq!(parse("#!/bin/sh\nshift\ngcc \"$@\"\n"), None);
        assert_eq!(parse("#!/bin/sh\n$REAL \"$@\"\n"), None);
    }
}
