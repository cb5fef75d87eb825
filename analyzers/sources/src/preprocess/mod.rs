//! The C preprocessor, also as Fortran compilers run it.

mod arithmetic;
mod cache;
mod conditions;
mod expand;
mod include;
mod lexer;
mod macros;
mod run;
mod setup;
#[cfg(test)]
mod tests;
mod traditional;

use std::sync::Arc;

use forelink_model::{FilePath, Gap, Hidden, Name, Reader, SourceConfig, Span};
use forelink_toolchain::Toolchain;

pub use arithmetic::{Value, evaluate};
pub use cache::HeaderCache;
pub use include::{absent_fortran_include, unread_file};
pub use lexer::{Kind, Token, is_in_capitals};
pub use macros::MacroTable;
pub use run::Expanded;
use run::{FileRun, Outcome, Unit};
pub use setup::Setup;
pub use traditional::Preprocessed;
use traditional::Writer;

/// Preprocesses a Fortran source. The error tells why nothing is known about it.
pub fn traditional(
    source: FilePath,
    config: &SourceConfig,
    toolchain: &Toolchain,
    reader: &Reader,
) -> Result<Preprocessed, Arc<Gap>> {
    let cache = HeaderCache::default();
    let setup = Setup::new(source, config, toolchain, &cache, None);
    let (expanded, unit) = run(&setup, Some(Writer::new(source)), reader)?;
    let mut output = unit.writer.unwrap_or_else(|| Writer::new(source)).output;
    output.blind_spots = expanded.blind_spots();
    output.unresolved = expanded.all_unresolved();
    output.consulted = expanded.all_consulted();
    Ok(output)
}

/// Preprocesses a C, C++ or CUDA source, and also gives the macros as they are at its end.
pub fn tokens(setup: &Setup, reader: &Reader) -> Outcome<(Expanded, MacroTable)> {
    run(setup, None, reader).map(|(expanded, unit)| (expanded, unit.macros))
}

fn run<'a>(setup: &'a Setup, mut writer: Option<Writer>, reader: &Reader) -> Outcome<(Expanded, Unit<'a>)> {
    let start = Span::at(setup.source, 0);
    let text = reader.read(setup.source).map_err(|error| include::unreadable(setup.source, error, start))?;
    let mut macros = MacroTable::default();

    for predefined in setup.predefined() {
        if let Some(writer) = &mut writer {
            predefined.names().for_each(|name| writer.watch(name));
        }
        macros.apply(&predefined);
    }

    let mut unit = Unit { setup, macros, spent: 0, include_depth: 0, writer };
    let mut file = FileRun::new(&mut unit, reader, setup.source, &text);
    for &forced in &setup.config.forced_includes {
        file.include(forced, 0, start)?;
    }
    Ok((file.finish()?, unit))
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
    let mut names: Vec<_> = names.map(|name| Name::from(&name.to_lowercase())).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() { Hidden::Nothing } else { Hidden::Names(names) }
}
