//! Turns a shader's scattered accesses to buffers and workgroup memory into calls, if it has many.
//!
//! Each is some instructions for every lane, and LLVM's time grows faster than their number. An engine's shader has
//! dozens: it indexes materials and lights by numbers that could differ between lanes, and seldom do. So a load that is
//! called first looks whether all lanes want the same place. A kernel's loads at its invocation's number never do, so the
//! first of those stay inline.

use crate::ir::writer::Writer;
use crate::ir::{
    Access, Analysis, Binary, Def, Label, Locality, Op, Routine, Sharing, Stmt, Subroutine, SubroutineId, Type, Unary,
    Unit, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most accesses, times the lanes, that stay inline.
const MOST_INLINED: usize = 256;

/// What the accesses that share a subroutine agree on.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    stores: bool,
    unit: Unit,
    count: u8,
}

pub fn outline_scattered_accesses(routine: &mut Routine) {
    let analysis = Analysis::new(routine);
    let mut kinds = Vec::new();
    let (by_lane, most_inlined) = (made_from_lane_numbers(routine), MOST_INLINED / routine.lanes as usize);
    let mut kept = FxHashSet::default();
    routine.walk(|stmt| match (stmt, scattered(&analysis, &routine.defs, stmt)) {
        (Stmt::Def(load), Some((_, access))) if by_lane[access.offset.index()] && kept.len() < most_inlined => {
            kept.insert(*load);
        }
        (_, found) => kinds.extend(found.map(|(kind, _)| kind)),
    });
    if kinds.len() + kept.len() <= most_inlined {
        return;
    }
    let mut shared = Vec::new();
    for &kind in &kinds {
        if !shared.contains(&kind) && kinds.iter().filter(|&&other| other == kind).count() > 1 {
            shared.push(kind);
        }
    }

    let mut outliner = Outliner { analysis, kept, shared, loaded: FxHashMap::default() };
    let (defs, bodies) = routine.bodies_mut();
    bodies.for_each(|body| outliner.statements(defs, body));
    let subroutines = Vec::from_iter(outliner.shared.into_iter().map(|kind| kind.subroutine(routine)));
    routine.subroutines.splice(..0, subroutines);
}

/// Which values follow by arithmetic from the lanes' numbers.
fn made_from_lane_numbers(routine: &Routine) -> Vec<bool> {
    let mut made = Vec::from_iter(routine.defs.iter().map(|def| matches!(def.op, Op::Lanes(_))));
    routine.walk(|stmt| match stmt {
        Stmt::Def(value) if let Op::Binary(_, a, b) = routine[*value].op => {
            made[value.index()] = made[a.index()] || made[b.index()];
        }
        Stmt::Loop { params, inits, .. } => {
            params.iter().zip(inits).for_each(|(param, init)| made[param.index()] = made[init.index()]);
        }
        _ => {}
    });
    made
}

fn scattered(analysis: &Analysis, defs: &[Def], stmt: &Stmt) -> Option<(Kind, Access)> {
    let (stores, access) = match stmt {
        Stmt::Store { access, .. } => (true, access),
        Stmt::Def(value) => match &defs[value.index()].op {
            Op::Load(access) => (false, access),
            _ => return None,
        },
        _ => return None,
    };
    let in_one_buffer = analysis.is_uniform(access.base) && analysis.is_uniform(access.limit?);
    let offset = analysis.shape(access.offset);
    let is_consecutive =
        if stores { access.is_consecutive(offset) } else { access.spanning(offset).is_consecutive(offset) };
    let is_regular = offset.constant_run() >= 4 || is_consecutive;
    (in_one_buffer && !is_regular && access.unit != Unit::Long && access.sharing != Sharing::Volatile)
        .then(|| (Kind { stores, unit: access.unit, count: access.count }, access.clone()))
}

struct Outliner {
    analysis: Analysis,
    /// The loads that stay inline.
    kept: FxHashSet<Value>,
    /// In the order of their subroutines, which come before all others.
    shared: Vec<Kind>,
    /// The words of each load that has become a call.
    loaded: FxHashMap<Value, Vec<Value>>,
}

