//! The emitter's back end for the baseline: lists one function's instructions.

use super::frame::{ARGS, SCRATCH};
use super::instruction::{
    Address, Backing, Base, COPY, Effect, Instruction, Item, Label, Listing, Operand, Register, Size,
};
use super::memory::Pointer;
use super::pool::Words;
use super::value::{Form, Held, by_size};
use super::{Module, WIDTH};
use crate::ir::{Access, Binary, Ordering, Routine, Sharing, SubroutineId, Type, Unary, Unit, Value};
use crate::jit::emit::{self, Backend, RegType};
use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, RAX};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

pub type Regs<'m> = emit::Regs<Function<'m>>;

/// The first two virtual registers hold the addresses of the routine's arguments and of scratch memory.
const ARGS_REGISTER: Register = Register { number: 0, size: Size::Long };
const SCRATCH_REGISTER: Register = Register { number: 1, size: Size::Long };

pub struct Function<'m> {
    module: &'m Module,
    subroutines: &'m [Label],
    /// The routines that it runs, by name.
    others: &'m FxHashMap<&'static str, Label>,
    listing: RefCell<Listing>,
    current: Cell<Label>,
    /// Where it returns.
    end: Label,
    /// The register for each entry of the pool, in a general register or a vector one.
    constants: RefCell<FxHashMap<(u32, Size), Register>>,
    /// The register for the address of each table, and the table's place in the pool.
    tables: RefCell<FxHashMap<Value, (Register, u32)>>,
    /// Where scalars were loaded from, if that never changes. Floats are quicker to broadcast from there.
    sources: RefCell<FxHashMap<u32, Address>>,
}

impl<'m> Function<'m> {
    pub fn new(
        module: &'m Module,
        start: Label,
        subroutines: &'m [Label],
        others: &'m FxHashMap<&'static str, Label>,
    ) -> Self {
        Self {
            module,
            subroutines,
            others,
            listing: RefCell::new(Listing { start, items: Vec::new(), backings: vec![Backing::Temporary; 2] }),
            current: Cell::new(start),
            end: module.label(),
            constants: RefCell::default(),
            tables: RefCell::default(),
            sources: RefCell::default(),
        }
    }

    pub fn finish(self) -> Listing {
        self.enter(self.end);
        self.act(Retnq, &[]);
        let mut listing = self.listing.into_inner();
        let table = |(register, offset)| (Lea_r64_m, register, Address::new(Base::Pool, offset as i32));
        let tables = self.tables.into_inner().into_values().map(table);
        let addresses = [(Mov_r64_rm64, ARGS_REGISTER, ARGS), (Mov_r64_rm64, SCRATCH_REGISTER, SCRATCH)];
        let define = |(code, register, address)| {
            let instruction = Instruction::new(code, &[Operand::Memory(address)]);
            Item::Instruction(Instruction { result: Some(register), ..instruction })
        };
        listing.items.splice(..0, addresses.into_iter().chain(tables).map(define));
        listing
    }

    fn push(&self, item: Item) {
        self.listing.borrow_mut().items.push(item);
    }

    fn register(&self, size: Size, backing: Backing) -> Register {
        let backings = &mut self.listing.borrow_mut().backings;
        backings.push(backing);
        Register { number: backings.len() as u32 - 1, size }
    }

    pub(super) fn list(&self, instruction: Instruction) {
        self.push(Item::Instruction(instruction));
    }

    /// Lists an instruction with a new register for its result.
    pub(super) fn define(&self, size: Size, instruction: Instruction) -> Register {
        let result = self.register(size, Backing::Temporary);
        self.list(Instruction { result: Some(result), ..instruction });
        result
    }

    pub(super) fn compute(&self, code: Code, size: Size, operands: &[Operand]) -> Register {
        self.define(size, Instruction::new(code, operands))
    }

    /// For an instruction that changes its first operand.
    pub(super) fn update_copy(&self, code: Code, first: Register, operands: &[Operand]) -> Register {
        self.define(first.size, Instruction { tied: Some(first), ..Instruction::new(code, operands) })
    }

    pub(super) fn act(&self, code: Code, operands: &[Operand]) {
        self.list(Instruction { effect: Effect::Acts, ..Instruction::new(code, operands) });
    }

