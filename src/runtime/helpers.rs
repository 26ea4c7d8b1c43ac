//! The threads that join a caller in its job.
//!
//! A job offers seats, and stops offering them as soon as one of its threads runs out of work. The caller wakes two
//! helpers, and each helper that finds a seat wakes two more. So a short job wakes few threads however many there are,
//! and a thread starts only when it is first woken.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::affinity::{Affinity, Core};
use crate::float_mode::StandardFloats;

/// How long a thread waits without sleeping. Being woken costs more than most last tasks, or the gap between two jobs.
const CALLER_SPIN: Duration = Duration::from_micros(200);
const HELPER_SPIN: Duration = Duration::from_micros(50);
const WAKES_AT_ONCE: usize = 2;
/// Generated code keeps what does not fit in registers on the stack.
pub const STACK_BYTES: usize = 16 << 20;

thread_local!(static INDEX: Cell<usize> = const { Cell::new(0) });

/// A helper's number, from 1. Any other thread has 0.
pub fn thread_index() -> usize {
    INDEX.get()
}

pub struct Helpers(Arc<Shared>);

/// What a caller does from when it runs out of work until its helpers do.
#[derive(Clone, Copy, PartialEq)]
pub enum Meanwhile {
    Wait,
    /// Takes seats in the jobs that they start.
    Help,
}

struct Shared {
    most: usize,
    cores: usize,
    state: Mutex<State>,
    /// Whether any job offers a seat, for those who spin.
    has_seats: AtomicBool,
    /// For callers: a job has lost its last helper, or another has begun.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    offers: Vec<Offer>,
    helpers: Vec<Helper>,
    /// The helpers that are awake and have no seat.
    searching: usize,
    closed: bool,
}

struct Helper {
    asleep: bool,
    /// From when it goes to sleep until it runs again.
    affinity: Option<Affinity>,
    alarm: Arc<Condvar>,
    thread: JoinHandle<()>,
}

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    /// The [`thread_index`] of its caller.
    caller: usize,
    /// The other threads that are in it.
    guests: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

struct Offer {
    /// Valid while it is on offer or has guests: [`Helpers::run`] waits for both to end.
    job: &'static Job<'static>,
    seats: usize,
    /// Threads that are not helpers share an index, so only one may be in a job.
    has_outsider: bool,
}

impl Job<'_> {
    /// The caller is number 0, and whoever has that index takes the caller's.
    fn work_here(&self) {
        let number = match thread_index() {
            index if index == self.caller => 0,
            0 => self.caller,
            index => index,
        };
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(number))) {
            *self.panic.lock() = Some(panic);
        }
    }

    fn has_guests(&self) -> bool {
        self.guests.load(Ordering::Acquire) > 0
    }
}

impl Helpers {
    pub fn new(most: usize) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Shared {
            most,
            cores,
            state: Mutex::default(),
            has_seats: false.into(),
            changed: Condvar::new(),
        }))
    }

    /// Calls `work` here and on up to `seats` other threads, each time with another number up to that of the helpers.
    pub fn run(&self, seats: usize, meanwhile: Meanwhile, work: &(dyn Fn(usize) + Sync)) {
        let shared = &self.0;
        let job = Job { work, caller: thread_index(), guests: AtomicUsize::new(0), panic: Mutex::default() };
        // SAFETY: nothing below unwinds or returns until the offer is withdrawn and the guests have left.
        let offered = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(&job) };
        let mut state = shared.state.lock();
        state.offers.push(Offer { job: offered, seats, has_outsider: job.caller == 0 });
        shared.recruit(&mut state);
        MutexGuard::unlocked(&mut state, || {
            shared.changed.notify_all();
            job.work_here();
        });
        shared.withdraw(&mut state, &job);

        let helps = meanwhile == Meanwhile::Help;
        let has_news = || !job.has_guests() || (helps && shared.has_seats.load(Ordering::Relaxed));
        while job.has_guests() {
            if helps && shared.take_seat(&mut state, 0) {
                continue;
            }
            MutexGuard::unlocked(&mut state, || shared.spin(CALLER_SPIN, has_news));
            if job.has_guests() && !(helps && shared.take_seat(&mut state, 0)) {
                shared.changed.wait(&mut state);
            }
        }
        drop(state);
        if let Some(panic) = job.panic.into_inner() {
            panic::resume_unwind(panic);
        }
    }
}

impl Shared {
    /// With more threads than cores, the time is better left to one that has work.
    fn spin(&self, most: Duration, done: impl Fn() -> bool) {
        if self.most < self.cores {
            let start = Instant::now();
            while !done() && start.elapsed() < most {
                thread::yield_now();
            }
        }
    }

    fn recruit(self: &Arc<Self>, state: &mut State) {
        self.has_seats.store(!state.offers.is_empty(), Ordering::Relaxed);
        let seats: usize = state.offers.iter().map(|offer| offer.seats).sum();
        for _ in 0..seats.min(self.cores).saturating_sub(state.searching).min(WAKES_AT_ONCE) {
            state.searching += usize::from(self.wake_one(state));
        }
    }

