//! Generates the code for a shader's image operations.

mod descriptor;
mod key;

pub use descriptor::{ImageDescriptor, LevelDescriptor, MAX_LEVELS, MAX_SIZE, SamplerDescriptor};
pub use key::{AddressMode, Filter, ImageKey, SamplerKey, Swizzle, ViewDimension};
