//! Fences, and atomics, which take effect in the active lanes alone, in the order of the lanes.
//!
//! A locked instruction takes its line from every other core, so there are as few of them as the results allow.

use super::llvm::{Reg, built, element_bits};
use super::{Emitter, Regs};
use crate::ir::{Access, Atomic, Binary, Ordering, Sharing, Unary, Value};
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use inkwell::{AtomicOrdering, AtomicRMWBinOp, FloatPredicate, IntPredicate};

const RELAXED: AtomicOrdering = AtomicOrdering::Monotonic;

/// One lane's address, operand and comparand.
type Lane<'c> = (PointerValue<'c>, Reg<'c>, Reg<'c>);

impl<'c> Emitter<'_, 'c> {
    pub(super) fn fence(&self, ordering: Ordering) {
        let ordering = match ordering {
            Ordering::Acquire => AtomicOrdering::Acquire,
            Ordering::Release => AtomicOrdering::Release,
            Ordering::AcquireRelease => AtomicOrdering::AcquireRelease,
        };
        built(self.llvm.builder.build_fence(ordering, false, ""));
    }

    pub(super) fn atomic(&mut self, op: Atomic, access: &Access, operand: Value, comparand: Value) -> Regs<'c> {
        let acting = self.acting(self.within_limit(access)).unwrap_or_else(|| self.uniform_mask(true));
        let (llvm, lanes) = (&self.llvm, self.lane_bits(&acting));
        let results = self.spill(&[self.unit_type(access, self.unit.routine.lanes).const_zero()]);
        let values = [access.base, access.offset, operand, comparand];
        if access.sharing == Sharing::Owned {
            self.each_lane(lanes, values, results, |(pointer, operand, comparand)| {
                let old = llvm.load(operand.get_type(), pointer, false);
                llvm.store(pointer, self.updated(op, old, operand, comparand), false);
                old
            });
        } else if self.is_uniform(access.base) && self.is_uniform(access.offset) {
            self.all_at_once(op, lanes, values, results);
        } else {
            self.each_lane(lanes, values, results, |lane| self.locked(op, lane));
        }
        let ty = self.unit_type(access, self.unit.width);
        let bytes = i64::from(access.bytes() * self.unit.width);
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
        let bytes = values.map(|value| self.unit.routine[value].ty.bits() / 8);
        let [base, offset, operand, comparand] = std::array::from_fn(|at| match arrays[at] {
            Some(array) => llvm.load(llvm.int(8 * bytes[at]), element(array, bytes[at]), false),
            None => self.scalar(values[at]),
        });
        let old = update((self.pointer_from(base, offset), operand, comparand));
        llvm.store(element(results, bytes[2]), old, false);
        llvm.jump(head);
        llvm.enter(done);
    }

    /// All lanes use one word: they update a copy, which then replaces it unless another thread came between.
    fn all_at_once(&self, op: Atomic, lanes: Reg<'c>, values: [Value; 4], results: PointerValue<'c>) {
        let llvm = &self.llvm;
        let word = self.unit.scalar_type(self.unit.routine[values[2]].ty);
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
        let llvm = &self.llvm;
        let instruction = match op {
            Atomic::Add => Some(AtomicRMWBinOp::Add),
            Atomic::Sub => Some(AtomicRMWBinOp::Sub),
            Atomic::Xor => Some(AtomicRMWBinOp::Xor),
            Atomic::Exchange => Some(AtomicRMWBinOp::Xchg),
            _ => None,
        };
        if let Some(instruction) = instruction {
            return built(llvm.builder.build_atomicrmw(instruction, pointer, operand.into_int_value(), RELAXED)).into();
        }
        // The others mostly change nothing, which a plain load shows, or have no instruction.
        let [again, done] = ["again", "updated"].map(|name| llvm.block(name));
        llvm.jump(again);
        llvm.enter(again);
        let seen = llvm.load(operand.get_type(), pointer, true);
        let new = self.updated(op, seen, operand, comparand);
        llvm.guard(llvm.compare(IntPredicate::NE, new, seen), done);
        llvm.guard(llvm.compare(IntPredicate::EQ, self.swap_if(pointer, seen, new), seen), again);
        llvm.jump(done);
        llvm.enter(done);
        seen
    }

    /// Gives what the word held.
    fn swap_if(&self, pointer: PointerValue<'c>, expected: Reg<'c>, new: Reg<'c>) -> Reg<'c> {
        let pair = built(self.llvm.builder.build_cmpxchg(pointer, expected, new, RELAXED, RELAXED));
        built(self.llvm.builder.build_extract_value(pair, 0, ""))
    }

    fn updated(&self, op: Atomic, old: Reg<'c>, operand: Reg<'c>, comparand: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let plain = |op| self.binary(op, old, operand);
        match op {
            Atomic::Add => plain(Binary::Add),
            Atomic::Sub => plain(Binary::Sub),
            Atomic::And => plain(Binary::And),
            Atomic::Or => plain(Binary::Or),
            Atomic::Xor => plain(Binary::Xor),
            Atomic::SMin => plain(Binary::SMin),
            Atomic::SMax => plain(Binary::SMax),
            Atomic::UMin => plain(Binary::UMin),
            Atomic::UMax => plain(Binary::UMax),
            Atomic::Exchange => operand,
            Atomic::CompareExchange => llvm.select(llvm.compare(IntPredicate::EQ, old, comparand), operand, old),
            Atomic::FAdd => {
                let [old, operand] = [old, operand].map(|bits| self.bits_as_float(bits));
                llvm.as_integer(self.unary(Unary::Canonical, self.binary(Binary::FAdd, old, operand)))
            }
            Atomic::FMin | Atomic::FMax => {
                let [x, y] = [old, operand].map(|bits| self.bits_as_float(bits));
                let (beats, tied) = match op {
                    Atomic::FMin => (FloatPredicate::OLT, plain(Binary::Or)),
                    _ => (FloatPredicate::OGT, plain(Binary::And)),
                };
                let is_nan = llvm.compare_floats(FloatPredicate::UNO, x, x);
                let replaces = llvm.binary(Opcode::Or, llvm.compare_floats(beats, y, x), is_nan);
                llvm.select(llvm.compare_floats(FloatPredicate::OEQ, x, y), tied, llvm.select(replaces, operand, old))
            }
        }
    }

    fn bits_as_float(&self, bits: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        llvm.bitcast(bits, if element_bits(bits.get_type()) == 64 { llvm.double() } else { llvm.float() })
    }
}
