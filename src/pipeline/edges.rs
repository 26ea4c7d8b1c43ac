//! Prepares the triangles of a tile's bin for [`cover`](super::cover), a vector of them at once. Their edge functions
//! within the tile become exact 32-bit integers.

use super::args::read;
use super::constants::{DrawConstants, SUBPIXELS, sample_offsets};
use super::pack::TileArgs;
use super::setup::Record;
use super::tile::{TILE, quad_offset};
use crate::ir::{Builder, Bundle, F32, I32, Memory, Routine, U32, Word};
use std::mem::offset_of;

/// The side of the squares of pixels that are tested together.
pub const WINDOW: i32 = 4;
/// The most triangles that one call takes. Each of their words has a row this long in [`TileArgs::prepared`].
pub const PREPARED: u32 = 64;
pub const PREPARED_BYTES: u32 = 32 * PREPARED * 4;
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
    fn new(a: [I32<'f>; 2], b: [I32<'f>; 2], samples: u32) -> Self {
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
    fn reach(&mut self, side: i32) -> I32<'f> {
        let best_pixel = (self.along_x.max(0) + self.along_y.max(0)) * (side - 1);
        let reach = self.samples.iter().copied().reduce(I32::max).map_or(best_pixel, |sample| best_pixel + sample);
        self.start = self.start + reach;
        reach
    }
}

/// A triangle in a tile's bin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Entry {
    pub record: u32,
    /// The first and the last pixel of the tile that it may cover, each as x and y.
    pub bounds: [[u8; 2]; 2],
}

/// A triangle, seen from the first pixel of its first window.
#[derive(Clone)]
pub struct Prepared<'f> {
    pub record: U32<'f>,
    /// Each with its reach: how far its best sample in a window is above the first pixel.
    pub edges: [(Edge<'f>, I32<'f>); 3],
    /// Where a plane holds the first window.
    pub offset: U32<'f>,
    /// A bit for each column of windows, and the number of rows.
    pub columns: U32<'f>,
    pub rows: U32<'f>,
    /// Not zero if the windows reach outside the scissor.
    pub is_cut: U32<'f>,
    /// The first pixel's centre in the picture.
    pub centre: [F32<'f>; 2],
}

impl<'f> Bundle<'f> for Prepared<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        let numbers = [&mut self.record, &mut self.offset, &mut self.columns, &mut self.rows, &mut self.is_cut];
        numbers.into_iter().for_each(|number| number.each(visit));
        self.edges.each(visit);
        self.centre.each(visit);
    }
}

/// Takes [`TileArgs`] with a list of [`Entry`].
pub fn prepare(samples: u32, lanes: u32) -> Routine {
    Builder::build("prepare", lanes, |f| {
        let count = read!(f.args(), TileArgs.count);
        f.count(0, count, lanes, |first| {
            let words = Prepared::new((first + f.lane()).min(count - 1), samples).words();
            assert!(words.len() as u32 * PREPARED * 4 <= PREPARED_BYTES);
            (0..).zip(words).for_each(|(at, word)| row(f, at).store((first + f.lane()) * 4, word.typed::<u32>()));
        });
    })
}

fn row(f: &Builder, word: u32) -> Memory<'_> {
    read!(f.args(), TileArgs.prepared).at(word * PREPARED * 4)
}

impl<'f> Prepared<'f> {
    /// The triangle that [`prepare`] wrote at `index`.
    pub fn load(index: U32<'f>, samples: u32) -> Self {
        // Only its arrangement is used, so it leaves no code.
        let shape = Self::new(index, samples);
        let load =
            |(at, word): (u32, Word)| row(index.builder(), at).load::<u32>(index * 4).word().with_type(word.ty());
        shape.with_words((0..).zip(shape.words()).map(load))
    }

    fn new(index: U32<'f>, samples: u32) -> Self {
        let args = index.builder().args();
        let entry = read!(args, TileArgs.list).load_words(index * size_of::<Entry>() as u32, 2);
        let [first, last] = [0, 16].map(|at| [0, 8].map(|axis| entry[1].field(at + axis, 8).signed()));
        let windows = [0, 1].map(|axis| ((last[axis] - (first[axis] & !1)) >> 2) + 1);
        // Windows stay within the tile.
        let corner = [0, 1].map(|axis| (first[axis] & !1).min(TILE as i32 - windows[axis] * WINDOW));
        let pixel = [0, 1].map(|axis| read!(args, TileArgs.origin)[axis].signed() + corner[axis]);
        let is_cut = [0, 1].map(|axis| {
            let [start, end] = read!(read!(args, TileArgs.draw), DrawConstants.scissor)[axis];
            pixel[axis].to_f32().lt(start) | (pixel[axis] + windows[axis] * WINDOW).to_f32().gt(end)
        });

        let words = |offset: usize, count| read!(args, TileArgs.records).at(offset as u32).load_words(entry[0], count);
        let (origin, corners) = (words(offset_of!(Record, origin), 2), words(offset_of!(Record, corners), 4));
        let a = [0, 1].map(|axis| (origin[axis].cast::<f32>() * SUBPIXELS as f32).to_i32_unchecked());
        let [b, c] = [0, 2].map(|at| [corners[at].signed(), corners[at + 1].signed()]);
        let [a, b, c] =
            [a, b, c].map(|vertex| [0, 1].map(|axis| vertex[axis] - (pixel[axis] * SUBPIXELS + SUBPIXELS / 2)));
        let edges = [(a, b), (b, c), (c, a)].map(|(from, to)| {
            let mut edge = Edge::new(from, to, samples);
            let reach = edge.reach(WINDOW);
            (edge, reach)
        });
        Prepared {
            record: entry[0],
            edges,
            offset: quad_offset(corner[0].unsigned(), corner[1].unsigned()),
            columns: (1 << windows[0].unsigned()) - 1,
            rows: windows[1].unsigned(),
            is_cut: (is_cut[0] | is_cut[1]).select(1, 0),
            centre: pixel.map(|pixel| pixel.to_f32() + 0.5),
        }
    }
}
