//! Spreads work over the threads that draw. The caller is one of them, so a small job wakes nobody.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::helpers::{Helpers, Meanwhile, thread_index};
use super::observer::Observer;
use super::watchdog::{ThreadClock, Watchdog};
use crate::jit::Scratch;
use crate::{Error, Settings};

/// What a thread keeps from job to job, so that it stays allocated and in the cache.
#[derive(Default)]
pub struct Worker {
    pub scratch: Scratch,
    pub locals: Locals,
    clock: ThreadClock,
}

/// A thread's buffers, one value of each type, for the layers above.
#[derive(Default)]
pub struct Locals(Vec<Box<dyn Any + Send>>);

impl Locals {
    pub fn get<T: Any + Send + Default>(&mut self) -> &mut T {
        let at = self.0.iter().position(|value| value.is::<T>()).unwrap_or_else(|| {
            self.0.push(Box::<T>::default());
            self.0.len() - 1
        });
        self.0[at].downcast_mut().expect("it has this type")
    }
}

pub struct Pool {
    threads: usize,
    helpers: OnceLock<Helpers>,
    /// By the index of the thread that used them last.
    idle: Vec<Mutex<Vec<Worker>>>,
    pub watchdog: Watchdog,
    observer: Option<Arc<Observer>>,
}

impl Pool {
    pub fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Self {
        let threads = settings.threads.get();
        let idle = (0..threads).map(|_| Mutex::default()).collect();
        Pool { threads, helpers: OnceLock::new(), idle, watchdog: Watchdog::new(settings.timeout.0), observer }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `job` on up to `most` threads, each with a number of its own below [`Self::threads`]. The caller's is 0.
    ///
    /// Once a call has returned, no more begin. So each must go on until no work is left to take.
    pub fn on_threads(
        &self,
        most: usize,
        job: impl Fn(usize, &mut Worker) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        self.spread(most, Meanwhile::Wait, &|thread| self.with_worker(|worker| job(thread, worker)))
    }

    /// The numbers that each thread of [`Self::for_each`] starts with.
    pub fn shares(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let threads = self.threads.min(count);
        (0..threads).map(move |thread| count * thread / threads..count * (thread + 1) / threads)
    }

    /// Calls `task` with each number below `count`, on all threads, until one fails.
    ///
    /// Each thread starts on the same share every time, where its own cache has what the last pass left, and then helps
    /// the others from their far ends.
    pub fn for_each(
        &self,
        count: usize,
        task: impl Fn(usize, &mut Worker) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let shares: SmallVec<[_; 8]> = self.shares(count).map(Mutex::new).map(CachePadded::new).collect();
        let threads = shares.len();
        // Set by the first thread that fails or finds every share empty.
        let over = AtomicBool::new(false);
        self.on_threads(threads, |thread, worker| {
            let result = (0..threads).take_while(|_| !over.load(Relaxed)).try_for_each(|turn| {
                let share = &shares[(thread + turn) % threads];
                let next = || if turn == 0 { share.lock().next() } else { share.lock().next_back() };
                while !over.load(Relaxed)
                    && let Some(at) = next()
                {
                    task(at, worker)?;
                }
                Ok(())
            });
            over.store(true, Relaxed);
            result
        })
    }

    /// Calls `task` with each number below `count`, on up to `most` threads, until one fails. Tasks may spread their own
    /// work over the pool, and a thread that finds no task left joins in that.
    pub fn side_by_side(
        &self,
        most: usize,
        count: usize,
        task: impl Fn(usize) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        // An observer would count the time of a job within a job twice.
        let most = if self.observer.is_some() { 1 } else { most };
        let next = AtomicUsize::new(0);
        self.spread(most, Meanwhile::Help, &|_| {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            taken.take_while(|&at| at < count).try_for_each(&task).inspect_err(|_| next.store(count, Relaxed))
        })
    }

    fn spread(
        &self,
        most: usize,
        meanwhile: Meanwhile,
        job: &(dyn Fn(usize) -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        let count = most.min(self.threads);
        if count <= 1 {
            return job(0);
        }
        let observed = self.observer.as_ref().map(|observer| (observer, Instant::now()));
        let failure = OnceLock::new();
        let helpers = self.helpers.get_or_init(|| Helpers::new(self.threads - 1));
        helpers.run(count - 1, meanwhile, &|thread| _ = job(thread).map_err(|error| failure.set(error)));
        observed.inspect(|(observer, start)| observer.add_parallel_time(start.elapsed()));
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn with_worker<R>(&self, job: impl FnOnce(&mut Worker) -> R) -> R {
        let idle = &self.idle[thread_index()];
        let worker = idle.lock().pop();
        let mut worker = worker.unwrap_or_else(|| {
            let worker = Worker::default();
            self.watchdog.add(worker.scratch.watch(), worker.clock.clone());
            worker
        });
        worker.clock.follow_this_thread();
        let result = job(&mut worker);
        idle.lock().push(worker);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_runs_once_on_any_number_of_threads() {
        for threads in ["1", "2", "7", "256"] {
            let pool = Pool::new(&Settings { threads: threads.parse().unwrap(), ..Settings::default() }, None);
            for count in [0, 1, 5, 300, 5000].repeat(5) {
                let done = Mutex::new(Vec::new());
                let task = |at, _: &mut Worker| {
                    done.lock().push(at);
                    std::thread::yield_now();
                    Ok(())
                };
                pool.for_each(count, task).unwrap();
                done.lock().sort_unstable();
                assert!(done.into_inner().into_iter().eq(0..count));
            }
        }
    }
}
