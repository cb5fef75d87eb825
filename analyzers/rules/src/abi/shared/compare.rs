//! Compares two signatures as calling conventions of x86-64 Linux, and judges how much harm a difference does.

use std::sync::Arc;

use forelink_model::{Access, Entity, MpiFamily, Parameter, Record, Rest, Role, Signature, Type};

use super::shapes::{self, Difference};
use super::side::Pair;
use crate::certainty::Harm::{self, Harmless, MayMisbehave, Misbehaves};

/// Later integer arguments go on the stack, where a narrow one leaves stale bytes beside it.
const INTEGER_REGISTERS: usize = 6;

#[derive(Clone)]
pub struct Mismatch {
    pub fault: Fault,
    pub place: Place,
    pub harm: Harm,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Whole,
    Result,
    /// Counting hidden arguments, and so the same on both sides.
    Argument(usize),
}

#[derive(Clone)]
pub enum Fault {
    Count,
    /// A value against an address, or a pointer against a pointer to one.
    Indirection,
    Type,
    Descriptor,
    HiddenLength,
    Result,
    /// The first difference between the two sides' views of the procedure that is passed.
    Callback(Box<Mismatch>),
    Layout {
        fortran: Arc<Record>,
        foreign: Arc<Record>,
        difference: Difference,
    },
    MpiHandle,
    Kernel,
}

type Verdict = Option<(Fault, Harm)>;

#[derive(Clone, Copy)]
struct Judge {
    fortran_calls: bool,
    has_bind: bool,
    /// An interface says what is meant, where a bare call only shows what is at hand.
    has_interface: bool,
    is_library: bool,
    /// C sees the `ISO_Fortran_binding.h` of another compiler than the Fortran side's.
    has_other_descriptors: bool,
    mpi: Option<MpiFamily>,
}

pub fn mismatches(pair: &Pair) -> Vec<Mismatch> {
    let judge = Judge {
        fortran_calls: pair.caller.is_fortran(),
        has_bind: pair.fortran().has_bind(),
        has_interface: !pair.fortran().is_bare_call(),
        is_library: pair.callee.home.is_none(),
        has_other_descriptors: pair.has_other_descriptors(),
        mpi: pair.mpi(),
    };

    let whole = |(fault, harm)| Mismatch { fault, place: Place::Whole, harm };
    match (&pair.caller.entity, &pair.callee.entity) {
        (Entity::Data(used), Entity::Data(held)) => judge.data(used, held).map(whole).into_iter().collect(),
        (Entity::Procedure(_), Entity::Kernel(_)) | (Entity::Kernel(_), Entity::Procedure(_))
            if pair.is_called =>
        {
            vec![whole((Fault::Kernel, Misbehaves))]
        }
        _ => match (pair.caller.signature(), pair.callee.signature()) {
            (Some(caller), Some(callee)) => judge
                .signatures(caller, callee)
                .into_iter()
                .map(|mismatch| excuse_sizes(pair, mismatch))
                .collect(),
            _ => Vec::new(),
        },
    }
}

/// An `int` in a register is a good `size_t` unless it is negative, which a library's sizes never are.
fn excuse_sizes(pair: &Pair, mismatch: Mismatch) -> Mismatch {
    let (Place::Argument(index @ ..INTEGER_REGISTERS), Fault::Type, MayMisbehave) =
        (mismatch.place, &mismatch.fault, mismatch.harm)
    else {
        return mismatch;
    };
    let listed = pair.callee.prototype.as_ref().and_then(|prototype| prototype.parameters.get(index));
    let is_size =
        listed.is_some_and(|(ty, _)| ty == "size_t" || ty.starts_with("unsigned") && !ty.contains('*'));
    Mismatch { harm: if is_size { Harmless } else { MayMisbehave }, ..mismatch }
}

/// How many parameters stand before the trailing hidden ones.
pub fn leading(signature: &Signature) -> usize {
    let is_leading = |parameter: &&Parameter| matches!(parameter.role, Role::Explicit | Role::HiddenResult);
    signature.parameters.iter().take_while(is_leading).count()
}

