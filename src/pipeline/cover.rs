//! Finds the samples that triangles cover in a tile, tests them if it may, and lists the quads that are left.
//!
//! For each triangle, the lanes first try a row of *blocks* of 4x4 pixels. Then, in each block that the triangle
//! touches, each lane tests a pixel. Blocks start at the triangle's first quad, so a small triangle needs only one.
//! A broad triangle takes the blocks that lie wholly inside it a row at a time, with no look at its edges.
//!
//! ```text
//!  the lanes of a block     0  1 │  4  5
//!                           2  3 │  6  7
//!                          ──────┼──────
//!                           8  9 │ 12 13
//!                          10 11 │ 14 15
//! ```

use super::FixedStage;
use super::args::{put, read};
use super::constants::DrawConstants;
use super::depth_stencil::{Samples, depth_at};
use super::edges::{BLOCK, BinEntry, Edge, PREPARED, Prepare, TileTriangle};
use super::list::{self, FragmentList, ListFormat, ListItem, QUADS_BEFORE_FLUSH};
use super::samples::{Coverage, SamplePattern};
use super::setup::{Figure, Record};
use super::state::DepthStencilState;
use super::tile::{PIXEL_BYTES, QUAD_BYTES, QUAD_ROW_BYTES, TileContext};
use crate::ir::{Bool, Builder, F32, I32, I64, Memory, Routine, Sharing, U32, Var};

/// A block's pixels, and a tile's row of blocks, whatever the width.
const LANES: u32 = 16;
/// The rows of blocks that are tried before any is tested. One loop over all that are touched mispredicts only once.
const BAND: u32 = 64 / LANES;
/// An edge function's value for a pixel that no sample's offset brings inside.
const OUTSIDE: i32 = -(1 << 30);

/// How many entries ahead of the walk records are fetched. They are first read when they are prepared.
pub const PREFETCHED_AHEAD: u32 = PREPARED + 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cover {
    pub figure: Figure,
    pub samples: SamplePattern,
    pub sample_mask: u32,
    pub test: Option<DepthStencilState>,
    /// Whether quads are listed for shading.
    pub lists: bool,
    /// Whether the samples that pass are counted, for an occlusion query.
    pub counts: bool,
}

impl Cover {
    /// The stage before it.
    pub fn prepare(&self) -> Prepare {
        Prepare { figure: self.figure, samples: self.samples }
    }

    /// Whether it lists every sample of a pixel whose outline is in the triangle.
    pub fn passes_all_inside(&self) -> bool {
        self.test.is_none() && self.sample_mask.count_ones() == self.samples.count() && self.samples.reach() < 0.5
    }
}

#[repr(C)]
pub struct CoverArgs {
    pub tile: *const TileContext,
    pub draw: *const DrawConstants,
    /// The entries that were prepared, followed by at least [`PREFETCHED_AHEAD`] more.
    pub entries: *const BinEntry,
    pub prepared: *mut u8,
    pub count: u32,
    pub record_bytes: u32,
    pub list: *mut ListItem,
    pub progress: *mut Progress,
}

/// Where a call starts, and how far it got: it stops early when the list has to be shaded.
#[derive(Default)]
#[repr(C)]
pub struct Progress {
    pub triangles: u32,
    /// The length of the list.
    pub quads: u32,
    /// The samples that passed the depth and stencil tests in this call, if they are counted.
    pub passed: u32,
}

impl FixedStage for Cover {
    type Args = CoverArgs;

    fn routine(&self, _: u32) -> Routine {
        Builder::build("cover", LANES, |f| {
            let progress = read!(f.args(), CoverArgs.progress);
            let next = f.var(read!(progress, Progress.triangles));
            let walk = Walk {
                cover: self,
                tile: read!(f.args(), CoverArgs.tile),
                draw: read!(f.args(), CoverArgs.draw),
                quads: f.var(read!(progress, Progress.quads)),
                passed: f.var(f.constant(0)),
            };
            f.repeat(|done| {
                walk.prefetch_ahead(next.get());
                walk.triangle(next.get());
                next.set(next.get() + 1);
                let is_finished = next.get().eq(read!(f.args(), CoverArgs.count));
                f.exit_if(is_finished | walk.quads.get().gt(QUADS_BEFORE_FLUSH), done);
            });
            put!(progress, Progress.triangles = next.get());
            put!(progress, Progress.quads = walk.quads.get());
            put!(progress, Progress.passed = walk.passed.get());
        })
    }
}

