//! Writes the `bind(C)` interface of a C function, so that it compiles with its callers.
//!
//! [`calls`] finds what the callers pass, [`dummies`] chooses the declarations from that and from the C text, and
//! [`block`] or [`update`] writes them. The edits are then proved as a fix is.

mod block;
mod calls;
mod dummies;
mod update;

use forelink_model::{Edit, FilePath, Language, Reader, Rule, Span};
use forelink_queries::Branches;
use forelink_rules::abi::FortranRepair;
use forelink_sources::fortran::written::{Meaning, MeaningKind, Role, Unit};

use self::block::Style;
use self::dummies::Wanted;
use crate::navigate::{Callee, Interface};
use crate::{Analysis, Control, Fix};

/// What the proof takes the edits to be a fix for.
static ASKED_FOR: Rule =
    Rule { name: "interface", summary: "", explanation: "", toolchain_says: &[], wrong: "", right: "" };

#[derive(Debug)]
pub enum InterfaceAction {
    Edit(Fix),
    NewModule { title: String, file: FilePath, text: String },
}

impl Analysis {
    /// On a Fortran call or interface, it adds or updates that interface. On the C function, it updates those that
    /// there are or, where there is none, writes a module beside the function.
    pub fn interface_action(&self, place: Span, control: &Control) -> Option<InterfaceAction> {
        let callee = self.callee_at(place)?;
        let name = callee.definition.written;
        let is_here = |meaning: &&Meaning| {
            meaning.occurrences.iter().any(|it| {
                it.span.contains(place) || it.role == Role::Interface && it.statement.contains(place)
            })
        };
        let here = callee.meanings.iter().find(is_here);

        let mut interfaces = callee.interfaces.clone();
        match here {
            None if callee.definition.span.file != place.file => return None,
            None if interfaces.is_empty() => return self.new_module(&callee, control),
            None => {}
            Some(meaning) => interfaces.retain(|interface| serves(interface, meaning, &callee)),
        }

        let (title, edits) = match here {
            Some(meaning) if interfaces.is_empty() => {
                (format!("Add the bind(C) interface of {name}"), self.added(&callee, meaning, place)?)
            }
            _ => (format!("Update the bind(C) interface of {name}"), self.updated(&callee, &interfaces)?),
        };
        let mut finding = crate::upkeep::remark(&ASKED_FOR, &callee.definition.symbol.name, place, title);
        finding.step = callee.step;
        self.prove_as_fix(finding, callee.build, edits, control).map(InterfaceAction::Edit)
    }

    fn new_module(&self, callee: &Callee, control: &Control) -> Option<InterfaceAction> {
        let function = callee.definition;
        let calls = self.calls(callee.meanings.iter());
        let called =
            callee.meanings.iter().flat_map(|it| &it.occurrences).next().map(|it| self.text_at(it.span));
        let wanted = Wanted::new(self, function, called.as_deref(), &calls, None)?;

        let module =
            format!("{}_interface", wanted.name.chars().take(50).collect::<String>().trim_end_matches('_'));
        let file = function.span.file.parent().join(&format!("{module}.f90"));
        let block = wanted.block(&Style { indent: "  ", is_fixed_form: false, model: "module" });
        let text = format!("module {module}\n  implicit none\n{block}end module {module}\n");

        let title = format!("Write the bind(C) interface of {} to {module}.f90", function.written);
        let is_sound = file.is_within(self.root()) && self.files.kind(file).is_none();
        (is_sound && self.is_harmless_to_add(file, &text, control)).then_some(InterfaceAction::NewModule {
            title,
            file,
            text,
        })
    }

