//! Runs a routine as the baseline's code until it has proved worth LLVM's time. The bits are the same.
//!
//! Most routines of a first picture run for less time than LLVM would take over them, and nothing says which beforehand.
//! So calls are timed, and a routine goes to LLVM once it is [hot](super::heat). Drawing never waits for it.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::backlog::{Backlog, Urgency};
use super::compiled::Promise;
use super::heat::{Heat, Kind};
use crate::Error;
use crate::ir::Routine;
use crate::jit::{self, Code, Identity, Jit, Scratch};
use crate::settings::Tier;

const MOST_WARM: usize = 64;
/// The most of LLVM's time that a device spends on warm routines as it closes.
const MOST_AT_CLOSE: Duration = Duration::from_millis(300);

/// Records a routine. It is done again for LLVM, since the routines of a game would fill memory.
pub type Build = dyn Fn() -> Result<Routine, Error> + Send + Sync;

pub enum Tiered {
    Best(Code),
    First(Arc<FirstTier>),
}

pub struct FirstTier {
    code: Code,
    heat: Heat,
    build: Box<Build>,
    tiers: Arc<Tiers>,
    best: OnceLock<Arc<Promise>>,
}

pub struct Tiers {
    pub jit: Jit,
    tier: Tier,
    upgrades: Backlog,
    /// Pipelines often share a shader, whose calls then count together.
    first_tiers: Mutex<FxHashMap<Identity, Weak<FirstTier>>>,
    /// The first small routines to get warm, which outlive their pipelines until [`Self::close`].
    warm: Mutex<Vec<Arc<FirstTier>>>,
}

impl Tiers {
    /// LLVM gets up to this many threads.
    pub fn new(jit: Jit, tier: Tier, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            jit,
            tier,
            upgrades: Backlog::new(threads),
            first_tiers: Mutex::default(),
            warm: Mutex::default(),
        })
    }

    /// The best code if that is cached or the CPU has no baseline, and otherwise a first tier.
    pub fn compile(self: Arc<Self>, kind: Kind, build: Box<Build>) -> Result<Tiered, Error> {
        let routine = build()?;
        let identity = self.jit.identify(&routine);
        // First, since `find` waits while LLVM is at work on the routine.
        if let Some(shared) = self.first_tiers.lock().get(&identity).and_then(Weak::upgrade) {
            return Ok(Tiered::First(shared));
        }
        if let Some(code) = (self.tier != Tier::Baseline).then(|| self.jit.find(&identity)).flatten() {
            return Ok(Tiered::Best(code));
        }
        let optimized = routine.optimize();
        let Some(code) = (self.tier != Tier::Llvm).then(|| self.jit.compile_baseline(&optimized)).flatten() else {
            return Ok(Tiered::Best(self.jit.compile_optimized(&identity, &optimized)?));
        };
        let code = code?;
        let first = Arc::new(FirstTier {
            heat: Heat::new(kind, code.bytes()),
            code,
            build,
            tiers: self.clone(),
            best: OnceLock::new(),
        });
        let mut first_tiers = self.first_tiers.lock();
        if first_tiers.len() == first_tiers.capacity() {
            first_tiers.retain(|_, first| first.strong_count() > 0);
        }
        first_tiers.insert(identity, Arc::downgrade(&first));
        Ok(Tiered::First(first))
    }

    /// A short program ends before LLVM has got to all that it uses, and so would never reach full speed. With a
    /// `backlog`, this puts its hottest routines in the cache, in no more time than the first tier has run for.
    pub fn close(&self, backlog: Option<&Backlog>) {
        let mut warm = std::mem::take(&mut *self.warm.lock());
        let Some(backlog) = backlog else { return };
        let mut budget = warm.iter().map(|first| first.heat.time_run()).sum::<Duration>().min(MOST_AT_CLOSE);
        warm.retain(|first| first.best_code().is_none());
        warm.sort_by_cached_key(|first| Reverse(first.heat.level.load(Relaxed)));
        warm.retain(|first| budget.checked_sub(first.heat.llvm_time).map(|left| budget = left).is_some());
        let start = |first: Arc<FirstTier>| backlog.add(Urgency::InTurn, move || first.compile_best());
        for promise in Vec::from_iter(warm.into_iter().map(start)) {
            promise.wait();
        }
    }
}

impl Tiered {
    /// About how much memory its code takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Best(code) => code.bytes(),
            Self::First(first) => first.code.bytes() + first.best_code().map_or(0, Code::bytes),
        }
    }

    /// Runs the best code so far.
    ///
    /// # Safety
    ///
    /// As for [`Code::call`].
    #[inline(always)]
    pub unsafe fn call<Args>(&self, args: &Args, scratch: &mut Scratch) -> Result<(), jit::Error> {
        let code = match self {
            Self::Best(code) => code,
            Self::First(first) if let Some(best) = first.best_code() => best,
            Self::First(first) if first.tiers.tier == Tier::Baseline => &first.code,
            // SAFETY: the caller's promise.
            Self::First(first) => return first.timed(|| unsafe { first.code.call(args, scratch) }),
        };
        // SAFETY: the caller's promise.
        unsafe { code.call(args, scratch) }
    }
}

