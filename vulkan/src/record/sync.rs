//! Barriers, events and queries. Commands run in order, so a barrier matters only inside a subpass.

use ash::vk;
use nagapipe::internal::device::{Command, Counted, Query, QueryCommand, Set};

use super::{Recorder, pass::Item};
use crate::convert::span;
use crate::ffi;
use crate::memory::Buffer;
use crate::object::Handle;
use crate::query::{self, QueryPool};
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
pub fn wait_events(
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

pub fn wait_events2(recorder: &mut Recorder, count: u32, events: *const vk::Event, _: *const vk::DependencyInfo) {
    ffi::slice(events, count).iter().for_each(|event| recorder.step(Step::Wait(event.get().0.clone(), 1)));
}

impl Recorder {
    fn count_in(&mut self, pool: &QueryPool, stream: u32, query: Option<Query>) {
        let counted = match pool.kind {
            vk::QueryType::OCCLUSION => Counted::Samples,
            vk::QueryType::PIPELINE_STATISTICS => Counted::Statistics,
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => Counted::Captured(stream),
            vk::QueryType::PRIMITIVES_GENERATED_EXT => Counted::Generated(stream),
            other => return log::error!("a query of type {other:?} cannot begin or end"),
        };
        if counted == Counted::Statistics {
            self.state.statistics = query.clone();
        }
        self.set(Set::Query(counted, query));
    }

    fn finish_query(&mut self, pool: &QueryPool, index: u32, command: fn(Query) -> QueryCommand) {
        match &mut self.items {
            Some(items) => items.push(Item::Query(pool.set.clone(), index, command)),
            None => self.commands.push(Command::Query(command(pool.set.query(index)))),
        }
    }
}

pub fn begin_query(recorder: &mut Recorder, pool: &QueryPool, index: u32, flags: vk::QueryControlFlags) {
    begin_stream_query(recorder, pool, index, flags, 0);
}

pub fn end_query(recorder: &mut Recorder, pool: &QueryPool, index: u32) {
    end_stream_query(recorder, pool, index, 0);
}

/// Every count is precise.
pub fn begin_stream_query(
    recorder: &mut Recorder,
    pool: &QueryPool,
    index: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    recorder.count_in(pool, stream, Some(pool.set.query(index)));
}

pub fn end_stream_query(recorder: &mut Recorder, pool: &QueryPool, index: u32, stream: u32) {
    recorder.count_in(pool, stream, None);
    recorder.finish_query(pool, index, QueryCommand::End);
}

pub fn timestamp<Stage>(recorder: &mut Recorder, _: Stage, pool: &QueryPool, index: u32) {
    recorder.finish_query(pool, index, QueryCommand::Timestamp);
    // The draws of one pass run all at once.
    recorder.item(Item::Interrupt(None));
}

pub fn reset_queries(recorder: &mut Recorder, pool: &QueryPool, first: u32, count: u32) {
    recorder.commands.push(Command::Query(QueryCommand::Reset(pool.set.clone(), span(first, count))));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn copy_results(
    recorder: &mut Recorder,
    pool: &QueryPool,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let (range, target, layout) = (span(first, count), buffer.tail(offset), query::layout(stride, flags));
    recorder.commands.push(Command::Query(QueryCommand::Resolve { set: pool.set.clone(), range, target, layout }));
}
