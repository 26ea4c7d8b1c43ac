//! A fast software GPU.

pub use wgpu;
