//! Chooses the instructions for loads and stores.

use super::WIDTH;
use super::function::{Function, Regs};
use super::instruction::{Address, Base, Operand, Register, Size};
use super::value::{Form, Held};
use crate::ir::{Access, Binary, Sharing, Type, Unit};
use crate::jit::emit::{Backend, RegType};
use iced_x86::Code::*;

/// An address whose index is put in a register only when it is used, since all lanes' would not fit.
#[derive(Clone, Copy)]
pub struct Pointer {
    base: Base,
    index: Option<Held>,
    displacement: i32,
}

impl From<Address> for Pointer {
    fn from(Address { base, index, displacement }: Address) -> Self {
        Self { base, index: index.map(|index| Held::general(Type::I32, index)), displacement }
    }
}

impl<'m> Function<'m> {
    pub(super) fn add_index(&self, pointer: Pointer, bytes: Held) -> Pointer {
        match bytes.form {
            Form::Constant(bytes) => self.offset_by(pointer, bytes as i64),
            _ if pointer.index.is_some() => self.offset(self.pointer(self.address(pointer)), bytes),
            _ => Pointer { index: Some(bytes), ..pointer },
        }
    }

    pub(super) fn add_displacement(&self, pointer: Pointer, bytes: i64) -> Pointer {
        match i32::try_from(bytes.saturating_add(pointer.displacement.into())) {
            Ok(displacement) => Pointer { displacement, ..pointer },
            Err(_) => self.pointer(self.with_constant(Binary::Add, self.address(pointer), bytes as u64)),
        }
    }

    pub(super) fn resolve(&self, Pointer { base, index, displacement }: Pointer) -> Address {
        Address { base, index: index.map(|index| self.in_general(index).sized(Size::Long)), displacement }
    }

    pub(super) fn memory(&self, pointer: Pointer) -> Operand {
        Operand::Memory(self.resolve(pointer))
    }

    pub(super) fn load_whole(&self, RegType { ty, is_vector }: RegType, pointer: Pointer) -> Held {
        if !is_vector {
            return Held::general(ty, self.load_scalar(Unit::of(ty), self.resolve(pointer)));
        }
        Held::vector(ty, |part| self.load_register(self.offset_by(pointer, 32 * part as i64), Size::Ymm))
    }

    pub(super) fn store_whole(&self, pointer: Pointer, value: Held) {
        let Form::Vector(parts) = value.form else { return self.store_scalar(Unit::of(value.ty), pointer, value) };
        for (at, &part) in (0..).zip(&parts[..value.ty.bits().div_ceil(32) as usize]) {
            self.store_register(self.offset_by(pointer, 32 * at), part);
        }
    }

    pub(super) fn load_scalar(&self, unit: Unit, address: Address) -> Register {
        let (code, size) = match unit {
            Unit::Byte => (Movzx_r32_rm8, Size::Word),
            Unit::Half => (Movzx_r32_rm16, Size::Word),
            Unit::Word => (Mov_r32_rm32, Size::Word),
            Unit::Long => (Mov_r64_rm64, Size::Long),
        };
        self.compute(code, size, &[Operand::Memory(address)])
    }

    pub(super) fn store_scalar(&self, unit: Unit, pointer: Pointer, value: Held) {
        let (code, size) = match unit {
            Unit::Byte => (Mov_rm8_r8, Size::Byte),
            Unit::Half => (Mov_rm16_r16, Size::Half),
            Unit::Word => (Mov_rm32_r32, Size::Word),
            Unit::Long => (Mov_rm64_r64, Size::Long),
        };
        self.act(code, &[self.memory(pointer), Operand::Register(self.in_general(value).sized(size))]);
    }

    fn load_register(&self, pointer: Pointer, size: Size) -> Register {
        let code = if size == Size::Xmm { VEX_Vmovups_xmm_xmmm128 } else { VEX_Vmovups_ymm_ymmm256 };
        self.compute(code, size, &[self.memory(pointer)])
    }

    fn store_register(&self, pointer: Pointer, register: Register) {
        let code = if register.size == Size::Xmm { VEX_Vmovups_xmmm128_xmm } else { VEX_Vmovups_ymmm256_ymm };
        self.act(code, &[self.memory(pointer), Operand::Register(register)]);
    }

    fn load_halves(&self, low: Pointer, high: Pointer) -> Register {
        self.join_halves(self.load_register(low, Size::Xmm), self.memory(high))
    }

