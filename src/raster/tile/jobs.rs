//! Cuts the second phase into jobs, so that all threads end at about the same time.

use std::cmp::Reverse;

use super::TilePhase;
use crate::Error;
use crate::pipeline::tile::TILE;
use crate::raster::bins::ALL_ROWS;
use crate::raster::grid::{TileIndex, TileSet};
use crate::raster::memory::reserve;

/// A tile with this many entries takes longer than most.
const CROWDED: usize = 256;
/// The rows of a strip. Thinner ones would share too many of their triangles.
const STRIP: u8 = 16;

/// What a thread takes at once.
#[derive(Clone, Copy)]
pub enum TileJob {
    /// A tile, from a first to a last row.
    Draw(TileIndex, [u8; 2]),
    /// Neighbours in a row that are only cleared. Long rows of memory are quicker to write than a tile's short ones.
    Clear { first: TileIndex, count: u32 },
}

impl TilePhase<'_> {
    /// Lists the jobs, given the tiles that have entries.
    pub fn plan(&self, binned: &TileSet, threads: usize, jobs: &mut Vec<TileJob>) -> Result<(), Error> {
        let Self { grid, attachments, .. } = *self;
        let most_whole = self.most_entries_of_whole_tile(threads);
        let draw = |tile, jobs: &mut Vec<TileJob>| match most_whole.is_some_and(|most| self.entries(tile) > most) {
            true => jobs.extend(self.strips(tile)),
            false => jobs.push(TileJob::Draw(tile, ALL_ROWS)),
        };
        jobs.clear();
        if !(self.ends_pass && attachments.change_every_tile()) {
            binned.iter().for_each(|tile| draw(tile, jobs));
            return Ok(());
        }
        reserve(jobs, grid.tiles() as usize)?;
        let can_only_clear = self.has_shortcuts && attachments.can_only_clear();
        for tile in (0..grid.tiles()).map(TileIndex) {
            if !attachments.framebuffer.layers.contains(grid.layer(tile)) {
                continue;
            }
            let starts_row = || grid.origin(tile)[0] <= attachments.framebuffer.area.x;
            match jobs.last_mut() {
                _ if !can_only_clear || binned.contains(tile) || self.begun.contains(tile) => draw(tile, jobs),
                Some(TileJob::Clear { count, .. }) if !starts_row() => *count += 1,
                _ => jobs.push(TileJob::Clear { first: tile, count: 1 }),
            }
        }
        Ok(())
    }

    /// A long job that starts last would leave the other threads idle. The rest stay beside their neighbours.
    pub fn put_crowded_first(&self, jobs: &mut [TileJob]) {
        if self.total_entries() >= CROWDED {
            jobs.sort_by_cached_key(|&job| match job {
                TileJob::Draw(tile, _) => Reverse((self.entries(tile) / CROWDED).checked_ilog2()),
                TileJob::Clear { .. } => Reverse(None),
            });
        }
    }

    fn entries(&self, tile: TileIndex) -> usize {
        self.bins.iter().map(|bins| bins.entries(tile)).sum()
    }

    fn total_entries(&self) -> usize {
        self.bins.iter().map(|bins| bins.total_entries()).sum()
    }

    /// A tile with more than a thread's share is drawn in strips, where that is safe: blocks reach past a strip, so some
    /// fragments are shaded twice, and only whole tiles are noted as begun for a later part.
    fn most_entries_of_whole_tile(&self, threads: usize) -> Option<usize> {
        let may_split = threads > 1 && self.has_shortcuts && self.ends_pass && !self.draws.must_draw_once;
        let total = self.total_entries();
        (may_split && total > CROWDED).then(|| CROWDED.max(total / threads))
    }

    fn strips(&self, tile: TileIndex) -> impl Iterator<Item = TileJob> {
        let all = (0..TILE as u8).step_by(STRIP.into()).map(|first| [first, first + STRIP - 1]);
        all.filter(move |&rows| !self.area_of(tile, 1, rows).is_empty()).map(move |rows| TileJob::Draw(tile, rows))
    }
}
