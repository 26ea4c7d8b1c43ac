//! A compute pass's pipelines and commands.

use std::{fmt, sync::Arc};

use crate::Error;
use crate::pipeline::compute;
use crate::resource::{Bind, BufferSlice, Condition, Query};
use crate::runtime::{Program, Runtime, ShaderSource};
use crate::shader::{Interface, Stage};

pub struct ComputePipeline {
    pub(super) program: Program<compute::ComputeArgs>,
}

impl ComputePipeline {
    /// Checks the shader. It is compiled from [`Self::compile_ahead`] on, or when it is first submitted: some programs
    /// give every device pipelines that they never use.
    pub fn new(runtime: &Runtime, source: &ShaderSource) -> Result<Arc<Self>, Error> {
        let shader = runtime.compiler.parse(source, Stage::Compute)?;
        Ok(Arc::new(Self {
            program: Program::new(runtime, source.name, Stage::Compute, shader.into(), compute::routine),
        }))
    }

    pub fn interface(&self) -> &Interface {
        self.program.interface()
    }

    pub fn compile_ahead(&self, runtime: &Runtime) {
        self.program.compile_ahead(runtime);
    }
}

impl fmt::Debug for ComputePipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ComputePipeline").field(&self.program.name).finish()
    }
}

#[derive(Clone, Debug)]
pub enum ComputeCommand {
    SetPipeline(Arc<ComputePipeline>),
    Bind(Bind),
    Dispatch(Dispatch),
    /// Adds the invocations of the dispatches that follow to a query for statistics.
    Count(Option<Query>),
    /// Skips the rest of the pass unless this holds.
    Require(Condition),
}

#[derive(Clone, Debug)]
pub enum Dispatch {
    Direct { first: [u32; 3], count: [u32; 3] },
    Indirect { arguments: BufferSlice, most: u32 },
}

impl Dispatch {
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
