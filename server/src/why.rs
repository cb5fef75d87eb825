//! `--why SYMBOL`: who needs a symbol, and who provides it, in each link.

use std::io::Write;

use forelink_engine::Analysis;
use forelink_engine::navigate::{LinkNeed, Provider};
use forelink_model::{FilePath, Mangling, Span, Symbol};

use crate::failure::Failure;
use crate::report::printable;
use crate::run::Run;

const MAX_USERS_SHOWN: usize = 10;

pub fn print(run: &Run, symbol: &str, out: &mut impl Write) -> Result<(), Failure> {
    let mut paragraphs = Vec::new();
    for analysis in &run.analyses {
        let (explanation, wording) = (analysis.why(symbol), Wording { analysis, folder: run.working_folder });
        paragraphs.extend(explanation.needs.iter().map(|need| wording.need(need)));
        paragraphs.extend(
            explanation
                .unneeded
                .iter()
                .map(|it| vec![format!("no other object needs {}", wording.provider(it, None))]),
        );
    }

    if paragraphs.is_empty() {
        return Err(Failure::new(format!("no source that forelink read defines or needs `{symbol}`")));
    }
    let lines = paragraphs.join(&String::new());
    Ok(lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?)
}

struct Wording<'a> {
    analysis: &'a Analysis,
    folder: FilePath,
}

impl Wording<'_> {
    fn need(&self, need: &LinkNeed) -> Vec<String> {
        let link = need
            .link
            .as_ref()
            .map_or("no link".to_owned(), |(title, span)| format!("{title} ({})", self.place(*span)));
        let space = if need.is_device { " on the device" } else { "" };
        let mut lines = vec![format!("{}{space}, in {link}", spelt(need.symbol))];
        lines.extend(
            need.users
                .iter()
                .take(MAX_USERS_SHOWN)
                .map(|&user| format!("  needed by    {}", self.place(user))),
        );
        if need.users.len() > MAX_USERS_SHOWN {
            lines.push(format!("               and {} more", need.users.len() - MAX_USERS_SHOWN));
        }

        let provider = match &need.provider {
            Some(provider) => self.provider(provider, Some(need.symbol)),
            None if need.is_uncertain => "nothing that forelink could read".to_owned(),
            None => "nothing".to_owned(),
        };

        lines.push(format!("  provided by  {provider}"));
        lines.extend(
            need.candidates
                .iter()
                .map(|it| format!("  out of reach {}", self.provider(it, Some(need.symbol)))),
        );
        lines
    }

    /// It names the symbol that is defined, unless that is the `needed` one.
    fn provider(&self, provider: &Provider, needed: Option<Symbol>) -> String {
        match provider {
            Provider::Library { title, .. } => title.clone(),
            Provider::Source(definer) => {
                let place = self.place(definer.span);
                let place = definer.object.map_or(place.clone(), |object| format!("{object} ({place})"));
                if Some(definer.symbol) == needed {
                    place
                } else {
                    format!("{} in {place}", spelt(definer.symbol))
                }
            }
        }
    }

    fn place(&self, span: Span) -> String {
        let line =
            self.analysis.files.read(span.file).map_or(1, |text| text.position(span.start as usize).line);
        format!("{}:{line}", span.file.relative_to(self.folder))
    }
}

fn spelt(symbol: Symbol) -> String {
    format!("`{symbol}`{}", if symbol.mangling == Mangling::Plain { "" } else { " (C++)" })
}
