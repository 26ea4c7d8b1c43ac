//! Skips costly functions in a shader that reads a pixel's samples, as a custom resolve does. The samples are mostly the
//! same, and so are the pixels of a background.

use super::Lowering;
use crate::ir::{Sharing, Type, U32, Word};
use crate::shader::error::Result;
use crate::shader::operations::Operand;
use crate::shader::spirv::{Instruction, Kind, Module};
use rspirv::spirv::{GlslStd450Op, ImageOperands, Op};

/// Each costs a few loads and stores where it does not help.
const MOST_MEMOS: usize = 8;

/// How many instructions of a module may have a memo.
pub fn budget(module: &Module) -> usize {
    if module.instructions.iter().any(reads_a_sample) { MOST_MEMOS } else { 0 }
}

fn reads_a_sample(instruction: &Instruction) -> bool {
    let mask = instruction.image_mask_position().and_then(|at| instruction.arg(at).ok());
    matches!(instruction.op, Op::ImageFetch | Op::ImageRead)
        && mask.is_some_and(|mask| mask & ImageOperands::SAMPLE.bits() != 0)
}

/// The fewest words that decide the operands: a texel rather than each of its channels.
fn key<'f>(operands: &[Operand<'_, Word<'f>>]) -> Vec<U32<'f>> {
    let words = || operands.iter().flat_map(|operand| operand.parts.iter().copied());
    let own = Vec::from_iter(words().filter(|word| word.as_constant().is_none()));
    let sources = Word::sources(&own);
    let is_shorter = sources.len() < own.len() && sources.iter().all(|source| source.ty().bits() == 32);
    if is_shorter { sources } else { own }.into_iter().map(Word::typed).collect()
}

impl<'a, 'f> Lowering<'a, 'f> {
    fn is_costly(&self, instruction: &Instruction) -> bool {
        use GlslStd450Op::{Exp, Exp2, Log, Log2, Pow};
        let function = || self.program.module.built_in_function(instruction);
        instruction.op == Op::ExtInst
            && matches!(function(), Ok(Some(Pow | Exp | Exp2 | Log | Log2)))
            && self.result_type(instruction).is_ok_and(|ty| ty.kind == Kind::Float && ty.scalars <= 4)
    }

    /// What `compute` makes of the operands. If the instruction gets a memo, it runs only when they have changed.
    pub fn remembered(
        &self,
        instruction: &Instruction,
        operands: &[Operand<'a, Word<'f>>],
        compute: impl FnOnce() -> Result<Vec<Word<'f>>>,
    ) -> Result<Vec<Word<'f>>> {
        let takes_floats =
            || operands.iter().flat_map(|operand| operand.parts.iter()).all(|word| word.ty() == Type::F32);
        if self.memos_left.get() == 0 || !self.is_costly(instruction) || !takes_floats() {
            return compute();
        }
        let key = key(operands);
        if key.is_empty() {
            return compute();
        }
        self.memos_left.update(|left| left - 1);

        let f = self.f;
        let rows = |count: usize| {
            Vec::from_iter((0..count).map(|_| f.scratch(4 * f.lanes()).address().memory(Sharing::Spare)))
        };
        let (last_key, results) = (rows(key.len()), rows(self.result_type(instruction)?.scalars as usize));
        let (is_known, lanes) = (f.scratch_flag(), f.lane() * 4);
        let changes = key.iter().zip(&last_key).map(|(&word, last)| word ^ last.load::<u32>(lanes));
        let has_changed = changes.fold(f.constant(0u32), |all, bits| all | bits).ne(0).in_any_lane();
        f.when(has_changed | is_known.load::<u32>(0).eq(0), || {
            let words = key.iter().copied().chain(compute()?.into_iter().map(Word::typed));
            last_key.iter().chain(&results).zip(words).for_each(|(row, word)| row.store(lanes, word));
            is_known.store(0, f.constant(1u32));
            Ok(())
        })?;
        Ok(results.iter().map(|row| row.load::<f32>(lanes).computed().word()).collect())
    }
}
