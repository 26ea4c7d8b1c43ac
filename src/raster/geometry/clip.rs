//! Clips the few primitives that cross the near or far plane, the guard band or a shader's own plane.

use super::vertices::{Vertices, snap};
use crate::pipeline::constants::{DrawConstants, GUARD_BAND};
use crate::pipeline::vertex_format::{DEPTH_PLANES, VertexLayout, plane_distances};
use crate::raster::RenderPipeline;
use crate::shader::Interpolation;
use smallvec::SmallVec;

pub type Polygon = SmallVec<[u32; 12]>;

const FIXED_PLANES: usize = 6;

struct Clipper<'a> {
    pipeline: &'a RenderPipeline,
    constants: &'a DrawConstants,
    vertices: &'a mut Vertices,
    provoking: u32,
}

/// What is left of a point, a line or a triangle. Every vertex of it is projected, and its first has the flat varyings.
pub fn clip(
    pipeline: &RenderPipeline,
    constants: &DrawConstants,
    vertices: &mut Vertices,
    primitive: &[u32],
) -> Polygon {
    let mut polygon = Polygon::from_slice(primitive);
    if primitive.iter().all(|&slot| vertices.is_projected(slot)) {
        return polygon;
    }
    if primitive.iter().fold(u32::MAX, |planes, &slot| planes & vertices.planes_outside(slot)) != 0 {
        return Polygon::new();
    }
    let (layout, unclipped_depth) = (pipeline.plan.layout, pipeline.state.primitive.unclipped_depth);
    let mut clipper = Clipper { pipeline, constants, vertices, provoking: primitive[0] };
    let culling = FIXED_PLANES + layout.clip_distances as usize;
    let is_outside = |plane| primitive.iter().all(|&slot| clipper.distance(slot, plane) < 0.0);
    let is_finite = primitive.iter().flat_map(|&slot| clipper.vertices.position(slot)).all(f32::is_finite);
    if !is_finite || (culling..culling + layout.cull_distances as usize).any(is_outside) {
        return Polygon::new();
    }
    // The near plane goes first, and often leaves nothing for the guard band.
    let planes = DEPTH_PLANES.filter(|_| !unclipped_depth).chain(0..DEPTH_PLANES.start).chain(FIXED_PLANES..culling);
    for plane in planes {
        polygon = clipper.cut(&polygon, plane, primitive.len() == 3);
    }
    polygon.into_iter().map(|slot| clipper.finish(slot)).collect::<Option<_>>().unwrap_or_default()
}

impl Clipper<'_> {
    fn distance(&self, slot: u32, plane: usize) -> f64 {
        match plane.checked_sub(FIXED_PLANES) {
            Some(own) => self.vertices.get(slot)[self.pipeline.plan.layout.distances() + own].into(),
            None => {
                let guard = self.constants.guard.map(|span| span.map(f64::from));
                plane_distances(self.vertices.position(slot).map(f64::from), guard)[plane]
            }
        }
    }

    fn cut(&mut self, polygon: &[u32], plane: usize, is_closed: bool) -> Polygon {
        let mut kept = Polygon::new();
        for (at, &slot) in polygon.iter().enumerate() {
            let here = (slot, self.distance(slot, plane));
            kept.extend((here.1 >= 0.0).then_some(slot));
            let Some(&next) = polygon.get(at + 1).or(polygon.first().filter(|_| is_closed)) else { break };
            let next = (next, self.distance(next, plane));
            // Always from the inside out, so that the triangles on both sides of an edge get the same vertex.
            match (here.1 >= 0.0, next.1 >= 0.0) {
                (true, false) => kept.push(self.between(here, next)),
                (false, true) => kept.push(self.between(next, here)),
                _ => {}
            }
        }
        kept
    }

    /// A new vertex where the distance to the plane is zero.
    fn between(&mut self, (inside, before): (u32, f64), (outside, after): (u32, f64)) -> u32 {
        let (slot, share) = (self.vertices.copy(inside), before / (before - after));
        let [near_w, far_w] = [inside, outside].map(|slot| f64::from(self.vertices.position(slot)[3]));
        let share_in_picture = share * far_w / (near_w + share * (far_w - near_w));
        for word in VertexLayout::POSITION..self.pipeline.plan.layout.words() {
            let share = if word
                .checked_sub(VertexLayout::VARYINGS)
                .and_then(|at| self.pipeline.plan.varyings.0.get(at))
                .is_some_and(|it| it.interpolation == Interpolation::Linear)
            {
                share_in_picture
            } else {
                share
            };
            let [near, far] = [inside, outside].map(|slot| f64::from(self.vertices.get(slot)[word]));
            self.vertices.get_mut(slot)[word] = (near + share * (far - near)) as f32;
        }
        self.vertices.get_mut(slot)[0] = f32::NAN;
        slot
    }

    /// A copy of the vertex, since others may share it, with a place in the picture and the flat varyings.
    fn finish(&mut self, slot: u32) -> Option<u32> {
        let (slot, constants) = (self.vertices.copy(slot), self.constants);
        self.vertices.copy_flat(&self.pipeline.plan, self.provoking, slot);
        if !self.vertices.is_projected(slot) {
            let position = self.vertices.position(slot);
            let inverse_w = (position[3] > VertexLayout::LEAST_W).then_some(1.0 / position[3])?;
            let [x, y, z] = [0, 1, 2]
                .map(|axis| (position[axis] * inverse_w).mul_add(constants.scale[axis], constants.offset[axis]));
            // Unlike `clamp`, this leaves no NaN, which a viewport without width can make.
            #[expect(clippy::manual_clamp, reason = "`clamp` would let a NaN through")]
            let [x, y] = [x, y].map(|pixels| snap(pixels.max(GUARD_BAND[0]).min(GUARD_BAND[1])));
            self.vertices.get_mut(slot)[..4].copy_from_slice(&[x, y, z, inverse_w]);
        }
        Some(slot)
    }
}
