//! Gives out real registers and slots of the frame, and encodes each instruction as it goes.
//!
//! When no register is free, the value whose next use is furthest away makes room (Belady's rule).

use super::assembler::{Assembler, FRAME_POINTER, RealOperand, real_register};
use super::frame::Frame;
use super::instruction::{Backing, Base, COPY, Effect, Instruction, Item, Label, Listing, Operand, Register, Size};
use super::liveness::{Lifetime, Liveness, NEVER};
use iced_x86::Code;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A bit for each. Division and compare-and-exchange need RAX and RDX, and RSP and RBP are the two stacks'.
const GENERAL_REGISTERS: u16 = !(1 << 0 | 1 << 2 | 1 << 4 | 1 << 5);

/// The real registers of one kind.
struct Bank {
    holders: [Option<Holder>; 16],
    free: u16,
    /// Those that the present instruction reads.
    pinned: u16,
}

#[derive(Clone, Copy)]
struct Holder {
    register: Register,
    next_use: u32,
}

/// Where a virtual register is at present.
#[derive(Clone, Copy, Default)]
struct Location {
    real: Option<u8>,
    /// If it has one, that holds it too.
    slot: Option<i32>,
}

struct Allocator<'a> {
    assembler: &'a mut Assembler,
    frame: &'a mut Frame,
    backings: Vec<Backing>,
    liveness: Liveness,
    locations: Vec<Location>,
    /// The general registers and the vector ones.
    banks: [Bank; 2],
    /// When the slot of each register that has one may be given back, its number, and whether it is a vector.
    expiries: BinaryHeap<Reverse<(u32, u32, bool)>>,
    /// Loops that have begun, each inside the one before.
    loops: Vec<Range<u32>>,
}

pub fn encode(mut listing: Listing, frame: &mut Frame, assembler: &mut Assembler) {
    let liveness = Liveness::new(&mut listing);
    assembler.place(listing.start);
    let mut allocator = Allocator {
        assembler,
        frame,
        locations: vec![Location::default(); listing.backings.len()],
        backings: listing.backings,
        liveness,
        banks: [GENERAL_REGISTERS, u16::MAX].map(|free| Bank { holders: [None; 16], free, pinned: 0 }),
        expiries: BinaryHeap::new(),
        loops: Vec::new(),
    };
    for (position, item) in (0..).zip(&mut listing.items) {
        match item {
            Item::Instruction(instruction) => allocator.instruction(instruction),
            Item::Label(label) => allocator.label(*label, position),
            Item::Jump(code, to) => allocator.assembler.jump(*code, *to),
            Item::Call(callee) => allocator.assembler.jump(Code::Call_rel32_64, *callee),
            Item::Dropped => {}
        }
        allocator.expire_slots(position);
    }
    allocator.frame.end_function();
}

