//! Rewrites optimised routines so that they measure themselves, for an [`Observer`](crate::observer::Observer).

mod activity;
mod origin;

use super::{Def, Op, Routine, Stmt, Type, Value};

/// Appends statements to a list, in SSA form.
struct Writer<'w> {
    defs: &'w mut Vec<Def>,
    stmts: &'w mut Vec<Stmt>,
}

impl Writer<'_> {
    fn define(&mut self, ty: Type, op: Op) -> Value {
        let value = Value(self.defs.len() as u32);
        if !op.is_fixed() && op != Op::Bound {
            self.stmts.push(Stmt::Def(value));
        }
        self.defs.push(Def { ty, op, line: 0 });
        value
    }

    fn constant(&mut self, bits: u32) -> Value {
        self.define(Type::I32, Op::Const(bits.into()))
    }
}

impl Routine {
    fn bodies_mut(&mut self) -> (&mut Vec<Def>, impl Iterator<Item = &mut Vec<Stmt>>) {
        (&mut self.defs, self.subroutines.iter_mut().map(|subroutine| &mut subroutine.body).chain([&mut self.body]))
    }
}
