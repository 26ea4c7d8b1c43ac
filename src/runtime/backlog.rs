//! Routines that wait to be compiled, and the threads that compile them, whose stacks hold the deepest shader.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::{Mutex, MutexGuard};

use super::compiled::Promise;
use super::exit;
use super::float_mode::StandardFloats;
use super::stand_in::StandIn;
use crate::Error;
use crate::jit::Code;
use crate::shader::STACK_BYTES;

#[derive(Clone)]
pub struct Backlog {
    most_threads: usize,
    state: Arc<Mutex<State>>,
}

/// Each deferred job holds its routine, so no more than this many wait.
const MOST_DEFERRED: usize = 256;

#[derive(Default)]
struct State {
    /// What calls wait for, or will.
    pressing: VecDeque<Job>,
    /// What has a stand-in, the most urgent first.
    deferred: VecDeque<(Urgency, Job)>,
    /// Each ends when it finds no job, which gives its stack back.
    threads: usize,
    /// Those of them whose job is unlikely to be needed.
    threads_ahead: usize,
}

pub type Compile = dyn FnOnce(&Promise) -> Result<Progress, Error> + Send;

/// How far a job has got.
pub enum Progress {
    Done(Code),
    Deferred {
        stand_in: StandIn,
        urgency: Urgency,
        rest: Box<Compile>,
    },
    /// For tests: no code is to come.
    Interpreted(StandIn),
}

struct Job {
    /// What nothing holds any more is not compiled.
    promise: Weak<Promise>,
    compile: Box<Compile>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// For long jobs: one that starts last leaves the other threads idle.
    First,
    InTurn,
    /// For what is not needed yet. It starts no second thread, so that the program keeps the other cores.
    Foreseen,
    /// From here on a job has a stand-in.
    InUse,
    Likely,
    /// Such jobs take at most half of the cores.
    Unlikely,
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
        compile: impl FnOnce(&Promise) -> Result<Progress, Error> + Send + 'static,
    ) -> Arc<Promise> {
        let promise = Arc::<Promise>::default();
        exit::finish_before_this_thread_ends(Arc::downgrade(&promise));
        let job = Job { promise: Arc::downgrade(&promise), compile: Box::new(compile) };
        let mut state = self.state.lock();
        match self.start_thread(&mut state, urgency) {
            Ok(()) => state.push(urgency, job),
            Err(error) => promise.fulfil(Err(error)),
        }
        promise
    }

    pub fn has_room_to_defer(&self) -> bool {
        self.state.lock().deferred.len() < MOST_DEFERRED
    }

    /// Moves a deferred job forward, unless it has begun.
    pub fn hurry(&self, promise: &Promise, urgency: Urgency) {
        let mut state = self.state.lock();
        let at = state.deferred.iter().position(|(_, job)| std::ptr::eq(job.promise.as_ptr(), promise));
        if let Some((_, job)) = at.and_then(|at| state.deferred.remove(at)) {
            // While there is a deferred job, some thread is at work.
            _ = self.start_thread(&mut state, urgency);
            state.push(urgency, job);
        }
    }

    fn most_ahead(&self) -> usize {
        (self.most_threads / 2).max(1)
    }

    /// Unless there are enough for a job of this urgency.
    fn start_thread(&self, state: &mut State, urgency: Urgency) -> Result<(), Error> {
        let wanted = match urgency {
            Urgency::First | Urgency::InTurn | Urgency::InUse | Urgency::Likely => {
                self.most_threads + state.threads_ahead
            }
            Urgency::Foreseen => 1 + state.threads_ahead,
            Urgency::Unlikely => self.most_ahead(),
        };
        if state.threads < wanted {
            let backlog = self.clone();
            let builder = thread::Builder::new().name("nagapipe-jit".into()).stack_size(STACK_BYTES);
            match builder.spawn(move || backlog.work_off()) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err(Error::no_thread(error)),
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn work_off(&self) {
        let _floats = StandardFloats::enter();
        let mut state = self.state.lock();
        loop {
            let may_go_ahead = state.threads_ahead < self.most_ahead();
            if let Some(job) = state.pressing.pop_front() {
                MutexGuard::unlocked(&mut state, || self.run(job));
            } else if let Some((urgency, job)) =
                state.deferred.pop_front_if(|(urgency, _)| *urgency != Urgency::Unlikely || may_go_ahead)
            {
                let ahead = usize::from(urgency == Urgency::Unlikely);
                state.threads_ahead += ahead;
                MutexGuard::unlocked(&mut state, || self.run(job));
                state.threads_ahead -= ahead;
            } else {
                state.threads -= 1;
                return;
            }
        }
    }

    fn run(&self, job: Job) {
        let Some(promise) = job.promise.upgrade() else { return };
        match exit::hold_off(|| contained(|| (job.compile)(&promise))) {
            Ok(Progress::Deferred { stand_in, urgency, rest }) => {
                // Under one lock, so that the job neither ends nor is hurried in between.
                let mut state = self.state.lock();
                state.push(urgency, Job { promise: job.promise, compile: rest });
                _ = promise.stand_in.set(Some(stand_in));
            }
            Ok(Progress::Interpreted(stand_in)) => _ = promise.stand_in.set(Some(stand_in)),
            Ok(Progress::Done(code)) => promise.fulfil(Ok(code)),
            Err(error) => promise.fulfil(Err(error)),
        }
    }
}

impl State {
    fn push(&mut self, urgency: Urgency, job: Job) {
        match urgency {
            Urgency::First => self.pressing.push_front(job),
            Urgency::InTurn | Urgency::Foreseen => self.pressing.push_back(job),
            Urgency::InUse | Urgency::Likely | Urgency::Unlikely => {
                let at = self.deferred.partition_point(|&(other, _)| other <= urgency);
                self.deferred.insert(at, (urgency, job));
            }
        }
    }
}
