//! Questions about an analysis: what a name is bound to, who uses it, and how each link stands.
//!
//! The [`index`] finds the mentions that objects record, a [`family`] is those of one thing, and its
//! [`occurrences`] are all the places where the text spells it.

mod callee;
mod completion;
mod cursor;
mod family;
mod following;
mod graph;
mod hazards;
mod index;
mod links;
mod mention;
mod occurrences;
mod outline;
mod rename;
mod scope;
mod search;
mod spelling;
mod symbols;
mod variables;
mod why;

pub(crate) use callee::{Callee, Interface};
pub use completion::{Candidate, CandidateKind, Completions};
pub use graph::{Edge, Graph, Node, NodeKind};
pub(crate) use index::Index;
pub use links::{LibraryInfo, LibraryUse, LinkVerdict, Standing};
pub use outline::{OutlineItem, TargetKind};
pub use scope::{Definer, Provider};
pub use search::FoundSymbol;
pub use symbols::{Provision, SymbolInfo};
pub use variables::{ValueSource, VariableInfo, VariableValue};
pub use why::{Explanation, LinkNeed};
