//! Control flow: walks a routine's statements under a mask of active lanes.

use super::Fault;
use super::memory::Memory;
use super::program::{Program, Registers};
use crate::ir::{Label, Stmt, Value};

pub struct Machine<'a, M> {
    pub scratch: u64,
    pub memory: M,
    /// The statements that it may still run.
    pub steps: u64,
    /// Asked when those are used up.
    pub more_steps: &'a mut dyn FnMut() -> u64,
}

/// A routine that is running, or one run of an interleaving.
#[derive(Clone)]
pub struct Run<'p> {
    pub program: &'p Program,
    pub registers: Registers,
    /// A bit for each lane.
    pub active: u64,
    frames: Vec<Frame<'p>>,
}

/// The rest of a list of statements.
#[derive(Clone)]
struct Frame<'p> {
    stmts: &'p [Stmt],
    end: End<'p>,
}

/// What happens once a list has no statement or no active lane left.
#[derive(Clone, Copy)]
enum End<'p> {
    Nothing,
    Branch { waiting: u64 },
    Block { label: Label, results: &'p [Value], arrived: u64 },
    Loop { params: &'p [Value], body: &'p [Stmt], nexts: &'p [Value] },
    Call { given: &'p [Value], results: &'p [Value], entered: u64 },
}

impl<M: Memory> Machine<'_, M> {
    pub fn run(&mut self, program: &Program, args: u64) -> Result<(), Fault> {
        self.resume(&mut Run {
            program,
            registers: program.registers(args, self.scratch),
            active: u64::MAX >> (64 - program.lanes()),
            frames: vec![Frame { stmts: &program.routine.body, end: End::Nothing }],
        })
    }

    /// Goes on until the run ends or reaches a barrier.
    fn resume(&mut self, run: &mut Run) -> Result<(), Fault> {
        while let Some(frame) = run.frames.last() {
            let stmts = if run.active == 0 { &[] } else { frame.stmts };
            let mut rest = stmts;
            while let [Stmt::Def(value), later @ ..] = rest {
                match &run.program.steps[value.index()] {
                    Some(step) => run.registers.apply(step),
                    None => self.compute(run, *value)?,
                }
                run.carry(*value);
                rest = later;
            }
            self.spend(1 + (stmts.len() - rest.len()) as u64)?;
            let next = rest.split_off_first();
            run.frames.last_mut().expect("the frame is still open").stmts = rest;
            match next {
                Some(Stmt::Barrier) => break,
                Some(stmt) => self.statement(run, stmt)?,
                None => run.leave(),
            }
        }
        Ok(())
    }

    fn spend(&mut self, steps: u64) -> Result<(), Fault> {
        let left = self.steps.checked_sub(steps).or_else(|| Some((self.more_steps)()).filter(|&more| more > 0));
        self.steps = left.ok_or(Fault::OutOfSteps)?;
        Ok(())
    }

    fn statement<'p>(&mut self, run: &mut Run<'p>, stmt: &'p Stmt) -> Result<(), Fault> {
        let program = run.program;
        match stmt {
            Stmt::Set(var, value) => run.registers.blend(program.variable(*var), program.place(*value), run.active),
            Stmt::Store { access, values } => self.store(run, access, values)?,
            Stmt::If { condition, body } => {
                let holds = run.lane_bits(*condition);
                run.enter(body, End::Branch { waiting: run.active & !holds });
                run.active &= holds;
            }
            Stmt::Block { label, body, results } => run.enter_block(*label, body, results),
            Stmt::Exit { label, args } => run.exit(*label, args),
            Stmt::Loop { params, inits, body, nexts, .. } => {
                run.enter(body, End::Loop { params, body, nexts });
                run.pass(inits, params);
            }
            Stmt::Call { callee, args, results } => {
                let callee = &program.routine.subroutines[callee.index()];
                run.enter(&callee.body, End::Call { given: &callee.results, results, entered: run.active });
                run.pass(args, &callee.params);
            }
            Stmt::Interleave { count, index, body } => self.interleave(run, *count, *index, body)?,
            Stmt::Run { routine, args } => {
                self.run(program.other(routine), run.registers.get(program.place(*args), 0))?
            }
            Stmt::Prefetch { .. } | Stmt::Fence(_) => {}
            Stmt::Def(_) | Stmt::Barrier => unreachable!("`resume` handles them"),
        }
        Ok(())
    }

    fn interleave<'p>(&mut self, outer: &Run<'p>, count: u32, index: Value, body: &'p [Stmt]) -> Result<(), Fault> {
        let start = |number: u32| {
            let mut run = Run { frames: vec![Frame { stmts: body, end: End::Nothing }], ..outer.clone() };
            run.registers.fill(run.program.place(index), number.into());
            run.carry(index);
            run
        };
        let mut runs = Vec::from_iter((0..count).map(start));
        while !runs.is_empty() {
            runs.iter_mut().try_for_each(|run| self.resume(run))?;
            runs.retain(|run| !run.frames.is_empty());
        }
        Ok(())
    }
}

impl<'p> Run<'p> {
    pub fn lane_bits(&self, condition: Value) -> u64 {
        self.registers.lane_bits(self.program.place(condition), self.program.lanes())
    }

    fn enter(&mut self, stmts: &'p [Stmt], end: End<'p>) {
        self.frames.push(Frame { stmts, end });
    }

    fn enter_block(&mut self, label: Label, body: &'p [Stmt], results: &'p [Value]) {
        let program = self.program;
        for &result in results.iter().filter(|_| program.is_divergent(label)) {
            match program.initial(result) {
                Some(initial) => self.registers.copy(program.place(result), program.place(initial)),
                None => self.registers.fill(program.place(result), 0),
            }
        }
        self.enter(body, End::Block { label, results, arrived: 0 });
    }

    fn leave(&mut self) {
        match self.frames.pop().expect("a frame is open").end {
            End::Branch { waiting: lanes } | End::Block { arrived: lanes, .. } => self.active = lanes,
            end @ End::Loop { params, body, nexts } if self.active != 0 => {
                self.pass(nexts, params);
                self.enter(body, end);
            }
            End::Call { given, results, entered } => {
                self.active = entered;
                self.pass(given, results);
            }
            End::Loop { .. } | End::Nothing => {}
        }
    }

    fn exit(&mut self, target: Label, args: &[Value]) {
        let program = self.program;
        let leaving = std::mem::take(&mut self.active);
        let results = self.frames.iter_mut().rev().find_map(|frame| match &mut frame.end {
            End::Block { label, results, arrived } if *label == target => {
                *arrived |= leaving;
                Some(*results)
            }
            _ => None,
        });
        for (&arg, &result) in args.iter().zip(results.expect("an exit is inside its block")) {
            if program.is_divergent(target) {
                self.registers.blend(program.place(result), program.place(arg), leaving);
            } else {
                self.registers.copy(program.place(result), program.place(arg));
            }
        }
    }

    /// Sets all of `to` at once.
    fn pass(&mut self, from: &[Value], to: &[Value]) {
        let program = self.program;
        self.registers.copy_all(to.iter().zip(from).map(|(&to, &from)| (program.place(to), program.place(from))));
        to.iter().for_each(|&value| self.carry(value));
    }

    /// Before a routine is optimised, a variable takes a value to its uses outside its scope.
    #[inline]
    fn carry(&mut self, value: Value) {
        if let Some(Some(carrier)) = self.program.routine.variables.carrier.get(value.index()) {
            self.registers.blend(self.program.variable(*carrier), self.program.place(value), self.active);
        }
    }
}
