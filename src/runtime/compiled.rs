//! A routine that is, or soon will be, machine code, with the type of its arguments.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::tier::Tiered;
use crate::Error;
use crate::jit::Scratch;

/// Where a compiler thread leaves a routine's code.
pub(super) type Promise = OnceLock<Result<Tiered, Error>>;

pub struct Compiled<Args> {
    promise: Arc<Promise>,
    args: PhantomData<fn(&Args)>,
}

impl<Args> Compiled<Args> {
    /// The routine must be written for `Args`.
    pub(super) fn new(promise: Arc<Promise>) -> Self {
        Self { promise, args: PhantomData }
    }

    #[inline]
    pub(super) fn wait(&self) -> Result<&Tiered, Error> {
        // `wait` is a call even when there is nothing to wait for.
        self.promise.get().unwrap_or_else(|| self.promise.wait()).as_ref().map_err(Error::clone)
    }

    /// Runs the routine, once it is compiled.
    ///
    /// # Safety
    ///
    /// All that the routine reaches through the pointers in `args` is valid.
    #[inline(always)]
    pub unsafe fn call(&self, args: &Args, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the routine was written for this type, and the caller vouches for the pointers.
        Ok(unsafe { self.wait()?.call(args, scratch) }?)
    }
}

impl<Args> Clone for Compiled<Args> {
    fn clone(&self) -> Self {
        Self::new(self.promise.clone())
    }
}
