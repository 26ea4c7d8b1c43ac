//! Runs a routine, optimised or not, straight from the definitions of its operations, in safe code.
//!
//! It knows nothing of shapes or registers, so it is the oracle for the optimiser, the analysis and the JIT.

mod memory;
mod operation;

use super::{Label, Op, Routine, Stmt, Value};
use memory::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a load at {0:#x} is outside the memory that was given")]
    Load(u64),
    #[error("a store at {0:#x} is outside the memory that may change")]
    Store(u64),
    #[error("{0:?} is not defined for its operands")]
    Undefined(Value),
    #[error("the routine has used up its steps")]
    OutOfSteps,
}

impl Routine {
    /// Runs at most `steps` statements. The routine may read `args` and `constant`, and also change `mutable`.
    pub fn interpret(
        &self,
        args: &[u8],
        constant: &[&[u8]],
        mutable: &mut [&mut [u8]],
        steps: u64,
    ) -> Result<(), Fault> {
        let mut scratch = vec![0; self.scratch_bytes as usize];
        let mut machine = Machine {
            routine: self,
            args: args.as_ptr() as u64,
            scratch: scratch.as_ptr() as u64,
            memory: Memory {
                constant: constant.iter().copied().chain([args]).chain(self.tables()).collect(),
                mutable: mutable.iter_mut().map(|slice| &mut **slice).chain([&mut scratch[..]]).collect(),
            },
            steps,
        };
        machine.start()
    }

    /// Its own, and those of the routines that it runs.
    fn tables(&self) -> Vec<&[u8]> {
        let mut tables = Vec::from_iter(self.defs.iter().filter_map(|def| match &def.op {
            Op::Table(words) => Some(bytemuck::cast_slice(words)),
            _ => None,
        }));
        self.others().into_iter().for_each(|other| tables.extend(other.tables()));
        tables
    }
}

/// A value's bits in each lane. A load of several words has them one after the other.
type Lanes = Vec<u64>;

struct Machine<'r, 'm> {
    routine: &'r Routine,
    args: u64,
    scratch: u64,
    memory: Memory<'m>,
    steps: u64,
}

/// The routine itself, or one run of an interleaving.
#[derive(Clone)]
struct Run<'r> {
    values: Vec<Lanes>,
    vars: Vec<Lanes>,
    /// A bit for each lane.
    active: u64,
    frames: Vec<Frame<'r>>,
}

/// The rest of a list of statements.
#[derive(Clone)]
struct Frame<'r> {
    stmts: std::slice::Iter<'r, Stmt>,
    end: End<'r>,
}

