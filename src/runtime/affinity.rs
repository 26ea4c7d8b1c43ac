//! Makes a thread wake on another core than the one that wakes it.
//!
//! A program submits its work and then waits, so its core is about to be idle when the helpers are woken. Linux finds no
//! idle core at that moment and queues a helper behind its waker, where it stays for milliseconds.

#[cfg(target_os = "linux")]
use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// A thread that is about to sleep. It gets all its cores back when this is dropped.
pub struct Sleeper {
    #[cfg(target_os = "linux")]
    thread: Pid,
    /// The cores that it had, once one is taken away.
    #[cfg(target_os = "linux")]
    cores: Option<CpuSet>,
}

#[cfg(target_os = "linux")]
impl Sleeper {
    pub fn this_thread() -> Self {
        Self { thread: gettid(), cores: None }
    }

    /// It has no effect on a thread that has no other core.
    pub fn keep_off_this_core(&mut self) {
        let Ok(cores) = sched_getaffinity(Some(self.thread)) else { return };
        let mut others = cores;
        others.unset(sched_getcpu());
        self.cores = sched_setaffinity(Some(self.thread), &others).is_ok().then_some(cores);
    }
}

#[cfg(target_os = "linux")]
impl Drop for Sleeper {
    fn drop(&mut self) {
        _ = self.cores.map(|cores| sched_setaffinity(Some(self.thread), &cores));
    }
}

#[cfg(not(target_os = "linux"))]
impl Sleeper {
    pub fn this_thread() -> Self {
        Self {}
    }

    pub fn keep_off_this_core(&mut self) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_sleeper_loses_one_core_and_gets_it_back() {
        let cores = || sched_getaffinity(None).unwrap();
        let before = cores();
        let mut sleeper = Sleeper::this_thread();
        sleeper.keep_off_this_core();
        assert_eq!(cores().count(), (before.count() - 1).max(1));
        drop(sleeper);
        assert_eq!(cores(), before);
    }
}
