//! Graphics pipelines. Vulkan lets a pointer dangle where its state does not apply, so each is read only where it does.

use std::sync::Arc;

use ash::vk::{self, DynamicState as Dynamic};
use nagapipe::internal::device::{self, DepthBias, Set, StageShader};
use nagapipe::internal::format::{Format, Numeric};
use nagapipe::internal::pipeline::state::*;
use nagapipe::internal::shader::Stage;

use super::{Description, Pipeline, refusal, source};
use crate::convert;
use crate::ffi::{self, Result};
use crate::object::Handle;
use crate::render_pass::Output;

pub struct Graphics {
    /// The commands that bind the pipeline and whatever state of it is not dynamic.
    pub state: Vec<Set>,
    /// Whether the depth bias applies.
    pub biased: bool,
    pub samples: u32,
}

/// The attachments that a pipeline draws to.
struct Targets {
    colors: Vec<Option<Format>>,
    depth: Option<Format>,
    stencil: Option<Format>,
    samples: u32,
}

impl Targets {
    fn new(info: &vk::GraphicsPipelineCreateInfo) -> Self {
        if let Some(pass) = info.render_pass.try_get() {
            let subpass = &pass.0.subpasses[info.subpass as usize];
            let describe = |output: &Output| &pass.0.attachments[output.attachment as usize];
            let format = |output: &Option<Output>| output.as_ref().map(|output| describe(output).format);
            return Self {
                colors: subpass.colors.iter().map(format).collect(),
                depth: format(&subpass.depth),
                stencil: format(&subpass.stencil),
                samples: subpass.outputs().next().map_or(1, |output| describe(output).samples),
            };
        }
        let given: vk::PipelineRenderingCreateInfo = ffi::chained(info.p_next).copied().unwrap_or_default();
        let format = |format: &vk::Format| Format::from_vulkan(format.as_raw());
        Self {
            colors: ffi::slice(given.p_color_attachment_formats, given.color_attachment_count)
                .iter()
                .map(format)
                .collect(),
            depth: format(&given.depth_attachment_format),
            stencil: format(&given.stencil_attachment_format),
            samples: 1,
        }
    }
}

fn read_if<T: Copy + Default>(applies: bool, pointer: *const T) -> T {
    applies.then(|| ffi::optional(pointer).copied()).flatten().unwrap_or_default()
}

impl Description for vk::GraphicsPipelineCreateInfo<'_> {
    fn build(&self, device: &device::Device) -> Result<Pipeline> {
        let raster = ffi::required(self.p_rasterization_state);
        let (targets, draws) = (Targets::new(self), raster.rasterizer_discard_enable == vk::FALSE);
        let tests = read_if(draws && targets.depth.or(targets.stencil).is_some(), self.p_depth_stencil_state);
        let blend = read_if(draws && targets.colors.iter().any(Option::is_some), self.p_color_blend_state);
        let blends = ffi::slice(blend.p_attachments, blend.attachment_count);
        // Vulkan numbers the operations by their truth tables.
        let logic = (blend.logic_op_enable != vk::FALSE).then_some(LogicOp(blend.logic_op.as_raw() as u8));
        let state = RenderState {
            attributes: attributes(&read_if(true, self.p_vertex_input_state))?,
            primitive: primitive(ffi::required(self.p_input_assembly_state), raster, self.p_tessellation_state),
            multisample: multisample(&read_if(draws, self.p_multisample_state), &targets),
            depth_stencil: depth_stencil(&tests, &targets),
            targets: std::array::from_fn(|index| {
                Some(color_target(
                    (*targets.colors.get(index)?)?,
                    blends.get(index).copied().unwrap_or_default(),
                    logic,
                ))
            }),
        };

        let stages = ffi::slice(self.p_stages, self.stage_count).iter();
        let stages = stages.filter(|stage| draws || stage.stage != vk::ShaderStageFlags::FRAGMENT);
        let shaders: Vec<_> = stages.map(|stage| shader(device, stage)).collect::<Result<_>>()?;
        let samples = state.multisample.samples;
        let program = device::RenderProgram::new(shaders).map_err(refusal)?;
        let pipeline = device.render_pipeline(&program, &state).map_err(refusal)?;

        let dynamic = read_if(true, self.p_dynamic_state);
        let fixed = |state| !ffi::slice(dynamic.p_dynamic_states, dynamic.dynamic_state_count).contains(&state);
        let view = read_if(draws, self.p_viewport_state);
        let faces = |value: fn(&vk::StencilOpState) -> u32| Faces {
            front: value(&tests.front) as u8,
            back: value(&tests.back) as u8,
        };
        let bias = DepthBias {
            constant: raster.depth_bias_constant_factor,
            slope: raster.depth_bias_slope_factor,
            clamp: raster.depth_bias_clamp,
        };
        let values = [
            (
                Dynamic::VIEWPORT,
                Set::Viewport(0, convert::viewport(&read_if(fixed(Dynamic::VIEWPORT), view.p_viewports))),
            ),
            (Dynamic::SCISSOR, Set::Scissor(0, convert::rect(&read_if(fixed(Dynamic::SCISSOR), view.p_scissors)))),
            (Dynamic::LINE_WIDTH, Set::LineWidth(raster.line_width)),
            (Dynamic::DEPTH_BIAS, Set::DepthBias(bias)),
            (Dynamic::BLEND_CONSTANTS, Set::BlendConstant(blend.blend_constants)),
            (Dynamic::STENCIL_COMPARE_MASK, Set::StencilReadMask(faces(|face| face.compare_mask))),
            (Dynamic::STENCIL_WRITE_MASK, Set::StencilWriteMask(faces(|face| face.write_mask))),
            (Dynamic::STENCIL_REFERENCE, Set::StencilReference(faces(|face| face.reference))),
        ];
        let values = values.into_iter().filter_map(|(state, set)| fixed(state).then_some(set));
        let state = values.chain([Set::Pipeline(pipeline)]).collect();
        let biased = raster.depth_bias_enable != vk::FALSE;
        Ok(Pipeline::Graphics(Graphics { state, biased, samples }.into()))
    }
}

