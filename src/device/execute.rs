//! Runs command lists.

use super::{Command, CommandList, Device, Error};
use crate::compute;
use crate::runtime::{STACK_BYTES, StandardFloats};

/// Below the 2 MiB of a Rust thread, so that those need no new stack for each pass.
const LEAST_STACK_BYTES: usize = 1 << 20;

impl Device {
    /// Starts compiling what the list's new pipelines need with the resources that it binds. With that called for all
    /// lists of a submission first, their passes' shaders compile side by side, rather than each when its turn comes.
    pub fn compile_ahead(&self, list: &CommandList) {
        let _floats = StandardFloats::enter();
        for command in &list.commands {
            match command {
                Command::Render(pass) if pass.has_new_pipelines() => {
                    // What fails here fails again when the pass is drawn.
                    _ = self.rasterizer.compile_only(pass);
                }
                Command::Compute(commands) => compute::compile_ahead(&self.runtime, commands),
                _ => {}
            }
        }
    }

    /// Runs commands to their end, on the calling thread and the pool.
    pub fn execute<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<(), Error> {
        let _floats = StandardFloats::enter();
        commands.into_iter().try_for_each(|command| match command {
            Command::Render(pass) if self.runtime.compiler.only_inspects() => self.rasterizer.compile_only(pass),
            _ if self.runtime.compiler.only_inspects() => Ok(()),
            Command::Transfer(transfer) => transfer.run(&self.runtime),
            Command::Render(pass) => self.watched(|| self.rasterizer.render(&[pass])),
            Command::Compute(commands) => self.watched(|| compute::run(&self.runtime, commands)),
            Command::Query(command) => {
                command.run();
                Ok(())
            }
        })
    }

    /// Runs shaders, partly on the caller's thread, whose stack may be small or nearly used up.
    fn watched(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let with_stack =
            || stacker::maybe_grow(LEAST_STACK_BYTES, STACK_BYTES, || self.runtime.retired.keep_during(work));
        self.runtime.pool.watchdog.during(with_stack).map_err(Error::no_thread)?
    }
}
