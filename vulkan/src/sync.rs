//! Fences, semaphores and events. Each is a counter, and every wait on a device goes through its one [`Monitor`].

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::{Create, Handle};

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    fn new(value: u64) -> Self {
        Self(Arc::new(value.into()))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

#[derive(Default)]
pub struct Monitor {
    lost: Mutex<bool>,
    changed: Condvar,
}

impl Monitor {
    pub const FOREVER: u64 = u64::MAX;

    pub fn set(&self, counter: &Counter, value: u64) {
        counter.0.store(value, Ordering::Release);
        self.wake();
    }

    /// Has all waits look at their conditions again.
    pub fn wake(&self) {
        // A wait that has looked but is not yet asleep holds the lock.
        drop(self.lost.lock());
        self.changed.notify_all();
    }

    /// Ends all waits, now and later, with an error.
    pub fn lose(&self) {
        *self.lost.lock() = true;
        self.changed.notify_all();
    }

    pub fn wait(&self, nanoseconds: u64, ready: impl Fn() -> bool) -> Result {
        let mut lost = self.lost.lock();
        let timeout = Duration::from_nanos(nanoseconds);
        match self.changed.wait_while_for(&mut lost, |lost| !*lost && !ready(), timeout).timed_out() {
            _ if *lost => Err(vk::Result::ERROR_DEVICE_LOST),
            true => Err(vk::Result::TIMEOUT),
            false => Ok(()),
        }
    }

    pub fn check(&self) -> Result {
        if *self.lost.lock() { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }

    /// Waits until all or any of some counters have reached their values.
    fn reach<'a>(
        &self,
        nanoseconds: u64,
        all: bool,
        goals: impl Iterator<Item = (&'a Counter, u64)> + Clone,
    ) -> Result {
        let reached = |(counter, value): (&Counter, u64)| counter.get() >= value;
        self.wait(nanoseconds, || if all { goals.clone().all(reached) } else { goals.clone().any(reached) })
    }
}

/// 1 when it is signalled.
pub struct Fence(pub Counter);

impl Create for Fence {
    type Info<'a> = vk::FenceCreateInfo<'a>;

    fn new(info: &vk::FenceCreateInfo) -> Result<Self> {
        Ok(Self(Counter::new(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into())))
    }
}

pub fn reset_fences(device: &Device, count: u32, fences: *const vk::Fence) -> Result {
    ffi::slice(fences, count).iter().for_each(|fence| device.monitor.set(&fence.get().0, 0));
    Ok(())
}

pub fn fence_status(device: &Device, fence: &Fence) -> Result {
    device.monitor.check()?;
    if fence.0.get() == 0 { Err(vk::Result::NOT_READY) } else { Ok(()) }
}

pub fn wait_for_fences(device: &Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64) -> Result {
    let goals = ffi::slice(fences, count).iter().map(|fence| (&fence.get().0, 1));
    device.monitor.reach(timeout, all != vk::FALSE, goals)
}

pub struct Semaphore {
    /// A binary semaphore has none: its signal is submitted before its wait, to a queue that keeps the order.
    pub timeline: Option<Counter>,
}

impl Create for Semaphore {
    type Info<'a> = vk::SemaphoreCreateInfo<'a>;

    fn new(info: &vk::SemaphoreCreateInfo) -> Result<Self> {
        let kind = ffi::chained::<vk::SemaphoreTypeCreateInfo>(info.p_next);
        let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        Ok(Self { timeline: timeline.map(|timeline| Counter::new(timeline.initial_value)) })
    }
}

/// The timelines among some semaphores, each with its value.
pub fn timelines<'a>(
    semaphores: &'a [vk::Semaphore],
    values: &'a [u64],
) -> impl Iterator<Item = (&'a Counter, u64)> + Clone {
    iter::zip(semaphores, values).filter_map(|(semaphore, value)| Some((semaphore.get().timeline.as_ref()?, *value)))
}

pub fn semaphore_value(device: &Device, semaphore: &Semaphore, out: &mut u64) -> Result {
    *out = semaphore.timeline.as_ref().map_or(0, Counter::get);
    device.monitor.check()
}

pub fn wait_for_semaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result {
    let count = info.semaphore_count;
    let goals = timelines(ffi::slice(info.p_semaphores, count), ffi::slice(info.p_values, count));
    device.monitor.reach(timeout, !info.flags.contains(vk::SemaphoreWaitFlags::ANY), goals)
}

pub fn signal_semaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
    info.semaphore.get().timeline.iter().for_each(|counter| device.monitor.set(counter, info.value));
    Ok(())
}

/// 1 when it is set.
pub struct Event(pub Counter);

impl Create for Event {
    type Info<'a> = vk::EventCreateInfo<'a>;

    fn new(_: &vk::EventCreateInfo) -> Result<Self> {
        Ok(Self(Counter::default()))
    }
}

pub fn event_status(device: &Device, event: &Event) -> Result {
    device.monitor.check()?;
    Err(if event.0.get() == 0 { vk::Result::EVENT_RESET } else { vk::Result::EVENT_SET })
}

pub fn set_event<const VALUE: u64>(device: &Device, event: &Event) -> Result {
    device.monitor.set(&event.0, VALUE);
    Ok(())
}
