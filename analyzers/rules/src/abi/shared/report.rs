//! Turns mismatches into claims: one for each cause, with the two declarations side by side.

use crate::Context;
use forelink_model::Remedy;
use forelink_model::{Aspect, Entity, Name, Odds, Reader, Rule, Span, Type};
use forelink_toolchain::Toolchain;

use super::compare::{Fault, Mismatch, Place};
use super::fortran_edit::Repair;
use super::pairing::Clash;
use super::side::{Pair, Side, excerpt};
use crate::abi::{
    argument_count, argument_type, callback, descriptor, hidden_length, kernel_call, layout, library_symbol,
    mpi_handle, result_type, value_or_address,
};
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};

/// A longer list of arguments shows only those that differ.
const MAX_TABLE_ROWS: usize = 8;
pub const MAX_RELATED: usize = 8;
/// More marks for one mismatch would bury the other findings.
const MAX_MARKED_CALLS: usize = 20;

const NOT_CALLED: Caveat = Caveat::unmodelled("no call through this declaration was found in this build");
const MAY_NOT_RUN: Caveat = Caveat { odds: Odds::Likely, ..Caveat::OPTIMISER };

/// What a rule about signatures says and does.
pub struct Explanation {
    pub rule: &'static Rule,
    pub message: fn(&Case) -> String,
    /// Adds its changes, and gives the fix's title.
    pub repair: fn(&Case, &mut Repair) -> Option<String>,
}

/// One mismatch of one pair.
#[derive(Clone, Copy)]
pub struct Case<'r, 'a> {
    pub pair: &'r Pair<'a>,
    pub mismatch: &'r Mismatch,
    pub files: &'r Reader<'r>,
    /// `None` where no build compiles the sources.
    pub context: Option<&'r Context<'a>>,
}

/// Where clashes were found.
#[derive(Clone, Copy)]
pub struct Scene<'r, 'a> {
    pub toolchain: &'r Toolchain,
    pub files: &'r Reader<'r>,
    pub context: Option<&'r Context<'a>>,
}

impl<'r, 'a> Scene<'r, 'a> {
    pub fn of(context: &'r Context<'a>) -> Self {
        Self { toolchain: context.toolchain, files: context.files, context: Some(context) }
    }
}

pub fn no_repair(_: &Case, _: &mut Repair) -> Option<String> {
    None
}

fn explanation(fault: &Fault) -> &'static Explanation {
    match fault {
        Fault::Count => &argument_count::EXPLANATION,
        Fault::Indirection => &value_or_address::EXPLANATION,
        Fault::Type => &argument_type::EXPLANATION,
        Fault::Descriptor => &descriptor::EXPLANATION,
        Fault::HiddenLength => &hidden_length::EXPLANATION,
        Fault::Result => &result_type::EXPLANATION,
        Fault::Callback(_) => &callback::EXPLANATION,
        Fault::Layout { .. } => &layout::EXPLANATION,
        Fault::MpiHandle => &mpi_handle::EXPLANATION,
        Fault::Kernel => &kernel_call::EXPLANATION,
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Cause {
    Symbol(Name),
    /// A derived type, which many procedures may take.
    Record(Option<Span>),
    /// Harmless differences come in families, so each folder of callees has one claim.
    Harmless(Option<forelink_model::FilePath>),
}

pub fn claims<'a>(mut clashes: Vec<Clash<'a>>, scene: Scene<'_, 'a>) -> Vec<Claim> {
    let mut claims = library_symbol::explain(&mut clashes, scene);
    let groups =
        grouped(cases(&clashes, scene), |case| (explanation(&case.mismatch.fault).rule.name, case.cause()));
    claims.extend(groups.into_iter().filter_map(|(_, cases)| claim(cases)));
    claims
}

pub fn cases<'r, 'a>(clashes: &'r [Clash<'a>], scene: Scene<'r, 'a>) -> impl Iterator<Item = Case<'r, 'a>> {
    let Scene { files, context, .. } = scene;
    clashes.iter().flat_map(move |clash| {
        clash.mismatches.iter().map(move |mismatch| Case { pair: &clash.pair, mismatch, files, context })
    })
}

fn claim(mut cases: Vec<Case>) -> Option<Claim> {
    // A call that is only assumed says less than the interface that it goes through.
    let weight =
        |case: &Case| (case.mismatch.harm, case.pair.is_surely_called(), case.pair.caller.premise.is_none());
    cases.sort_by_key(|case| std::cmp::Reverse(weight(case)));
    let first = *cases.first()?;
    let explanation = explanation(&first.mismatch.fault);
    let mut claim = described(explanation.rule, &cases, (explanation.message)(&first))?;
    if claim.harm == Harm::Harmless {
        let others = cases
            .iter()
            .map(|case| case.pair.caller.written)
            .filter(|&name| name != first.pair.caller.written);
        let others = Some(quoted(others)).filter(|others| !others.is_empty());
        claim.message += "; this does no harm here";
        return Some(
            others
                .into_iter()
                .fold(claim, |claim, others| claim.note(format!("the like holds for {others}"))),
        );
    }

    for case in &cases {
        if let Some(span) = case.span() {
            claim.also(span, || (explanation.message)(case));
        }
    }
    claim.remedies.extend(remedy(&cases));
    Some(claim)
}

