//! Runs a routine straight from the definitions of its operations.
//!
//! It has two uses. [`Routine::interpret`] knows nothing of shapes and checks every access, so it is the oracle for the
//! optimiser, the analysis and the JIT. An [`Interpreter`] stands in for machine code that is not there yet.

mod kernel;
mod machine;
mod memory;
mod operation;
mod program;
mod stand_in;

pub use stand_in::Interpreter;

use super::{Op, Routine, Value};
use machine::Machine;
use memory::Checked;
use program::Program;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a load at {0:#x} is outside the memory that was given")]
    Load(u64),
    #[error("a store at {0:#x} is outside the memory that may change")]
    Store(u64),
    #[error("{0:?} is not defined for its operands")]
    Undefined(Value),
    #[error("the routine has used up its steps")]
    OutOfSteps,
}

impl Routine {
    /// Runs at most `steps` statements, optimised or not. The routine may read `args` and `constant`, and also change
    /// `mutable`.
    pub fn interpret(
        &self,
        args: &[u8],
        constant: &[&[u8]],
        mutable: &mut [&mut [u8]],
        steps: u64,
    ) -> Result<(), Fault> {
        let mut scratch = vec![0; self.scratch_bytes as usize];
        let mut machine = Machine {
            scratch: scratch.as_ptr() as u64,
            memory: Checked {
                constant: constant.iter().copied().chain([args]).chain(self.tables()).collect(),
                mutable: mutable.iter_mut().map(|slice| &mut **slice).chain([&mut scratch[..]]).collect(),
            },
            steps,
            more_steps: &mut || 0,
        };
        machine.run(&Program::without_shapes(Arc::new(self.clone())), args.as_ptr() as u64)
    }

    /// Its own, and those of the routines that it runs.
    fn tables(&self) -> Vec<&[u8]> {
        let mut tables = Vec::from_iter(self.defs.iter().filter_map(|def| match &def.op {
            Op::Table(words) => Some(bytemuck::cast_slice(words)),
            _ => None,
        }));
        self.others().into_iter().for_each(|other| tables.extend(other.tables()));
        tables
    }
}
