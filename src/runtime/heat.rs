//! Judges whether a routine is worth LLVM's time, by how long its first tier has run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The level of a routine for which LLVM's code would by now have saved as much time as it takes to compile.
const HOT: u64 = 1 << 28;
/// A routine is expected to be in use for this long at first.
const EXPECTED_LIFE: Duration = Duration::from_secs(2);
/// One that outlives that is likely a game's or a long job's, and to reach this many times its age.
const LATER_LIFE: f32 = 3.0;
/// The pace of a shorter time says little, and most tests end after one picture.
const LEAST_OBSERVED: Duration = Duration::from_millis(250);
const WARM: u64 = HOT / 256;

#[derive(Clone, Copy)]
pub enum Kind {
    FixedStage,
    Shader,
}

impl Kind {
    /// The share of the baseline's time that LLVM's code mostly saves, rounded down since compiling also holds up
    /// drawing. Short loops gain more than long arithmetic.
    fn saving(self) -> f32 {
        match self {
            Self::FixedStage => 0.5,
            Self::Shader => 0.2,
        }
    }
}

pub struct Heat {
    /// Roughly.
    pub llvm_time: Duration,
    saving: f32,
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
    /// The size of the baseline's code foretells LLVM's time better than any count of operations, to within a half.
    pub fn new(kind: Kind, code_bytes: usize) -> Self {
        // A byte costs more in a longer function, up to the length at which one is cut into subroutines.
        let nanos_each = (1500 + code_bytes as u64 / 16).min(4500);
        let llvm_time = Duration::from_nanos(nanos_each * code_bytes as u64);
        Self { llvm_time, saving: kind.saving(), level: Arc::default(), first_call: OnceLock::new() }
    }

    pub fn time_run(&self) -> Duration {
        self.llvm_time.mul_f32(self.level.load(Relaxed) as f32 / HOT as f32 / self.saving)
    }

    pub fn add_call(&self, start: Instant, end: Instant) -> Reading {
        let added = ((end - start).div_duration_f32(self.llvm_time) * self.saving * HOT as f32) as u64;
        let before = self.level.fetch_add(added, Relaxed);
        let observed = (end - *self.first_call.get_or_init(|| start)).max(LEAST_OBSERVED);
        let growth = if observed < EXPECTED_LIFE { EXPECTED_LIFE.div_duration_f32(observed) } else { LATER_LIFE };
        Reading {
            has_become_warm: (before..before + added).contains(&WARM),
            is_hot: (before + added) as f32 * growth >= HOT as f32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many calls make a routine hot, if each could save a two-hundredth of LLVM's time and they start this far apart.
    fn calls_until_hot(period: Duration) -> u32 {
        let heat = Heat::new(Kind::Shader, 1000);
        let first = Instant::now();
        let is_hot = |start| heat.add_call(start, start + heat.llvm_time.div_f32(200.0 * heat.saving)).is_hot;
        (1..).find(|&calls| is_hot(first + period * calls)).unwrap()
    }

    #[test]
    fn a_busy_routine_is_hot_at_once_and_a_rare_one_when_it_has_lasted() {
        assert!((25..=26).contains(&calls_until_hot(Duration::from_millis(5))));
        assert_eq!(calls_until_hot(Duration::from_millis(20)), 101);
        assert!((67..=68).contains(&calls_until_hot(Duration::from_secs(1))));
    }
}
