//! Moves values between the lanes of a group, which may span two registers.

use super::builder::{Reg, element_of};
use super::function::{Function, Regs};
use crate::jit::Architecture;
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;

impl<'c> Function<'_, 'c> {
    pub(super) fn permute_by(&self, size: u32, regs: &[Reg<'c>], sources: &[Reg<'c>]) -> Regs<'c> {
        let permuted = regs.iter().zip(sources).map(|(&reg, &source)| self.x86_permute(size, reg, source));
        permuted.collect::<Option<_>>().unwrap_or_else(|| self.select_among_lanes(size, regs, sources))
    }

    /// For sources that are known.
    pub(super) fn permute_known(&self, size: u32, regs: &[Reg<'c>], source: impl Fn(u32) -> u32) -> Regs<'c> {
        let width = self.width;
        let span = size.max(width);
        let register = |at: u32| {
            let first = at * width / span * span;
            let [low, high] = [first, first + span - 1].map(|lane| regs[(lane / width) as usize]);
            let picks = (at * width..(at + 1) * width).map(|lane| lane / size * size + source(lane) - first);
            self.llvm.shuffle(low, high, picks)
        };
        (0..regs.len() as u32).map(register).collect()
    }

    fn x86_permute(&self, size: u32, reg: Reg<'c>, sources: Reg<'c>) -> Option<Reg<'c>> {
        let llvm = &self.llvm;
        let is_word = [llvm.int(32), llvm.float()].contains(&element_of(reg.get_type()));
        let name = match (self.target.architecture, self.width) {
            (Architecture::X86_64, 8) if is_word => "llvm.x86.avx2.permd",
            (Architecture::X86_64, 16) if is_word => "llvm.x86.avx512.permvar.si.512",
            _ => return None,
        };
        let groups = llvm.words((0..self.width).map(|lane| lane / size * size));
        let permuted = llvm.call(name, &[], &[llvm.as_integer(reg), llvm.binary(Opcode::Or, sources, groups)])?;
        Some(llvm.bitcast(permuted, reg.get_type()))
    }

    fn select_among_lanes(&self, size: u32, regs: &[Reg<'c>], sources: &[Reg<'c>]) -> Regs<'c> {
        let llvm = &self.llvm;
        (1..size).fold(self.permute_known(size, regs, |_| 0), |found, lane| {
            let is_lane = |source| llvm.compare(IntPredicate::EQ, source, llvm.constant_like(source, lane.into()));
            let spread = self.permute_known(size, regs, |_| lane);
            (0..regs.len()).map(|at| llvm.select(is_lane(sources[at]), spread[at], found[at])).collect()
        })
    }
}
