//! Finds the samples that triangles cover in a tile, tests them if it may, and lists the quads that are left.
//!
//! For each triangle, the lanes first try a row of *blocks* of 4x4 pixels. Then, in each block that the triangle
//! touches, each lane tests a pixel. Blocks start at the triangle's first quad, so a small triangle needs only one.
//! A broad triangle takes the blocks that lie wholly inside it a row at a time, with no look at its edges.

mod block;
mod listing;
mod occlusion;

use super::FixedStage;
use super::args::{put, read};
use super::constants::DrawConstants;
use super::depth_stencil::{Samples, depth_at};
use super::edges::{BLOCK, BinEntry, Edge, PREPARED, Prepare, TileTriangle};
use super::list::ListItem;
use super::samples::SamplePattern;
use super::setup::{Figure, Record};
use super::state::DepthStencilState;
use super::tile::{QUAD_BYTES, TileContext};
use crate::ir::{Bool, Builder, F32, I32, I64, Memory, Routine, Sharing, U32, Var};
use block::{BAND, Block, LANES, pixel_offsets};
use listing::{Listing, TestedBlock};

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
    /// Whether what lies behind all that the tile holds is passed over: blocks here, and vectors in a shader that gives depths.
    pub skips_occluded: bool,
}

impl Cover {
    /// The stage before it.
    pub fn prepare(&self) -> Prepare {
        Prepare { figure: self.figure, samples: self.samples }
    }

    /// Whether nothing asks which samples have passed.
    fn is_final(&self) -> bool {
        !self.lists && !self.counts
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
                listing: self.lists.then(|| Listing::new(self.samples.count(), read!(progress, Progress.quads))),
                passed: f.var(f.constant(0)),
            };
            f.repeat(|done| {
                walk.prefetch_ahead(next.get());
                walk.triangle(next.get());
                next.set(next.get() + 1);
                let is_finished = next.get().eq(read!(f.args(), CoverArgs.count));
                f.exit_if(walk.listing.as_ref().map_or(is_finished, |listing| is_finished | listing.is_full()), done);
            });
            put!(progress, Progress.triangles = next.get());
            if let Some(listing) = &walk.listing {
                put!(progress, Progress.quads = listing.catch_up());
            }
            put!(progress, Progress.passed = walk.passed.get());
        })
    }
}

/// One call of the routine.
struct Walk<'a, 'f> {
    cover: &'a Cover,
    tile: Memory<'f>,
    draw: Memory<'f>,
    listing: Option<Listing<'f>>,
    /// As in [`Progress`].
    passed: Var<'f, U32<'f>>,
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
            self.skip_occluded(triangle, band, touched);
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
                // The samples' steps are too many for registers, and are as quickly loaded from here as from the stack.
                let steps = self.prepared(index).edges;
                self.block(triangle, &steps, &Block { band, index: untested.trailing_zeros() }, &greatest);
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
        // Without a test all quads pass, so there is nothing to wait for.
        let holds = self.cover.test.is_some();
        if let Some(listing) = self.listing.as_ref().filter(|_| !holds) {
            listing.catch_up();
        }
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
                let tested = self.test(triangle, offset, [x.get(), y], |_| f.constant(true));
                match &self.listing {
                    Some(listing) if holds => listing.hold(tested),
                    Some(listing) => listing.append(&tested),
                    None => (),
                }
                // Exact, since a pixel's distance from the origin is a whole number of sub-pixels.
                x.set(x.get() + BLOCK as f32);
            });
        });
    }

    fn block(&self, triangle: &TileTriangle<'f>, steps: &[Edge<'f>], block: &Block<'f>, greatest: &[Memory<'f>]) {
        let f = block.index.builder();
        let mut at_centres = block.edge_values(triangle, greatest);
        let uncut = at_centres[0];
        let cut = || self.in_scissor(triangle, block).select(uncut, OUTSIDE);
        at_centres[0] = f.choose(triangle.is_cut.ne(0), cut, || uncut);
        let covers =
            |sample| all_inside(steps.iter().zip(&at_centres).map(|(edge, &value)| edge.at_sample(value, sample)));
        let from_origin = block.centres_from(triangle, read!(self.record(triangle.record), Record.origin));
        let tested = self.test(triangle, block.offset(triangle), from_origin, covers);
        if let Some(listing) = &self.listing {
            listing.hold(tested);
        }
    }

    /// Tests the block that a plane holds at `offset`. Its pixels' centres are seen from the record's origin.
    fn test(
        &self,
        triangle: &TileTriangle<'f>,
        offset: U32<'f>,
        from_origin: [F32<'f>; 2],
        covers: impl Fn(u32) -> Bool<'f>,
    ) -> TestedBlock<'f> {
        let f = offset.builder();
        let Cover { samples, sample_mask, test, counts, .. } = *self.cover;
        let record = self.record(triangle.record);
        let passing_lanes = |(sample, location): (u32, _)| {
            if sample_mask >> sample & 1 == 0 {
                return f.constant(0);
            }
            let covered = covers(sample);
            let Some(test) = test else { return covered.lane_bits() };
            let depth = depth_at(read!(record, Record.depth), from_origin, location);
            let samples = Samples {
                is_distinct: true,
                is_final: self.cover.is_final(),
                front: read!(record, Record.inverse_w).cast::<i32>().ge(0),
                ..Samples::new(sample, pixel_offsets(offset), covered, depth)
            };
            test.test(self.tile, self.draw, samples).lane_bits()
        };
        let passing: Vec<_> = samples.iter().map(passing_lanes).collect();
        if counts {
            self.passed.set(passing.iter().fold(self.passed.get(), |passed, lanes| passed + lanes.count_ones()));
        }
        TestedBlock::new(triangle.record, offset, &passing)
    }
}

/// A word in both halves of a long one, to store or compare two at once.
pub fn twice(word: U32<'_>) -> I64<'_> {
    word.widen() * (1 << 32 | 1)
}