    /// The lowest sleeper goes first, so that small jobs keep to the same few threads and their caches.
    fn wake_one(self: &Arc<Self>, state: &mut State) -> bool {
        if let Some(helper) = state.helpers.iter_mut().find(|helper| helper.asleep) {
            helper.asleep = false;
            helper.affinity.iter_mut().for_each(|affinity| affinity.exclude(Core::current()));
            helper.alarm.notify_one();
            return true;
        }
        let index = state.helpers.len() + 1;
        if index > self.most {
            return false;
        }
        let (shared, starter) = (self.clone(), Core::current());
        let builder = thread::Builder::new().name("nagapipe".into()).stack_size(STACK_BYTES);
        // Without the thread, the job only takes longer.
        let Ok(thread) = builder.spawn(move || shared.serve(index, starter)) else { return false };
        state.helpers.push(Helper { asleep: false, affinity: None, alarm: Arc::default(), thread });
        true
    }

    fn withdraw(&self, state: &mut State, job: &Job) {
        state.offers.retain(|offer| !std::ptr::addr_eq(offer.job, job));
        self.has_seats.store(!state.offers.is_empty(), Ordering::Relaxed);
    }

    /// Works in a job to its end, if one has a seat. Meanwhile there are `searching` fewer threads that search.
    fn take_seat(self: &Arc<Self>, state: &mut MutexGuard<State>, searching: usize) -> bool {
        let is_outsider = thread_index() == 0;
        let Some(offer) = state.offers.iter_mut().find(|offer| !(is_outsider && offer.has_outsider)) else {
            return false;
        };
        let job = offer.job;
        job.guests.fetch_add(1, Ordering::Relaxed);
        offer.has_outsider |= is_outsider;
        offer.seats -= 1;
        state.offers.retain(|offer| offer.seats > 0);
        state.searching -= searching;
        self.recruit(state);
        MutexGuard::unlocked(state, || job.work_here());
        state.searching += searching;
        self.withdraw(state, job);
        if job.guests.fetch_sub(1, Ordering::Release) == 1 {
            self.changed.notify_all();
        }
        true
    }

    fn serve(self: Arc<Self>, index: usize, starter: Core) {
        starter.leave();
        INDEX.set(index);
        let _floats = StandardFloats::enter();
        let mut state = self.state.lock();
        while !state.closed {
            if self.take_seat(&mut state, 1) {
                continue;
            }
            MutexGuard::unlocked(&mut state, || self.spin(HELPER_SPIN, || self.has_seats.load(Ordering::Relaxed)));
            if state.offers.is_empty() && !state.closed {
                state.searching -= 1;
                let helper = &mut state.helpers[index - 1];
                (helper.asleep, helper.affinity) = (true, Some(Affinity::of_this_thread()));
                let alarm = helper.alarm.clone();
                alarm.wait_while(&mut state, |state| !state.closed && state.helpers[index - 1].asleep);
                let affinity = state.helpers.get_mut(index - 1).and_then(|helper| helper.affinity.take());
                MutexGuard::unlocked(&mut state, || drop(affinity));
            }
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.closed = true;
        let mut helpers = std::mem::take(&mut state.helpers);
        // An affinity must not outlive its thread, whose number may be given to another.
        helpers.iter_mut().for_each(|helper| helper.affinity = None);
        drop(state);
        for helper in helpers {
            helper.alarm.notify_one();
            _ = helper.thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn a_job_gets_as_many_threads_as_it_has_seats_and_no_more_are_started() {
        let helpers = Helpers::new(255);
        let all_in = Barrier::new(4);
        let numbers = Mutex::new(Vec::new());
        helpers.run(3, Meanwhile::Wait, &|number| {
            numbers.lock().push(number);
            all_in.wait();
        });
        numbers.lock().sort_unstable();
        assert_eq!(*numbers.lock(), [0, 1, 2, 3]);
        assert_eq!(helpers.0.state.lock().helpers.len(), 3);
    }

    #[test]
    fn a_caller_that_is_done_joins_the_job_of_its_helper() {
        let helpers = Helpers::new(1);
        let both_in = Barrier::new(2);
        let numbers = Mutex::new(Vec::new());
        helpers.run(1, Meanwhile::Help, &|outer| {
            both_in.wait();
            if outer == 1 {
                helpers.run(1, Meanwhile::Wait, &|inner| {
                    both_in.wait();
                    numbers.lock().push((thread_index(), inner));
                });
            }
        });
        numbers.lock().sort_unstable();
        assert_eq!(*numbers.lock(), [(0, 1), (1, 0)]);
    }

    #[test]
    fn a_panic_in_a_helper_reaches_the_caller() {
        let helpers = Helpers::new(1);
        let both_in = Barrier::new(2);
        let work = |number| {
            both_in.wait();
            assert_eq!(number, 0);
        };
        assert!(panic::catch_unwind(AssertUnwindSafe(|| helpers.run(1, Meanwhile::Wait, &work))).is_err());
    }
}
