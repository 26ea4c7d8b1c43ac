//! Keeps the quads that a tile has yet to shade, and takes those that will show through the fragment stages.

use super::Part;
use super::draws::Prepared;
use crate::device::{AroundShader, Compiled, Error, Memory, limits};
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::cover::Entry;
use crate::pipeline::interpolate::{BATCH_LANES, ROW_BYTES, Row};
use crate::pipeline::pack::{Packing, Progress, QUAD_BYTES, QUADS_BEFORE_FLUSH, QUADS_IN_TILE, Quad, TileArgs};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// One triangle adds less than two tiles' worth, with what its windows write past the end, and padding follows.
const LIST_QUADS: u32 = QUADS_BEFORE_FLUSH + 2 * QUADS_IN_TILE;
/// Once hidden samples are gone, each sample of the tile is listed once at most.
const LIST_PIXELS: u32 = 4 * 4 * QUADS_IN_TILE + 2 * MAX_LANES;
const HIDDEN_BYTES: u32 = 2 * 2 * QUADS_IN_TILE;
const BATCH_BYTES: u32 = Row::Varying(4 * limits::VARYINGS + 2).index() * ROW_BYTES;

#[derive(Default)]
pub struct Lists {
    memory: Option<Arc<Memory>>,
}

pub struct Shader<'a> {
    part: &'a Part<'a>,
    args: TileArgs,
    /// The draws that have quads in the list, in order.
    segments: SmallVec<[(&'a Prepared<'a>, Range<u32>); 64]>,
    list: *mut Quad,
}

impl<'a> Shader<'a> {
    pub fn new(part: &'a Part<'a>, args: TileArgs, lists: &mut Lists) -> Result<Self, Error> {
        let sizes = [BATCH_BYTES, HIDDEN_BYTES, LIST_QUADS * QUAD_BYTES, LIST_PIXELS * QUAD_BYTES];
        let memory = match &mut lists.memory {
            Some(memory) => memory,
            None => lists.memory.insert(Memory::sparse(sizes.iter().sum::<u32>() as usize)?),
        };
        let [batch, hidden, list, pixels] =
            [0, 1, 2, 3].map(|at| memory.as_ptr().wrapping_add(sizes[..at].iter().sum::<u32>() as usize));
        let args = TileArgs { batch, hidden: hidden.cast(), pixels: pixels.cast(), ..args };
        Ok(Shader { part, args, segments: SmallVec::new(), list: list.cast() })
    }

    /// The length of the list.
    pub fn listed(&self) -> u32 {
        self.segments.last().map_or(0, |(_, quads)| quads.end)
    }

    /// The arguments with which a draw's coverage stage adds to the list.
    pub fn covering(&mut self, draw: &Prepared, entries: &[Entry], progress: *mut Progress) -> &TileArgs {
        (self.args.list, self.args.count) = (entries.as_ptr().cast(), entries.len() as u32);
        (self.args.draw, self.args.quads, self.args.progress) = (&draw.constants, self.list, progress);
        &self.args
    }

    /// Notes that the list is `draw`'s up to `end`.
    pub fn extend(&mut self, draw: &'a Prepared<'a>, end: u32) {
        let start = self.listed();
        match self.segments.last_mut() {
            Some((last, quads)) if std::ptr::eq(*last, draw) => quads.end = end,
            _ if end > start => self.segments.push((draw, start..end)),
            _ => {}
        }
    }

    /// Shades the list and empties it.
    pub fn flush(&mut self, scratch: &mut Scratch) -> Result<(), Error> {
        let thinned = self.hide(scratch)?;
        for at in 0..self.segments.len() {
            let (draw, quads) = self.segments[at].clone();
            let mut progress = Progress { quads: quads.len() as u32, ..Progress::default() };
            let stages = draw.pipeline.fragment.as_ref().expect("only draws that shade list quads");
            let first = self.list.wrapping_add(quads.start as usize);
            if at < thinned {
                let pack = self.part.draws.split.as_ref().filter(|_| draw.for_pixels.is_some());
                (self.args.quads, self.args.progress) = (first, &mut progress);
                self.run(pack.unwrap_or(&self.part.stages.pack), first, quads.len() as u32, scratch)?;
            }
            self.shade(draw, &stages.for_quads, Packing::Quads, first, progress.quads, scratch)?;
            if let Some(for_pixels) = draw.for_pixels {
                self.shade(draw, for_pixels, Packing::Pixels, self.args.pixels, progress.pixels, scratch)?;
            }
        }
        self.segments.clear();
        Ok(())
    }

    /// Takes out the samples that an opaque draw overwrites later. Gives how many segments that may have changed.
    fn hide(&mut self, scratch: &mut Scratch) -> Result<usize, Error> {
        let Some(last) = self.segments.iter().rposition(|(draw, _)| draw.is_opaque) else { return Ok(0) };
        // SAFETY: `new` set these bytes aside.
        unsafe { self.args.hidden.cast::<u8>().write_bytes(0, HIDDEN_BYTES as usize) };
        for at in (0..=last).rev() {
            let (draw, quads) = self.segments[at].clone();
            if draw.pipeline.plan.shading.as_ref().is_some_and(|shading| shading.hideable) {
                self.args.opaque = draw.is_opaque.into();
                self.run(
                    &self.part.stages.hide,
                    self.list.wrapping_add(quads.start as usize),
                    quads.len() as u32,
                    scratch,
                )?;
            }
        }
        Ok(last + 1)
    }

    fn run(&mut self, stage: &Compiled, list: *mut Quad, count: u32, scratch: &mut Scratch) -> Result<(), Error> {
        (self.args.list, self.args.count) = (list.cast_const().cast(), count);
        // SAFETY: the list's quads name records in the arena and places in the tile, and the rows hold a batch.
        unsafe { stage.call(&self.args, scratch) }
    }

    fn shade(
        &mut self,
        draw: &Prepared,
        stages: &AroundShader,
        packing: Packing,
        list: *mut Quad,
        count: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let (Some(fragment), Some(bound), Some(shading), 1..) =
            (&draw.pipeline.fragment, &draw.fragment, &draw.pipeline.plan.shading, count)
        else {
            return Ok(());
        };
        let (each, vector) = (packing.lanes_per_item(), fragment.program.lanes);
        let lanes = (count * each).next_multiple_of(vector);
        // The padding covers the next draw's quads for a while.
        // SAFETY: the lists have room for padding after their last quad.
        let (last, padding) = unsafe {
            (
                *list.add(count as usize - 1),
                std::slice::from_raw_parts_mut(list.add(count as usize), (lanes / each - count) as usize),
            )
        };
        let covered: SmallVec<[Quad; MAX_LANES as usize]> = SmallVec::from_slice(padding);
        padding.fill(Quad { coverage: 0, ..last });

        let mut progress = Progress::default();
        (self.args.table, self.args.draw, self.args.progress) =
            (self.part.draws.table(bound), &draw.constants, &mut progress);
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
        padding.copy_from_slice(&covered);
        Ok(())
    }
}
