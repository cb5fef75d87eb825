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
pub mod gaps;
pub mod inspect;
mod interface;
mod inventory;
pub mod log;
pub mod manual;
mod memory;
pub mod navigate;
mod options;
mod panics;
pub mod settings;
mod setup;
mod site;
mod summary;
pub mod suppression;
pub mod upkeep;
mod workspace;
mod written;

pub use analysis::Analysis;
pub use check::{CheckedBuild, Verdict};
pub use control::{Control, Phase, set_jobs};
pub use diagnostic::Diagnostic;
pub use fixing::{Effort, FileChange, Fix, Offer, Repair, Safety, SaveError, replace_file, save_all};
pub use forelink_buildfiles::BuildSystem;
pub use interface::InterfaceAction;
pub use options::{Options, process_environment};
pub use summary::Summary;
pub use workspace::{Error, Workspace};

/// Every rule: those on the build, then those on forelink's own settings.
pub fn rules() -> impl Iterator<Item = &'static forelink_model::Rule> {
    forelink_rules::all().chain(upkeep::RULES.iter().copied())
}
