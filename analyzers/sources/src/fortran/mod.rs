//! Fortran, in two passes: each file on its own, then with the modules that it uses.
//!
//! The first pass joins lines into statements and finds their kinds and nesting. The second reads each
//! unit's declarations, then walks its statements for what they refer to. There are no tokens and no tree:
//! names are slices of the statements' text, and only those that reach the object are interned.

mod bodies;
mod names;
mod object;
#[cfg(test)]
mod tests;
mod text;
mod units;
pub mod written;

use std::sync::Arc;

use forelink_model::{
    BlindSpot, Demands, FilePath, Gap, GapKind, Hidden, Mention, Name, Object, Passing, ReadError, Reader,
    SourceConfig, Span,
};
use forelink_toolchain::Toolchain;

use self::bodies::passings;
use self::names::imports;
pub use self::names::symbols::Module;
use self::text::code::{Code, Source, Statement};
use self::text::cursor::Cursor;
use self::text::lines;
use self::text::outline;
use self::text::statement::Kind;
use crate::preprocess::{self, HeaderCache};

/// A file as the first pass leaves it.
pub struct Unit {
    pub source: FilePath,
    /// The module files that it writes, in lower case. A submodule is `parent@child`.
    pub defines: Vec<Name>,
    /// The module files that it reads, apart from its own and the intrinsic ones.
    pub uses: Vec<Name>,
    code: Code,
    blind_spots: Vec<BlindSpot>,
    /// As [`Preprocessed::unresolved`](preprocess::Preprocessed::unresolved).
    unresolved: Vec<Arc<Gap>>,
    /// The premises of the macros that it tests or uses.
    consulted: Vec<Name>,
    /// The subject of the gap by which its units do not nest, so that a name may not mean what it seems to.
    garbled_by: Option<Name>,
    demands: Demands,
}

pub struct Compiled {
    pub object: Object,
    pub modules: Vec<Arc<Module>>,
}

pub fn scan(
    source: FilePath,
    config: &SourceConfig,
    toolchain: &Toolchain,
    headers: &HeaderCache,
    reader: &Reader,
) -> Unit {
    let mut unit = Unit {
        source,
        defines: Vec::new(),
        uses: Vec::new(),
        code: Code::default(),
        blind_spots: Vec::new(),
        unresolved: Vec::new(),
        consulted: Vec::new(),
        garbled_by: None,
        demands: Demands::default(),
    };

    match open(source, config, toolchain, headers, reader) {
        Ok(text) => unit.read(text, config, reader),
        Err(gap) => unit.blind_spots.push(BlindSpot { gap, hides: Hidden::Anything }),
    }
    unit
}

/// `modules` holds those of [`Unit::uses`] that some step of the plan writes.
pub fn resolve(
    unit: &Unit,
    config: &SourceConfig,
    toolchain: &Toolchain,
    modules: &[Arc<Module>],
) -> Compiled {
    units::compile(unit, config, toolchain, modules)
}

/// Every actual argument of the file, in the order of the text. It costs as much as [`resolve`].
pub fn passings(
    unit: &Unit,
    config: &SourceConfig,
    toolchain: &Toolchain,
    modules: &[Arc<Module>],
) -> Vec<Passing> {
    let compiler = units::read(unit, config, toolchain, modules, Some(passings::Passings::default()));
    compiler.passings.unwrap_or_default().into_values().collect()
}

fn open(
    source: FilePath,
    config: &SourceConfig,
    toolchain: &Toolchain,
    headers: &HeaderCache,
    reader: &Reader,
) -> Result<Source, Arc<Gap>> {
    let suffix = source.extension();
    let by_suffix = suffix == "fpp" || suffix.starts_with(|letter: char| letter.is_ascii_uppercase());
    // Where the flags are not all known, a conditional shows that one of them asks for the preprocessor.
    let by_content = || {
        config.has_unknown_flags
            && reader.read(source).is_ok_and(|text| text.as_str().lines().any(|line| line.starts_with("#if")))
    };

    if config.fortran.preprocess.unwrap_or_else(|| by_suffix || by_content()) {
        return Ok(Source::Preprocessed(Arc::new(preprocess::traditional(
            source, config, toolchain, headers, reader,
        )?)));
    }

    reader.read(source).map(|text| Source::File(source, text)).map_err(|error| match error {
        ReadError::Ungenerated(gap) => gap,
        other => preprocess::unread_file(
            source,
            &other,
            Span::at(source, 0),
            format!("{} {other}, so what it defines is unknown", source.file_name()),
        ),
    })
}

