//! Adds statements to a routine that is in SSA form already.

use super::{Binary, Def, Label, Op, Routine, Stmt, Type, Value};

pub struct Writer<'w> {
    pub defs: &'w mut Vec<Def>,
    pub stmts: &'w mut Vec<Stmt>,
}

impl Writer<'_> {
    /// A value that has no block, or that a statement sets, is not appended.
    pub fn define(&mut self, ty: Type, op: Op) -> Value {
        let value = Value(self.defs.len() as u32);
        if !op.is_fixed() && op != Op::Bound {
            self.stmts.push(Stmt::Def(value));
        }
        self.defs.push(Def { ty, op, line: 0 });
        value
    }

    pub fn constant(&mut self, bits: u32) -> Value {
        self.define(Type::I32, Op::Const(bits.into()))
    }

    pub fn with_constant(&mut self, op: Binary, value: Value, bits: u32) -> Value {
        let constant = self.constant(bits);
        self.define(op.result(Type::I32), Op::Binary(op, value, constant))
    }

    /// The statements that `write` makes, for the body of another.
    pub fn nested(&mut self, write: impl FnOnce(&mut Writer)) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        write(&mut Writer { defs: self.defs, stmts: &mut stmts });
        stmts
    }
}

impl Routine {
    pub(super) fn bodies_mut(&mut self) -> (&mut Vec<Def>, impl Iterator<Item = &mut Vec<Stmt>>) {
        (&mut self.defs, self.subroutines.iter_mut().map(|subroutine| &mut subroutine.body).chain([&mut self.body]))
    }

    /// Makes the labels of inner blocks greater than those of outer ones again.
    pub(super) fn renumber_labels(&mut self) {
        let mut renumbered = vec![Label(0); self.label_count as usize];
        let mut labels = (0..).map(Label);
        for stmt in self.bodies_mut().1.flatten() {
            stmt.walk_mut(&mut |stmt| {
                if let Stmt::Block { label, .. } = stmt {
                    renumbered[label.index()] = labels.next().expect("the range has no end");
                }
                if let Stmt::Block { label, .. } | Stmt::Exit { label, .. } = stmt {
                    *label = renumbered[label.index()];
                }
            });
        }
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }
}