impl Allocator<'_> {
    fn label(&mut self, label: Label, position: u32) {
        self.assembler.place(label);
        let end = self.liveness.last_jumps[&label].max(position);
        while self.loops.pop_if(|earlier| earlier.end <= end).is_some() {}
        self.loops.push(position..end);
    }

    fn instruction(&mut self, instruction: &mut Instruction) {
        let sources = instruction.sources();
        for &source in &sources {
            self.pin(source);
        }
        if let (true, [Operand::Register(a), Operand::Either(b), ..]) =
            (instruction.commutes, &mut instruction.operands[..])
            && self.real(*a).is_none()
        {
            std::mem::swap(a, b);
        }
        let mut operands =
            SmallVec::<[RealOperand; 4]>::from_iter(instruction.operands.iter().map(|&it| self.resolve(it)));
        let tied = instruction.tied.map(|tied| (tied, self.real(tied)));
        for source in sources {
            self.note_next_use(source);
        }

        let Some(result) = instruction.result else { return self.emit(instruction, &operands) };
        let real = match tied {
            Some((tied, Some(real))) if self.real(tied).is_none() => real,
            Some((tied, held_in)) => {
                let real = self.make_room(result.size);
                let whole = result.size.whole();
                self.copy(
                    real,
                    whole,
                    held_in.map_or_else(|| self.backing(tied, 0), |it| RealOperand::register(it, whole)),
                );
                real
            }
            None => {
                // The instruction reads all before it writes.
                self.bank(result.size).pinned = 0;
                self.make_room(result.size)
            }
        };
        operands.insert(0, RealOperand::register(real, result.size));
        self.emit(instruction, &operands);
        self.hold(result, real);
        if self.lifetime(result).needs_backing {
            self.write_backing(result, real);
        }
        self.note_next_use(result);
    }

    fn emit(&mut self, instruction: &Instruction, operands: &[RealOperand]) {
        match instruction.effect {
            _ if instruction.code == COPY => {}
            Effect::Locks => self.assembler.emit_locked(instruction.code, operands),
            _ => self.assembler.emit(instruction.code, operands),
        }
        self.banks.iter_mut().for_each(|bank| bank.pinned = 0);
    }

    fn resolve(&mut self, operand: Operand) -> RealOperand {
        match operand {
            Operand::Either(register) if self.real(register).is_none() => self.backing(register, 0),
            Operand::Register(register) | Operand::Either(register) => RealOperand::Register(self.fetch(register)),
            Operand::Within(register, bytes) => self.backing(register, bytes.into()),
            Operand::Memory(address) => RealOperand::Memory {
                base: match address.base {
                    Base::Register(base) => self.fetch(base),
                    Base::Frame => FRAME_POINTER,
                    Base::Pool => iced_x86::Register::RIP,
                },
                index: address.index.map_or(iced_x86::Register::None, |index| self.fetch(index)),
                displacement: address.displacement,
            },
            Operand::Reserved(register) => RealOperand::Register(register),
            Operand::Immediate(byte) => RealOperand::Immediate(byte),
        }
    }

    /// Brings a value into a real register, which keeps it for this instruction.
    fn fetch(&mut self, register: Register) -> iced_x86::Register {
        let real = self.real(register).unwrap_or_else(|| {
            let real = self.make_room(register.size);
            self.copy(real, register.size.whole(), self.backing(register, 0));
            self.hold(register, real);
            self.pin(register);
            real
        });
        real_register(real, register.size)
    }

    /// A real register that holds nothing, and that the instruction does not read.
    fn make_room(&mut self, size: Size) -> u8 {
        let bank = self.bank(size);
        if let free @ 1.. = bank.free & !bank.pinned {
            return free.trailing_zeros() as u8;
        }
        let held = (0..).zip(bank.holders).filter_map(|(real, holder)| Some((real, holder?)));
        let furthest = held.filter(|(real, _)| bank.pinned >> real & 1 == 0).max_by_key(|(_, holder)| holder.next_use);
        let (real, Holder { register, .. }) = furthest.expect("an instruction has few operands");
        if self.backings[register.index()] == Backing::Temporary && self.locations[register.index()].slot.is_none() {
            self.write_backing(register, real);
        }
        self.release(register, real);
        real
    }

    fn note_next_use(&mut self, register: Register) {
        let next_use = self.liveness.next_uses.pop().expect("each mention has one");
        match self.real(register) {
            Some(real) if next_use == NEVER => self.release(register, real),
            Some(real) => self.bank(register.size).holders[usize::from(real)] = Some(Holder { register, next_use }),
            None => {}
        }
    }

    fn hold(&mut self, register: Register, real: u8) {
        self.locations[register.index()].real = Some(real);
        self.bank(register.size).free &= !(1 << real);
    }

    fn release(&mut self, register: Register, real: u8) {
        self.locations[register.index()].real = None;
        let bank = self.bank(register.size);
        bank.holders[usize::from(real)] = None;
        bank.free |= 1 << real;
    }

    fn pin(&mut self, register: Register) {
        if let Some(real) = self.real(register) {
            self.bank(register.size).pinned |= 1 << real;
        }
    }

    fn real(&self, register: Register) -> Option<u8> {
        self.locations[register.index()].real
    }

    fn bank(&mut self, size: Size) -> &mut Bank {
        &mut self.banks[usize::from(size.is_vector())]
    }

    fn lifetime(&self, register: Register) -> Lifetime {
        self.liveness.lifetimes[register.index()].expect("the register is mentioned")
    }

    fn copy(&mut self, real: u8, size: Size, from: RealOperand) {
        let code = if size.is_vector() { Code::VEX_Vmovaps_ymm_ymmm256 } else { Code::Mov_r64_rm64 };
        self.assembler.emit(code, &[RealOperand::register(real, size), from]);
    }

    fn backing(&self, register: Register, bytes: i32) -> RealOperand {
        match (self.backings[register.index()], self.locations[register.index()].slot) {
            (Backing::Constant(offset), _) => RealOperand::memory(iced_x86::Register::RIP, offset as i32 + bytes),
            (_, slot) => RealOperand::memory(FRAME_POINTER, slot.expect("it is set before it is used") + bytes),
        }
    }

    fn write_backing(&mut self, register: Register, real: u8) {
        let size = register.size.whole();
        if self.locations[register.index()].slot.is_none() {
            self.locations[register.index()].slot = Some(self.frame.take_slot(size));
            self.expiries.push(Reverse((self.lifetime(register).last, register.number, size.is_vector())));
        }
        let code = if size.is_vector() { Code::VEX_Vmovaps_ymmm256_ymm } else { Code::Mov_rm64_r64 };
        self.assembler.emit(code, &[self.backing(register, 0), RealOperand::register(real, size)]);
    }

    /// A value from before a loop is needed again in its next turn, so it keeps its slot to the loop's end.
    fn expire_slots(&mut self, position: u32) {
        while let Some(&Reverse((expiry, number, is_vector))) = self.expiries.peek()
            && expiry <= position
        {
            self.expiries.pop();
            let register = Register { number, size: if is_vector { Size::Ymm } else { Size::Long } };
            let first = self.lifetime(register).first;
            let outermost_since = self.loops.get(self.loops.partition_point(|turn| turn.start <= first));
            match outermost_since.map(|turn| turn.end).filter(|&end| end > position) {
                Some(end) => self.expiries.push(Reverse((end, number, is_vector))),
                None => {
                    let slot = self.locations[register.index()].slot.expect("only those with a slot expire");
                    self.frame.give_back(slot, register.size);
                }
            }
        }
    }
}
