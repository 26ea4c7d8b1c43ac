//! Hands out the geometry of a pass in order, as jobs: part of a large draw, or many small ones.
//!
//! Neighbours in a mesh mostly lie in the same tiles, so a long job leaves long runs in a few bins, which are quick to
//! read from another core. Jobs are therefore as long as the work that is left allows, and shrink towards its end.
//! Their *cost* is counted in plain triangles.

use std::ops::Range;

use parking_lot::Mutex;

use super::indices::{Shape, StripCursor};
use crate::pipeline::setup::record_bytes;
use crate::raster::arena::Arena;
use crate::raster::draws::{DrawItem, PreparedDraw};
use crate::raster::grid::Grid;
use crate::runtime::Runtime;

/// A larger piece shares more vertices, until they no longer fit in the cache.
const GREATEST_PIECE: u64 = 4096;
const MOST_PIECE_BYTES: u64 = 1 << 20;
/// For tests, which then cut most draws.
const TINY_PIECE: u64 = 50;
/// Bounds what one piece can add to the bins, should each primitive cover every tile.
const MOST_ENTRIES: u64 = 1 << 21;
/// Less than this is not worth waking a thread for.
const LEAST_PIECE: u64 = 256;
/// What it costs to begin a draw.
const DRAW_COST: u64 = 16;
/// A guess, since a patch's levels are known only once its shader has run.
const PATCH_COST: u64 = 64;
/// Of a mesh workgroup that makes few primitives.
const LEAST_MESH_COST: u32 = 8;

/// The longest job, in pieces.
const LONGEST: u64 = 32;
/// Triangles that were all culled say little of those to come.
const LEAST_SHARE: f64 = 1.0 / 32.0;

/// A position in the draws.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    item: usize,
    instance: u32,
    place: u32,
    strip: StripCursor,
}

/// Some primitives of one instance, or all those of several.
pub struct Piece {
    pub item: usize,
    pub instances: Range<u32>,
    /// As [`Shape`] counts them, or mesh workgroups.
    pub places: Range<u32>,
    /// At the first place.
    pub strip: StripCursor,
}

/// How much geometry is in the making at once.
#[derive(Clone, Copy)]
pub struct Pace {
    threads: u64,
    greatest_piece: u64,
}

impl Pace {
    pub fn new(runtime: &Runtime, grid: Grid) -> Self {
        let greatest = if runtime.settings.no_shortcuts { TINY_PIECE } else { GREATEST_PIECE };
        let greatest_piece = greatest.min(MOST_ENTRIES.div_ceil(grid.tiles_in_layer().max(1).into()));
        Self { threads: runtime.pool.threads() as u64, greatest_piece }
    }

    /// Shorter pieces and, once they are single primitives, fewer threads.
    pub fn slower(self) -> Option<Self> {
        match self {
            Self { greatest_piece: 2.., .. } => Some(Self { greatest_piece: self.greatest_piece.div_ceil(8), ..self }),
            Self { threads: 2.., .. } => Some(Self { threads: self.threads / 2, ..self }),
            _ => None,
        }
    }
}

pub struct Jobs<'a> {
    items: &'a [DrawItem<'a>],
    arena: &'a Arena,
    /// The most that a piece costs, and the least that a job does.
    piece_cost: u64,
    threads: u64,
    /// The cost of all that is left of the draws.
    total: u64,
    handout: Mutex<Handout>,
}

/// How far the jobs have got.
struct Handout {
    cursor: Cursor,
    next_number: u32,
    /// The cost of the jobs that have been handed out, and of those that are done.
    given: u64,
    done: u64,
    /// The first job that found no room.
    refused: Option<Job>,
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

fn places(draw: &PreparedDraw) -> u32 {
    draw.meshes.as_ref().map_or_else(|| Shape::of(draw).places(draw.arguments.count), |meshes| meshes.count())
}

fn cost_of_place(draw: &PreparedDraw) -> u64 {
    let plan = &draw.pipeline.plan;
    if let Some(mesh) = &plan.mesh {
        return mesh.stage.primitives.length.max(LEAST_MESH_COST).into();
    }
    let tessellation = if plan.tessellation.is_some() { PATCH_COST } else { 1 };
    let geometry = plan.geometry.as_ref().map_or(1, |stage| stage.invocations * (stage.most_vertices / 2).max(1));
    tessellation * u64::from(geometry)
}

/// Of what is left of an item after the cursor.
fn cost_from(item: &DrawItem, cursor: Cursor) -> u64 {
    let DrawItem::Draw(draw) = item else { return DRAW_COST };
    let left =
        u64::from(places(draw)) * u64::from(draw.arguments.instances - cursor.instance) - u64::from(cursor.place);
    left.saturating_mul(cost_of_place(draw)).saturating_add(DRAW_COST)
}

impl<'a> Jobs<'a> {
    pub fn new(items: &'a [DrawItem<'a>], arena: &'a Arena, pace: Pace, cursor: Cursor) -> Self {
        let Pace { threads, greatest_piece } = pace;
        let starts = std::iter::once(cursor).chain(std::iter::repeat(Cursor::default()));
        let costs = items[cursor.item..].iter().zip(starts).map(|(item, start)| cost_from(item, start));
        let total = costs.fold(0, u64::saturating_add);
        let piece_cost = (total / (8 * threads)).max(LEAST_PIECE).min(greatest_piece);
        let handout = Mutex::new(Handout { cursor, next_number: 0, given: 0, done: 0, refused: None });
        Jobs { items, arena, piece_cost, threads, total, handout }
    }

