//! Renames a link symbol in every language that names it.

use std::collections::BTreeSet;

use forelink_model::{Binding, Edit, Language, Mangling, Span, names};
use forelink_queries::{Dialect, Written};
use forelink_sources::fortran::written::MeaningKind;

use super::cursor::word_at;
use super::family::Family;
use super::mention::{self, Mention, Role};
use super::occurrences::{Form, Occurrence};
use super::scope::{Provider, Scope};
use super::spelling::Respelling;
use super::symbols::provisions;
use crate::{Analysis, Control};

/// The name that a renaming starts from.
struct Start<'s, 'a> {
    family: Family<'s, 'a>,
    occurrence: Occurrence,
    word: String,
    /// It is a Fortran name that a label keeps apart from the symbol, which then stays as it is.
    is_alias: bool,
}

impl Analysis {
    /// The name at `place`, where it is one that forelink renames. The others are for clangd and fortls.
    pub fn renamable_at(&self, place: Span) -> Option<Span> {
        Some(self.start_of_renaming(&self.scopes(), place)?.occurrence.span)
    }

    /// The edits, once they are proved, or the reason for making none. `None` as for [`Analysis::renamable_at`].
    pub fn rename(
        &self,
        place: Span,
        new_name: &str,
        control: &Control,
    ) -> Option<Result<Vec<Edit>, String>> {
        let scopes = self.scopes();
        let start = self.start_of_renaming(&scopes, place)?;
        Some(self.renaming(&start, new_name.trim(), control))
    }

