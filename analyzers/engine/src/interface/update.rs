//! Brings an interface body into line with its C function. What already agrees stays as its author wrote it.

use std::collections::BTreeSet;

use forelink_model::{Edit, Reader, Span, Type};
use forelink_queries::words;
use forelink_rules::abi::{Declared, FortranRepair, cased_like};
use forelink_sources::fortran::written::{Role, Unit, Written};

use super::block::{Style, use_statement};
use super::dummies::{Dummy, Spelt, Wanted, pointee};
use super::with_insertion;
use crate::Analysis;
use crate::navigate::Interface;

struct Update<'u> {
    analysis: &'u Analysis,
    old: &'u Interface<'u>,
    written: Written,
    unit: Unit,
    is_fixed_form: bool,
    repair: FortranRepair<'u>,
    /// What the changed declarations need from `iso_c_binding`.
    kinds: BTreeSet<&'static str>,
    /// The declarations of the dummies that had none.
    added: Vec<String>,
}

/// Empty where it agrees already, and `None` where it cannot be made to.
pub(super) fn edits(analysis: &Analysis, old: &Interface, wanted: &Wanted) -> Option<Vec<Edit>> {
    let file = old.name.file;
    let (reader, written) = (Reader::new(&analysis.files), analysis.written_fortran(file)?);
    let mut update = Update {
        analysis,
        old,
        unit: written.unit_at(old.name)?,
        written,
        is_fixed_form: analysis.fortran_config(file).fortran.is_fixed_form(file),
        repair: FortranRepair::new(&reader),
        kinds: BTreeSet::new(),
        added: Vec::new(),
    };

    update.header(wanted)?;
    for (place, site) in old.sites.parameters.iter().enumerate() {
        if wanted.dummies.iter().all(|dummy| dummy.old_place != Some(place)) {
            update.remove(&site.name, &update.declarations_of(&site.name))?;
        }
    }
    for dummy in &wanted.dummies {
        update.dummy(dummy)?;
    }
    update.result(wanted)?;
    update.finish()
}

