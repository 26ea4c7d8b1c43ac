//! Blending, in floats for every format, and logic operations on stored bits.

use super::state::{Blend, BlendEquation, BlendFactor, BlendOp, BlendOperand, LogicOp};
use crate::ir::{F32, U32};

pub type Rgba<'f> = [F32<'f>; 4];

pub struct Operands<'f> {
    pub source: Rgba<'f>,
    pub second_source: Rgba<'f>,
    pub target: Rgba<'f>,
    pub constant: Rgba<'f>,
}

impl Blend {
    pub const REPLACE: Self = Self { color: BlendEquation::REPLACE, alpha: BlendEquation::REPLACE };

    pub fn apply<'f>(&self, operands: &Operands<'f>) -> Rgba<'f> {
        [0, 1, 2, 3].map(|channel| if channel == 3 { self.alpha } else { self.color }.apply(operands, channel))
    }

    /// Whether a source with an alpha of one takes the place of any finite target.
    pub fn replaces_where_opaque(&self) -> bool {
        use BlendFactor::*;
        [self.color, self.alpha].iter().all(|equation| {
            equation.op == BlendOp::Add
                && matches!(equation.source, One | Alpha(BlendOperand::Source))
                && matches!(equation.target, Zero | OneMinusAlpha(BlendOperand::Source))
        })
    }

    pub fn reads(&self, operand: BlendOperand) -> bool {
        use BlendFactor::*;
        let factors = [self.color, self.alpha].into_iter().flat_map(|equation| [equation.source, equation.target]);
        factors.into_iter().any(
            |factor| matches!(factor, Color(of) | OneMinusColor(of) | Alpha(of) | OneMinusAlpha(of) if of == operand),
        )
    }
}

impl BlendEquation {
    fn apply<'f>(self, operands: &Operands<'f>, channel: usize) -> F32<'f> {
        let (source, target) = (operands.source[channel], operands.target[channel]);
        let (source, target) = match self.op {
            BlendOp::Add => (source, target),
            BlendOp::Subtract => (source, -target),
            BlendOp::ReverseSubtract => (-source, target),
            BlendOp::Min => return source.min(target),
            BlendOp::Max => return source.max(target),
        };
        // A factor of zero drops its term, even an infinite one.
        let kept =
            self.target.value(operands, channel).map_or(target.builder().constant(0.0), |factor| target * factor);
        self.source.value(operands, channel).map_or(kept, |factor| source.mul_add(factor, kept))
    }
}

impl BlendFactor {
    fn value<'f>(self, operands: &Operands<'f>, channel: usize) -> Option<F32<'f>> {
        let of = |operand| match operand {
            BlendOperand::Source => operands.source,
            BlendOperand::SecondSource => operands.second_source,
            BlendOperand::Target => operands.target,
            BlendOperand::Constant => operands.constant,
        };
        Some(match self {
            Self::Zero => return None,
            Self::SourceAlphaSaturated if channel < 3 => operands.source[3].min(1.0 - operands.target[3]),
            Self::One | Self::SourceAlphaSaturated => operands.source[0].builder().constant(1.0),
            Self::Color(operand) => of(operand)[channel],
            Self::OneMinusColor(operand) => 1.0 - of(operand)[channel],
            Self::Alpha(operand) => of(operand)[3],
            Self::OneMinusAlpha(operand) => 1.0 - of(operand)[3],
        })
    }
}

impl LogicOp {
    pub fn apply<'f>(self, new: U32<'f>, old: U32<'f>) -> U32<'f> {
        let cases = (0..).zip([new & old, new & !old, !new & old, !(new | old)]);
        cases.filter(|(row, _)| self.0 >> row & 1 == 1).fold(new.builder().constant(0), |all, (_, bits)| all | bits)
    }
}
