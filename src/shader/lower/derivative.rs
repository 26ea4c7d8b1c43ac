//! Derivatives: differences between the lanes of a quad.

use super::Lowering;
use crate::ir::F32;
use crate::shader::Stage;
use crate::shader::error::{Result, invalid};
use crate::shader::spirv::Instruction;
use rspirv::spirv::Op;

impl<'f> Lowering<'_, 'f> {
    pub fn derivative(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        if self.program.stage != Stage::Fragment {
            return Err(invalid("only a fragment shader has derivatives"));
        }
        let [left, right, top, bottom] = match instruction.op {
            DPdxCoarse | DPdyCoarse | FwidthCoarse => [[0; 4], [1; 4], [0; 4], [2; 4]],
            _ => [[0, 0, 2, 2], [1, 1, 3, 3], [0, 1, 0, 1], [2, 3, 2, 3]],
        };
        let derivative = |x: F32<'f>| {
            let (along_x, along_y) = (x.quad(right) - x.quad(left), x.quad(bottom) - x.quad(top));
            match instruction.op {
                DPdx | DPdxFine | DPdxCoarse => along_x,
                DPdy | DPdyFine | DPdyCoarse => along_y,
                _ => along_x.abs() + along_y.abs(),
            }
        };
        self.define_by(instruction, instruction.ids(), |x| x.one(derivative))
    }
}
