//! Where set-up triangles wait for the tiles. Each thread has a bin for each tile, and resets only those that it used.

use std::iter::once;
use std::ops::Range;

use super::Rect;
use super::grid::{Grid, TileIndex};
use super::memory::{lengthen, reserve};
use crate::Error;
use crate::pipeline::constants::SUBPIXELS;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::edges::BinEntry;
use crate::pipeline::setup::{ArenaOffset, Bounds, Figure, Record};
use crate::pipeline::tile::TILE;

const MOST_SPARE_ENTRIES: usize = 1 << 20;

/// How some entries are drawn.
#[derive(Clone, Copy, PartialEq)]
pub struct DrawRef {
    /// In the [`DrawList`](super::draws::DrawList).
    pub item: u16,
    pub viewport: u16,
}

/// Whose triangles some entries are.
#[derive(Clone, Copy, PartialEq)]
pub struct Owner {
    /// It orders them among those of other threads.
    pub job: u32,
    pub draw: DrawRef,
}

#[derive(Default)]
struct Bin {
    entries: Vec<BinEntry>,
    /// Each owner and its first entry.
    runs: Vec<(Owner, u32)>,
}

/// One thread's bins.
#[derive(Default)]
pub struct Bins {
    bins: Vec<Bin>,
    /// Those that are not empty.
    used: Vec<TileIndex>,
    /// The entries that all hold, and that they have room for.
    total: usize,
    capacity: usize,
}

impl Bins {
    pub fn used(&self) -> &[TileIndex] {
        &self.used
    }

    pub fn entries(&self, tile: TileIndex) -> usize {
        self.bins[tile.0 as usize].entries.len()
    }

    pub fn total_entries(&self) -> usize {
        self.total
    }

    pub fn clear(&mut self) {
        let spare = self.capacity - std::mem::take(&mut self.total);
        for TileIndex(tile) in self.used.drain(..) {
            let bin = &mut self.bins[tile as usize];
            bin.entries.clear();
            bin.runs.clear();
        }
        // As a dense mesh moves across the picture, every bin would keep the size of the fullest.
        if spare > MOST_SPARE_ENTRIES {
            *self = Self::default();
        }
    }

    pub fn fit(&mut self, grid: Grid) -> Result<(), Error> {
        lengthen(&mut self.bins, grid.tiles() as usize)
    }

    /// Adds primitives whose records follow each other to the tiles within their bounds that `touches` accepts. Gives the
    /// number of entries.
    pub fn add(
        &mut self,
        grid: Grid,
        layer: u32,
        owner: Owner,
        record: impl Fn(usize) -> ArenaOffset + Copy,
        bounds: &[Bounds],
        touches: impl Fn(ArenaOffset, [u32; 2]) -> bool,
    ) -> Result<usize, Error> {
        let mut done = 0;
        let mut count = 0;
        while let Some(&next) = bounds.get(done) {
            // A dense mesh has dozens in a row in one tile.
            let tile = next[0].map(|at| at / TILE as u16);
            let corner = tile.map(|at| at * TILE as u16);
            let run = bounds[done..].iter().take_while(|&&bounds| lies_in_tile(bounds, corner)).count();
            if run == 0 {
                count += self.add_across_tiles(grid, layer, owner, record(done), next, &touches)?;
                done += 1;
                continue;
            }
            let entry = move |(at, bounds): (usize, &Bounds)| BinEntry {
                record: record(done + at),
                bounds: bounds.map(|pixel| pixel.map(|at| (at % TILE as u16) as u8)),
            };
            self.extend(
                grid.index(tile.map(u32::from), layer),
                owner,
                bounds[done..][..run].iter().enumerate().map(entry),
            )?;
            done += run;
            count += run;
        }
        Ok(count)
    }

