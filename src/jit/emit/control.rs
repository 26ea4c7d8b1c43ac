//! Control flow. Where lanes agree it is real branches; where they part, each side runs in turn under a mask.
//!
//! An exit to a divergent block parks its lanes: it blends their results into the block's locals, and then goes to the
//! innermost place where other lanes may be waiting.

use super::barrier::{Local, has_barrier};
use super::{Backend, Emitter, Regs};
use crate::ir::{Binary, Label, Op, Sharing, Stmt, Unary, Value};

/// Up to this many operations are run for no lane, rather than tested for.
const MOST_UNGUARDED: usize = 6;
/// Likewise for the results that an exit blends, each of which is mostly loaded and stored too.
const MOST_UNGUARDED_RESULTS: usize = 3;

pub enum Enclosing<B: Backend> {
    Block(Join<B>),
    /// A varying branch, and where the lanes that did not take it wait.
    Branch(B::Block),
}

pub struct Join<B: Backend> {
    label: Label,
    end: B::Block,
    divergent: bool,
    results: Vec<Joined<B>>,
    /// The lanes that have arrived, unless all that entered will.
    arrived: Option<Local<B>>,
}

impl<B: Backend> Join<B> {
    /// The results that an exit with these arguments has to write.
    fn changed_by(&self, args: &[Value]) -> impl Iterator<Item = (&Joined<B>, Value)> {
        self.results.iter().zip(args.iter().copied()).filter(|(result, arg)| result.initial != Some(*arg))
    }
}

struct Joined<B: Backend> {
    value: Value,
    local: Local<B>,
    /// What the local holds from the start, so that an exit with it need not blend.
    initial: Option<Value>,
}

impl<'u, B: Backend> Emitter<'u, B> {
    /// `rest` is what follows the branch.
    pub(super) fn branch(&mut self, condition: Value, body: &'u [Stmt], rest: &[Stmt]) {
        let after = self.backend.block("after");
        let uniform = self.is_uniform(condition);
        let (taken, left) = if uniform {
            self.backend.guard(self.scalar(condition), after);
            (self.mask.clone(), self.mask.clone())
        } else {
            let holds = self.vectors(condition);
            let fails = holds.iter().map(|&holds| self.backend.unary(Unary::Not, holds)).collect();
            (Some(self.active_among(holds)), Some(self.active_among(fails)))
        };
        // A uniform branch that is not taken passes no barrier.
        let left = self.keep(left, !uniform && has_barrier(body));
        self.mask = taken;
        if uniform {
            self.statements(body);
        } else {
            if !self.is_cheap(body) || self.blended_results(body) > MOST_UNGUARDED_RESULTS {
                self.backend.guard(self.any(&self.active()), after);
            }
            self.enclosing.push(Enclosing::Branch(after));
            self.statements(body);
            self.enclosing.pop();
        }
        self.backend.enter(after);
        self.mask = self.kept(left);
        if !uniform && !self.is_cheap(rest) {
            self.go_on_if_any();
        }
    }

    /// Whether statements are a little arithmetic or a vector store, and then an exit that parks lanes.
    fn is_cheap(&self, stmts: &[Stmt]) -> bool {
        let Some((Stmt::Exit { label, .. }, before)) = stmts.split_last() else { return false };
        let is_harmless = |stmt: &Stmt| match stmt {
            Stmt::Def(value) => !matches!(self.unit.routine[*value].op, Op::Load(_) | Op::Atomic(..)),
            // Such a store obeys the mask.
            Stmt::Store { access, .. } => access.sharing != Sharing::Spare && self.consecutive_group(access).is_some(),
            _ => false,
        };
        self.unit.analysis.is_divergent(*label) && before.len() <= MOST_UNGUARDED && before.iter().all(is_harmless)
    }

    /// How many results the exit at the end of some statements has to blend.
    fn blended_results(&self, stmts: &[Stmt]) -> usize {
        let Some(Stmt::Exit { label, args }) = stmts.last() else { return 0 };
        self.join(*label).changed_by(args).count()
    }

    fn join(&self, label: Label) -> &Join<B> {
        let join = self.enclosing.iter().rev().find_map(|enclosing| match enclosing {
            Enclosing::Block(join) if join.label == label => Some(join),
            _ => None,
        });
        join.expect("an exit is inside its block")
    }

    fn go_on_if_any(&self) {
        self.backend.guard(self.any(&self.active()), self.waiting_place());
    }

