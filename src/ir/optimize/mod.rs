//! Turns a recorded routine into optimised SSA form, in one walk and a sweep.
//!
//! Doing this here, on one lane's code, is several times quicker than leaving it to LLVM on vectors, and it tells
//! [`Analysis`](super::Analysis) more. No step depends on the CPU.

mod cells;
mod coalesce;
mod companions;
mod conditions;
mod control;
mod dead;
mod halves;
mod invariant;
mod nan;
mod outline;
mod partition;
mod range;
mod schedule;
mod simplify;
mod table;

use super::routine::Variables;
use super::{Def, Label, Op, Routine, Stmt, Subroutine, SubroutineId, Type, Value, VarId, evaluate};
use rustc_hash::FxHashMap;

type Pass<'p> = &'p dyn Fn(&mut Routine);

impl Routine {
    #[must_use]
    pub fn optimize(&self) -> Routine {
        self.verify_after("the builder");
        let mut optimizer = Optimizer {
            old: self,
            defs: Vec::new(),
            facts: Vec::new(),
            renamed: vec![Value(0); self.defs.len()],
            vars: vec![None; self.variables.types.len()],
            undo: Vec::new(),
            known: FxHashMap::default(),
            frames: Vec::new(),
            branches: FxHashMap::default(),
            labels: vec![Label(0); self.label_count as usize],
            label_count: 0,
            arrivals: Vec::new(),
            subroutines: Vec::new(),
            line: 0,
            unrolling: control::Unrolling::default(),
        };
        for (at, subroutine) in self.subroutines.iter().enumerate() {
            optimizer.subroutine(SubroutineId(at as u32), subroutine);
        }
        let (body, _) = optimizer.framed(false, |optimizer| optimizer.statements(&self.body));
        let Optimizer { defs, facts, subroutines, label_count, .. } = optimizer;
        let lines = self.lines.clone();
        let mut routine =
            Routine { defs, body, subroutines, label_count, lines, variables: Variables::default(), ..*self };
        routine.verify_after("the step to SSA form");
        let may_be_nan = |value: Value| facts.get(value.index()).is_none_or(|facts| facts.range.may_be_nan());
        let trailing_zeros = |value: Value| facts[value.index()].trailing_zeros;
        let passes: [(&str, Pass); 11] = [
            ("splitting conditions", &conditions::split_uniform_halves),
            ("joining halves", &halves::join),
            ("removing dead code", &dead::remove),
            ("making NaNs canonical", &|routine| nan::place_canonicalizations(routine, &may_be_nan)),
            ("leaving unseen NaNs alone", &nan::drop_unseen_canonicalizations),
            ("coalescing accesses", &|routine| coalesce::neighbouring_words(routine, &trailing_zeros)),
            ("hoisting what is invariant", &invariant::hoist),
            ("sharing cells", &cells::share_between_lanes),
            ("outlining accesses", &outline::outline_scattered_accesses),
            ("scheduling addresses", &schedule::hoist_addresses),
            ("cutting huge functions", &partition::cut_huge_functions),
        ];
        for (name, pass) in passes {
            pass(&mut routine);
            routine.verify_after(name);
        }
        routine
    }

    /// Only in a debug build, as tests are.
    fn verify_after(&self, step: &str) {
        debug_assert_eq!(self.verify(), Ok(()), "in `{}`, after {step}", self.name);
    }
}

#[derive(Clone, Copy)]
struct Facts {
    /// The frame that holds the definition, while that is open. Constants count as the first frame's.
    frame: Option<u32>,
    /// An integer's greatest value, taken as unsigned.
    max: u64,
    trailing_zeros: u32,
    range: range::Range,
    may_be_negative_zero: bool,
}

/// A list of statements that is being written.
struct Frame {
    stmts: Vec<Stmt>,
    repeats: bool,
}

/// Whether control reaches the end of a list of statements.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Continues,
    Ends,
}

struct Optimizer<'r> {
    old: &'r Routine,
    defs: Vec<Def>,
    facts: Vec<Facts>,
    /// What each old value has become.
    renamed: Vec<Value>,
    /// What each variable holds at this point, and what it held before each assignment.
    vars: Vec<Option<Value>>,
    undo: Vec<(VarId, Option<Value>)>,
    known: FxHashMap<(Type, Op), Value>,
    frames: Vec<Frame>,
    /// For each condition, the frame and the place of the last branch on it. Either may have gone since.
    branches: FxHashMap<Value, (usize, usize)>,
    /// What each old label has become.
    labels: Vec<Label>,
    label_count: u32,
    /// The exits to blocks that are still open.
    arrivals: Vec<(Label, Vec<Value>)>,
    subroutines: Vec<Subroutine>,
    line: u32,
    unrolling: control::Unrolling,
}

