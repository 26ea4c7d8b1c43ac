//! Transform feedback and the queries that count primitives.
//!
//! Where a primitive lands in a feedback buffer depends on all before it. So each thread only notes what its jobs made,
//! with the captured words in the arena. Once the jobs are done, [`settle`] goes through the notes in order, which is
//! quick, and all threads then copy the words to their places.

use super::Stop;
use super::indices::Shape;
use super::jobs::Piece;
use super::primitives::Drawable;
use super::produce::Statistics;
use crate::Error;
use crate::limits::CAPTURE_BUFFERS;
use crate::pipeline::setup::ArenaOffset;
use crate::raster::CaptureTargets;
use crate::raster::arena::Arena;
use crate::raster::bins::Owner;
use crate::raster::draws::{DrawItem, DrawList, PreparedDraw};
use crate::raster::memory::reserve;
use crate::resource::Statistic;
use crate::runtime::Runtime;
use crate::shader::Capture;

/// One thread's notes, in the order of its jobs.
#[derive(Default)]
pub struct Ledger(Vec<(Owner, Note)>);

#[derive(Clone, Copy)]
enum Note {
    /// The item is a [`DrawItem::CopyCounter`].
    Copy,
    /// With the offset of their captured words, if transform feedback is active.
    Primitives {
        stream: u32,
        count: u32,
        staged: Option<ArenaOffset>,
    },
    Statistics {
        input_vertices: u64,
        work: Statistics,
    },
}

impl Ledger {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn note(&mut self, owner: Owner, note: Note) -> Result<(), Error> {
        reserve(&mut self.0, 1).map(|()| self.0.push((owner, note)))
    }

    pub(super) fn note_copy(&mut self, owner: Owner) -> Result<(), Error> {
        self.note(owner, Note::Copy)
    }

    pub(super) fn note_primitives(
        &mut self,
        owner: Owner,
        stream: u32,
        count: u32,
        staged: Option<ArenaOffset>,
    ) -> Result<(), Error> {
        self.note(owner, Note::Primitives { stream, count, staged })
    }

    pub(super) fn note_statistics(
        &mut self,
        owner: Owner,
        draw: &PreparedDraw,
        piece: &Piece,
        work: Statistics,
    ) -> Result<(), Error> {
        // Pieces of a strip share vertices, so the first counts all of its instances'.
        let each = if piece.places.start == 0 && draw.meshes.is_none() { Shape::of(draw).vertices(draw) } else { 0 };
        self.note(owner, Note::Statistics { input_vertices: u64::from(each) * piece.instances.len() as u64, work })
    }
}

/// Copies the captured words of each vertex of each primitive to the arena, and gives their offset.
pub(super) fn stage(
    arena: &Arena,
    thread: usize,
    draw: &PreparedDraw,
    primitives: &Drawable,
) -> Result<ArenaOffset, Stop> {
    let plan = &draw.pipeline.plan;
    let corners = plan.produced.corners();
    let words = plan.captures.len();
    let len = primitives.list.len() * corners * words;
    let offset = arena.take(thread, 4 * len).ok_or(Stop::ArenaIsFull)?;
    // SAFETY: these bytes are this thread's, and aligned.
    let staged = unsafe { std::slice::from_raw_parts_mut(arena.at(offset).cast::<f32>(), len) };
    let slots = primitives.list.iter().flat_map(|primitive| primitives.in_order(primitive, corners));
    for (vertex, slot) in staged.chunks_exact_mut(words.max(1)).zip(slots) {
        vertex.copy_from_slice(&primitives.vertices.get(slot)[plan.layout.captures()..][..words]);
    }
    Ok(offset)
}

/// Staged vertices that have been given their places.
struct Write<'a> {
    targets: &'a CaptureTargets,
    captures: &'a [Capture],
    stream: u32,
    staged: ArenaOffset,
    vertices: usize,
    /// In each buffer, the offset of the first.
    starts: [u32; CAPTURE_BUFFERS],
}

