//! fypp, the preprocessor whose expressions are Python. A template that goes beyond what is evaluated here is a gap.

mod folding;
mod python;
mod render;
mod template;
#[cfg(test)]
mod tests;

use forelink_model::{Content, FilePath, Language, Word};

use self::python::{Interpreter, Value};
use crate::recorder::program_name;
use crate::traced::Traced;

/// The error says what could not be evaluated.
type Outcome<T> = Result<T, String>;

const USUAL_LINE_LENGTH: usize = 132;

/// The options that take a value, and change nothing that a compiler sees.
const OTHER_OPTIONS: [&str; 12] = [
    "-m",
    "--module",
    "-M",
    "--module-dir",
    "-N",
    "--line-numbering-mode",
    "--line-marker-format",
    "-f",
    "--folding-mode",
    "--indentation",
    "--encoding",
    "--file-var-root",
];

/// How many words name the program, where they start fypp: `fypp`, or `python3 tools/fypp`.
pub(crate) fn program_words<'w>(mut words: impl Iterator<Item = &'w str>) -> Option<usize> {
    // Where it is not installed, a placeholder such as ‹FYPP_EXECUTABLE› stands for it.
    let is_like = |word: &str, name: &str| {
        program_name(word).trim_start_matches('‹').to_ascii_lowercase().starts_with(name)
    };
    let is_fypp =
        |word: &str| is_like(word, "fypp") && Language::of(FilePath::new(program_name(word))).is_none();

    let first = words.next()?;
    if is_fypp(first) {
        return Some(1);
    }
    (is_like(first, "python") && is_fypp(words.next()?)).then_some(2)
}

/// One run of fypp.
pub(crate) struct Invocation {
    /// `None` for standard input or output.
    pub input: Option<FilePath>,
    pub output: Option<FilePath>,
    folder: FilePath,
    definitions: Vec<(String, Definition)>,
    include_folders: Vec<FilePath>,
    line_length: Option<usize>,
}

enum Definition {
    Expression(String),
    Text(String),
    /// The real command may define it otherwise, or not at all.
    InDoubt,
}

impl Invocation {
    /// `None` where an argument is not understood. Those that the command may also have are among them, in doubt.
    pub fn parse(arguments: &[Word], folder: FilePath) -> Option<Self> {
        let (definitions, include_folders, line_length) = (Vec::new(), Vec::new(), Some(USUAL_LINE_LENGTH));
        let mut run = Self { input: None, output: None, folder, definitions, include_folders, line_length };
        let (mut files, mut words) = (Vec::new(), arguments.iter());

        while let Some(word) = words.next() {
            let text = word.as_str();
            let (option, attached) = match text.split_once('=') {
                _ if text == "-" || !text.starts_with('-') => {
                    files.push(Some(word).filter(|it| !it.is_unknown())?.as_str());
                    continue;
                }
                Some(parts) if text.starts_with("--") => parts,
                _ if text.starts_with("--") => (text, ""),
                _ => text.split_at_checked(2)?,
            };
            let mut value = || {
                if attached.is_empty() {
                    words.next().map(|it| (it.as_str(), it))
                } else {
                    Some((attached, word))
                }
            };

            match option {
                "-D" | "--define" | "-E" | "--define-eval" | "-S" | "--define-str" => {
                    let (setting, word) = value()?;
                    let (name, text) =
                        setting.split_once('=').map_or((setting, None), |(name, text)| (name, Some(text)));
                    let definition = match option {
                        _ if name.contains('‹') => return None,
                        _ if word.doubt.is_some() => Definition::InDoubt,
                        "-S" | "--define-str" => Definition::Text(text.unwrap_or_default().to_owned()),
                        _ => Definition::Expression(text.unwrap_or("None").to_owned()),
                    };
                    run.definitions.push((name.to_owned(), definition));
                }
                "-I" | "--include" => run.include_folders.push(folder.join(value()?.0)),
                "-l" | "--line-length" => {
                    run.line_length = run.line_length.and(Some(value()?.0.parse().ok()?))
                }
                "-F" | "--no-folding" => run.line_length = None,
                "-n" | "--line-numbering" | "-p" | "--create-parents" => {}
                _ if OTHER_OPTIONS.contains(&option) => _ = value()?,
                _ => return None,
            }
        }

        let file = |index: usize| files.get(index).filter(|name| **name != "-").map(|name| folder.join(name));
        (run.input, run.output) = (file(0), file(1));
        (files.len() <= 2).then_some(run)
    }

    /// What fypp makes of `text`. `piped_from` is the file on standard input, and `read` gives the included ones.
    pub fn run(
        &self,
        text: &str,
        piped_from: Option<FilePath>,
        read: &dyn Fn(FilePath) -> Content,
    ) -> Outcome<Traced> {
        let mut python = Interpreter::new(read, &self.include_folders);
        for (name, definition) in &self.definitions {
            let value = match definition {
                Definition::Expression(text) => python.evaluate(&python::parse(text)?)?,
                Definition::Text(text) => Value::text(text),
                Definition::InDoubt => Value::InDoubt,
            };
            python.assign(name, value);
        }

        python.file = self.input.or(piped_from).unwrap_or(self.folder.join("<stdin>"));
        let mut output = render::Output::default();
        python.render(&template::parse(text)?, &mut output)?;
        Ok(match self.line_length {
            Some(length) => folding::folded(&output, length),
            None => output.text,
        })
    }
}

/// Whether fypp would leave a text as it is.
pub(crate) fn is_plain(text: &str) -> bool {
    ["#:", "$:", "@:", "#{", "${", "@{", "#!", "\\{", "\\:"].iter().all(|start| !text.contains(start))
}
