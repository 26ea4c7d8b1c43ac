//! A routine that is, or soon will be, machine code, with the type of its arguments.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::stand_in::StandIn;
use super::tier::Upgrade;
use crate::Error;
use crate::jit::{self, Code, Scratch};

/// Where a compiler thread leaves a routine's code.
#[derive(Default)]
pub(super) struct Promise {
    pub code: OnceLock<Result<Code, Error>>,
    /// Set before the code, if that is only a first tier.
    pub upgrade: OnceLock<Upgrade>,
    /// Set as soon as calls can be made: to nothing if the code came first.
    pub stand_in: OnceLock<Option<StandIn>>,
}

impl Promise {
    pub fn fulfil(&self, code: Result<Code, Error>) {
        _ = self.code.set(code);
        self.stand_in.get_or_init(|| None).iter().for_each(StandIn::retire);
    }

    pub fn wait_for_llvm(&self) {
        if self.stand_in.wait().as_ref().is_none_or(|stand_in| stand_in.hurry(self)) {
            self.code.wait();
        }
    }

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

    /// Runs the routine, in the best tier that it has so far.
    ///
    /// # Safety
    ///
    /// All that the routine reaches through the pointers in `args` is valid.
    #[inline]
    pub unsafe fn call(&self, args: &Args, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.call_or(args, scratch, Error::from) }
    }

    /// `explain` is for what goes wrong while it runs.
    ///
    /// # Safety
    ///
    /// As for [`Self::call`].
    #[inline]
    pub(super) unsafe fn call_or(
        &self,
        args: &Args,
        scratch: &mut Scratch,
        explain: impl Fn(jit::Error) -> Error,
    ) -> Result<(), Error> {
        let promise = &*self.promise;
        let code = match promise.code.get() {
            Some(code) => code,
            None => {
                if let Some(stand_in) = promise.stand_in.wait()
                    // SAFETY: the routine was written for this type, and the caller vouches for the pointers.
                    && unsafe { stand_in.call(promise, std::ptr::from_ref(args).cast(), scratch) }.map_err(&explain)?
                {
                    return Ok(());
                }
                promise.code.wait()
            }
        };
        let first = code.as_ref().map_err(Error::clone)?;
        let best = promise.upgrade.get().and_then(Upgrade::note_call).unwrap_or(first);
        // SAFETY: as above.
        unsafe { best.call(args, scratch) }.map_err(explain)
    }
}

impl<Args> Clone for Compiled<Args> {
    fn clone(&self) -> Self {
        Self::new(self.promise.clone())
    }
}
