//! A render pass as plain data, which any device can draw, and every sample that it leaves.

use crate::kit::{Gpu, Pass, Pipeline, Random};
use nagapipe::wgpu::{self, TextureAspect, TextureFormat, TextureSampleType};
use std::ops::Range;

#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 4],
    pub color: [f32; 4],
}

/// What a test adds to `frame.wgsl`.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub interpolation: &'static str,
    pub vertex_outputs: &'static str,
    pub vertex: &'static str,
    pub inputs: &'static str,
    pub outputs: &'static str,
    pub fragment: &'static str,
}

impl Code {
    pub const PLAIN: Self =
        Code { interpolation: "perspective", vertex_outputs: "", vertex: "", inputs: "", outputs: "", fragment: "" };

    pub const fn fragment(fragment: &'static str) -> Self {
        Code { fragment, ..Self::PLAIN }
    }
}

#[derive(Clone, Debug)]
pub enum Call {
    Direct,
    /// The words of each draw's arguments.
    Indirect(Vec<Vec<u32>>),
    /// The same, with the number of draws in a buffer.
    Counted(Vec<Vec<u32>>, u32),
}

#[derive(Clone, Debug)]
pub struct Draw {
    pub code: Code,
    pub primitive: wgpu::PrimitiveState,
    pub compare: wgpu::CompareFunction,
    pub writes_depth: bool,
    pub bias: wgpu::DepthBiasState,
    pub stencil: wgpu::StencilState,
    pub reference: u32,
    /// These two are repeated over the targets.
    pub blends: Vec<Option<wgpu::BlendState>>,
    pub write_masks: Vec<wgpu::ColorWrites>,
    pub sample_mask: u64,
    pub alpha_to_coverage: bool,
    /// x, y, width, height and the range of depth.
    pub viewport: Option<[f32; 6]>,
    pub scissor: Option<[u32; 4]>,
    pub vertices: Vec<Vertex>,
    pub indices: Option<(Vec<u32>, wgpu::IndexFormat)>,
    /// Of the vertices or the indices. Without it, all.
    pub range: Option<Range<u32>>,
    pub base_vertex: i32,
    pub instances: Range<u32>,
    pub call: Call,
    /// Which of four tints the dynamic offset picks.
    pub tint: u32,
    pub opacity: f32,
}

impl Draw {
    pub fn of(vertices: Vec<Vertex>) -> Self {
        Draw {
            code: Code::PLAIN,
            primitive: Default::default(),
            compare: wgpu::CompareFunction::Less,
            writes_depth: true,
            bias: Default::default(),
            stencil: Default::default(),
            reference: 0,
            blends: vec![None],
            write_masks: vec![wgpu::ColorWrites::ALL],
            sample_mask: !0,
            alpha_to_coverage: false,
            viewport: None,
            scissor: None,
            vertices,
            indices: None,
            range: None,
            base_vertex: 0,
            instances: 0..1,
            call: Call::Direct,
            tint: 0,
            opacity: 1.0,
        }
    }

    /// Strips restart at `u32::MAX`.
    pub fn index(&mut self, indices: Vec<u32>, format: wgpu::IndexFormat) {
        self.indices = Some((indices, format));
        self.primitive.strip_index_format = self.primitive.topology.is_strip().then_some(format);
    }
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub size: [u32; 2],
    pub samples: u32,
    pub colors: Vec<TextureFormat>,
    pub depth_stencil: Option<TextureFormat>,
    pub draws: Vec<Draw>,
    /// The draw that begins a second pass, which loads what the first has stored.
    pub second_pass: Option<usize>,
    /// Whether each draw is in an occlusion query, which rules out some shortcuts.
    pub is_queried: bool,
}

/// Four channels for each sample of one aspect of an attachment.
pub struct Layer {
    pub format: TextureFormat,
    pub samples: Vec<[f32; 4]>,
}

pub struct Outcome {
    /// The colours, the first of them resolved, depth and stencil: those that there are.
    pub layers: Vec<Layer>,
    /// For each draw, the samples that passed.
    pub passed: Vec<u64>,
}

