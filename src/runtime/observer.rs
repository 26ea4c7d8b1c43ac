//! How `compile`, `bench`, `profile` and `render --check` see inside a device.
//!
//! An observer only changes what is compiled: what it counts, the generated code counts. So a device without one has
//! nothing to test while it draws. A device with one leaves the disk cache alone.

use super::ShaderSource;
use super::profile::Profiler;
pub use super::profile::ShaderProfile;
use crate::Error;
use crate::ir::Routine;
use crate::jit::{Code, Jit, Passes};
use crate::settings::VectorWidth;
use crate::shader::{self, Fault, FaultLog, Shader, Stage};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Runs the same code as without an observer.
    Measure,
    /// Builds the routines that pipelines and draws need, one after the other, and runs nothing.
    Inspect,
    /// Shaders count their cost at this width, by line and by pixel, for [`Observer::take_profiles`]. The device must
    /// have one thread.
    Profile { size: [u32; 2], width: VectorWidth },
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
    profiler: Profiler,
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
            profiler: Profiler::default(),
            parallel_time: Mutex::default(),
            fault_logs: Mutex::default(),
        }
    }

    /// Takes what has been compiled so far, or the first failure.
    pub fn take_records(&self) -> Result<Vec<Record>, Error> {
        self.records.lock().drain(..).collect()
    }

    /// What the shaders have cost since the last call.
    pub fn take_profiles(&self) -> Vec<ShaderProfile> {
        self.profiler.take()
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

    pub(crate) fn parse(&self, source: &ShaderSource, stage: Stage) -> Result<Shader, shader::Error> {
        let ShaderSource { name, spirv, entry, constants, .. } = source;
        match (self.purpose, stage) {
            (Purpose::FindFaults, _) => {
                let shader = Shader::checked(spirv, entry, stage, constants)?;
                self.fault_logs.lock().extend(shader.fault_log().map(|log| (name.to_string(), log)));
                Ok(shader)
            }
            (Purpose::Profile { size, .. }, Stage::Fragment | Stage::Compute) => {
                Shader::profiled(spirv, entry, stage, constants, self.profiler.heat_map(name, size))
            }
            _ => Shader::new(spirv, entry, stage, constants),
        }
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
        if let Some(name) = &shader {
            routine.name_file(name);
            match self.purpose {
                Purpose::Profile { width, .. } => self.profiler.instrument(name, &mut routine, width.bits() / 32),
                Purpose::FindFaults => routine.trace_origins(),
                Purpose::Measure | Purpose::Inspect => {}
            }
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
