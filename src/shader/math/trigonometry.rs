//! Circular functions and their inverses.

use super::{polynomial, times_sign};
use crate::ir::{F32, U32};
use std::f32::consts::{FRAC_PI_2, PI};

/// 1 / 2π as a sum.
const TURNS_PER_RADIAN: [f32; 2] = [0.159_154_94, 6.420_638e-9];
/// sin(2πt) / t and cos(2πt), in t², for |t| ≤ 1/4. Both are exact at the ends, and within ±1 up to 1/2.
const SINE: [f32; 5] = [6.283_185_5, -41.341_724, 81.605, -76.633_29, 40.112_663];
const COSINE: [f32; 5] = [1.0, -19.739_18, 64.934_92, -85.244_19, 56.246_84];
/// atan(t) / t, in t², for t ≤ 1. It is π/4 at 1, so that the octants meet.
const ARCTANGENT: [f32; 6] = [0.999_995_3, -0.332_973_54, 0.195_438_34, -0.120_607_26, 0.056_667_7, -0.013_122_372];
/// acos(x) / sqrt(1 - x), for x from 0 to 1.
const ARCCOSINE: [f32; 6] = [FRAC_PI_2, -0.214_559_9, 0.088_282_24, -0.046_211_93, 0.020_931_553, -0.005_033_012_5];

/// Takes whole half turns out of an angle. Gives the turns that are left, and a sign bit if they were odd.
fn reduce(x: F32) -> (F32, U32) {
    // Floats near this one are a half apart, so adding it rounds to half turns and leaves their parity in bit 0.
    const ROUNDER: f32 = 1.5 * (1 << 22) as f32;
    let [high, low] = TURNS_PER_RADIAN;
    let rounded = x.mul_add(high, ROUNDER);
    let rest = x.mul_add(low, x.mul_add(high, ROUNDER - rounded));
    // Past 1e7 the rest is no longer small. Hashes want noise there, and this costs no more than a clamp.
    (rest - rest.round(), rounded.cast::<u32>() << 31)
}

pub fn sin(x: F32) -> F32 {
    let (turns, sign) = reduce(x);
    (turns.cast::<u32>() ^ sign).cast::<f32>() * polynomial(turns * turns, &SINE)
}

pub fn cos(x: F32) -> F32 {
    let (turns, sign) = reduce(x);
    (polynomial(turns * turns, &COSINE).cast::<u32>() ^ sign).cast::<f32>().computed()
}

pub fn tan(x: F32) -> F32 {
    let (turns, _) = reduce(x);
    let square = turns * turns;
    // Near a pole the cosine rounds to zero, where the true one is merely small.
    turns * polynomial(square, &SINE) / polynomial(square, &COSINE).abs().max(1.0 / (1 << 25) as f32)
}

/// The angle of a point in the first quadrant.
fn quadrant_angle<'f>(y: F32<'f>, x: F32<'f>, ratio: F32<'f>) -> F32<'f> {
    let angle = ratio * polynomial(ratio * ratio, &ARCTANGENT);
    y.gt(x).select(FRAC_PI_2 - angle, angle)
}

pub fn atan(x: F32) -> F32 {
    let (size, one) = (x.abs(), x.builder().constant(1.0));
    times_sign(quadrant_angle(size, one, (1.0 / size).min(size)), x)
}

/// Zero at the origin.
pub fn atan2<'f>(y: F32<'f>, x: F32<'f>) -> F32<'f> {
    let (height, width) = (y.abs(), x.abs());
    let angle = quadrant_angle(height, width, width.min(height) / height.max(width).max(f32::MIN_POSITIVE));
    times_sign(x.lt(0.0).select(PI - angle, angle), y)
}

/// Also keeps a NaN, and gives a diagonal for two infinities.
pub fn atan2_of_any<'f>(y: F32<'f>, x: F32<'f>) -> F32<'f> {
    let is_diagonal = y.abs().eq(f32::INFINITY) & x.abs().eq(f32::INFINITY);
    let [rise, run] = [y, x].map(|side| is_diagonal.select(side.min(1.0).max(-1.0), side));
    (y.eq(y) & x.eq(x)).select(atan2(rise, run), y + x)
}

fn arccosine_of_size(x: F32) -> F32 {
    (1.0 - x.abs()).sqrt() * polynomial(x.abs(), &ARCCOSINE)
}

pub fn acos(x: F32) -> F32 {
    let angle = arccosine_of_size(x);
    x.lt(0.0).select(PI - angle, angle)
}

pub fn asin(x: F32) -> F32 {
    times_sign(FRAC_PI_2 - arccosine_of_size(x), x)
}