    /// A general register gets the first two words.
    pub(super) fn pooled(&self, words: Words, size: Size) -> Register {
        let offset = self.module.pool.borrow_mut().add(words);
        let new = || self.register(size, Backing::Constant(offset));
        self.constants.borrow_mut().entry((offset, size.whole())).or_insert_with(new).sized(size)
    }

    pub(super) fn source_of(&self, scalar: Register) -> Option<Address> {
        self.sources.borrow().get(&scalar.number).copied()
    }

    /// Jumps to one of the blocks, which are numbered from `first`.
    fn bisect(&self, index: Held, first: usize, blocks: &[Label]) {
        let (lower, upper) = blocks.split_at(blocks.len() / 2);
        if lower.is_empty() {
            return self.jump(upper[0]);
        }
        let middle = first + lower.len();
        let in_upper = self.module.label();
        self.guard(self.with_constant(Binary::ULt, index, middle as u64), in_upper);
        self.bisect(index, first, lower);
        self.enter(in_upper);
        self.bisect(index, middle, upper);
    }

    fn pass(&self, values: &[Held]) {
        for (index, &value) in (0..).zip(values) {
            let place = self.module.frame.borrow_mut().passed(index);
            self.store_whole(place.into(), value);
        }
    }
}

impl<'m> Backend for Function<'m> {
    type Reg = Held;
    /// Its registers are assigned, unlike a value's.
    type Variable = Held;
    type Pointer = Pointer;
    type Block = Label;
    type Region = ();

    fn type_of(&self, reg: Held) -> RegType {
        RegType { ty: reg.ty, is_vector: reg.is_vector() }
    }

    fn constant(&self, ty: Type, bits: u64) -> Held {
        Held::constant(ty, bits)
    }

    fn words(&self, words: &[u32]) -> Held {
        Held::vector(Type::I32, |_| self.pooled(words.try_into().expect("they fill a register"), Size::Ymm))
    }

    fn table(&self, value: Value, words: &[u32]) -> Held {
        let add = || (self.register(Size::Long, Backing::Temporary), self.module.pool.borrow_mut().add_table(words));
        Held::general(Type::I64, self.tables.borrow_mut().entry(value).or_insert_with(add).0)
    }

    fn args(&self) -> Pointer {
        Address::new(Base::Register(ARGS_REGISTER), 0).into()
    }

    fn scratch(&self) -> Pointer {
        Address::new(Base::Register(SCRATCH_REGISTER), 0).into()
    }

    fn unary(&self, op: Unary, a: Held) -> Held {
        self.emit_unary(op, a)
    }

    fn binary(&self, op: Binary, a: Held, b: Held) -> Held {
        self.emit_binary(op, a, b)
    }

    fn fma(&self, operands: [Held; 3]) -> Held {
        self.emit_fma(operands)
    }

    fn select(&self, condition: Held, a: Held, b: Held) -> Held {
        self.emit_select(condition, a, b)
    }

    fn broadcast(&self, scalar: Held) -> Held {
        Held { ty: scalar.ty, form: Form::Vector(self.in_vectors(scalar)) }
    }

    fn extract(&self, ty: Type, vector: Held, lane: u32) -> Held {
        let bytes = lane * RegType::scalar(ty).bytes(WIDTH);
        let part = self.in_vectors(vector)[bytes as usize / 32];
        match self.listing.borrow().backings[part.index()] {
            Backing::Constant(offset) if ty == Type::I32 => {
                Held::constant(ty, self.module.pool.borrow().word_at(offset + bytes).into())
            }
            _ => Held { ty, form: Form::Lane(part, bytes as u8 % 32) },
        }
    }

    fn take_apart(&self, words: Held) -> Vec<Held> {
        (0..WIDTH).map(|lane| self.extract(Type::I32, words, lane)).collect()
    }

