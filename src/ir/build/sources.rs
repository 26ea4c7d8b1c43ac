//! Traces values back to those that decide them.

use super::{State, Word};
use crate::ir::Value;

/// How many operations back it looks.
const DEPTH: u32 = 8;

impl<'f> Word<'f> {
    /// Values from which pure operations make all of `words` in every lane, apart from those that are fixed.
    pub fn sources(words: &[Word<'f>]) -> Vec<Word<'f>> {
        let mut sources = Vec::new();
        words.iter().for_each(|word| word.f.state.borrow().trace(word.id, DEPTH, &mut sources));
        sources.into_iter().map(|id| Word { id, ..words[0] }).collect()
    }
}

impl State {
    fn trace(&self, value: Value, depth: u32, sources: &mut Vec<Value>) {
        let op = &self.routine[value].op;
        // What is carried out of its block is zero in the lanes that were not there, whatever its operands are.
        if op.is_pure() && self.is_visible(value) && depth > 0 {
            op.operands().into_iter().for_each(|operand| self.trace(operand, depth - 1, sources));
        } else if !op.is_fixed() && !sources.contains(&value) {
            sources.push(value);
        }
    }
}
