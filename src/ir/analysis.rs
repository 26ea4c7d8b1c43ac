//! Finds how each value varies from lane to lane, and where lanes part. LLVM cannot see either.
//!
//! Shapes start at their best and only get worse, until a pass over the routine changes none.

use super::shape::{Form, Shape};
use super::{Binary, Label, Op, Routine, Stmt, Type, Unary, Value};
use rustc_hash::FxHashMap;

pub struct Analysis {
    forms: Vec<Option<Form>>,
    divergent: Vec<bool>,
    initial: FxHashMap<Value, Value>,
}

impl Analysis {
    pub fn new(routine: &Routine) -> Analysis {
        let fixed = |op: &Op| match op {
            Op::Const(bits) => Some(Form::of_constant(*bits as u32)),
            Op::Table(_) | Op::Args | Op::Scratch => Some(Shape::UNIFORM.into()),
            Op::Lanes(lanes) => Some(Form::of_constants(lanes)),
            _ => None,
        };
        let forms = routine.defs.iter().map(|def| fixed(&def.op)).collect();
        let divergent = vec![false; routine.label_count as usize];
        let analysis = Analysis { forms, divergent, initial: initial_results(routine) };
        let mut pass = Pass { routine, analysis, enclosing: Vec::new(), changed: true };
        while std::mem::take(&mut pass.changed) {
            pass.statements(&routine.body);
            routine.subroutines.iter().rev().for_each(|subroutine| pass.statements(&subroutine.body));
        }
        pass.analysis
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.forms[value.index()].map_or(Shape::VARYING, |form| form.shape)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.shape(value) == Shape::UNIFORM
    }

    /// Whether lanes may reach the end of a block at different times.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent[label.index()]
    }

    /// What a divergent block's result is in the lanes that never arrive, if not zero. Their quad's derivatives may read
    /// it. An exit that gives this value has nothing to do.
    pub fn initial(&self, result: Value) -> Option<Value> {
        self.initial.get(&result).copied()
    }
}

/// For each result of a block, the first value that an exit gives it and that is there before the block.
fn initial_results(routine: &Routine) -> FxHashMap<Value, Value> {
    let mut initial = FxHashMap::default();
    // Statements are numbered from 1, in order.
    let mut number = 0;
    let mut defined_at = vec![0; routine.defs.len()];
    let mut blocks = FxHashMap::default();
    routine.walk(|stmt| {
        number += 1;
        stmt.defined().iter().for_each(|value| defined_at[value.index()] = number);
        match stmt {
            Stmt::Block { label, results, .. } => _ = blocks.insert(*label, (number, results)),
            Stmt::Exit { label, args } => {
                let (start, results) = blocks[label];
                let is_there = |arg: Value| match &routine[arg].op {
                    op if op.is_fixed() => matches!(op, Op::Const(_)),
                    _ => defined_at[arg.index()] < start,
                };
                for (&result, &arg) in results.iter().zip(args).filter(|&(_, &arg)| is_there(arg)) {
                    initial.entry(result).or_insert(arg);
                }
            }
            _ => {}
        }
    });
    initial
}

enum Enclosing<'r> {
    Block(Label, &'r [Value]),
    VaryingBranch,
}

struct Pass<'r> {
    routine: &'r Routine,
    analysis: Analysis,
    enclosing: Vec<Enclosing<'r>>,
    changed: bool,
}

