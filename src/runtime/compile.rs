//! Compiles routines in the background, on threads whose stacks hold the deepest shader that is accepted.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::code_cache::{CodeCache, Routines};
use super::compiled::{Compiled, Promise};
use super::float_mode::StandardFloats;
use super::observer::{Observer, Purpose};
use super::{ShaderSource, exit};
use crate::ir::Routine;
use crate::jit::{Code, Jit};
use crate::pipeline::FixedStage;
use crate::shader::{STACK_BYTES, Shader, Stage};
use crate::{Error, Settings, limits};

/// More threads than this would find little to do, and each has a heap of its own.
const MOST_THREADS: usize = 8;

pub struct Compiler {
    jit: Arc<Jit>,
    observer: Option<Arc<Observer>>,
    register_lanes: u32,
    most_threads: usize,
    backlog: Arc<Mutex<Backlog>>,
    pub(super) cache: CodeCache,
    /// The [`Routines`] of each type of [`FixedStage`].
    fixed: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

#[derive(Default)]
struct Backlog {
    jobs: VecDeque<Job>,
    /// Each ends when it finds no job, which gives its stack back.
    threads: usize,
}

struct Job {
    /// What nothing holds any more is not compiled.
    promise: Weak<Promise>,
    compile: Box<dyn FnOnce() -> Result<Code, Error> + Send>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    /// A shader, by its name. Those go first: a long job that starts last leaves the other threads idle.
    Shader(&'a str),
    Fixed,
    /// A stage that is not needed yet. Those take one thread, so that the program keeps the others.
    Foreseen,
}

/// A bug in a lowering fails one pipeline, not the host program.
fn contained<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Compile("internal error".into())))
}

fn work_off(backlog: &Mutex<Backlog>) {
    let _floats = StandardFloats::enter();
    let next = || {
        let mut backlog = backlog.lock();
        let job = backlog.jobs.pop_front();
        backlog.threads -= usize::from(job.is_none());
        job
    };
    while let Some(job) = next() {
        if let Some(promise) = job.promise.upgrade() {
            _ = promise.set(exit::hold_off(|| contained(job.compile)));
        }
    }
}

impl Compiler {
    pub fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        Ok(Self {
            jit: Arc::new(Jit::with_passes(settings, observer.as_ref().and_then(|observer| observer.passes.clone()))?),
            observer,
            register_lanes: settings.vector_width.bits() / 32,
            most_threads: settings.threads.get().min(MOST_THREADS),
            backlog: Arc::default(),
            cache: CodeCache::new(limits::IDLE_CODE_BYTES),
            fixed: Mutex::default(),
        })
    }

    pub fn parse(&self, source: &ShaderSource, stage: Stage) -> Result<Shader, Error> {
        // The thread that parses inherits the mode.
        let _floats = StandardFloats::enter();
        let parse = || match &self.observer {
            Some(observer) => observer.parse(source, stage),
            None => Shader::new(&source.spirv, source.entry, stage, &source.constants),
        };
        contained(|| parse().map_err(|error| Error::Compile(format!("{}: {error}", source.name))))
    }

    /// Whether routines are only built for an observer, and cannot run.
    pub fn only_inspects(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.purpose == Purpose::Inspect)
    }

    pub fn fixed<S: FixedStage>(&self, stage: S) -> Compiled<S::Args> {
        Compiled::new(self.find_or_start(&stage, Kind::Fixed))
    }

    /// Compiles a stage that will be needed later.
    pub fn fixed_ahead(&self, stage: impl FixedStage) {
        if self.observer.is_none() {
            self.find_or_start(&stage, Kind::Foreseen);
        }
    }

    fn find_or_start<S: FixedStage>(&self, stage: &S, kind: Kind) -> Arc<Promise> {
        let table = self.fixed.lock().entry(TypeId::of::<S>()).or_insert_with(|| self.cache.table::<S>()).clone();
        let table: &Routines<S> = table.downcast_ref().expect("the table is listed under its type");
        self.cache.get(table, stage, || {
            let stage = stage.clone();
            let lanes = self.register_lanes;
            self.start(kind, move || Ok(stage.routine(lanes)))
        })
    }

    pub(super) fn start(
        &self,
        kind: Kind,
        build: impl FnOnce() -> Result<Routine, Error> + Send + 'static,
    ) -> Arc<Promise> {
        let shader = if let Kind::Shader(name) = kind { Some(name) } else { None };
        let observed = self.observer.clone().map(|observer| (observer, shader.map(String::from)));
        let jit = self.jit.clone();
        let compile = Box::new(move || match observed {
            Some((observer, shader)) => observer.compile(&jit, shader, build),
            None => Ok(jit.compile(&build()?)?),
        });
        let promise = Arc::default();
        exit::finish_before_this_thread_ends(Arc::downgrade(&promise));
        if let Err(error) = self.enqueue(kind, Job { promise: Arc::downgrade(&promise), compile }) {
            _ = promise.set(Err(error));
        }
        if self.only_inspects() {
            promise.wait();
        }
        promise
    }

    fn enqueue(&self, kind: Kind, job: Job) -> Result<(), Error> {
        let mut backlog = self.backlog.lock();
        if backlog.threads < if matches!(kind, Kind::Foreseen) { 1 } else { self.most_threads } {
            let shared = self.backlog.clone();
            let builder = thread::Builder::new().name("nagapipe-jit".into()).stack_size(STACK_BYTES);
            match builder.spawn(move || work_off(&shared)) {
                Ok(_) => backlog.threads += 1,
                Err(error) if backlog.threads == 0 => return Err(Error::no_thread(error)),
                Err(_) => {}
            }
        }
        match kind {
            Kind::Shader(_) => backlog.jobs.push_front(job),
            Kind::Fixed | Kind::Foreseen => backlog.jobs.push_back(job),
        }
        Ok(())
    }
}
