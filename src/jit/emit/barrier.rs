//! Splits the loop over a workgroup's vectors at its barriers, and keeps what lives across them.
//!
//! The code between two barriers runs for each vector in turn. Each vector notes where it goes on, so even a barrier
//! that only some reach neither hangs nor crashes.

use super::{Backend, Emitter, Home, RegType, Regs};
use crate::ir::{Binary, Routine, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A variable of the emitted code.
pub struct Local<B: Backend>(SmallVec<[(RegType, Place<B::Variable>); 4]>);

impl<B: Backend> Clone for Local<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[derive(Clone, Copy)]
enum Place<Variable> {
    Register(Variable),
    /// An array in scratch memory with an element for each run.
    Saved {
        start: u32,
    },
}

/// A mask that is needed again later.
pub enum Kept<B: Backend> {
    Here(Option<Regs<B>>),
    Saved(Local<B>),
}

pub struct Interleaving<B: Backend> {
    count: u32,
    run: Local<B>,
    /// Which of `resumptions` each run goes on at.
    resume_at: Option<Local<B>>,
    resumptions: Vec<B::Block>,
    next_run: B::Block,
    crossings: Crossings,
}

pub fn has_barrier(body: &[Stmt]) -> bool {
    body.iter().any(Stmt::has_barrier)
}

/// Numbers the stretches of code between barriers, to find the values that are used outside their own.
#[derive(Default)]
struct Crossings {
    stretch: u32,
    defined_in: FxHashMap<Value, u32>,
    crossing: FxHashSet<Value>,
}

impl Crossings {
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

impl<'u, B: Backend> Emitter<'u, B> {
    pub(super) fn interleave(&mut self, count: u32, index: Value, body: &'u [Stmt]) {
        let backend = self.backend;
        let [dispatch, start, next_run, done] =
            ["dispatch", "run", "next_run", "done"].map(|name| self.backend.block(name));
        let [run, unfinished] = [0, count].map(|initial| self.local_holding(&[self.word(initial)], false));
        let mut crossings = Crossings::default();
        crossings.statements(self.unit.routine, body);
        self.interleaving = Some(Interleaving {
            count,
            run: run.clone(),
            resume_at: None,
            resumptions: vec![start],
            next_run,
            crossings,
        });
        let resume_at = self.local(&[RegType::scalar(Type::I32)], true);
        let Place::Saved { start: first } = resume_at.0[0].1 else { unreachable!("the local is saved") };
        let zeros = self.backend.constant_of(RegType::vector(Type::I32), 0);
        for run in (0..count).step_by(self.unit.width as usize) {
            backend.store(backend.offset_by(backend.scratch(), i64::from(first) + 4 * i64::from(run)), zeros);
        }
        self.interleaving().resume_at = Some(resume_at.clone());
        self.homes.insert(index, Home::Saved(run.clone()));
        let entered = self.mask.clone();
        self.backend.jump(dispatch);

        self.backend.enter(start);
        if self.statements(body) {
            self.write(&resume_at, &[self.word(u32::MAX)]);
            let left = self.backend.with_constant(Binary::Sub, self.read(&unfinished)[0], 1);
            self.write(&unfinished, &[left]);
            self.backend.guard(self.backend.with_constant(Binary::Ne, left, 0), done);
            self.backend.jump(next_run);
        }

        backend.enter(next_run);
        let next = self.backend.with_constant(Binary::Add, self.read(&run)[0], 1);
        self.write(
            &run,
            &[backend.select(self.backend.with_constant(Binary::Eq, next, count.into()), self.word(0), next)],
        );
        backend.jump(dispatch);
        backend.enter(dispatch);
        let resume_at = self.read(&resume_at)[0];
        backend.switch(resume_at, &self.interleaving.take().expect("it was set above").resumptions, next_run);
        backend.enter(done);
        self.mask = entered;
    }

    fn interleaving(&mut self) -> &mut Interleaving<B> {
        self.interleaving.as_mut().expect("barriers are inside an interleaving")
    }

    pub(super) fn barrier(&mut self) {
        let mask = self.keep(self.mask.clone(), true);
        let resume = self.backend.block("resume");
        let Interleaving { resume_at, resumptions, next_run, .. } = self.interleaving();
        let (resume_at, at, next_run) = (resume_at.clone(), resumptions.len() as u32, *next_run);
        resumptions.push(resume);
        self.write(&resume_at.expect("the interleaving has begun"), &[self.word(at)]);
        self.backend.jump(next_run);
        self.backend.enter(resume);
        self.mask = self.kept(mask);
    }

    pub(super) fn lives_across_barrier(&self, value: Value) -> bool {
        self.interleaving.as_ref().is_some_and(|interleaving| interleaving.crossings.crossing.contains(&value))
    }

    /// Whether `operands` can be used wherever `value` is, though a barrier may have come between.
    pub(super) fn outlast(&self, operands: &[Value], value: Value) -> bool {
        let Some(Interleaving { crossings, .. }) = &self.interleaving else { return true };
        let lasts = |value| crossings.crossing.contains(value) || !crossings.defined_in.contains_key(value);
        !crossings.crossing.contains(&value) || operands.iter().all(lasts)
    }

    /// A local that is `saved` keeps its contents across barriers.
    pub(super) fn local(&mut self, types: &[RegType], saved: bool) -> Local<B> {
        let place = |&ty: &RegType| match &self.interleaving {
            Some(interleaving) if saved => {
                let start = self.scratch_bytes;
                self.scratch_bytes =
                    start.saturating_add((ty.bytes(self.unit.width) * interleaving.count).next_multiple_of(64));
                (ty, Place::Saved { start })
            }
            _ => (ty, Place::Register(self.backend.variable(ty))),
        };
        Local(types.iter().map(place).collect())
    }

    pub(super) fn local_holding(&mut self, regs: &[B::Reg], saved: bool) -> Local<B> {
        let local = self.local(&regs.iter().map(|&reg| self.backend.type_of(reg)).collect::<Vec<_>>(), saved);
        self.write(&local, regs);
        local
    }

    /// This run's element of a saved array.
    fn locate(&self, start: u32, ty: RegType) -> B::Pointer {
        let backend = self.backend;
        let run = &self.interleaving.as_ref().expect("saved locals are inside an interleaving").run;
        let element = self.backend.with_constant(Binary::Mul, self.read(run)[0], ty.bytes(self.unit.width).into());
        backend.offset_by(backend.offset(backend.scratch(), element), start.into())
    }

    pub(super) fn read(&self, local: &Local<B>) -> Regs<B> {
        let read = |&(ty, place)| match place {
            Place::Register(variable) => self.backend.get(variable, ty),
            Place::Saved { start } => self.backend.load(ty, self.locate(start, ty), false),
        };
        local.0.iter().map(read).collect()
    }

    pub(super) fn write(&self, local: &Local<B>, regs: &[B::Reg]) {
        for (&(ty, place), &reg) in local.0.iter().zip(regs) {
            match place {
                Place::Register(variable) => self.backend.set(variable, reg),
                Place::Saved { start } => self.backend.store(self.locate(start, ty), reg),
            }
        }
    }

    pub(super) fn keep(&mut self, mask: Option<Regs<B>>, across_barrier: bool) -> Kept<B> {
        match mask {
            Some(mask) if across_barrier => Kept::Saved(self.local_holding(&mask, true)),
            mask => Kept::Here(mask),
        }
    }

    pub(super) fn kept(&self, kept: Kept<B>) -> Option<Regs<B>> {
        match kept {
            Kept::Here(mask) => mask,
            Kept::Saved(local) => Some(self.read(&local)),
        }
    }
}
