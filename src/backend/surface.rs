//! A window as a wgpu surface. Presenting copies the picture, so one texture is the whole swap chain.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use wgpu::{hal, rwh, wgt};

use super::{Api, Device, Fence, Handle, convert, nothing_to_do};
use crate::device::{Texture, TextureShape};
use crate::window::Window;

pub struct Surface {
    /// `None` for a window that cannot be drawn to. Only wgpu-hal's own back ends can make an `InstanceError`, so such
    /// a surface exists, and no adapter supports it.
    window: Option<Mutex<Window>>,
    texture: Mutex<Option<Arc<Texture>>>,
}

impl Surface {
    /// # Safety
    /// As for [`Window::new`].
    pub unsafe fn new(display: rwh::RawDisplayHandle, window: rwh::RawWindowHandle) -> Self {
        // SAFETY: passed on to the caller.
        let window = unsafe { Window::new(display, window) };
        let window = window.inspect_err(|error| log::error!("cannot draw to the window: {error}"));
        Self { window: window.ok().map(Mutex::new), texture: Mutex::default() }
    }

    pub fn capabilities(&self) -> Option<hal::SurfaceCapabilities> {
        use wgt::{PresentMode::*, TextureUses as Uses};
        let formats = (Window::FORMATS.iter().filter_map(|format| format.to_wgpu()))
            .map(|format| wgt::SurfaceFormatCapabilities { format, color_spaces: wgt::SurfaceColorSpaces::SRGB });
        self.window.as_ref().map(|_| hal::SurfaceCapabilities {
            formats: formats.collect(),
            maximum_frame_latency: 1..=3,
            current_extent: None,
            usage: Uses::COLOR_TARGET | Uses::COPY_SRC | Uses::COPY_DST | Uses::RESOURCE | Uses::STORAGE_WRITE_ONLY,
            present_modes: vec![Fifo, FifoRelaxed, Immediate, Mailbox],
            composite_alpha_modes: vec![wgt::CompositeAlphaMode::Opaque],
        })
    }

    pub fn present(&self, texture: &Texture) -> Result<(), hal::SurfaceError> {
        let window = self.window.as_ref().ok_or(hal::SurfaceError::Lost)?;
        window.lock().present(texture).map_err(|error| {
            log::error!("cannot present: {error}");
            hal::SurfaceError::Lost
        })
    }
}

impl hal::Surface for Handle<Surface> {
    type A = Api;

    unsafe fn configure(&self, _: &Device, config: &hal::SurfaceConfiguration) -> Result<(), hal::SurfaceError> {
        let shape = TextureShape::flat(convert::format(config.format), config.extent.width, config.extent.height);
        *self.0.texture.lock() = Some(Texture::allocate(shape).map_err(hal::DeviceError::from)?);
        Ok(())
    }

    unsafe fn unconfigure(&self, _: &Device) {
        *self.0.texture.lock() = None;
    }

    unsafe fn acquire_texture(
        &self,
        _: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, hal::SurfaceError> {
        let texture = self.0.texture.lock().clone().ok_or(hal::SurfaceError::Outdated)?;
        Ok(hal::AcquiredSurfaceTexture { texture: Handle(texture), suboptimal: false })
    }

    nothing_to_do! {
        discard_texture(&Self, super::Texture);
    }
}
