//! Variables, branches, loops and calls.

use super::{Bool, Builder, Memory, Operand, Scalar, U32, Val, Word};
use crate::ir::{Label, Op, Routine, Stmt, Subroutine, SubroutineId, Type, VarId};
use std::sync::Arc;

/// A value, or a fixed arrangement of values.
pub trait Bundle<'f>: Clone {
    /// Visits each value, always in the same order.
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>));

    fn words(&self) -> Vec<Word<'f>> {
        let mut words = Vec::new();
        self.clone().each(&mut |word| words.push(*word));
        words
    }

    /// The same arrangement of other values.
    fn with_words(&self, words: impl IntoIterator<Item = Word<'f>>) -> Self {
        let (mut bundle, mut words) = (self.clone(), words.into_iter());
        bundle.each(&mut |word| *word = words.next().expect("a word for each of the bundle's"));
        bundle
    }
}

impl<'f> Bundle<'f> for Word<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        visit(self);
    }
}

impl<'f, T: Scalar> Bundle<'f> for Val<'f, T> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        visit(&mut self.word);
    }
}

impl<'f, B: Bundle<'f>, const N: usize> Bundle<'f> for [B; N] {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.iter_mut().for_each(|item| item.each(visit));
    }
}

impl<'f, B: Bundle<'f>> Bundle<'f> for Vec<B> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.iter_mut().for_each(|item| item.each(visit));
    }
}

impl<'f, B: Bundle<'f>> Bundle<'f> for Option<B> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.iter_mut().for_each(|item| item.each(visit));
    }
}

impl<'f, A: Bundle<'f>, B: Bundle<'f>> Bundle<'f> for (A, B) {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.0.each(visit);
        self.1.each(visit);
    }
}

impl<'f> Bundle<'f> for () {
    fn each(&mut self, _: &mut dyn FnMut(&mut Word<'f>)) {}
}

/// A mutable bundle that lives to the end of the block that declares it. It costs nothing: it becomes SSA values.
#[derive(Clone, Copy)]
pub struct Var<'f, B> {
    f: &'f Builder,
    first: VarId,
    shape: B,
}

impl<'f, B: Bundle<'f>> Var<'f, B> {
    pub fn get(&self) -> B {
        let read = |at| Word { f: self.f, id: self.f.state.borrow_mut().get(VarId(at)) };
        self.shape.with_words((self.first.0..).map(read))
    }

    pub fn set(&self, value: B) {
        for (at, word) in (self.first.0..).zip(value.words()) {
            self.f.state.borrow_mut().set(VarId(at), word.id);
        }
    }
}

