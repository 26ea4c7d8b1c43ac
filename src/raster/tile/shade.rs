//! Keeps the list of quads that a tile has yet to shade, and takes those that will show through the fragment stages.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::planes::Tile;
use crate::Error;
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::batch::{BATCH_BYTES, BATCH_LANES, BatchArgs, Outcome};
use crate::pipeline::constants::DrawConstants;
use crate::pipeline::cover::{CoverArgs, PREFETCHED_AHEAD, Progress};
use crate::pipeline::edges::{BinEntry, PREPARED, PREPARED_BYTES, PrepareArgs};
use crate::pipeline::list::{LIST_BYTES, ListFormat, ListItem, QUADS_BEFORE_FLUSH, QUADS_IN_TILE};
use crate::pipeline::pack::{HideArgs, PackArgs, Packed};
use crate::pipeline::samples::Coverage;
use crate::pipeline::setup::{ArenaOffset, record_bytes};
use crate::pipeline::tile::TileContext;
use crate::raster::arena::Arena;
use crate::raster::draws::{DrawList, PreparedDraw};
use crate::raster::memory::prefetch;
use crate::raster::pipeline::{FragmentStages, PackedStages};
use crate::raster::route::Route;
use crate::resource::{Query, Statistic};

/// Triangles that have more quads than this on average have too few at their edges to be worth splitting.
const MOST_QUADS_TO_SPLIT: u32 = 32;
const HIDDEN_BYTES: u32 = 4 * QUADS_IN_TILE;
/// The batch, the prepared triangles, the hidden samples, the list of quads and that of pixels.
const SECTION_BYTES: [u32; 5] = [BATCH_BYTES, PREPARED_BYTES, HIDDEN_BYTES, LIST_BYTES, LIST_BYTES];
pub const LISTS_BYTES: usize = (BATCH_BYTES + PREPARED_BYTES + HIDDEN_BYTES + 2 * LIST_BYTES) as usize;

/// The quads of the list that one draw has in one viewport.
#[derive(Clone)]
struct Segment<'a> {
    draw: &'a PreparedDraw<'a>,
    route: &'a Route<'a>,
    constants: &'a DrawConstants,
    quads: Range<u32>,
    triangles: u32,
    /// Whether hiding has left enough of its quads empty to be worth closing the gaps.
    has_gaps: bool,
}

impl<'a> Segment<'a> {
    fn stages(&self) -> &'a FragmentStages {
        self.draw.pipeline.fragment.as_ref().expect("only draws that shade list quads")
    }
}

pub struct TileShader<'a> {
    draws: &'a DrawList<'a>,
    context: TileContext,
    prepared: *mut u8,
    hidden: *mut u8,
    quads: *mut ListItem,
    pixels: *mut ListItem,
    /// In the order of the list.
    segments: SmallVec<[Segment<'a>; 64]>,
    is_spoiled: Cell<bool>,
}

impl<'a> PreparedDraw<'a> {
    fn occlusion_query(&self) -> Option<&'a Query> {
        self.counters.as_ref()?.samples
    }

    fn statistics_query(&self) -> Option<&'a Query> {
        self.counters.as_ref()?.statistics
    }
}

impl<'a> TileShader<'a> {
    /// # Safety
    ///
    /// `memory` has [`LISTS_BYTES`] for this alone, and every entry that it is given names a record of that draw in
    /// the arena.
    pub unsafe fn new(draws: &'a DrawList<'a>, arena: &Arena, tile: &Tile, memory: *mut u8) -> Self {
        let section = |index: usize| memory.wrapping_add(SECTION_BYTES[..index].iter().sum::<u32>() as usize);
        let [batch, prepared, hidden, quads, pixels] = std::array::from_fn(section);
        let context = tile.context(arena.at(ArenaOffset(0)), batch);
        Self {
            draws,
            context,
            prepared,
            hidden,
            quads: quads.cast(),
            pixels: pixels.cast(),
            segments: SmallVec::new(),
            is_spoiled: Cell::new(false),
        }
    }

    /// Whether a fragment that was taken to be solid was not, since the last call. The tile must then be drawn again.
    pub fn was_spoiled(&self) -> bool {
        self.is_spoiled.take()
    }

