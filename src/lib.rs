//! A fast software GPU that draws the same bytes on every machine.
//!
//! ```
//! let instance = nagapipe::instance(); // everything after this line is plain wgpu
//! ```

mod backend;
#[doc(hidden)]
pub mod cache;
mod compute;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod format;
#[cfg(feature = "command")]
#[doc(hidden)]
pub mod glsl;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod jit;
#[doc(hidden)]
pub mod observer;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod probe;
mod raster;
#[cfg(feature = "command")]
#[doc(hidden)]
pub mod scene;
pub mod settings;
#[doc(hidden)]
pub mod shader;
#[cfg(feature = "snapshot")]
pub mod snapshot;

pub use settings::Settings;
pub use wgpu;

/// A wgpu instance whose only adapter is nagapipe, with the settings of the `NAGAPIPE_*` variables.
///
/// # Panics
/// If a variable has a value that makes no sense. To handle that, pass [`Settings::from_env`] to [`instance_with`].
pub fn instance() -> wgpu::Instance {
    instance_with(Settings::from_env().unwrap_or_else(|error| panic!("{error}")))
}

/// A wgpu instance whose only adapter is nagapipe. It reads no variables, and shares nothing with other instances.
pub fn instance_with(settings: Settings) -> wgpu::Instance {
    backend::instance(settings)
}
