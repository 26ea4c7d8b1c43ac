//! Computes operations on constants, to the same bits as the generated code.

use super::{Binary, Def, Op, Type, Unary, Value};

/// The bits of `op`'s result, if its operands are constants.
pub fn constant(defs: &[Def], ty: Type, op: &Op) -> Option<u64> {
    let bits = |value: &Value| defs[value.index()].constant();
    let ty_of = |value: &Value| defs[value.index()].ty;
    let result = match op {
        Op::Unary(op, a) => unary(*op, ty_of(a), bits(a)?)?,
        Op::Binary(op, a, b) => binary(*op, ty_of(a), bits(a)?, bits(b)?)?,
        Op::Fma(a, b, c) => computed(float(bits(a)?).mul_add(float(bits(b)?), float(bits(c)?))),
        Op::Select(condition, a, b) => bits(if bits(condition)? != 0 { a } else { b })?,
        Op::Quad(_, a) | Op::Lane(_, a) => bits(a)?,
        _ => return None,
    };
    Some(result & ty.ones())
}

pub fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn computed(x: f32) -> u64 {
    (if x.is_nan() { f32::NAN } else { x }).to_bits().into()
}

fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I64 { bits as i64 } else { (bits as i32).into() }
}

pub fn unary(op: Unary, ty: Type, a: u64) -> Option<u64> {
    let (word, x) = (a as u32, float(a));
    Some(match op {
        Unary::Not => !a,
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => word.leading_zeros().into(),
        Unary::TrailingZeros => a.trailing_zeros().min(ty.ones().count_ones()).into(),
        Unary::ReverseBits => word.reverse_bits().into(),
        Unary::FNeg => a ^ 0x8000_0000,
        Unary::FAbs => a & 0x7FFF_FFFF,
        Unary::Sqrt => computed(x.sqrt()),
        Unary::Floor => computed(x.floor()),
        Unary::Ceil => computed(x.ceil()),
        Unary::Trunc => computed(x.trunc()),
        Unary::RoundEven => computed(x.round_ties_even()),
        Unary::Canonical
        | Unary::Computed
        | Unary::FloatToBits
        | Unary::BitsToFloat
        | Unary::ZeroExtend
        | Unary::Narrow => a,
        Unary::SignedToFloat => computed(signed(ty, a) as f32),
        Unary::UnsignedToFloat => computed(a as f32),
        Unary::FloatToSigned => x as i32 as u64,
        Unary::HalfToFloat => half::f16::from_bits(a as u16).to_f32().to_bits().into(),
        Unary::FloatToHalf => half::f16::from_f32(x).to_bits().into(),
        Unary::SignExtend => signed(ty, a) as u64,
        Unary::AnyLane => a,
        Unary::LaneBits | Unary::Origin => return None,
    })
}

pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (i, j, x, y) = (signed(ty, a), signed(ty, b), float(a), float(b));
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
