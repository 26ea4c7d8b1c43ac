//! Builds the pipeline of each draw. Draws with the same program and state share one.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

use wgpu::VertexFormat;

use super::Canvas;
use super::targets::{DEPTH_FORMAT, Layout};
use crate::scene::dialect::Attribute;
use crate::scene::mesh::Vertex;
use crate::scene::plan::{Depth, Draw};
use crate::scene::program::{Code, Program, ResourceKind, Shader, Stages, Storage, StorageKind};
use crate::scene::{Origin, Scene};

pub struct Pipeline {
    pub kind: Kind,
    pub layouts: Vec<wgpu::BindGroupLayout>,
}

pub enum Kind {
    Render(wgpu::RenderPipeline),
    /// With the size of its workgroups.
    Compute(wgpu::ComputePipeline, [u32; 3]),
}

pub fn build(device: &wgpu::Device, scene: &Scene, canvas: Canvas) -> Vec<Arc<Pipeline>> {
    let mut pipelines = Vec::new();
    let mut built = HashMap::new();
    for pass in &scene.passes {
        let layout = Layout::of(pass, canvas);
        for draw in &pass.draws {
            let entry = built.entry((Arc::as_ptr(&draw.program), draw.state, layout));
            pipelines.push(entry.or_insert_with(|| Arc::new(pipeline(device, draw, layout, scene.origin))).clone());
        }
    }
    pipelines
}

fn pipeline(device: &wgpu::Device, draw: &Draw, target: Layout, origin: Origin) -> Pipeline {
    let layouts = bind_group_layouts(device, &draw.program);
    let bind_group_layouts: &Vec<_> = &layouts.iter().map(Some).collect();
    let layout =
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() });
    let kind = match &draw.program.stages {
        Stages::Render { vertex, fragment } => {
            Kind::Render(render(device, &layout, [vertex, fragment], draw, target, origin))
        }
        Stages::Compute { shader, workgroup_size } => {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&shader.label),
                layout: Some(&layout),
                module: &module(device, shader, *workgroup_size),
                entry_point: Some(&shader.entry),
                compilation_options: Default::default(),
                cache: None,
            });
            Kind::Compute(pipeline, *workgroup_size)
        }
    };
    Pipeline { kind, layouts }
}

fn render(
    device: &wgpu::Device,
    layout: &wgpu::PipelineLayout,
    [vertex, fragment]: [&Shader; 2],
    Draw { program, state, .. }: &Draw,
    target: Layout,
    origin: Origin,
) -> wgpu::RenderPipeline {
    let attributes: &Vec<_> =
        &program.attributes.iter().map(|&(location, meaning)| attribute(location, meaning)).collect();
    let vertices = wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes,
    };
    let buffers = Vec::from_iter((!attributes.is_empty()).then_some(Some(vertices)));
    let vertex_module = module(device, vertex, [0; 3]);
    let fragment_module =
        if fragment.code == vertex.code { vertex_module.clone() } else { module(device, fragment, [0; 3]) };
    let color = wgpu::ColorTargetState {
        format: target.format,
        blend: state.blend.then_some(wgpu::BlendState::ALPHA_BLENDING),
        write_mask: wgpu::ColorWrites::from_bits_truncate((1 << program.effects.channels.min(4)) - 1),
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(&fragment.label),
        layout: Some(layout),
        vertex: wgpu::VertexState {
            module: &vertex_module,
            entry_point: Some(&vertex.entry),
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
            depth_write_enabled: Some(matches!(state.depth, Depth::Write | Depth::WriteBehind)),
            depth_compare: Some(if state.depth == Depth::Ignore {
                wgpu::CompareFunction::Always
            } else {
                wgpu::CompareFunction::LessEqual
            }),
            stencil: Default::default(),
            bias: match state.depth {
                Depth::WriteBehind => wgpu::DepthBiasState { constant: 4, slope_scale: 1.5, clamp: 0.0 },
                _ => Default::default(),
            },
        }),
        multisample: wgpu::MultisampleState { count: target.samples, ..Default::default() },
        fragment: Some(wgpu::FragmentState {
            module: &fragment_module,
            entry_point: Some(&fragment.entry),
            compilation_options: Default::default(),
            targets: &[Some(color)],
        }),
        multiview_mask: None,
        cache: None,
    })
}

fn module(device: &wgpu::Device, shader: &Shader, workgroup_size: [u32; 3]) -> wgpu::ShaderModule {
    let label = Some(shader.label.as_str());
    match &shader.code {
        Code::Wgsl(text) => device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl((&**text).into()),
        }),
        Code::SpirV(words) => {
            let entry = wgpu::PassthroughShaderEntryPoint {
                name: shader.entry.as_str().into(),
                workgroup_size: workgroup_size.into(),
            };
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
    let visibility = match program.stages {
        Stages::Render { .. } => wgpu::ShaderStages::VERTEX_FRAGMENT,
        Stages::Compute { .. } => wgpu::ShaderStages::COMPUTE,
    };
    let layout = |group: u32| {
        let entries = program.resources.iter().filter(|resource| resource.group == group).map(|resource| {
            wgpu::BindGroupLayoutEntry {
                binding: resource.binding,
                visibility,
                ty: binding_type(&resource.kind),
                count: None,
            }
        });
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &Vec::from_iter(entries),
        })
    };
    let count = program.resources.iter().map(|resource| resource.group + 1).max();
    (0..count.unwrap_or(0)).map(layout).collect()
}

fn binding_type(resource: &ResourceKind) -> wgpu::BindingType {
    let buffer = |ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    match *resource {
        ResourceKind::Block(_) => buffer(wgpu::BufferBindingType::Uniform),
        ResourceKind::Texture { dimension, .. } => wgpu::BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: dimension,
            multisampled: false,
        },
        ResourceKind::Sampler(_) => wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        ResourceKind::Storage(Storage { kind: StorageKind::Texture(format), access, .. }) => {
            wgpu::BindingType::StorageTexture { access, format, view_dimension: wgpu::TextureViewDimension::D2 }
        }
        ResourceKind::Storage(ref storage) => {
            buffer(wgpu::BufferBindingType::Storage { read_only: !storage.is_written() })
        }
    }
}

fn attribute(shader_location: u32, meaning: Attribute) -> wgpu::VertexAttribute {
    let (format, offset) = match meaning {
        Attribute::Position | Attribute::Surface | Attribute::InLight => {
            (VertexFormat::Float32x3, offset_of!(Vertex, position))
        }
        Attribute::Normal => (VertexFormat::Float32x3, offset_of!(Vertex, normal)),
        Attribute::Uv => (VertexFormat::Float32x2, offset_of!(Vertex, uv)),
        Attribute::SecondUv => (VertexFormat::Float32x2, offset_of!(Vertex, second_uv)),
        Attribute::Color => (VertexFormat::Float32x4, offset_of!(Vertex, color)),
    };
    wgpu::VertexAttribute { format, offset: offset as u64, shader_location }
}
