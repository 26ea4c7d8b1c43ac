//! Finds the samples that triangles cover in a tile, tests them if it may, and lists the quads that are left.
//!
//! For each triangle, the lanes first try a row of windows of 4x4 pixels. Then, in each window that the triangle
//! touches, each tests a pixel. Windows start at the triangle's first quad, so a small triangle needs only one.

use super::args::{put, read};
use super::constants::{DrawConstants, sample_offsets};
use super::depth_stencil::{Samples, depth_at};
use super::edges::{Entry, PREPARED, Prepared, WINDOW};
use super::pack::{List, Progress, QUADS_BEFORE_FLUSH, TileArgs};
use super::setup::Record;
use super::state::DepthStencilState;
use super::tile::QUAD_ROW_BYTES;
use crate::ir::{Bool, Builder, F32, I32, I64, Memory, Routine, Sharing, U32, Var};

/// A window's pixels, and a tile's row of windows, whatever the width.
const LANES: u32 = 16;
/// The rows of windows that are tried before any is tested. One loop over all that are touched mispredicts only once.
const BAND: u32 = 64 / LANES;

/// How many entries ahead of the walk records are fetched. They are first read when they are prepared.
pub const PREFETCHED_AHEAD: u32 = PREPARED + 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cover {
    pub samples: u32,
    pub sample_mask: u32,
    pub test: Option<DepthStencilState>,
    /// Whether quads are listed for shading.
    pub lists: bool,
}

/// What one call has made so far.
struct Made<'f> {
    quads: Var<'f, U32<'f>>,
    passed: Var<'f, U32<'f>>,
}

fn all_inside<'f>(distances: [I32<'f>; 3]) -> Bool<'f> {
    (distances[0] | distances[1] | distances[2]).ge(0)
}

/// A record may be in another core's cache. Asking for a later one at each triangle hides the wait behind the walk.
fn prefetch_ahead(index: U32) {
    let args = index.builder().args();
    let entry = read!(args, TileArgs.entries).at((index + PREFETCHED_AHEAD) * size_of::<Entry>() as u32);
    let (record, last) =
        (read!(args, TileArgs.records).at(read!(entry, Entry.record)), read!(args, TileArgs.record_bytes) - 1);
    (0..4).for_each(|line| record.at(last.min(64 * line)).prefetch());
}

impl Cover {
    /// Takes [`TileArgs`] with prepared triangles. It goes on from its [`Progress`], and stops early when the quads have
    /// to be shaded.
    pub fn routine(&self) -> Routine {
        Builder::build("cover", LANES, |f| {
            let (progress, count) = (read!(f.args(), TileArgs.progress), read!(f.args(), TileArgs.count));
            let next = f.var(read!(progress, Progress.entries));
            let made = Made { quads: f.var(read!(progress, Progress.quads)), passed: f.var(f.constant(0)) };
            f.repeat(|done| {
                prefetch_ahead(next.get());
                self.walk(&Prepared::load(next.get(), self.samples), &made);
                next.set(next.get() + 1);
                f.exit_if(next.get().eq(count) | made.quads.get().gt(QUADS_BEFORE_FLUSH), done);
            });
            put!(progress, Progress.entries = next.get());
            put!(progress, Progress.quads = made.quads.get());
            put!(progress, Progress.passed = made.passed.get());
        })
    }

