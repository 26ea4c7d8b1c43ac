//! Turns an optimised routine into plain jumps, masks and registers, for either [`Backend`]: uniform values become
//! scalars, and the rest one vector for each register.
//!
//! The vectors are never wider than the CPU's registers, so there is nothing to split, and the registers of one value
//! give the CPU independent work.

mod address;
mod arithmetic;
mod atomic;
mod backend;
mod barrier;
mod control;
mod lanes;
mod mask;
mod memory;

pub use backend::{Backend, RegType};

use crate::ir::{Analysis, Binary, Op, Routine, Stmt, Subroutine, SubroutineId, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// LLVM's time grows with the square of a block's length, so a branch ends one after this many operations on registers.
const LONGEST_BLOCK: usize = 1024;
/// A store counts as this many, since LLVM's scheduler orders it against every other access of its block.
const STORE_LENGTH: usize = 16;

/// One scalar, or one vector for each register.
pub type Regs<B> = SmallVec<[<B as Backend>::Reg; 4]>;

/// What the functions of one routine share.
pub struct CompilationUnit<'r> {
    pub routine: &'r Routine,
    analysis: Analysis,
    /// The lanes in one register.
    pub width: u32,
}

impl<'r> CompilationUnit<'r> {
    pub fn new(routine: &'r Routine, register_bits: u32) -> Self {
        Self { routine, analysis: Analysis::new(routine), width: (register_bits / 32).min(routine.lanes) }
    }

    /// The mask, and then the subroutine's own.
    pub fn parameter_types(&self, subroutine: &Subroutine) -> Vec<RegType> {
        [vec![RegType::vector(Type::Bool); self.registers()], self.all_types_of(&subroutine.params)].concat()
    }

    pub fn result_types(&self, subroutine: &Subroutine) -> Vec<RegType> {
        self.all_types_of(&subroutine.results)
    }

    pub fn emit_subroutine<B: Backend>(&self, subroutine: &Subroutine, backend: &B) {
        let mut emitter = Emitter::new(self, backend);
        let mut parameters = backend.parameters(&self.parameter_types(subroutine)).into_iter();
        emitter.mask = Some(parameters.by_ref().take(self.registers()).collect());
        emitter.bind_all(&subroutine.params, &mut parameters);
        if emitter.statements(&subroutine.body) {
            backend.give(&Vec::from_iter(subroutine.results.iter().flat_map(|&result| emitter.natural(result))));
        }
    }

    /// Gives the bytes of scratch memory that the routine needs.
    pub fn emit_body<B: Backend>(&self, backend: &B) -> u32 {
        let mut emitter = Emitter::new(self, backend);
        if emitter.statements(&self.routine.body) {
            backend.give(&[]);
        }
        emitter.scratch_bytes
    }

    fn registers(&self) -> usize {
        (self.routine.lanes / self.width) as usize
    }

    fn types_of(&self, value: Value) -> SmallVec<[RegType; 4]> {
        let ty = self.routine[value].ty;
        match self.analysis.is_uniform(value) {
            true => smallvec![RegType::scalar(ty)],
            false => smallvec![RegType::vector(ty); self.registers()],
        }
    }

    fn all_types_of(&self, values: &[Value]) -> Vec<RegType> {
        values.iter().flat_map(|&value| self.types_of(value)).collect()
    }
}

/// Where an emitted value is.
enum Home<B: Backend> {
    Varying(Regs<B>),
    /// A scalar, and the same in every lane of a vector.
    Uniform(B::Reg, B::Reg),
    /// The words of a load.
    Words(Vec<Regs<B>>),
    /// It lives across a barrier.
    Saved(barrier::Local<B>),
}

/// Emits one function.
struct Emitter<'u, B: Backend> {
    unit: &'u CompilationUnit<'u>,
    backend: &'u B,
    homes: FxHashMap<Value, Home<B>>,
    /// The active lanes, or `None` where all are known to be. Only cheap arithmetic is run with none.
    mask: Option<Regs<B>>,
    enclosing: Vec<control::Enclosing<B>>,
    interleaving: Option<barrier::Interleaving<B>>,
    scratch_bytes: u32,
}

impl<'u, B: Backend> Emitter<'u, B> {
    fn new(unit: &'u CompilationUnit<'u>, backend: &'u B) -> Self {
        backend.set_line(0);
        Emitter {
            unit,
            backend,
            homes: FxHashMap::default(),
            mask: None,
            enclosing: Vec::new(),
            interleaving: None,
            scratch_bytes: unit.routine.scratch_bytes,
        }
    }

