//! The everyday functions of floats.

use super::{Float, Signed};
use crate::ir::I32;

/// Makes `pick`, which gives its second operand for a NaN, give whichever is a number, as GPUs do. The test costs
/// nothing where the second is known to be one.
fn of_numbers<'f>(a: Float<'f>, b: Float<'f>, pick: fn(Float<'f>, Float<'f>) -> Float<'f>) -> Float<'f> {
    let (first, second) = if b.word().as_constant().is_some() { (a, b) } else { (b, a) };
    second.is_nan().pick(first, pick(first, second))
}

/// Where the signs of zeros matter, gives the `merge` of the bits of equal numbers in place of the one `picked`.
fn order_zeros<'f>(
    [a, b]: [Float<'f>; 2],
    picked: Float<'f>,
    merge: fn(Signed<'f>, Signed<'f>) -> Signed<'f>,
) -> Float<'f> {
    if !a.orders_zeros() {
        return picked;
    }
    let merged = merge(Signed::of(a.word().bits()), Signed::of(b.word().bits()));
    a.eq(b).pick(a.with(merged.word().with_type(a.word().ty())), picked)
}

pub fn min<'f>(a: Float<'f>, b: Float<'f>) -> Float<'f> {
    order_zeros([a, b], of_numbers(a, b, Float::min), |a, b| a | b)
}

pub fn max<'f>(a: Float<'f>, b: Float<'f>) -> Float<'f> {
    order_zeros([a, b], of_numbers(a, b, Float::max), |a, b| a & b)
}

/// A bound that is NaN is no bound.
pub fn clamp<'f>(x: Float<'f>, low: Float<'f>, high: Float<'f>) -> Float<'f> {
    min(max(x, low), high)
}

/// As on GPUs, a constant zero times anything but another constant is zero. Axes and rotations are full of them.
fn has_zero(factors: [Float; 2]) -> bool {
    matches!(factors.map(Float::as_shortcut), [Some(0.0), None] | [None, Some(0.0)])
}

pub fn multiply<'f>(a: Float<'f>, b: Float<'f>) -> Float<'f> {
    if has_zero([a, b]) { a.constant(0.0) } else { a * b }
}

pub fn multiply_add<'f>(a: Float<'f>, b: Float<'f>, term: Float<'f>) -> Float<'f> {
    if has_zero([a, b]) { term } else { a.mul_add(b, term) }
}

/// A division by a constant takes two multiplications, by the two parts of its reciprocal. One would be too coarse:
/// `floor(49.0 / 49.0)` would be zero.
pub fn divide<'f>(x: Float<'f>, divisor: Float<'f>) -> Float<'f> {
    let Some(divisor) = divisor.as_shortcut().filter(|divisor| (1e-12..1e12).contains(&divisor.abs())) else {
        return x / divisor;
    };
    let reciprocal = f64::from(divisor).recip();
    // Rounded towards zero, so that both parts have one sign and an infinity stays one.
    let nearest = reciprocal as f32;
    let high = f64::from(f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest).abs() > reciprocal.abs())));
    let low = reciprocal - high;
    if low == 0.0 { x * high } else { x.mul_add(high, x * low) }
}

pub fn fract(x: Float) -> Float {
    x - x.floor()
}

/// The fraction with the sign of `x`, and zero for an infinity.
pub fn signed_fract(x: Float) -> Float {
    let fraction = x.abs().eq(f64::INFINITY).pick(x.constant(0.0), fract(x.abs()));
    let sign = Signed::of(x.word().bits()) & Signed::of(x.constant(-0.0).word().bits());
    x.with((Signed::of(fraction.word().bits()) | sign).word().with_type(x.word().ty()))
}

/// With the sign of the divisor. The product is rounded as the quotient was: fused, `mod(1, 0.1)` would be negative.
pub fn modulo<'f>(x: Float<'f>, divisor: Float<'f>) -> Float<'f> {
    x - divide(x, divisor).floor() * divisor
}

/// With the sign of `x`.
pub fn remainder<'f>(x: Float<'f>, divisor: Float<'f>) -> Float<'f> {
    x - divide(x, divisor).trunc() * divisor
}

pub fn sign(x: Float) -> Float {
    x.gt(0.0).pick(x.constant(1.0), x.lt(0.0).pick(x.constant(-1.0), x.constant(0.0)))
}

pub fn step<'f>(edge: Float<'f>, x: Float<'f>) -> Float<'f> {
    x.ge(edge).pick(x.constant(1.0), x.constant(0.0))
}

/// Exact at both ends, since shaders use it to select.
pub fn mix<'f>(from: Float<'f>, to: Float<'f>, share: Float<'f>) -> Float<'f> {
    match (from.as_shortcut(), to.as_shortcut()) {
        (Some(0.0), _) => share * to,
        (_, Some(0.0)) => share.mul_add(-from, from),
        (Some(start), Some(end)) if start + (end - start) == end => share.mul_add(to - from, from),
        _ => share.mul_add(to, share.mul_add(-from, from)),
    }
}

/// Reversed edges give the falling curve. The edges are nearly always uniform, so their reciprocal costs nothing.
pub fn smoothstep<'f>(low: Float<'f>, high: Float<'f>, x: Float<'f>) -> Float<'f> {
    let share = ((x - low) * (1.0 / (high - low))).max(0.0).min(1.0);
    share * share * share.mul_add(-2.0, 3.0)
}

pub fn inverse_sqrt(x: Float) -> Float {
    1.0 / x.sqrt()
}

fn exponent_bias(x: Float) -> i32 {
    if x.is_double() { 1023 } else { 127 }
}

pub fn ldexp<'f>(x: Float<'f>, exponent: Signed<'f>) -> Float<'f> {
    let bias = exponent_bias(x);
    let power = |exponent: I32<'f>| {
        let biased = Signed::of((exponent + bias).word()).resized(x.word().ty().bits());
        x.with((biased << i64::from(x.mantissa_bits())).word().with_type(x.word().ty()))
    };
    // Enough to take any float past either end of the range, which two powers cannot span.
    let reach = i64::from(bias) * 7 / 3;
    let exponent: I32 = exponent.resized(exponent.word().ty().bits()).max(-reach).min(reach).resized(32).word().typed();
    let third = (exponent * 85) >> 8;
    x * power(third) * power(third) * power(exponent - third - third)
}

/// A fraction from a half to one, and its exponent.
pub fn frexp(x: Float) -> (Float, Signed) {
    const BOOST: i64 = 60;
    let bias = i64::from(exponent_bias(x));
    let mantissa_bits = i64::from(x.mantissa_bits());
    let least_normal = if x.is_double() { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let is_tiny = x.abs().lt(least_normal);
    let bits = Signed::of(is_tiny.pick(x * (1u64 << BOOST) as f64, x).word().bits());
    let exponent_field = 2 * bias + 1;
    let offset = is_tiny.pick(bits.constant(bias - 1 + BOOST), bits.constant(bias - 1));
    let exponent = ((bits >> mantissa_bits) & exponent_field) - offset;
    let fraction = bits & !(exponent_field << mantissa_bits) | (bias - 1) << mantissa_bits;
    x.eq(0.0).pick((x, bits.constant(0)), (x.with(fraction.word().with_type(x.word().ty())), exponent))
}
