//! Masks: vectors of bits where the CPU has registers for them, and of all-ones or zero words elsewhere.

use super::llvm::{Reg, element_of, lanes_of};
use super::{Emitter, Regs};
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;
use smallvec::smallvec;

impl<'c> Emitter<'_, 'c> {
    /// The mask for a comparison's result. A scalar stays a bit.
    pub(super) fn mask_from(&self, bits: Reg<'c>) -> Reg<'c> {
        if lanes_of(bits) == 1 || self.unit.target.has_mask_registers {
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

    pub(super) fn uniform_mask(&self, holds: bool) -> Regs<'c> {
        smallvec![self.broadcast(self.llvm.constant(self.llvm.int(1), holds.into())); self.unit.registers()]
    }

    pub(super) fn active(&self) -> Regs<'c> {
        self.mask.clone().unwrap_or_else(|| self.uniform_mask(true))
    }

    pub(super) fn combine(&self, op: Opcode, a: &[Reg<'c>], b: &[Reg<'c>]) -> Regs<'c> {
        a.iter().zip(b).map(|(&a, &b)| self.llvm.binary(op, a, b)).collect()
    }

    /// The active lanes among `lanes`.
    pub(super) fn active_among(&self, lanes: Regs<'c>) -> Regs<'c> {
        self.mask.as_ref().map_or(lanes.clone(), |mask| self.combine(Opcode::And, mask, &lanes))
    }

    pub(super) fn blend(&self, mask: &[Reg<'c>], a: &[Reg<'c>], b: &[Reg<'c>]) -> Regs<'c> {
        mask.iter().zip(a).zip(b).map(|((&mask, &a), &b)| self.llvm.select(self.bits_from(mask), a, b)).collect()
    }

    pub(super) fn any(&self, mask: &[Reg<'c>]) -> Reg<'c> {
        let either = mask[1..].iter().fold(mask[0], |either, &more| self.llvm.binary(Opcode::Or, either, more));
        self.llvm.is_nonzero(self.llvm.bitcast(self.bits_from(either), self.llvm.int(self.unit.width)))
    }

    /// A 64-bit integer with a bit for each lane.
    pub(super) fn lane_bits(&self, mask: &[Reg<'c>]) -> Reg<'c> {
        let (llvm, width) = (&self.llvm, self.unit.width);
        let bits: Regs = mask.iter().map(|&mask| self.bits_from(mask)).collect();
        // Mask registers join in one instruction; vectors of words would be packed first.
        let pieces = if self.unit.target.has_mask_registers { smallvec![llvm.concat(&bits)] } else { bits };
        (0..).zip(pieces).fold(llvm.constant(llvm.int(64), 0), |all, (at, piece)| {
            let piece = llvm.convert(Opcode::ZExt, llvm.bitcast(piece, llvm.int(lanes_of(piece))), llvm.int(64));
            let placed = llvm.binary(Opcode::Shl, piece, llvm.constant_like(piece, at * u64::from(width)));
            llvm.binary(Opcode::Or, placed, all)
        })
    }
}
