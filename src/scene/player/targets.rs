//! The textures that a pass draws into.

use wgpu::{LoadOp, Operations, StoreOp, TextureFormat, TextureUsages, TextureViewDimension};

use super::Canvas;
use super::textures::{describe, level_view, whole_view};
use crate::scene::Scene;
use crate::scene::plan::{Filter, Pass, Target};

pub const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

/// What a pipeline must know of its pass.
#[derive(Clone, Copy)]
pub struct Layout {
    pub format: TextureFormat,
    pub samples: u32,
    pub depth: bool,
}

impl Layout {
    pub fn of(pass: &Pass, canvas: Canvas) -> Layout {
        let samples = if pass.target == Target::Image { canvas.samples } else { 1 };
        let format = match pass.target {
            Target::Image if !canvas.float => TextureFormat::Rgba8Unorm,
            Target::Cube => TextureFormat::Rgba16Float,
            // WebGPU neither resolves nor blends 32-bit floats.
            _ if samples > 1 || pass.draws.iter().any(|draw| draw.state.blend) => TextureFormat::Rgba16Float,
            _ => TextureFormat::Rgba32Float,
        };
        Layout { format, samples, depth: pass.depth }
    }
}

pub struct Side {
    pub sampled: wgpu::TextureView,
    /// The first level of each layer.
    drawn: Vec<wgpu::TextureView>,
}

pub struct Attachments {
    /// Two where the pass needs its own last frame, and otherwise one.
    sides: Vec<Side>,
    multisampled: Option<wgpu::TextureView>,
    depth: Option<wgpu::TextureView>,
}

impl Attachments {
    pub fn new(device: &wgpu::Device, scene: &Scene, pass: &Pass, canvas: Canvas) -> Attachments {
        let (layout, [width, height]) = (Layout::of(pass, canvas), pass.target.size(canvas.size));
        let (dimension, layers) =
            if pass.target == Target::Cube { (TextureViewDimension::Cube, 6) } else { (TextureViewDimension::D2, 1) };
        let mut readers = scene.passes.iter().flat_map(Pass::pass_inputs);
        let mipmaps = readers.any(|(target, input)| target == pass.target && input.sampling.filter == Filter::Mipmap);
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC;
        let side = |_| {
            let texture = device.create_texture(&describe(layout.format, [width, height, layers], mipmaps, usage));
            Side {
                sampled: whole_view(&texture, dimension),
                drawn: (0..layers).map(|layer| level_view(&texture, layer, 0)).collect(),
            }
        };
        let scratch = |format| {
            let descriptor = describe(format, [width, height, 1], false, TextureUsages::RENDER_ATTACHMENT);
            device
                .create_texture(&wgpu::TextureDescriptor { sample_count: layout.samples, ..descriptor })
                .create_view(&Default::default())
        };
        let feeds_itself = pass.keeps_pixels() || pass.reads().any(|target| target == pass.target);
        Attachments {
            sides: (0..=usize::from(feeds_itself)).map(side).collect(),
            multisampled: (layout.samples > 1).then(|| scratch(layout.format)),
            depth: layout.depth.then(|| scratch(DEPTH_FORMAT)),
        }
    }

    pub fn side(&self, side: usize) -> &Side {
        &self.sides[side % self.sides.len()]
    }

    pub fn begin<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        pass: &Pass,
        side: usize,
        layer: usize,
    ) -> wgpu::RenderPass<'e> {
        let drawn = &self.side(side).drawn[layer];
        let load = if pass.keeps_pixels() { LoadOp::Load } else { LoadOp::Clear(pass.background) };
        let (view, resolve_target, store) = match &self.multisampled {
            Some(samples) => (samples, Some(drawn), StoreOp::Discard),
            None => (drawn, None, StoreOp::Store),
        };
        let depth_ops = Some(Operations { load: LoadOp::Clear(1.0), store: StoreOp::Discard });
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target,
                ops: Operations { load, store },
            })],
            depth_stencil_attachment: self.depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }
}
