//! Conversions between kinds of number. All are correctly rounded, and defined for every input.

use super::{Float, Int, Unsigned};
use crate::ir::{F32, Unary, Word};

/// Rounds towards zero, and saturates. NaN gives the least.
pub fn to_integer<'f, const S: bool>(x: Float<'f>, bits: u32) -> Word<'f> {
    let power = |exponent: u32| (1u128 << exponent) as f64;
    let value_bits = bits - u32::from(S);
    let greatest = u64::MAX >> (64 - value_bits);
    let x = x.max(if S { -power(value_bits) } else { 0.0 });
    // A comparison with a limit that is no float takes the place of the clamp.
    let is_float = value_bits <= x.mantissa_bits() + 1;
    let is_over = x.ge(power(value_bits));
    let x = if is_float { x.min(greatest as f64) } else { x };
    let truncated =
        |x: Float<'f>| Unsigned::of(x.word().unary(if bits == 64 { Unary::FloatToLong } else { Unary::FloatToSigned }));
    let whole = if S || bits < 32 {
        truncated(x)
    } else {
        let is_high = x.ge(power(bits - 1));
        let low_bits = truncated(is_high.pick(x - power(bits - 1), x));
        low_bits | is_high.pick(low_bits.constant(1 << (bits - 1)), low_bits.constant(0))
    };
    if is_float { whole } else { is_over.pick(whole.constant(greatest as i64), whole) }.word()
}

pub fn to_float<const S: bool>(x: Int<'_, S>, bits: u32) -> Word<'_> {
    x.word().unary(match (S, bits) {
        (true, 64) => Unary::SignedToDouble,
        (false, 64) => Unary::UnsignedToDouble,
        (true, _) => Unary::SignedToFloat,
        (false, _) => Unary::UnsignedToFloat,
    })
}

/// A float of this many bits. For a half, it is a single that rounds to the right one.
pub fn resize_float(x: Float<'_>, bits: u32, toward_zero: bool) -> Word<'_> {
    let single: F32 = match (x.is_double(), bits) {
        (true, 64) => return x.word(),
        (false, 64) => return x.word().unary(Unary::FloatToDouble),
        (false, _) => x.word().typed(),
        (true, 32) if !toward_zero => x.word().unary(Unary::DoubleToFloat).typed(),
        (true, _) => {
            let nearest = x.unary(Unary::DoubleToFloat);
            let back = nearest.unary(Unary::FloatToDouble);
            let truncated = nearest.word().to_bits() - back.abs().gt(x.abs()).select(1u32, 0);
            // The lowest bit stands for all that were lost, so rounding again does no harm.
            let is_sticky = (back.lt(x) | back.gt(x)) & (bits == 16);
            (truncated | is_sticky.select(1u32, 0)).cast()
        }
    };
    if toward_zero && bits == 16 { single.to_half_toward_zero().half_to_f32() } else { single }.word()
}

/// The nearest half, or a zero where that would be a denormal.
pub fn quantize_to_half(x: F32) -> F32 {
    x.abs().lt(half::f16::MIN_POSITIVE.to_f32()).select(x * 0.0, x.round_to_half())
}

/// The same bits in fields of another size, lowest first. Both sizes are powers of two.
pub fn regroup_bits<'f>(fields: &[Unsigned<'f>], bits: u32) -> Vec<Unsigned<'f>> {
    let Some(from) = fields.first().map(|field| field.bits()) else { return Vec::new() };
    let to = i64::from(bits);
    if from >= to {
        let split = |&whole: &Unsigned<'f>| (0..from / to).map(move |at| (whole >> (at * to)).resized(bits));
        return fields.iter().flat_map(split).collect();
    }
    let join = |parts: &[Unsigned<'f>]| {
        (0..).zip(parts).map(|(at, part)| part.resized(bits) << (at * from)).reduce(|whole, part| whole | part)
    };
    fields.chunks((to / from) as usize).filter_map(join).collect()
}
