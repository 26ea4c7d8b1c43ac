//! How `compile`, `bench` and `render --check` see inside a device.
//!
//! An observer only changes what is compiled: what it counts, the generated code counts. So a device without one has
//! nothing to test while it draws. A device with one leaves the disk cache alone.

use crate::Error;
use crate::ir::Routine;
use crate::jit::{Code, Jit, Passes};
use crate::shader::{Fault, FaultLog};
use parking_lot::Mutex;
use std::sync::Arc;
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
    /// Shaders note what is undefined, for [`Observer::take_faults`].
    FindFaults,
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
    pub passes: Option<Passes>,
    records: Mutex<Vec<Result<Record, Error>>>,
    /// Operations in all lanes, and in active ones.
    operations: [AtomicU64; 2],
    parallel_time: Mutex<Duration>,
    /// With the names of their shaders.
    fault_logs: Mutex<Vec<(String, Arc<FaultLog>)>>,
}

impl Observer {
    pub fn new(purpose: Purpose, passes: Option<Passes>) -> Self {
        Observer {
            purpose,
            passes,
            records: Mutex::default(),
            operations: Default::default(),
            parallel_time: Mutex::default(),
            fault_logs: Mutex::default(),
        }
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

    /// For how long the work has been spread over several threads, since the last call.
    pub fn take_parallel_time(&self) -> Duration {
        std::mem::take(&mut self.parallel_time.lock())
    }

    pub(crate) fn add_parallel_time(&self, time: Duration) {
        *self.parallel_time.lock() += time;
    }

    /// The faults since the last call. One whose module names no file has its shader's name for it.
    pub fn take_faults(&self) -> Vec<Fault> {
        let named =
            |name: &str, fault: Fault| if fault.file.is_empty() { Fault { file: name.into(), ..fault } } else { fault };
        self.fault_logs
            .lock()
            .iter()
            .flat_map(|(name, log)| log.take().into_iter().map(|fault| named(name, fault)))
            .collect()
    }

    pub(crate) fn add_fault_log(&self, shader: &str, log: Option<Arc<FaultLog>>) {
        self.fault_logs.lock().extend(log.map(|log| (shader.into(), log)));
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
        match self.purpose {
            Purpose::CountLanes if shader.is_some() => routine.count_activity(&self.operations),
            Purpose::FindFaults if shader.is_some() => routine.trace_origins(),
            _ => {}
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