    /// Says whether control reaches the end.
    fn statements(&mut self, stmts: &'u [Stmt]) -> bool {
        let backend = self.backend;
        let mut length = 0;
        for (at, stmt) in stmts.iter().enumerate() {
            if length >= LONGEST_BLOCK {
                self.watch();
                length = 0;
            }
            length += self.length_of(stmt);
            self.unit.routine.line_of(stmt).into_iter().for_each(|line| backend.set_line(line));
            match stmt {
                Stmt::Def(value) => self.define(*value, &stmts[at + 1..]),
                Stmt::Store { access, values } => self.store(access, values),
                Stmt::If { condition, body } => self.branch(*condition, body, &stmts[at + 1..]),
                Stmt::Block { label, body, results } => self.block(*label, body, results),
                Stmt::Exit { label, args } => self.exit(*label, args),
                Stmt::Loop { watched, params, inits, body, nexts, .. } => {
                    self.repeat(*watched, params, inits, body, nexts)
                }
                Stmt::Call { callee, args, results } => self.call(*callee, args, results),
                Stmt::Interleave { count, index, body } => self.interleave(*count, *index, body),
                Stmt::Prefetch { address, to_write } => {
                    backend.prefetch(backend.pointer(self.in_lane(*address, 0)), *to_write)
                }
                Stmt::Run { routine, args } => {
                    backend.run(routine, backend.pointer(self.in_lane(*args, 0)));
                    self.watch();
                }
                Stmt::Barrier => self.barrier(),
                Stmt::Fence(ordering) => backend.fence(*ordering),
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

    /// `rest` is what follows the definition.
    fn define(&mut self, value: Value, rest: &[Stmt]) {
        let regs = match &self.unit.routine[value].op {
            Op::Load(_) if self.homes.contains_key(&value) => return,
            Op::Load(access) if self.is_plain_gather(access) => return self.gather_together(value, access, rest),
            Op::Load(access) => {
                let words = self.load(access);
                return self.bind_words(value, words);
            }
            Op::Part(part, load) => match &self.homes[load] {
                Home::Words(words) => words[usize::from(*part)].clone(),
                _ => unreachable!("only a load has parts"),
            },
            Op::Atomic(op, access, operand, comparand) => self.atomic(*op, access, *operand, *comparand),
            _ => self.compute(value),
        };
        self.bind(value, regs);
    }

    fn bind_words(&mut self, load: Value, mut words: Vec<Regs<B>>) {
        match words.len() {
            1 => self.bind(load, words.remove(0)),
            _ => _ = self.homes.insert(load, Home::Words(words)),
        }
    }

    fn bind(&mut self, value: Value, regs: Regs<B>) {
        let home = if self.lives_across_barrier(value) {
            Home::Saved(self.local_holding(&regs, true))
        } else if self.is_uniform(value) {
            // Here rather than at each use, so that it is outside the loops that the scalar is outside of.
            Home::Uniform(regs[0], self.backend.broadcast(regs[0]))
        } else {
            Home::Varying(regs)
        };
        self.homes.insert(value, home);
    }

    fn bind_all(&mut self, values: &[Value], regs: &mut impl Iterator<Item = B::Reg>) {
        for &value in values {
            self.bind(value, regs.take(self.unit.types_of(value).len()).collect());
        }
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.unit.analysis.is_uniform(value)
    }

    /// A scalar if the value is uniform, or else its vectors.
    fn natural(&self, value: Value) -> Regs<B> {
        let backend = self.backend;
        let def = &self.unit.routine[value];
        match &def.op {
            Op::Const(bits) => smallvec![backend.constant(def.ty, *bits)],
            Op::Lanes(lanes) => lanes.chunks(self.unit.width as usize).map(|some| backend.words(some)).collect(),
            Op::Table(words) => smallvec![backend.table(value, words)],
            Op::Args => smallvec![backend.address(backend.args())],
            Op::Scratch => smallvec![backend.address(backend.scratch())],
            _ => match &self.homes[&value] {
                Home::Varying(regs) => regs.clone(),
                Home::Uniform(scalar, _) => smallvec![*scalar],
                Home::Saved(local) => self.read(local),
                Home::Words(_) => unreachable!("only parts use a load of several words"),
            },
        }
    }

    fn scalar(&self, value: Value) -> B::Reg {
        self.natural(value)[0]
    }

    fn vectors(&self, value: Value) -> Regs<B> {
        match self.homes.get(&value) {
            Some(Home::Uniform(_, vector)) => smallvec![*vector; self.unit.registers()],
            _ if self.is_uniform(value) => self.spread(self.scalar(value)),
            _ => self.natural(value),
        }
    }

    /// A scalar in every lane of every register.
    fn spread(&self, scalar: B::Reg) -> Regs<B> {
        smallvec![self.backend.broadcast(scalar); self.unit.registers()]
    }

    /// `value` as a scalar if `uniform`, or else as vectors.
    fn operand(&self, value: Value, uniform: bool) -> Regs<B> {
        if uniform { self.natural(value) } else { self.vectors(value) }
    }

    fn word(&self, value: u32) -> B::Reg {
        self.backend.constant(Type::I32, value.into())
    }

    fn call(&mut self, callee: SubroutineId, args: &[Value], results: &[Value]) {
        let subroutine = &self.unit.routine.subroutines[callee.index()];
        let as_parameter = |(&arg, &param)| self.operand(arg, self.is_uniform(param));
        let passed = args.iter().zip(&subroutine.params).flat_map(as_parameter);
        let all = Vec::from_iter(self.active().into_iter().chain(passed));
        let given = self.backend.call(callee, &all, &self.unit.result_types(subroutine));
        self.bind_all(results, &mut given.into_iter());
        self.watch();
    }

    /// Returns if the watch says so.
    fn watch(&self) {
        let stop = self.backend.load(RegType::scalar(Type::I32), self.backend.scratch(), true);
        self.backend.leave_unless(self.backend.with_constant(Binary::Eq, stop, 0));
    }
}
