//! A device: it runs command lists, in no API's types. The front doors only translate to the names of this module.

mod command;
mod execute;
mod footprint;
mod polls;
mod queue;
mod schedule;
mod spans;

pub use crate::acceleration::*;
pub use crate::compute::{ComputeCommand, ComputePipeline, Dispatch};
pub use crate::error::Error;
pub use crate::raster::*;
pub use crate::resource::*;
pub use crate::runtime::{BufferAddress, ShaderSource, exit_spares_llvm};
pub use crate::transfer::{BufferRows, HostRows, TextureRegion, Transfer};
pub use command::*;
pub use polls::Polls;
pub use queue::{Counter, Queue, Step};

use std::sync::Arc;

use crate::pipeline::state::RenderState;
use crate::raster::Rasterizer;
use crate::runtime::{Runtime, observer::Observer};
use crate::shader::Stage;
use crate::{Settings, jit};

/// Compiles shaders and runs command lists.
pub struct Device {
    runtime: Arc<Runtime>,
    rasterizer: Rasterizer,
}

impl Device {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::observed(settings, None)
    }

    pub fn observed(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        let runtime = Arc::new(Runtime::new(settings, observer)?);
        Ok(Self { rasterizer: Rasterizer::new(runtime.clone()), runtime })
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Says that the program looks set to draw. What nearly every draw needs then compiles while it loads its data.
    pub fn expect_draws(&self) {
        self.rasterizer.expect_draws();
    }

    /// Checks one shader of a [`RenderProgram`].
    pub fn shader(&self, source: &ShaderSource, stage: Stage) -> Result<Arc<StageShader>, Error> {
        StageShader::new(&self.runtime, source, stage)
    }

    /// The first call for a state checks it, and starts compiling all that does not depend on what a draw binds. Later
    /// ones only look the pipeline up.
    pub fn render_pipeline(&self, program: &RenderProgram, state: &RenderState) -> Result<Arc<RenderPipeline>, Error> {
        self.rasterizer.pipeline(program, state)
    }

    pub fn compute_pipeline(&self, source: &ShaderSource) -> Result<Arc<ComputePipeline>, Error> {
        ComputePipeline::new(&self.runtime, source)
    }

    pub fn buffer_address(&self, buffer: BufferSlice) -> Result<BufferAddress, Error> {
        BufferAddress::new(&self.runtime, buffer)
    }

    /// Drops what [`BindGroup::write`] has replaced, once no shader can be reading it.
    pub fn retire(&self, resources: Vec<Resource>) {
        if !resources.is_empty() {
            self.runtime.retired.after_running_commands(move || drop(resources));
        }
    }

    /// The code generator that these settings choose, as in `LLVM 19.1.7, 256 bits`.
    pub fn describe(settings: &Settings) -> String {
        format!("LLVM {}, {} bits", jit::llvm_version(), settings.vector_width)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Device").field(&self.runtime.settings).finish()
    }
}