fn shader(device: &device::Device, info: &vk::PipelineShaderStageCreateInfo) -> Result<Arc<StageShader>> {
    let (stage, name) = match info.stage {
        vk::ShaderStageFlags::VERTEX => (Stage::Vertex, "vertex"),
        vk::ShaderStageFlags::TESSELLATION_CONTROL => (Stage::TessellationControl, "tessellation control"),
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => (Stage::TessellationEvaluation, "tessellation evaluation"),
        vk::ShaderStageFlags::GEOMETRY => (Stage::Geometry, "geometry"),
        vk::ShaderStageFlags::FRAGMENT => (Stage::Fragment, "fragment"),
        other => return Err(refusal(device::Error::Compile(format!("there is no {other:?} stage")))),
    };
    device.shader(&source(info, name)?, stage).map_err(refusal)
}

fn attributes(input: &vk::PipelineVertexInputStateCreateInfo) -> Result<Vec<VertexAttribute>> {
    let buffers = ffi::slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count);
    let divisors = ffi::chained::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next)
        .map_or(&[][..], |given| ffi::slice(given.p_vertex_binding_divisors, given.vertex_binding_divisor_count));
    let attributes = ffi::slice(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
    let convert = |&vk::VertexInputAttributeDescription { location, binding, format, offset }| {
        let buffer = buffers.iter().find(|buffer| buffer.binding == binding).ok_or(vk::Result::ERROR_UNKNOWN)?;
        let divisor = divisors.iter().find(|given| given.binding == binding).map_or(1, |given| given.divisor);
        let per_vertex = buffer.input_rate == vk::VertexInputRate::VERTEX;
        let step = if per_vertex { Step::Vertex } else { Step::Instance { divisor } };
        let format = convert::format(format)?;
        Ok(VertexAttribute { location, format, buffer: binding, offset, stride: buffer.stride, step })
    };
    attributes.iter().map(convert).collect()
}

