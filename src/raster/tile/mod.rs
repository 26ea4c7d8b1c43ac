//! The second phase of a pass: draws one tile, from its attachments' load or clear to their store.

mod attachments;
mod rows;
mod shade;

pub use attachments::Attachments;

use std::cmp::Reverse;
use std::sync::Arc;

use super::arena::Arena;
use super::bins::{Bins, MergedBin, encloses};
use super::draws::{DrawItem, DrawList};
use super::grid::{Grid, TileIndex, TileSet};
use super::memory::{prefetch, reserve};
use crate::Error;
use crate::jit::Scratch;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::setup::Record;
use crate::resource::Memory;
use crate::runtime::Worker;
use attachments::{PLANES_BYTES, Tile, Visit};
use shade::{LISTS_BYTES, TileShader};

/// A tile with this many entries takes longer than most.
const CROWDED: usize = 256;

/// What every tile of one part of a pass is drawn from.
pub struct TilePhase<'a> {
    pub draws: &'a DrawList<'a>,
    pub arena: &'a Arena,
    /// Those of each thread that has binned anything.
    pub bins: &'a [&'a Bins],
    /// Only the jobs below this number count.
    pub jobs: u32,
    pub attachments: &'a Attachments<'a>,
    pub grid: Grid,
    /// The tiles that an earlier part has stored.
    pub begun: &'a TileSet,
    pub ends_pass: bool,
    pub has_shortcuts: bool,
}

/// What a thread keeps from tile to tile.
#[derive(Default)]
struct TileBuffers {
    bin: MergedBin,
    /// The tile's planes, and then its lists.
    memory: Option<Arc<Memory>>,
}

/// What a thread takes at once.
#[derive(Clone, Copy)]
pub enum TileJob {
    Draw(TileIndex),
    /// Neighbours in a row that are only cleared. Long rows of memory are quicker to write than a tile's short ones.
    Blank {
        first: TileIndex,
        count: u32,
    },
}

fn tile_memory(memory: &mut Option<Arc<Memory>>) -> Result<*mut u8, Error> {
    Ok(match memory {
        Some(memory) => memory.as_ptr(),
        None => memory.insert(Memory::sparse(PLANES_BYTES + LISTS_BYTES)?).as_ptr(),
    })
}

impl<'a> TilePhase<'a> {
    /// Lists the jobs, given the tiles that have entries.
    pub fn plan(&self, binned: &TileSet, jobs: &mut Vec<TileJob>) -> Result<(), Error> {
        let Self { grid, attachments, .. } = *self;
        jobs.clear();
        if !(self.ends_pass && attachments.change_every_tile()) {
            jobs.extend(binned.iter().map(TileJob::Draw));
            return Ok(());
        }
        reserve(jobs, grid.tiles() as usize)?;
        let can_blank = self.has_shortcuts && attachments.can_blank();
        for tile in (0..grid.tiles()).map(TileIndex) {
            if !attachments.framebuffer.layers.contains(grid.layer(tile)) {
                continue;
            }
            let starts_row = || grid.origin(tile)[0] <= attachments.framebuffer.area.x;
            match jobs.last_mut() {
                _ if !can_blank || binned.contains(tile) || self.begun.contains(tile) => jobs.push(TileJob::Draw(tile)),
                Some(TileJob::Blank { count, .. }) if !starts_row() => *count += 1,
                _ => jobs.push(TileJob::Blank { first: tile, count: 1 }),
            }
        }
        Ok(())
    }

    /// A long tile that starts last would leave the other threads idle. The rest stay beside their neighbours.
    pub fn put_crowded_first(&self, jobs: &mut [TileJob]) {
        if self.bins.iter().any(|bins| bins.capacity() >= CROWDED) {
            jobs.sort_by_cached_key(|&job| {
                let TileJob::Draw(tile) = job else { return Reverse(None) };
                Reverse((self.bins.iter().map(|bins| bins.entries(tile)).sum::<usize>() / CROWDED).checked_ilog2())
            });
        }
    }

