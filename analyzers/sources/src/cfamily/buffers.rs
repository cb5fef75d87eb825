//! What a function takes a pointer for, whatever type it declares: it may cast it, or only move its bytes.

use forelink_model::Name;

use super::syntax::{Call, Expression};
use super::types::Ty;
use super::unit::{Entry, Unit};

/// How many calls a pointer is followed through.
const MAX_HANDOVERS: usize = 3;

/// Library functions that move a buffer's bytes to or from a file.
const FILE_FUNCTIONS: [&str; 8] =
    ["fread", "fwrite", "read", "write", "pread", "pwrite", "gzread", "gzwrite"];
/// Those that copy, compare or release them.
const MEMORY_FUNCTIONS: [&str; 7] = ["memcpy", "memmove", "memset", "memcmp", "bcopy", "free", "munmap"];

#[derive(Default)]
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

/// How a function's definition, and those that it hands the parameter to, use it.
pub fn use_of(unit: &Unit, function: &Entry, position: usize) -> BufferUse {
    let mut found = BufferUse::default();
    follow(unit, function, position, 0, &mut found);
    found
}

fn follow(unit: &Unit, function: &Entry, position: usize, depth: usize, found: &mut BufferUse) -> Option<()> {
    let name = function.declaration.function()?.parameters.get(position)?.name;
    let mut waiting = vec![&function.declaration.body()?.code];
    while let Some(expression) = waiting.pop() {
        if !unit.step() {
            break;
        }
        match expression {
            Expression::Name(path) if path.name == name => found.mentions += 1,
            Expression::Literal("unsigned long", _) => found.has_sizeof = true,
            Expression::Cast(ty, value, _) if is_named(value, name) => {
                found.casts.push(unit.resolve(ty, &function.site(&[])));
            }
            Expression::Call(call) => note_call(unit, call, name, depth, found),
            _ => {}
        }
        add_parts(expression, &mut waiting);
    }
    Some(())
}

fn note_call(unit: &Unit, call: &Call, name: Name, depth: usize, found: &mut BufferUse) {
    let Expression::Name(callee) = &call.callee else { return };
    for (position, argument) in call.arguments.iter().enumerate() {
        if !is_named(argument, name) {
            continue;
        }

        if let [own] = &unit.items(callee.name)[..]
            && own.is_defined()
        {
            if depth < MAX_HANDOVERS && follow(unit, &own.entry, position, depth + 1, found).is_some() {
                found.handed_on += 1;
            }
        } else if FILE_FUNCTIONS.contains(&callee.name.as_str()) {
            found.to_file += 1;
        } else if MEMORY_FUNCTIONS.contains(&callee.name.as_str()) {
            found.to_memory += 1;
        }
    }
}

/// Whether it is this variable, under any casts.
fn is_named(expression: &Expression, name: Name) -> bool {
    match expression {
        Expression::Name(path) => path.name == name,
        Expression::Cast(_, value, _) => is_named(value, name),
        _ => false,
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
