//! The emitter's back end for LLVM.

use super::builder::{Llvm, Reg, Ty, built, element_bits, element_of, lanes_of, vector};
use super::half::StoredHalves;
use super::lines::LineTable;
use super::memory::LoadedPairs;
use super::variables::Variable;
use crate::ir::{Access, Atomic, Binary, Ordering, Routine, Sharing, SubroutineId, Type, Unary, Value};
use crate::jit::Target;
use crate::jit::emit::{Backend, RegType};
use inkwell::basic_block::BasicBlock;
use inkwell::context::Context;
use inkwell::types::BasicType;
use inkwell::values::{FunctionValue, InstructionOpcode as Opcode, PointerValue};
use inkwell::{AtomicOrdering, AtomicRMWBinOp};
use smallvec::SmallVec;
use std::cell::RefCell;

pub const FAST_CALLING_CONVENTION: u32 = 8;
const RELAXED: AtomicOrdering = AtomicOrdering::Monotonic;

pub type Regs<'c> = SmallVec<[Reg<'c>; 4]>;

pub struct Function<'m, 'c> {
    pub llvm: Llvm<'m, 'c>,
    pub target: &'m Target,
    /// The lanes in one register.
    pub width: u32,
    pub routine_name: &'m str,
    pub subroutines: &'m [FunctionValue<'c>],
    pub line_table: Option<&'m LineTable<'c>>,
    pub stored_halves: RefCell<StoredHalves<'c>>,
    pub loaded_pairs: RefCell<LoadedPairs<'c>>,
}

pub fn llvm_type<'c>(context: &'c Context, target: &Target, width: u32, RegType { ty, is_vector }: RegType) -> Ty<'c> {
    let element = match ty {
        // Without mask registers, a vector of bits would be packed and unpacked at every join of paths.
        Type::Bool if is_vector && !target.has_mask_registers => context.i32_type().as_basic_type_enum(),
        Type::Bool => context.bool_type().into(),
        Type::I32 => context.i32_type().into(),
        Type::I64 => context.i64_type().into(),
        Type::F32 => context.f32_type().into(),
        Type::F64 => context.f64_type().into(),
    };
    vector(element, if is_vector { width } else { 1 })
}

impl<'c> Function<'_, 'c> {
    fn ty(&self, ty: RegType) -> Ty<'c> {
        llvm_type(self.llvm.context, self.target, self.width, ty)
    }

    fn address_parameter(&self, at: u32) -> PointerValue<'c> {
        self.llvm.function.get_nth_param(at).expect("every function has both addresses").into_pointer_value()
    }
}

