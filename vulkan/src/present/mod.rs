//! Surfaces and swapchains.

pub mod surface;
pub mod swapchain;

pub use swapchain::Swapchain;