/// The instances that have a shift of their own.
pub const INSTANCES: u32 = 8;
/// No instance is moved further than this many pixels, right and down.
pub const MOST_SHIFT: f32 = 7.0;

pub fn scalar(format: TextureFormat) -> &'static str {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => "u32",
        Some(TextureSampleType::Sint) => "i32",
        _ => "f32",
    }
}

/// A vertex at these pixel coordinates of a viewport.
pub fn vertex_at([x, y]: [f32; 2], size: [u32; 2], z: f32, w: f32, color: [f32; 4]) -> Vertex {
    Vertex {
        position: [2.0 * x / size[0] as f32 - 1.0, 1.0 - 2.0 * y / size[1] as f32, z, 1.0].map(|at| at * w),
        color,
    }
}

/// Vertices that every renderer snaps alike and none has to clip, each within `reach` pixels of the one before.
pub fn scatter(random: &mut Random, size: [u32; 2], count: u32, reach: f32, depth: Range<f32>) -> Vec<Vertex> {
    let room = size.map(|side| (side as f32 - MOST_SHIFT).max(1.0));
    let mut place = room.map(|room| random.between(0.0, room));
    let vertex = |_| {
        place =
            [0, 1].map(|axis| random.between((place[axis] - reach).max(0.0), (place[axis] + reach).min(room[axis])));
        let (z, w) = (random.between(depth.start, depth.end), random.pick(&[0.5, 1.0, 2.0]));
        vertex_at(place.map(|at| (at * 8.0).floor() / 8.0), size, z, w, [(); 4].map(|()| random.between(0.0, 1.0)))
    };
    (0..count).map(vertex).collect()
}

impl Frame {
    pub fn new(size: [u32; 2], draws: Vec<Draw>) -> Self {
        let (colors, depth_stencil) = (vec![TextureFormat::Rgba32Float], Some(TextureFormat::Depth32FloatStencil8));
        Frame { size, samples: 1, colors, depth_stencil, draws, second_pass: None, is_queried: true }
    }

