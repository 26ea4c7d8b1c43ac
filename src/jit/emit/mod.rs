//! Emits an optimised routine as LLVM IR: uniform values as scalars, the rest as one vector for each register.
//!
//! The vectors are never wider than the target's registers, so LLVM has nothing to split, and the registers of one
//! value give the CPU independent work.

mod arithmetic;
mod atomic;
mod barrier;
mod control;
mod half;
mod lines;
mod llvm;
mod load;
mod mask;
mod shuffle;
mod store;
mod variables;

use super::Target;
use crate::ir::{Analysis, Op, Routine, Stmt, SubroutineId, Type, Unary, Value};
use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicMetadataTypeEnum, BasicType, FunctionType};
use inkwell::values::{FunctionValue, InstructionOpcode as Opcode, PointerValue};
pub use lines::LineTable;
use llvm::{Llvm, Reg, Ty, built, vector};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

const FAST_CALLING_CONVENTION: u32 = 8;
/// LLVM's time grows with the square of a block's length, so a branch ends one after this many operations on registers.
const LONGEST_BLOCK: usize = 1024;
/// A store counts as this many, since LLVM's scheduler orders it against every other access of its block.
const STORE_LENGTH: usize = 16;

/// Adds `routine` to `module` as the function `symbol`. Gives the bytes of scratch memory that it needs.
pub fn emit<'c>(
    context: &'c Context,
    module: &Module<'c>,
    target: &Target,
    routine: &Routine,
    symbol: &str,
    line_table: Option<LineTable<'c>>,
) -> u32 {
    for other in routine.others() {
        emit(context, module, target, other, other.name, None);
        module.get_function(other.name).expect("it has just been added").set_linkage(Linkage::Internal);
    }
    let width = (target.register_bits / 32).min(routine.lanes);
    let mut unit = CompilationUnit {
        context,
        target,
        routine,
        analysis: Analysis::new(routine),
        width,
        subroutines: Vec::new(),
        line_table,
    };
    let pointer = context.ptr_type(Default::default()).into();
    for (at, subroutine) in routine.subroutines.iter().enumerate() {
        let types = |values: &[Value]| values.iter().flat_map(|&value| unit.types_of(value)).collect::<Vec<_>>();
        let params = [vec![pointer; 2], unit.register_types(Type::Bool).to_vec(), types(&subroutine.params)].concat();
        let params: Vec<BasicMetadataTypeEnum> = params.into_iter().map(Into::into).collect();
        let ty = context.struct_type(&types(&subroutine.results), false).fn_type(&params, false);
        let function = unit.declare(module, &format!("{symbol}_{at}"), ty, Linkage::Internal);
        function.set_call_conventions(FAST_CALLING_CONVENTION);
        unit.subroutines.push(function);
    }
    for (subroutine, &function) in routine.subroutines.iter().zip(&unit.subroutines) {
        let mut emitter = Emitter::new(&unit, module, function);
        if subroutine.body.is_empty() && subroutine.results.is_empty() {
            emitter.leave();
            continue;
        }
        let mut args = function.get_param_iter().skip(2);
        emitter.mask = Some(args.by_ref().take(unit.registers()).collect());
        emitter.bind_all(&subroutine.params, &mut args);
        if emitter.statements(&subroutine.body) {
            let results: Vec<_> = subroutine.results.iter().flat_map(|&result| emitter.natural(result)).collect();
            emitter.give(&results);
        }
        emitter.llvm.finish();
    }
    let ty = context.void_type().fn_type(&[pointer.into(); 2], false);
    let mut emitter = Emitter::new(&unit, module, unit.declare(module, symbol, ty, Linkage::External));
    if emitter.statements(&routine.body) {
        emitter.leave();
    }
    emitter.llvm.finish();
    emitter.scratch_bytes
}

/// What the functions of one routine share.
struct CompilationUnit<'r, 'c> {
    context: &'c Context,
    target: &'r Target,
    routine: &'r Routine,
    analysis: Analysis,
    /// The lanes in one register.
    width: u32,
    subroutines: Vec<FunctionValue<'c>>,
    line_table: Option<LineTable<'c>>,
}