    pub fn run(&self, job: TileJob, worker: &mut Worker) -> Result<(), Error> {
        match job {
            TileJob::Draw(index) => self.draw(index, worker),
            TileJob::Blank { first, count } => {
                let memory = tile_memory(&mut worker.locals.get::<TileBuffers>().memory)?;
                // SAFETY: as in `draw`.
                let tile = unsafe { Tile::new(memory, self.grid.origin(first), self.grid.layer(first)) };
                self.attachments.blank(&tile, count, &mut worker.scratch)
            }
        }
    }

    /// Whether the tile's first draw replaces all its colours, as a full-screen pass does. OpenGL cannot say so itself.
    fn is_painted_over(&self, index: TileIndex, bin: &MergedBin) -> bool {
        let Some((first, run)) = bin.runs.first() else { return false };
        let DrawItem::Draw(draw) = &self.draws.items[usize::from(first.item)] else { return false };
        let cover = &draw.pipeline.plan.cover;
        if !draw.routes.sure.is_opaque || !cover.passes_all_inside() {
            return false;
        }
        let [x, y] = self.grid.origin(index);
        let inside = self.attachments.framebuffer.part_in_tiles([x, y], 1);
        let [left, top] = [inside.x - x, inside.y - y];
        let bounds = [[left, top], [left + inside.width - 1, top + inside.height - 1]];
        bin.entries[run.clone()].iter().take(2).any(|entry| {
            // SAFETY: the entries of a draw name its records.
            let record = || unsafe { &*self.arena.at(entry.record).cast::<Record>() };
            entry.bounds.map(|pixel| pixel.map(u32::from)) == bounds && encloses(cover.figure, record(), inside)
        })
    }

    fn draw(&self, index: TileIndex, worker: &mut Worker) -> Result<(), Error> {
        let TileBuffers { bin, memory } = worker.locals.get();
        bin.gather(self.bins, index, self.jobs)?;
        let visit = Visit { is_first: !self.begun.contains(index), is_last: self.ends_pass };
        if bin.runs.is_empty() && !self.attachments.need(visit) {
            return Ok(());
        }
        if !visit.is_last {
            self.begun.insert(index);
        }
        for entry in bin.entries.iter().take(PREFETCHED_AHEAD as usize) {
            prefetch(self.arena.at(entry.record).cast::<Record>());
        }

        let memory = tile_memory(memory)?;
        // SAFETY: the memory is this thread's, and starts with that many bytes for the planes.
        let tile = unsafe { Tile::new(memory, self.grid.origin(index), self.grid.layer(index)) };
        // SAFETY: the rest of it is for the lists, and the arena holds the records that the bins name.
        let mut shader = unsafe { TileShader::new(self.draws, self.arena, &tile, memory.add(PLANES_BYTES)) };
        let scratch = &mut worker.scratch;
        // Memory changes only at the end, and each try that is spoiled rules out a route.
        loop {
            self.attachments.begin(&tile, visit, self.is_painted_over(index, bin), scratch)?;
            self.draw_bin(&tile, bin, &mut shader, scratch)?;
            if !shader.was_spoiled() {
                return self.attachments.end(&tile, visit, scratch);
            }
        }
    }

    fn draw_bin(
        &self,
        tile: &Tile,
        bin: &MergedBin,
        shader: &mut TileShader<'a>,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        for (at, (draw, run)) in bin.runs.iter().enumerate() {
            // Small draws would otherwise spend most of their time waiting for what another core wrote.
            if let Some((later, _)) = bin.runs.get(at + 3) {
                prefetch(&self.draws.items[usize::from(later.item)]);
            }
            let entries = &bin.entries[run.start..];
            match &self.draws.items[usize::from(draw.item)] {
                DrawItem::Draw(prepared) => shader.draw(prepared, draw.viewport.into(), entries, run.len(), scratch)?,
                DrawItem::Clear(clear) => {
                    shader.flush(scratch)?;
                    self.attachments.clear(
                        tile,
                        clear,
                        entries[0].bounds.map(|pixel| pixel.map(u32::from)),
                        scratch,
                    )?;
                }
                DrawItem::CopyCounter(_) => unreachable!("it is in no bin"),
            }
        }
        shader.flush(scratch)
    }
}
