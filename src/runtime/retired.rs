//! Puts off freeing what a program has taken out of a table that running shaders may have read already.

use std::mem;

use parking_lot::Mutex;

#[derive(Default)]
pub struct Retired(Mutex<State>);

#[derive(Default)]
struct State {
    running: usize,
    releases: Vec<Box<dyn FnOnce() + Send>>,
}

/// Counts as running until it is dropped.
struct Running<'a>(&'a Retired);

impl Retired {
    pub fn after_running_commands(&self, release: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.running > 0 {
            return state.releases.push(Box::new(release));
        }
        drop(state);
        release();
    }

    pub fn keep_during<R>(&self, commands: impl FnOnce() -> R) -> R {
        self.0.lock().running += 1;
        let _running = Running(self);
        commands()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.running -= 1;
        let releases = if state.running == 0 { mem::take(&mut state.releases) } else { Vec::new() };
        drop(state);
        releases.into_iter().for_each(|release| release());
    }
}
