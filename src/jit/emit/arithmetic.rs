//! Operations that touch no memory.

use super::{Backend, Emitter, Regs};
use crate::ir::{Access, Binary, Op, Type, Unary, Unit, Value};
use smallvec::smallvec;

/// How many operations deep an address is computed again in scalars, rather than taken out of a vector.
const SCALAR_DEPTH: u32 = 6;

impl<B: Backend> Emitter<'_, B> {
    pub(super) fn compute(&self, value: Value) -> Regs<B> {
        let backend = self.backend;
        let uniform = self.is_uniform(value);
        let get = |operand: Value| self.operand(operand, uniform);
        let is_same_in = |size: u32, operand: Value| self.unit.analysis.shape(operand).constant_run() >= size;
        match self.unit.routine[value].op {
            Op::Unary(Unary::LaneBits, a) => {
                smallvec![backend.unary(Unary::Narrow, backend.lane_bits(&self.vectors(a)))]
            }
            Op::Unary(Unary::CountLanes, a) => {
                let count = backend.unary(Unary::CountOnes, backend.lane_bits(&self.vectors(a)));
                smallvec![backend.unary(Unary::Narrow, count)]
            }
            Op::Any(a) | Op::Unary(Unary::AnyLane | Unary::OrLanes, a) if self.is_uniform(a) => get(a),
            Op::Unary(Unary::AnyLane, a) => smallvec![self.any(&self.vectors(a))],
            Op::Unary(Unary::OrLanes, a) => smallvec![self.or_lanes(a)],
            Op::Unary(Unary::HalfToFloat, a) if !uniform && let Some(floats) = self.widen_halves(a) => floats,
            Op::Unary(op, a) => get(a).into_iter().map(|a| backend.unary(op, a)).collect(),
            Op::Binary(op, a, b) => self.combine(op, &get(a), &get(b)),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(get);
                (0..a.len()).map(|at| backend.fma([a[at], b[at], c[at]])).collect()
            }
            Op::Select(condition, a, b) => self.blend(&get(condition), &get(a), &get(b)),
            Op::Quad(_, a) if is_same_in(4, a) => get(a),
            Op::Quad(order, a) => backend.permute(4, &get(a), |lane| order[lane as usize % 4].into()),
            Op::Shuffle(size, a, _) if is_same_in(size, a) => get(a),
            Op::Shuffle(size, a, source) => self.shuffle(size, &self.vectors(a), source),
            Op::Lane(lane, a) => smallvec![self.in_lane(a, lane)],
            Op::Any(a) => smallvec![self.any(&self.active_among(self.vectors(a)))],
            Op::Active => self.active(),
            ref other => unreachable!("{other:?} is not arithmetic"),
        }
    }

    pub(super) fn combine(&self, op: Binary, a: &[B::Reg], b: &[B::Reg]) -> Regs<B> {
        a.iter().zip(b).map(|(&a, &b)| self.backend.binary(op, a, b)).collect()
    }

    fn or_lanes(&self, words: Value) -> B::Reg {
        let backend = self.backend;
        let or = |a, b| backend.binary(Binary::Or, a, b);
        let mut all = self.vectors(words).into_iter().reduce(or).expect("a vector has a register");
        for distance in
            [1, 2].into_iter().filter(|&distance| distance >= self.unit.analysis.shape(words).constant_run())
        {
            all = or(all, backend.permute(4, &[all], |lane| (lane % 4) ^ distance)[0]);
        }
        let quads = (0..self.unit.width).step_by(4).map(|lane| backend.extract(Type::I32, all, lane));
        quads.reduce(or).expect("a register has a quad")
    }

    fn widen_halves(&self, operand: Value) -> Option<Regs<B>> {
        let routine = self.unit.routine;
        let (words, high) = match routine[operand].op {
            Op::Binary(Binary::Shr, words, by)
                if routine.constant(by) == Some(16) && self.outlast(&[words], operand) =>
            {
                (words, true)
            }
            // These were 16 bits wide a moment ago.
            Op::Load(Access { unit: Unit::Half, .. }) | Op::Unary(Unary::FloatToHalf, _) => return None,
            _ => (operand, false),
        };
        self.backend.widen_halves(&self.vectors(words), high)
    }

    fn shuffle(&self, size: u32, regs: &[B::Reg], source: Value) -> Regs<B> {
        match &self.unit.routine[source].op {
            Op::Const(source) => self.backend.permute(size, regs, |_| *source as u32 % size),
            Op::Lanes(sources) => self.backend.permute(size, regs, |lane| sources[lane as usize] % size),
            _ => {
                let in_group = |source| self.backend.with_constant(Binary::And, source, (size - 1).into());
                self.backend.shuffle(size, regs, &Regs::<B>::from_iter(self.vectors(source).into_iter().map(in_group)))
            }
        }
    }

    /// One lane of a value, as a scalar.
    pub(super) fn in_lane(&self, value: Value, lane: u32) -> B::Reg {
        self.recompute(value, lane, SCALAR_DEPTH)
    }

    fn recompute(&self, value: Value, lane: u32, depth: u32) -> B::Reg {
        use Binary::{Add, And, Mul, Or, Shl, Shr, Sub};
        let def = &self.unit.routine[value];
        let is_regular = depth > 0 && def.ty != Type::Bool && self.unit.analysis.shape(value).group >= 4;
        let inner = |operand| self.recompute(operand, lane, depth - 1);
        match def.op {
            _ if self.is_uniform(value) => self.scalar(value),
            Op::Binary(op @ (Add | Sub | Mul | Shl | Shr | And | Or), a, b)
                if is_regular && self.outlast(&[a, b], value) =>
            {
                self.backend.binary(op, inner(a), inner(b))
            }
            Op::Unary(op @ Unary::ZeroExtend, a) if is_regular && self.outlast(&[a], value) => {
                self.backend.unary(op, inner(a))
            }
            _ => self.pick_lane(def.ty, &self.natural(value), lane),
        }
    }

    pub(super) fn pick_lane(&self, ty: Type, regs: &[B::Reg], lane: u32) -> B::Reg {
        if !self.backend.type_of(regs[0]).is_vector {
            return regs[0];
        }
        self.backend.extract(ty, regs[(lane / self.unit.width) as usize], lane % self.unit.width)
    }
}