/// One call of the routine.
struct Walk<'a, 'f> {
    cover: &'a Cover,
    tile: Memory<'f>,
    draw: Memory<'f>,
    /// As in [`Progress`].
    quads: Var<'f, U32<'f>>,
    passed: Var<'f, U32<'f>>,
}

/// A block that a triangle touches.
struct Block<'f> {
    /// The first row of blocks of its band.
    band: U32<'f>,
    /// Counted row by row from the start of the band.
    index: U32<'f>,
}

fn all_inside<'f>(edge_values: impl Iterator<Item = I32<'f>>) -> Bool<'f> {
    edge_values.reduce(|any, value| any | value).expect("there are edges").ge(0)
}

/// A bit for each block of a band that has every sample inside the edges, given their `greatest` values in each.
fn wholly_inside<'f>(edges: &[Edge<'f>], greatest: &[Memory<'f>]) -> I64<'f> {
    let in_row = |first: u32| {
        let offset = (edges[0].start.builder().lane() + first) * 4;
        let least = edges.iter().zip(greatest).map(|(edge, greatest)| greatest.load::<i32>(offset) - edge.range);
        all_inside(least).lane_bits().widen() << i64::from(first)
    };
    (0..BAND).map(|row| in_row(row * LANES)).reduce(|a, b| a | b).expect("a band has rows")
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
    fn offset(&self, triangle: &TileTriangle<'f>) -> U32<'f> {
        let band = triangle.offset + self.band * (2 * QUAD_ROW_BYTES);
        self.look_up(|x, y| y / 2 * QUAD_ROW_BYTES + x / 2 * QUAD_BYTES) + band
    }

    /// The centres of the pixels, seen from a point of the picture.
    fn centres_from(&self, triangle: &TileTriangle<'f>, point: [F32<'f>; 2]) -> [F32<'f>; 2] {
        let pixel = pixel_in_block(self.index.builder());
        let band = [triangle.centre[0], triangle.centre[1] + (self.band.signed() * BLOCK).to_f32()];
        [0, 1].map(|axis| {
            let in_band = self.look_up(|x, y| ([x, y][axis] as f32).to_bits()).cast::<f32>();
            (pixel[axis].to_f32() + (band[axis] - point[axis])) + in_band
        })
    }

    /// The edge functions at the centres of the pixels.
    fn edge_values(&self, triangle: &TileTriangle<'f>, greatest: &[Memory<'f>]) -> Vec<I32<'f>> {
        let [x, y] = pixel_in_block(self.index.builder());
        Vec::from_iter(triangle.edges.iter().zip(greatest).map(|(edge, greatest)| {
            // The block's halves differ by a constant, which saves one multiplication.
            let in_half = (y & 1).ne(0).select(edge.along_y, 0);
            let to_half = (y & 2).ne(0).select(edge.along_y * 2, 0);
            (edge.along_x * x - edge.reach) + (in_half + to_half) + greatest.load::<i32>(self.index * 4)
        }))
    }
}