    /// Adds what a draw's triangles cover to the list, which is shaded whenever it is full. They are the first `count` of
    /// `entries`, and the rest are looked ahead at.
    pub fn draw(
        &mut self,
        draw: &'a PreparedDraw<'a>,
        viewport: usize,
        entries: &[BinEntry],
        count: usize,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        assert!(entries.len() >= count + PREFETCHED_AHEAD as usize);
        if let Some(shader) = &draw.fragment {
            prefetch(self.draws.table(shader));
        }
        let constants = &draw.constants[viewport];
        let route = if self.draws.must_draw_once { &draw.routes.sure } else { draw.routes.quickest() };
        for first in (0..count).step_by(PREPARED as usize) {
            let args = PrepareArgs {
                tile: &self.context,
                draw: constants,
                entries: entries[first..].as_ptr(),
                count: PREPARED.min((count - first) as u32),
                prepared: self.prepared,
            };
            // SAFETY: the entries name records, and there is room for that many prepared triangles.
            unsafe { draw.pipeline.prepare.call(&args, scratch) }?;
            self.cover(draw, route, constants, &entries[first..], args.count, scratch)?;
        }
        // The next draw's early test must see this one's late writes. On the solid route those are early, and count only
        // once their fragments are checked, so the next draw must not hide them.
        let tests_late = draw.pipeline.plan.shading.as_ref().is_some_and(|shading| shading.output.test.is_some());
        if tests_late { self.flush(scratch) } else { Ok(()) }
    }

    /// Lists the quads of the `count` triangles that have just been prepared.
    fn cover(
        &mut self,
        draw: &'a PreparedDraw<'a>,
        route: &'a Route<'a>,
        constants: &'a DrawConstants,
        entries: &[BinEntry],
        count: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let plan = &draw.pipeline.plan;
        let mut done = 0;
        while done < count {
            if self.listed() > QUADS_BEFORE_FLUSH {
                self.flush(scratch)?;
            }
            let listed = self.listed();
            let mut progress = Progress { triangles: done, quads: listed, passed: 0 };
            let args = CoverArgs {
                tile: &self.context,
                draw: constants,
                entries: entries.as_ptr(),
                prepared: self.prepared,
                count,
                record_bytes: record_bytes(plan.layout),
                list: self.quads,
                progress: &mut progress,
            };
            // SAFETY: the triangles are prepared, and the list has room for all the quads of one more.
            unsafe { route.cover.call(&args, scratch) }?;
            let triangles = progress.triangles - done;
            done = progress.triangles;
            self.extend(Segment { draw, route, constants, quads: listed..progress.quads, triangles, has_gaps: false });
            if let Some(query) = draw.occlusion_query() {
                query.add(0, progress.passed.into());
            }
        }
        Ok(())
    }

    fn listed(&self) -> u32 {
        self.segments.last().map_or(0, |segment| segment.quads.end)
    }

    fn extend(&mut self, new: Segment<'a>) {
        match self.segments.last_mut() {
            Some(last) if std::ptr::eq(last.constants, new.constants) && std::ptr::eq(last.route, new.route) => {
                last.quads.end = new.quads.end;
                last.triangles += new.triangles;
            }
            _ if new.quads.is_empty() => {}
            _ => self.segments.push(new),
        }
    }

    /// Shades the list and empties it.
    pub fn flush(&mut self, scratch: &mut Scratch) -> Result<(), Error> {
        // One triangle cannot hide itself.
        if !matches!(self.segments[..], [Segment { triangles: 1, .. }]) {
            self.hide(scratch)?;
        }
        for segment in &self.segments {
            let for_quads = segment.route.for_quads.expect("only draws that shade list quads");
            let count = segment.quads.len() as u32;
            let quads = self.quads.wrapping_add(segment.quads.start as usize);
            let for_pixels = segment.route.for_pixels.filter(|_| count <= segment.triangles * MOST_QUADS_TO_SPLIT);
            let mut packed = Packed { quads: count, pixels: 0 };
            if let Some(stages) = for_pixels.or(segment.has_gaps.then_some(for_quads)) {
                let args = PackArgs { list: quads, count, pixels: self.pixels, packed: &mut packed };
                // SAFETY: the quads are listed, and a list has room for three pixels of each.
                unsafe { stages.pack.call(&args, scratch) }?;
            }
            self.shade(segment, for_quads, quads, packed.quads, scratch)?;
            if let Some(stages) = for_pixels {
                self.shade(segment, stages, self.pixels, packed.pixels, scratch)?;
            }
        }
        self.segments.clear();
        Ok(())
    }

    /// Takes out the samples that an opaque draw overwrites later.
    fn hide(&mut self, scratch: &mut Scratch) -> Result<(), Error> {
        let Some(last) = self.segments.iter().rposition(|segment| segment.route.is_opaque) else { return Ok(()) };
        let format = self.segments[last].stages().format;
        // SAFETY: these bytes were set aside.
        unsafe { self.hidden.write_bytes(0, (QUADS_IN_TILE * format.coverage_bytes()) as usize) };
        let segments = self.segments[..=last].iter_mut().rev();
        for segment in segments.filter(|segment| segment.route.is_hideable && segment.stages().format == format) {
            let mut visible = 0;
            let args = HideArgs {
                list: self.quads.wrapping_add(segment.quads.start as usize),
                count: segment.quads.len() as u32,
                opaque: if segment.route.is_opaque { u32::MAX } else { 0 },
                hidden: self.hidden,
                visible: &mut visible,
            };
            // SAFETY: the quads are listed, and each lies in the tile.
            unsafe { segment.stages().hide.call(&args, scratch) }?;
            segment.has_gaps = visible < args.count - args.count / 64;
        }
        Ok(())
    }

