//! A render pipeline: a program's plan for one state, and the code of each of its stages.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::RenderProgram;
use crate::Error;
use crate::pipeline::batch::BatchArgs;
use crate::pipeline::cover::{Cover, CoverArgs};
use crate::pipeline::edges::PrepareArgs;
use crate::pipeline::geometry::GeometryArgs;
use crate::pipeline::interpolate::Interpolate;
use crate::pipeline::list::{ListFormat, Packing};
use crate::pipeline::mesh::{MeshArgs, TaskArgs, TaskStage};
use crate::pipeline::output::Output;
use crate::pipeline::pack::{Hide, HideArgs, Pack, PackArgs};
use crate::pipeline::plan::Plan;
use crate::pipeline::setup::{CullArgs, CullTriangles, SetUpArgs, SetUpTriangles};
use crate::pipeline::shading::Shading;
use crate::pipeline::state::{RenderState, Topology};
use crate::pipeline::tessellation::{ControlArgs, EvaluationArgs};
use crate::pipeline::vertex::VertexArgs;
use crate::runtime::{Compiled, Program, Runtime};
use crate::shader::Interface;

pub struct RenderPipeline {
    pub(crate) state: RenderState,
    pub(super) plan: Plan,
    /// That of the plan's pattern, which every draw needs.
    pub(super) sample_reach: f32,
    name: String,
    pub(super) task: Option<Arc<Program<TaskArgs>>>,
    pub(super) mesh: Option<Arc<Program<MeshArgs>>>,
    pub(super) vertex: Option<Arc<Program<VertexArgs>>>,
    pub(super) control: Option<Arc<Program<ControlArgs>>>,
    pub(super) evaluation: Option<Arc<Program<EvaluationArgs>>>,
    pub(super) geometry: Option<Arc<Program<GeometryArgs>>>,
    pub(super) cull: Compiled<CullArgs>,
    pub(super) set_up: Compiled<SetUpArgs>,
    pub(super) prepare: Compiled<PrepareArgs>,
    cover: Compiled<CoverArgs>,
    /// Compiled for the first draw within an occlusion query.
    counting_cover: OnceLock<Compiled<CoverArgs>>,
    pub(super) fragment: Option<FragmentStages>,
    is_new: AtomicBool,
}

pub(super) struct FragmentStages {
    pub program: Arc<Program<BatchArgs>>,
    /// The most that any of the stages has.
    pub lanes: u32,
    pub format: ListFormat,
    pub hide: Compiled<HideArgs>,
    pub packings: Packings,
    /// Made for the first draw that has enough triangles to gain from them.
    solid: OnceLock<Option<Box<SolidStages>>>,
}

/// The stages of [`Shading::for_solid`].
pub(super) struct SolidStages {
    pub shading: Shading,
    pub cover: Compiled<CoverArgs>,
    pub packings: Packings,
    /// Whether a fragment has turned out not to be solid. They are then never used again.
    pub is_refuted: AtomicBool,
}

pub(super) struct Packings {
    pub for_quads: PackedStages,
    /// Compiled for the first draw that has enough triangles to gain from them.
    for_pixels: OnceLock<PackedStages>,
}

impl Packings {
    fn new(runtime: &Runtime, shading: &Shading) -> Self {
        Self { for_quads: PackedStages::new(runtime, shading, Packing::Quads), for_pixels: OnceLock::new() }
    }

    pub fn for_pixels(&self, runtime: &Runtime, shading: &Shading) -> &PackedStages {
        self.for_pixels.get_or_init(|| PackedStages::new(runtime, shading, Packing::Pixels))
    }
}

/// The fixed stages around a fragment shader, for one way of filling its lanes.
pub(super) struct PackedStages {
    pub packing: Packing,
    pub pack: Compiled<PackArgs>,
    pub interpolate: Compiled<BatchArgs>,
    pub output: Compiled<BatchArgs>,
}

impl PackedStages {
    fn new(runtime: &Runtime, shading: &Shading, packing: Packing) -> Self {
        let format = ListFormat::for_samples(shading.output.samples);
        Self {
            packing,
            interpolate: runtime.compiler.fixed(Interpolate { packing, ..shading.interpolate.clone() }),
            output: runtime.compiler.fixed(Output { packing, ..shading.output.clone() }),
            pack: runtime.compiler.fixed(Pack { format, splits: packing == Packing::Pixels }),
        }
    }
}

