//! The commands that bind pipelines, buffers and conditions, and the memory of all that a pass starts with.

use std::{iter, mem, ptr, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{Bind, BufferSlice, ComputeCommand, ComputePipeline, Condition, Query, Set};

use super::Recorder;
use super::bindings::{Bindings, Point};
use crate::convert;
use crate::ffi;
use crate::object::Handle;
use crate::pipeline::Pipeline;

#[derive(Default)]
pub struct State {
    /// The last command for each piece of graphics state, as of the last time that no subpass was open.
    graphics: Vec<Set>,
    pub bindings: Bindings,
    compute_pipeline: Option<Arc<ComputePipeline>>,
    condition: Option<Condition>,
    /// The active queries for statistics. Vulkan allows one, but Zink begins one for each of OpenGL's counters.
    pub statistics: Vec<Query>,
    /// Those of the last draw in a subpass that has ended.
    pub samples: u32,
}

fn same_state(old: &Set, new: &Set) -> bool {
    match (old, new) {
        (Set::Bind(Bind::Group { set: old, .. }), Set::Bind(Bind::Group { set: new, .. })) => old == new,
        (Set::VertexBuffer(old, _), Set::VertexBuffer(new, _))
        | (Set::Viewport(old, _), Set::Viewport(new, _))
        | (Set::Scissor(old, _), Set::Scissor(new, _)) => old == new,
        (Set::Query(old, _), Set::Query(new, _)) => old == new,
        _ => mem::discriminant(old) == mem::discriminant(new),
    }
}

fn replace<T>(list: &mut Vec<T>, new: T, same: impl Fn(&T, &T) -> bool) {
    match list.iter_mut().find(|old| same(old, &new)) {
        Some(old) => *old = new,
        None => list.push(new),
    }
}

impl State {
    pub fn remember(&mut self, set: Set) {
        match set {
            Set::Bind(bind) => self.bindings.remember(Point::Graphics, &bind),
            _ => replace(&mut self.graphics, set, same_state),
        }
    }

    /// Clones only the last command for each piece of state.
    pub fn remember_all<'a>(&mut self, sets: impl Iterator<Item = &'a Set>) {
        let mut last = Vec::with_capacity(32);
        for set in sets {
            match set {
                Set::Bind(bind @ Bind::PushConstants { .. }) => self.bindings.remember(Point::Graphics, bind),
                _ => replace(&mut last, set, |old, new| same_state(old, new)),
            }
        }
        last.into_iter().for_each(|set| self.remember(set.clone()));
    }

    /// One query that counts for all those for statistics.
    pub fn statistics_query(&self) -> Option<Query> {
        self.statistics.iter().cloned().reduce(|outer, inner| inner.within(outer))
    }

    /// The commands that bring a new render pass to this state.
    pub fn for_render(&self) -> impl Iterator<Item = Set> {
        self.graphics.iter().cloned().chain(self.bindings.commands(Point::Graphics).map(Set::Bind))
    }

    pub fn for_compute(&self) -> impl Iterator<Item = ComputeCommand> {
        let binds = self.bindings.commands(Point::Compute).map(ComputeCommand::Bind);
        let condition = self.condition.clone().map(ComputeCommand::Require);
        let count = self.statistics_query().map(|query| ComputeCommand::Count(Some(query)));
        condition
            .into_iter()
            .chain(count)
            .chain(self.compute_pipeline.clone().map(ComputeCommand::SetPipeline))
            .chain(binds)
    }
}

impl Recorder {
    fn set_condition(&mut self, condition: Option<Condition>) {
        self.state.condition = condition.clone();
        self.set(Set::Condition(condition));
    }
}

pub fn pipeline(recorder: &mut Recorder, _: vk::PipelineBindPoint, pipeline: &Pipeline) {
    match pipeline {
        Pipeline::Compute(pipeline) => recorder.state.compute_pipeline = Some(pipeline.clone()),
        Pipeline::Graphics(graphics) => recorder.dynamic.pipeline = Some(graphics.clone()),
        Pipeline::Library(_) => {
            log::error!("a pipeline library cannot be bound");
            recorder.failure = Some(vk::Result::ERROR_UNKNOWN);
        }
    }
}

pub unsafe fn vertex_buffers(
    recorder: &mut Recorder,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    vertex_buffers2(recorder, first, count, buffers, offsets, ptr::null(), ptr::null());
}

pub unsafe fn vertex_buffers2(
    recorder: &mut Recorder,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
    strides: *const u64,
) {
    super::dynamic::strides(recorder, first, count, strides);
    iter::zip(first.., ranges(count, buffers, offsets, sizes))
        .for_each(|(slot, range)| recorder.set(Set::VertexBuffer(slot, range)));
}

/// A range of each buffer that is not null. Without sizes, each reaches its buffer's end.
pub(super) unsafe fn ranges(
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) -> impl Iterator<Item = Option<BufferSlice>> {
    let sizes = ffi::slice(sizes, count).iter().chain(iter::repeat(&vk::WHOLE_SIZE));
    let ranges = iter::zip(ffi::slice(buffers, count), ffi::slice(offsets, count)).zip(sizes);
    ranges.map(|((buffer, offset), size)| Some(buffer.try_get()?.slice(*offset, *size)))
}

pub unsafe fn index_buffer(recorder: &mut Recorder, buffer: vk::Buffer, offset: u64, kind: vk::IndexType) {
    index_buffer2(recorder, buffer, offset, vk::WHOLE_SIZE, kind);
}

pub unsafe fn index_buffer2(recorder: &mut Recorder, buffer: vk::Buffer, offset: u64, size: u64, kind: vk::IndexType) {
    let indices = buffer.try_get().map(|buffer| buffer.slice(offset, size));
    recorder.set(Set::IndexBuffer(indices, convert::index_format(kind)));
}

pub unsafe fn begin_condition(recorder: &mut Recorder, info: &vk::ConditionalRenderingBeginInfoEXT) {
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    recorder.set_condition(Some(Condition { value: info.buffer.get().tail(info.offset), inverted }));
}

pub fn end_condition(recorder: &mut Recorder) {
    recorder.set_condition(None);
}
