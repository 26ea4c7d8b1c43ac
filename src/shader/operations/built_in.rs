//! The table of the functions in `GLSL.std.450`.

use super::instructions::both;
use super::{Arguments, rounded, words};
use crate::ir::{F32, U32, Word};
use crate::shader::error::{Result, unsupported};
use crate::shader::math::{self, Fields, Float, Signed, Unsigned};
use crate::shader::spirv::{Kind, Type};
use rspirv::spirv::GlslStd450Op::{self, *};
use std::f32::consts::PI;

/// `Modf` and `Frexp` give both of their results, like the forms that give a struct.
pub fn built_in<'f>(function: GlslStd450Op, ty: &Type, x: &Arguments<'_, 'f>) -> Result<Vec<Word<'f>>> {
    let exponent_bits = ty.member(1).map_or(32, |member| member.ty.kind.bits());
    let result = match function {
        Round | RoundEven => x.one(Float::round),
        Trunc => x.one(Float::trunc),
        Floor => x.one(Float::floor),
        Ceil => x.one(Float::ceil),
        Fract => x.one(math::fract),
        FAbs => x.one(Float::abs),
        FSign => x.one(math::sign),
        FMin | NMin => x.two(math::min),
        FMax | NMax => x.two(math::max),
        FClamp | NClamp => x.three(math::clamp),
        FMix => x.three(math::mix),
        Step => x.two(math::step),
        SmoothStep => x.three(math::smoothstep),
        Fma => x.three(|a: Float, b: Float, c: Float| a.mul_add(b, c)),
        Modf | ModfStruct => both(x.one(math::signed_fract), x.one(Float::trunc)),
        Frexp | FrexpStruct => both(x.one(|a| math::frexp(a).0), x.one(|a| math::frexp(a).1.resized(exponent_bits))),
        Ldexp => x.two(math::ldexp),

        Radians => x.one(|a: F32| a * (PI / 180.0)),
        // The factor is a half too.
        Degrees if ty.kind == Kind::Half => x.one(|a: F32| a * half::f16::from_f32(1f32.to_degrees()).to_f32()),
        Degrees => x.one(|a: F32| a * 1f32.to_degrees()),
        Sin => x.one(math::sin),
        Cos => x.one(math::cos),
        Tan => x.one(math::tan),
        Asin => x.one(math::asin),
        Acos => x.one(math::acos),
        Atan => x.one(math::atan),
        Atan2 if x.floats.preserves_specials => x.two(math::atan2_of_any),
        Atan2 => x.two(math::atan2),
        Sinh => x.one(math::sinh),
        Cosh => x.one(math::cosh),
        Tanh => x.one(math::tanh),
        Asinh => x.one(math::asinh),
        Acosh => x.one(math::acosh),
        Atanh => x.one(math::atanh),
        // Halves overflow easily.
        Pow if ty.kind == Kind::Half || x.floats.preserves_specials => x.two(math::pow_of_any),
        Pow => x.two(math::pow),
        Exp => x.one(math::exp),
        Log => x.one(math::log),
        Exp2 => x.one(math::exp2),
        Log2 => x.one(math::log2),
        Sqrt => x.one(Float::sqrt),
        InverseSqrt => x.one(math::inverse_sqrt),

        SAbs => x.one(|a: Signed| a.max(-a)),
        SSign => x.one(|a: Signed| a.max(-1).min(1)),
        UMin => x.two(|a: Unsigned, b: Unsigned| a.min(b)),
        UMax => x.two(|a: Unsigned, b: Unsigned| a.max(b)),
        SMin => x.two(|a: Signed, b: Signed| a.min(b)),
        SMax => x.two(|a: Signed, b: Signed| a.max(b)),
        UClamp => x.three(|a: Unsigned, low: Unsigned, high: Unsigned| a.max(low).min(high)),
        SClamp => x.three(|a: Signed, low: Signed, high: Signed| a.max(low).min(high)),
        FindILsb => x.one(|a| math::lowest_bit(a).resized(ty.kind.bits())),
        FindUMsb => x.one(|a| math::highest_bit(a).resized(ty.kind.bits())),
        FindSMsb => x.one(|a| math::highest_signed_bit(a).resized(ty.kind.bits())),

        PackSnorm4x8 => x.pack(Fields { count: 4, signed: true }),
        PackUnorm4x8 => x.pack(Fields { count: 4, signed: false }),
        PackSnorm2x16 => x.pack(Fields { count: 2, signed: true }),
        PackUnorm2x16 => x.pack(Fields { count: 2, signed: false }),
        UnpackSnorm4x8 => x.unpack(Fields { count: 4, signed: true }),
        UnpackUnorm4x8 => x.unpack(Fields { count: 4, signed: false }),
        UnpackSnorm2x16 => x.unpack(Fields { count: 2, signed: true }),
        UnpackUnorm2x16 => x.unpack(Fields { count: 2, signed: false }),
        PackHalf2x16 => x.exactly::<F32>(0, 2).map(|v| words([v[0].to_half() | v[1].to_half() << 16])),
        UnpackHalf2x16 => x.scalar::<U32>(0).map(|word| words([word, word >> 16].map(U32::half_to_f32))),
        PackDouble2x32 | UnpackDouble2x32 => x.bitcast(ty),

        Length | Distance | Normalize | Cross | FaceForward | Reflect | Refract | Determinant | MatrixInverse => {
            x.geometry(function).map(words)
        }
        _ => Err(unsupported(format!("the function {function:?}"))),
    };
    rounded(ty, result?)
}

impl<'f> Arguments<'_, 'f> {
    fn pack(&self, fields: Fields) -> Result<Vec<Word<'f>>> {
        Ok(words([fields.pack(&self.exactly(0, fields.count as usize)?)]))
    }

    fn unpack(&self, fields: Fields) -> Result<Vec<Word<'f>>> {
        Ok(words(fields.unpack(self.scalar(0)?)))
    }

    fn geometry(&self, function: GlslStd450Op) -> Result<Vec<Float<'f>>> {
        let a = self.get::<Float>(0)?;
        let other = |at| self.exactly::<Float>(at, a.len());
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
