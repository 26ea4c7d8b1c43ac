//! Runs command lists.

use super::schedule::{Task, schedule};
use super::{Command, CommandList, Device, Error};
use crate::compute;
use crate::float_mode::StandardFloats;
use crate::runtime::STACK_BYTES;

/// Below the 2 MiB of a Rust thread, so that those need no new stack for each pass.
const LEAST_STACK_BYTES: usize = 1 << 20;
/// Each pass that is being drawn has bins of its own.
const MOST_SIDE_BY_SIDE: usize = 8;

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

    /// Runs commands to their end, on the calling thread and the pool. They have the effect of running in turn.
    pub fn execute<'a>(&self, commands: impl IntoIterator<Item = &'a Command, IntoIter: Clone>) -> Result<(), Error> {
        let _floats = StandardFloats::enter();
        let commands = commands.into_iter();
        let mut tasks = commands.clone().map(Task::new);
        if self.runtime.compiler.only_inspects() {
            return tasks.try_for_each(|task| match task {
                Task::Passes(passes) => self.rasterizer.compile_only(passes[0]),
                _ => Ok(()),
            });
        }
        if self.runtime.settings.no_shortcuts || tasks.clone().filter(Task::runs_shaders).nth(1).is_none() {
            return tasks.try_for_each(|task| self.run(&task));
        }
        schedule(commands).iter().try_for_each(|wave| {
            let threads = wave.iter().filter(|task| task.runs_shaders()).count().min(MOST_SIDE_BY_SIDE);
            self.runtime.pool.side_by_side(threads, wave.len(), |at| self.run(&wave[at]))
        })
    }

    fn run(&self, task: &Task) -> Result<(), Error> {
        match task {
            Task::Passes(passes) => self.watched(|| self.rasterizer.render(passes)),
            Task::Compute(commands) => self.watched(|| compute::run(&self.runtime, commands)),
            Task::Transfer(transfer) => transfer.run(&self.runtime),
            Task::Structure(command) => command.run(&self.runtime),
            Task::Query(command) => {
                command.run();
                Ok(())
            }
        }
    }

    /// Runs shaders, partly on the caller's thread, whose stack may be small or nearly used up.
    fn watched(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let with_stack =
            || stacker::maybe_grow(LEAST_STACK_BYTES, STACK_BYTES, || self.runtime.retired.keep_during(work));
        self.runtime.pool.watchdog.during(with_stack).map_err(Error::no_thread)?
    }
}
