//! Computes once, in scalars, what follows from a `floor` that is the same in all lanes.
//!
//! Noise, tilings and grids hash the *cell* that a point lies in. That is most of their work, and a vector's pixels
//! mostly lie in one cell. Where they do not, the vectors compute it as before.

use crate::ir::writer::Writer;
use crate::ir::{Analysis, Binary, Def, Op, Routine, Stmt, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::collections::VecDeque;

/// With fewer, the lanes take one register, which is as quick as a scalar.
const LEAST_LANES: u32 = 16;
const MOST_AXES: usize = 4;
/// It must save this many operations, beyond two for each axis that is tested and each result that is passed on.
const LEAST_SAVED: usize = 16;
/// How many statements after a cell's first operation are searched for more.
const REACH: usize = 1024;

/// The results of `floor` that name a cell.
type Axes = SmallVec<[Value; MOST_AXES]>;

pub fn share_between_lanes(routine: &mut Routine) {
    if routine.lanes < LEAST_LANES || !routine.defs.iter().any(|def| matches!(def.op, Op::Unary(Unary::Floor, _))) {
        return;
    }
    let mut cells = Cells::new(routine);
    let mut bodies = Vec::from_iter(routine.bodies_mut().1.map(std::mem::take));
    bodies.iter_mut().for_each(|body| cells.statements(routine, body));
    routine.bodies_mut().1.zip(bodies).for_each(|(place, body)| *place = body);
    routine.renumber_labels();
}

struct Cells {
    analysis: Analysis,
    /// For each varying value that follows from a cell and uniform values alone, that cell.
    axes: FxHashMap<Value, Axes>,
    /// For each axis, the most that some value has with it.
    widest: FxHashMap<Value, Axes>,
    /// For each axis, how many values follow from it.
    followers: FxHashMap<Value, usize>,
    /// The axes that the present statement may read.
    visible: FxHashSet<Value>,
    /// How often each value is read.
    reads: Vec<u32>,
    /// The operations that have been considered.
    tried: FxHashSet<Value>,
}

/// Those of one cell, which can all run at one place.
#[derive(Default)]
struct Operations {
    members: Vec<Value>,
    /// The uniform values that have to move ahead of them.
    ahead: Vec<Value>,
    /// How many statements they are spread over.
    span: usize,
}

/// Of some operations, since a scalar one costs as much as a register of eight lanes.
fn saved(routine: &Routine, operations: usize) -> usize {
    operations - operations * 8 / routine.lanes as usize
}

/// Whether each lane's result follows from that lane's operands.
fn is_lanewise(op: &Op) -> bool {
    use Unary::{AnyLane, CountLanes, LaneBits, OrLanes};
    match op {
        Op::Unary(op, _) => !matches!(op, AnyLane | CountLanes | LaneBits | OrLanes),
        Op::Load(access) => op.is_pure() && access.count == 1,
        _ => matches!(op, Op::Binary(..) | Op::Fma(..) | Op::Select(..)),
    }
}

impl Cells {
    fn new(routine: &Routine) -> Self {
        let mut cells = Self {
            analysis: Analysis::new(routine),
            axes: FxHashMap::default(),
            widest: FxHashMap::default(),
            followers: FxHashMap::default(),
            visible: FxHashSet::default(),
            reads: vec![0; routine.defs.len()],
            tried: FxHashSet::default(),
        };
        routine.walk(|stmt| {
            routine.reads(stmt).iter().for_each(|value| cells.reads[value.index()] += 1);
            if let Stmt::Def(value) = *stmt
                && let Some(axes) = cells.find_axes(value, &routine[value])
            {
                for &axis in &axes {
                    *cells.followers.entry(axis).or_default() += 1;
                    let widest = cells.widest.entry(axis).or_default();
                    if axes.len() > widest.len() {
                        widest.clone_from(&axes);
                    }
                }
                cells.axes.insert(value, axes);
            }
        });
        let results = routine.subroutines.iter().flat_map(|subroutine| &subroutine.results);
        results.for_each(|value| cells.reads[value.index()] += 1);
        cells
    }

    fn find_axes(&self, value: Value, Def { ty, op, .. }: &Def) -> Option<Axes> {
        if self.analysis.is_uniform(value) || !is_lanewise(op) {
            return None;
        }
        let mut all = Axes::new();
        for operand in op.operands().into_iter().filter(|&operand| !self.analysis.is_uniform(operand)) {
            let Some(axes) = self.axes.get(&operand) else {
                return matches!((ty, op), (Type::F32, Op::Unary(Unary::Floor, _))).then(|| smallvec![value]);
            };
            all.extend_from_slice(axes);
        }
        all.sort_unstable();
        all.dedup();
        (all.len() <= MOST_AXES).then_some(all)
    }

    fn statements(&mut self, routine: &mut Routine, stmts: &mut Vec<Stmt>) {
        let mut rest = VecDeque::from(std::mem::take(stmts));
        let defined = rest.iter().flat_map(Stmt::defined).copied();
        let local_axes = FxHashSet::from_iter(defined.filter(|value| self.widest.contains_key(value)));
        while !rest.is_empty() {
            if let Some(axes) = self.cell_of(&rest[0], &local_axes) {
                let Operations { mut members, ahead, span } = self.gather(routine, &axes, &rest);
                self.tried.extend(&members);
                let results = self.choose_results(routine, &mut members);
                if saved(routine, members.len()) >= LEAST_SAVED + 2 * (axes.len() + results.len()) {
                    let moved = FxHashSet::from_iter(members.iter().chain(&ahead));
                    let spanned = Vec::from_iter(rest.drain(..span));
                    let stays = |stmt: &Stmt| !matches!(stmt, Stmt::Def(value) if moved.contains(value));
                    spanned.into_iter().rev().filter(stays).for_each(|stmt| rest.push_front(stmt));
                    stmts.extend(ahead.iter().copied().map(Stmt::Def));
                    self.write_both_ways(routine, stmts, &axes, &members, results);
                    continue;
                }
            }
            let mut stmt = rest.pop_front().expect("some are left");
            self.visible.extend(stmt.defined().iter().filter(|value| local_axes.contains(value)));
            stmt.body_mut().into_iter().for_each(|body| self.statements(routine, body));
            stmts.push(stmt);
        }
        local_axes.iter().for_each(|axis| _ = self.visible.remove(axis));
    }

    /// The whole cell that a statement works on some axes of, if it is worth a search. One with an axis that comes later
    /// among these statements waits for that.
    fn cell_of(&self, stmt: &Stmt, local_axes: &FxHashSet<Value>) -> Option<Axes> {
        let Stmt::Def(value) = stmt else { return None };
        let axes = self.axes.get(value).filter(|_| !self.tried.contains(value))?;
        let widest = &self.widest[&axes[0]];
        let is_in_reach = widest.iter().all(|axis| self.visible.contains(axis) || local_axes.contains(axis));
        let cell = if is_in_reach && axes.iter().all(|axis| widest.contains(axis)) { widest } else { axes };
        let is_large = cell.iter().map(|axis| self.followers[axis]).sum::<usize>() > LEAST_SAVED;
        (is_large && cell.iter().all(|axis| self.visible.contains(axis))).then(|| cell.clone())
    }

    /// Searches up to the next branch.
    fn gather(&self, routine: &Routine, cell: &Axes, stmts: &VecDeque<Stmt>) -> Operations {
        let mut found = Operations::default();
        let mut behind = FxHashSet::default();
        let mut ahead_of_last = 0;
        for (at, stmt) in stmts.iter().enumerate().take(REACH) {
            let value = match stmt {
                Stmt::Def(value) => *value,
                Stmt::Store { .. } => continue,
                _ => break,
            };
            let op = &routine[value].op;
            let can_move = op.is_pure() && !op.operands().iter().any(|operand| behind.contains(operand));
            if can_move && self.axes.get(&value).is_some_and(|axes| axes.iter().all(|axis| cell.contains(axis))) {
                found.members.push(value);
                (found.span, ahead_of_last) = (at + 1, found.ahead.len());
            } else if can_move && op.operands().iter().all(|&it| self.analysis.is_uniform(it)) && is_lanewise(op) {
                found.ahead.push(value);
            } else {
                behind.insert(value);
            }
        }
        found.ahead.truncate(ahead_of_last);
        found
    }

    /// The members that something else reads. One that only follows from other results, as a negation does, is as quickly
    /// computed as passed on, and stops being a member.
    fn choose_results(&self, routine: &Routine, members: &mut Vec<Value>) -> Vec<Value> {
        let mut inner_reads = FxHashMap::<Value, u32>::default();
        let operands = members.iter().flat_map(|&member| routine[member].op.operands());
        operands.for_each(|operand| *inner_reads.entry(operand).or_default() += 1);
        let is_result = |value: &Value| self.reads[value.index()] > inner_reads.get(value).copied().unwrap_or(0);
        members
            .retain(|member| inner_reads.contains_key(member) || !routine[*member].op.operands().iter().all(is_result));
        members.iter().copied().filter(is_result).collect()
    }

    /// Appends a block that computes the members in scalars or in vectors, and gives the `results` among them.
    fn write_both_ways(
        &self,
        routine: &mut Routine,
        stmts: &mut Vec<Stmt>,
        cell: &Axes,
        members: &[Value],
        results: Vec<Value>,
    ) {
        let label = routine.new_label();
        let mut writer = Writer { defs: &mut routine.defs, stmts };
        let condition = is_the_same_in_all_lanes(&mut writer, cell);
        let compute = |writer: &mut Writer, in_scalars: bool| {
            let mut copies = FxHashMap::default();
            for &member in members {
                let mut def = writer.defs[member.index()].clone();
                def.op.visit_operands(|operand| {
                    if in_scalars && self.axes.contains_key(operand) && !copies.contains_key(operand) {
                        copies.insert(*operand, writer.define(writer.defs[operand.index()].ty, Op::Lane(0, *operand)));
                    }
                    *operand = *copies.get(operand).unwrap_or(operand);
                });
                let copy = writer.define(def.ty, def.op);
                writer.defs[copy.index()].line = def.line;
                copies.insert(member, copy);
            }
            writer.stmts.push(Stmt::Exit { label, args: results.iter().map(|result| copies[result]).collect() });
        };
        let body = writer.nested(|writer| {
            let body = writer.nested(|writer| compute(writer, true));
            writer.stmts.push(Stmt::If { condition, body });
            compute(writer, false);
        });
        results.iter().for_each(|result| routine.defs[result.index()].op = Op::Bound);
        stmts.push(Stmt::Block { label, body, results });
    }
}

/// It compares bits, since the two zeros may hash differently, and idle lanes too, since derivatives may read them.
fn is_the_same_in_all_lanes(writer: &mut Writer, cell: &Axes) -> Value {
    let mut difference = writer.constant(0);
    for &axis in cell {
        let bits = writer.define(Type::I32, Op::Unary(Unary::FloatToBits, axis));
        let first = writer.define(Type::I32, Op::Lane(0, bits));
        let more = writer.define(Type::I32, Op::Binary(Binary::Xor, bits, first));
        difference = writer.define(Type::I32, Op::Binary(Binary::Or, more, difference));
    }
    let differs = writer.with_constant(Binary::Ne, difference, 0);
    let differs = writer.define(Type::Bool, Op::Unary(Unary::AnyLane, differs));
    writer.define(Type::Bool, Op::Unary(Unary::Not, differs))
}
