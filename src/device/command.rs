//! Recorded work. A list owns all that it names, and can be run any number of times.
//!
//! Each command sees the whole effect of those before it, so there are no barriers. A pass starts from default state,
//! and leaves none behind.

use std::sync::Arc;

use super::{Bind, BufferSlice, ComputePipeline, Condition, Query, QueryCommand, RenderPass, Transfer};

#[derive(Clone, Debug, Default)]
pub struct CommandList {
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub enum Command {
    Transfer(Transfer),
    Render(Box<RenderPass>),
    Capture(Box<Capture>),
    Compute(Vec<ComputeCommand>),
    Query(QueryCommand),
}

pub const MAX_CAPTURE_BUFFERS: usize = 4;

/// Transform feedback: writes what the vertex shader gives for each primitive of some draws, and draws nothing.
#[derive(Clone, Debug)]
pub struct Capture {
    /// Only its commands count.
    pub draws: RenderPass,
    pub targets: CaptureTargets,
}

#[derive(Clone, Debug)]
pub struct CaptureTargets {
    pub buffers: [Option<BufferSlice>; MAX_CAPTURE_BUFFERS],
    /// A `u32` for each buffer: the offset of its next vertex.
    pub cursors: BufferSlice,
    /// Counts the primitives that were written, and those that there were.
    pub query: Option<Query>,
}

#[derive(Clone, Debug)]
pub enum ComputeCommand {
    SetPipeline(Arc<ComputePipeline>),
    Bind(Bind),
    Dispatch(Dispatch),
    /// Skips the rest of the pass unless this holds.
    Require(Condition),
}

#[derive(Clone, Debug)]
pub enum Dispatch {
    Direct { first: [u32; 3], count: [u32; 3] },
    Indirect { arguments: BufferSlice, most: u32 },
}

impl Dispatch {
    /// The most workgroups along one axis.
    pub const MAX_COUNT: u32 = 65535;

    /// The first workgroup and the number along each axis. Arguments that cannot be read, or pass `most`, run none.
    pub fn workgroups(&self) -> ([u32; 3], [u32; 3]) {
        match self {
            Self::Direct { first, count } => (*first, *count),
            Self::Indirect { arguments, most } => {
                let count = arguments.read::<[u32; 3]>(0).filter(|count| count.iter().all(|n| n <= most));
                ([0; 3], count.unwrap_or_default())
            }
        }
    }
}