/// Makes the notes of the jobs below `jobs` count.
pub fn settle<'a>(
    runtime: &Runtime,
    draws: &DrawList,
    arena: &Arena,
    ledgers: impl Iterator<Item = &'a Ledger>,
    jobs: u32,
) -> Result<(), Error> {
    let mut notes: Vec<_> = ledgers.flat_map(|ledger| &ledger.0).filter(|(owner, _)| owner.job < jobs).collect();
    notes.sort_by_key(|(owner, _)| owner.job);
    let mut writes: Vec<Write> = Vec::new();
    let flush = |writes: &mut Vec<Write>| {
        runtime.pool.for_each(writes.len(), |at, _| {
            writes[at].run(arena);
            Ok(())
        })?;
        writes.clear();
        Ok(())
    };
    for &(owner, note) in notes {
        match (&draws.items[usize::from(owner.draw.item)], note) {
            (DrawItem::CopyCounter(copy), Note::Copy) => {
                // A cursor may go back over what is still to be written.
                flush(&mut writes)?;
                copy.target.write(0, copy.source.as_ref().and_then(|source| source.read::<u32>(0)).unwrap_or(0));
            }
            (DrawItem::Draw(draw), Note::Primitives { stream, count, staged }) => {
                count_primitives(draw, stream, count.into());
                writes.extend(staged.and_then(|staged| place(draw, stream, count, staged)));
            }
            (DrawItem::Draw(draw), Note::Statistics { input_vertices, work }) => count_work(draw, input_vertices, work),
            _ => unreachable!("a note is of its item's kind"),
        }
    }
    flush(&mut writes)
}

fn count_primitives(draw: &PreparedDraw, stream: u32, count: u64) {
    let Some(counters) = &draw.counters else { return };
    if let Some(query) = counters.generated[stream as usize] {
        query.add(0, count);
    }
    if let Some(query) = counters.mesh_primitives.filter(|_| draw.meshes.is_some()) {
        query.add(0, count);
    }
    let Some(query) = counters.statistics else { return };
    if draw.pipeline.plan.geometry.is_some() {
        query.count(Statistic::GeometryPrimitives, count);
    }
    if stream == draw.pipeline.state.primitive.stream {
        query.count(Statistic::ClippingInvocations, count);
        // Vulkan lets a primitive that is clipped away count too.
        query.count(Statistic::ClippingPrimitives, if draw.pipeline.state.primitive.discard { 0 } else { count });
    }
}

fn count_work(draw: &PreparedDraw, input_vertices: u64, work: Statistics) {
    let Some(query) = draw.counters.as_ref().and_then(|counters| counters.statistics) else { return };
    let patches = if draw.pipeline.plan.tessellation.is_some() { work.input_primitives } else { 0 };
    query.count(Statistic::InputVertices, input_vertices);
    query.count(Statistic::InputPrimitives, work.input_primitives);
    // As if none were shared, since how many are depends on the threads.
    query.count(Statistic::VertexInvocations, input_vertices);
    query.count(Statistic::ControlPatches, patches);
    query.count(Statistic::EvaluationInvocations, work.evaluation_invocations);
    query.count(Statistic::GeometryInvocations, work.geometry_invocations);
    query.count(Statistic::MeshInvocations, work.mesh_invocations);
}

/// Moves the cursors past as many whole primitives as fit in every buffer of their stream.
fn place<'a>(draw: &'a PreparedDraw, stream: u32, count: u32, staged: ArenaOffset) -> Option<Write<'a>> {
    let counters = draw.counters.as_ref()?;
    let targets = counters.capture?;
    let plan = &draw.pipeline.plan;
    let corners = plan.produced.corners();
    let starts: [u32; CAPTURE_BUFFERS] = targets.cursors.read(0).unwrap_or_default();
    let mut strides = [0; CAPTURE_BUFFERS];
    let mut written = count as usize;
    for capture in plan.captures.iter().filter(|capture| capture.stream == stream) {
        let index = capture.buffer as usize;
        let Some(Some(buffer)) = targets.buffers.get(index) else { continue };
        let room = buffer.size().min(u32::MAX as usize).saturating_sub(starts[index] as usize);
        written = written.min(room.checked_div(capture.stride as usize * corners).unwrap_or(0));
        strides[index] = capture.stride;
    }
    let vertices = written * corners;
    let ends: [u32; CAPTURE_BUFFERS] = std::array::from_fn(|index| starts[index] + vertices as u32 * strides[index]);
    targets.cursors.write(0, ends);
    if let Some(query) = counters.captured[stream as usize] {
        query.add(0, written as u64);
        query.add(1, count.into());
    }
    Some(Write { targets, captures: &plan.captures, stream, staged, vertices, starts })
}

impl Write<'_> {
    fn run(&self, arena: &Arena) {
        let words = self.captures.len();
        // SAFETY: `stage` wrote at least these.
        let staged = unsafe { std::slice::from_raw_parts(arena.at(self.staged).cast::<u32>(), self.vertices * words) };
        for (word, capture) in self.captures.iter().enumerate().filter(|(_, capture)| capture.stream == self.stream) {
            let Some(Some(buffer)) = self.targets.buffers.get(capture.buffer as usize) else { continue };
            let start = self.starts[capture.buffer as usize] as usize + capture.offset as usize;
            for (vertex, captured) in staged.chunks_exact(words).enumerate() {
                buffer.write(start + vertex * capture.stride as usize, captured[word]);
            }
        }
    }
}
