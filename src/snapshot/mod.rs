//! Golden pictures for `cargo test`, with the rules of `nagapipe diff` and `nagapipe test`.
//!
//! ```no_run
//! # use nagapipe::wgpu;
//! # fn draw() -> (wgpu::Device, wgpu::Queue, wgpu::Texture) { unimplemented!() }
//! let (device, queue, texture) = draw();
//! let image = nagapipe::snapshot::read_texture(&device, &queue, &texture).unwrap();
//! nagapipe::snapshot::assert_image("sunset", &image);
//! ```
//!
//! That compares the picture with `tests/snapshots/sunset.png`, exactly. A failure leaves `sunset.new.png` and
//! `sunset.diff.png` beside it, and `UPDATE_SNAPSHOTS=true` accepts the new picture. [`Snapshots`] chooses another
//! folder, or a [`Tolerance`].

mod compare;
mod exr;
#[doc(hidden)]
pub mod file;
mod folder;
mod read_back;

pub use compare::{Comparison, MaxPixels, Tolerance};
pub use folder::{Outcome, SnapshotFiles, Snapshots, Update};
pub use image;
pub use read_back::read_texture;

use image::DynamicImage;
use std::path::PathBuf;

/// Why pictures could not be compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, damaged or not a still picture.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file could not be written, and is as it was.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system or the encoder said.
        cause: String,
    },
    /// `UPDATE_SNAPSHOTS` has a value that makes no sense.
    #[error("UPDATE_SNAPSHOTS: `{0}` is not valid: use one of true, 1, force, false, 0")]
    Variable(String),
    /// A texture could not be read back.
    #[error("cannot read the texture: {0}")]
    Texture(String),
}

/// Checks that `image` is exactly the snapshot `tests/snapshots/NAME.png`, or `NAME.exr` if it holds floats.
///
/// # Panics
/// If it differs, or the snapshot is missing, unless `UPDATE_SNAPSHOTS` is set.
#[track_caller]
pub fn assert_image(name: impl AsRef<str>, image: &(impl Clone + Into<DynamicImage>)) {
    match Snapshots::from_env() {
        Ok(snapshots) => snapshots.assert_image(name, image),
        Err(error) => panic!("{error}"),
    }
}
