//! Conversions of halves for which LLVM's own are missing or slow.

use super::llvm::{Reg, lanes_of, vector};
use super::{Emitter, Regs};
use crate::ir::{Access, Binary, Op, Unary, Unit, Value};
use crate::jit::Architecture;
use inkwell::FloatPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use rustc_hash::FxHashMap;

/// For words whose halves are on the stack: the block that stored them, and a slot for each register.
pub type StoredHalves<'c> = FxHashMap<Value, (BasicBlock<'c>, Vec<PointerValue<'c>>)>;

impl<'c> Emitter<'_, 'c> {
    pub(super) fn half_toward_zero(&self, floats: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let toward_zero = llvm.word(3);
        // Whatever x86 has registers of 256 bits has these instructions.
        let halves = match (self.unit.target.architecture, lanes_of(floats)) {
            (Architecture::X86_64, 8) => llvm.call("llvm.x86.vcvtps2ph.256", &[], &[floats, toward_zero]),
            (Architecture::X86_64, 16) => {
                let unmasked = [vector(llvm.int(16), 16).const_zero(), llvm.constant(llvm.int(16), u64::MAX)];
                llvm.call("llvm.x86.avx512.mask.vcvtps2ph.512", &[], &[[floats, toward_zero], unmasked].concat())
            }
            _ => None,
        };
        if let Some(halves) = halves {
            return llvm.convert(Opcode::ZExt, halves, llvm.int(32));
        }
        let nearest = self.unary(Unary::FloatToHalf, floats);
        let [rounded, exact] = [self.unary(Unary::HalfToFloat, nearest), floats].map(|x| self.unary(Unary::FAbs, x));
        let grew = llvm.compare_floats(FloatPredicate::OGT, rounded, exact);
        llvm.binary(Opcode::Add, nearest, llvm.convert(Opcode::SExt, grew, llvm.int(32)))
    }

    /// Widens halves by way of the stack, or gives nothing where the plain conversion is better.
    ///
    /// On x86, the conversion from memory is over twice as fast as narrowing a register and converting that, and one
    /// shuffle and one store serve both halves of each word.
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
            // These were 16 bits wide a moment ago.
            Op::Load(Access { unit: Unit::Half, .. }) | Op::Unary(Unary::FloatToHalf, _) => return None,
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
