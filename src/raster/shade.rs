//! Keeps the quads that a tile has yet to shade, and takes those that will show through the fragment stages.

use super::AroundShader;
use super::Part;
use super::draws::Prepared;
use super::prefetch::prefetch;
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::edges::{Entry, PREPARED, PREPARED_BYTES};
use crate::pipeline::interpolate::{BATCH_LANES, ROW_BYTES, Row};
use crate::pipeline::pack::{LIST_ITEMS, Packing, Progress, QUADS_BEFORE_FLUSH, QUADS_IN_TILE, TileArgs};
use crate::pipeline::setup::record_bytes;
use crate::resource::Memory;
use crate::runtime::Compiled;
use crate::{Error, limits};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

const LIST_BYTES: u32 = 2 * 4 * LIST_ITEMS;
/// Triangles that have more quads than this on average have too few at their edges to be worth splitting.
const MOST_QUADS_TO_SPLIT: u32 = 32;
const HIDDEN_BYTES: u32 = 2 * QUADS_IN_TILE;
const BATCH_BYTES: u32 = Row::Varying(4 * limits::VARYINGS + 2).index() * ROW_BYTES;

#[derive(Default)]
pub struct Lists {
    memory: Option<Arc<Memory>>,
}

#[derive(Clone)]
struct Segment<'a> {
    draw: &'a Prepared<'a>,
    quads: Range<u32>,
    triangles: u32,
    /// Whether hiding has left some of its quads empty.
    has_gaps: bool,
}

pub struct Shader<'a> {
    part: &'a Part<'a>,
    args: TileArgs,
    /// The draws that have quads in the list, in order.
    segments: SmallVec<[Segment<'a>; 64]>,
    list: *mut u32,
}

impl<'a> Shader<'a> {
    pub fn new(part: &'a Part<'a>, args: TileArgs, lists: &mut Lists) -> Result<Self, Error> {
        let sizes = [BATCH_BYTES, PREPARED_BYTES, HIDDEN_BYTES, LIST_BYTES, LIST_BYTES];
        let memory = match &mut lists.memory {
            Some(memory) => memory,
            None => lists.memory.insert(Memory::sparse(sizes.iter().sum::<u32>() as usize)?),
        };
        let [batch, prepared, hidden, list, pixels] =
            [0, 1, 2, 3, 4].map(|at| memory.as_ptr().wrapping_add(sizes[..at].iter().sum::<u32>() as usize));
        let args = TileArgs { batch, prepared, hidden: hidden.cast(), pixels: pixels.cast(), ..args };
        Ok(Shader { part, args, segments: SmallVec::new(), list: list.cast() })
    }

    /// Adds what a draw's triangles cover to the list, which is shaded whenever it is full. They are the first `count` of
    /// `entries`, and the rest are looked ahead at.
    pub fn cover(
        &mut self,
        draw: &'a Prepared<'a>,
        entries: &[Entry],
        count: usize,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let counts_early = draw.pipeline.plan.shading.as_ref().is_none_or(|shading| !shading.output.late);
        assert!(entries.len() >= count + PREFETCHED_AHEAD as usize);
        self.args.record_bytes = record_bytes(draw.pipeline.plan.vertex.layout);
        if let Some(bound) = &draw.fragment {
            prefetch(&self.part.draws.table(bound)[0]);
        }
        for first in (0..count).step_by(PREPARED as usize) {
            let (count, mut done) = (PREPARED.min((count - first) as u32), 0);
            (self.args.draw, self.args.entries) = (&draw.constants, entries[first..].as_ptr());
            self.run(&draw.pipeline.prepare, self.args.entries.cast(), count, scratch)?;
            while done < count {
                let listed = self.segments.last().map_or(0, |segment| segment.quads.end);
                if listed > QUADS_BEFORE_FLUSH {
                    self.flush(scratch)?;
                    continue;
                }
                let mut progress = Progress { entries: done, quads: listed, ..Progress::default() };
                (self.args.draw, self.args.progress) = (&draw.constants, &mut progress);
                self.run(&draw.pipeline.cover, self.list, count, scratch)?;
                let triangles = progress.entries - std::mem::replace(&mut done, progress.entries);
                match self.segments.last_mut() {
                    Some(last) if std::ptr::eq(last.draw, draw) => {
                        (last.quads.end, last.triangles) = (progress.quads, last.triangles + triangles)
                    }
                    _ if progress.quads == listed => {}
                    _ => {
                        self.segments.push(Segment { draw, quads: listed..progress.quads, triangles, has_gaps: false })
                    }
                }
                if let Some(query) = draw.query.filter(|_| counts_early) {
                    query.add(0, progress.passed.into());
                }
            }
        }
        Ok(())
    }

