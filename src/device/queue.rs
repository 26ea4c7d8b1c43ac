//! The queue that both front doors submit to. Its steps take effect in the order of their submission.
//!
//! It has a thread of its own, so a program goes on while its work is done. A thread that waits for the queue with no
//! time limit takes the steps itself if that one has not begun them, which spares two switches between threads.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{CommandList, Device, Error};
use crate::runtime::STACK_BYTES;

/// A number that steps and the program set and wait for: a fence, a semaphore or an event.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn new(value: u64) -> Self {
        Self(Arc::new(value.into()))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

#[derive(Clone)]
pub enum Step {
    Run(Arc<CommandList>),
    /// Holds up the queue until the counter has reached the value.
    Wait(Counter, u64),
    Set(Counter, u64),
    Call(Arc<dyn Fn() + Send + Sync>),
}

/// Any failure of a step loses the device: the other steps are dropped, and every call gives that error from then on.
pub struct Queue {
    shared: Arc<Shared>,
    /// A child that is forked from this process has none of the device's threads. It may wait for work that is
    /// over, and loses the device if it submits more.
    process: u32,
}

struct Shared {
    device: Arc<Device>,
    state: Mutex<State>,
    /// For the program's threads: a step has been taken, a counter set, or the device lost.
    changed: Condvar,
    /// For the queue's thread.
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    /// Some thread is taking steps that have left the list.
    busy: bool,
    lost: Option<Error>,
    thread: Option<JoinHandle<()>>,
}

impl State {
    fn can_advance(&self) -> bool {
        let is_held_up = |step: &Step| matches!(step, Step::Wait(counter, value) if counter.get() < *value);
        !self.busy && self.steps.front().is_some_and(|step| !is_held_up(step))
    }

    fn is_idle(&self) -> bool {
        self.steps.is_empty() && !self.busy
    }

    fn check(&self) -> Result<(), Error> {
        self.lost.clone().map_or(Ok(()), Err)
    }
}

impl Queue {
    pub const FOREVER: Duration = Duration::MAX;

    /// Its thread starts with the first step.
    pub fn new(device: Arc<Device>) -> Self {
        let shared = Shared { device, state: Mutex::default(), changed: Condvar::new(), has_work: Condvar::new() };
        Self { shared: Arc::new(shared), process: process::id() }
    }

    pub fn push(&self, steps: impl IntoIterator<Item = Step>) -> Result<(), Error> {
        if self.is_inherited() {
            self.lose(Error::Forked);
        }
        self.check()?;
        let steps = Vec::from_iter(steps);
        for step in &steps {
            if let Step::Run(list) = step {
                self.shared.device.compile_ahead(list);
            }
        }
        let mut state = self.lock()?;
        if state.thread.is_none() {
            let shared = self.shared.clone();
            let builder = thread::Builder::new().name("nagapipe-queue".into()).stack_size(STACK_BYTES);
            match builder.spawn(move || shared.serve()) {
                Ok(thread) => state.thread = Some(thread),
                Err(error) => self.shared.lose(&mut state, Error::no_thread(error)),
            }
        }
        state.check()?;
        state.steps.extend(steps);
        self.shared.hand_over(state);
        Ok(())
    }

    pub fn set(&self, counter: &Counter, value: u64) {
        counter.0.store(value, Ordering::Release);
        if let Ok(state) = self.lock() {
            self.shared.changed.notify_all();
            self.shared.hand_over(state);
        }
    }

    /// Whether `is_ready` came to hold in time. It may depend on counters and on queries.
    pub fn wait(&self, timeout: Duration, is_ready: impl Fn() -> bool) -> Result<bool, Error> {
        self.wait_for(timeout, |_| is_ready())
    }

    pub fn wait_idle(&self) -> Result<(), Error> {
        self.wait_for(Self::FOREVER, State::is_idle).map(drop)
    }

    /// Waits until at most this many steps have not begun.
    pub fn wait_for_backlog(&self, most: usize) -> Result<(), Error> {
        self.wait_for(Self::FOREVER, |state| state.steps.len() <= most).map(drop)
    }

    pub fn check(&self) -> Result<(), Error> {
        self.lock().map(drop)
    }

    pub fn lose(&self, cause: Error) {
        if let Ok(mut state) = self.lock() {
            self.shared.lose(&mut state, cause);
        }
    }

