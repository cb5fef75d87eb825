//! Questions about an analysis: what a name is bound to, who uses it, and how each link stands.

mod graph;
mod links;
mod mention;
mod scope;
mod symbols;
mod why;

pub use graph::{Edge, Graph, Node, NodeKind};
pub use links::{LibraryInfo, LibraryUse, LinkVerdict, Standing};
pub use scope::{Definer, Provider};
pub use symbols::{Provision, SymbolInfo};
pub use why::{Explanation, LinkNeed};
