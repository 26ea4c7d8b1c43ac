//! Records a routine from ordinary Rust: typed values with operators, variables, and closures for control flow.
//!
//! A value may be used wherever its definition has run, even after its block has ended or from inside a subroutine.
//! The builder then carries it in a hidden variable.

mod control;
mod distinct;
mod memory;
mod operators;
mod sources;
mod value;

pub use control::{Bundle, Var};
pub use memory::{Memory, Private};
pub use value::{Bool, F32, I32, I64, Operand, Scalar, U32, Val, Word};

use super::routine::Variables;
use super::{Def, Label, Op, Routine, Stmt, Type, Value, VarId, WATCH_BYTES, evaluate};
use rustc_hash::FxHashSet;
use std::cell::RefCell;

pub struct Builder {
    lanes: u32,
    state: RefCell<State>,
}

/// A list of statements. Its index is its [`Label`].
struct Scope {
    parent: Label,
    depth: u32,
    /// The outermost scope of its routine or subroutine.
    root: Label,
    open: bool,
    stmts: Vec<Stmt>,
    /// In a subroutine's root, the outer variables that it uses.
    captured: Vec<VarId>,
}

struct State {
    routine: Routine,
    scopes: Vec<Scope>,
    current: Label,
    /// The scope of each value, if it has one, and of each variable.
    value_scopes: Vec<Option<Label>>,
    var_scopes: Vec<Label>,
    assignments: FxHashSet<(Label, VarId)>,
    captures: FxHashSet<(Label, VarId)>,
    line: u32,
    /// Within an interleaving, its index and count: each run has private arrays of its own.
    run: Option<(Value, u32)>,
}

const TOP: Label = Label(0);

impl Builder {
    /// Records `body` as a routine that runs on `lanes` lanes.
    pub fn build(name: &'static str, lanes: u32, body: impl FnOnce(&Builder)) -> Routine {
        let builder = Builder::new(name, lanes);
        body(&builder);
        builder.finish()
    }

    pub fn new(name: &'static str, lanes: u32) -> Builder {
        assert!(lanes.is_power_of_two() && (4..=64).contains(&lanes));
        let routine = Routine {
            name,
            lanes,
            defs: Vec::new(),
            body: Vec::new(),
            subroutines: Vec::new(),
            label_count: 0,
            scratch_bytes: WATCH_BYTES,
            lines: Default::default(),
            variables: Variables { assigned: vec![Vec::new()], ..Variables::default() },
        };
        let top = Scope { parent: TOP, depth: 0, root: TOP, open: true, stmts: Vec::new(), captured: Vec::new() };
        let state = State {
            routine,
            scopes: vec![top],
            current: TOP,
            value_scopes: Vec::new(),
            var_scopes: Vec::new(),
            assignments: FxHashSet::default(),
            captures: FxHashSet::default(),
            line: 0,
            run: None,
        };
        Builder { lanes, state: RefCell::new(state) }
    }

    pub fn finish(self) -> Routine {
        let mut state = self.state.into_inner();
        state.routine.label_count = state.scopes.len() as u32;
        state.routine.body = std::mem::take(&mut state.scopes[0].stmts);
        state.routine
    }

    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// How many values have been recorded, for budgets.
    pub fn size(&self) -> usize {
        self.state.borrow().routine.defs.len()
    }

    pub fn line(&self) -> u32 {
        self.state.borrow().line
    }

    /// Sets what the numbers of lines stand for.
    pub fn set_lines(&self, lines: std::sync::Arc<[super::SourceLine]>) {
        self.state.borrow_mut().routine.lines = lines;
    }

    /// Sets the number of the source line of what follows.
    pub fn set_line(&self, line: u32) {
        self.state.borrow_mut().line = line;
    }

    pub fn constant<T: Scalar>(&self, value: T) -> Val<'_, T> {
        self.word(T::TYPE, value.bits()).typed()
    }

    /// A constant whose type is known only at run time.
    pub fn word(&self, ty: Type, bits: u64) -> Word<'_> {
        self.define(ty, Op::Const(bits & ty.ones()))
    }

    /// This lane's number.
    pub fn lane(&self) -> U32<'_> {
        self.per_lane(|lane| lane)
    }

    /// A constant that depends on the lane's number.
    pub fn per_lane(&self, value: impl FnMut(u32) -> u32) -> U32<'_> {
        self.define(Type::I32, Op::Lanes((0..self.lanes).map(value).collect())).typed()
    }

    /// Whether this lane has followed every branch to here.
    pub fn active(&self) -> Bool<'_> {
        self.define(Type::Bool, Op::Active).typed()
    }

    fn define(&self, ty: Type, op: Op) -> Word<'_> {
        Word { f: self, id: self.state.borrow_mut().define(ty, op) }
    }
}

