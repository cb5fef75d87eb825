//! Which statements can run. gfortran drops the others even at `-O0`, and their calls with them.

use forelink_model::Certainty;

use crate::fortran::names::symbols::Constant;

/// `None` where control never gets there.
pub type Reach = Option<Certainty>;

pub struct Flow {
    pub reach: Reach,
    blocks: Vec<Block>,
}

struct Block {
    entry: Reach,
    /// At the start of the current branch, and so at any label in it.
    branch: Reach,
    /// Of the branches still to come.
    rest: Reach,
    /// At the end of the earlier branches.
    exit: Reach,
    /// A jump has cut a branch short.
    cut: bool,
    /// The label that ends a `do`.
    label: u32,
    /// The scope to go back to.
    scope: usize,
    offloaded: bool,
}

impl Flow {
    pub fn new() -> Self {
        Self { reach: Some(Certainty::Certain), blocks: Vec::new() }
    }

    pub fn is_nested(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn is_offloaded(&self) -> bool {
        self.blocks.last().is_some_and(|block| block.offloaded)
    }

    pub fn open(&mut self, scope: usize, label: u32, offloaded: bool) {
        let (reach, offloaded) = (self.reach, offloaded || self.is_offloaded());
        self.blocks.push(Block {
            entry: reach,
            branch: reach,
            rest: reach,
            exit: None,
            cut: false,
            label,
            scope,
            offloaded,
        });
    }

    /// Starts a branch of the innermost block.
    pub fn branch(&mut self, condition: Constant) {
        let Some(block) = self.blocks.last_mut() else { return };
        let reach_if = |wanted| match condition {
            Constant::Logical(value) => (value == wanted).then_some(Certainty::Certain),
            Constant::No => Some(Certainty::Certain),
            _ => Some(Certainty::Maybe),
        };
        self.reach = block.rest.min(reach_if(true));
        block.branch = self.reach;
        block.rest = block.rest.min(reach_if(false));
    }

    pub fn end_branch(&mut self) {
        if let Some(block) = self.blocks.last_mut() {
            block.exit = block.exit.max(self.reach);
            block.cut |= self.reach != block.branch;
        }
    }

    /// A `case`, which any value of the selector may choose.
    pub fn next_case(&mut self) {
        self.end_branch();
        self.reach = self.blocks.last().map_or(self.reach, |block| block.branch);
    }

    pub fn end_if(&mut self) {
        self.end_branch();
        if let Some(block) = self.blocks.pop() {
            self.reach = if block.cut { block.exit.max(block.rest) } else { block.entry };
        }
    }

    /// Ends any other block, and gives the scope around it.
    pub fn close(&mut self) -> Option<usize> {
        let block = self.blocks.pop()?;
        self.reach = block.entry;
        Some(block.scope)
    }

    /// A jump may lead to any label.
    pub fn arrive(&mut self) {
        self.reach = self.blocks.last().map_or(Some(Certainty::Certain), |block| block.branch);
    }

    /// Ends the `do` loops that end at this label.
    pub fn close_labelled(&mut self, label: u32) {
        while self.blocks.last().is_some_and(|block| block.label == label) {
            self.close();
        }
    }
}
