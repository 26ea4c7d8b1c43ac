//! Shaded vertices, to which clipping and widening add more.

use crate::Error;
use crate::pipeline::MAX_LANES;
use crate::pipeline::constants::SUBPIXELS;
use crate::pipeline::plan::Plan;
use crate::pipeline::setup::VertexSlot;
use crate::pipeline::vertex_format::VertexLayout;
use crate::raster::memory::lengthen;

#[derive(Default)]
pub struct Vertices {
    /// Integers are kept as their bits.
    words: Vec<f32>,
    stride: usize,
    count: u32,
}

pub fn snap(pixels: f32) -> f32 {
    // Adding and taking away this much leaves the nearest step, without a call into the C library.
    const ROUNDER: f64 = (3u64 << 51) as f64 / SUBPIXELS as f64;
    (f64::from(pixels) + ROUNDER - ROUNDER) as f32
}

impl Vertices {
    /// Empties it, for vertices of this many words.
    pub fn reset(&mut self, stride: usize) {
        self.stride = stride;
        self.count = 0;
    }

    /// Adds `count` vertices for a stage to write, with room for it to write whole vectors.
    pub fn append(&mut self, count: u32) -> Result<*mut u32, Error> {
        let start = self.count as usize * self.stride;
        self.count += count;
        lengthen(&mut self.words, (self.count + MAX_LANES) as usize * self.stride)?;
        Ok(self.words[start..].as_mut_ptr().cast())
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn bytes(&self) -> usize {
        4 * self.count as usize * self.stride
    }

    pub fn truncate(&mut self, count: u32) {
        self.count = self.count.min(count);
    }

    pub fn as_ptr(&self) -> *const u32 {
        self.words.as_ptr().cast()
    }

    pub fn get(&self, slot: VertexSlot) -> &[f32] {
        &self.words[slot.0 as usize * self.stride..][..self.stride]
    }

    pub fn get_mut(&mut self, slot: VertexSlot) -> &mut [f32] {
        &mut self.words[slot.0 as usize * self.stride..][..self.stride]
    }

    /// The last vertex, and an earlier one.
    pub fn last_and(&mut self, earlier: VertexSlot) -> (&mut [f32], &[f32]) {
        let (before, last) = self.words.split_at_mut((self.count as usize - 1) * self.stride);
        (&mut last[..self.stride], &before[earlier.0 as usize * self.stride..][..self.stride])
    }

    /// Gives the copy's slot.
    #[inline(always)]
    pub fn copy(&mut self, slot: VertexSlot) -> VertexSlot {
        let source = slot.0 as usize * self.stride;
        let end = self.count as usize * self.stride;
        if self.words.len() < end + 2 * self.stride {
            self.words.resize(end + 2 * self.stride, 0.0);
        }
        self.words.copy_within(source..source + self.stride, end);
        self.count += 1;
        VertexSlot(self.count - 1)
    }
}

/// For vertices with a [`VertexLayout`].
impl Vertices {
    /// Whether the vertex has a place in the picture, being inside every plane.
    pub fn is_projected(&self, slot: VertexSlot) -> bool {
        !self.get(slot)[0].is_nan()
    }

    /// Leaves it to the clipper to find the vertex's place.
    pub fn unproject(&mut self, slot: VertexSlot) {
        self.get_mut(slot)[..2].copy_from_slice(&[f32::NAN, 0.0]);
    }

    /// A bit for each plane that the vertex is known to lie outside.
    pub fn planes_outside(&self, slot: VertexSlot) -> u32 {
        if self.is_projected(slot) { 0 } else { self.get(slot)[1].to_bits() }
    }

    /// In the picture: x, y, depth and 1/w.
    pub fn window(&self, slot: VertexSlot) -> [f32; 4] {
        *self.get(slot).first_chunk().expect("a vertex has a place")
    }

    /// In clip space.
    pub fn position(&self, slot: VertexSlot) -> [f32; 4] {
        *self.get(slot)[VertexLayout::POSITION..].first_chunk().expect("a vertex has a position")
    }

    /// Copies what a primitive takes from its provoking vertex.
    pub fn copy_flat(&mut self, plan: &Plan, from: VertexSlot, to: VertexSlot) {
        for word in plan.flat_words() {
            self.get_mut(to)[word] = self.get(from)[word];
        }
    }
}