    /// The interface goes where the name is declared `external` or, where it is not, into the unit of the call.
    fn added(&self, callee: &Callee, meaning: &Meaning, place: Span) -> Option<Vec<Edit>> {
        let written = self.written_fortran(place.file)?;
        let is_declared = meaning.kind == MeaningKind::External;
        let unit = written.unit_at(if is_declared { meaning.unit } else { place })?;

        let mut calls = self.calls(users_of(meaning, callee));
        let is_served = |call: Span| meaning.module.is_some() && is_declared || unit.whole.contains(call);
        calls.retain(|call| is_served(call.span));

        // gfortran holds a file's other calls to the new interface, though they still go to the old symbol.
        if self
            .calls(callee.meanings.iter())
            .iter()
            .any(|call| call.span.file == place.file && !is_served(call.span))
        {
            return None;
        }
        let name = self.text_at(meaning.occurrences.iter().find(|it| it.span.contains(place))?.span);
        let wanted = Wanted::new(self, callee.definition, Some(&name), &calls, None)?;

        let reader = Reader::new(&self.files);
        let is_fixed_form = self.fortran_config(place.file).fortran.is_fixed_form(place.file);
        let mut repair = FortranRepair::new(&reader);
        for declaration in meaning.occurrences.iter().filter(|it| it.role == Role::Declaration) {
            let names = repair.statement_in(is_fixed_form, declaration.statement)?;
            names.retain(|it| !it.name().eq_ignore_ascii_case(&name));
        }

        let (start, indent) = self.start_of_declarations(&unit, is_fixed_form)?;
        let model = self.text_at(unit.first_other);
        let block = wanted.block(&Style { indent: &indent, is_fixed_form, model: &model });
        Some(with_insertion(repair.edits().unwrap_or_default(), Edit::before(start, block)))
    }

    fn updated(&self, callee: &Callee, interfaces: &[Interface]) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for interface in interfaces {
            let own = callee
                .meanings
                .iter()
                .find(|it| it.occurrences.iter().any(|it| it.span == interface.name))?;
            let calls = self.calls(users_of(own, callee));
            let name = self.text_at(interface.name);
            let wanted = Wanted::new(self, callee.definition, Some(&name), &calls, Some(interface))?;
            edits.extend(update::edits(self, interface, &wanted)?);
        }
        (!edits.is_empty()).then_some(edits)
    }

    /// The start of the line where a unit's declarations may begin, outside any branch, and the indentation there.
    fn start_of_declarations(&self, unit: &Unit, is_fixed_form: bool) -> Option<(Span, String)> {
        let file = unit.header.file;
        let text = self.files.read(file).ok()?;
        let first = unit.first_other.start as usize;
        let line = text.line_around(first).start;

        let branches = Branches::of_lines(text.as_str());
        let own_branch = branches.around(first).find(|it| !it.range.contains(&(unit.header.start as usize)));
        let start = own_branch.map_or(line, |branch| branch.range.start);
        let margin = &text.as_str()[line..first];
        let indent = if is_fixed_form || !margin.trim().is_empty() { "      " } else { margin };

        let is_headless = unit.preamble_end.range().is_empty();
        (is_headless || start >= unit.preamble_end.end as usize)
            .then(|| (Span::at(file, start), indent.to_owned()))
    }
}

/// Whether the calls of a scope go through this interface.
fn serves(interface: &Interface, meaning: &Meaning, callee: &Callee) -> bool {
    let declares = |it: &Meaning| it.occurrences.iter().any(|it| it.span == interface.name);
    let is_included = Language::of(interface.name.file).is_none();
    let is_inherited =
        matches!(&meaning.kind, MeaningKind::Inherited { modules } if is_included || !modules.is_empty());
    declares(meaning)
        || is_inherited
            && callee.meanings.iter().any(|it| declares(it) && (is_included || it.module.is_some()))
}

/// A scope and, where it is a module or an included file, those that get the name from elsewhere.
fn users_of<'c>(meaning: &'c Meaning, callee: &'c Callee) -> impl Iterator<Item = &'c Meaning> {
    let is_included = Language::of(meaning.unit.file).is_none();
    callee.meanings.iter().filter(move |other| match &other.kind {
        _ if std::ptr::eq(*other, meaning) => true,
        MeaningKind::Inherited { modules } => is_included || meaning.module.is_some() && !modules.is_empty(),
        _ => false,
    })
}

/// An insertion at the start of a line that is deleted becomes part of that edit, which keeps their order plain.
fn with_insertion(mut edits: Vec<Edit>, insertion: Edit) -> Vec<Edit> {
    match edits.iter_mut().find(|edit| edit.span.at_start() == insertion.span) {
        Some(edit) => edit.text.insert_str(0, &insertion.text),
        None => edits.push(insertion),
    }
    edits
}
