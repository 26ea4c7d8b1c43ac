//! Turns wgpu's shaders and pipeline descriptors into the device's.

use std::{borrow::Cow, sync::Arc};

use naga::back::TaskDispatchLimits;
use wgpu::{hal, wgt};

use super::{Empty, convert, from_naga::from_naga};
use crate::device::{self, DepthBias, Device, Set, ShaderSource};
use crate::format::Format;
use crate::pipeline::state::*;
use crate::shader;

#[derive(Debug)]
pub struct ShaderModule {
    label: Option<String>,
    code: Code,
}

#[derive(Debug)]
enum Code {
    /// With its overrides applied.
    Naga(Box<hal::NagaShader>),
    SpirV(Vec<u32>),
}

impl ShaderModule {
    pub fn new(label: hal::Label, input: hal::ShaderInput) -> Result<Self, hal::ShaderError> {
        let code = match input {
            hal::ShaderInput::Naga(shader) => Code::Naga(shader.into()),
            hal::ShaderInput::SpirV(words) => Code::SpirV(words.into()),
            other => return Err(hal::ShaderError::Compilation(format!("nagapipe cannot run {other:?}"))),
        };
        Ok(Self { label: label.map(String::from), code })
    }
}

type Stage<'a> = hal::ProgrammableStage<'a, super::ShaderModule>;

fn source<'a>(
    stage: &Stage<'a>,
    kind: shader::Stage,
    launches: Option<TaskDispatchLimits>,
) -> Result<ShaderSource<'a>, device::Error> {
    let (module, entry) = (&stage.module.0, stage.entry_point);
    let spirv = match &module.code {
        Code::Naga(naga) => {
            let text = naga.debug_source.as_ref().map(|source| &*source.source_code);
            Cow::Owned(from_naga(&naga.module, &naga.info, kind, entry, text, launches)?)
        }
        Code::SpirV(words) => Cow::Borrowed(&words[..]),
    };
    Ok(ShaderSource { name: module.label.as_deref().unwrap_or(entry), spirv, entry, constants: Vec::new() })
}

fn failure(stages: wgt::ShaderStages) -> impl Fn(device::Error) -> hal::PipelineError {
    move |error| match error {
        device::Error::OutOfMemory { .. } => hal::PipelineError::Device(error.into()),
        _ => hal::PipelineError::Linkage(stages, error.to_string()),
    }
}

pub fn compute(device: &Device, stage: &Stage) -> Result<Arc<device::ComputePipeline>, hal::PipelineError> {
    let source = source(stage, shader::Stage::Compute, None);
    let pipeline = source.and_then(|source| device.compute_pipeline(&source));
    pipeline.inspect(|pipeline| pipeline.compile_ahead(device.runtime())).map_err(failure(wgt::ShaderStages::COMPUTE))
}

/// The commands that bind a pipeline: WebGPU's holds some state that the device takes from commands.
#[derive(Debug)]
pub struct RenderPipeline {
    pub state: Vec<Set>,
}

pub fn render(
    device: &Device,
    desc: &hal::RenderPipelineDescriptor<Empty, super::ShaderModule, Empty>,
    launches: TaskDispatchLimits,
) -> Result<RenderPipeline, hal::PipelineError> {
    let mut stages = Vec::new();
    let (vertex_buffers, blamed) = match &desc.vertex_processor {
        hal::VertexProcessor::Standard { vertex_buffers, vertex_stage } => {
            stages.push((vertex_stage, shader::Stage::Vertex));
            (*vertex_buffers, wgt::ShaderStages::VERTEX)
        }
        hal::VertexProcessor::Mesh { task_stage, mesh_stage } => {
            stages.extend(task_stage.as_ref().map(|stage| (stage, shader::Stage::Task)));
            stages.push((mesh_stage, shader::Stage::Mesh));
            (&[][..], wgt::ShaderStages::TASK | wgt::ShaderStages::MESH)
        }
    };
    stages.extend(desc.fragment_stage.as_ref().map(|stage| (stage, shader::Stage::Fragment)));
    let wgt::MultisampleState { count: samples, mask, alpha_to_coverage_enabled: alpha_to_coverage } = desc.multisample;
    let state = RenderState {
        attributes: attributes(vertex_buffers)?,
        primitive: primitive(&desc.primitive),
        multisample: MultisampleState {
            samples,
            mask: mask as u32 & ((1 << samples) - 1),
            alpha_to_coverage,
            ..MultisampleState::default()
        },
        depth_stencil: desc.depth_stencil.as_ref().map(depth_stencil),
        targets: std::array::from_fn(|index| desc.color_targets.get(index)?.as_ref().map(color_target)),
    };
    let build = || {
        let check = |&(stage, kind)| device.shader(&source(stage, kind, Some(launches))?, kind);
        let shaders = stages.iter().map(check).collect::<Result<Vec<_>, _>>()?;
        device.render_pipeline(&device::RenderProgram::new(shaders)?, &state)
    };
    let mut state = vec![Set::Pipeline(build().map_err(failure(blamed | wgt::ShaderStages::FRAGMENT))?)];
    if let Some(wgt::DepthStencilState { bias, stencil, .. }) = &desc.depth_stencil {
        let bias = DepthBias {
            constant: bias.constant as f32,
            slope: bias.slope_scale,
            clamp: bias.clamp,
            ..DepthBias::default()
        };
        state.push(Set::DepthBias(bias));
        if uses_stencil(stencil) {
            state.push(Set::StencilReadMask(Faces::both(stencil.read_mask as u8)));
            state.push(Set::StencilWriteMask(Faces::both(stencil.write_mask as u8)));
        }
    }
    Ok(RenderPipeline { state })
}

