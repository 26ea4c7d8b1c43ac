//! The instructions that change a value's kind, and the bits that stand for each kind in a buffer.

use super::{Arguments, words};
use crate::ir::{self, Word};
use crate::shader::error::Result;
use crate::shader::math::{self, Float, Signed, Unsigned};
use crate::shader::spirv::{Kind, Type};
use rspirv::spirv::Op;

/// A scalar as memory holds it: an `I32` or an `I64`.
pub fn to_bits(word: Word, kind: Kind) -> Word {
    match kind {
        Kind::Bool => word.typed::<bool>().select(1u32, 0).word(),
        Kind::Half => word.typed::<f32>().to_half().word(),
        _ => word.bits(),
    }
}

pub fn from_bits(bits: Word, kind: Kind) -> Word {
    match kind {
        Kind::Bool => bits.typed::<u32>().ne(0).word(),
        Kind::Half => bits.typed::<u32>().half_to_f32().word(),
        _ => bits.with_type(kind.ir()),
    }
}

impl<'f> Arguments<'_, 'f> {
    pub(super) fn convert(&self, to: Kind) -> Result<Vec<Word<'f>>> {
        let x = self;
        let bits = to.bits();
        match self.instruction.op {
            Op::ConvertFToS => x.one(|a| math::to_integer::<true>(a, bits)),
            Op::ConvertFToU => x.one(|a| math::to_integer::<false>(a, bits)),
            Op::ConvertSToF => x.one(|a: Signed| math::to_float(a, bits)),
            Op::ConvertUToF => x.one(|a: Unsigned| math::to_float(a, bits)),
            Op::FConvert => x.one(|a: Float| math::resize_float(a, bits, self.floats.rounds_toward_zero)),
            Op::SConvert => x.one(|a: Signed| a.resized(bits)),
            Op::UConvert => x.one(|a: Unsigned| a.resized(bits)),
            Op::ConvertPtrToU => Ok(words([math::regroup_bits(&x.exactly(0, 2)?, 64)[0].resized(bits)])),
            Op::ConvertUToPtr => Ok(words(math::regroup_bits(&[x.scalar::<Unsigned>(0)?.resized(64)], 32))),
            _ => Err(self.instruction.unsupported()),
        }
    }

    pub(super) fn bitcast(&self, to: &Type) -> Result<Vec<Word<'f>>> {
        let parts = self.get::<Word>(0)?;
        let from = self.operands[0].ty.kind;
        self.require(from.ir() != ir::Type::Bool && to.kind.ir() != ir::Type::Bool)?;
        Ok(reinterpret(parts, from, to.kind))
    }
}

/// The same bits, as scalars of another kind.
pub fn reinterpret(scalars: Vec<Word>, from: Kind, to: Kind) -> Vec<Word> {
    if from.ir() == to.ir() && from.bits() == to.bits() {
        return scalars;
    }
    let fields = Vec::from_iter(scalars.into_iter().filter_map(|part| Unsigned::new(to_bits(part, from), from.bits())));
    let regrouped = if from.bits() == to.bits() { fields } else { math::regroup_bits(&fields, to.bits()) };
    regrouped.into_iter().map(|field| from_bits(field.word(), to)).collect()
}
