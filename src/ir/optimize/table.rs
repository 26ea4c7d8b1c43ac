//! Writes the statements that keep a loop's results for each of its turns.

use crate::ir::writer::Writer;
use crate::ir::{Access, Binary, Locality, Op, Routine, Sharing, Stmt, Type, Unary, Unit, Value};

/// Later turns are computed each time.
const TABLE_TURNS: u32 = 256;

/// Scratch memory: how many turns are known, then a row for each turn, and a spare row.
pub struct Table {
    start: u32,
    row_bytes: u32,
}

impl Table {
    pub fn new(routine: &mut Routine, results: &[Value], before: &mut Vec<Stmt>) -> Table {
        let table = Table { start: routine.scratch_bytes, row_bytes: 8 * results.len() as u32 };
        let bytes = (8 + (TABLE_TURNS + 1) * table.row_bytes).next_multiple_of(64);
        routine.scratch_bytes = table.start.saturating_add(bytes);
        let w = &mut Writer { defs: &mut routine.defs, stmts: before };
        let zero = w.constant(0);
        store(w, zero, table.start, zero);
        table
    }

    /// Appends to `head` a block that reads this turn's row, or does the `work` and writes it. Gives the count of
    /// turns with its first and next values, and what replaces the `results`.
    pub fn look_up(
        &self,
        routine: &mut Routine,
        work: Vec<Stmt>,
        results: &[Value],
        head: &mut Vec<Stmt>,
    ) -> ([Value; 3], Vec<Value>) {
        let label = routine.new_label();
        let w = &mut Writer { defs: &mut routine.defs, stmts: head };
        let (turn, zero) = (w.define(Type::I32, Op::Bound), w.constant(0));
        let next = w.with_constant(Binary::Add, turn, 1);
        let next = w.with_constant(Binary::UMin, next, TABLE_TURNS);
        let (row, known) = (w.with_constant(Binary::Mul, turn, self.row_bytes), load(w, Type::I32, zero, self.start));
        let is_known = w.define(Type::Bool, Op::Binary(Binary::ULt, turn, known));

        let places = || (8..).step_by(8).map(|at| self.start.saturating_add(at)).zip(results.iter().copied());
        let read = w.nested(|w| {
            let args = places().map(|(place, value)| load(w, w.defs[value.index()].ty, row, place)).collect();
            w.stmts.push(Stmt::Exit { label, args });
        });
        let body = w.nested(|w| {
            w.stmts.push(Stmt::If { condition: is_known, body: read });
            w.stmts.extend(work);
            places().for_each(|(place, value)| store(w, row, place, value));
            store(w, zero, self.start, next);
            w.stmts.push(Stmt::Exit { label, args: results.to_vec() });
        });
        let found: Vec<_> = results.iter().map(|value| w.define(w.defs[value.index()].ty, Op::Bound)).collect();
        w.stmts.push(Stmt::Block { label, body, results: found.clone() });
        ([turn, zero, next], found)
    }
}

/// The scratch memory at `offset + place`.
fn access(w: &mut Writer, ty: Type, offset: Value, place: u32) -> Access {
    let (scratch, place) = (w.define(Type::I64, Op::Scratch), w.define(Type::I64, Op::Const(place.into())));
    let base = w.define(Type::I64, Op::Binary(Binary::Add, scratch, place));
    Access {
        base,
        offset,
        limit: None,
        unit: Unit::of(ty),
        count: 1,
        sharing: Sharing::Spare,
        locality: Locality::Usual,
    }
}

fn load(w: &mut Writer, ty: Type, offset: Value, place: u32) -> Value {
    let access = access(w, ty, offset, place);
    let bits = w.define(ty.integer(), Op::Load(access));
    match ty {
        Type::Bool => w.with_constant(Binary::Ne, bits, 0),
        Type::F32 | Type::F64 => w.define(ty, Op::Unary(Unary::BitsToFloat, bits)),
        Type::I32 | Type::I64 => bits,
    }
}

fn store(w: &mut Writer, offset: Value, place: u32, value: Value) {
    let ty = w.defs[value.index()].ty;
    let bits = match ty {
        Type::Bool => {
            let (one, zero) = (w.constant(1), w.constant(0));
            w.define(Type::I32, Op::Select(value, one, zero))
        }
        Type::F32 | Type::F64 => w.define(ty.integer(), Op::Unary(Unary::FloatToBits, value)),
        Type::I32 | Type::I64 => value,
    };
    let access = access(w, ty, offset, place);
    w.stmts.push(Stmt::Store { access, values: [bits].as_slice().into() });
}