    /// Shades the list and empties it.
    pub fn flush(&mut self, scratch: &mut Scratch) -> Result<(), Error> {
        // One triangle cannot hide itself.
        if !matches!(self.segments[..], [Segment { triangles: 1, .. }]) {
            self.hide(scratch)?;
        }
        for at in 0..self.segments.len() {
            let Segment { draw, quads, triangles, has_gaps } = self.segments[at].clone();
            let mut progress = Progress { quads: quads.len() as u32, ..Progress::default() };
            let stages = draw.pipeline.fragment.as_ref().expect("only draws that shade list quads");
            let first = self.list.wrapping_add(quads.start as usize);
            let are_small = quads.len() as u32 <= triangles * MOST_QUADS_TO_SPLIT;
            let split = self.part.draws.split.as_ref().filter(|_| are_small && draw.for_pixels.is_some());
            if let Some(pack) = split.or(has_gaps.then_some(&self.part.rasterizer.stages().pack)) {
                self.args.progress = &mut progress;
                self.run(pack, first, quads.len() as u32, scratch)?;
            }
            self.shade(draw, &stages.for_quads, Packing::Quads, first, progress.quads, scratch)?;
            if let Some(for_pixels) = draw.for_pixels {
                self.shade(draw, for_pixels, Packing::Pixels, self.args.pixels, progress.pixels, scratch)?;
            }
        }
        self.segments.clear();
        Ok(())
    }

    /// Takes out the samples that an opaque draw overwrites later.
    fn hide(&mut self, scratch: &mut Scratch) -> Result<(), Error> {
        let Some(last) = self.segments.iter().rposition(|segment| segment.draw.is_opaque) else { return Ok(()) };
        // SAFETY: `new` set these bytes aside.
        unsafe { self.args.hidden.cast::<u8>().write_bytes(0, HIDDEN_BYTES as usize) };
        for at in (0..=last).rev() {
            let (Segment { draw, quads, .. }, mut progress) = (self.segments[at].clone(), Progress::default());
            if draw.pipeline.plan.shading.as_ref().is_some_and(|shading| shading.hideable) {
                (self.args.opaque, self.args.progress) = (draw.is_opaque.into(), &mut progress);
                let first = self.list.wrapping_add(quads.start as usize);
                self.run(&self.part.rasterizer.stages().hide, first, quads.len() as u32, scratch)?;
                self.segments[at].has_gaps = progress.quads < quads.len() as u32;
            }
        }
        Ok(())
    }

    fn run(
        &mut self,
        stage: &Compiled<TileArgs>,
        list: *const u32,
        count: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        (self.args.list, self.args.count) = (list.cast(), count);
        // SAFETY: lists name records in the arena and places in the tile, and have room for one more triangle's quads.
        unsafe { stage.call(&self.args, scratch) }
    }

    fn shade(
        &mut self,
        draw: &Prepared,
        stages: &AroundShader,
        packing: Packing,
        list: *mut u32,
        count: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let (Some(fragment), Some(bound), Some(shading), 1..) =
            (&draw.pipeline.fragment, &draw.fragment, &draw.pipeline.plan.shading, count)
        else {
            return Ok(());
        };
        let (each, vector) = (packing.lanes_per_item(), fragment.lanes);
        let lanes = (count * each).next_multiple_of(vector);
        let _padding = [(0, u32::MAX), (LIST_ITEMS, 0xFFFF)].map(|(array, kept)| {
            // SAFETY: the lists have room for padding after their last item.
            unsafe { Padding::new(list.add((array + count) as usize), (lanes / each - count) as usize, kept) }
        });

        let mut progress = Progress::default();
        (self.args.table, self.args.draw, self.args.progress) =
            (self.part.draws.table(bound).as_ptr(), &draw.constants, &mut progress);
        for first in (0..lanes).step_by(BATCH_LANES as usize) {
            let (batch, count) = (list.wrapping_add((first / each) as usize), (lanes - first).min(BATCH_LANES));
            for sample in 0..if shading.interpolate.per_sample { shading.interpolate.samples } else { 1 } {
                self.args.sample = sample;
                self.run(&stages.interpolate, batch, count, scratch)?;
                // SAFETY: as for the other stages, and the table was made for this code.
                unsafe { fragment.program.call(&bound.code, &self.args, scratch) }?;
                self.run(&stages.output, batch, count, scratch)?;
                if let Some(query) = draw.query.filter(|_| shading.output.late) {
                    query.add(0, progress.passed.into());
                }
            }
        }
        Ok(())
    }
}

/// Copies of a list's last item that cover nothing. They lie over the next draw's items while this lives.
struct Padding<'l> {
    words: &'l mut [u32],
    covered: [u32; MAX_LANES as usize],
}

impl Padding<'_> {
    /// Repeats the `kept` bits of the word before `start`.
    ///
    /// # Safety
    ///
    /// That word and `count` more are the caller's.
    unsafe fn new(start: *mut u32, count: usize, kept: u32) -> Self {
        // SAFETY: the caller's promise.
        let (last, words) = unsafe { (*start.sub(1), std::slice::from_raw_parts_mut(start, count)) };
        let mut covered = [0; _];
        words.iter_mut().zip(&mut covered).for_each(|(word, saved)| *saved = std::mem::replace(word, last & kept));
        Padding { words, covered }
    }
}

impl Drop for Padding<'_> {
    fn drop(&mut self) {
        self.words.iter_mut().zip(&self.covered).for_each(|(word, saved)| *word = *saved);
    }
}
