//! Judges whether a routine is worth LLVM's time, by how long its first tier has run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::ir::{Routine, Stmt};

/// The level of a routine that has run, on all threads together, for as long as LLVM would take over it.
const LLVM_TIME: u64 = 1 << 28;
/// LLVM's code saves about half of a routine's time, so by this level it would have paid for itself.
const HOT: u64 = 2 * LLVM_TIME;
/// A routine is expected to go on for this long, or for as long as it has been in use if that is longer.
const EXPECTED_LIFE: Duration = Duration::from_secs(2);
/// The pace of a shorter time says little, and most tests end after one picture.
const LEAST_OBSERVED: Duration = Duration::from_millis(250);
const WARM: u64 = LLVM_TIME / 128;

pub struct Heat {
    /// Roughly.
    pub llvm_time: Duration,
    pub level: Arc<AtomicU64>,
    first_call: OnceLock<Instant>,
}

/// What a call has shown.
pub struct Reading {
    /// The routine is worth having in the cache when the program runs again. Only one call says so.
    pub has_become_warm: bool,
    /// It is worth compiling now.
    pub is_hot: bool,
}

impl Heat {
    /// For an optimised routine.
    pub fn new(routine: &Routine) -> Self {
        const EACH_ROUTINE: Duration = Duration::from_millis(2);
        const EACH_OPERATION_ON_A_LANE: Duration = Duration::from_nanos(1500);
        // Such a store is taken apart, lane by lane.
        const OPERATIONS_OF_WIDE_STORE: u32 = 30;
        let mut operations = routine.operations() as u32;
        routine.walk(|stmt| {
            if matches!(stmt, Stmt::Store { access, .. } if access.count > 1) {
                operations += OPERATIONS_OF_WIDE_STORE;
            }
        });
        let llvm_time = EACH_ROUTINE + EACH_OPERATION_ON_A_LANE * routine.lanes * operations;
        Self { llvm_time, level: Arc::default(), first_call: OnceLock::new() }
    }

    pub fn time_run(&self) -> Duration {
        self.llvm_time.mul_f32(self.level.load(Relaxed) as f32 / LLVM_TIME as f32)
    }

    pub fn add_call(&self, start: Instant, end: Instant) -> Reading {
        let added = ((end - start).div_duration_f32(self.llvm_time) * LLVM_TIME as f32) as u64;
        let before = self.level.fetch_add(added, Relaxed);
        let observed = (end - *self.first_call.get_or_init(|| start)).clamp(LEAST_OBSERVED, EXPECTED_LIFE);
        Reading {
            has_become_warm: (before..before + added).contains(&WARM),
            is_hot: (before + added) as f32 * EXPECTED_LIFE.div_duration_f32(observed) >= HOT as f32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

    /// How many calls make a routine hot, if each takes a hundredth of LLVM's time and they start this far apart.
    fn calls_until_hot(period: Duration) -> u32 {
        let heat = Heat::new(&Builder::build("empty", 8, |_| ()));
        let first = Instant::now();
        let is_hot = |start| heat.add_call(start, start + heat.llvm_time / 100).is_hot;
        (1..).find(|&calls| is_hot(first + period * calls)).unwrap()
    }

    #[test]
    fn a_busy_routine_is_hot_much_sooner_than_a_rare_one() {
        assert!((25..=26).contains(&calls_until_hot(Duration::from_millis(5))));
        assert!((200..=201).contains(&calls_until_hot(Duration::from_millis(20))));
    }
}
