//! Masks: vectors of bits where the CPU has registers for them, and of all-ones or zero words elsewhere.

use super::builder::{Reg, element_of, lanes_of};
use super::function::{Function, Regs};
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;
use smallvec::smallvec;

impl<'c> Function<'_, 'c> {
    /// The mask for a comparison's result. A scalar stays a bit.
    pub(super) fn mask_from(&self, bits: Reg<'c>) -> Reg<'c> {
        if lanes_of(bits) == 1 || self.target.has_mask_registers {
            return bits;
        }
        self.llvm.convert(Opcode::SExt, bits, self.llvm.int(32))
    }

    /// The bits that LLVM's `select` and masked accesses take.
    pub(super) fn bits_from(&self, mask: Reg<'c>) -> Reg<'c> {
        if element_of(mask.get_type()) == self.llvm.int(1) {
            return mask;
        }
        self.llvm.compare(IntPredicate::SLT, mask, self.llvm.constant_like(mask, 0))
    }

    /// A 64-bit integer with a bit for each lane.
    pub(super) fn pack_bits(&self, mask: &[Reg<'c>]) -> Reg<'c> {
        let llvm = &self.llvm;
        let bits: Regs = mask.iter().map(|&mask| self.bits_from(mask)).collect();
        // Mask registers join in one instruction; vectors of words would be packed first.
        let pieces = if self.target.has_mask_registers { smallvec![llvm.concat(&bits)] } else { bits };
        (0..).zip(pieces).fold(llvm.constant(llvm.int(64), 0), |all, (at, piece)| {
            let piece = llvm.convert(Opcode::ZExt, llvm.bitcast(piece, llvm.int(lanes_of(piece))), llvm.int(64));
            let placed = llvm.binary(Opcode::Shl, piece, llvm.constant_like(piece, at * u64::from(self.width)));
            llvm.binary(Opcode::Or, placed, all)
        })
    }
}
