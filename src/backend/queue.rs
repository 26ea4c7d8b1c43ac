//! Submission, and how a failure in the work reaches wgpu afterwards.
//!
//! wgpu's `poll` panics if a wait fails, so on a lost device every fence counts as reached. The loss is reported by the
//! calls that may fail: the check that ends each `poll` and `submit`, and whatever could show a half-drawn picture,
//! which is mapping a buffer and presenting.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use wgpu::{hal, wgt};

use super::{Api, CAUSE, CommandBuffer, Device, Handle, Opened, Texture, surface::Surface};
use crate::device::{Counter, Error, Queue, Step};

/// How far a program that never waits may get ahead of its work, which holds on to memory. A submission is a few steps.
const MOST_STEPS_AHEAD: usize = 32;

/// The numbers of the last submission that has ended, and of the last that was made.
#[derive(Debug, Default)]
pub struct Fence {
    ended: Counter,
    submitted: AtomicU64,
}

impl Opened {
    pub fn fence_value(&self, fence: &Fence) -> u64 {
        if self.queue.check().is_ok() { fence.ended.get() } else { fence.submitted.load(Relaxed) }
    }

    /// Whether `value` was reached in time.
    pub fn wait(&self, fence: &Fence, value: u64, timeout: Option<Duration>) -> bool {
        self.queue.wait(timeout.unwrap_or(Queue::FOREVER), || fence.ended.get() >= value).unwrap_or(true)
    }

    pub fn check(&self) -> Result<(), hal::DeviceError> {
        self.queue.check().map_err(|cause| self.lost(cause))
    }

    fn lost(&self, cause: Error) -> hal::DeviceError {
        self.loss_logged.call_once(|| log::error!(target: "nagapipe::cause", "{cause}"));
        CAUSE.set(Some(cause));
        hal::DeviceError::Lost
    }

    fn submit(&self, steps: impl Iterator<Item = Step>) -> Result<(), Error> {
        self.queue.wait_for_backlog(MOST_STEPS_AHEAD)?;
        self.queue.push(steps)?;
        if self.is_observed { self.queue.wait_idle() } else { Ok(()) }
    }
}

impl hal::Queue for Device {
    type A = Api;

    unsafe fn submit(
        &self,
        lists: &[&CommandBuffer],
        _: &[&Texture],
        (Handle(fence), value): (&super::Fence, hal::FenceValue),
    ) -> Result<(), hal::DeviceError> {
        fence.submitted.store(value, Relaxed);
        let runs = lists.iter().filter(|list| !list.0.commands.is_empty()).map(|list| Step::Run(list.0.clone()));
        self.0.submit(runs.chain([Step::Set(fence.ended.clone(), value)])).map_err(|cause| self.0.lost(cause))
    }

    unsafe fn present(
        &self,
        surface: &Handle<Surface>,
        texture: Texture,
        _: &[wgt::Rect<u32>],
    ) -> Result<(), hal::SurfaceError> {
        let queue = &self.0.queue;
        surface.0.present(&texture.0.first, |conversion| {
            let drawn = queue.push(conversion.cloned().map(Step::Run)).and_then(|()| queue.wait_idle());
            drawn.map_err(|cause| self.0.lost(cause))
        })
    }

    unsafe fn wait_for_idle(&self) -> Result<(), hal::DeviceError> {
        self.0.queue.wait_idle().map_err(|cause| self.0.lost(cause))
    }

    unsafe fn get_timestamp_period(&self) -> f32 {
        1.0
    }
}
