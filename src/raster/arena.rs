//! The memory that holds a pass's records until its tiles are drawn.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use crate::Error;
use crate::pipeline::setup::ArenaOffset;
use crate::resource::Memory;

/// A region has room for a few of the largest pieces of geometry.
pub const LEAST_REGION_BYTES: usize = 4 << 20;
/// Generated code addresses records with signed 32-bit offsets.
const MOST_BYTES: usize = 1 << 31;
const ALIGNMENT: usize = 16;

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
        if budget > MOST_BYTES {
            return Err(Error::OutOfMemory { bytes: budget });
        }
        if self.memory.as_ref().is_none_or(|memory| memory.size() < budget) {
            self.memory = Some(Memory::sparse(budget)?);
        }
        self.used.clear();
        self.used.resize_with((budget / LEAST_REGION_BYTES).clamp(1, most_regions), Default::default);
        self.region_bytes = (budget / self.used.len()) & !63;
        Ok(())
    }

    pub fn at(&self, ArenaOffset(offset): ArenaOffset) -> *mut u8 {
        self.memory.as_ref().expect("the arena has been reset").as_ptr().wrapping_add(offset as usize)
    }

    /// The offset of `bytes` that are the caller's alone.
    pub fn take(&self, thread: usize, bytes: usize) -> Option<ArenaOffset> {
        let fit = |used: usize| Some(used + bytes.next_multiple_of(ALIGNMENT)).filter(|&end| end <= self.region_bytes);
        (thread..thread + self.used.len()).map(|region| region % self.used.len()).find_map(|region| {
            let start = self.used[region].fetch_update(Relaxed, Relaxed, fit).ok()?;
            Some(ArenaOffset((region * self.region_bytes + start) as u32))
        })
    }

    /// How much of the budget is spent.
    pub fn share_used(&self) -> f64 {
        let used: usize = self.used.iter().map(|used| used.load(Relaxed)).sum();
        used as f64 / (self.region_bytes * self.used.len()) as f64
    }
}
