//! x86 instructions on any number of virtual registers.

use iced_x86::Code;
use smallvec::SmallVec;

/// How much of a register an instruction names. The last two are of vector registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Size {
    Byte,
    Half,
    Word,
    Long,
    Xmm,
    Ymm,
}

impl Size {
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Xmm | Self::Ymm)
    }

    /// All of such a register.
    pub fn whole(self) -> Self {
        if self.is_vector() { Self::Ymm } else { Self::Long }
    }
}

/// A virtual register. One instruction sets it, unless it is a [`Backing::Variable`].
#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    pub number: u32,
    pub size: Size,
}

impl Register {
    pub fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }

    pub fn index(self) -> usize {
        self.number as usize
    }
}

/// Where a virtual register is while no real one holds it.
#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    /// A slot of the frame, if it comes to that.
    Temporary,
    /// A slot, which each assignment writes.
    Variable,
    /// This many bytes into the pool.
    Constant(u32),
}

#[derive(Clone, Copy)]
pub enum Base {
    Register(Register),
    Frame,
    Pool,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Base,
    pub index: Option<Register>,
    pub displacement: i32,
}

impl Address {
    pub fn new(base: Base, displacement: i32) -> Self {
        Self { base, index: None, displacement }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    /// The register or its backing, where the instruction takes memory too.
    Either(Register),
    /// This many bytes into a register's backing.
    Within(Register, u8),
    Memory(Address),
    /// A real register that is never given out.
    Reserved(iced_x86::Register),
    Immediate(u8),
}

/// What an instruction does beside giving its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    None,
    /// For the next instruction alone.
    SetsFlags,
    Acts,
    /// The same, with a `lock` prefix.
    Locks,
}

/// The code of an instruction that only copies its tied register.
pub const COPY: Code = Code::INVALID;

pub struct Instruction {
    pub code: Code,
    /// It comes before the other operands.
    pub result: Option<Register>,
    /// What the result's register must hold beforehand.
    pub tied: Option<Register>,
    pub operands: SmallVec<[Operand; 3]>,
    /// Whether the first two operands, a `Register` and an `Either`, may change places.
    pub commutes: bool,
    pub effect: Effect,
}

impl Instruction {
    pub fn new(code: Code, operands: &[Operand]) -> Self {
        let operands = SmallVec::from_slice(operands);
        Self { code, result: None, tied: None, operands, commutes: false, effect: Effect::None }
    }

    /// What it reads from real registers, or would if they held it.
    pub fn sources(&self) -> SmallVec<[Register; 6]> {
        let mut sources = SmallVec::from_iter(self.tied);
        for operand in &self.operands {
            match *operand {
                Operand::Register(register) | Operand::Either(register) => sources.push(register),
                Operand::Memory(Address { base, index, .. }) => {
                    if let Base::Register(base) = base {
                        sources.push(base);
                    }
                    sources.extend(index);
                }
                Operand::Within(..) | Operand::Reserved(_) | Operand::Immediate(_) => {}
            }
        }
        sources
    }
}

/// A place in the code of any function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

pub enum Item {
    Instruction(Instruction),
    Label(Label),
    Jump(Code, Label),
    /// The callee may change every register.
    Call(Label),
    Dropped,
}

/// One function.
pub struct Listing {
    pub start: Label,
    pub items: Vec<Item>,
    /// Of each virtual register.
    pub backings: Vec<Backing>,
}
