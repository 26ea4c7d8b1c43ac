//! Transform feedback: shades a draw's vertices, and writes their outputs to buffers. One thread keeps the order.

use super::assemble;
use super::draws::{Draws, Item, Prepared, Recorded};
use super::geometry::Buffers;
use super::jobs::Piece;
use super::{Rasterizer, RenderPass, Workspace};
use crate::Error;
use crate::pipeline::state::ProvokingVertex;
use crate::resource::{BufferSlice, Query};
use crate::runtime::Worker;

const PIECE_PRIMITIVES: u32 = 1024;
pub const MAX_CAPTURE_BUFFERS: usize = 4;

/// Transform feedback: writes what the vertex shader gives for each primitive of some draws, and draws nothing.
#[derive(Clone, Debug)]
pub struct Capture {
    /// Only its commands count.
    pub draws: RenderPass,
    pub targets: CaptureTargets,
}

#[derive(Clone, Debug)]
pub struct CaptureTargets {
    pub buffers: [Option<BufferSlice>; MAX_CAPTURE_BUFFERS],
    /// A `u32` for each buffer: the offset of its next vertex.
    pub cursors: BufferSlice,
    /// Counts the primitives that were written, and those that there were.
    pub query: Option<Query>,
}

pub fn capture(rasterizer: &Rasterizer, Capture { draws, targets }: &Capture) -> Result<(), Error> {
    let mut recorded = Recorded::new(draws);
    while !recorded.is_finished() {
        let draws = recorded.next_draws(rasterizer, 0);
        for item in &draws.items {
            if let Item::Draw(draw) = item {
                rasterizer.runtime.pool.on_threads(1, |_, worker| capture_draw(&draws, draw, targets, worker))?;
            }
        }
    }
    Ok(())
}

fn capture_draw(draws: &Draws, draw: &Prepared, targets: &CaptureTargets, worker: &mut Worker) -> Result<(), Error> {
    let count = assemble::primitive_count(&draw.pipeline.state.primitive, draw.draw.count);
    for instance in 0..draw.draw.instances {
        let mut strip_start = 0;
        for first in (0..count).step_by(PIECE_PRIMITIVES as usize) {
            let primitives = first..count.min(first.saturating_add(PIECE_PRIMITIVES));
            let piece = Piece { item: 0, instances: instance..instance + 1, primitives, strip_start };
            let geometry = &mut worker.locals.get::<Workspace>().geometry;
            geometry.shade(draws, draw, &piece, &mut worker.scratch)?;
            write(draw, geometry, targets);
            strip_start = assemble::last_strip_start(draw, piece.primitives).unwrap_or(strip_start);
        }
    }
    Ok(())
}

/// Appends as many whole primitives as fit in every buffer.
fn write(draw: &Prepared, Buffers { assembly, vertices, .. }: &Buffers, targets: &CaptureTargets) {
    let (stage, state) = (&draw.pipeline.plan.vertex, &draw.pipeline.state.primitive);
    let corners = assemble::corners(state.topology) as usize;
    let mut cursors: [u32; MAX_CAPTURE_BUFFERS] = targets.cursors.read(0).unwrap_or_default();
    let mut strides = [0; MAX_CAPTURE_BUFFERS];
    let places = || {
        let places = (stage.layout.captures()..).zip(&stage.captures);
        places
            .filter_map(|(word, (_, place))| Some((word, place, targets.buffers.get(place.buffer as usize)?.as_ref()?)))
    };
    let mut written = assembly.primitives.len();
    for (_, place, buffer) in places() {
        let room = buffer.size().min(u32::MAX as usize).saturating_sub(cursors[place.buffer as usize] as usize);
        written = written.min(room.checked_div(place.stride as usize * corners).unwrap_or(0));
        strides[place.buffer as usize] = place.stride;
    }

    for mut primitive in assembly.primitives[..written].iter().copied() {
        // Assembly has turned the provoking vertex to the front.
        primitive[..corners].rotate_left(usize::from(state.provoking_vertex == ProvokingVertex::Last));
        for &slot in &primitive[..corners] {
            for (word, place, buffer) in places() {
                buffer.write(cursors[place.buffer as usize] as usize + place.offset as usize, vertices.get(slot)[word]);
            }
            cursors = std::array::from_fn(|buffer| cursors[buffer].saturating_add(strides[buffer]));
        }
    }
    targets.cursors.write(0, cursors);
    if let Some(query) = &targets.query {
        query.add(0, written as u64);
        query.add(1, assembly.primitives.len() as u64);
    }
}
