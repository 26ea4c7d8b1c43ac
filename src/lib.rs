//! A fast software GPU.

#[doc(hidden)]
pub mod format;

pub use wgpu;
