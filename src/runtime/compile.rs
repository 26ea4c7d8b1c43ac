//! Starts the compilation of shaders and fixed stages, and finds those that are compiled already.

use std::any::{Any, TypeId};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ShaderSource;
use super::backlog::{Backlog, Urgency, contained};
use super::code_cache::{CodeCache, Routines};
use super::compiled::{Compiled, Promise};
use super::heat::Kind;
use super::observer::{Observer, Purpose};
use super::tier::{Build, Tiered, Tiers};
use crate::float_mode::StandardFloats;
use crate::jit::Jit;
use crate::pipeline::FixedStage;
use crate::settings::{Cache, PerfMap, Tier};
use crate::shader::{Shader, Stage};
use crate::{Error, Settings, limits};

/// More threads than this would find little to do, and each has a heap of its own.
const MOST_THREADS: usize = 8;

pub struct Compiler {
    tiers: Arc<Tiers>,
    backlog: Backlog,
    observer: Option<Arc<Observer>>,
    register_lanes: u32,
    pub(super) has_spare_registers: bool,
    has_disk_cache: bool,
    pub(super) cache: CodeCache,
    /// The [`Routines`] of each type of [`FixedStage`].
    fixed: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Compiler {
    pub fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        let jit = Jit::with_passes(settings, observer.as_ref().and_then(|observer| observer.passes.clone()))?;
        let threads = settings.threads.get().min(MOST_THREADS);
        // Whoever profiles wants the code that stays.
        let tier = if settings.perf_map == PerfMap::On { Tier::Llvm } else { settings.tier };
        Ok(Self {
            has_spare_registers: settings.has_spare_registers.unwrap_or(jit.target().has_spare_registers()),
            // Drawing keeps the other half of the cores.
            tiers: Tiers::new(jit, tier, threads.div_ceil(2)),
            backlog: Backlog::new(threads),
            observer,
            register_lanes: settings.vector_width.bits() / 32,
            has_disk_cache: settings.cache != Cache::Off,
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

    /// Whether shaders note what they do, so that each must run only once.
    pub fn instruments_shaders(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| !matches!(observer.purpose, Purpose::Inspect | Purpose::Measure))
    }

    /// Whether routines are only built for an observer, and cannot run.
    pub fn only_inspects(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.purpose == Purpose::Inspect)
    }

    pub fn fixed<S: FixedStage>(&self, stage: S) -> Compiled<S::Args> {
        Compiled::new(self.find_or_start(&stage, Urgency::InTurn))
    }

    /// Compiles a stage that will be needed later.
    pub fn fixed_ahead(&self, stage: impl FixedStage) {
        if self.observer.is_none() {
            self.find_or_start(&stage, Urgency::Foreseen);
        }
    }

    fn find_or_start<S: FixedStage>(&self, stage: &S, urgency: Urgency) -> Arc<Promise> {
        let table = self.fixed.lock().entry(TypeId::of::<S>()).or_insert_with(|| self.cache.table::<S>()).clone();
        let table: &Routines<S> = table.downcast_ref().expect("the table is listed under its type");
        self.cache.get(table, stage, || {
            let stage = stage.clone();
            let lanes = self.register_lanes;
            self.start(urgency, None, Box::new(move || Ok(stage.routine(lanes))))
        })
    }

    pub(super) fn start_shader(&self, name: &str, build: Box<Build>) -> Arc<Promise> {
        self.start(Urgency::First, Some(name), build)
    }

    fn start(&self, urgency: Urgency, shader: Option<&str>, build: Box<Build>) -> Arc<Promise> {
        let observed = self.observer.clone().map(|observer| (observer, shader.map(String::from)));
        let kind = if shader.is_some() { Kind::Shader } else { Kind::FixedStage };
        let tiers = self.tiers.clone();
        let promise = self.backlog.add(urgency, move || match observed {
            Some((observer, shader)) => observer.compile(&tiers.jit, shader, build).map(Tiered::Best),
            None => tiers.compile(kind, build),
        });
        if self.only_inspects() {
            promise.wait();
        }
        promise
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        self.tiers.close(self.has_disk_cache.then_some(&self.backlog));
    }
}
