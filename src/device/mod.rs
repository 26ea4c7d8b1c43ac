//! Resources, command lists and their execution, in no API's types. The wgpu back end and the Vulkan driver only
//! translate to this.

mod binding;
mod command;
mod error;
mod memory;
mod pass;
mod pipeline;
mod query;
mod sampler;
mod texture;
mod transfer;
mod view;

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
