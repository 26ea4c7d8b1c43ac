//! What task and mesh shaders add to compute shaders: a payload, and the counts of what they make.

use super::Lowering;
use super::access::{Pointer, Target};
use super::buffer::{BufferPlace, Region};
use crate::ir::Sharing;
use crate::shader::Stage;
use crate::shader::error::{Result, invalid};
use crate::shader::spirv::{Instruction, Layout, Type};

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn payload_pointer(&self, ty: &'a Type) -> Pointer<'a, 'f> {
        let sharing = if self.program.stage == Stage::Task { Sharing::Owned } else { Sharing::Constant };
        let offset = Some(self.f.constant(0));
        Pointer {
            ty,
            target: Target::Buffer(BufferPlace { region: Region::Payload, sharing, offset, layout: Layout::Natural }),
        }
    }

    pub fn launch_meshes(&mut self, instruction: &Instruction) -> Result<()> {
        self.set_counts(instruction, Stage::Task, 3)?;
        self.f.exit(self.stop.expect("all code is inside `until_stopped`"));
        Ok(())
    }

    pub fn set_mesh_outputs(&mut self, instruction: &Instruction) -> Result<()> {
        self.set_counts(instruction, Stage::Mesh, 2)
    }

    /// The first invocation's operands count for its workgroup.
    fn set_counts(&mut self, instruction: &Instruction, stage: Stage, operands: usize) -> Result<()> {
        if self.program.stage != stage {
            return Err(invalid(format!("only a {stage:?} shader has Op{:?}", instruction.op)));
        }
        let counts = (0..operands).map(|at| self.scalar(instruction.arg(at)?)).collect::<Result<Vec<_>>>()?;
        self.in_first_invocation(|this| {
            this.environment.primitive().set_counts(&counts);
            Ok(())
        })
    }
}
