//! Surfaces and swapchains. The lavapipe of Mesa 22.3 has no headless surface to compare with.
//!
//! As in `gpu`, the `unsafe` blocks without a note hold valid Vulkan calls and nothing else.

use std::ffi::CString;

use ash::{ext, khr, vk};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, WindowClass};

use super::DRIVER;
use super::gpu::*;
use super::programs::{loader, rerun};
use crate::kit::screen::Screen;

struct Swapchain<'a> {
    gpu: &'a Gpu,
    calls: khr::swapchain::Device,
    handle: vk::SwapchainKHR,
}

impl<'a> Swapchain<'a> {
    fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR) -> Self {
        let calls = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        let info = vk::SwapchainCreateInfoKHR::default().surface(surface).min_image_count(3).image_array_layers(1);
        let info = info.image_format(vk::Format::B8G8R8A8_UNORM).image_extent(AREA.extent);
        let info = info.image_usage(vk::ImageUsageFlags::TRANSFER_DST);
        Self { gpu, handle: unsafe { calls.create_swapchain(&info, None) }.unwrap(), calls }
    }

    fn headless(gpu: &'a Gpu) -> Self {
        let calls = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
        Self::new(gpu, unsafe { calls.create_headless_surface(&Default::default(), None) }.unwrap())
    }

    /// Presents a red frame. Gives its image's index, and whether the swapchain no longer suits its window.
    fn present(&self) -> (u32, bool) {
        let Gpu { device, queue, .. } = self.gpu;
        let red = vk::ClearColorValue { float32: [1.0, 0.0, 0.0, 1.0] };
        let range = [vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1)];
        unsafe {
            let fence = device.create_fence(&Default::default(), None).unwrap();
            let (index, _) = self.calls.acquire_next_image(self.handle, !0, vk::Semaphore::null(), fence).unwrap();
            let image = self.calls.get_swapchain_images(self.handle).unwrap()[index as usize];
            self.gpu.submit(Default::default(), |commands| {
                device.cmd_clear_color_image(commands, image, GENERAL, &red, &range);
            });
            let (handles, indices) = ([self.handle], [index]);
            let info = vk::PresentInfoKHR::default().swapchains(&handles).image_indices(&indices);
            (index, self.calls.queue_present(*queue, &info).unwrap())
        }
    }

    fn present_and_wait(&self) -> (u32, bool) {
        let outcome = self.present();
        self.gpu.run(|_| {});
        outcome
    }
}

#[test]
fn images_are_acquired_in_turn() {
    let gpu = Gpu::open(&DRIVER);
    let swapchain = Swapchain::headless(&gpu);
    assert_eq!([(); 5].map(|()| swapchain.present_and_wait().0), [0, 1, 2, 0, 1]);
}

#[test]
fn a_swapchain_may_be_destroyed_while_the_queue_waits_for_the_host() {
    let gpu = Gpu::open(&DRIVER);
    let (swapchain, device) = (Swapchain::headless(&gpu), &gpu.device);
    unsafe {
        let go = device.create_event(&Default::default(), None).unwrap();
        gpu.submit(Default::default(), |commands| {
            device.cmd_wait_events(commands, &[go], vk::PipelineStageFlags::HOST, ALL_COMMANDS, &[], &[], &[]);
        });
        swapchain.present();
        swapchain.calls.destroy_swapchain(swapchain.handle, None);
        swapchain.calls.destroy_swapchain(vk::SwapchainKHR::null(), None);
        device.set_event(go).unwrap();
        assert_eq!(device.queue_wait_idle(gpu.queue), Ok(()));
    }
}

#[test]
fn a_screenshot_catches_a_frame_presented_just_before_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("last.png");
    if rerun(&["--screenshot", path.to_str().unwrap()]).is_some() {
        return assert_eq!(*image::open(path).unwrap().into_rgb8(), [255, 0, 0].repeat(16));
    }
    drop(folder);
    Swapchain::headless(&Gpu::new(&loader())).present();
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(0) }
}

#[test]
fn a_resized_window_makes_its_swapchain_suboptimal() {
    let (screen, gpu) = (Screen::start(), Gpu::open(&DRIVER));
    let (server, _) = x11rb::xcb_ffi::XCBConnection::connect(Some(&CString::new(&*screen.display).unwrap())).unwrap();
    let (window, root, side) = (server.generate_id().unwrap(), server.setup().roots[0].root, SIDE as u16);
    server
        .create_window(0, window, root, 0, 0, side, side, 0, WindowClass::INPUT_OUTPUT, 0, &Default::default())
        .unwrap();
    let info = vk::XcbSurfaceCreateInfoKHR::default().connection(server.get_raw_xcb_connection()).window(window);
    let surface = unsafe { khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance).create_xcb_surface(&info, None) };
    let swapchain = Swapchain::new(&gpu, surface.unwrap());
    let third_is_suboptimal = || [(); 3].map(|()| swapchain.present_and_wait().1)[2];
    assert!(!third_is_suboptimal());
    server.configure_window(window, &ConfigureWindowAux::new().width(2 * SIDE)).unwrap();
    assert!(third_is_suboptimal());
}