    /// Takes `count` items of a list through the fragment stages, a batch at a time.
    fn shade(
        &self,
        segment: &Segment,
        stages: &PackedStages,
        list: *mut ListItem,
        count: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let draw = segment.draw;
        let (Some(shader), Some(shading)) = (&draw.fragment, &draw.pipeline.plan.shading) else { return Ok(()) };
        let FragmentStages { lanes: vector_lanes, format, ref program, .. } = *segment.stages();
        let runs = if shading.interpolate.per_sample { shading.output.samples } else { 1 };
        let item_lanes = stages.packing.lanes_per_item();
        // Each sample of a batch is shaded in turn, which must not put one fragment's samples around another's.
        let batch_items = if runs > 1 && program.interface().interlock { 1 } else { BATCH_LANES / item_lanes };
        if let Some(query) = draw.statistics_query() {
            // SAFETY: the items are listed.
            let invocations = unsafe { invocations(list, count, format, runs > 1) };
            query.count(Statistic::FragmentInvocations, invocations);
        }

        for first in (0..count).step_by(batch_items as usize).take_while(|_| !self.is_spoiled.get()) {
            let items = batch_items.min(count - first);
            let lanes = (items * item_lanes).next_multiple_of(vector_lanes);
            let list = list.wrapping_add(first as usize);
            let missing = lanes / item_lanes - items;
            // SAFETY: a list has room for padding after its last item.
            let _padding = (missing > 0).then(|| unsafe { Padding::new(list.add(items as usize), missing, format) });
            for sample in 0..runs {
                let mut outcome = Outcome::default();
                let table = self.draws.table(shader);
                let tile = &self.context;
                let args =
                    BatchArgs { table, tile, draw: segment.constants, list, lanes, sample, outcome: &mut outcome };
                // SAFETY: the batch is padded, and its items name records in the arena and places in the tile.
                unsafe {
                    stages.interpolate.call(&args, scratch)?;
                    shader.call(&args, scratch)?;
                    stages.output.call(&args, scratch)?;
                }
                if let Some(query) = draw.occlusion_query().filter(|_| shading.output.late) {
                    query.add(0, outcome.passed.into());
                }
                if let Some(is_refuted) = segment.route.is_refuted.filter(|_| outcome.flaws != 0) {
                    is_refuted.store(true, Relaxed);
                    self.is_spoiled.set(true);
                }
            }
        }
        Ok(())
    }
}

/// How many pixels some items cover or, where each is shaded by itself, how many samples.
///
/// # Safety
///
/// The list has `count` items.
unsafe fn invocations(list: *const ListItem, count: u32, format: ListFormat, per_sample: bool) -> u64 {
    let of_item = |item: usize| {
        // SAFETY: the caller's promise.
        let coverage = unsafe { format.read_coverage(list.add(item)) };
        let pixels = || (0..4).filter(|pixel| coverage >> pixel & Coverage::FIRST_PIXEL != 0).count() as u32;
        u64::from(if per_sample { coverage.count_ones() } else { pixels() })
    };
    (0..count as usize).map(of_item).sum()
}

/// Copies of an item that cover nothing. They lie over the items after it while this lives.
struct Padding {
    /// In each of the list's arrays, the words that they lie over.
    saved: SmallVec<[(*mut u32, [u32; MAX_LANES as usize]); 3]>,
    count: usize,
}

impl Padding {
    /// # Safety
    ///
    /// The item before `start` is listed, and `count` more, at most [`MAX_LANES`], are the caller's.
    unsafe fn new(start: *mut ListItem, count: u32, format: ListFormat) -> Self {
        let count = count as usize;
        let pad = |&(distance, kept): &(u32, u32)| {
            let mut saved = [0; MAX_LANES as usize];
            // SAFETY: the caller's promise.
            unsafe {
                let start = start.byte_add(distance as usize).cast::<u32>();
                let words = std::slice::from_raw_parts_mut(start, count);
                saved[..count].copy_from_slice(words);
                words.fill(*start.sub(1) & kept);
                (start, saved)
            }
        };
        Self { saved: format.arrays().iter().map(pad).collect(), count }
    }
}

impl Drop for Padding {
    fn drop(&mut self) {
        for (start, saved) in &self.saved {
            // SAFETY: these are the words that `new` was given.
            unsafe { start.copy_from_nonoverlapping(saved.as_ptr(), self.count) };
        }
    }
}
