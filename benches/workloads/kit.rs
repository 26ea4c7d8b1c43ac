//! A thin layer over wgpu, so that a workload is a short description of its passes.

use super::{Build, Gpu};
use glam::camera::rh::{proj::directx, view::look_at_mat4};
use glam::{Vec3, Vec4, vec3};
use nagapipe::wgpu::{self, BindingResource, TextureFormat, TextureView};

pub const SIZE: [u32; 2] = [1280, 720];

/// A workload's name, and what builds it.
pub type Entry = (&'static str, fn(&mut Scene) -> TextureView);
/// What to bind, and where. The globals are always at 0.
pub type Resources<'a> = &'a [(u32, BindingResource<'a>)];
type Step = dyn Fn(&mut wgpu::CommandEncoder);

pub struct Scene<'a> {
    pub gpu: &'a Gpu,
    /// Whether a frame ends with the picture in the program's memory.
    pub reads_back: bool,
    globals: wgpu::Buffer,
    steps: Vec<Box<Step>>,
    output: Option<TextureView>,
}

/// Attachments, all cleared when the pass begins. Depth is stored only where there is no colour.
#[derive(Clone, Default)]
pub struct Pass {
    pub colors: Vec<TextureView>,
    pub resolve: Option<TextureView>,
    pub depth: Option<TextureView>,
}

#[derive(Clone)]
pub enum Geometry {
    /// This many vertices, which the shader makes from their index.
    Generated(u32),
    /// Position, normal and uv at locations 0, 1 and 2.
    Mesh { vertices: wgpu::Buffer, indices: wgpu::Buffer },
    /// This many workgroups of a task shader.
    Tasks(u32),
}

#[derive(Clone)]
pub struct Program {
    pub vertex: &'static str,
    pub fragment: Option<&'static str>,
    pub geometry: Geometry,
    pub instances: u32,
    /// What blends writes no depth.
    pub blend: Option<wgpu::BlendState>,
    pub write_mask: wgpu::ColorWrites,
    pub primitive: wgpu::PrimitiveState,
    pub stencil: wgpu::StencilState,
}

#[derive(Clone)]
pub struct Draw {
    pub pipeline: wgpu::RenderPipeline,
    pub bindings: wgpu::BindGroup,
    pub geometry: Geometry,
    pub instances: std::ops::Range<u32>,
    pub scissor: Option<[u32; 4]>,
}

impl Pass {
    pub fn color(target: &TextureView) -> Self {
        Pass { colors: vec![target.clone()], ..Default::default() }
    }
}

impl Program {
    /// Instances of `vertices` that the shader makes.
    pub fn generated(vertex: &'static str, fragment: &'static str, vertices: u32, instances: u32) -> Self {
        let (geometry, fragment) = (Geometry::Generated(vertices), Some(fragment));
        let (write_mask, primitive, stencil) = Default::default();
        Program { vertex, fragment, geometry, instances, blend: None, write_mask, primitive, stencil }
    }

    /// One triangle that covers the target.
    pub fn fullscreen(fragment: &'static str) -> Self {
        Self::generated("fullscreen", fragment, 3, 1)
    }

    /// Opaque, and without its back faces.
    pub fn solid(vertex: &'static str, fragment: &'static str, geometry: Geometry, instances: u32) -> Self {
        let primitive = wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() };
        Program { geometry, primitive, ..Self::generated(vertex, fragment, 0, instances) }
    }

    pub fn blended(self, blend: wgpu::BlendState) -> Self {
        Program { blend: Some(blend), ..self }
    }

    pub fn topology(self, topology: wgpu::PrimitiveTopology) -> Self {
        Program { primitive: wgpu::PrimitiveState { topology, ..self.primitive }, ..self }
    }
}

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu, build: &Build) -> Self {
        let mut scene =
            Scene { gpu, reads_back: false, globals: gpu.buffer(&globals(0.0)), steps: Vec::new(), output: None };
        scene.output = Some(build(&mut scene));
        scene
    }

    /// Draws one frame and waits for it.
    pub fn draw(&self, frame: u32) {
        self.gpu.queue.write_buffer(&self.globals, 0, bytemuck::cast_slice(&globals(frame as f32 / 10.0)));
        self.gpu.run(|encoder| self.steps.iter().for_each(|step| step(encoder)));
        if let Some(output) = self.output.as_ref().filter(|_| self.reads_back) {
            self.gpu.read::<u32>(output);
        }
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    /// Draws the first frame, and gives it as bytes whatever its format.
    pub fn picture(&self) -> image::RgbaImage {
        self.draw(0);
        let output = self.output.as_ref().unwrap();
        let size = [output.texture().width(), output.texture().height()];
        let shown = self.gpu.target(TextureFormat::Rgba8Unorm, size, 1);
        let source = "@group(0) @binding(1) var output: texture_2d<f32>;
            @fragment fn show(in: Screen) -> @location(0) vec4f {
                return vec4f(textureLoad(output, vec2u(in.position.xy), 0).rgb, 1.0);
            }";
        self.once(&shown, &self.shader(source), "show", &[(1, BindingResource::TextureView(output))]);
        image::RgbaImage::from_raw(size[0], size[1], self.gpu.read(&shown)).unwrap()
    }

    /// Fills `target` now, rather than in each frame.
    pub fn once(
        &self,
        target: &TextureView,
        module: &wgpu::ShaderModule,
        fragment: &'static str,
        resources: Resources,
    ) {
        let pass = Pass::color(target);
        let draw = self.program(&pass, module, Program::fullscreen(fragment), resources);
        self.gpu.run(|encoder| encode(encoder, &pass, BACKGROUND, &[draw]));
    }

    /// Compiles `source` after `common.wgsl`. lavapipe gets it without wgpu's added checks, as from a native program.
    pub fn shader(&self, source: &str) -> wgpu::ShaderModule {
        self.shader_with("", source)
    }

    /// `directives` go before everything else.
    pub fn shader_with(&self, directives: &str, source: &str) -> wgpu::ShaderModule {
        let source =
            wgpu::ShaderSource::Wgsl([directives, include_str!("shaders/common.wgsl"), source].concat().into());
        let (descriptor, checks) =
            (wgpu::ShaderModuleDescriptor { label: None, source }, wgpu::ShaderRuntimeChecks::unchecked());
        // SAFETY: the workloads' loops end, and their indices are in range.
        unsafe { self.gpu.device.create_shader_module_trusted(descriptor, checks) }
    }

    pub fn bind(&self, layout: &wgpu::BindGroupLayout, resources: Resources) -> wgpu::BindGroup {
        let all = [(0, self.globals.as_entire_binding())].into_iter().chain(resources.iter().cloned());
        let entries = &Vec::from_iter(all.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }));
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn program(&self, pass: &Pass, module: &wgpu::ShaderModule, program: Program, resources: Resources) -> Draw {
        let Program { vertex, fragment, geometry, instances, blend, write_mask, primitive, stencil } = program;
        let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
        let mesh = [Some(wgpu::VertexBufferLayout { array_stride: 32, step_mode: Default::default(), attributes })];
        let buffers = if matches!(geometry, Geometry::Mesh { .. }) { &mesh[..] } else { &[] };
        let target =
            |color: &TextureView| Some(wgpu::ColorTargetState { format: color.texture().format(), blend, write_mask });
        let (targets, options) =
            (&Vec::from_iter(pass.colors.iter().map(target)), wgpu::PipelineCompilationOptions::default);
        let count = pass.colors.first().or(pass.depth.as_ref()).unwrap().texture().sample_count();
        let pipeline = self.gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState { module, entry_point: Some(vertex), compilation_options: options(), buffers },
            primitive,
            depth_stencil: pass.depth.as_ref().map(|depth| wgpu::DepthStencilState {
                format: depth.texture().format(),
                depth_write_enabled: Some(blend.is_none()),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil,
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count, ..Default::default() },
            fragment: fragment.map(|_| wgpu::FragmentState {
                module,
                entry_point: fragment,
                compilation_options: options(),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        let bindings = self.bind(&pipeline.get_bind_group_layout(0), resources);
        Draw { pipeline, bindings, geometry, instances: 0..instances, scissor: None }
    }

    pub fn step(&mut self, step: impl Fn(&mut wgpu::CommandEncoder) + 'static) {
        self.steps.push(Box::new(step));
    }

    /// Runs the steps so far now, rather than in each frame.
    pub fn run_steps_once(&mut self) {
        self.draw(0);
        self.steps.clear();
    }

    /// Adds a pass, and gives the texture that has its first attachment afterwards.
    pub fn pass(&mut self, pass: Pass, draws: Vec<Draw>) -> TextureView {
        let result = pass.resolve.as_ref().or(pass.colors.first()).or(pass.depth.as_ref()).unwrap().clone();
        self.step(move |encoder| encode(encoder, &pass, BACKGROUND, &draws));
        result
    }

    /// Adds a pass that only clears, to another colour than the rest do.
    pub fn whiten(&mut self, pass: Pass) {
        self.step(move |encoder| encode(encoder, &pass, wgpu::Color::WHITE, &[]));
    }

    /// Adds a pass with a single draw.
    pub fn render(
        &mut self,
        pass: Pass,
        module: &wgpu::ShaderModule,
        program: Program,
        resources: Resources,
    ) -> TextureView {
        let draw = self.program(&pass, module, program, resources);
        self.pass(pass, vec![draw])
    }

    pub fn compute(&mut self, module: &wgpu::ShaderModule, entry: &str, [x, y]: [u32; 2], resources: Resources) {
        let (entry_point, compilation_options) = (Some(entry), Default::default());
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point,
            compilation_options,
            cache: None,
        };
        let pipeline = self.gpu.device.create_compute_pipeline(&descriptor);
        let bindings = self.bind(&pipeline.get_bind_group_layout(0), resources);
        self.step(move |encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(x, y, 1);
        });
    }
}

