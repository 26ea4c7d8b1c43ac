//! Writes the statements that keep a loop's results for each of its turns.

use crate::ir::{Access, Binary, Def, Label, Op, Routine, Sharing, Stmt, Type, Unary, Unit, Value};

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
        let mut sketch = Sketch::new(routine);
        let zero = sketch.number(0);
        sketch.store(zero, table.start, zero);
        before.append(&mut sketch.stmts);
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
        let label = Label(routine.label_count);
        routine.label_count += 1;
        let mut s = Sketch::new(routine);
        let (turn, zero) = (s.unplaced(Type::I32, Op::Bound), s.number(0));
        let next = s.with_number(Binary::Add, turn, 1);
        let next = s.with_number(Binary::UMin, next, TABLE_TURNS);
        let (row, known) = (s.with_number(Binary::Mul, turn, self.row_bytes), s.load(Type::I32, zero, self.start));
        let is_known = s.define(Type::Bool, Op::Binary(Binary::ULt, turn, known));
        head.append(&mut s.stmts);

        let places = || (8..).step_by(8).map(|at| self.start.saturating_add(at)).zip(results.iter().copied());
        let args = places().map(|(place, value)| s.load(s.routine[value].ty, row, place)).collect();
        s.stmts.push(Stmt::Exit { label, args });
        s.stmts = vec![Stmt::If { condition: is_known, body: std::mem::take(&mut s.stmts) }];
        s.stmts.extend(work);
        places().for_each(|(place, value)| s.store(row, place, value));
        s.store(zero, self.start, next);
        s.stmts.push(Stmt::Exit { label, args: results.to_vec() });

        let found: Vec<_> = results.iter().map(|&value| s.unplaced(s.routine[value].ty, Op::Bound)).collect();
        head.push(Stmt::Block { label, body: s.stmts, results: found.clone() });
        ([turn, zero, next], found)
    }
}

/// Adds statements to a routine that is in SSA form already.
struct Sketch<'r> {
    routine: &'r mut Routine,
    stmts: Vec<Stmt>,
}

impl<'r> Sketch<'r> {
    fn new(routine: &'r mut Routine) -> Self {
        Sketch { routine, stmts: Vec::new() }
    }

    fn unplaced(&mut self, ty: Type, op: Op) -> Value {
        self.routine.defs.push(Def { ty, op, line: 0 });
        Value(self.routine.defs.len() as u32 - 1)
    }

    fn define(&mut self, ty: Type, op: Op) -> Value {
        let value = self.unplaced(ty, op);
        self.stmts.push(Stmt::Def(value));
        value
    }

    fn number(&mut self, number: u32) -> Value {
        self.unplaced(Type::I32, Op::Const(number.into()))
    }

    fn with_number(&mut self, op: Binary, value: Value, number: u32) -> Value {
        let number = self.number(number);
        self.define(op.result(Type::I32), Op::Binary(op, value, number))
    }

    /// The scratch memory at `offset + place`.
    fn access(&mut self, ty: Type, offset: Value, place: u32) -> Access {
        let (scratch, place) =
            (self.unplaced(Type::I64, Op::Scratch), self.unplaced(Type::I64, Op::Const(place.into())));
        let base = self.define(Type::I64, Op::Binary(Binary::Add, scratch, place));
        let unit = if ty == Type::I64 { Unit::Long } else { Unit::Word };
        Access { base, offset, limit: None, unit, count: 1, sharing: Sharing::Spare, prefetches: false }
    }

    fn load(&mut self, ty: Type, offset: Value, place: u32) -> Value {
        let access = self.access(ty, offset, place);
        let bits = self.define(if ty == Type::I64 { ty } else { Type::I32 }, Op::Load(access));
        match ty {
            Type::Bool => self.with_number(Binary::Ne, bits, 0),
            Type::F32 => self.define(ty, Op::Unary(Unary::BitsToFloat, bits)),
            Type::I32 | Type::I64 => bits,
        }
    }

    fn store(&mut self, offset: Value, place: u32, value: Value) {
        let ty = self.routine[value].ty;
        let bits = match ty {
            Type::Bool => {
                let (one, zero) = (self.number(1), self.number(0));
                self.define(Type::I32, Op::Select(value, one, zero))
            }
            Type::F32 => self.define(Type::I32, Op::Unary(Unary::FloatToBits, value)),
            Type::I32 | Type::I64 => value,
        };
        let access = self.access(ty, offset, place);
        self.stmts.push(Stmt::Store { access, values: [bits].as_slice().into() });
    }
}
