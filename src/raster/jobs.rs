//! Hands out the geometry of a pass in order, as jobs: part of a large draw, or many small ones.
//!
//! Neighbours in a mesh mostly lie in the same tiles, so a long job leaves long runs in a few bins, which are quick to
//! read from another core. Jobs are therefore as long as the work that is left allows, and shrink towards its end.

use super::Part;
use super::assemble;
use super::bins::Arena;
use super::draws::{Item, Prepared};
use crate::pipeline::setup::RECORD_BYTES;
use parking_lot::Mutex;
use std::ops::Range;

/// A larger piece shares more vertices, until they no longer fit in the cache.
const MOST_PRIMITIVES: u64 = 4096;
const MOST_BYTES: u64 = 1 << 20;
/// Bounds what one piece can add to the bins, should each primitive cover every tile.
const MOST_ENTRIES: u64 = 1 << 21;
/// Less than this is not worth waking a thread for.
const LEAST_PRIMITIVES: u64 = 256;
/// What it costs to begin a draw, in primitives.
const DRAW_COST: u64 = 16;

/// The longest job, in times the shortest.
const LONGEST: u64 = 32;
/// Triangles that were all culled say little of those to come.
const LEAST_SHARE: f64 = 1.0 / 32.0;

/// A place in the draws.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    item: usize,
    instance: u32,
    primitive: u32,
    /// The index that begins the strip or fan that `primitive` belongs to.
    strip_start: u32,
}

/// Some primitives of one instance, or all those of several.
pub struct Piece {
    pub item: usize,
    pub instances: Range<u32>,
    pub primitives: Range<u32>,
    pub strip_start: u32,
}

pub struct Jobs<'a> {
    items: &'a [Item<'a>],
    arena: &'a Arena,
    /// The most primitives of a piece, and the least of a job.
    size: u64,
    threads: u64,
    /// The cost of all that is left of the draws.
    total: u64,
    state: Mutex<State>,
}

struct State {
    cursor: Cursor,
    next: u32,
    /// The cost of the jobs that have been handed out, and of those that are done.
    given: u64,
    done: u64,
    /// The first job that found no room, and where it began.
    refused: Option<(u32, Cursor)>,
}

#[derive(Clone, Copy)]
pub struct Job {
    /// It orders the bins.
    pub number: u32,
    start: Cursor,
    cost: u64,
}

pub struct Finished {
    /// Only the jobs below this number count.
    pub jobs: u32,
    pub rest: Option<Cursor>,
}

fn primitives(draw: &Prepared) -> u32 {
    assemble::primitive_count(&draw.pipeline.state.primitive, draw.draw.count)
}

impl<'a> Jobs<'a> {
    pub fn new(part: &Part<'a>, cursor: Cursor) -> Self {
        let (items, threads) = (&part.draws.items[..], part.rasterizer.runtime.pool.threads() as u64);
        let cost = |item: &Item| match item {
            Item::Draw(draw) => u64::from(primitives(draw)) * u64::from(draw.draw.instances) + DRAW_COST,
            Item::Clear(_) => DRAW_COST,
        };
        let begun = match items.get(cursor.item) {
            Some(Item::Draw(draw)) => u64::from(primitives(draw)) * u64::from(cursor.instance),
            _ => 0,
        };
        let total = items[cursor.item..].iter().map(cost).fold(0, u64::saturating_add);
        let total = total - begun - u64::from(cursor.primitive);
        let most = if part.rasterizer.runtime.settings.no_shortcuts { 50 } else { MOST_PRIMITIVES };
        let size = (total / (8 * threads))
            .max(LEAST_PRIMITIVES)
            .min(most)
            .min(MOST_ENTRIES.div_ceil(part.grid.count() as u64));
        let state = Mutex::new(State { cursor, next: 0, given: 0, done: 0, refused: None });
        Jobs { items, arena: part.arena, size, threads, total, state }
    }

    pub fn useful_threads(&self) -> usize {
        self.total.div_ceil(self.size).min(self.threads) as usize
    }

    /// Replaces `pieces` by those of the job that a thread does after `last`.
    pub fn take(&self, last: Option<Job>, pieces: &mut Vec<Piece>) -> Option<Job> {
        let mut state = self.state.lock();
        state.done += last.map_or(0, |job| job.cost);
        let (mut job, wanted) = (Job { number: state.next, start: state.cursor, cost: 0 }, self.next_cost(&state));
        pieces.clear();
        while state.refused.is_none() && job.cost < wanted && state.cursor.item < self.items.len() {
            let piece = self.cut(&mut state.cursor);
            job.cost += piece.primitives.len() as u64 * piece.instances.len() as u64 + DRAW_COST;
            pieces.push(piece);
        }
        state.given += job.cost;
        state.next += u32::from(!pieces.is_empty());
        (!pieces.is_empty()).then_some(job)
    }

    /// Half a thread's share of what is left of the part, if the arena goes on filling as it has.
    fn next_cost(&self, state: &State) -> u64 {
        let fits = (state.done as f64 / self.arena.share_used().max(LEAST_SHARE)) as u64;
        (fits.min(self.total).saturating_sub(state.given) / (2 * self.threads)).clamp(self.size, LONGEST * self.size)
    }

    fn cut(&self, cursor: &mut Cursor) -> Piece {
        let Cursor { item, instance, primitive, strip_start } = *cursor;
        *cursor = Cursor { item: item + 1, ..Cursor::default() };
        let Item::Draw(draw) = &self.items[item] else {
            return Piece { item, instances: 0..0, primitives: 0..0, strip_start };
        };
        let bytes = u64::from(RECORD_BYTES) + 3 * 4 * draw.pipeline.plan.vertex.layout.words() as u64;
        let (count, most) = (primitives(draw), self.size.min(MOST_BYTES / bytes) as u32);
        let primitives = primitive..count.min(primitive.saturating_add(most));
        let together = if count <= most { most.checked_div(count).unwrap_or(u32::MAX) } else { 1 };
        let instances = instance..draw.draw.instances.min(instance.saturating_add(together));
        if primitives.end < count {
            let strip_start = assemble::last_strip_start(draw, primitives.clone()).unwrap_or(strip_start);
            *cursor = Cursor { item, instance, primitive: primitives.end, strip_start };
        } else if instances.end < draw.draw.instances {
            *cursor = Cursor { item, instance: instances.end, ..Cursor::default() };
        }
        Piece { item, instances, primitives, strip_start }
    }

    /// Puts a job, and all after it, off to the next part.
    pub fn refuse(&self, Job { number, start, .. }: Job) {
        let refused = &mut self.state.lock().refused;
        if refused.is_none_or(|(first, _)| number < first) {
            *refused = Some((number, start));
        }
    }

    pub fn finish(self) -> Finished {
        let State { next, refused, .. } = self.state.into_inner();
        Finished { jobs: refused.map_or(next, |(first, _)| first), rest: refused.map(|(_, start)| start) }
    }
}