impl<'c> CompilationUnit<'_, 'c> {
    fn registers(&self) -> usize {
        (self.routine.lanes / self.width) as usize
    }

    fn scalar_type(&self, ty: Type) -> Ty<'c> {
        match ty {
            Type::Bool => self.context.bool_type().as_basic_type_enum(),
            Type::I32 => self.context.i32_type().into(),
            Type::I64 => self.context.i64_type().into(),
            Type::F32 => self.context.f32_type().into(),
            Type::F64 => self.context.f64_type().into(),
        }
    }

    /// Without mask registers, a vector of bits would be packed and unpacked at every join of paths.
    fn register_types(&self, ty: Type) -> SmallVec<[Ty<'c>; 4]> {
        let element = if ty == Type::Bool && !self.target.has_mask_registers { Type::I32 } else { ty };
        smallvec![vector(self.scalar_type(element), self.width); self.registers()]
    }

    fn types_of(&self, value: Value) -> SmallVec<[Ty<'c>; 4]> {
        let ty = self.routine[value].ty;
        if self.analysis.is_uniform(value) { smallvec![self.scalar_type(ty)] } else { self.register_types(ty) }
    }

    fn declare(&self, module: &Module<'c>, name: &str, ty: FunctionType<'c>, linkage: Linkage) -> FunctionValue<'c> {
        let function = module.add_function(name, ty, Some(linkage));
        self.line_table.iter().for_each(|table| table.describe(function));
        // It takes both to hold AVX-512 to narrower registers.
        for key in ["prefer-vector-width", "min-legal-vector-width"] {
            let attribute = self.context.create_string_attribute(key, &self.target.register_bits.to_string());
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        // Without probes, a large frame could step over the stack's guard page.
        function
            .add_attribute(AttributeLoc::Function, self.context.create_string_attribute("probe-stack", "inline-asm"));
        for name in ["nounwind", "noinline"] {
            let attribute = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        function
    }
}

/// One scalar, or one vector for each register.
type Regs<'c> = SmallVec<[Reg<'c>; 4]>;