impl<'f> Walk<'_, 'f> {
    fn record(&self, offset: U32<'f>) -> Memory<'f> {
        read!(self.tile, TileContext.records).at(offset)
    }

    /// A record may be in another core's cache. Asking for a later one at each triangle hides the wait behind the walk.
    fn prefetch_ahead(&self, index: U32<'f>) {
        let args = index.builder().args();
        let entry = read!(args, CoverArgs.entries).at((index + PREFETCHED_AHEAD) * size_of::<BinEntry>() as u32);
        let record = self.record(read!(entry, BinEntry.record));
        let last_byte = read!(args, CoverArgs.record_bytes) - 1;
        (0..4).for_each(|line| record.at(last_byte.min(64 * line)).prefetch());
    }

    fn prepared(&self, index: U32<'f>) -> TileTriangle<'f> {
        TileTriangle::load(read!(index.builder().args(), CoverArgs.prepared), index, self.cover.prepare())
    }

    fn triangle(&self, index: U32<'f>) {
        let f = index.builder();
        let triangle = &self.prepared(index);
        let edges = || triangle.edges.iter();
        // Each edge function's greatest value in each block of the band.
        let greatest = Vec::from_iter(edges().map(|_| f.scratch(BAND * LANES * 4)));
        let in_row = f.var(Vec::from_iter(edges().map(|edge| edge.along_x * (f.lane().signed() * BLOCK) + edge.start)));
        let next_band = f.var(f.constant(0u32));
        f.repeat(|done| {
            let band = next_band.get();
            let touched = f.var(f.constant(0i64));
            f.count(0, (triangle.rows - band).min(BAND) * LANES, LANES, |first| {
                let values = in_row.get();
                greatest.iter().zip(&values).for_each(|(row, &value)| row.store((first + f.lane()) * 4, value));
                let touched_in_row = all_inside(values.iter().copied()).lane_bits() & triangle.columns;
                touched.set(touched.get() | touched_in_row.widen() << first.widen());
                in_row.set(edges().zip(values).map(|(edge, value)| value + edge.along_y * BLOCK).collect());
            });
            f.when(triangle.is_broad.ne(0), || {
                // Loaded again, so that none of this is hoisted for the triangles that need none of it.
                let inside = wholly_inside(&self.prepared(index).edges, &greatest) & touched.get();
                touched.set(touched.get() ^ inside);
                self.interior(triangle, band, inside);
            });
            f.repeat(|tested| {
                let untested = touched.get();
                f.exit_if(untested.eq(0), tested);
                touched.set(untested & (untested - 1));
                self.block(triangle, &Block { band, index: untested.trailing_zeros() }, &greatest);
            });
            next_band.set(band + BAND);
            f.exit_if(next_band.get().ge(triangle.rows), done);
        });
    }

    /// Whether each pixel of a block is inside the scissor.
    fn in_scissor(&self, triangle: &TileTriangle<'f>, block: &Block<'f>) -> Bool<'f> {
        // Not loaded as a constant, so that none of this is hoisted for the triangles that need none of it.
        let scissor = read!(self.draw.address().memory(Sharing::Owned), DrawConstants.scissor);
        let from_start = block.centres_from(triangle, scissor.map(|[start, _]| start));
        let [x, y] = [0, 1].map(|axis| {
            let [start, end] = scissor[axis];
            from_start[axis].gt(0.0) & from_start[axis].lt(end - start)
        });
        x & y
    }

    /// Takes the blocks of a band that are wholly `inside`. The figure is convex, so those of a row are neighbours.
    fn interior(&self, triangle: &TileTriangle<'f>, band: U32<'f>, inside: I64<'f>) {
        let f = band.builder();
        let left = f.var(inside);
        f.repeat(|done| {
            f.exit_if(left.get().eq(0), done);
            let first = Block { band, index: left.get().trailing_zeros() };
            let row_start = (first.index & !(LANES - 1)).widen();
            let row = (left.get() >> row_start).narrow().unsigned().field(0, LANES);
            left.set(left.get() ^ row.widen() << row_start);
            let [x, y] = first.centres_from(triangle, read!(self.record(triangle.record), Record.origin));
            let x = f.var(x);
            let start = first.offset(triangle);
            f.count(start, start + row.count_ones() * (2 * QUAD_BYTES), 2 * QUAD_BYTES, |offset| {
                self.take(triangle, offset, [x.get(), y], |_| f.constant(true));
                // Exact, since a pixel's distance from the origin is a whole number of sub-pixels.
                x.set(x.get() + BLOCK as f32);
            });
        });
    }

    fn block(&self, triangle: &TileTriangle<'f>, block: &Block<'f>, greatest: &[Memory<'f>]) {
        let f = block.index.builder();
        let mut at_centres = block.edge_values(triangle, greatest);
        let uncut = at_centres[0];
        let cut = || self.in_scissor(triangle, block).select(uncut, OUTSIDE);
        at_centres[0] = f.choose(triangle.is_cut.ne(0), cut, || uncut);
        let covers = |sample| {
            all_inside(triangle.edges.iter().zip(&at_centres).map(|(edge, &value)| edge.at_sample(value, sample)))
        };
        let from_origin = block.centres_from(triangle, read!(self.record(triangle.record), Record.origin));
        self.take(triangle, block.offset(triangle), from_origin, covers);
    }

    /// Tests and lists the block that a plane holds at `offset`. Its pixels' centres are seen from the record's origin.
    fn take(
        &self,
        triangle: &TileTriangle<'f>,
        offset: U32<'f>,
        from_origin: [F32<'f>; 2],
        covers: impl Fn(u32) -> Bool<'f>,
    ) {
        let f = offset.builder();
        let Cover { samples, sample_mask, test, lists, counts, .. } = *self.cover;
        let record = self.record(triangle.record);
        let passing_lanes = |(sample, location): (u32, _)| {
            if sample_mask >> sample & 1 == 0 {
                return f.constant(0);
            }
            let covered = covers(sample);
            let Some(test) = test else { return covered.lane_bits() };
            let samples = Samples {
                sample,
                offset: offset + f.per_lane(|lane| lane % 8 * PIXEL_BYTES + lane / 8 * QUAD_ROW_BYTES),
                is_distinct: true,
                is_final: !lists && !counts,
                covered,
                depth: depth_at(read!(record, Record.depth), from_origin, location),
                front: read!(record, Record.inverse_w).cast::<i32>().ge(0),
                stencil_reference: None,
            };
            test.test(self.tile, self.draw, samples).lane_bits()
        };
        let passing: Vec<_> = samples.iter().map(passing_lanes).collect();
        if counts {
            self.passed.set(passing.iter().fold(self.passed.get(), |passed, lanes| passed + lanes.count_ones()));
        }
        if lists {
            self.list_quads(triangle.record, offset, &passing);
        }
    }

    fn list(&self) -> FragmentList<'f> {
        let memory = read!(self.tile.builder().args(), CoverArgs.list);
        FragmentList { memory, format: ListFormat::for_samples(self.cover.samples.count()) }
    }

    /// Appends a block's quads that have a sample left, given the lanes that pass for each sample. All are written and
    /// only those are counted, since a branch here could not be predicted.
    fn list_quads(&self, record: U32<'f>, offset: U32<'f>, passing: &[U32<'f>]) {
        let list = self.list();
        for pair in 0..2 {
            list.records().at(8 * pair).store(self.quads.get() * 4, twice(record));
        }
        if let [lanes] = passing {
            return self.list_pairs(list, offset, *lanes);
        }
        let by_quad: Vec<_> = passing.chunks(4).map(transpose_nibbles).collect();
        for quad in 0..4 {
            let four_samples = |(first, quads): (u32, &I64<'f>)| {
                (*quads >> i64::from(16 * quad)).narrow().unsigned().field(0, 16) << (16 * first)
            };
            let bits = (0..).zip(&by_quad).map(four_samples).reduce(|low, high| low | high);
            let coverage = Coverage(bits.expect("there are samples"));
            list.set_place(self.quads.get(), offset + (quad % 2 * QUAD_BYTES + quad / 2 * QUAD_ROW_BYTES), coverage);
            self.quads.set(self.quads.get() + coverage.any().select(1, 0));
        }
    }

    /// For a single sample. A table has the places of each pair of quads, without the empty ones, and another how many
    /// that leaves.
    fn list_pairs(&self, list: FragmentList<'f>, offset: U32<'f>, passing: U32<'f>) {
        let f = offset.builder();
        let places_of = |lanes: u32| {
            let quads = [(0, lanes % 16), (QUAD_BYTES, lanes / 16)].into_iter();
            quads.filter(|&(_, coverage)| coverage != 0).map(|(offset, coverage)| list::place(offset, coverage))
        };
        let places = f.table((0..256).flat_map(|lanes| places_of(lanes).chain([0; 2]).take(2)).collect());
        let counts = f.table((0..256).map(|lanes| places_of(lanes).count() as u32).collect());
        for row in 0..2 {
            let lanes = passing.field(8 * row, 8);
            let offsets = twice(offset) + twice(f.constant(row * QUAD_ROW_BYTES));
            list.places().store(self.quads.get() * 4, places.load::<i64>(lanes * 8) + offsets);
            self.quads.set(self.quads.get() + counts.load::<u32>(lanes * 4));
        }
    }
}

/// A word in both halves of a long one, to store or compare two at once.
pub fn twice(word: U32<'_>) -> I64<'_> {
    word.widen() * (1 << 32 | 1)
}

/// From up to four samples' nibbles of four quads, to four quads' nibbles of four samples: a 4x4 transposition, which
/// swaps within the 2x2 corners and then the corners themselves.
fn transpose_nibbles<'f>(samples: &[U32<'f>]) -> I64<'f> {
    let rows = (0i64..).zip(samples).map(|(sample, lanes)| lanes.widen() << (16 * sample));
    let swap = |bits: I64<'f>, distance: i64, mask: i64| {
        let differing = (bits ^ (bits >> distance)) & mask;
        bits ^ differing ^ (differing << distance)
    };
    let matrix = rows.reduce(|a, b| a | b).expect("there are samples");
    swap(swap(matrix, 12, 0x0000_F0F0_0000_F0F0), 24, 0x0000_0000_FF00_FF00)
}
