//! Runs command lists.

use super::{Command, CommandList, Device, Error};
use crate::runtime::{STACK_BYTES, StandardFloats};
use crate::{compute, raster};
use std::thread;

/// Below the 2 MiB of a Rust thread, so that those need no new stack for each pass.
const LEAST_STACK_BYTES: usize = 1 << 20;

impl Device {
    /// Starts compiling what the list's new pipelines need with the resources that it binds. With that called for all
    /// lists of a submission first, their passes' shaders compile side by side, rather than each when its turn comes.
    pub fn compile_ahead(&self, list: &CommandList) {
        let _floats = StandardFloats::enter();
        for command in &list.commands {
            match command {
                Command::Render(pass) if pass.take_news() => raster::compile_only(&self.rasterizer, pass),
                Command::Compute(commands) => compute::compile_ahead(&self.runtime, commands),
                _ => {}
            }
        }
    }

    /// Runs a list to its end, on the calling thread and the pool. Several threads may do so at once.
    pub fn execute(&self, list: &CommandList) -> Result<(), Error> {
        if rayon::current_thread_index().is_none() {
            return self.execute_here(list);
        }
        // A thread of the host's own rayon pool would run that pool's other tasks whenever it waited for ours, while
        // it holds the API's locks.
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, || self.execute_here(list)).map_err(no_thread)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn execute_here(&self, list: &CommandList) -> Result<(), Error> {
        let _floats = StandardFloats::enter();
        list.commands.iter().try_for_each(|command| match command {
            Command::Render(pass) if self.runtime.compiler.only_inspects() => {
                raster::compile_only(&self.rasterizer, pass);
                Ok(())
            }
            _ if self.runtime.compiler.only_inspects() => Ok(()),
            Command::Transfer(transfer) => transfer.run(&self.runtime),
            Command::Render(pass) => self.watched(|| raster::render(&self.rasterizer, pass)),
            Command::Capture(capture) => self.watched(|| raster::capture(&self.rasterizer, capture)),
            Command::Compute(commands) => self.watched(|| compute::run(&self.runtime, commands)),
            Command::Query(command) => {
                command.run();
                Ok(())
            }
        })
    }

    /// Runs shaders, partly on the caller's thread, whose stack may be small or nearly used up.
    fn watched(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let with_stack = || stacker::maybe_grow(LEAST_STACK_BYTES, STACK_BYTES, work);
        self.runtime.pool.watchdog.during(with_stack).map_err(no_thread)?
    }
}

fn no_thread(error: std::io::Error) -> Error {
    Error::Unsupported(format!("cannot start a thread: {error}"))
}
