//! Finds the vertices that a piece of a draw needs, once each, and which of them each primitive has.

use super::IndexFormat;
use super::draws::Prepared;
use super::jobs::Piece;
use crate::pipeline::MAX_LANES;
use crate::pipeline::setup::Triangle;
use crate::pipeline::state::{PrimitiveState, ProvokingVertex, Topology};
use std::ops::Range;

/// In a list of slots, ends a strip.
const RESTART: u32 = u32::MAX;
const RECENT: usize = 1 << 12;

#[derive(Default)]
pub struct Assembly {
    /// What to shade, padded to whole vectors.
    pub vertex_ids: Vec<u32>,
    pub instance_ids: Vec<u32>,
    pub vertex_count: usize,
    /// The provoking vertex is first. A line repeats its second vertex, and a point its only one.
    pub primitives: Vec<Triangle>,
    /// For each index of the piece, where its vertex is.
    slots: Vec<u32>,
    /// By a hash of the id, where a vertex may be already.
    recent: Vec<u32>,
}

pub fn corners(topology: Topology) -> u32 {
    match topology {
        Topology::Points => 1,
        Topology::Lines | Topology::LineStrip => 2,
        Topology::Triangles | Topology::TriangleStrip | Topology::TriangleFan => 3,
    }
}

/// How far it is from one place where a primitive may start to the next, and how many indices each spans.
fn shape(state: &PrimitiveState) -> (u32, u32) {
    let span = corners(state.topology) << u32::from(state.adjacency);
    (if matches!(state.topology, Topology::Lines | Topology::Triangles) { span } else { 1 }, span)
}

/// The places where one may start: those that a restart breaks count too.
pub fn primitive_count(state: &PrimitiveState, indices: u32) -> u32 {
    let (step, span) = shape(state);
    indices.checked_sub(span).map_or(0, |rest| rest / step + 1)
}

enum Indices<'a> {
    Short(&'a [[u8; 2]]),
    Long(&'a [[u8; 4]]),
}

/// Evaluates `$body` with `$indices` as an iterator of `u32`, once for each size of index.
macro_rules! with_indices {
    ($source:expr, $range:expr, |$indices:ident| $body:expr) => {
        match $source {
            Indices::Short(all) => {
                let $indices = all[$range].iter().map(|&bytes| u32::from(u16::from_ne_bytes(bytes)));
                $body
            }
            Indices::Long(all) => {
                let $indices = all[$range].iter().map(|&bytes| u32::from_ne_bytes(bytes));
                $body
            }
        }
    };
}

/// A draw's indices from its first on, and the one that restarts a strip.
fn indices<'a>(draw: &Prepared<'a>) -> Option<(Indices<'a>, Option<u32>)> {
    let ((buffer, format), first) = (draw.indices?, draw.draw.first as usize);
    // SAFETY: the command list keeps the buffer alive. A program that changes it meanwhile gets other indices.
    let bytes = unsafe { std::slice::from_raw_parts(buffer.as_ptr(), buffer.size()) };
    let (indices, all_ones) = match format {
        IndexFormat::U16 => (Indices::Short(&bytes.as_chunks().0[first..]), u16::MAX.into()),
        IndexFormat::U32 => (Indices::Long(&bytes.as_chunks().0[first..]), u32::MAX),
    };
    let (primitive, (step, span)) = (&draw.pipeline.state.primitive, shape(&draw.pipeline.state.primitive));
    Some((indices, (primitive.restart && step < span).then_some(all_ones)))
}

/// The index after the last restart among those that begin these primitives.
pub fn last_strip_start(draw: &Prepared, primitives: Range<u32>) -> Option<u32> {
    let (indices, Some(restart)) = indices(draw)? else { return None };
    let range = primitives.start as usize..primitives.end as usize;
    let found = with_indices!(indices, range, |indices| { indices }.rposition(|index| index == restart));
    found.map(|at| primitives.start + at as u32 + 1)
}

impl Assembly {
    pub fn assemble(&mut self, draw: &Prepared, piece: &Piece) {
        let state = &draw.pipeline.state.primitive;
        let (step, span) = shape(state);
        let range = piece.primitives.start * step..(piece.primitives.end - 1) * step + span;
        self.vertex_ids.clear();
        self.slots.clear();
        if state.topology == Topology::TriangleFan {
            self.find_vertices(draw, piece.strip_start..piece.strip_start + 1);
        }
        self.find_vertices(draw, range);
        let connect = if state.adjacency { Self::connect::<1> } else { Self::connect::<0> };
        connect(self, state.topology, state.provoking_vertex == ProvokingVertex::Last, piece);

        let (vertices, primitives) = (self.vertex_ids.len(), self.primitives.len());
        self.instance_ids.clear();
        for (copy, instance) in piece.instances.clone().enumerate() {
            self.instance_ids.resize((copy + 1) * vertices, draw.draw.first_instance.wrapping_add(instance));
            if copy > 0 {
                self.vertex_ids.extend_from_within(..vertices);
                self.primitives.extend_from_within(..primitives);
                let slots = self.primitives[copy * primitives..].as_flattened_mut();
                slots.iter_mut().for_each(|slot| *slot += (copy * vertices) as u32);
            }
        }
        self.vertex_count = self.vertex_ids.len();
        for ids in [&mut self.vertex_ids, &mut self.instance_ids] {
            ids.resize(self.vertex_count + MAX_LANES as usize, 0);
        }
    }

