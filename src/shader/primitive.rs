//! What tessellation, geometry and mesh shaders have that others do not: whole primitives as inputs and outputs.

use super::{BuiltIn, Outputs};
use crate::ir::{Memory, Sharing, U32, Word};

/// Which word of a vertex or a patch something is. It joins one stage's output to the next one's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Semantic {
    /// With its component.
    BuiltIn(BuiltIn, u32),
    Location {
        location: u32,
        component: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PrimitiveKind {
    Point,
    Line,
    Triangle,
}

impl PrimitiveKind {
    pub fn corners(self) -> usize {
        self as usize + 1
    }
}

/// What the tessellator cuts, and into what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// A mode is `None` where the shader does not declare it. Lists are in order, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrimitiveInterface {
    /// What it reads of each input vertex.
    pub vertex_inputs: Vec<Semantic>,
    /// What a control or mesh shader has for each vertex, and for the whole patch or each primitive.
    pub vertex_outputs: Vec<Semantic>,
    pub primitive_outputs: Vec<Semantic>,
    /// A patch's control points, or the most vertices that a geometry or mesh shader emits.
    pub output_vertices: Option<u32>,
    /// The most that a mesh shader emits.
    pub output_primitives: Option<u32>,
    pub domain: Option<Domain>,
    pub spacing: Option<Spacing>,
    pub clockwise: Option<bool>,
    pub point_mode: bool,
    pub invocations: Option<u32>,
    pub emits: Option<PrimitiveKind>,
    /// Those that it emits to.
    pub streams: Vec<u32>,
}

/// The part of an [`Environment`](super::Environment) that these stages have. Without a `vertex`, a word is the whole
/// patch's. In a mesh shader, `vertex` also counts primitives. A shader that would call a method of another stage is refused.
pub trait PrimitiveEnvironment<'f> {
    fn input(&self, _semantic: Semantic, _vertex: Option<U32<'f>>) -> Word<'f> {
        unreachable!("task and mesh shaders take no primitives")
    }

    fn load_output(&self, _semantic: Semantic, _vertex: Option<U32<'f>>) -> Word<'f> {
        unreachable!("only control and mesh shaders share their outputs")
    }

    fn store_output(&self, _semantic: Semantic, _vertex: Option<U32<'f>>, _bits: U32<'f>) {
        unreachable!("only control and mesh shaders share their outputs")
    }

    fn emit_vertex(&self, _stream: u32, _outputs: &Outputs<'f>) {
        unreachable!("only a geometry shader emits")
    }

    fn end_primitive(&self, _stream: u32) {
        unreachable!("only a geometry shader emits")
    }

    /// Takes the mesh workgroups along each axis that a task launches, or a mesh's numbers of vertices and primitives.
    fn set_counts(&self, _counts: &[U32<'f>]) {
        unreachable!("only task and mesh shaders set counts")
    }

    /// It starts as zeros, and has 16 bytes to spare at its end.
    fn payload(&self, _sharing: Sharing) -> Memory<'f> {
        unreachable!("only task and mesh shaders have a payload")
    }
}
