//! Surfaces and swapchains.

pub mod surface;
pub mod swapchain;

pub use {surface::Surface, swapchain::Swapchain};
