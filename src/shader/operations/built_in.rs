//! The table of the functions in `GLSL.std.450`.

use super::instructions::both;
use super::{Arguments, rounded, words};
use crate::ir::{F32, I32, U32, Word};
use crate::shader::error::{Result, unsupported};
use crate::shader::math::{self, Fields};
use crate::shader::spirv::Type;
use rspirv::spirv::GlslStd450Op::{self, *};
use std::f32::consts::PI;

/// `Modf` and `Frexp` give both of their results, like the forms that give a struct.
pub fn built_in<'f>(function: GlslStd450Op, ty: &Type, x: &Arguments<'_, 'f>) -> Result<Vec<Word<'f>>> {
    let result = match function {
        Round | RoundEven => x.one(F32::round),
        Trunc => x.one(F32::trunc),
        Floor => x.one(F32::floor),
        Ceil => x.one(F32::ceil),
        Fract => x.one(math::fract),
        FAbs => x.one(F32::abs),
        FSign => x.one(math::sign),
        FMin | NMin => x.two(math::min),
        FMax | NMax => x.two(math::max),
        FClamp | NClamp => x.three(|a: F32, low: F32, high: F32| a.clamp(low, high)),
        FMix => x.three(math::mix),
        Step => x.two(math::step),
        SmoothStep => x.three(math::smoothstep),
        Fma => x.three(|a: F32, b: F32, c: F32| a.mul_add(b, c)),
        Modf | ModfStruct => both(x.one(|a: F32| a - a.trunc()), x.one(F32::trunc)),
        Frexp | FrexpStruct => both(x.one(|a| math::frexp(a).0), x.one(|a| math::frexp(a).1)),
        Ldexp => x.two(math::ldexp),

        Radians => x.one(|a: F32| a * (PI / 180.0)),
        Degrees => x.one(|a: F32| a * 1f32.to_degrees()),
        Sin => x.one(math::sin),
        Cos => x.one(math::cos),
        Tan => x.one(math::tan),
        Asin => x.one(math::asin),
        Acos => x.one(math::acos),
        Atan => x.one(math::atan),
        Atan2 => x.two(math::atan2),
        Sinh => x.one(math::sinh),
        Cosh => x.one(math::cosh),
        Tanh => x.one(math::tanh),
        Asinh => x.one(math::asinh),
        Acosh => x.one(math::acosh),
        Atanh => x.one(math::atanh),
        Pow => x.two(math::pow),
        Exp => x.one(math::exp),
        Log => x.one(math::log),
        Exp2 => x.one(math::exp2),
        Log2 => x.one(math::log2),
        Sqrt => x.one(F32::sqrt),
        InverseSqrt => x.one(math::inverse_sqrt),

        SAbs => x.one(I32::abs),
        SSign => x.one(|a: I32| a.clamp(-1, 1)),
        UMin => x.two(|a: U32, b: U32| a.min(b)),
        UMax => x.two(|a: U32, b: U32| a.max(b)),
        SMin => x.two(|a: I32, b: I32| a.min(b)),
        SMax => x.two(|a: I32, b: I32| a.max(b)),
        UClamp => x.three(|a: U32, low: U32, high: U32| a.clamp(low, high)),
        SClamp => x.three(|a: I32, low: I32, high: I32| a.clamp(low, high)),
        FindILsb => x.one(math::lowest_bit),
        FindUMsb => x.one(math::highest_bit),
        FindSMsb => x.one(math::highest_signed_bit),

        PackSnorm4x8 => x.pack(Fields { count: 4, signed: true }),
        PackUnorm4x8 => x.pack(Fields { count: 4, signed: false }),
        PackSnorm2x16 => x.pack(Fields { count: 2, signed: true }),
        PackUnorm2x16 => x.pack(Fields { count: 2, signed: false }),
        UnpackSnorm4x8 => x.unpack(Fields { count: 4, signed: true }),
        UnpackUnorm4x8 => x.unpack(Fields { count: 4, signed: false }),
        UnpackSnorm2x16 => x.unpack(Fields { count: 2, signed: true }),
        UnpackUnorm2x16 => x.unpack(Fields { count: 2, signed: false }),
        PackHalf2x16 => x.exactly::<f32>(0, 2).map(|v| words([v[0].to_half() | v[1].to_half() << 16])),
        UnpackHalf2x16 => x.scalar::<u32>(0).map(|word| words([word, word >> 16].map(U32::half_to_f32))),

        Length | Distance | Normalize | Cross | FaceForward | Reflect | Refract | Determinant | MatrixInverse => {
            x.geometry(function).map(words)
        }
        _ => Err(unsupported(format!("the function {function:?}"))),
    };
    Ok(rounded(ty, result?))
}

impl<'f> Arguments<'_, 'f> {
    fn pack(&self, fields: Fields) -> Result<Vec<Word<'f>>> {
        Ok(words([fields.pack(&self.exactly(0, fields.count as usize)?)]))
    }

    fn unpack(&self, fields: Fields) -> Result<Vec<Word<'f>>> {
        Ok(words(fields.unpack(self.scalar(0)?)))
    }

    fn geometry(&self, function: GlslStd450Op) -> Result<Vec<F32<'f>>> {
        let a = self.get::<f32>(0)?;
        let other = |at| self.exactly::<f32>(at, a.len());
        Ok(match (function, a.len()) {
            (Length, _) => vec![math::length(&a)],
            (Distance, _) => vec![math::distance(&a, &other(1)?)],
            (Normalize, _) => math::normalize(&a),
            (Cross, 3) => math::cross(&a, &other(1)?),
            (FaceForward, _) => math::face_forward(&a, &other(1)?, &other(2)?),
            (Reflect, _) => math::reflect(&a, &other(1)?),
            (Refract, _) => math::refract(&a, &other(1)?, self.scalar(2)?),
            (Determinant, 4 | 9 | 16) => vec![math::determinant(&a)],
            (MatrixInverse, 4 | 9 | 16) => math::inverse(&a),
            _ => return Err(self.instruction.mismatch()),
        })
    }
}
