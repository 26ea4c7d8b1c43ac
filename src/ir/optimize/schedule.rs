//! Computes the addresses of scattered loads early, several at a time.
//!
//! A texel's address is a long chain of few instructions, and filtering it is many that all wait for that chain. They
//! fill the CPU's scheduler, which then never sees the next sample's chain. Chains that are side by side overlap.

use crate::ir::{Analysis, Op, Routine, Stmt, Value};

/// How many definitions move together. Their results wait on the stack, which costs more as they grow.
const MOST_HOISTED: usize = 256;

pub fn hoist_addresses(routine: &mut Routine) {
    let urgent = address_chains(routine);
    let has_barriers = routine.body.iter().any(Stmt::has_barrier);
    let mut body = std::mem::take(&mut routine.body);
    let mut scheduler = Scheduler { urgent, has_barriers, depth: vec![None; routine.defs.len()], routine };
    scheduler.statements(&mut body);
    routine.body = body;
}

/// Which values the address of a scattered load depends on.
fn address_chains(routine: &Routine) -> Vec<bool> {
    let analysis = Analysis::new(routine);
    let mut sources = vec![None; routine.defs.len()];
    let mut pending = Vec::new();
    for stmt in &routine.body {
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Def(value) => match &routine[*value].op {
                Op::Load(access) if analysis.shape(access.offset).group < 4 => pending.push(access.offset),
                _ => {}
            },
            Stmt::Loop { params, inits, nexts, .. } => {
                (0..params.len()).for_each(|at| sources[params[at].index()] = Some([inits[at], nexts[at]]));
            }
            _ => {}
        });
    }
    let mut urgent = vec![false; routine.defs.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut urgent[value.index()], true) {
            pending
                .extend(routine[value].op.operands().into_iter().chain(sources[value.index()].into_iter().flatten()));
        }
    }
    urgent
}

struct Scheduler<'r> {
    routine: &'r Routine,
    urgent: Vec<bool>,
    /// Any block may then hold one, and nothing may move past it: a load and its parts have to stay together.
    has_barriers: bool,
    /// In the batch that is being formed: how far along its chain a value is, or `STUCK`.
    depth: Vec<Option<u32>>,
}

const STUCK: u32 = u32::MAX;

impl Scheduler<'_> {
    fn statements(&mut self, stmts: &mut [Stmt]) {
        let mut start = 0;
        while start < stmts.len() {
            start += self.batch(&mut stmts[start..]).max(1);
        }
        stmts.iter_mut().filter_map(Stmt::body_mut).for_each(|body| self.statements(body));
    }

    fn is_movable(&self, value: Value) -> bool {
        self.urgent[value.index()] && self.routine[value].op.is_pure()
    }

    /// Moves to the front what of the chains can go there, and gives its length.
    fn batch(&mut self, stmts: &mut [Stmt]) -> usize {
        if !matches!(stmts[0], Stmt::Def(value) if self.is_movable(value)) {
            return 0;
        }
        let (mut moved, mut end, mut seen) = (0, 0, Vec::new());
        for (at, stmt) in stmts.iter().enumerate().take(16 * MOST_HOISTED) {
            let defined = match stmt {
                Stmt::Def(value) => std::slice::from_ref(value),
                Stmt::Block { results, .. } | Stmt::Call { results, .. } if !self.has_barriers => results,
                Stmt::Store { .. } => &[],
                _ => break,
            };
            for &value in defined {
                let before =
                    self.routine[value].op.operands().iter().filter_map(|operand| self.depth[operand.index()]).max();
                let depth = if self.is_movable(value) { before.unwrap_or(0).saturating_add(1) } else { STUCK };
                self.depth[value.index()] = Some(depth);
                seen.push(value);
                if depth != STUCK {
                    (moved, end) = (moved + 1, at + 1);
                }
            }
            if moved == MOST_HOISTED {
                break;
            }
        }
        stmts[..end]
            .sort_by_key(|stmt| if let Stmt::Def(value) = stmt { self.depth[value.index()] } else { Some(STUCK) });
        seen.into_iter().for_each(|value| self.depth[value.index()] = None);
        moved
    }
}
