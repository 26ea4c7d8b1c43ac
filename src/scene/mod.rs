//! Plays shaders, meshes and passes on any `wgpu::Device`.
//!
//! [`Scene::load`] turns a [`Request`] into passes of draws, which needs no device and reports every mistake in the
//! files. A [`Player`] draws those passes for any [`Moment`].

mod camera;
mod cascade;
mod dialect;
mod error;
mod files;
pub mod gallery;
mod load;
mod mesh;
mod moment;
mod picture;
mod plan;
mod player;
mod program;
mod size;
mod stream;

pub use camera::Orbit;
pub use error::{Error, Unknown};
pub use files::{Files, Role};
pub use load::{Filling, Request};
pub use moment::{Keyboard, Moment, Mouse};
pub use plan::{Origin, Scene};
pub use player::{BLIT_LABEL, Canvas, Gpu, Player};

pub use crate::pipeline::texture::MAX_SIZE as MAX_SIDE;

/// How the name of every shader begins that the user did not write.
pub const BUILT_IN: &str = "the built-in ";

/// Runs `job` with the stack that naga and glslang need for source at the limits of nesting.
fn with_deep_stack<T: Send>(job: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    const STACK_BYTES: usize = 128 << 20;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        thread.map_err(Error::Thread)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
