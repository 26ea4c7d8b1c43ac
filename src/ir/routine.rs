//! Routines and their control flow: nested blocks and loops with labelled exits.
//!
//! A value is visible from its definition to the end of the list of statements that holds it. Paths join only at the
//! end of a block, whose results carry values out.

use super::{Access, Op, Ordering, SourceLine, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{ops::Index, sync::Arc};

/// The start of scratch memory holds the thread's watch: a word that is not zero once the routine must stop, and a
/// word that counts the invocations begun.
pub const WATCH_BYTES: u32 = 64;

/// Names a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) u32);

impl Label {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VarId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubroutineId(pub(super) u32);

impl SubroutineId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Def {
    pub ty: Type,
    pub op: Op,
    /// Its number among the routine's `lines`, from 1, or 0 for none.
    pub line: u32,
}

#[derive(Clone, Debug, Hash)]
pub enum Stmt {
    Def(Value),
    /// Assigns a variable. Gone after optimisation.
    Set(VarId, Value),
    /// Lanes that write one address do so in order.
    Store {
        access: Access,
        values: SmallVec<[Value; 4]>,
    },
    /// Asks for the cache line at a uniform address, which may be anything.
    Prefetch {
        address: Value,
        to_write: bool,
    },
    /// Lanes for which the condition holds run the body, which never falls through. The others go on.
    If {
        condition: Value,
        body: Vec<Stmt>,
    },
    /// The body never falls through. Lanes that exit to `label` wait for each other, and then go on together.
    Block {
        label: Label,
        body: Vec<Stmt>,
        results: Vec<Value>,
    },
    Exit {
        label: Label,
        args: Vec<Value>,
    },
    /// Repeats until every lane has exited. `params` start as `inits` and become `nexts` at the end of each turn.
    /// A `watched` loop ends the whole routine when the watch says so. `scope` only names it for the optimiser.
    Loop {
        scope: Label,
        watched: bool,
        params: Vec<Value>,
        inits: Vec<Value>,
        body: Vec<Stmt>,
        nexts: Vec<Value>,
    },
    Call {
        callee: SubroutineId,
        args: Vec<Value>,
        results: Vec<Value>,
    },
    /// Runs another routine once, however many lanes are active, with the uniform address `args`. It is optimised and
    /// has lanes of its own. Of scratch memory it uses only the watch, and its name tells it from the others that are run.
    Run {
        routine: Arc<Routine>,
        args: Value,
    },
    /// Runs the body `count` times, with `index` counting, and switches from one run to the next at each barrier.
    Interleave {
        count: u32,
        index: Value,
        body: Vec<Stmt>,
    },
    /// Waits until every run of the enclosing `Interleave` has reached a barrier or its end.
    Barrier,
    Fence(Ordering),
}

impl Stmt {
    pub fn body(&self) -> &[Stmt] {
        match self {
            Stmt::If { body, .. } | Stmt::Block { body, .. } | Stmt::Loop { body, .. } => body,
            Stmt::Interleave { body, .. } => body,
            _ => &[],
        }
    }

    pub(super) fn body_mut(&mut self) -> Option<&mut Vec<Stmt>> {
        match self {
            Stmt::If { body, .. } | Stmt::Block { body, .. } | Stmt::Loop { body, .. } => Some(body),
            Stmt::Interleave { body, .. } => Some(body),
            _ => None,
        }
    }

    /// The values that the statement itself sets.
    pub fn defined(&self) -> &[Value] {
        match self {
            Stmt::Def(value) | Stmt::Interleave { index: value, .. } => std::slice::from_ref(value),
            Stmt::Block { results, .. } | Stmt::Call { results, .. } | Stmt::Loop { params: results, .. } => results,
            _ => &[],
        }
    }

    pub(super) fn defined_mut(&mut self) -> &mut [Value] {
        match self {
            Stmt::Def(value) | Stmt::Interleave { index: value, .. } => std::slice::from_mut(value),
            Stmt::Block { results, .. } | Stmt::Call { results, .. } | Stmt::Loop { params: results, .. } => results,
            _ => &mut [],
        }
    }

    /// Whether it is a barrier or holds one.
    pub fn has_barrier(&self) -> bool {
        matches!(self, Stmt::Barrier) || self.body().iter().any(Stmt::has_barrier)
    }

    /// Calls `visit` for this statement and all inside it, outermost first.
    pub fn walk<'s>(&'s self, visit: &mut impl FnMut(&'s Stmt)) {
        visit(self);
        self.body().iter().for_each(|inner| inner.walk(visit));
    }

    pub(super) fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        visit(self);
        self.body_mut().into_iter().flatten().for_each(|inner| inner.walk_mut(visit));
    }

    /// The values that the statement itself reads, apart from a definition's operands.
    pub fn uses(&self) -> SmallVec<[Value; 8]> {
        match self {
            Stmt::Set(_, value)
            | Stmt::Prefetch { address: value, .. }
            | Stmt::Run { args: value, .. }
            | Stmt::If { condition: value, .. } => SmallVec::from_slice(&[*value]),
            Stmt::Store { access, values } => {
                [access.base, access.offset].into_iter().chain(access.limit).chain(values.iter().copied()).collect()
            }
            Stmt::Exit { args, .. } | Stmt::Call { args, .. } => args.iter().copied().collect(),
            Stmt::Loop { inits, nexts, .. } => inits.iter().chain(nexts).copied().collect(),
            Stmt::Def(_) | Stmt::Block { .. } | Stmt::Interleave { .. } | Stmt::Barrier | Stmt::Fence(_) => {
                SmallVec::new()
            }
        }
    }
}

/// Code that is compiled once and called under a mask.
#[derive(Clone, Debug, Hash)]
pub struct Subroutine {
    pub params: Vec<Value>,
    pub body: Vec<Stmt>,
    pub results: Vec<Value>,
}

/// What the builder knows of variables, for the step to SSA form.
#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Variables {
    pub types: Vec<Type>,
    /// For each scope, the outer variables that it assigns.
    pub assigned: Vec<Vec<VarId>>,
    /// For each subroutine, its scope and the outer variables that it reads or assigns.
    pub captured: Vec<(Label, Vec<VarId>)>,
    /// For each value, the variable that carries it to uses outside its scope.
    pub carrier: Vec<Option<VarId>>,
}

