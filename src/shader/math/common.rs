//! The everyday functions of floats.

use crate::ir::F32;

/// Makes `pick`, which gives its second operand for a NaN, give whichever is a number, as GPUs do. The test costs
/// nothing where the second is known to be one.
fn of_numbers<'f>(a: F32<'f>, b: F32<'f>, pick: fn(F32<'f>, F32<'f>) -> F32<'f>) -> F32<'f> {
    let (first, second) = if b.as_constant().is_some() { (a, b) } else { (b, a) };
    second.is_nan().select(first, pick(first, second))
}

pub fn min<'f>(a: F32<'f>, b: F32<'f>) -> F32<'f> {
    of_numbers(a, b, F32::min)
}

pub fn max<'f>(a: F32<'f>, b: F32<'f>) -> F32<'f> {
    of_numbers(a, b, F32::max)
}

/// As on GPUs, a constant zero times anything but another constant is zero. Axes and rotations are full of them.
fn has_zero(factors: [F32; 2]) -> bool {
    matches!(factors.map(F32::as_constant), [Some(0.0), None] | [None, Some(0.0)])
}

pub fn multiply<'f>(a: F32<'f>, b: F32<'f>) -> F32<'f> {
    if has_zero([a, b]) { a.builder().constant(0.0) } else { a * b }
}

pub fn multiply_add<'f>(a: F32<'f>, b: F32<'f>, term: F32<'f>) -> F32<'f> {
    if has_zero([a, b]) { term } else { a.mul_add(b, term) }
}

/// A division by a constant takes two multiplications, by the two parts of its reciprocal. One would be too coarse:
/// `floor(49.0 / 49.0)` would be zero.
pub fn divide<'f>(x: F32<'f>, divisor: F32<'f>) -> F32<'f> {
    let Some(divisor) = divisor.as_constant().filter(|divisor| (1e-12..1e12).contains(&divisor.abs())) else {
        return x / divisor;
    };
    let reciprocal = f64::from(divisor).recip();
    // Rounded towards zero, so that both parts have one sign and an infinity stays one.
    let nearest = reciprocal as f32;
    let high = f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest).abs() > reciprocal.abs()));
    let low = (reciprocal - f64::from(high)) as f32;
    if low == 0.0 { x * high } else { x.mul_add(high, x * low) }
}

pub fn fract(x: F32) -> F32 {
    x - x.floor()
}

/// With the sign of the divisor.
pub fn modulo<'f>(x: F32<'f>, divisor: F32<'f>) -> F32<'f> {
    divide(x, divisor).floor().mul_add(-divisor, x)
}

/// With the sign of `x`.
pub fn remainder<'f>(x: F32<'f>, divisor: F32<'f>) -> F32<'f> {
    divide(x, divisor).trunc().mul_add(-divisor, x)
}

pub fn sign(x: F32) -> F32 {
    x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, 0.0))
}

pub fn step<'f>(edge: F32<'f>, x: F32<'f>) -> F32<'f> {
    x.ge(edge).select(1.0, 0.0)
}

/// Exact at both ends, since shaders use it to select.
pub fn mix<'f>(from: F32<'f>, to: F32<'f>, share: F32<'f>) -> F32<'f> {
    match (from.as_constant(), to.as_constant()) {
        (Some(0.0), _) => share * to,
        (_, Some(0.0)) => share.mul_add(-from, from),
        (Some(start), Some(end)) if start + (end - start) == end => share.mul_add(end - start, from),
        _ => share.mul_add(to, share.mul_add(-from, from)),
    }
}

/// Reversed edges give the falling curve. The edges are nearly always uniform, so their reciprocal costs nothing.
pub fn smoothstep<'f>(low: F32<'f>, high: F32<'f>, x: F32<'f>) -> F32<'f> {
    let share = ((x - low) * (1.0 / (high - low))).clamp(0.0, 1.0);
    share * share * share.mul_add(-2.0, 3.0)
}

pub fn inverse_sqrt(x: F32) -> F32 {
    1.0 / x.sqrt()
}

/// The nearest `f16`.
pub fn round_to_half(x: F32) -> F32 {
    x.to_half().half_to_f32()
}
