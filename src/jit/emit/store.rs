//! Stores, which take effect in the active lanes alone, in the order of the lanes.

use super::llvm::{Reg, vector};
use super::{Emitter, Regs};
use crate::ir::{Access, Sharing, Value};
use inkwell::values::{BasicValue, InstructionOpcode as Opcode, PointerValue};

impl<'c> Emitter<'_, 'c> {
    pub(super) fn store(&mut self, access: &Access, values: &[Value]) {
        let within = self.within_limit(access);
        let same_address = self.same_address_run(access) > self.unit.routine.lanes;
        let uniform = same_address && values.iter().all(|&value| self.is_uniform(value));
        let narrow = |reg| self.llvm.convert(Opcode::Trunc, reg, self.unit_type(access, 1));
        let words: Vec<Regs> =
            values.iter().map(|&value| self.operand(value, uniform).into_iter().map(narrow).collect()).collect();
        if uniform {
            let pointer = self.pointers(access, u32::MAX, None)[0];
            let pointer = within.map_or(pointer, |within| self.or_nowhere(within[0], pointer, self.nowhere()));
            for (at, word) in (0..).zip(words) {
                self.llvm.store(self.llvm.offset_by(pointer, 4 * at), word[0], access.sharing == Sharing::Volatile);
            }
            return;
        }
        let mask = if access.sharing == Sharing::Spare && within.is_none() { None } else { self.acting(within) };
        match self.consecutive_group(access) {
            Some(group) => self.store_consecutive(access, group, &words, mask),
            None => self.scatter(access, &words, mask),
        }
    }

    /// The lanes that are active and within the limit, or `None` if all are.
    pub(super) fn acting(&self, within: Option<Regs<'c>>) -> Option<Regs<'c>> {
        let spread = |within: Regs<'c>| match within[0] {
            Reg::IntValue(_) => smallvec::smallvec![self.broadcast(within[0]); self.unit.registers()],
            _ => within,
        };
        within.map(|within| self.active_among(spread(within))).or_else(|| self.mask.clone())
    }

    /// Room for a store that must not happen: choosing an address is cheaper than a branch.
    fn nowhere(&self) -> PointerValue<'c> {
        self.llvm.stack_slot(vector(self.llvm.int(32), 4))
    }

    fn or_nowhere(&self, wanted: Reg<'c>, pointer: PointerValue<'c>, nowhere: PointerValue<'c>) -> PointerValue<'c> {
        self.llvm.select(wanted, pointer.into(), nowhere.into()).into_pointer_value()
    }

    fn store_consecutive(&self, access: &Access, group: u32, words: &[Regs<'c>], mask: Option<Regs<'c>>) {
        let (llvm, width) = (&self.llvm, self.unit.width);
        // Masked stores are slow on some CPUs with AVX2, and missing from others. LLVM makes scalar stores of those with
        // a constant mask of one lane, and its search for some to merge takes minutes among hundreds.
        let rewrites = |mask: Reg<'c>| {
            let can_mask = self.unit.target.has_mask_registers && mask.as_instruction_value().is_some();
            access.sharing == Sharing::Owned && access.limit.is_none() && !can_mask
        };
        let count = u32::from(access.count);
        let pieces = (0..self.unit.routine.lanes)
            .step_by(group as usize)
            .flat_map(|first| (0..count).map(move |at| (first, at)));
        for (first, at) in pieces {
            // Memory takes each lane's words together.
            let in_memory = |words: &[&Regs<'c>]| {
                let slice = |word: &&Regs<'c>| llvm.slice(word[(first / width) as usize], first % width, group);
                let all = llvm.concat(&words.iter().map(slice).collect::<Regs>());
                let picks = (at * group..(at + 1) * group).map(|unit| unit % words.len() as u32 * group + unit / count);
                if count == 1 { all } else { llvm.shuffle(all, all, picks) }
            };
            let pointer = llvm.offset_by(self.group_pointer(access, first), (at * group * 4).into());
            let new = in_memory(&words.iter().collect::<Vec<_>>());
            match mask.as_ref().map(|mask| self.bits_from(in_memory(&[mask]))) {
                None => llvm.store(pointer, new, false),
                Some(mask) if rewrites(mask) => {
                    llvm.store(pointer, llvm.select(mask, new, llvm.load(new.get_type(), pointer, false)), false);
                }
                Some(mask) => {
                    let masked =
                        || _ = self.masked("llvm.masked.store", new.get_type(), &[new, pointer.into()], &[mask]);
                    self.whole_if_possible(access, mask, || llvm.store(pointer, new, false), masked);
                }
            }
        }
    }

    fn scatter(&mut self, access: &Access, words: &[Regs<'c>], mask: Option<Regs<'c>>) {
        let pointers = self.lane_pointers(access);
        let (llvm, width) = (&self.llvm, self.unit.width as usize);
        let masked = mask.map(|mask| (self.lane_bits(&mask), self.nowhere()));
        for (register, pointers) in pointers.chunks(width).enumerate() {
            let regs: Regs = words.iter().map(|word| word[register]).collect();
            let rows = (regs.len() > 1).then(|| self.transpose([0, 1, 2, 3].map(|at| regs[at % regs.len()])));
            for (lane, &pointer) in pointers.iter().enumerate() {
                let pointer = masked.map_or(pointer, |(bits, nowhere)| {
                    let bit = llvm.binary(Opcode::And, bits, llvm.constant_like(bits, 1 << (register * width + lane)));
                    self.or_nowhere(llvm.is_nonzero(bit), pointer, nowhere)
                });
                let value = match rows {
                    Some(rows) => llvm.slice(rows[lane % 4], lane as u32 & !3, access.count.into()),
                    None => llvm.extract(regs[0], lane as u32),
                };
                llvm.store(pointer, value, false);
            }
        }
    }

    /// The address of each lane, whether or not it is within the limit.
    fn lane_pointers(&mut self, access: &Access) -> Vec<PointerValue<'c>> {
        // Offsets that wrap within a group are outside the memory at first and inside it later, so each stands alone.
        let may_wrap = access.may_stray() && self.unit.analysis.shape(access.offset).stride != 0;
        let everywhere = may_wrap.then(|| self.uniform_mask(true));
        self.pointers(access, 1, everywhere.as_ref())
    }
}
