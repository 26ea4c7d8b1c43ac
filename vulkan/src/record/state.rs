//! The commands that set state, and the memory of what they have set.

use std::{iter, mem, ptr, sync::Arc};

use ash::vk;
use nagapipe::internal::device::{
    Bind, BufferSlice, ComputeCommand, ComputePipeline, Condition, DepthBias, Query, Set,
};
use nagapipe::internal::pipeline::state::Faces;

use super::Recorder;
use super::bindings::{Bindings, Point};
use crate::convert;
use crate::ffi;
use crate::memory::Buffer;
use crate::object::Handle;
use crate::pipeline::{Graphics, Pipeline};

#[derive(Default)]
pub struct State {
    /// The last command for each piece of graphics state, as of the last time that no subpass was open.
    graphics: Vec<Set>,
    pub bindings: Bindings,
    compute_pipeline: Option<Arc<ComputePipeline>>,
    condition: Option<Condition>,
    pub statistics: Option<Query>,
    /// The rest is always up to date. Vulkan sets these two in parts, and the device whole.
    depth_bias: DepthBias,
    stencil: [Faces<u8>; 3],
    pub pipeline: Option<Arc<Graphics>>,
    /// Whether nothing has replaced the state that the pipeline set, so that binding it again would change nothing.
    pub intact: bool,
}

fn same_state(old: &Set, new: &Set) -> bool {
    match (old, new) {
        (Set::Bind(Bind::Group { set: old, .. }), Set::Bind(Bind::Group { set: new, .. })) => old == new,
        (Set::VertexBuffer(old, _), Set::VertexBuffer(new, _)) => old == new,
        (Set::Viewport(old, _), Set::Viewport(new, _)) | (Set::Scissor(old, _), Set::Scissor(new, _)) => old == new,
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
        let mut last = Vec::new();
        for set in sets {
            match set {
                Set::Bind(bind @ Bind::PushConstants { .. }) => self.bindings.remember(Point::Graphics, bind),
                _ => replace(&mut last, set, |old, new| same_state(old, new)),
            }
        }
        last.into_iter().for_each(|set| self.remember(set.clone()));
    }

    fn applied_bias(&self) -> Set {
        let biased = self.pipeline.as_ref().is_some_and(|pipeline| pipeline.biased);
        Set::DepthBias(if biased { self.depth_bias } else { DepthBias::default() })
    }

    /// The commands that bring a new render pass to this state.
    pub fn for_render(&self) -> impl Iterator<Item = Set> {
        self.graphics.iter().cloned().chain(self.bindings.commands(Point::Graphics).map(Set::Bind))
    }

    pub fn for_compute(&self) -> impl Iterator<Item = ComputeCommand> {
        let binds = self.bindings.commands(Point::Compute).map(ComputeCommand::Bind);
        let condition = self.condition.clone().map(ComputeCommand::Require);
        let counts = self.statistics.clone().map(|query| ComputeCommand::Count(Some(query)));
        condition
            .into_iter()
            .chain(counts)
            .chain(self.compute_pipeline.clone().map(ComputeCommand::SetPipeline))
            .chain(binds)
    }
}

impl Recorder {
    fn set_condition(&mut self, condition: Option<Condition>) {
        self.state.condition = condition.clone();
        self.set(Set::Condition(condition));
    }

    /// Sets state that a pipeline may hold too.
    fn set_dynamic(&mut self, set: Set) {
        let mut held = self.state.pipeline.iter().flat_map(|pipeline| &pipeline.state);
        self.state.intact &= !held.any(|held| same_state(held, &set));
        self.set(set);
    }
}

