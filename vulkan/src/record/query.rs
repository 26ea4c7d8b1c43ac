//! The commands on queries.

use ash::vk;
use nagapipe::internal::device::{Command, Counted, Query, QueryCommand, Set};

use super::{Recorder, pass::Item};
use crate::convert::span;
use crate::memory::Buffer;
use crate::query::{self, QueryPool};

impl Recorder {
    fn count_in(&mut self, pool: &QueryPool, index: u32, stream: u32, is_active: bool) {
        let counted = match pool.kind {
            vk::QueryType::OCCLUSION => Counted::Samples,
            vk::QueryType::PIPELINE_STATISTICS => Counted::Statistics,
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => Counted::Captured(stream),
            vk::QueryType::PRIMITIVES_GENERATED_EXT => Counted::Generated(stream),
            vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => Counted::MeshPrimitives,
            kind => return log::error!("a query of the type {kind:?} cannot begin or end"),
        };
        let query = pool.set.query(index);
        let active = if counted == Counted::Statistics {
            self.state.statistics.retain(|active| !active.is(&query));
            self.state.statistics.extend(is_active.then_some(query));
            self.state.statistics_query()
        } else {
            is_active.then_some(query)
        };
        self.set(Set::Query(counted, active));
    }

    fn finish_query(&mut self, pool: &QueryPool, index: u32, command: fn(Query) -> QueryCommand) {
        match &mut self.items {
            Some(items) => items.push(Item::Query(pool.set.clone(), index, command)),
            None => self.commands.push(Command::Query(command(pool.set.query(index)))),
        }
    }
}

pub fn begin(recorder: &mut Recorder, pool: &QueryPool, index: u32, flags: vk::QueryControlFlags) {
    begin_in_stream(recorder, pool, index, flags, 0);
}

pub fn end(recorder: &mut Recorder, pool: &QueryPool, index: u32) {
    end_in_stream(recorder, pool, index, 0);
}

/// Every count is precise.
pub fn begin_in_stream(recorder: &mut Recorder, pool: &QueryPool, index: u32, _: vk::QueryControlFlags, stream: u32) {
    recorder.count_in(pool, index, stream, true);
}

pub fn end_in_stream(recorder: &mut Recorder, pool: &QueryPool, index: u32, stream: u32) {
    recorder.count_in(pool, index, stream, false);
    recorder.finish_query(pool, index, QueryCommand::End);
}

pub fn timestamp<Stage>(recorder: &mut Recorder, _: Stage, pool: &QueryPool, index: u32) {
    recorder.finish_query(pool, index, QueryCommand::Timestamp);
    // The draws of one pass run all at once.
    recorder.item(Item::Interrupt(None));
}

pub fn reset(recorder: &mut Recorder, pool: &QueryPool, first: u32, count: u32) {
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
    let range = span(first, count);
    let target = buffer.tail(offset);
    let layout = query::layout(stride, flags);
    recorder.commands.push(Command::Query(QueryCommand::Resolve { set: pool.set.clone(), range, target, layout }));
}
