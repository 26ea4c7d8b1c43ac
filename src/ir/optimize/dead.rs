//! Removes what no store, atomic or exit depends on.

use crate::ir::{Label, Op, Routine, Stmt, SubroutineId, Value};

pub fn remove(routine: &mut Routine) {
    let mut liveness = Liveness {
        routine,
        live: Live {
            values: vec![false; routine.defs.len()],
            blocks: vec![Vec::new(); routine.label_count as usize],
            needed: vec![false; routine.label_count as usize],
            results: routine.subroutines.iter().map(|subroutine| vec![false; subroutine.results.len()]).collect(),
        },
        called: vec![false; routine.subroutines.len()],
        changed: true,
    };
    // Each pass runs backwards, so only values that go round a loop or through a call need another.
    while std::mem::take(&mut liveness.changed) {
        liveness.statements(&routine.body);
        for (at, subroutine) in routine.subroutines.iter().enumerate().rev() {
            if liveness.called[at] {
                liveness.mark_where(&subroutine.results, &liveness.live.results[at].clone());
                liveness.statements(&subroutine.body);
            }
        }
    }
    let Liveness { live, called, .. } = liveness;
    let params: Vec<_> = routine.subroutines.iter().map(|subroutine| live.flags(&subroutine.params)).collect();
    for (at, subroutine) in routine.subroutines.iter_mut().enumerate() {
        keep(&mut subroutine.params, &params[at]);
        keep(&mut subroutine.results, &live.results[at]);
        if !called[at] {
            subroutine.body.clear();
        }
        live.sweep(&mut subroutine.body, &params);
    }
    live.sweep(&mut routine.body, &params);
}

struct Live {
    values: Vec<bool>,
    /// For each block, which of its results are used, and whether it has to run at all.
    blocks: Vec<Vec<bool>>,
    needed: Vec<bool>,
    /// For each subroutine, which of its results some call uses.
    results: Vec<Vec<bool>>,
}

struct Liveness<'r> {
    routine: &'r Routine,
    live: Live,
    called: Vec<bool>,
    changed: bool,
}

impl Liveness<'_> {
    fn mark(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.changed |= !std::mem::replace(&mut self.live.values[value.index()], true);
        }
    }

    fn mark_where(&mut self, values: &[Value], flags: &[bool]) {
        self.mark(values.iter().zip(flags).filter_map(|(&value, &flag)| flag.then_some(value)));
    }

    fn statements(&mut self, stmts: &[Stmt]) {
        for stmt in stmts.iter().rev() {
            match stmt {
                Stmt::Def(value) => {
                    let op = &self.routine[*value].op;
                    if self.live.values[value.index()] || matches!(op, Op::Atomic(..)) {
                        self.mark(op.operands().into_iter().chain([*value]));
                    }
                }
                Stmt::Block { label, body, results } => {
                    let (at, flags) = (label.index(), self.live.flags(results));
                    self.live.needed[at] = self.live.needed[at] || flags.contains(&true) || self.acts(body, *label);
                    self.live.blocks[at] = flags;
                    if self.live.needed[at] {
                        self.statements(body);
                    }
                }
                Stmt::Exit { label, args } => self.mark_where(args, &self.live.blocks[label.index()].clone()),
                Stmt::Loop { params, inits, body, nexts, .. } => {
                    let flags = self.live.flags(params);
                    self.mark_where(nexts, &flags);
                    self.mark_where(inits, &flags);
                    self.statements(body);
                }
                Stmt::Call { callee, args, results } => self.call(*callee, args, results),
                _ => {
                    self.mark(stmt.uses());
                    self.statements(stmt.body());
                }
            }
        }
    }

    fn call(&mut self, callee: SubroutineId, args: &[Value], results: &[Value]) {
        self.called[callee.index()] = true;
        for (used, result) in self.live.results[callee.index()].iter_mut().zip(results) {
            *used |= self.live.values[result.index()];
        }
        self.mark_where(args, &self.live.flags(&self.routine.subroutines[callee.index()].params));
    }

    /// Whether a block does anything but compute its results. Inner blocks have greater labels than outer ones.
    fn acts(&self, stmts: &[Stmt], block: Label) -> bool {
        stmts.iter().any(|stmt| match stmt {
            Stmt::Def(value) => matches!(self.routine[*value].op, Op::Atomic(..)),
            Stmt::Exit { label, .. } => label.index() < block.index(),
            Stmt::If { body, .. } | Stmt::Block { body, .. } | Stmt::Loop { body, watched: false, .. } => {
                self.acts(body, block)
            }
            _ => true,
        })
    }
}

impl Live {
    fn flags(&self, values: &[Value]) -> Vec<bool> {
        values.iter().map(|value| self.values[value.index()]).collect()
    }

    /// `params` says which parameters of each subroutine stay.
    fn sweep(&self, stmts: &mut Vec<Stmt>, params: &[Vec<bool>]) {
        stmts.retain_mut(|stmt| {
            match stmt {
                Stmt::Def(value) => return self.values[value.index()],
                Stmt::Block { label, .. } if !self.needed[label.index()] => return false,
                Stmt::Block { label, body, results } => {
                    keep(results, &self.blocks[label.index()]);
                    self.sweep(body, params);
                }
                Stmt::Exit { label, args } => keep(args, &self.blocks[label.index()]),
                Stmt::Loop { params: carried, inits, body, nexts, .. } => {
                    let flags = self.flags(carried);
                    [carried, inits, nexts].into_iter().for_each(|values| keep(values, &flags));
                    self.sweep(body, params);
                }
                Stmt::Call { callee, args, results } => {
                    keep(args, &params[callee.index()]);
                    keep(results, &self.results[callee.index()]);
                }
                Stmt::If { body, .. } | Stmt::Interleave { body, .. } => self.sweep(body, params),
                Stmt::Set(..) | Stmt::Store { .. } | Stmt::Prefetch { .. } | Stmt::Run { .. } => {}
                Stmt::Barrier | Stmt::Fence(_) => {}
            }
            true
        });
    }
}

fn keep(values: &mut Vec<Value>, flags: &[bool]) {
    let mut flags = flags.iter();
    values.retain(|_| flags.next() == Some(&true));
}
