//! Runs command lists.

use super::float_mode::StandardFloats;
use super::{Command, CommandList, Device, Error, RowWriter, Worker, Workers};
use crate::jit::Scratch;
use crate::pipeline::{Fixed, texture::convert::Conversion};
use crate::{compute, raster};
use std::cell::RefCell;

impl Device {
    /// Runs a list to its end, on the calling thread and the pool. Several threads may do so at once.
    pub fn execute(&self, list: &CommandList) -> Result<(), Error> {
        let _floats = StandardFloats::enter();
        list.commands.iter().try_for_each(|command| match command {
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

impl Workers for Device {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        let task = |at, _: &mut Worker| {
            job(at);
            Ok(())
        };
        // Without threads, this one does it all.
        if self.pool.for_each(count, task).is_err() {
            (0..count).for_each(job);
        }
    }

    fn routine(&self, conversion: Conversion) -> Result<RowWriter<'_>, Error> {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let compiled = self.compiler.fixed(Fixed::Convert(conversion));
        compiled.wait()?;
        // SAFETY: transfers give the routine rows that lie within their textures.
        Ok(Box::new(move |args| _ = SCRATCH.with_borrow_mut(|scratch| unsafe { compiled.call(args, scratch) })))
    }
}
