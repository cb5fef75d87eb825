//! What the names of a unit stand for.

pub mod declarations;
pub mod derived;
pub mod imports;
pub mod kinds;
pub mod libraries;
pub mod procedures;
pub mod scope;
pub mod symbols;
