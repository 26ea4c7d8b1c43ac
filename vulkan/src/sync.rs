//! Fences, semaphores and events. Each is a counter of the queue's.

use std::iter;
use std::time::Instant;

use ash::vk;
use nagapipe::internal::device::Polls;
use parking_lot::Mutex;

pub use nagapipe::internal::device::Counter;

use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::{Create, Handle};

/// Waits until all or any of some counters have reached their values.
fn reach<'a>(
    device: &Device,
    nanoseconds: u64,
    all: bool,
    goals: impl Iterator<Item = (&'a Counter, u64)> + Clone,
) -> Result {
    let reached = |(counter, value): (&Counter, u64)| counter.get() >= value;
    device.queue().wait(nanoseconds, || if all { goals.clone().all(reached) } else { goals.clone().any(reached) })
}

pub struct Fence {
    /// 1 when it is signalled.
    pub counter: Counter,
    polls: Mutex<Polls>,
}

impl Create for Fence {
    type Info<'a> = vk::FenceCreateInfo<'a>;

    unsafe fn new(info: &vk::FenceCreateInfo) -> Result<Self> {
        let counter = Counter::new(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into());
        Ok(Self { counter, polls: Mutex::default() })
    }
}

pub unsafe fn reset_fences(device: &Device, count: u32, fences: *const vk::Fence) -> Result {
    ffi::slice(fences, count).iter().for_each(|fence| device.queue().set(&fence.get().counter, 0));
    Ok(())
}

pub fn fence_status(device: &Device, fence: &Fence) -> Result {
    device.queue().check()?;
    if fence.counter.get() == 0 && fence.polls.lock().is_spinning(Instant::now()) {
        _ = reach(device, Polls::REST.as_nanos() as u64, true, iter::once((&fence.counter, 1)));
    }
    if fence.counter.get() == 0 { Err(vk::Result::NOT_READY) } else { Ok(()) }
}

pub unsafe fn wait_for_fences(
    device: &Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> Result {
    let goals = ffi::slice(fences, count).iter().map(|fence| (&fence.get().counter, 1));
    reach(device, timeout, all != vk::FALSE, goals)
}

pub struct Semaphore {
    /// A binary semaphore has none: its signal is submitted before its wait, to a queue that keeps the order.
    pub timeline: Option<Counter>,
}

impl Create for Semaphore {
    type Info<'a> = vk::SemaphoreCreateInfo<'a>;

    unsafe fn new(info: &vk::SemaphoreCreateInfo) -> Result<Self> {
        let kind = ffi::chained::<vk::SemaphoreTypeCreateInfo>(info.p_next);
        let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        Ok(Self { timeline: timeline.map(|timeline| Counter::new(timeline.initial_value)) })
    }
}

/// The timelines among some semaphores, each with its value.
pub unsafe fn timelines<'a>(
    semaphores: &'a [vk::Semaphore],
    values: &'a [u64],
) -> impl Iterator<Item = (&'a Counter, u64)> + Clone {
    iter::zip(semaphores, values).filter_map(|(semaphore, value)| Some((semaphore.get().timeline.as_ref()?, *value)))
}

pub fn semaphore_value(device: &Device, semaphore: &Semaphore, out: &mut u64) -> Result {
    *out = semaphore.timeline.as_ref().map_or(0, Counter::get);
    device.queue().check()
}

pub unsafe fn wait_for_semaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result {
    let count = info.semaphore_count;
    let goals = timelines(ffi::slice(info.p_semaphores, count), ffi::slice(info.p_values, count));
    reach(device, timeout, !info.flags.contains(vk::SemaphoreWaitFlags::ANY), goals)
}

pub unsafe fn signal_semaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
    info.semaphore.get().timeline.iter().for_each(|counter| device.queue().set(counter, info.value));
    Ok(())
}

/// 1 when it is set.
pub struct Event(pub Counter);

impl Create for Event {
    type Info<'a> = vk::EventCreateInfo<'a>;

    unsafe fn new(_: &vk::EventCreateInfo) -> Result<Self> {
        Ok(Self(Counter::default()))
    }
}

pub fn event_status(device: &Device, event: &Event) -> Result {
    device.queue().check()?;
    Err(if event.0.get() == 0 { vk::Result::EVENT_RESET } else { vk::Result::EVENT_SET })
}

pub fn set_event<const VALUE: u64>(device: &Device, event: &Event) -> Result {
    device.queue().set(&event.0, VALUE);
    Ok(())
}
