//! Spells new words as the file's author would, and so that they mean what they say.

use forelink_model::{FilePath, Name, Origin, Span, StepId, WordIndex};
use indexmap::IndexSet;

use super::Writer;
use super::layout::Slot;
use super::list::{Dialect, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    /// A word as the program is to get it.
    Literal(String),
    /// Text of a build file, with its references and quotes.
    Written(String),
}

pub(super) fn literal(words: &[impl AsRef<str>]) -> Vec<Token> {
    words.iter().map(|word| Token::Literal(word.as_ref().to_owned())).collect()
}

/// For a fix's title.
pub(super) fn shown(tokens: &[Token]) -> String {
    tokens
        .iter()
        .map(|(Token::Literal(text) | Token::Written(text))| text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether neither make nor a shell would take any of it for syntax.
pub(super) fn is_plain(text: &str) -> bool {
    text.chars().all(|character| character.is_alphanumeric() || "-_./=,+:@%".contains(character))
}

impl Token {
    /// `None` where a list of this kind cannot hold it.
    pub fn spelt(&self, kind: Kind, dialect: Dialect) -> Option<String> {
        match (self, kind) {
            (Self::Written(text), Kind::Scalar(_, quote)) => {
                let clashes = text.contains(['"', '\'']) || quote == Some('\'') && text.contains('$');
                (!clashes).then(|| text.clone())
            }
            (Self::Written(text), _) => Some(text.clone()),
            (Self::Literal(text), Kind::Prerequisites) => {
                (is_plain(text) && !text.contains([':', '='])).then(|| text.clone())
            }
            (Self::Literal(text), _) if is_plain(text) => Some(text.clone()),
            (Self::Literal(text), _) if text.contains('\n') => None,
            (Self::Literal(_), Kind::Scalar(..)) => None,
            (Self::Literal(text), _) => {
                let quoted = format!("'{}'", text.replace('\'', r"'\''"));
                Some(match (dialect, kind) {
                    (Dialect::Shell, _) => quoted,
                    (Dialect::Make, Kind::Command) => quoted.replace('$', "$$"),
                    (Dialect::Make, _) => quoted.replace('$', "$$").replace('#', r"\#"),
                })
            }
        }
    }
}

pub(super) fn spell(tokens: &[Token], kind: Kind, dialect: Dialect) -> Option<String> {
    let spelt: Option<Vec<_>> = tokens.iter().map(|token| token.spelt(kind, dialect)).collect();
    Some(spelt?.join(" "))
}

/// `path` as a command in `folder` would name it. Only a path that shares more than the root is relative.
pub(super) fn path_from(folder: FilePath, path: FilePath) -> String {
    let shared = folder.ancestors().find(|&above| path.is_within(above));
    let is_near = path.is_within(folder) || shared.is_some_and(|shared| shared.ancestors().count() > 2);
    if is_near { path.relative_to(folder) } else { path.as_str().to_owned() }
}

impl Writer<'_> {
    /// These words of a step as its author wrote them, where that is in `dialect` and holds outside the recipe.
    pub(super) fn as_written(&self, step: StepId, words: &[WordIndex], dialect: Dialect) -> Vec<Token> {
        let layout = self.layout(step);
        let token = |&word: &WordIndex| {
            let is_usable = |slot: &Slot, text: &str| {
                // A loop has assigned it once for each word, and a glob may come to match more.
                let varies = dialect == Dialect::Shell && slot.depth > 0 && slot.first < slot.last
                    || text.contains(['*', '?']);
                slot.list.dialect == dialect && !varies && !names_automatic(text, dialect)
            };
            let within = layout
                .route(word)
                .iter()
                .filter(|slot| (slot.first..=slot.last).all(|own| words.contains(&own)));
            let written =
                within.map(|slot| (slot, self.text(slot.token))).find(|(slot, text)| is_usable(slot, text));
            match written {
                Some((slot, text)) => (slot.first, Token::Written(text)),
                None => (word, Token::Literal(self.command(step).text_of(word).to_owned())),
            }
        };
        words.iter().map(token).collect::<IndexSet<_>>().into_iter().map(|(_, token)| token).collect()
    }

    /// A file for the command of `step`, through the variable with which the command starts other paths to its folder.
    pub(super) fn path_token(&self, step: StepId, path: FilePath) -> Token {
        let (command, dialect) = (self.command(step), self.dialect(self.command(step).span));
        let plain = path_from(command.folder, path);
        let through = command.words.iter().find_map(|word| {
            let piece = word.pieces.first()?;
            let (hop, start) = (piece.hops().last()?, word.as_str().get(..piece.len as usize)?);
            let is_whole = hop
                .assigned_at
                .map_or(piece.origin == Origin::Outside, |value| self.text(value).trim_matches('"') == start);
            let rest = path
                .as_str()
                .strip_prefix(command.folder.join(start).as_str())
                .filter(|rest| rest.starts_with('/') && is_plain(rest))?;
            let is_named = hop.variable.starts_with(|first: char| first.is_alphabetic());
            let is_folder = word.as_str().get(start.len()..).is_some_and(|after| after.starts_with('/'));
            (is_whole && is_named && is_folder && !start.is_empty())
                .then(|| format!("{}{rest}", reference_to(hop.variable, dialect)))
        });
        through
            .map(Token::Written)
            .or_else(|| self.as_its_rule_names_it(step, path))
            .unwrap_or(Token::Literal(plain))
    }

    /// The step's target, as a rule's line names it.
    pub(super) fn target_as_written(&self, step: StepId) -> Option<String> {
        let (target, folder) = (self.rule(step)?.target, self.command(step).folder);
        let token = match self.path_token(step, folder.join(&target)) {
            Token::Literal(_) => Token::Literal(target.to_owned()),
            written => written,
        };
        token.spelt(Kind::Prerequisites, Dialect::Make).filter(|text| !text.contains('%'))
    }

    /// A file as its own rule names it, where that is through variables: `$(BUILD)/dlink.o`.
    fn as_its_rule_names_it(&self, step: StepId, path: FilePath) -> Option<Token> {
        let maker = self.plan.ids().find(|&maker| self.step(maker).output == Some(path))?;
        let rule = self.rule(maker).filter(|rule| !rule.is_shared && self.has_own_rule(maker, step))?;
        let header = self.text(self.logical_line(rule.place.at_start()));
        let name = header.split_once(':')?.0.trim();

        // One variable may stand for a list of targets.
        let is_only_target =
            self.notes.make.rules.iter().all(|it| it.place != rule.place || it.target == rule.target);
        let is_one_name = name.contains('$') && !name.contains(char::is_whitespace) && is_only_target;
        (is_one_name && !names_automatic(name, Dialect::Make)).then(|| Token::Written(name.to_owned()))
    }

    /// The variable that holds the longest start of `folder`, and the rest of it.
    pub(super) fn variable_above(&self, place: Span, folder: FilePath) -> Option<(Name, &'static str)> {
        let dialect = self.dialect(place);
        let assigned: Vec<(Name, Span)> = match dialect {
            Dialect::Make => {
                self.notes.make.assignments.iter().map(|(value, own)| (own.variable, *value)).collect()
            }
            Dialect::Shell => self.notes.assignments.iter().map(|own| (own.variable, own.value)).collect(),
        };

        let written =
            assigned.into_iter().filter(|(_, value)| value.range().len() <= folder.as_str().len() + 2);
        let written = written
            .map(|(variable, value)| (variable, self.text(value).trim_matches(['"', '\'']).to_owned()));
        let commands = self
            .plan
            .steps
            .iter()
            .map(|step| &step.command)
            .filter(|command| command.span.file == place.file);

        let used = commands.flat_map(|command| &command.words).filter(|word| word.pieces.len() > 1).flat_map(
            |word| {
                word.pieces.iter().scan(0, |start, piece| {
                    let range = *start..*start + piece.len as usize;
                    *start = range.end;
                    Some(
                        piece
                            .hops()
                            .last()
                            .zip(word.as_str().get(range))
                            .map(|(hop, text)| (hop.variable, text.to_owned())),
                    )
                })
            },
        );
        let rests = written.chain(used.flatten()).filter_map(|(variable, value)| {
            let rest = folder
                .as_str()
                .strip_prefix(value.trim_end_matches('/'))
                .filter(|_| value.matches('/').count() > 1)?;
            let is_general = matches!(value.trim_end_matches('/'), "/usr/local" | "/usr/lib");
            (!is_general && is_plain(rest) && (rest.is_empty() || rest.starts_with('/')))
                .then_some((variable, rest))
        });
        rests.min_by_key(|(_, rest)| rest.len())
    }
}

pub(super) fn reference_to(variable: Name, dialect: Dialect) -> String {
    match dialect {
        Dialect::Make => format!("$({variable})"),
        Dialect::Shell => format!("${variable}"),
    }
}

/// Whether the text names something that has a meaning only in its own recipe or function.
fn names_automatic(text: &str, dialect: Dialect) -> bool {
    let is_local = |rest: &str| {
        rest.trim_start_matches(['(', '{'])
            .starts_with(|first: char| "@<^+?*|".contains(first) || first.is_ascii_digit())
    };
    text.split('$').skip(1).any(is_local) || dialect == Dialect::Make && text.contains("$$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_for_each_kind_of_list() {
        let (token, name) = (Token::Literal("-L/my libs/$x#1".to_owned()), Name::from("LIBS"));
        assert_eq!(token.spelt(Kind::Command, Dialect::Shell).unwrap(), "'-L/my libs/$x#1'");
        assert_eq!(token.spelt(Kind::Variable(name), Dialect::Make).unwrap(), r"'-L/my libs/$$x\#1'");
        assert_eq!(token.spelt(Kind::Scalar(name, Some('"')), Dialect::Shell), None);
        assert_eq!(token.spelt(Kind::Prerequisites, Dialect::Make), None);
    }
}
