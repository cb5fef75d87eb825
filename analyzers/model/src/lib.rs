//! The types that every stage of forelink shares, and the file system that they all read through.

pub mod command;
pub mod condition;
pub mod demands;
pub mod device;
mod disk;
pub mod driver;
pub mod edit;
pub mod files;
pub mod finding;
pub mod gap;
pub mod loading;
pub mod modes;
pub mod names;
pub mod object;
pub mod objects;
pub mod obstacle;
pub mod order;
pub mod passing;
pub mod path;
pub mod plan;
pub mod reader;
pub mod request;
pub mod signature;
pub mod source_config;
mod source_form;
pub mod span;
pub mod step;
pub mod text;
pub mod word;

pub use command::*;
pub use condition::*;
pub use demands::*;
pub use device::*;
pub use driver::*;
pub use edit::*;
pub use files::*;
pub use finding::*;
pub use gap::*;
pub use loading::*;
pub use modes::*;
pub use object::*;
pub use objects::*;
pub use obstacle::*;
pub use order::*;
pub use passing::*;
pub use path::*;
pub use plan::*;
pub use reader::*;
pub use request::*;
pub use signature::*;
pub use source_config::*;
pub use span::*;
pub use step::*;
pub use text::*;
pub use word::*;

/// An interned string: cheap to copy, compare and hash, and ordered by its text.
/// It is never freed, so it suits identifiers and flags, not whole lines or messages.
pub type Name = ustr::Ustr;
