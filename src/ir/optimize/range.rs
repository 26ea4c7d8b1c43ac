//! Bounds on floats, which show that a clamp or a test changes nothing.
//!
//! Rounding keeps order, so an operation on the bounds of its operands bounds its result.

use super::Optimizer;
use crate::ir::evaluate::float;
use crate::ir::{Binary, Op, Type, Unary, Value};

/// A float lies between the bounds, or else is NaN.
#[derive(Clone, Copy)]
pub struct Range {
    low: f32,
    high: f32,
    may_be_nan: bool,
}

impl Range {
    pub const ANY: Range = Range { low: f32::NEG_INFINITY, high: f32::INFINITY, may_be_nan: true };

    /// The least range that holds `results`.
    fn of(results: &[f32], may_be_nan: bool) -> Range {
        let bound = |pick: fn(f32, f32) -> f32| results.iter().copied().fold(results[0], pick);
        let range = Range { low: bound(f32::min), high: bound(f32::max), may_be_nan };
        if results.iter().any(|result| result.is_nan()) { Range::ANY } else { range }
    }

    pub fn may_be_nan(self) -> bool {
        self.may_be_nan
    }

    pub fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    fn is_finite(self) -> bool {
        !self.may_be_nan && self.low.is_finite() && self.high.is_finite()
    }

    fn map(self, rising: fn(f32) -> f32) -> Range {
        Range::of(&[rising(self.low), rising(self.high)], self.may_be_nan)
    }

    fn abs(self) -> Range {
        Range::of(&[self.low.max(-self.high).max(0.0), self.high.max(-self.low)], self.may_be_nan)
    }

    /// For a sum or product, which can make a NaN only from an infinity.
    fn corners(self, other: Range, op: impl Fn(f32, f32) -> f32) -> Range {
        let corners = [self.low, self.high].map(|a| [op(a, other.low), op(a, other.high)]);
        Range::of(corners.as_flattened(), !self.is_finite() || !other.is_finite())
    }

    fn union(self, other: Range) -> Range {
        Range::of(&[self.low, self.high, other.low, other.high], self.may_be_nan || other.may_be_nan)
    }
}

