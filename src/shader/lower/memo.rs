//! Skips costly functions in a loop over the samples of a pixel, which are mostly the same, as in a custom resolve.

use super::Lowering;
use crate::ir::{Bool, Var, Word};
use crate::shader::error::Result;
use crate::shader::operations::Operand;
use crate::shader::program::Node;
use crate::shader::spirv::{Instruction, Kind};
use rspirv::spirv::{GlslStd450Op, ImageOperands, Op};

/// Each takes registers for the whole loop.
const MOST_MEMOS: usize = 8;

/// What an instruction was last given, and what it gave.
pub struct Memo<'f> {
    is_known: Var<'f, Bool<'f>>,
    operands: [Var<'f, Vec<Word<'f>>>; 2],
    result: Var<'f, Vec<Word<'f>>>,
}

fn reads_a_sample(instruction: &Instruction) -> bool {
    let mask = instruction.image_mask_position().and_then(|at| instruction.arg(at).ok());
    matches!(instruction.op, Op::ImageFetch | Op::ImageRead)
        && mask.is_some_and(|mask| mask & ImageOperands::SAMPLE.bits() != 0)
}

impl<'a, 'f> Lowering<'a, 'f> {
    /// Runs `record`, which records a loop with this body.
    pub fn with_memos(&mut self, body: &'a [Node], record: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut instructions = Vec::new();
        self.add_outside_loops(body, &mut instructions);
        let is_over_samples = instructions.iter().copied().any(reads_a_sample);
        instructions.retain(|instruction| is_over_samples && self.is_costly(instruction));
        instructions.truncate(MOST_MEMOS);
        for instruction in &instructions {
            let zeros = self.zeros(self.result_type(instruction)?)?;
            let [first, second, result] = [(); 3].map(|()| self.f.var(zeros.clone()));
            let is_known = self.f.var(self.f.constant(false));
            self.memos.insert(instruction.id, Memo { is_known, operands: [first, second], result });
        }
        record(self)?;
        instructions.iter().for_each(|instruction| _ = self.memos.remove(&instruction.id));
        Ok(())
    }

    fn add_outside_loops(&self, nodes: &'a [Node], found: &mut Vec<&'a Instruction>) {
        for node in nodes {
            match node {
                Node::Code(range) => found.extend(&self.program.module.instructions[range.clone()]),
                Node::Loop { .. } => {}
                _ => node.bodies().for_each(|body| self.add_outside_loops(body, found)),
            }
        }
    }

    fn is_costly(&self, instruction: &Instruction) -> bool {
        use GlslStd450Op::{Exp, Exp2, Log, Log2, Pow};
        let function = || self.program.module.built_in_function(instruction);
        instruction.op == Op::ExtInst
            && matches!(function(), Ok(Some(Pow | Exp | Exp2 | Log | Log2)))
            && self.result_type(instruction).is_ok_and(|ty| ty.kind == Kind::Float && ty.scalars <= 4)
    }

    /// What `compute` makes of the operands. If the instruction has a memo, it runs only when they have changed.
    pub fn remembered(
        &self,
        instruction: &Instruction,
        operands: &[Operand<'a, Word<'f>>],
        compute: impl FnOnce() -> Result<Vec<Word<'f>>>,
    ) -> Result<Vec<Word<'f>>> {
        let types = |words: &[Word]| words.iter().map(|word| word.ty()).collect::<Vec<_>>();
        let fits = |memo: &&Memo| {
            let shape = types(&memo.result.get());
            operands.len() <= memo.operands.len() && operands.iter().all(|operand| types(&operand.parts) == shape)
        };
        let Some(memo) = self.memos.get(&instruction.id).filter(fits) else { return compute() };

        let pairs = || operands.iter().zip(&memo.operands);
        let words = pairs().flat_map(|(operand, last)| operand.parts.iter().copied().zip(last.get()));
        let differs = |(word, last): (Word<'f>, Word<'f>)| word.bits().typed::<u32>().ne(last.bits().typed::<u32>());
        let variable = words.filter(|(word, _)| word.typed::<f32>().as_constant().is_none());
        let has_changed = variable.map(differs).fold(!memo.is_known.get(), |any, differs| any | differs);
        self.f.when(has_changed.any(), || {
            memo.result.set(compute()?);
            pairs().for_each(|(operand, last)| last.set(operand.parts.to_vec()));
            memo.is_known.set(self.f.constant(true));
            Ok(())
        })?;
        Ok(memo.result.get())
    }
}
