//! inkwell's builder without its names, `Result`s and per-kind value types, which say nothing here: the IR that is
//! being emitted is already typed.

use super::variables::Variables;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicTypeEnum, VectorType};
use inkwell::values::{BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode as Opcode};
use inkwell::values::{InstructionValue, PointerValue};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

pub type Ty<'c> = BasicTypeEnum<'c>;
pub type Reg<'c> = BasicValueEnum<'c>;

/// Writes one function.
pub struct Llvm<'m, 'c> {
    pub context: &'c Context,
    pub builder: Builder<'c>,
    pub module: &'m Module<'c>,
    pub function: FunctionValue<'c>,
    /// Writes at the start of a block.
    pub aside: Builder<'c>,
    pub variables: RefCell<Variables<'c>>,
    /// The scalars that vectors were made of, so that no lane is put in only to be taken out.
    lanes: RefCell<FxHashMap<Reg<'c>, Vec<Reg<'c>>>>,
}

pub fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder is positioned and the operands fit")
}

pub fn lanes_of(value: Reg) -> u32 {
    if let Ty::VectorType(vector) = value.get_type() { vector.get_size() } else { 1 }
}

/// `lanes` of `element`, or the scalar itself for one lane.
pub fn vector(element: Ty, lanes: u32) -> Ty {
    match element {
        Ty::IntType(int) if lanes > 1 => int.vec_type(lanes).into(),
        Ty::FloatType(float) if lanes > 1 => float.vec_type(lanes).into(),
        _ => element,
    }
}

pub fn element_of(ty: Ty) -> Ty {
    if let Ty::VectorType(vector) = ty { vector.get_element_type() } else { ty }
}

pub fn element_bits(ty: Ty) -> u32 {
    match element_of(ty) {
        Ty::FloatType(float) => float.get_bit_width(),
        other => other.into_int_type().get_bit_width(),
    }
}

impl<'m, 'c> Llvm<'m, 'c> {
    pub fn new(context: &'c Context, module: &'m Module<'c>, function: FunctionValue<'c>) -> Self {
        let [builder, aside] = [(); 2].map(|()| context.create_builder());
        let llvm = Llvm {
            context,
            builder,
            module,
            function,
            aside,
            variables: RefCell::default(),
            lanes: RefCell::default(),
        };
        let [entry, start] = ["entry", "start"].map(|name| llvm.block(name));
        llvm.enter(entry);
        llvm.jump(start);
        llvm.enter(start);
        llvm
    }