fn primitive(
    assembly: &vk::PipelineInputAssemblyStateCreateInfo,
    raster: &vk::PipelineRasterizationStateCreateInfo,
    tessellation: *const vk::PipelineTessellationStateCreateInfo,
) -> PrimitiveState {
    let clamp_depth = raster.depth_clamp_enable != vk::FALSE;
    let clip = ffi::chained::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(raster.p_next);
    let provoking = ffi::chained::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(raster.p_next);
    let has_patches = assembly.topology == vk::PrimitiveTopology::PATCH_LIST;
    let tessellation = read_if(has_patches, tessellation);
    let origin = ffi::chained::<vk::PipelineTessellationDomainOriginStateCreateInfo>(tessellation.p_next);
    let stream = ffi::chained::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(raster.p_next);
    let line =
        ffi::chained::<vk::PipelineRasterizationLineStateCreateInfoKHR>(raster.p_next).copied().unwrap_or_default();
    let (topology, adjacency) = match has_patches {
        true => (Topology::Patches(tessellation.patch_control_points), false),
        false => convert::topology_and_adjacency(assembly.topology),
    };
    PrimitiveState {
        topology,
        adjacency,
        restart: assembly.primitive_restart_enable != vk::FALSE,
        provoking_vertex: provoking.map(|it| convert::provoking_vertex(it.provoking_vertex_mode)).unwrap_or_default(),
        front_face: convert::front_face(raster.front_face),
        cull: Cull {
            front: raster.cull_mode.contains(vk::CullModeFlags::FRONT),
            back: raster.cull_mode.contains(vk::CullModeFlags::BACK),
        },
        polygon_mode: convert::polygon_mode(raster.polygon_mode),
        unclipped_depth: clip.map_or(clamp_depth, |clip| clip.depth_clip_enable == vk::FALSE),
        clamp_depth,
        line: LineState {
            mode: match line.line_rasterization_mode {
                vk::LineRasterizationModeKHR::RECTANGULAR => LineMode::Rectangular,
                vk::LineRasterizationModeKHR::BRESENHAM => LineMode::Bresenham,
                vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH => LineMode::Smooth,
                _ => LineMode::Default,
            },
            stippled: false,
        },
        lower_left_domain: origin.is_some_and(|it| it.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT),
        stream: stream.map_or(0, |it| it.rasterization_stream),
        negative_depth: false,
        discard: raster.rasterizer_discard_enable != vk::FALSE,
    }
}

fn multisample(state: &vk::PipelineMultisampleStateCreateInfo, targets: &Targets) -> MultisampleState {
    let samples = state.rasterization_samples.as_raw().max(targets.samples);
    MultisampleState {
        samples,
        locations: None,
        mask: ffi::optional(state.p_sample_mask).unwrap_or(&u32::MAX) & ((1 << samples) - 1),
        alpha_to_coverage: state.alpha_to_coverage_enable != vk::FALSE,
        alpha_to_one: state.alpha_to_one_enable != vk::FALSE,
        sample_shading: state.sample_shading_enable != vk::FALSE && state.min_sample_shading * samples as f32 > 1.0,
    }
}

fn depth_stencil(tests: &vk::PipelineDepthStencilStateCreateInfo, targets: &Targets) -> Option<DepthStencilState> {
    let face = |face: vk::StencilOpState| StencilFace {
        compare: convert::compare(face.compare_op),
        fail: convert::stencil_op(face.fail_op),
        depth_fail: convert::stencil_op(face.depth_fail_op),
        pass: convert::stencil_op(face.pass_op),
    };
    let depth = targets.depth.is_some() && tests.depth_test_enable != vk::FALSE;
    let stencil = targets.stencil.is_some() && tests.stencil_test_enable != vk::FALSE;
    Some(DepthStencilState {
        format: targets.depth.or(targets.stencil)?,
        depth_compare: if depth { convert::compare(tests.depth_compare_op) } else { Compare::Always },
        depth_write: depth && tests.depth_write_enable != vk::FALSE,
        bounds: false,
        stencil: stencil.then(|| Faces { front: face(tests.front), back: face(tests.back) }),
    })
}

fn color_target(format: Format, state: vk::PipelineColorBlendAttachmentState, logic: Option<LogicOp>) -> ColorTarget {
    let equation = |source, target, op| BlendEquation {
        source: convert::blend_factor(source),
        target: convert::blend_factor(target),
        op: convert::blend_op(op),
    };
    let color = equation(state.src_color_blend_factor, state.dst_color_blend_factor, state.color_blend_op);
    let alpha = equation(state.src_alpha_blend_factor, state.dst_alpha_blend_factor, state.alpha_blend_op);
    let blends = state.blend_enable != vk::FALSE && logic.is_none();
    ColorTarget {
        format,
        blend: blends.then_some(Blend { color, alpha }),
        logic: logic.filter(|_| !matches!(format.numeric(), Numeric::Float | Numeric::Srgb)),
        write_mask: std::array::from_fn(|channel| state.color_write_mask.as_raw() >> channel & 1 == 1),
    }
}