/// Where an emitted value is.
#[derive(Clone)]
enum Home<'c> {
    Varying(Regs<'c>),
    /// A scalar, and the same in every lane of a vector.
    Uniform(Reg<'c>, Reg<'c>),
    /// The words of a load.
    Words(Vec<Regs<'c>>),
    /// It lives across a barrier.
    Saved(barrier::Local<'c>),
}

/// Emits one function.
struct Emitter<'u, 'c> {
    unit: &'u CompilationUnit<'u, 'c>,
    llvm: Llvm<'u, 'c>,
    homes: FxHashMap<Value, Home<'c>>,
    /// The active lanes, or `None` where all are known to be. Only cheap arithmetic is run with none.
    mask: Option<Regs<'c>>,
    enclosing: Vec<control::Enclosing<'c>>,
    interleaving: Option<barrier::Interleaving<'c>>,
    spilled_offsets: load::SpilledOffsets<'c>,
    stored_halves: half::StoredHalves<'c>,
    scratch_bytes: u32,
}

impl<'u, 'c> Emitter<'u, 'c> {
    fn new(unit: &'u CompilationUnit<'u, 'c>, module: &'u Module<'c>, function: FunctionValue<'c>) -> Self {
        let emitter = Emitter {
            unit,
            llvm: Llvm::new(unit.context, module, function),
            homes: FxHashMap::default(),
            mask: None,
            enclosing: Vec::new(),
            interleaving: None,
            spilled_offsets: FxHashMap::default(),
            stored_halves: FxHashMap::default(),
            scratch_bytes: unit.routine.scratch_bytes,
        };
        emitter.set_line(0);
        emitter
    }

    /// Says whether control reaches the end.
    fn statements(&mut self, stmts: &'u [Stmt]) -> bool {
        let mut length = 0;
        for (at, stmt) in stmts.iter().enumerate() {
            if length >= LONGEST_BLOCK {
                self.watch();
                length = 0;
            }
            length += self.length_of(stmt);
            self.unit.routine.line_of(stmt).into_iter().for_each(|line| self.set_line(line));
            match stmt {
                Stmt::Def(value) => self.define(*value),
                Stmt::Store { access, values } => self.store(access, values),
                Stmt::If { condition, body } => self.branch(*condition, body, &stmts[at + 1..]),
                Stmt::Block { label, body, results } => self.block(*label, body, results),
                Stmt::Exit { label, args } => self.exit(*label, args),
                Stmt::Loop { watched, params, inits, body, nexts, .. } => {
                    self.repeat(*watched, params, inits, body, nexts)
                }
                Stmt::Call { callee, args, results } => self.call(*callee, args, results),
                Stmt::Interleave { count, index, body } => self.interleave(*count, *index, body),
                Stmt::Prefetch { address, to_write } => self.prefetch(*address, *to_write),
                Stmt::Run { routine, args } => self.run(routine, *args),
                Stmt::Barrier => self.barrier(),
                Stmt::Fence(ordering) => self.fence(*ordering),
                Stmt::Set(..) => unreachable!("the routine is optimised"),
            }
        }
        !matches!(stmts.last(), Some(Stmt::Exit { .. } | Stmt::Loop { .. }))
    }

    /// Its share of [`LONGEST_BLOCK`].
    fn length_of(&self, stmt: &Stmt) -> usize {
        let Stmt::Store { access, values } = stmt else { return self.unit.registers() };
        let is_uniform = values.iter().chain([&access.base, &access.offset]).all(|&value| self.is_uniform(value));
        let group = self.consecutive_group(access).unwrap_or(1);
        STORE_LENGTH * if is_uniform { 1 } else { (self.unit.routine.lanes / group) as usize }
    }

    fn define(&mut self, value: Value) {
        let def = &self.unit.routine[value];
        let regs = match &def.op {
            Op::Load(access) if access.count > 1 => {
                let words = self.load(access);
                self.homes.insert(value, Home::Words(words));
                return;
            }
            Op::Load(access) => self.load(access).remove(0),
            Op::Part(part, load) => match &self.homes[load] {
                Home::Words(words) => words[usize::from(*part)].clone(),
                _ => unreachable!("only a load has parts"),
            },
            Op::Atomic(op, access, operand, comparand) => self.atomic(*op, access, *operand, *comparand),
            Op::Unary(Unary::HalfToFloat, operand) => {
                self.widen_halves(*operand, value).unwrap_or_else(|| self.compute(value))
            }
            _ => self.compute(value),
        };
        self.bind(value, regs);
    }

    fn bind(&mut self, value: Value, regs: Regs<'c>) {
        let home = if self.lives_across_barrier(value) {
            Home::Saved(self.local_holding(&regs, true))
        } else if self.is_uniform(value) {
            // Here rather than at each use, so that it is outside the loops that the scalar is outside of.
            Home::Uniform(regs[0], self.broadcast(regs[0]))
        } else {
            Home::Varying(regs)
        };
        self.homes.insert(value, home);
    }

    fn bind_all(&mut self, values: &[Value], regs: &mut impl Iterator<Item = Reg<'c>>) {
        for &value in values {
            self.bind(value, regs.take(self.unit.types_of(value).len()).collect());
        }
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.unit.analysis.is_uniform(value)
    }

    fn argument(&self, at: u32) -> PointerValue<'c> {
        self.llvm.function.get_nth_param(at).expect("every function has both addresses").into_pointer_value()
    }

    fn scratch(&self) -> PointerValue<'c> {
        self.argument(1)
    }

    /// A scalar if the value is uniform, or else its vectors.
    fn natural(&self, value: Value) -> Regs<'c> {
        let (def, llvm) = (&self.unit.routine[value], &self.llvm);
        match &def.op {
            Op::Const(bits) if def.ty.is_float() => {
                smallvec![llvm.as_float(llvm.constant(llvm.int(def.ty.bits()), *bits))]
            }
            Op::Const(bits) => smallvec![llvm.constant(self.unit.scalar_type(def.ty), *bits)],
            Op::Lanes(lanes) => lanes.chunks(self.unit.width as usize).map(|some| llvm.words(some.to_vec())).collect(),
            Op::Table(words) => smallvec![
                llvm.address(llvm.table(&format!("{}_table{}", self.unit.routine.name, value.index()), words))
            ],
            Op::Args => smallvec![llvm.address(self.argument(0))],
            Op::Scratch => smallvec![llvm.address(self.scratch())],
            _ => match &self.homes[&value] {
                Home::Varying(regs) => regs.clone(),
                Home::Uniform(scalar, _) => smallvec![*scalar],
                Home::Saved(local) => self.read(local),
                Home::Words(_) => unreachable!("only parts use a load of several words"),
            },
        }
    }

    fn scalar(&self, value: Value) -> Reg<'c> {
        self.natural(value)[0]
    }

    fn vectors(&self, value: Value) -> Regs<'c> {
        match self.homes.get(&value) {
            Some(Home::Uniform(_, vector)) => smallvec![*vector; self.unit.registers()],
            _ if self.is_uniform(value) => smallvec![self.broadcast(self.scalar(value)); self.unit.registers()],
            _ => self.natural(value),
        }
    }

    /// `value` as a scalar if `uniform`, or else as vectors.
    fn operand(&self, value: Value, uniform: bool) -> Regs<'c> {
        if uniform { self.natural(value) } else { self.vectors(value) }
    }

    fn broadcast(&self, scalar: Reg<'c>) -> Reg<'c> {
        let is_wide_mask = scalar.get_type() == self.llvm.int(1) && !self.unit.target.has_mask_registers;
        let element = if is_wide_mask { self.llvm.convert(Opcode::SExt, scalar, self.llvm.int(32)) } else { scalar };
        self.llvm.splat(element, self.unit.width)
    }

    fn call(&mut self, callee: SubroutineId, args: &[Value], results: &[Value]) {
        let params = &self.unit.routine.subroutines[callee.index()].params;
        let passed = args.iter().zip(params).flat_map(|(&arg, &param)| self.operand(arg, self.is_uniform(param)));
        let addresses = [self.argument(0).into(), self.scratch().into()];
        let all: Vec<_> = addresses.into_iter().chain(self.active()).chain(passed).map(Into::into).collect();
        let call = built(self.llvm.builder.build_call(self.unit.subroutines[callee.index()], &all, ""));
        call.set_call_convention(FAST_CALLING_CONVENTION);
        let given = call.try_as_basic_value().basic().expect("a subroutine gives a struct").into_struct_value();
        let fields = 0..given.get_type().count_fields();
        let fields: Vec<_> = fields.map(|at| built(self.llvm.builder.build_extract_value(given, at, ""))).collect();
        self.bind_all(results, &mut fields.into_iter());
        self.watch();
    }

    fn run(&self, other: &Routine, args: Value) {
        let function = self.llvm.module.get_function(other.name).expect("it is emitted first");
        let args = self.llvm.pointer(self.in_lane(args, 0));
        built(self.llvm.builder.build_call(function, &[args.into(), self.scratch().into()], ""));
        self.watch();
    }

    /// Returns `regs` from a subroutine.
    fn give(&self, regs: &[Reg<'c>]) {
        let builder = &self.llvm.builder;
        let ty = self.llvm.function.get_type().get_return_type().expect("a subroutine gives a struct");
        let insert = |all, (at, &reg)| built(builder.build_insert_value(all, reg, at, "")).into_struct_value();
        built(builder.build_return(Some(&(0..).zip(regs).fold(ty.const_zero().into_struct_value(), insert))));
    }

    /// Returns at once, with zeros if anything.
    fn leave(&self) {
        match self.llvm.function.get_type().get_return_type() {
            Some(_) => self.give(&[]),
            None => _ = built(self.llvm.builder.build_return(None)),
        }
    }

    /// Returns if the watch says so.
    fn watch(&self) {
        let llvm = &self.llvm;
        let stop = llvm.block("stop");
        llvm.guard(llvm.compare(IntPredicate::EQ, llvm.load(llvm.int(32), self.scratch(), true), llvm.word(0)), stop);
        let go_on = llvm.current();
        llvm.builder.position_at_end(stop);
        self.leave();
        llvm.builder.position_at_end(go_on);
    }
}