    pub fn int(&self, bits: u32) -> Ty<'c> {
        let bits = bits.try_into().expect("an integer has bits");
        self.context.custom_width_int_type(bits).expect("the width is small").into()
    }

    pub fn float(&self) -> Ty<'c> {
        self.context.f32_type().into()
    }

    pub fn double(&self) -> Ty<'c> {
        self.context.f64_type().into()
    }

    /// An integer constant, in every lane if `ty` is a vector.
    pub fn constant(&self, ty: Ty<'c>, bits: u64) -> Reg<'c> {
        match ty {
            Ty::VectorType(vector) => self.splat(self.constant(vector.get_element_type(), bits), vector.get_size()),
            _ => {
                let int = ty.into_int_type();
                int.const_int(bits & (u64::MAX >> (64 - int.get_bit_width())), false).into()
            }
        }
    }

    pub fn constant_like(&self, value: Reg<'c>, bits: u64) -> Reg<'c> {
        self.constant(value.get_type(), bits)
    }

    pub fn word(&self, value: u32) -> Reg<'c> {
        self.constant(self.int(32), value.into())
    }

    pub fn words(&self, values: impl IntoIterator<Item = u32>) -> Reg<'c> {
        VectorType::const_vector(&values.into_iter().map(|value| self.word(value)).collect::<Vec<_>>()).into()
    }

    /// The module's constant of this name, which is added if it is new. Zeros follow it, for loads to overrun.
    pub fn table(&self, name: &str, words: &[u32]) -> PointerValue<'c> {
        let add = || {
            let int = self.context.i32_type();
            let words = words.iter().chain(&[0; 4]).map(|&word| int.const_int(word.into(), false));
            let contents = int.const_array(&Vec::from_iter(words));
            let global = self.module.add_global(contents.get_type(), None, name);
            global.set_initializer(&contents);
            global.set_constant(true);
            global.set_linkage(Linkage::Private);
            global
        };
        self.module.get_global(name).unwrap_or_else(add).as_pointer_value()
    }

    pub fn binary(&self, op: Opcode, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        built(self.builder.build_binop(op, a, b, ""))
    }

    pub fn not(&self, value: Reg<'c>) -> Reg<'c> {
        self.binary(Opcode::Xor, value, self.constant_like(value, u64::MAX))
    }

    /// Converts each lane to `element`.
    pub fn convert(&self, op: Opcode, value: Reg<'c>, element: Ty<'c>) -> Reg<'c> {
        let ty = vector(element, lanes_of(value));
        if ty == value.get_type() { value } else { built(self.builder.build_cast(op, value, ty, "")) }
    }

    pub fn bitcast(&self, value: Reg<'c>, ty: Ty<'c>) -> Reg<'c> {
        built(self.builder.build_bit_cast(value, ty, ""))
    }

    pub fn as_integer(&self, floats: Reg<'c>) -> Reg<'c> {
        self.convert(Opcode::BitCast, floats, self.int(element_bits(floats.get_type())))
    }

    /// A word that was loaded is loaded again as a float, or it would take a detour through an integer register.
    pub fn as_float(&self, words: Reg<'c>) -> Reg<'c> {
        let ty = if element_bits(words.get_type()) == 64 { self.double() } else { self.float() };
        let is_plain_load =
            |load: &InstructionValue| load.get_opcode() == Opcode::Load && load.get_volatile() == Ok(false);
        let Some(load) = words.as_instruction_value().filter(|load| lanes_of(words) == 1 && is_plain_load(load)) else {
            return self.convert(Opcode::BitCast, words, ty);
        };
        let pointer = load.get_operand(0).and_then(|operand| operand.value()).expect("a load has an address");
        self.aside.position_before(&load);
        let float = built(self.aside.build_load(ty, pointer.into_pointer_value(), ""));
        unaligned(float.as_instruction_value().expect("a load is an instruction"), false);
        float
    }

    /// Turns poison into some value, so that LLVM draws no conclusions from it.
    pub fn freeze(&self, value: Reg<'c>) -> Reg<'c> {
        use inkwell::{llvm_sys::core::LLVMBuildFreeze, values::AsValueRef};
        // SAFETY: the builder and the value are alive, and the result has the value's type.
        unsafe { Reg::new(LLVMBuildFreeze(self.builder.as_mut_ptr(), value.as_value_ref(), c"".as_ptr())) }
    }

    pub fn negate(&self, value: Reg<'c>) -> Reg<'c> {
        match value {
            Reg::VectorValue(vector) => built(self.builder.build_float_neg(vector, "")).into(),
            _ => built(self.builder.build_float_neg(value.into_float_value(), "")).into(),
        }
    }

    pub fn compare(&self, predicate: IntPredicate, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        match (a, b) {
            (Reg::VectorValue(a), Reg::VectorValue(b)) => {
                built(self.builder.build_int_compare(predicate, a, b, "")).into()
            }
            _ => built(self.builder.build_int_compare(predicate, a.into_int_value(), b.into_int_value(), "")).into(),
        }
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        let builder = &self.builder;
        match (a, b) {
            (Reg::VectorValue(a), Reg::VectorValue(b)) => {
                built(builder.build_float_compare(predicate, a, b, "")).into()
            }
            _ => built(builder.build_float_compare(predicate, a.into_float_value(), b.into_float_value(), "")).into(),
        }
    }

    pub fn is_nonzero(&self, value: Reg<'c>) -> Reg<'c> {
        self.compare(IntPredicate::NE, value, self.constant_like(value, 0))
    }

    pub fn select(&self, condition: Reg<'c>, a: Reg<'c>, b: Reg<'c>) -> Reg<'c> {
        match condition {
            Reg::VectorValue(mask) => built(self.builder.build_select(mask, a, b, "")),
            _ => built(self.builder.build_select(condition.into_int_value(), a, b, "")),
        }
    }

    pub fn splat(&self, scalar: Reg<'c>, lanes: u32) -> Reg<'c> {
        let first = self.insert(vector(scalar.get_type(), lanes).const_zero(), 0, scalar);
        let all = self.shuffle(first, first, (0..lanes).map(|_| 0));
        self.lanes.borrow_mut().insert(all, vec![scalar; lanes as usize]);
        all
    }

    /// Picks from the lanes of `a` followed by those of `b`.
    pub fn shuffle(&self, a: Reg<'c>, b: Reg<'c>, picks: impl IntoIterator<Item = u32>) -> Reg<'c> {
        let [a, b, picks] = [a, b, self.words(picks)].map(Reg::into_vector_value);
        built(self.builder.build_shuffle_vector(a, b, picks, "")).into()
    }

    pub fn insert(&self, vector: Reg<'c>, lane: u32, scalar: Reg<'c>) -> Reg<'c> {
        let lane = self.word(lane).into_int_value();
        built(self.builder.build_insert_element(vector.into_vector_value(), scalar, lane, "")).into()
    }

    pub fn extract(&self, vector: Reg<'c>, lane: u32) -> Reg<'c> {
        if let Some(lanes) = self.lanes.borrow().get(&vector) {
            return lanes[lane as usize];
        }
        built(self.builder.build_extract_element(vector.into_vector_value(), self.word(lane).into_int_value(), ""))
    }

    pub fn slice(&self, vector: Reg<'c>, first: u32, lanes: u32) -> Reg<'c> {
        if lanes == lanes_of(vector) { vector } else { self.shuffle(vector, vector, first..first + lanes) }
    }

    /// One vector from a power of two of scalars or equal vectors.
    pub fn concat(&self, pieces: &[Reg<'c>]) -> Reg<'c> {
        match pieces {
            [only] => *only,
            [first, ..] if lanes_of(*first) == 1 => {
                let empty = vector(first.get_type(), pieces.len() as u32).const_zero();
                (0..).zip(pieces).fold(empty, |vector, (lane, &piece)| self.insert(vector, lane, piece))
            }
            _ => {
                let (low, high) = pieces.split_at(pieces.len() / 2);
                let (low, high) = (self.concat(low), self.concat(high));
                let (all, mut lanes) = (self.shuffle(low, high, 0..2 * lanes_of(low)), self.lanes.borrow_mut());
                if let Some(both) = lanes.get(&low).zip(lanes.get(&high)).map(|(low, high)| [&low[..], high].concat()) {
                    lanes.insert(all, both);
                }
                all
            }
        }
    }

    /// Calls an intrinsic, which is overloaded on `types`.
    pub fn call(&self, name: &str, types: &[Ty<'c>], args: &[Reg<'c>]) -> Option<Reg<'c>> {
        let declaration = Intrinsic::find(name).and_then(|intrinsic| intrinsic.get_declaration(self.module, types));
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        built(self.builder.build_call(declaration.expect("LLVM has the intrinsic"), &args, ""))
            .try_as_basic_value()
            .basic()
    }

    /// Calls an intrinsic whose result has the type of its first argument.
    pub fn intrinsic(&self, name: &str, args: &[Reg<'c>]) -> Reg<'c> {
        self.call(name, &[args[0].get_type()], args).expect("the intrinsic has a result")
    }

    pub fn pointer_type(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    /// Addresses are 64-bit integers until they are used.
    pub fn pointer(&self, address: Reg<'c>) -> PointerValue<'c> {
        self.convert(Opcode::IntToPtr, address, self.pointer_type()).into_pointer_value()
    }

    pub fn address(&self, pointer: PointerValue<'c>) -> Reg<'c> {
        self.convert(Opcode::PtrToInt, pointer.into(), self.int(64))
    }

    /// `pointer` moved on by a 64-bit number of bytes.
    pub fn offset(&self, pointer: PointerValue<'c>, bytes: Reg<'c>) -> PointerValue<'c> {
        // SAFETY: one index into bytes fits any pointer.
        built(unsafe { self.builder.build_gep(self.context.i8_type(), pointer, &[bytes.into_int_value()], "") })
    }

    pub fn offset_by(&self, pointer: PointerValue<'c>, bytes: i64) -> PointerValue<'c> {
        if bytes == 0 { pointer } else { self.offset(pointer, self.constant(self.int(64), bytes as u64)) }
    }

    pub fn stack_slot(&self, ty: Ty<'c>) -> PointerValue<'c> {
        let first = self.function.get_first_basic_block().and_then(BasicBlock::get_first_instruction);
        self.aside.position_before(&first.expect("the entry block ends in a jump"));
        built(self.aside.build_alloca(ty, ""))
    }

    pub fn load(&self, ty: Ty<'c>, pointer: PointerValue<'c>, volatile: bool) -> Reg<'c> {
        let value = built(self.builder.build_load(ty, pointer, ""));
        unaligned(value.as_instruction_value().expect("a load is an instruction"), volatile);
        value
    }

    pub fn store(&self, pointer: PointerValue<'c>, value: Reg<'c>, volatile: bool) {
        unaligned(built(self.builder.build_store(pointer, value)), volatile);
    }

    /// Stores past the caches.
    pub fn stream(&self, pointer: PointerValue<'c>, value: Reg<'c>, alignment: u32) {
        let store = built(self.builder.build_store(pointer, value));
        let hint = self.context.metadata_node(&[self.word(1).into()]);
        store.set_metadata(hint, self.context.get_kind_id("nontemporal")).expect("the hint is a node");
        store.set_alignment(alignment).expect("the size of a register is a power of two");
    }

    pub fn block(&self, name: &str) -> BasicBlock<'c> {
        self.context.append_basic_block(self.function, name)
    }

    pub fn current(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder is positioned")
    }

    /// Goes on in `block`, which follows the present one in the code.
    pub fn enter(&self, block: BasicBlock<'c>) {
        if let Some(current) = self.builder.get_insert_block() {
            block.move_after(current).expect("both blocks are in the function");
        }
        self.builder.position_at_end(block);
    }

    fn leave_for(&self, successors: impl IntoIterator<Item = BasicBlock<'c>>) {
        let predecessors = &mut self.variables.borrow_mut().predecessors;
        successors.into_iter().for_each(|block| predecessors.entry(block).or_default().push(self.current()));
    }

    pub fn jump(&self, to: BasicBlock<'c>) {
        self.leave_for([to]);
        built(self.builder.build_unconditional_branch(to));
    }

    /// Jumps to `otherwise` unless `condition` holds.
    pub fn guard(&self, condition: Reg<'c>, otherwise: BasicBlock<'c>) {
        let next = self.block("then");
        self.leave_for([next, otherwise]);
        built(self.builder.build_conditional_branch(condition.into_int_value(), next, otherwise));
        self.enter(next);
    }

    /// A guard that nearly always holds, so that spills go to the other side.
    pub fn expect(&self, condition: Reg<'c>, otherwise: BasicBlock<'c>) {
        let (context, from) = (self.context, self.current());
        self.guard(condition, otherwise);
        let name = context.metadata_string("branch_weights");
        let weights = context.metadata_node(&[name.into(), self.word(1000).into(), self.word(1).into()]);
        let branch = from.get_terminator().expect("a guard ends its block");
        branch.set_metadata(weights, context.get_kind_id("prof")).expect("it is a node");
    }

    /// Jumps to the block at `index`, or to `otherwise` if there is none.
    pub fn switch(&self, index: Reg<'c>, blocks: &[BasicBlock<'c>], otherwise: BasicBlock<'c>) {
        self.leave_for(blocks.iter().copied().chain([otherwise]));
        let cases: Vec<_> = (0..).zip(blocks).map(|(at, &block)| (self.word(at).into_int_value(), block)).collect();
        built(self.builder.build_switch(index.into_int_value(), otherwise, &cases));
    }
}

fn unaligned(access: InstructionValue, volatile: bool) {
    access.set_alignment(1).and(access.set_volatile(volatile)).expect("it is a load or a store");
}
