//! Resources, command lists and their execution, in no API's types. The wgpu back end and the Vulkan driver only
//! translate to this.

mod binding;
mod command;
mod compile;
mod error;
mod execute;
mod exit;
mod float_mode;
pub mod limits;
mod memory;
mod pass;
mod pipeline;
mod pool;
mod program;
mod query;
mod sampler;
mod texture;
mod transfer;
mod view;
mod watchdog;
mod window;

pub use binding::*;
pub use command::*;
pub use error::*;
pub use exit::exit_spares_llvm;
pub use memory::*;
pub use pass::*;
pub use pipeline::*;
pub use query::*;
pub use sampler::*;
pub use texture::*;
pub use transfer::*;
pub use view::*;
pub use window::*;

pub(crate) use {compile::Compiled, pool::Worker, program::Program, program::ZEROS};

use crate::{Settings, jit, raster};

/// Compiles shaders and runs command lists. Its threads start when they are first needed.
pub struct Device {
    pub(crate) settings: Settings,
    pub(crate) compiler: compile::Compiler,
    pub(crate) pool: pool::Pool,
    pub(crate) raster: raster::Shared,
}

impl Device {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            settings: settings.clone(),
            compiler: compile::Compiler::new(settings)?,
            pool: pool::Pool::new(settings),
            raster: raster::Shared::default(),
        })
    }

    /// The code generator that these settings choose, as in `LLVM 19.1.7, 256 bits`.
    pub fn describe(settings: &Settings) -> String {
        format!("LLVM {}, {} bits", jit::llvm_version(), settings.vector_width)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Device").field(&self.settings).finish()
    }
}
