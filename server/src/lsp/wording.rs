//! Advice in the editor's terms: where the command line has a flag, an editor has a setting.

use super::protocol::Abilities;

const VARIABLES: &str = "forelink.variables";

pub fn for_editor(advice: &str, abilities: Abilities) -> String {
    let mut words: Vec<String> = Vec::new();
    let mut rest = advice.split(' ').peekable();
    while let Some(word) = rest.next() {
        let (flag, stop) = split_stop(word);
        let is_command = words.last().is_some_and(|before| before.ends_with("forelink"));
        words.push(match flag {
            "-D" => match rest.next_if(|next| stop.is_empty() && next.contains('=')).map(split_stop) {
                Some((setting, stop)) => format!("{setting} in {VARIABLES}{stop}"),
                // The compiler's own flags are meant.
                None if rest.peek() == Some(&"flags") => word.to_owned(),
                None => format!("{VARIABLES}{stop}"),
            },
            "--site" => match rest.next_if_eq(&"NAME") {
                Some(_) => "NAME in forelink.site".to_owned(),
                None => format!("forelink.site{stop}"),
            },
            "--allow-shell" if abilities.has_shell_setting => format!("forelink.allowShell{stop}"),
            "--allow-shell" => format!("the server's argument --allow-shell{stop}"),
            "--save-site" if !is_command => format!("`forelink --save-site NAME`{stop}"),
            _ => word.to_owned(),
        });
    }
    words.join(" ")
}

/// A word, and the punctuation after it. The dots of `X=...` are part of the word.
fn split_stop(word: &str) -> (&str, &str) {
    let bare = word.trim_end_matches([',', ';']);
    word.split_at(bare.strip_suffix('.').filter(|_| !bare.ends_with("...")).unwrap_or(bare).len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_become_settings() {
        let abilities = Abilities { has_shell_setting: true, ..Abilities::default() };
        for (advice, expected) in [
            (
                "set A with -D A=..., or let it run with --allow-shell",
                "set A with A=... in forelink.variables, or let it run with forelink.allowShell",
            ),
            (
                "choose with -D, such as -D mpi=yes.",
                "choose with forelink.variables, such as mpi=yes in forelink.variables.",
            ),
            (
                "run forelink --save-site NAME there, and check with --site NAME",
                "run forelink --save-site NAME there, and check with NAME in forelink.site",
            ),
            ("check the -D flags of this source", "check the -D flags of this source"),
        ] {
            assert_eq!(for_editor(advice, abilities), expected);
        }
    }
}