/// One fix for all the cases, where each has a repair.
pub fn remedy(cases: &[Case]) -> Option<Remedy> {
    let mut repair = Repair::new(cases.first()?.files);
    let mut titles = Vec::new();
    for case in cases {
        titles.push(case.repair(&mut repair)?);
    }
    repair.remedy(titles.into_iter().next()?)
}

/// A claim at the first case, which shows the others as related places.
pub fn described(rule: &'static Rule, cases: &[Case], message: String) -> Option<Claim> {
    let first = cases.first()?;
    let (pair, span) = (first.pair, first.span()?);
    let subject = match &first.mismatch.fault {
        Fault::Layout { fortran, .. } if !fortran.name.is_empty() => fortran.name,
        _ => pair.callee.symbol.name,
    };
    let mut claim = Claim::new(rule, first.mismatch.harm, subject, span, message);
    claim.evidence = first.evidence();

    let mut places = vec![
        (first.site(&pair.callee), format!("what {} defines", pair.callee.title())),
        (first.site(&pair.caller), format!("what {} declares", pair.caller.title())),
        (pair.caller.span.filter(|_| pair.is_called), "used here".to_owned()),
    ];
    places.extend(cases.iter().skip(1).map(|case| (case.span(), "and here".to_owned())));
    let places = places
        .into_iter()
        .filter_map(|(place, message)| Some((place.filter(|&place| place != span)?, message)));
    for (place, mut same) in grouped(places, |(place, _)| *place).into_iter().take(MAX_RELATED) {
        claim = claim.related(place, same.swap_remove(0).1);
    }
    if claim.harm != Harm::Harmless {
        claim.calls = calls_through_declarations(cases);
    }

    let marked: Vec<_> =
        cases.iter().filter(|case| std::ptr::eq(case.pair, pair)).map(|case| case.mismatch.place).collect();
    claim.notes.extend(layout::table(first).or_else(|| table(pair, &marked, first.files)));

    Some(claim)
}

/// A call without an interface is left out, since the finding stands at its argument.
fn calls_through_declarations(cases: &[Case]) -> Vec<Span> {
    let mut calls = Vec::new();
    for Pair { caller, .. } in cases.iter().map(|case| case.pair).filter(|pair| pair.is_called) {
        if !caller.is_bare_call() && !matches!(caller.entity, Entity::Data(_)) {
            calls.extend(caller.span.iter().chain(caller.other_uses));
        }
    }
    calls.sort();
    calls.dedup();
    calls.truncate(MAX_MARKED_CALLS);
    calls
}

impl Case<'_, '_> {
    /// Adds the changes of the rule that it falls under, and gives their title.
    pub fn repair(&self, repair: &mut Repair) -> Option<String> {
        (explanation(&self.mismatch.fault).repair)(self, repair)
    }

    fn evidence(&self) -> Vec<Evidence> {
        let Pair { caller, callee, is_called } = self.pair;
        let mut evidence = Vec::from_iter(caller.evidence().into_iter().chain(callee.evidence()));

        if !is_called {
            evidence.push(Evidence::Unless(&NOT_CALLED));
        } else if !self.pair.is_surely_called() {
            evidence.push(Evidence::Unless(&MAY_NOT_RUN));
        }

        // Flags such as -fdefault-real-8 change the sizes of Fortran's types.
        let is_about_sizes = matches!(
            self.mismatch.fault,
            Fault::Type | Fault::Result | Fault::Callback(_) | Fault::Layout { .. }
        );
        if is_about_sizes && let Some(step) = self.pair.fortran().step() {
            evidence.push(Evidence::Flags(step, Aspect::Dialect));
        }
        evidence
    }

    fn cause(&self) -> Cause {
        match &self.mismatch.fault {
            _ if self.mismatch.harm == Harm::Harmless => {
                Cause::Harmless(self.pair.callee.span.map(|span| span.file.parent()))
            }
            Fault::Layout { fortran, .. } if fortran.span.is_some() => Cause::Record(fortran.span),
            _ => Cause::Symbol(self.pair.callee.symbol.name),
        }
    }

    /// The index of the argument at fault, or 0.
    pub fn index(&self) -> usize {
        match self.mismatch.place {
            Place::Argument(index) => index,
            Place::Whole | Place::Result => 0,
        }
    }