    pub fn draw(&self, gpu: &Gpu) -> Outcome {
        let target = |&format| gpu.target(format, self.size, self.samples);
        let (colors, depth_stencil) =
            (Vec::from_iter(self.colors.iter().map(target)), self.depth_stencil.as_ref().map(target));
        let resolves = |format: &&TextureFormat| self.samples > 1 && format.block_copy_size(None) < Some(16);
        let resolved = self.colors.first().filter(|format| resolves(format) && scalar(**format) == "f32");
        let resolved = resolved.map(|&format| gpu.target(format, self.size, 1));
        let (ty, count) = (wgpu::QueryType::Occlusion, self.draws.len());
        let queries = gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: count as u32 });

        let split = self.second_pass.unwrap_or(count);
        for (keep, draws) in [(false, 0..split), (true, split..count)].into_iter().filter(|(_, of)| !of.is_empty()) {
            let (resolve, depth_stencil, occlusion) = (resolved.as_ref(), depth_stencil.as_ref(), Some(&queries));
            Pass { colors: &Vec::from_iter(&colors), resolve, depth_stencil, keep, occlusion }.draw(gpu, |pass| {
                if !self.is_queried {
                    return self.draws[draws].iter().for_each(|draw| self.record(gpu, pass, draw));
                }
                for at in draws {
                    pass.begin_occlusion_query(at as u32);
                    self.record(gpu, pass, &self.draws[at]);
                    pass.end_occlusion_query();
                }
            });
        }
        let passed = gpu.buffer(&vec![0u64; count]);
        gpu.run(|encoder| encoder.resolve_query_set(&queries, 0..count as u32, &passed, 0));

        let colors = colors.iter().chain(&resolved).map(|view| (view, TextureAspect::All));
        let aspects = [TextureAspect::DepthOnly, TextureAspect::StencilOnly];
        let others = depth_stencil.iter().flat_map(|view| aspects.map(|aspect| (view, aspect)));
        let layers = colors.chain(others).filter_map(|(view, aspect)| read(gpu, view.texture(), aspect)).collect();
        Outcome { layers, passed: gpu.read_buffer(&passed) }
    }

    fn wgsl(&self, code: &Code) -> String {
        let (mut outputs, mut writes) = (code.outputs.to_string(), String::new());
        let first = if code.outputs.contains("blend_src") { "@blend_src(0)" } else { "" };
        for (at, &format) in self.colors.iter().enumerate() {
            let (scalar, order) = (scalar(format), ["rgba", "gbar", "barg"][at % 3]);
            // Integers come from what is not interpolated, so that they are exact.
            let value = if scalar == "f32" { format!("color.{order}") } else { "vec4u(in.ids, pixel) % 100u".into() };
            outputs += &format!("@location({at}) {first} color{at}: vec4<{scalar}>,");
            writes += &format!("out.color{at} = vec4<{scalar}>({value});");
        }
        if outputs.is_empty() {
            outputs += "@location(0) unused: f32";
        }
        let parts = [
            ("$interpolation", code.interpolation),
            ("$vertex_outputs", code.vertex_outputs),
            ("$vertex", code.vertex),
            ("$inputs", code.inputs),
            ("$outputs", &outputs),
            ("$fragment", code.fragment),
            ("$writes", &writes),
        ];
        let template = format!("enable clip_distances, dual_source_blending;{}", include_str!("frame.wgsl"));
        parts.iter().fold(template, |wgsl, (name, text)| wgsl.replace(name, text))
    }

    fn pipeline(&self, gpu: &Gpu, draw: &Draw, group: &wgpu::BindGroupLayout) -> wgpu::RenderPipeline {
        let buffer = |array_stride, step_mode, attributes| {
            Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })
        };
        let target = |(at, &format): (usize, _)| {
            let blend = draw.blends[at % draw.blends.len()].filter(|_| scalar(format) == "f32");
            Some(wgpu::ColorTargetState { format, blend, write_mask: draw.write_masks[at % draw.write_masks.len()] })
        };
        let depth_stencil = |format: TextureFormat| wgpu::DepthStencilState {
            format,
            depth_write_enabled: format.has_depth_aspect().then_some(draw.writes_depth),
            depth_compare: format.has_depth_aspect().then_some(draw.compare),
            stencil: if format.has_stencil_aspect() { draw.stencil.clone() } else { Default::default() },
            bias: draw.bias,
        };
        let layout =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(group)], immediate_size: 4 };
        let layout = gpu.device.create_pipeline_layout(&layout);
        Pipeline {
            wgsl: &self.wgsl(&draw.code),
            fragment: (!self.colors.is_empty()).then_some("shade"),
            buffers: &[
                buffer(32, wgpu::VertexStepMode::Vertex, &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4][..]),
                buffer(8, wgpu::VertexStepMode::Instance, &wgpu::vertex_attr_array![2 => Float32x2][..]),
            ],
            primitive: draw.primitive,
            depth_stencil: self.depth_stencil.map(depth_stencil),
            multisample: wgpu::MultisampleState {
                count: self.samples,
                mask: draw.sample_mask,
                alpha_to_coverage_enabled: draw.alpha_to_coverage,
            },
            targets: &Vec::from_iter(self.colors.iter().enumerate().map(target)),
        }
        .create_with(gpu, Some(&layout))
    }

    fn record(&self, gpu: &Gpu, pass: &mut wgpu::RenderPass, draw: &Draw) {
        let ty = wgpu::BufferBindingType::Uniform;
        let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None };
        let entries =
            &[wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::VERTEX, ty, count: None }];
        let group = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let tints = gpu.buffer(&[1.0f32, 0.75, 0.5, 0.25].map(|tint| [[tint, 1.0, tint, 1.0]; 16]));
        let tints = wgpu::BufferBinding { buffer: &tints, offset: 0, size: wgpu::BufferSize::new(16) };
        pass.set_pipeline(&self.pipeline(gpu, draw, &group));
        pass.set_bind_group(0, &gpu.bind(&group, &[wgpu::BindingResource::Buffer(tints)]), &[256 * draw.tint]);
        pass.set_immediates(0, &draw.opacity.to_ne_bytes());

        let [x, y, width, height, near, far] =
            draw.viewport.unwrap_or([0.0, 0.0, self.size[0] as f32, self.size[1] as f32, 0.0, 1.0]);
        pass.set_viewport(x, y, width, height, near, far);
        let shift = |at: u32| [2.0 * at as f32 / width.max(1.0), -2.0 * (at * 3 % INSTANCES) as f32 / height.max(1.0)];
        pass.set_vertex_buffer(0, gpu.buffer(&draw.vertices).slice(..));
        pass.set_vertex_buffer(1, gpu.buffer(&Vec::from_iter((0..INSTANCES).map(shift))).slice(..));
        let [x, y, width, height] = draw.scissor.unwrap_or([0, 0, self.size[0], self.size[1]]);
        pass.set_scissor_rect(x, y, width, height);
        pass.set_stencil_reference(draw.reference);
        pass.set_blend_constant(wgpu::Color { r: 0.25, g: 0.5, b: 0.625, a: 0.75 });
        if let Some((indices, format)) = &draw.indices {
            let short = || gpu.buffer(&Vec::from_iter(indices.iter().map(|&index| index as u16)));
            let buffer = if *format == wgpu::IndexFormat::Uint16 { short() } else { gpu.buffer(indices) };
            pass.set_index_buffer(buffer.slice(..), *format);
        }

        let count = draw.indices.as_ref().map_or(draw.vertices.len(), |(indices, _)| indices.len());
        let (range, instances) = (draw.range.clone().unwrap_or(0..count as u32), draw.instances.clone());
        let words = |draws: &Vec<Vec<u32>>| gpu.buffer(&draws.concat());
        match (&draw.call, draw.indices.is_some()) {
            (Call::Direct, false) => pass.draw(range, instances),
            (Call::Direct, true) => pass.draw_indexed(range, draw.base_vertex, instances),
            (Call::Indirect(all), false) => pass.multi_draw_indirect(&words(all), 0, all.len() as u32),
            (Call::Indirect(all), true) => pass.multi_draw_indexed_indirect(&words(all), 0, all.len() as u32),
            (Call::Counted(all, count), false) => {
                pass.multi_draw_indirect_count(&words(all), 0, &gpu.buffer(&[*count]), 0, all.len() as u32);
            }
            (Call::Counted(all, count), true) => {
                pass.multi_draw_indexed_indirect_count(&words(all), 0, &gpu.buffer(&[*count]), 0, all.len() as u32);
            }
        }
    }
}

/// Through a shader, since samples and some depths cannot be copied.
fn read(gpu: &Gpu, texture: &wgpu::Texture, aspect: TextureAspect) -> Option<Layer> {
    let (format, samples) = (texture.format().aspect_specific_format(aspect)?, texture.sample_count());
    let kind = if samples > 1 { "multisampled_2d" } else { "2d" };
    let ty = match format.has_depth_aspect() {
        true => format!("texture_depth_{kind}"),
        false => format!("texture_{kind}<{}>", scalar(format)),
    };
    let wgsl = format!(
        "@group(0) @binding(0) var image: {ty};
        @group(0) @binding(1) var<storage, read_write> samples: array<vec4f>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            samples[(id.y * textureDimensions(image).x + id.x) * {samples} + id.z] = vec4f(textureLoad(image, id.xy, id.z));
        }}"
    );
    let view = texture.create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() });
    let size = [texture.width(), texture.height(), samples];
    let buffer = gpu.buffer(&vec![[0f32; 4]; size.iter().product::<u32>() as usize]);
    gpu.compute(&wgsl, &[wgpu::BindingResource::TextureView(&view), buffer.as_entire_binding()], size);
    Some(Layer { format, samples: gpu.read_buffer(&buffer) })
}
