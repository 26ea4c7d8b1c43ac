//! Copies one texture over another, for mipmaps, for windows, and to turn depths into floats that can be filtered.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::textures::{level_view, sampler};
use crate::scene::plan::{Filter, Sampling};

const SHADER: &str = "
    struct Corner { @builtin(position) clip: vec4f, @location(0) uv: vec2f }

    // Instance 1 is upside down.
    @vertex fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) flip: u32) -> Corner {
        let corner = vec2f(vec2u(index << 1, index) & vec2u(2));
        return Corner(vec4f(2 * corner - 1, 0, 1), vec2f(corner.x, select(1 - corner.y, corner.y, flip == 1)));
    }

    @group(0) @binding(0) var source: texture_2d<f32>;
    @group(0) @binding(1) var linear: sampler;

    @fragment fn copy(corner: Corner) -> @location(0) vec4f {
        return textureSampleLevel(source, linear, corner.uv, 0);
    }

    @group(0) @binding(0) var depths: texture_depth_2d;
    @group(0) @binding(0) var samples: texture_depth_multisampled_2d;

    @fragment fn depth(corner: Corner) -> @location(0) vec4f {
        return vec4f(textureLoad(depths, vec2u(corner.clip.xy), 0));
    }

    @fragment fn first_sample(corner: Corner) -> @location(0) vec4f {
        return vec4f(textureLoad(samples, vec2u(corner.clip.xy), 0));
    }";

/// The name of the shaders that only copy what a scene has made.
pub const BLIT_LABEL: &str = "the built-in copy";

pub struct Blitter {
    device: wgpu::Device,
    sampler: wgpu::Sampler,
    /// Made when first needed, for each entry point and format of target.
    pipelines: Mutex<HashMap<(&'static str, wgpu::TextureFormat), wgpu::RenderPipeline>>,
}

impl Blitter {
    pub fn new(device: &wgpu::Device) -> Blitter {
        Blitter {
            device: device.clone(),
            sampler: sampler(device, Sampling::clamped(Filter::Linear)),
            pipelines: Mutex::default(),
        }
    }

    /// Draws each level after the first from the one before it.
    pub fn make_mipmaps(&self, encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture) {
        for level in 1..texture.mip_level_count() {
            for layer in 0..texture.depth_or_array_layers() {
                let [larger, smaller] =
                    [level - 1, level].map(|level| level_view(texture, texture.format(), layer, level));
                self.copy(encoder, &larger, &smaller, false);
            }
        }
    }

    pub fn copy(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::TextureView,
        target: &wgpu::TextureView,
        flip: bool,
    ) {
        let format = target.texture().format();
        let (entry, bound) = match (source.texture().format().has_depth_aspect(), source.texture().sample_count()) {
            (false, _) => ("copy", 2),
            (true, 1) => ("depth", 1),
            (true, _) => ("first_sample", 1),
        };
        let pipeline =
            self.pipelines.lock().entry((entry, format)).or_insert_with(|| self.pipeline(entry, format)).clone();
        let entries = [
            wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(source) },
            wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&self.sampler) },
        ];
        let layout = &pipeline.get_bind_group_layout(0);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries[..bound],
        });
        let color = wgpu::RenderPassColorAttachment {
            view: target,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder
            .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, u32::from(flip)..u32::from(flip) + 1);
    }

    fn pipeline(&self, entry: &str, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module =
            &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(BLIT_LABEL), source });
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(BLIT_LABEL),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(entry),
                compilation_options: Default::default(),
                targets: &[Some(format.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
