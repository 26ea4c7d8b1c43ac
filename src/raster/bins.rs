//! Where set-up triangles wait for the tiles: their records in one arena, and a list for each tile from each thread.

use super::Grid;
use crate::Error;
use crate::pipeline::constants::SUBPIXELS;
use crate::pipeline::cover::PREFETCHED_AHEAD;
use crate::pipeline::edges::Entry;
use crate::pipeline::setup::{Bounds, Record};
use crate::pipeline::tile::TILE;
use crate::resource::Memory;
use crossbeam_utils::CachePadded;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A region has room for a few of the largest jobs.
const LEAST_REGION_BYTES: usize = 4 << 20;
const MOST_SPARE_ENTRIES: usize = 1 << 20;

/// Memory that threads take pieces of, until a budget is spent. Each starts in a region of its own, whose lines no
/// other core has written.
#[derive(Default)]
pub struct Arena {
    memory: Option<Arc<Memory>>,
    region_bytes: usize,
    used: Vec<CachePadded<AtomicUsize>>,
}

impl Arena {
    pub fn reset(&mut self, budget: usize, most_regions: usize) -> Result<(), Error> {
        if self.memory.as_ref().is_none_or(|memory| memory.size() < budget) {
            self.memory = Some(Memory::sparse(budget)?);
        }
        self.used.clear();
        self.used.resize_with((budget / LEAST_REGION_BYTES).clamp(1, most_regions), Default::default);
        self.region_bytes = (budget / self.used.len()) & !63;
        Ok(())
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ref().expect("the arena has been reset").as_ptr()
    }

    /// The offset of `bytes` that are the caller's alone.
    pub fn take(&self, thread: usize, bytes: usize) -> Option<u32> {
        (thread..thread + self.used.len()).map(|region| region % self.used.len()).find_map(|region| {
            let fit = |used: usize| Some(used + bytes).filter(|&end| end <= self.region_bytes);
            Some((region * self.region_bytes + self.used[region].fetch_update(Relaxed, Relaxed, fit).ok()?) as u32)
        })
    }

    /// How much of the budget is spent.
    pub fn share_used(&self) -> f64 {
        let used: usize = self.used.iter().map(|used| used.load(Relaxed)).sum();
        used as f64 / (self.region_bytes * self.used.len()) as f64
    }

    /// Counts what the bins have taken from the heap against the budget, and says whether that still holds.
    pub fn charge(&self, thread: usize, entries: usize) -> bool {
        self.take(thread, (entries * size_of::<Entry>()).next_multiple_of(16)).is_some()
    }
}

/// Whose triangles some entries are: the job orders them, and the item says how to draw them.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub job: u32,
    pub item: u32,
}

#[derive(Default)]
struct Bin {
    entries: Vec<Entry>,
    /// Each source and its first entry.
    runs: Vec<(Source, u32)>,
}

/// One thread's bins.
#[derive(Default)]
pub struct Bins(Vec<Bin>);

impl Bins {
    pub fn reset(&mut self, tiles: usize) {
        // As a dense mesh moves across the picture, every bin would keep the size of the fullest.
        if self.0.iter().map(|bin| bin.entries.capacity() - bin.entries.len()).sum::<usize>() > MOST_SPARE_ENTRIES {
            self.0.clear();
        }
        self.0.resize_with(self.0.len().max(tiles), Bin::default);
        for bin in &mut self.0[..tiles] {
            bin.entries.clear();
            bin.runs.clear();
        }
    }

