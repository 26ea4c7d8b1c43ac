//! Widens halves to floats by way of the stack.
//!
//! On x86, the conversion from memory is over twice as fast as narrowing a register and converting that, and one
//! shuffle and one store serve both halves of each word.

use super::llvm::{lanes_of, vector};
use super::{Emitter, Regs};
use crate::ir::{Binary, Op, Value};
use crate::jit::Architecture;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use rustc_hash::FxHashMap;

/// For words whose halves are on the stack: the block that stored them, and a slot for each register.
pub type StoredHalves<'c> = FxHashMap<Value, (BasicBlock<'c>, Vec<PointerValue<'c>>)>;

impl<'c> Emitter<'_, 'c> {
    /// Nothing where the plain conversion is better.
    pub(super) fn widen_halves(&mut self, operand: Value, result: Value) -> Option<Regs<'c>> {
        let (llvm, routine, width) = (&self.llvm, self.unit.routine, self.unit.width);
        if self.unit.target.architecture != Architecture::X86_64 || width < 8 || self.is_uniform(result) {
            return None;
        }
        let (words, half) = match routine[operand].op {
            Op::Binary(Binary::Shr, words, by)
                if routine.constant(by) == Some(16) && self.outlast(&[words], operand) =>
            {
                (words, 1)
            }
            _ => (operand, 0),
        };
        if self.stored_halves.get(&words).is_none_or(|(stored_in, _)| *stored_in != llvm.current()) {
            let store = |reg| {
                let halves = llvm.bitcast(reg, vector(llvm.int(16), 2 * lanes_of(reg)));
                let sorted = llvm.shuffle(halves, halves, (0..2 * width).map(|at| at % width * 2 + at / width));
                let slot = llvm.stack_slot(sorted.get_type());
                llvm.store(slot, sorted, true);
                slot
            };
            self.stored_halves.insert(words, (llvm.current(), self.vectors(words).into_iter().map(store).collect()));
        }
        let widen = |&slot| {
            let ty = vector(llvm.context.f16_type().into(), width);
            let halves = llvm.load(ty, llvm.offset_by(slot, half * 2 * i64::from(width)), true);
            llvm.convert(Opcode::FPExt, halves, llvm.float())
        };
        Some(self.stored_halves[&words].1.iter().map(widen).collect())
    }
}
