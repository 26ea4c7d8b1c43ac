//! Control flow: merges variables where paths join, dissolves needless blocks, and unrolls short loops.

use super::{Flow, Optimizer};
use crate::ir::{Binary, Label, Op, Stmt, Type, Unary, Value, VarId};

/// Up to this many operations on both sides, computing both and selecting beats a branch.
const MOST_SELECTED: usize = 12;
/// An unrolled loop has at most this many turns and values. LLVM's time grows with the values.
const MOST_TURNS: usize = 32;
const MOST_UNROLLED: usize = 320;
/// Statements visited in one try. Nested loops that fold to constants write no values, but their turns multiply.
const MOST_VISITED: usize = 50_000;
/// Statements visited in vain, after which no more loops are tried. Failed tries multiply in nested loops.
const MOST_WASTED: usize = 100_000;

#[derive(Default)]
pub struct Unrolling {
    /// Statements visited, all told and in tries that failed.
    pub work: usize,
    wasted: usize,
    /// Branches whose condition was constant.
    decided: usize,
}

impl Optimizer<'_> {
    pub(super) fn branch(&mut self, condition: Value, body: &[Stmt]) -> Flow {
        let condition = self.operand(condition);
        self.unrolling.decided += usize::from(self.defs[condition.index()].constant().is_some());
        let condition = self.in_active_lanes(condition);
        if let Some(taken) = self.defs[condition.index()].constant() {
            return if taken == 0 { Flow::Continues } else { self.statements(body) };
        }
        let mark = self.undo.len();
        let (body, _) = self.framed(false, |this| this.statements(body));
        self.restore(mark);
        self.push(Stmt::If { condition, body });
        Flow::Continues
    }

    /// Whether the lanes for which a condition holds have left, by a branch that all the others have passed.
    fn is_ruled_out(&self, condition: Value) -> bool {
        let branch = self.branches.get(&condition).and_then(|&(frame, at)| self.frames.get(frame)?.stmts.get(at));
        matches!(branch, Some(Stmt::If { condition: tested, .. }) if *tested == condition)
    }

    /// A simpler condition that is the same in the lanes that are here. After a `discard`, Mesa tests its condition
    /// again in every loop, where lanes would then seem to part.
    fn in_active_lanes(&mut self, condition: Value) -> Value {
        match *self.op(condition) {
            _ if self.is_ruled_out(condition) => self.constant(Type::Bool, 0),
            Op::Binary(Binary::Or, gone, other) | Op::Binary(Binary::Or, other, gone) if self.is_ruled_out(gone) => {
                other
            }
            Op::Unary(Unary::Not, opposite) => {
                let opposite = self.in_active_lanes(opposite);
                self.define(Type::Bool, Op::Unary(Unary::Not, opposite))
            }
            _ => condition,
        }
    }

    pub(super) fn exit(&mut self, old: Label) -> Flow {
        let (label, args) = (self.labels[old.index()], self.read_all(&self.old.variables.assigned[old.index()]));
        self.arrivals.push((label, args.clone()));
        self.push(Stmt::Exit { label, args });
        Flow::Ends
    }

    pub(super) fn block(&mut self, old: Label, body: &[Stmt]) -> Flow {
        let label = Label(self.label_count);
        self.label_count += 1;
        self.labels[old.index()] = label;
        let first = self.arrivals.len();
        let (mut body, _) = self.framed(false, |this| this.statements(body));
        let arrivals: Vec<_> =
            self.arrivals.extract_if(first.., |(to, _)| *to == label).map(|(_, args)| args).collect();

        let vars = &self.old.variables.assigned[old.index()];
        let ends_here = |stmts: &[Stmt]| matches!(stmts.last(), Some(Stmt::Exit { label: to, .. }) if *to == label);
        let early = body.iter().position(|stmt| matches!(stmt, Stmt::If { body, .. } if ends_here(body)));
        let merged = match (&arrivals[..], early, ends_here(&body)) {
            ([], ..) => {
                self.splice(body);
                return Flow::Ends;
            }
            ([only], _, true) => {
                body.pop();
                self.splice(body);
                only.clone()
            }
            ([only], Some(at), _) => {
                // The one way on is through the branch, so turn it round: the rest becomes the branch.
                let (condition, taken, rest) = self.splice_before(body, at);
                let condition = self.define(Type::Bool, Op::Unary(Unary::Not, condition));
                self.push(Stmt::If { condition, body: rest });
                self.splice(taken);
                only.clone()
            }
            ([then, otherwise], Some(at), true)
                if !self.asks_for_branch(&body[at]) && self.is_cheap(body[at].body(), &body[at + 1..]) =>
            {
                let (condition, taken, mut rest) = self.splice_before(body, at);
                rest.pop();
                self.splice(taken);
                self.splice(rest);
                let select = |(&a, &b): (&Value, &Value)| self.define(self.ty(a), Op::Select(condition, a, b));
                then.iter().zip(otherwise).map(select).collect()
            }
            _ => self.join(label, body, vars, &arrivals),
        };
        vars.iter().zip(merged).for_each(|(&var, value)| self.assign(var, value));
        Flow::Continues
    }

    /// Moves out what precedes the branch at `at`. Gives its condition, its body less the exit, and what follows it.
    fn splice_before(&mut self, mut stmts: Vec<Stmt>, at: usize) -> (Value, Vec<Stmt>, Vec<Stmt>) {
        let rest = stmts.split_off(at + 1);
        let Some(Stmt::If { condition, mut body }) = stmts.pop() else { unreachable!("`at` is a branch") };
        body.pop();
        self.splice(stmts);
        (condition, body, rest)
    }

    /// Whoever tests [`Op::Any`] means to skip work.
    fn asks_for_branch(&self, branch: &Stmt) -> bool {
        let condition = branch.uses()[0];
        let tested = if let Op::Unary(Unary::Not, opposite) = self.op(condition) { *opposite } else { condition };
        matches!(self.op(tested), Op::Any(_))
    }

    /// Whether two arms, each ending in an exit, are short and can run in lanes that do not take them.
    fn is_cheap(&self, then: &[Stmt], otherwise: &[Stmt]) -> bool {
        let is_pure = |stmt: &Stmt| match stmt {
            Stmt::Def(value) => self.op(*value).is_pure() && !matches!(self.op(*value), Op::Load(_)),
            _ => matches!(stmt, Stmt::Exit { .. }),
        };
        then.len() + otherwise.len() <= MOST_SELECTED + 2 && then.iter().chain(otherwise).all(is_pure)
    }

    /// Keeps the block, and gives what each variable holds after it.
    fn join(&mut self, label: Label, body: Vec<Stmt>, vars: &[VarId], arrivals: &[Vec<Value>]) -> Vec<Value> {
        let results = self.bind(vars);
        let merge = |(at, &result): (usize, &Value)| {
            let mut args = arrivals.iter().map(|args| args[at]);
            let first = arrivals[0][at];
            self.facts[result.index()].max = args.clone().map(|arg| self.max(arg)).max().unwrap_or(0);
            if self.is_visible(first) && args.all(|arg| arg == first) { first } else { result }
        };
        let merged = results.iter().enumerate().map(merge).collect();
        self.push(Stmt::Block { label, body, results });
        merged
    }

    pub(super) fn repeat(&mut self, scope: Label, watched: bool, body: &[Stmt]) -> Flow {
        if !self.unroll(body) {
            let vars = &self.old.variables.assigned[scope.index()];
            let inits = self.read_all(vars);
            let (body, (params, nexts)) = self.framed(true, |this| {
                let params = this.bind(vars);
                let nexts = if this.statements(body) == Flow::Ends { params.clone() } else { this.read_all(vars) };
                (params, nexts)
            });
            params.iter().for_each(|param| self.facts[param.index()].frame = None);
            self.push(Stmt::Loop { scope, watched, params, inits, body, nexts });
        }
        Flow::Ends
    }

    /// Writes turn after turn until constants end the loop. If they do not do so soon, takes it all back.
    fn unroll(&mut self, body: &[Stmt]) -> bool {
        let mut size = 0;
        body.iter().for_each(|stmt| stmt.walk(&mut |_| size += 1));
        if body.iter().any(Stmt::has_barrier) || size > 4 * MOST_UNROLLED || self.unrolling.wasted > MOST_WASTED {
            return false;
        }
        let (values, undo, arrivals) = (self.defs.len(), self.undo.len(), self.arrivals.len());
        let Unrolling { work, decided, .. } = self.unrolling;
        let lengths = Vec::from_iter(self.frames.iter().map(|frame| frame.stmts.len()));
        for _ in 0..=MOST_TURNS {
            let decided = self.unrolling.decided;
            if self.statements(body) == Flow::Ends {
                return true;
            }
            let written = self.defs[values..].iter().filter(|def| !matches!(def.op, Op::Const(_) | Op::Bound));
            let is_long = written.count() > MOST_UNROLLED || self.unrolling.work - work > MOST_VISITED;
            if self.unrolling.decided == decided || is_long {
                break;
            }
        }
        self.unrolling.wasted += self.unrolling.work - work;
        // A loop around this one must not take these for its own progress.
        self.unrolling.decided = decided;
        self.restore(undo);
        self.arrivals.truncate(arrivals);
        self.facts.truncate(values);
        for def in self.defs.drain(values..) {
            self.known.remove(&(def.ty, def.op));
        }
        self.frames.iter_mut().zip(lengths).for_each(|(frame, length)| frame.stmts.truncate(length));
        false
    }
}
