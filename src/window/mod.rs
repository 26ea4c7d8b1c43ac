//! Shows textures in a window of the host program's, on X11 or Wayland.
//!
//! A [`Swapchain`]'s images lie in memory that the window's server shares, so presenting copies nothing on this side.

mod swapchain;
mod wayland;
mod x11;

use std::{fs::File, io, sync::Arc, time::Duration};

use raw_window_handle::{RawDisplayHandle, RawWindowHandle};

use crate::format::Format;
use crate::resource::LevelLayout;
pub use swapchain::{Acquired, Configuration, Swapchain, conversion};

/// The formats that nearly every window shows as they are. A swapchain converts any other.
pub const FORMATS: [Format; 2] = [Format::Bgra8UnormSrgb, Format::Bgra8Unorm];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The window or its server is gone, or is of a kind that cannot be drawn to.
    #[error("cannot draw to the window: {0}")]
    Lost(String),
    #[error("cannot share memory with the window's server: {0}")]
    Sharing(#[from] io::Error),
    #[error(transparent)]
    Device(#[from] crate::Error),
}

fn lost(cause: impl ToString) -> Error {
    Error::Lost(cause.to_string())
}

pub enum Window {
    /// Shows nothing.
    Headless,
    X11(Arc<x11::Window>),
    Wayland(wayland::Window),
}

impl Window {
    /// # Safety
    /// The handles must be valid, on any thread, while the window is used and until its swapchains are dropped.
    pub unsafe fn new(display: RawDisplayHandle, window: RawWindowHandle) -> Result<Self, Error> {
        if let (RawDisplayHandle::Wayland(display), RawWindowHandle::Wayland(window)) = (display, window) {
            // SAFETY: the caller's promise.
            return Ok(Self::Wayland(unsafe { wayland::Window::new(display.display, window.surface) }));
        }
        // SAFETY: the caller's promise.
        Ok(Self::X11(Arc::new(unsafe { x11::Window::new(display, window) }?)))
    }

    /// `None` where the swapchain decides the size.
    pub fn size(&self) -> Result<Option<[u32; 2]>, Error> {
        match self {
            Self::X11(window) => window.size().map(Some),
            Self::Headless | Self::Wayland(_) => Ok(None),
        }
    }

    /// Whether what is behind the window can show through it.
    pub fn has_alpha(&self) -> bool {
        match self {
            Self::X11(window) => window.has_alpha(),
            Self::Headless | Self::Wayland(_) => true,
        }
    }
}

/// A swapchain's link to its window's server. Images are numbered in the order in which they are shared.
trait Presenter: Send + Sync {
    /// How the server reads a pixel.
    fn format(&self) -> Format;

    /// Whether the server blends by alpha even if the swapchain is opaque.
    fn always_blends(&self) -> bool;

    /// Lets the server read the next image from the start of `file`.
    fn share(&mut self, file: File, layout: &LevelLayout) -> Result<(), Error>;

    /// The first of `candidates` that the server no longer reads, or `None` if there is none in time.
    fn acquire(&self, candidates: &[usize], timeout: Duration) -> Result<Option<Acquired>, Error>;

    /// `pixels` are the image's rows, for a server that could not share them.
    fn show(&self, index: usize, pixels: &[u8]) -> Result<(), Error>;
}
