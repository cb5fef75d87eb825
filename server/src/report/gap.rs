//! A gap in a report: on its own, or as the reason for a lowered finding.

use forelink_engine::gaps::MergedGap;
use forelink_model::{FilePath, Name};
use serde::Serialize;

use super::{Location, counted, listed};

#[derive(Serialize)]
pub(super) struct Gap {
    #[serde(flatten)]
    pub location: Location,
    /// What is unknown, then the remedy.
    pub message: String,
    pub kind: &'static str,
    pub subject: Name,
    pub remedy: Option<String>,
}

#[derive(Serialize)]
pub(super) struct ListedGap {
    #[serde(flatten)]
    pub gap: Gap,
    /// The outputs that it spoils.
    pub links: Vec<String>,
    /// How many more places have the same cause.
    pub other_places: usize,
}

impl Gap {
    pub fn new(gap: &forelink_model::Gap, location: Location) -> Self {
        let remedy = gap.remedy.clone();
        Self { location, message: gap.to_string(), kind: gap.kind.name(), subject: gap.subject, remedy }
    }

    pub fn as_reason(&self) -> String {
        lowered_by(self.kind, &self.message)
    }
}

/// Why a finding is less severe than it might be, with what would settle it.
pub fn lowered_by(kind: &str, message: &str) -> String {
    format!("unsure[{kind}]: {message}")
}

impl ListedGap {
    pub fn new(merged: &MergedGap, location: Location, working_folder: FilePath) -> Self {
        Self {
            gap: Gap::new(merged, location),
            links: merged.links.iter().map(|output| output.relative_to(working_folder)).collect(),
            other_places: merged.other_places.len(),
        }
    }

    /// The message with its extent, for formats that have one line for it.
    pub fn headline(&self) -> String {
        let mut extent = Vec::new();
        if self.other_places > 0 {
            extent.push(format!("also at {}", counted(self.other_places, "other place", "other places")));
        }
        if !self.links.is_empty() {
            extent.push(format!("affects {}", listed(&self.links)));
        }

        if extent.is_empty() {
            return self.gap.message.clone();
        }
        format!("{} ({})", self.gap.message, extent.join("; "))
    }
}
