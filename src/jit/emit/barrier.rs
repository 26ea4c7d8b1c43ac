//! Splits the loop over a workgroup's vectors at its barriers, and keeps what lives across them.
//!
//! The code between two barriers runs for each vector in turn. Each vector notes where it goes on, so even a barrier
//! that only some reach neither hangs nor crashes.

use super::llvm::{Reg, Ty, element_bits, vector};
use super::variables::Variable;
use super::{Emitter, Home, Regs};
use crate::ir::{Routine, Stmt, Value};
use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode as Opcode, PointerValue};
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable of the emitted code.
#[derive(Clone)]
pub struct Local<'c>(Vec<(Ty<'c>, Place)>);

#[derive(Clone, Copy)]
enum Place {
    Register(Variable),
    /// An array in scratch memory with an element for each run.
    Saved {
        start: u32,
        stride: u32,
    },
}

/// A mask that is needed again later.
pub enum Kept<'c> {
    Here(Option<Regs<'c>>),
    Saved(Local<'c>),
}

pub struct Interleaving<'c> {
    count: u32,
    run: Local<'c>,
    /// Which of `resumptions` each run goes on at.
    resume_at: Option<Local<'c>>,
    resumptions: Vec<BasicBlock<'c>>,
    next_run: BasicBlock<'c>,
    liveness: Liveness,
}

pub fn has_barrier(body: &[Stmt]) -> bool {
    body.iter().any(Stmt::has_barrier)
}

/// Numbers the stretches of code between barriers, to find the values that are used outside their own.
#[derive(Default)]
struct Liveness {
    stretch: u32,
    defined_in: FxHashMap<Value, u32>,
    crossing: FxHashSet<Value>,
}

impl Liveness {
    fn statements(&mut self, routine: &Routine, stmts: &[Stmt]) {
        for stmt in stmts {
            match stmt {
                Stmt::Def(value) => {
                    self.note_uses(&routine[*value].op.operands());
                    self.note_definitions(&[*value]);
                }
                Stmt::Loop { params, inits, body, nexts, .. } => {
                    self.note_uses(inits);
                    self.stretch += u32::from(has_barrier(body));
                    self.note_definitions(params);
                    self.statements(routine, body);
                    self.note_uses(nexts);
                }
                Stmt::Barrier => self.stretch += 1,
                _ => {
                    self.note_uses(&stmt.uses());
                    self.statements(routine, stmt.body());
                    if let Stmt::Block { results, .. } | Stmt::Call { results, .. } = stmt {
                        self.note_definitions(results);
                    }
                }
            }
        }
    }

    fn note_definitions(&mut self, values: &[Value]) {
        self.defined_in.extend(values.iter().map(|&value| (value, self.stretch)));
    }

    fn note_uses(&mut self, values: &[Value]) {
        self.crossing
            .extend(values.iter().filter(|value| self.defined_in.get(value).is_some_and(|&at| at != self.stretch)));
    }
}

impl<'u, 'c> Emitter<'u, 'c> {
    pub(super) fn interleave(&mut self, count: u32, index: Value, body: &'u [Stmt]) {
        let word = self.llvm.int(32);
        let [dispatch, start, next_run, done] =
            ["dispatch", "run", "next_run", "done"].map(|name| self.llvm.block(name));
        let [run, unfinished] = [0, count].map(|initial| self.local_holding(&[self.llvm.word(initial)], false));
        let mut liveness = Liveness::default();
        liveness.statements(self.unit.routine, body);
        self.interleaving = Some(Interleaving {
            count,
            run: run.clone(),
            resume_at: None,
            resumptions: vec![start],
            next_run,
            liveness,
        });
        let resume_at = self.local(&[word], true);
        let Place::Saved { start: first, .. } = resume_at.0[0].1 else { unreachable!("the local is saved") };
        self.llvm.store(self.llvm.offset_by(self.scratch(), first.into()), vector(word, count).const_zero(), false);
        self.interleaving().resume_at = Some(resume_at.clone());
        self.homes.insert(index, Home::Saved(run.clone()));
        let entered = self.mask.clone();
        self.llvm.jump(dispatch);

        self.llvm.enter(start);
        if self.statements(body) {
            self.write(&resume_at, &[self.llvm.word(u32::MAX)]);
            let left = self.llvm.binary(Opcode::Sub, self.read(&unfinished)[0], self.llvm.word(1));
            self.write(&unfinished, &[left]);
            self.llvm.guard(self.llvm.is_nonzero(left), done);
            self.llvm.jump(next_run);
        }

        let llvm = &self.llvm;
        llvm.enter(next_run);
        let next = llvm.binary(Opcode::Add, self.read(&run)[0], llvm.word(1));
        self.write(&run, &[llvm.select(llvm.compare(IntPredicate::EQ, next, llvm.word(count)), llvm.word(0), next)]);
        llvm.jump(dispatch);
        llvm.enter(dispatch);
        let resume_at = self.read(&resume_at)[0];
        llvm.switch(resume_at, &self.interleaving.take().expect("it was set above").resumptions, next_run);
        llvm.enter(done);
        self.mask = entered;
    }

