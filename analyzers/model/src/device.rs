//! The device side of an object.

use crate::{Certainty, Name, Span, Symbol};

#[derive(Clone, Debug, Default, Hash)]
pub struct DeviceCode {
    /// The device functions, kernels and variables that a device link could see, local ones too.
    pub definitions: Vec<DeviceDefinition>,
    /// What device code needs from outside its translation unit.
    pub needs: Vec<DeviceNeed>,
    /// Host launches of kernel templates that this unit does not define.
    pub foreign_template_launches: Vec<(Symbol, Span)>,
    /// The first OpenACC, OpenMP target or CUDA Fortran construct that puts code on the GPU.
    pub offload: Option<Span>,
}

#[derive(Clone, Debug, Hash)]
pub struct DeviceDefinition {
    pub symbol: Symbol,
    pub span: Span,
    pub kind: DeviceEntity,
    pub binding: crate::Binding,
    /// As [`Definition::premise`](crate::Definition::premise).
    pub premise: Option<Name>,
    /// What it needs in turn, as indices into [`DeviceCode::needs`]. They come alive when another unit calls it.
    pub needs: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceEntity {
    Function,
    Kernel,
    Variable,
}

#[derive(Clone, Debug, Hash)]
pub struct DeviceNeed {
    pub symbol: Symbol,
    pub written: Name,
    /// The call or use.
    pub span: Span,
    pub kind: DeviceNeedKind,
    /// `None` in code that this unit alone would drop, under its flags.
    pub live: Option<Certainty>,
    /// As [`Definition::premise`](crate::Definition::premise).
    pub premise: Option<Name>,
    /// The kernel, then each function on the way to the use, each at its name's place in its caller.
    pub path: Vec<(Name, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceNeedKind {
    Call,
    /// A function's address, or a virtual method of a class that device code constructs.
    Address,
    /// An `extern` variable that is not defined here. Without RDC it becomes a private, zeroed copy.
    Variable,
    /// An `extern` array without a size.
    UnsizedArray,
    /// An `extern` declaration of a variable that the unit also defines, which only RDC accepts.
    RedeclaredVariable,
    /// An `inline __device__` variable with external linkage, which only RDC accepts.
    InlineVariable,
    /// `<<<>>>` in device code, which needs RDC even where it is dead.
    Launch,
    /// A call into the device runtime.
    Runtime,
    /// A runtime call such as `cudaMalloc`, which without RDC compiles to a stub that returns an error.
    StubbedRuntime,
}
