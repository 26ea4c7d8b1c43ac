//! A block of 4x4 pixels: where it lies, and where each lane's pixel lies in it.
//!
//! ```text
//!  the lanes of a block     0  1 │  4  5
//!                           2  3 │  6  7
//!                          ──────┼──────
//!                           8  9 │ 12 13
//!                          10 11 │ 14 15
//! ```

use crate::ir::{Builder, F32, I32, Memory, U32};
use crate::pipeline::edges::{BLOCK, TileTriangle};
use crate::pipeline::tile::{PIXEL_BYTES, QUAD_BYTES, QUAD_ROW_BYTES};

/// A block's pixels, and a tile's row of blocks, whatever the width.
pub const LANES: u32 = 16;
/// The rows of blocks that are tried before any is tested. One loop over all that are touched mispredicts only once.
pub const BAND: u32 = 64 / LANES;

/// A block that a triangle touches.
pub struct Block<'f> {
    /// The first row of blocks of its band.
    pub band: U32<'f>,
    /// Counted row by row from the start of the band.
    pub index: U32<'f>,
}

/// Where each lane's pixel is in a block, as x and y.
fn pixel_in_block(f: &Builder) -> [I32<'_>; 2] {
    [0, 1].map(|axis| f.per_lane(|lane| lane >> axis & 1 | lane >> (axis + 1) & 2).signed())
}

impl<'f> Block<'f> {
    /// A function of the block's first pixel in its band. A table gives it with no arithmetic.
    fn look_up(&self, value: impl Fn(u32, u32) -> u32) -> U32<'f> {
        let values = (0..BAND * LANES).map(|index| value(index % LANES * BLOCK as u32, index / LANES * BLOCK as u32));
        self.index.builder().table(values.collect()).load(self.index * 4)
    }

    /// Where a plane holds the first quad.
    pub fn offset(&self, triangle: &TileTriangle<'f>) -> U32<'f> {
        let band = triangle.offset + self.band * (2 * QUAD_ROW_BYTES);
        self.look_up(|x, y| y / 2 * QUAD_ROW_BYTES + x / 2 * QUAD_BYTES) + band
    }

    /// The centres of the pixels, seen from a point of the picture.
    pub fn centres_from(&self, triangle: &TileTriangle<'f>, point: [F32<'f>; 2]) -> [F32<'f>; 2] {
        let pixel = pixel_in_block(self.index.builder());
        let band = [triangle.centre[0], triangle.centre[1] + (self.band.signed() * BLOCK).to_f32()];
        [0, 1].map(|axis| {
            let in_band = self.look_up(|x, y| ([x, y][axis] as f32).to_bits()).cast::<f32>();
            (pixel[axis].to_f32() + (band[axis] - point[axis])) + in_band
        })
    }

    /// The edge functions at the centres of the pixels.
    pub fn edge_values(&self, triangle: &TileTriangle<'f>, greatest: &[Memory<'f>]) -> Vec<I32<'f>> {
        let [x, y] = pixel_in_block(self.index.builder());
        Vec::from_iter(triangle.edges.iter().zip(greatest).map(|(edge, greatest)| {
            // The block's halves differ by a constant, which saves one multiplication.
            let in_half = (y & 1).ne(0).select(edge.along_y, 0);
            let to_half = (y & 2).ne(0).select(edge.along_y * 2, 0);
            (edge.along_x * x - edge.reach) + (in_half + to_half) + greatest.load::<i32>(self.index * 4)
        }))
    }
}

/// Where a plane holds each lane's pixel, in the block that starts at `offset`.
pub fn pixel_offsets(offset: U32<'_>) -> U32<'_> {
    offset + offset.builder().per_lane(|lane| lane % 8 * PIXEL_BYTES + lane / 8 * QUAD_ROW_BYTES)
}