impl RenderPipeline {
    pub(super) fn new(runtime: &Runtime, program: &RenderProgram, state: &RenderState) -> Result<Self, Error> {
        let mut state = state.clone();
        if program.interfaces().has_meshes {
            // Nothing is assembled from vertices, whatever the state says of that.
            state.primitive.topology = Topology::Points;
            state.attributes.clear();
        }
        let plan = Plan::new(&state, program.interfaces(), !runtime.settings.no_shortcuts)?;
        // The longest jobs start first.
        let fragment = program.fragment.as_ref().zip(plan.shading.as_ref()).map(|(shader, shading)| {
            let program = shader.within(runtime, &shading.fragment);
            let register_lanes = runtime.settings.vector_width.bits() / 32;
            let output_lanes = register_lanes * shading.output.registers();
            let format = ListFormat::for_samples(shading.output.samples);
            FragmentStages {
                lanes: program.lanes.max(output_lanes).max(Interpolate::lanes(register_lanes)),
                program,
                format,
                packings: Packings::new(runtime, shading),
                solid: OnceLock::new(),
                hide: runtime.compiler.fixed(Hide(format)),
            }
        });
        let tessellation = program.tessellation.as_ref().zip(plan.tessellation.as_ref());
        let geometry = program.geometry.as_ref().zip(plan.geometry.as_ref());
        Ok(Self {
            state,
            name: program.first.name.clone(),
            task: program.task.as_ref().map(|shader| shader.within(runtime, &TaskStage)),
            mesh: plan.mesh.as_ref().map(|mesh| program.first.within(runtime, &mesh.stage)),
            vertex: plan.vertex.as_ref().map(|stage| program.first.within(runtime, stage)),
            control: tessellation.map(|([shader, _], stages)| shader.within(runtime, &stages.control)),
            evaluation: tessellation.map(|([_, shader], stages)| shader.within(runtime, &stages.evaluation)),
            geometry: geometry.map(|(shader, stage)| shader.within(runtime, stage)),
            cover: runtime.compiler.fixed(plan.cover),
            counting_cover: OnceLock::new(),
            cull: runtime.compiler.fixed(CullTriangles(plan.cover.figure)),
            set_up: runtime.compiler.fixed(SetUpTriangles(plan.cover.figure)),
            prepare: runtime.compiler.fixed(plan.cover.prepare()),
            sample_reach: plan.cover.samples.reach(),
            fragment,
            plan,
            is_new: AtomicBool::new(true),
        })
    }

    /// The routine that covers. Within an occlusion query it counts the samples that pass, unless a late test does.
    pub(super) fn cover(&self, runtime: &Runtime, is_queried: bool) -> &Compiled<CoverArgs> {
        if !is_queried || self.plan.shading.as_ref().is_some_and(|shading| shading.output.late) {
            return &self.cover;
        }
        self.counting_cover.get_or_init(|| runtime.compiler.fixed(Cover { counts: true, ..self.plan.cover }))
    }

    /// Stages for fragments that are all solid, while those may be.
    pub(super) fn solid_stages(&self, runtime: &Runtime) -> Option<&SolidStages> {
        let stages = self.fragment.as_ref()?;
        let make = || {
            let (cover, shading) =
                self.plan.shading.as_ref()?.for_solid(stages.program.interface(), self.plan.cover)?;
            let (cover, packings) = (runtime.compiler.fixed(cover), Packings::new(runtime, &shading));
            Some(Box::new(SolidStages { shading, cover, packings, is_refuted: AtomicBool::new(false) }))
        };
        stages.solid.get_or_init(make).as_deref().filter(|solid| !solid.is_refuted.load(Relaxed))
    }

    /// Of each shader that runs.
    pub fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        let all = [
            self.task.as_ref().map(|program| program.interface()),
            self.mesh.as_ref().map(|program| program.interface()),
            self.vertex.as_ref().map(|program| program.interface()),
            self.control.as_ref().map(|program| program.interface()),
            self.evaluation.as_ref().map(|program| program.interface()),
            self.geometry.as_ref().map(|program| program.interface()),
            self.fragment.as_ref().map(|stages| stages.program.interface()),
        ];
        all.into_iter().flatten()
    }

    /// True the first time.
    pub(super) fn is_first_use(&self) -> bool {
        self.is_new.load(Relaxed) && self.is_new.swap(false, Relaxed)
    }
}

impl fmt::Debug for RenderPipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("RenderPipeline").field(&self.name).field(&self.state).finish()
    }
}
