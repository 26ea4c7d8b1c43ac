//! Loads objects into this process with ORC, and unloads each when its last user is gone.

use super::compiler;
use crate::jit::Error;
use half::f16;
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::{lljit::*, *};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString};
use std::ptr;

pub struct Loader {
    session: Mutex<Session>,
}

struct Session {
    jit: LLVMOrcLLJITRef,
    loaded: FxHashMap<CString, Loaded>,
}

// SAFETY: ORC's objects belong to no thread.
unsafe impl Send for Session {}

struct Loaded {
    tracker: LLVMOrcResourceTrackerRef,
    address: usize,
    users: usize,
}

/// Defines the functions that LLVM calls where a CPU lacks an instruction. They are exact, whatever the C library.
macro_rules! helpers {
    ($($name:literal = |$($arg:ident),*| -> $ty:ty { $result:expr },)*) => {
        fn helpers() -> Vec<(&'static CStr, usize)> {
            vec![$({
                extern "C" fn helper($($arg: $ty),*) -> $ty {
                    $result
                }
                ($name, helper as *const () as usize)
            }),*]
        }
    };
}

helpers! {
    c"fmaf" = |a, b, c| -> f32 { libm::fmaf(a, b, c) },
    c"floorf" = |x| -> f32 { libm::floorf(x) },
    c"ceilf" = |x| -> f32 { libm::ceilf(x) },
    c"truncf" = |x| -> f32 { libm::truncf(x) },
    c"roundevenf" = |x| -> f32 { libm::roundevenf(x) },
    c"fma" = |a, b, c| -> f64 { libm::fma(a, b, c) },
    c"floor" = |x| -> f64 { libm::floor(x) },
    c"ceil" = |x| -> f64 { libm::ceil(x) },
    c"trunc" = |x| -> f64 { libm::trunc(x) },
    c"roundeven" = |x| -> f64 { libm::roundeven(x) },
    // A half travels in the low bits of a float's register.
    c"__extendhfsf2" = |x| -> f32 { f16::from_bits(x.to_bits() as u16).to_f32() },
    c"__truncsfhf2" = |x| -> f32 { f32::from_bits(f16::from_f32(x).to_bits().into()) },
}

fn check(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is consumed once, and its message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error::Llvm(text))
    }
}

impl Loader {
    pub fn new() -> Result<Self, Error> {
        compiler::initialize();
        let mut jit = ptr::null_mut();
        // SAFETY: no builder means the defaults.
        check(unsafe { LLVMOrcCreateLLJIT(&mut jit, ptr::null_mut()) })?;
        let session = Session { jit, loaded: FxHashMap::default() };
        let define = |(name, address): (&CStr, usize)| LLVMOrcCSymbolMapPair {
            // SAFETY: the JIT is alive, and the name ends in a NUL.
            Name: unsafe { LLVMOrcLLJITMangleAndIntern(jit, name.as_ptr()) },
            Sym: LLVMJITEvaluatedSymbol {
                Address: address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: 0, TargetFlags: 0 },
            },
        };
        let mut symbols: Vec<_> = helpers().into_iter().map(define).collect();
        // SAFETY: the unit takes the names, and the library takes the unit.
        check(unsafe {
            LLVMOrcJITDylibDefine(
                LLVMOrcLLJITGetMainJITDylib(jit),
                LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len()),
            )
        })?;
        Ok(Loader { session: Mutex::new(session) })
    }

    /// The address of `symbol`, which `object` defines. It stays valid until as many calls of [`Loader::release`].
    pub fn load(&self, symbol: &CStr, object: &[u8]) -> Result<usize, Error> {
        let mut session = self.session.lock();
        if let Some(loaded) = session.loaded.get_mut(symbol) {
            loaded.users += 1;
            return Ok(loaded.address);
        }
        let (jit, mut address) = (session.jit, 0);
        // SAFETY: the JIT is alive, and takes the copy of the object.
        let (tracker, added) = unsafe {
            let tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
            let copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), symbol.as_ptr());
            (tracker, LLVMOrcLLJITAddObjectFileWithRT(jit, tracker, copy))
        };
        // SAFETY: as above.
        let found =
            check(added).and_then(|()| check(unsafe { LLVMOrcLLJITLookup(jit, &mut address, symbol.as_ptr()) }));
        let loaded = Loaded { tracker, address: address as usize, users: 1 };
        found?;
        session.loaded.insert(symbol.into(), loaded);
        Ok(address as usize)
    }

    pub fn release(&self, symbol: &CStr) {
        let mut session = self.session.lock();
        let Some(loaded) = session.loaded.get_mut(symbol) else { return };
        loaded.users -= 1;
        if loaded.users == 0 {
            session.loaded.remove(symbol);
            // SAFETY: the JIT is alive. Without this its pool would keep every name.
            unsafe {
                let names = LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(session.jit));
                LLVMOrcSymbolStringPoolClearDeadEntries(names);
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: nothing uses the code any more, and the JIT outlives its trackers.
        unsafe {
            _ = check(LLVMOrcResourceTrackerRemove(self.tracker));
            LLVMOrcReleaseResourceTracker(self.tracker);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.loaded.clear();
        // SAFETY: all code holds on to the loader, so none is left.
        _ = check(unsafe { LLVMOrcDisposeLLJIT(self.jit) });
    }
}
