//! Makes the NaNs of arithmetic canonical where their bits are read, and leaves alone those that were only copied.
//!
//! Mending each result would double the cost of arithmetic, so it waits for a [`Unary::Canonical`]. Where both kinds of
//! value can reach one, a flag travels beside the value, and says in each lane which kind it holds.

use super::companions::Companions;
use crate::ir::writer::Writer;
use crate::ir::{Binary, Def, Op, Routine, Stmt, Subroutine, Type, Unary, Value, evaluate};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The kinds of NaN that a value may be. One that is canonical already counts as neither.
#[derive(Clone, Copy, Default, PartialEq)]
struct Provenance {
    copied: bool,
    computed: bool,
}

const MIXED: Provenance = Provenance { copied: true, computed: true };

pub fn place_canonicalizations(routine: &mut Routine, may_be_nan: &dyn Fn(Value) -> bool) {
    let provenance = provenance(routine, may_be_nan);
    let mut rewriter = Rewriter { provenance, ..Rewriter::default() };
    let defs = &mut routine.defs;
    for Subroutine { params, body, results, .. } in &mut routine.subroutines {
        let (passed, given) = (rewriter.bind(defs, params), rewriter.mixed_places(results));
        rewriter.carry_through(defs, body);
        rewriter.pass(&mut Writer { defs, stmts: body }, results, &given);
        rewriter.subroutines.push([passed, given]);
    }
    rewriter.carry_through(defs, &mut routine.body);
    routine.rename_everywhere(&rewriter.needless);
}

/// Drops the mending of NaNs whose bits only travel to more arithmetic. An old Zink keeps every variable as an integer.
pub fn drop_unseen_canonicalizations(routine: &mut Routine) {
    let mut canonical = Vec::new();
    let mut pending = Vec::new();
    routine.walk(|stmt| match *stmt {
        Stmt::Def(value) if matches!(routine[value].op, Op::Unary(Unary::Canonical, _)) => canonical.push(value),
        Stmt::Def(value) => pending.extend(inspected_operands(&routine[value].op)),
        Stmt::Exit { .. } | Stmt::Loop { .. } | Stmt::Call { .. } => {}
        _ => pending.extend(stmt.uses()),
    });
    if canonical.is_empty() {
        return;
    }
    let incoming = routine.incoming_values();
    let mut is_seen = vec![false; routine.defs.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_seen[value.index()], true) {
            pending.extend(copied_operands(&routine[value].op));
            pending.extend(incoming.get(&value).into_iter().flatten());
        }
    }
    for value in canonical.into_iter().filter(|value| !is_seen[value.index()]) {
        if let Op::Unary(op, _) = &mut routine.defs[value.index()].op {
            *op = Unary::Computed;
        }
    }
}

/// The operands of which an operation can tell one NaN from another, beyond passing it on.
fn inspected_operands(op: &Op) -> SmallVec<[Value; 5]> {
    match *op {
        Op::Select(chooser, ..) | Op::Shuffle(_, _, chooser) => smallvec![chooser],
        Op::Binary(Binary::FEq | Binary::FNe | Binary::FLt | Binary::FLe, ..) => smallvec![],
        _ if op.is_float_arithmetic() || !copied_operands(op).is_empty() => smallvec![],
        _ => op.operands(),
    }
}

/// The operands whose NaNs an operation can give unchanged.
fn copied_operands(op: &Op) -> SmallVec<[Value; 2]> {
    match *op {
        Op::Unary(Unary::FAbs | Unary::FloatToBits | Unary::BitsToFloat, a) => smallvec![a],
        Op::Quad(_, a) | Op::Shuffle(_, a, _) | Op::Lane(_, a) => smallvec![a],
        Op::Binary(Binary::FMin | Binary::FMax, _, b) => smallvec![b],
        Op::Select(_, a, b) => smallvec![a, b],
        _ => smallvec![],
    }
}

/// The provenance of each value whose bits can be read.
fn provenance(routine: &Routine, may_be_nan: &dyn Fn(Value) -> bool) -> FxHashMap<Value, Provenance> {
    let mut pending = Vec::new();
    routine.walk(|stmt| {
        pending.extend(
            stmt.defined().iter().filter(|&&value| matches!(routine[value].op, Op::Unary(Unary::Canonical, _))),
        );
    });
    let mut found = FxHashMap::default();
    let mut copies = FxHashMap::<Value, Vec<Value>>::default();
    let incoming = routine.incoming_values();
    while let Some(value) = pending.pop() {
        if found.contains_key(&value) {
            continue;
        }
        let Def { ty, op, .. } = &routine[value];
        let mut sources = copied_operands(op);
        sources.extend(incoming.get(&value).into_iter().flatten().copied());
        let mut own = Provenance::default();
        match *op {
            Op::Const(bits) => own.copied = evaluate::number(ty.float(), bits).is_nan() && bits != ty.nan(),
            _ if !may_be_nan(value) => sources.clear(),
            Op::Unary(Unary::Canonical, operand) => {
                own.copied = true;
                pending.push(operand);
            }
            _ if op.is_float_arithmetic() => own.computed = true,
            _ => own.copied = sources.is_empty(),
        }
        found.insert(value, own);
        sources.iter().for_each(|&source| copies.entry(source).or_default().push(value));
        pending.extend(sources);
    }

    pending.extend(found.keys());
    while let Some(source) = pending.pop() {
        let Provenance { copied, computed } = found[&source];
        for &copy in copies.get(&source).into_iter().flatten() {
            let old = found[&copy];
            let new = Provenance { copied: old.copied | copied, computed: old.computed | computed };
            found.insert(copy, new);
            pending.extend((new != old).then_some(copy));
        }
    }
    found
}

