//! A fast software GPU.

#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod pipeline;
pub mod settings;
#[doc(hidden)]
pub mod shader;

pub use settings::Settings;
pub use wgpu;
