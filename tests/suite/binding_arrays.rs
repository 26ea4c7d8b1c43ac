//! Arrays of textures, samplers and buffers, with indices that differ between pixels.

use crate::kit::arrays::{IMAGE, SAMPLER};
use crate::kit::{Gpu, NAGAPIPE, Pass, Pipeline, Random, describe};
use nagapipe::wgpu::util::DeviceExt;
use nagapipe::wgpu::{self, BindingResource, BindingType, TextureFormat::*};

const SIDE: u32 = 24;
/// What the layouts have room for. Far fewer are bound.
const ROOM: u32 = 100_000;

/// Textures of several formats and sizes, and samplers of several modes.
pub struct Mosaic {
    textures: Vec<wgpu::TextureView>,
    samplers: Vec<wgpu::Sampler>,
}

impl Mosaic {
    pub fn new(gpu: &Gpu) -> Self {
        let mut random = Random(7);
        let texture = |format: wgpu::TextureFormat| {
            let side = 4 << random.below(3);
            let descriptor = wgpu::TextureDescriptor { mip_level_count: 3, ..describe(format, [side, side, 1]) };
            let bytes = Vec::from_iter((0..8 * side * side).map(|_| random.below(256) as u8));
            let texture = gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), &bytes);
            texture.create_view(&Default::default())
        };
        let sampler = |(address_mode_u, filter)| {
            let descriptor = wgpu::SamplerDescriptor { address_mode_u, ..Default::default() };
            gpu.device.create_sampler(&wgpu::SamplerDescriptor { mag_filter: filter, min_filter: filter, ..descriptor })
        };
        let modes = [
            (wgpu::AddressMode::Repeat, wgpu::FilterMode::Linear),
            (wgpu::AddressMode::MirrorRepeat, wgpu::FilterMode::Nearest),
        ];
        Self {
            textures: [Rgba8Unorm, R8Unorm, Rgba8Unorm, Bgra8UnormSrgb, R8Unorm].map(texture).into(),
            samplers: modes.map(sampler).into(),
        }
    }

    /// Pixel `n` samples texture `n % 7` with sampler `n % 3`, some of which are not bound. `size` ends the arrays' types.
    pub fn indexed(&self, gpu: &Gpu, size: &str) -> Vec<u8> {
        let textures = Vec::from_iter(&self.textures);
        let samplers = Vec::from_iter(&self.samplers);
        let declarations = format!(
            "@group(0) @binding(0) var images: binding_array<texture_2d<f32>{size}>;
            @group(0) @binding(1) var samplers: binding_array<sampler{size}>;"
        );
        let resources = [BindingResource::TextureViewArray(&textures), BindingResource::SamplerArray(&samplers)];
        draw(gpu, &declarations, "images[n % 7], samplers[n % 3]", ROOM, resources)
    }

    fn single(&self, gpu: &Gpu, texture: usize, sampler: usize) -> Vec<u8> {
        let declarations = "@group(0) @binding(0) var image: texture_2d<f32>; @group(0) @binding(1) var one: sampler;";
        let texture = BindingResource::TextureView(&self.textures[texture]);
        draw(gpu, declarations, "image, one", 0, [texture, BindingResource::Sampler(&self.samplers[sampler])])
    }
}

fn draw(gpu: &Gpu, declarations: &str, chosen: &str, room: u32, [images, samplers]: [BindingResource; 2]) -> Vec<u8> {
    let wgsl = &format!(
        "enable wgpu_binding_array;
        {declarations}
        @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
            return vec4f(vec2f(f32(index & 1), f32(index >> 1)) * 4.0 - 1.0, 0.0, 1.0);
        }}
        @fragment fn shade(@builtin(position) position: vec4f) -> @location(0) vec4f {{
            let n = u32(position.y) * {SIDE} + u32(position.x);
            return textureSample({chosen}, position.xy * position.yx * 0.01);
        }}"
    );
    let (layout, group) = gpu.bind_arrays(&[(IMAGE, room, images), (SAMPLER, room.min(2), samplers)]);
    let pipeline =
        Pipeline { wgsl, fragment: Some("shade"), targets: &[Some(Rgba8Unorm.into())], ..Default::default() };
    let pipeline = pipeline.create_with(gpu, Some(&layout));
    let target = gpu.target(Rgba8Unorm, [SIDE; 2], 1);
    Pass { colors: &[&target], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    });
    gpu.read(&target)
}

#[test]
fn an_indexed_sample_has_the_bytes_of_a_plain_one_and_what_is_not_bound_gives_zeros() {
    let gpu = &*NAGAPIPE;
    let mosaic = Mosaic::new(gpu);
    let plain: [[_; 2]; 5] = std::array::from_fn(|image| [0, 1].map(|sampler| mosaic.single(gpu, image, sampler)));
    let pixel = |n: usize| {
        let picture = plain.get(n % 7).and_then(|pictures| pictures.get(n % 3));
        picture.map_or(&[0; 4][..], |picture| &picture[4 * n..][..4])
    };
    let expected = Vec::from_iter((0..(SIDE * SIDE) as usize).flat_map(pixel).copied());
    assert!(mosaic.indexed(gpu, "") == expected, "read in place");
    assert!(mosaic.indexed(gpu, ", 6") == expected, "copied");
}

#[test]
fn each_invocation_reaches_its_own_buffer_and_no_index_reaches_another() {
    let gpu = &*NAGAPIPE;
    let wgsl = "enable wgpu_binding_array;
        struct Words { words: array<u32> }
        @group(0) @binding(0) var<storage, read_write> buffers: binding_array<Words>;
        @compute @workgroup_size(128) fn main(@builtin(local_invocation_index) n: u32) {
            let index = select(n % 50, n << 25, n >= 100);
            buffers[index].words[n / 50] += n + arrayLength(&buffers[index].words);
        }";
    let buffers = Vec::from_iter((0..40).map(|at| gpu.buffer(&vec![1000u32; 1 + at % 3])));
    let bound = Vec::from_iter(buffers.iter().map(wgpu::Buffer::as_entire_buffer_binding));
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let ty = BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let resource = BindingResource::BufferArray(&bound);
    let (layout, _) = gpu.bind_arrays(&[(ty, ROOM, resource.clone())]);
    gpu.dispatch(&gpu.shader(wgsl), Some(&layout), Default::default(), &[resource], [1; 3]);
    for (at, buffer) in (0..).zip(&buffers) {
        let length = 1 + at % 3;
        let expected = [1000 + at + length, 1050 + at + length, 1000];
        assert_eq!(gpu.read_buffer::<u32>(buffer), expected[..length as usize]);
    }
}
