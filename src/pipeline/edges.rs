//! Prepares the triangles of a tile's bin for [`cover`](super::cover), a vector of them at once. Their edge functions
//! within the tile become exact 32-bit integers.

use super::FixedStage;
use super::args::read;
use super::constants::{DrawConstants, SUBPIXELS};
use super::samples::{SampleLocation, SamplePattern};
use super::setup::{ArenaOffset, Figure, Record};
use super::tile::{TILE, TileContext, quad_offset};
use crate::ir::{Bool, Builder, Bundle, F32, I32, Memory, Routine, U32, Word};
use crate::limits::SAMPLES;
use std::mem::offset_of;

/// The side of the squares of pixels that are tested together.
pub const BLOCK: i32 = 4;
/// The most triangles that one call takes. Each word of a [`TileTriangle`] has a row this long.
pub const PREPARED: u32 = 64;
const ROW_BYTES: u32 = PREPARED * 4;
const MOST_ROWS: u32 = 8 + 4 * (5 + SAMPLES);
pub const PREPARED_BYTES: u32 = MOST_ROWS * ROW_BYTES;
const SUBPIXEL_BITS: i32 = SUBPIXELS.ilog2() as i32;
/// In blocks: the width and the least height of a triangle that is likely to have rows of them inside it.
const LEAST_BROAD: i32 = 4;
/// Within the guard band, an edge function changes by less than this across a tile.
const FAR: i32 = 1 << 30;

/// A triangle in a tile's bin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BinEntry {
    pub record: ArenaOffset,
    /// The first and the last pixel of the tile that it may cover, each as x and y.
    pub bounds: [[u8; 2]; 2],
}

/// One side of a triangle. A pixel's centre is on its inner side where `start - reach + x * along_x + y * along_y` is
/// not negative, with `x` and `y` in whole pixels.
#[derive(Clone)]
pub struct Edge<'f> {
    pub along_x: I32<'f>,
    pub along_y: I32<'f>,
    /// The function's greatest value in the first block.
    pub start: I32<'f>,
    /// How far that is above its value at the block's first pixel.
    pub reach: I32<'f>,
    /// How far it is above its least value in the block.
    pub range: I32<'f>,
    /// What each sample adds. Empty if all lie at the centre.
    samples: Vec<I32<'f>>,
}

impl<'f> Bundle<'f> for Edge<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        let numbers = [&mut self.along_x, &mut self.along_y, &mut self.start, &mut self.reach, &mut self.range];
        numbers.into_iter().for_each(|number| number.each(visit));
        self.samples.each(visit);
    }
}

impl<'f> Edge<'f> {
    /// From `a` to `b`, clockwise, in sub-pixels from the centre of the first pixel.
    fn new(a: [I32<'f>; 2], b: [I32<'f>; 2], pattern: SamplePattern) -> Self {
        let along_x = a[1] - b[1];
        let along_y = b[0] - a[0];
        // A sample on the edge itself belongs to the triangle only if this is a left edge or a top edge.
        let owns_border = along_y.gt(0).select(along_x + 1, along_x).gt(0);

        // At the first pixel the function is `-along · a / 256`, less a trifle if the border is not owned, and the
        // product has 48 bits. With `a = 256 * whole - rest` it is `along · rest / 256 - along · whole`. The first term
        // fits in 32 bits, and so does the sum unless the edge is far away. Then only its sign matters, which floats give.
        let whole = a.map(|subpixels| (subpixels + SUBPIXELS / 2) >> SUBPIXEL_BITS);
        let rest = [0, 1].map(|axis| (whole[axis] << SUBPIXEL_BITS) - a[axis]);
        let fine = along_x * rest[0] + along_y * rest[1] + owns_border.select(0, -1);
        let near = (fine >> SUBPIXEL_BITS) - (along_x * whole[0] + along_y * whole[1]);
        let outwards = along_x.to_f32().mul_add(whole[0].to_f32(), along_y.to_f32() * whole[1].to_f32());
        let at_first_pixel = outwards.abs().lt(FAR as f32).select(near, outwards.gt(0.0).select(-FAR, FAR));

        // Pixels are whole steps apart, so what the shift drops cannot change a sign.
        let sample = |(_, [x, y]): (u32, SampleLocation)| {
            let sixteenths = along_x * i32::from(x) + along_y * i32::from(y);
            ((fine & (SUBPIXELS - 1)) + sixteenths * (SUBPIXELS / 16)) >> SUBPIXEL_BITS
        };
        let samples: Vec<_> = pattern.iter().filter(|_| pattern.reach() > 0.0).map(sample).collect();

        let furthest = |of: fn(I32<'f>, I32<'f>) -> I32<'f>| {
            let zero = along_x.builder().constant(0);
            (of(along_x, zero) + of(along_y, zero)) * (BLOCK - 1) + samples.iter().copied().reduce(of).unwrap_or(zero)
        };
        let reach = furthest(I32::max);
        Edge { along_x, along_y, start: at_first_pixel + reach, reach, range: reach - furthest(I32::min), samples }
    }

    pub fn at_sample(&self, at_centre: I32<'f>, sample: u32) -> I32<'f> {
        self.samples.get(sample as usize).map_or(at_centre, |&step| at_centre + step)
    }
}

/// Whether a figure's least height is roughly that of a broad one.
fn is_thick<'f>(edges: &[Edge<'f>]) -> Bool<'f> {
    let [first, second] = [0, 1].map(|at| [edges[at].along_x, edges[at].along_y].map(I32::to_f32));
    let longest = first.into_iter().chain(second).map(F32::abs).reduce(F32::max).expect("there are four");
    (first[0] * second[1] - first[1] * second[0]).abs().ge(longest * (LEAST_BROAD * BLOCK * SUBPIXELS) as f32)
}