impl Update<'_> {
    fn header(&mut self, wanted: &Wanted) -> Option<()> {
        let header = self.unit.header;
        let model = self.analysis.text_at(header);
        let after_name = Span { start: self.old.name.end, ..header };
        let rest = self.analysis.text_at(after_name);
        let has_list = rest.trim_start_matches([' ', '&', '\n']).starts_with('(');
        let list = Span {
            end: after_name.start + if has_list { rest.find(')')? as u32 + 1 } else { 0 },
            ..after_name
        };

        let old_places = (0..self.old.sites.parameters.len()).map(Some);
        let mut new_list = String::new();
        if !wanted.dummies.iter().map(|dummy| dummy.old_place).eq(old_places)
            || !has_list && self.old.sites.bind.is_none()
        {
            new_list = format!("({})", wanted.dummy_list());
        }

        let bind = cased_like(&model, &wanted.bind());
        match self.old.sites.bind {
            Some(_) if self.old.symbol == wanted.label => {}
            Some(old) => self.repair.replace_in(self.is_fixed_form, old, &bind)?,
            None if list.end == header.end && !new_list.is_empty() => new_list += &format!(" {bind}"),
            None => self.repair.replace_in(self.is_fixed_form, header.at_end(), &format!(" {bind}"))?,
        }
        if !new_list.is_empty() {
            self.repair.replace_in(self.is_fixed_form, list, &new_list)?;
        }
        Some(())
    }

    /// The statements of the body that give a name its type or an attribute.
    fn declarations_of(&self, name: &str) -> Vec<Span> {
        let mut statements = Vec::new();
        for meaning in self.written.meanings(&name.to_ascii_lowercase()) {
            let declarations = meaning.occurrences.iter().filter(|it| it.role == Role::Declaration);
            let own = declarations.filter(|it| {
                self.written.unit_at(it.span).is_some_and(|unit| unit.header == self.unit.header)
            });
            statements.extend(own.map(|it| it.statement));
        }
        statements
    }

    fn remove(&mut self, name: &str, statements: &[Span]) -> Option<()> {
        for &statement in statements {
            self.repair
                .statement_in(self.is_fixed_form, statement)?
                .retain(|it| !it.name().eq_ignore_ascii_case(name));
        }
        Some(())
    }

    fn dummy(&mut self, dummy: &Dummy) -> Option<()> {
        let old_type = dummy.old_place.and_then(|place| self.old.explicit_type(place));
        if matches!(old_type.map(pointee), Some(Type::Function(_))) && dummy.spelt.is_none() {
            return Some(());
        }

        let mut others = self.declarations_of(&dummy.name);
        let typing =
            dummy.old_place.and_then(|place| self.old.sites.parameters.get(place)).map(|site| site.span);
        let Some(typing) = typing.filter(|span| others.contains(span)) else {
            self.kinds.extend(dummy.spelt.as_ref()?.kind);
            self.added.push(dummy.declaration()?);
            return self.remove(&dummy.name, &others);
        };
        others.retain(|&other| other != typing);

        // `value :: n` and the like count as attributes, and join the others only if something changes.
        let mut declared =
            self.repair.declared_in(self.is_fixed_form, typing, dummy.name.as_str().into())?.clone();
        for &statement in &others {
            let apart = self.repair.declared_in(self.is_fixed_form, statement, dummy.name.as_str().into())?;
            match apart.ty.eq_ignore_ascii_case("dimension") {
                true => declared.entity.clone_from(&apart.entity),
                false => declared.attributes.push(apart.ty.clone()),
            }
        }

        let before = declared.clone();
        if let Some(spelt) = &dummy.spelt {
            self.retype(&mut declared, old_type.map(pointee), spelt);
        }
        conform(&mut declared, dummy);
        if declared != before {
            self.remove(&dummy.name, &others)?;
            *self.repair.declared_in(self.is_fixed_form, typing, dummy.name.as_str().into())? = declared;
        }
        Some(())
    }

    fn retype(&mut self, declared: &mut Declared, old: Option<&Type>, new: &Spelt) {
        let is_address = |ty: &Type| matches!(ty, Type::Pointer(_));
        let is_string = declared.ty.contains('*') && new.ty == Type::Character;
        let agrees = match old {
            // Compilers warn of a default kind in a `bind(C)` interface.
            _ if is_string || self.old.sites.bind.is_none() => false,
            // C takes any type there.
            Some(old) if new.kind.is_none() => !is_address(old),
            Some(old) => {
                *old == new.ty || is_address(old) && is_address(&new.ty) && declared.ty.contains("ptr")
            }
            None => false,
        };
        if !agrees {
            declared.set_type(&new.text);
            self.kinds.extend(new.kind);
        }
    }

    fn result(&mut self, wanted: &Wanted) -> Option<()> {
        let old = &self.old.signature.result;
        let Some(new) = &wanted.result else { return (*old == Type::Void).then_some(()) };
        let agrees = *old == new.ty || matches!((old, &new.ty), (Type::Pointer(_), Type::Pointer(_)));
        if agrees && self.old.sites.bind.is_some() {
            return Some(());
        }

        let place = self.old.sites.result.filter(|_| *old != Type::Void)?;
        self.kinds.extend(new.kind);
        if self.unit.header.contains(place) {
            return self.repair.replace_in(
                self.is_fixed_form,
                place,
                &cased_like(&self.analysis.text_at(place), &new.text),
            );
        }
        let is_dummy =
            |name: &str| self.old.sites.parameters.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        let names = self.repair.statement_in(self.is_fixed_form, place)?;
        names.iter_mut().find(|it| !is_dummy(it.name()))?.set_type(&new.text);
        Some(())
    }

    fn finish(self) -> Option<Vec<Edit>> {
        let file = self.unit.header.file;
        let text = self.analysis.files.read(file).ok()?;
        let preamble =
            text.slice(self.unit.header.at_end().cover(self.unit.preamble_end)).to_ascii_lowercase();
        let has_all = preamble.lines().any(|line| line.trim_end().ends_with("iso_c_binding"));
        let mut kinds = self.kinds;
        kinds.retain(|kind| !has_all && !words(&preamble).any(|(_, word)| word == *kind));

        let (first, _) = text.as_str().split_at_checked(self.unit.first_other.start as usize)?;
        let indent = first.rsplit('\n').next().filter(|margin| margin.trim().is_empty()).unwrap_or("      ");
        let style = Style { indent, is_fixed_form: self.is_fixed_form, model: text.slice(self.unit.header) };
        let line_start = |offset: u32| Span::at(file, text.line_around(offset as usize).start);
        let below_header = Span::at(file, text.line_around(self.unit.header.end as usize).end + 1);

        let added: String = self.added.iter().map(|declaration| style.statement(0, declaration)).collect();
        let import = use_statement(kinds).map(|statement| style.statement(0, &statement)).unwrap_or_default();
        let mut edits = self.repair.edits().unwrap_or_default();
        for (place, lines) in [(line_start(self.unit.whole.end), added), (below_header, import)] {
            if !lines.is_empty() {
                edits = with_insertion(edits, Edit::before(place, lines));
            }
        }
        Some(edits)
    }
}

/// Gives a declaration the dummy's way of passing, its rank and its intent.
fn conform(declared: &mut Declared, dummy: &Dummy) {
    let has_bounds = declared.entity.contains('(') || declared.has("dimension");
    let dimension = declared.attributes.iter().find(|it| it.to_ascii_lowercase().starts_with("dimension"));
    let bounds = dimension.unwrap_or(&declared.entity).replace(' ', "");
    let has_descriptor = [":)", ":,", ".."].iter().any(|sign| bounds.contains(sign));
    if has_descriptor || has_bounds != dummy.is_array {
        for attribute in ["dimension", "pointer", "allocatable", "contiguous"] {
            declared.remove(attribute);
        }
        declared.entity = format!("{}{}", declared.name(), if dummy.is_array { "(*)" } else { "" });
    }

    if dummy.is_value && !declared.has("value") || dummy.is_input && !declared.has("intent(in)") {
        declared.remove("intent");
        declared.add(if dummy.is_value { "value" } else { "intent(in)" });
    }
    if !dummy.is_value {
        declared.remove("value");
    }
}
