//! Barriers and events. Commands run in order, so a barrier matters only inside a subpass.

use ash::vk;

use super::{Recorder, pass::Item};
use crate::ffi;
use crate::object::Handle;
use crate::queue::Step;
use crate::sync::Event;

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn barrier(
    recorder: &mut Recorder,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    _: u32,
    _: *const vk::ImageMemoryBarrier,
) {
    recorder.item(Item::Interrupt(None));
}

pub fn barrier2(recorder: &mut Recorder, _: &vk::DependencyInfo) {
    recorder.item(Item::Interrupt(None));
}

pub fn set_event<const VALUE: u64, Scope>(recorder: &mut Recorder, event: &Event, _: Scope) {
    recorder.step(Step::Set(event.0.clone(), VALUE));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub unsafe fn wait_events(
    recorder: &mut Recorder,
    count: u32,
    events: *const vk::Event,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    _: u32,
    _: *const vk::ImageMemoryBarrier,
) {
    wait_events2(recorder, count, events, std::ptr::null());
}

pub unsafe fn wait_events2(
    recorder: &mut Recorder,
    count: u32,
    events: *const vk::Event,
    _: *const vk::DependencyInfo,
) {
    ffi::slice(events, count).iter().for_each(|event| recorder.step(Step::Wait(event.get().0.clone(), 1)));
}
