//! Draws render passes: schedules the generated stages, and does what is irregular between them.
//!
//! A pass has two phases, each on all threads. In the first, [`jobs`] cuts the draws into pieces, and [`geometry`]
//! takes each through [`assemble`], the vertex shader, [`clip`], [`widen`] and set-up, into [`bins`]. In the second,
//! [`tile`] walks each tile's bins in the order of submission, with its [`attachments`] in the cache, and [`shade`]
//! runs the fragment stages. When the bins are full, the pass is flushed in parts.

mod assemble;
mod attachments;
mod bins;
mod capture;
mod clip;
mod draws;
mod geometry;
mod jobs;
mod pass;
mod pipeline;
mod prefetch;
mod shade;
mod tile;
mod vertices;
mod widen;

use crate::runtime::Runtime;
pub(crate) use capture::capture;
pub use capture::{Capture, CaptureTargets, MAX_CAPTURE_BUFFERS};
pub use pass::*;
use pipeline::AroundShader;
pub use pipeline::RenderPipeline;
use std::sync::Arc;

use crate::Error;
use crate::pipeline::state::RenderState;
use crate::pipeline::tile::TILE;
use crate::pipeline::{MoveStage, SetupStage, TileStage, pack::TileArgs, setup::SetupArgs};
use crate::runtime::Compiled;
use attachments::Attachments;
use bins::{Arena, Bins};
use crossbeam_utils::CachePadded;
use draws::{Draws, Recorded};
use jobs::{Cursor, Jobs};
use parking_lot::{Mutex, Once};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A thread's buffers.
#[derive(Default)]
struct Workspace {
    geometry: geometry::Buffers,
    tile: tile::Buffers,
}

/// The memory of a pass's bins.
#[derive(Default)]
struct PassMemory {
    arena: Arena,
    /// One for each thread.
    bins: Vec<CachePadded<Mutex<Bins>>>,
}

/// Makes render pipelines, and keeps what all passes share.
pub(crate) struct Rasterizer {
    runtime: Arc<Runtime>,
    expected: Once,
    stages: OnceLock<Stages>,
    /// What finished passes leave for the next.
    memory: Mutex<Vec<PassMemory>>,
}

/// The fixed stages that every draw uses.
struct Stages {
    cull: Compiled<SetupArgs>,
    set_up: Compiled<SetupArgs>,
    hide: Compiled<TileArgs>,
    pack: Compiled<TileArgs>,
}

impl Stages {
    const SETUP: [SetupStage; 2] = [SetupStage::SetUp, SetupStage::Cull];
    const TILE: [TileStage; 2] = [TileStage::Hide, TileStage::Pack { split: false }];
}

impl Rasterizer {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, expected: Once::new(), stages: OnceLock::new(), memory: Mutex::default() }
    }

    /// Says that the program looks set to draw. What nearly every draw needs then compiles while it loads its data.
    pub fn expect_draws(&self) {
        let compiler = &self.runtime.compiler;
        self.expected.call_once(|| {
            Stages::SETUP.into_iter().for_each(|stage| compiler.fixed_ahead(stage));
            Stages::TILE.into_iter().for_each(|stage| compiler.fixed_ahead(stage));
            compiler.fixed_ahead(TileStage::Prepare { samples: 1 });
            compiler.fixed_ahead(MoveStage::Store(4));
        });
    }

    fn stages(&self) -> &Stages {
        self.stages.get_or_init(|| {
            let [set_up, cull] = Stages::SETUP.map(|stage| self.runtime.compiler.fixed(stage));
            let [hide, pack] = Stages::TILE.map(|stage| self.runtime.compiler.fixed(stage));
            Stages { cull, set_up, hide, pack }
        })
    }
}

/// Starts compiling what a pass with this pipeline is likely to need.
fn compile_ahead(rasterizer: &Rasterizer, state: &RenderState) {
    rasterizer.stages();
    attachments::compile_ahead(rasterizer, state);
}

