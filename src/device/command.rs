//! Recorded work. A list owns all that it names, and can be run any number of times.
//!
//! Each command sees the whole effect of those before it, so there are no barriers. A pass starts from default state,
//! and leaves none behind.

use super::{ComputeCommand, QueryCommand, RenderPass, StructureCommand, Transfer};

#[derive(Clone, Debug, Default)]
pub struct CommandList {
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub enum Command {
    Transfer(Transfer),
    Render(Box<RenderPass>),
    Compute(Vec<ComputeCommand>),
    Query(QueryCommand),
    Structure(StructureCommand),
}
