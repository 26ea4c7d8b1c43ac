//! Turns routines into machine code in this process, through the disk cache. Only this module names LLVM.

mod compiler;
mod emit;
mod loader;
mod scratch;
mod study;
mod symbols;
mod target;

pub use compiler::{Compiler, Form};
pub use scratch::{Scratch, Watch};
pub use study::{Passes, add_other_architecture, print_after_all_passes};
pub use target::{Architecture, Target};

use crate::cache::{Cache, Key};
use crate::ir::Routine;
use crate::settings::{Cpu, PerfMap, Settings};
use loader::Loader;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("this CPU cannot run {0} code")]
    Cpu(Cpu),
    #[error("`{passes}` is not a pass pipeline: {cause}")]
    Passes { passes: String, cause: String },
    #[error("LLVM failed: {0}")]
    Llvm(String),
    #[error("out of memory: cannot allocate {0} bytes for a shader's variables")]
    OutOfMemory(usize),
    #[error("the watch stopped the routine")]
    Stopped,
}

/// The version of LLVM, such as `19.1.7`.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

pub struct Jit {
    compiler: Compiler,
    cache: Cache,
    perf_map: PerfMap,
    /// Made at the first use, on the thread that compiles.
    loader: OnceLock<Result<Arc<Loader>, Error>>,
}

/// A routine that can be called.
pub struct Code {
    entry: unsafe extern "C" fn(args: *const u8, scratch: *mut u8),
    scratch_bytes: usize,
    symbol: CString,
    loader: Arc<Loader>,
}

impl Jit {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let passes = settings.observer.as_ref().and_then(|observer| observer.passes.clone());
        let compiler = Compiler::new(Target::host(settings.cpu, settings.vector_width)?, passes);
        Ok(Jit { compiler, cache: Cache::new(&settings.cache), perf_map: settings.perf_map, loader: OnceLock::new() })
    }

    pub fn target(&self) -> &Target {
        self.compiler.target()
    }

    /// Optimises, compiles and loads a routine as the builder recorded it.
    pub fn compile(&self, routine: &Routine) -> Result<Code, Error> {
        let (key, symbol) = self.identify(routine);
        // An entry is the object followed by the size of its scratch memory.
        let entry = self.cache.get_or_make(key, || {
            let output = self.compiler.compile(&routine.optimize(), &symbol, Form::Object)?;
            Ok([&output.bytes[..], &output.scratch_bytes.to_le_bytes()].concat())
        })?;
        let (object, scratch_bytes) = entry.split_last_chunk().expect("the entry passed its checksum");
        self.load(routine, symbol, object, u32::from_le_bytes(*scratch_bytes))
    }

    /// Compiles and loads an optimised routine without the cache. Also gives the bytes of its instructions.
    pub fn compile_afresh(&self, routine: &Routine) -> Result<(Code, u64), Error> {
        let (_, symbol) = self.identify(routine);
        let output = self.compiler.compile(routine, &symbol, Form::Object)?;
        let bytes = symbols::functions(&output.bytes, &symbol).iter().map(|function| function.bytes).sum();
        Ok((self.load(routine, symbol, &output.bytes, output.scratch_bytes)?, bytes))
    }

    fn identify(&self, routine: &Routine) -> (Key, String) {
        let key = Key::of(&(routine, self.compiler.target(), self.compiler.passes(), llvm_version()));
        (key, format!("{}_{key}", routine.name))
    }

    fn load(&self, routine: &Routine, name: String, object: &[u8], scratch_bytes: u32) -> Result<Code, Error> {
        let loader = self.loader.get_or_init(|| Loader::new().map(Arc::new)).clone()?;
        let symbol = CString::new(&*name).expect("a routine's name has no NUL");
        let address = loader.load(&symbol, object)?;
        if self.perf_map == PerfMap::On {
            let short_name = &name[..routine.name.len() + "_123456".len()];
            symbols::add_to_perf_map(short_name, address, &symbols::functions(object, &name));
            // The map cannot say that an address has changed hands, so this code is never unloaded.
            std::mem::forget((loader.load(&symbol, object), loader.clone()));
        }
        // SAFETY: the emitter gives every routine this signature.
        let entry = unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*const u8, *mut u8)>(address) };
        Ok(Code { entry, scratch_bytes: scratch_bytes as usize, symbol, loader })
    }
}

impl Code {
    /// Runs the routine. It fails if the scratch memory cannot grow to fit it, or if the watch stopped it.
    ///
    /// # Safety
    ///
    /// `args` is what the routine was written for, and all that it reaches through them is valid.
    #[inline]
    pub unsafe fn call<A>(&self, args: &A, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the caller vouches for the arguments, and the scratch memory has the size that the routine needs.
        scratch.lend(self.scratch_bytes, |memory| unsafe { (self.entry)(std::ptr::from_ref(args).cast(), memory) })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.loader.release(&self.symbol);
    }
}
