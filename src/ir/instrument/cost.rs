//! What a statement costs, in simple vector instructions.
//!
//! It is a model of the code that the JIT emits, and not a measurement, so it is the same on every machine. It knows
//! nothing of caches, spills or latency.

use crate::ir::{Access, Analysis, Binary, Op, Routine, Stmt, Unary, Value};

/// Scalar work runs on other units, beside the vectors'.
const SCALAR: f32 = 0.5;
const DIVISION: f32 = 4.0;
const SQUARE_ROOT: f32 = 5.0;
/// Taking one lane's address out of a vector, and using it.
const LANE_ACCESS: f32 = 2.0;
const LOCKED_ACCESS: f32 = 10.0;
/// A test of a mask, and the jump on it.
const BRANCH: f32 = 2.0;

pub struct CostModel<'r> {
    routine: &'r Routine,
    analysis: Analysis,
    /// Those that hold one varying word.
    registers: f32,
}

impl<'r> CostModel<'r> {
    pub fn new(routine: &'r Routine, register_lanes: u32) -> Self {
        let registers = routine.lanes.div_ceil(register_lanes) as f32;
        Self { routine, analysis: Analysis::new(routine), registers }
    }

    /// Without the statements inside it.
    pub fn statement(&self, stmt: &Stmt) -> f32 {
        match stmt {
            Stmt::Def(value) => self.definition(*value),
            Stmt::Store { access, .. } => self.access(access),
            Stmt::If { condition, .. } if self.analysis.is_uniform(*condition) => SCALAR,
            // Each side gets its mask.
            Stmt::If { .. } => BRANCH + 2.0 * self.registers,
            // The lanes that leave are blended into the block's results.
            Stmt::Exit { label, args } if self.analysis.is_divergent(*label) => self.moves(args),
            Stmt::Call { args, results, .. } => BRANCH + self.moves(args) + self.moves(results),
            _ => 0.0,
        }
    }

    fn definition(&self, value: Value) -> f32 {
        let instructions = match &self.routine[value].op {
            Op::Load(access) => return self.access(&access.spanning(self.analysis.shape(access.offset))),
            Op::Atomic(..) => return LOCKED_ACCESS * self.routine.lanes as f32,
            Op::Any(_) | Op::Unary(Unary::AnyLane | Unary::OrLanes | Unary::LaneBits, _) => return self.registers,
            Op::Part(..) | Op::Active | Op::Unary(Unary::FloatToBits | Unary::BitsToFloat | Unary::Computed, _) => 0.0,
            Op::Binary(Binary::FDiv, ..) => DIVISION,
            Op::Unary(Unary::Sqrt, _) => SQUARE_ROOT,
            // No CPU has these for vectors.
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem, ..) => 2.0 * DIVISION,
            _ => 1.0,
        };
        instructions * self.moves(&[value])
    }

    /// One instruction on each register of these values.
    fn moves(&self, values: &[Value]) -> f32 {
        let one = |&value: &Value| match self.analysis.is_uniform(value) {
            true => SCALAR,
            false => self.registers * self.routine[value].ty.bits().div_ceil(32) as f32,
        };
        values.iter().map(one).sum()
    }

    fn access(&self, access: &Access) -> f32 {
        let offset = self.analysis.shape(access.offset);
        let words = f32::from(access.count);
        let lanes_a_place = self.analysis.shape(access.base).constant_run().min(offset.constant_run());
        if lanes_a_place >= self.routine.lanes {
            words
        } else if self.analysis.is_uniform(access.base) && access.is_consecutive(offset) {
            words * self.registers
        } else {
            // The words are then transposed.
            LANE_ACCESS * (self.routine.lanes / lanes_a_place) as f32 + 2.0 * words * self.registers
        }
    }
}
