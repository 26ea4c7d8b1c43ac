//! Arrays of textures, indexed as a bindless renderer indexes its materials.

use super::Workload;
use super::devices::Pipeline;
use super::devices::arrays::{IMAGE, SAMPLER};
use super::kit::{Draw, Geometry, Scene};
use nagapipe::wgpu::TextureFormat::{Rgba8Unorm, Rgba8UnormSrgb};
use nagapipe::wgpu::{AddressMode, BindingResource, Features, TextureView, TextureViewDimension::D2};

const TEXTURES: u32 = 256;

pub fn all() -> [Workload; 2] {
    let features =
        Features::TEXTURE_BINDING_ARRAY | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING;
    [("large-patches", 64), ("small-patches", 4)]
        .map(|(name, side)| Workload { features, ..Workload::new("bindings", name, move |scene| patches(scene, side)) })
}

/// Each square of `side` pixels has another texture, in one of two formats.
fn patches(scene: &mut Scene, side: u32) -> TextureView {
    let wgsl = &format!(
        "enable wgpu_binding_array;
        @group(0) @binding(0) var filtering: sampler;
        @group(0) @binding(1) var images: binding_array<texture_2d<f32>>;
        @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
            return vec4f(vec2f(f32(index & 1), f32(index >> 1)) * 4.0 - 1.0, 0.0, 1.0);
        }}
        @fragment fn shade(@builtin(position) position: vec4f) -> @location(0) vec4f {{
            let square = vec2u(position.xy) / {side};
            return textureSample(images[(square.x + 23 * square.y) % {TEXTURES}], filtering, position.xy / 50.0);
        }}"
    );
    let format = |seed: u32| if seed.is_multiple_of(2) { Rgba8Unorm } else { Rgba8UnormSrgb };
    let images = Vec::from_iter((0..TEXTURES).map(|seed| scene.pattern(format(seed), 64, D2, seed)));
    let images = Vec::from_iter(&images);
    let sampler = scene.sampler(AddressMode::Repeat);
    let (layout, bindings) = scene.gpu.bind_arrays(&[
        (SAMPLER, 0, BindingResource::Sampler(&sampler)),
        (IMAGE, TEXTURES, BindingResource::TextureViewArray(&images)),
    ]);
    let pipeline =
        Pipeline { wgsl, fragment: Some("shade"), targets: &[Some(Rgba8Unorm.into())], ..Default::default() };
    let pipeline = pipeline.create_with(scene.gpu, Some(&layout));
    let draw = Draw { pipeline, bindings, geometry: Geometry::Generated(3), instances: 0..1, scissor: None };
    scene.pass(scene.flat(Rgba8Unorm), vec![draw])
}
