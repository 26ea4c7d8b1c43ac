//! Atomics, which take effect in the active lanes alone, in the order of the lanes.
//!
//! A locked instruction takes its line from every other core, so there are as few of them as the results allow.

use super::lanes::Lanes;
use super::{Backend, Emitter, RegType, Regs};
use crate::ir::{Access, Atomic, Binary, Sharing, Unary, Value};

/// One lane's share of an atomic.
#[derive(Clone, Copy)]
struct Lane<Pointer, Reg> {
    pointer: Pointer,
    operand: Reg,
    comparand: Reg,
}

/// An atomic in all lanes.
struct Update<B: Backend> {
    /// Of the base, the offset, the operand and the comparand.
    lanes: Lanes<B>,
    /// An array for what each lane finds.
    results: B::Pointer,
}

/// The others mostly leave a word as it is, which takes no lock.
fn mostly_writes(op: Atomic) -> bool {
    matches!(op, Atomic::Add | Atomic::Sub | Atomic::FAdd | Atomic::Xor | Atomic::Exchange)
}

impl<B: Backend> Emitter<'_, B> {
    pub(super) fn atomic(&mut self, op: Atomic, access: &Access, operand: Value, comparand: Value) -> Regs<B> {
        let backend = self.backend;
        let ty = access.unit.ty();
        let acting = self.acting(self.within_limit(access)).unwrap_or_else(|| self.uniform_mask(true));
        let update = Update {
            lanes: self.lanes(&acting, [access.base, access.offset, operand, comparand]),
            results: self.spill(&self.spread(backend.constant(ty, 0))),
        };
        if access.sharing == Sharing::Owned {
            self.update_each(&update, |lane| {
                let old = backend.load(RegType::scalar(ty), lane.pointer, false);
                backend.store(lane.pointer, self.updated(op, old, lane));
                old
            });
        } else if self.is_uniform(access.base) && self.is_uniform(access.offset) {
            self.all_at_once(op, access, &update);
        } else {
            // Locked instructions wait for their lines one after the other, while prefetches overlap.
            if mostly_writes(op) {
                self.each_lane(&update.lanes, |_, values| backend.prefetch(self.share(values).pointer, true));
            }
            self.update_each(&update, |lane| self.locked(op, lane));
        }
        let vector = RegType::vector(ty);
        let register = |at: u32| backend.offset_by(update.results, (at * vector.bytes(self.unit.width)).into());
        (0..self.unit.registers() as u32).map(|at| backend.load(vector, register(at), false)).collect()
    }

    fn share(&self, values: &[B::Reg]) -> Lane<B::Pointer, B::Reg> {
        let &[base, offset, operand, comparand] = values else { unreachable!("an update has these values") };
        Lane { pointer: self.backend.offset(self.backend.pointer(base), offset), operand, comparand }
    }

    /// `apply` gives each lane's result.
    fn update_each(&self, update: &Update<B>, apply: impl FnOnce(Lane<B::Pointer, B::Reg>) -> B::Reg) {
        self.each_lane(&update.lanes, |lane, values| {
            let old = apply(self.share(values));
            self.backend.store(self.element(update.results, self.backend.type_of(old).ty, lane), old);
        });
    }

    /// All lanes use one word: they update a copy, which then replaces it.
    fn all_at_once(&self, op: Atomic, access: &Access, update: &Update<B>) {
        let backend = self.backend;
        let word = RegType::scalar(access.unit.ty());
        let pointer = backend.offset(backend.pointer(self.scalar(access.base)), self.scalar(access.offset));
        let copy = backend.variable(word);
        let done = backend.block("swapped");
        backend.guard(backend.with_constant(Binary::Ne, update.lanes.acting, 0), done);
        self.swap_until_undisturbed(pointer, word, done, |seen| {
            backend.set(copy, seen);
            self.update_each(update, |lane| {
                let old = backend.get(copy, word);
                backend.set(copy, self.updated(op, old, lane));
                old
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
