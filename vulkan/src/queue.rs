//! The device's queue, with its failures as Vulkan's results, and submission to it.

use std::sync::{Arc, Once};
use std::time::Duration;

use ash::vk;
use nagapipe::internal::device::{self, Counter, Device};

pub use nagapipe::internal::device::Step;

use crate::ffi::{self, Result};
use crate::object::Handle;
use crate::sync;

pub struct Queue {
    core: device::Queue,
    /// Those from before the device was made, which cannot have harmed it.
    earlier_panics: u64,
    loss_logged: Once,
}

impl Queue {
    /// A timeout in nanoseconds that never runs out.
    pub const FOREVER: u64 = u64::MAX;

    pub fn new(device: Arc<Device>) -> Self {
        Self { core: device::Queue::new(device), earlier_panics: ffi::panics(), loss_logged: Once::new() }
    }

    pub fn push(&self, steps: Vec<Step>) -> Result {
        self.note_panics();
        self.core.push(steps).map_err(|cause| self.lost(cause))
    }

    pub fn set(&self, counter: &Counter, value: u64) {
        self.core.set(counter, value);
    }

    pub fn wait(&self, nanoseconds: u64, is_ready: impl Fn() -> bool) -> Result {
        let timeout =
            if nanoseconds == Self::FOREVER { device::Queue::FOREVER } else { Duration::from_nanos(nanoseconds) };
        let in_time = self.core.wait(timeout, is_ready).map_err(|cause| self.lost(cause))?;
        if in_time { Ok(()) } else { Err(vk::Result::TIMEOUT) }
    }

    pub fn wait_idle(&self) -> Result {
        self.note_panics();
        self.core.wait_idle().map_err(|cause| self.lost(cause))
    }

    pub fn check(&self) -> Result {
        self.core.check().map_err(|cause| self.lost(cause))
    }

    fn note_panics(&self) {
        if ffi::panics() > self.earlier_panics {
            self.core.lose(device::Error::Internal);
        }
    }

    fn lost(&self, cause: device::Error) -> vk::Result {
        self.loss_logged.call_once(|| log::error!("{cause}"));
        vk::Result::ERROR_DEVICE_LOST
    }
}

pub unsafe fn submit(queue: &Queue, count: u32, batches: *const vk::SubmitInfo, fence: vk::Fence) -> Result {
    let mut steps = Vec::new();
    for batch in ffi::slice(batches, count) {
        let values: vk::TimelineSemaphoreSubmitInfo = ffi::chained(batch.p_next).copied().unwrap_or_default();
        let waits = sync::timelines(
            ffi::slice(batch.p_wait_semaphores, batch.wait_semaphore_count),
            ffi::slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
        );
        let signals = sync::timelines(
            ffi::slice(batch.p_signal_semaphores, batch.signal_semaphore_count),
            ffi::slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
        );
        steps.extend(waits.map(|(counter, value)| Step::Wait(counter.clone(), value)));
        for buffer in ffi::slice(batch.p_command_buffers, batch.command_buffer_count) {
            steps.extend_from_slice(buffer.get().steps());
        }
        steps.extend(signals.map(|(counter, value)| Step::Set(counter.clone(), value)));
    }
    push(queue, steps, fence)
}

pub unsafe fn submit2(queue: &Queue, count: u32, batches: *const vk::SubmitInfo2, fence: vk::Fence) -> Result {
    let timelines = |infos: *const vk::SemaphoreSubmitInfo<'static>, count: u32| {
        let infos = ffi::slice(infos, count).iter();
        infos.filter_map(|info| Some((info.semaphore.get().timeline.clone()?, info.value)))
    };
    let mut steps = Vec::new();
    for batch in ffi::slice(batches, count) {
        let waits = timelines(batch.p_wait_semaphore_infos.cast(), batch.wait_semaphore_info_count);
        steps.extend(waits.map(|(counter, value)| Step::Wait(counter, value)));
        for info in ffi::slice(batch.p_command_buffer_infos, batch.command_buffer_info_count) {
            steps.extend_from_slice(info.command_buffer.get().steps());
        }
        let signals = timelines(batch.p_signal_semaphore_infos.cast(), batch.signal_semaphore_info_count);
        steps.extend(signals.map(|(counter, value)| Step::Set(counter, value)));
    }
    push(queue, steps, fence)
}

unsafe fn push(queue: &Queue, mut steps: Vec<Step>, fence: vk::Fence) -> Result {
    steps.extend(fence.try_get().map(|fence| Step::Set(fence.counter.clone(), 1)));
    queue.push(steps)
}
