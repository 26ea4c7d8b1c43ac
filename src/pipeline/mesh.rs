//! The task and mesh stages. Each call runs one workgroup.
//!
//! A mesh shader's outputs lie in *rows*: one for each word, with an element for each vertex or primitive. Neighbouring
//! invocations mostly write neighbouring elements, which is then one vector store. After the shader, the rows of the
//! vertices are projected and stored as any last shader's are. Those of the primitives are left for the caller.

use super::args::read;
use super::constants::DrawConstants;
use super::resources::{Inputs, Slot, Variant};
use super::varyings::{VaryingSource, Varyings};
use super::vertex_format::{LinkedFormat, VertexFormat, VertexLayout};
use super::workgroup::{self, Invocations};
use super::{MAX_LANES, ShaderStage};
use crate::ir::{Builder, Memory, Routine, Sharing, U32, Word};
use crate::shader::{self, BuiltIn, PrimitiveEnvironment, PrimitiveKind, Semantic, Shader};

#[repr(C)]
pub struct TaskArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    pub draw_index: u32,
    /// This one's place, and how many there are along each axis.
    pub workgroup: [u32; 3],
    pub workgroups: [u32; 3],
    /// It has [`Interface::payload_bytes`](shader::Interface::payload_bytes), and 16 to spare. Only a task writes it.
    pub payload: *mut u32,
    /// Zeros, which become the workgroups that a task launches, or a mesh's numbers of vertices and primitives. They
    /// may be any numbers at all.
    pub counts: *mut [u32; 3],
}

#[repr(C)]
pub struct MeshArgs {
    pub workgroup: TaskArgs,
    /// It has room for [`Rows::length`] vertices, in whole vectors.
    pub vertices: *mut u32,
    /// It has [`Rows::words`], with any contents.
    pub primitives: *mut u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskStage;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MeshStage {
    pub vertices: Rows,
    pub primitives: Rows,
    pub output: VertexFormat,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    pub format: LinkedFormat,
    /// The most vertices or primitives.
    pub length: u32,
}

impl Rows {
    fn stride(&self) -> u32 {
        self.length.max(1).next_multiple_of(MAX_LANES)
    }

    /// With the few that a load may read past the end.
    pub fn words(&self) -> u32 {
        self.format.0.len() as u32 * self.stride() + 4
    }

    /// The word at which a row starts, if there is one.
    fn start(&self, semantic: Semantic) -> Option<u32> {
        self.format.find(semantic).map(|row| row * self.stride())
    }

    fn clear(&self, memory: Memory) {
        workgroup::clear(memory, 4 * self.format.0.len() as u32 * self.stride());
    }

    /// An element past the end is out of its limit.
    fn row<'f>(&self, memory: Memory<'f>, semantic: Semantic) -> Option<Memory<'f>> {
        self.start(semantic).map(|start| memory.at(4 * start).limited(4 * self.length))
    }
}

/// Where the rows of a mesh's primitives start that the rasterizer needs. One that the shader lacks is zeros.
pub struct PrimitiveRows {
    pub corners: [Option<usize>; 3],
    pub culled: Option<usize>,
    /// Each with the word of the provoking vertex that it goes to.
    pub values: Vec<(usize, usize)>,
}

impl PrimitiveRows {
    pub fn new(rows: &Rows, kind: PrimitiveKind, layout: VertexLayout, varyings: &Varyings) -> Self {
        let start = |semantic| rows.start(semantic).map(|start| start as usize);
        let indices = match kind {
            PrimitiveKind::Point => BuiltIn::PrimitivePointIndicesEXT,
            PrimitiveKind::Line => BuiltIn::PrimitiveLineIndicesEXT,
            PrimitiveKind::Triangle => BuiltIn::PrimitiveTriangleIndicesEXT,
        };
        let varyings = (VertexLayout::VARYINGS..).zip(&varyings.0).filter_map(|(word, varying)| match varying.source {
            VaryingSource::Output(semantic) => Some((semantic, word)),
            VaryingSource::LineSide(_) => None,
        });
        let extras = [(BuiltIn::Layer, layout.layer()), (BuiltIn::ViewportIndex, layout.viewport())];
        let extras = extras.into_iter().filter_map(|(name, word)| Some((Semantic::BuiltIn(name, 0), word?)));
        Self {
            corners: [0, 1, 2].map(|corner| start(Semantic::BuiltIn(indices, corner))),
            culled: start(Semantic::BuiltIn(BuiltIn::CullPrimitiveEXT, 0)),
            values: varyings.chain(extras).filter_map(|(semantic, word)| Some((start(semantic)?, word))).collect(),
        }
    }
}

