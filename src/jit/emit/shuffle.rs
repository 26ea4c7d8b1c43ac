//! Moves values between the lanes of a group, which may span two registers.

use super::llvm::{Reg, element_of};
use super::{Emitter, Regs};
use crate::ir::{Op, Value};
use crate::jit::Architecture;
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;

impl<'c> Emitter<'_, 'c> {
    pub(super) fn shuffle(&self, size: u32, value: Value, source: Value) -> Regs<'c> {
        let regs = self.vectors(value);
        match &self.unit.routine[source].op {
            Op::Const(source) => self.permute(size, &regs, |_| *source as u32),
            Op::Lanes(sources) => self.permute(size, &regs, |lane| sources[lane as usize]),
            _ => {
                let llvm = &self.llvm;
                let in_group = |source| llvm.binary(Opcode::And, source, llvm.constant_like(source, (size - 1).into()));
                let sources: Regs = self.vectors(source).into_iter().map(in_group).collect();
                let permuted = regs.iter().zip(&sources).map(|(&reg, &source)| self.x86_permute(size, reg, source));
                permuted.collect::<Option<_>>().unwrap_or_else(|| self.select_among_lanes(size, &regs, &sources))
            }
        }
    }

    /// For sources that are known.
    fn permute(&self, size: u32, regs: &[Reg<'c>], source: impl Fn(u32) -> u32) -> Regs<'c> {
        let width = self.unit.width;
        let span = size.max(width);
        let register = |at: u32| {
            let first = at * width / span * span;
            let [low, high] = [first, first + span - 1].map(|lane| regs[(lane / width) as usize]);
            let picks = (at * width..(at + 1) * width).map(|lane| lane / size * size + source(lane) % size - first);
            self.llvm.shuffle(low, high, picks)
        };
        (0..regs.len() as u32).map(register).collect()
    }

    fn x86_permute(&self, size: u32, reg: Reg<'c>, sources: Reg<'c>) -> Option<Reg<'c>> {
        let llvm = &self.llvm;
        let is_word = [llvm.int(32), llvm.float()].contains(&element_of(reg.get_type()));
        let name = match (self.unit.target.architecture, self.unit.width) {
            (Architecture::X86_64, 8) if is_word => "llvm.x86.avx2.permd",
            (Architecture::X86_64, 16) if is_word => "llvm.x86.avx512.permvar.si.512",
            _ => return None,
        };
        let groups = llvm.words((0..self.unit.width).map(|lane| lane / size * size));
        let permuted = llvm.call(name, &[], &[llvm.as_integer(reg), llvm.binary(Opcode::Or, sources, groups)])?;
        Some(llvm.bitcast(permuted, reg.get_type()))
    }

    fn select_among_lanes(&self, size: u32, regs: &[Reg<'c>], sources: &[Reg<'c>]) -> Regs<'c> {
        let llvm = &self.llvm;
        (1..size).fold(self.permute(size, regs, |_| 0), |found, lane| {
            let is_lane = |&source| llvm.compare(IntPredicate::EQ, source, llvm.constant_like(source, lane.into()));
            self.blend(&sources.iter().map(is_lane).collect::<Regs>(), &self.permute(size, regs, |_| lane), &found)
        })
    }
}