/// The width of what travels as an integer.
fn integer_width(ty: &Type) -> Option<u8> {
    match ty {
        Type::Integer(bytes) | Type::Logical(bytes) => Some(*bytes),
        Type::Character => Some(1),
        _ => None,
    }
}

fn is_address(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(_) | Type::Descriptor)
}

/// An array of one is an element, or an old way to declare any array.
fn is_many(ty: &Type) -> bool {
    matches!(ty, Type::Array(_, count) if *count != Some(1))
}

impl Judge {
    /// Puts the Fortran side first.
    fn order<T>(self, caller: T, callee: T) -> (T, T) {
        if self.fortran_calls { (caller, callee) } else { (callee, caller) }
    }

    fn signatures(self, caller: &Signature, callee: &Signature) -> Vec<Mismatch> {
        let at = |place| move |(fault, harm)| Mismatch { fault, place, harm };
        let (fortran, foreign) = self.order(caller, callee);
        let has_hidden_result =
            fortran.parameters.first().is_some_and(|first| first.role == Role::HiddenResult);
        if has_hidden_result && !matches!(foreign.result, Type::Void | Type::Integer(4) | Type::Unknown) {
            return vec![at(Place::Result)((Fault::Result, Misbehaves))];
        }

        let mut found = Vec::new();
        if foreign.rest != Rest::Unspecified {
            let shared = caller.parameters.iter().zip(&callee.parameters).take(leading(fortran)).enumerate();
            found.extend(shared.filter_map(|(index, (given, taken))| {
                self.argument(given, taken).map(at(Place::Argument(index)))
            }));
            let is_shifted = found.iter().any(|mismatch| mismatch.harm > Harmless);
            match self.count(caller, callee) {
                // With a wrong count, the other differences are only its echo.
                Some((Fault::Count, harm)) if is_shifted || harm == Misbehaves => {
                    found = vec![at(Place::Whole)((Fault::Count, Misbehaves))]
                }
                verdict => found.extend(verdict.map(at(Place::Whole))),
            }
        }
        found.extend(self.result(&caller.result, &callee.result).map(at(Place::Result)));
        found
    }

    fn count(self, caller: &Signature, callee: &Signature) -> Verdict {
        let (fortran, foreign) = self.order(caller, callee);
        let (explicit, total, listed) =
            (leading(fortran), fortran.parameters.len(), foreign.parameters.len());
        let beyond = foreign.parameters.get(explicit..).unwrap_or_default();
        let are_lengths =
            beyond.iter().all(|extra| integer_width(&extra.ty).is_some() || extra.ty == Type::Unknown);

        // An argument of unknown type may be a string, and bring a length.
        let is_unknown = |parameter: &&Parameter| match &parameter.ty {
            Type::Pointer(target) => *target.element() == Type::Unknown,
            other => *other == Type::Unknown,
        };

        let most =
            total + if self.has_bind { 0 } else { fortran.parameters.iter().filter(is_unknown).count() };
        if foreign.rest == Rest::Variadic && listed <= total {
            None
        } else if listed >= explicit && listed <= most && are_lengths {
            self.hidden(fortran.parameters.get(explicit..)?, beyond, explicit)
        } else if (listed > explicit) == self.fortran_calls {
            let lacking = callee.parameters.get(leading(caller).min(leading(callee))..leading(callee))?;
            Some((
                Fault::Count,
                if lacking.iter().all(|missed| missed.access == Access::Unused) {
                    Harmless
                } else {
                    Misbehaves
                },
            ))
        } else {
            // A surplus at the end is never read, but where the types allow it, it may as well be in the middle.
            let taken = leading(callee);
            let last = taken
                .checked_sub(1)
                .and_then(|last| callee.parameters.get(last))
                .filter(|last| last.access != Access::Unused);
            let may_be_shifted = last
                .zip(caller.parameters.get(taken))
                .is_some_and(|(last, next)| self.argument(next, last).is_none());
            Some((Fault::Count, if may_be_shifted { MayMisbehave } else { Harmless }))
        }
    }

