//! Transform feedback. A draw under it is recorded twice: as a capture before its pass, and as a draw in it.

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::{
    BufferSlice, CaptureTargets, Command, CommandList, MAX_CAPTURE_BUFFERS, Query, RenderCommand, Transfer,
};

use super::{Recorder, pass::Item, state::ranges};
use crate::ffi;
use crate::memory::Buffer;
use crate::object::Handle;
use crate::queue::Step;

#[derive(Default)]
pub struct Feedback {
    buffers: [Option<BufferSlice>; MAX_CAPTURE_BUFFERS],
    /// While feedback is active, a word for each buffer that counts its bytes.
    cursors: Option<BufferSlice>,
    pub query: Option<Query>,
}

impl Recorder {
    /// False if feedback is not active.
    pub(super) fn capture(&mut self, draw: &RenderCommand) -> bool {
        let Feedback { buffers, cursors: Some(cursors), query } = &self.feedback else { return false };
        let targets = CaptureTargets { buffers: buffers.clone(), cursors: cursors.clone(), query: query.clone() };
        self.item(Item::Capture(Box::new((draw.clone(), targets))));
        true
    }

    fn before_pass(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        let commands = transfers.into_iter().map(Command::Transfer).collect();
        self.item(Item::Before(Step::Run(Arc::new(CommandList { commands }))));
    }
}

/// A few words that a command buffer keeps for itself.
fn scratch(words: usize) -> BufferSlice {
    BufferSlice::allocate(4 * words).expect("there is memory for a few words")
}

/// The cursors that have a counter buffer, each with its counter.
fn counters(
    cursors: &BufferSlice,
    (first, count, buffers, offsets): (u32, u32, *const vk::Buffer, *const u64),
) -> impl Iterator<Item = (BufferSlice, BufferSlice)> {
    ffi::slice(buffers, count).iter().enumerate().filter_map(move |(index, buffer)| {
        let offset = ffi::slice(offsets, count).get(index).copied().unwrap_or(0);
        Some((cursors.slice(4 * (u64::from(first) + index as u64), 4), buffer.try_get()?.slice(offset, 4)))
    })
}

pub fn bind(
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

pub fn begin(recorder: &mut Recorder, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
    let cursors = scratch(MAX_CAPTURE_BUFFERS);
    let resume = counters(&cursors, (first, count, buffers, offsets))
        .map(|(target, source)| Transfer::CopyBuffer { source, target });
    recorder.before_pass([Transfer::FillBuffer { target: cursors.clone(), value: 0 }].into_iter().chain(resume));
    recorder.feedback.cursors = Some(cursors);
}

pub fn end(recorder: &mut Recorder, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
    if let Some(cursors) = recorder.feedback.cursors.take() {
        let pairs = counters(&cursors, (first, count, buffers, offsets));
        recorder.before_pass(pairs.map(|(source, target)| Transfer::CopyBuffer { source, target }));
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
    let (counter, arguments) = (counter.tail(counter_offset), scratch(4));
    let written = arguments.clone();
    recorder.item(Item::Before(Step::Call(Arc::new(move || {
        let vertices = counter.read(0).unwrap_or(0u32).saturating_sub(skipped).checked_div(stride).unwrap_or(0);
        written.write(0, [vertices, instances, 0, first_instance]);
    }))));
    recorder.draw_indirect(false, arguments, 0, 1, None);
}
