//! Atomics, which take effect in the active lanes alone, in the order of the lanes.
//!
//! A locked instruction takes its line from every other core, so there are as few of them as the results allow.

use super::{Backend, Emitter, RegType, Regs};
use crate::ir::{Access, Atomic, Binary, Sharing, Type, Unary, Value};

/// One lane's share of an atomic.
#[derive(Clone, Copy)]
struct Lane<Pointer, Reg> {
    pointer: Pointer,
    operand: Reg,
    comparand: Reg,
}

/// An atomic in all lanes.
struct Lanes<B: Backend> {
    /// An `I64` with a bit for each that acts.
    acting: B::Reg,
    /// The base, the offset, the operand and the comparand, each with an array of its lanes if they differ.
    values: [(Value, Option<B::Pointer>); 4],
    /// An array for what each lane finds.
    results: B::Pointer,
}

/// The others mostly leave a word as it is, and then its line may stay in every core's cache.
fn mostly_writes(op: Atomic) -> bool {
    matches!(op, Atomic::Add | Atomic::Sub | Atomic::FAdd | Atomic::Xor | Atomic::Exchange)
}

impl<B: Backend> Emitter<'_, B> {
    pub(super) fn atomic(&mut self, op: Atomic, access: &Access, operand: Value, comparand: Value) -> Regs<B> {
        let backend = self.backend;
        let ty = access.unit.ty();
        let acting = self.acting(self.within_limit(access)).unwrap_or_else(|| self.uniform_mask(true));
        let with_array = |value| (value, (!self.is_uniform(value)).then(|| self.spill(&self.vectors(value))));
        let lanes = Lanes {
            acting: backend.lane_bits(&acting),
            values: [access.base, access.offset, operand, comparand].map(with_array),
            results: self.spill(&self.spread(backend.constant(ty, 0))),
        };
        if access.sharing == Sharing::Owned {
            self.each_lane(&lanes, |lane| {
                let old = backend.load(RegType::scalar(ty), lane.pointer, false);
                backend.store(lane.pointer, self.updated(op, old, lane));
                Some(old)
            });
        } else if self.is_uniform(access.base) && self.is_uniform(access.offset) {
            self.all_at_once(op, ty, &lanes);
        } else {
            // Locked instructions wait for their lines one after the other, while prefetches overlap.
            self.each_lane(&lanes, |lane| {
                backend.prefetch(lane.pointer, mostly_writes(op));
                None
            });
            self.each_lane(&lanes, |lane| Some(self.locked(op, lane)));
        }
        let vector = RegType::vector(ty);
        let register = |at: u32| backend.offset_by(lanes.results, (at * vector.bytes(self.unit.width)).into());
        (0..self.unit.registers() as u32).map(|at| backend.load(vector, register(at), false)).collect()
    }

    fn spill(&self, regs: &[B::Reg]) -> B::Pointer {
        let ty = self.backend.type_of(regs[0]);
        let array = self.backend.stack_slot(ty, regs.len() as u32);
        for (at, &reg) in (0..).zip(regs) {
            self.backend.store(self.backend.offset_by(array, (at * ty.bytes(self.unit.width)).into()), reg);
        }
        array
    }

    /// Loops over the lanes that act. `visit` may give each one's result.
    fn each_lane(&self, lanes: &Lanes<B>, visit: impl FnOnce(Lane<B::Pointer, B::Reg>) -> Option<B::Reg>) {
        let backend = self.backend;
        let long = RegType::scalar(Type::I64);
        let pending = backend.variable(long);
        let [head, done] = ["atomic", "done"].map(|name| backend.block(name));
        backend.set(pending, lanes.acting);
        backend.jump(head);
        backend.enter(head);
        let bits = backend.get(pending, long);
        backend.guard(backend.with_constant(Binary::Ne, bits, 0), done);
        let lane = backend.unary(Unary::Narrow, backend.unary(Unary::TrailingZeros, bits));
        backend.set(pending, backend.binary(Binary::And, bits, backend.with_constant(Binary::Sub, bits, 1)));
        let element = |array, ty: RegType| {
            backend.offset(array, backend.with_constant(Binary::Mul, lane, ty.bytes(self.unit.width).into()))
        };
        let [base, offset, operand, comparand] = lanes.values.map(|(value, array)| {
            let ty = RegType::scalar(self.unit.routine[value].ty);
            array.map_or_else(|| self.scalar(value), |array| backend.load(ty, element(array, ty), false))
        });
        if let Some(old) = visit(Lane { pointer: backend.offset(backend.pointer(base), offset), operand, comparand }) {
            backend.store(element(lanes.results, backend.type_of(old)), old);
        }
        backend.jump(head);
        backend.enter(done);
    }

    /// All lanes use one word: they update a copy, which then replaces it.
    fn all_at_once(&self, op: Atomic, ty: Type, lanes: &Lanes<B>) {
        let backend = self.backend;
        let word = RegType::scalar(ty);
        let [(base, _), (offset, _), ..] = lanes.values;
        let pointer = backend.offset(backend.pointer(self.scalar(base)), self.scalar(offset));
        let copy = backend.variable(word);
        let done = backend.block("swapped");
        backend.guard(backend.with_constant(Binary::Ne, lanes.acting, 0), done);
        self.swap_until_undisturbed(pointer, word, done, |seen| {
            backend.set(copy, seen);
            self.each_lane(lanes, |lane| {
                let old = backend.get(copy, word);
                backend.set(copy, self.updated(op, old, lane));
                Some(old)
            });
            backend.get(copy, word)
        });
    }

    fn locked(&self, op: Atomic, lane: Lane<B::Pointer, B::Reg>) -> B::Reg {
        let backend = self.backend;
        backend.update(op, lane.pointer, lane.operand).unwrap_or_else(|| {
            let ty = backend.type_of(lane.operand);
            self.swap_until_undisturbed(lane.pointer, ty, backend.block("updated"), |seen| self.updated(op, seen, lane))
        })
    }

    /// Replaces a word by `change` of it, and starts over if another thread came between. Most updates change nothing,
    /// which a plain load shows. It goes on in `done`, and gives what the word held.
    fn swap_until_undisturbed(
        &self,
        pointer: B::Pointer,
        ty: RegType,
        done: B::Block,
        change: impl FnOnce(B::Reg) -> B::Reg,
    ) -> B::Reg {
        let backend = self.backend;
        let again = backend.block("again");
        backend.jump(again);
        backend.enter(again);
        let seen = backend.load(ty, pointer, true);
        let new = change(seen);
        backend.guard(backend.binary(Binary::Ne, new, seen), done);
        backend.guard(backend.binary(Binary::Eq, backend.swap_if(pointer, seen, new), seen), again);
        backend.jump(done);
        backend.enter(done);
        seen
    }

    fn updated(&self, op: Atomic, old: B::Reg, Lane { operand, comparand, .. }: Lane<B::Pointer, B::Reg>) -> B::Reg {
        let backend = self.backend;
        let plain = |op| backend.binary(op, old, operand);
        let floats = || [old, operand].map(|bits| backend.unary(Unary::BitsToFloat, bits));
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
            Atomic::CompareExchange => backend.select(backend.binary(Binary::Eq, old, comparand), operand, old),
            Atomic::FAdd => {
                let [x, y] = floats();
                backend.unary(Unary::FloatToBits, backend.unary(Unary::Canonical, backend.binary(Binary::FAdd, x, y)))
            }
            Atomic::FMin | Atomic::FMax => {
                let [x, y] = floats();
                let (beats, tied) = match op {
                    Atomic::FMin => (backend.binary(Binary::FLt, y, x), plain(Binary::Or)),
                    _ => (backend.binary(Binary::FLt, x, y), plain(Binary::And)),
                };
                let replaces = backend.binary(Binary::Or, beats, backend.binary(Binary::FNe, x, x));
                backend.select(backend.binary(Binary::FEq, x, y), tied, backend.select(replaces, operand, old))
            }
        }
    }
}
