//! The second phase of a pass: draws one tile, from its attachments' load or clear to their store.

mod attachments;
mod shade;

pub use attachments::Attachments;

use std::sync::Arc;

use super::arena::Arena;
use super::bins::{Bins, MergedBin};
use super::draws::{DrawItem, DrawList};
use super::grid::{Grid, TileIndex, TileSet};
use super::memory::prefetch;
use crate::Error;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::setup::Record;
use crate::resource::Memory;
use crate::runtime::Worker;
use attachments::{PLANES_BYTES, Tile, Visit};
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
}

/// What a thread keeps from tile to tile.
#[derive(Default)]
struct TileBuffers {
    bin: MergedBin,
    /// The tile's planes, and then its lists.
    memory: Option<Arc<Memory>>,
}

impl TilePhase<'_> {
    pub fn draw(&self, index: TileIndex, worker: &mut Worker) -> Result<(), Error> {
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

        let memory = match memory {
            Some(memory) => memory,
            None => memory.insert(Memory::sparse(PLANES_BYTES + LISTS_BYTES)?),
        };
        // SAFETY: the memory is this thread's, and starts with that many bytes for the planes.
        let tile = unsafe { Tile::new(memory.as_ptr(), self.grid.origin(index), self.grid.layer(index)) };
        // SAFETY: the rest of it is for the lists, and the arena holds the records that the bins name.
        let mut shader = unsafe { TileShader::new(self.draws, self.arena, &tile, memory.as_ptr().add(PLANES_BYTES)) };
        let scratch = &mut worker.scratch;
        self.attachments.begin(&tile, visit, scratch)?;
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
                        &tile,
                        clear,
                        entries[0].bounds.map(|pixel| pixel.map(u32::from)),
                        scratch,
                    )?;
                }
                DrawItem::CopyCounter(_) => unreachable!("it is in no bin"),
            }
        }
        shader.flush(scratch)?;
        self.attachments.end(&tile, visit, scratch)
    }
}
