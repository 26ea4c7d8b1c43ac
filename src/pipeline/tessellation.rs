//! The two shaders around the tessellator.
//!
//! A control shader has a patch in each lane, and runs a patch's invocations one after the other, from barrier to
//! barrier. An evaluation shader has the vertices of one patch in its lanes, so all that it reads of the patch is uniform.

use super::ShaderStage;
use super::args::read;
use super::constants::DrawConstants;
use super::primitive_input::{InputPrimitives, PrimitiveList};
use super::resources::{Inputs, Slot, Surroundings, Variant};
use super::vertex::VertexOutput;
use super::vertex_format::{LinkedFormat, VertexFormat};
use crate::ir::{Builder, F32, Memory, Routine, U32, Word};
use crate::shader::{self, BuiltIn, Domain, Interface, PrimitiveEnvironment, Semantic, Shader};

/// How finely a patch is cut. It is what each patch starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TessellationLevels {
    pub outer: [f32; 4],
    pub inner: [f32; 2],
}

/// What a control shader leaves of a patch: the words for the whole of it, and then those of each control point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PatchFormat {
    whole: LinkedFormat,
    control_point: LinkedFormat,
    control_points: u32,
}

impl PatchFormat {
    pub fn new(control: &Interface, control_points: u32) -> Self {
        let outer = (0..4).map(|side| Semantic::BuiltIn(BuiltIn::TessLevelOuter, side));
        let inner = (0..2).map(|axis| Semantic::BuiltIn(BuiltIn::TessLevelInner, axis));
        let own = control.primitive.primitive_outputs.iter().filter(|it| matches!(it, Semantic::Location { .. }));
        Self {
            whole: LinkedFormat(outer.chain(inner).chain(own.copied()).collect()),
            control_point: LinkedFormat(control.primitive.vertex_outputs.clone()),
            control_points,
        }
    }

    pub fn words(&self) -> usize {
        self.whole.words() + self.control_points as usize * self.control_point.words()
    }

    /// Where a patch holds a word, if it does. A control point past the last is the last.
    fn offset<'f>(&self, f: &'f Builder, semantic: Semantic, vertex: Option<U32<'f>>) -> Option<U32<'f>> {
        let Some(vertex) = vertex else { return Some(f.constant(4 * self.whole.find(semantic)?)) };
        let start = vertex.min(self.control_points - 1) * self.control_point.bytes();
        Some(start + (self.whole.bytes() + 4 * self.control_point.find(semantic)?))
    }

    /// What the control shader does not write is zero.
    fn load<'f>(&self, patches: Memory<'f>, start: U32<'f>, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        let f = patches.builder();
        self.offset(f, semantic, vertex).map_or(f.constant(0u32), |offset| patches.load(start + offset)).word()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ControlStage {
    pub input: LinkedFormat,
    pub output: PatchFormat,
}

#[repr(C)]
pub struct ControlArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    pub input: *const PrimitiveList,
    /// Zeroed, with room for whole vectors of patches.
    pub patches: *mut u32,
}

struct ControlInvocations<'a, 'f> {
    format: &'a PatchFormat,
    input: InputPrimitives<'a, 'f>,
    patches: Memory<'f>,
    /// Where each lane's patch starts.
    start: U32<'f>,
    invocation: U32<'f>,
}

impl<'f> Inputs<'f> for ControlInvocations<'_, 'f> {
    fn built_in(&self, built_in: BuiltIn, _: u32) -> Word<'f> {
        let value = match built_in {
            BuiltIn::PrimitiveId => self.input.id(),
            BuiltIn::PatchVertices => self.input.size(),
            BuiltIn::InvocationId => self.invocation,
            BuiltIn::ViewIndex => read!(read!(self.start.builder().args(), ControlArgs.draw), DrawConstants.view_index),
            _ => unreachable!("a control shader that reads {built_in:?} is refused"),
        };
        value.word()
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self
    }
}

