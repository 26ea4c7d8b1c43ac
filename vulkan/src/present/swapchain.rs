//! Swapchains. Presenting is a step on the queue, which copies the image to the window and then frees it.

use std::{iter, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{Texture, TextureShape};
use nagapipe::internal::probe::Probe;
use nagapipe::internal::window::Window;
use parking_lot::Mutex;
use raw_window_handle::RawDisplayHandle;

use super::surface::{Gauge, LOST, Surface};
use crate::convert;
use crate::device::Device;
use crate::ffi::{self, Result, failure};
use crate::image::Image;
use crate::object::{Create, Handle, Object, Owned};
use crate::queue::{Queue, Step};
use crate::sync::Counter;

pub struct Swapchain {
    images: Vec<Owned<vk::Image>>,
    /// For each image, 1 while the program or the queue has it.
    taken: Vec<Counter>,
    /// Where the search for a free image starts. To read a frame back, Zink acquires until its image comes round.
    next: usize,
    /// `None` once the swapchain is destroyed.
    screen: Arc<Mutex<Option<Screen>>>,
    /// Whether a frame must be shown before `vkQueuePresentKHR` returns.
    prompt: bool,
    /// What the last present found of the window.
    status: Arc<Mutex<Result>>,
}

struct Screen {
    gauge: Option<Gauge>,
    window: Option<Window>,
    probe: Option<Probe>,
}

impl Screen {
    fn show(&mut self, texture: &Texture) -> Result {
        if let Some(probe) = &self.probe {
            probe.presented(texture);
        }
        // Each frame asks for the next, so that the queue never waits for the answer.
        let size = self.gauge.as_mut().map_or(Ok(None), Gauge::answer)?;
        self.gauge.as_mut().map_or(Ok(()), Gauge::ask)?;
        if let Some(Err(error)) = self.window.as_mut().map(|window| window.present(texture)) {
            log::error!("cannot present: {error}");
            return Err(LOST);
        }
        match size {
            Some(size) if [size.width, size.height, 1] != texture.shape().size => Err(vk::Result::SUBOPTIMAL_KHR),
            _ => Ok(()),
        }
    }
}

impl Swapchain {
    pub fn texture(&self, index: u32) -> &Arc<Texture> {
        self.images[index as usize].0.get().texture()
    }
}

impl Create for Swapchain {
    type Info<'a> = vk::SwapchainCreateInfoKHR<'a>;

    fn new(info: &vk::SwapchainCreateInfoKHR) -> Result<Self> {
        let format = convert::format(info.image_format)?;
        if !Window::FORMATS.contains(&format) {
            log::error!("a window cannot show the format {:?}", info.image_format);
            return Err(vk::Result::ERROR_INITIALIZATION_FAILED);
        }
        let shape = TextureShape::flat(format, info.image_extent.width, info.image_extent.height);
        let image = |_| Texture::allocate(shape).map(|texture| Owned(Image::flat(texture).into_handle()));
        let images = (0..info.min_image_count.max(2)).map(image).collect::<std::result::Result<Vec<_>, _>>();
        let images = images.map_err(failure(vk::Result::ERROR_INITIALIZATION_FAILED))?;
        let surface = info.surface.get();
        let probe = Probe::from_env();
        // A Wayland program orders its own requests round the commit, and any program may exit after its last frame.
        let prompt = matches!(surface, Surface::Window(RawDisplayHandle::Wayland(_), _))
            || probe.as_ref().is_some_and(Probe::wants_frame);
        let screen = Mutex::new(Some(Screen { window: surface.open()?, gauge: surface.gauge(), probe })).into();
        let taken = images.iter().map(|_| Counter::default()).collect();
        Ok(Self { images, taken, next: 0, screen, prompt, status: Mutex::new(Ok(())).into() })
    }

    fn foretells_draws(_: &vk::SwapchainCreateInfoKHR) -> bool {
        true
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // The window may be gone straight after, so frames that are still on the queue must not reach it.
        *self.screen.lock() = None;
    }
}

pub fn images(_: vk::Device, swapchain: &Swapchain, count: &mut u32, out: *mut vk::Image) -> Result {
    ffi::enumerate_with(&swapchain.images, count, out, |out, image| *out = image.0)
}

/// The image is free when this returns, so the fence is signalled at once, and the semaphore has nothing to wait for.
pub fn acquire(
    device: &Device,
    swapchain: &mut Swapchain,
    timeout: u64,
    _: vk::Semaphore,
    fence: vk::Fence,
    out: &mut u32,
) -> Result {
    let status = *swapchain.status.lock();
    if status.is_err_and(|status| status != vk::Result::SUBOPTIMAL_KHR) {
        return status;
    }
    let turns = (swapchain.next..swapchain.taken.len()).chain(0..swapchain.next);
    let free = || turns.clone().find(|index| swapchain.taken[*index].get() == 0);
    match device.monitor.wait(timeout, || free().is_some()) {
        Err(vk::Result::TIMEOUT) if timeout == 0 => return Err(vk::Result::NOT_READY),
        waited => waited?,
    }
    let index = free().ok_or(vk::Result::ERROR_UNKNOWN)?;
    device.monitor.set(&swapchain.taken[index], 1);
    fence.try_get().into_iter().for_each(|fence| device.monitor.set(&fence.0, 1));
    (*out, swapchain.next) = (index as u32, index + 1);
    status
}

pub fn acquire2(device: &Device, info: &vk::AcquireNextImageInfoKHR, out: &mut u32) -> Result {
    acquire(device, info.swapchain.get_mut(), info.timeout, info.semaphore, info.fence, out)
}

pub fn present(queue: &Queue, info: &vk::PresentInfoKHR) -> Result {
    let count = info.swapchain_count;
    let mut results = ffi::slice_mut(info.p_results, count).iter_mut();
    let mut worst = Ok(());
    for (swapchain, index) in iter::zip(ffi::slice(info.p_swapchains, count), ffi::slice(info.p_image_indices, count)) {
        let swapchain = swapchain.get();
        let (screen, status) = (swapchain.screen.clone(), swapchain.status.clone());
        let texture = swapchain.texture(*index).clone();
        let show = move || {
            let shown = screen.lock().as_mut().map_or(Ok(()), |screen| screen.show(&texture));
            *status.lock() = shown;
        };
        let steps = vec![Step::Call(Arc::new(show)), Step::Set(swapchain.taken[*index as usize].clone(), 0)];
        let queued = queue.push(steps).and_then(|()| if swapchain.prompt { queue.wait_idle() } else { Ok(()) });
        let result = queued.and(*swapchain.status.lock());
        results.next().into_iter().for_each(|out| *out = result.err().unwrap_or(vk::Result::SUCCESS));
        worst = if worst == Err(vk::Result::SUBOPTIMAL_KHR) { result.and(worst) } else { worst.and(result) };
    }
    worst
}
