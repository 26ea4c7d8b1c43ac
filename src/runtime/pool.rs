//! The threads that draw. The caller is one of them, so a small job wakes nobody.

use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;

use super::float_mode::StandardFloats;
use super::observer::Observer;
use super::watchdog::Watchdog;
use crate::Error;
use crate::Settings;
use crate::jit::Scratch;

/// How long the caller waits for the others without sleeping. Being woken costs more than most last tasks.
const SPIN: Duration = Duration::from_micros(200);
/// Generated code keeps what does not fit in registers on the stack.
pub const STACK_BYTES: usize = 16 << 20;

/// What a thread keeps from job to job, so that it stays allocated and in the cache.
#[derive(Default)]
pub struct Worker {
    pub scratch: Scratch,
    pub locals: Locals,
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
    helpers: OnceLock<Result<ThreadPool, Error>>,
    /// By the index of the thread that used them last; the caller's first.
    idle: Vec<Mutex<Vec<Worker>>>,
    pub watchdog: Watchdog,
    observer: Option<Arc<Observer>>,
}

/// A pool of named threads with the standard floating-point mode.
pub fn start_threads(name: &'static str, count: usize, stack_bytes: usize) -> Result<ThreadPool, Error> {
    let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(stack_bytes).thread_name(|_| name.into());
    let pool = builder.start_handler(|_| std::mem::forget(StandardFloats::enter())).build();
    pool.map_err(|error| Error::Unsupported(format!("cannot start threads: {error}")))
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

    /// Calls `job` once on each of up to `most` threads, with the number of the thread that it is on.
    pub fn on_threads(
        &self,
        most: usize,
        job: impl Fn(usize, &mut Worker) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let count = most.min(self.threads);
        if count <= 1 {
            return self.with_worker(0, |worker| job(0, worker));
        }
        let helpers = self.helpers.get_or_init(|| start_threads("nagapipe", self.threads - 1, STACK_BYTES));
        let (failure, unfinished) = (OnceLock::new(), AtomicUsize::new(count));
        let run = |thread| {
            _ = self.with_worker(thread, |worker| job(thread, worker)).map_err(|error| failure.set(error));
            unfinished.fetch_sub(1, Ordering::Relaxed);
        };
        let observed = self.observer.as_ref().map(|observer| (observer, Instant::now()));
        helpers.as_ref().map_err(Error::clone)?.in_place_scope(|scope| {
            for _ in 1..count {
                scope.spawn(move |_| run(1 + rayon::current_thread_index().unwrap_or(0)));
            }
            run(0);
            let start = Instant::now();
            while unfinished.load(Ordering::Relaxed) > 0 && start.elapsed() < SPIN {
                std::thread::yield_now();
            }
        });
        observed.inspect(|(observer, start)| observer.add_parallel_time(start.elapsed()));
        failure.into_inner().map_or(Ok(()), Err)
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
        let (threads, failed) = (self.threads.min(count), AtomicBool::new(false));
        let share =
            |thread: usize| CachePadded::new(Mutex::new(count * thread / threads..count * (thread + 1) / threads));
        let shares: SmallVec<[_; 8]> = (0..threads).map(share).collect();
        self.on_threads(threads, |thread, worker| {
            for turn in 0..threads {
                let share = &shares[(thread + turn) % threads];
                let next = || if turn == 0 { share.lock().next() } else { share.lock().next_back() };
                for at in std::iter::from_fn(next).take_while(|_| !failed.load(Ordering::Relaxed)) {
                    task(at, worker).inspect_err(|_| failed.store(true, Ordering::Relaxed))?;
                }
            }
            Ok(())
        })
    }

    fn with_worker<R>(&self, thread: usize, job: impl FnOnce(&mut Worker) -> R) -> R {
        let idle = self.idle[thread].lock().pop();
        let mut worker = idle.unwrap_or_else(|| {
            let worker = Worker::default();
            self.watchdog.add(worker.scratch.watch());
            worker
        });
        let result = job(&mut worker);
        self.idle[thread].lock().push(worker);
        result
    }
}
