//! The primitives that a tessellation control or geometry shader takes, one in each lane.

use super::args::read;
use super::setup::VertexSlot;
use super::vertex_format::LinkedFormat;
use crate::ir::{Memory, U32, Word};
use crate::shader::Semantic;

#[repr(C)]
pub struct PrimitiveList {
    /// In the stage's [`LinkedFormat`].
    pub vertices: *const u32,
    /// For each primitive, the slots of its `size` vertices.
    pub slots: *const VertexSlot,
    pub ids: *const u32,
    /// Neither is zero.
    pub count: u32,
    pub size: u32,
}

/// A vector of primitives.
#[derive(Clone, Copy)]
pub struct InputPrimitives<'a, 'f> {
    format: &'a LinkedFormat,
    list: Memory<'f>,
    index: U32<'f>,
}

impl<'a, 'f> InputPrimitives<'a, 'f> {
    /// A lane past the end of the [`PrimitiveList`] gets its last primitive.
    pub fn new(format: &'a LinkedFormat, list: Memory<'f>, index: U32<'f>) -> Self {
        Self { format, list, index: index.min(read!(list, PrimitiveList.count) - 1) }
    }

    pub fn id(self) -> U32<'f> {
        read!(self.list, PrimitiveList.ids).load(self.index * 4)
    }

    pub fn size(self) -> U32<'f> {
        read!(self.list, PrimitiveList.size)
    }

    /// A vertex past the primitive's last is its last.
    pub fn load(self, semantic: Semantic, vertex: U32<'f>) -> Word<'f> {
        let word = self.format.find(semantic).expect("the format has all that the shader reads");
        let corner = self.index * self.size() + vertex.min(self.size() - 1);
        let slot: U32 = read!(self.list, PrimitiveList.slots).load(corner * 4);
        // Words are loaded in fours, which neighbours share.
        let four = read!(self.list, PrimitiveList.vertices).at(word / 4 * 16);
        four.load_words(slot * self.format.bytes(), 4)[word as usize % 4].word()
    }
}
