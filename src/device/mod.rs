//! Resources, command lists and their execution, in no API's types. The wgpu back end and the Vulkan driver only
//! translate to this.

mod binding;
mod command;
mod error;
pub mod limits;
mod memory;
mod pass;
mod pipeline;
mod query;
mod sampler;
mod texture;
mod transfer;
mod view;
mod window;

pub use binding::*;
pub use command::*;
pub use error::*;
pub use memory::*;
pub use pass::*;
pub use pipeline::*;
pub use query::*;
pub use sampler::*;
pub use texture::*;
pub use transfer::*;
pub use view::*;
pub use window::*;

use crate::Settings;

#[derive(Debug)]
pub struct Device {}

impl Device {
    pub fn new(_settings: &Settings) -> Result<Self, Error> {
        Ok(Self {})
    }

    /// The code generator that these settings choose, as in `LLVM 19.1.7, 256 bits`.
    pub fn describe(settings: &Settings) -> String {
        let (major, minor, patch) = inkwell::support::get_llvm_version();
        format!("LLVM {major}.{minor}.{patch}, {} bits", settings.vector_width)
    }

    /// Runs a list to its end, on the calling thread and the pool.
    pub fn execute(&self, list: &CommandList) -> Result<(), Error> {
        match list.commands.is_empty() {
            true => Ok(()),
            false => Err(Error::Unsupported("execution is not implemented".into())),
        }
    }
}
