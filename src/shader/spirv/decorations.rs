//! Decorations, gathered for one id or one member of a struct. One that is not listed here is refused.

use super::Instruction;
use crate::shader::error::{Result, unsupported};
use rspirv::spirv::{BuiltIn, Decoration, FPFastMathMode, FPRoundingMode};

#[derive(Clone, Copy, Debug, Default)]
pub struct Decorations {
    pub spec_id: Option<u32>,
    pub built_in: Option<BuiltIn>,
    pub location: Option<u32>,
    pub component: u32,
    pub index: u32,
    pub set: u32,
    pub binding: u32,
    pub offset: Option<u32>,
    pub array_stride: u32,
    pub matrix_stride: u32,
    pub xfb_buffer: Option<u32>,
    pub xfb_stride: Option<u32>,
    pub stream: Option<u32>,
    pub patch: bool,
    pub per_primitive: bool,
    pub row_major: bool,
    pub block: bool,
    pub buffer_block: bool,
    pub flat: bool,
    pub no_perspective: bool,
    pub centroid: bool,
    pub sample: bool,
    pub invariant: bool,
    pub non_writable: bool,
    pub non_readable: bool,
    pub volatile: bool,
    pub floats: FloatControls,
}

/// What an instruction on floats must do beyond the defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatControls {
    /// It is not fused with another, or rewritten.
    pub no_contraction: bool,
    /// It has asked for signed zeros, infinities or NaNs to come out as IEEE 754 says.
    pub preserves_specials: bool,
    /// Zeros are among them, so -0 is less than +0. Zink's minimums and maximums ask only for the others.
    pub orders_zeros: bool,
    pub rounds_toward_zero: bool,
}

impl FloatControls {
    pub fn from_fast_math_mode(bits: u32) -> Self {
        let allows = |modes| FPFastMathMode::from_bits_retain(bits).contains(modes);
        let is_fast = allows(FPFastMathMode::FAST);
        let ignores_specials = allows(FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ);
        FloatControls {
            no_contraction: !is_fast && !allows(FPFastMathMode::ALLOW_CONTRACT),
            preserves_specials: !is_fast && !ignores_specials,
            orders_zeros: !is_fast && !allows(FPFastMathMode::NSZ),
            rounds_toward_zero: false,
        }
    }

    /// What satisfies both.
    pub fn with(self, other: Self) -> Self {
        FloatControls {
            no_contraction: self.no_contraction | other.no_contraction,
            preserves_specials: self.preserves_specials | other.preserves_specials,
            orders_zeros: self.orders_zeros | other.orders_zeros,
            rounds_toward_zero: self.rounds_toward_zero | other.rounds_toward_zero,
        }
    }
}

impl Decorations {
    /// Adds the decoration whose name is operand `at`.
    pub fn add(&mut self, instruction: &Instruction, at: usize) -> Result<()> {
        let number = || instruction.arg(at + 1);
        match instruction.choice(at, Decoration::from_u32)? {
            Decoration::SpecId => self.spec_id = Some(number()?),
            Decoration::BuiltIn => self.built_in = Some(instruction.choice(at + 1, BuiltIn::from_u32)?),
            Decoration::Location => self.location = Some(number()?),
            Decoration::Component => self.component = number()?,
            Decoration::Index => self.index = number()?,
            Decoration::DescriptorSet => self.set = number()?,
            Decoration::Binding => self.binding = number()?,
            Decoration::Offset => self.offset = Some(number()?),
            Decoration::ArrayStride => self.array_stride = number()?,
            Decoration::MatrixStride => self.matrix_stride = number()?,
            Decoration::XfbBuffer => self.xfb_buffer = Some(number()?),
            Decoration::XfbStride => self.xfb_stride = Some(number()?),
            Decoration::Stream => self.stream = Some(number()?),
            Decoration::Patch => self.patch = true,
            Decoration::PerPrimitiveEXT => self.per_primitive = true,
            Decoration::RowMajor => self.row_major = true,
            Decoration::Block => self.block = true,
            Decoration::BufferBlock => self.buffer_block = true,
            Decoration::Flat => self.flat = true,
            Decoration::NoPerspective => self.no_perspective = true,
            Decoration::Centroid => self.centroid = true,
            Decoration::Sample => self.sample = true,
            Decoration::Invariant => self.invariant = true,
            Decoration::NonWritable => self.non_writable = true,
            Decoration::NonReadable => self.non_readable = true,
            Decoration::Volatile | Decoration::Coherent => self.volatile = true,
            Decoration::NoContraction => self.floats.no_contraction = true,
            Decoration::FPFastMathMode => self.floats = self.floats.with(FloatControls::from_fast_math_mode(number()?)),
            Decoration::FPRoundingMode => match instruction.choice(at + 1, FPRoundingMode::from_u32)? {
                FPRoundingMode::RTE => {}
                FPRoundingMode::RTZ => self.floats.rounds_toward_zero = true,
                mode => return Err(unsupported(format!("the rounding mode {mode:?}"))),
            },
            // What holds without being said. An input attachment is found through its binding.
            Decoration::ColMajor | Decoration::NonUniform | Decoration::InputAttachmentIndex => {}
            Decoration::Aliased | Decoration::AliasedPointer | Decoration::GLSLShared | Decoration::GLSLPacked => {}
            // Promises and permissions, which nothing has to use.
            Decoration::RelaxedPrecision | Decoration::Uniform | Decoration::UniformId => {}
            Decoration::Restrict | Decoration::RestrictPointer | Decoration::Alignment | Decoration::AlignmentId => {}
            Decoration::NoSignedWrap | Decoration::NoUnsignedWrap => {}
            Decoration::MaxByteOffset | Decoration::MaxByteOffsetId => {}
            // Notes for other tools.
            Decoration::CounterBuffer | Decoration::UserSemantic | Decoration::UserTypeGOOGLE => {}
            other => return Err(unsupported(format!("the decoration {other:?}"))),
        }
        Ok(())
    }
}