    fn shuffle(&self, size: u32, regs: &[Held], sources: &[Held]) -> Regs<'m> {
        let groups = self.words(&std::array::from_fn::<_, { WIDTH as usize }, _>(|lane| lane as u32 / size * size));
        let shuffle = |(&reg, &sources): (&Held, &Held)| match (size, reg.ty.bits()) {
            (4, ..=32) => {
                Held::vector(reg.ty, |_| self.take_in_quads(self.in_vectors(reg)[0], self.in_vectors(sources)[0]))
            }
            _ => self.take_lanes(reg, self.binary(Binary::Or, sources, groups)),
        };
        regs.iter().zip(sources).map(shuffle).collect()
    }

    fn permute(&self, size: u32, regs: &[Held], source: impl Fn(u32) -> u32) -> Regs<'m> {
        let sources = |register: u32| {
            let words: Words = std::array::from_fn(|lane| source(register * WIDTH + lane as u32));
            self.words(&words)
        };
        self.shuffle(size, regs, &Regs::from_iter((0..regs.len() as u32).map(sources)))
    }

    fn any(&self, mask: Held) -> Held {
        self.with_constant(Binary::Ne, self.sign_bits(mask), 0)
    }

    fn lane_bits(&self, mask: &[Held]) -> Held {
        let append = |later, bits| self.binary(Binary::Or, self.with_constant(Binary::Shl, later, WIDTH.into()), bits);
        mask.iter().rev().map(|&mask| self.sign_bits(mask)).reduce(append).expect("a mask has a register")
    }

    fn pointer(&self, address: Held) -> Pointer {
        Address::new(Base::Register(self.in_general(address)), 0).into()
    }

    fn address(&self, pointer: Pointer) -> Held {
        let register = match self.resolve(pointer) {
            Address { base: Base::Register(base), index: None, displacement: 0 } => base,
            address => self.compute(Lea_r64_m, Size::Long, &[Operand::Memory(address)]),
        };
        Held::general(Type::I64, register)
    }

    fn offset(&self, pointer: Pointer, bytes: Held) -> Pointer {
        self.add_index(pointer, bytes)
    }

    fn offset_by(&self, pointer: Pointer, bytes: i64) -> Pointer {
        self.add_displacement(pointer, bytes)
    }

    fn select_pointer(&self, condition: Held, a: Pointer, b: Pointer) -> Pointer {
        self.pointer(self.select_scalar(condition, self.address(a), self.address(b)))
    }

    fn stack_slot(&self, ty: RegType, count: u32) -> Pointer {
        let bytes = count * ty.bytes(WIDTH);
        Address::new(Base::Frame, self.module.frame.borrow_mut().reserve(bytes)).into()
    }

    /// No load is ever moved or merged, so each that is used is as good as volatile.
    fn load(&self, ty: RegType, pointer: Pointer, _volatile: bool) -> Held {
        self.load_whole(ty, pointer)
    }

    fn store(&self, pointer: Pointer, value: Held) {
        self.store_whole(pointer, value);
    }

    fn prefetch(&self, pointer: Pointer, to_write: bool) {
        self.act(if to_write { Prefetchw_m8 } else { Prefetcht0_m8 }, &[self.memory(pointer)]);
    }

    fn load_unit(&self, access: &Access, pointer: Pointer) -> Held {
        let address = self.resolve(pointer);
        let register = self.load_scalar(access.unit, address);
        if access.sharing == Sharing::Constant && matches!(access.unit, Unit::Word | Unit::Long) {
            self.sources.borrow_mut().insert(register.number, address);
        }
        Held::general(access.unit.ty(), register)
    }

    fn store_unit(&self, access: &Access, pointer: Pointer, value: Held) {
        self.store_scalar(access.unit, pointer, value);
    }

    fn gather(&self, access: &Access, pointers: &[Pointer]) -> Regs<'m> {
        self.load_lanes(access, pointers)
    }

    fn scatter(&self, access: &Access, pointers: impl Iterator<Item = Pointer>, words: &[Held]) {
        self.store_lanes(access, pointers, words);
    }

    fn moves_groups(&self, access: &Access) -> bool {
        access.unit == Unit::Word
    }

    fn avoids_mask(&self, _: &Access) -> bool {
        false
    }

    fn load_groups(&self, access: &Access, pointers: &[Pointer], mask: Option<Held>) -> Regs<'m> {
        self.load_consecutive(access, pointers, mask)
    }

    fn store_groups(&self, access: &Access, pointers: &[Pointer], words: &[Held], mask: Option<Held>) {
        self.store_consecutive(access, pointers, words, mask);
    }

    /// x86 orders loads and stores that strictly by itself.
    fn fence(&self, _: Ordering) {}

    fn swap_if(&self, pointer: Pointer, expected: Held, new: Held) -> Held {
        let (copy, swap, held) =
            by_size(new.ty, (Mov_r32_rm32, Cmpxchg_rm32_r32, EAX), (Mov_r64_rm64, Cmpxchg_rm64_r64, RAX));
        let swap = Instruction::new(swap, &[self.memory(pointer), Operand::Register(self.in_general(new))]);
        self.act(copy, &[Operand::Reserved(held), self.as_operand(expected)]);
        self.list(Instruction { effect: Effect::Locks, ..swap });
        Held::general(new.ty, self.compute(copy, new.scalar_size(), &[Operand::Reserved(held)]))
    }

    fn variable(&self, RegType { ty, is_vector }: RegType) -> Held {
        match is_vector {
            true => Held::vector(ty, |_| self.register(Size::Ymm, Backing::Variable)),
            false => Held::general(ty, self.register(Size::Long, Backing::Variable)),
        }
    }

    fn get(&self, variable: Held, _: RegType) -> Held {
        match variable.form {
            Form::Vector(parts) => Held::vector(variable.ty, |part| self.update_copy(COPY, parts[part], &[])),
            _ => Held::general(variable.ty, self.update_copy(COPY, self.in_general(variable), &[])),
        }
    }

    fn set(&self, variable: Held, value: Held) {
        let copy =
            |to, from| self.list(Instruction { result: Some(to), tied: Some(from), ..Instruction::new(COPY, &[]) });
        match variable.form {
            Form::Vector(parts) => {
                let new = self.in_vectors(value);
                (0..by_size(variable.ty, 1, 2)).for_each(|part| copy(parts[part], new[part]));
            }
            _ => copy(self.in_general(variable), self.in_general(value)),
        }
    }

    fn block(&self, _name: &str) -> Label {
        self.module.label()
    }

    fn enter(&self, block: Label) {
        let falls_into = |item: &mut Item| matches!(*item, Item::Jump(Jmp_rel32_64, to) if to == block);
        let items = &mut self.listing.borrow_mut().items;
        items.pop_if(falls_into);
        // A branch around a lone jump becomes one branch. The label may then go, and registers keep their contents.
        if let [.., Item::Jump(branch, around), Item::Jump(Jmp_rel32_64, to)] = items[..]
            && around == block
            && branch != Jmp_rel32_64
        {
            items.splice(items.len() - 2.., [Item::Jump(branch.negate_condition_code(), to)]);
        }
        items.push(Item::Label(block));
        self.current.set(block);
    }

    fn jump(&self, to: Label) {
        self.push(Item::Jump(Jmp_rel32_64, to));
    }

    fn guard(&self, condition: Held, otherwise: Label) {
        self.push(Item::Jump(self.test(condition).jump_unless, otherwise));
    }

    fn switch(&self, index: Held, blocks: &[Label], otherwise: Label) {
        self.guard(self.with_constant(Binary::ULt, index, blocks.len() as u64), otherwise);
        self.bisect(index, 0, blocks);
    }

    fn open_region(&self) {}

    fn close_region(&self, (): (), _: Label) {}

    fn parameters(&self, types: &[RegType]) -> Vec<Held> {
        let receive = |(index, &ty)| {
            let place = self.module.frame.borrow_mut().passed(index);
            self.load_whole(ty, place.into())
        };
        (0..).zip(types).map(receive).collect()
    }

    fn call(&self, callee: SubroutineId, args: &[Held], results: &[RegType]) -> Vec<Held> {
        self.pass(args);
        self.push(Item::Call(self.subroutines[callee.index()]));
        self.parameters(results)
    }

    fn run(&self, other: &Routine, args: Pointer) {
        self.store_whole(ARGS.into(), self.address(args));
        self.push(Item::Call(self.others[other.name]));
        self.store_whole(ARGS.into(), self.address(self.args()));
    }

    fn give(&self, results: &[Held]) {
        self.pass(results);
        self.jump(self.end);
    }

    fn leave_unless(&self, condition: Held) {
        self.guard(condition, self.end);
    }
}