struct Workgroup<'a, 'f> {
    args: Memory<'f>,
    invocations: Invocations<'f>,
    /// A task has none.
    outputs: &'a [(&'a Rows, Memory<'f>)],
}

impl<'f> Workgroup<'_, 'f> {
    /// With the offset of an element.
    fn row(&self, semantic: Semantic, element: Option<U32<'f>>) -> Option<(Memory<'f>, U32<'f>)> {
        let row = self.outputs.iter().find_map(|&(rows, memory)| rows.row(memory, semantic))?;
        Some((row, element.expect("a mesh shader's outputs are arrays") * 4))
    }
}

impl<'f> Inputs<'f> for Workgroup<'_, 'f> {
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        match built_in {
            BuiltIn::DrawIndex => read!(self.args, TaskArgs.draw_index).word(),
            BuiltIn::ViewIndex => read!(read!(self.args, TaskArgs.draw), DrawConstants.view_index).word(),
            _ => self.invocations.built_in(built_in, component),
        }
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self
    }
}

impl<'f> PrimitiveEnvironment<'f> for Workgroup<'_, 'f> {
    fn load_output(&self, semantic: Semantic, element: Option<U32<'f>>) -> Word<'f> {
        let zero = self.args.builder().constant(0u32);
        self.row(semantic, element).map_or(zero, |(row, offset)| row.load(offset)).word()
    }

    fn store_output(&self, semantic: Semantic, element: Option<U32<'f>>, bits: U32<'f>) {
        let (row, offset) = self.row(semantic, element).expect("there is a row for all that the shader stores");
        row.store(offset, bits);
    }

    fn set_counts(&self, counts: &[U32<'f>]) {
        read!(self.args, TaskArgs.counts).store_words(0, counts);
    }

    fn payload(&self, sharing: Sharing) -> Memory<'f> {
        read!(self.args, TaskArgs.payload).address().memory(sharing)
    }
}

/// The routine's arguments start with [`TaskArgs`].
fn run_workgroup<'f>(
    f: &'f Builder,
    shader: &Shader,
    variant: &Variant,
    outputs: &[(&Rows, Memory<'f>)],
) -> Result<(), shader::Error> {
    let args = f.args();
    let workgroups = read!(args, TaskArgs.workgroups);
    let workgroup = read!(args, TaskArgs.workgroup);
    // What the shader leaves out must not depend on what its thread did before.
    outputs.iter().for_each(|&(rows, memory)| rows.clear(memory));
    workgroup::run(f, shader, variant, |vector| {
        let invocations = Invocations::new(shader.interface(), workgroups, workgroup, vector);
        (Workgroup { args, invocations, outputs }, invocations.exists)
    })
}

impl ShaderStage for TaskStage {
    type Args = TaskArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = workgroup::builder("task", shader.interface(), lanes);
        run_workgroup(&builder, shader, variant, &[])?;
        Ok(builder.finish())
    }
}

impl ShaderStage for MeshStage {
    type Args = MeshArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = workgroup::builder("mesh", shader.interface(), lanes);
        let f = &builder;
        let rows = f.scratch(4 * self.vertices.words());
        let primitives = read!(f.args(), MeshArgs.primitives);
        run_workgroup(f, shader, variant, &[(&self.vertices, rows), (&self.primitives, primitives)])?;

        let count = read!(f.args(), TaskArgs.counts).load::<u32>(0).min(self.vertices.length);
        let vertices = read!(f.args(), MeshArgs.vertices).address().memory(Sharing::Spare);
        f.count(0, count, f.lanes(), |first| {
            let slot = first + f.lane();
            let output =
                |semantic| self.vertices.start(semantic).map(|at| rows.at(4 * at).load::<u32>(slot * 4).word());
            let words = self.output.encode_from(read!(f.args(), TaskArgs.draw), &output);
            vertices.store_words(slot * self.output.bytes(), &words);
        });
        Ok(builder.finish())
    }
}
