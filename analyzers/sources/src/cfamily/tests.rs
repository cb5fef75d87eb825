//! Sources and the objects that they are predicted to give.

mod abi;
mod cache;
mod device;
mod host;
mod premises;
mod robustness;

use forelink_model::*;
use forelink_toolchain::{Toolchain, ToolchainOptions};

use super::{HeaderCache, compile};

fn toolchain() -> Toolchain {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
}

/// Compiles the first of some files under `/p`.
fn compile_files(files: &[(&str, &str)], configure: impl FnOnce(&mut SourceConfig)) -> Object {
    let paths: Vec<_> = files.iter().map(|(name, _)| format!("/p/{name}")).collect();
    let view = Files::default().with(paths.iter().zip(files).map(|(path, (_, text))| (path.as_str(), *text)));
    let source = FilePath::new(&paths[0]);
    let mut config = SourceConfig::plain(Language::of(source).unwrap());
    configure(&mut config);
    compile(source, &config, &toolchain(), &HeaderCache::default(), &Reader::new(&view))
}

fn object(name: &str, text: &str) -> Object {
    compile_files(&[(name, text)], |_| {})
}

/// As ld prints it, with `(?)` for unknown parameters, and `?` before it where it is not certain.
fn shown(symbol: Symbol, certainty: Certainty) -> String {
    let parameters = if symbol.mangling == Mangling::Cxx(None) { "(?)" } else { "" };
    format!("{}{symbol}{parameters}", if certainty == Certainty::Maybe { "?" } else { "" })
}

fn condition(premise: Option<Name>) -> String {
    premise.map_or_else(String::new, |premise| format!(" if {premise}"))
}

fn sorted(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort_by(|ours, theirs| ours.trim_start_matches('?').cmp(theirs.trim_start_matches('?')));
    names.join(" | ")
}

/// Those that the text shows.
fn references(object: &Object) -> String {
    sorted(
        object
            .references
            .iter()
            .filter(|each| !each.implicit)
            .map(|each| shown(each.symbol, each.certainty) + &condition(each.premise)),
    )
}

fn definitions(object: &Object, binding: Binding) -> String {
    let chosen = object.definitions.iter().filter(|each| each.binding == binding);
    sorted(chosen.map(|each| shown(each.symbol, each.certainty) + &condition(each.premise)))
}
