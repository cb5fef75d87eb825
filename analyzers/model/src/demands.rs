//! What a source asks of its build before it can be compiled at all.

use crate::{Name, Span};

#[derive(Clone, Debug, Default, Hash)]
pub struct Demands {
    /// The Fortran modules that it writes, in lower case. A submodule is `parent@child`.
    pub modules_written: Vec<Mention>,
    /// The Fortran modules that it reads, apart from its own and those that every compiler has.
    pub modules_read: Vec<Mention>,
    /// The included files that were not read: absent ones, and those for which the catalog stood in.
    pub unread_includes: Vec<Include>,
    /// Its uses of what only some toolkits, MPIs, GPUs or standards have, as the toolchain's tables spell them.
    pub versioned: Vec<Mention>,
    /// What its lines ask of the Fortran compiler's flags.
    pub form_faults: Vec<FormFault>,
    /// Integers that it gives to `mpi_f08` in place of handles.
    pub integer_handles: Vec<IntegerHandle>,
}

/// A name in a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mention {
    pub name: Name,
    pub span: Span,
    /// As [`Definition::premise`](crate::Definition::premise).
    pub premise: Option<Name>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Include {
    pub file: Mention,
    pub form: IncludeForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncludeForm {
    Quoted,
    Angled,
    /// Fortran's own `include`, for which gfortran searches none of the system's folders.
    FortranLine,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct FormFault {
    pub kind: FormFaultKind,
    pub span: Span,
    pub premise: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FormFaultKind {
    /// The longest line of free form, whose code ends in this column, past 132.
    LongLine { columns: u32 },
    /// A statement of fixed form that is incomplete without what stands past the last column.
    CutStatement,
    /// The file is read as free form, and only makes sense as fixed form.
    IsFixed,
    /// The other way round.
    IsFree,
    /// A preprocessor directive, in a file that is not preprocessed.
    IdleDirective {
        /// A name that two branches of one conditional both declare, which the compiler then refuses.
        declared_twice: Option<Name>,
    },
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct IntegerHandle {
    /// The argument.
    pub argument: Mention,
    pub procedure: Name,
    /// The type that the procedure takes: `MPI_Comm`.
    pub handle: Name,
}