impl Unit {
    fn read(&mut self, text: Source, config: &SourceConfig, reader: &Reader) {
        if let Source::Preprocessed(output) = &text {
            self.blind_spots.extend(output.blind_spots.iter().cloned());
            self.unresolved.clone_from(&output.unresolved);
            self.consulted.clone_from(&output.consulted);
        }
        let joined = lines::Joiner::new(self.source, config, reader).join(text);
        (self.code, self.demands) = (joined.code, joined.demands);
        self.blind_spots.extend(joined.blind_spots);

        let (includes, misplaced): (Vec<_>, Vec<_>) = outline::outline(&mut self.code)
            .into_iter()
            .partition(|statement| statement.kind == Kind::AbsentInclude);
        for include in includes {
            self.hide_procedures(include);
        }
        if let Some(&first) = misplaced.first() {
            let spot = self.doubt(first, &misplaced);
            self.garbled_by = Some(spot.gap.subject);
            self.blind_spots.push(spot);
        }

        self.note_modules();
    }

    fn note_modules(&mut self) {
        let Demands { modules_written: written, modules_read: read, .. } = &mut self.demands;
        for &statement in &self.code.statements {
            let mention = |name| {
                let text = self.code.whole(statement);
                let span = self.code.span(imports::module_place(&self.code, statement));
                Mention { name, span, premise: self.garbled_by.or(self.code.premise(text)) }
            };
            written.extend(imports::module_defined(&self.code, statement).map(mention));

            let Some(name) = imports::module_needed(&self.code, statement) else { continue };
            match read.iter_mut().find(|known| known.name == name) {
                Some(known) if known.premise.is_some() && mention(name).premise.is_none() => {
                    *known = mention(name)
                }
                Some(_) => {}
                None => read.push(mention(name)),
            }
        }

        self.defines = written.iter().map(|module| module.name).collect();
        read.retain(|module| !self.defines.contains(&module.name));
        self.uses = read.iter().map(|module| module.name).collect();
        self.uses.sort_unstable();
    }

    /// An absent file that is included where procedures stand may define any.
    fn hide_procedures(&mut self, include: Statement) {
        let text = self.code.whole(include);
        let (name, span) = (Cursor(text).string(), self.code.span(text));
        match self.blind_spots.iter_mut().find(|spot| spot.gap.subject == name) {
            Some(spot) => spot.hides = Hidden::Anything,
            None => {
                let message = "this file was not read, so the procedures that it defines are unknown";
                let gap = Gap::new(GapKind::AbsentHeader, name, span, message).shared();
                self.blind_spots.push(BlindSpot { gap, hides: Hidden::Anything });
            }
        }
    }

    fn doubt(&self, statement: Statement, misplaced: &[Statement]) -> BlindSpot {
        let message = match statement.kind {
            Kind::Unreadable => "this statement could not be read, so what the file defines is uncertain",
            _ => "this statement has no matching start or `end`, so what the file defines is uncertain",
        };
        let span = self.code.span(self.code.whole(statement));
        let gap = Gap::new(GapKind::UnparsedSource, span.file.file_name(), span, message).shared();

        let headers = self.code.statements.iter().filter(|other| other.after != 0).chain(misplaced);
        let names: Vec<_> = headers.flat_map(|&other| self.code.words(self.code.whole(other))).collect();
        BlindSpot { gap, hides: Hidden::Names(names.into()) }
    }
}
