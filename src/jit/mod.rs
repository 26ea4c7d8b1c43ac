//! Turns routines into machine code in this process: at once with the [`baseline`], or with [`llvm`] and through the
//! disk cache. Both are back ends of one emitter ([`emit`]). Only this module names LLVM.

mod baseline;
mod emit;
mod llvm;
mod scratch;
mod target;

pub use llvm::{Compiler, Form, Passes, add_other_architecture, print_after_all_passes};
pub use scratch::{Scratch, Watch};
pub use target::{Architecture, Target};

use crate::cache::{Cache, Key};
use crate::ir::Routine;
use crate::settings::{Cpu, PerfMap, Settings};
use llvm::{Loader, symbols};
use memmap2::Mmap;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::ffi::CString;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("this CPU cannot run {0} code")]
    Cpu(Cpu),
    #[error("`{passes}` is not a pass pipeline: {cause}")]
    Passes { passes: String, cause: String },
    #[error("LLVM failed: {0}")]
    Llvm(String),
    #[error("cannot map memory for code: {0}")]
    Mapping(String),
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
    /// Pipelines often share a shader. Each lock is held while its routine compiles.
    live: Mutex<FxHashMap<Key, Arc<Mutex<Weak<Loaded>>>>>,
}

/// What tells a routine's code from all other code.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity {
    name: &'static str,
    key: Key,
}

impl Identity {
    fn symbol(&self) -> String {
        format!("{}_{}", self.name, self.key)
    }
}

/// A routine that can be called.
pub struct Code(Arc<Loaded>);

struct Loaded {
    entry: Entry,
    scratch_bytes: usize,
    code_bytes: usize,
    owner: Owner,
}

type Entry = unsafe extern "C" fn(args: *const u8, scratch: *mut u8);

/// What keeps code in memory.
enum Owner {
    Loader { loader: Arc<Loader>, symbol: CString },
    Pages(#[expect(dead_code, reason = "held for the code in it")] Mmap),
}

impl Jit {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::with_passes(settings, None)
    }

    /// Also runs passes of LLVM's optimiser.
    pub fn with_passes(settings: &Settings, passes: Option<Passes>) -> Result<Self, Error> {
        let compiler = Compiler::new(Target::host(settings.cpu, settings.vector_width)?, passes);
        let (cache, perf_map) = (Cache::new(&settings.cache), settings.perf_map);
        Ok(Jit { compiler, cache, perf_map, loader: OnceLock::new(), live: Mutex::default() })
    }

    pub fn target(&self) -> &Target {
        self.compiler.target()
    }

    /// Optimises, compiles and loads a routine as the builder recorded it.
    pub fn compile(&self, routine: &Routine) -> Result<Code, Error> {
        let identity = self.identify(routine);
        self.find(&identity).map_or_else(|| self.compile_optimized(&identity, &routine.optimize()), Ok)
    }

    /// The baseline's code for an optimised routine, if this target has a baseline.
    pub fn compile_baseline(&self, routine: &Routine) -> Option<Result<Code, Error>> {
        let start = Instant::now();
        let load = |baseline::Output { pages, entry, scratch_bytes }| {
            log::debug!("assembled {}, {} operations, in {:.1?}", routine.name, routine.operations(), start.elapsed());
            Code::new(pages[entry..].as_ptr().addr(), scratch_bytes, pages.len(), Owner::Pages(pages))
        };
        Some(baseline::compile(self.target(), routine)?.map(load))
    }

    /// `identity` is that of the routine before it was optimised.
    pub fn compile_optimized(&self, identity: &Identity, routine: &Routine) -> Result<Code, Error> {
        self.find_or_make(identity, || {
            let start = Instant::now();
            let output = self.compiler.compile(routine, &identity.symbol(), Form::Object)?;
            let (symbol, size) = (identity.symbol(), routine.operations());
            log::debug!("compiled {symbol}, {size} operations on {} lanes, in {:.1?}", routine.lanes, start.elapsed());
            Ok([&output.bytes[..], &output.scratch_bytes.to_le_bytes()].concat())
        })
    }

    /// A routine's code, if it is loaded already or in the disk cache.
    pub fn find(&self, identity: &Identity) -> Option<Code> {
        self.find_or_make(identity, || Err(None::<Error>)).ok()
    }