    /// Adds a primitive to the tiles within its bounds that `touches` accepts. Gives the number of those.
    #[inline]
    pub fn add(
        &mut self,
        grid: Grid,
        source: Source,
        record: u32,
        bounds: Bounds,
        touches: impl Fn([u32; 2]) -> bool,
    ) -> usize {
        let [first, last] = bounds.map(|pixel| pixel.map(u32::from));
        let [first_tile, last_tile] = [first, last].map(|pixel| pixel.map(|at| at / TILE));
        if first_tile == last_tile {
            let bounds = [first, last].map(|pixel| pixel.map(|at| (at % TILE) as u8));
            self.0[grid.index(first_tile)].push(source, Entry { record, bounds });
            return 1;
        }
        let is_small = last_tile[0] - first_tile[0] < 2 && last_tile[1] - first_tile[1] < 2;
        let mut count = 0;
        for row in first_tile[1]..last_tile[1] + 1 {
            for column in first_tile[0]..last_tile[0] + 1 {
                let origin = [column * TILE, row * TILE];
                if is_small || touches(origin) {
                    let within = |pixel: [u32; 2]| {
                        [0, 1].map(|axis| pixel[axis].saturating_sub(origin[axis]).min(TILE - 1) as u8)
                    };
                    self.0[grid.index([column, row])]
                        .push(source, Entry { record, bounds: [within(first), within(last)] });
                    count += 1;
                }
            }
        }
        count
    }
}

impl Bin {
    #[inline]
    fn push(&mut self, source: Source, entry: Entry) {
        if self.runs.last().is_none_or(|(last, _)| *last != source) {
            self.runs.push((source, self.entries.len() as u32));
        }
        self.entries.push(entry);
    }
}

/// Whether the tile at `origin` is not wholly outside one of a triangle's edges.
pub fn touches(record: &Record, origin: [u32; 2]) -> bool {
    let first = record.origin.map(|pixels| (pixels * SUBPIXELS as f32) as i32);
    let [a, b, c] = [first, record.corners[0], record.corners[1]]
        .map(|vertex| [0, 1].map(|axis| i64::from(vertex[axis] - origin[axis] as i32 * SUBPIXELS)));
    [(a, b), (b, c), (c, a)].iter().all(|(from, to)| {
        let along = [from[1] - to[1], to[0] - from[0]];
        let at_best_corner =
            |axis: usize| along[axis].max(0) * i64::from(TILE as i32 * SUBPIXELS) - along[axis] * from[axis];
        at_best_corner(0) + at_best_corner(1) >= 0
    })
}

/// One tile's entries from all threads' bins, in the order of submission.
#[derive(Default)]
pub struct Merged {
    /// Padding follows, for looking ahead.
    pub entries: Vec<Entry>,
    /// Each item, and which entries are its.
    pub runs: Vec<(usize, Range<usize>)>,
}

impl Merged {
    /// Takes only the jobs below `jobs`.
    pub fn gather(&mut self, bins: &[&Bins], tile: usize, jobs: u32) {
        let bins = bins.iter().map(|bins| &bins.0[tile]).filter(|bin| !bin.runs.is_empty());
        let mut unread: SmallVec<[_; 8]> = bins.map(|bin| (&bin.entries[..], &bin.runs[..])).collect();
        let earliest = std::iter::from_fn(move || {
            let (entries, runs) =
                unread.iter_mut().min_by_key(|(_, runs)| runs.first().map_or(u32::MAX, |(source, _)| source.job))?;
            let &(source, start) = runs.split_off_first().filter(|(source, _)| source.job < jobs)?;
            let end = runs.first().map_or(entries.len(), |&(_, next)| next as usize);
            Some((source.item as usize, &entries[start as usize..end]))
        });
        self.entries.clear();
        self.runs.clear();
        for (item, entries) in earliest {
            let start = self.runs.pop_if(|(last, _)| *last == item).map_or(self.entries.len(), |(_, run)| run.start);
            self.entries.extend_from_slice(entries);
            self.runs.push((item, start..self.entries.len()));
        }
        self.entries.extend(self.entries.last().map(|&last| [last; PREFETCHED_AHEAD as usize]).into_iter().flatten());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_do_not_grow_as_a_dense_mesh_moves_from_tile_to_tile() {
        let (mut bins, tiles) = (Bins::default(), 100);
        for tile in 0..tiles {
            bins.reset(tiles);
            bins.0[tile].entries.reserve(MOST_SPARE_ENTRIES / 4);
        }
        assert!(bins.0.iter().map(|bin| bin.entries.capacity()).sum::<usize>() < 2 * MOST_SPARE_ENTRIES);
    }
}
