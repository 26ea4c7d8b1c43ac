//! Compiles routines in the background, on threads whose stacks hold the deepest shader that is accepted.

use std::collections::VecDeque;
use std::hash::Hash;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::ThreadPool;
use rustc_hash::FxHashMap;

use super::float_mode::StandardFloats;
use super::observer::{Observer, Purpose};
use super::{ShaderSource, exit, pool};
use crate::Error;
use crate::Settings;
use crate::ir::Routine;
use crate::jit::{Code, Jit, Scratch};
use crate::pipeline::Fixed;
use crate::shader::{STACK_BYTES, Shader, Stage};

/// More threads than this would find little to do, and each has a heap of its own.
const MOST_THREADS: usize = 8;
const MOST_FIXED: usize = 512;

/// A routine that is, or soon will be, machine code.
#[derive(Clone)]
pub struct Compiled(Arc<OnceLock<Result<Code, Error>>>);

impl Compiled {
    #[inline]
    pub fn wait(&self) -> Result<&Code, Error> {
        // `wait` is a call even when there is nothing to wait for.
        self.0.get().unwrap_or_else(|| self.0.wait()).as_ref().map_err(Error::clone)
    }

    /// # Safety
    ///
    /// As for [`Code::call`].
    #[inline]
    pub unsafe fn call<A>(&self, args: &A, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.wait()?.call(args, scratch) }?)
    }
}

/// Routines by their keys. When it is full, it forgets those that nothing else holds.
pub struct Routines<K> {
    known: Mutex<FxHashMap<K, Compiled>>,
    most: usize,
}

impl<K: Hash + Eq + Clone> Routines<K> {
    pub fn new(most: usize) -> Self {
        Self { known: Mutex::default(), most }
    }

    pub fn get(&self, key: &K, compile: impl FnOnce() -> Compiled) -> Compiled {
        let mut known = self.known.lock();
        if let Some(compiled) = known.get(key) {
            return compiled.clone();
        }
        if known.len() % self.most == self.most - 1 {
            known.retain(|_, compiled| Arc::strong_count(&compiled.0) > 1);
        }
        known.entry(key.clone()).insert_entry(compile()).get().clone()
    }
}

pub struct Compiler {
    jit: Arc<Jit>,
    observer: Option<Arc<Observer>>,
    register_lanes: u32,
    thread_count: usize,
    threads: OnceLock<Result<ThreadPool, Error>>,
    /// Shaders go to the front: they take longest, and a long job that starts last leaves the other threads idle.
    queue: Arc<Mutex<VecDeque<Job>>>,
    fixed: Routines<Fixed>,
}

type Job = Box<dyn FnOnce() + Send>;

/// A bug in a lowering fails one pipeline, not the host program.
fn contained<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Compile("internal error".into())))
}

impl Compiler {
    pub fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        Ok(Self {
            jit: Arc::new(Jit::with_passes(settings, observer.as_ref().and_then(|observer| observer.passes.clone()))?),
            observer,
            register_lanes: settings.vector_width.bits() / 32,
            thread_count: settings.threads.get().min(MOST_THREADS),
            threads: OnceLock::new(),
            queue: Arc::default(),
            fixed: Routines::new(MOST_FIXED),
        })
    }

    fn threads(&self) -> Result<&ThreadPool, Error> {
        let start = || pool::start_threads("nagapipe-jit", self.thread_count, STACK_BYTES);
        self.threads.get_or_init(start).as_ref().map_err(Error::clone)
    }

    pub fn parse(&self, source: &ShaderSource, stage: Stage) -> Result<Shader, Error> {
        // The thread that parses inherits the mode.
        let _floats = StandardFloats::enter();
        let parse = || match self.observer.as_ref().filter(|observer| observer.purpose == Purpose::FindFaults) {
            Some(observer) => Shader::checked(&source.spirv, source.entry, stage, &source.constants)
                .inspect(|shader| observer.add_fault_log(source.name, shader.fault_log())),
            None => Shader::new(&source.spirv, source.entry, stage, &source.constants),
        };
        contained(|| parse().map_err(|error| Error::Compile(format!("{}: {error}", source.name))))
    }

    /// Whether routines are only built for an observer, and cannot run.
    pub fn only_inspects(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.purpose == Purpose::Inspect)
    }

    /// `shader` names the shader that the routine runs, if any.
    pub fn start(
        &self,
        shader: Option<&str>,
        build: impl FnOnce() -> Result<Routine, Error> + Send + 'static,
    ) -> Compiled {
        let compiled = self.enqueue(shader, build);
        self.add_thread();
        if self.only_inspects() {
            compiled.0.wait();
        }
        compiled
    }

    /// Sets one more thread to work on the queue.
    fn add_thread(&self) {
        let queue = self.queue.clone();
        let work = move || std::iter::from_fn(|| queue.lock().pop_front()).for_each(|job| job());
        _ = self.threads().map(|threads| threads.spawn(work));
    }

    fn enqueue(
        &self,
        shader: Option<&str>,
        build: impl FnOnce() -> Result<Routine, Error> + Send + 'static,
    ) -> Compiled {
        let compiled = Compiled(Arc::default());
        let (job, jit) = (Arc::downgrade(&compiled.0), self.jit.clone());
        let observed = self.observer.clone().map(|observer| (observer, shader.map(String::from)));
        let compile = move || match observed {
            Some((observer, shader)) => observer.compile(&jit, shader, build),
            None => Ok(jit.compile(&build()?)?),
        };
        exit::finish_before_this_thread_ends(job.clone());
        // What nothing holds any more is not compiled.
        let job = Box::new(move || _ = job.upgrade().map(|job| job.set(exit::hold_off(|| contained(compile)))));
        match (self.threads(), shader) {
            (Ok(_), Some(_)) => self.queue.lock().push_front(job),
            (Ok(_), None) => self.queue.lock().push_back(job),
            (Err(error), _) => _ = compiled.0.set(Err(error)),
        }
        compiled
    }

    pub fn fixed(&self, stage: Fixed) -> Compiled {
        let lanes = self.register_lanes;
        self.fixed.get(&stage.clone(), || self.start(None, move || Ok(stage.routine(lanes))))
    }

    /// Compiles stages that will be needed later, on one thread, so that the program keeps the others.
    pub fn fixed_ahead(&self, stages: impl IntoIterator<Item = Fixed>) {
        let lanes = self.register_lanes;
        for stage in stages.into_iter().filter(|_| self.observer.is_none()) {
            self.fixed.get(&stage.clone(), || self.enqueue(None, move || Ok(stage.routine(lanes))));
        }
        self.add_thread();
    }
}
