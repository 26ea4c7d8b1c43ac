//! The shaded vertices of one piece, to which clipping and widening add more.

use crate::pipeline::MAX_LANES;
use crate::pipeline::constants::SUBPIXELS;
use crate::pipeline::vertex::VertexLayout;

#[derive(Default)]
pub struct Vertices {
    /// Integers are kept as their bits.
    words: Vec<f32>,
    pub layout: VertexLayout,
    stride: usize,
    count: u32,
}

pub fn snap(pixels: f32) -> f32 {
    // Adding and taking away this much leaves the nearest step, without a call into the C library.
    const ROUNDER: f64 = (3u64 << 51) as f64 / SUBPIXELS as f64;
    (f64::from(pixels) + ROUNDER - ROUNDER) as f32
}

impl Vertices {
    /// Makes room for the vertex stage to write `count` vertices, in whole vectors.
    pub fn reset(&mut self, layout: VertexLayout, count: usize) -> *mut u32 {
        (self.layout, self.stride, self.count) = (layout, layout.words(), count as u32);
        self.reserve(count + MAX_LANES as usize);
        self.words.as_mut_ptr().cast()
    }

    fn reserve(&mut self, count: usize) {
        if self.words.len() < count * self.stride {
            self.words.resize(count * self.stride, 0.0);
        }
    }

    pub fn as_ptr(&self) -> *const u32 {
        self.words.as_ptr().cast()
    }

    pub fn get(&self, slot: u32) -> &[f32] {
        &self.words[slot as usize * self.stride..][..self.stride]
    }

    pub fn get_mut(&mut self, slot: u32) -> &mut [f32] {
        &mut self.words[slot as usize * self.stride..][..self.stride]
    }

    /// Whether the vertex has a place in the picture, being inside every plane.
    pub fn is_projected(&self, slot: u32) -> bool {
        !self.get(slot)[0].is_nan()
    }

    /// A bit for each plane that the vertex lies outside.
    pub fn planes_outside(&self, slot: u32) -> u32 {
        if self.is_projected(slot) { 0 } else { self.get(slot)[1].to_bits() }
    }

    pub fn position(&self, slot: u32) -> [f32; 4] {
        *self.get(slot)[VertexLayout::POSITION..].first_chunk().expect("a vertex has a position")
    }

    /// Gives the copy's slot.
    pub fn copy(&mut self, slot: u32) -> u32 {
        self.reserve(self.count as usize + 2);
        let start = slot as usize * self.stride;
        self.words.copy_within(start..start + self.stride, self.count as usize * self.stride);
        self.count += 1;
        self.count - 1
    }
}
