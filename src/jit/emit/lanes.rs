//! Loops over single lanes, for what has no vector instruction and is too rare or too slow to be worth unrolling.

use super::{Backend, Emitter, RegType};
use crate::ir::{Binary, Type, Unary, Value};

/// Some lanes of some values.
pub struct Lanes<B: Backend> {
    /// An `I64` with a bit for each lane that acts.
    pub acting: B::Reg,
    /// Each value, with an array of its lanes if they differ.
    values: Vec<(Value, Option<B::Pointer>)>,
}

impl<B: Backend> Emitter<'_, B> {
    pub(super) fn lanes(&self, mask: &[B::Reg], values: impl IntoIterator<Item = Value>) -> Lanes<B> {
        let with_array = |value| (value, (!self.is_uniform(value)).then(|| self.spill(&self.vectors(value))));
        Lanes { acting: self.backend.lane_bits(mask), values: values.into_iter().map(with_array).collect() }
    }

    /// An array that holds each lane.
    pub(super) fn spill(&self, regs: &[B::Reg]) -> B::Pointer {
        let ty = self.backend.type_of(regs[0]);
        let array = self.backend.stack_slot(ty, regs.len() as u32);
        for (at, &reg) in (0..).zip(regs) {
            self.backend.store(self.backend.offset_by(array, (at * ty.bytes(self.unit.width)).into()), reg);
        }
        array
    }

    /// Where such an array has a lane.
    pub(super) fn element(&self, array: B::Pointer, ty: Type, lane: B::Reg) -> B::Pointer {
        let bytes = RegType::scalar(ty).bytes(self.unit.width);
        self.backend.offset(array, self.backend.with_constant(Binary::Mul, lane, bytes.into()))
    }

    /// Loops over the lanes that act, in their order. `visit` gets each one's number and values.
    pub(super) fn each_lane(&self, lanes: &Lanes<B>, visit: impl FnOnce(B::Reg, &[B::Reg])) {
        let backend = self.backend;
        let long = RegType::scalar(Type::I64);
        let pending = backend.variable(long);
        let [head, done] = ["lane", "done"].map(|name| backend.block(name));
        backend.set(pending, lanes.acting);
        backend.jump(head);
        backend.enter(head);
        let bits = backend.get(pending, long);
        backend.guard(backend.with_constant(Binary::Ne, bits, 0), done);
        let lane = backend.unary(Unary::Narrow, backend.unary(Unary::TrailingZeros, bits));
        backend.set(pending, backend.binary(Binary::And, bits, backend.with_constant(Binary::Sub, bits, 1)));
        let in_lane = |&(value, array): &(Value, Option<B::Pointer>)| {
            let ty = self.unit.routine[value].ty;
            let load = |array| backend.load(RegType::scalar(ty), self.element(array, ty, lane), false);
            array.map_or_else(|| self.scalar(value), load)
        };
        visit(lane, &Vec::from_iter(lanes.values.iter().map(in_lane)));
        backend.jump(head);
        backend.enter(done);
    }
}
