//! The C preprocessor, also as Fortran compilers run it.

mod arithmetic;
mod cache;
mod conditions;
mod expand;
mod include;
mod lexer;
mod macros;
mod output;
mod passage;
mod run;
mod setup;
#[cfg(test)]
mod tests;
mod traditional;

use std::sync::Arc;

use forelink_model::{FilePath, Gap, Hidden, Name, Reader, SourceConfig, Span};
use forelink_toolchain::Toolchain;

pub use arithmetic::{Value, evaluate};
pub use cache::{FileCache, HeaderCache};
pub use include::{absent_fortran_include, unread_file};
#[cfg(test)]
pub use lexer::Lexer;
pub use lexer::{Kind, Token, is_in_capitals};
pub use macros::MacroTable;
pub(crate) use macros::mix;
pub use output::{Expanded, Notes, Part, Stretch};
use run::{FileRun, Outcome, Unit};
pub use setup::Setup;
pub use traditional::Preprocessed;
use traditional::Writer;

/// Preprocesses a Fortran source. The error tells why nothing is known about it.
pub fn traditional(
    source: FilePath,
    config: &SourceConfig,
    toolchain: &Toolchain,
    cache: &HeaderCache,
    reader: &Reader,
) -> Result<Preprocessed, Arc<Gap>> {
    let setup = Setup::new(source, config, toolchain, cache, None);
    let (_, unit) = run(&setup, Some(Writer::new(source)), None, reader)?;
    let mut output = unit.writer.unwrap_or_else(|| Writer::new(source)).output;
    output.blind_spots = unit.notes.blind_spots(cache);
    output.unresolved = unit.notes.unresolved;
    output.consulted = unit.notes.consulted;
    Ok(output)
}

/// A C, C++ or CUDA source after preprocessing.
pub struct Tokens {
    pub source: Expanded,
    /// As they are at its end.
    pub macros: MacroTable,
    pub notes: Notes,
}

/// `own` keeps the source's own passages, for a caller that will read it again.
pub fn tokens(setup: &Setup, own: Option<Arc<FileCache>>, reader: &Reader) -> Outcome<Tokens> {
    let (source, Unit { macros, notes, .. }) = run(setup, None, own, reader)?;
    Ok(Tokens { source, macros, notes })
}

fn run<'a>(
    setup: &'a Setup,
    mut writer: Option<Writer>,
    own: Option<Arc<FileCache>>,
    reader: &Reader,
) -> Outcome<(Expanded, Unit<'a>)> {
    let start = Span::at(setup.source, 0);
    let text = reader.read(setup.source).map_err(|error| include::unreadable(setup.source, error, start))?;
    let mut macros = MacroTable::default();

    for predefined in setup.predefined() {
        if let Some(writer) = &mut writer {
            predefined.names().for_each(|name| writer.watch(name));
        }
        macros.apply(&predefined);
    }

    let mut unit = Unit {
        setup,
        macros,
        notes: Notes::default(),
        library_names: Default::default(),
        spent: 0,
        include_depth: 0,
        writer,
    };
    let mut file = FileRun::new(&mut unit, reader, setup.source, &text);
    for &forced in &setup.config.forced_includes {
        file.include(forced, 0, start)?;
    }
    Ok((file.expand_file(own)?, unit))
}

/// Where `tokens` start with `(`: what lies before the matching `)`, and what follows it.
pub fn parenthesised(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let (_, inner) = tokens.split_first().filter(|(open, _)| open.is("("))?;
    let mut depth = 1usize;
    let close = inner.iter().position(|token| {
        depth = depth + usize::from(token.is("(")) - usize::from(token.is(")"));
        depth == 0
    })?;
    Some((inner.get(..close)?, inner.get(close + 1..)?))
}

/// What an unread part with these identifiers may define.
pub fn hidden_names(names: impl Iterator<Item = Name>) -> Hidden {
    let mut seen = rustc_hash::FxHashSet::default();
    let names = names.filter(|&name| seen.insert(name));
    let mut names: Vec<_> = names.map(|name| Name::from(&name.to_lowercase())).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() { Hidden::Nothing } else { Hidden::Names(names.into()) }
}
