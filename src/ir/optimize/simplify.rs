//! Algebra on single operations, and the bounds of integers that it rests on.
//!
//! Every rule is exact, to the sign of a zero: what is a constant can depend on the number of lanes.

use super::Optimizer;
use crate::ir::evaluate::{self, float};
use crate::ir::{Access, Binary, Op, Type, Unary, Unit, Value, ZERO_BYTE};

impl Optimizer<'_> {
    pub(super) fn op(&self, value: Value) -> &Op {
        &self.defs[value.index()].op
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.defs[value.index()].ty
    }

    pub(super) fn max(&self, value: Value) -> u64 {
        self.facts[value.index()].max
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.defs[value.index()].constant()
    }

    /// Whether a float is this constant, to the sign of a zero.
    fn is_number(&self, value: Value, number: f64) -> bool {
        self.bits(value) == Some(evaluate::nearest(self.ty(value), number))
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.define(op.result(self.ty(a)), Op::Binary(op, a, b))
    }

    fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    /// Gives a value that replaces `op`, or else brings `op` to its usual form.
    pub(super) fn simplify(&mut self, ty: Type, op: &mut Op) -> Option<Value> {
        use Binary::{FAdd, FMul};
        if op.is_float_arithmetic() {
            op.visit_operands(|operand| {
                if let Op::Unary(Unary::Canonical | Unary::Computed, inner) = self.op(*operand) {
                    *operand = *inner;
                }
            });
        }
        if let Some(lanes) = self.per_lane(op) {
            return Some(self.define(ty, Op::Lanes(lanes.into())));
        }
        match op {
            Op::Lanes(lanes) if lanes.iter().all(|&x| x == lanes[0]) => Some(self.constant(ty, lanes[0].into())),
            Op::Unary(op, a) => self.simplify_unary(op, *a),
            Op::Binary(op, a, b) => {
                if op.commutes() && (self.bits(*a).is_some(), *a) > (self.bits(*b).is_some(), *b) {
                    std::mem::swap(a, b);
                }
                self.simplify_binary(*op, *a, *b).or_else(|| self.decide(*op, *a, *b))
            }
            Op::Fma(a, b, c) if self.is_number(*a, 1.0) => Some(self.binary(FAdd, *b, *c)),
            Op::Fma(a, b, c) if self.is_number(*b, 1.0) => Some(self.binary(FAdd, *a, *c)),
            Op::Fma(a, b, c) if self.is_number(*c, -0.0) => Some(self.binary(FMul, *a, *b)),
            Op::Select(condition, a, b) => self.simplify_select(*condition, *a, *b),
            Op::Any(a) if self.bits(*a).is_some() => Some(*a),
            Op::Load(access) => {
                self.drop_needless_limit(access);
                None
            }
            _ => None,
        }
    }

    /// Computes integer arithmetic on per-lane constants.
    fn per_lane(&self, op: &Op) -> Option<Vec<u32>> {
        let Op::Binary(op, a, b) = *op else { return None };
        if ![a, b].iter().all(|&operand| self.op(operand).is_fixed()) {
            return None;
        }
        let in_lane = |value, lane| match self.op(value) {
            Op::Lanes(lanes) => Some(u64::from(lanes[lane])),
            _ => self.bits(value),
        };
        let compute = |lane| Some(evaluate::binary(op, Type::I32, in_lane(a, lane)?, in_lane(b, lane)?)? as u32);
        (op.result(self.ty(a)) == Type::I32).then(|| (0..self.old.lanes as usize).map(compute).collect())?
    }

    fn simplify_unary(&mut self, op: &mut Unary, a: Value) -> Option<Value> {
        use Unary::*;
        if *op == UnsignedToFloat && self.max(a) < 1 << 31 {
            *op = SignedToFloat;
        }
        match (*op, self.op(a).clone()) {
            (Not, Op::Unary(Not, x))
            | (FloatToBits, Op::Unary(BitsToFloat, x))
            | (BitsToFloat, Op::Unary(FloatToBits, x))
            | (Narrow, Op::Unary(SignExtend | ZeroExtend, x)) => Some(x),
            (FNeg, Op::Unary(FNeg, x)) => Some(self.computed(x)),
            (Computed, _) if !self.may_be_nan(a) => Some(a),
            (Computed, inner) if inner.is_float_arithmetic() => Some(a),
            // The low half of a sum keeps the shape that it would have had in 32 bits.
            (Narrow, Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), x, y)) if self.holds_widened(a, 3) => {
                let [x, y] = [x, y].map(|long| self.define(Type::I32, Op::Unary(Narrow, long)));
                Some(self.binary(op, x, y))
            }
            (Narrow, Op::Binary(Binary::Shl, x, count)) if self.max(count) < 32 && self.holds_widened(x, 2) => {
                let [x, count] = [x, count].map(|long| self.define(Type::I32, Op::Unary(Narrow, long)));
                Some(self.binary(Binary::Shl, x, count))
            }
            (FloatToSigned, Op::Unary(RoundEven, x)) if self.ty(x) == Type::F32 => {
                Some(self.define(Type::I32, Op::Unary(RoundToSigned, x)))
            }
            (RoundToHalf, Op::Unary(RoundToHalf | HalfToFloat, _)) => Some(self.computed(a)),
            (FloatToHalf, Op::Unary(Canonical, rounded)) => {
                let Op::Unary(RoundToHalf, x) = *self.op(rounded) else { return None };
                let computed = self.computed(x);
                let canonical = self.define(Type::F32, Op::Unary(Canonical, computed));
                (canonical != a).then(|| self.define(Type::I32, Op::Unary(FloatToHalf, canonical)))
            }
            (Canonical, Op::Unary(Canonical, _))
            | (FAbs, Op::Unary(FAbs, _))
            | (Floor | Ceil | Trunc | RoundEven, Op::Unary(Floor | Ceil | Trunc | RoundEven | SignedToFloat, _)) => {
                Some(a)
            }
            (Not, Op::Binary(compare, x, y)) if self.ty(a) == Type::Bool => match compare {
                Binary::Eq => Some(self.binary(Binary::Ne, x, y)),
                Binary::Ne => Some(self.binary(Binary::Eq, x, y)),
                Binary::SLt => Some(self.binary(Binary::SLe, y, x)),
                Binary::SLe => Some(self.binary(Binary::SLt, y, x)),
                Binary::ULt => Some(self.binary(Binary::ULe, y, x)),
                Binary::ULe => Some(self.binary(Binary::ULt, y, x)),
                _ => None,
            },
            _ => None,
        }
    }

    fn simplify_binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(a);
        if a == b {
            return match op {
                And | Or | SMin | SMax | UMin | UMax | FMin | FMax => Some(a),
                Sub | Xor | Ne | SLt | ULt => Some(self.constant(op.result(ty), 0)),
                Eq | SLe | ULe => Some(self.constant(Type::Bool, 1)),
                _ => None,
            };
        }
        let max = self.max(a);
        let sign = ty.sign_bit();
        let Some(c) = self.bits(b) else {
            let exceeds = self.bits(a).is_some_and(|c| c > self.max(b));
            return (exceeds && matches!(op, ULt | ULe)).then(|| self.constant(Type::Bool, 0));
        };
        let truth = |this: &mut Self, holds: bool| this.constant(Type::Bool, holds.into());
        Some(match (op, c) {
            (Add | Or | Xor | Shl | Shr | Sar | UMax, 0) | (Mul | SDiv | UDiv, 1) => a,
            (FMul | FDiv, _) if self.is_number(b, 1.0) => self.computed(a),
            (FAdd | FSub, _) if c == if op == FAdd { sign } else { 0 } => self.computed(a),
            (FAdd | FSub, _) if c & !sign == 0 && !self.may_be_negative_zero(a) => self.computed(a),
            (Mul | And | UMin, 0) => b,
            (Or, _) if c == ty.ones() => b,
            (Xor, _) if c == ty.ones() => self.define(ty, Op::Unary(Unary::Not, a)),
            (And, _) if max <= c && c.wrapping_add(1) & c == 0 => a,
            (And, _) if (!c & ty.ones()).checked_shr(self.trailing_zeros(a)).unwrap_or(0) == 0 => a,
            (UMin, _) if max <= c => a,
            (SMin, _) if max <= c && c < sign => a,
            (SMax, 0) if max < sign => a,
            (Shr, _) if max >> (c & 63) == 0 => self.constant(ty, 0),
            (ULt, _) if max < c => truth(self, true),
            (ULe, _) if max <= c => truth(self, true),
            (Eq | Ne, _) if max < c => truth(self, op == Ne),
            (SDiv | SRem, _) if max < sign && c < sign => self.binary(if op == SDiv { UDiv } else { URem }, a, b),
            // A kernel's row and column in a flat workgroup then keep their shapes.
            (Shr | And, _) => {
                let (rest, lanes) = self.split_lanes(a, 3)?;
                let is_apart = self.max(lanes).checked_shr(self.trailing_zeros(rest)).unwrap_or(0) == 0;
                let [rest, lanes] = is_apart.then(|| [rest, lanes].map(|part| self.binary(op, part, b)))?;
                self.binary(Add, rest, lanes)
            }
            // Shaders turn offsets into indices of words or vectors, which would hide their shapes.
            (Shl, _) => match *self.op(a) {
                Op::Binary(Shr, x, count) if c < ty.bits().into() => {
                    let count = self.bits(count).filter(|&count| count <= c)?;
                    let kept = self.with_constant(And, x, u64::MAX << count);
                    self.with_constant(Shl, kept, c - count)
                }
                Op::Binary(Add, x, term) => {
                    let term = self.bits(term)?.checked_shl(c as u32)?;
                    let shifted = self.binary(Shl, x, b);
                    self.with_constant(Add, shifted, term)
                }
                _ => return None,
            },
            (Sub, _) => self.with_constant(Add, a, c.wrapping_neg()),
            (Mul, _) if c.is_power_of_two() => self.with_constant(Shl, a, c.ilog2().into()),
            (UDiv, _) if c.is_power_of_two() => self.with_constant(Shr, a, c.ilog2().into()),
            (URem, _) if c.is_power_of_two() => self.with_constant(And, a, c - 1),
            (FDiv, _)
                if ty == Type::F32 && c & 0x7F_FFFF == 0 && float(c).is_normal() && float(c).recip().is_normal() =>
            {
                self.with_constant(FMul, a, float(c).recip().to_bits().into())
            }
            (Add, _) => {
                let Op::Binary(Add, x, inner) = *self.op(a) else { return None };
                self.with_constant(Add, x, self.bits(inner)?.wrapping_add(c))
            }
            // Hashes of neighbouring cells then share one multiplication.
            (Mul, _) => {
                let (rest, term) = self.split_constant(a, 3)?;
                let product = self.binary(Mul, rest, b);
                self.with_constant(Add, product, term.wrapping_mul(c))
            }
            _ => return None,
        })
    }

    /// Whether a 32-bit value was widened to make `long`, at most `depth` operations back.
    fn holds_widened(&self, long: Value, depth: u32) -> bool {
        match *self.op(long) {
            Op::Unary(Unary::ZeroExtend | Unary::SignExtend, _) => true,
            Op::Binary(_, a, b) if depth > 0 => [a, b].iter().any(|&part| self.holds_widened(part, depth - 1)),
            _ => false,
        }
    }

    /// What arithmetic that changes no number makes of `value`.
    fn computed(&mut self, value: Value) -> Value {
        self.define(self.ty(value), Op::Unary(Unary::Computed, value))
    }

    /// Takes a per-lane constant out of a sum that is at most `depth` additions deep.
    fn split_lanes(&mut self, sum: Value, depth: u32) -> Option<(Value, Value)> {
        let (Op::Binary(Binary::Add, a, b), Some(depth)) = (self.op(sum).clone(), depth.checked_sub(1)) else {
            return None;
        };
        [(a, b), (b, a)].into_iter().find_map(|(other, term)| {
            if matches!(self.op(term), Op::Lanes(_)) {
                return Some((other, term));
            }
            let (rest, lanes) = self.split_lanes(term, depth)?;
            Some((self.binary(Binary::Add, other, rest), lanes))
        })
    }

    /// Takes a constant term out of a sum that is at most `depth` additions deep.
    fn split_constant(&mut self, sum: Value, depth: u32) -> Option<(Value, u64)> {
        let Op::Binary(Binary::Add, a, b) = *self.op(sum) else { return None };
        if let Some(term) = self.bits(b) {
            return Some((a, term));
        }
        let depth = depth.checked_sub(1)?;
        let [left, right] = [a, b].map(|part| self.split_constant(part, depth));
        left.or(right)?;
        let ((a, first), (b, second)) = (left.unwrap_or((a, 0)), right.unwrap_or((b, 0)));
        Some((self.binary(Binary::Add, a, b), first.wrapping_add(second)))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(holds) = self.bits(condition) {
            return Some(if holds != 0 { a } else { b });
        }
        if let Op::Unary(Unary::Not, opposite) = *self.op(condition) {
            return Some(self.define(self.ty(a), Op::Select(opposite, b, a)));
        }
        if a == b {
            return Some(a);
        }
        if self.ty(a) != Type::Bool {
            return None;
        }
        let opposite = self.define(Type::Bool, Op::Unary(Unary::Not, condition));
        // Each side knows what the condition was.
        let known = |side: Value, holds: bool| {
            let implied = [condition, opposite].contains(&side).then_some(u64::from(holds == (side == condition)));
            self.bits(side).or(implied)
        };
        match (known(a, true), known(b, false)) {
            (Some(1), _) => Some(self.binary(Binary::Or, condition, b)),
            (Some(_), _) => Some(self.binary(Binary::And, opposite, b)),
            (_, Some(1)) => Some(self.binary(Binary::Or, opposite, a)),
            (_, Some(_)) => Some(self.binary(Binary::And, condition, a)),
            _ => None,
        }
    }

    pub(super) fn drop_needless_limit(&self, access: &mut Access) {
        let greatest = self.max(access.offset);
        access.limit.take_if(|limit| self.bits(*limit).is_some_and(|limit| greatest < limit));
    }

    fn trailing_zeros(&self, value: Value) -> u32 {
        self.facts[value.index()].trailing_zeros
    }

    /// How many of the lowest bits of the result of `op` are surely zero.
    pub(super) fn known_zeros(&self, op: &Op) -> u32 {
        let (op, a, b) = match *op {
            Op::Binary(op, a, b) => (op, a, b),
            Op::Const(bits) => return bits.trailing_zeros(),
            Op::Lanes(ref lanes) => return lanes.iter().fold(0, |all, lane| all | lane).trailing_zeros(),
            _ => return 0,
        };
        let (x, y) = (self.trailing_zeros(a), self.trailing_zeros(b));
        match (op, self.bits(b)) {
            (Binary::Add | Binary::Sub | Binary::Or, _) => x.min(y),
            (Binary::And, _) => x.max(y),
            (Binary::Mul, _) => (x + y).min(u64::BITS),
            (Binary::Shl, Some(count)) => (x + (count & 63) as u32).min(u64::BITS),
            (Binary::Shr, Some(count)) => x.saturating_sub(count as u32),
            _ => 0,
        }
    }

    /// A bound on the result of `op`, taken as unsigned.
    pub(super) fn greatest(&self, ty: Type, op: &Op) -> u64 {
        let any = ty.ones();
        let bound = match *op {
            Op::Const(bits) => Some(bits),
            Op::Lanes(ref lanes) => lanes.iter().max().map(|&max| max.into()),
            Op::Load(Access { unit: unit @ (Unit::Byte | Unit::Half), .. }) => Some((1 << (8 * unit as u32)) - 1),
            Op::Select(_, a, b) => Some(self.max(a).max(self.max(b))),
            Op::Quad(_, a) | Op::Shuffle(_, a, _) | Op::Lane(_, a) => Some(self.max(a)),
            Op::Unary(Unary::ZeroExtend | Unary::Narrow, a) => Some(self.max(a)),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, _) => {
                Some(any.count_ones().into())
            }
            Op::Unary(Unary::FloatToSigned, a) => self.greatest_whole(a, f32::trunc),
            Op::Unary(Unary::RoundToSigned, a) => self.greatest_whole(a, f32::round_ties_even),
            Op::Unary(Unary::FloatToHalf | Unary::FloatToHalfTowardZero, _) => Some(0xFFFF),
            Op::Unary(Unary::LaneBits, _) => Some(u64::MAX >> (64 - self.old.lanes)),
            Op::Binary(op, a, b) => {
                let (x, y, constant) = (self.max(a), self.max(b), self.bits(b));
                match op {
                    Binary::Add => x.checked_add(y),
                    Binary::Mul => x.checked_mul(y),
                    Binary::Shl => 1u64.checked_shl(y.min(64) as u32).and_then(|factor| x.checked_mul(factor)),
                    Binary::Shr => Some(x >> (constant.unwrap_or(0) & 63)),
                    Binary::UDiv => x.checked_div(constant.unwrap_or(1)),
                    Binary::URem => Some(x.min(y.saturating_sub(1))),
                    Binary::And | Binary::UMin => Some(x.min(y)),
                    Binary::UMax | Binary::SMin | Binary::SMax => Some(x.max(y)),
                    Binary::Or | Binary::Xor => Some(u64::MAX.checked_shr((x | y).leading_zeros()).unwrap_or(0)),
                    Binary::Bytes(picks) => {
                        Some(u32::from_le_bytes(picks.map(|pick| if pick == ZERO_BYTE { 0 } else { 0xFF })).into())
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        bound.filter(|&bound| bound <= any).unwrap_or(any)
    }
}