impl<'f> PrimitiveEnvironment<'f> for ControlInvocations<'_, 'f> {
    fn input(&self, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        self.input.load(semantic, vertex.expect("only an evaluation shader has inputs for a whole patch"))
    }

    fn load_output(&self, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        self.format.load(self.patches, self.start, semantic, vertex)
    }

    fn store_output(&self, semantic: Semantic, vertex: Option<U32<'f>>, bits: U32<'f>) {
        let offset = self.format.offset(bits.builder(), semantic, vertex).expect("the format has every output");
        self.patches.store(self.start + offset, bits);
    }
}

impl ShaderStage for ControlStage {
    type Args = ControlArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("tessellation_control", lanes);
        let f = &builder;
        let interface = shader.interface();
        let list = read!(f.args(), ControlArgs.input);
        let count = read!(list, PrimitiveList.count);
        f.count(0, count, lanes, |first| {
            f.heartbeat();
            let run = |invocation| {
                let index = first + f.lane();
                let invocations = ControlInvocations {
                    format: &self.output,
                    input: InputPrimitives::new(&self.input, list, index),
                    patches: read!(f.args(), ControlArgs.patches),
                    start: index * (4 * self.output.words() as u32),
                    invocation,
                };
                let mut environment = Surroundings::new(f, interface, variant, None, invocations);
                f.when(index.lt(count), || shader.lower(f, &mut environment).map(drop))
            };
            let invocations = self.output.control_points;
            if interface.barriers { f.interleave(invocations, run) } else { f.count(0, invocations, 1, run) }
        })?;
        Ok(builder.finish())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EvaluationStage {
    pub input: PatchFormat,
    pub domain: Domain,
    pub output: VertexFormat,
}

#[repr(C)]
pub struct EvaluationArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    pub patch: *const u32,
    pub patch_id: u32,
    pub count: u32,
    /// Each vertex's u and v. Both this and `vertices` have room for whole vectors.
    pub coordinates: *const [f32; 2],
    pub vertices: *mut u32,
}

struct EvaluationInvocations<'a, 'f> {
    stage: &'a EvaluationStage,
    u: F32<'f>,
    v: F32<'f>,
}

impl<'f> Inputs<'f> for EvaluationInvocations<'_, 'f> {
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        let f = self.u.builder();
        match built_in {
            BuiltIn::TessCoord => {
                let w = if self.stage.domain == Domain::Triangles { 1.0 - self.u - self.v } else { f.constant(0.0) };
                [self.u, self.v, w][component as usize].word()
            }
            BuiltIn::PrimitiveId => read!(f.args(), EvaluationArgs.patch_id).word(),
            BuiltIn::PatchVertices => f.constant(self.stage.input.control_points).word(),
            BuiltIn::ViewIndex => read!(read!(f.args(), EvaluationArgs.draw), DrawConstants.view_index).word(),
            _ => unreachable!("an evaluation shader that reads {built_in:?} is refused"),
        }
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self
    }
}

impl<'f> PrimitiveEnvironment<'f> for EvaluationInvocations<'_, 'f> {
    fn input(&self, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        let f = self.u.builder();
        self.stage.input.load(read!(f.args(), EvaluationArgs.patch), f.constant(0), semantic, vertex)
    }
}

impl ShaderStage for EvaluationStage {
    type Args = EvaluationArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("tessellation_evaluation", lanes);
        let f = &builder;
        let output = VertexOutput {
            format: &self.output,
            draw: read!(f.args(), EvaluationArgs.draw),
            vertices: read!(f.args(), EvaluationArgs.vertices),
            count: read!(f.args(), EvaluationArgs.count),
        };
        output.shade(shader, variant, |slot| {
            let coordinates = read!(f.args(), EvaluationArgs.coordinates).load_words(slot * 8, 2);
            EvaluationInvocations { stage: self, u: coordinates[0].cast(), v: coordinates[1].cast() }
        })?;
        Ok(builder.finish())
    }
}
