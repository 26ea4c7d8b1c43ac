//! Computes operations on constants, to the same bits as the generated code.

use super::{Binary, Def, Op, Type, Unary, Value};
use half::f16;

/// The bits of `op`'s result, if its operands are constants.
pub fn constant(defs: &[Def], ty: Type, op: &Op) -> Option<u64> {
    let bits = |value: &Value| defs[value.index()].constant();
    let ty_of = |value: &Value| defs[value.index()].ty;
    let result = match op {
        Op::Unary(op, a) => unary(*op, ty_of(a), bits(a)?)?,
        Op::Binary(op, a, b) => binary(*op, ty_of(a), bits(a)?, bits(b)?)?,
        Op::Fma(a, b, c) => fma(ty, [bits(a)?, bits(b)?, bits(c)?]),
        Op::Select(condition, a, b) => bits(if bits(condition)? != 0 { a } else { b })?,
        Op::Quad(_, a) | Op::Shuffle(_, a, _) | Op::Lane(_, a) => bits(a)?,
        _ => return None,
    };
    Some(result & ty.ones())
}

pub fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The value of either kind of float.
pub fn number(ty: Type, bits: u64) -> f64 {
    if ty == Type::F64 { f64::from_bits(bits) } else { float(bits).into() }
}

/// The bits of the nearest float. A double is so much wider than a float that rounding one operation to both in turn
/// gives what rounding it once does.
pub fn nearest(ty: Type, number: f64) -> u64 {
    match ty {
        _ if number.is_nan() => ty.nan(),
        Type::F64 => number.to_bits(),
        _ => (number as f32).to_bits().into(),
    }
}

fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I64 { bits as i64 } else { (bits as i32).into() }
}

pub fn fma(ty: Type, operands: [u64; 3]) -> u64 {
    if ty == Type::F64 {
        let [a, b, c] = operands.map(f64::from_bits);
        return nearest(ty, a.mul_add(b, c));
    }
    let [a, b, c] = operands.map(float);
    nearest(ty, a.mul_add(b, c).into())
}

fn half_toward_zero(x: f32) -> u16 {
    let nearest = f16::from_f32(x);
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > x.abs())
}

/// `ty` is the operand's. Bits above the result's size may be set.
pub fn unary(op: Unary, ty: Type, a: u64) -> Option<u64> {
    let x = number(ty, a);
    let unused_bits = 64 - ty.bits();
    let computed = |number| nearest(op.result(ty), number);
    Some(match op {
        Unary::Not => !a,
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => (a.leading_zeros() - unused_bits).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Unary::ReverseBits => a.reverse_bits() >> unused_bits,
        Unary::FNeg => computed(-x),
        Unary::FAbs => a & !ty.sign_bit(),
        Unary::Sqrt => computed(x.sqrt()),
        Unary::Floor => computed(x.floor()),
        Unary::Ceil => computed(x.ceil()),
        Unary::Trunc => computed(x.trunc()),
        Unary::RoundEven => computed(x.round_ties_even()),
        Unary::Computed | Unary::FloatToDouble | Unary::DoubleToFloat => computed(x),
        Unary::RoundToHalf => computed(f16::from_f32(float(a)).to_f64()),
        Unary::Canonical | Unary::FloatToBits | Unary::BitsToFloat | Unary::ZeroExtend | Unary::Narrow => a,
        Unary::SignedToFloat => computed((signed(ty, a) as f32).into()),
        Unary::UnsignedToFloat => computed((a as f32).into()),
        Unary::SignedToDouble => computed(signed(ty, a) as f64),
        Unary::UnsignedToDouble => computed(a as f64),
        Unary::FloatToSigned => x as i32 as u64,
        Unary::RoundToSigned => x.round_ties_even() as i32 as u64,
        Unary::FloatToLong => x as i64 as u64,
        Unary::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Unary::FloatToHalf => f16::from_f32(float(a)).to_bits().into(),
        Unary::FloatToHalfTowardZero => half_toward_zero(float(a)).into(),
        Unary::SignExtend => signed(ty, a) as u64,
        Unary::AnyLane | Unary::OrLanes => a,
        Unary::LaneBits | Unary::CountLanes | Unary::Origin => return None,
    })
}

pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let [i, j] = [a, b].map(|bits| signed(ty, bits));
    let [x, y] = [a, b].map(|bits| number(ty, bits));
    let computed = |number| nearest(ty, number);
    let half = |bits: u64, shift: u32| bits >> shift & 0xFFFF;
    let halves = |each: fn(u64, u64) -> u64| [0, 16].map(|at| (each(half(a, at), half(b, at)) & 0xFFFF) << at);
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::SDiv => i.checked_div(j)? as u64,
        Binary::UDiv => a.checked_div(b)?,
        Binary::SRem => i.checked_rem(j)? as u64,
        Binary::URem => a.checked_rem(b)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a.wrapping_shl(b as u32),
        Binary::Shr => a.wrapping_shr(b as u32),
        Binary::Sar => i.wrapping_shr(b as u32) as u64,
        Binary::SMin => i.min(j) as u64,
        Binary::SMax => i.max(j) as u64,
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::FAdd => computed(x + y),
        Binary::FSub => computed(x - y),
        Binary::FMul => computed(x * y),
        Binary::FDiv => computed(x / y),
        Binary::FMin => [b, a][usize::from(x < y)],
        Binary::FMax => [b, a][usize::from(x > y)],
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::SLt => (i < j).into(),
        Binary::SLe => (i <= j).into(),
        Binary::ULt => (a < b).into(),
        Binary::ULe => (a <= b).into(),
        Binary::FEq => (x == y).into(),
        Binary::FNe => (x != y).into(),
        Binary::FLt => (x < y).into(),
        Binary::FLe => (x <= y).into(),
        Binary::Dot16 => {
            [0, 16].iter().map(|&at| i64::from(half(a, at) as i16) * i64::from(half(b, at) as i16)).sum::<i64>() as u64
        }
        Binary::Sub16 => halves(u64::wrapping_sub).iter().sum(),
        Binary::SaturatingSub16 => halves(u64::saturating_sub).iter().sum(),
        Binary::Min16 => halves(u64::min).iter().sum(),
        Binary::MulHigh16 => halves(|a, b| (a * b) >> 16).iter().sum(),
        Binary::Bytes(picks) => {
            let bytes = (a | b << 32).to_le_bytes();
            u32::from_le_bytes(picks.map(|pick| bytes.get(usize::from(pick)).copied().unwrap_or(0))).into()
        }
    })
}
