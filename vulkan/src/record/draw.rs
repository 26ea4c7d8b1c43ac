//! Draws and dispatches.

use ash::vk;
use nagapipe::internal::device::{
    BufferSlice, Command, ComputeCommand, Dispatch, Draw, DrawKind, IndirectDraws, RenderCommand,
};
use nagapipe::internal::limits;

use super::{Recorder, pass::Item};
use crate::ffi;
use crate::memory::Buffer;

pub fn draw(recorder: &mut Recorder, count: u32, instances: u32, first: u32, first_instance: u32) {
    recorder.draw(RenderCommand::Draw(Draw::of_vertices(first, count, first_instance, instances)));
}

pub fn indexed(recorder: &mut Recorder, count: u32, instances: u32, first: u32, base_vertex: i32, first_instance: u32) {
    recorder.draw(RenderCommand::Draw(Draw::of_indices(first, count, base_vertex, first_instance, instances)));
}

pub fn meshes(recorder: &mut Recorder, x: u32, y: u32, z: u32) {
    recorder.draw(RenderCommand::Draw(Draw::of_workgroups([x, y, z])));
}

pub unsafe fn multi(
    recorder: &mut Recorder,
    count: u32,
    list: *const vk::MultiDrawInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
) {
    for index in 0..count {
        let vk::MultiDrawInfoEXT { first_vertex, vertex_count } = ffi::read(list, index as usize * stride as usize);
        let draw = Draw::of_vertices(first_vertex, vertex_count, first_instance, instances);
        recorder.draw(RenderCommand::Draw(Draw { index, ..draw }));
    }
}

pub unsafe fn multi_indexed(
    recorder: &mut Recorder,
    count: u32,
    list: *const vk::MultiDrawIndexedInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
    common_base: *const i32,
) {
    for index in 0..count {
        let offset = index as usize * stride as usize;
        // With a common base, the list need not have room for its own.
        let [first, count] = ffi::read(list, offset);
        let base_vertex = ffi::optional(common_base).copied().unwrap_or_else(|| ffi::read(list, offset + 8));
        let draw = Draw::of_indices(first, count, base_vertex, first_instance, instances);
        recorder.draw(RenderCommand::Draw(Draw { index, ..draw }));
    }
}

impl Recorder {
    fn draw(&mut self, draw: RenderCommand) {
        if self.apply_state() {
            self.item(Item::Command(draw));
        }
    }

    pub(super) fn draw_indirect(
        &mut self,
        kind: DrawKind,
        arguments: BufferSlice,
        stride: u32,
        max_count: u32,
        count: Option<BufferSlice>,
    ) {
        let draws = IndirectDraws { kind, arguments, stride, max_count, count, checks: None };
        self.draw(RenderCommand::DrawIndirect(draws.into()));
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        let commands = self.state.for_compute().chain([ComputeCommand::Dispatch(dispatch)]).collect();
        self.commands.push(Command::Compute(commands));
    }
}

/// The kinds of draw, as numbers that a generic function can take.
pub const VERTICES: usize = 0;
pub const INDICES: usize = 1;
pub const WORKGROUPS: usize = 2;
const KINDS: [DrawKind; 3] = [DrawKind::Vertices, DrawKind::Indices, DrawKind::Workgroups];

pub fn indirect<const KIND: usize>(recorder: &mut Recorder, buffer: &Buffer, offset: u64, count: u32, stride: u32) {
    recorder.draw_indirect(KINDS[KIND], buffer.tail(offset), stride, count, None);
}

pub fn indirect_count<const KIND: usize>(
    recorder: &mut Recorder,
    buffer: &Buffer,
    offset: u64,
    counts: &Buffer,
    count_offset: u64,
    max_count: u32,
    stride: u32,
) {
    recorder.draw_indirect(KINDS[KIND], buffer.tail(offset), stride, max_count, Some(counts.tail(count_offset)));
}

pub fn dispatch(recorder: &mut Recorder, x: u32, y: u32, z: u32) {
    dispatch_base(recorder, 0, 0, 0, x, y, z);
}

pub fn dispatch_base(recorder: &mut Recorder, first_x: u32, first_y: u32, first_z: u32, x: u32, y: u32, z: u32) {
    recorder.dispatch(Dispatch::Direct { first: [first_x, first_y, first_z], count: [x, y, z] });
}

pub fn dispatch_indirect(recorder: &mut Recorder, buffer: &Buffer, offset: u64) {
    recorder.dispatch(Dispatch::Indirect { arguments: buffer.tail(offset), most: limits::WORKGROUPS });
}
