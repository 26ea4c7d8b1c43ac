//! The maths library: the fewest IEEE operations that stay inside WGSL's error bounds and look right in real demos.
//!
//! Each polynomial is a minimax fit, whose coefficients were rounded to `f32` one at a time, lowest first, with the
//! rest fitted again.

mod common;
mod conversion;
mod exponential;
mod float;
mod geometry;
mod int;
mod integer;
mod trigonometry;

pub use common::*;
pub use conversion::*;
pub use exponential::*;
pub use float::Float;
pub use geometry::*;
pub use int::{Int, Signed, Unsigned};
pub use integer::*;
pub use trigonometry::*;

use crate::ir::F32;

const SIGN: u32 = 1 << 31;

/// The coefficients come lowest first.
fn polynomial<'f>(x: F32<'f>, coefficients: &[f32]) -> F32<'f> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.builder().constant(coefficient));
    terms.reduce(|sum, term| sum.mul_add(x, term)).expect("a polynomial has a term")
}

/// Flips the sign of `x` where `source` is negative. A NaN's sign differs between CPUs, so `x` must be NaN wherever
/// `source` is.
fn times_sign<'f>(x: F32<'f>, source: F32<'f>) -> F32<'f> {
    (x.cast::<u32>() ^ (source.cast::<u32>() & SIGN)).cast::<f32>().computed()
}
