//! Encodes instructions on real registers, and joins jumps to their labels.

use super::frame::{ARGS, SCRATCH};
use super::instruction::{Label, Size};
use super::pool::Pool;
use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

pub const FRAME_POINTER: Register = Register::RBP;

#[derive(Clone, Copy)]
pub enum RealOperand {
    Register(Register),
    /// With the base `RIP`, the displacement is from the start of the pool.
    Memory {
        base: Register,
        index: Register,
        displacement: i32,
    },
    Immediate(u8),
}

impl RealOperand {
    pub fn memory(base: Register, displacement: i32) -> Self {
        Self::Memory { base, index: Register::None, displacement }
    }

    /// By the number that it is encoded as.
    pub fn register(number: u8, size: Size) -> Self {
        Self::Register(real_register(number, size))
    }
}

pub fn real_register(number: u8, size: Size) -> Register {
    let first = match size {
        // AH to BH come between the first four and the rest.
        Size::Byte if number >= 4 => Register::AH,
        Size::Byte => Register::AL,
        Size::Half => Register::AX,
        Size::Word => Register::EAX,
        Size::Long => Register::RAX,
        Size::Xmm => Register::XMM0,
        Size::Ymm => Register::YMM0,
    };
    first + u32::from(number)
}

pub struct Assembler {
    encoder: Encoder,
    position: usize,
    /// Where each label is.
    labels: Vec<usize>,
    /// Where each jump ends. Its last four bytes are the distance.
    jumps: Vec<(usize, Label)>,
}

impl Assembler {
    pub fn new(pool: Pool, labels: u32) -> Self {
        let mut encoder = Encoder::new(64);
        encoder.set_buffer(pool.bytes().into());
        Self { encoder, position: pool.bytes().len(), labels: vec![0; labels as usize], jumps: Vec::new() }
    }

    pub fn emit(&mut self, code: Code, operands: &[RealOperand]) {
        self.encode(&instruction(code, operands));
    }

    pub fn emit_locked(&mut self, code: Code, operands: &[RealOperand]) {
        let mut locked = instruction(code, operands);
        locked.set_has_lock_prefix(true);
        self.encode(&locked);
    }

    fn encode(&mut self, instruction: &Instruction) {
        self.position += self.encoder.encode(instruction, self.position as u64).expect("the operands fit the code");
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position;
    }

    /// `code` is a jump or a call with a distance of 32 bits.
    pub fn jump(&mut self, code: Code, to: Label) {
        self.encode(&Instruction::with_branch(code, 0).expect("it is a branch"));
        self.jumps.push((self.position, to));
    }

    /// Adds the C function that calls `body`, with the frame pointer this far into scratch memory. Gives where it starts.
    pub fn entry(&mut self, body: Label, frame_pointer: u32) -> usize {
        use Register::{EBP, R12, R13, R14, R15, RBP, RBX, RDI, RSI};
        const KEPT: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
        let start = self.position;
        KEPT.iter().for_each(|&kept| self.emit(Code::Push_r64, &[RealOperand::Register(kept)]));
        self.encode(&Instruction::with2(Code::Mov_r32_imm32, EBP, frame_pointer).expect("it takes any word"));
        self.emit(Code::Add_r64_rm64, &[FRAME_POINTER, RSI].map(RealOperand::Register));
        for (place, parameter) in [(ARGS, RDI), (SCRATCH, RSI)] {
            let place = RealOperand::memory(FRAME_POINTER, place.displacement);
            self.emit(Code::Mov_rm64_r64, &[place, RealOperand::Register(parameter)]);
        }
        self.jump(Code::Call_rel32_64, body);
        KEPT.iter().rev().for_each(|&kept| self.emit(Code::Pop_r64, &[RealOperand::Register(kept)]));
        self.emit(Code::VEX_Vzeroupper, &[]);
        self.emit(Code::Retnq, &[]);
        start
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut bytes = self.encoder.take_buffer();
        for (end, label) in self.jumps {
            let distance = self.labels[label.0 as usize].wrapping_sub(end) as u32;
            bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        bytes
    }
}

fn instruction(code: Code, operands: &[RealOperand]) -> Instruction {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    for (at, &operand) in (0..).zip(operands) {
        match operand {
            RealOperand::Register(register) => instruction.set_op_register(at, register),
            RealOperand::Memory { base, index, displacement } => {
                instruction.set_op_kind(at, OpKind::Memory);
                instruction.set_memory_base(base);
                instruction.set_memory_index(index);
                // As short as it can be.
                instruction.set_memory_displ_size(1);
                instruction.set_memory_displacement64(i64::from(displacement) as u64);
            }
            RealOperand::Immediate(byte) => {
                instruction.set_op_kind(at, OpKind::Immediate8);
                instruction.set_immediate8(byte);
            }
        }
    }
    instruction
}
