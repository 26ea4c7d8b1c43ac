//! Transform feedback.

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::{BufferSlice, CaptureTargets, CopyCounter, DrawKind, RenderCommand, Set};
use nagapipe::internal::limits::CAPTURE_BUFFERS;

use super::{Recorder, pass::Item, state::ranges};
use crate::ffi;
use crate::memory::Buffer;
use crate::object::Handle;
use crate::queue::Step;

#[derive(Default)]
pub struct Feedback {
    buffers: [Option<BufferSlice>; CAPTURE_BUFFERS],
    /// While feedback is active, a word for each buffer that counts its bytes.
    cursors: Option<BufferSlice>,
}

impl Recorder {
    fn copy_counter(&mut self, source: Option<BufferSlice>, target: BufferSlice) {
        self.item(Item::Command(RenderCommand::CopyCounter(Box::new(CopyCounter { source, target }))));
    }
}

/// A few words that a command buffer keeps for itself.
fn scratch(words: usize) -> BufferSlice {
    BufferSlice::allocate(4 * words).expect("there is memory for a few words")
}

/// The cursors that have a counter buffer, each with its counter.
unsafe fn counters(
    cursors: &BufferSlice,
    (first, count, buffers, offsets): (u32, u32, *const vk::Buffer, *const u64),
) -> impl Iterator<Item = (BufferSlice, BufferSlice)> {
    ffi::slice(buffers, count).iter().enumerate().filter_map(move |(index, buffer)| {
        let offset = ffi::slice(offsets, count).get(index).copied().unwrap_or(0);
        Some((cursors.slice(4 * (u64::from(first) + index as u64), 4), buffer.try_get()?.slice(offset, 4)))
    })
}

pub unsafe fn bind(
    recorder: &mut Recorder,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    let slots = recorder.feedback.buffers[first as usize..].iter_mut();
    slots.zip(ranges(count, buffers, offsets, sizes)).for_each(|(slot, range)| *slot = range);
}

pub unsafe fn begin(recorder: &mut Recorder, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
    let cursors = scratch(CAPTURE_BUFFERS);
    (0..CAPTURE_BUFFERS as u64).for_each(|buffer| recorder.copy_counter(None, cursors.slice(4 * buffer, 4)));
    for (cursor, counter) in counters(&cursors, (first, count, buffers, offsets)) {
        recorder.copy_counter(Some(counter), cursor);
    }
    let targets = CaptureTargets { buffers: recorder.feedback.buffers.clone(), cursors: cursors.clone() };
    recorder.set(Set::Capture(Some(targets.into())));
    recorder.feedback.cursors = Some(cursors);
}

pub unsafe fn end(recorder: &mut Recorder, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
    let Some(cursors) = recorder.feedback.cursors.take() else { return };
    recorder.set(Set::Capture(None));
    for (cursor, counter) in counters(&cursors, (first, count, buffers, offsets)) {
        recorder.copy_counter(Some(cursor), counter);
    }
}

pub fn draw_byte_count(
    recorder: &mut Recorder,
    instances: u32,
    first_instance: u32,
    counter: &Buffer,
    counter_offset: u64,
    skipped: u32,
    stride: u32,
) {
    let counter = counter.tail(counter_offset);
    let arguments = scratch(4);
    let written = arguments.clone();
    recorder.item(Item::Before(Step::Call(Arc::new(move || {
        let vertices = counter.read(0).unwrap_or(0u32).saturating_sub(skipped).checked_div(stride).unwrap_or(0);
        written.write(0, [vertices, instances, 0, first_instance]);
    }))));
    recorder.draw_indirect(DrawKind::Vertices, arguments, 0, 1, None);
}
