//! Stops shader invocations that outlive the timeout. Its thread sleeps while the device is idle.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::jit::Watch;

/// The timeout is counted in this many looks rather than read off a clock, so a suspended process loses no time.
const LOOKS: u32 = 8;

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
    beat: Option<u32>,
    looks: u32,
}

impl Watchdog {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { limit, shared: Arc::default() }
    }

    pub fn add(&self, watch: Watch) {
        self.shared.state.lock().watched.push(Watched { watch, beat: None, looks: 0 });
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
            state.watched.iter_mut().for_each(Watched::look);
        }
    }
}

impl Watched {
    fn look(&mut self) {
        let beat = self.watch.beat();
        self.looks = if beat.is_some() && beat == self.beat { self.looks + 1 } else { 0 };
        self.beat = beat;
        if self.looks >= LOOKS {
            self.watch.stop();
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
