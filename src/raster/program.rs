//! Shaders that are checked and linked, but have no state yet.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::RenderPipeline;
use crate::Error;
use crate::pipeline::ShaderStage;
use crate::pipeline::plan::Interfaces;
use crate::pipeline::state::RenderState;
use crate::runtime::{Program, Runtime, ShaderSource};
use crate::shader::{Interface, Shader, Stage};

/// A program that has met this many states forgets their pipelines. Its shaders keep their code.
const MOST_PIPELINES: usize = 4096;

/// One shader of a render pipeline. Any number of programs may share it, and with it its code.
pub struct StageShader {
    pub(super) name: String,
    stage: Stage,
    shader: Arc<Shader>,
    /// Each is a [`Specialised`].
    specialised: Mutex<Vec<Box<dyn Any + Send>>>,
}

struct Specialised<S: ShaderStage> {
    stage: S,
    program: Arc<Program<S::Args>>,
}

impl StageShader {
    pub fn new(runtime: &Runtime, source: &ShaderSource, stage: Stage) -> Result<Arc<Self>, Error> {
        let shader = Arc::new(runtime.compiler.parse(source, stage)?);
        Ok(Arc::new(Self { name: source.name.into(), stage, shader, specialised: Mutex::default() }))
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn interface(&self) -> &Interface {
        self.shader.interface()
    }

    /// The shader within a stage. The first call for a stage starts compiling it.
    pub(super) fn within<S: ShaderStage>(&self, runtime: &Runtime, stage: &S) -> Arc<Program<S::Args>> {
        let mut all = self.specialised.lock();
        let mut of_this_type = all.iter().filter_map(|known| known.downcast_ref::<Specialised<S>>());
        if let Some(known) = of_this_type.find(|known| known.stage == *stage) {
            return known.program.clone();
        }
        let key = stage.clone();
        let lowering = move |shader: &Shader, variant: &_, lanes| key.routine(shader, variant, lanes);
        let program = Arc::new(Program::new(runtime, &self.name, self.stage, self.shader.clone(), lowering));
        program.compile_ahead(runtime);
        all.push(Box::new(Specialised { stage: stage.clone(), program: program.clone() }));
        program
    }
}

/// The shaders of a pipeline, with the pipeline that they make with each state that they have met.
pub struct RenderProgram {
    pub(super) task: Option<Arc<StageShader>>,
    /// The vertex shader or the mesh shader.
    pub(super) first: Arc<StageShader>,
    /// The control shader and the evaluation shader.
    pub(super) tessellation: Option<[Arc<StageShader>; 2]>,
    pub(super) geometry: Option<Arc<StageShader>>,
    pub(super) fragment: Option<Arc<StageShader>>,
    pipelines: Mutex<FxHashMap<RenderState, Arc<RenderPipeline>>>,
}

impl RenderProgram {
    pub fn new(shaders: impl IntoIterator<Item = Arc<StageShader>>) -> Result<Self, Error> {
        let shaders = Vec::from_iter(shaders);
        let of = |stage| shaders.iter().find(|shader| shader.stage == stage).cloned();
        let tessellation = match [Stage::TessellationControl, Stage::TessellationEvaluation].map(of) {
            [Some(control), Some(evaluation)] => Some([control, evaluation]),
            [None, None] => None,
            _ => return Err(Error::Compile("tessellation needs a control shader and an evaluation shader".into())),
        };
        let task = of(Stage::Task);
        let geometry = of(Stage::Geometry);
        let first = match (of(Stage::Vertex), of(Stage::Mesh)) {
            (Some(vertex), None) if task.is_none() => vertex,
            (None, Some(mesh)) if tessellation.is_none() && geometry.is_none() => mesh,
            (None, None) => return Err(Error::Compile("a vertex shader or a mesh shader is needed".into())),
            _ => return Err(Error::Compile("task and mesh shaders go with no other but a fragment shader".into())),
        };
        Ok(Self { task, first, tessellation, geometry, fragment: of(Stage::Fragment), pipelines: Mutex::default() })
    }

    pub fn interfaces(&self) -> Interfaces<'_> {
        Interfaces {
            first: self.first.interface(),
            has_meshes: self.first.stage == Stage::Mesh,
            tessellation: self.tessellation.as_ref().map(|both| both.each_ref().map(|shader| shader.interface())),
            geometry: self.geometry.as_deref().map(StageShader::interface),
            fragment: self.fragment.as_deref().map(StageShader::interface),
        }
    }

    /// Calls `make` only the first time that it meets a state.
    pub(super) fn pipeline(
        &self,
        state: &RenderState,
        make: impl FnOnce() -> Result<RenderPipeline, Error>,
    ) -> Result<Arc<RenderPipeline>, Error> {
        let mut pipelines = self.pipelines.lock();
        if let Some(known) = pipelines.get(state) {
            return Ok(known.clone());
        }
        if pipelines.len() == MOST_PIPELINES {
            pipelines.clear();
        }
        let pipeline = Arc::new(make()?);
        pipelines.insert(state.clone(), pipeline.clone());
        Ok(pipeline)
    }
}

impl fmt::Debug for RenderProgram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("RenderProgram").field(&self.first.name).finish()
    }
}
