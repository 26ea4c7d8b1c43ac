//! Powers, logarithms and hyperbolic functions. Results too small to be normal are zero.

use super::{polynomial, times_sign};
use crate::ir::F32;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// 2^x, for x from 0 to 1.
const EXP2: [f32; 6] = [1.0, 0.693_151_3, 0.240_164_6, 0.055_799_514, 0.009_017_481_5, 0.001_866_951_6];
/// log2(1 + x) / x, for 1 + x from √½ to √2. The shorter is enough for a power.
const LOG2: [f32; 8] =
    [1.442_694_8, -0.721_357_1, 0.480_938_88, -0.360_088_26, 0.286_716_9, -0.250_066_85, 0.236_838_12, -0.145_696_1];
const SHORT_LOG2: [f32; 7] =
    [1.442_699_7, -0.721_375_76, 0.480_467_05, -0.358_965_28, 0.297_245_17, -0.272_670_4, 0.170_651_91];

const MANTISSA_BITS: i32 = 23;
const MANTISSA: i32 = (1 << MANTISSA_BITS) - 1;
const BIAS: i32 = 127;

pub fn exp2(x: F32) -> F32 {
    let constant = |value: f32| x.builder().constant(value);
    // In this order a NaN passes through. At the two ends the scale is zero and infinity.
    let x = constant(128.0).min(constant(-127.0).max(x));
    let whole = x.floor();
    let biased = whole + ((1 << MANTISSA_BITS) + BIAS) as f32;
    polynomial(x - whole, &EXP2) * (biased.cast::<i32>() << MANTISSA_BITS).cast::<f32>()
}

pub fn exp(x: F32) -> F32 {
    exp2(x * LOG2_E)
}

/// The logarithm of a positive number. Zero gives -127, and infinity 128.
fn positive_log2<'f>(x: F32<'f>, coefficients: &[f32]) -> F32<'f> {
    let start = FRAC_1_SQRT_2.to_bits() as i32;
    let bits = x.cast::<i32>() - start;
    let rest = ((bits & MANTISSA) + start).cast::<f32>() - 1.0;
    polynomial(rest, coefficients).mul_add(rest, (bits >> MANTISSA_BITS).to_f32())
}

fn any_log2<'f>(x: F32<'f>, coefficients: &[f32]) -> F32<'f> {
    x.gt(0.0).select(positive_log2(x, coefficients), x.eq(0.0).select(f32::NEG_INFINITY, f32::NAN))
}

pub fn log2(x: F32) -> F32 {
    x.eq(f32::INFINITY).select(f32::INFINITY, any_log2(x, &LOG2))
}

pub fn log(x: F32) -> F32 {
    log2(x) * LN_2
}

/// NaN for a negative base, as on GPUs, unless the exponent is a constant whole number up to four.
pub fn pow<'f>(base: F32<'f>, exponent: F32<'f>) -> F32<'f> {
    const MOST_MULTIPLIED: f32 = 256.0;
    let Some(power) = exponent.as_constant() else {
        // The languages leave 0^0 open. Mesa's is zero, and Godot's fog volumes get their shapes from that.
        let of_zero = exponent.lt(0.0).select(f32::INFINITY, 0.0);
        let logarithm = base.ge(0.0).select(positive_log2(base, &SHORT_LOG2), f32::NAN);
        return base.eq(0.0).select(of_zero, exp2(logarithm * exponent));
    };
    let size = power.abs();
    if size > MOST_MULTIPLIED || (size * 2.0).fract() != 0.0 {
        return exp2(any_log2(base, &SHORT_LOG2) * exponent);
    }
    let whole = whole_power(base, size as u32);
    let result = match size.fract() == 0.0 {
        true if size > 4.0 => base.lt(0.0).select(f32::NAN, whole),
        true => whole,
        false => whole * base.sqrt(),
    };
    if power < 0.0 { 1.0 / result } else { result }
}

/// Also right for an infinite base, which [`pow`] takes for 2^128.
pub fn pow_of_any<'f>(base: F32<'f>, exponent: F32<'f>) -> F32<'f> {
    (base.eq(f32::INFINITY) & exponent.ne(0.0)).select(exp2(base * exponent), pow(base, exponent))
}

fn whole_power(base: F32, power: u32) -> F32 {
    match power {
        0 => base.builder().constant(1.0),
        1 => base,
        _ if power % 2 == 1 => whole_power(base, power - 1) * base,
        _ => whole_power(base * base, power / 2),
    }
}

pub fn sinh(x: F32) -> F32 {
    let grown = exp(x);
    grown.mul_add(0.5, -0.5 / grown)
}

pub fn cosh(x: F32) -> F32 {
    let grown = exp(x.abs());
    grown.mul_add(0.5, 0.5 / grown)
}

pub fn tanh(x: F32) -> F32 {
    1.0 - 2.0 / (exp2(x * (2.0 * LOG2_E)) + 1.0)
}

pub fn asinh(x: F32) -> F32 {
    times_sign(log(x.abs() + x.mul_add(x, 1.0).sqrt()), x)
}

pub fn acosh(x: F32) -> F32 {
    log(x + x.mul_add(x, -1.0).sqrt())
}

pub fn atanh(x: F32) -> F32 {
    log2((1.0 + x) / (1.0 - x)) * (0.5 * LN_2)
}
