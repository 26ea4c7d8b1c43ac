//! The queue: a thread that takes steps one at a time, in the order of their submission.
//!
//! A program may submit a wait before it signals, so no step is taken on the program's own thread.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use ash::vk;
use nagapipe::internal::device::{CommandList, Device};

use crate::ffi::{self, Result, failure};
use crate::object::Handle;
use crate::sync::{self, Counter, Monitor};

#[derive(Clone)]
pub enum Step {
    Run(Arc<CommandList>),
    /// Waits until the counter has reached the value.
    Wait(Counter, u64),
    Set(Counter, u64),
    Call(Arc<dyn Fn() + Send + Sync>),
}

impl Step {
    fn compile_ahead(&self, device: &Device) {
        if let Self::Run(list) = self {
            device.compile_ahead(list);
        }
    }

    fn take(self, device: &Device, monitor: &Monitor) -> Result {
        match self {
            Self::Run(list) => device.execute(&list).map_err(failure(vk::Result::ERROR_DEVICE_LOST))?,
            Self::Wait(counter, value) => {
                // The program may be waiting for a query that has ended, before it sets this counter.
                monitor.wake();
                monitor.wait(Monitor::FOREVER, || counter.get() >= value)?;
            }
            Self::Set(counter, value) => monitor.set(&counter, value),
            Self::Call(function) => function(),
        }
        Ok(())
    }
}

pub struct Queue {
    monitor: Arc<Monitor>,
    /// Those from before the device was made, which cannot have harmed it.
    earlier_panics: u64,
    thread: Option<(mpsc::Sender<Vec<Step>>, JoinHandle<()>)>,
}

impl Queue {
    pub fn start(device: Arc<Device>, monitor: Arc<Monitor>) -> Result<Self> {
        let (sender, batches) = mpsc::channel::<Vec<Step>>();
        let watcher = monitor.clone();
        let work = move || {
            let run = || {
                batches.iter().try_for_each(|batch| {
                    batch.iter().for_each(|step| step.compile_ahead(&device));
                    batch.into_iter().try_for_each(|step| step.take(&device, &watcher)).map(|()| watcher.wake())
                })
            };
            // It stops early only for a fault, which has been logged.
            let _ = panic::catch_unwind(AssertUnwindSafe(run));
            watcher.lose();
        };
        // Shaders are compiled on this thread too, so it gets a main thread's stack.
        let thread = thread::Builder::new().name("nagapipe-queue".into()).stack_size(8 << 20).spawn(work);
        let thread = thread.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        Ok(Self { monitor, earlier_panics: ffi::panics(), thread: Some((sender, thread)) })
    }

    pub fn push(&self, steps: Vec<Step>) -> Result {
        if ffi::panics() > self.earlier_panics {
            self.monitor.lose();
        }
        self.monitor.check()?;
        let sent = self.thread.as_ref().and_then(|(sender, _)| sender.send(steps).ok());
        sent.ok_or(vk::Result::ERROR_DEVICE_LOST)
    }

    pub fn wait_idle(&self) -> Result {
        let done = Counter::default();
        self.push(vec![Step::Set(done.clone(), 1)])?;
        self.monitor.wait(Monitor::FOREVER, || done.get() == 1)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.monitor.lose();
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

pub fn submit(queue: &Queue, count: u32, batches: *const vk::SubmitInfo, fence: vk::Fence) -> Result {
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

pub fn submit2(queue: &Queue, count: u32, batches: *const vk::SubmitInfo2, fence: vk::Fence) -> Result {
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

fn push(queue: &Queue, mut steps: Vec<Step>, fence: vk::Fence) -> Result {
    steps.extend(fence.try_get().map(|fence| Step::Set(fence.0.clone(), 1)));
    queue.push(steps)
}