/// The contents of `Globals` in `common.wgsl`.
fn globals(time: f32) -> [[Vec4; 4]; 3] {
    let ([width, height], angle) = (SIZE.map(|side| side as f32), 0.4 + 0.3 * time);
    let (eye, from) =
        (vec3(5.0 * angle.sin(), 2.2, 5.0 * angle.cos()), |place| look_at_mat4(place, Vec3::ZERO, Vec3::Y));
    let camera = directx::perspective(0.9, width / height, 0.1, 100.0) * from(eye);
    let light = directx::orthographic(-9.0, 9.0, -9.0, 9.0, 0.0, 30.0) * from(vec3(6.0, 10.0, 3.0));
    [
        bytemuck::cast(camera),
        bytemuck::cast(light),
        [eye.extend(time), Vec4::new(width, height, 0.0, 0.0), Vec4::ZERO, Vec4::ZERO],
    ]
}

fn cleared<T>(value: T, is_stored: bool) -> wgpu::Operations<T> {
    let store = if is_stored { wgpu::StoreOp::Store } else { wgpu::StoreOp::Discard };
    wgpu::Operations { load: wgpu::LoadOp::Clear(value), store }
}

const BACKGROUND: wgpu::Color = wgpu::Color { r: 0.05, g: 0.07, b: 0.1, a: 1.0 };

fn encode(encoder: &mut wgpu::CommandEncoder, pass: &Pass, background: wgpu::Color, draws: &[Draw]) {
    let Pass { colors, resolve, depth } = pass;
    let ops = cleared(background, resolve.is_none());
    let color =
        |view| Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: resolve.as_ref(), ops });
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &Vec::from_iter(colors.iter().map(color)),
        depth_stencil_attachment: depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(cleared(1.0, colors.is_empty())),
            stencil_ops: view.texture().format().has_stencil_aspect().then_some(cleared(0, false)),
        }),
        ..Default::default()
    });
    for draw in draws {
        pass.set_pipeline(&draw.pipeline);
        pass.set_bind_group(0, &draw.bindings, &[]);
        if let Some([x, y, width, height]) = draw.scissor {
            pass.set_scissor_rect(x, y, width, height);
        }
        match &draw.geometry {
            Geometry::Generated(count) => pass.draw(0..*count, draw.instances.clone()),
            Geometry::Tasks(count) => pass.draw_mesh_tasks(*count, 1, 1),
            Geometry::Mesh { vertices, indices } => {
                pass.set_vertex_buffer(0, vertices.slice(..));
                pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..(indices.size() / 4) as u32, 0, draw.instances.clone());
            }
        }
    }
}