    fn start_of_renaming<'s, 'a>(&self, scopes: &'s [Scope<'a>], place: Span) -> Option<Start<'s, 'a>> {
        let (_, seed) = *self.pointed(scopes, place)?.mentions.first()?;
        let family = Family::of(scopes, &seed);
        let text = self.files.read(place.file).ok()?;
        let span = word_at(&text, place)?;
        let occurrence = family.occurrences(self, Some(place.file)).into_iter().find(|it| it.span == span)?;

        let word = text.slice(span).to_owned();
        let is_alias = names::stem(&word) != family.stem;
        let is_overloaded = family.rivals.iter().any(|(_, rival)| {
            let is_beside = |it: &Mention| it.object.source == rival.object.source;
            rival.symbol.mangling != Mangling::Plain
                && family.has_symbol(&rival.symbol.name)
                && family.mentions().any(is_beside)
        });
        let is_for_others = family.is_local()
            || is_overloaded
            || family.stem == "main"
            || family.mentions().any(|it| it.symbol.name.contains("::"))
            || !is_alias && !family.mentions().any(|it| it.is_definition());
        (!is_for_others).then_some(Start { family, occurrence, word, is_alias })
    }

    fn renaming(&self, start: &Start, new_name: &str, control: &Control) -> Result<Vec<Edit>, String> {
        let Start { family, word, is_alias, .. } = start;
        let stem = if *is_alias { names::folded(word) } else { family.stem.clone() };
        let mut occurrences = family.occurrences(self, None);
        occurrences.retain(|it| names::stem(&self.text_at(it.span)) == stem);

        if let Some(unsure) = occurrences.iter().find(|it| it.form == Form::Unsure) {
            let (name, place) = (self.text_at(unsure.span), self.place_name(unsure.span));
            return Err(format!("only a compiler can tell which `{name}` is meant at {place}"));
        }

        let has_macro = occurrences.iter().any(|it| it.form == Form::MacroPart);
        let keeps_affixes = family.is_mangled_by_fortran() || has_macro;
        let respelling = Respelling::new(&stem, (word, start.occurrence.form), new_name, keeps_affixes)?;
        let symbol = family.mentions().next().map(|it| it.symbol.name).unwrap_or_default();
        let new_symbol = respelling.of(&symbol, Form::C)?;

        let mut edits = Vec::new();
        for &Occurrence { span, form, .. } in &occurrences {
            let old = self.text_at(span);
            let new = respelling.of(&old, form)?;
            match form {
                // Its users call the binding, which keeps its name.
                Form::TypeBinding => edits.push(Edit::after(span, format!(" => {new}"))),
                _ if new != old => edits.push(Edit::replace(span, &new)),
                _ => {}
            }
            if let Form::Fortran { bare_bind: Some(bind) } = form
                && new.to_ascii_lowercase() != new_symbol
            {
                let closing = Span { start: bind.end.saturating_sub(1), ..bind };
                edits.push(Edit::before(closing, format!(", name=\"{new_symbol}\"")));
            }
        }

        self.refuse_clash_in_files(family, &occurrences, &respelling)?;
        if !is_alias && new_symbol != symbol.as_str() {
            self.refuse_clash_in_links(family, &new_symbol)?;
            self.refuse_library_name(family, &new_symbol)?;
            self.refuse_name_in_string(&symbol)?;
        }

        let (edits, after) = self.prove_neutral(edits, control)?;
        if !is_alias && new_symbol != symbol.as_str() {
            after.refuse_leftovers(family)?;
        }
        Ok(edits)
    }

    pub(crate) fn text_at(&self, span: Span) -> String {
        self.files.read(span.file).map(|text| text.slice(span).to_owned()).unwrap_or_default()
    }

    fn place_name(&self, span: Span) -> String {
        let line = self.files.read(span.file).map_or(1, |text| text.position(span.start as usize).line);
        format!("{}:{line}", span.file.relative_to(self.root()))
    }

    /// The compiler would reject a name that the same scope already has, or take it for the other thing.
    fn refuse_clash_in_files(
        &self,
        family: &Family,
        occurrences: &[Occurrence],
        respelling: &Respelling,
    ) -> Result<(), String> {
        for own in occurrences.chunk_by(|a, b| a.span.file == b.span.file) {
            let Some(first) = own.iter().find(|it| it.form != Form::Label) else { continue };
            let (file, old) = (first.span.file, self.text_at(first.span));
            let new = respelling.of(&old, first.form)?;

            let clash = match first.form {
                Form::C | Form::MacroPart if new != old => self.clash_in_c(own, &new),
                Form::Fortran { .. } | Form::TypeBinding if !new.eq_ignore_ascii_case(&old) => {
                    self.clash_in_fortran(own, &new.to_ascii_lowercase())
                }
                _ => None,
            };
            if let Some(span) = clash.filter(|span| span.file == file) {
                return Err(format!("`{new}` already means something else at {}", self.place_name(span)));
            }
            if matches!(first.form, Form::Fortran { .. }) && !new.eq_ignore_ascii_case(&old) {
                self.refuse_fortran_hazard(
                    family,
                    file,
                    &old.to_ascii_lowercase(),
                    &new.to_ascii_lowercase(),
                )?;
            }
        }
        Ok(())
    }

    fn clash_in_c(&self, occurrences: &[Occurrence], new: &str) -> Option<Span> {
        let file = occurrences.first()?.span.file;
        let text = self.files.read(file).ok().filter(|text| text.as_str().contains(new))?;
        let written = Written::read(text.as_str(), Dialect::of_suffix(file.extension()));
        let captured = occurrences.iter().find(|it| written.is_hidden(new, it.span.start as usize));
        let global = written.mentions(|word| word == new).into_iter().next();
        captured.map(|it| it.span).or(global.map(|it| Span::new(file, it.range)))
    }

    fn clash_in_fortran(&self, occurrences: &[Occurrence], new: &str) -> Option<Span> {
        let written = self.written_fortran(occurrences.first()?.span.file)?;
        for meaning in written.meanings(new) {
            let unit = written.unit_at(meaning.unit).map(|unit| unit.whole);
            let is_in_reach = meaning.kind != MeaningKind::Local
                || occurrences.iter().any(|it| unit.is_none_or(|unit| unit.contains(it.span)));
            if is_in_reach {
                return Some(meaning.occurrences.first()?.span);
            }
        }
        None
    }

    /// A link would silently prefer the renamed definition to a library's, or to that of an archive's later member.
    fn refuse_clash_in_links(&self, family: &Family, new_symbol: &str) -> Result<(), String> {
        for scope in family.scopes {
            let own = family.members.iter().filter(|(it, _)| std::ptr::eq(*it, scope));
            let links: BTreeSet<_> = own.flat_map(|(_, it)| scope.links_of(it.step)).collect();

            for other in scope.with_stem(new_symbol).iter().filter(|it| it.symbol.name == new_symbol) {
                let is_provided = || {
                    let is_library = |it: &super::Provision| matches!(it.provider, Provider::Library { .. });
                    other.is_definition() || provisions(scope, other, &[]).iter().any(is_library)
                };
                let is_local = other.role == Role::Definition(Binding::Local);
                if !is_local && !scope.links_of(other.step).is_disjoint(&links) && is_provided() {
                    let place = self.place_name(other.span);
                    return Err(format!(
                        "`{new_symbol}` already means something else at {place}, in the same link"
                    ));
                }
            }
        }
        Ok(())
    }

    /// `self` is the analysis after the renaming. A link with a gap would not show what was missed.
    fn refuse_leftovers(&self, family: &Family) -> Result<(), String> {
        for (scope, old) in &family.members {
            let Some(build) = scope.number_of_build().and_then(|index| self.builds.get(index)) else {
                continue;
            };
            let Some(object) = old.step.and_then(|step| build.objects.get(step)) else { continue };
            let is_left = |it: &Mention| it.symbol == old.symbol && it.role == old.role;
            if let Some(left) = mention::all(object, old.step).find(is_left) {
                let maker =
                    if object.language == Language::Fortran { "a macro or a constant" } else { "a macro" };
                let place = self.place_name(left.span);
                return Err(format!("`{}` would stay at {place}, where {maker} makes the name", old.symbol));
            }
        }
        Ok(())
    }
}
