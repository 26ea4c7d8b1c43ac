//! The decorations that matter, gathered for one id or one member of a struct.

use super::Instruction;
use crate::shader::error::Result;
use rspirv::spirv::{BuiltIn, Decoration};

#[derive(Clone, Copy, Debug, Default)]
pub struct Decorations {
    pub spec_id: Option<u32>,
    pub built_in: Option<BuiltIn>,
    pub location: Option<u32>,
    pub component: u32,
    pub index: u32,
    pub set: u32,
    pub binding: u32,
    pub offset: Option<u32>,
    pub array_stride: u32,
    pub matrix_stride: u32,
    pub xfb_buffer: Option<u32>,
    pub xfb_stride: Option<u32>,
    pub row_major: bool,
    pub buffer_block: bool,
    pub flat: bool,
    pub no_perspective: bool,
    pub centroid: bool,
    pub sample: bool,
    pub invariant: bool,
    pub non_writable: bool,
    pub volatile: bool,
    pub no_contraction: bool,
}

impl Decorations {
    /// Adds the decoration whose name is operand `at`.
    pub fn add(&mut self, instruction: &Instruction, at: usize) -> Result<()> {
        let number = || instruction.arg(at + 1);
        match Decoration::from_u32(instruction.arg(at)?) {
            Some(Decoration::SpecId) => self.spec_id = Some(number()?),
            Some(Decoration::BuiltIn) => self.built_in = Some(instruction.choice(at + 1, BuiltIn::from_u32)?),
            Some(Decoration::Location) => self.location = Some(number()?),
            Some(Decoration::Component) => self.component = number()?,
            Some(Decoration::Index) => self.index = number()?,
            Some(Decoration::DescriptorSet) => self.set = number()?,
            Some(Decoration::Binding) => self.binding = number()?,
            Some(Decoration::Offset) => self.offset = Some(number()?),
            Some(Decoration::ArrayStride) => self.array_stride = number()?,
            Some(Decoration::MatrixStride) => self.matrix_stride = number()?,
            Some(Decoration::XfbBuffer) => self.xfb_buffer = Some(number()?),
            Some(Decoration::XfbStride) => self.xfb_stride = Some(number()?),
            Some(Decoration::RowMajor) => self.row_major = true,
            Some(Decoration::BufferBlock) => self.buffer_block = true,
            Some(Decoration::Flat) => self.flat = true,
            Some(Decoration::NoPerspective) => self.no_perspective = true,
            Some(Decoration::Centroid) => self.centroid = true,
            Some(Decoration::Sample) => self.sample = true,
            Some(Decoration::Invariant) => self.invariant = true,
            Some(Decoration::NonWritable) => self.non_writable = true,
            Some(Decoration::Volatile | Decoration::Coherent) => self.volatile = true,
            Some(Decoration::NoContraction) => self.no_contraction = true,
            _ => {}
        }
        Ok(())
    }
}
