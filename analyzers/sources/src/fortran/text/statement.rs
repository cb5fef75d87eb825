//! Tells what kind of statement a text is.

use super::cursor::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unreadable,
    /// It changes nothing that reaches the object.
    Inert,
    Directive,
    LibraryInclude,
    AbsentInclude,

    Program,
    Module,
    Submodule,
    BlockData,
    /// A `subroutine` or `function` statement.
    Procedure,
    /// `module procedure`, as the start of a body or in an interface block.
    ModuleProcedure,
    Entry,
    Contains,
    EndUnit,
    Interface,
    AbstractInterface,
    EndInterface,
    TypeDefinition,
    EndType,

    Use,
    Implicit,
    Declaration,
    ProcedureDeclaration,
    /// An attribute as a statement of its own: `external f`, `dimension a(3)`.
    Attribute,
    Parameter,
    Common,
    Equivalence,
    Data,
    Enum,
    Enumerator,
    Generic,
    Final,

    Assignment,
    Call,
    If,
    ElseIf,
    Else,
    EndIf,
    Do,
    Select,
    SelectType,
    Case,
    /// The end of a `do` or `select case`.
    EndConstruct,
    Associate,
    Block,
    /// The end of a construct with names of its own.
    EndScope,
    /// `where` and `forall`.
    Masked,
    /// Control does not reach the next statement.
    Jump,
    Stop,
    InputOutput,
    Allocate,
    /// Any other executable statement. Only its expressions matter.
    Action,
}

use Kind::*;

/// The keywords that start with a letter. One that starts another stands after it.
fn keywords(initial: u8) -> &'static [(&'static str, Kind)] {
    match initial {
        b'a' => &[
            ("allocate(", Allocate),
            ("allocatable", Attribute),
            ("associate", Associate),
            ("abstractinterface", AbstractInterface),
            ("attributes(", Attribute),
            ("asynchronous", Inert),
            ("automatic", Inert),
            ("assign", Inert),
            ("accept", InputOutput),
        ],
        b'b' => &[
            ("blockdata", BlockData),
            ("block", Block),
            ("backspace", InputOutput),
            ("bind(", Attribute),
            ("byte", Declaration),
        ],
        b'c' => &[
            ("call", Call),
            ("continue", Inert),
            ("character", Declaration),
            ("complex", Declaration),
            ("common", Common),
            ("case", Case),
            ("class(", Declaration),
            ("classis", Case),
            ("classdefault", Case),
            ("close", InputOutput),
            ("contains", Contains),
            ("cycle", Jump),
            ("contiguous", Inert),
            ("codimension", Inert),
            ("critical", Inert),
            ("changeteam", Inert),
        ],
        b'd' => &[
            ("doubleprecision", Declaration),
            ("doublecomplex", Declaration),
            ("do", Do),
            ("data", Data),
            ("dimension", Attribute),
            ("deallocate", Inert),
            ("decode", InputOutput),
        ],
        b'e' => &[
            ("endif", EndIf),
            ("elseif(", ElseIf),
            ("elsewhere", Action),
            ("else", Else),
            ("enddo", EndConstruct),
            ("external", Attribute),
            ("endselect", EndConstruct),
            ("endinterface", EndInterface),
            ("endtype", EndType),
            ("endstructure", EndType),
            ("endassociate", EndScope),
            ("endblockdata", EndUnit),
            ("endblock", EndScope),
            ("endfile", InputOutput),
            ("endsubroutine", EndUnit),
            ("endfunction", EndUnit),
            ("endprogram", EndUnit),
            ("endmodule", EndUnit),
            ("endsubmodule", EndUnit),
            ("endprocedure", EndUnit),
            ("encode", InputOutput),
            ("end", Inert),
            ("exit", Jump),
            ("errorstop", Stop),
            ("entry", Entry),
            ("equivalence", Equivalence),
            ("enumerator", Enumerator),
            ("enum,", Enum),
            ("event", Inert),
        ],
        b'f' => &[
            ("format(", Inert),
            ("forall", Masked),
            ("flush", InputOutput),
            ("final", Final),
            ("formteam", Inert),
            ("failimage", Inert),
        ],
        b'g' => &[("goto(", Action), ("goto", Jump), ("generic", Generic)],
        b'i' => &[
            ("if(", If),
            ("integer", Declaration),
            ("intrinsic", Attribute),
            ("implicit", Implicit),
            ("interface", Interface),
            ("intent(", Attribute),
            ("import", Inert),
            ("inquire", InputOutput),
        ],
        b'l' => &[("logical", Declaration), ("lock(", Inert)],
        b'm' => &[("moduleprocedure", ModuleProcedure), ("module", Module), ("map", Inert)],
        b'n' => &[("nullify", Inert), ("namelist", Inert)],
        b'o' => &[("open", InputOutput), ("optional", Attribute)],
        b'p' => &[
            ("parameter", Parameter),
            ("print", InputOutput),
            ("program", Program),
            ("private", Attribute),
            ("public", Attribute),
            ("procedure", ProcedureDeclaration),
            ("pointer", Attribute),
            ("protected", Inert),
            ("pause", Inert),
        ],
        b'r' => &[
            ("return", Jump),
            ("real", Declaration),
            ("read", InputOutput),
            ("rewind", InputOutput),
            ("rank", Case),
            ("record/", Declaration),
        ],
        b's' => &[
            ("stop", Stop),
            ("save", Inert),
            ("selectcase", Select),
            ("selecttype", SelectType),
            ("selectrank", SelectType),
            ("submodule", Submodule),
            ("sequence", Inert),
            ("sync", Inert),
            ("static", Inert),
            ("structure/", TypeDefinition),
        ],
        b't' => &[
            ("type(", Declaration),
            ("typeis(", Case),
            ("type*", InputOutput),
            ("type", TypeDefinition),
            ("target", Attribute),
        ],
        b'u' => &[("use", Use), ("unlock(", Inert), ("union", Inert)],
        b'v' => &[("value", Attribute), ("volatile", Inert)],
        b'w' => &[("write", InputOutput), ("where", Masked), ("wait(", InputOutput)],
        _ => &[],
    }
}

/// The kind, and the length of the keyword. Procedure headers depend on their place, and are not told here.
pub fn classify(text: &str) -> (Kind, u8) {
    if is_assignment(text) {
        return (Assignment, 0);
    }
    if text == "end" {
        return (EndUnit, 3);
    }
    let found = keywords(Cursor(text).peek()).iter().find(|(keyword, _)| text.starts_with(keyword));
    found.map_or((Unreadable, 0), |&(keyword, kind)| (kind, keyword.trim_end_matches('(').len() as u8))
}

/// The length of the `name:` before a construct.
pub fn construct_name_length(text: &str) -> usize {
    let mut cursor = Cursor(text);
    let named = cursor.name().is_some() && cursor.eat(":") && cursor.peek() != b':';
    if named { text.len() - cursor.0.len() } else { 0 }
}

fn is_assignment(text: &str) -> bool {
    let mut cursor = Cursor(text);
    if cursor.name().is_none() {
        return false;
    }

    loop {
        let passed = match cursor.peek() {
            // Only the comma tells `do10i=1,5` from an assignment to `do10i`.
            b'=' => return !(text.starts_with("do") && cursor.holds(b',')),
            b'(' => cursor.group().is_some(),
            b'[' => cursor.enclosed("[").is_some(),
            b'%' | b'.' => !cursor.take(1).is_empty() && cursor.name().is_some(),
            _ => false,
        };
        if !passed {
            return false;
        }
    }
}