/// Asks for the routines that a pass's draws need, and draws nothing.
pub(crate) fn compile_only(rasterizer: &Rasterizer, pass: &RenderPass) {
    let (mut recorded, targets) = (Recorded::new(pass), Attachments::new(rasterizer, pass).color_targets());
    while !recorded.is_finished() {
        recorded.next_draws(rasterizer, targets);
    }
}

/// The tiles that a pass's area touches.
#[derive(Clone, Copy)]
struct Grid {
    first: [u32; 2],
    size: [u32; 2],
}

impl Grid {
    fn new(pass: &RenderPass) -> Self {
        let first = [pass.area.x / TILE, pass.area.y / TILE];
        let end = [pass.area.x + pass.area.width, pass.area.y + pass.area.height].map(|end| end.div_ceil(TILE));
        Grid { first, size: [end[0] - first[0], end[1] - first[1]] }
    }

    fn count(self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    fn index(self, [column, row]: [u32; 2]) -> usize {
        ((row - self.first[1]) * self.size[0] + (column - self.first[0])) as usize
    }

    /// The tile's first pixel.
    fn origin(self, index: usize) -> [u32; 2] {
        [self.first[0] + index as u32 % self.size[0], self.first[1] + index as u32 / self.size[0]].map(|at| at * TILE)
    }
}

/// What both phases see of one part of a pass.
struct Part<'a> {
    rasterizer: &'a Rasterizer,
    grid: Grid,
    draws: &'a Draws<'a>,
    arena: &'a Arena,
}

pub(crate) fn render(rasterizer: &Rasterizer, pass: &RenderPass) -> Result<(), Error> {
    if pass.area.width == 0 || pass.area.height == 0 {
        return Ok(());
    }
    let mut memory = rasterizer.memory.lock().pop().unwrap_or_default();
    let (grid, mut attachments) = (Grid::new(pass), Attachments::new(rasterizer, pass));
    memory.bins.resize_with(rasterizer.runtime.pool.threads(), Default::default);
    let mut budget = if rasterizer.runtime.settings.no_shortcuts { 1 << 16 } else { attachments.budget_for_bins() };
    let mut regions = rasterizer.runtime.pool.threads();
    // The tiles that an earlier part has stored.
    let begun: Vec<_> = (0..grid.count()).map(|_| AtomicBool::new(false)).collect();

    let mut recorded = Recorded::new(pass);
    loop {
        let draws = recorded.next_draws(rasterizer, attachments.color_targets());
        attachments.note_writes(&draws);
        let mut cursor = Some(Cursor::default());
        while let Some(start) = cursor {
            memory.arena.reset(budget, regions)?;
            memory.bins.iter_mut().for_each(|bins| bins.get_mut().reset(grid.count()));
            let part = Part { rasterizer, grid, draws: &draws, arena: &memory.arena };
            let jobs = Jobs::new(&part, start);
            rasterizer.runtime.pool.on_threads(jobs.useful_threads(), |thread, worker| {
                geometry::run(&part, &jobs, thread, &mut memory.bins[thread].lock(), worker)
            })?;
            let finished = jobs.finish();
            cursor = finished.rest;
            if finished.jobs == 0 && cursor.is_some() {
                // One job alone does not fit.
                (budget, regions) = (if regions == 1 { 2 * budget } else { budget }, 1);
                continue;
            }

            let is_last = cursor.is_none() && recorded.is_finished();
            let bins: Vec<&Bins> = memory.bins.iter_mut().map(|bins| &*bins.get_mut()).collect();
            rasterizer.runtime.pool.for_each(grid.count(), |index, worker| {
                let merged = &mut worker.locals.get::<Workspace>().tile.merged;
                merged.gather(&bins, index, finished.jobs);
                let stage = attachments::Stage { is_first: !begun[index].load(Relaxed), is_last };
                if merged.runs.is_empty() && !attachments.need_visit(stage) {
                    return Ok(());
                }
                if !is_last {
                    begun[index].store(true, Relaxed);
                }
                tile::draw(&part, &attachments, stage, grid.origin(index), worker)
            })?;
        }
        if recorded.is_finished() {
            rasterizer.memory.lock().push(memory);
            return Ok(());
        }
    }
}