#[derive(Default)]
struct Rewriter {
    provenance: FxHashMap<Value, Provenance>,
    /// For each mixed value, whether arithmetic made it.
    flags: FxHashMap<Value, Value>,
    /// Which parameters and results of each subroutine have flags.
    subroutines: Vec<[Vec<usize>; 2]>,
    /// The canonicalisations that change nothing, with their operands.
    needless: FxHashMap<Value, Value>,
}

impl Companions for Rewriter {
    type Place = usize;

    fn bind(&mut self, defs: &mut Vec<Def>, values: &mut Vec<Value>) -> Vec<usize> {
        let places = self.mixed_places(values);
        self.bind_flags(&mut Writer { defs, stmts: &mut Vec::new() }, values, &places);
        places
    }

    fn companion(&mut self, writer: &mut Writer, values: &[Value], place: usize) -> Value {
        self.flag(writer, values[place])
    }

    fn rewrite(&mut self, writer: &mut Writer, mut stmt: Stmt) {
        match &mut stmt {
            Stmt::Def(value) if self.provenance.contains_key(value) => return self.definition(writer, *value),
            Stmt::Call { callee, args, results } => {
                let [passed, given] = self.subroutines[callee.index()].clone();
                self.pass(writer, args, &passed);
                self.bind_flags(writer, results, &given);
            }
            _ => {}
        }
        writer.stmts.push(stmt);
    }
}

impl Rewriter {
    fn definition(&mut self, writer: &mut Writer, value: Value) {
        let op = writer.defs[value.index()].op.clone();
        match op {
            Op::Unary(Unary::Canonical, operand) => {
                let mended = self.mended(writer, operand);
                self.needless.insert(value, *self.needless.get(&mended).unwrap_or(&mended));
                return;
            }
            _ if self.provenance[&value] == MIXED => {
                let mut flag = |value| self.flag(writer, value);
                let flag = match op {
                    Op::Select(condition, a, b) => Ok(Op::Select(condition, flag(a), flag(b))),
                    Op::Quad(order, a) => Ok(Op::Quad(order, flag(a))),
                    Op::Shuffle(size, a, source) => Ok(Op::Shuffle(size, flag(a), source)),
                    Op::Lane(lane, a) => Ok(Op::Lane(lane, flag(a))),
                    _ => Err(flag(copied_operands(&op)[0])),
                };
                self.flags.insert(value, flag.map_or_else(|same| same, |op| writer.define(Type::Bool, op)));
            }
            _ => {}
        }
        writer.stmts.push(Stmt::Def(value));
    }

    /// `value`, with the canonical NaN in place of any that the CPU made.
    fn mended(&self, writer: &mut Writer, value: Value) -> Value {
        let Provenance { copied, computed } = self.provenance.get(&value).copied().unwrap_or_default();
        if !computed {
            return value;
        }
        let ty = writer.defs[value.index()].ty;
        let canonical = writer.define(ty, Op::Unary(Unary::Canonical, value));
        if copied { writer.define(ty, Op::Select(self.flags[&value], canonical, value)) } else { canonical }
    }

    fn mixed_places(&self, values: &[Value]) -> Vec<usize> {
        (0..values.len()).filter(|&at| self.provenance.get(&values[at]) == Some(&MIXED)).collect()
    }

    fn flag(&self, writer: &mut Writer, value: Value) -> Value {
        let is_computed = self.provenance[&value].computed;
        self.flags.get(&value).copied().unwrap_or_else(|| writer.define(Type::Bool, Op::Const(is_computed.into())))
    }

    /// Appends a new flag for the values at `places`, which a statement sets.
    fn bind_flags(&mut self, writer: &mut Writer, values: &mut Vec<Value>, places: &[usize]) {
        for &at in places {
            let flag = writer.define(Type::Bool, Op::Bound);
            self.flags.insert(values[at], flag);
            values.push(flag);
        }
    }
}
