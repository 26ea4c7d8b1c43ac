//! Formats, sampling and transfers: below wgpu against scalar models, and through it against lavapipe.

mod formats;
pub mod lab;
mod model;
pub mod peer;
mod sampling;
mod transfers;
mod video;
