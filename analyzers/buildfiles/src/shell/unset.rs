//! Variables that have no value here, and that the script's user or a batch system supplies.

use std::sync::Arc;

use forelink_model::{Command, Doubt, FilePath, Gap, GapKind, Language, Name, Origin, Span};
use forelink_toolchain::program_kind;

use super::expansion::expand::Arguments;
use crate::notes::{CommandNote, Vanished};
use crate::recorder::is_optional;
use crate::traced::{Run, Traced};

fn is_argument(name: Name) -> bool {
    name.parse::<u32>().is_ok()
}

pub fn unset_gap(name: Name, span: Span) -> Arc<Gap> {
    if is_argument(name) {
        return Gap::new(
            GapKind::NeedsCaller,
            format!("${name}"),
            span,
            format!("`${name}` is an argument of the script, and is not known"),
        )
        .likely()
        .shared();
    }
    Gap::new(GapKind::UnsetVariable, name, span, format!("{name} has no value here"))
        .settled_by(format!("set it with -D {name}=..."))
        .likely()
        .shared()
}

/// Gives `$CC -c a.c` its first word back. `$NVCC` and `$MPICC` say what they are, and `$CC` does not.
pub fn stand_in_for_compiler(arguments: &mut Arguments) {
    let Some(&(0, Run { origin: Origin::Unset(name, span), .. })) = arguments.marks.first() else { return };
    let is_input = |word: &Traced| {
        let path = FilePath::new(word.as_str());
        word.as_str().starts_with('-') || path.extension() == "o" || Language::of(path).is_some()
    };
    if !arguments.words.first().is_some_and(is_input) {
        return;
    }

    let (usual, gap) = (name.to_ascii_lowercase(), unset_gap(name, span));
    let program = if (usual.starts_with("mpi") || usual == "nvcc") && program_kind(&usual).is_some() {
        Traced::computed(usual, span).doubted(Some(&Doubt::Assumed(gap)))
    } else {
        Traced::unknown(&name, gap)
    };

    arguments.words.insert(0, program.through(name, Some(span), None));
    arguments.marks.remove(0);
    arguments.marks.iter_mut().for_each(|(before, _)| *before += 1);
}

/// Puts an unknown word in the place of each vanished variable that `is_needed` after the word before it.
pub fn stand_in_for_unset(
    command: &mut Command,
    note: &mut CommandNote,
    is_needed: impl Fn(Name, &str) -> bool,
) {
    let mut added = 0;
    note.vanished.retain_mut(|Vanished { before, piece }| {
        *before += added;
        let Origin::Unset(name, span) = piece.origin else { return true };
        if *before == 0 || *before > command.words.len() || !is_needed(name, command.text_of(*before - 1)) {
            return true;
        }
        command.words.insert(*before, Traced::unknown(&name, unset_gap(name, span)).to_word());
        added += 1;
        false
    });
}

/// A script's arguments, and the variables that it expects in its environment, may hold any flag or file.
pub fn doubt_what_the_user_supplies(command: &mut Command, note: &mut CommandNote, unread: Option<&Doubt>) {
    for word in &mut command.words {
        if let Some(name) = word.unset_variable().filter(|name| is_argument(*name) || word.text.is_empty()) {
            *word = Traced::unknown(&name, unset_gap(name, word.span().unwrap_or(command.span))).to_word();
        }
    }
    stand_in_for_unset(command, note, |name, before| {
        is_argument(name) || matches!(before, "-o" | "-I" | "-L" | "-arch" | "-gencode")
    });
    let expected = note.vanished.iter().find_map(|vanished| match vanished.piece.origin {
        Origin::Unset(name, span) if !is_optional(&name) => {
            unread.cloned().or_else(|| Some(Doubt::Assumed(unset_gap(name, span))))
        }
        _ => None,
    });
    command.doubt = command.doubt.take().or(expected);
}

/// With no value for `DIR`, `-L$(DIR) -lblas` would take the library for a folder. Its user sets `DIR`.
pub fn stand_in_for_folders(command: &mut Command) {
    for word in command.words.iter_mut().filter(|word| matches!(word.as_str(), "-L" | "-I")) {
        let Some(name) = word.unset_variable() else { continue };
        let folder = Traced::unknown(&name, unset_gap(name, word.span().unwrap_or(command.span)));
        *word = Traced::join([Traced::from(&*word), folder], "").to_word();
    }
}
