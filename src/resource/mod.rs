//! What commands read and write: memory, textures, samplers, descriptors and queries.

mod binding;
mod condition;
mod memory;
mod query;
mod sampler;
mod texture;
mod view;

pub use binding::*;
pub use condition::*;
pub use memory::*;
pub use query::*;
pub use sampler::*;
pub use texture::*;
pub use view::*;