impl Builder {
    pub fn var<'f, B: Bundle<'f>>(&'f self, initial: B) -> Var<'f, B> {
        let scope = self.state.borrow().current;
        self.var_in(scope, initial)
    }

    fn var_in<'f, B: Bundle<'f>>(&'f self, scope: Label, initial: B) -> Var<'f, B> {
        let first = VarId(self.state.borrow().var_scopes.len() as u32);
        for ty in initial.words().into_iter().map(Word::ty) {
            self.state.borrow_mut().declare(ty, scope);
        }
        let var = Var { f: self, first, shape: initial.clone() };
        var.set(initial);
        var
    }

    /// Records `body` in a scope of its own.
    fn nested<R>(&self, is_root: bool, body: impl FnOnce(Label) -> R) -> (Label, Vec<Stmt>, R) {
        let label = self.state.borrow_mut().open(is_root);
        let result = body(label);
        (label, self.state.borrow_mut().close(), result)
    }

    pub(super) fn push(&self, stmt: Stmt) {
        self.state.borrow_mut().push(stmt);
    }

    /// Runs `body`, which lanes may leave early with [`Builder::exit`].
    pub fn block<R>(&self, body: impl FnOnce(Label) -> R) -> R {
        let (label, mut body, result) = self.nested(false, body);
        body.push(Stmt::Exit { label, args: Vec::new() });
        self.push(Stmt::Block { label, body, results: Vec::new() });
        result
    }

    /// Sends the active lanes to the end of an enclosing block or loop. What follows in this scope is never run.
    pub fn exit(&self, label: Label) {
        self.push(Stmt::Exit { label, args: Vec::new() });
    }

    pub fn exit_if(&self, condition: Bool, label: Label) {
        self.branch(condition, label, || ());
    }

    /// Lanes for which `condition` holds run `body` and exit to `label`.
    fn branch<R>(&self, condition: Bool, label: Label, body: impl FnOnce() -> R) -> R {
        let condition = self.state.borrow_mut().reach(condition.word.id);
        let (_, mut body, result) = self.nested(false, |_| body());
        body.push(Stmt::Exit { label, args: Vec::new() });
        self.push(Stmt::If { condition, body });
        result
    }

    pub fn when<R>(&self, condition: Bool, body: impl FnOnce() -> R) -> R {
        self.block(|end| {
            self.exit_if(!condition, end);
            body()
        })
    }

    pub fn if_else<A, B>(&self, condition: Bool, then: impl FnOnce() -> A, otherwise: impl FnOnce() -> B) -> (A, B) {
        self.block(|end| (self.branch(condition, end, then), otherwise()))
    }

    /// An `if` that gives a value. Unlike [`Bool::select`], it can skip the side that no lane takes.
    pub fn choose<'f, B: Bundle<'f>>(
        &'f self,
        condition: Bool,
        then: impl FnOnce() -> B,
        otherwise: impl FnOnce() -> B,
    ) -> B {
        let outer = self.state.borrow().current;
        let result = self.block(|end| {
            let result = self.branch(condition, end, || self.var_in(outer, then()));
            result.set(otherwise());
            result
        });
        result.get()
    }

    /// Repeats `body` until each lane has exited, to the label that it is given or an outer one.
    pub fn repeat<R>(&self, body: impl FnOnce(Label) -> R) -> R {
        self.looping(false, body)
    }

    /// Like [`Builder::repeat`], for a loop that may never end: the whole routine returns once the watch says so.
    pub fn repeat_watched<R>(&self, body: impl FnOnce(Label) -> R) -> R {
        self.looping(true, body)
    }

    fn looping<R>(&self, watched: bool, body: impl FnOnce(Label) -> R) -> R {
        self.block(|end| {
            let (scope, body, result) = self.nested(false, |_| body(end));
            self.push(Stmt::Loop { scope, watched, params: Vec::new(), inits: Vec::new(), body, nexts: Vec::new() });
            result
        })
    }

    /// Runs `body` for `start`, `start + step` and so on, while that is below `end`.
    pub fn count<'f, R>(
        &'f self,
        start: impl Operand<'f, u32>,
        end: impl Operand<'f, u32>,
        step: u32,
        body: impl FnOnce(U32<'f>) -> R,
    ) -> R {
        let counter = self.var(start.val(self));
        self.repeat(|done| {
            let index = counter.get();
            self.exit_if(index.ge(end), done);
            counter.set(index + step);
            body(index)
        })
    }

    /// Runs `body` once for each index below `count`, switching between the runs at each [`Builder::barrier`].
    /// The body may read outer variables, but not assign them or exit past its own end.
    pub fn interleave<'f, R>(&'f self, count: u32, body: impl FnOnce(U32<'f>) -> R) -> R {
        let (_, body, (index, result)) = self.nested(false, |_| {
            let index = self.bound(Type::I32);
            self.state.borrow_mut().run = Some((index.id, count));
            (index.id, body(index.typed()))
        });
        self.state.borrow_mut().run = None;
        self.push(Stmt::Interleave { count, index, body });
        result
    }

    /// Only within [`Builder::interleave`], and not in a subroutine.
    pub fn barrier(&self) {
        self.push(Stmt::Barrier);
    }

    /// See [`Stmt::Run`].
    pub fn run(&self, routine: &Arc<Routine>, args: Memory) {
        let args = self.state.borrow_mut().reach(args.address().word.id);
        self.push(Stmt::Run { routine: routine.clone(), args });
    }

    fn bound(&self, ty: Type) -> Word<'_> {
        let mut state = self.state.borrow_mut();
        let scope = state.current;
        Word { f: self, id: state.add(ty, Op::Bound, Some(scope)) }
    }

    /// Records code that is compiled once, however often it is called. It may use and assign the variables, and use
    /// the values, that are visible at all of its calls, but not exit past its own end.
    pub fn subroutine<'f>(
        &'f self,
        params: &[Type],
        body: impl FnOnce(Vec<Word<'f>>) -> Vec<Word<'f>>,
    ) -> SubroutineId {
        let (scope, body, (params, results)) = self.nested(true, |_| {
            let params: Vec<_> = params.iter().map(|&ty| self.bound(ty)).collect();
            let ids = params.iter().map(|param| param.id).collect();
            (ids, body(params).iter().map(|result| self.state.borrow_mut().reach(result.id)).collect())
        });
        let mut state = self.state.borrow_mut();
        let captured = std::mem::take(&mut state.scope(scope).captured);
        state.routine.variables.captured.push((scope, captured));
        state.routine.subroutines.push(Subroutine { params, body, results });
        SubroutineId(state.routine.subroutines.len() as u32 - 1)
    }

    pub fn call<'f>(&'f self, callee: SubroutineId, args: &[Word<'f>]) -> Vec<Word<'f>> {
        let mut state = self.state.borrow_mut();
        let here = state.current;
        let args = args.iter().map(|arg| state.reach(arg.id)).collect();
        let (scope, captured) = state.routine.variables.captured[callee.index()].clone();
        captured.into_iter().for_each(|var| state.note_use(var));
        for var in state.routine.variables.assigned[scope.index()].clone() {
            state.note_assignment(here, var);
        }
        let inner = &state.routine.subroutines[callee.index()].results;
        let types: Vec<_> = inner.iter().map(|&result| state.routine[result].ty).collect();
        let results: Vec<_> = types.into_iter().map(|ty| state.add(ty, Op::Bound, Some(here))).collect();
        state.push(Stmt::Call { callee, args, results: results.clone() });
        results.into_iter().map(|id| Word { f: self, id }).collect()
    }
}
