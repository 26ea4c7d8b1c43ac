//! Joins the halves of 64-bit values again. Zink carries each through branches and loops as two words, and taking a
//! vector of them apart costs more than most arithmetic on it.

use super::companions::Companions;
use crate::ir::writer::Writer;
use crate::ir::{Binary, Def, Op, Routine, Stmt, Type, Unary, Value};
use rustc_hash::FxHashMap;

/// The low word and the high one.
type Halves = [Value; 2];

/// A whole value is carried beside its halves, which are then mostly dead.
pub fn join(routine: &mut Routine) {
    let mut packs = Vec::new();
    routine.walk(|stmt| {
        if let Stmt::Def(value) = *stmt {
            packs.extend(packed(&routine.defs, value).map(|halves| (value, halves)));
        }
    });
    if packs.is_empty() {
        return;
    }
    let mut wholes = choose(routine, Vec::from_iter(packs.iter().map(|&(_, halves)| halves)));
    let (defs, bodies) = routine.bodies_mut();
    bodies.for_each(|body| wholes.carry_through(defs, body));
    let replace = |(pack, halves)| Some((pack, whole_of(&wholes, halves)?));
    routine.rename_everywhere(&packs.into_iter().filter_map(replace).collect());
}

/// For a low half, the high one and the whole.
type Wholes = FxHashMap<Value, (Value, Value)>;

fn whole_of(wholes: &Wholes, [low, high]: Halves) -> Option<Value> {
    wholes.get(&low).and_then(|&(partner, whole)| (partner == high).then_some(whole))
}

fn operand_of(defs: &[Def], op: Unary, value: Value) -> Option<Value> {
    if let Op::Unary(found, operand) = defs[value.index()].op { (found == op).then_some(operand) } else { None }
}

fn shifted_by_a_word(defs: &[Def], shift: Binary, value: Value) -> Option<Value> {
    let Op::Binary(op, operand, count) = defs[value.index()].op else { return None };
    (op == shift && defs[count.index()].constant() == Some(32)).then_some(operand)
}

fn packed(defs: &[Def], value: Value) -> Option<Halves> {
    let Op::Binary(Binary::Or, a, b) = defs[value.index()].op else { return None };
    [[a, b], [b, a]].into_iter().find_map(|[low, high]| {
        let high = shifted_by_a_word(defs, Binary::Shl, high)?;
        Some([operand_of(defs, Unary::ZeroExtend, low)?, operand_of(defs, Unary::ZeroExtend, high)?])
    })
}

fn unpacked_from(defs: &[Def], [low, high]: Halves) -> Option<Value> {
    let whole = operand_of(defs, Unary::Narrow, low)?;
    (shifted_by_a_word(defs, Binary::Shr, operand_of(defs, Unary::Narrow, high)?)? == whole).then_some(whole)
}

/// Makes a whole for the `wanted` halves that one block or loop sets, and for those that they come from.
fn choose(routine: &mut Routine, mut wanted: Vec<Halves>) -> Wholes {
    // A statement is named by the first value that it sets.
    let mut setters = FxHashMap::default();
    routine.walk(|stmt| {
        if let Stmt::Block { results: values, .. } | Stmt::Loop { params: values, .. } = stmt {
            setters.extend(values.iter().map(|&value| (value, values[0])));
        }
    });
    let incoming = routine.incoming_values();
    let mut wholes = Wholes::default();
    while let Some([low, high]) = wanted.pop() {
        if setters.get(&low).is_some_and(|setter| setters.get(&high) == Some(setter)) && !wholes.contains_key(&low) {
            let whole = Writer { defs: &mut routine.defs, stmts: &mut Vec::new() }.define(Type::I64, Op::Bound);
            wholes.insert(low, (high, whole));
            wanted.extend(incoming[&low].iter().zip(&incoming[&high]).map(|(&low, &high)| [low, high]));
        }
    }
    wholes
}

impl Companions for Wholes {
    /// Of the low half and the high one.
    type Place = [usize; 2];

    fn bind(&mut self, _: &mut Vec<Def>, values: &mut Vec<Value>) -> Vec<[usize; 2]> {
        let mut places = Vec::new();
        for low in 0..values.len() {
            let Some(&(high, whole)) = self.get(&values[low]) else { continue };
            places.push([low, values.iter().position(|&value| value == high).expect("one statement sets both")]);
            values.push(whole);
        }
        places
    }

    fn companion(&mut self, writer: &mut Writer, values: &[Value], place: [usize; 2]) -> Value {
        let halves = place.map(|at| values[at]);
        whole_of(self, halves).or(unpacked_from(writer.defs, halves)).unwrap_or_else(|| pack(writer, halves))
    }
}

fn pack(writer: &mut Writer, halves: Halves) -> Value {
    if let [Some(low), Some(high)] = halves.map(|half| writer.defs[half.index()].constant()) {
        return writer.define(Type::I64, Op::Const(high << 32 | low));
    }
    let [low, high] = halves.map(|half| writer.define(Type::I64, Op::Unary(Unary::ZeroExtend, half)));
    let count = writer.define(Type::I64, Op::Const(32));
    let high = writer.define(Type::I64, Op::Binary(Binary::Shl, high, count));
    writer.define(Type::I64, Op::Binary(Binary::Or, low, high))
}