    fn add_across_tiles(
        &mut self,
        grid: Grid,
        layer: u32,
        owner: Owner,
        record: ArenaOffset,
        bounds: Bounds,
        touches: impl Fn(ArenaOffset, [u32; 2]) -> bool,
    ) -> Result<usize, Error> {
        let pixels = bounds.map(|pixel| pixel.map(u32::from));
        let [first, last] = pixels.map(|pixel| pixel.map(|at| at / TILE));
        let is_small = last[0] - first[0] < 2 && last[1] - first[1] < 2;
        let mut count = 0;
        for row in first[1]..last[1] + 1 {
            for column in first[0]..last[0] + 1 {
                let corner = [column * TILE, row * TILE];
                if is_small || touches(record, corner) {
                    let in_tile = |at: u32, axis: usize| at.saturating_sub(corner[axis]).min(TILE - 1) as u8;
                    let bounds = pixels.map(|[x, y]| [in_tile(x, 0), in_tile(y, 1)]);
                    self.extend(grid.index([column, row], layer), owner, once(BinEntry { record, bounds }))?;
                    count += 1;
                }
            }
        }
        Ok(count)
    }

    #[inline]
    fn extend(
        &mut self,
        tile: TileIndex,
        owner: Owner,
        entries: impl ExactSizeIterator<Item = BinEntry>,
    ) -> Result<(), Error> {
        let bin = &mut self.bins[tile.0 as usize];
        let capacity = bin.entries.capacity();
        if bin.entries.len() + entries.len() > capacity {
            reserve(&mut bin.entries, entries.len())?;
            self.capacity += bin.entries.capacity() - capacity;
        }
        if bin.runs.last().is_none_or(|(last, _)| *last != owner) {
            reserve(&mut bin.runs, 1)?;
            self.used.extend(bin.runs.is_empty().then_some(tile));
            bin.runs.push((owner, bin.entries.len() as u32));
        }
        self.total += entries.len();
        bin.entries.extend(entries);
        Ok(())
    }
}

/// Of the tile whose first pixel is `corner`. All four coordinates are compared at once.
fn lies_in_tile(bounds: Bounds, corner: [u16; 2]) -> bool {
    let [bounds, corners, within] = [bounds, [corner; 2], [[TILE as u16 - 1; 2]; 2]].map(bytemuck::cast::<_, u64>);
    bounds & !within == corners
}

/// The least and the greatest value of each of a triangle's edge functions, in a rectangle of pixels.
fn edge_ranges(figure: Figure, record: &Record, corner: [u32; 2], size: [u32; 2]) -> impl Iterator<Item = [i64; 2]> {
    let first = record.origin.map(|pixels| (pixels * SUBPIXELS as f32) as i32);
    let from_corner = |vertex: [i32; 2]| [0, 1].map(|axis| i64::from(vertex[axis] - corner[axis] as i32 * SUBPIXELS));
    figure.sides([first, record.corners[0], record.corners[1]].map(from_corner)).map(move |[from, to]| {
        let along = [from[1] - to[1], to[0] - from[0]];
        let at_corner = -along[0] * from[0] - along[1] * from[1];
        let [x, y] = [0, 1].map(|axis| along[axis] * i64::from(size[axis] as i32 * SUBPIXELS));
        [at_corner + x.min(0) + y.min(0), at_corner + x.max(0) + y.max(0)]
    })
}

/// Whether the tile whose first pixel is `corner` is not wholly outside one of a triangle's edges.
pub fn touches(figure: Figure, record: &Record, corner: [u32; 2]) -> bool {
    edge_ranges(figure, record, corner, [TILE; 2]).all(|[_, greatest]| greatest >= 0)
}

/// Whether all that lies within the outline of some pixels is inside a triangle.
pub fn encloses(figure: Figure, record: &Record, pixels: Rect) -> bool {
    edge_ranges(figure, record, [pixels.x, pixels.y], [pixels.width, pixels.height]).all(|[least, _]| least >= 0)
}

/// The first and the last of a tile.
pub const ALL_ROWS: [u8; 2] = [0, TILE as u8 - 1];

