//! Finds the samples that triangles cover in a tile, tests them if it may, and lists the quads that are left.
//!
//! Edge functions are exact integers. A triangle is walked in windows of 4x4 pixels that start at its first quad, so a
//! small one needs only one; in a wide one, the lanes first find which windows of a row it touches.

use super::args::{put, read};
use super::constants::{SUBPIXELS, sample_offsets};
use super::depth_stencil::{Samples, depth_at};
use super::pack::{Progress, QUAD_BYTES, QUADS_BEFORE_FLUSH, TileArgs};
use super::setup::Record;
use super::state::DepthStencilState;
use super::tile::{QUAD_ROW_BYTES, quad_offset};
use crate::ir::{Bool, Builder, I32, I64, Memory, Routine, Sharing, U32, Unit, Var};

/// A window's pixels, whatever the width.
const LANES: u32 = 16;

/// A triangle in a tile's bin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Entry {
    pub record: u32,
    /// The first and the last pixel of the tile that it may cover, each as x and y.
    pub bounds: [[u8; 2]; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cover {
    pub samples: u32,
    pub sample_mask: u32,
    pub test: Option<DepthStencilState>,
    /// Whether quads are listed for shading.
    pub lists: bool,
}

/// One side of a triangle. A pixel is on its inner side where `start + x * along_x + y * along_y` is not negative.
struct Edge<'f> {
    start: I32<'f>,
    along_x: I32<'f>,
    along_y: I32<'f>,
    /// What each sample adds.
    samples: Vec<I32<'f>>,
}

impl<'f> Edge<'f> {
    /// From `a` to `b`, clockwise, in sub-pixels from the centre of the first pixel.
    fn new(a: [I32<'f>; 2], b: [I32<'f>; 2], samples: u32) -> Self {
        let (along_x, along_y) = (a[1] - b[1], b[0] - a[0]);
        // A sample on the edge itself belongs to the triangle only if this is a left edge or a top edge.
        let owns_border = (along_x * 2 + along_y.gt(0).select(1, 0)).gt(0);
        let exact = -(along_x.widen() * a[0].widen() + along_y.widen() * a[1].widen()) - owns_border.select(0i64, 1i64);
        // Pixels are whole steps apart, so the fraction cannot change a sign. Nor can the clamp, within a tile.
        let (bits, fraction) = (SUBPIXELS.ilog2() as i32, exact.narrow() & (SUBPIXELS - 1));
        let start = (exact >> i64::from(bits)).clamp(-1 << 30, 1 << 30).narrow();
        let sample = |&[x, y]: &[i32; 2]| match [x, y] {
            [0, 0] => start.builder().constant(0),
            _ => (fraction + (along_x * x + along_y * y) * (SUBPIXELS / 16)) >> bits,
        };
        Edge { start, along_x, along_y, samples: sample_offsets(samples).iter().map(sample).collect() }
    }

    fn at(&self, x: I32<'f>, y: I32<'f>) -> I32<'f> {
        self.along_x * x + self.along_y * y
    }

    /// No sample of the window in each lane's column has more than this above the start of its row.
    fn best_in_windows(&self) -> I32<'f> {
        let f = self.start.builder();
        let best_sample = self.samples.iter().copied().reduce(I32::max).expect("a pixel has samples");
        self.along_x * (f.lane() * 4).signed() + ((self.along_x.max(0) + self.along_y.max(0)) * 3 + best_sample)
    }
}

fn all_inside<'f>(distances: impl IntoIterator<Item = I32<'f>>) -> Bool<'f> {
    distances.into_iter().reduce(|a, b| a | b).expect("there are distances").ge(0)
}

/// What one call has made so far.
struct Made<'f> {
    quad_bytes: Var<'f, U32<'f>>,
    passed: Var<'f, U32<'f>>,
}

impl Cover {
    /// Takes [`TileArgs`] with a list of [`Entry`]. It stops early when the quads have to be shaded.
    pub fn routine(&self) -> Routine {
        Builder::build("cover", LANES, |f| {
            let (progress, count) = (read!(f.args(), TileArgs.progress), read!(f.args(), TileArgs.count));
            let next = f.var(f.constant(0u32));
            let made =
                Made { quad_bytes: f.var(read!(progress, Progress.quads) * QUAD_BYTES), passed: f.var(f.constant(0)) };
            f.repeat(|done| {
                f.exit_if(next.get().ge(count) | made.quad_bytes.get().gt(QUADS_BEFORE_FLUSH * QUAD_BYTES), done);
                self.triangle(read!(f.args(), TileArgs.list).at(next.get() * size_of::<Entry>() as u32), &made);
                next.set(next.get() + 1);
            });
            put!(progress, Progress.entries = next.get());
            put!(progress, Progress.quads = made.quad_bytes.get() / QUAD_BYTES);
            put!(progress, Progress.passed = made.passed.get());
        })
    }

    fn triangle<'f>(&self, entry: Memory<'f>, made: &Made<'f>) {
        let f = entry.builder();
        let place = read!(entry, Entry.record);
        let record = read!(f.args(), TileArgs.records).at(place);
        let [first_x, first_y, last_x, last_y] = [4, 5, 6, 7].map(|at| entry.load_unit(at, Unit::Byte).signed());
        let (corner, origin) = ([first_x & !1, first_y & !1], read!(record, Record.origin));
        let pixel = [0, 1].map(|axis| read!(f.args(), TileArgs.origin)[axis].signed() + corner[axis]);

