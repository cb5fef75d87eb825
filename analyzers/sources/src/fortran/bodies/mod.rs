//! What the executable statements of a unit refer to.

pub mod calls;
pub mod directives;
pub mod execution;
pub mod expression;
pub mod flow;
pub mod handles;
pub mod intrinsic_calls;
pub mod intrinsics;
pub mod mismatch;
pub mod passings;
pub mod runtime;
pub mod value;