impl<'r> Pass<'r> {
    fn statements(&mut self, stmts: &'r [Stmt]) {
        for stmt in stmts {
            match stmt {
                Stmt::Def(value) => {
                    if let Some(form) = self.form_of(&self.routine[*value].op) {
                        self.lower(*value, form);
                    }
                }
                Stmt::If { condition, body } => match self.analysis.forms[condition.index()] {
                    Some(form) if form.shape != Shape::UNIFORM => self.within(Enclosing::VaryingBranch, body),
                    _ => self.statements(body),
                },
                Stmt::Block { label, body, results } => self.within(Enclosing::Block(*label, results), body),
                Stmt::Exit { label, args } => self.exit(*label, args),
                Stmt::Loop { params, inits, body, nexts, .. } => {
                    self.flow(inits, params);
                    self.statements(body);
                    self.flow(nexts, params);
                }
                Stmt::Call { callee, args, results } => {
                    let callee = &self.routine.subroutines[callee.index()];
                    self.flow(args, &callee.params);
                    self.flow(&callee.results, results);
                }
                Stmt::Interleave { index, body, .. } => {
                    self.lower(*index, Shape::UNIFORM.into());
                    self.statements(body);
                }
                Stmt::Set(..) | Stmt::Store { .. } | Stmt::Prefetch { .. } | Stmt::Run { .. } => {}
                Stmt::Barrier | Stmt::Fence(_) => {}
            }
        }
    }

    fn within(&mut self, enclosing: Enclosing<'r>, body: &'r [Stmt]) {
        self.enclosing.push(enclosing);
        self.statements(body);
        self.enclosing.pop();
    }

    /// An exit diverges if it may leave lanes behind: at a varying branch, or waiting at the end of an inner block.
    fn exit(&mut self, target: Label, args: &[Value]) {
        let mut diverges = false;
        let found = self.enclosing.iter().rev().find_map(|enclosing| {
            match *enclosing {
                Enclosing::Block(label, results) if label == target => return Some(results),
                Enclosing::Block(label, _) => diverges |= self.analysis.is_divergent(label),
                Enclosing::VaryingBranch => diverges = true,
            }
            None
        });
        let results = found.expect("an exit is inside its block");
        self.flow(args, results);
        if diverges && !std::mem::replace(&mut self.analysis.divergent[target.index()], true) {
            self.changed = true;
            results.iter().for_each(|&result| self.lower(result, Shape::VARYING.into()));
        }
    }

    fn flow(&mut self, from: &[Value], to: &[Value]) {
        for (from, &to) in from.iter().zip(to) {
            if let Some(form) = self.analysis.forms[from.index()] {
                self.lower(to, form);
            }
        }
    }

    fn lower(&mut self, value: Value, new: Form) {
        let known = &mut self.analysis.forms[value.index()];
        let met = known.map_or(new, |old| old.meet(new));
        self.changed |= known.replace(met) != Some(met);
    }

    /// Nothing while an operand is still unknown.
    fn form_of(&self, op: &Op) -> Option<Form> {
        let known = |value: Value| self.analysis.forms[value.index()];
        let constant_run = |value: Value| Some(known(value)?.shape.constant_run());
        let run = op.operands().iter().map(|&operand| constant_run(operand)).min().unwrap_or(Some(1))?;
        let of_runs = |run: u32| Form::from(Shape::new(run, 0));
        Some(match *op {
            Op::Binary(op, a, b) if self.routine[a].ty == Type::I32 => {
                let by_constant = || known(a)?.with_constant(op, self.routine.constant(b)? as u32);
                match op {
                    Binary::Add => known(a)?.plus(known(b)?),
                    Binary::Sub => known(a)?.plus(known(b)?.times(u32::MAX)),
                    _ => by_constant().unwrap_or(of_runs(run)),
                }
            }
            Op::Select(condition, a, b) => known(a)?.meet(known(b)?).in_groups_of(known(condition)?.shape.group),
            Op::Quad(order, _) if run < 4 => of_runs(if order == [order[0]; 4] { 4 } else { 1 }),
            Op::Shuffle(size, a, _) if constant_run(a)? >= size => known(a)?,
            Op::Shuffle(size, _, sources) => of_runs(constant_run(sources)?.min(size)),
            Op::Unary(Unary::LaneBits | Unary::CountLanes | Unary::AnyLane | Unary::OrLanes, _) => {
                Shape::UNIFORM.into()
            }
            Op::Lane(..) | Op::Any(_) => Shape::UNIFORM.into(),
            Op::Active | Op::Atomic(..) => Shape::VARYING.into(),
            _ => of_runs(run),
        })
    }
}
