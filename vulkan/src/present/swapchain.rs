//! Swapchains. Presenting is a step on the queue, which hands the image to the window and then frees it.

use std::{
    iter,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;
use nagapipe::internal::device::Texture;
use nagapipe::internal::probe::Probe;
use nagapipe::internal::window::{self, Configuration, Window};
use parking_lot::{Mutex, RwLock};

use super::surface::failure;
use crate::convert;
use crate::device::Device;
use crate::ffi::{self, Result};
use crate::image::Image;
use crate::object::{Create, Handle, Owned};
use crate::queue::{Queue, Step};
use crate::sync::Counter;

pub struct Swapchain {
    images: Vec<Owned<vk::Image>>,
    /// For each image, 1 while the program or the queue has it.
    taken: Vec<Counter>,
    screen: Arc<Screen>,
    /// A Wayland program orders its own requests round the commit, so its frames are shown before its call returns.
    shows_at_once: bool,
    probe: Option<Probe>,
}

/// What the queue needs to show a frame.
struct Screen {
    /// `None` once the swapchain is destroyed.
    chain: RwLock<Option<window::Swapchain>>,
    /// What was last found of the window.
    status: Mutex<Result>,
}

impl Screen {
    fn with<T>(&self, action: impl FnOnce(&window::Swapchain) -> T) -> Result<T> {
        self.chain.read().as_ref().map(action).ok_or(vk::Result::ERROR_OUT_OF_DATE_KHR)
    }

    fn show(&self, index: usize) {
        if let Ok(Err(error)) = self.with(|chain| chain.show(index)) {
            *self.status.lock() = Err(failure(error));
        }
    }
}

impl Swapchain {
    pub fn texture(&self, index: u32) -> &Arc<Texture> {
        self.images[index as usize].get().texture()
    }

    fn present(&self, queue: &Queue, index: u32) -> Result {
        if let Some(probe) = self.probe.as_ref().filter(|probe| probe.count_frame()) {
            let shot = probe.screenshot(self.texture(index)).map_err(ffi::failure(vk::Result::ERROR_UNKNOWN))?;
            queue.push(vec![Step::Run(shot.conversion.clone())])?;
            queue.wait_idle()?;
            shot.save_and_exit();
        }
        let index = index as usize;
        let conversion = self.screen.with(|chain| chain.conversion(index).cloned())?;
        let mut steps = Vec::from_iter(conversion.map(Step::Run));
        if !self.shows_at_once {
            let screen = self.screen.clone();
            steps.push(Step::Call(Arc::new(move || screen.show(index))));
        }
        steps.push(Step::Set(self.taken[index].clone(), 0));
        queue.push(steps)?;
        if self.shows_at_once {
            // On this thread, so that a wait for the compositor holds up no other work.
            queue.wait_idle()?;
            self.screen.show(index);
        }
        *self.screen.status.lock()
    }
}

impl Create for Swapchain {
    type Info<'a> = vk::SwapchainCreateInfoKHR<'a>;

    unsafe fn new(info: &vk::SwapchainCreateInfoKHR) -> Result<Self> {
        let window = info.surface.get().window()?;
        let configuration = Configuration {
            format: convert::format(info.image_format)?,
            size: [info.image_extent.width, info.image_extent.height],
            images: info.min_image_count as usize,
            translucent: info.composite_alpha != vk::CompositeAlphaFlagsKHR::OPAQUE,
            paced: matches!(info.present_mode, vk::PresentModeKHR::FIFO | vk::PresentModeKHR::FIFO_RELAXED),
            is_storage: info.image_usage.contains(vk::ImageUsageFlags::STORAGE),
        };
        let chain = window::Swapchain::new(window, &configuration).map_err(failure)?;
        Ok(Self {
            images: chain.textures().map(|texture| Owned::new(Image::flat(texture.clone()))).collect(),
            taken: chain.textures().map(|_| Counter::default()).collect(),
            screen: Arc::new(Screen { chain: Some(chain).into(), status: Ok(()).into() }),
            shows_at_once: matches!(window, Window::Wayland(_)),
            probe: Probe::from_env(),
        })
    }

    fn foretells_draws(_: &vk::SwapchainCreateInfoKHR) -> bool {
        true
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // The window may be gone straight after, so frames that are still on the queue must not reach it.
        *self.screen.chain.write() = None;
    }
}

pub unsafe fn images(_: vk::Device, swapchain: &Swapchain, count: &mut u32, out: *mut vk::Image) -> Result {
    ffi::enumerate_with(&swapchain.images, count, out, |out, image| *out = image.handle())
}

/// The image is free when this returns, so the fence is signalled at once, and the semaphore has nothing to wait for.
pub unsafe fn acquire(
    device: &Device,
    swapchain: &Swapchain,
    timeout: u64,
    _: vk::Semaphore,
    fence: vk::Fence,
    out: &mut u32,
) -> Result {
    let Swapchain { screen, taken, .. } = swapchain;
    if let Err(lost @ vk::Result::ERROR_SURFACE_LOST_KHR) = *screen.status.lock() {
        return Err(lost);
    }
    let start = Instant::now();
    let late = if timeout == 0 { vk::Result::NOT_READY } else { vk::Result::TIMEOUT };
    let is_free = |index: usize| taken[index].get() == 0;
    let freed = device.queue().wait(timeout, || (0..taken.len()).any(is_free));
    freed.map_err(|status| if status == vk::Result::TIMEOUT { late } else { status })?;
    let time_left = Duration::from_nanos(timeout).saturating_sub(start.elapsed());
    let acquired = screen.with(|chain| chain.acquire(is_free, time_left))?.map_err(failure)?.ok_or(late)?;

    device.queue().set(&taken[acquired.index], 1);
    fence.try_get().into_iter().for_each(|fence| device.queue().set(&fence.counter, 1));
    *out = acquired.index as u32;
    let status = if acquired.resized { Err(vk::Result::SUBOPTIMAL_KHR) } else { Ok(()) };
    *screen.status.lock() = status;
    status
}

pub unsafe fn acquire2(device: &Device, info: &vk::AcquireNextImageInfoKHR, out: &mut u32) -> Result {
    acquire(device, info.swapchain.get(), info.timeout, info.semaphore, info.fence, out)
}

pub unsafe fn present(queue: &Queue, info: &vk::PresentInfoKHR) -> Result {
    let count = info.swapchain_count;
    let mut results = ffi::slice_mut(info.p_results, count).iter_mut();
    let mut worst = Ok(());
    for (swapchain, index) in iter::zip(ffi::slice(info.p_swapchains, count), ffi::slice(info.p_image_indices, count)) {
        let result = swapchain.get().present(queue, *index);
        results.next().into_iter().for_each(|out| *out = result.err().unwrap_or(vk::Result::SUCCESS));
        worst = if worst == Err(vk::Result::SUBOPTIMAL_KHR) { result.and(worst) } else { worst.and(result) };
    }
    worst
}
