//! Loop-invariant code motion: takes work that is the same for every vector of lanes out of a stage's outermost loop.
//!
//! Single operations have left their loops already. That leaves two kinds. A block, such as a sample at a fixed place,
//! moves out whole. And much of a shader's own loop often depends on the turn alone, such as where each of 60 lights
//! is: the first vector that reaches a turn computes that, and the others read it from a table.

use super::table::Table;
use crate::ir::{Analysis, Label, Op, Routine, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_TABLE_WORDS: usize = 64;
/// A table must save this many operations a turn, beyond two for each of its words.
const LEAST_SAVED: usize = 8;

pub fn hoist(routine: &mut Routine) {
    let analysis = Analysis::new(routine);
    let mut body = std::mem::take(&mut routine.body);
    let uniform = (0..routine.defs.len() as u32).map(|at| analysis.is_uniform(Value(at))).collect();
    Hoister { invariant: vec![true; routine.defs.len()], uniform, routine }.outside_loops(&mut body);
    routine.body = body;
}

struct Hoister<'r> {
    routine: &'r mut Routine,
    uniform: Vec<bool>,
    /// Whether a value is the same in each turn of the outermost loop.
    invariant: Vec<bool>,
}

impl Hoister<'_> {
    fn outside_loops(&mut self, stmts: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(stmts) {
            if matches!(stmt, Stmt::Loop { .. }) {
                stmt.walk(&mut |stmt| self.set(stmt.defined(), false));
                self.mark(stmt.body());
                self.take(&mut stmt, stmts);
                self.tabulate_loops(&mut stmt, stmts);
            } else if let Some(body) = stmt.body_mut() {
                self.outside_loops(body);
            }
            stmts.push(stmt);
        }
    }

    fn set(&mut self, values: &[Value], invariant: bool) {
        values.iter().for_each(|value| self.invariant[value.index()] = invariant);
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.invariant[value.index()]
    }

    /// Marks the definitions and blocks that follow from what is invariant. Gives how many statements they hold.
    fn mark(&mut self, stmts: &[Stmt]) -> usize {
        let mut count = 0;
        for stmt in stmts {
            let label = if let Stmt::Block { label, .. } = stmt { *label } else { Label(0) };
            let can_move = matches!(stmt, Stmt::Def(_) | Stmt::Block { .. }) && !stmt.defined().is_empty();
            if can_move && self.follows(stmt, label, &mut FxHashSet::default()) {
                self.set(stmt.defined(), true);
                stmt.walk(&mut |_| count += 1);
            } else {
                count += self.mark(stmt.body());
            }
        }
        count
    }

    /// Whether `stmt` only computes uniform values, from invariant ones and its `own`, and stays within `block`.
    fn follows(&self, stmt: &Stmt, block: Label, own: &mut FxHashSet<Value>) -> bool {
        let is_harmless = match stmt {
            Stmt::Def(value) => self.routine[*value].op.is_pure(),
            Stmt::Exit { label, .. } => label.index() >= block.index(),
            Stmt::If { .. } | Stmt::Block { .. } | Stmt::Loop { watched: false, .. } => true,
            _ => false,
        };
        if !is_harmless || !stmt.defined().iter().all(|value| self.uniform[value.index()]) {
            return false;
        }
        own.extend(stmt.defined());
        stmt.body().iter().all(|inner| self.follows(inner, block, own))
            && self.routine.reads(stmt).into_iter().all(|value| self.is_invariant(value) || own.contains(&value))
    }

    /// Moves the marked statements inside `stmt` to `taken`.
    fn take(&self, stmt: &mut Stmt, taken: &mut Vec<Stmt>) {
        let Some(body) = stmt.body_mut() else { return };
        for mut inner in std::mem::take(body) {
            if inner.defined().first().is_some_and(|&value| self.is_invariant(value)) {
                taken.push(inner);
            } else {
                self.take(&mut inner, taken);
                body.push(inner);
            }
        }
    }

    /// Handles the loops inside `stmt`. The tables are emptied in `before`, ahead of the outermost loop.
    fn tabulate_loops(&mut self, stmt: &mut Stmt, before: &mut Vec<Stmt>) {
        for inner in stmt.body_mut().into_iter().flatten() {
            if matches!(inner, Stmt::Loop { watched: true, .. }) {
                let mut defined = Vec::new();
                inner.walk(&mut |stmt| defined.extend_from_slice(stmt.defined()));
                self.tabulate(inner, &defined, before);
                self.set(&defined, false);
            }
            self.tabulate_loops(inner, before);
        }
    }

    /// Marks what depends on the turn of this loop alone, and gives its size.
    fn mark_by_turn(&mut self, repeat: &Stmt, defined: &[Value]) -> usize {
        let Stmt::Loop { params, inits, body, nexts, .. } = repeat else { return 0 };
        let starts_invariant = |&at: &usize| self.uniform[params[at].index()] && self.is_invariant(inits[at]);
        let mut counters: Vec<_> = (0..params.len()).filter(starts_invariant).collect();
        while !counters.is_empty() {
            self.set(defined, false);
            counters.iter().for_each(|&at| self.invariant[params[at].index()] = true);
            let (size, assumed) = (self.mark(body), counters.len());
            counters.retain(|&at| self.is_invariant(nexts[at]));
            if counters.len() == assumed {
                return size;
            }
        }
        0
    }

    fn tabulate(&mut self, repeat: &mut Stmt, defined: &[Value], before: &mut Vec<Stmt>) {
        let size = self.mark_by_turn(repeat, defined);
        if size < LEAST_SAVED {
            return;
        }
        let (mut rest, mut taken) = (repeat.clone(), Vec::new());
        self.take(&mut rest, &mut taken);
        // One operation on the counters is as quick as a load.
        let moved: FxHashSet<_> = taken.iter().flat_map(Stmt::defined).copied().collect();
        let is_quick = |stmt: &Stmt| {
            matches!(stmt, Stmt::Def(value) if !matches!(self.routine[*value].op, Op::Load(_)))
                && !self.routine.reads(stmt).iter().any(|value| moved.contains(value))
        };
        let (mut head, work): (Vec<_>, Vec<_>) = taken.into_iter().partition(is_quick);
        let mut read = FxHashSet::default();
        rest.walk(&mut |stmt| read.extend(self.routine.reads(stmt)));
        let results: Vec<_> =
            work.iter().flat_map(Stmt::defined).copied().filter(|value| read.contains(value)).collect();
        if results.len() > MOST_TABLE_WORDS || size < head.len() + 2 * results.len() + LEAST_SAVED {
            return;
        }
        let table = Table::new(self.routine, &results, before);
        let ([turn, first, next], found) = table.look_up(self.routine, work, &results, &mut head);
        let renamed: FxHashMap<_, _> = results.into_iter().zip(found).collect();
        self.routine.rename(&mut rest, &renamed);
        if let Stmt::Loop { params, inits, body, nexts, .. } = &mut rest {
            params.push(turn);
            inits.push(first);
            nexts.push(next);
            body.splice(..0, head);
        }
        // The new values take no further part.
        self.invariant.resize(self.routine.defs.len(), false);
        self.uniform.resize(self.routine.defs.len(), false);
        *repeat = rest;
    }
}
