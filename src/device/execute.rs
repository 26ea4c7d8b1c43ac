//! Runs command lists.

use super::float_mode::StandardFloats;
use super::{Command, CommandList, Device, Error};
use crate::{compute, raster};

impl Device {
    /// Runs a list to its end, on the calling thread and the pool. Several threads may do so at once.
    pub fn execute(&self, list: &CommandList) -> Result<(), Error> {
        let _floats = StandardFloats::enter();
        list.commands.iter().try_for_each(|command| match command {
            Command::Render(pass) if self.compiler.only_inspects() => {
                raster::compile_only(self, pass);
                Ok(())
            }
            _ if self.compiler.only_inspects() => Ok(()),
            Command::Transfer(transfer) => transfer.run(self),
            Command::Render(pass) => self.watched(|| raster::render(self, pass)),
            Command::Capture(capture) => self.watched(|| raster::capture(self, capture)),
            Command::Compute(commands) => self.watched(|| compute::run(self, commands)),
            Command::Query(command) => {
                command.run();
                Ok(())
            }
        })
    }

    fn watched(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.pool
            .watchdog
            .during(work)
            .map_err(|error| Error::Unsupported(format!("cannot start a thread: {error}")))?
    }
}
