//! The table of SPIR-V's own arithmetic, comparisons and conversions.

use super::{Arguments, Operand, rounded, words};
use crate::ir::{Bool, F32, I32, U32, Word};
use crate::shader::error::Result;
use crate::shader::math::{self, Fields};
use crate::shader::spirv::{Instruction, Kind, Type};
use rspirv::spirv::Op;

pub fn compute<'f>(instruction: &Instruction, ty: &Type, operands: &[Operand<Word<'f>>]) -> Result<Vec<Word<'f>>> {
    let x = Arguments { instruction, operands };
    match instruction.op {
        Op::Select => x.select(),
        Op::Bitcast => x.bitcast(ty),
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => x.index_vector(),
        _ => Ok(rounded(ty, x.arithmetic(ty)?)),
    }
}

impl<'f> Arguments<'_, 'f> {
    fn arithmetic(&self, ty: &Type) -> Result<Vec<Word<'f>>> {
        use Op::*;
        let x = self;
        match self.instruction.op {
            FNegate => x.one(|a: F32| -a),
            FAdd => x.two(|a: F32, b: F32| a + b),
            FSub => x.two(|a: F32, b: F32| a - b),
            FMul | VectorTimesScalar | MatrixTimesScalar => x.two(math::multiply),
            FDiv => x.two(math::divide),
            FRem => x.two(math::remainder),
            FMod => x.two(math::modulo),

            SNegate => x.one(|a: I32| -a),
            IAdd => x.two(|a: U32, b: U32| a + b),
            ISub => x.two(|a: U32, b: U32| a - b),
            IMul => x.two(|a: U32, b: U32| a * b),
            UDiv => x.two(|a: U32, b: U32| a / b),
            SDiv => x.two(|a: I32, b: I32| a / b),
            UMod => x.two(|a: U32, b: U32| a % b),
            SRem => x.two(|a: I32, b: I32| a % b),
            SMod => x.two(math::signed_modulo),
            IAddCarry => both(x.two(|a: U32, b: U32| a + b), x.two(|a: U32, b: U32| (a + b).lt(a).select(1u32, 0))),
            ISubBorrow => both(x.two(|a: U32, b: U32| a - b), x.two(|a: U32, b: U32| a.lt(b).select(1u32, 0))),
            UMulExtended => both(x.two(|a: U32, b: U32| a * b), x.two(math::high_product)),
            SMulExtended => both(x.two(|a: U32, b: U32| a * b), x.two(math::high_signed_product)),
            SDot | UDot | SUDot => x.packed_dot(),

            Not => x.one(|a: U32| !a),
            BitwiseAnd => x.two(|a: U32, b: U32| a & b),
            BitwiseOr => x.two(|a: U32, b: U32| a | b),
            BitwiseXor => x.two(|a: U32, b: U32| a ^ b),
            ShiftLeftLogical => x.two(|a: U32, b: U32| a << b),
            ShiftRightLogical => x.two(|a: U32, b: U32| a >> b),
            ShiftRightArithmetic => x.two(|a: I32, b: I32| a >> b),
            BitCount => x.one(U32::count_ones),
            BitReverse => x.one(U32::reverse_bits),
            BitFieldUExtract => x.three(math::extract_bits),
            BitFieldSExtract => x.three(math::extract_signed_bits),
            BitFieldInsert => x.four(math::insert_bits),

            ConvertFToS => x.one(F32::to_i32),
            ConvertFToU => x.one(F32::to_u32),
            ConvertSToF => x.one(I32::to_f32),
            ConvertUToF => x.one(U32::to_f32),
            FConvert => x.one(|a: F32| a),
            SConvert | UConvert => x.one(|a: U32| a),
            QuantizeToF16 => x.one(math::round_to_half),

            Dot | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix | OuterProduct | Transpose => {
                x.linear_algebra(ty).map(words)
            }
            _ => x.logic(),
        }
    }

    fn logic(&self) -> Result<Vec<Word<'f>>> {
        use Op::*;
        let x = self;
        match self.instruction.op {
            LogicalNot => x.one(|a: Bool| !a),
            LogicalAnd => x.two(|a: Bool, b: Bool| a & b),
            LogicalOr => x.two(|a: Bool, b: Bool| a | b),
            LogicalEqual => x.two(|a: Bool, b: Bool| !(a ^ b)),
            LogicalNotEqual => x.two(|a: Bool, b: Bool| a ^ b),
            Any => Ok(words(x.get::<bool>(0)?.into_iter().reduce(|a, b| a | b))),
            All => Ok(words(x.get::<bool>(0)?.into_iter().reduce(|a, b| a & b))),

            IEqual => x.two(|a: U32, b: U32| a.eq(b)),
            INotEqual => x.two(|a: U32, b: U32| a.ne(b)),
            ULessThan => x.two(|a: U32, b: U32| a.lt(b)),
            ULessThanEqual => x.two(|a: U32, b: U32| a.le(b)),
            UGreaterThan => x.two(|a: U32, b: U32| a.gt(b)),
            UGreaterThanEqual => x.two(|a: U32, b: U32| a.ge(b)),
            SLessThan => x.two(|a: I32, b: I32| a.lt(b)),
            SLessThanEqual => x.two(|a: I32, b: I32| a.le(b)),
            SGreaterThan => x.two(|a: I32, b: I32| a.gt(b)),
            SGreaterThanEqual => x.two(|a: I32, b: I32| a.ge(b)),

            IsNan => x.one(F32::is_nan),
            IsInf => x.one(|a: F32| a.abs().eq(f32::INFINITY)),
            FOrdEqual => x.two(|a: F32, b: F32| a.eq(b)),
            FOrdNotEqual => x.two(|a: F32, b: F32| a.lt(b) | a.gt(b)),
            FOrdLessThan => x.two(|a: F32, b: F32| a.lt(b)),
            FOrdLessThanEqual => x.two(|a: F32, b: F32| a.le(b)),
            FOrdGreaterThan => x.two(|a: F32, b: F32| a.gt(b)),
            FOrdGreaterThanEqual => x.two(|a: F32, b: F32| a.ge(b)),
            FUnordEqual => x.two(|a: F32, b: F32| !(a.lt(b) | a.gt(b))),
            FUnordNotEqual => x.two(|a: F32, b: F32| a.ne(b)),
            FUnordLessThan => x.two(|a: F32, b: F32| !a.ge(b)),
            FUnordLessThanEqual => x.two(|a: F32, b: F32| !a.gt(b)),
            FUnordGreaterThan => x.two(|a: F32, b: F32| !a.le(b)),
            FUnordGreaterThanEqual => x.two(|a: F32, b: F32| !a.lt(b)),
            _ => Err(self.instruction.unsupported()),
        }
    }

    fn linear_algebra(&self, ty: &Type) -> Result<Vec<F32<'f>>> {
        let (a, rows) = (self.get::<f32>(0)?, ty.rows());
        if matches!(self.instruction.op, Op::Transpose | Op::MatrixTimesVector | Op::MatrixTimesMatrix) {
            self.require(rows > 0 && a.len().is_multiple_of(rows))?;
        }
        if self.instruction.op == Op::Transpose {
            return Ok(math::transpose(&a, rows));
        }
        let b = self.get::<f32>(1)?;
        if self.instruction.op == Op::OuterProduct {
            return Ok(b.iter().flat_map(|&b| a.iter().map(move |&a| a * b)).collect());
        }
        let is_row = matches!(self.instruction.op, Op::Dot | Op::VectorTimesMatrix);
        let height = if is_row { a.len() } else { a.len() / rows };
        self.require(b.len().is_multiple_of(height))?;
        Ok(match is_row {
            true => b.chunks(height).map(|column| math::dot(&a, column)).collect(),
            false => b.chunks(height).flat_map(|column| math::matrix_times_vector(&a, column)).collect(),
        })
    }

    fn packed_dot(&self) -> Result<Vec<Word<'f>>> {
        let op = self.instruction.op;
        let bytes = |at, signed| match self.get::<u32>(at)?[..] {
            [word] => Ok(Fields { count: 4, signed }.split(word)),
            _ => self.get::<i32>(at),
        };
        let products = bytes(0, op != Op::UDot)?.into_iter().zip(bytes(1, op == Op::SDot)?).map(|(a, b)| a * b);
        Ok(words(products.reduce(|sum, product| sum + product)))
    }

    fn select(&self) -> Result<Vec<Word<'f>>> {
        let [_, then, otherwise] = self.operands else { return Err(self.instruction.mismatch()) };
        let pairs = then.parts.iter().zip(otherwise.parts.iter());
        self.get::<bool>(0)?.into_iter().cycle().zip(pairs).map(|(holds, (&a, &b))| self.pick(holds, a, b)).collect()
    }

    fn pick(&self, holds: Bool<'f>, then: Word<'f>, otherwise: Word<'f>) -> Result<Word<'f>> {
        self.require(then.ty() == otherwise.ty()).map(|()| holds.pick(then, otherwise))
    }

    fn index_vector(&self) -> Result<Vec<Word<'f>>> {
        match self.operands {
            [vector, _] if !vector.parts.is_empty() => {
                let index = self.scalar::<u32>(1)?;
                let mut rest = (1..).zip(&vector.parts[1..]);
                Ok(vec![rest.try_fold(vector.parts[0], |found, (at, &word)| self.pick(index.eq(at), word, found))?])
            }
            [vector, new, _] if new.parts.len() == 1 => {
                let index = self.scalar::<u32>(2)?;
                (0..).zip(vector.parts.iter()).map(|(at, &old)| self.pick(index.eq(at), new.parts[0], old)).collect()
            }
            _ => Err(self.instruction.mismatch()),
        }
    }

    fn bitcast(&self, to: &Type) -> Result<Vec<Word<'f>>> {
        const HALVES: Fields = Fields { count: 2, signed: false };
        let bits: Vec<U32> = match self.operands.first().map(|operand| operand.ty.kind) {
            Some(from) if from.ir() == to.kind.ir() && from.bytes() == to.kind.bytes() => {
                return Ok(self.operands[0].parts.to_vec());
            }
            Some(Kind::Half) => {
                self.get(0)?.chunks(2).map(|two| HALVES.join(two.iter().map(|x: &F32| x.to_half()))).collect()
            }
            Some(Kind::Float) => self.get(0)?.into_iter().map(F32::to_bits).collect(),
            _ => self.get(0)?,
        };
        Ok(match to.kind {
            Kind::Half => words(bits.into_iter().flat_map(|word| [word, word >> 16]).map(U32::half_to_f32)),
            Kind::Float => words(bits.into_iter().map(U32::cast::<f32>)),
            _ => words(bits),
        })
    }
}

/// The two members of a struct.
pub(super) fn both<T>(first: Result<Vec<T>>, second: Result<Vec<T>>) -> Result<Vec<T>> {
    Ok(first?.into_iter().chain(second?).collect())
}
