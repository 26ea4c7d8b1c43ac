//! Finds the vertices that a piece of a draw needs, once each, and which of them each primitive has.

use std::ops::Range;

use super::indices::{Indices, Shape};
use super::jobs::Piece;
use super::primitives::Primitives;
use crate::pipeline::MAX_LANES;
use crate::pipeline::state::{ProvokingVertex, Topology};
use crate::raster::draws::PreparedDraw;

/// In a list of slots, where an index restarts.
const RESTART: u32 = u32::MAX;
const RECENT: usize = 1 << 12;
/// How far before and after its span a triangle of a strip has neighbours.
const STRIP_MARGIN: u32 = 2;

#[derive(Default)]
pub struct Assembly {
    /// What to shade, instance by instance. Both are padded to whole vectors.
    pub vertex_ids: Vec<u32>,
    pub instance_ids: Vec<u32>,
    pub vertex_count: u32,
    /// For each index of the piece, the slot of its vertex in the first instance.
    slots: Vec<u32>,
    /// How many of those come before the first place: a fan's hub, or a strip's neighbours.
    lead: usize,
    /// By a hash of its id, the slot that a vertex may have already.
    recent: Vec<u32>,
}

impl Assembly {
    pub fn find_vertices(&mut self, draw: &PreparedDraw, piece: &Piece) {
        let state = &draw.pipeline.state.primitive;
        let spanned = Shape::of(draw).indices(&piece.places);
        let mut range = spanned.clone();
        self.vertex_ids.clear();
        self.slots.clear();
        if state.topology == Topology::TriangleFan {
            self.add_indices(draw, piece.strip.start..piece.strip.start + 1);
        } else if state.topology == Topology::TriangleStrip && state.adjacency {
            range = range.start.saturating_sub(STRIP_MARGIN)
                ..draw.arguments.count.min(range.end.saturating_add(STRIP_MARGIN));
        }
        self.lead = self.slots.len() + (spanned.start - range.start) as usize;
        self.add_indices(draw, range);

        let each = self.vertex_ids.len();
        self.instance_ids.clear();
        for (copy, instance) in piece.instances.clone().enumerate() {
            self.instance_ids.resize((copy + 1) * each, draw.arguments.first_instance.wrapping_add(instance));
            if copy > 0 {
                self.vertex_ids.extend_from_within(..each);
            }
        }
        self.vertex_count = self.vertex_ids.len() as u32;
        for ids in [&mut self.vertex_ids, &mut self.instance_ids] {
            ids.resize((self.vertex_count + MAX_LANES) as usize, 0);
        }
    }

    fn add_indices(&mut self, draw: &PreparedDraw, range: Range<u32>) {
        let first_slot = self.vertex_ids.len() as u32;
        let base = draw.arguments.base_vertex as u32;
        let start = self.slots.len();
        let is_whole = range.len() == draw.arguments.count as usize;
        match Indices::of(draw) {
            Some(indices) => indices.append_to(&mut self.slots, range),
            None if draw.arguments.is_indexed() => self.slots.resize(start + range.len(), 0),
            None => {
                self.slots.extend(first_slot..first_slot + range.len() as u32);
                return self.vertex_ids.extend(range.map(|at| draw.arguments.first.wrapping_add(at)));
            }
        }
        let slots = &mut self.slots[start..];
        let restart = Shape::of(draw).restart;

        // Shading a few vertices in vain is cheaper than looking each index up, unless their garbage could do harm.
        let shader = draw.vertex.as_ref().expect("only vertices are assembled").interface();
        // A stipple goes on where a line starts at the slot that the last one ends at.
        let shares = !draw.stipples_strips();
        let affordable = if is_whole { slots.len() } else { slots.len() * 2 / 5 };
        let is_dense =
            |&(least, greatest): &(u32, u32)| ((greatest - least) as usize) < affordable && Some(greatest) != restart;
        if shares
            && !shader.side_effects
            && !shader.loops
            && let Some((least, greatest)) = bounds(slots).filter(is_dense)
        {
            slots.iter_mut().for_each(|slot| *slot = *slot - least + first_slot);
            return self.vertex_ids.extend((0..greatest - least + 1).map(|at| (least + at).wrapping_add(base)));
        }

        self.recent.resize(RECENT, 0);
        let recent: &mut [u32; RECENT] = self.recent.as_mut_slice().try_into().expect("it has just been sized");
        for slot in slots {
            let id = slot.wrapping_add(base);
            let known = &mut recent[(id ^ (id / RECENT as u32)) as usize % RECENT];
            if Some(*slot) == restart {
                *slot = RESTART;
                continue;
            }
            if self.vertex_ids.get(*known as usize) != Some(&id) || !shares {
                *known = self.vertex_ids.len() as u32;
                self.vertex_ids.push(id);
            }
            *slot = *known;
        }
    }

