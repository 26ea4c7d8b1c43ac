//! Numbers the source lines that a module's instructions name.

use std::sync::Arc;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::spirv::Module;
use crate::ir::SourceLine;

#[derive(Debug, Default)]
pub struct Lines {
    pub all: Arc<[SourceLine]>,
    /// Unlike the latest `OpLine`, an instruction's own number is right after a call or a jump too.
    pub of_instruction: Vec<u32>,
}

impl Lines {
    pub fn new(module: &Module) -> Self {
        let mut files = FxHashMap::default();
        let mut numbers = FxHashMap::default();
        let mut all = Vec::new();
        let mut current = 0;
        let mut of_instruction = Vec::with_capacity(module.instructions.len());
        for instruction in &module.instructions {
            match (instruction.op, &instruction.args[..]) {
                (Op::String, _) => _ = files.insert(instruction.id, instruction.string(0)),
                (Op::Line, &[file, line, ..]) if line > 0 => {
                    current = *numbers.entry((file, line)).or_insert_with(|| {
                        all.push(SourceLine { file: files.get(&file).cloned().unwrap_or_default(), line });
                        all.len() as u32
                    });
                }
                (Op::Line | Op::NoLine, _) => current = 0,
                _ => {}
            }
            of_instruction.push(current);
        }
        Self { all: all.into(), of_instruction }
    }
}