    fn interleaving(&mut self) -> &mut Interleaving<'c> {
        self.interleaving.as_mut().expect("barriers are inside an interleaving")
    }

    pub(super) fn barrier(&mut self) {
        let mask = self.keep(self.mask.clone(), true);
        let resume = self.llvm.block("resume");
        let Interleaving { resume_at, resumptions, next_run, .. } = self.interleaving();
        let (resume_at, at, next_run) = (resume_at.clone(), resumptions.len() as u32, *next_run);
        resumptions.push(resume);
        self.write(&resume_at.expect("the interleaving has begun"), &[self.llvm.word(at)]);
        self.llvm.jump(next_run);
        self.llvm.enter(resume);
        self.mask = self.kept(mask);
    }

    pub(super) fn lives_across_barrier(&self, value: Value) -> bool {
        self.interleaving.as_ref().is_some_and(|interleaving| interleaving.liveness.crossing.contains(&value))
    }

    /// Whether `operands` can be used wherever `value` is, though a barrier may have come between.
    pub(super) fn outlast(&self, operands: &[Value], value: Value) -> bool {
        let Some(Interleaving { liveness, .. }) = &self.interleaving else { return true };
        let lasts = |value| liveness.crossing.contains(value) || !liveness.defined_in.contains_key(value);
        !liveness.crossing.contains(&value) || operands.iter().all(lasts)
    }

    /// A local that is `saved` keeps its contents across barriers.
    pub(super) fn local(&mut self, types: &[Ty<'c>], saved: bool) -> Local<'c> {
        let place = |&ty: &Ty<'c>| match &self.interleaving {
            Some(interleaving) if saved => {
                let element = element_bits(ty).max(32) / 8;
                let stride = if ty.is_vector_type() { self.unit.width * element } else { element };
                let start = self.scratch_bytes;
                self.scratch_bytes = start.saturating_add((stride * interleaving.count).next_multiple_of(64));
                (ty, Place::Saved { start, stride })
            }
            _ => (ty, Place::Register(self.llvm.variable())),
        };
        Local(types.iter().map(place).collect())
    }

    pub(super) fn local_holding(&mut self, regs: &[Reg<'c>], saved: bool) -> Local<'c> {
        let local = self.local(&regs.iter().map(|reg| reg.get_type()).collect::<Vec<_>>(), saved);
        self.write(&local, regs);
        local
    }

    /// This run's element of a saved array.
    fn locate(&self, start: u32, stride: u32) -> PointerValue<'c> {
        let (llvm, run) =
            (&self.llvm, &self.interleaving.as_ref().expect("saved locals are inside an interleaving").run);
        let run = llvm.convert(Opcode::ZExt, self.read(run)[0], llvm.int(64));
        let element = llvm.binary(Opcode::Mul, run, llvm.constant_like(run, stride.into()));
        llvm.offset_by(llvm.offset(self.scratch(), element), start.into())
    }

    pub(super) fn read(&self, local: &Local<'c>) -> Regs<'c> {
        let read = |&(ty, place)| match place {
            Place::Register(variable) => self.llvm.get(variable, ty),
            Place::Saved { start, stride } => self.llvm.load(ty, self.locate(start, stride), false),
        };
        local.0.iter().map(read).collect()
    }

    pub(super) fn write(&self, local: &Local<'c>, regs: &[Reg<'c>]) {
        for (&(_, place), &reg) in local.0.iter().zip(regs) {
            match place {
                Place::Register(variable) => self.llvm.set(variable, reg),
                Place::Saved { start, stride } => self.llvm.store(self.locate(start, stride), reg, false),
            }
        }
    }

    pub(super) fn keep(&mut self, mask: Option<Regs<'c>>, across_barrier: bool) -> Kept<'c> {
        match mask {
            Some(mask) if across_barrier => Kept::Saved(self.local_holding(&mask, true)),
            mask => Kept::Here(mask),
        }
    }

    pub(super) fn kept(&self, kept: Kept<'c>) -> Option<Regs<'c>> {
        match kept {
            Kept::Here(mask) => mask,
            Kept::Saved(local) => Some(self.read(&local)),
        }
    }
}
