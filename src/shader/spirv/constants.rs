//! Constants, with specialisation applied.

use super::{Instruction, Kind, Module, Type};
use crate::ir::{Builder, Word};
use crate::shader::error::{Result, invalid};
use crate::shader::operations::{self, Arguments, Operand};
use rspirv::spirv::Op;
use std::sync::Arc;

#[derive(Debug)]
pub struct Constant {
    pub ty: Arc<Type>,
    /// One for each scalar, or nothing where all are zero: a null array may be huge.
    bits: Option<Vec<u64>>,
}

impl Constant {
    pub(super) fn declared(module: &Module, instruction: &Instruction, special: &[(u32, u64)]) -> Result<Self> {
        let ty = module.shared_type(instruction.ty)?;
        let spec_id = module.decorations(instruction.id).spec_id;
        let given = special.iter().find(|(id, _)| Some(*id) == spec_id).map(|&(_, bits)| bits & ty.kind.ones());
        let bits = match instruction.replicated_op(&ty) {
            Op::ConstantNull | Op::Undef => return Ok(Self { ty, bits: None }),
            Op::ConstantTrue | Op::SpecConstantTrue => vec![given.is_none_or(|bits| bits != 0).into()],
            Op::ConstantFalse | Op::SpecConstantFalse => vec![given.is_some_and(|bits| bits != 0).into()],
            Op::Constant | Op::SpecConstant => {
                let high = if ty.kind.bits() == 64 { instruction.arg(1)? } else { 0 };
                let bits = given.unwrap_or((u64::from(high) << 32 | u64::from(instruction.arg(0)?)) & ty.kind.ones());
                match ty.kind {
                    Kind::Half => vec![half::f16::from_bits(bits as u16).to_f32().to_bits().into()],
                    _ => vec![bits],
                }
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                module.constant(instruction.arg(0)?)?.bits()?.into_iter().cycle().take(ty.kinds()?.len()).collect()
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let mut bits = Vec::new();
                for &part in &instruction.args {
                    bits.extend(module.constant(part)?.bits()?);
                    crate::shader::limits::VALUE_SCALARS.check(bits.len())?;
                }
                bits
            }
            Op::SpecConstantOp => {
                let op = instruction.choice(0, Op::from_u32)?;
                match op {
                    Op::CooperativeMatrixLengthKHR => vec![module.ty(instruction.arg(1)?)?.scalars.into()],
                    _ => computed(module, &Instruction { op, args: instruction.rest(1).into(), ..*instruction }, &ty)?,
                }
            }
            _ => return Err(instruction.unsupported()),
        };
        if bits.len() == ty.scalars as usize { Ok(Self { ty, bits: Some(bits) }) } else { Err(instruction.mismatch()) }
    }

    pub fn is_null(&self) -> bool {
        self.bits.is_none()
    }

    pub fn bits(&self) -> Result<Vec<u64>> {
        self.bits.clone().map_or_else(|| Ok(vec![0; self.ty.kinds()?.len()]), Ok)
    }

    pub fn words<'f>(&self, f: &'f Builder) -> Result<Vec<Word<'f>>> {
        Ok(self.ty.kinds()?.iter().zip(self.bits()?).map(|(kind, bits)| f.word(kind.ir(), bits)).collect())
    }
}

/// Runs an operation on constants. A builder folds it, to the same bits as it would give in a function.
fn computed(module: &Module, instruction: &Instruction, ty: &Type) -> Result<Vec<u64>> {
    let f = Builder::new("constant", 4);
    let operand = |id| {
        let constant = module.constant(id)?;
        Ok(Operand { ty: &constant.ty, parts: constant.words(&f)?.into() })
    };
    let operands = instruction.ids().take(4).map(operand).collect::<Result<Vec<_>>>()?;
    let floats = module.decorations(instruction.id).floats;
    let words = match operations::rearrange(instruction, ty, &operands)? {
        Some(words) => words,
        None => operations::compute(ty, &Arguments { instruction, operands: &operands, floats })?,
    };
    words
        .into_iter()
        .map(Word::as_constant)
        .collect::<Option<_>>()
        .ok_or_else(|| invalid("a constant cannot be computed"))
}
