//! Keeps compiled routines for their next use, within one budget of bytes for the whole device.
//!
//! Each kind of key has a table of its own, which goes when its owner does. A routine that something else holds costs
//! nothing to keep. Of the others, those that have gone unused for longest are dropped first.

use std::any::Any;
use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::compiled::Promise;
use super::tier::Tiered;

/// What the loader spends on a routine beside its code: a page of instructions, one of constants, and its own records.
const OVERHEAD_BYTES: usize = 12 << 10;
/// Looking through the tables costs far less than compiling this many routines.
const MISSES_BETWEEN_TRIMS: u64 = 16;

pub struct CodeCache {
    budget: usize,
    /// The clock. It stands still while nothing is compiled, so a hit writes nothing that threads share.
    misses: AtomicU64,
    tables: Mutex<Vec<Weak<dyn Table>>>,
}

/// Routines by their keys.
pub struct Routines<Key>(Mutex<FxHashMap<Key, Entry>>);

struct Entry {
    promise: Arc<Promise>,
    last_use: u64,
}

impl Entry {
    fn is_held(&self) -> bool {
        Arc::strong_count(&self.promise) > 1
    }

    fn bytes(&self) -> usize {
        OVERHEAD_BYTES + self.promise.get().into_iter().flatten().map(Tiered::bytes).sum::<usize>()
    }
}

pub trait Table: Any + Send + Sync {
    /// Appends the last use and the bytes of each routine that only the cache holds.
    fn list_idle(&self, idle: &mut Vec<(u64, usize)>);

    fn drop_idle_until(&self, last_use: u64);
}

impl<Key: Send + 'static> Table for Routines<Key> {
    fn list_idle(&self, idle: &mut Vec<(u64, usize)>) {
        let entries = self.0.lock();
        idle.extend(entries.values().filter(|entry| !entry.is_held()).map(|entry| (entry.last_use, entry.bytes())));
    }

    fn drop_idle_until(&self, last_use: u64) {
        self.0.lock().retain(|_, entry| entry.is_held() || entry.last_use > last_use);
    }
}

impl CodeCache {
    pub fn new(budget: usize) -> Self {
        Self { budget, misses: AtomicU64::new(0), tables: Mutex::default() }
    }

    pub fn table<Key: Send + 'static>(&self) -> Arc<Routines<Key>> {
        let table = Arc::new(Routines(Mutex::default()));
        let mut tables = self.tables.lock();
        if tables.len() == tables.capacity() {
            tables.retain(|table| table.strong_count() > 0);
        }
        tables.push(Arc::downgrade(&table) as Weak<dyn Table>);
        table
    }

    pub(super) fn get<Key: Hash + Eq + Clone>(
        &self,
        table: &Routines<Key>,
        key: &Key,
        compile: impl FnOnce() -> Arc<Promise>,
    ) -> Arc<Promise> {
        let mut entries = table.0.lock();
        if let Some(entry) = entries.get_mut(key) {
            entry.last_use = self.misses.load(Relaxed);
            return entry.promise.clone();
        }
        let promise = compile();
        let now = self.misses.fetch_add(1, Relaxed) + 1;
        entries.insert(key.clone(), Entry { promise: promise.clone(), last_use: now });
        drop(entries);
        if now.is_multiple_of(MISSES_BETWEEN_TRIMS) {
            self.trim();
        }
        promise
    }

    fn trim(&self) {
        let tables: Vec<_> = self.tables.lock().iter().filter_map(Weak::upgrade).collect();
        let mut idle = Vec::new();
        tables.iter().for_each(|table| table.list_idle(&mut idle));
        idle.sort_unstable_by_key(|&(last_use, _)| Reverse(last_use));
        let mut kept = 0;
        let first_too_many = idle.into_iter().find(|(_, bytes)| {
            kept += bytes;
            kept > self.budget
        });
        if let Some((last_use, _)) = first_too_many {
            tables.iter().for_each(|table| table.drop_idle_until(last_use));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_hit(cache: &CodeCache, table: &Routines<u32>, key: u32) -> bool {
        let mut hit = true;
        cache.get(table, &key, || {
            hit = false;
            Arc::default()
        });
        hit
    }

    #[test]
    fn a_repeated_frame_compiles_nothing() {
        let cache = CodeCache::new(1000 * OVERHEAD_BYTES);
        let table = cache.table();
        assert!((0..1000).all(|key| !is_hit(&cache, &table, key)));
        assert!((0..1000).all(|key| is_hit(&cache, &table, key)));
    }

    #[test]
    fn past_the_budget_the_longest_unused_go_from_any_table_and_held_ones_stay() {
        let cache = CodeCache::new(20 * OVERHEAD_BYTES);
        let [quiet, busy] = [cache.table(), cache.table()];
        let _held = cache.get(&quiet, &0, Arc::default);
        is_hit(&cache, &quiet, 1);
        for key in 0..200 {
            is_hit(&cache, &busy, key);
            assert_eq!(is_hit(&cache, &quiet, 2), key > 0);
        }
        assert!(busy.0.lock().len() as u64 <= 20 + MISSES_BETWEEN_TRIMS);
        assert_eq!([0, 1].map(|key| is_hit(&cache, &quiet, key)), [true, false]);
    }
}