    pub fn useful_threads(&self) -> usize {
        self.total.div_ceil(self.piece_cost).min(self.threads) as usize
    }

    /// Replaces `pieces` by those of the job that a thread does after `last`.
    pub fn take(&self, last: Option<Job>, pieces: &mut Vec<Piece>) -> Option<Job> {
        let mut handout = self.handout.lock();
        handout.done += last.map_or(0, |job| job.cost);
        let wanted = self.next_cost(&handout);
        let mut job = Job { number: handout.next_number, start: handout.cursor, cost: 0 };
        pieces.clear();
        while handout.refused.is_none() && job.cost < wanted && handout.cursor.item < self.items.len() {
            let (piece, cost) = self.cut(&mut handout.cursor);
            job.cost += cost;
            pieces.push(piece);
        }
        handout.given += job.cost;
        handout.next_number += u32::from(!pieces.is_empty());
        (!pieces.is_empty()).then_some(job)
    }

    /// Half a thread's share of what is left of the part, if the arena goes on filling as it has.
    fn next_cost(&self, handout: &Handout) -> u64 {
        let fits = (handout.done as f64 / self.arena.share_used().max(LEAST_SHARE)) as u64;
        let left = fits.min(self.total).saturating_sub(handout.given);
        (left / (2 * self.threads)).clamp(self.piece_cost, LONGEST * self.piece_cost)
    }

    fn most_places(&self, draw: &PreparedDraw) -> u32 {
        if draw.stipples_strips() {
            // The pattern starts anew in each piece, so their length must not depend on the threads.
            return GREATEST_PIECE as u32;
        }
        let plan = &draw.pipeline.plan;
        let primitives = plan.mesh.as_ref().map_or(1, |mesh| mesh.stage.primitives.length.max(1));
        let vertex_bytes = plan.vertex.as_ref().map_or(0, |stage| stage.output.bytes());
        let bytes = (primitives * record_bytes(plan.layout)).max(Shape::of(draw).step * vertex_bytes);
        (self.piece_cost / cost_of_place(draw)).clamp(1, MOST_PIECE_BYTES / u64::from(bytes)) as u32
    }

    /// Gives the next piece, and its cost.
    fn cut(&self, cursor: &mut Cursor) -> (Piece, u64) {
        let Cursor { item, instance, place, strip } = *cursor;
        *cursor = Cursor { item: item + 1, ..Cursor::default() };
        let DrawItem::Draw(draw) = &self.items[item] else {
            return (Piece { item, instances: 0..0, places: 0..0, strip }, DRAW_COST);
        };
        let count = places(draw);
        let most = self.most_places(draw);
        let places = place..count.min(place.saturating_add(most));
        let together = if count <= most { most.checked_div(count).unwrap_or(u32::MAX) } else { 1 };
        let instances = instance..draw.arguments.instances.min(instance.saturating_add(together));
        if places.end < count {
            let strip = Shape::of(draw).advance(draw, strip, places.clone());
            *cursor = Cursor { item, instance, place: places.end, strip };
        } else if instances.end < draw.arguments.instances {
            *cursor = Cursor { item, instance: instances.end, ..Cursor::default() };
        }
        let cost = places.len() as u64 * instances.len() as u64 * cost_of_place(draw) + DRAW_COST;
        (Piece { item, instances, places, strip }, cost)
    }

    /// Puts a job, and all after it, off to the next part.
    pub fn refuse(&self, job: Job) {
        let refused = &mut self.handout.lock().refused;
        if refused.is_none_or(|first| job.number < first.number) {
            *refused = Some(job);
        }
    }

    pub fn finish(self) -> Finished {
        let Handout { next_number, refused, .. } = self.handout.into_inner();
        Finished { jobs: refused.map_or(next_number, |job| job.number), rest: refused.map(|job| job.start) }
    }
}
