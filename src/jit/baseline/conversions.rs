//! Chooses the instructions that change a value's type, in the three ways of [arithmetic](super::arithmetic).

use super::arithmetic::NO_BYTE;
use super::function::Function;
use super::instruction::{Operand, Register, Size};
use super::value::{Form, Held, by_size};
use crate::ir::{Binary, Type, Unary};
use crate::jit::emit::Backend;
use iced_x86::Code::{self, *};

/// A double this large has its ones in the lowest bit.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

impl Function<'_> {
    pub(super) fn spell_conversion(&self, op: Unary, a: Held) -> Option<Held> {
        let ty = op.result(a.ty);
        Some(match (op, a.form) {
            // Floats are used in vector registers. An integer is never loaded twice, since it may have been checked.
            (Unary::BitsToFloat, Form::General(register)) if let Some(address) = self.source_of(register) => {
                Held { ty, form: Form::Splat(self.splat(ty, Operand::Memory(address))) }
            }
            (Unary::BitsToFloat, Form::General(_) | Form::Lane(..)) => {
                Held { ty, form: Form::Splat(self.in_vectors(a)[0]) }
            }
            (Unary::BitsToFloat | Unary::FloatToBits, _) => a.cast(ty),
            (Unary::RoundToHalf, _) => self.unary(Unary::HalfToFloat, self.unary(Unary::FloatToHalf, a)),
            (Unary::UnsignedToFloat, _) if a.ty == Type::I64 => self.unsigned_long_to(Unary::SignedToFloat, a),
            (Unary::UnsignedToDouble, _) if a.ty == Type::I64 => self.unsigned_long_to(Unary::SignedToDouble, a),
            // Each half is exact, and their sum is rounded once.
            (Unary::UnsignedToFloat, _) => {
                let halves = [self.with_constant(Binary::Shr, a, 16), self.with_constant(Binary::And, a, 0xFFFF)];
                let [high, low] = halves.map(|half| self.unary(Unary::SignedToFloat, half));
                self.fma([high, self.constant_like(high, 65536f32.to_bits().into()), low])
            }
            (Unary::UnsignedToDouble, _) => {
                let raised = self.with_constant(Binary::Or, self.unary(Unary::ZeroExtend, a), TWO_TO_52.to_bits());
                self.with_constant(Binary::FSub, self.unary(Unary::BitsToFloat, raised), TWO_TO_52.to_bits())
            }
            _ => return None,
        })
    }

    /// What would read as negative is halved first. Its lowest bit stays, since that may decide the rounding.
    fn unsigned_long_to(&self, signed: Unary, a: Held) -> Held {
        let is_large = self.with_constant(Binary::SLt, a, 0);
        let halved =
            self.binary(Binary::Or, self.with_constant(Binary::Shr, a, 1), self.with_constant(Binary::And, a, 1));
        let float = self.unary(signed, self.select(is_large, halved, a));
        self.select(is_large, self.binary(Binary::FAdd, float, float), float)
    }

    /// The low 32 bits of the whole part of a double that is less than 2^32 from zero.
    pub(super) fn whole_part(&self, double: Held) -> Held {
        let raised = self.with_constant(Binary::FAdd, self.unary(Unary::Trunc, double), (1.5 * TWO_TO_52).to_bits());
        self.unary(Unary::Narrow, self.unary(Unary::FloatToBits, raised))
    }

    pub(super) fn convert_scalar(&self, op: Unary, a: Held) -> Option<Held> {
        let ty = op.result(a.ty);
        let general = |code, size, from| Held::general(ty, self.compute(code, size, &[from]));
        let from_long = |code| {
            let zeros = self.in_vectors(Held::constant(Type::I32, 0))[0].sized(Size::Xmm);
            let float = self.compute(code, Size::Xmm, &[Operand::Register(zeros), self.as_operand(a)]);
            Held { ty, form: Form::Splat(self.splat(ty, Operand::Either(float))) }
        };
        Some(match op {
            Unary::ZeroExtend if matches!(a.form, Form::Constant(_)) => a.cast(ty),
            Unary::ZeroExtend => general(Mov_r32_rm32, Size::Word, self.as_operand(a)),
            Unary::SignExtend => general(Movsxd_r64_rm32, Size::Long, self.as_operand(a)),
            Unary::Narrow => general(Mov_r32_rm32, Size::Word, Operand::Either(self.in_general(a).sized(Size::Word))),
            Unary::SignedToFloat if a.ty == Type::I64 => from_long(VEX_Vcvtsi2ss_xmm_xmm_rm64),
            Unary::SignedToDouble if a.ty == Type::I64 => from_long(VEX_Vcvtsi2sd_xmm_xmm_rm64),
            Unary::FloatToLong => {
                let code = by_size(a.ty, VEX_Vcvttss2si_r64_xmmm32, VEX_Vcvttsd2si_r64_xmmm64);
                general(code, Size::Long, Operand::Either(self.in_vectors(a)[0].sized(Size::Xmm)))
            }
            _ => return None,
        })
    }

    pub(super) fn convert_vector(&self, op: Unary, a: Held) -> Option<Held> {
        let ty = op.result(a.ty);
        let parts = self.in_vectors(a);
        let from = |code: Code, size, register: Register| self.compute(code, size, &[Operand::Either(register)]);
        let one = |register: Register| Held::vector(ty, |_| register);
        let widened = |code| Held::vector(ty, |part| from(code, Size::Ymm, self.half_of(parts[0], part)));
        let narrowed = |code| {
            let [low, high] = parts.map(|part| from(code, Size::Xmm, part));
            one(self.join_halves(low, Operand::Either(high)))
        };
        let to_half = |rounding| {
            let operands = [Operand::Register(parts[0]), Operand::Immediate(rounding)];
            let halves = self.compute(VEX_Vcvtps2ph_xmmm128_ymm_imm8, Size::Xmm, &operands);
            one(from(VEX_Vpmovzxwd_ymm_xmmm128, Size::Ymm, halves))
        };
        Some(match (op, a.ty) {
            (Unary::SignedToFloat, Type::I32) => one(from(VEX_Vcvtdq2ps_ymm_ymmm256, Size::Ymm, parts[0])),
            (Unary::FloatToSigned, Type::F32) => one(from(VEX_Vcvttps2dq_ymm_ymmm256, Size::Ymm, parts[0])),
            (Unary::RoundToSigned, _) => one(from(VEX_Vcvtps2dq_ymm_ymmm256, Size::Ymm, parts[0])),
            (Unary::FloatToSigned, _) => narrowed(VEX_Vcvttpd2dq_xmm_ymmm256),
            (Unary::DoubleToFloat, _) => narrowed(VEX_Vcvtpd2ps_xmm_ymmm256),
            (Unary::SignedToDouble, Type::I32) => widened(VEX_Vcvtdq2pd_ymm_xmmm128),
            (Unary::FloatToDouble, _) => widened(VEX_Vcvtps2pd_ymm_xmmm128),
            (Unary::SignExtend, _) => widened(VEX_Vpmovsxdq_ymm_xmmm128),
            (Unary::ZeroExtend, _) => widened(VEX_Vpmovzxdq_ymm_xmmm128),
            (Unary::Narrow, _) => one(self.swap_middle_quarters(self.every_other_word(parts, 0))),
            (Unary::FloatToHalf, _) => to_half(0),
            (Unary::FloatToHalfTowardZero, _) => to_half(3),
            (Unary::HalfToFloat, _) => {
                let low_halves = std::array::from_fn(|at| if at < 8 { (at / 2 * 4 + at % 2) as u8 } else { NO_BYTE });
                let packed = self.swap_middle_quarters(self.shuffle_bytes(parts[0], low_halves));
                one(from(VEX_Vcvtph2ps_ymm_xmmm128, Size::Ymm, packed.sized(Size::Xmm)))
            }
            _ => return None,
        })
    }
}
