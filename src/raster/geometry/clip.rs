//! Clips the few primitives that cross the near or far plane, the guard band or a shader's own plane.
//!
//! A corner is kept as its weights of the primitive's vertices, in double precision, until every plane has cut. So a
//! vast triangle loses nothing by being cut many times, and the varyings are interpolated once.

use smallvec::SmallVec;

use super::vertices::{Vertices, snap};
use crate::pipeline::constants::{DrawConstants, GUARD_BAND};
use crate::pipeline::plan::Plan;
use crate::pipeline::setup::VertexSlot;
use crate::pipeline::vertex_format::{DEPTH_PLANES, VertexLayout, plane_distances};
use crate::raster::RenderPipeline;
use crate::shader::Interpolation;

pub type Polygon = SmallVec<[VertexSlot; 12]>;
/// A number for each vertex of a primitive, and zeros after those.
type PerVertex = [f64; 3];
type Corners = SmallVec<[PerVertex; 12]>;

const VERTICES: [PerVertex; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// On a side that two triangles share, one term is zero, so both get the same bits whatever their order.
fn weigh(weights: PerVertex, values: PerVertex) -> f64 {
    weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]
}

struct Clipper<'a> {
    plan: &'a Plan,
    constants: &'a DrawConstants,
    vertices: &'a mut Vertices,
    /// The provoking vertex is first.
    primitive: &'a [VertexSlot],
}

/// What is left of a point, a line or a triangle. Every vertex of it is projected, and its first has the flat varyings.
pub fn clip(
    pipeline: &RenderPipeline,
    constants: &DrawConstants,
    vertices: &mut Vertices,
    primitive: &[VertexSlot],
) -> Polygon {
    let shared_planes = primitive.iter().fold(u32::MAX, |planes, &slot| planes & vertices.planes_outside(slot));
    if shared_planes != 0 || !primitive.iter().flat_map(|&slot| vertices.position(slot)).all(f32::is_finite) {
        return Polygon::new();
    }
    let mut clipper = Clipper { plan: &pipeline.plan, constants, vertices, primitive };
    let corners = clipper.corners(pipeline.state.primitive.unclipped_depth);
    corners.into_iter().map(|weights| clipper.vertex(weights)).collect::<Option<_>>().unwrap_or_default()
}

/// Keeps what lies inside a plane that the primitive's vertices have these distances to.
fn cut(corners: &[PerVertex], distances: PerVertex, is_closed: bool) -> Corners {
    // Always from the inside out, so that the triangles on both sides of an edge get the same vertex.
    let crossing = |inside: PerVertex, outside: PerVertex| {
        let [before, after] = [inside, outside].map(|corner| weigh(corner, distances));
        let share = before / (before - after);
        [0, 1, 2].map(|vertex| inside[vertex] + share * (outside[vertex] - inside[vertex]))
    };
    let is_inside = |corner| weigh(corner, distances) >= 0.0;
    let mut kept = Corners::new();
    for (at, &corner) in corners.iter().enumerate() {
        kept.extend(is_inside(corner).then_some(corner));
        let Some(&next) = corners.get(at + 1).or(corners.first().filter(|_| is_closed)) else { break };
        match (is_inside(corner), is_inside(next)) {
            (true, false) => kept.push(crossing(corner, next)),
            (false, true) => kept.push(crossing(next, corner)),
            _ => {}
        }
    }
    kept
}

impl Clipper<'_> {
    fn each_vertex(&self, value: impl Fn(VertexSlot) -> f64) -> PerVertex {
        [0, 1, 2].map(|vertex| self.primitive.get(vertex).map_or(0.0, |&slot| value(slot)))
    }

    fn words(&self, word: usize) -> PerVertex {
        self.each_vertex(|slot| self.vertices.get(slot)[word].into())
    }

    fn corners(&self, unclipped_depth: bool) -> Corners {
        let layout = self.plan.layout;
        let own = |plane: u32| self.words(layout.distances() + plane as usize);
        let is_culled = |distances: PerVertex| distances[..self.primitive.len()].iter().all(|&it| it < 0.0);
        if (0..layout.cull_distances).any(|plane| is_culled(own(layout.clip_distances + plane))) {
            return Corners::new();
        }
        let guard = self.constants.guard.map(|span| span.map(f64::from));
        let fixed =
            |plane| self.each_vertex(|slot| plane_distances(self.vertices.position(slot).map(f64::from), guard)[plane]);
        // The near plane goes first, and often leaves nothing for the guard band.
        let planes = DEPTH_PLANES.filter(|_| !unclipped_depth).chain(0..DEPTH_PLANES.start).map(fixed);
        // An infinite distance times a weight of zero would be a NaN.
        let finite = |distances: PerVertex| distances.map(|it| it.clamp(f32::MIN.into(), f32::MAX.into()));
        let planes = planes.chain((0..layout.clip_distances).map(own).map(finite));
        let crossed = planes.filter(|distances| !distances.iter().all(|&it| it >= 0.0));
        let whole = Corners::from_slice(&VERTICES[..self.primitive.len()]);
        crossed.fold(whole, |corners, distances| cut(&corners, distances, self.primitive.len() == 3))
    }

    /// A new vertex, since other primitives may share the old ones. Nothing if it has no place in the picture.
    fn vertex(&mut self, weights: PerVertex) -> Option<VertexSlot> {
        let provoking = self.primitive[0];
        let slot = match VERTICES.iter().position(|vertex| *vertex == weights) {
            Some(vertex) => self.vertices.copy(self.primitive[vertex]),
            None => self.interpolated(weights),
        };
        self.vertices.copy_flat(self.plan, provoking, slot);
        if !self.vertices.is_projected(slot) {
            let DrawConstants { scale, offset, .. } = self.constants;
            let position = self.vertices.position(slot);
            let inverse_w = (position[3] > VertexLayout::LEAST_W).then_some(1.0 / position[3])?;
            let [x, y, z] = [0, 1, 2].map(|axis| (position[axis] * inverse_w).mul_add(scale[axis], offset[axis]));
            #[expect(
                clippy::manual_clamp,
                reason = "`clamp` would keep the NaN that a viewport without width can make"
            )]
            let [x, y] = [x, y].map(|pixels| snap(pixels.max(GUARD_BAND[0]).min(GUARD_BAND[1])));
            self.vertices.get_mut(slot)[..4].copy_from_slice(&[x, y, z, inverse_w]);
        }
        Some(slot)
    }

    fn interpolated(&mut self, weights: PerVertex) -> VertexSlot {
        let slot = self.vertices.copy(self.primitive[0]);
        self.vertices.unproject(slot);
        let w = self.words(VertexLayout::POSITION + 3);
        let in_picture = [0, 1, 2].map(|vertex| weights[vertex] * w[vertex] / weigh(weights, w));
        let varyings = (VertexLayout::VARYINGS..).zip(&self.plan.varyings.0);
        let varyings = varyings.filter_map(|(word, varying)| match varying.interpolation {
            Interpolation::Perspective => Some((word, weights)),
            Interpolation::Linear => Some((word, in_picture)),
            Interpolation::Flat => None,
        });
        let own = (VertexLayout::POSITION..VertexLayout::VARYINGS).chain(self.plan.layout.point_size());
        for (word, weights) in own.map(|word| (word, weights)).chain(varyings) {
            self.vertices.get_mut(slot)[word] = weigh(weights, self.words(word)) as f32;
        }
        slot
    }
}
