//! A routine that is, or soon will be, machine code, with the type of its arguments.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::tier::Upgrade;
use crate::Error;
use crate::jit::{Code, Scratch};

/// Where a compiler thread leaves a routine's code.
#[derive(Default)]
pub(super) struct Promise {
    pub code: OnceLock<Result<Code, Error>>,
    /// Set before the code, if that is only a first tier.
    pub upgrade: OnceLock<Upgrade>,
}

impl Promise {
    /// The code, if it is there and usable.
    pub fn ready(&self) -> Option<&Code> {
        self.code.get()?.as_ref().ok()
    }
}

pub struct Compiled<Args> {
    promise: Arc<Promise>,
    args: PhantomData<fn(&Args)>,
}

impl<Args> Compiled<Args> {
    /// The routine must be written for `Args`.
    pub(super) fn new(promise: Arc<Promise>) -> Self {
        Self { promise, args: PhantomData }
    }

    /// The best code so far, for a call that is about to be made.
    #[inline]
    pub(super) fn wait(&self) -> Result<&Code, Error> {
        let Promise { code, upgrade } = &*self.promise;
        // `wait` is a call even when there is nothing to wait for.
        let first = code.get().unwrap_or_else(|| code.wait()).as_ref().map_err(Error::clone)?;
        Ok(upgrade.get().and_then(Upgrade::note_call).unwrap_or(first))
    }

    /// Runs the routine, once it is compiled.
    ///
    /// # Safety
    ///
    /// All that the routine reaches through the pointers in `args` is valid.
    #[inline]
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
