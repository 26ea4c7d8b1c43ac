//! Moves values between lanes.

use super::WIDTH;
use super::function::Function;
use super::instruction::{Operand, Register, Size};
use super::value::{Held, by_size};
use crate::ir::{Binary, Type, Unary};
use crate::jit::emit::Backend;
use iced_x86::Code::{self, *};

impl Function<'_> {
    /// A vector from the scalar that `lane` gives for each.
    pub(super) fn lane_by_lane(&self, ty: Type, lane: impl Fn(u32) -> Held) -> Held {
        let in_part = by_size(ty, WIDTH, WIDTH / 2);
        Held::vector(ty, |part| self.join_runs(in_part, |at| self.in_vectors(lane(part as u32 * in_part + at))[0]))
    }

    /// Cuts a register into `count` equal runs of words, and takes each from the register that `run` gives for it.
    pub(super) fn join_runs(&self, count: u32, run: impl Fn(u32) -> Register) -> Register {
        let words = WIDTH / count;
        (1..count).fold(run(0), |joined, at| {
            let from_here_on = u8::MAX << (at * words);
            self.mix(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, joined, run(at), from_here_on)
        })
    }

    /// Each lane takes the lane of `value` that it names.
    pub(super) fn take_lanes(&self, value: Held, sources: Held) -> Held {
        if value.ty.bits() == 64 {
            let bits = value.cast(Type::I64);
            let moved = |long| self.unary(Unary::ZeroExtend, self.take_lanes(self.unary(Unary::Narrow, long), sources));
            let high = self.with_constant(Binary::Shl, moved(self.with_constant(Binary::Shr, bits, 32)), 32);
            return self.binary(Binary::Or, high, moved(bits)).cast(value.ty);
        }
        let operands = [Operand::Register(self.in_vectors(sources)[0]), Operand::Either(self.in_vectors(value)[0])];
        Held::vector(value.ty, |_| self.compute(VEX_Vpermd_ymm_ymm_ymmm256, Size::Ymm, &operands))
    }

    /// The same within each half of a register of words.
    pub(super) fn take_in_quads(&self, words: Register, sources: Register) -> Register {
        self.compute(VEX_Vpermilps_ymm_ymm_ymmm256, Size::Ymm, &[Operand::Register(words), Operand::Either(sources)])
    }

    /// A bit for each lane of a mask.
    pub(super) fn sign_bits(&self, mask: Held) -> Held {
        let mask = Operand::Register(self.in_vectors(mask)[0]);
        Held::general(Type::I64, self.compute(VEX_Vmovmskps_r32_ymm, Size::Word, &[mask]))
    }

    /// The table serves each half of the register.
    pub(super) fn shuffle_bytes(&self, bytes: Register, table: [u8; 16]) -> Register {
        let table = self.pooled(bytemuck::cast([table; 2]), Size::Ymm);
        self.compute(VEX_Vpshufb_ymm_ymm_ymmm256, Size::Ymm, &[Operand::Register(bytes), Operand::Either(table)])
    }

    pub(super) fn half_of(&self, whole: Register, half: usize) -> Register {
        if half == 0 {
            return whole.sized(Size::Xmm);
        }
        self.compute(VEX_Vextracti128_xmmm128_ymm_imm8, Size::Xmm, &[Operand::Register(whole), Operand::Immediate(1)])
    }

    pub(super) fn join_halves(&self, low: Register, high: Operand) -> Register {
        let operands = [Operand::Register(low.sized(Size::Ymm)), high, Operand::Immediate(1)];
        self.compute(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, Size::Ymm, &operands)
    }

    pub(super) fn swap_middle_quarters(&self, whole: Register) -> Register {
        let operands = [Operand::Either(whole), Operand::Immediate(0b11_01_10_00)];
        self.compute(VEX_Vpermq_ymm_ymmm256_imm8, Size::Ymm, &operands)
    }

    /// In each half: the even or the odd words of the first register's, and then of the second's.
    pub(super) fn every_other_word(&self, [a, b]: [Register; 2], odd: usize) -> Register {
        self.mix(VEX_Vshufps_ymm_ymm_ymmm256_imm8, a, b, [0b10_00_10_00, 0b11_01_11_01][odd])
    }

    /// In each half: the first words of both registers in turn, and then the last.
    pub(super) fn zip_words(&self, a: Register, b: Register) -> [Register; 2] {
        [VEX_Vunpcklps_ymm_ymm_ymmm256, VEX_Vunpckhps_ymm_ymm_ymmm256]
            .map(|code| self.compute(code, Size::Ymm, &[Operand::Register(a), Operand::Either(b)]))
    }

    /// Transposes the 4x4 words in each half of four registers.
    pub(super) fn transpose(&self, [a, b, c, d]: [Register; 4]) -> [Register; 4] {
        let upper = self.zip_words(a, b);
        let lower = self.zip_words(c, d);
        std::array::from_fn(|row| {
            let picks = [0b01_00_01_00, 0b11_10_11_10][row % 2];
            self.mix(VEX_Vshufps_ymm_ymm_ymmm256_imm8, upper[row / 2], lower[row / 2], picks)
        })
    }

    fn mix(&self, code: Code, a: Register, b: Register, picks: u8) -> Register {
        self.compute(code, Size::Ymm, &[Operand::Register(a), Operand::Either(b), Operand::Immediate(picks)])
    }
}