impl State {
    fn scope(&mut self, label: Label) -> &mut Scope {
        &mut self.scopes[label.index()]
    }

    fn push(&mut self, stmt: Stmt) {
        self.scope(self.current).stmts.push(stmt);
    }

    fn define(&mut self, ty: Type, mut op: Op) -> Value {
        if let Some(bits) = evaluate::constant(&self.routine.defs, ty, &op) {
            op = Op::Const(bits);
        }
        if op.is_fixed() {
            return self.add(ty, op, None);
        }
        op.visit_operands(|operand| *operand = self.reach(*operand));
        let value = self.add(ty, op, Some(self.current));
        self.push(Stmt::Def(value));
        value
    }

    fn add(&mut self, ty: Type, op: Op, scope: Option<Label>) -> Value {
        self.routine.defs.push(Def { ty, op, line: self.line });
        self.routine.variables.carrier.push(None);
        self.value_scopes.push(scope);
        Value(self.routine.defs.len() as u32 - 1)
    }

    fn is_visible(&self, value: Value) -> bool {
        let home = self.value_scopes[value.index()].map(|home| &self.scopes[home.index()]);
        home.is_none_or(|home| home.open && home.root == self.scopes[self.current.index()].root)
    }

    /// `value` itself where it is visible, or else a read of the variable that carries it.
    fn reach(&mut self, value: Value) -> Value {
        let Some(home) = self.value_scopes[value.index()].filter(|_| !self.is_visible(value)) else { return value };
        let root = self.scope(home).root;
        let carrier = self.routine.variables.carrier[value.index()].unwrap_or_else(|| {
            let carrier = self.declare(self.routine[value].ty, root);
            self.routine.variables.carrier[value.index()] = Some(carrier);
            self.note_assignment(home, carrier);
            carrier
        });
        self.get(carrier)
    }

    fn declare(&mut self, ty: Type, scope: Label) -> VarId {
        self.routine.variables.types.push(ty);
        self.var_scopes.push(scope);
        VarId(self.var_scopes.len() as u32 - 1)
    }

    fn get(&mut self, var: VarId) -> Value {
        self.note_use(var);
        self.define(self.routine.variables.types[var.0 as usize], Op::Get(var))
    }

    fn set(&mut self, var: VarId, value: Value) {
        debug_assert_eq!(self.routine.variables.types[var.0 as usize], self.routine[value].ty);
        let value = self.reach(value);
        self.note_use(var);
        self.note_assignment(self.current, var);
        self.push(Stmt::Set(var, value));
    }

    /// Records that every scope from `scope` up to the variable's own assigns it.
    fn note_assignment(&mut self, mut scope: Label, var: VarId) {
        let depth = self.scopes[self.var_scopes[var.0 as usize].index()].depth;
        while self.scope(scope).depth > depth && self.assignments.insert((scope, var)) {
            self.routine.variables.assigned[scope.index()].push(var);
            if self.scope(scope).root == scope {
                // A subroutine assigns where it is called, not where it is written.
                break;
            }
            scope = self.scope(scope).parent;
        }
    }

    fn note_use(&mut self, var: VarId) {
        let (root, home) = (self.scope(self.current).root, self.var_scopes[var.0 as usize]);
        if self.scope(home).root != root && self.captures.insert((root, var)) {
            self.scope(root).captured.push(var);
        }
    }

    fn open(&mut self, is_root: bool) -> Label {
        let (label, parent) = (Label(self.scopes.len() as u32), self.current);
        let (depth, root) = (self.scope(parent).depth + 1, if is_root { label } else { self.scope(parent).root });
        self.scopes.push(Scope { parent, depth, root, open: true, stmts: Vec::new(), captured: Vec::new() });
        self.routine.variables.assigned.push(Vec::new());
        self.current = label;
        label
    }

    fn close(&mut self) -> Vec<Stmt> {
        let scope = &mut self.scopes[self.current.index()];
        scope.open = false;
        self.current = scope.parent;
        std::mem::take(&mut scope.stmts)
    }
}