/// One tile's entries from all threads' bins, in the order of submission.
#[derive(Default)]
pub struct MergedBin {
    /// Padding follows, for looking ahead.
    pub entries: Vec<BinEntry>,
    /// Each draw, and which entries are its.
    pub runs: Vec<(DrawRef, Range<usize>)>,
    /// Each thread's next job for this tile, the thread, and that job's first run. The earliest is last.
    unread: Vec<(u32, usize, usize)>,
}

impl MergedBin {
    /// Takes only the jobs below `jobs`, and cuts their entries to the first and the last of the `rows`.
    pub fn gather(&mut self, threads: &[&Bins], tile: TileIndex, rows: [u8; 2], jobs: u32) -> Result<(), Error> {
        let bin_of = |thread: usize| &threads[thread].bins[tile.0 as usize];
        self.entries.clear();
        self.runs.clear();
        self.unread.clear();
        let all = || (0..threads.len()).map(bin_of);
        reserve(&mut self.entries, all().map(|bin| bin.entries.len()).sum::<usize>() + PREFETCHED_AHEAD as usize)?;
        reserve(&mut self.runs, all().map(|bin| bin.runs.len()).sum())?;

        (0..threads.len()).for_each(|thread| self.note_unread(bin_of(thread), thread, 0));
        while let Some((job, thread, first_run)) = self.unread.pop().filter(|&(job, ..)| job < jobs) {
            let bin = bin_of(thread);
            let mut run = first_run;
            while let Some(&(owner, start)) = bin.runs.get(run).filter(|(owner, _)| owner.job == job) {
                run += 1;
                let end = bin.runs.get(run).map_or(bin.entries.len(), |&(_, next)| next as usize);
                self.append(owner.draw, &bin.entries[start as usize..end], rows);
            }
            self.note_unread(bin, thread, run);
        }
        self.entries.extend(self.entries.last().map(|&last| [last; PREFETCHED_AHEAD as usize]).into_iter().flatten());
        Ok(())
    }

    fn note_unread(&mut self, bin: &Bin, thread: usize, run: usize) {
        if let Some((owner, _)) = bin.runs.get(run) {
            let place = self.unread.partition_point(|&(job, ..)| job > owner.job);
            self.unread.insert(place, (owner.job, thread, run));
        }
    }

    fn append(&mut self, draw: DrawRef, entries: &[BinEntry], [first, last]: [u8; 2]) {
        let start = self.runs.pop_if(|(last, _)| *last == draw).map_or(self.entries.len(), |(_, run)| run.start);
        if [first, last] == ALL_ROWS {
            self.entries.extend_from_slice(entries);
        } else {
            self.entries.extend(entries.iter().filter_map(
                |&BinEntry { record, bounds: [[left, top], [right, bottom]] }| {
                    let bounds = [[left, top.max(first)], [right, bottom.min(last)]];
                    (top <= last && bottom >= first).then_some(BinEntry { record, bounds })
                },
            ));
        }
        self.runs.extend((start < self.entries.len()).then_some((draw, start..self.entries.len())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_do_not_grow_as_a_dense_mesh_moves_from_tile_to_tile() {
        let grid = Grid::new(Rect { x: 0, y: 0, width: 12 * TILE, height: 1 }, 1);
        let owner = Owner { job: 0, draw: DrawRef { item: 0, viewport: 0 } };
        let mut bins = Bins::default();
        for tile in (0..grid.tiles()).map(TileIndex) {
            bins.fit(grid).unwrap();
            for record in (0..MOST_SPARE_ENTRIES as u32 / 4).map(ArenaOffset) {
                bins.extend(tile, owner, once(BinEntry { record, bounds: [[0; 2]; 2] })).unwrap();
            }
            bins.clear();
        }
        assert!(bins.bins.iter().map(|bin| bin.entries.capacity()).sum::<usize>() < 2 * MOST_SPARE_ENTRIES);
    }
}
