//! Cuts a huge routine into subroutines, since LLVM's time grows with the square of a function's size.
//!
//! A piece is a run of statements from one list. What it reads becomes its parameters. If it only falls through, what it
//! defines for later becomes its results. If it has exits, it gives back which was taken, and its caller takes it.

use crate::ir::writer::Writer;
use crate::ir::{Analysis, Binary, Def, Label, Op, Routine, Stmt, Subroutine, SubroutineId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// A function is left whole up to this weight, and cut into pieces of about the second.
const MOST_WHOLE: usize = 15_000;
const PIECE: usize = 4_000;
/// The register allocator looks at each branch once for every value that lives across it.
const BRANCH_WEIGHT: usize = 40;
/// The most values that go into and out of a piece. LLVM's scheduler compares each of a call's stores with every other,
/// so a wider cut costs more than it saves, up to the second weight.
const MOST_PASSED: usize = 128;
const MOST_WITHOUT_WIDE_CUTS: usize = 10 * MOST_WHOLE;

fn weight(stmt: &Stmt) -> usize {
    let mut weight = 0;
    stmt.walk(&mut |stmt| weight += if matches!(stmt, Stmt::If { .. }) { BRANCH_WEIGHT } else { 1 });
    weight
}

fn total_weight(body: &[Stmt]) -> usize {
    body.iter().map(weight).sum()
}

pub fn cut_huge_functions(routine: &mut Routine) {
    if !routine.bodies().any(|body| total_weight(body) > MOST_WHOLE) {
        return;
    }
    let analysis = Analysis::new(routine);
    let mut uses = FxHashMap::default();
    let results = routine.subroutines.iter().flat_map(|subroutine| &subroutine.results);
    results.for_each(|&value| *uses.entry(value).or_default() += 1);
    routine.bodies().flatten().for_each(|stmt| count_uses(routine, stmt, &mut uses));

    let subroutines = std::mem::take(&mut routine.subroutines);
    let mut body = std::mem::take(&mut routine.body);
    let mut cutter = Cutter { routine, analysis, uses, callees: Vec::new(), most_passed: 0 };
    for mut subroutine in subroutines {
        cutter.function(&mut subroutine.body);
        let id = cutter.add(subroutine);
        cutter.callees.push(id);
    }
    cutter.function(&mut body);
    routine.body = body;
    routine.renumber_labels();
}

/// Only the routine itself can switch between the runs of an interleaving.
fn stays_in_place(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Interleave { .. } | Stmt::Barrier) || stmt.body().iter().any(stays_in_place)
}

fn count_uses(routine: &Routine, stmt: &Stmt, uses: &mut FxHashMap<Value, usize>) {
    stmt.walk(&mut |stmt| routine.reads(stmt).into_iter().for_each(|value| *uses.entry(value).or_default() += 1));
}

struct Cutter<'r> {
    routine: &'r mut Routine,
    analysis: Analysis,
    /// How often each value is read in its function.
    uses: FxHashMap<Value, usize>,
    /// What each of the old subroutines has become.
    callees: Vec<SubroutineId>,
    /// For the present function.
    most_passed: usize,
}

/// How a piece meets the rest of its function.
struct Boundary {
    /// With how often the piece reads each.
    inputs: Vec<(Value, usize)>,
    outputs: Vec<Value>,
    /// The outer blocks that it exits to, and the types of their results.
    targets: Vec<(Label, Vec<Type>)>,
}

