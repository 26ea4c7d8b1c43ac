//! Surfaces: the handles of a program's window, and what it can show.

use std::{mem::ManuallyDrop, num::NonZeroU32, ptr::NonNull};

use ash::vk;
use nagapipe::internal::pipeline::texture::MAX_SIZE;
use nagapipe::internal::window::{Window, x11_connection};
use raw_window_handle::{self as rwh, RawDisplayHandle, RawWindowHandle};
use x11rb::protocol::xproto::{ConnectionExt, GetGeometryReply};
use x11rb::{connection::SequenceNumber, cookie::Cookie, xcb_ffi::XCBConnection};

use crate::ffi::{self, Allocator, Result, fill_chain};
use crate::object::{Handle, Object};

pub const LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;

pub enum Surface {
    Headless,
    Window(RawDisplayHandle, RawWindowHandle),
}

pub fn xcb(info: &vk::XcbSurfaceCreateInfoKHR) -> Option<Surface> {
    let window = rwh::XcbWindowHandle::new(NonZeroU32::new(info.window)?);
    Some(Surface::Window(rwh::XcbDisplayHandle::new(NonNull::new(info.connection), 0).into(), window.into()))
}

pub fn xlib(info: &vk::XlibSurfaceCreateInfoKHR) -> Option<Surface> {
    let window = rwh::XlibWindowHandle::new(info.window);
    Some(Surface::Window(rwh::XlibDisplayHandle::new(NonNull::new(info.dpy.cast()), 0).into(), window.into()))
}

pub fn wayland(info: &vk::WaylandSurfaceCreateInfoKHR) -> Option<Surface> {
    let window = rwh::WaylandWindowHandle::new(NonNull::new(info.surface)?);
    Some(Surface::Window(rwh::WaylandDisplayHandle::new(NonNull::new(info.display)?).into(), window.into()))
}

pub fn headless(_: &vk::HeadlessSurfaceCreateInfoEXT) -> Option<Surface> {
    Some(Surface::Headless)
}

/// The entry point that makes a surface with one of the functions above.
pub fn create<Info>(
    new: impl Fn(&Info) -> Option<Surface> + Copy,
) -> impl Fn(vk::Instance, *const Info, Allocator<'static>, *mut vk::SurfaceKHR) -> Result + Copy {
    move |_, info, _, out| {
        ffi::slice_mut(out, 1)[0] = new(ffi::required(info)).ok_or(LOST)?.into_handle();
        Ok(())
    }
}

pub fn destroy(_: vk::Instance, surface: vk::SurfaceKHR, _: Allocator) {
    surface.destroy();
}

impl Surface {
    /// `None` where the swapchain decides the size.
    pub fn gauge(&self) -> Option<Gauge> {
        let (display, window) = match *self {
            Self::Window(display, RawWindowHandle::Xcb(xcb)) => (display, xcb.window.get()),
            Self::Window(display, RawWindowHandle::Xlib(xlib)) => (display, xlib.window as u32),
            _ => return None,
        };
        // SAFETY: the program keeps the display open as long as the surface and its swapchains.
        Some(Gauge { connection: unsafe { x11_connection(display) }?, window, question: None })
    }

    fn size(&self) -> Result<Option<vk::Extent2D>> {
        self.gauge().map_or(Ok(None), |mut gauge| gauge.ask().and_then(|()| gauge.answer()))
    }

    pub fn open(&self) -> Result<Option<Window>> {
        let Self::Window(display, window) = *self else { return Ok(None) };
        // SAFETY: the program destroys a swapchain before its surface and window.
        unsafe { Window::new(display, window) }.map(Some).map_err(|error| {
            log::error!("cannot draw to the window: {error}");
            LOST
        })
    }
}

/// Measures an X11 window. An answer that is fetched long after its question costs no wait.
pub struct Gauge {
    connection: XCBConnection,
    window: u32,
    question: Option<SequenceNumber>,
}

impl Gauge {
    pub fn ask(&mut self) -> Result {
        let cookie = self.connection.get_geometry(self.window).map_err(|_| LOST)?;
        self.question = Some(ManuallyDrop::new(cookie).sequence_number());
        Ok(())
    }

    /// `None` if nothing was asked.
    pub fn answer(&mut self) -> Result<Option<vk::Extent2D>> {
        let Some(question) = self.question.take() else { return Ok(None) };
        let geometry: GetGeometryReply = Cookie::new(&self.connection, question).reply().map_err(|_| LOST)?;
        Ok(Some(vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() }))
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        // The program's connection would keep it for ever.
        _ = self.answer();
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
    use vk::ImageUsageFlags as Usage;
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
    capabilities(device, info.surface.get(), &mut out.surface_capabilities)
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

pub fn rectangles(_: vk::PhysicalDevice, surface: &Surface, count: &mut u32, out: *mut vk::Rect2D) -> Result {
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
