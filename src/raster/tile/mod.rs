//! The second phase of a pass: draws one tile, from its attachments' load or clear to their store.

mod attachments;
mod jobs;
mod planes;
mod point;
mod rows;
mod shade;

pub use attachments::Attachments;
pub use jobs::TileJob;

use std::sync::Arc;

use super::Rect;
use super::arena::Arena;
use super::bins::{ALL_ROWS, Bins, MergedBin, encloses};
use super::draws::{DrawItem, DrawList};
use super::grid::{Grid, TileIndex, TileSet};
use super::memory::prefetch;
use crate::Error;
use crate::jit::Scratch;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::setup::Record;
use crate::pipeline::tile::TILE;
use crate::resource::Memory;
use crate::runtime::Worker;
use attachments::Visit;
use planes::{PLANES_BYTES, Tile};
use shade::{LISTS_BYTES, TileShader};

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

fn tile_memory(memory: &mut Option<Arc<Memory>>) -> Result<*mut u8, Error> {
    Ok(match memory {
        Some(memory) => memory.as_ptr(),
        None => memory.insert(Memory::sparse(PLANES_BYTES + LISTS_BYTES)?).as_ptr(),
    })
}

impl<'a> TilePhase<'a> {
    pub fn run(&self, job: TileJob, worker: &mut Worker) -> Result<(), Error> {
        match job {
            TileJob::Draw(index, rows) => self.draw(index, rows, worker),
            TileJob::Clear { first, count } => {
                let memory = tile_memory(&mut worker.locals.get::<TileBuffers>().memory)?;
                // SAFETY: as in `draw`.
                let tile = unsafe { Tile::new(memory, self.area_of(first, count, ALL_ROWS), self.grid.layer(first)) };
                self.attachments.only_clear(&tile, &mut worker.scratch)
            }
        }
    }

    /// What of the pass's area lies in `count` tiles side by side, from a first to a last row.
    fn area_of(&self, tile: TileIndex, count: u32, rows: [u8; 2]) -> Rect {
        let ([x, y], [first, last]) = (self.grid.origin(tile), rows.map(u32::from));
        self.attachments.framebuffer.area.intersect(Rect {
            x,
            y: y + first,
            width: count * TILE,
            height: last + 1 - first,
        })
    }

    /// Whether the tile's first draw replaces all its colours, as a full-screen pass does. OpenGL cannot say so itself.
    fn is_painted_over(&self, inside: Rect, bin: &MergedBin) -> bool {
        let Some((first, run)) = bin.runs.first() else { return false };
        let DrawItem::Draw(draw) = &self.draws.items[usize::from(first.item)] else { return false };
        let cover = &draw.pipeline.plan.cover;
        if !draw.routes.sure.is_opaque || !cover.passes_all_inside() {
            return false;
        }
        let [left, top] = [inside.x % TILE, inside.y % TILE];
        let bounds = [[left, top], [left + inside.width - 1, top + inside.height - 1]];
        bin.entries[run.clone()].iter().take(2).any(|entry| {
            // SAFETY: the entries of a draw name its records.
            let record = || unsafe { &*self.arena.at(entry.record).cast::<Record>() };
            entry.bounds.map(|pixel| pixel.map(u32::from)) == bounds && encloses(cover.figure, record(), inside)
        })
    }

    fn draw(&self, index: TileIndex, rows: [u8; 2], worker: &mut Worker) -> Result<(), Error> {
        let TileBuffers { bin, memory } = worker.locals.get();
        bin.gather(self.bins, index, rows, self.jobs)?;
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

        let (memory, area) = (tile_memory(memory)?, self.area_of(index, 1, rows));
        // SAFETY: the memory is this thread's, and starts with that many bytes for the planes.
        let tile = unsafe { Tile::new(memory, area, self.grid.layer(index)) };
        // SAFETY: the rest of it is for the lists, and the arena holds the records that the bins name.
        let mut shader = unsafe { TileShader::new(self.draws, self.arena, &tile, memory.add(PLANES_BYTES)) };
        let scratch = &mut worker.scratch;
        // Memory changes only at the end, and each try that is spoiled rules out a route.
        loop {
            self.attachments.begin(&tile, visit, self.is_painted_over(area, bin), scratch)?;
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
