//! Submission. Work runs on the submitting thread and the device's pool, and is over when `submit` returns.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use wgpu::{hal, wgt};

use super::{Api, CommandBuffer, Device, Handle, Texture, surface::Surface};

/// The number of the last submission that has ended.
#[derive(Debug, Default)]
pub struct Fence {
    value: Mutex<u64>,
    changed: Condvar,
}

impl Fence {
    pub fn value(&self) -> u64 {
        *self.value.lock()
    }

    /// Whether `value` was reached in time. Only a thread other than the submitting one ever has to wait.
    pub fn wait(&self, value: u64, timeout: Option<Duration>) -> bool {
        let timeout = timeout.unwrap_or(Duration::MAX);
        !self.changed.wait_while_for(&mut self.value.lock(), |reached| *reached < value, timeout).timed_out()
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
        lists.iter().for_each(|list| self.0.core.compile_ahead(&list.0));
        let result = lists.iter().try_for_each(|list| self.0.core.execute(&list.0));
        *fence.value.lock() = value;
        fence.changed.notify_all();
        Ok(result?)
    }

    unsafe fn present(
        &self,
        surface: &Handle<Surface>,
        texture: Texture,
        _: &[wgt::Rect<u32>],
    ) -> Result<(), hal::SurfaceError> {
        surface.0.present(&self.0.core, &texture.0)
    }

    unsafe fn wait_for_idle(&self) -> Result<(), hal::DeviceError> {
        Ok(())
    }

    unsafe fn get_timestamp_period(&self) -> f32 {
        1.0
    }
}
