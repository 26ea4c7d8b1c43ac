//! Pipelines: shaders with their fixed-function state.

use crate::runtime::ShaderSource;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Rasterizer;
use crate::Error;
use crate::pipeline::TileStage;
use crate::pipeline::pack::{Packing, TileArgs};
use crate::pipeline::plan::{Plan, Shading};
use crate::pipeline::state::RenderState;
use crate::pipeline::vertex::VertexArgs;
use crate::runtime::{Compiled, Program};
use crate::shader::{Shader, Stage};

pub struct RenderPipeline {
    pub(crate) state: RenderState,
    pub(crate) plan: Plan,
    pub(crate) vertex: Program<VertexArgs>,
    pub(crate) prepare: Compiled<TileArgs>,
    pub(crate) cover: Compiled<TileArgs>,
    pub(crate) fragment: Option<FragmentStages>,
}

pub(crate) struct FragmentStages {
    pub program: Program<TileArgs>,
    /// The most that any of the stages has.
    pub lanes: u32,
    pub for_quads: AroundShader,
    /// Compiled for the first draw that has enough triangles to gain from them.
    pub for_pixels: OnceLock<AroundShader>,
}

/// The fixed stages before and after a fragment shader.
pub(crate) struct AroundShader {
    pub interpolate: Compiled<TileArgs>,
    pub output: Compiled<TileArgs>,
}

impl Rasterizer {
    /// Checks the shaders, and starts compiling all that does not depend on what a draw binds.
    pub fn render_pipeline(
        &self,
        vertex: &ShaderSource,
        fragment: Option<&ShaderSource>,
        state: RenderState,
    ) -> Result<Arc<RenderPipeline>, Error> {
        let vertex_shader = self.runtime.compiler.parse(vertex, Stage::Vertex)?;
        let fragment_shader =
            fragment.map(|source| self.runtime.compiler.parse(source, Stage::Fragment)).transpose()?;
        let plan = Plan::new(&state, vertex_shader.interface(), fragment_shader.as_ref().map(Shader::interface));

        // The longest jobs start first.
        let fragment = fragment.zip(fragment_shader).zip(plan.shading.as_ref()).map(|((source, shader), shading)| {
            let stage = shading.fragment.clone();
            let program = Program::new(
                &self.runtime,
                source.name,
                Stage::Fragment,
                shader.into(),
                move |shader, variant, lanes| stage.routine(shader, variant, lanes),
            );
            program.compile_ahead(&self.runtime);
            FragmentStages {
                lanes: program.lanes.max(self.runtime.settings.vector_width.bits() / 32 * shading.output.registers()),
                program,
                for_quads: self.around_shader(shading, Packing::Quads),
                for_pixels: OnceLock::new(),
            }
        });
        let stage = plan.vertex.clone();
        let vertex = Program::new(
            &self.runtime,
            vertex.name,
            Stage::Vertex,
            vertex_shader.into(),
            move |shader, variant, lanes| stage.routine(shader, variant, lanes),
        );
        vertex.compile_ahead(&self.runtime);
        let cover = self.runtime.compiler.fixed(TileStage::Cover(plan.cover));
        let prepare = self.runtime.compiler.fixed(TileStage::Prepare { samples: plan.cover.samples });
        crate::raster::compile_ahead(self, &state);
        Ok(Arc::new(RenderPipeline { state, plan, vertex, prepare, cover, fragment }))
    }

    pub(crate) fn around_shader(&self, shading: &Shading, packing: Packing) -> AroundShader {
        AroundShader {
            interpolate: self.runtime.compiler.fixed(TileStage::Interpolate(shading.interpolate.clone(), packing)),
            output: self.runtime.compiler.fixed(TileStage::Output(shading.output.clone(), packing)),
        }
    }
}

impl fmt::Debug for RenderPipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("RenderPipeline").field(&self.vertex.name).field(&self.state).finish()
    }
}
