//! How `compile`, `bench` and `render --check` see inside a device.
//!
//! An observer only changes what is compiled: what it counts, the generated code counts. So a device without one has
//! nothing to test while it draws. A device with one leaves the disk cache alone.

use crate::device::Error;
use crate::ir::Routine;
use crate::jit::{Code, Jit};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Runs the same code as without an observer.
    Measure,
    /// Builds the routines that pipelines and draws need, one after the other, and runs nothing.
    Inspect,
    /// Shaders count their lanes, for [`Observer::active_share`].
    CountLanes,
}

/// A routine that the device asked for.
#[derive(Clone, Debug)]
pub struct Record {
    /// The shader's name, unless it is a fixed stage.
    pub shader: Option<String>,
    /// After nagapipe's own optimiser.
    pub routine: Routine,
    /// From the start of lowering until the code could run.
    pub time: Duration,
    pub code_bytes: u64,
}

#[derive(Debug)]
pub struct Observer {
    pub purpose: Purpose,
    /// LLVM's pass pipeline.
    pub passes: String,
    records: Mutex<Vec<Result<Record, Error>>>,
    /// Operations in all lanes, and in active ones.
    operations: [AtomicU64; 2],
}

impl Observer {
    pub fn new(purpose: Purpose, passes: &str) -> Self {
        Observer { purpose, passes: passes.into(), records: Mutex::default(), operations: Default::default() }
    }

    /// Takes what has been compiled so far, or the first failure.
    pub fn take_records(&self) -> Result<Vec<Record>, Error> {
        self.records.lock().drain(..).collect()
    }

    /// Of the lanes that the shaders' vector operations ran on, the share that were active. Nothing if none ran.
    pub fn active_share(&self) -> Option<f64> {
        let [all, active] = self.operations.each_ref().map(|count| count.load(Relaxed) as f64);
        (all > 0.0).then(|| active / all)
    }

    /// The code holds addresses within the observer, which the device's settings keep alive.
    pub(crate) fn compile(
        &self,
        jit: &Jit,
        shader: Option<String>,
        build: impl FnOnce() -> Result<Routine, Error>,
    ) -> Result<Code, Error> {
        let start = Instant::now();
        let note_failure = |error: &Error| self.records.lock().push(Err(error.clone()));
        let mut routine = build().inspect_err(note_failure)?.optimize();
        if self.purpose == Purpose::CountLanes && shader.is_some() {
            routine.count_activity(&self.operations);
        }
        let compiled = match self.purpose {
            Purpose::Inspect => Err(Error::Unsupported("a device that is inspected runs nothing".into())),
            _ => Ok(jit.compile_afresh(&routine).map_err(Error::from).inspect_err(note_failure)?),
        };
        let code_bytes = compiled.as_ref().map_or(0, |(_, bytes)| *bytes);
        self.records.lock().push(Ok(Record { shader, routine, time: start.elapsed(), code_bytes }));
        compiled.map(|(code, _)| code)
    }
}
