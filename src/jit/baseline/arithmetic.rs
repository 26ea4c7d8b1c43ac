//! Chooses the instructions for arithmetic.
//!
//! An operation is spelled in simpler ones, or has an instruction for scalars, one for vectors, or both. A scalar that
//! has none goes through a vector register, as every float does, and a vector that has none goes lane by lane.

use super::function::Function;
use super::instruction::{Instruction, Operand, Register, Size};
use super::value::{Form, Held, by_size, condition};
use crate::ir::{Binary, Type, Unary, ZERO_BYTE};
use crate::jit::emit::Backend;
use iced_x86::Code::{self, *};
use iced_x86::Register::{EDX, RAX};

/// In the table of `vpshufb`, picks a zero.
pub const NO_BYTE: u8 = 0x80;

/// The instruction for words, the one for 64-bit lanes, and their immediate.
fn unary_form(op: Unary) -> Option<(Code, Code, Option<u8>)> {
    let round = |mode: u8| (VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8, Some(8 | mode));
    Some(match op {
        Unary::Sqrt => (VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256, None),
        Unary::RoundEven => round(0),
        Unary::Floor => round(1),
        Unary::Ceil => round(2),
        Unary::Trunc => round(3),
        _ => return None,
    })
}

/// The same, though not all have one for 64-bit lanes.
fn binary_form(op: Binary) -> Option<(Code, Option<Code>, Option<u8>)> {
    let both = |words, longs| (words, Some(longs), None);
    let words = |code| (code, None, None);
    let compare = |predicate| (VEX_Vcmpps_ymm_ymm_ymmm256_imm8, Some(VEX_Vcmppd_ymm_ymm_ymmm256_imm8), Some(predicate));
    Some(match op {
        Binary::Add => both(VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256),
        Binary::Sub => both(VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256),
        Binary::Mul => words(VEX_Vpmulld_ymm_ymm_ymmm256),
        Binary::And => both(VEX_Vpand_ymm_ymm_ymmm256, VEX_Vpand_ymm_ymm_ymmm256),
        Binary::Or => both(VEX_Vpor_ymm_ymm_ymmm256, VEX_Vpor_ymm_ymm_ymmm256),
        Binary::Xor => both(VEX_Vpxor_ymm_ymm_ymmm256, VEX_Vpxor_ymm_ymm_ymmm256),
        Binary::Shl => both(VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256),
        Binary::Shr => both(VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256),
        Binary::Sar => words(VEX_Vpsravd_ymm_ymm_ymmm256),
        Binary::SMin => words(VEX_Vpminsd_ymm_ymm_ymmm256),
        Binary::SMax => words(VEX_Vpmaxsd_ymm_ymm_ymmm256),
        Binary::UMin => words(VEX_Vpminud_ymm_ymm_ymmm256),
        Binary::UMax => words(VEX_Vpmaxud_ymm_ymm_ymmm256),
        Binary::FAdd => both(VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256),
        Binary::FSub => both(VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256),
        Binary::FMul => both(VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256),
        Binary::FDiv => both(VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256),
        Binary::FMin => both(VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256),
        Binary::FMax => both(VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256),
        Binary::Eq => both(VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256),
        // With the operands the other way round.
        Binary::SLt => both(VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256),
        Binary::FEq => compare(0),
        Binary::FLt => compare(1),
        Binary::FLe => compare(2),
        Binary::FNe => compare(4),
        Binary::Dot16 => words(VEX_Vpmaddwd_ymm_ymm_ymmm256),
        Binary::Sub16 => words(VEX_Vpsubw_ymm_ymm_ymmm256),
        Binary::SaturatingSub16 => words(VEX_Vpsubusw_ymm_ymm_ymmm256),
        Binary::Min16 => words(VEX_Vpminuw_ymm_ymm_ymmm256),
        Binary::MulHigh16 => words(VEX_Vpmulhuw_ymm_ymm_ymmm256),
        _ => return None,
    })
}

