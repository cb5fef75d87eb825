//! Compares how two types lie in memory.

use std::sync::Arc;

use forelink_model::{Member, Name, Record, Type};

/// A layout of more runs than this is not compared.
const MAX_RUNS: usize = 16_384;

#[derive(Clone, Copy)]
pub enum Difference {
    /// The first two members, by index, that share bytes and read them differently.
    Members { first: usize, second: usize },
    /// The types agree, but the same names stand in another order.
    Order,
    /// One is the start of the other.
    Size { first: u64, second: u64 },
}

/// Equal scalars, side by side.
struct Run {
    start: u64,
    end: u64,
    width: u64,
    class: Class,
    member: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Integer,
    Real,
    /// Characters, which also serve as padding and as room for anything.
    Bytes,
}

impl Difference {
    pub fn reversed(self) -> Self {
        match self {
            Self::Members { first, second } => Self::Members { first: second, second: first },
            Self::Order => Self::Order,
            Self::Size { first, second } => Self::Size { first: second, second: first },
        }
    }
}

/// `None` where they agree, or where either is unknown.
pub fn difference(first: &Type, second: &Type) -> Option<Difference> {
    let (ours, theirs) = (runs(first)?, runs(second)?);
    let (mut left, mut right) = (ours.iter().peekable(), theirs.iter().peekable());
    while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
        if a.start < b.end && b.start < a.end && !agree(a, b) {
            return Some(Difference::Members { first: a.member, second: b.member });
        }
        if a.end <= b.end {
            left.next()
        } else {
            right.next()
        };
    }

    if let Some(index) = shifting_member(first, second) {
        return Some(Difference::Members { first: index, second: index });
    }

    let (ours, theirs) = (first.layout()?.0, second.layout()?.0);
    match (first, second) {
        (Type::Record(a), Type::Record(b)) if is_permuted(a, b) => Some(Difference::Order),
        _ => (ours != theirs).then_some(Difference::Size { first: ours, second: theirs }),
    }
}

/// Where one record's names all stand in the other, in order, and yet lie elsewhere: the member at fault,
/// which is one that the other side lacks or has with another length.
fn shifting_member(first: &Type, second: &Type) -> Option<usize> {
    let (Type::Record(a), Type::Record(b)) = (first, second) else { return None };
    let (short, long) = if a.members.as_ref()?.len() <= b.members.as_ref()?.len() { (a, b) } else { (b, a) };
    let places = places_within(short, long).filter(|places| places.len() > 1 && places.is_sorted())?;
    let (ours, theirs) = (short.layout()?.offsets, long.layout()?.offsets);
    let moved = ours.iter().zip(&places).position(|(offset, &place)| theirs.get(place) != Some(offset))?;
    if places.get(moved) == Some(&moved) { moved.checked_sub(1) } else { Some(moved) }
}

/// Whether a record is anything but some of these scalars side by side.
pub fn differs_from_run(record: &Type, scalar: &Type) -> bool {
    let run = Type::Array(Arc::new(scalar.clone()), Some(u32::MAX));
    matches!(difference(record, &run), Some(Difference::Members { .. }))
}

fn agree(a: &Run, b: &Run) -> bool {
    let covers = |bytes: &Run, other: &Run| {
        let is_aligned = |edge: u64| {
            edge <= other.start || edge >= other.end || (edge - other.start).is_multiple_of(other.width)
        };
        bytes.class == Class::Bytes && is_aligned(bytes.start) && is_aligned(bytes.end)
    };
    covers(a, b) || covers(b, a) || a.class == b.class && a.width == b.width
}

/// For each member of `model`, the index of the member of `other` with its name.
pub fn places_by_name(model: &Record, other: &Record) -> Option<Vec<usize>> {
    (model.members.as_ref()?.len() == other.members.as_ref()?.len()).then(|| places_within(model, other))?
}

fn places_within(model: &Record, other: &Record) -> Option<Vec<usize>> {
    let (model, other) = (model.members.as_ref()?, other.members.as_ref()?);
    model
        .iter()
        .map(|member| other.iter().position(|found| found.name.eq_ignore_ascii_case(&member.name)))
        .collect()
}

pub fn is_permuted(a: &Record, b: &Record) -> bool {
    places_by_name(a, b).is_some_and(|places| !places.is_sorted())
}

/// Whether it may be a handle: a record whose one member is an address.
pub fn may_wrap_pointer(record: &Record) -> bool {
    record.layout().is_none_or(|layout| layout.offsets.len() == 1 && layout.size == 8)
}

/// A plain variable is a record of one member.
pub fn as_record(ty: &Type) -> Arc<Record> {
    let member = Member { name: Name::default(), ty: ty.clone(), declaration: None, type_span: None };
    match ty {
        Type::Record(record) => Arc::clone(record),
        _ => Arc::new(Record::new(Name::default(), None, Some(vec![member]))),
    }
}

fn runs(ty: &Type) -> Option<Vec<Run>> {
    let record = as_record(ty);
    let mut runs = Vec::new();
    for (index, (member, offset)) in record.members.as_ref()?.iter().zip(record.layout()?.offsets).enumerate()
    {
        add_runs(&member.ty, offset, index, &mut runs)?;
    }
    Some(runs)
}

fn add_runs(ty: &Type, start: u64, member: usize, runs: &mut Vec<Run>) -> Option<()> {
    let (size, (stride, width)) = (ty.layout()?.0, ty.element().layout()?);
    let class = match ty.element() {
        Type::Record(record) => {
            let offsets = record.layout()?.offsets;
            for element in (0..size).step_by(usize::try_from(stride).ok()?.max(1)) {
                for (inner, offset) in record.members.as_ref()?.iter().zip(&offsets) {
                    add_runs(&inner.ty, start + element + offset, member, runs)?;
                }
            }
            return Some(());
        }
        Type::Real(_) | Type::Complex(_) => Class::Real,
        Type::Character => Class::Bytes,
        _ => Class::Integer,
    };
    runs.push(Run { start, end: start.checked_add(size)?, width, class, member });
    (runs.len() <= MAX_RUNS).then_some(())
}
