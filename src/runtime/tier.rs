//! A first tier of machine code for large shaders, so that their first picture does not wait for LLVM's slowest work.
//!
//! LLVM's time grows with the registers that hold a value, and the bits do not depend on them. So the first tier is the
//! same shader with one register. The best tier is compiled only if the first stays in use, and then takes its place.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::backlog::{Backlog, Progress, Urgency};
use super::compiled::Promise;
use super::stand_in::{Deferrer, Load, compile_time};
use crate::Error;
use crate::ir::Routine;
use crate::jit::Code;

/// In operations times registers. Less compiles in about 0.3 s, which slower frames would soon cost.
const LEAST_WORK: usize = 12_000;

/// Builds a shader's routine for a number of lanes.
pub type Build = dyn Fn(u32) -> Result<Routine, Error> + Send + Sync;

#[derive(Clone)]
pub struct Tiers {
    pub deferrer: Deferrer,
    /// Of one thread, so that drawing keeps the other cores.
    pub upgrades: Backlog,
    pub build: Arc<Build>,
    pub first_lanes: u32,
    pub best_lanes: u32,
}

pub struct Upgrade {
    tiers: Tiers,
    /// It grows with the first tier's compile time. A shader that is done with sooner, as in most tests, needs no other.
    patience: Duration,
    first_call: OnceLock<Instant>,
    best: OnceLock<Arc<Promise>>,
}

impl Tiers {
    /// Starts on the best code if that is small or cached, and otherwise on the first tier's, with an upgrade left in
    /// `promise`.
    pub(super) fn start(self, promise: &Promise, load: Load) -> Result<Progress, Error> {
        let deferrer = self.deferrer.clone();
        let best = (self.build)(self.best_lanes)?;
        let registers = (self.best_lanes / self.first_lanes) as usize;
        if registers == 1 || best.operations() * registers < LEAST_WORK {
            return deferrer.start(&best, load);
        }
        if let Some(code) = deferrer.jit.find(&deferrer.jit.identify(&best)) {
            return Ok(Progress::Done(code));
        }
        let first = (self.build)(self.first_lanes)?;
        let patience = compile_time(&first);
        _ = promise.upgrade.set(Upgrade { tiers: self, patience, first_call: OnceLock::new(), best: OnceLock::new() });
        deferrer.start(&first, load)
    }
}

impl Upgrade {
    /// The best code, if it is ready. It starts compiling here, once the first tier has been in use for long enough.
    #[inline]
    pub fn note_call(&self) -> Option<&Code> {
        if self.best.get().is_none() && self.first_call.get_or_init(Instant::now).elapsed() >= self.patience {
            self.best.get_or_init(|| {
                let Tiers { deferrer, upgrades, build, best_lanes, .. } = self.tiers.clone();
                upgrades.add(Urgency::InTurn, move |_| Ok(Progress::Done(deferrer.jit.compile(&build(best_lanes)?)?)))
            });
        }
        self.best()
    }

    #[inline]
    pub fn best(&self) -> Option<&Code> {
        self.best.get()?.ready()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Sharing};
    use crate::jit::{Jit, Scratch};
    use crate::runtime::Compiled;
    use crate::settings::{Cache, Settings, Tier};

    /// Starts a routine that has this many operations and tells its lanes. Each call of the result runs it.
    fn start(cache: &Cache, operations: usize) -> impl Fn() -> u32 {
        let build = Arc::new(move |lanes| {
            Ok(Builder::build("test", lanes, |f| {
                (0..operations).fold(f.lane(), |unused, _| unused * unused);
                f.args().pointer(0).memory(Sharing::Owned).store(0, f.constant(lanes));
            }))
        });
        let jit = Arc::new(Jit::new(&Settings { cache: cache.clone(), ..Settings::default() }).unwrap());
        let backlog = Backlog::new(1);
        let deferrer = Deferrer { jit, backlog: backlog.clone(), tier: Tier::Compiled };
        let tiers = Tiers { deferrer, upgrades: Backlog::new(1), build, first_lanes: 8, best_lanes: 32 };
        let code = Compiled::<*mut u32>::new(backlog.add(Urgency::First, |promise| tiers.start(promise, Load::Heavy)));
        move || {
            let mut lanes = 0;
            // SAFETY: the routine stores one word.
            unsafe { code.call(&&raw mut lanes, &mut Scratch::default()) }.unwrap();
            lanes
        }
    }

    #[test]
    fn a_large_routine_starts_with_one_register_and_is_replaced_while_in_use_unless_it_is_cached() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::Folder(folder.path().into());
        let run = start(&cache, LEAST_WORK);
        assert_eq!(run(), 8);
        let mut later = (0..10_000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(later.any(|_| run() == 32));
        assert_eq!(start(&cache, LEAST_WORK)(), 32);
    }

    #[test]
    fn a_small_routine_has_one_tier() {
        assert_eq!(start(&Cache::Off, 10)(), 32);
    }
}