impl Optimizer<'_> {
    fn statements(&mut self, stmts: &[Stmt]) -> Flow {
        let ends = stmts.iter().any(|stmt| self.statement(stmt) == Flow::Ends);
        if ends { Flow::Ends } else { Flow::Continues }
    }

    fn statement(&mut self, stmt: &Stmt) -> Flow {
        self.unrolling.work += 1;
        match stmt {
            Stmt::Def(old) => {
                let Def { ty, mut op, line } = self.old[*old].clone();
                self.line = line;
                op.visit_operands(|operand| *operand = self.operand(*operand));
                let new = if let Op::Get(var) = op { self.read(var) } else { self.define(ty, op) };
                self.rename(*old, new);
            }
            Stmt::Set(var, value) => {
                let value = self.operand(*value);
                self.assign(*var, value);
            }
            Stmt::Store { access, values } => {
                let mut access = access.clone();
                access.visit_operands(|operand| *operand = self.operand(*operand));
                self.drop_needless_limit(&mut access);
                let values = values.iter().map(|&value| self.operand(value)).collect();
                self.push(Stmt::Store { access, values });
            }
            Stmt::Prefetch { address, to_write } => {
                let address = self.operand(*address);
                self.push(Stmt::Prefetch { address, to_write: *to_write });
            }
            Stmt::Run { routine, args } => {
                let args = self.operand(*args);
                self.push(Stmt::Run { routine: routine.clone(), args });
            }
            Stmt::If { condition, body } => return self.branch(*condition, body),
            Stmt::Block { label, body, .. } => return self.block(*label, body),
            Stmt::Exit { label, .. } => return self.exit(*label),
            Stmt::Loop { scope, watched, body, .. } => return self.repeat(*scope, *watched, body),
            Stmt::Call { callee, args, results } => self.call(*callee, args, results),
            Stmt::Interleave { count, index: old, body } => {
                let (body, index) = self.framed(true, |this| {
                    let index = this.bound(Type::I32);
                    this.facts[index.index()].max = (count - 1).into();
                    this.rename(*old, index);
                    this.statements(body);
                    index
                });
                self.push(Stmt::Interleave { count: *count, index, body });
            }
            Stmt::Barrier | Stmt::Fence(_) => self.push(stmt.clone()),
        }
        Flow::Continues
    }

    /// The variables that a subroutine uses become its parameters, and those that it assigns its results.
    fn subroutine(&mut self, id: SubroutineId, old: &Subroutine) {
        let variables = &self.old.variables;
        let (scope, captured) = &variables.captured[id.index()];
        let (body, (params, results)) = self.framed(false, |this| {
            let mut params = this.bind(captured);
            for &param in &old.params {
                params.push(this.bound(this.old[param].ty));
                this.rename(param, params[params.len() - 1]);
            }
            let flow = this.statements(&old.body);
            let mut results = this.read_all(&variables.assigned[scope.index()]);
            results.extend(old.results.iter().map(|&result| match flow {
                Flow::Continues => this.operand(result),
                Flow::Ends => this.constant(this.old[result].ty, 0),
            }));
            (params, results)
        });
        self.restore(0);
        self.subroutines.push(Subroutine { params, body, results });
    }

    fn call(&mut self, callee: SubroutineId, old_args: &[Value], old_results: &[Value]) {
        let variables = &self.old.variables;
        let (scope, captured) = &variables.captured[callee.index()];
        let mut args = self.read_all(captured);
        args.extend(old_args.iter().map(|&arg| self.operand(arg)));
        let mut results = self.bind(&variables.assigned[scope.index()]);
        for &old in old_results {
            results.push(self.bound(self.old[old].ty));
            self.rename(old, results[results.len() - 1]);
        }
        self.push(Stmt::Call { callee, args, results });
    }

    fn operand(&mut self, old: Value) -> Value {
        match &self.old[old] {
            Def { ty, op, .. } if op.is_fixed() => self.define(*ty, op.clone()),
            _ => self.renamed[old.index()],
        }
    }

    fn rename(&mut self, old: Value, new: Value) {
        self.renamed[old.index()] = new;
        if let Some(carrier) = self.old.variables.carrier[old.index()] {
            self.assign(carrier, new);
        }
    }

    fn assign(&mut self, var: VarId, value: Value) {
        self.undo.push((var, self.vars[var.0 as usize].replace(value)));
    }

    /// Takes back all assignments since `undo` had this length.
    fn restore(&mut self, mark: usize) {
        for (var, value) in self.undo.drain(mark..).rev() {
            self.vars[var.0 as usize] = value;
        }
    }

    /// A variable that this path has not assigned is zero.
    fn read(&mut self, var: VarId) -> Value {
        let held = self.vars[var.0 as usize].filter(|&value| self.is_visible(value));
        held.unwrap_or_else(|| self.constant(self.old.variables.types[var.0 as usize], 0))
    }

    fn read_all(&mut self, vars: &[VarId]) -> Vec<Value> {
        vars.iter().map(|&var| self.read(var)).collect()
    }

    /// Gives each variable a new value that a statement sets.
    fn bind(&mut self, vars: &[VarId]) -> Vec<Value> {
        let bind = |&var: &VarId| {
            let value = self.bound(self.old.variables.types[var.0 as usize]);
            self.assign(var, value);
            value
        };
        vars.iter().map(bind).collect()
    }

    fn is_visible(&self, value: Value) -> bool {
        self.facts[value.index()].frame.is_some()
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.define(ty, Op::Const(bits & ty.ones()))
    }

    fn bound(&mut self, ty: Type) -> Value {
        self.add(ty, Op::Bound, self.frames.len() - 1)
    }

    /// The simplest value that equals `op`: a constant, one that exists, or a new one outside every loop it can leave.
    fn define(&mut self, ty: Type, mut op: Op) -> Value {
        if let Some(bits) = evaluate::constant(&self.defs, ty, &op) {
            return self.constant(ty, bits);
        }
        if let Some(simpler) = self.simplify(ty, &mut op) {
            return simpler;
        }
        let innermost = self.frames.len() - 1;
        if !op.is_pure() {
            return self.place(ty, op, innermost);
        }
        let key = (ty, op);
        if let Some(&value) = self.known.get(&key).filter(|&&value| self.is_visible(value)) {
            return value;
        }
        let value = match key.1.operands().iter().filter_map(|operand| self.facts[operand.index()].frame).max() {
            None => self.add(ty, key.1.clone(), 0),
            Some(needed) => {
                let before_loop = (needed as usize..innermost).find(|&frame| self.frames[frame + 1].repeats);
                self.place(ty, key.1.clone(), before_loop.unwrap_or(innermost))
            }
        };
        self.known.insert(key, value);
        value
    }

    fn place(&mut self, ty: Type, op: Op, frame: usize) -> Value {
        let value = self.add(ty, op, frame);
        self.frames[frame].stmts.push(Stmt::Def(value));
        value
    }

    fn add(&mut self, ty: Type, op: Op, frame: usize) -> Value {
        let (range, trailing_zeros) = (self.bounds(ty, &op), self.known_zeros(&op));
        self.facts.push(Facts {
            frame: Some(frame as u32),
            max: self.greatest(ty, &op) & u64::MAX.unbounded_shl(trailing_zeros),
            trailing_zeros,
            range,
            may_be_negative_zero: ty != Type::F32 || (range.holds_zero() && self.may_give_negative_zero(&op)),
        });
        self.defs.push(Def { ty, op, line: self.line });
        Value(self.defs.len() as u32 - 1)
    }

    fn push(&mut self, stmt: Stmt) {
        let frame = self.frames.len() - 1;
        if let Stmt::If { condition, .. } = stmt {
            self.branches.insert(condition, (frame, self.frames[frame].stmts.len()));
        }
        self.frames[frame].stmts.push(stmt);
    }

    /// The statements that `write` makes. What they define is no longer visible.
    fn framed<R>(&mut self, repeats: bool, write: impl FnOnce(&mut Self) -> R) -> (Vec<Stmt>, R) {
        self.frames.push(Frame { stmts: Vec::new(), repeats });
        let result = write(self);
        let stmts = self.frames.pop().expect("the frame is still open").stmts;
        self.set_frame(&stmts, None);
        (stmts, result)
    }

    /// Moves statements into the open frame, so that what they define is visible again.
    fn splice(&mut self, stmts: Vec<Stmt>) {
        self.set_frame(&stmts, Some(self.frames.len() as u32 - 1));
        stmts.into_iter().for_each(|stmt| self.push(stmt));
    }

    fn set_frame(&mut self, stmts: &[Stmt], frame: Option<u32>) {
        for stmt in stmts.iter().filter(|stmt| !matches!(stmt, Stmt::Loop { .. } | Stmt::Interleave { .. })) {
            stmt.defined().iter().for_each(|value| self.facts[value.index()].frame = frame);
        }
    }
}