impl<'c> Backend for Function<'_, 'c> {
    type Reg = Reg<'c>;
    type Variable = Variable;
    type Pointer = PointerValue<'c>;
    type Block = BasicBlock<'c>;
    type Region = (BasicBlock<'c>, u32);

    fn type_of(&self, reg: Reg<'c>) -> RegType {
        let integer = match element_bits(reg.get_type()) {
            1 => Type::Bool,
            32 => Type::I32,
            _ => Type::I64,
        };
        let ty = if element_of(reg.get_type()).is_float_type() { integer.float() } else { integer };
        RegType { ty, is_vector: lanes_of(reg) > 1 }
    }

    fn constant(&self, ty: Type, bits: u64) -> Reg<'c> {
        let integer = self.llvm.constant(self.llvm.int(ty.bits()), bits);
        if ty.is_float() { self.llvm.as_float(integer) } else { integer }
    }

    fn words(&self, words: &[u32]) -> Reg<'c> {
        self.llvm.words(words.iter().copied())
    }

    fn table(&self, value: Value, words: &[u32]) -> Reg<'c> {
        self.llvm.address(self.llvm.table(&format!("{}_table{}", self.routine_name, value.index()), words))
    }

    fn args(&self) -> PointerValue<'c> {
        self.address_parameter(0)
    }

    fn scratch(&self) -> PointerValue<'c> {
        self.address_parameter(1)
    }

    fn unary(&self, op: Unary, a: Reg<'c>) -> Reg<'c> {
        self.emit_unary(op, a)
    }

    fn binary(&self, op: Binary, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        self.emit_binary(op, a, b)
    }

    fn fma(&self, operands: [Reg<'c>; 3]) -> Reg<'c> {
        self.llvm.intrinsic("llvm.fma", &operands)
    }

    fn select(&self, condition: Reg<'c>, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        self.llvm.select(self.bits_from(condition), a, b)
    }

    fn widen_halves(&self, words: &[Reg<'c>], high: bool) -> Option<Regs<'c>> {
        self.widen_on_stack(words, high)
    }

    fn broadcast(&self, scalar: Reg<'c>) -> Reg<'c> {
        let llvm = &self.llvm;
        let is_wide_mask = scalar.get_type() == llvm.int(1) && !self.target.has_mask_registers;
        llvm.splat(if is_wide_mask { llvm.convert(Opcode::SExt, scalar, llvm.int(32)) } else { scalar }, self.width)
    }

    fn extract(&self, ty: Type, vector: Reg<'c>, lane: u32) -> Reg<'c> {
        let scalar = self.llvm.extract(vector, lane);
        if ty == Type::Bool { self.bits_from(scalar) } else { scalar }
    }

    /// Extracting two at once is quicker than one, or than a store and a load for each. The `freeze` keeps LLVM from
    /// undoing that.
    fn take_apart(&self, words: Reg<'c>) -> Vec<Reg<'c>> {
        let llvm = &self.llvm;
        let pairs = llvm.bitcast(words, vector(llvm.int(64), self.width / 2));
        let lanes = |pair| {
            let both = llvm.freeze(llvm.extract(pairs, pair));
            let high = llvm.binary(Opcode::LShr, both, llvm.constant_like(both, 32));
            [both, high].map(|half| llvm.convert(Opcode::Trunc, half, llvm.int(32)))
        };
        (0..self.width / 2).flat_map(lanes).collect()
    }

    fn shuffle(&self, size: u32, regs: &[Reg<'c>], sources: &[Reg<'c>]) -> Regs<'c> {
        self.permute_by(size, regs, sources)
    }

    fn permute(&self, size: u32, regs: &[Reg<'c>], source: impl Fn(u32) -> u32) -> Regs<'c> {
        self.permute_known(size, regs, source)
    }

    fn any(&self, mask: Reg<'c>) -> Reg<'c> {
        self.llvm.is_nonzero(self.llvm.bitcast(self.bits_from(mask), self.llvm.int(self.width)))
    }

    fn lane_bits(&self, mask: &[Reg<'c>]) -> Reg<'c> {
        self.pack_bits(mask)
    }

    fn pointer(&self, address: Reg<'c>) -> PointerValue<'c> {
        self.llvm.pointer(address)
    }

    fn address(&self, pointer: PointerValue<'c>) -> Reg<'c> {
        self.llvm.address(pointer)
    }

    fn offset(&self, pointer: PointerValue<'c>, bytes: Reg<'c>) -> PointerValue<'c> {
        self.llvm.offset(pointer, self.llvm.convert(Opcode::ZExt, bytes, self.llvm.int(64)))
    }

    fn offset_by(&self, pointer: PointerValue<'c>, bytes: i64) -> PointerValue<'c> {
        self.llvm.offset_by(pointer, bytes)
    }

    fn select_pointer(&self, condition: Reg<'c>, a: PointerValue<'c>, b: PointerValue<'c>) -> PointerValue<'c> {
        self.llvm.select(condition, a.into(), b.into()).into_pointer_value()
    }

    fn stack_slot(&self, ty: RegType, count: u32) -> PointerValue<'c> {
        self.llvm.stack_slot(self.ty(ty).array_type(count).into())
    }

    fn load(&self, ty: RegType, pointer: PointerValue<'c>, volatile: bool) -> Reg<'c> {
        self.llvm.load(self.ty(ty), pointer, volatile)
    }

    fn store(&self, pointer: PointerValue<'c>, value: Reg<'c>) {
        self.llvm.store(pointer, value, false);
    }

    fn prefetch(&self, pointer: PointerValue<'c>, to_write: bool) {
        let llvm = &self.llvm;
        // Into every level, as data.
        let args = [pointer.into(), llvm.word(to_write.into()), llvm.word(3), llvm.word(1)];
        llvm.call("llvm.prefetch", &[llvm.pointer_type()], &args);
    }

    fn load_unit(&self, access: &Access, pointer: PointerValue<'c>) -> Reg<'c> {
        self.widen(access, self.load_units(access, pointer, 1))
    }

    fn store_unit(&self, access: &Access, pointer: PointerValue<'c>, value: Reg<'c>) {
        self.llvm.store(pointer, self.narrow(access, value), access.sharing == Sharing::Volatile);
    }

    fn gather(&self, access: &Access, pointers: &[PointerValue<'c>]) -> Regs<'c> {
        let by_lane = pointers.len() as u32 == self.width;
        let words = if by_lane { self.load_lanes(access, pointers) } else { self.load_runs(access, pointers) };
        words.into_iter().map(|word| self.widen(access, word)).collect()
    }

    fn scatter(&self, access: &Access, pointers: impl Iterator<Item = PointerValue<'c>>, words: &[Reg<'c>]) {
        self.store_lanes(access, pointers, words);
    }

    fn moves_groups(&self, _: &Access) -> bool {
        true
    }

    /// AVX2's masked accesses take a Zen 3 up to several times as long as plain ones, and other CPUs test each lane. What is
    /// owned is blended instead.
    fn avoids_mask(&self, access: &Access) -> bool {
        !self.target.has_mask_registers && access.may_stray()
    }

    fn load_groups(&self, access: &Access, pointers: &[PointerValue<'c>], mask: Option<Reg<'c>>) -> Regs<'c> {
        self.load_consecutive(access, pointers, mask)
    }

    fn store_groups(&self, access: &Access, pointers: &[PointerValue<'c>], words: &[Reg<'c>], mask: Option<Reg<'c>>) {
        self.store_consecutive(access, pointers, words, mask);
    }

    fn fence(&self, ordering: Ordering) {
        let ordering = match ordering {
            Ordering::Acquire => AtomicOrdering::Acquire,
            Ordering::Release => AtomicOrdering::Release,
            Ordering::AcquireRelease => AtomicOrdering::AcquireRelease,
        };
        built(self.llvm.builder.build_fence(ordering, false, ""));
    }

    fn swap_if(&self, pointer: PointerValue<'c>, expected: Reg<'c>, new: Reg<'c>) -> Reg<'c> {
        let pair = built(self.llvm.builder.build_cmpxchg(pointer, expected, new, RELAXED, RELAXED));
        built(self.llvm.builder.build_extract_value(pair, 0, ""))
    }

    fn update(&self, op: Atomic, pointer: PointerValue<'c>, operand: Reg<'c>) -> Option<Reg<'c>> {
        let instruction = match op {
            Atomic::Add => AtomicRMWBinOp::Add,
            Atomic::Sub => AtomicRMWBinOp::Sub,
            Atomic::Xor => AtomicRMWBinOp::Xor,
            Atomic::Exchange => AtomicRMWBinOp::Xchg,
            // The others mostly change nothing, or have no instruction.
            _ => return None,
        };
        Some(built(self.llvm.builder.build_atomicrmw(instruction, pointer, operand.into_int_value(), RELAXED)).into())
    }

    fn variable(&self, _: RegType) -> Variable {
        self.llvm.variable()
    }

    fn get(&self, variable: Variable, ty: RegType) -> Reg<'c> {
        self.llvm.get(variable, self.ty(ty))
    }

    fn set(&self, variable: Variable, value: Reg<'c>) {
        self.llvm.set(variable, value);
    }

    fn block(&self, name: &str) -> BasicBlock<'c> {
        self.llvm.block(name)
    }

    fn enter(&self, block: BasicBlock<'c>) {
        self.llvm.enter(block);
    }

    fn jump(&self, to: BasicBlock<'c>) {
        self.llvm.jump(to);
    }

    fn guard(&self, condition: Reg<'c>, otherwise: BasicBlock<'c>) {
        self.llvm.guard(condition, otherwise);
    }

    fn expect(&self, condition: Reg<'c>, otherwise: BasicBlock<'c>) {
        self.llvm.expect(condition, otherwise);
    }

    fn switch(&self, index: Reg<'c>, blocks: &[BasicBlock<'c>], otherwise: BasicBlock<'c>) {
        self.llvm.switch(index, blocks, otherwise);
    }

    fn open_region(&self) -> Self::Region {
        self.llvm.open_region()
    }

    fn close_region(&self, region: Self::Region, end: BasicBlock<'c>) {
        self.llvm.close_region(region, end);
    }

    fn parameters(&self, _: &[RegType]) -> Vec<Reg<'c>> {
        self.llvm.function.get_param_iter().skip(2).collect()
    }

    fn call(&self, callee: SubroutineId, args: &[Reg<'c>], results: &[RegType]) -> Vec<Reg<'c>> {
        let builder = &self.llvm.builder;
        let addresses = [self.args().into(), self.scratch().into()];
        let all = Vec::from_iter(addresses.into_iter().chain(args.iter().map(|&arg| arg.into())));
        let call = built(builder.build_call(self.subroutines[callee.index()], &all, ""));
        call.set_call_convention(FAST_CALLING_CONVENTION);
        let given = call.try_as_basic_value().basic().expect("a subroutine gives a struct").into_struct_value();
        (0..results.len() as u32).map(|at| built(builder.build_extract_value(given, at, ""))).collect()
    }

    fn run(&self, other: &Routine, args: PointerValue<'c>) {
        let function = self.llvm.module.get_function(other.name).expect("it is emitted first");
        built(self.llvm.builder.build_call(function, &[args.into(), self.scratch().into()], ""));
    }

    /// Results that are left out are zeros.
    fn give(&self, results: &[Reg<'c>]) {
        let builder = &self.llvm.builder;
        let Some(ty) = self.llvm.function.get_type().get_return_type() else {
            built(builder.build_return(None));
            return;
        };
        let insert = |all, (at, &reg)| built(builder.build_insert_value(all, reg, at, "")).into_struct_value();
        built(builder.build_return(Some(&(0..).zip(results).fold(ty.const_zero().into_struct_value(), insert))));
    }

    fn leave_unless(&self, condition: Reg<'c>) {
        let llvm = &self.llvm;
        let stop = llvm.block("stop");
        llvm.guard(condition, stop);
        let go_on = llvm.current();
        llvm.builder.position_at_end(stop);
        self.give(&[]);
        llvm.builder.position_at_end(go_on);
    }

    fn set_line(&self, line: u32) {
        self.line_table.iter().for_each(|table| table.set_line(&self.llvm, line));
    }
}
