//! Counts how often each basic block runs, and with how many lanes active. With the cost of the block's statements,
//! that gives the cost of each source line, and what divergence wastes of it.
//!
//! The counters are plain memory, so only one thread may run the routines that share them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use smallvec::smallvec;

use super::cost::CostModel;
use crate::ir::writer::Writer;
use crate::ir::{Access, Binary, Locality, Op, Routine, Sharing, SourceLine, Stmt, Type, Unary, Unit, Value};

/// The line of the statements that only serve a measurement, and so cost nothing.
pub const UNCOUNTED: u32 = u32::MAX;

/// For each lane, the bits of a float: the cost that has been run up since the lane last paid for it. A block's cost is
/// shared among the lanes that are active in it.
#[derive(Debug)]
pub struct Debts(pub [AtomicU32; 64]);

impl Default for Debts {
    fn default() -> Self {
        Self([const { AtomicU32::new(0) }; _])
    }
}

/// Simple vector instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub total: f64,
    /// Each weighted by the share of its lanes that were active.
    pub useful: f64,
}

impl Cost {
    /// `None` if nothing ran.
    pub fn active_share(self) -> Option<f64> {
        (self.total > 0.0).then(|| self.useful / self.total)
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.useful += other.useful;
    }
}

/// What one routine has counted. Its code holds the counters' addresses.
#[derive(Debug)]
pub struct Counters {
    lanes: u32,
    lines: Arc<[SourceLine]>,
    blocks: Vec<BasicBlock>,
}

#[derive(Debug)]
struct BasicBlock {
    /// What one run costs, by line.
    costs: BTreeMap<u32, f32>,
    /// Its runs, and the sum of their active lanes.
    counts: Box<[AtomicU64; 2]>,
}

impl Counters {
    /// The cost since the last call, of each part of each block. Not every part comes from a line.
    pub fn take(&self) -> impl Iterator<Item = (Option<&SourceLine>, Cost)> {
        self.blocks.iter().flat_map(move |block| {
            let [runs, active_lanes] = block.counts.each_ref().map(|count| count.swap(0, Relaxed) as f64);
            let full_runs = active_lanes / f64::from(self.lanes);
            block.costs.iter().filter(move |_| runs > 0.0).map(move |(&line, &cost)| {
                let cost = f64::from(cost);
                (SourceLine::numbered(&self.lines, line), Cost { total: cost * runs, useful: cost * full_runs })
            })
        })
    }
}

impl Routine {
    /// Makes the routine count its cost, on registers of so many lanes. The result and `debts` must outlive its code.
    pub fn count_cost(&mut self, register_lanes: u32, debts: Option<&Debts>) -> Counters {
        let original = self.clone();
        let model = CostModel::new(&original, register_lanes);
        let mut profiler = Profiler { original: &original, model, debts, blocks: Vec::new() };
        let (defs, bodies) = self.bodies_mut();
        bodies.for_each(|stmts| profiler.statements(&mut Writer { defs, stmts }, 0));
        Counters { lanes: self.lanes, lines: self.lines.clone(), blocks: profiler.blocks }
    }
}

struct Profiler<'a> {
    original: &'a Routine,
    model: CostModel<'a>,
    debts: Option<&'a Debts>,
    blocks: Vec<BasicBlock>,
}

impl Profiler<'_> {
    /// Only definitions have lines. Any other statement has that of the last one, which at first is `line`.
    fn statements(&mut self, writer: &mut Writer, mut line: u32) {
        let mut stmts = std::mem::take(writer.stmts).into_iter().peekable();
        while stmts.peek().is_some() {
            let mut block = Vec::from_iter(std::iter::from_fn(|| stmts.next_if(is_straight)));
            block.extend(stmts.next());
            let mut costs = BTreeMap::new();
            for stmt in &block {
                line = self.original.line_of(stmt).unwrap_or(line);
                *costs.entry(line).or_default() += self.model.statement(stmt);
            }
            costs.retain(|line, cost| *line != UNCOUNTED && *cost > 0.0);
            if !costs.is_empty() {
                self.count(writer, costs);
            }
            if let Some(stmts) = block.last_mut().and_then(Stmt::body_mut) {
                self.statements(&mut Writer { defs: writer.defs, stmts }, line);
            }
            writer.stmts.extend(block);
        }
    }

    fn count(&mut self, writer: &mut Writer, costs: BTreeMap<u32, f32>) {
        let block = BasicBlock { costs, counts: Box::default() };
        let is_active = writer.define(Type::Bool, Op::Active);
        let active = writer.define(Type::I32, Op::Unary(Unary::CountLanes, is_active));
        let steps = [Op::Const(1), Op::Unary(Unary::ZeroExtend, active)].map(|op| writer.define(Type::I64, op));
        for (counter, step) in block.counts.iter().zip(steps) {
            let access = writer.place(counter.as_ptr().addr(), Op::Const(0), Unit::Long);
            writer.add_to_memory(access, Binary::Add, Type::I64, step);
        }
        if let Some(Debts(debts)) = self.debts {
            let cost = writer.define(Type::F32, Op::Const(block.costs.values().sum::<f32>().to_bits().into()));
            let payers = writer.define(Type::F32, Op::Unary(Unary::SignedToFloat, active));
            let each = writer.define(Type::F32, Op::Binary(Binary::FDiv, cost, payers));
            let offsets = Op::Lanes((0..self.original.lanes).map(|lane| 4 * lane).collect());
            let access = writer.place(debts.as_ptr().addr(), offsets, Unit::Word);
            writer.add_to_memory(access, Binary::FAdd, Type::F32, each);
        }
        self.blocks.push(block);
    }
}

/// Whether the same lanes go on to the next statement.
fn is_straight(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Def(_) | Stmt::Store { .. } | Stmt::Prefetch { .. })
}

impl Writer<'_> {
    fn place(&mut self, address: usize, offset: Op, unit: Unit) -> Access {
        let base = self.define(Type::I64, Op::Const(address as u64));
        let offset = self.define(Type::I32, offset);
        Access { base, offset, limit: None, unit, count: 1, sharing: Sharing::Owned, locality: Locality::Usual }
    }

    fn add_to_memory(&mut self, access: Access, add: Binary, ty: Type, step: Value) {
        let mut sum = self.define(ty.integer(), Op::Load(access.clone()));
        if ty.is_float() {
            sum = self.define(ty, Op::Unary(Unary::BitsToFloat, sum));
        }
        sum = self.define(ty, Op::Binary(add, sum, step));
        if ty.is_float() {
            sum = self.define(ty.integer(), Op::Unary(Unary::FloatToBits, sum));
        }
        self.stmts.push(Stmt::Store { access, values: smallvec![sum] });
    }
}
