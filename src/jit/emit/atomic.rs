//! Atomics, which take effect in the active lanes alone, in the order of the lanes.
//!
//! A locked instruction takes its line from every other core, so there are as few of them as the results allow.

use super::llvm::{Reg, built, vector};
use super::{Emitter, Regs};
use crate::ir::{Access, Atomic, Binary, Sharing, Value};
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use inkwell::{AtomicOrdering, AtomicRMWBinOp, IntPredicate};

const RELAXED: AtomicOrdering = AtomicOrdering::Monotonic;

/// One lane's address, operand and comparand.
type Lane<'c> = (PointerValue<'c>, Reg<'c>, Reg<'c>);

impl<'c> Emitter<'_, 'c> {
    pub(super) fn atomic(&mut self, op: Atomic, access: &Access, operand: Value, comparand: Value) -> Regs<'c> {
        let acting = self.acting(self.within_limit(access)).unwrap_or_else(|| self.uniform_mask(true));
        let (llvm, lanes) = (&self.llvm, self.lane_bits(&acting));
        let results = self.spill(&[vector(llvm.int(32), self.unit.routine.lanes).const_zero()]);
        let values = [access.base, access.offset, operand, comparand];
        if access.sharing == Sharing::Owned {
            self.each_lane(lanes, values, results, |(pointer, operand, comparand)| {
                let old = llvm.load(llvm.int(32), pointer, false);
                llvm.store(pointer, self.updated(op, old, operand, comparand), false);
                old
            });
        } else if self.is_uniform(access.base) && self.is_uniform(access.offset) {
            self.all_at_once(op, lanes, values, results);
        } else {
            self.each_lane(lanes, values, results, |lane| self.locked(op, lane));
        }
        let (ty, bytes) = (vector(llvm.int(32), self.unit.width), i64::from(4 * self.unit.width));
        (0..self.unit.registers() as i64).map(|at| llvm.load(ty, llvm.offset_by(results, at * bytes), false)).collect()
    }

    fn spill(&self, regs: &[Reg<'c>]) -> PointerValue<'c> {
        let all = self.llvm.concat(regs);
        let array = self.llvm.stack_slot(all.get_type());
        self.llvm.store(array, all, false);
        array
    }

    fn pointer_from(&self, base: Reg<'c>, offset: Reg<'c>) -> PointerValue<'c> {
        self.llvm.offset(self.llvm.pointer(base), self.llvm.convert(Opcode::ZExt, offset, self.llvm.int(64)))
    }

    /// Loops over the set bits of `lanes`, and puts what `update` gives in `results`.
    fn each_lane(
        &self,
        lanes: Reg<'c>,
        values: [Value; 4],
        results: PointerValue<'c>,
        update: impl FnOnce(Lane<'c>) -> Reg<'c>,
    ) {
        let llvm = &self.llvm;
        let arrays = values.map(|value| (!self.is_uniform(value)).then(|| self.spill(&self.vectors(value))));
        let (pending, head, done) = (llvm.variable(), llvm.block("atomic"), llvm.block("done"));
        llvm.set(pending, lanes);
        llvm.jump(head);
        llvm.enter(head);
        let bits = llvm.get(pending, lanes.get_type());
        llvm.guard(llvm.is_nonzero(bits), done);
        let lane = llvm.intrinsic("llvm.cttz", &[bits, llvm.constant(llvm.int(1), 1)]);
        llvm.set(pending, llvm.binary(Opcode::And, bits, llvm.binary(Opcode::Sub, bits, llvm.constant_like(bits, 1))));
        let element = |array, bytes: u32| {
            llvm.offset(array, llvm.binary(Opcode::Mul, lane, llvm.constant_like(lane, bytes.into())))
        };
        let fetch = |at: usize, bytes| match arrays[at] {
            Some(array) => llvm.load(llvm.int(8 * bytes), element(array, bytes), false),
            None => self.scalar(values[at]),
        };
        let old = update((self.pointer_from(fetch(0, 8), fetch(1, 4)), fetch(2, 4), fetch(3, 4)));
        llvm.store(element(results, 4), old, false);
        llvm.jump(head);
        llvm.enter(done);
    }

    /// All lanes use one word: they update a copy, which then replaces it unless another thread came between.
    fn all_at_once(&self, op: Atomic, lanes: Reg<'c>, values: [Value; 4], results: PointerValue<'c>) {
        let (llvm, word) = (&self.llvm, self.llvm.int(32));
        let pointer = self.pointer_from(self.scalar(values[0]), self.scalar(values[1]));
        let (copy, again, done) = (llvm.variable(), llvm.block("again"), llvm.block("swapped"));
        llvm.guard(llvm.is_nonzero(lanes), done);
        llvm.jump(again);
        llvm.enter(again);
        let seen = llvm.load(word, pointer, true);
        llvm.set(copy, seen);
        self.each_lane(lanes, values, results, |(_, operand, comparand)| {
            let old = llvm.get(copy, word);
            llvm.set(copy, self.updated(op, old, operand, comparand));
            old
        });
        let new = llvm.get(copy, word);
        llvm.guard(llvm.compare(IntPredicate::NE, new, seen), done);
        llvm.guard(llvm.compare(IntPredicate::EQ, self.swap_if(pointer, seen, new), seen), again);
        llvm.jump(done);
        llvm.enter(done);
    }

    fn locked(&self, op: Atomic, (pointer, operand, comparand): Lane<'c>) -> Reg<'c> {
        let (llvm, word) = (&self.llvm, self.llvm.int(32));
        let apply = || match Self::instructions(op) {
            _ if op == Atomic::CompareExchange => self.swap_if(pointer, comparand, operand),
            (locked, _) => {
                built(llvm.builder.build_atomicrmw(locked, pointer, operand.into_int_value(), RELAXED)).into()
            }
        };
        if matches!(op, Atomic::Add | Atomic::Sub | Atomic::Xor | Atomic::Exchange) {
            return apply();
        }
        // The others mostly change nothing, which a plain load shows.
        let (old, seen, done) = (llvm.variable(), llvm.load(word, pointer, true), llvm.block("updated"));
        llvm.set(old, seen);
        llvm.guard(llvm.compare(IntPredicate::NE, self.updated(op, seen, operand, comparand), seen), done);
        llvm.set(old, apply());
        llvm.jump(done);
        llvm.enter(done);
        llvm.get(old, word)
    }

    /// Gives what the word held.
    fn swap_if(&self, pointer: PointerValue<'c>, expected: Reg<'c>, new: Reg<'c>) -> Reg<'c> {
        let pair = built(self.llvm.builder.build_cmpxchg(pointer, expected, new, RELAXED, RELAXED));
        built(self.llvm.builder.build_extract_value(pair, 0, ""))
    }

    fn updated(&self, op: Atomic, old: Reg<'c>, operand: Reg<'c>, comparand: Reg<'c>) -> Reg<'c> {
        match Self::instructions(op) {
            (_, Some(plain)) => self.binary(plain, old, operand),
            _ if op == Atomic::Exchange => operand,
            _ => self.llvm.select(self.llvm.compare(IntPredicate::EQ, old, comparand), operand, old),
        }
    }

    fn instructions(op: Atomic) -> (AtomicRMWBinOp, Option<Binary>) {
        match op {
            Atomic::Add => (AtomicRMWBinOp::Add, Some(Binary::Add)),
            Atomic::Sub => (AtomicRMWBinOp::Sub, Some(Binary::Sub)),
            Atomic::And => (AtomicRMWBinOp::And, Some(Binary::And)),
            Atomic::Or => (AtomicRMWBinOp::Or, Some(Binary::Or)),
            Atomic::Xor => (AtomicRMWBinOp::Xor, Some(Binary::Xor)),
            Atomic::SMin => (AtomicRMWBinOp::Min, Some(Binary::SMin)),
            Atomic::SMax => (AtomicRMWBinOp::Max, Some(Binary::SMax)),
            Atomic::UMin => (AtomicRMWBinOp::UMin, Some(Binary::UMin)),
            Atomic::UMax => (AtomicRMWBinOp::UMax, Some(Binary::UMax)),
            Atomic::Exchange | Atomic::CompareExchange => (AtomicRMWBinOp::Xchg, None),
        }
    }
}
