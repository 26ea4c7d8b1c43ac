//! Finds how each value varies from lane to lane, and where lanes part. LLVM cannot see either.
//!
//! Shapes start at their best and only get worse, until a pass over the routine changes none.

use super::{Binary, Label, Op, Routine, Stmt, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Within each aligned run of `group` lanes, a value grows by `stride` from one lane to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub group: u32,
    /// Zero unless the value is an `I32`.
    pub stride: u32,
}

impl Shape {
    /// The same in all lanes.
    pub const UNIFORM: Shape = Shape { group: u32::MAX, stride: 0 };
    pub const VARYING: Shape = Shape { group: 1, stride: 0 };

    fn new(group: u32, stride: u32) -> Shape {
        if group == 1 { Shape::VARYING } else { Shape { group, stride } }
    }

    /// The length of the runs in which the value does not change.
    pub fn constant_run(self) -> u32 {
        if self.stride == 0 { self.group } else { 1 }
    }

    /// What holds for a value that may be either.
    fn meet(self, other: Shape) -> Shape {
        if self.stride == other.stride { Shape::new(self.group.min(other.group), self.stride) } else { Shape::VARYING }
    }

    fn of_constants(lanes: &[u32]) -> Shape {
        let stride = lanes[1].wrapping_sub(lanes[0]);
        let holds = |run: &[u32]| run.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == stride);
        let group = (1..=lanes.len().ilog2()).map(|log| 1 << log).rfind(|&group| lanes.chunks(group).all(holds));
        Shape::new(group.unwrap_or(1) as u32, stride)
    }
}

pub struct Analysis {
    shapes: Vec<Option<Shape>>,
    divergent: Vec<bool>,
    initial: FxHashMap<Value, Value>,
}

impl Analysis {
    pub fn new(routine: &Routine) -> Analysis {
        let fixed = |op: &Op| match op {
            Op::Const(_) | Op::Table(_) | Op::Args | Op::Scratch => Some(Shape::UNIFORM),
            Op::Lanes(lanes) => Some(Shape::of_constants(lanes)),
            _ => None,
        };
        let shapes = routine.defs.iter().map(|def| fixed(&def.op)).collect();
        let divergent = vec![false; routine.label_count as usize];
        let analysis = Analysis { shapes, divergent, initial: initial_results(routine) };
        let mut pass = Pass { routine, analysis, enclosing: Vec::new(), changed: true };
        while std::mem::take(&mut pass.changed) {
            pass.statements(&routine.body);
            routine.subroutines.iter().rev().for_each(|subroutine| pass.statements(&subroutine.body));
        }
        pass.analysis
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value.index()].unwrap_or(Shape::VARYING)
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

fn keeps_stride(kept: u32, stride: u32) -> bool {
    stride != 0 && !kept >> stride.trailing_zeros() == 0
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
                    if let Some(shape) = self.shape_of(&self.routine[*value].op) {
                        self.lower(*value, shape);
                    }
                }
                Stmt::If { condition, body } => match self.analysis.shapes[condition.index()] {
                    Some(shape) if shape != Shape::UNIFORM => self.within(Enclosing::VaryingBranch, body),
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
                    self.lower(*index, Shape::UNIFORM);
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
            results.iter().for_each(|&result| self.lower(result, Shape::VARYING));
        }
    }

    fn flow(&mut self, from: &[Value], to: &[Value]) {
        for (from, &to) in from.iter().zip(to) {
            if let Some(shape) = self.analysis.shapes[from.index()] {
                self.lower(to, shape);
            }
        }
    }

    fn lower(&mut self, value: Value, new: Shape) {
        let known = &mut self.analysis.shapes[value.index()];
        let met = known.map_or(new, |old| old.meet(new));
        self.changed |= known.replace(met) != Some(met);
    }

    /// Nothing while an operand is still unknown.
    fn shape_of(&self, op: &Op) -> Option<Shape> {
        let known = |value: Value| self.analysis.shapes[value.index()];
        let operands: SmallVec<[Shape; 5]> = op.operands().into_iter().map(known).collect::<Option<_>>()?;
        let run = operands.iter().map(|shape| shape.constant_run()).min().unwrap_or(1);
        let shape = |at: usize| operands[at];
        let linear = |stride| Shape::new(shape(0).group.min(shape(1).group), stride);
        Some(match *op {
            Op::Binary(Binary::Add, ..) => linear(shape(0).stride.wrapping_add(shape(1).stride)),
            Op::Binary(Binary::Sub, ..) => linear(shape(0).stride.wrapping_sub(shape(1).stride)),
            Op::Binary(op @ (Binary::Mul | Binary::Shl), _, b) => match self.routine.constant(b) {
                Some(c) if op == Binary::Mul => linear(shape(0).stride.wrapping_mul(c as u32)),
                Some(c) => linear(shape(0).stride.wrapping_shl(c as u32)),
                None => Shape::new(run, 0),
            },
            // Clearing bits that the stride leaves alone takes as much from each lane.
            Op::Binary(Binary::And, _, b)
                if self.routine.constant(b).is_some_and(|kept| keeps_stride(kept as u32, shape(0).stride)) =>
            {
                shape(0)
            }
            Op::Select(..) => {
                let either = shape(1).meet(shape(2));
                Shape::new(either.group.min(shape(0).group), either.stride)
            }
            Op::Quad(order, _) if run < 4 => Shape::new(if order == [order[0]; 4] { 4 } else { 1 }, 0),
            Op::Shuffle(size, ..) if shape(0).constant_run() >= size => shape(0),
            Op::Shuffle(size, ..) => Shape::new(shape(1).constant_run().min(size), 0),
            Op::Unary(Unary::LaneBits | Unary::CountLanes | Unary::AnyLane | Unary::OrLanes, _) => Shape::UNIFORM,
            Op::Lane(..) | Op::Any(_) => Shape::UNIFORM,
            Op::Active | Op::Atomic(..) => Shape::VARYING,
            _ => Shape::new(run, 0),
        })
    }
}