impl Function<'_> {
    pub(super) fn emit_unary(&self, op: Unary, a: Held) -> Held {
        match self.spell_unary(op, a) {
            Some(result) => result,
            None if a.is_vector() => self.vector_unary(op, a).unwrap_or_else(|| {
                self.lane_by_lane(op.result(a.ty), |lane| self.unary(op, self.extract(a.ty, a, lane)))
            }),
            None => {
                self.scalar_unary(op, a).unwrap_or_else(|| self.as_scalar(self.vector_unary(op, self.broadcast(a))))
            }
        }
    }

    pub(super) fn emit_binary(&self, op: Binary, a: Held, b: Held) -> Held {
        let in_lane = |lane| self.binary(op, self.extract(a.ty, a, lane), self.extract(b.ty, b, lane));
        match self.spell_binary(op, a, b) {
            Some(result) => result,
            None if a.is_vector() => {
                self.vector_binary(op, a, b).unwrap_or_else(|| self.lane_by_lane(op.result(a.ty), in_lane))
            }
            None => (self.scalar_binary(op, a, b))
                .unwrap_or_else(|| self.as_scalar(self.vector_binary(op, self.broadcast(a), self.broadcast(b)))),
        }
    }

    pub(super) fn emit_fma(&self, operands: [Held; 3]) -> Held {
        let ty = operands[0].ty;
        let [a, b, c] = operands.map(|operand| self.in_vectors(operand));
        let code = by_size(ty, VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256);
        let sum = Held::vector(ty, |part| {
            let product = Instruction::new(code, &[Operand::Register(a[part]), Operand::Either(b[part])]);
            self.define(Size::Ymm, Instruction { tied: Some(c[part]), commutes: true, ..product })
        });
        if operands[0].is_vector() { sum } else { self.as_scalar(Some(sum)) }
    }

    pub(super) fn emit_select(&self, holds: Held, a: Held, b: Held) -> Held {
        if !holds.is_vector() && !a.ty.is_float() {
            return self.select_scalar(holds, a, b);
        }
        let mask = self.broadcast(holds);
        let mask = if a.ty.bits() == 64 { self.unary(Unary::SignExtend, mask) } else { mask };
        let [mask, if_so, if_not] = [mask, a, b].map(|operand| self.in_vectors(operand));
        let chosen = Held::vector(a.ty, |part| self.blend(mask[part], if_so[part], if_not[part]));
        if holds.is_vector() { chosen } else { self.as_scalar(Some(chosen)) }
    }

    pub(super) fn blend(&self, mask: Register, if_so: Register, if_not: Register) -> Register {
        let operands = [Operand::Register(if_not), Operand::Either(if_so), Operand::Register(mask)];
        self.compute(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, Size::Ymm, &operands)
    }

    /// Of a vector that is the same in every lane.
    fn as_scalar(&self, vector: Option<Held>) -> Held {
        let vector = vector.expect("an operation has an instruction for scalars or for vectors");
        Held { ty: vector.ty, form: Form::Splat(self.in_vectors(vector)[0]) }
    }

    fn spell_unary(&self, op: Unary, a: Held) -> Option<Held> {
        let ty = a.ty;
        Some(match op {
            Unary::Computed => a,
            Unary::Not if let Form::Comparison(Binary::Ne, x, y) = a.form => {
                Held { form: Form::Comparison(Binary::Eq, x, y), ..a }
            }
            Unary::Not => self.with_constant(Binary::Xor, a, ty.ones()),
            Unary::FNeg => self.with_constant(Binary::Xor, a, ty.sign_bit()),
            Unary::FAbs => self.with_constant(Binary::And, a, !ty.sign_bit()),
            Unary::Canonical => self.select(self.binary(Binary::FNe, a, a), self.constant_like(a, ty.nan()), a),
            // Swaps neighbouring bits, then neighbouring pairs, and so on.
            Unary::ReverseBits => (0..ty.bits().ilog2()).map(|log| 1 << log).fold(a, |bits, size: u64| {
                let low_ones = u64::MAX / ((1 << size) + 1);
                let raised = self.with_constant(Binary::Shl, self.with_constant(Binary::And, bits, low_ones), size);
                let lowered = self.with_constant(Binary::And, self.with_constant(Binary::Shr, bits, size), low_ones);
                self.binary(Binary::Or, raised, lowered)
            }),
            _ => return self.spell_conversion(op, a),
        })
    }

    fn scalar_unary(&self, op: Unary, a: Held) -> Option<Held> {
        let code = match op {
            Unary::CountOnes => by_size(a.ty, Popcnt_r32_rm32, Popcnt_r64_rm64),
            Unary::LeadingZeros => by_size(a.ty, Lzcnt_r32_rm32, Lzcnt_r64_rm64),
            Unary::TrailingZeros => by_size(a.ty, Tzcnt_r32_rm32, Tzcnt_r64_rm64),
            _ => return self.convert_scalar(op, a),
        };
        Some(Held::general(a.ty, self.compute(code, a.scalar_size(), &[self.as_operand(a)])))
    }

    fn vector_unary(&self, op: Unary, a: Held) -> Option<Held> {
        let Some((for_words, for_longs, immediate)) = unary_form(op) else { return self.convert_vector(op, a) };
        let code = by_size(a.ty, for_words, for_longs);
        let parts = self.in_vectors(a);
        Some(Held::vector(a.ty, |part| {
            let mut instruction = Instruction::new(code, &[Operand::Either(parts[part])]);
            instruction.operands.extend(immediate.map(Operand::Immediate));
            self.define(Size::Ymm, instruction)
        }))
    }

    fn spell_binary(&self, op: Binary, a: Held, b: Held) -> Option<Held> {
        let quotient_of_words = |to_double| {
            let quotient = self.binary(Binary::FDiv, self.unary(to_double, a), self.unary(to_double, b));
            self.whole_part(quotient)
        };
        let remainder = |divide| self.binary(Binary::Sub, a, self.binary(Binary::Mul, self.binary(divide, a, b), b));
        Some(match op {
            Binary::Add | Binary::Or if matches!(b.form, Form::Constant(0)) => a,
            // A double holds the quotient of two words closely enough to truncate.
            Binary::SDiv if a.ty == Type::I32 => quotient_of_words(Unary::SignedToDouble),
            Binary::UDiv if a.ty == Type::I32 => quotient_of_words(Unary::UnsignedToDouble),
            Binary::SRem => remainder(Binary::SDiv),
            Binary::URem => remainder(Binary::UDiv),
            _ => return None,
        })
    }

    fn scalar_binary(&self, op: Binary, a: Held, b: Held) -> Option<Held> {
        let ty = a.ty;
        let in_place =
            |word, long| self.update_copy(by_size(ty, word, long), self.in_general(a), &[self.as_operand(b)]);
        let shift = |word, long| {
            let operands = [self.as_operand(a), Operand::Register(self.in_general(b))];
            self.compute(by_size(ty, word, long), a.scalar_size(), &operands)
        };
        let first_if = |less, x, y| Some(self.select_scalar(self.binary(less, x, y), a, b));
        let result = match op {
            _ if ty.is_float() => return None,
            _ if condition(op).is_some() => {
                let form = Form::Comparison(op, self.in_general(a), self.in_general(b));
                return Some(Held { ty: Type::Bool, form });
            }
            Binary::Add => in_place(Add_r32_rm32, Add_r64_rm64),
            Binary::Sub => in_place(Sub_r32_rm32, Sub_r64_rm64),
            Binary::Mul => in_place(Imul_r32_rm32, Imul_r64_rm64),
            Binary::And => in_place(And_r32_rm32, And_r64_rm64),
            Binary::Or => in_place(Or_r32_rm32, Or_r64_rm64),
            Binary::Xor => in_place(Xor_r32_rm32, Xor_r64_rm64),
            Binary::Shl => shift(VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64),
            Binary::Shr => shift(VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64),
            Binary::Sar => shift(VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64),
            Binary::SDiv | Binary::UDiv => self.divide_longs(op, a, b),
            Binary::SMin => return first_if(Binary::SLt, a, b),
            Binary::SMax => return first_if(Binary::SLt, b, a),
            Binary::UMin => return first_if(Binary::ULt, a, b),
            Binary::UMax => return first_if(Binary::ULt, b, a),
            _ => return None,
        };
        Some(Held::general(ty, result))
    }

    fn divide_longs(&self, op: Binary, a: Held, b: Held) -> Register {
        let divisor = self.as_operand(b);
        self.act(Mov_r64_rm64, &[Operand::Reserved(RAX), self.as_operand(a)]);
        if op == Binary::SDiv {
            self.act(Cqo, &[]);
            self.act(Idiv_rm64, &[divisor]);
        } else {
            self.act(Xor_r32_rm32, &[Operand::Reserved(EDX); 2]);
            self.act(Div_rm64, &[divisor]);
        }
        self.compute(Mov_r64_rm64, Size::Long, &[Operand::Reserved(RAX)])
    }

    fn vector_binary(&self, op: Binary, a: Held, b: Held) -> Option<Held> {
        let not = |op, a, b| Some(self.unary(Unary::Not, self.binary(op, a, b)));
        let as_signed = |unsigned| self.with_constant(Binary::Xor, unsigned, a.ty.sign_bit());
        match op {
            Binary::Ne => return not(Binary::Eq, a, b),
            Binary::SLe => return not(Binary::SLt, b, a),
            Binary::ULe => return not(Binary::ULt, b, a),
            Binary::ULt => return Some(self.binary(Binary::SLt, as_signed(a), as_signed(b))),
            Binary::Bytes(picks) => return Some(self.pick_bytes(picks, [a, b])),
            _ => {}
        }
        let (for_words, for_longs, immediate) = binary_form(op)?;
        let code = by_size(a.ty, Some(for_words), for_longs)?;
        let [first, second] = if op == Binary::SLt { [b, a] } else { [a, b] }.map(|it| self.in_vectors(it));
        let result = Held::vector(a.ty, |part| {
            let mut instruction =
                Instruction::new(code, &[Operand::Register(first[part]), Operand::Either(second[part])]);
            instruction.operands.extend(immediate.map(Operand::Immediate));
            self.define(Size::Ymm, Instruction { commutes: op.commutes(), ..instruction })
        });
        let is_long_mask = op.result(a.ty) == Type::Bool && a.ty.bits() == 64;
        Some(if is_long_mask { self.unary(Unary::Narrow, result) } else { result }.cast(op.result(a.ty)))
    }

    fn pick_bytes(&self, picks: [u8; 4], operands: [Held; 2]) -> Held {
        let from = |side: u8| {
            let is_ours = |pick: u8| pick != ZERO_BYTE && pick / 4 == side;
            let table = std::array::from_fn(|at| match picks[at % 4] {
                pick if is_ours(pick) => (at & !3) as u8 + pick % 4,
                _ => NO_BYTE,
            });
            let words = self.in_vectors(operands[usize::from(side)])[0];
            picks.into_iter().any(is_ours).then(|| Held::vector(Type::I32, |_| self.shuffle_bytes(words, table)))
        };
        let picked = [0, 1].into_iter().filter_map(from).reduce(|a, b| self.binary(Binary::Or, a, b));
        picked.unwrap_or_else(|| self.constant_like(operands[0], 0))
    }
}
