//! Runs the two phases of a pass, as many times as it takes for its triangles to fit in the arena.

use std::ops::RangeInclusive;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::arena::{Arena, LEAST_REGION_BYTES};
use super::bins::Bins;
use super::draws::{CommandReader, DrawList};
use super::geometry::{self, Cursor, Finished, GeometryPhase, Pace, ThreadOutput};
use super::grid::{Grid, TileSet};
use super::tile::{Attachments, TileJob, TilePhase};
use super::{RenderPass, tasks};
use crate::Error;
use crate::runtime::Runtime;

/// The limits of an arena's budget, unless one primitive needs more.
const BUDGETS: RangeInclusive<usize> = 8 << 20..=512 << 20;
/// For tests, which then draw most passes in many parts.
const TINY_BUDGETS: RangeInclusive<usize> = 1 << 16..=1 << 18;
/// Enough to share the tiles out evenly.
const TURNS_A_THREAD: usize = 256;

/// What a pass keeps for the next, so that it stays allocated.
#[derive(Default)]
pub struct PassMemory {
    arena: Arena,
    /// One for each thread.
    outputs: Vec<CachePadded<Mutex<ThreadOutput>>>,
    /// The tiles that have entries in some bin.
    binned: TileSet,
    /// The tiles that an earlier part has stored.
    begun: TileSet,
    tile_jobs: Vec<TileJob>,
}

struct Renderer<'a> {
    runtime: &'a Runtime,
    memory: &'a mut PassMemory,
    attachments: Attachments<'a>,
    grid: Grid,
    budget: usize,
    regions: usize,
    pace: Pace,
}

fn budgets(runtime: &Runtime) -> RangeInclusive<usize> {
    if runtime.settings.no_shortcuts { TINY_BUDGETS } else { BUDGETS }
}

pub fn render(runtime: &Runtime, memory: &mut PassMemory, passes: &[&RenderPass]) -> Result<(), Error> {
    let Some((first, later)) = passes.split_first() else { return Ok(()) };
    let attachments = Attachments::new(runtime, passes)?;
    let grid = attachments.grid();
    let threads = runtime.pool.threads();
    // Each part stores and loads the attachments, so the arena may as well take about as much memory as they do.
    let wanted = if runtime.settings.no_shortcuts { 0 } else { attachments.bytes().max(threads * LEAST_REGION_BYTES) };
    let budget = wanted.clamp(*budgets(runtime).start(), *budgets(runtime).end());
    let pace = Pace::new(runtime, grid);
    memory.outputs.resize_with(threads, Default::default);
    memory.begun.reset(grid)?;

    let mut commands = CommandReader::new(runtime, attachments.framebuffer, first, later);
    let mut renderer = Renderer { runtime, memory, attachments, grid, budget, regions: threads, pace };
    loop {
        let draws = commands.next_draws()?;
        renderer.draw(&draws, commands.is_finished())?;
        if commands.is_finished() {
            return Ok(());
        }
    }
}

impl Renderer<'_> {
    fn draw(&mut self, draws: &DrawList, ends_pass: bool) -> Result<(), Error> {
        self.attachments.note_uses(draws);
        tasks::run(self.runtime, draws)?;
        let mut rest = Some(Cursor::default());
        while let Some(start) = rest {
            let finished = self.bin(draws, start)?;
            rest = finished.rest;
            if finished.jobs > 0 || rest.is_none() {
                self.draw_tiles(draws, finished.jobs, ends_pass && rest.is_none())?;
            } else {
                self.make_room();
            }
            self.memory.outputs.iter_mut().for_each(|output| output.get_mut().clear());
        }
        Ok(())
    }

    /// For a first job that does not fit, as when a few patches make millions of triangles.
    fn make_room(&mut self) {
        if self.regions > 1 {
            self.regions = 1;
        } else if let Some(slower) = self.pace.slower().filter(|_| self.budget >= *budgets(self.runtime).end()) {
            self.pace = slower;
        } else {
            self.budget *= 2;
        }
    }

    fn bin(&mut self, draws: &DrawList, start: Cursor) -> Result<Finished, Error> {
        self.memory.arena.reset(self.budget, self.regions)?;
        self.memory.binned.reset(self.grid)?;
        let phase = GeometryPhase {
            draws,
            arena: &self.memory.arena,
            framebuffer: self.attachments.framebuffer,
            grid: self.grid,
        };
        phase.run(self.runtime, self.pace, start, &self.memory.outputs, &self.memory.binned)
    }

    /// Makes all that the jobs below `jobs` have done count.
    fn draw_tiles(&mut self, draws: &DrawList, jobs: u32, ends_pass: bool) -> Result<(), Error> {
        let PassMemory { arena, outputs, binned, begun, tile_jobs } = &mut *self.memory;
        let outputs: Vec<&ThreadOutput> = outputs.iter_mut().map(|output| &*output.get_mut()).collect();
        geometry::settle(self.runtime, draws, arena, outputs.iter().map(|output| &output.ledger), jobs)?;

        let Self { grid, ref attachments, .. } = *self;
        let bins: Vec<&Bins> = outputs.iter().map(|output| &output.bins).filter(|it| !it.used().is_empty()).collect();
        let has_shortcuts = !self.runtime.settings.no_shortcuts;
        let phase = TilePhase { draws, arena, bins: &bins, jobs, attachments, grid, begun, ends_pass, has_shortcuts };
        phase.plan(binned, self.runtime.pool.threads(), tile_jobs)?;
        // Taking work waits for the stores that went past the caches, which could have drained beside the next tile.
        let at_once = tile_jobs.len().div_ceil(TURNS_A_THREAD * self.runtime.pool.threads()).max(1);
        let turns = tile_jobs.len().div_ceil(at_once);
        for share in self.runtime.pool.shares(turns) {
            let end = tile_jobs.len().min(share.end * at_once);
            phase.put_crowded_first(&mut tile_jobs[share.start * at_once..end]);
        }
        self.runtime.pool.for_each(turns, |turn, worker| {
            tile_jobs[turn * at_once..].iter().take(at_once).try_for_each(|&job| phase.run(job, worker))
        })
    }
}