impl Cutter<'_> {
    fn add(&mut self, subroutine: Subroutine) -> SubroutineId {
        self.routine.subroutines.push(subroutine);
        SubroutineId(self.routine.subroutines.len() as u32 - 1)
    }

    fn function(&mut self, body: &mut Vec<Stmt>) {
        for stmt in body.iter_mut() {
            stmt.walk_mut(&mut |stmt| {
                if let Stmt::Call { callee, .. } = stmt {
                    *callee = self.callees[callee.index()];
                }
            });
        }
        let weight = total_weight(body);
        self.most_passed = if weight > MOST_WITHOUT_WIDE_CUTS { usize::MAX } else { MOST_PASSED };
        if weight > MOST_WHOLE {
            self.statements(body);
        }
    }

    /// Goes from the end, so that a piece with exits is all that is left of its list, and defines nothing for later.
    /// Gives the weight that stays.
    fn statements(&mut self, stmts: &mut Vec<Stmt>) -> usize {
        let mut done = VecDeque::new();
        let mut piece = VecDeque::new();
        let mut piece_weight = 0;
        let mut done_weight = 0;
        // The loads of several words whose parts are in the piece.
        let mut awaited = FxHashSet::default();
        for mut stmt in std::mem::take(stmts).into_iter().rev() {
            let own = if matches!(stmt, Stmt::If { .. }) { BRANCH_WEIGHT } else { 1 };
            piece_weight += own + stmt.body_mut().map_or(0, |body| self.statements(body));
            if let Stmt::Def(value) = stmt {
                awaited.remove(&value);
                awaited.extend(if let Op::Part(_, load) = self.routine[value].op { Some(load) } else { None });
            }
            let stays = stays_in_place(&stmt);
            piece.push_front(stmt);
            let is_full = piece_weight > PIECE && awaited.is_empty();
            let mut may_grow = !stays && !is_full;
            if is_full
                && !stays
                && let Some(boundary) = self.boundary(piece.make_contiguous())
            {
                may_grow = !boundary.targets.is_empty();
                piece = self.outline(std::mem::take(&mut piece).into(), boundary).into();
                piece_weight = piece.iter().map(weight).sum();
                may_grow &= piece_weight < PIECE / 2;
            }
            if !may_grow {
                piece.drain(..).rev().for_each(|stmt| done.push_front(stmt));
                done_weight += std::mem::take(&mut piece_weight);
            }
        }
        stmts.extend(piece.into_iter().chain(done));
        piece_weight + done_weight
    }

    /// Nothing if a call would pass too much, or change a value's shape or what it holds in lanes that have left.
    fn boundary(&self, piece: &[Stmt]) -> Option<Boundary> {
        let routine = &*self.routine;
        let mut read = FxHashMap::default();
        let mut defined = FxHashSet::<Value>::default();
        let mut blocks = FxHashSet::default();
        let mut targets: Vec<(Label, Vec<Type>)> = Vec::new();
        for stmt in piece {
            count_uses(routine, stmt, &mut read);
            stmt.walk(&mut |stmt| {
                defined.extend(stmt.defined());
                match stmt {
                    Stmt::Block { label, .. } => _ = blocks.insert(*label),
                    Stmt::Exit { label, args } if blocks.insert(*label) => {
                        targets.push((*label, args.iter().map(|&arg| routine[arg].ty).collect()));
                    }
                    _ => {}
                }
            });
        }
        let is_output = |value: &Value| read.get(value).unwrap_or(&0) < self.uses.get(value).unwrap_or(&0);
        let outputs = Vec::from_iter(piece.iter().flat_map(Stmt::defined).copied().filter(is_output));
        let mut inputs = Vec::from_iter(
            read.into_iter().filter(|(value, _)| !defined.contains(value) && !routine[*value].op.is_fixed()),
        );
        inputs.sort();

        let is_whole = |value: &Value| !matches!(&routine[*value].op, Op::Load(access) if access.count > 1);
        let diverge_alike = targets
            .windows(2)
            .all(|pair| self.analysis.is_divergent(pair[0].0) == self.analysis.is_divergent(pair[1].0));
        let can_move = inputs.iter().map(|(value, _)| value).chain(&outputs).all(is_whole);
        let passed = inputs.len() + outputs.len() + targets.iter().map(|(_, types)| types.len()).sum::<usize>();
        (can_move && diverge_alike && passed <= self.most_passed && (targets.is_empty() || outputs.is_empty()))
            .then_some(Boundary { inputs, outputs, targets })
    }

    /// Gives the statements that take the piece's place.
    fn outline(&mut self, mut body: Vec<Stmt>, Boundary { inputs, outputs, targets }: Boundary) -> Vec<Stmt> {
        let mut renamed = FxHashMap::default();
        let mut copy = |value: Value, op: Op, defs: &mut Vec<Def>| {
            defs.push(Def { op, ..defs[value.index()] });
            *renamed.entry(value).or_insert(Value(defs.len() as u32 - 1))
        };
        let defs = &mut self.routine.defs;
        let params = Vec::from_iter(inputs.iter().map(|&(value, _)| copy(value, Op::Bound, defs)));
        // The call defines the outputs from now on.
        let given =
            outputs.iter().map(|&value| copy(value, std::mem::replace(&mut defs[value.index()].op, Op::Bound), defs));
        let mut given = Vec::from_iter(given);
        for stmt in &mut body {
            stmt.defined_mut().iter_mut().for_each(|value| *value = *renamed.get(value).unwrap_or(value));
            self.routine.rename(stmt, &renamed);
        }
        inputs.iter().for_each(|&(value, count)| *self.uses.entry(value).or_default() -= count - 1);

        let mut results = outputs;
        let mut after = Vec::new();
        if !targets.is_empty() {
            let falls_through = !matches!(body.last(), Some(Stmt::Exit { .. } | Stmt::Loop { .. }));
            (body, given) = self.catch_exits(body, &targets, falls_through);
            (after, results) = self.take_exits(&targets, falls_through);
        }
        let callee = self.add(Subroutine { params, body, results: given });
        let args = inputs.into_iter().map(|(value, _)| value).collect();
        [Stmt::Call { callee, args, results }].into_iter().chain(after).collect()
    }

    /// A value for the number of the target that was taken, and for each result of each target.
    fn outcome(&mut self, targets: &[(Label, Vec<Type>)], op: Op) -> Vec<Value> {
        let mut writer = Writer { defs: &mut self.routine.defs, stmts: &mut Vec::new() };
        let types = [Type::I32].into_iter().chain(targets.iter().flat_map(|(_, types)| types.clone()));
        types.map(|ty| writer.define(ty, op.clone())).collect()
    }

    /// Wraps the piece in a block that all its exits go to. Gives that block and its results.
    fn catch_exits(
        &mut self,
        mut body: Vec<Stmt>,
        targets: &[(Label, Vec<Type>)],
        falls_through: bool,
    ) -> (Vec<Stmt>, Vec<Value>) {
        let own = self.routine.new_label();
        let zeros = self.outcome(targets, Op::Const(0));
        let mut writer = Writer { defs: &mut self.routine.defs, stmts: &mut Vec::new() };
        let mut redirect = |stmt: &mut Stmt| {
            let Stmt::Exit { label, args } = stmt else { return };
            let Some(at) = targets.iter().position(|(target, _)| target == label) else { return };
            let first = 1 + targets[..at].iter().map(|(_, types)| types.len()).sum::<usize>();
            let mut outcome = zeros.clone();
            outcome[0] = writer.constant(at as u32 + 1);
            outcome[first..][..args.len()].copy_from_slice(args);
            *stmt = Stmt::Exit { label: own, args: outcome };
        };
        body.iter_mut().for_each(|stmt| stmt.walk_mut(&mut redirect));
        body.extend(falls_through.then_some(Stmt::Exit { label: own, args: zeros }));
        let results = self.outcome(targets, Op::Bound);
        (vec![Stmt::Block { label: own, body, results: results.clone() }], results)
    }

    /// The statements that follow the call, and its results.
    fn take_exits(&mut self, targets: &[(Label, Vec<Type>)], falls_through: bool) -> (Vec<Stmt>, Vec<Value>) {
        let results = self.outcome(targets, Op::Bound);
        let mut stmts = Vec::new();
        let mut writer = Writer { defs: &mut self.routine.defs, stmts: &mut stmts };
        let mut rest = results[1..].iter().copied();
        for (number, (label, types)) in (1..).zip(targets) {
            let exit = Stmt::Exit { label: *label, args: rest.by_ref().take(types.len()).collect() };
            if falls_through || number < targets.len() as u32 {
                let condition = writer.with_constant(Binary::Eq, results[0], number);
                writer.stmts.push(Stmt::If { condition, body: vec![exit] });
            } else {
                writer.stmts.push(exit);
            }
        }
        (stmts, results)
    }
}
