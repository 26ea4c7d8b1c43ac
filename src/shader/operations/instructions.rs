//! The table of SPIR-V's own arithmetic, comparisons and conversions.

use super::{Arguments, rounded, words};
use crate::ir::{Bool, U32, Unary, Word};
use crate::shader::error::{Result, unsupported};
use crate::shader::math::{self, Float, Signed, Unsigned};
use crate::shader::spirv::Type;
use rspirv::spirv::Op;

pub fn compute<'f>(ty: &Type, x: &Arguments<'_, 'f>) -> Result<Vec<Word<'f>>> {
    match x.instruction.op {
        op if x.floats.rounds_toward_zero && op != Op::FConvert => Err(unsupported(format!("Op{op:?} towards zero"))),
        Op::Select => x.select(),
        Op::Bitcast | Op::ConvertUToAccelerationStructureKHR => x.bitcast(ty),
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => x.index_vector(),
        _ => rounded(ty, x.arithmetic(ty)?),
    }
}

impl<'f> Arguments<'_, 'f> {
    fn arithmetic(&self, ty: &Type) -> Result<Vec<Word<'f>>> {
        use Op::*;
        let x = self;
        match self.instruction.op {
            FNegate => x.one(|a: Float| -a),
            FAdd => x.two(|a: Float, b: Float| a + b),
            FSub => x.two(|a: Float, b: Float| a - b),
            FMul | VectorTimesScalar | MatrixTimesScalar => x.two(math::multiply),
            FDiv => x.two(math::divide),
            FRem => x.two(math::remainder),
            FMod => x.two(math::modulo),
            FmaKHR => x.three(|a: Float, b: Float, c: Float| a.mul_add(b, c)),
            QuantizeToF16 => x.one(math::quantize_to_half),

            SNegate => x.one(|a: Unsigned| -a),
            IAdd => x.two(|a: Unsigned, b: Unsigned| a + b),
            ISub => x.two(|a: Unsigned, b: Unsigned| a - b),
            IMul => x.two(|a: Unsigned, b: Unsigned| a * b),
            UDiv => x.two(|a: Unsigned, b: Unsigned| a / b),
            SDiv => x.two(|a: Signed, b: Signed| a / b),
            UMod => x.two(|a: Unsigned, b: Unsigned| a % b),
            SRem => x.two(|a: Signed, b: Signed| a % b),
            SMod => x.two(math::signed_modulo),
            IAddCarry => both(
                x.two(|a: Unsigned, b: Unsigned| a + b),
                x.two(|a: Unsigned, b: Unsigned| a.one_if((a + b).wrapped().lt(a))),
            ),
            ISubBorrow => {
                both(x.two(|a: Unsigned, b: Unsigned| a - b), x.two(|a: Unsigned, b: Unsigned| a.one_if(a.lt(b))))
            }
            UMulExtended => both(x.two(|a: Unsigned, b: Unsigned| a * b), x.two(math::high_product::<false>)),
            SMulExtended => both(x.two(|a: Unsigned, b: Unsigned| a * b), x.two(math::high_product::<true>)),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => x.integer_dot(ty.kind.bits()),

            Not => x.one(|a: Unsigned| !a),
            BitwiseAnd => x.two(|a: Unsigned, b: Unsigned| a & b),
            BitwiseOr => x.two(|a: Unsigned, b: Unsigned| a | b),
            BitwiseXor => x.two(|a: Unsigned, b: Unsigned| a ^ b),
            ShiftLeftLogical => x.two(|a: Unsigned, b: Unsigned| a << b),
            ShiftRightLogical => x.two(|a: Unsigned, b: Unsigned| a >> b),
            ShiftRightArithmetic => x.two(|a: Signed, b: Signed| a >> b),
            BitCount => x.one(|a: Unsigned| a.unary(Unary::CountOnes).resized(ty.kind.bits())),
            BitReverse => x.one(math::reverse_bits),
            BitFieldUExtract => x.three(math::extract_bits),
            BitFieldSExtract => x.three(math::extract_signed_bits),
            BitFieldInsert => x.four(math::insert_bits),

            ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF | FConvert | SConvert | UConvert => {
                x.convert(ty.kind)
            }
            ConvertPtrToU | ConvertUToPtr => x.convert(ty.kind),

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
            Any => Ok(words(x.get::<Bool>(0)?.into_iter().reduce(|a, b| a | b))),
            All => Ok(words(x.get::<Bool>(0)?.into_iter().reduce(|a, b| a & b))),

            PtrEqual | PtrNotEqual => {
                let [a, b] = [x.exactly::<U32>(0, 2)?, x.exactly(1, 2)?];
                Ok(words([(a[0].eq(b[0]) & a[1].eq(b[1])) ^ (self.instruction.op == PtrNotEqual)]))
            }
            IEqual => x.two(|a: Unsigned, b: Unsigned| a.eq(b)),
            INotEqual => x.two(|a: Unsigned, b: Unsigned| a.ne(b)),
            ULessThan => x.two(|a: Unsigned, b: Unsigned| a.lt(b)),
            ULessThanEqual => x.two(|a: Unsigned, b: Unsigned| a.le(b)),
            UGreaterThan => x.two(|a: Unsigned, b: Unsigned| b.lt(a)),
            UGreaterThanEqual => x.two(|a: Unsigned, b: Unsigned| b.le(a)),
            SLessThan => x.two(|a: Signed, b: Signed| a.lt(b)),
            SLessThanEqual => x.two(|a: Signed, b: Signed| a.le(b)),
            SGreaterThan => x.two(|a: Signed, b: Signed| b.lt(a)),
            SGreaterThanEqual => x.two(|a: Signed, b: Signed| b.le(a)),

            IsNan => x.one(Float::is_nan),
            IsInf => x.one(|a: Float| a.abs().eq(f64::INFINITY)),
            FOrdEqual => x.two(|a: Float, b: Float| a.eq(b)),
            FOrdNotEqual => x.two(|a: Float, b: Float| a.lt(b) | a.gt(b)),
            FOrdLessThan => x.two(|a: Float, b: Float| a.lt(b)),
            FOrdLessThanEqual => x.two(|a: Float, b: Float| a.le(b)),
            FOrdGreaterThan => x.two(|a: Float, b: Float| a.gt(b)),
            FOrdGreaterThanEqual => x.two(|a: Float, b: Float| a.ge(b)),
            FUnordEqual => x.two(|a: Float, b: Float| !(a.lt(b) | a.gt(b))),
            FUnordNotEqual => x.two(|a: Float, b: Float| a.ne(b)),
            FUnordLessThan => x.two(|a: Float, b: Float| !a.ge(b)),
            FUnordLessThanEqual => x.two(|a: Float, b: Float| !a.gt(b)),
            FUnordGreaterThan => x.two(|a: Float, b: Float| !a.le(b)),
            FUnordGreaterThanEqual => x.two(|a: Float, b: Float| !a.lt(b)),
            _ => Err(self.instruction.unsupported()),
        }
    }

    fn linear_algebra(&self, ty: &Type) -> Result<Vec<Float<'f>>> {
        let (a, rows) = (self.get::<Float>(0)?, ty.rows());
        if matches!(self.instruction.op, Op::Transpose | Op::MatrixTimesVector | Op::MatrixTimesMatrix) {
            self.require(rows > 0 && a.len().is_multiple_of(rows))?;
        }
        if self.instruction.op == Op::Transpose {
            return Ok(math::transpose(&a, rows));
        }
        let b = self.get::<Float>(1)?;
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

    /// The result has `bits`.
    fn integer_dot(&self, bits: u32) -> Result<Vec<Word<'f>>> {
        let op = self.instruction.op;
        let is_signed = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let sum = if let (Ok(a), Ok(b)) = (self.scalar::<U32>(0), self.scalar::<U32>(1)) {
            Signed::of(math::dot_of_bytes([a, b], is_signed).word()).resized(bits)
        } else {
            let factors = |at: usize| -> Result<Vec<Signed<'f>>> {
                Ok(match is_signed[at] {
                    true => self.get::<Signed>(at)?.into_iter().map(|x| x.resized(bits)).collect(),
                    false => self.get::<Unsigned>(at)?.into_iter().map(|x| x.resized(bits).cast()).collect(),
                })
            };
            let products = factors(0)?.into_iter().zip(factors(1)?).map(|(a, b)| a * b);
            products.reduce(|sum, product| sum + product).expect("an operand has a scalar").wrapped()
        };
        Ok(vec![match op {
            Op::UDotAccSat => math::saturating_add(sum.cast(), self.scalar::<Unsigned>(2)?).word(),
            Op::SDotAccSat | Op::SUDotAccSat => math::saturating_add(sum, self.scalar(2)?).word(),
            _ => sum.word(),
        }])
    }

    fn select(&self) -> Result<Vec<Word<'f>>> {
        let [_, then, otherwise] = self.operands else { return Err(self.instruction.mismatch()) };
        let pairs = then.parts.iter().zip(otherwise.parts.iter());
        self.get::<Bool>(0)?.into_iter().cycle().zip(pairs).map(|(holds, (&a, &b))| self.pick(holds, a, b)).collect()
    }

    fn pick(&self, holds: Bool<'f>, then: Word<'f>, otherwise: Word<'f>) -> Result<Word<'f>> {
        self.require(then.ty() == otherwise.ty()).map(|()| holds.pick(then, otherwise))
    }

    fn index_vector(&self) -> Result<Vec<Word<'f>>> {
        match self.operands {
            [vector, _] if let Some((&last, rest)) = vector.parts.split_last() => {
                let index = self.scalar::<Unsigned>(1)?;
                Ok(vec![(0..).zip(rest).try_fold(last, |found, (at, &word)| self.pick(index.eq(at), word, found))?])
            }
            [vector, new, _] if new.parts.len() == 1 => {
                let index = self.scalar::<Unsigned>(2)?;
                (0..).zip(vector.parts.iter()).map(|(at, &old)| self.pick(index.eq(at), new.parts[0], old)).collect()
            }
            _ => Err(self.instruction.mismatch()),
        }
    }
}

/// The two members of a struct.
pub(super) fn both<T>(first: Result<Vec<T>>, second: Result<Vec<T>>) -> Result<Vec<T>> {
    Ok(first?.into_iter().chain(second?).collect())
}
