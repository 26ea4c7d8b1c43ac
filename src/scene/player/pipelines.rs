//! Builds the pipeline of each draw. Draws with the same program and state share one.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

use wgpu::VertexFormat;

use super::Canvas;
use super::targets::{DEPTH_FORMAT, Layout};
use crate::scene::dialect::Attribute;
use crate::scene::mesh::Vertex;
use crate::scene::plan::Draw;
use crate::scene::program::{Code, Program, ResourceKind, Shader};
use crate::scene::{Origin, Scene};

pub struct Pipeline {
    pub pipeline: wgpu::RenderPipeline,
    pub layouts: Vec<wgpu::BindGroupLayout>,
}

pub fn build(device: &wgpu::Device, scene: &Scene, canvas: Canvas) -> Vec<Arc<Pipeline>> {
    let mut pipelines = Vec::new();
    for pass in &scene.passes {
        let layout = Layout::of(pass, canvas);
        let mut built = HashMap::new();
        for draw in &pass.draws {
            let entry = built.entry((Arc::as_ptr(&draw.program), draw.state));
            pipelines.push(entry.or_insert_with(|| Arc::new(pipeline(device, draw, layout, scene.origin))).clone());
        }
    }
    pipelines
}

fn pipeline(device: &wgpu::Device, Draw { program, state, .. }: &Draw, target: Layout, origin: Origin) -> Pipeline {
    let layouts = bind_group_layouts(device, program);
    let bind_group_layouts: &Vec<_> = &layouts.iter().map(Some).collect();
    let layout =
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() });
    let attributes: &Vec<_> =
        &program.attributes.iter().map(|&(location, meaning)| attribute(location, meaning)).collect();
    let vertices = wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes,
    };
    let buffers = Vec::from_iter((!attributes.is_empty()).then_some(Some(vertices)));
    let vertex = module(device, &program.vertex);
    let fragment =
        if program.fragment.code == program.vertex.code { vertex.clone() } else { module(device, &program.fragment) };
    let color = wgpu::ColorTargetState {
        format: target.format,
        blend: state.blend.then_some(wgpu::BlendState::ALPHA_BLENDING),
        write_mask: wgpu::ColorWrites::from_bits_truncate((1 << program.effects.channels.min(4)) - 1),
    };
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(&program.fragment.label),
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module: &vertex,
            entry_point: Some(&program.vertex.entry),
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        primitive: wgpu::PrimitiveState {
            topology: state.topology,
            // OpenGL's pictures are drawn upside down.
            front_face: if origin == Origin::BottomLeft { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
            cull_mode: state.cull.then_some(wgpu::Face::Back),
            ..Default::default()
        },
        depth_stencil: target.depth.then(|| wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(!state.blend),
            depth_compare: Some(wgpu::CompareFunction::LessEqual),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState { count: target.samples, ..Default::default() },
        fragment: Some(wgpu::FragmentState {
            module: &fragment,
            entry_point: Some(&program.fragment.entry),
            compilation_options: Default::default(),
            targets: &[Some(color)],
        }),
        multiview_mask: None,
        cache: None,
    });
    Pipeline { pipeline, layouts }
}

fn module(device: &wgpu::Device, shader: &Shader) -> wgpu::ShaderModule {
    let label = Some(shader.label.as_str());
    match &shader.code {
        Code::Wgsl(text) => device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl((&**text).into()),
        }),
        Code::SpirV(words) => {
            let entry =
                wgpu::PassthroughShaderEntryPoint { name: shader.entry.as_str().into(), workgroup_size: (0, 0, 0) };
            let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                label,
                entry_points: vec![entry].into(),
                spirv: Some(words.into()),
                ..Default::default()
            };
            // SAFETY: nagapipe checks all SPIR-V as it lowers it, and the bindings are those of the pipeline's layout.
            unsafe { device.create_shader_module_passthrough(descriptor) }
        }
    }
}

fn bind_group_layouts(device: &wgpu::Device, program: &Program) -> Vec<wgpu::BindGroupLayout> {
    let layout = |group: u32| {
        let entries = program.resources.iter().filter(|resource| resource.group == group).map(|resource| {
            wgpu::BindGroupLayoutEntry {
                binding: resource.binding,
                visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
                ty: match resource.kind {
                    ResourceKind::Block(_) => wgpu::BindingType::Buffer {
                        ty: wgpu::BufferBindingType::Uniform,
                        has_dynamic_offset: false,
                        min_binding_size: None,
                    },
                    ResourceKind::Texture { dimension, .. } => wgpu::BindingType::Texture {
                        sample_type: Default::default(),
                        view_dimension: dimension,
                        multisampled: false,
                    },
                    ResourceKind::Sampler(_) => wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
                },
                count: None,
            }
        });
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries.collect::<Vec<_>>(),
        })
    };
    let count = program.resources.iter().map(|resource| resource.group + 1).max();
    (0..count.unwrap_or(0)).map(layout).collect()
}

fn attribute(shader_location: u32, meaning: Attribute) -> wgpu::VertexAttribute {
    let (format, offset) = match meaning {
        Attribute::Position | Attribute::Surface => (VertexFormat::Float32x3, offset_of!(Vertex, position)),
        Attribute::Normal => (VertexFormat::Float32x3, offset_of!(Vertex, normal)),
        Attribute::Uv => (VertexFormat::Float32x2, offset_of!(Vertex, uv)),
        Attribute::Color => (VertexFormat::Float32x4, offset_of!(Vertex, color)),
    };
    wgpu::VertexAttribute { format, offset: offset as u64, shader_location }
}
