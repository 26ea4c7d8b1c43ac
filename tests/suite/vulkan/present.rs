//! Surfaces and swapchains. The lavapipe of Mesa 22.3 has no headless surface to compare with.
//!
//! As in `gpu`, the `unsafe` blocks without a note hold valid Vulkan calls and nothing else.

use std::process::{Command, Stdio};
use std::{ffi::CString, thread::sleep, time::Duration};

use ash::{ext, khr, vk, vk::CompositeAlphaFlagsKHR as Alpha};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ColormapAlloc, ConfigureWindowAux, ConnectionExt, CreateWindowAux, ImageFormat, WindowClass,
};
use x11rb::xcb_ffi::XCBConnection;

use super::DRIVER;
use super::gpu::*;
use super::programs::{loader, nagapipe, outcome, rerun};
use crate::kit::screen::{Running, Screen};

const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;

struct Swapchain<'a> {
    gpu: &'a Gpu,
    calls: khr::swapchain::Device,
    handle: vk::SwapchainKHR,
    /// That of its frames, which is red at first.
    color: [f32; 4],
}

impl<'a> Swapchain<'a> {
    fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR) -> Self {
        Self::with(gpu, surface, FORMAT, Alpha::OPAQUE)
    }

    fn with(gpu: &'a Gpu, surface: vk::SurfaceKHR, format: vk::Format, alpha: Alpha) -> Self {
        let calls = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        let info = vk::SwapchainCreateInfoKHR::default().surface(surface).min_image_count(3).image_array_layers(1);
        let info = info.image_format(format).composite_alpha(alpha).image_extent(AREA.extent);
        let info = info.image_usage(vk::ImageUsageFlags::TRANSFER_DST);
        Self {
            gpu,
            handle: unsafe { calls.create_swapchain(&info, None) }.unwrap(),
            calls,
            color: [1.0, 0.0, 0.0, 1.0],
        }
    }

    fn headless(gpu: &'a Gpu) -> Self {
        let calls = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
        Self::new(gpu, unsafe { calls.create_headless_surface(&Default::default(), None) }.unwrap())
    }

    /// Presents a frame. Gives its image's index, and whether the swapchain no longer suits its window.
    fn present(&self) -> (u32, bool) {
        let Gpu { device, queue, .. } = self.gpu;
        let color = vk::ClearColorValue { float32: self.color };
        let range = [vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1)];
        unsafe {
            let fence = device.create_fence(&Default::default(), None).unwrap();
            let (index, _) = self.calls.acquire_next_image(self.handle, !0, vk::Semaphore::null(), fence).unwrap();
            let image = self.calls.get_swapchain_images(self.handle).unwrap()[index as usize];
            self.gpu.submit(Default::default(), |commands| {
                device.cmd_clear_color_image(commands, image, GENERAL, &color, &range);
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

/// A window at the top left of a screen.
struct Window {
    server: XCBConnection,
    id: u32,
}

impl Window {
    fn new(screen: &Screen, depth: u8) -> Self {
        let (server, _) = XCBConnection::connect(Some(&CString::new(&*screen.display).unwrap())).unwrap();
        let root = &server.setup().roots[0];
        let visual = root.allowed_depths.iter().find(|found| found.depth == depth).unwrap().visuals[0].visual_id;
        let [id, colors] = [(); 2].map(|()| server.generate_id().unwrap());
        server.create_colormap(ColormapAlloc::NONE, colors, root.root, visual).unwrap();
        let (side, options) = (SIDE as u16, CreateWindowAux::new().colormap(colors).border_pixel(0));
        server
            .create_window(depth, id, root.root, 0, 0, side, side, 0, WindowClass::INPUT_OUTPUT, visual, &options)
            .unwrap();
        server.map_window(id).unwrap().check().unwrap();
        Self { server, id }
    }

    fn surface(&self, gpu: &Gpu) -> vk::SurfaceKHR {
        let info =
            vk::XcbSurfaceCreateInfoKHR::default().connection(self.server.get_raw_xcb_connection()).window(self.id);
        unsafe { khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance).create_xcb_surface(&info, None) }.unwrap()
    }

    /// Presents a colour, and gives the bytes of the last pixel that the server then has.
    fn shows(&self, gpu: &Gpu, format: vk::Format, alpha: Alpha, color: [f32; 4]) -> Vec<u8> {
        let mut swapchain = Swapchain::with(gpu, self.surface(gpu), format, alpha);
        swapchain.color = color;
        swapchain.present_and_wait();
        unsafe { swapchain.calls.destroy_swapchain(swapchain.handle, None) };
        let last = SIDE as i16 - 1;
        self.server.get_image(ImageFormat::Z_PIXMAP, self.id, last, last, 1, 1, !0).unwrap().reply().unwrap().data
    }
}

#[test]
fn a_resize_is_reported_by_the_next_frame() {
    let (screen, gpu) = (Screen::start(), Gpu::open(&DRIVER));
    let window = Window::new(&screen, 24);
    let swapchain = Swapchain::new(&gpu, window.surface(&gpu));
    assert!(!swapchain.present_and_wait().1);
    window.server.configure_window(window.id, &ConfigureWindowAux::new().width(2 * SIDE)).unwrap();
    assert!(swapchain.present_and_wait().1);
}

#[test]
fn every_format_of_an_opengl_configuration_is_shown_with_or_without_shared_memory() {
    use vk::Format as F;
    let gpu = Gpu::open(&DRIVER);
    for options in [&[][..], &["-extension", "MIT-SHM"]] {
        let screen = Screen::start_with(options);
        let window = Window::new(&screen, 24);
        for (format, green) in [
            (F::B8G8R8A8_UNORM, 51),
            (F::B8G8R8A8_SRGB, 124),
            (F::R8G8B8A8_UNORM, 51),
            (F::R8G8B8A8_SRGB, 124),
            (F::A2R10G10B10_UNORM_PACK32, 51),
            (F::A2B10G10R10_UNORM_PACK32, 51),
            (F::R16G16B16A16_SFLOAT, 51),
            (F::R5G6B5_UNORM_PACK16, 53),
            (F::A1R5G5B5_UNORM_PACK16, 49),
            (F::B4G4R4A4_UNORM_PACK16, 51),
        ] {
            let shown = window.shows(&gpu, format, Alpha::OPAQUE, [1.0, 0.2, 0.0, 1.0]);
            assert_eq!(shown[..3], [0, green, 255], "{format:?} {options:?}");
        }
    }
}

#[test]
fn screens_of_16_and_30_bits_get_their_own_pixels() {
    let gpu = Gpu::open(&DRIVER);
    for (depth, red) in [(16, &0xf800u16.to_le_bytes()[..]), (30, &0x3ff0_0000u32.to_le_bytes())] {
        let screen = Screen::start_with(&["-screen", "0", &format!("64x64x{depth}")]);
        let shown = Window::new(&screen, depth).shows(&gpu, FORMAT, Alpha::OPAQUE, [1.0, 0.0, 0.0, 0.0]);
        assert_eq!(&shown[..red.len()], red);
    }
}

#[test]
fn a_window_with_alpha_is_translucent_only_if_its_swapchain_is() {
    let (screen, gpu) = (Screen::start(), Gpu::open(&DRIVER));
    let window = Window::new(&screen, 32);
    for (alpha, shown) in [(Alpha::PRE_MULTIPLIED, 102), (Alpha::OPAQUE, 255)] {
        assert_eq!(window.shows(&gpu, FORMAT, alpha, [0.2, 0.0, 0.0, 0.4]), [0, 0, 51, shown]);
    }
}

/// What a program says to a compositor of its own and hears from it, until it has shown four frames.
fn wayland_protocol(program: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut weston = Command::new("weston");
    weston.args(["--backend=headless-backend.so", "--use-pixman", "--socket=test"]).stderr(Stdio::null());
    let _weston = Running(weston.env("XDG_RUNTIME_DIR", folder.path()).spawn().expect("weston is installed"));
    (0..1200).take_while(|_| !folder.path().join("test").exists()).for_each(|_| sleep(Duration::from_millis(50)));
    let mut command = nagapipe(&[&["run", "--screenshot", "last.png", "--frame", "4", "--"], program].concat());
    command.env("XDG_RUNTIME_DIR", folder.path()).env("WAYLAND_DISPLAY", "test").env("WAYLAND_DEBUG", "client");
    let (status, printed) = outcome(command.current_dir(&folder));
    assert_eq!(status, 0, "{printed}");
    printed
}

#[test]
fn on_wayland_only_fifo_waits_for_the_compositor_between_frames() {
    let waits = |mode: vk::PresentModeKHR| {
        let protocol = wayland_protocol(&["vkcube-wayland", "--present_mode", &mode.as_raw().to_string()]);
        let between_frames = Vec::from_iter(protocol.split(".attach(").skip(1).take(3));
        between_frames.iter().filter(|messages| messages.contains(".done(")).count()
    };
    assert_eq!([vk::PresentModeKHR::FIFO, vk::PresentModeKHR::MAILBOX].map(waits), [3, 0]);
}

#[test]
fn on_wayland_opengl_has_alpha_unless_it_asks_for_none() {
    let pixel_format = |program| {
        let protocol = wayland_protocol(program);
        let window = protocol.lines().rfind(|line| line.contains(".create_buffer(") && line.contains("250, 250"));
        window.expect(&protocol).rsplit(", ").next().unwrap().to_owned()
    };
    // ARGB8888 and XRGB8888.
    assert_eq!(pixel_format(&["weston-simple-egl"]), "0)");
    assert_eq!(pixel_format(&["weston-simple-egl", "-s"]), "1)");
}
