//! The first phase of a pass: turns its draws into binned triangles.
//!
//! ```text
//!           produce                                                      setup
//!  jobs ─► assemble ─► vertex ─► [tessellation] ─► [geometry] ─┬─► cull ─► [clip, widen] ─► set up ─► bins
//!     └─► mesh ────────────────────────────────────────────────┴─► ledger: transform feedback and queries
//! ```
//!
//! A job that finds no room in the arena is done again in the pass's next part, with all jobs after it. So a job changes
//! nothing but its thread's [`ThreadOutput`], of which only the finished jobs' share is used. A shader's own stores are
//! repeated with it, as Vulkan allows.

mod assemble;
mod clip;
mod indices;
mod jobs;
mod ledger;
mod meshes;
mod origin;
mod primitives;
mod produce;
mod setup;
mod tessellator;
mod vertices;
mod widen;

pub use jobs::{Cursor, Finished, Pace};
pub use ledger::settle;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::arena::Arena;
use super::bins::{Bins, DrawRef, Owner};
use super::draws::{DrawItem, DrawList, Framebuffer};
use super::grid::{Grid, TileSet};
use crate::Error;
use crate::runtime::{Runtime, Worker};
use jobs::{Job, Jobs, Piece};
use ledger::Ledger;
use produce::{Producer, ProducerBuffers};
use setup::{SetUp, SetUpBuffers};

/// What every job of one part of a pass works from.
pub struct GeometryPhase<'a> {
    pub draws: &'a DrawList<'a>,
    pub arena: &'a Arena,
    pub framebuffer: Framebuffer,
    pub grid: Grid,
}

/// What one thread's jobs leave.
#[derive(Default)]
pub struct ThreadOutput {
    pub bins: Bins,
    pub ledger: Ledger,
}

impl ThreadOutput {
    pub fn clear(&mut self) {
        self.bins.clear();
        self.ledger.clear();
    }
}

/// Why a job did not get to its end.
enum Stop {
    ArenaIsFull,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a thread keeps from job to job.
#[derive(Default)]
struct GeometryBuffers {
    producer: ProducerBuffers,
    set_up: SetUpBuffers,
}

impl GeometryPhase<'_> {
    /// Does the jobs from `start` on, until the arena is full, and adds the tiles that they reach to `binned`.
    pub fn run(
        &self,
        runtime: &Runtime,
        pace: Pace,
        start: Cursor,
        outputs: &[CachePadded<Mutex<ThreadOutput>>],
        binned: &TileSet,
    ) -> Result<Finished, Error> {
        let jobs = Jobs::new(&self.draws.items, self.arena, pace, start);
        runtime.pool.on_threads(jobs.useful_threads(), |thread, worker| {
            let output = &mut outputs[thread].lock();
            self.work(&jobs, thread, output, worker)?;
            output.bins.used().iter().for_each(|&tile| binned.insert(tile));
            Ok(())
        })?;
        Ok(jobs.finish())
    }

    fn work(&self, jobs: &Jobs, thread: usize, output: &mut ThreadOutput, worker: &mut Worker) -> Result<(), Error> {
        let mut pieces = Vec::new();
        let mut last = None;
        while let Some(job) = jobs.take(last, &mut pieces) {
            last = Some(job);
            if let Err(stop) = pieces.iter().try_for_each(|piece| self.piece(job, piece, thread, output, worker)) {
                jobs.refuse(job);
                return if let Stop::Failed(error) = stop { Err(error) } else { Ok(()) };
            }
        }
        Ok(())
    }

    fn piece(
        &self,
        job: Job,
        piece: &Piece,
        thread: usize,
        ThreadOutput { bins, ledger }: &mut ThreadOutput,
        worker: &mut Worker,
    ) -> Result<(), Stop> {
        let buffers: &mut GeometryBuffers = worker.locals.get();
        let owner = Owner { job: job.number, draw: DrawRef { item: piece.item as u16, viewport: 0 } };
        bins.fit(self.grid)?;
        let mut set_up = SetUp { phase: self, thread, owner, bins, buffers: &mut buffers.set_up };
        let draw = match &self.draws.items[piece.item] {
            DrawItem::Draw(draw) if !piece.places.is_empty() => draw,
            DrawItem::Draw(_) => return Ok(()),
            DrawItem::Clear(clear) => return set_up.bin_clear(clear),
            DrawItem::CopyCounter(_) => return Ok(ledger.note_copy(owner)?),
        };

        let state = &draw.pipeline.state.primitive;
        let counters = draw.counters.as_deref().filter(|counters| counters.count_primitives());
        let producer = Producer { draws: self.draws, draw };
        let statistics =
            producer.run(piece, &mut buffers.producer, &mut worker.scratch, |stream, output, scratch| {
                if let Some(counters) = counters {
                    let staged =
                        counters.capture.map(|_| ledger::stage(self.arena, thread, draw, output)).transpose()?;
                    ledger.note_primitives(owner, stream, output.list.len() as u32, staged)?;
                }
                if stream == state.stream && !state.discard { set_up.draw(draw, output, scratch) } else { Ok(()) }
            })?;
        if counters.is_some_and(|counters| counters.statistics.is_some()) {
            ledger.note_statistics(owner, draw, piece, statistics)?;
        }
        Ok(())
    }
}
