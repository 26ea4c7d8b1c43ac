//! A fast software GPU that draws the same bytes on every machine.
//!
//! ```
//! let instance = nagapipe::instance(); // everything after this line is plain wgpu
//! ```

mod acceleration;
mod address;
#[cfg(feature = "wgpu")]
mod backend;
mod cache;
mod compute;
mod device;
mod error;
mod float_mode;
mod format;
#[cfg(feature = "command")]
mod glsl;
mod ir;
mod jit;
mod limits;
mod pipeline;
mod probe;
mod raster;
mod ray;
mod resource;
mod runtime;
#[cfg(feature = "command")]
mod scene;
pub mod settings;
mod shader;
#[cfg(feature = "snapshot")]
pub mod snapshot;
mod transfer;
mod window;

/// What the Vulkan driver, the command and the tests use. Any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! expose {
        ($($module:ident),*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }

    expose!(cache, device, format, ir, jit, limits, pipeline, probe, shader, window);
    #[cfg(feature = "command")]
    expose!(glsl, scene);

    #[cfg(feature = "wgpu")]
    pub use crate::backend::instance as observed_instance;
    pub use crate::runtime::observer;
}

use error::Error;
pub use settings::Settings;
#[cfg(feature = "wgpu")]
pub use wgpu;

/// A wgpu instance whose only adapter is nagapipe, with the settings of the `NAGAPIPE_*` variables, and the flags of
/// [wgpu's own](wgpu::InstanceFlags::with_env).
///
/// # Panics
/// If a variable has a value that makes no sense. To handle that, pass [`Settings::from_env`] to [`instance_with`].
#[cfg(feature = "wgpu")]
pub fn instance() -> wgpu::Instance {
    let settings = Settings::from_env().unwrap_or_else(|error| panic!("{error}"));
    backend::instance_with_flags(settings, None, backend::default_flags().with_env())
}

/// A wgpu instance whose only adapter is nagapipe. It reads no variables, and shares nothing with other instances.
#[cfg(feature = "wgpu")]
pub fn instance_with(settings: Settings) -> wgpu::Instance {
    backend::instance(settings, None)
}
