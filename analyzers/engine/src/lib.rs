//! The one entry point: discovery, settings, caches and proved fixes.
//!
//! A [`Workspace`] turns files into an [`Analysis`]. Each analysis is made from the one before it and
//! redoes only what read a changed file, so one path serves a cold check, a keystroke and a trial fix.

mod analysis;
pub mod baseline;
mod check;
mod control;
mod diagnostic;
mod fixing;
mod inventory;
pub mod manual;
pub mod navigate;
mod options;
pub mod settings;
mod setup;
mod site;
pub mod suppression;
mod workspace;

pub use analysis::{Analysis, Summary};
pub use check::{CheckedBuild, Verdict};
pub use control::{Control, Phase, set_jobs};
pub use diagnostic::Diagnostic;
pub use fixing::{FileChange, Fix, Repair, Safety};
pub use forelink_rules::abi::bind_c_interface;
pub use forelink_rules::all as rules;
pub use options::{Options, process_environment};
pub use workspace::{BUILD_FILES, Error, Workspace};