/// What happens once a list has no statement or no active lane left.
#[derive(Clone, Copy)]
enum End<'r> {
    Nothing,
    Branch { waiting: u64 },
    Block { label: Label, results: &'r [Value], arrived: u64 },
    Loop { params: &'r [Value], body: &'r [Stmt], nexts: &'r [Value] },
    Call { given: &'r [Value], results: &'r [Value], entered: u64 },
}

/// Replaces the lanes of `mask`.
fn blend(lanes: &mut Lanes, new: &[u64], mask: u64) {
    lanes.resize(new.len(), 0);
    (0..new.len()).filter(|lane| mask >> lane & 1 == 1).for_each(|lane| lanes[lane] = new[lane]);
}

impl<'r> Machine<'r, '_> {
    fn start(&mut self) -> Result<(), Fault> {
        let routine = self.routine;
        self.resume(&mut Run {
            values: vec![Vec::new(); routine.defs.len()],
            vars: vec![vec![0; routine.lanes as usize]; routine.variables.types.len()],
            active: u64::MAX >> (64 - routine.lanes),
            frames: vec![Frame { stmts: routine.body.iter(), end: End::Nothing }],
        })
    }

    /// Goes on until the run ends or reaches a barrier.
    fn resume(&mut self, run: &mut Run<'r>) -> Result<(), Fault> {
        while let Some(frame) = run.frames.last_mut() {
            self.steps = self.steps.checked_sub(1).ok_or(Fault::OutOfSteps)?;
            match frame.stmts.next().filter(|_| run.active != 0) {
                Some(Stmt::Barrier) => break,
                Some(stmt) => self.statement(run, stmt)?,
                None => self.leave(run),
            }
        }
        Ok(())
    }

    fn statement(&mut self, run: &mut Run<'r>, stmt: &'r Stmt) -> Result<(), Fault> {
        let mut enter = |stmts: &'r [Stmt], end| run.frames.push(Frame { stmts: stmts.iter(), end });
        match stmt {
            Stmt::Def(value) => {
                let lanes = self.compute(run, *value)?;
                self.define(run, *value, lanes);
            }
            Stmt::Set(var, value) => {
                let new = self.read(run, *value);
                blend(&mut run.vars[var.0 as usize], &new, run.active);
            }
            Stmt::Store { access, values } => self.store(run, access, values)?,
            Stmt::If { condition, body } => {
                let holds = self.lane_bits(run, *condition);
                run.frames.push(Frame { stmts: body.iter(), end: End::Branch { waiting: run.active & !holds } });
                run.active &= holds;
            }
            Stmt::Block { label, body, results } => enter(body, End::Block { label: *label, results, arrived: 0 }),
            Stmt::Exit { label, args } => self.exit(run, *label, args),
            Stmt::Loop { params, inits, body, nexts, .. } => {
                enter(body, End::Loop { params, body, nexts });
                self.pass(run, inits, params);
            }
            Stmt::Call { callee, args, results } => {
                let callee = &self.routine.subroutines[callee.index()];
                enter(&callee.body, End::Call { given: &callee.results, results, entered: run.active });
                self.pass(run, args, &callee.params);
            }
            Stmt::Interleave { count, index, body } => self.interleave(run, *count, *index, body)?,
            Stmt::Run { routine, args } => {
                let caller = (self.routine, self.args);
                (self.routine, self.args) = (routine, self.read(run, *args)[0]);
                self.start()?;
                (self.routine, self.args) = caller;
            }
            Stmt::Prefetch { .. } | Stmt::Fence(_) => {}
            Stmt::Barrier => unreachable!("it ends `resume`"),
        }
        Ok(())
    }

    fn leave(&mut self, run: &mut Run<'r>) {
        match run.frames.pop().expect("a frame is open").end {
            End::Branch { waiting: lanes } | End::Block { arrived: lanes, .. } => run.active = lanes,
            end @ End::Loop { params, body, nexts } if run.active != 0 => {
                self.pass(run, nexts, params);
                run.frames.push(Frame { stmts: body.iter(), end });
            }
            End::Call { given, results, entered } => {
                run.active = entered;
                self.pass(run, given, results);
            }
            End::Loop { .. } | End::Nothing => {}
        }
    }

    fn exit(&mut self, run: &mut Run<'r>, target: Label, args: &[Value]) {
        let leaving = std::mem::take(&mut run.active);
        let results = run.frames.iter_mut().rev().find_map(|frame| match &mut frame.end {
            End::Block { label, results, arrived } if *label == target => {
                *arrived |= leaving;
                Some(*results)
            }
            _ => None,
        });
        for (&arg, result) in args.iter().zip(results.expect("an exit is inside its block")) {
            let new = self.read(run, arg);
            blend(&mut run.values[result.index()], &new, leaving);
        }
    }

    fn interleave(&mut self, outer: &Run<'r>, count: u32, index: Value, body: &'r [Stmt]) -> Result<(), Fault> {
        let start = |number: u32| {
            let mut run = Run { frames: vec![Frame { stmts: body.iter(), end: End::Nothing }], ..outer.clone() };
            self.define(&mut run, index, vec![number.into(); self.routine.lanes as usize]);
            run
        };
        let mut runs = Vec::from_iter((0..count).map(start));
        while !runs.is_empty() {
            runs.iter_mut().try_for_each(|run| self.resume(run))?;
            runs.retain(|run| !run.frames.is_empty());
        }
        Ok(())
    }

    /// Sets all of `to` at once.
    fn pass(&self, run: &mut Run, from: &[Value], to: &[Value]) {
        let passed = Vec::from_iter(from.iter().map(|&value| self.read(run, value)));
        to.iter().zip(passed).for_each(|(&value, lanes)| self.define(run, value, lanes));
    }

    fn define(&self, run: &mut Run, value: Value, lanes: Lanes) {
        if let Some(Some(carrier)) = self.routine.variables.carrier.get(value.index()) {
            blend(&mut run.vars[carrier.0 as usize], &lanes, run.active);
        }
        run.values[value.index()] = lanes;
    }

    fn read(&self, run: &Run, value: Value) -> Lanes {
        let everywhere = |bits| vec![bits; self.routine.lanes as usize];
        match &self.routine[value].op {
            Op::Const(bits) => everywhere(*bits),
            Op::Lanes(lanes) => lanes.iter().map(|&word| word.into()).collect(),
            Op::Table(words) => everywhere(words.as_ptr() as u64),
            Op::Args => everywhere(self.args),
            Op::Scratch => everywhere(self.scratch),
            // A subroutine that no lane came out of has not defined its results.
            _ if run.values[value.index()].is_empty() => everywhere(0),
            _ => run.values[value.index()].clone(),
        }
    }

    fn lane_bits(&self, run: &Run, condition: Value) -> u64 {
        self.read(run, condition).into_iter().rfold(0, |later, holds| later << 1 | holds)
    }
}