/// A function of the address of its arguments and the address of 64-byte-aligned scratch memory.
#[derive(Clone, Debug, Hash)]
pub struct Routine {
    pub name: &'static str,
    /// A power of two from 4 to 64.
    pub lanes: u32,
    pub defs: Vec<Def>,
    pub body: Vec<Stmt>,
    /// Callees come before their callers.
    pub subroutines: Vec<Subroutine>,
    pub label_count: u32,
    /// For the watch and private arrays.
    pub scratch_bytes: u32,
    /// The lines of the shader's source.
    pub lines: Arc<[SourceLine]>,
    pub(super) variables: Variables,
}

impl Routine {
    /// How many of its values take an instruction, or would before it is optimised.
    pub fn operations(&self) -> usize {
        self.defs.iter().filter(|def| !matches!(def.op, Op::Const(_) | Op::Get(_))).count()
    }

    /// The body of each subroutine, then the routine's own.
    pub fn bodies(&self) -> impl Iterator<Item = &[Stmt]> {
        self.subroutines.iter().map(|subroutine| &subroutine.body[..]).chain([&self.body[..]])
    }

    /// Calls `visit` for every statement of every body, outermost first.
    pub fn walk<'r>(&'r self, mut visit: impl FnMut(&'r Stmt)) {
        self.bodies().flatten().for_each(|stmt| stmt.walk(&mut visit));
    }

    /// The routines that it runs, each once.
    pub fn others(&self) -> Vec<&Arc<Routine>> {
        let mut others = Vec::<&Arc<Routine>>::new();
        self.walk(|stmt| match stmt {
            Stmt::Run { routine, .. } if others.iter().all(|other| other.name != routine.name) => others.push(routine),
            _ => {}
        });
        others
    }

    /// The values that a statement itself reads.
    pub fn reads(&self, stmt: &Stmt) -> SmallVec<[Value; 8]> {
        if let Stmt::Def(value) = stmt { SmallVec::from_slice(&self[*value].op.operands()) } else { stmt.uses() }
    }

    /// Replaces values where they are read, in `stmt` and all inside it.
    pub(super) fn rename(&mut self, stmt: &mut Stmt, renamed: &FxHashMap<Value, Value>) {
        let rename = |value: &mut Value| *value = *renamed.get(value).unwrap_or(value);
        match stmt {
            Stmt::Def(value) => self.defs[value.index()].op.visit_operands(rename),
            Stmt::Set(_, value)
            | Stmt::Prefetch { address: value, .. }
            | Stmt::Run { args: value, .. }
            | Stmt::If { condition: value, .. } => rename(value),
            Stmt::Store { access, values } => {
                access.visit_operands(rename);
                values.iter_mut().for_each(rename);
            }
            Stmt::Exit { args, .. } | Stmt::Call { args, .. } => args.iter_mut().for_each(rename),
            Stmt::Loop { inits, nexts, .. } => inits.iter_mut().chain(nexts).for_each(rename),
            Stmt::Block { .. } | Stmt::Interleave { .. } | Stmt::Barrier | Stmt::Fence(_) => {}
        }
        stmt.body_mut().into_iter().flatten().for_each(|inner| self.rename(inner, renamed));
    }

    /// Replaces values wherever they are read.
    pub(super) fn rename_everywhere(&mut self, renamed: &FxHashMap<Value, Value>) {
        let mut subroutines = std::mem::take(&mut self.subroutines);
        let mut body = std::mem::take(&mut self.body);
        for subroutine in &mut subroutines {
            subroutine.body.iter_mut().for_each(|stmt| self.rename(stmt, renamed));
            subroutine.results.iter_mut().for_each(|value| *value = *renamed.get(value).unwrap_or(value));
        }
        body.iter_mut().for_each(|stmt| self.rename(stmt, renamed));
        self.subroutines = subroutines;
        self.body = body;
    }

    /// For each result of a block or call, and each parameter of a loop or subroutine, the values that it may be given.
    pub(super) fn incoming_values(&self) -> FxHashMap<Value, Vec<Value>> {
        let mut incoming = FxHashMap::<Value, Vec<Value>>::default();
        let mut flow = |from: &[Value], to: &[Value]| {
            from.iter().zip(to).for_each(|(&from, &to)| incoming.entry(to).or_default().push(from));
        };
        let mut block_results = FxHashMap::default();
        self.walk(|stmt| match stmt {
            Stmt::Block { label, results, .. } => _ = block_results.insert(*label, results),
            Stmt::Exit { label, args } => flow(args, block_results[label]),
            Stmt::Loop { params, inits, nexts, .. } => [inits, nexts].iter().for_each(|given| flow(given, params)),
            Stmt::Call { callee, args, results } => {
                flow(args, &self.subroutines[callee.index()].params);
                flow(&self.subroutines[callee.index()].results, results);
            }
            _ => {}
        });
        incoming
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        self[value].constant()
    }
}

impl Def {
    pub fn constant(&self) -> Option<u64> {
        if let Op::Const(bits) = self.op { Some(bits) } else { None }
    }
}

impl Index<Value> for Routine {
    type Output = Def;

    fn index(&self, value: Value) -> &Def {
        &self.defs[value.index()]
    }
}
