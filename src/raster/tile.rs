//! The second phase of a pass: draws one tile, from its attachments' load or clear to their store.

use super::Part;
use super::attachments::{Attachments, DEPTH, STENCIL, Stage, TILE_MEMORY_BYTES, Tile};
use super::bins::Merged;
use super::draws::Item;
use super::prefetch::prefetch;
use super::shade::{self, Shader};
use crate::Error;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::pack::TileArgs;
use crate::pipeline::setup::Record;
use crate::resource::Memory;
use crate::runtime::Worker;
use std::ptr::{null, null_mut};
use std::sync::Arc;

#[derive(Default)]
pub struct Buffers {
    attachments: Option<Arc<Memory>>,
    lists: shade::Lists,
    /// What [`draw`] draws.
    pub merged: Merged,
}

pub fn draw<'a>(
    part: &'a Part<'a>,
    attachments: &Attachments,
    stage: Stage,
    origin: [u32; 2],
    worker: &mut Worker,
) -> Result<(), Error> {
    let Buffers { attachments: memory, lists, merged: Merged { entries, runs } } =
        &mut worker.locals.get::<super::Workspace>().tile;
    let memory = match memory {
        Some(memory) => memory,
        None => memory.insert(Memory::sparse(TILE_MEMORY_BYTES)?),
    };
    let mut tile = Tile { origin, memory: memory.as_ptr(), scratch: &mut worker.scratch };
    let count = runs.last().map_or(0, |(_, run)| run.end);
    for entry in &entries[..count.min(PREFETCHED_AHEAD as usize)] {
        prefetch(part.arena.as_ptr().wrapping_add(entry.record as usize).cast::<Record>());
    }
    attachments.begin(&mut tile, stage)?;
    let args = TileArgs {
        table: null(),
        draw: null(),
        records: part.arena.as_ptr(),
        origin,
        list: null(),
        count: 0,
        entries: null(),
        record_bytes: 0,
        sample: 0,
        opaque: 0,
        progress: null_mut(),
        pixels: null_mut(),
        hidden: null_mut(),
        prepared: null_mut(),
        batch: null_mut(),
        colors: std::array::from_fn(|slot| tile.slot(slot)),
        depth: tile.slot(DEPTH),
        stencil: tile.slot(STENCIL),
    };
    let mut shader = Shader::new(part, args, lists)?;
    for (at, (item, run)) in runs.iter().enumerate() {
        // Small draws would otherwise spend most of their time waiting for what another core wrote.
        if let Some(&(item, _)) = runs.get(at + 3) {
            prefetch(&part.draws.items[item]);
        }
        match &part.draws.items[*item] {
            Item::Draw(draw) => {
                shader.cover(draw, &entries[run.start..], run.len(), tile.scratch)?;
                // The next draw's early test must see this one's late writes.
                let tests_late =
                    draw.pipeline.plan.shading.as_ref().is_some_and(|shading| shading.output.test.is_some());
                if tests_late {
                    shader.flush(tile.scratch)?;
                }
            }
            Item::Clear(clear) => {
                shader.flush(tile.scratch)?;
                attachments.clear(&mut tile, clear, entries[run.start].bounds.map(|pixel| pixel.map(u32::from)))?;
            }
        }
    }
    shader.flush(tile.scratch)?;
    attachments.end(&mut tile, stage)
}