fn attributes(buffers: &[Option<hal::VertexBufferLayout>]) -> Result<Vec<VertexAttribute>, hal::PipelineError> {
    let layouts = (0..).zip(buffers).filter_map(|(buffer, layout)| Some((buffer, layout.as_ref()?)));
    let attributes = layouts.flat_map(|(buffer, layout)| {
        layout.attributes.iter().map(move |attribute| {
            let unknown = || format!("nagapipe has no vertex format {:?}", attribute.format);
            let format = Format::from_wgpu_vertex(attribute.format)
                .ok_or_else(|| hal::PipelineError::Linkage(wgt::ShaderStages::VERTEX, unknown()))?;
            Ok(VertexAttribute {
                location: attribute.shader_location,
                format,
                buffer,
                offset: attribute.offset as u32,
                stride: layout.array_stride as u32,
                step: convert::step(layout.step_mode),
            })
        })
    });
    attributes.collect()
}

fn primitive(state: &wgt::PrimitiveState) -> PrimitiveState {
    PrimitiveState {
        topology: convert::topology(state.topology),
        restart: state.strip_index_format.is_some(),
        provoking_vertex: ProvokingVertex::First,
        front_face: convert::front_face(state.front_face),
        cull: Cull { front: state.cull_mode == Some(wgt::Face::Front), back: state.cull_mode == Some(wgt::Face::Back) },
        polygon_mode: convert::polygon_mode(state.polygon_mode),
        unclipped_depth: state.unclipped_depth,
        clamp_depth: true,
        ..PrimitiveState::default()
    }
}

/// Not wgpu's `is_enabled`, which overlooks that a test can fail with both masks zero.
fn uses_stencil(stencil: &wgt::StencilState) -> bool {
    [stencil.front, stencil.back] != [wgt::StencilFaceState::IGNORE; 2]
}

fn depth_stencil(state: &wgt::DepthStencilState) -> DepthStencilState {
    let face = |face: &wgt::StencilFaceState| StencilFace {
        compare: convert::compare(face.compare),
        fail: convert::stencil_op(face.fail_op),
        depth_fail: convert::stencil_op(face.depth_fail_op),
        pass: convert::stencil_op(face.pass_op),
    };
    let stencil = &state.stencil;
    DepthStencilState {
        format: convert::format(state.format),
        depth_compare: state.depth_compare.map_or(Compare::Always, convert::compare),
        depth_write: state.depth_write_enabled.unwrap_or(false),
        bounds: false,
        stencil: uses_stencil(stencil).then(|| Faces { front: face(&stencil.front), back: face(&stencil.back) }),
    }
}

fn color_target(target: &wgt::ColorTargetState) -> ColorTarget {
    use wgt::ColorWrites as Writes;
    let equation = |component: wgt::BlendComponent| BlendEquation {
        source: convert::blend_factor(component.src_factor),
        target: convert::blend_factor(component.dst_factor),
        op: convert::blend_op(component.operation),
    };
    ColorTarget {
        format: convert::format(target.format),
        blend: target.blend.map(|blend| Blend { color: equation(blend.color), alpha: equation(blend.alpha) }),
        logic: None,
        write_mask: [Writes::RED, Writes::GREEN, Writes::BLUE, Writes::ALPHA]
            .map(|one| target.write_mask.contains(one)),
    }
}