        let [b, c] = read!(record, Record.corners);
        let a = origin.map(|pixels| (pixels * SUBPIXELS as f32).to_i32_unchecked());
        let [a, b, c] =
            [a, b, c].map(|vertex| [0, 1].map(|axis| vertex[axis] - (pixel[axis] * SUBPIXELS + SUBPIXELS / 2)));
        let edges = [(a, b), (b, c), (c, a)].map(|(from, to)| Edge::new(from, to, self.samples));

        let lane_x = f.per_lane(|lane| lane & 1 | lane >> 1 & 2).signed();
        let lane_y = f.per_lane(|lane| lane >> 1 & 1 | lane >> 2 & 2).signed();
        let in_window = edges.each_ref().map(|edge| edge.at(lane_x, lane_y));
        let last_column = ((last_x - corner[0]) >> 2).unsigned();
        let (columns, is_wide) = ((2 << last_column) - 1, last_column.gt(1));
        let best = f.choose(is_wide, || edges.each_ref().map(Edge::best_in_windows), || in_window);

        f.count(0, (last_y - corner[1] + 1).unsigned(), 4, |y| {
            let (y, row) = (y.signed(), edges.each_ref().map(|edge| edge.start + edge.along_y * y.signed()));
            let touched = || all_inside([0, 1, 2].map(|at| best[at] + row[at])).lane_bits() & columns;
            let pending = f.var(columns);
            f.when(is_wide, || pending.set(touched()));
            f.repeat(|done| {
                let bits = pending.get();
                f.exit_if(bits.eq(0), done);
                pending.set(bits & (bits - 1));
                let x = (bits.trailing_zeros() * 4).signed();

                let [tile_x, tile_y] = [lane_x + (corner[0] + x), lane_y + (corner[1] + y)];
                let in_bounds = (tile_y - first_y) | (last_y - tile_y) | (tile_x - first_x) | (last_x - tile_x);
                let centres = [0, 1, 2].map(|at| in_window[at] + (row[at] + edges[at].along_x * x));
                let from_origin = [(lane_x, x, 0), (lane_y, y, 1)].map(|(lane, window, axis)| {
                    (lane.to_f32() + 0.5) + ((pixel[axis] + window).to_f32() - origin[axis])
                });
                let window = quad_offset((corner[0] + x).unsigned(), (corner[1] + y).unsigned());
                let sample = |(sample, &offsets): (u32, &[i32; 2])| {
                    if self.sample_mask >> sample & 1 == 0 {
                        return f.constant(0);
                    }
                    let distances = [0, 1, 2].map(|at| centres[at] + edges[at].samples[sample as usize]);
                    let samples = Samples {
                        sample,
                        offset: window + f.per_lane(|lane| lane % 8 * 4 + lane / 8 * QUAD_ROW_BYTES),
                        covered: all_inside(distances.into_iter().chain([in_bounds])),
                        depth: depth_at(read!(record, Record.depth), from_origin, offsets),
                        front: read!(record, Record.inverse_w).cast::<i32>().ge(0),
                    };
                    self.test.map_or(samples.covered, |test| test.test(samples)).lane_bits()
                };
                let passing: Vec<_> = (0..).zip(sample_offsets(self.samples)).map(sample).collect();
                made.passed.set(passing.iter().fold(made.passed.get(), |passed, bits| passed + bits.count_ones()));
                if self.lists {
                    list(place, window, &passing, &made.quad_bytes);
                }
            });
        });
    }
}

/// Appends the window's quads that have a sample left. Every quad is written and only those are counted, since a
/// branch here could not be predicted.
fn list<'f>(record: U32<'f>, window: U32<'f>, passing: &[U32<'f>], end: &Var<'f, U32<'f>>) {
    let quads = read!(record.builder().args(), TileArgs.quads).address().memory(Sharing::Owned);
    let by_quad = (passing.len() > 1).then(|| transpose_nibbles(passing));
    for quad in 0..4 {
        let mask = match by_quad {
            Some(all) => (all >> i64::from(16 * quad)).narrow().unsigned() & 0xFFFF,
            None => passing[0].field(4 * quad, 4),
        };
        quads.store_words(end.get(), &[record, (window + (quad % 2 * 16 + quad / 2 * QUAD_ROW_BYTES)) | mask << 16]);
        end.set(end.get() + mask.ne(0).select(QUAD_BYTES, 0));
    }
}

/// From four samples' bits of four quads, to four quads' bits of four samples.
fn transpose_nibbles<'f>(samples: &[U32<'f>]) -> I64<'f> {
    let all = (0i64..).zip(samples).map(|(at, bits)| bits.widen() << (16 * at)).reduce(|a, b| a | b);
    [(12, 0x0000_F0F0_0000_F0F0), (24, 0x0000_0000_FF00_FF00)].into_iter().fold(
        all.expect("there are samples"),
        |all, (by, mask)| {
            let differing = (all ^ (all >> by)) & mask;
            all ^ differing ^ (differing << by)
        },
    )
}
