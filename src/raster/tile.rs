//! The second phase of a pass: draws one tile, from its attachments' load or clear to their store.

use super::Part;
use super::attachments::{Attachments, DEPTH, STENCIL, Stage, TILE_MEMORY_BYTES, Tile};
use super::draws::Item;
use super::prefetch::prefetch;
use super::shade::{self, Shader};
use crate::device::{Error, Memory, Worker};
use crate::pipeline::edges::Entry;
use crate::pipeline::pack::TileArgs;
use std::ptr::{null, null_mut};
use std::sync::Arc;

#[derive(Default)]
pub struct Buffers {
    attachments: Option<Arc<Memory>>,
    lists: shade::Lists,
}

pub fn draw<'a>(
    part: &'a Part<'a>,
    attachments: &Attachments,
    stage: Stage,
    origin: [u32; 2],
    runs: &[(usize, &[Entry])],
    worker: &mut Worker,
) -> Result<(), Error> {
    let Buffers { attachments: memory, lists } = &mut worker.raster.tile;
    let memory = match memory {
        Some(memory) => memory,
        None => memory.insert(Memory::sparse(TILE_MEMORY_BYTES)?),
    };
    let mut tile = Tile { origin, memory: memory.as_ptr(), scratch: &mut worker.scratch };
    attachments.begin(&mut tile, stage)?;
    let args = TileArgs {
        table: null(),
        draw: null(),
        records: part.arena.as_ptr(),
        origin,
        list: null(),
        count: 0,
        upcoming: null(),
        upcoming_count: 0,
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
    for (at, &(item, entries)) in runs.iter().enumerate() {
        let next = runs.get(at + 1);
        // Small draws would otherwise spend most of their time waiting for what another core wrote.
        if let Some(&(item, entries)) = runs.get(at + 3) {
            prefetch(&part.draws.items[item]);
            prefetch(&entries[0]);
        }
        match &part.draws.items[item] {
            Item::Draw(draw) => {
                shader.cover(draw, entries, next.map_or(entries, |&(_, entries)| entries), tile.scratch)?;
                // The next draw's early test must see this one's late writes.
                let tests_late =
                    draw.pipeline.plan.shading.as_ref().is_some_and(|shading| shading.output.test.is_some());
                if tests_late && next.is_some_and(|&(next, _)| next != item) {
                    shader.flush(tile.scratch)?;
                }
            }
            Item::Clear(clear) => {
                shader.flush(tile.scratch)?;
                attachments.clear(&mut tile, clear, entries[0].bounds.map(|pixel| pixel.map(u32::from)))?;
            }
        }
    }
    shader.flush(tile.scratch)?;
    attachments.end(&mut tile, stage)
}
