//! Surfaces. The loader makes them, and each handle points to one of its `VkIcdSurface*` structures.

use std::{ffi::c_void, num::NonZeroU32, ptr::NonNull};

use ash::vk;
use nagapipe::device::{Window, x11_connection};
use nagapipe::pipeline::texture::MAX_SIZE;
use nagapipe::wgpu::rwh::{self, RawDisplayHandle, RawWindowHandle};
use x11rb::{protocol::xproto::ConnectionExt, xcb_ffi::XCBConnection};

use crate::ffi::{self, Result, fill_chain};

const LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;

/// How all of the loader's structures start. That of a headless surface ends after `platform`.
#[repr(C)]
#[derive(Clone, Copy)]
struct LoaderSurface<Window> {
    platform: u32,
    display: Option<NonNull<c_void>>,
    window: Window,
}

pub struct Surface {
    /// `None` for a headless surface.
    handles: Option<(RawDisplayHandle, RawWindowHandle)>,
    x11: Option<(XCBConnection, u32)>,
}

// SAFETY: XCB and libwayland let any thread use a connection, and an Xlib display is used only through XCB.
unsafe impl Send for Surface {}

impl Surface {
    pub fn new(handle: vk::SurfaceKHR) -> Result<Self> {
        // The values of `VkIcdWsiPlatform`.
        const WAYLAND: u32 = 1;
        const XCB: u32 = 3;
        const XLIB: u32 = 4;
        const HEADLESS: u32 = 9;
        let address = vk::Handle::as_raw(handle) as *const c_void;
        let (display, window, x11_window) = match ffi::read(address, 0) {
            WAYLAND => {
                let LoaderSurface { display, window, .. } = ffi::read(address, 0);
                let window = rwh::WaylandWindowHandle::new(NonNull::new(window).ok_or(LOST)?);
                (rwh::WaylandDisplayHandle::new(display.ok_or(LOST)?).into(), window.into(), None)
            }
            XCB => {
                let LoaderSurface { display, window, .. } = ffi::read(address, 0);
                let handle = rwh::XcbWindowHandle::new(NonZeroU32::new(window).ok_or(LOST)?);
                (rwh::XcbDisplayHandle::new(display, 0).into(), handle.into(), Some(window))
            }
            XLIB => {
                let LoaderSurface { display, window, .. } = ffi::read(address, 0);
                (
                    rwh::XlibDisplayHandle::new(display, 0).into(),
                    rwh::XlibWindowHandle::new(window).into(),
                    Some(window as u32),
                )
            }
            HEADLESS => return Ok(Self { handles: None, x11: None }),
            _ => return Err(LOST),
        };
        // SAFETY: the program keeps the display open as long as the surface and its swapchains.
        let x11 = unsafe { x11_connection(display) }.zip(x11_window);
        Ok(Self { handles: Some((display, window)), x11 })
    }

    /// `None` where the swapchain decides.
    pub fn size(&self) -> Result<Option<vk::Extent2D>> {
        let Some((connection, window)) = &self.x11 else { return Ok(None) };
        let geometry = connection.get_geometry(*window).ok().and_then(|request| request.reply().ok()).ok_or(LOST)?;
        Ok(Some(vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() }))
    }

    pub fn open(&self) -> Result<Option<Window>> {
        // SAFETY: the program destroys a swapchain before its surface and window.
        let window = self.handles.map(|(display, window)| unsafe { Window::new(display, window) });
        window.transpose().map_err(|error| {
            log::error!("cannot draw to the window: {error}");
            LOST
        })
    }
}

pub fn supported(_: vk::PhysicalDevice, _family: u32, _: vk::SurfaceKHR, out: &mut vk::Bool32) -> Result {
    *out = vk::TRUE;
    Ok(())
}

pub fn x11_supported<Display, Visual>(_: vk::PhysicalDevice, _family: u32, _: Display, _: Visual) -> bool {
    true
}

pub fn wayland_supported(_: vk::PhysicalDevice, _family: u32, _: *mut vk::wl_display) -> bool {
    true
}

pub fn capabilities(_: vk::PhysicalDevice, surface: vk::SurfaceKHR, out: &mut vk::SurfaceCapabilitiesKHR) -> Result {
    use vk::ImageUsageFlags as Usage;
    let size = Surface::new(surface)?.size()?;
    let size_or = |side| size.unwrap_or(vk::Extent2D { width: side, height: side });
    let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    *out = vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: 0,
        current_extent: size_or(u32::MAX),
        min_image_extent: size_or(1),
        max_image_extent: size_or(MAX_SIZE),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
        supported_usage_flags: transfer
            | Usage::COLOR_ATTACHMENT
            | Usage::INPUT_ATTACHMENT
            | Usage::SAMPLED
            | Usage::STORAGE,
    };
    Ok(())
}

pub fn capabilities2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> Result {
    fill_chain!(out.p_next; SurfaceProtectedCapabilitiesKHR {});
    capabilities(device, info.surface, &mut out.surface_capabilities)
}

fn surface_formats() -> [vk::SurfaceFormatKHR; 2] {
    let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
    Window::FORMATS.map(|format| vk::SurfaceFormatKHR { format: vk::Format::from_raw(format.to_vulkan()), color_space })
}

pub fn formats(_: vk::PhysicalDevice, _: vk::SurfaceKHR, count: &mut u32, out: *mut vk::SurfaceFormatKHR) -> Result {
    ffi::enumerate(&surface_formats(), count, out)
}

pub fn formats2(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> Result {
    ffi::enumerate_with(&surface_formats(), count, out, |out, format| out.surface_format = *format)
}

/// They are all the same: a picture is shown as soon as it is drawn.
pub fn modes(_: vk::PhysicalDevice, _: vk::SurfaceKHR, count: &mut u32, out: *mut vk::PresentModeKHR) -> Result {
    use vk::PresentModeKHR as Mode;
    ffi::enumerate(&[Mode::IMMEDIATE, Mode::MAILBOX, Mode::FIFO, Mode::FIFO_RELAXED], count, out)
}

pub fn rectangles(_: vk::PhysicalDevice, surface: vk::SurfaceKHR, count: &mut u32, out: *mut vk::Rect2D) -> Result {
    let extent = Surface::new(surface)?.size()?.unwrap_or(vk::Extent2D { width: u32::MAX, height: u32::MAX });
    ffi::enumerate(&[extent.into()], count, out)
}

pub fn group_capabilities(_: vk::Device, out: &mut vk::DeviceGroupPresentCapabilitiesKHR) -> Result {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub fn group_modes(_: vk::Device, _: vk::SurfaceKHR, out: &mut vk::DeviceGroupPresentModeFlagsKHR) -> Result {
    *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}
