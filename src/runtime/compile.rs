//! Starts the compilation of shaders and fixed stages, and finds those that are compiled already.

use std::any::{Any, TypeId};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ShaderSource;
use super::backlog::{Backlog, Progress, Urgency, contained};
use super::code_cache::{CodeCache, Routines};
use super::compiled::{Compiled, Promise};
use super::float_mode::StandardFloats;
use super::observer::{Observer, Purpose};
use super::stand_in::{Deferrer, Load};
use super::tier::{Build, Tiers};
use crate::ir::Routine;
use crate::jit::Jit;
use crate::pipeline::FixedStage;
use crate::settings::{PerfMap, Tier};
use crate::shader::{Shader, Stage};
use crate::{Error, Settings, limits};

/// More threads than this would find little to do, and each has a heap of its own.
const MOST_THREADS: usize = 8;

pub struct Compiler {
    deferrer: Deferrer,
    observer: Option<Arc<Observer>>,
    register_lanes: u32,
    upgrades: Backlog,
    pub(super) cache: CodeCache,
    /// The [`Routines`] of each type of [`FixedStage`].
    fixed: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Compiler {
    pub fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        let jit = Jit::with_passes(settings, observer.as_ref().and_then(|observer| observer.passes.clone()))?;
        let backlog = Backlog::new(settings.threads.get().min(MOST_THREADS));
        // `perf` could not tell one interpreted routine from another.
        let tier = if settings.perf_map == PerfMap::On { Tier::Compiled } else { settings.tier };
        Ok(Self {
            deferrer: Deferrer { jit: Arc::new(jit), backlog, tier },
            observer,
            register_lanes: settings.vector_width.bits() / 32,
            upgrades: Backlog::new(1),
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
            self.start(urgency, None, move || Ok(stage.routine(lanes)))
        })
    }

    /// The routine runs with `first_lanes` until it is compiled for `best_lanes`, if that would take long.
    pub(super) fn start_shader(
        &self,
        name: &str,
        build: Arc<Build>,
        load: Load,
        [first_lanes, best_lanes]: [u32; 2],
    ) -> Arc<Promise> {
        if self.observer.is_some() {
            return self.start(Urgency::First, Some(name), move || build(best_lanes));
        }
        let (deferrer, upgrades) = (self.deferrer.clone(), self.upgrades.clone());
        let tiers = Tiers { deferrer, upgrades, build, first_lanes, best_lanes };
        self.deferrer.backlog.add(Urgency::First, move |promise| tiers.start(promise, load))
    }

    fn start(
        &self,
        urgency: Urgency,
        shader: Option<&str>,
        build: impl FnOnce() -> Result<Routine, Error> + Send + 'static,
    ) -> Arc<Promise> {
        let observed = self.observer.clone().map(|observer| (observer, shader.map(String::from)));
        let deferrer = self.deferrer.clone();
        let promise = self.deferrer.backlog.add(urgency, move |_| match observed {
            Some((observer, shader)) => observer.compile(&deferrer.jit, shader, build).map(Progress::Done),
            None => deferrer.start(&build()?, Load::Heavy),
        });
        if self.only_inspects() {
            promise.code.wait();
        }
        promise
    }
}
