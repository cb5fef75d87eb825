//! `ar`.

use std::sync::Arc;

use forelink_model::{Action, Archive, Command, Input, InputMode, InputName};

use super::{Argument, Interpretation};

pub fn interpret(command: &Arc<Command>, arguments: &[Argument]) -> Interpretation {
    let (mut letters, mut operands) = (String::new(), Vec::new());
    let mut rest = arguments.iter().copied();
    while let Some(argument) = rest.next() {
        match argument.text {
            "--plugin" | "--target" | "-X" => drop(rest.next()),
            text if text.starts_with("--") || text.starts_with("-X") || text == "-qnoipo" => {}
            text if text.starts_with('-') || letters.is_empty() => letters.push_str(text),
            _ => operands.push(argument),
        }
    }

    // `a`, `b` and `i` take the member beside which to insert.
    let mut operands = operands.into_iter().skip(usize::from(letters.contains(['a', 'b', 'i'])));
    let mut interpretation = Interpretation::default();
    let Some(archive) = operands.next().filter(|_| letters.contains(['r', 'q'])) else {
        return interpretation;
    };

    let members = operands.map(|member| Input {
        named: member
            .unknown(command)
            .map_or_else(|| InputName::Path(command.folder.join(member.text)), InputName::Unknown),
        word: member.word,
        made_by: None,
        mode: InputMode::default(),
    });

    let action = Action::Archive(Archive { members: members.collect(), merged: false });
    interpretation.push(command, Some(command.folder.join(archive.text)), action);
    Interpretation { extends_archive: true, ..interpretation }
}
