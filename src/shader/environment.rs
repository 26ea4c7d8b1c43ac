//! What a shader asks of the stage that runs it, and what it gives back.

use super::{BuiltIn, ImageOp, Interface, PrimitiveEnvironment, Semantic};
use crate::ir::{Bool, F32, Memory, Sharing, U32, Word};

/// One element of a resource.
#[derive(Clone, Copy)]
pub struct Binding<'f> {
    /// The place in [`Interface::resources`](super::Interface::resources).
    pub resource: usize,
    /// The same in all lanes, and below the resource's count.
    pub element: U32<'f>,
}

/// Where GLSL's `interpolateAt` functions want an input.
#[derive(Clone, Copy)]
pub enum Place<'f> {
    Centroid,
    /// Any number.
    Sample(U32<'f>),
    /// Pixels from the centre.
    Offset([F32<'f>; 2]),
}

/// The stage around a shader. Methods are called at each use, under any control flow and inside subroutines, so they
/// must not keep a value from one call for the next; the optimiser shares what is computed twice.
///
/// A 32-bit word may be given as a float or an integer, whatever its type in the shader.
pub trait Environment<'f> {
    /// The input at this place in [`Interface::inputs`](super::Interface::inputs).
    fn input(&mut self, index: usize) -> Word<'f>;

    /// A fragment's input, interpolated elsewhere.
    fn input_at(&mut self, index: usize, place: Place<'f>) -> Word<'f>;

    /// One component of a built-in that the interface lists as read.
    fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Word<'f>;

    /// Of a tessellation, geometry, task or mesh shader.
    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f>;

    /// A buffer or the push constants, without a limit, and its size in bytes.
    fn buffer(&mut self, binding: Binding<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>);

    /// The workgroup's memory, zeroed before the workgroup starts, and with 16 bytes to spare at its end.
    fn workgroup_memory(&mut self) -> Memory<'f>;

    /// The active lanes that only complete a quad. Their writes are masked here, not by the stage.
    fn helpers(&mut self) -> Bool<'f>;

    /// Whether the result of some sample depends on its level of detail.
    fn uses_levels_of_detail(&self) -> bool;

    /// Gives as many words as the operation has results, and anything in the rest.
    fn image(&mut self, op: &ImageOp<'f>) -> [Word<'f>; 4];
}

/// What an invocation leaves. Floats are `F32` words and integers `I32` words.
pub struct Outputs<'f> {
    /// One for each of [`Interface::outputs`](super::Interface::outputs).
    pub values: Vec<Word<'f>>,
    /// The components of each built-in that the interface lists as written.
    pub built_ins: Vec<(BuiltIn, Vec<Word<'f>>)>,
    /// The lanes that were not discarded.
    pub kept: Bool<'f>,
}

impl<'f> Outputs<'f> {
    /// One word, if the shader with this interface has it.
    pub fn get(&self, interface: &Interface, semantic: Semantic) -> Option<Word<'f>> {
        match semantic {
            Semantic::BuiltIn(built_in, component) => self.built_in(built_in)?.get(component as usize).copied(),
            Semantic::Location { .. } => {
                interface.outputs.iter().position(|output| output.semantic() == semantic).map(|at| self.values[at])
            }
        }
    }

    pub fn built_in(&self, built_in: BuiltIn) -> Option<&[Word<'f>]> {
        self.built_ins.iter().find(|(written, _)| *written == built_in).map(|(_, words)| &words[..])
    }
}
