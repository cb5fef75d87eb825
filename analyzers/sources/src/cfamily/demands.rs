//! What a translation unit asks of its build: the headers to find, and the versions that its names need.

use forelink_model::{Demands, Include, IncludeForm, Language, Mention, Name};
use forelink_toolchain::versions::{self, Availability, Usage, Versioned};

use super::types::Ty;
use super::unit::Unit;
use super::walk::Operand;
use crate::preprocess::{Notes, Token};

/// How many uses of versioned names one file keeps. A fix has to reach each use of a renamed one.
const MAX_MENTIONS: usize = 500;

/// The uses of versioned names that the tokens alone show.
pub fn note_mentions(tokens: &[Token], mentions: &mut Vec<Mention>) {
    for (index, token) in tokens.iter().enumerate() {
        let Some(versioned) = versions::with_identifier(token.text) else { continue };
        let before = |distance: usize| index.checked_sub(distance).map_or("", |at| tokens[at].as_str());
        let after = tokens.get(index + 1).map_or("", Token::as_str);

        let is_it = match versioned.usage {
            // A call of an intrinsic counts where it is walked, and so not in a template that nothing uses.
            Usage::Identifier if is_intrinsic(versioned) && after == "(" => false,
            Usage::Identifier => !matches!(before(1), "." | "->" | "::"),
            Usage::Template => {
                after == "<" && matches!(before(1), "" | ";" | "}" | "extern" | "static" | "typedef")
            }
            Usage::Member => matches!(before(1), "." | "->"),
            Usage::InStd => before(1) == "::" && before(2) == "std" && before(3) != "::",
            Usage::Header | Usage::Call { .. } => false,
        };
        let is_repeat = || {
            let is_as_sure = |known: &Mention| known.name == versioned.name && known.premise.is_none();
            !matches!(versioned.availability, Availability::Removed(_)) && mentions.iter().any(is_as_sure)
        };
        if is_it && mentions.len() < MAX_MENTIONS && !is_repeat() {
            mentions.push(Mention { name: versioned.name, span: token.span, premise: token.premise });
        }
    }
}

fn is_intrinsic(versioned: &Versioned) -> bool {
    matches!(versioned.availability, Availability::OnSomeGpus(_))
}

/// The tables' name for a call of an intrinsic, or one whose availability depends on the type of an argument.
pub fn versioned_call(function: Name, operands: &[Operand]) -> Option<Name> {
    let versioned = versions::with_identifier(function)?;
    let Usage::Call { position, ty } = versioned.usage else {
        return is_intrinsic(versioned).then_some(versioned.name);
    };

    let is_builtin = |given: &Ty, name: &str| matches!(given.bare(), Ty::Builtin(own) if own.ends_with(name));
    let operand = operands.get(position)?;
    let fits = match ty.strip_suffix('*') {
        Some(target) => operand.ty.decayed().pointee().is_some_and(|given| is_builtin(given, target)),
        // The second of four arguments to `cuCtxCreate` is a pointer, which may be written 0.
        None => is_builtin(&operand.ty, ty) && (position, operands.len()) != (1, 4),
    };
    fits.then_some(versioned.name)
}

pub fn add(notes: &Notes, unit: &Unit, demands: &mut Demands) {
    demands.unread_includes.extend(&notes.absent_includes);
    for include in &notes.library_includes {
        let file = Mention { name: include.name, span: include.span, premise: include.premise };
        // No header of the C library lacks a suffix.
        let is_cxx_in_c = unit.is_c() && !include.name.contains('.');
        if include.headers.has_library() || is_cxx_in_c {
            demands.unread_includes.push(Include { file, form: IncludeForm::Angled });
        }
        if let Some(versioned) =
            versions::with_identifier(include.name).filter(|it| it.usage == Usage::Header)
        {
            demands.versioned.push(Mention { name: versioned.name, ..file });
        }
    }
    keep_surest(&mut demands.unread_includes, |include| include.file);
    keep_surest(&mut demands.versioned, |mention| *mention);

    // With several architectures, code that asks for which it is compiled may avoid what one of them lacks.
    let may_adapt = notes.reads_architecture;
    demands.versioned.extend(versioned_names(unit, |on_gpu| !on_gpu || !may_adapt));
}

/// What the pass for the only architecture shows, where the device sees other code than the host.
pub fn of_device_pass(unit: &Unit) -> Vec<Mention> {
    versioned_names(unit, |on_gpu| on_gpu && unit.config.cuda.architectures.len() == 1)
}

/// `is_wanted` is told whether a name depends on the GPU's architecture.
fn versioned_names(unit: &Unit, is_wanted: impl Fn(bool) -> bool) -> Vec<Mention> {
    let has_library = unit.macros.headers.has_library() || unit.config.language == Language::Cuda;
    let calls = unit.versioned_calls.borrow();

    let mut found = Vec::new();
    for mention in unit.files.iter().flat_map(|(file, _)| &file.versioned).chain(calls.iter()) {
        let Some(versioned) = versions::named(mention.name) else { continue };
        let identifier = Name::from(versioned.identifier);
        let is_own = unit.may_be_unread(identifier) && versioned.usage != Usage::Template
            || unit
                .entries(identifier)
                .iter()
                .any(|entry| versioned.usage != Usage::InStd || entry.context.scope.ends_with("std"));
        if is_own || !is_wanted(is_intrinsic(versioned)) {
            continue;
        }

        match versioned.availability {
            Availability::Removed(_) if has_library => found.push(*mention),
            Availability::Removed(_) => {}
            // Headers often supply what an old GPU or standard lacks.
            _ => {
                let absent = unit.absent_header.as_ref().map(|gap| gap.subject);
                found.push(Mention { premise: mention.premise.or(absent), ..*mention });
            }
        }
    }
    found
}

/// Keeps one item of each name, and of several one that rests on no assumption.
fn keep_surest<T>(items: &mut Vec<T>, mention_of: impl Fn(&T) -> Mention) {
    items.sort_by_key(|item| mention_of(item).premise.is_some());
    let mut seen = rustc_hash::FxHashSet::default();
    items.retain(|item| seen.insert(mention_of(item).name));
}
