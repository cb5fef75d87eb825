//! What a function takes a pointer for, whatever type it declares: it may cast it, or only move its bytes.

use forelink_model::Name;
use rustc_hash::FxHashMap;

use super::syntax::Expression;
use super::types::Ty;
use super::unit::{Entry, Unit};

/// How many calls a pointer is followed through.
const MAX_HANDOVERS: usize = 3;

/// Library functions that move a buffer's bytes to or from a file.
const FILE_FUNCTIONS: [&str; 8] =
    ["fread", "fwrite", "read", "write", "pread", "pwrite", "gzread", "gzwrite"];
/// Those that copy, compare or release them.
const MEMORY_FUNCTIONS: [&str; 7] = ["memcpy", "memmove", "memset", "memcmp", "bcopy", "free", "munmap"];

#[derive(Clone, Default)]
pub struct BufferUse {
    /// The pointer types that it is cast to.
    pub casts: Vec<Ty>,
    mentions: usize,
    /// Of those, the calls of functions whose own mentions are counted too.
    handed_on: usize,
    to_file: usize,
    to_memory: usize,
    /// The function counts with `sizeof`, and so relies on the width of the elements.
    has_sizeof: bool,
}

impl BufferUse {
    /// Counts what a function does that the pointer is handed to.
    fn add(&mut self, theirs: Self) {
        for cast in theirs.casts {
            if !self.casts.contains(&cast) {
                self.casts.push(cast);
            }
        }
        self.mentions += theirs.mentions;
        self.handed_on += theirs.handed_on + 1;
        self.to_file += theirs.to_file;
        self.to_memory += theirs.to_memory;
        self.has_sizeof |= theirs.has_sizeof;
    }

    /// Only its bytes are moved, and the caller says how many.
    pub fn is_raw(&self) -> bool {
        let moves = self.to_file + self.to_memory;
        !self.has_sizeof && moves > 0 && self.mentions == moves + self.handed_on
    }

    /// Its elements are only read from a file or written to one, so any type of their width will do.
    pub fn is_only_stored(&self) -> bool {
        self.to_file > 0 && self.mentions == self.to_file + self.handed_on
    }
}

/// What one body does with each of its parameters, apart from what its callees do.
#[derive(Default)]
pub struct OwnUse {
    found: BufferUse,
    /// The functions that it is passed to, each with its position there.
    passed_to: Vec<(Name, usize)>,
}

/// How a function's definition, and those that it hands the parameter to, use it.
pub fn use_of(unit: &Unit, function: &Entry, position: usize) -> BufferUse {
    follow(unit, function, position, 0).unwrap_or_default()
}

fn follow(unit: &Unit, function: &Entry, position: usize, depth: usize) -> Option<BufferUse> {
    let work_out = || {
        let all = unit.own_buffer_uses.get_or(function.declaration, || own_uses(unit, function).into());
        let own = all.get(position)?;
        let mut found = own.found.clone();
        for &(callee, position) in own.passed_to.iter().take_while(|_| unit.step()) {
            note_call(unit, callee, position, depth, &mut found);
        }
        Some(found)
    };
    unit.buffer_uses.get_or((function.declaration, position, depth), work_out)
}

/// Empty where it has no body.
fn own_uses(unit: &Unit, function: &Entry) -> Vec<OwnUse> {
    let (Some(syntax), Some(body)) = (function.declaration.function(), function.declaration.body()) else {
        return Vec::new();
    };
    let positions: FxHashMap<_, _> = syntax.parameters.iter().map(|each| each.name).zip(0usize..).collect();
    let position_of = |expression: &Expression| positions.get(&name_under_casts(expression)?).copied();
    let mut uses: Vec<_> = syntax.parameters.iter().map(|_| OwnUse::default()).collect();
    let mut has_sizeof = false;

    let mut waiting = vec![&body.code];
    while let Some(expression) = waiting.pop().filter(|_| unit.step()) {
        match (expression, position_of(expression)) {
            (Expression::Name(_), Some(own)) => uses[own].found.mentions += 1,
            (Expression::Cast(ty, ..), Some(own)) => {
                uses[own].found.casts.push(unit.resolve(ty, &function.site(&[])))
            }
            (Expression::Literal("unsigned long", _), _) => has_sizeof = true,
            (Expression::Call(call), _) => {
                for (position, argument) in call.arguments.iter().enumerate() {
                    if let (Expression::Name(callee), Some(own)) = (&call.callee, position_of(argument)) {
                        uses[own].passed_to.push((callee.name, position));
                    }
                }
            }
            _ => {}
        }
        add_parts(expression, &mut waiting);
    }
    uses.iter_mut().for_each(|each| each.found.has_sizeof = has_sizeof);
    uses
}

fn note_call(unit: &Unit, callee: Name, position: usize, depth: usize, found: &mut BufferUse) {
    if let [own] = &unit.items(callee)[..]
        && own.is_defined()
    {
        if let Some(theirs) =
            (depth < MAX_HANDOVERS).then(|| follow(unit, &own.entry, position, depth + 1)).flatten()
        {
            found.add(theirs);
        }
    } else if FILE_FUNCTIONS.contains(&callee.as_str()) {
        found.to_file += 1;
    } else if MEMORY_FUNCTIONS.contains(&callee.as_str()) {
        found.to_memory += 1;
    }
}

fn name_under_casts(expression: &Expression) -> Option<Name> {
    match expression {
        Expression::Name(path) => Some(path.name),
        Expression::Cast(_, value, _) => name_under_casts(value),
        _ => None,
    }
}

fn add_parts<'e>(expression: &'e Expression, parts: &mut Vec<&'e Expression>) {
    match expression {
        Expression::Member(part, _)
        | Expression::Cast(_, part, _)
        | Expression::Assumed(_, part)
        | Expression::Directive(_, _, part) => parts.push(part),
        Expression::Operator(_, list, _)
        | Expression::Construct(_, list, _)
        | Expression::Braces(list)
        | Expression::Block(list)
        | Expression::Unsure(list) => parts.extend(list),
        Expression::Loop(pair) | Expression::Switch(pair) => parts.extend(pair.iter()),
        Expression::Call(call) => {
            parts.push(&call.callee);
            parts.extend(call.arguments.iter().chain(call.launch.iter().flatten()));
        }
        Expression::Branch(branch) => parts.extend([&branch.condition, &branch.yes, &branch.no]),
        Expression::Lambda(lambda) => parts.push(&lambda.code),
        Expression::Declare(local) => parts.extend(&local.value),
        _ => {}
    }
}
