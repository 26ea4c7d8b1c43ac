//! What commands read and write: memory, textures, samplers, descriptors and queries.

mod bind_group;
mod binding;
mod blank;
mod condition;
mod decoded;
mod descriptor;
mod indices;
mod memory;
mod query;
mod sampler;
mod texture;
mod view;

pub use bind_group::*;
pub use binding::*;
pub use blank::*;
pub use condition::*;
pub(crate) use decoded::BlockBox;
pub use descriptor::*;
pub use indices::*;
pub use memory::*;
pub use query::*;
pub use sampler::*;
pub use texture::*;
pub use view::*;
