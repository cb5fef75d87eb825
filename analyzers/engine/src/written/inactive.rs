//! Looks for a missing definition in the branches that a build does not compile.

use forelink_model::{
    Language, MacroFlag, Mangling, Object, Reader, SourceConfig, Span, StepId, Symbol, Text, names,
};
use forelink_queries::{Branch, Branches, Dialect, Written, is_name_character};
use forelink_rules::Inactive;
use forelink_sources::fortran::written::{self as fortran, MeaningKind, Role};

use crate::CheckedBuild;
use crate::check::spelling;

/// A half-typed name is undefined too, and a short one stands in many files.
const MAX_FILES_PARSED: usize = 8;

struct Source<'a> {
    object: &'a Object,
    config: &'a SourceConfig,
    text: &'a Text,
}

pub(crate) fn inactive_definition(
    build: &CheckedBuild,
    steps: &[StepId],
    symbol: Symbol,
    on_device: bool,
    reader: &Reader,
) -> Option<Inactive> {
    let stem = names::stem(&symbol.name);
    let mut parsed = 0;
    for &step in steps {
        let (Some(object), Some(compile)) = (build.objects.get(step), build.plan().step(step).compile())
        else {
            continue;
        };
        let Ok(text) = reader.read(object.source) else { continue };
        let source = Source { object, config: &compile.config, text: &text };
        if !source.may_define(symbol, &stem) {
            continue;
        }

        let found = match object.language {
            Language::Fortran => source.in_fortran(symbol, &stem, reader),
            _ => source.in_c(symbol, on_device),
        };
        parsed += 1;
        if found.is_some() || parsed == MAX_FILES_PARSED {
            return found;
        }
    }
    None
}

impl Source<'_> {
    fn may_define(&self, symbol: Symbol, stem: &str) -> bool {
        let text = self.text.as_str();
        let Some(first_directive) = memchr::memchr(b'#', text.as_bytes()) else { return false };
        let rest = &text[first_directive..];
        if memchr::memmem::find(rest.as_bytes(), b"endif").is_none() {
            return false;
        }

        if self.object.language == Language::Fortran {
            return spelling::may_head_fortran_procedure(&rest.to_ascii_lowercase(), stem);
        }
        let name = names::unqualified(&symbol.name);
        spelling::may_define(rest, self.object.language, name) && has_word(rest, name)
    }

    fn in_c(&self, symbol: Symbol, on_device: bool) -> Option<Inactive> {
        let is_c = self.object.language == Language::C;
        let written = Written::read(self.text.as_str(), if is_c { Dialect::C } else { Dialect::Cuda });
        let name = names::unqualified(&symbol.name);
        let namesakes = || written.declared.iter().filter(|it| it.name == name);

        // An included header may give it C linkage, but nothing takes that away.
        let has_c_linkage = is_c || namesakes().any(|it| it.has_c_linkage);
        if has_c_linkage && symbol.mangling != Mangling::Plain {
            return None;
        }
        let mut definitions =
            namesakes().filter(|it| it.is_definition && !it.is_static && (on_device || !it.is_device_only));
        definitions.find_map(|it| {
            self.explained(Span::new(self.object.source, it.name_range.clone()), &written.branches)
        })
    }

    fn in_fortran(&self, symbol: Symbol, stem: &str, reader: &Reader) -> Option<Inactive> {
        let written = fortran::Written::read(self.object.source, self.config, reader)?;
        let mut names = vec![stem.to_owned()];
        // A label may differ from the Fortran name, which stands in the same statement.
        for (_, span) in written.labels().into_iter().filter(|(label, _)| *label == symbol.name) {
            let header = written.unit_at(span).map(|unit| self.text.slice(unit.header).to_ascii_lowercase());
            names.extend(
                forelink_queries::words(&header.unwrap_or_default()).map(|(_, word)| word.to_owned()),
            );
        }

        let branches = Branches::of_lines(self.text.as_str());
        for name in &names {
            for meaning in written.meanings(name) {
                let made = match (meaning.kind, meaning.module) {
                    (MeaningKind::External, _) => Some(names::fortran::external(name, self.config)),
                    (MeaningKind::Bound { label, .. }, _) => label,
                    (MeaningKind::Member, Some(module)) => {
                        Some(names::fortran::module_procedure(&module, name, self.config))
                    }
                    _ => None,
                };
                let mut definitions = meaning.occurrences.iter().filter(|it| it.role == Role::Definition);
                let found = definitions.find_map(|it| self.explained(it.span, &branches));
                if made == Some(symbol.name) && found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    /// `None` unless some branch around the definition may be inactive.
    fn explained(&self, span: Span, branches: &Branches) -> Option<Inactive> {
        if span.file != self.object.source {
            return None;
        }

        let suspects: Vec<_> =
            branches.around(span.start as usize).filter(|it| !self.surely_takes(it)).collect();
        let under = match suspects.as_slice() {
            [] => return None,
            [only] => match only.switch() {
                Some((name, true)) if self.flag_for(name).is_none() => {
                    format!("{only}, which this build does not set")
                }
                Some((name, false)) if !only.keyword.starts_with("elif") => {
                    format!("{only}, and this build sets {name}")
                }
                _ if only.is_else => format!("{only}, which this build does not reach"),
                _ => format!("{only}, which is false in this build"),
            },
            several => {
                let conditions: Vec<_> = several.iter().map(ToString::to_string).collect();
                format!("{}, not all of which hold in this build", conditions.join(" and "))
            }
        };
        Some(Inactive { span, line: self.text.position(span.start as usize).line, under })
    }

    /// By a flag, or because the object holds something from there.
    fn surely_takes(&self, branch: &Branch) -> bool {
        let is_first = branch.keyword.starts_with("if");
        if is_first
            && branch.switch().is_some_and(|(name, needs_it)| needs_it && self.flag_for(name) == Some(true))
        {
            return true;
        }

        let defined = self.object.definitions.iter().map(|it| it.span);
        let mut spans = defined.chain(self.object.references.iter().map(|it| it.span));
        spans.any(|span| span.file == self.object.source && branch.range.contains(&(span.start as usize)))
    }

    /// Whether the last `-D` for a macro makes it true. `None` where the flags leave it undefined.
    fn flag_for(&self, name: &str) -> Option<bool> {
        let mut value = None;
        for flag in &self.config.macros {
            match flag {
                MacroFlag::Define(text) if text.split('=').next() == Some(name) => {
                    value = Some(!text.ends_with("=0"))
                }
                MacroFlag::Undefine(text) if *text == name => value = None,
                _ => {}
            }
        }
        value
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let stands_alone = |at: usize| {
        !text[..at].ends_with(is_name_character) && !text[at + word.len()..].starts_with(is_name_character)
    };
    !word.is_empty() && memchr::memmem::find_iter(text.as_bytes(), word).any(stands_alone)
}