    /// `make` gives the cache's entry: the object, followed by the size of its scratch memory.
    fn find_or_make<E: From<Error>>(
        &self,
        identity: &Identity,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Code, E> {
        let key = identity.key;
        let place = self.place_of(key);
        let mut live = place.lock();
        if let Some(loaded) = live.upgrade() {
            return Ok(Code(loaded));
        }
        let entry = self.cache.get_or_make(key, make)?;
        let (object, scratch_bytes) = entry.split_last_chunk().expect("the entry passed its checksum");
        let code = self.load(identity, object, u32::from_le_bytes(*scratch_bytes))?;
        *live = Arc::downgrade(&code.0);
        Ok(code)
    }

    fn place_of(&self, key: Key) -> Arc<Mutex<Weak<Loaded>>> {
        let mut live = self.live.lock();
        if live.len() == live.capacity() {
            live.retain(|_, place| Arc::strong_count(place) > 1 || place.lock().strong_count() > 0);
        }
        live.entry(key).or_default().clone()
    }

    /// Compiles and loads an optimised routine without the cache. Also gives the bytes of its instructions.
    pub fn compile_afresh(&self, routine: &Routine) -> Result<(Code, u64), Error> {
        let identity = self.identify(routine);
        let symbol = identity.symbol();
        let output = self.compiler.compile(routine, &symbol, Form::Object)?;
        let bytes = symbols::functions(&output.bytes, &symbol).iter().map(|function| function.bytes).sum();
        Ok((self.load(&identity, &output.bytes, output.scratch_bytes)?, bytes))
    }

    pub fn identify(&self, routine: &Routine) -> Identity {
        let key = Key::of(&(routine, self.compiler.target(), self.compiler.passes(), llvm_version()));
        Identity { name: routine.name, key }
    }

    fn load(&self, identity: &Identity, object: &[u8], scratch_bytes: u32) -> Result<Code, Error> {
        let name = identity.symbol();
        let loader = self.loader.get_or_init(|| Loader::new().map(Arc::new)).clone()?;
        let symbol = CString::new(&*name).expect("a routine's name has no NUL");
        let address = loader.load(&symbol, object)?;
        if self.perf_map == PerfMap::On {
            let short_name = &name[..identity.name.len() + "_123456".len()];
            symbols::add_to_perf_map(short_name, address, &symbols::functions(object, &name));
            // The map cannot say that an address has changed hands, so this code is never unloaded.
            std::mem::forget((loader.load(&symbol, object), loader.clone()));
        }
        Ok(Code::new(address, scratch_bytes, object.len(), Owner::Loader { loader, symbol }))
    }
}

impl Code {
    fn new(address: usize, scratch_bytes: u32, code_bytes: usize, owner: Owner) -> Self {
        // SAFETY: both back ends give every routine this signature.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(address) };
        Self(Arc::new(Loaded { entry, scratch_bytes: scratch_bytes as usize, code_bytes, owner }))
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.0.code_bytes
    }

    /// Runs the routine. It fails if the scratch memory cannot grow to fit it, or if the watch stopped it.
    ///
    /// # Safety
    ///
    /// `args` is what the routine was written for, and all that it reaches through them is valid.
    #[inline]
    pub unsafe fn call<A>(&self, args: &A, scratch: &mut Scratch) -> Result<(), Error> {
        let Loaded { entry, scratch_bytes, .. } = *self.0;
        // SAFETY: the caller vouches for the arguments, and the scratch memory has the size that the routine needs.
        scratch.lend(scratch_bytes, |memory| unsafe { entry(std::ptr::from_ref(args).cast(), memory) })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Owner::Loader { loader, symbol } = &self.owner {
            loader.release(symbol);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ir::Builder, settings};

    #[test]
    fn equal_routines_share_their_code_while_it_lives() {
        let jit = Jit::new(&Settings { cache: settings::Cache::Off, ..Settings::default() }).unwrap();
        let compile = |word: u32| jit.compile(&Builder::build("test", 4, |f| f.scratch(4).store(0, f.constant(word))));
        let [first, twin, other] = [1, 1, 2].map(|word| compile(word).unwrap().0);
        assert!(Arc::ptr_eq(&first, &twin) && !Arc::ptr_eq(&first, &other));
        (3..20).for_each(|word| drop(compile(word)));
        assert!(jit.live.lock().len() < 10);
    }
}