    fn walk<'f>(&self, triangle: &Prepared<'f>, made: &Made<'f>) {
        let f = triangle.record.builder();
        let edges = triangle.edges.each_ref();
        // Each edge's best in each window of the band.
        let bests = [(); 3].map(|()| f.scratch(BAND * LANES * 4));
        let in_row = f.var(edges.map(|(edge, _)| edge.along_x * (f.lane().signed() * WINDOW) + edge.start));
        let band = f.var(f.constant(0u32));
        f.repeat(|done| {
            let (top, touched) = (band.get(), f.var(f.constant(0i64)));
            f.count(0, (triangle.rows - top).min(BAND) * LANES, LANES, |first| {
                let best = in_row.get();
                (0..3).for_each(|at| bests[at].store((first + f.lane()) * 4, best[at]));
                touched.set(touched.get() | (all_inside(best).lane_bits() & triangle.columns).widen() << first.widen());
                in_row.set([0, 1, 2].map(|at| best[at] + edges[at].0.along_y * WINDOW));
            });
            f.repeat(|tested| {
                let bits = touched.get();
                f.exit_if(bits.eq(0), tested);
                touched.set(bits & (bits - 1));
                let window = bits.trailing_zeros();
                self.window(triangle, top, window, bests.map(|best| best.load(window * 4)), made);
            });
            band.set(top + BAND);
            f.exit_if(band.get().ge(triangle.rows), done);
        });
    }

    /// `window` counts from the start of the band, whose first row is `top`.
    fn window<'f>(&self, triangle: &Prepared<'f>, top: U32<'f>, window: U32<'f>, bests: [I32<'f>; 3], made: &Made<'f>) {
        let f = window.builder();
        let (draw, record) = (read!(f.args(), TileArgs.draw), read!(f.args(), TileArgs.records).at(triangle.record));
        let lane = [0, 1].map(|axis| f.per_lane(|lane| lane >> axis & 1 | lane >> (axis + 1) & 2).signed());
        let centres = [0, 1, 2].map(|at| {
            let (edge, reach) = &triangle.edges[at];
            // The window's halves differ by a constant, which saves one multiplication.
            let lower = (lane[1] & 2).ne(0).select(edge.along_y * 2, 0);
            (edge.along_x * lane[0] - *reach) + ((lane[1] & 1).ne(0).select(edge.along_y, 0) + lower) + bests[at]
        });

        // Tables give the window's place with no arithmetic.
        let of_window = |value: &dyn Fn(u32, u32) -> u32| {
            f.table((0..BAND * LANES).map(|at| value(at % LANES * WINDOW as u32, at / LANES * WINDOW as u32)).collect())
                .load::<u32>(window * 4)
        };
        let offset =
            of_window(&|x, y| y * (QUAD_ROW_BYTES / 2) + x * 8) + (triangle.offset + top * (2 * QUAD_ROW_BYTES));
        let in_band = [of_window(&|x, _| (x as f32).to_bits()), of_window(&|_, y| (y as f32).to_bits())];
        let band = [triangle.centre[0], triangle.centre[1] + (top.signed() * WINDOW).to_f32()];
        let from = |start: [F32<'f>; 2]| {
            [0, 1].map(|axis| (lane[axis].to_f32() + (band[axis] - start[axis])) + in_band[axis].cast::<f32>())
        };

        let cut = |centres: [I32<'f>; 3]| {
            // Loaded here, so that none of this is hoisted for the triangles that need none of it.
            let scissor = read!(draw.address().memory(Sharing::Owned), DrawConstants.scissor);
            let within = from(scissor.map(|[start, _]| start));
            let [x, y] = [0, 1].map(|axis| within[axis].gt(0.0) & within[axis].lt(scissor[axis][1] - scissor[axis][0]));
            (x & y).select(centres[0], -(1 << 30))
        };
        let centres = [f.choose(triangle.is_cut.ne(0), || cut(centres), || centres[0]), centres[1], centres[2]];

        let sample = |(sample, &offsets): (u32, &[i32; 2])| {
            if self.sample_mask >> sample & 1 == 0 {
                return f.constant(0);
            }
            let moved = |at: usize| {
                triangle.edges[at].0.samples.get(sample as usize).map_or(centres[at], |&by| centres[at] + by)
            };
            let samples = Samples {
                sample,
                offset: offset + f.per_lane(|lane| lane % 8 * 4 + lane / 8 * QUAD_ROW_BYTES),
                is_distinct: true,
                covered: all_inside([0, 1, 2].map(moved)),
                depth: depth_at(read!(record, Record.depth), from(read!(record, Record.origin)), offsets),
                front: read!(record, Record.inverse_w).cast::<i32>().ge(0),
            };
            self.test.map_or(samples.covered, |test| test.test(samples)).lane_bits()
        };
        let passing: Vec<_> = (0..).zip(sample_offsets(self.samples)).map(sample).collect();
        made.passed.set(passing.iter().fold(made.passed.get(), |passed, bits| passed + bits.count_ones()));
        if self.lists {
            list(triangle.record, offset, &passing, &made.quads);
        }
    }
}

/// Appends the window's quads that have a sample left. All are written and only those are counted, since a branch here
/// could not be predicted.
fn list<'f>(record: U32<'f>, offset: U32<'f>, passing: &[U32<'f>], end: &Var<'f, U32<'f>>) {
    let (f, list) = (record.builder(), List::given(record.builder(), Sharing::Owned));
    let twice = |word: U32<'f>| word.widen() * 0x1_0000_0001;
    [0, 8].into_iter().for_each(|pair| list.records().at(pair).store(end.get() * 4, twice(record)));
    if let [bits] = passing {
        // A table has the places of each pair of quads, without the empty ones, and how many that leaves.
        let quads = |pair: u32| [pair % 16, pair / 16].into_iter().zip([0, 16]).filter(|&(mask, _)| mask != 0);
        let places = |pair| quads(pair).map(|(mask, offset)| mask << 16 | offset).chain([0; 2]).take(2);
        let [places, counts]: [Memory; 2] =
            [(0..256).flat_map(places).collect(), (0..256).map(|pair| quads(pair).count() as u32).collect()]
                .map(|words| f.table(words));
        for row in 0..2 {
            let (pair, start) =
                (bits.field(8 * row, 8), twice(offset) + i64::from(row * QUAD_ROW_BYTES) * 0x1_0000_0001);
            list.places().store(end.get() * 4, places.load::<i64>(pair * 8) + start);
            end.set(end.get() + counts.load::<u32>(pair * 4));
        }
        return;
    }
    let by_quad = transpose_nibbles(passing);
    for quad in 0..4 {
        let mask = (by_quad >> i64::from(16 * quad)).narrow().unsigned() << 16;
        list.places().store(end.get() * 4, (offset + (quad % 2 * 16 + quad / 2 * QUAD_ROW_BYTES)) | mask);
        end.set(end.get() + mask.ne(0).select(1, 0));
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