    /// The type of the argument or result at fault.
    pub fn ty<'s>(&self, side: &'s Side) -> &'s Type {
        let ty = side.signature().and_then(|signature| match self.mismatch.place {
            Place::Argument(index) => Some(&signature.parameters.get(index)?.ty),
            Place::Whole | Place::Result => Some(&signature.result),
        });
        ty.unwrap_or(&Type::Unknown)
    }

    /// "argument 2 (`n`) of `solve`".
    pub fn argument(&self) -> String {
        format!("{} of {}", self.pair.argument(self.index()), self.pair.subject())
    }

    fn site(&self, side: &Side) -> Option<Span> {
        let site = match (&self.mismatch.fault, self.mismatch.place) {
            (Fault::Layout { .. }, _) => layout::site(self, side),
            (_, Place::Argument(index)) => side.parameter_site(index).map(|site| site.span),
            (_, Place::Result) => {
                side.sites.and_then(|sites| sites.result).filter(|span| span.start < span.end)
            }
            (_, Place::Whole) => None,
        };
        site.or(side.name_span())
    }

    fn span(&self) -> Option<Span> {
        let side = if matches!(self.mismatch.fault, Fault::Layout { .. }) {
            self.pair.fortran()
        } else {
            &self.pair.caller
        };
        self.site(side).or(self.pair.caller.span)
    }
}

/// A type in the words of a side's language.
pub fn spelt(ty: &Type, side: &Side) -> String {
    if !side.is_fortran() {
        return ty.to_string();
    }

    match ty {
        Type::Integer(kind) => format!("integer({kind})"),
        Type::Real(kind) => format!("real({kind})"),
        Type::Complex(kind) => format!("complex({kind})"),
        Type::Logical(kind) => format!("logical({kind})"),
        Type::Character => "character".to_owned(),
        Type::Record(record) => format!("type({})", record.name),
        Type::Array(element, _) => spelt(element, side),
        Type::Pointer(target) if **target == Type::Void => "type(c_ptr)".to_owned(),
        Type::Pointer(target) if matches!(**target, Type::Function(_)) => "a procedure".to_owned(),
        Type::Pointer(target) => spelt(target, side),
        other => other.to_string(),
    }
}

fn table(pair: &Pair, marked: &[Place], files: &Reader) -> Option<String> {
    let sides = [&pair.caller, &pair.callee];
    let count = sides
        .iter()
        .map(|side| Some(side.signature()?.parameters.len()))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;

    let mut rows = vec![(
        String::new(),
        sides.map(|side| {
            format!("{} ({})", side.title(), side.declaring_file()).replace(" (the library)", "")
        }),
        false,
    )];

    for index in 0..count {
        let cells = sides.map(|side| {
            let text = side.parameter_text(index, files).unwrap_or_else(|| "-".to_owned());
            let ty = side
                .signature()
                .and_then(|signature| signature.parameters.get(index))
                .map(|parameter| &parameter.ty);
            match ty.filter(|_| side.is_bare_call() && side.explicit_index(index).is_some()) {
                Some(ty) => format!("{text}: {}", spelt(ty, side)),
                None => text,
            }
        });
        let is_marked = marked.contains(&Place::Argument(index))
            || marked.contains(&Place::Whole) && cells.iter().any(|cell| cell == "-");
        if is_marked || count <= MAX_TABLE_ROWS || marked.contains(&Place::Whole) {
            rows.push(((index + 1).to_string(), cells, is_marked));
        }
    }

    if marked.contains(&Place::Result) {
        let result = |side: &Side| match side
            .sites
            .and_then(|sites| sites.result)
            .filter(|span| span.start < span.end)
        {
            Some(span) => excerpt(files, span),
            None => side.signature().map(|signature| spelt(&signature.result, side)).unwrap_or_default(),
        };
        rows.push(("result".to_owned(), sides.map(result), true));
    }
    (rows.len() > 1).then(|| columns(&rows))
}

/// Each row has a label, a cell for each side, and whether it is marked.
pub fn columns(rows: &[(String, [String; 2], bool)]) -> String {
    let widest = |cell: fn(&(String, [String; 2], bool)) -> &String| {
        rows.iter().map(|row| cell(row).chars().count()).max().unwrap_or(0)
    };
    let (label_width, left_width) = (widest(|(label, ..)| label), widest(|(_, [left, _], _)| left));
    let lines = rows.iter().map(|(label, [left, right], is_marked)| {
        format!("{} {label:>label_width$}  {left:left_width$}  {right}", if *is_marked { '>' } else { ' ' })
    });
    format!("side by side:\n{}", lines.collect::<Vec<_>>().join("\n"))
}
