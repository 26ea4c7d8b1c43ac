//! Routines that wait to be compiled, and the threads that compile them, whose stacks hold the deepest shader.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

use super::affinity::Core;
use super::compiled::Promise;
use super::exit;
use super::tier::Tiered;
use crate::Error;
use crate::float_mode::StandardFloats;
use crate::shader::STACK_BYTES;

#[derive(Clone)]
pub struct Backlog {
    most_threads: usize,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Each ends when it finds no job, which gives its stack back.
    threads: usize,
}

type Compile = dyn FnOnce() -> Result<Tiered, Error> + Send;

struct Job {
    /// What nothing holds any more is not compiled.
    promise: Weak<Promise>,
    compile: Box<Compile>,
    urgency: Urgency,
}

pub enum Urgency {
    /// For long jobs: one that starts last leaves the other threads idle.
    First,
    InTurn,
    /// For what is not needed yet. It starts no second thread, so that the program keeps the other cores.
    Foreseen,
    /// In its turn, the ranked job whose number is greatest by then takes its place.
    Ranked(Arc<AtomicU64>),
}

/// A bug in a lowering fails one pipeline, not the host program.
pub fn contained<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Compile("internal error".into())))
}

impl Backlog {
    pub fn new(most_threads: usize) -> Self {
        Self { most_threads, state: Arc::default() }
    }

    pub fn add(
        &self,
        urgency: Urgency,
        compile: impl FnOnce() -> Result<Tiered, Error> + Send + 'static,
    ) -> Arc<Promise> {
        let promise = Arc::<Promise>::default();
        exit::finish_before_this_thread_ends(Arc::downgrade(&promise));
        if let Err(error) = self.push(Job { promise: Arc::downgrade(&promise), compile: Box::new(compile), urgency }) {
            _ = promise.set(Err(error));
        }
        promise
    }

    fn push(&self, job: Job) -> Result<(), Error> {
        let mut state = self.state.lock();
        if state.threads < if matches!(job.urgency, Urgency::Foreseen) { 1 } else { self.most_threads } {
            let backlog = self.clone();
            // Further threads are there for when the program waits.
            let starter = (state.threads == 0).then(Core::current);
            let builder = thread::Builder::new().name("nagapipe-jit".into()).stack_size(STACK_BYTES);
            match builder.spawn(move || backlog.work_off(starter)) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err(Error::no_thread(error)),
                Err(_) => {}
            }
        }
        if matches!(job.urgency, Urgency::First) {
            state.jobs.push_front(job)
        } else {
            state.jobs.push_back(job)
        }
        Ok(())
    }

    fn work_off(&self, starter: Option<Core>) {
        starter.into_iter().for_each(Core::leave);
        let _floats = StandardFloats::enter();
        while let Some(job) = self.next_job() {
            if let Some(promise) = job.promise.upgrade() {
                _ = promise.set(exit::hold_off(|| contained(job.compile)));
            }
        }
    }

    /// Without one, the thread no longer counts.
    fn next_job(&self) -> Option<Job> {
        let mut state = self.state.lock();
        let rank =
            |&at: &usize| if let Urgency::Ranked(rank) = &state.jobs[at].urgency { rank.load(Relaxed) } else { 0 };
        let next = match state.jobs.front() {
            Some(Job { urgency: Urgency::Ranked(_), .. }) => (0..state.jobs.len()).max_by_key(rank),
            _ => Some(0),
        };
        let job = next.and_then(|at| state.jobs.remove(at));
        state.threads -= usize::from(job.is_none());
        job
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn ranked_jobs_go_by_their_rank_when_a_thread_comes_free() {
        let backlog = Backlog::new(1);
        let failed = || Err(Error::Compile(String::new()));
        let gate = Arc::new(Barrier::new(2));
        let held = gate.clone();
        let _busy = backlog.add(Urgency::InTurn, move || {
            held.wait();
            failed()
        });
        let order = Arc::new(Mutex::new(Vec::new()));
        let ranks = [1, 2, 3].map(|rank| Arc::new(AtomicU64::new(rank)));
        let promises = [0, 1, 2].map(|at| {
            let order = order.clone();
            backlog.add(Urgency::Ranked(ranks[at].clone()), move || {
                order.lock().push(at);
                failed()
            })
        });
        ranks[0].store(4, Relaxed);
        gate.wait();
        promises.iter().for_each(|promise| _ = promise.wait());
        assert_eq!(*order.lock(), [0, 2, 1]);
    }
}