    fn find_vertices(&mut self, draw: &Prepared, range: Range<u32>) {
        let (first_slot, base) = (self.vertex_ids.len() as u32, draw.draw.base_vertex as u32);
        let Some((indices, restart)) = indices(draw) else {
            self.slots.extend(first_slot..first_slot + range.len() as u32);
            return self.vertex_ids.extend(range.map(|at| draw.draw.first.wrapping_add(at)));
        };
        let is_whole = range.len() == draw.draw.count as usize;
        let start = self.slots.len();
        with_indices!(indices, range.start as usize..range.end as usize, |indices| self.slots.extend(indices));
        let slots = &mut self.slots[start..];

        // Shading a few vertices in vain is cheaper than looking each index up.
        let (least, greatest) = bounds(slots);
        let affordable = if is_whole { slots.len() } else { slots.len() * 2 / 5 };
        let is_dense = ((greatest - least) as usize) < affordable && Some(greatest) != restart;
        if is_dense && !draw.pipeline.vertex.interface().side_effects {
            slots.iter_mut().for_each(|slot| *slot = *slot - least + first_slot);
            return self.vertex_ids.extend((0..greatest - least + 1).map(|at| (least + at).wrapping_add(base)));
        }

        self.recent.resize(RECENT, 0);
        let recent: &mut [u32; RECENT] = self.recent.as_mut_slice().try_into().expect("it has just been sized");
        for slot in slots {
            let id = slot.wrapping_add(base);
            let place = &mut recent[(id ^ (id / RECENT as u32)) as usize % RECENT];
            if Some(*slot) == restart {
                *slot = RESTART;
                continue;
            }
            if self.vertex_ids.get(*place as usize) != Some(&id) {
                *place = self.vertex_ids.len() as u32;
                self.vertex_ids.push(id);
            }
            *slot = *place;
        }
    }

    /// Each primitive is turned, keeping its winding, so that its provoking vertex is first. `EXTRA` is the number of
    /// neighbours for each corner.
    fn connect<const EXTRA: usize>(&mut self, topology: Topology, last_provokes: bool, piece: &Piece) {
        let (slots, primitives) = (&self.slots[..], &mut self.primitives);
        let line = |a, b| if last_provokes { [b, a, a] } else { [a, b, b] };
        let triangle = |[a, b, c]: Triangle| if last_provokes { [c, a, b] } else { [a, b, c] };
        primitives.clear();
        match topology {
            Topology::Points => primitives.extend(slots.iter().map(|&slot| [slot; 3])),
            Topology::Lines if EXTRA > 0 => {
                primitives.extend(slots.as_chunks().0.iter().map(|&[_, a, b, _]| line(a, b)))
            }
            Topology::Triangles if EXTRA > 0 => {
                primitives.extend(slots.as_chunks().0.iter().map(|&[a, _, b, _, c, _]| triangle([a, b, c])));
            }
            Topology::Lines => primitives.extend(slots.as_chunks().0.iter().map(|&[a, b]| line(a, b))),
            Topology::Triangles if !last_provokes => primitives.extend_from_slice(slots.as_chunks().0),
            Topology::Triangles => primitives.extend(slots.as_chunks().0.iter().copied().map(triangle)),
            Topology::LineStrip => {
                let whole = slots.windows(2 << EXTRA).filter(|span| !span.contains(&RESTART));
                primitives.extend(whole.map(|span| line(span[EXTRA], span[EXTRA + 1])));
            }
            Topology::TriangleStrip | Topology::TriangleFan => {
                let is_fan = topology == Topology::TriangleFan;
                let (mut hub, mut position) = (slots[0], piece.primitives.start - piece.strip_start);
                for span in slots[usize::from(is_fan)..].windows(3 << EXTRA) {
                    let [a, b, c] = [span[0], span[1 << EXTRA], span[2 << EXTRA]];
                    hub = if position == 0 { a } else { hub };
                    if position.is_multiple_of(1 << EXTRA) && !span.contains(&RESTART) {
                        primitives.push(match (is_fan, (position >> EXTRA) % 2 == 1, last_provokes) {
                            (true, _, true) => [c, hub, b],
                            (true, _, false) => [b, c, hub],
                            (false, true, true) => [c, b, a],
                            (false, true, false) => [a, c, b],
                            (false, false, _) => triangle([a, b, c]),
                        });
                    }
                    position = if a == RESTART { 0 } else { position + 1 };
                }
            }
        }
    }
}

/// The least and the greatest.
fn bounds(indices: &[u32]) -> (u32, u32) {
    indices.iter().fold((u32::MAX, 0), |(least, greatest), &index| (least.min(index), greatest.max(index)))
}
