//! Conversions of halves for which LLVM's own are missing or slow.

use super::builder::{Reg, lanes_of, vector};
use super::function::{Function, Regs};
use crate::ir::Unary;
use crate::jit::Architecture;
use inkwell::FloatPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use rustc_hash::FxHashMap;

/// A slot for each register of words whose halves a block has put on the stack.
pub type StoredHalves<'c> = FxHashMap<(BasicBlock<'c>, Regs<'c>), Vec<PointerValue<'c>>>;

impl<'c> Function<'_, 'c> {
    pub(super) fn half_toward_zero(&self, floats: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let toward_zero = llvm.word(3);
        // Whatever x86 has registers of 256 bits has these instructions.
        let halves = match (self.target.architecture, lanes_of(floats)) {
            (Architecture::X86_64, 8) => llvm.call("llvm.x86.vcvtps2ph.256", &[], &[floats, toward_zero]),
            (Architecture::X86_64, 16) => llvm.call(
                "llvm.x86.avx512.mask.vcvtps2ph.512",
                &[],
                &[[floats, toward_zero], self.unmasked(16)].concat(),
            ),
            _ => None,
        };
        if let Some(halves) = halves {
            return llvm.convert(Opcode::ZExt, halves, llvm.int(32));
        }
        let nearest = self.emit_unary(Unary::FloatToHalf, floats);
        let [rounded, exact] =
            [self.emit_unary(Unary::HalfToFloat, nearest), floats].map(|x| self.emit_unary(Unary::FAbs, x));
        let grew = llvm.compare_floats(FloatPredicate::OGT, rounded, exact);
        llvm.binary(Opcode::Add, nearest, llvm.convert(Opcode::SExt, grew, llvm.int(32)))
    }

    /// Widens halves by way of the stack, or gives nothing where the plain conversion is better.
    ///
    /// On x86, the conversion from memory is over twice as fast as narrowing a register and converting that, and one
    /// shuffle and one store serve both halves of each word.
    pub(super) fn widen_on_stack(&self, words: &[Reg<'c>], high: bool) -> Option<Regs<'c>> {
        let Self { llvm, width, .. } = self;
        if self.target.architecture != Architecture::X86_64 || *width < 8 {
            return None;
        }
        let store = |&reg| {
            let halves = llvm.bitcast(reg, vector(llvm.int(16), 2 * width));
            let sorted = llvm.shuffle(halves, halves, (0..2 * width).map(|at| at % width * 2 + at / width));
            let slot = llvm.stack_slot(sorted.get_type());
            llvm.store(slot, sorted, true);
            slot
        };
        let widen = |&slot| {
            let ty = vector(llvm.context.f16_type().into(), *width);
            let halves = llvm.load(ty, llvm.offset_by(slot, if high { 2 * i64::from(*width) } else { 0 }), true);
            llvm.convert(Opcode::FPExt, halves, llvm.float())
        };
        let mut stored = self.stored_halves.borrow_mut();
        let slots = stored.entry((llvm.current(), words.into())).or_insert_with(|| words.iter().map(store).collect());
        Some(slots.iter().map(widen).collect())
    }
}