pub fn pipeline(recorder: &mut Recorder, _: vk::PipelineBindPoint, pipeline: &Pipeline) {
    let is_bound = |graphics| recorder.state.pipeline.as_ref().is_some_and(|bound| Arc::ptr_eq(bound, graphics));
    match pipeline {
        Pipeline::Compute(pipeline) => recorder.state.compute_pipeline = Some(pipeline.clone()),
        Pipeline::Graphics(graphics) if recorder.state.intact && is_bound(graphics) => {}
        Pipeline::Graphics(graphics) => {
            for set in &graphics.state {
                match set {
                    Set::DepthBias(bias) => recorder.state.depth_bias = *bias,
                    _ => recorder.set(set.clone()),
                }
            }
            (recorder.state.pipeline, recorder.state.intact) = (Some(graphics.clone()), true);
            recorder.samples = Some(graphics.samples);
            recorder.set(recorder.state.applied_bias());
        }
    }
}

pub fn vertex_buffers(
    recorder: &mut Recorder,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    vertex_buffers2(recorder, first, count, buffers, offsets, ptr::null(), ptr::null());
}

/// Mesa 26's Zink calls this without asking for its extension. No pipeline has dynamic strides.
pub fn vertex_buffers2(
    recorder: &mut Recorder,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
    _strides: *const u64,
) {
    iter::zip(first.., ranges(count, buffers, offsets, sizes))
        .for_each(|(slot, range)| recorder.set(Set::VertexBuffer(slot, range)));
}

/// A range of each buffer that is not null. Without sizes, each reaches its buffer's end.
pub(super) fn ranges(
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) -> impl Iterator<Item = Option<BufferSlice>> {
    let sizes = ffi::slice(sizes, count).iter().chain(iter::repeat(&vk::WHOLE_SIZE));
    let ranges = iter::zip(ffi::slice(buffers, count), ffi::slice(offsets, count)).zip(sizes);
    ranges.map(|((buffer, offset), size)| Some(buffer.try_get()?.slice(*offset, *size)))
}

pub fn index_buffer(recorder: &mut Recorder, buffer: &Buffer, offset: u64, kind: vk::IndexType) {
    index_buffer2(recorder, buffer, offset, vk::WHOLE_SIZE, kind);
}

pub fn index_buffer2(recorder: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, kind: vk::IndexType) {
    recorder.set(Set::IndexBuffer(Some(buffer.slice(offset, size)), convert::index_format(kind)));
}

pub fn viewport(recorder: &mut Recorder, _first: u32, _count: u32, viewport: &vk::Viewport) {
    recorder.set_dynamic(Set::Viewport(0, convert::viewport(viewport)));
}

pub fn scissor(recorder: &mut Recorder, _first: u32, _count: u32, scissor: &vk::Rect2D) {
    recorder.set_dynamic(Set::Scissor(0, convert::rect(scissor)));
}

pub fn line_width(recorder: &mut Recorder, width: f32) {
    recorder.set_dynamic(Set::LineWidth(width));
}

pub fn depth_bias(recorder: &mut Recorder, constant: f32, clamp: f32, slope: f32) {
    recorder.state.depth_bias = DepthBias { constant, slope, clamp };
    recorder.set_dynamic(recorder.state.applied_bias());
}

pub fn blend_constant(recorder: &mut Recorder, color: &[f32; 4]) {
    recorder.set_dynamic(Set::BlendConstant(*color));
}

pub fn begin_condition(recorder: &mut Recorder, info: &vk::ConditionalRenderingBeginInfoEXT) {
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    recorder.set_condition(Some(Condition { value: info.buffer.get().tail(info.offset), inverted }));
}

pub fn end_condition(recorder: &mut Recorder) {
    recorder.set_condition(None);
}

pub const READ_MASK: usize = 0;
pub const WRITE_MASK: usize = 1;
pub const REFERENCE: usize = 2;

pub fn stencil<const WHICH: usize>(recorder: &mut Recorder, faces: vk::StencilFaceFlags, value: u32) {
    let values = &mut recorder.state.stencil[WHICH];
    if faces.contains(vk::StencilFaceFlags::FRONT) {
        values.front = value as u8;
    }
    if faces.contains(vk::StencilFaceFlags::BACK) {
        values.back = value as u8;
    }
    let set = [Set::StencilReadMask, Set::StencilWriteMask, Set::StencilReference][WHICH](*values);
    recorder.set_dynamic(set);
}
