//! The programs that turn one text into another in a pipeline.

pub mod awk;
pub mod filters;
pub mod regexes;
pub mod sed;
