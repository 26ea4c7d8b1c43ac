//! Lowers SPIR-V to [`ir`](crate::ir), making it safe and defined on the way.
//!
//! | module | job |
//! |---|---|
//! | `spirv` | reads a module's types, constants and decorations |
//! | `program` | works out one entry point's control flow, variables, calls and interface, once |
//! | `lower` | records an invocation, for each variant of a pipeline |
//! | `operations`, [`math`] | the tables of arithmetic and built-in functions, and their formulas |

mod environment;
mod error;
mod faults;
mod image;
mod interface;
mod limits;
mod lines;
mod lower;
pub mod math;
mod operations;
mod primitive;
mod program;
pub(crate) mod spirv;
mod trial;

pub use environment::{Binding, Environment, Outputs, Place};
pub use error::Error;
pub use faults::{Fault, FaultKind, FaultLog, Invocation};
pub use image::{Arrangement, Dimension, ImageAction, ImageOp, ImageType, Lod, Lookup, Texel};
pub use interface::{
    BuiltIn, Capture, Interface, Interpolation, Resource, ResourceKind, Sampling, ScalarType, Stage, Varying,
};

pub use limits::{COOPERATIVE_SIDES, STACK_BYTES, SUBGROUP_SIZE};
pub use lower::HeatMap;

pub use primitive::{Domain, PrimitiveEnvironment, PrimitiveInterface, PrimitiveKind, Semantic, Spacing};

use crate::ir::Builder;
use program::Program;
use std::sync::Arc;

/// One entry point, checked and ready to be lowered any number of times.
#[derive(Debug)]
pub struct Shader(Program);

impl Shader {
    /// `specialization` gives the bits of specialisation constants by their ids.
    pub fn new(words: &[u32], entry: &str, stage: Stage, specialization: &[(u32, u64)]) -> Result<Self, Error> {
        Self::prepare(words, entry, stage, specialization, |_| ())
    }

    /// The same shader, which also fills its [`Shader::fault_log`]. Its routines need their origins traced.
    pub fn checked(words: &[u32], entry: &str, stage: Stage, specialization: &[(u32, u64)]) -> Result<Self, Error> {
        let add_log = |program: &mut Program| Arc::new(FaultLog::new(program.lines.all.clone(), stage));
        Self::prepare(words, entry, stage, specialization, |program| program.fault_log = Some(add_log(program)))
    }

    /// The same fragment or compute shader, which also fills a heat map. Its routines need their cost counted.
    pub fn profiled(
        words: &[u32],
        entry: &str,
        stage: Stage,
        specialization: &[(u32, u64)],
        heat_map: Arc<HeatMap>,
    ) -> Result<Self, Error> {
        Self::prepare(words, entry, stage, specialization, |program| program.heat_map = Some(heat_map))
    }

    pub fn fault_log(&self) -> Option<Arc<FaultLog>> {
        self.0.fault_log.clone()
    }

    /// Whether it notes what it does, and so must be lowered only once.
    pub fn is_instrumented(&self) -> bool {
        self.0.fault_log.is_some() || self.0.heat_map.is_some()
    }

    fn prepare(
        words: &[u32],
        entry: &str,
        stage: Stage,
        specialization: &[(u32, u64)],
        instrument: impl FnOnce(&mut Program) + Send,
    ) -> Result<Self, Error> {
        let prepare = || {
            let mut program = Program::new(spirv::Module::parse(words, specialization)?, entry, stage)?;
            instrument(&mut program);
            trial::run(&mut program).map(|()| Self(program))
        };
        // The caller's stack may be small.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, prepare);
            let joined = thread.map_err(|error| Error::Thread(error.to_string()))?.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub fn interface(&self) -> &Interface {
        &self.0.interface
    }

    /// Records one invocation in each active lane. A deeply nested shader needs a stack of [`STACK_BYTES`].
    pub fn lower<'f>(&self, f: &'f Builder, environment: &mut dyn Environment<'f>) -> Result<Outputs<'f>, Error> {
        lower::lower(&self.0, f, environment)
    }
}