    fn hidden(self, hidden: &[Parameter], listed: &[Parameter], first: usize) -> Verdict {
        let harms = hidden.iter().enumerate().filter_map(|(index, parameter)| {
            let is_read = !self.fortran_calls && parameter.role != Role::HiddenLength { needed: false };
            match listed.get(index) {
                None if is_read => Some(Misbehaves),
                None => (!self.is_library).then_some(Harmless),
                Some(given) => {
                    let is_narrow = integer_width(&given.ty)
                        .is_some_and(|width| Some(width) < integer_width(&parameter.ty));
                    (is_read && is_narrow && first + index >= INTEGER_REGISTERS).then_some(MayMisbehave)
                }
            }
        });
        Some((Fault::HiddenLength, harms.max()?))
    }

    /// C may declare a buffer as one type and use it as another, which is the one that counts.
    fn argument(self, given: &Parameter, taken: &Parameter) -> Verdict {
        let (fault, harm) = self.argument_as_declared(given, taken)?;

        for view in &taken.also_taken_as {
            let seen = Parameter::new(view.clone(), taken.role, taken.access);
            if self.argument_as_declared(given, &seen).is_none() {
                return Some((fault, Harmless));
            }
        }
        Some((fault, harm))
    }

    fn argument_as_declared(self, given: &Parameter, taken: &Parameter) -> Verdict {
        let (fortran, foreign) = self.order(&given.ty, &taken.ty);
        let (fault, harm) = match (fortran, foreign) {
            (Type::Unknown, _) | (_, Type::Unknown) => None,
            (_, Type::MpiHandle(_)) => self.handle(fortran),
            (Type::Descriptor, _) => self.descriptor(foreign),
            (_, Type::Descriptor) => Some((Fault::Descriptor, Misbehaves)),
            (Type::Pointer(_), Type::Pointer(_)) => self.targets(given, taken),
            (Type::Pointer(target), Type::Integer(8)) => match &**target {
                Type::Void | Type::Function(_) => None,
                Type::Integer(_) | Type::Pointer(_) => Some((Fault::Indirection, Misbehaves)),
                _ => Some((Fault::Indirection, MayMisbehave)),
            },
            (Type::Integer(8), Type::Pointer(target)) => {
                // An input where a library writes is an address or a null, as in `time(0)`.
                let is_meant =
                    self.is_library && given.access == Access::Reads && taken.access != Access::Reads;
                (*target.element() == Type::Integer(8))
                    .then_some((Fault::Indirection, if is_meant { Harmless } else { MayMisbehave }))
            }
            (Type::Pointer(target), Type::Record(record))
                if **target == Type::Void && shapes::may_wrap_pointer(record) =>
            {
                None
            }
            (Type::Record(record), Type::Pointer(_)) if shapes::may_wrap_pointer(record) => None,
            // A `c_ptr` has room for an `int` handle, whose bytes come first and arrive in the same register.
            (Type::Pointer(target), Type::Integer(4))
                if **target == Type::Void && self.fortran_calls && !self.is_library =>
            {
                Some((Fault::Type, Harmless))
            }
            (Type::Pointer(target), _) if **target == Type::Void => Some((Fault::Type, Misbehaves)),
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) => Some((Fault::Indirection, Misbehaves)),
            _ => self.values(&given.ty, &taken.ty),
        }?;

