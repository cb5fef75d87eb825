//! The symbols and signatures that a file leaves in its object.

pub mod convention;
pub mod definitions;
pub mod output;
