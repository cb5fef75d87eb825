//! A family's name in one file of C, C++ or CUDA.

use forelink_model::{FilePath, Language, Span, names};
use forelink_queries::{Dialect, Mention as Word, Written, is_name_character};

use super::{Form, Occurrence, Part};
use crate::Analysis;
use crate::navigate::family::Family;
use crate::navigate::mention::Mention;

pub(super) fn occurrences(family: &Family, analysis: &Analysis, file: FilePath) -> Vec<Occurrence> {
    let Ok(text) = analysis.files.read(file) else { return Vec::new() };
    let text = text.as_str();
    let written = Written::read(text, Dialect::of_suffix(file.extension()));
    let stands_for_family = means_family(family, file, &written);

    let mut spellings: Vec<_> =
        family.mentions().map(|it| names::unqualified(it.symbol.name.as_str())).collect();
    spellings.dedup();
    let macros: Vec<_> = family.mentions().flat_map(|it| naming_macros(it, analysis)).collect();
    let is_made_by_macro = |word: &Word| {
        let mut makers = word.in_macro.into_iter().chain(macro_before(&text[..word.range.start]));
        makers.any(|maker| macros.iter().any(|known| known == maker))
    };

    let is_defined_here = family.mentions().any(|it| it.is_definition() && it.object.source == file);
    let mut found = Vec::new();
    let may_be_ours =
        |word: &str| spellings.contains(&word) || word.trim_matches('_').eq_ignore_ascii_case(&family.stem);
    for word in written.mentions(may_be_ours) {
        let span = Span::new(file, word.range.clone());
        let form = match spellings.contains(&&text[span.range()]) {
            _ if is_made_by_macro(&word) => Form::MacroPart,
            true => Form::C,
            false => continue,
        };

        let is_recorded = || family.mentions().any(|it| it.places().any(|place| place.contains(span)));
        let has_our_scope = word.qualifier.is_none_or(|scope| {
            family.mentions().any(|it| it.symbol.name.split("::").any(|part| part == scope))
        });
        if stands_for_family && has_our_scope || is_recorded() {
            let part = match written.declared.iter().find(|it| it.name_range == word.range) {
                Some(declared) if declared.is_definition => Part::Definition,
                Some(_) => Part::Declaration,
                None => Part::Use,
            };
            found.push(Occurrence { span, form, part });
        } else if word.qualifier.is_none()
            && is_defined_here
            && !family.rivals.iter().any(|(_, it)| it.places().any(|place| place.contains(span)))
        {
            found.push(Occurrence { span, form: Form::Unsure, part: Part::Use });
        }
    }
    found
}

/// Whether the name means this family wherever the file has it, apart from members and local names.
fn means_family(family: &Family, file: FilePath, written: &Written) -> bool {
    let is_here = |it: &Mention| it.object.source == file || it.places().any(|span| span.file == file);
    let is_spelt_alike = |it: &Mention| {
        family
            .mentions()
            .any(|own| names::unqualified(&own.symbol.name) == names::unqualified(&it.symbol.name))
    };
    if family.rivals.iter().any(|(_, it)| is_here(it) && is_spelt_alike(it)) {
        return false;
    }

    // Only a compiler can tell which class a method's name belongs to.
    if family.mentions().any(|it| it.symbol.name.contains("::") && it.sites.is_none() && !it.is_device()) {
        return false;
    }
    if family.mentions().any(is_here) {
        return true;
    }

    let has_its_own = written.declared.iter().any(|it| it.is_static && family.has_symbol(it.name));
    let is_out_of_reach = family.is_cxx() && Language::of(file) == Some(Language::C)
        || family.mentions().any(|it| it.symbol.name.contains("::"));
    !has_its_own && !is_out_of_reach && !family.is_local() && family.is_nearest_to(file)
}

/// The macros through which a mention gets its name.
fn naming_macros(mention: &Mention, analysis: &Analysis) -> Vec<String> {
    if mention.object.language == Language::Fortran {
        return Vec::new();
    }
    let mut macros: Vec<_> =
        mention.sites.iter().flat_map(|sites| &sites.naming_macros).map(ToString::to_string).collect();
    if let Ok(text) = analysis.files.read(mention.span.file) {
        let first = text.slice(mention.span).split(|it| !is_name_character(it)).next().unwrap_or_default();
        let is_spelt_out = mention.symbol.name.split("::").any(|part| part == first);
        macros.extend((!is_spelt_out).then(|| first.to_owned()));
    }
    macros
}

/// The `F77_FUNC` of a text that ends in `F77_FUNC(solve, `.
fn macro_before(text: &str) -> Option<&str> {
    let opening = text.trim_end_matches(|it| is_name_character(it) || it == ',' || it == ' ');
    opening.strip_suffix('(')?.trim_end().rsplit(|it| !is_name_character(it)).next()
}