impl Optimizer<'_> {
    fn range(&self, value: Value) -> Range {
        self.facts[value.index()].range
    }

    pub(super) fn may_be_nan(&self, value: Value) -> bool {
        self.range(value).may_be_nan
    }

    pub(super) fn may_be_negative_zero(&self, value: Value) -> bool {
        self.facts[value.index()].may_be_negative_zero
    }

    /// Bounds cannot tell, since the two zeros are equal.
    pub(super) fn may_give_negative_zero(&self, op: &Op) -> bool {
        use Unary::{Canonical, Computed, FAbs, Floor, SignedToFloat, Sqrt, UnsignedToFloat};
        let may = |value| self.may_be_negative_zero(value);
        let is_signed = |value| may(value) || self.range(value).low < 0.0;
        let in_product = |a, b| a != b && (is_signed(a) || is_signed(b));
        match *op {
            Op::Const(bits) => float(bits).is_sign_negative(),
            Op::Unary(FAbs | SignedToFloat | UnsignedToFloat, _) => false,
            Op::Binary(Binary::FSub, a, b) if *self.op(b) == Op::Unary(Floor, a) => false,
            Op::Unary(Canonical | Computed | Floor | Sqrt, a) | Op::Binary(Binary::FSub, a, _) => may(a),
            Op::Unary(Unary::Ceil | Unary::Trunc | Unary::RoundEven, a) => is_signed(a),
            Op::Binary(Binary::FAdd, a, b) => may(a) && may(b),
            Op::Binary(Binary::FMul, a, b) => in_product(a, b),
            // A sum that is only rounded to zero keeps its sign.
            Op::Fma(a, b, c) => in_product(a, b) || self.range(c).low < 0.0,
            Op::Binary(Binary::FMax, a, b) => may(b) || (may(a) && self.range(b).low < 0.0),
            Op::Binary(Binary::FMin, a, b) | Op::Select(_, a, b) => may(a) || may(b),
            _ => true,
        }
    }

    /// Bounds on the result of `op`.
    pub(super) fn bounds(&self, ty: Type, op: &Op) -> Range {
        match *op {
            _ if ty != Type::F32 => Range::ANY,
            Op::Const(bits) => Range::of(&[float(bits)], false),
            Op::Select(_, a, b) => self.range(a).union(self.range(b)),
            Op::Unary(op, a) => self.unary_bounds(op, a),
            Op::Binary(op, a, b) => self.binary_bounds(op, a, b),
            Op::Fma(a, b, c) => {
                let term = self.range(c);
                let [low, high] = [term.low, term.high].map(|term| self.product(a, b, |a, b| a.mul_add(b, term)));
                Range::of(&[low.low, high.high], low.may_be_nan || !term.is_finite())
            }
            _ => Range::ANY,
        }
    }

    fn product(&self, a: Value, b: Value, op: impl Fn(f32, f32) -> f32) -> Range {
        let (x, y) = (self.range(a), self.range(b));
        if a != b {
            return x.corners(y, op);
        }
        let size = x.abs();
        Range::of(&[op(size.low, size.low), op(size.high, size.high)], x.may_be_nan)
    }

    fn unary_bounds(&self, op: Unary, a: Value) -> Range {
        let x = self.range(a);
        match op {
            Unary::FNeg => x.map(|x| -x),
            Unary::FAbs => x.abs(),
            Unary::Floor => x.map(f32::floor),
            Unary::Ceil => x.map(f32::ceil),
            Unary::Trunc => x.map(f32::trunc),
            Unary::RoundEven => x.map(f32::round_ties_even),
            Unary::Canonical | Unary::Computed => x,
            Unary::Sqrt => Range::of(&[x.low.max(0.0).sqrt(), x.high.sqrt()], x.may_be_nan || x.low < 0.0),
            Unary::SignedToFloat if self.max(a) < 1 << 31 => Range::of(&[0.0, self.max(a) as f32], false),
            Unary::SignedToFloat | Unary::UnsignedToFloat => Range::of(&[i64::MIN as f32, u64::MAX as f32], false),
            _ => Range::ANY,
        }
    }

    fn binary_bounds(&self, op: Binary, a: Value, b: Value) -> Range {
        let (x, y) = (self.range(a), self.range(b));
        // Both give `b` where `a` is NaN.
        let picked = |pick: fn(f32, f32) -> f32| {
            let range = Range::of(&[pick(x.low, y.low), pick(x.high, y.high)], y.may_be_nan);
            if x.may_be_nan { range.union(y) } else { range }
        };
        match op {
            Binary::FAdd => x.corners(y, |a, b| a + b),
            Binary::FSub if *self.op(b) == Op::Unary(Unary::Floor, a) => Range::of(&[0.0, 1.0], !x.is_finite()),
            Binary::FSub => x.corners(y, |a, b| a - b),
            Binary::FMul => self.product(a, b, |a, b| a * b),
            Binary::FMin => picked(f32::min),
            Binary::FMax => picked(f32::max),
            _ => Range::ANY,
        }
    }

    /// A bound on a float that is rounded to a whole number, if that is surely an `i32` and not negative.
    pub(super) fn greatest_whole(&self, value: Value, round: fn(f32) -> f32) -> Option<u64> {
        let Range { low, high, may_be_nan } = self.range(value).map(round);
        (!may_be_nan && low >= 0.0 && high < i32::MAX as f32).then_some(high as u64)
    }

    /// The result of a minimum, maximum or comparison, if the bounds decide it.
    pub(super) fn decide(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        let are_numbers = !x.may_be_nan && !y.may_be_nan;
        // On a tie, both choices give `b`.
        let ties_alike = are_numbers
            && !(x.holds_zero() && y.holds_zero() && [a, b].iter().any(|&it| self.may_be_negative_zero(it)));
        let holds = match op {
            Binary::FMin if x.low >= y.high => return Some(b),
            Binary::FMax if x.high <= y.low => return Some(b),
            Binary::FMin if ties_alike && x.high <= y.low => return Some(a),
            Binary::FMax if ties_alike && x.low >= y.high => return Some(a),
            Binary::FNe if a == b && are_numbers => false,
            Binary::FLt if x.low >= y.high => false,
            Binary::FLe if x.low > y.high => false,
            Binary::FEq if x.low > y.high || x.high < y.low => false,
            Binary::FLt if are_numbers && x.high < y.low => true,
            Binary::FLe if are_numbers && x.high <= y.low => true,
            _ => return None,
        };
        Some(self.constant(Type::Bool, holds.into()))
    }
}
