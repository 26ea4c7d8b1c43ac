//! A triangle's edge functions within one tile, as exact 32-bit integers, for a vector of triangles at once.

use super::constants::{SUBPIXELS, sample_offsets};
use crate::ir::{Bundle, I32, Word};

const SUBPIXEL_BITS: i32 = SUBPIXELS.ilog2() as i32;
/// Within the guard band, an edge function changes by less than this across a tile.
const FAR: i32 = 1 << 30;

/// One side of a triangle. A sample is on its inner side where `start + x * along_x + y * along_y + samples[n]` is not
/// negative, with `x` and `y` in whole pixels.
#[derive(Clone)]
pub struct Edge<'f> {
    pub along_x: I32<'f>,
    pub along_y: I32<'f>,
    pub start: I32<'f>,
    /// Empty for a single sample.
    pub samples: Vec<I32<'f>>,
}

impl<'f> Bundle<'f> for Edge<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        [&mut self.along_x, &mut self.along_y, &mut self.start].into_iter().for_each(|number| number.each(visit));
        self.samples.each(visit);
    }
}

impl<'f> Edge<'f> {
    /// From `a` to `b`, clockwise, in sub-pixels from the centre of the first pixel.
    pub fn new(a: [I32<'f>; 2], b: [I32<'f>; 2], samples: u32) -> Self {
        let (along_x, along_y) = (a[1] - b[1], b[0] - a[0]);
        // A sample on the edge itself belongs to the triangle only if this is a left edge or a top edge.
        let owns_border = along_y.gt(0).select(along_x + 1, along_x).gt(0);

        // The function at the first pixel has 48 bits. Its whole pixels and the rest are taken apart, so that each
        // fits in 32 unless the edge is far away; then only its sign matters, which floats give.
        let whole = a.map(|subpixels| (subpixels + SUBPIXELS / 2) >> SUBPIXEL_BITS);
        let rest = [0, 1].map(|axis| (whole[axis] << SUBPIXEL_BITS) - a[axis]);
        let fine = along_x * rest[0] + along_y * rest[1] + owns_border.select(0, -1);
        let near = (fine >> SUBPIXEL_BITS) - (along_x * whole[0] + along_y * whole[1]);
        let outwards = along_x.to_f32().mul_add(whole[0].to_f32(), along_y.to_f32() * whole[1].to_f32());
        let start = outwards.abs().lt(FAR as f32).select(near, outwards.gt(0.0).select(-FAR, FAR));

        // Pixels are whole steps apart, so what the shift drops cannot change a sign.
        let sample = |&[x, y]: &[i32; 2]| {
            ((fine & (SUBPIXELS - 1)) + (along_x * x + along_y * y) * (SUBPIXELS / 16)) >> SUBPIXEL_BITS
        };
        let samples = sample_offsets(samples).iter().filter(|_| samples > 1).map(sample).collect();
        Edge { along_x, along_y, start, samples }
    }

    /// Counts the function from the best sample of a square of `side` pixels, rather than from its first pixel. Gives
    /// what that adds.
    pub fn reach(&mut self, side: i32) -> I32<'f> {
        let best_pixel = (self.along_x.max(0) + self.along_y.max(0)) * (side - 1);
        let reach = self.samples.iter().copied().reduce(I32::max).map_or(best_pixel, |sample| best_pixel + sample);
        self.start = self.start + reach;
        reach
    }
}
