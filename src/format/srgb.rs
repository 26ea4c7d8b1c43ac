//! The sRGB curve, as polynomials: they are several times faster than looking up each lane in a table.

use crate::ir::{F32, U32};

/// What [`decode_pair`] gives for white.
pub const WHITE: u32 = 32767;

/// Decodes the high byte of each 16-bit half, whose low byte is zero, to a linear value up to [`WHITE`].
///
/// It is the curve's straight toe, plus a quartic from where the curve leaves that line. The error is under a tenth of
/// a step between codes, and none at black and white.
pub fn decode_pair(codes: U32) -> U32 {
    let both = |half: u32| half * 0x1_0001;
    let toe = codes.mul_high16(both(2560));
    let past = codes.saturating_sub16(both(2720));
    let bend = past.mul_high16(both(16337) - past.mul_high16(both(3529))) + both(20781);
    toe + past.mul_high16(past.mul_high16(bend))
}

/// Encodes a linear value to a code from 0 to 255 that is not yet rounded, and is off by less than 0.04.
pub(super) fn encode(linear: F32) -> F32 {
    const TOE_END: f32 = 0.003_130_8;
    /// A minimax fit in the square root, from the highest power down.
    const CURVE: [f32; 7] = [-241.683_61, 871.868_04, -1_275.955_6, 994.204_7, -484.401_6, 401.699_55, -10.769_436];
    let linear = linear.clamp(0.0, 1.0);
    let root = linear.max(TOE_END).sqrt();
    let curve = CURVE[1..].iter().fold(linear.builder().constant(CURVE[0]), |sum, &term| sum.mul_add(root, term));
    curve.min(linear * (12.92 * 255.0))
}