    /// Lists the piece's primitives, and gives their number.
    pub fn connect(&self, draw: &PreparedDraw, piece: &Piece, output: &mut impl Primitives) -> u32 {
        let state = &draw.pipeline.state.primitive;
        let shape = Shape::of(draw);
        let instances = piece.instances.len() as u32;
        let first_id = piece.strip.primitive_id;
        let mut count = 0;
        output.clear();
        for base in (0..instances).map(|instance| instance * (self.vertex_count / instances)) {
            if state.topology == Topology::Triangles && shape.step == 3 {
                output.push_triangles(self.slots.as_chunks().0, base, move |triangle| first_id + triangle);
                count += piece.places.len() as u32;
            } else {
                count += self.connect_instance(draw, shape, piece, base, output);
            }
        }
        count
    }

    fn connect_instance(
        &self,
        draw: &PreparedDraw,
        shape: Shape,
        piece: &Piece,
        base: u32,
        output: &mut impl Primitives,
    ) -> u32 {
        let state = &draw.pipeline.state.primitive;
        let last_provokes = state.provoking_vertex == ProvokingVertex::Last;
        let may_shift = shape.step != shape.period;
        let mut id = piece.strip.primitive_id;
        let mut hub = self.slots[0];
        // How many indices the strip has before the place.
        let mut position = piece.places.start * shape.step - piece.strip.start;
        let mut slots = [0; crate::limits::PATCH_VERTICES as usize];
        for at in (self.lead..).step_by(shape.step as usize).take(piece.places.len()) {
            let span = &self.slots[at..at + shape.span as usize];
            hub = if position == 0 { span[0] } else { hub };
            let is_complete = shape.restart.is_none() || !span.contains(&RESTART);
            if is_complete && (!may_shift || position.is_multiple_of(shape.period)) {
                let moved = |slot: u32| base + slot;
                match (state.topology, span) {
                    (Topology::TriangleFan, &[_, b, c]) => {
                        output.push(&if last_provokes { [hub, b, c] } else { [b, c, hub] }.map(moved), id);
                    }
                    (Topology::TriangleStrip, &[a, b, c]) => {
                        output.push(&strip_triangle([a, b, c], position, state.provoking_vertex).map(moved), id);
                    }
                    (Topology::TriangleStrip, _) => {
                        output.push(&self.with_neighbours(at, position, state.provoking_vertex).map(moved), id);
                    }
                    _ => {
                        slots.iter_mut().zip(span).for_each(|(slot, &first)| *slot = moved(first));
                        output.push(&slots[..span.len()], id);
                    }
                }
                id = id.wrapping_add(1);
            }
            position = if span[0] == RESTART { 0 } else { position + shape.step };
        }
        id.wrapping_sub(piece.strip.primitive_id)
    }

    /// A triangle of a strip with adjacency. Each corner is followed by the neighbour across the side to the next.
    fn with_neighbours(&self, at: usize, position: u32, provoking: ProvokingVertex) -> [u32; 6] {
        let slot = |offset: usize| self.slots[at + offset];
        let is_last = self.slots.get(at + 6..at + 8).is_none_or(|next| next.contains(&RESTART));
        let before = if position == 0 { slot(1) } else { self.slots[at - 2] };
        let after = if is_last { slot(5) } else { slot(6) };
        match (position / 2 % 2, provoking) {
            (0, _) => [slot(0), before, slot(2), after, slot(4), slot(3)],
            (_, ProvokingVertex::First) => [slot(0), slot(3), slot(4), after, slot(2), before],
            (_, ProvokingVertex::Last) => [slot(2), before, slot(0), slot(3), slot(4), after],
        }
    }
}

/// Three vertices of a strip that has `position` before them, in the order that keeps the strip's winding.
pub fn strip_triangle([a, b, c]: [u32; 3], position: u32, provoking: ProvokingVertex) -> [u32; 3] {
    match (position % 2, provoking) {
        (0, _) => [a, b, c],
        (_, ProvokingVertex::First) => [a, c, b],
        (_, ProvokingVertex::Last) => [b, a, c],
    }
}

/// The least and the greatest, if all are below 2^31. Without that, SSE2 would take twice as long to compare them.
fn bounds(indices: &[u32]) -> Option<(u32, u32)> {
    let widen = |(least, greatest): (i32, i32), &index: &u32| (least.min(index as i32), greatest.max(index as i32));
    let (least, greatest) = indices.iter().fold((i32::MAX, -1), widen);
    Some((least.try_into().ok()?, greatest.try_into().ok()?))
}
