//! Carries new values through blocks and loops, each as the companion of some that travel there already.

use crate::ir::writer::Writer;
use crate::ir::{Def, Label, Stmt, Value};
use rustc_hash::FxHashMap;

pub trait Companions: Sized {
    /// Where a list of values has those that one companion belongs to.
    type Place: Copy;

    /// Appends the companions of the values that a block or a loop sets, and gives their places.
    fn bind(&mut self, defs: &mut Vec<Def>, values: &mut Vec<Value>) -> Vec<Self::Place>;

    /// The companion of what is handed on at one place.
    fn companion(&mut self, writer: &mut Writer, values: &[Value], place: Self::Place) -> Value;

    /// Writes any statement that is no exit and has no body.
    fn rewrite(&mut self, writer: &mut Writer, stmt: Stmt) {
        writer.stmts.push(stmt);
    }

    /// Appends the companions of values that are handed on.
    fn pass(&mut self, writer: &mut Writer, values: &mut Vec<Value>, places: &[Self::Place]) {
        for &place in places {
            values.push(self.companion(writer, values, place));
        }
    }

    fn carry_through(&mut self, defs: &mut Vec<Def>, body: &mut Vec<Stmt>) {
        Walk { companions: self, blocks: FxHashMap::default() }.statements(defs, body);
    }
}

struct Walk<'c, C: Companions> {
    companions: &'c mut C,
    /// The places among each block's results.
    blocks: FxHashMap<Label, Vec<C::Place>>,
}

impl<C: Companions> Walk<'_, C> {
    fn statements(&mut self, defs: &mut Vec<Def>, stmts: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(stmts) {
            match &mut stmt {
                Stmt::Block { label, body, results } => {
                    self.blocks.insert(*label, self.companions.bind(defs, results));
                    self.statements(defs, body);
                }
                Stmt::Exit { label, args } => {
                    self.companions.pass(&mut Writer { defs, stmts }, args, &self.blocks[label])
                }
                Stmt::Loop { params, inits, body, nexts, .. } => {
                    let places = self.companions.bind(defs, params);
                    self.companions.pass(&mut Writer { defs, stmts }, inits, &places);
                    self.statements(defs, body);
                    self.companions.pass(&mut Writer { defs, stmts: body }, nexts, &places);
                }
                other => {
                    let Some(body) = other.body_mut() else {
                        self.companions.rewrite(&mut Writer { defs, stmts }, stmt);
                        continue;
                    };
                    self.statements(defs, body);
                }
            }
            stmts.push(stmt);
        }
    }
}