    pub(super) fn load_lanes(&self, access: &Access, pointers: &[Pointer]) -> Regs<'m> {
        let word = |register: Register| Held::vector(Type::I32, |_| register);
        let run = WIDTH as usize / pointers.len();
        let longs = |lanes: [usize; 4]| {
            self.join_runs(4, |at| self.splat(Type::I64, self.memory(pointers[lanes[at as usize] / run])))
        };
        match (access.unit, access.count) {
            (Unit::Long, _) => {
                Regs::from_elem(Held::vector(Type::I64, |part| longs([0, 1, 2, 3].map(|at| 4 * part + at))), 1)
            }
            (_, 2) if run == 1 => {
                let pairs = [[0, 1, 4, 5], [2, 3, 6, 7]].map(longs);
                (0..2).map(|odd| word(self.every_other_word(pairs, odd))).collect()
            }
            (_, 3 | 4) if run == 1 => {
                let rows = [0, 1, 2, 3].map(|lane| self.load_halves(pointers[lane], pointers[lane + 4]));
                self.transpose(rows)[..access.count.into()].iter().copied().map(word).collect()
            }
            // A load may read past its unit.
            (unit, count) => Regs::from_iter((0..count).map(|at| {
                let one = |run: u32| self.memory(self.offset_by(pointers[run as usize], (4 * at).into()));
                let words = word(self.join_runs(pointers.len() as u32, |run| self.splat(Type::I32, one(run))));
                if unit == Unit::Word {
                    words
                } else {
                    self.with_constant(Binary::And, words, (1 << (8 * unit as u32)) - 1)
                }
            })),
        }
    }

    pub(super) fn store_lanes(&self, access: &Access, pointers: impl Iterator<Item = Pointer>, words: &[Held]) {
        let ty = access.unit.ty();
        let rows = (words.len() > 1)
            .then(|| self.transpose([0, 1, 2, 3].map(|at| self.in_vectors(words[at % words.len()])[0])));
        for (lane, pointer) in (0..).zip(pointers) {
            let Some(row) = rows.map(|rows| rows[lane % 4]) else {
                self.store_scalar(access.unit, pointer, self.extract(ty, words[0], lane as u32));
                continue;
            };
            let half = self.half_of(row, lane / 4);
            if access.count == 4 {
                self.store_register(pointer, half);
                continue;
            }
            self.act(VEX_Vmovq_xmmm64_xmm, &[self.memory(pointer), Operand::Register(half)]);
            if access.count == 3 {
                let third = self.memory(self.offset_by(pointer, 8));
                self.act(VEX_Vpextrd_rm32_xmm_imm8, &[third, Operand::Register(half), Operand::Immediate(2)]);
            }
        }
    }

    pub(super) fn load_consecutive(&self, access: &Access, pointers: &[Pointer], mask: Option<Held>) -> Regs<'m> {
        let masks = mask.map(|mask| self.in_memory_order(&[mask; 2][..access.count.into()]));
        let load = |at: usize| match (self.places_of(access, pointers, at), masks.map(|masks| masks[at])) {
            ((whole, None), None) => self.load_register(whole, Size::Ymm),
            ((low, Some(high)), None) => self.load_halves(low, high),
            ((whole, None), Some(mask)) => {
                self.compute(VEX_Vpmaskmovd_ymm_ymm_m256, Size::Ymm, &[Operand::Register(mask), self.memory(whole)])
            }
            ((low, Some(high)), Some(mask)) => {
                let [low, high] = [(0, low), (1, high)].map(|(half, pointer)| {
                    let operands = [Operand::Register(self.half_of(mask, half)), self.memory(pointer)];
                    self.compute(VEX_Vpmaskmovd_xmm_xmm_m128, Size::Xmm, &operands)
                });
                self.join_halves(low, Operand::Either(high))
            }
        };
        if access.count == 1 {
            return Regs::from_elem(Held::vector(Type::I32, load), 1);
        }
        let pairs = [0, 1].map(load);
        (0..2)
            .map(|odd| Held::vector(Type::I32, |_| self.swap_middle_quarters(self.every_other_word(pairs, odd))))
            .collect()
    }

    pub(super) fn store_consecutive(&self, access: &Access, pointers: &[Pointer], words: &[Held], mask: Option<Held>) {
        let masks = mask.map(|mask| self.in_memory_order(&[mask; 2][..words.len()]));
        let store = |pointer, new: Register, mask: Option<Register>| {
            let Some(mask) = mask else { return self.store_register(pointer, new) };
            // Masked stores are slow on some CPUs.
            if access.sharing == Sharing::Owned && access.limit.is_none() {
                let [mask, ours, old] =
                    [mask, new, self.load_register(pointer, new.size)].map(|it| it.sized(Size::Ymm));
                return self.store_register(pointer, self.blend(mask, ours, old).sized(new.size));
            }
            let code = if new.size == Size::Xmm { VEX_Vpmaskmovd_m128_xmm_xmm } else { VEX_Vpmaskmovd_m256_ymm_ymm };
            self.act(code, &[self.memory(pointer), Operand::Register(mask), Operand::Register(new)]);
        };
        for (at, new) in self.in_memory_order(words).into_iter().enumerate().take(words.len()) {
            let mask = masks.map(|masks| masks[at]);
            match self.places_of(access, pointers, at) {
                (whole, None) => store(whole, new, mask),
                (low, Some(high)) => [low, high].into_iter().enumerate().for_each(|(half, pointer)| {
                    store(pointer, self.half_of(new, half), mask.map(|mask| self.half_of(mask, half)));
                }),
            }
        }
    }

    /// One vector as it is, or two with each lane's words together.
    fn in_memory_order(&self, words: &[Held]) -> [Register; 2] {
        let &[first, second] = words else { return self.in_vectors(words[0]) };
        let [first, second] = [first, second].map(|word| self.swap_middle_quarters(self.in_vectors(word)[0]));
        self.zip_words(first, second)
    }

    /// Where memory has one of those registers: all of it, or its two halves.
    fn places_of(&self, access: &Access, pointers: &[Pointer], register: usize) -> (Pointer, Option<Pointer>) {
        match *pointers {
            [whole] => (self.offset_by(whole, 32 * register as i64), None),
            [low, high] if access.count == 1 => (low, Some(high)),
            _ => (pointers[register], None),
        }
    }
}
