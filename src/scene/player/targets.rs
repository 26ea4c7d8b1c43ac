//! The textures that a pass draws into.

use std::cmp::Reverse;

use wgpu::{LoadOp, Operations, StoreOp, TextureFormat, TextureUsages, TextureViewDimension};

use super::textures::{describe, level_view, whole_view};
use super::{Blitter, Canvas};
use crate::scene::Scene;
use crate::scene::cascade::Step;
use crate::scene::plan::{Filter, Pass, Source, Target};

pub const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

/// What a pipeline must know of its pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    pub format: TextureFormat,
    pub samples: u32,
    pub depth: bool,
}

impl Layout {
    pub fn of(pass: &Pass, canvas: Canvas) -> Layout {
        let samples = if matches!(pass.target, Target::Image | Target::Scene) { canvas.samples } else { 1 };
        let format = match pass.target {
            Target::Image if !canvas.float && pass.format == TextureFormat::Rgba8UnormSrgb => {
                TextureFormat::Rgba8UnormSrgb
            }
            Target::Image if !canvas.float => TextureFormat::Rgba8Unorm,
            _ if pass.format != TextureFormat::Rgba32Float && pass.target != Target::Image => pass.format,
            // WebGPU neither resolves nor blends 32-bit floats.
            _ if samples > 1 || pass.draws.iter().any(|draw| draw.state.blend) => TextureFormat::Rgba16Float,
            _ => TextureFormat::Rgba32Float,
        };
        Layout { format, samples, depth: pass.depth }
    }

    /// Fails with the sample counts that the adapter has, if this one is not among them.
    pub fn check(self, adapter: &wgpu::Adapter) -> Result<(), String> {
        let formats = [self.format].into_iter().chain(self.depth.then_some(DEPTH_FORMAT));
        let flags = formats.map(|format| adapter.get_texture_format_features(format).flags);
        let counts = flags.fold(wgpu::TextureFormatFeatureFlags::all(), |all, one| all & one).supported_sample_counts();
        match counts.contains(&self.samples) {
            true => Ok(()),
            false => Err(format!("--samples {}: the device has only {counts:?}", self.samples)),
        }
    }
}

#[derive(Clone)]
pub struct Side {
    pub sampled: wgpu::TextureView,
    /// The first level of each layer.
    drawn: Vec<wgpu::TextureView>,
}

#[derive(Clone)]
pub struct Attachments {
    /// Two where the pass needs its own last frame, and otherwise one.
    sides: Vec<Side>,
    multisampled: Option<wgpu::TextureView>,
    depth: Option<wgpu::TextureView>,
    /// The depth as floats, if a shader reads it.
    pub depth_copy: Option<wgpu::TextureView>,
}

/// A flood's jumps take turns with two textures. Gives the earlier pass whose texture this one draws over.
fn reused(scene: &Scene, pass: &Pass) -> Option<usize> {
    let Target::Cascade(flood, Step::Jump(Reverse(power))) = pass.target else { return None };
    // The result has one of its own, since a step may read that of the last frame.
    scene.position(Target::Cascade(flood, Step::Jump(Reverse(power + 2)))).filter(|_| power > 0)
}

impl Attachments {
    /// A pass of compute shaders has none.
    pub fn of_passes(
        device: &wgpu::Device,
        scene: &Scene,
        canvas: Canvas,
        sizes: &[[u32; 2]],
    ) -> Vec<Option<Attachments>> {
        let mut all: Vec<Option<Attachments>> = Vec::new();
        for (pass, &size) in scene.passes.iter().zip(sizes) {
            all.push(match pass.target {
                Target::Storage => None,
                _ if let Some(earlier) = reused(scene, pass) => all[earlier].clone(),
                _ => Some(Attachments::new(device, scene, pass, Layout::of(pass, canvas), size)),
            });
        }
        all
    }

    fn new(
        device: &wgpu::Device,
        scene: &Scene,
        pass: &Pass,
        layout: Layout,
        [width, height]: [u32; 2],
    ) -> Attachments {
        let (dimension, layers) =
            if pass.target == Target::Cube { (TextureViewDimension::Cube, 6) } else { (TextureViewDimension::D2, 1) };
        let readers = scene.passes.iter().flat_map(Pass::pass_inputs).filter(|(target, _)| *target == pass.target);
        let readers = Vec::from_iter(readers.map(|(_, input)| input));
        let mipmaps = readers.iter().any(|input| input.sampling.filter == Filter::Mipmap);
        let depth_is_read = readers.iter().any(|input| matches!(input.source, Source::Depth(_)));
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC;
        let side = |_| {
            // Only drawing encodes sRGB. Whoever reads the texture gets its bytes as they are.
            let descriptor = describe(layout.format.remove_srgb_suffix(), [width, height, layers], mipmaps, usage);
            let texture =
                device.create_texture(&wgpu::TextureDescriptor { view_formats: &[layout.format], ..descriptor });
            Side {
                sampled: whole_view(&texture, dimension),
                drawn: (0..layers).map(|layer| level_view(&texture, layout.format, layer, 0)).collect(),
            }
        };
        let scratch = |format, sample_count, is_read| {
            let mut descriptor = describe(format, [width, height, 1], false, TextureUsages::RENDER_ATTACHMENT);
            descriptor.usage.set(TextureUsages::TEXTURE_BINDING, is_read);
            device
                .create_texture(&wgpu::TextureDescriptor { sample_count, ..descriptor })
                .create_view(&Default::default())
        };
        let feeds_itself = pass.keeps_pixels() || pass.reads().any(|target| target == pass.target);
        Attachments {
            sides: (0..=usize::from(feeds_itself)).map(side).collect(),
            multisampled: (layout.samples > 1).then(|| scratch(layout.format, layout.samples, false)),
            depth: layout.depth.then(|| scratch(DEPTH_FORMAT, layout.samples, depth_is_read)),
            depth_copy: depth_is_read.then(|| scratch(TextureFormat::R32Float, 1, true)),
        }
    }

    pub fn side(&self, side: usize) -> &Side {
        &self.sides[side % self.sides.len()]
    }

    /// Makes what later passes read from what has been drawn.
    pub fn finish(&self, encoder: &mut wgpu::CommandEncoder, blitter: &Blitter, side: usize) {
        blitter.make_mipmaps(encoder, self.side(side).sampled.texture());
        if let Some((depth, copy)) = self.depth.as_ref().zip(self.depth_copy.as_ref()) {
            blitter.copy(encoder, depth, copy, false);
        }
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
        let keep_depth = if self.depth_copy.is_some() { StoreOp::Store } else { StoreOp::Discard };
        let depth_ops = Some(Operations { load: LoadOp::Clear(1.0), store: keep_depth });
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
