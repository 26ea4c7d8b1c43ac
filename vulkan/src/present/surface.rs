//! Surfaces: a program's window, and what it can show.

use std::{num::NonZeroU32, ptr::NonNull};

use ash::vk;
use nagapipe::internal::pipeline::texture::MAX_SIZE;
use nagapipe::internal::window::{self, Window};
use raw_window_handle::{self as rwh, RawDisplayHandle, RawWindowHandle};

use crate::ffi::{self, Allocator, Result, fill_chain};
use crate::object::{Handle, Object};

/// One that cannot be drawn to still exists, since its creation may only fail for lack of memory.
pub struct Surface(Result<Window>);

const LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;

/// Logs the cause, for which Vulkan has no room.
pub fn failure(error: window::Error) -> vk::Result {
    let status = match error {
        window::Error::Device(error) => return ffi::failure(vk::Result::ERROR_INITIALIZATION_FAILED)(error),
        window::Error::Sharing(_) => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        window::Error::Lost(_) => LOST,
    };
    log::error!("{error}");
    status
}

unsafe fn open(display: impl Into<RawDisplayHandle>, window: impl Into<RawWindowHandle>) -> Result<Window> {
    Window::new(display.into(), window.into()).map_err(failure)
}

/// A structure that names a window.
pub trait Info {
    unsafe fn open(&self) -> Result<Window>;
}

impl Info for vk::XcbSurfaceCreateInfoKHR<'_> {
    unsafe fn open(&self) -> Result<Window> {
        let window = rwh::XcbWindowHandle::new(NonZeroU32::new(self.window).ok_or(LOST)?);
        open(rwh::XcbDisplayHandle::new(NonNull::new(self.connection), 0), window)
    }
}

impl Info for vk::XlibSurfaceCreateInfoKHR<'_> {
    unsafe fn open(&self) -> Result<Window> {
        open(rwh::XlibDisplayHandle::new(NonNull::new(self.dpy.cast()), 0), rwh::XlibWindowHandle::new(self.window))
    }
}

impl Info for vk::WaylandSurfaceCreateInfoKHR<'_> {
    unsafe fn open(&self) -> Result<Window> {
        let window = rwh::WaylandWindowHandle::new(NonNull::new(self.surface).ok_or(LOST)?);
        open(rwh::WaylandDisplayHandle::new(NonNull::new(self.display).ok_or(LOST)?), window)
    }
}

impl Info for vk::HeadlessSurfaceCreateInfoEXT<'_> {
    unsafe fn open(&self) -> Result<Window> {
        Ok(Window::Headless)
    }
}

pub unsafe fn create<I: Info>(_: vk::Instance, info: &I, _: Allocator, out: &mut vk::SurfaceKHR) -> Result {
    *out = Surface(info.open()).into_handle();
    Ok(())
}

pub unsafe fn destroy(_: vk::Instance, surface: vk::SurfaceKHR, _: Allocator) {
    surface.destroy();
}

impl Surface {
    pub fn window(&self) -> Result<&Window> {
        self.0.as_ref().map_err(|status| *status)
    }

    /// `None` where the swapchain decides the size.
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        Ok(self.window()?.size().map_err(failure)?.map(|[width, height]| vk::Extent2D { width, height }))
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

pub fn capabilities(_: vk::PhysicalDevice, surface: &Surface, out: &mut vk::SurfaceCapabilitiesKHR) -> Result {
    use vk::{CompositeAlphaFlagsKHR as Alpha, ImageUsageFlags as Usage};
    let blending = if surface.window()?.has_alpha() { Alpha::PRE_MULTIPLIED } else { Alpha::empty() };
    let size = surface.size()?;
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
        supported_composite_alpha: Alpha::OPAQUE | Alpha::INHERIT | blending,
        supported_usage_flags: transfer
            | Usage::COLOR_ATTACHMENT
            | Usage::INPUT_ATTACHMENT
            | Usage::SAMPLED
            | Usage::STORAGE,
    };
    Ok(())
}

pub unsafe fn capabilities2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> Result {
    fill_chain!(out.p_next; SurfaceProtectedCapabilitiesKHR {});
    capabilities(device, info.surface.get(), &mut out.surface_capabilities)
}

/// Only those that need no conversion are listed, since programs choose the deepest that they are offered.
fn surface_formats() -> [vk::SurfaceFormatKHR; 2] {
    let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
    window::FORMATS.map(|format| vk::SurfaceFormatKHR { format: vk::Format::from_raw(format.to_vulkan()), color_space })
}

pub unsafe fn formats(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> Result {
    ffi::enumerate(&surface_formats(), count, out)
}

pub unsafe fn formats2(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> Result {
    ffi::enumerate_with(&surface_formats(), count, out, |out, format| out.surface_format = *format)
}

/// On Wayland the last two wait for the compositor. Otherwise a picture is shown as soon as it is drawn.
pub unsafe fn modes(_: vk::PhysicalDevice, _: vk::SurfaceKHR, count: &mut u32, out: *mut vk::PresentModeKHR) -> Result {
    use vk::PresentModeKHR as Mode;
    ffi::enumerate(&[Mode::IMMEDIATE, Mode::MAILBOX, Mode::FIFO, Mode::FIFO_RELAXED], count, out)
}

pub unsafe fn rectangles(_: vk::PhysicalDevice, surface: &Surface, count: &mut u32, out: *mut vk::Rect2D) -> Result {
    let extent = surface.size()?.unwrap_or(vk::Extent2D { width: u32::MAX, height: u32::MAX });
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
