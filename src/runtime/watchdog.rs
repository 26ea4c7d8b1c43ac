//! Stops shader invocations that outlive the timeout. Its thread sleeps while the device is idle.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::jit::Watch;

/// How often the watchdog looks within one timeout.
const LOOKS: u32 = 8;

/// The CPU time of the thread that has a worker. It stands still while the thread waits for a core or is suspended.
#[derive(Clone, Default)]
pub struct ThreadClock(Arc<AtomicI32>);

impl ThreadClock {
    pub fn follow_this_thread(&self) {
        // Where a thread has no clock that others can read, the whole process's stands in.
        let mut id = libc::CLOCK_PROCESS_CPUTIME_ID;
        #[cfg(target_os = "linux")]
        // SAFETY: the thread is alive, and `id` can be written.
        unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut id)
        };
        self.0.store(id as _, Relaxed);
    }

    /// Nothing once the thread has ended.
    fn now(&self) -> Option<Duration> {
        let mut time = libc::timespec::default();
        // SAFETY: `time` can be written, and a stale id is only an error.
        let status = unsafe { libc::clock_gettime(self.0.load(Relaxed) as _, &mut time) };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

pub struct Watchdog {
    limit: Option<Duration>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    watched: Vec<Watched>,
    /// The command lists that are running.
    running: usize,
    asleep: bool,
    closed: bool,
    thread: Option<JoinHandle<()>>,
}

struct Watched {
    watch: Watch,
    clock: ThreadClock,
    /// The beat of the invocations that were running at the last look, and when they were first seen.
    seen: Option<(u32, Duration)>,
}

impl Watchdog {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { limit, shared: Arc::default() }
    }

    pub fn add(&self, watch: Watch, clock: ThreadClock) {
        self.shared.state.lock().watched.push(Watched { watch, clock, seen: None });
    }

    /// Keeps watch while `work` runs.
    pub fn during<R>(&self, work: impl FnOnce() -> R) -> std::io::Result<R> {
        let Some(limit) = self.limit else { return Ok(work()) };
        let mut state = self.shared.state.lock();
        if state.thread.is_none() {
            let shared = self.shared.clone();
            state.thread = Some(thread::Builder::new().name("nagapipe-watch".into()).spawn(move || shared.run(limit))?);
        }
        state.running += 1;
        if state.asleep {
            self.shared.changed.notify_one();
        }
        drop(state);
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        self.shared.state.lock().running -= 1;
        Ok(result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

impl Shared {
    fn run(&self, limit: Duration) {
        let mut state = self.state.lock();
        while !state.closed {
            state.asleep = state.running == 0;
            if state.asleep {
                self.changed.wait(&mut state);
                state.asleep = false;
            }
            self.changed.wait_while_for(&mut state, |state| !state.closed, limit / LOOKS);
            state.watched.iter_mut().for_each(|watched| watched.look(limit));
        }
    }
}

impl Watched {
    fn look(&mut self, limit: Duration) {
        let running = self.watch.beat().and_then(|beat| Some((beat, self.clock.now()?)));
        match (self.seen, running) {
            (Some((seen, since)), Some((beat, now))) if seen == beat => {
                if now.saturating_sub(since) >= limit {
                    self.watch.stop();
                }
            }
            _ => self.seen = running,
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.closed = true;
        let thread = state.thread.take();
        drop(state);
        self.shared.changed.notify_one();
        _ = thread.map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_panics_is_no_longer_watched() {
        let watchdog = Watchdog::new(Some(Duration::from_secs(1)));
        assert!(panic::catch_unwind(AssertUnwindSafe(|| watchdog.during(|| panic!("a fault")))).is_err());
        assert_eq!(watchdog.shared.state.lock().running, 0);
    }
}