impl Outliner {
    fn statements(&mut self, defs: &mut Vec<Def>, stmts: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(stmts) {
            let is_kept = matches!(stmt, Stmt::Def(load) if self.kept.contains(&load));
            let found = scattered(&self.analysis, defs, &stmt).filter(|_| !is_kept);
            let found = found.and_then(|(kind, access)| Some((self.shared.iter().position(|&it| it == kind)?, access)));
            let w = &mut Writer { defs, stmts };
            match (&mut stmt, found) {
                (stmt, Some((callee, access))) => *stmt = self.call(w, stmt, SubroutineId(callee as u32), &access),
                (Stmt::Call { callee, .. }, _) => callee.0 += self.shared.len() as u32,
                (Stmt::Def(value), _) => {
                    if let Op::Part(part, load) = w.defs[value.index()].op
                        && let Some(words) = self.loaded.get(&load)
                    {
                        // A copy, which costs no instruction.
                        w.defs[value.index()].op = Op::Binary(Binary::Or, words[usize::from(part)], w.constant(0));
                    }
                }
                (stmt, _) => stmt.body_mut().into_iter().for_each(|body| self.statements(w.defs, body)),
            }
            stmts.push(stmt);
        }
    }

    fn call(&mut self, w: &mut Writer, stmt: &Stmt, callee: SubroutineId, access: &Access) -> Stmt {
        let mut args = Vec::from_iter([access.base, access.offset].into_iter().chain(access.limit));
        let results = match *stmt {
            Stmt::Store { ref values, .. } => {
                args.extend(values);
                Vec::new()
            }
            Stmt::Def(load) if access.count == 1 => {
                w.defs[load.index()].op = Op::Bound;
                vec![load]
            }
            Stmt::Def(load) => self.loaded.entry(load).or_insert(bound_words(w, access.count)).clone(),
            _ => unreachable!("only those have an access"),
        };
        Stmt::Call { callee, args, results }
    }
}

fn bound_words(w: &mut Writer, count: u8) -> Vec<Value> {
    (0..count).map(|_| w.define(Type::I32, Op::Bound)).collect()
}

impl Kind {
    /// It takes the base, the offset and the limit, and takes or gives the words.
    fn subroutine(self, routine: &mut Routine) -> Subroutine {
        let (label, mut body) = (routine.new_label(), Vec::new());
        let w = &mut Writer { defs: &mut routine.defs, stmts: &mut body };
        let [base, offset, limit] = [Type::I64, Type::I32, Type::I32].map(|ty| w.define(ty, Op::Bound));
        let (place, words) = (vec![base, offset, limit], bound_words(w, self.count));
        let (unit, sharing) = (self.unit, Sharing::Shared);
        let access =
            Access { base, offset, limit: Some(limit), unit, count: self.count, sharing, locality: Locality::Usual };
        if self.stores {
            w.stmts.push(Stmt::Store { access, values: words[..].into() });
            return Subroutine { params: [place, words].concat(), body, results: Vec::new() };
        }
        let first = w.define(Type::I32, Op::Lane(0, offset));
        let differs = w.define(Type::Bool, Op::Binary(Binary::Ne, offset, first));
        let condition = w.define(Type::Bool, Op::Unary(Unary::AnyLane, differs));
        let by_lane = w.nested(|w| load_and_exit(w, access.clone(), label));
        let either = w.nested(|w| {
            w.stmts.push(Stmt::If { condition, body: by_lane });
            load_and_exit(w, Access { offset: first, ..access }, label);
        });
        w.stmts.push(Stmt::Block { label, body: either, results: words.clone() });
        Subroutine { params: place, body, results: words }
    }
}

fn load_and_exit(w: &mut Writer, access: Access, label: Label) {
    let (count, load) = (access.count, w.define(Type::I32, Op::Load(access)));
    let args =
        (0..count).map(|part| if count == 1 { load } else { w.define(Type::I32, Op::Part(part, load)) }).collect();
    w.stmts.push(Stmt::Exit { label, args });
}