    /// Where to go when no lane is active.
    fn waiting_place(&self) -> B::Block {
        let place = self.enclosing.iter().rev().find_map(|enclosing| match enclosing {
            Enclosing::Block(join) => join.divergent.then_some(join.end),
            Enclosing::Branch(after) => Some(*after),
        });
        place.expect("lanes part only inside a divergent block")
    }

    /// Whether some lanes may leave `body` for an enclosing block while others stay.
    fn loses_lanes(&self, body: &[Stmt]) -> bool {
        // Inner blocks have greater labels than outer ones.
        let innermost = self.enclosing.iter().rev().find_map(|enclosing| match enclosing {
            Enclosing::Block(join) => Some(join.label.index()),
            Enclosing::Branch(_) => None,
        });
        let mut loses = false;
        for stmt in body {
            stmt.walk(&mut |stmt| {
                if let Stmt::Exit { label, .. } = *stmt {
                    loses |= Some(label.index()) <= innermost && self.unit.analysis.is_divergent(label);
                }
            });
        }
        loses
    }

    pub(super) fn block(&mut self, label: Label, body: &'u [Stmt], results: &[Value]) {
        let (divergent, saved) = (self.unit.analysis.is_divergent(label), has_barrier(body));
        let joined = |&value: &Value| {
            let local = self.local(&self.unit.types_of(value), saved);
            let initial = self.unit.analysis.initial(value).filter(|_| divergent);
            if divergent {
                let zeros = || self.unit.types_of(value).iter().map(|&ty| self.backend.constant_of(ty, 0)).collect();
                self.write(&local, &initial.map_or_else(zeros, |initial| self.vectors(initial)));
            }
            Joined { value, local, initial }
        };
        let results = results.iter().map(joined).collect();
        let arrived = self.loses_lanes(body).then(|| self.local_holding(&self.uniform_mask(false), saved));
        let entered = self.keep(self.mask.clone(), saved);
        let end = self.backend.block("end");

        self.enclosing.push(Enclosing::Block(Join { label, end, divergent, results, arrived }));
        let region = self.backend.open_region();
        self.statements(body);
        if !saved {
            self.backend.close_region(region, end);
        }
        let Some(Enclosing::Block(join)) = self.enclosing.pop() else { unreachable!("the block is innermost") };

        self.backend.enter(end);
        self.mask = join.arrived.as_ref().map_or_else(|| self.kept(entered), |arrived| Some(self.read(arrived)));
        if divergent && join.arrived.is_some() {
            self.go_on_if_any();
        }
        join.results.iter().for_each(|result| self.bind(result.value, self.read(&result.local)));
    }

    pub(super) fn exit(&mut self, label: Label, args: &[Value]) {
        let (join, active) = (self.join(label), self.active());
        for (result, arg) in join.changed_by(args) {
            let new = self.operand(arg, self.is_uniform(result.value));
            let merged = if join.divergent { self.blend(&active, &new, &self.read(&result.local)) } else { new };
            self.write(&result.local, &merged);
        }
        if let Some(arrived) = &join.arrived {
            self.write(arrived, &self.combine(Binary::Or, &self.read(arrived), &active));
        }
        self.backend.jump(if join.divergent { self.waiting_place() } else { join.end });
    }

    /// Every lane that goes round does so at the body's end, so the parameters need no blending.
    pub(super) fn repeat(
        &mut self,
        watched: bool,
        params: &[Value],
        inits: &[Value],
        body: &'u [Stmt],
        nexts: &[Value],
    ) {
        let passed = |this: &Self, values: &[Value]| -> Vec<Regs<B>> {
            values.iter().zip(params).map(|(&value, &param)| this.operand(value, this.is_uniform(param))).collect()
        };
        let locals: Vec<_> = passed(self, inits).iter().map(|regs| self.local_holding(regs, false)).collect();
        let changes_mask = self.loses_lanes(body) || (self.mask.is_some() && has_barrier(body));
        let mask = changes_mask.then(|| self.local_holding(&self.active(), false));
        let head = self.backend.block("loop");
        self.backend.jump(head);
        self.backend.enter(head);
        if let Some(mask) = &mask {
            self.mask = Some(self.read(mask));
        }
        params.iter().zip(&locals).for_each(|(&param, local)| self.bind(param, self.read(local)));
        if self.statements(body) {
            passed(self, nexts).iter().zip(&locals).for_each(|(regs, local)| self.write(local, regs));
            mask.iter().for_each(|mask| self.write(mask, &self.active()));
            if watched {
                self.watch();
            }
            self.backend.jump(head);
        }
    }
}
