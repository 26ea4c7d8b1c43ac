//! Keeps a thread from sharing a core with the one that starts or wakes it.
//!
//! Linux queues a thread behind its waker unless another core is idle at that moment, and leaves it there for
//! milliseconds. But a program's core falls idle just after it has submitted its work, and a virtual machine's idle
//! cores often count as busy.

#[cfg(target_os = "linux")]
use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

#[derive(Clone, Copy)]
pub struct Core(#[cfg(target_os = "linux")] usize);

/// The cores that a thread may run on. It gets them all back when this is dropped.
pub struct Affinity {
    #[cfg(target_os = "linux")]
    thread: Pid,
    /// The cores that it had, once one is taken away.
    #[cfg(target_os = "linux")]
    cores: Option<CpuSet>,
}

impl Core {
    pub fn current() -> Self {
        Self(
            #[cfg(target_os = "linux")]
            sched_getcpu(),
        )
    }

    /// Moves this thread to another core, if it is on this one.
    pub fn leave(self) {
        Affinity::of_this_thread().exclude(self);
    }
}

#[cfg(target_os = "linux")]
impl Affinity {
    pub fn of_this_thread() -> Self {
        Self { thread: gettid(), cores: None }
    }

    /// It has no effect on a thread that has no other core.
    pub fn exclude(&mut self, Core(core): Core) {
        let Ok(cores) = sched_getaffinity(Some(self.thread)) else { return };
        let mut others = cores;
        others.unset(core);
        self.cores = sched_setaffinity(Some(self.thread), &others).is_ok().then_some(cores);
    }
}

#[cfg(target_os = "linux")]
impl Drop for Affinity {
    fn drop(&mut self) {
        _ = self.cores.map(|cores| sched_setaffinity(Some(self.thread), &cores));
    }
}

#[cfg(not(target_os = "linux"))]
impl Affinity {
    pub fn of_this_thread() -> Self {
        Self {}
    }

    pub fn exclude(&mut self, _: Core) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_loses_one_core_and_gets_it_back() {
        let cores = || sched_getaffinity(None).unwrap();
        let before = cores();
        let mut affinity = Affinity::of_this_thread();
        affinity.exclude(Core::current());
        assert_eq!(cores().count(), (before.count() - 1).max(1));
        drop(affinity);
        assert_eq!(cores(), before);
    }
}
