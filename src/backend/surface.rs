//! A window as a wgpu surface.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use wgpu::{hal, rwh, wgt};

use super::planes::{Planes, SHADER_STORES};
use super::{Api, Device, Fence, Handle, convert, nothing_to_do};
use crate::device::{self, Texture};
use crate::window::{self, Configuration, Swapchain, Window};

pub struct Surface {
    swapchain: Mutex<Option<Swapchain>>,
    /// `None` for a window that cannot be drawn to. Only wgpu-hal's own back ends can make an `InstanceError`, so such
    /// a surface exists, and no adapter supports it.
    window: Option<Window>,
}

impl Surface {
    /// # Safety
    /// As for [`Window::new`].
    pub unsafe fn new(display: rwh::RawDisplayHandle, window: rwh::RawWindowHandle) -> Self {
        // SAFETY: passed on to the caller.
        let window = unsafe { Window::new(display, window) };
        Self { window: window.inspect_err(|error| log::error!("{error}")).ok(), swapchain: Mutex::default() }
    }

    pub fn capabilities(&self) -> Option<hal::SurfaceCapabilities> {
        use wgt::{CompositeAlphaMode::*, PresentMode::*, TextureUses as Uses};
        let formats = (window::FORMATS.iter().filter_map(|format| format.to_wgpu()))
            .map(|format| wgt::SurfaceFormatCapabilities { format, color_spaces: wgt::SurfaceColorSpaces::SRGB });
        self.window.as_ref().map(|window| hal::SurfaceCapabilities {
            formats: formats.collect(),
            maximum_frame_latency: 1..=3,
            current_extent: None,
            usage: Uses::COLOR_TARGET | Uses::COPY_SRC | Uses::COPY_DST | Uses::RESOURCE | Uses::STORAGE_WRITE_ONLY,
            present_modes: vec![Fifo, FifoRelaxed, Immediate, Mailbox],
            composite_alpha_modes: if window.has_alpha() { vec![Opaque, PreMultiplied] } else { vec![Opaque] },
        })
    }

    /// Shows an acquired texture. `finish` runs the list that converts it, if there is one, and waits for all drawing.
    pub fn present(
        &self,
        texture: &Arc<Texture>,
        finish: impl FnOnce(Option<&Arc<device::CommandList>>) -> Result<(), hal::DeviceError>,
    ) -> Result<(), hal::SurfaceError> {
        let swapchain = self.swapchain.lock();
        let swapchain = swapchain.as_ref().ok_or(hal::SurfaceError::Outdated)?;
        let index =
            swapchain.textures().position(|own| Arc::ptr_eq(own, texture)).ok_or(hal::SurfaceError::Outdated)?;
        finish(swapchain.conversion(index))?;
        Ok(swapchain.show(index)?)
    }
}

impl From<window::Error> for hal::SurfaceError {
    fn from(error: window::Error) -> Self {
        match error {
            window::Error::Device(error) => hal::DeviceError::from(error).into(),
            window::Error::Lost(_) | window::Error::Sharing(_) => {
                log::error!("{error}");
                Self::Lost
            }
        }
    }
}

impl hal::Surface for Handle<Surface> {
    type A = Api;

    unsafe fn configure(&self, _: &Device, config: &hal::SurfaceConfiguration) -> Result<(), hal::SurfaceError> {
        let configuration = Configuration {
            format: convert::format(config.format),
            size: [config.extent.width, config.extent.height],
            images: 1,
            translucent: config.composite_alpha_mode == wgt::CompositeAlphaMode::PreMultiplied,
            paced: matches!(config.present_mode, wgt::PresentMode::Fifo | wgt::PresentMode::FifoRelaxed),
            is_storage: config.usage.intersects(SHADER_STORES),
        };
        let window = self.0.window.as_ref().ok_or(hal::SurfaceError::Lost)?;
        *self.0.swapchain.lock() = Some(Swapchain::new(window, &configuration)?);
        Ok(())
    }

    unsafe fn unconfigure(&self, _: &Device) {
        *self.0.swapchain.lock() = None;
    }

    unsafe fn acquire_texture(
        &self,
        timeout: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, hal::SurfaceError> {
        let swapchain = self.0.swapchain.lock();
        let swapchain = swapchain.as_ref().ok_or(hal::SurfaceError::Outdated)?;
        // wgpu holds one texture at a time, and has handed the last one back.
        let acquired = swapchain.acquire(|_| true, timeout.unwrap_or(Duration::MAX))?;
        let acquired = acquired.ok_or(hal::SurfaceError::Timeout)?;
        let texture = Handle(Planes::single(swapchain.texture(acquired.index).clone()));
        // The program hears of a resize from its window, and many skip a frame that is suboptimal.
        Ok(hal::AcquiredSurfaceTexture { texture, suboptimal: false })
    }

    nothing_to_do! {
        discard_texture(&Self, super::Texture);
    }
}
