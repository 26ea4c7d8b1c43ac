//! Tests the uniform half of an exit's condition by itself, as in `for (i = 0; i < 40 && t < far; i++)`.
//!
//! That is a scalar branch, where the whole would be broadcast and merged into each register's mask on every turn.

use crate::ir::writer::Writer;
use crate::ir::{Analysis, Binary, Def, Op, Routine, Stmt, Type, Unary, Value};

pub fn split_uniform_halves(routine: &mut Routine) {
    let analysis = Analysis::new(routine);
    let (defs, bodies) = routine.bodies_mut();
    bodies.for_each(|body| statements(&analysis, defs, body, false));
}

fn statements(analysis: &Analysis, defs: &mut Vec<Def>, stmts: &mut Vec<Stmt>, is_loop_body: bool) {
    for mut stmt in std::mem::take(stmts) {
        if let Stmt::If { condition, body } = &mut stmt
            && is_loop_body
            && matches!(body[..], [Stmt::Exit { .. }])
            && let Some((is_negated, [uniform, varying])) = halves(analysis, defs, *condition)
        {
            let mut writer = Writer { defs, stmts };
            let mut alternative =
                |half| if is_negated { writer.define(Type::Bool, Op::Unary(Unary::Not, half)) } else { half };
            let first = alternative(uniform);
            *condition = alternative(varying);
            stmts.push(Stmt::If { condition: first, body: body.clone() });
        }
        let is_in_loop = is_loop_body || matches!(stmt, Stmt::Loop { .. });
        stmt.body_mut().into_iter().for_each(|body| statements(analysis, defs, body, is_in_loop));
        stmts.push(stmt);
    }
}

/// The uniform and the varying operand of `a || b`, or of `!(a && b)`, where each has to be negated.
fn halves(analysis: &Analysis, defs: &[Def], condition: Value) -> Option<(bool, [Value; 2])> {
    let (is_negated, a, b) = match defs[condition.index()].op {
        Op::Binary(Binary::Or, a, b) => (false, a, b),
        Op::Unary(Unary::Not, both) => match defs[both.index()].op {
            Op::Binary(Binary::And, a, b) => (true, a, b),
            _ => return None,
        },
        _ => return None,
    };
    let ordered = [[a, b], [b, a]]
        .into_iter()
        .find(|&[first, second]| analysis.is_uniform(first) && !analysis.is_uniform(second));
    Some((is_negated, ordered?))
}