/// A triangle within one tile, seen from the first pixel of its first block.
#[derive(Clone)]
pub struct TileTriangle<'f> {
    pub record: U32<'f>,
    pub edges: Vec<Edge<'f>>,
    /// Where a plane holds the first block.
    pub offset: U32<'f>,
    /// A bit for each column of blocks.
    pub columns: U32<'f>,
    /// The number of rows of blocks.
    pub rows: U32<'f>,
    /// Not zero if the blocks reach outside the scissor.
    pub is_cut: U32<'f>,
    /// Not zero if it is worth looking for rows of blocks that lie wholly inside it.
    pub is_broad: U32<'f>,
    /// The first pixel's centre in the picture.
    pub centre: [F32<'f>; 2],
}

impl<'f> Bundle<'f> for TileTriangle<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        let numbers = [&mut self.record, &mut self.offset, &mut self.columns, &mut self.rows, &mut self.is_cut];
        numbers.into_iter().for_each(|number| number.each(visit));
        self.is_broad.each(visit);
        self.edges.each(visit);
        self.centre.each(visit);
    }
}

/// Writes a [`TileTriangle`] for each entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prepare {
    pub figure: Figure,
    pub samples: SamplePattern,
}

#[repr(C)]
pub struct PrepareArgs {
    pub tile: *const TileContext,
    pub draw: *const DrawConstants,
    pub entries: *const BinEntry,
    /// From 1 to [`PREPARED`].
    pub count: u32,
    pub prepared: *mut u8,
}

impl FixedStage for Prepare {
    type Args = PrepareArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("prepare", lanes, |f| {
            let count = read!(f.args(), PrepareArgs.count);
            f.count(0, count, lanes, |first| {
                let index = first + f.lane();
                let words = TileTriangle::new(index.min(count - 1), *self).words();
                assert!(words.len() as u32 <= MOST_ROWS);
                for (row, word) in (0..).zip(words) {
                    read!(f.args(), PrepareArgs.prepared).at(row * ROW_BYTES).store(index * 4, word.typed::<u32>());
                }
            });
        })
    }
}

impl<'f> TileTriangle<'f> {
    /// The triangle that [`Prepare`] wrote at `index`.
    pub fn load(prepared: Memory<'f>, index: U32<'f>, stage: Prepare) -> Self {
        // `words` gives the order of the rows for both stages, and needs a triangle. This one is never computed.
        let shape = Self::new(index, stage);
        let load =
            |(row, word): (u32, Word)| prepared.at(row * ROW_BYTES).load::<u32>(index * 4).word().with_type(word.ty());
        shape.with_words((0..).zip(shape.words()).map(load))
    }

    fn new(index: U32<'f>, Prepare { figure, samples }: Prepare) -> Self {
        let args = index.builder().args();
        let tile = read!(args, PrepareArgs.tile);
        let entry = read!(args, PrepareArgs.entries).load_words(index * size_of::<BinEntry>() as u32, 2);
        let record = entry[0];
        let [first, last] = [0, 16].map(|pixel| [0, 8].map(|axis| entry[1].field(pixel + axis, 8).signed()));
        let blocks = [0, 1].map(|axis| ((last[axis] - (first[axis] & !1)) >> BLOCK.ilog2() as i32) + 1);
        // Blocks stay within the tile.
        let in_tile = [0, 1].map(|axis| (first[axis] & !1).min(TILE as i32 - blocks[axis] * BLOCK));
        let pixel = [0, 1].map(|axis| read!(tile, TileContext.origin)[axis].signed() + in_tile[axis]);
        let is_cut = [0, 1].map(|axis| {
            let [start, end] = read!(read!(args, PrepareArgs.draw), DrawConstants.scissor)[axis];
            pixel[axis].to_f32().lt(start) | (pixel[axis] + blocks[axis] * BLOCK).to_f32().gt(end)
        });

        let words = |offset: usize, count| read!(tile, TileContext.records).at(offset as u32).load_words(record, count);
        let origin = words(offset_of!(Record, origin), 2);
        let corners = words(offset_of!(Record, corners), 4);
        let a = [0, 1].map(|axis| (origin[axis].cast::<f32>() * SUBPIXELS as f32).to_i32_unchecked());
        let [b, c] = [0, 2].map(|at| [corners[at].signed(), corners[at + 1].signed()]);
        let from_centre =
            |vertex: [I32<'f>; 2]| [0, 1].map(|axis| vertex[axis] - (pixel[axis] * SUBPIXELS + SUBPIXELS / 2));
        let sides = figure.sides([a, b, c].map(from_centre));
        let edges = Vec::from_iter(sides.map(|[from, to]| Edge::new(from, to, samples)));
        let is_cut = is_cut[0] | is_cut[1];
        let is_broad = !is_cut & blocks[0].ge(LEAST_BROAD) & is_thick(&edges);
        TileTriangle {
            record,
            edges,
            is_broad: is_broad.select(1, 0),
            offset: quad_offset(in_tile[0].unsigned(), in_tile[1].unsigned()),
            columns: (1 << blocks[0].unsigned()) - 1,
            rows: blocks[1].unsigned(),
            is_cut: is_cut.select(1, 0),
            centre: pixel.map(|pixel| pixel.to_f32() + 0.5),
        }
    }
}
