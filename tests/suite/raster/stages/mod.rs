//! The stages and states beyond WebGPU's, against what Vulkan's specification says of them.

mod assembly;
mod fragments;
mod lines;
mod meshes;
mod resources;
mod rig;
mod scenes;
mod shaders;

pub use scenes::draw;
