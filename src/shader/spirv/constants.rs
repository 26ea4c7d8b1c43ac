//! Constants, with specialisation applied.

use super::{Instruction, Kind, Module, Type};
use crate::ir::{Builder, Type as IrType, Word};
use crate::shader::error::{Result, invalid};
use crate::shader::operations::{self, Operand};
use rspirv::spirv::Op;
use std::sync::Arc;

#[derive(Debug)]
pub struct Constant {
    pub ty: Arc<Type>,
    /// One for each scalar, or nothing where all are zero: a null array may be huge.
    bits: Option<Vec<u32>>,
}

impl Constant {
    pub(super) fn declared(module: &Module, instruction: &Instruction, special: &[(u32, u64)]) -> Result<Self> {
        let ty = module.shared_type(instruction.ty)?;
        let spec_id = module.decorations(instruction.id).spec_id;
        let given = special.iter().find(|(id, _)| Some(*id) == spec_id).map(|&(_, bits)| bits as u32);
        let bits = match instruction.op {
            Op::ConstantNull | Op::Undef => return Ok(Self { ty, bits: None }),
            Op::ConstantTrue | Op::SpecConstantTrue => vec![given.is_none_or(|bits| bits != 0).into()],
            Op::ConstantFalse | Op::SpecConstantFalse => vec![given.is_some_and(|bits| bits != 0).into()],
            Op::Constant | Op::SpecConstant => {
                let bits = given.unwrap_or(instruction.arg(0)?);
                vec![if ty.kind == Kind::Half { half::f16::from_bits(bits as u16).to_f32().to_bits() } else { bits }]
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
                computed(module, &Instruction { op, args: instruction.rest(1).into(), ..*instruction }, &ty)?
            }
            _ => return Err(instruction.unsupported()),
        };
        if bits.len() == ty.scalars as usize { Ok(Self { ty, bits: Some(bits) }) } else { Err(instruction.mismatch()) }
    }

    pub fn is_null(&self) -> bool {
        self.bits.is_none()
    }

    pub fn bits(&self) -> Result<Vec<u32>> {
        self.bits.clone().map_or_else(|| Ok(vec![0; self.ty.kinds()?.len()]), Ok)
    }

    pub fn words<'f>(&self, f: &'f Builder) -> Result<Vec<Word<'f>>> {
        Ok(self.ty.kinds()?.iter().zip(self.bits()?).map(|(kind, bits)| f.word(kind.ir(), bits.into())).collect())
    }
}

/// Runs an operation on constants. A builder folds it, to the same bits as it would give in a function.
fn computed(module: &Module, instruction: &Instruction, ty: &Type) -> Result<Vec<u32>> {
    let f = Builder::new("constant", 4);
    let operand = |id| {
        let constant = module.constant(id)?;
        Ok(Operand { ty: &constant.ty, parts: constant.words(&f)?.into() })
    };
    let operands = instruction.ids().take(4).map(operand).collect::<Result<Vec<_>>>()?;
    let words = match operations::rearrange(instruction, &operands)? {
        Some(words) => words,
        None => operations::compute(instruction, ty, &operands)?,
    };
    let bits = |word: Word| match word.ty() {
        IrType::Bool => word.typed::<bool>().as_constant().map(u32::from),
        _ => word.typed::<u32>().as_constant(),
    };
    words.into_iter().map(bits).collect::<Option<_>>().ok_or_else(|| invalid("a constant cannot be computed"))
}