impl FirstTier {
    #[inline]
    fn best_code(&self) -> Option<&Code> {
        if let Some(Ok(Tiered::Best(code))) = self.best.get()?.get() { Some(code) } else { None }
    }

    fn compile_best(&self) -> Result<Tiered, Error> {
        let best = (self.build)().and_then(|routine| Ok(self.tiers.jit.compile(&routine)?));
        best.map(Tiered::Best).inspect_err(|error| log::warn!("a routine keeps its slower code: {error}"))
    }

    #[cold]
    fn timed<R>(self: &Arc<Self>, call: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        let result = call();
        let reading = self.heat.add_call(start, Instant::now());
        if reading.has_become_warm && self.heat.llvm_time < MOST_AT_CLOSE {
            let mut warm = self.tiers.warm.lock();
            let has_room = warm.len() < MOST_WARM;
            warm.extend(has_room.then(|| self.clone()));
        }
        if reading.is_hot {
            self.best.get_or_init(|| {
                // Weak, so that the job lapses when the routine is dropped.
                let first = Arc::downgrade(self);
                let compile = move || first.upgrade().ok_or(Error::Compile("it is gone".into()))?.compile_best();
                self.tiers.upgrades.add(Urgency::Ranked(self.heat.level.clone()), compile)
            });
        }
        result
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::ir::{Builder, Sharing};
    use crate::settings::{Cache, Settings};

    fn tiers(cache: &Cache) -> Arc<Tiers> {
        Tiers::new(Jit::new(&Settings { cache: cache.clone(), ..Settings::default() }).unwrap(), Tier::Best, 1)
    }

    fn counter(tiers: &Arc<Tiers>) -> Tiered {
        let count = |f: &Builder| {
            let count = f.args().pointer(0).memory(Sharing::Owned);
            f.count(0, 1000, 1, |_| count.store(0, count.load::<u32>(0) + 1));
        };
        tiers.clone().compile(Kind::FixedStage, Box::new(move || Ok(Builder::build("test", 8, count)))).unwrap()
    }

    #[test]
    fn a_routine_goes_to_llvm_only_once_it_is_hot_and_then_starts_from_the_cache() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::Folder(folder.path().into());
        let code = counter(&tiers(&cache));
        let Tiered::First(first) = &code else { return assert!(!is_x86_feature_detected!("avx2")) };
        assert!(first.best.get().is_none());
        let mut count = 0;
        let mut calls = 0;
        while first.best_code().is_none() {
            // SAFETY: the routine reaches one word.
            unsafe { code.call(&&raw mut count, &mut Scratch::default()) }.unwrap();
            calls += 1;
        }
        assert_eq!(count, 1000u32.wrapping_mul(calls));
        assert!(matches!(counter(&tiers(&cache)), Tiered::Best(_)));
    }

    #[test]
    fn a_routine_that_is_dropped_while_it_waits_for_llvm_is_freed() {
        let tiers = tiers(&Cache::Off);
        let (release, held) = std::sync::mpsc::channel::<()>();
        let _busy = tiers.upgrades.add(Urgency::InTurn, move || Err(Error::Compile(format!("{:?}", held.recv()))));
        let Tiered::First(first) = counter(&tiers) else { return assert!(!is_x86_feature_detected!("avx2")) };
        first.timed(|| std::thread::sleep(first.heat.llvm_time));
        assert!(first.best.get().is_some());
        tiers.close(None);
        assert!(Arc::into_inner(first).is_some());
        drop(release);
    }

    #[test]
    fn closing_puts_a_warm_routine_in_the_cache_only_if_the_first_tier_has_run_for_as_long() {
        for (share, is_cached) in [(0.5, false), (2.0, true)] {
            let folder = tempfile::tempdir().unwrap();
            let cache = Cache::Folder(folder.path().into());
            let closing = tiers(&cache);
            let Tiered::First(first) = counter(&closing) else { return assert!(!is_x86_feature_detected!("avx2")) };
            let start = Instant::now();
            first.heat.add_call(start, start + first.heat.llvm_time.mul_f32(share));
            closing.warm.lock().push(first);
            closing.close(Some(&Backlog::new(1)));
            assert_eq!(matches!(counter(&tiers(&cache)), Tiered::Best(_)), is_cached);
        }
    }

    #[test]
    fn equal_routines_share_their_first_tier() {
        let tiers = tiers(&Cache::Off);
        match [counter(&tiers), counter(&tiers)] {
            [Tiered::First(one), Tiered::First(other)] => assert!(Arc::ptr_eq(&one, &other)),
            _ => assert!(!is_x86_feature_detected!("avx2")),
        }
    }
}