        // What is never read does no harm, unless it moves the others to different registers.
        let is_integral = |ty| is_address(ty) || integer_width(ty).is_some();
        let is_idle = taken.access == Access::Unused && is_integral(fortran) && is_integral(foreign);
        Some((fault, if is_idle { Harmless } else { harm }))
    }

    fn handle(self, fortran: &Type) -> Verdict {
        let harm = match (fortran, self.mpi) {
            (Type::Pointer(target), _) if matches!(**target, Type::Integer(4) | Type::Record(_)) => {
                Misbehaves
            }
            (Type::Integer(4) | Type::Record(_), Some(MpiFamily::OpenMpi)) => Misbehaves,
            (Type::Integer(4) | Type::Record(_), Some(MpiFamily::Mpich)) => Harmless,
            (Type::Integer(4) | Type::Record(_), None) => MayMisbehave,
            _ => return None,
        };
        Some((Fault::MpiHandle, harm))
    }

    /// A descriptor starts with the address of the data, and C may have a struct of its own for it.
    fn descriptor(self, foreign: &Type) -> Verdict {
        let harm = match foreign {
            Type::Descriptor if self.has_bind && self.has_other_descriptors => MayMisbehave,
            Type::Descriptor if self.has_bind => return None,
            Type::Pointer(target) => match target.element() {
                Type::Unknown => return None,
                Type::Record(record)
                    if record
                        .members
                        .as_ref()
                        .and_then(|members| members.first())
                        .is_none_or(|first| is_address(&first.ty)) =>
                {
                    return None;
                }
                Type::Pointer(_) => Harmless,
                Type::Void if !self.is_library => MayMisbehave,
                _ => Misbehaves,
            },
            _ => Misbehaves,
        };
        Some((Fault::Descriptor, harm))
    }

    /// Whether Fortran takes a C integer's low byte for a `logical`, which only 0 and 1 are.
    fn makes_logical(self, given: &Type, taken: &Type) -> bool {
        !self.fortran_calls && matches!((given, taken), (Type::Integer(_), Type::Logical(1)))
    }

    fn values(self, given: &Type, taken: &Type) -> Verdict {
        let harm = match (integer_width(given), integer_width(taken)) {
            (Some(given), Some(taken)) if given == taken => return None,
            (Some(_), Some(_)) if self.makes_logical(given, taken) => MayMisbehave,
            // Callers widen small integers to four bytes, and no further.
            (Some(given), Some(taken)) if given > taken || taken <= 4 => Harmless,
            (Some(_), Some(_)) => MayMisbehave,
            _ if matches!(given, Type::Record(_)) || matches!(taken, Type::Record(_)) => {
                return self.records(given, taken, true);
            }
            _ if given == taken => return None,
            _ => Misbehaves,
        };
        Some((Fault::Type, harm))
    }

    /// Compares what two pointers point to.
    fn targets(self, given: &Parameter, taken: &Parameter) -> Verdict {
        let (Type::Pointer(held), Type::Pointer(seen)) = (&given.ty, &taken.ty) else { return None };
        let (whole, _) = self.order(held, seen);
        let (intent, _) = self.order(given.access, taken.access);

        match self.order(held.element(), seen.element()) {
            (Type::Void, Type::Pointer(_)) if self.fortran_calls && intent == Access::Writes => {
                Some((Fault::Indirection, MayMisbehave))
            }
            (Type::Pointer(_), Type::Void)
                if self.has_interface
                    && self.fortran_calls
                    && intent != Access::Writes
                    && !matches!(**whole, Type::Array(..)) =>
            {
                Some((Fault::Indirection, MayMisbehave))
            }
            (Type::Void | Type::Unknown, _) | (_, Type::Void | Type::Unknown) => None,
            (fortran @ (Type::Integer(4) | Type::Record(_)), Type::MpiHandle(_)) => self.handle(fortran),
            (_, Type::MpiHandle(_)) => None,
            (Type::Function(Some(fortran)), Type::Function(Some(foreign))) => self.callback(fortran, foreign),
            (Type::Function(_), Type::Function(_))
            | (Type::Pointer(_) | Type::Integer(8), Type::Pointer(_) | Type::Descriptor) => None,
            (Type::Pointer(_), Type::Integer(8)) => None,
            // C stores its handle in the `c_ptr` itself. Were it only to read there, `value` would be missing.
            (Type::Pointer(_), Type::Integer(4))
                if self.fortran_calls
                    && taken.access == Access::Writes
                    && !is_many(held)
                    && !is_many(seen) =>
            {
                Some((Fault::Type, Harmless))
            }
            (Type::Pointer(_), Type::Record(record)) if matches!(record.members.as_deref(), Some([only]) if is_address(&only.ty)) => {
                None
            }
            (Type::Record(record), Type::Pointer(_)) if shapes::may_wrap_pointer(record) => None,
            // A `void **` that is only handed on is as good as a `void *`.
            (Type::Real(_) | Type::Complex(_), Type::Pointer(inner))
                if **inner == Type::Void
                    && self.fortran_calls
                    && matches!(taken.access, Access::Unknown | Access::PassedOn) =>
            {
                Some((Fault::Indirection, Harmless))
            }
            (Type::Integer(_), Type::Pointer(_)) if !is_many(whole) => Some((Fault::Type, Misbehaves)),
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) => Some((Fault::Indirection, Misbehaves)),
            // One number that is only read cannot be the thing behind a handle such as `FILE *`.
            (Type::Integer(_), Type::Record(record))
                if record.members.is_none()
                    && intent == Access::Reads
                    && !matches!(**whole, Type::Array(..)) =>
            {
                Some((Fault::Type, MayMisbehave))
            }
            (Type::Function(_), _) | (_, Type::Function(_)) => Some((Fault::Type, Misbehaves)),
            (Type::Record(_), _) | (_, Type::Record(_)) => self.records(held, seen, false),
            _ => Some((Fault::Type, self.elements(held, seen, [given.access, taken.access])?)),
        }
    }

    /// Numbers or characters that the caller holds and the callee reaches through their address.
    fn elements(self, held: &Type, seen: &Type, access: [Access; 2]) -> Option<Harm> {
        let (_, foreign) = self.order(held.element(), seen.element());
        match (held.element(), seen.element()) {
            (Type::Real(_), Type::Complex(_)) if self.fortran_calls && !matches!(held, Type::Array(..)) => {
                Some(Misbehaves)
            }
            (Type::Real(a) | Type::Complex(a), Type::Real(b) | Type::Complex(b)) => {
                (a != b).then_some(Misbehaves)
            }
            (a, b) => match (integer_width(a), integer_width(b)) {
                (Some(a), Some(b)) if a == b => None,
                // `char *` is also the old spelling of `void *`.
                _ if *foreign == Type::Character => Some(Harmless),
                // BLAS and LAPACK are also built with wide integers.
                (Some(4 | 8), Some(4 | 8)) if self.is_library && !self.fortran_calls => None,
                (Some(a), Some(b)) if a < b || is_many(held) || is_many(seen) => Some(Misbehaves),
                // The low bytes come first, so reading one wider scalar works while its value fits.
                (Some(_), Some(_)) if access.contains(&Access::Writes) || self.makes_logical(held, seen) => {
                    Some(MayMisbehave)
                }
                (Some(_), Some(_)) => Some(Harmless),
                // An array of one width may be only copied.
                _ if is_many(held) && a.layout() == b.layout() => Some(MayMisbehave),
                _ => Some(Misbehaves),
            },
        }
    }

    fn callback(self, fortran: &Signature, foreign: &Signature) -> Verdict {
        let back = Self { fortran_calls: !self.fortran_calls, has_interface: true, ..self };
        let (caller, callee) = back.order(fortran, foreign);
        let worst = back.signatures(caller, callee).into_iter().rev().max_by_key(|mismatch| mismatch.harm)?;
        // `void (*)(void)` is also C's way to say "any function".
        let harm = if foreign.parameters.is_empty() { Harmless } else { worst.harm };
        Some((Fault::Callback(Box::new(worst)), harm))
    }

    /// At least one of the two is a record, or an array of them.
    fn records(self, held: &Type, seen: &Type, is_copied: bool) -> Verdict {
        let difference = shapes::difference(held.element(), seen.element());
        match self.order(held.element(), seen.element()) {
            (Type::Record(fortran), Type::Record(foreign)) => {
                let difference = difference?;
                let harm = match difference {
                    Difference::Members { .. } => Misbehaves,
                    Difference::Order => MayMisbehave,
                    Difference::Size { .. } if is_copied || is_many(held) || is_many(seen) => Misbehaves,
                    Difference::Size { first, second } => {
                        if first < second {
                            MayMisbehave
                        } else {
                            Harmless
                        }
                    }
                };
                let difference = if self.fortran_calls { difference } else { difference.reversed() };
                Some((
                    Fault::Layout { fortran: Arc::clone(fortran), foreign: Arc::clone(foreign), difference },
                    harm,
                ))
            }
            _ if is_copied => difference.map(|_| (Fault::Type, Misbehaves)),
            (Type::Record(_), scalar) if is_many(self.order(held, seen).0) => {
                shapes::differs_from_run(self.order(held, seen).0.element(), scalar)
                    .then_some((Fault::Type, MayMisbehave))
            }
            (Type::Complex(_), _) => {
                matches!(difference?, Difference::Members { .. }).then_some((Fault::Type, Misbehaves))
            }
            // A pointer to a record is one to its first member, and an array may be only room for a record.
            _ => matches!(difference?, Difference::Members { .. }).then_some((
                Fault::Type,
                if matches!(held, Type::Array(..)) { Harmless } else { MayMisbehave },
            )),
        }
    }

    fn result(self, expected: &Type, returned: &Type) -> Verdict {
        let is_word = |ty: &Type| matches!(ty, Type::Pointer(_) | Type::Integer(8));
        let harm = match (expected, returned) {
            (Type::Unknown | Type::Void | Type::MpiHandle(_), _) | (_, Type::Unknown) => return None,
            (_, Type::MpiHandle(_)) => return self.handle(expected).filter(|_| !is_address(expected)),
            _ if expected == returned || is_word(expected) && is_word(returned) => return None,
            // f2c declares every subroutine so, and its callers ignore the value.
            (Type::Integer(4), Type::Void) if !self.fortran_calls => return None,
            (_, Type::Void) => Misbehaves,
            (Type::Record(_), _) | (_, Type::Record(_)) => {
                return self.records(expected, returned, true).map(|(fault, harm)| match fault {
                    Fault::Type => (Fault::Result, harm),
                    other => (other, harm),
                });
            }
            // Vendors' BLAS differ in how they return these.
            (_, Type::Complex(_)) | (Type::Real(8), Type::Real(4))
                if self.is_library && !self.fortran_calls =>
            {
                MayMisbehave
            }
            _ => match (integer_width(expected), integer_width(returned)) {
                (Some(a), Some(b)) if a == b => (matches!(expected, Type::Logical(_))
                    && matches!(returned, Type::Integer(_)))
                .then_some(Harmless)?,
                (Some(4 | 8), Some(4 | 8)) if self.is_library && !self.fortran_calls => return None,
                (Some(a), Some(b)) if a > b || matches!(expected, Type::Logical(_)) && self.fortran_calls => {
                    MayMisbehave
                }
                (Some(_), Some(_)) => Harmless,
                _ => Misbehaves,
            },
        };
        Some((Fault::Result, harm))
    }

    /// A variable or COMMON block that both languages declare.
    fn data(self, used: &Type, held: &Type) -> Verdict {
        let difference = shapes::difference(used, held)?;
        let harm = match difference {
            Difference::Members { .. } => Misbehaves,
            Difference::Order => MayMisbehave,
            Difference::Size { first, second } if self.has_bind && first > second && is_many(held) => {
                MayMisbehave
            }
            // Often one side declares only the members that it needs.
            Difference::Size { .. } => Harmless,
        };

        let (fortran, foreign) = self.order(used, held);
        let difference = if self.fortran_calls { difference } else { difference.reversed() };
        Some((
            Fault::Layout {
                fortran: shapes::as_record(fortran),
                foreign: shapes::as_record(foreign),
                difference,
            },
            harm,
        ))
    }
}
