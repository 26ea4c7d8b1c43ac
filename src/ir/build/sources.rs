//! Traces values back to those that decide them.

use super::Word;
use crate::ir::{Routine, Value};

/// How many operations back it looks.
const DEPTH: u32 = 8;

impl<'f> Word<'f> {
    /// Values from which pure operations make all of `words`, apart from those that are fixed for the routine's run.
    pub fn sources(words: &[Word<'f>]) -> Vec<Word<'f>> {
        let mut sources = Vec::new();
        words.iter().for_each(|word| trace(&word.f.state.borrow().routine, word.id, DEPTH, &mut sources));
        sources.into_iter().map(|id| Word { id, ..words[0] }).collect()
    }
}

fn trace(routine: &Routine, value: Value, depth: u32, sources: &mut Vec<Value>) {
    let op = &routine[value].op;
    if op.is_fixed() || (op.is_pure() && depth > 0) {
        op.operands().into_iter().for_each(|operand| trace(routine, operand, depth - 1, sources));
    } else if !sources.contains(&value) {
        sources.push(value);
    }
}
