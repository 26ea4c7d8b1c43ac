//! Counts vector operations in all lanes and in the active ones. The difference is what divergence wastes.
//!
//! Each straight run of statements adds its length to counters in scratch memory, which go to the totals at the end.

use crate::ir::writer::Writer;
use crate::ir::{Access, Analysis, Atomic, Binary, Def, Op, Routine, Sharing, Stmt, Type, Unit, Value};
use smallvec::smallvec;
use std::sync::atomic::AtomicU64;

impl Routine {
    /// Makes each call add its operations to `totals`: those of all lanes, and those of active lanes.
    pub fn count_activity(&mut self, totals: &[AtomicU64; 2]) {
        let (analysis, start, lanes) = (Analysis::new(self), self.scratch_bytes, self.lanes);
        self.scratch_bytes = start.saturating_add((4 * lanes + 4).next_multiple_of(64));
        let mut before = Vec::new();
        let mut writer = Writer { defs: &mut self.defs, stmts: &mut before };
        let (scratch, zero) = (writer.define(Type::I64, Op::Scratch), writer.constant(0));
        // All lanes share the first counter, so it advances if any is active. Each has its own second one.
        let each_lane = Op::Lanes((0..lanes).map(|lane| start + 4 * lane).collect());
        let offsets = [writer.constant(start + 4 * lanes), writer.define(Type::I32, each_lane)];
        let counters = offsets.map(|offset| word(scratch, offset, Sharing::Owned));
        before.extend(counters.clone().map(|access| Stmt::Store { access, values: smallvec![zero] }));

        let (defs, bodies) = self.bodies_mut();
        bodies.for_each(|body| count_runs(defs, body, &analysis, &counters));
        self.body.splice(..0, before);
        let mut writer = Writer { defs: &mut self.defs, stmts: &mut self.body };
        counters.into_iter().zip(totals).for_each(|(counter, total)| writer.add_to_total(counter, total));
    }
}

fn word(base: Value, offset: Value, sharing: Sharing) -> Access {
    Access { base, offset, limit: None, unit: Unit::Word, count: 1, sharing, prefetches: false }
}

fn count_runs(defs: &mut Vec<Def>, stmts: &mut Vec<Stmt>, analysis: &Analysis, counters: &[Access; 2]) {
    let mut operations = 0;
    for mut stmt in std::mem::take(stmts) {
        match stmt {
            Stmt::Def(value) => operations += u32::from(!analysis.is_uniform(value)),
            _ => Writer { defs, stmts }.count(counters, std::mem::take(&mut operations)),
        }
        stmt.body_mut().into_iter().for_each(|body| count_runs(defs, body, analysis, counters));
        stmts.push(stmt);
    }
    Writer { defs, stmts }.count(counters, operations);
}

impl Writer<'_> {
    fn count(&mut self, counters: &[Access; 2], operations: u32) {
        for counter in counters.iter().filter(|_| operations > 0) {
            let (old, step) = (self.define(Type::I32, Op::Load(counter.clone())), self.constant(operations));
            let new = self.define(Type::I32, Op::Binary(Binary::Add, old, step));
            self.stmts.push(Stmt::Store { access: counter.clone(), values: smallvec![new] });
        }
    }

    /// Atomics have 32 bits, so each lane adds to the low word and then carries into the high one.
    fn add_to_total(&mut self, counter: Access, total: &AtomicU64) {
        let base = self.define(Type::I64, Op::Const(total.as_ptr() as u64));
        let [zero, one, four] = [0, 1, 4].map(|bits| self.constant(bits));
        let add = |offset, amount| Op::Atomic(Atomic::Add, word(base, offset, Sharing::Shared), amount, zero);
        let count = self.define(Type::I32, Op::Load(counter));
        let old = self.define(Type::I32, add(zero, count));
        let new = self.define(Type::I32, Op::Binary(Binary::Add, old, count));
        let wrapped = self.define(Type::Bool, Op::Binary(Binary::ULt, new, old));
        let carry = self.define(Type::I32, Op::Select(wrapped, one, zero));
        self.define(Type::I32, add(four, carry));
    }
}