    fn wait_for(&self, timeout: Duration, is_ready: impl Fn(&State) -> bool) -> Result<bool, Error> {
        let deadline = Instant::now().checked_add(timeout);
        let mut state = self.lock()?;
        while !is_ready(&state) {
            match deadline {
                Some(deadline) if Instant::now() >= deadline => return Ok(false),
                Some(deadline) => _ = self.shared.changed.wait_until(&mut state, deadline),
                None if state.can_advance() => self.shared.advance(&mut state),
                None => self.shared.changed.wait(&mut state),
            }
            state.check()?;
        }
        self.shared.hand_over(state);
        Ok(true)
    }

    fn lock(&self) -> Result<MutexGuard<'_, State>, Error> {
        let state = if self.is_inherited() {
            // No step will be taken here, and a lock that is held will never be let go.
            self.shared.state.try_lock().filter(|state| state.is_idle()).ok_or(Error::Forked)?
        } else {
            self.shared.state.lock()
        };
        state.check().map(|()| state)
    }

    fn is_inherited(&self) -> bool {
        process::id() != self.process
    }
}

impl Shared {
    fn serve(&self) {
        let mut state = self.state.lock();
        while state.lost.is_none() {
            if state.can_advance() { self.advance(&mut state) } else { self.has_work.wait(&mut state) }
        }
    }

    /// Leaves the steps that can be taken to the queue's thread.
    fn hand_over(&self, state: MutexGuard<State>) {
        let can_advance = state.can_advance();
        drop(state);
        if can_advance {
            self.has_work.notify_one();
        }
    }

    /// Takes the next step. Lists that follow each other are one step, so that their commands are scheduled together.
    fn advance(&self, state: &mut MutexGuard<State>) {
        match state.steps.pop_front() {
            Some(Step::Run(first)) => {
                let mut lists = vec![first];
                while let Some(Step::Run(list)) = state.steps.pop_front_if(|step| matches!(step, Step::Run(_))) {
                    lists.push(list);
                }
                self.work(state, move || self.device.execute(lists.iter().flat_map(|list| &list.commands)));
            }
            Some(Step::Call(function)) => self.work(state, move || {
                function();
                Ok(())
            }),
            Some(Step::Set(counter, value)) => counter.0.store(value, Ordering::Release),
            Some(Step::Wait(..)) | None => {}
        }
        self.changed.notify_all();
    }

    fn work(&self, state: &mut MutexGuard<State>, work: impl FnOnce() -> Result<(), Error>) {
        state.busy = true;
        let result = MutexGuard::unlocked(state, || panic::catch_unwind(AssertUnwindSafe(work)));
        state.busy = false;
        if let Err(cause) = result.unwrap_or(Err(Error::Internal)) {
            self.lose(state, cause);
        }
    }

    fn lose(&self, state: &mut State, cause: Error) {
        state.lost.get_or_insert(cause);
        self.changed.notify_all();
        self.has_work.notify_one();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Dropping the device would wait for its threads.
            return std::mem::forget(self.shared.clone());
        }
        let mut state = self.shared.state.lock();
        self.shared.lose(&mut state, Error::Unsupported("the device is destroyed".into()));
        let thread = state.thread.take();
        drop(state);
        _ = thread.map(JoinHandle::join);
    }
}

impl std::fmt::Debug for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Queue").field(&self.shared.device).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue() -> Queue {
        Queue::new(Device::new(&crate::Settings::default()).unwrap().into())
    }

    #[test]
    fn a_wait_holds_up_the_steps_after_it_until_the_program_sets_its_counter() {
        let queue = queue();
        let [gate, done] = [0, 0].map(Counter::new);
        queue.push([Step::Set(done.clone(), 1), Step::Wait(gate.clone(), 2), Step::Set(done.clone(), 2)]).unwrap();
        queue.set(&gate, 1);
        assert_eq!(queue.wait(Queue::FOREVER, || done.get() == 1), Ok(true));
        assert_eq!(queue.wait(Duration::from_millis(20), || done.get() == 2), Ok(false));
        queue.set(&gate, 2);
        // With a time limit, so that it is the queue's thread that takes the step.
        assert_eq!(queue.wait(Duration::from_secs(600), || done.get() == 2), Ok(true));
    }

    #[test]
    fn a_step_that_fails_loses_the_device_and_no_later_one_is_taken() {
        let queue = queue();
        let done = Counter::default();
        queue.push([Step::Call(Arc::new(|| panic!("a fault"))), Step::Set(done.clone(), 1)]).unwrap();
        assert_eq!(queue.wait_idle(), Err(Error::Internal));
        assert_eq!(queue.push([]), Err(Error::Internal));
        assert_eq!(done.get(), 0);
    }
}
