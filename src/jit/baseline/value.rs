//! What the emitter's values are, and how each gets into the kind of register that an instruction needs.
//!
//! A `Bool` is a word of all ones or zero. A word in a general register has zeros above it. A vector of 64-bit lanes
//! takes two registers, with the first four lanes in the first.

use super::WIDTH;
use super::function::Function;
use super::instruction::{Effect, Instruction, Operand, Register, Size};
use super::pool::Words;
use crate::ir::{Binary, Type};
use iced_x86::Code::{self, *};

#[derive(Clone, Copy)]
pub struct Held {
    pub ty: Type,
    pub form: Form,
}

/// All but the last are scalars. They stay where they came to be until an instruction wants them elsewhere.
#[derive(Clone, Copy)]
pub enum Form {
    Constant(u64),
    General(Register),
    /// This many bytes into a vector.
    Lane(Register, u8),
    /// In every lane of a vector.
    Splat(Register),
    /// What comparing two integers would give.
    Comparison(Binary, Register, Register),
    /// A vector of words has one register twice.
    Vector([Register; 2]),
}

/// The instructions that act on the flags of a comparison.
pub struct Condition {
    pub move_if: Code,
    pub jump_unless: Code,
}

/// The first of two things for a type of up to 32 bits, or else the second.
pub fn by_size<T>(ty: Type, word: T, long: T) -> T {
    if ty.bits() == 64 { long } else { word }
}

pub fn condition(op: Binary) -> Option<Condition> {
    let (move_if, jump_unless) = match op {
        Binary::Eq => (Cmove_r64_rm64, Jne_rel32_64),
        Binary::Ne => (Cmovne_r64_rm64, Je_rel32_64),
        Binary::SLt => (Cmovl_r64_rm64, Jge_rel32_64),
        Binary::SLe => (Cmovle_r64_rm64, Jg_rel32_64),
        Binary::ULt => (Cmovb_r64_rm64, Jae_rel32_64),
        Binary::ULe => (Cmovbe_r64_rm64, Ja_rel32_64),
        _ => return None,
    };
    Some(Condition { move_if, jump_unless })
}

fn repeated(bits: u64) -> Words {
    bytemuck::cast([bits; WIDTH as usize / 2])
}

impl Held {
    pub fn constant(ty: Type, bits: u64) -> Self {
        let bits = if ty == Type::Bool && bits != 0 { u32::MAX.into() } else { bits & ty.ones() };
        Self { ty, form: Form::Constant(bits) }
    }

    pub fn general(ty: Type, register: Register) -> Self {
        Self { ty, form: Form::General(register) }
    }

    /// `part` gives each of its registers.
    pub fn vector(ty: Type, mut part: impl FnMut(usize) -> Register) -> Self {
        let first = part(0);
        Self { ty, form: Form::Vector([first, if ty.bits() == 64 { part(1) } else { first }]) }
    }

    pub fn is_vector(self) -> bool {
        matches!(self.form, Form::Vector(_))
    }

    /// The same bits.
    pub fn cast(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn scalar_size(self) -> Size {
        by_size(self.ty, Size::Word, Size::Long)
    }
}

impl Function<'_> {
    pub(super) fn in_general(&self, scalar: Held) -> Register {
        let size = scalar.scalar_size();
        match scalar.form {
            Form::Constant(bits) => self.pooled(repeated(bits), size),
            Form::General(register) => register.sized(size),
            Form::Lane(..) => {
                self.compute(by_size(scalar.ty, Mov_r32_rm32, Mov_r64_rm64), size, &[self.as_operand(scalar)])
            }
            Form::Splat(vector) => {
                let code = by_size(scalar.ty, VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm);
                self.compute(code, size, &[Operand::Register(vector.sized(Size::Xmm))])
            }
            Form::Comparison(..) => {
                let [holds, fails] = [1, 0].map(|bits| Held::constant(Type::Bool, bits));
                self.in_general(self.select_scalar(scalar, holds, fails))
            }
            Form::Vector(_) => unreachable!("it is a scalar"),
        }
    }

    /// For where an instruction takes a general register or memory.
    pub(super) fn as_operand(&self, scalar: Held) -> Operand {
        match scalar.form {
            Form::Lane(vector, bytes) => Operand::Within(vector, bytes),
            _ => Operand::Either(self.in_general(scalar)),
        }
    }

    /// A vector's registers, or a scalar in every lane.
    pub(super) fn in_vectors(&self, value: Held) -> [Register; 2] {
        let from = match value.form {
            Form::Vector(parts) => return parts,
            Form::Splat(vector) => return [vector; 2],
            Form::Constant(bits) => {
                return [self.pooled(repeated(by_size(value.ty, bits << 32 | bits, bits)), Size::Ymm); 2];
            }
            Form::Lane(..) => self.as_operand(value),
            Form::General(_) | Form::Comparison(..) => {
                let code = by_size(value.ty, VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64);
                Operand::Either(self.compute(code, Size::Xmm, &[self.as_operand(value)]))
            }
        };
        [self.splat(value.ty, from); 2]
    }

    /// From memory, or from the first lane of a register.
    pub(super) fn splat(&self, ty: Type, from: Operand) -> Register {
        self.compute(by_size(ty, VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64), Size::Ymm, &[from])
    }

    /// Sets the flags for the instruction that is listed next.
    pub(super) fn test(&self, holds: Held) -> Condition {
        let (op, a, b) = match holds.form {
            Form::Comparison(op, a, b) => (op, a, b),
            _ => (Binary::Ne, self.in_general(holds), self.in_general(Held::constant(Type::Bool, 0))),
        };
        let code = if a.size == Size::Long { Cmp_r64_rm64 } else { Cmp_r32_rm32 };
        let compare = Instruction::new(code, &[Operand::Register(a), Operand::Either(b)]);
        self.list(Instruction { effect: Effect::SetsFlags, ..compare });
        condition(op).expect("it compares integers")
    }

    pub(super) fn select_scalar(&self, holds: Held, a: Held, b: Held) -> Held {
        let [if_so, if_not] = [a, b].map(|scalar| self.in_general(scalar).sized(Size::Long));
        Held::general(a.ty, self.update_copy(self.test(holds).move_if, if_not, &[Operand::Either(if_so)]))
    }
}
