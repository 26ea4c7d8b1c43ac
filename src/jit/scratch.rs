//! A thread's memory for running routines, and the watch through which another thread can stop one.

use super::Error;
use crate::ir::WATCH_BYTES;
use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The start of scratch memory. Generated code knows the first two words.
#[repr(C)]
struct Header {
    stop: AtomicU32,
    beat: AtomicU32,
    running: AtomicU32,
}

const _: () = assert!(size_of::<Header>() <= WATCH_BYTES as usize);

pub struct Scratch {
    watch: Watch,
    start: *mut u8,
    len: usize,
}

// SAFETY: `start` points into the mapping that `watch` holds.
unsafe impl Send for Scratch {}

/// Looks at a [`Scratch`] from another thread.
#[derive(Clone, Default)]
pub struct Watch(Arc<Mutex<Option<MmapRaw>>>);

impl Default for Scratch {
    fn default() -> Self {
        Scratch { watch: Watch::default(), start: null_mut(), len: 0 }
    }
}

impl Scratch {
    pub fn watch(&self) -> Watch {
        self.watch.clone()
    }

    /// Calls `run` with at least `bytes` of memory.
    #[inline]
    pub(crate) fn lend(&mut self, bytes: usize, run: impl FnOnce(*mut u8)) -> Result<(), Error> {
        if bytes > self.len {
            self.grow(bytes)?;
        }
        // SAFETY: every routine needs at least the header, so it is mapped.
        let header = unsafe { &*self.start.cast::<Header>() };
        header.stop.store(0, Relaxed);
        header.beat.store(header.beat.load(Relaxed).wrapping_add(1), Relaxed);
        header.running.store(1, Relaxed);
        run(self.start);
        header.running.store(0, Relaxed);
        if header.stop.load(Relaxed) == 0 { Ok(()) } else { Err(Error::Stopped) }
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        // The builder's sizes saturate. Loads may read a little past the end.
        let len = (bytes < u32::MAX as usize).then(|| (bytes + 64).next_power_of_two().max(1 << 16));
        let pages = len.and_then(|len| MmapOptions::new().len(len).map_anon().ok()).ok_or(Error::OutOfMemory(bytes))?;
        let pages = MmapRaw::from(pages);
        (self.start, self.len) = (pages.as_mut_ptr(), pages.len() - 64);
        *self.watch.0.lock() = Some(pages);
        Ok(())
    }
}

impl Watch {
    fn header<R>(&self, read: impl FnOnce(&Header) -> R) -> Option<R> {
        // SAFETY: the mapping starts with the header, and the lock keeps it mapped.
        self.0.lock().as_ref().map(|pages| read(unsafe { &*pages.as_ptr().cast::<Header>() }))
    }

    /// While a routine runs, a number that changes whenever it begins new invocations.
    pub fn beat(&self) -> Option<u32> {
        self.header(|header| (header.running.load(Relaxed) != 0).then(|| header.beat.load(Relaxed)))?
    }

    /// Ends the routine that is running, at its next watched loop or call.
    pub fn stop(&self) {
        self.header(|header| header.stop.store(1, Relaxed));
    }
}
