//! Pipelines: shaders with their fixed-function state.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Compiled, Device, Error, Program};
use crate::pipeline::pack::Packing;
use crate::pipeline::plan::{Plan, Shading};
use crate::pipeline::state::RenderState;
use crate::pipeline::{Fixed, compute};
use crate::shader::{Shader, Stage};

/// One entry point of a SPIR-V module.
#[derive(Clone, Debug)]
pub struct ShaderSource<'a> {
    /// What messages call the shader.
    pub name: &'a str,
    pub spirv: Cow<'a, [u32]>,
    pub entry: &'a str,
    /// The ids and bits of specialisation constants.
    pub constants: Vec<(u32, u64)>,
}

pub struct RenderPipeline {
    pub(crate) state: RenderState,
    pub(crate) plan: Plan,
    pub(crate) vertex: Program,
    pub(crate) prepare: Compiled,
    pub(crate) cover: Compiled,
    pub(crate) fragment: Option<FragmentStages>,
}

pub(crate) struct FragmentStages {
    pub program: Program,
    /// The most that any of the stages has.
    pub lanes: u32,
    pub for_quads: AroundShader,
    /// Compiled for the first draw that has enough triangles to gain from them.
    pub for_pixels: OnceLock<AroundShader>,
}

/// The fixed stages before and after a fragment shader.
pub(crate) struct AroundShader {
    pub interpolate: Compiled,
    pub output: Compiled,
}

pub struct ComputePipeline {
    pub(crate) program: Program,
}

impl Device {
    /// Checks the shaders, and starts compiling all that does not depend on what a draw binds.
    pub fn render_pipeline(
        &self,
        vertex: &ShaderSource,
        fragment: Option<&ShaderSource>,
        state: RenderState,
    ) -> Result<Arc<RenderPipeline>, Error> {
        let vertex_shader = self.compiler.parse(vertex, Stage::Vertex)?;
        let fragment_shader = fragment.map(|source| self.compiler.parse(source, Stage::Fragment)).transpose()?;
        let plan = Plan::new(&state, vertex_shader.interface(), fragment_shader.as_ref().map(Shader::interface));

        // The longest jobs start first.
        let fragment = fragment.zip(fragment_shader).zip(plan.shading.as_ref()).map(|((source, shader), shading)| {
            let stage = shading.fragment.clone();
            let program = Program::new(self, source, Stage::Fragment, shader, move |shader, variant, lanes| {
                stage.routine(shader, variant, lanes)
            });
            program.compile_ahead(self);
            FragmentStages {
                lanes: program.lanes.max(self.settings.vector_width.bits() / 32 * shading.output.registers()),
                program,
                for_quads: self.around_shader(shading, Packing::Quads),
                for_pixels: OnceLock::new(),
            }
        });
        let stage = plan.vertex.clone();
        let vertex = Program::new(self, vertex, Stage::Vertex, vertex_shader, move |shader, variant, lanes| {
            stage.routine(shader, variant, lanes)
        });
        vertex.compile_ahead(self);
        let cover = self.compiler.fixed(Fixed::Cover(plan.cover));
        let prepare = self.compiler.fixed(Fixed::Prepare { samples: plan.cover.samples });
        crate::raster::compile_ahead(self, &state);
        Ok(Arc::new(RenderPipeline { state, plan, vertex, prepare, cover, fragment }))
    }

    pub(crate) fn around_shader(&self, shading: &Shading, packing: Packing) -> AroundShader {
        AroundShader {
            interpolate: self.compiler.fixed(Fixed::Interpolate(shading.interpolate.clone(), packing)),
            output: self.compiler.fixed(Fixed::Output(shading.output.clone(), packing)),
        }
    }

    /// Checks the shader. It is compiled from [`ComputePipeline::compile_ahead`] on, or when it is first submitted:
    /// wgpu gives every Vulkan device two pipelines that most programs never use.
    pub fn compute_pipeline(&self, source: &ShaderSource) -> Result<Arc<ComputePipeline>, Error> {
        let shader = self.compiler.parse(source, Stage::Compute)?;
        Ok(Arc::new(ComputePipeline { program: Program::new(self, source, Stage::Compute, shader, compute::routine) }))
    }
}

impl ComputePipeline {
    pub fn compile_ahead(&self, device: &Device) {
        self.program.compile_ahead(device);
    }
}

impl fmt::Debug for RenderPipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("RenderPipeline").field(&self.vertex.name).field(&self.state).finish()
    }
}

impl fmt::Debug for ComputePipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ComputePipeline").field(&self.program.name).finish()
    }
}
