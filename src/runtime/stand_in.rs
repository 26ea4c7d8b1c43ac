//! Lets the interpreter run a routine while LLVM has not compiled it, for as long as that is the quicker way.
//!
//! Most routines of a first picture run for less time than they would take to compile. Nothing says which beforehand, so
//! each is interpreted until it has cost a share of its compile time. Only then does drawing wait for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::backlog::{Backlog, Progress, Urgency};
use super::compiled::Promise;
use crate::Error;
use crate::ir::{Interpreter, Routine, Stmt};
use crate::jit::{self, Jit, Scratch};
use crate::settings::Tier;

/// Roughly what LLVM takes.
pub fn compile_time(routine: &Routine) -> Duration {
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
    EACH_ROUTINE + EACH_OPERATION_ON_A_LANE * routine.lanes * operations
}

/// How much work a routine is likely to get.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// As for each pixel, which soon outweighs compiling.
    Heavy,
    Light,
}

/// Compiles routines, now or later.
#[derive(Clone)]
pub struct Deferrer {
    pub jit: Arc<Jit>,
    pub backlog: Backlog,
    pub tier: Tier,
}

impl Deferrer {
    /// Gives the routine's code if that is cached or cannot wait, and otherwise a stand-in.
    pub fn start(&self, routine: &Routine, load: Load) -> Result<Progress, Error> {
        let identity = self.jit.identify(routine);
        if let Some(code) = self.jit.find(&identity).filter(|_| self.tier != Tier::Interpreted) {
            return Ok(Progress::Done(code));
        }
        let optimized = Arc::new(routine.optimize());
        let may_defer = self.tier != Tier::Compiled && self.backlog.has_room_to_defer();
        let Some(interpreter) = may_defer.then(|| Interpreter::new(optimized.clone())).flatten() else {
            return Ok(Progress::Done(self.jit.compile_optimized(&identity, &optimized)?));
        };
        let (urgency, share) = if load == Load::Heavy { (Urgency::Likely, 16) } else { (Urgency::Unlikely, 1) };
        let stand_in = StandIn {
            interpreter: Mutex::new(Some(Arc::new(interpreter))),
            backlog: self.backlog.clone(),
            patience: (self.tier == Tier::Best).then(|| compile_time(&optimized) / share),
            spent_nanoseconds: AtomicU64::new(0),
        };
        if self.tier == Tier::Interpreted {
            return Ok(Progress::Interpreted(stand_in));
        }
        let jit = self.jit.clone();
        let compile = move |_: &Promise| Ok(Progress::Done(jit.compile_optimized(&identity, &optimized)?));
        Ok(Progress::Deferred { stand_in, urgency, rest: Box::new(compile) })
    }
}

pub struct StandIn {
    /// It goes when the code comes, or when drawing has to wait for that.
    interpreter: Mutex<Option<Arc<Interpreter>>>,
    backlog: Backlog,
    /// How long it may run, on all threads together.
    patience: Option<Duration>,
    spent_nanoseconds: AtomicU64,
}

impl StandIn {
    /// For a thread that is about to wait for the code. Says whether any is to come.
    pub fn hurry(&self, promise: &Promise) -> bool {
        self.backlog.hurry(promise, Urgency::First);
        self.patience.is_some()
    }

    pub fn retire(&self) {
        self.interpreter.lock().take();
    }

    /// Says whether the call is done. If not, the code is on its way, and must do all of the call.
    ///
    /// # Safety
    ///
    /// As for [`Code::call`](jit::Code::call).
    pub unsafe fn call(&self, promise: &Promise, args: *const u8, scratch: &mut Scratch) -> Result<bool, jit::Error> {
        let Some(interpreter) = self.interpreter.lock().clone() else { return Ok(false) };
        let start = Instant::now();
        let spent = || Duration::from_nanos(self.spent_nanoseconds.load(Relaxed));
        let deadline = self.patience.map(|patience| start + patience.saturating_sub(spent()));
        let mut is_done = false;
        // SAFETY: the caller's promise, and the scratch memory has the size that the routine needs.
        let run = |memory| is_done = unsafe { interpreter.call(args, memory, deadline) };
        match scratch.lend(interpreter.scratch_bytes(), run) {
            // The time limit is for machine code.
            Ok(()) | Err(jit::Error::Stopped) => {}
            Err(error) => return Err(error),
        }
        let took = start.elapsed();
        let before = Duration::from_nanos(self.spent_nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed));
        let patience = self.patience.unwrap_or(Duration::MAX);
        assert!(is_done || self.patience.is_some(), "an interpreted operation is not defined for its operands");
        if !is_done || before + took >= patience {
            self.hurry(promise);
            self.retire();
        } else if (before..before + took).contains(&(patience / 4)) {
            self.backlog.hurry(promise, Urgency::InUse);
        }
        Ok(is_done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Sharing};
    use crate::runtime::Compiled;
    use crate::settings::{Cache, Settings};

    #[test]
    fn each_call_takes_effect_once_whichever_tier_ends_it() {
        const TURNS: u32 = 100_000;
        let routine = Builder::build("test", 8, |f| {
            let count = f.args().pointer(0).memory(Sharing::Owned);
            f.count(0, TURNS, 1, |_| count.store(0, count.load::<u32>(0) + 1));
        });
        let jit = Arc::new(Jit::new(&Settings { cache: Cache::Off, ..Settings::default() }).unwrap());
        let backlog = Backlog::new(2);
        let deferrer = Deferrer { jit, backlog: backlog.clone(), tier: Tier::Best };
        let promise = backlog.add(Urgency::First, move |_| deferrer.start(&routine, Load::Heavy));
        let code = Compiled::<*mut u32>::new(promise.clone());
        let mut count = 0;
        // SAFETY: the routine reaches one word.
        (0..3).for_each(|_| unsafe { code.call(&&raw mut count, &mut Scratch::default()) }.unwrap());
        assert_eq!(count, 3 * TURNS);
        assert!(promise.stand_in.wait().is_some() && promise.code.wait().is_ok());
    }
}
