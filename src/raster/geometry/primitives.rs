//! What one producer of primitives hands to the next stage.

use super::vertices::Vertices;
use crate::pipeline::primitive_input::PrimitiveList;
use crate::pipeline::setup::{Primitive, VertexSlot};
use crate::pipeline::state::ProvokingVertex;
use std::ops::Range;

/// Shaded vertices, and the primitives that they make.
pub trait Primitives {
    fn vertices(&mut self) -> &mut Vertices;

    /// Forgets the primitives, and keeps the vertices.
    fn clear(&mut self);

    /// The slots are in Vulkan's order, so the provoking vertex is the first or the last.
    fn push(&mut self, slots: &[u32], id: u32);

    /// Adds a list of triangles, whose slots count from `base`.
    fn push_triangles(&mut self, triangles: &[[u32; 3]], base: u32, id_of: impl Fn(u32) -> u32) {
        (0..).zip(triangles).for_each(|(at, slots)| self.push(&slots.map(|slot| base + slot), id_of(at)));
    }
}

/// For a tessellation control or geometry shader.
#[derive(Default)]
pub struct ShaderInput {
    pub vertices: Vertices,
    slots: Vec<VertexSlot>,
    ids: Vec<u32>,
}

impl ShaderInput {
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The primitives in runs of at most `most`.
    pub fn runs(&self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.ids.len();
        (0..count).step_by(most).map(move |first| first..count.min(first + most))
    }

    pub fn list(&self, run: Range<usize>) -> PrimitiveList {
        let size = self.slots.len() / self.ids.len();
        PrimitiveList {
            vertices: self.vertices.as_ptr(),
            slots: self.slots[run.start * size..run.end * size].as_ptr(),
            ids: self.ids[run.clone()].as_ptr(),
            count: run.len() as u32,
            size: size as u32,
        }
    }
}

impl Primitives for ShaderInput {
    fn vertices(&mut self) -> &mut Vertices {
        &mut self.vertices
    }

    fn clear(&mut self) {
        self.slots.clear();
        self.ids.clear();
    }

    #[inline]
    fn push(&mut self, slots: &[u32], id: u32) {
        self.slots.extend(slots.iter().copied().map(VertexSlot));
        self.ids.push(id);
    }
}

/// For the rasterizer. Each primitive is turned, keeping its winding, so that its provoking vertex is first.
#[derive(Default)]
pub struct Drawable {
    pub vertices: Vertices,
    pub list: Vec<Primitive>,
    pub provoking: ProvokingVertex,
}

impl Drawable {
    /// The slots of a primitive with this many, in Vulkan's order.
    pub fn in_order(&self, primitive: &Primitive, corners: usize) -> impl Iterator<Item = VertexSlot> {
        let turn = usize::from(self.provoking == ProvokingVertex::Last);
        primitive.corners[turn..corners].iter().chain(&primitive.corners[..turn]).copied()
    }
}

impl Primitives for Drawable {
    fn vertices(&mut self) -> &mut Vertices {
        &mut self.vertices
    }

    fn clear(&mut self) {
        self.list.clear();
    }

    #[inline(always)]
    fn push(&mut self, slots: &[u32], id: u32) {
        use ProvokingVertex::{First, Last};
        let corners = match (slots, self.provoking) {
            (&[a], _) => [a; 3],
            (&[a, b] | &[_, a, b, _], First) | (&[b, a] | &[_, b, a, _], Last) => [a, b, b],
            (&[a, b, c] | &[a, _, b, _, c, _], First) | (&[b, c, a] | &[b, _, c, _, a, _], Last) => [a, b, c],
            _ => unreachable!("patches are never drawn"),
        };
        self.list.push(Primitive { corners: corners.map(VertexSlot), id });
    }

    fn push_triangles(&mut self, triangles: &[[u32; 3]], base: u32, id_of: impl Fn(u32) -> u32) {
        let last_provokes = self.provoking == ProvokingVertex::Last;
        self.list.extend(triangles.iter().enumerate().map(move |(at, &[a, b, c])| {
            let [a, b, c] = if last_provokes { [c, a, b] } else { [a, b, c] };
            Primitive { corners: [a, b, c].map(|slot| VertexSlot(base + slot)), id: id_of(at as u32) }
        }));
    }
}
