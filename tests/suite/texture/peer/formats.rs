//! Each format of the table as a texture, a storage texture, a target and a vertex attribute.

use nagapipe::internal::format::{ChannelType, Codec, Format, Layout, Numeric};
use nagapipe::wgpu::{self, BindingResource, TextureFormat, TextureUsages};
use proptest::prelude::RngExt;

use super::super::lab::{noise, rng};
use super::{on_both, shade, upload};
use crate::kit::{Gpu, LAVAPIPE, Pass, Pipeline, describe};

/// A whole number of blocks of most sizes.
const SIDE: u32 = 24;
const TEXELS: usize = (SIDE * SIDE) as usize;

/// The colour formats that both devices can use in this way.
fn usable(usage: TextureUsages) -> Vec<(Format, TextureFormat)> {
    let features = LAVAPIPE.device.features();
    let can = |format: TextureFormat| {
        features.contains(format.required_features())
            && format.has_color_aspect()
            && format.guaranteed_format_features(features).allowed_usages.contains(usage)
    };
    Format::ALL.iter().filter_map(|&format| Some((format, format.to_wgpu().filter(|&format| can(format))?))).collect()
}

fn scalar(format: Format) -> &'static str {
    match format.channel_type() {
        ChannelType::Float => "f32",
        ChannelType::Uint => "u32",
        ChannelType::Sint => "i32",
    }
}

fn load_all(gpu: &Gpu, format: Format, texture: &wgpu::Texture) -> Vec<[u32; 4]> {
    let wgsl = format!(
        "@group(0) @binding(0) var image: texture_2d<{}>;
        @group(0) @binding(1) var<storage, read_write> texels: array<vec4u>;
        @compute @workgroup_size({SIDE}) fn load(@builtin(global_invocation_id) at: vec3u) {{
            texels[at.y * {SIDE} + at.x] = bitcast<vec4u>(textureLoad(image, at.xy, 0));
        }}",
        scalar(format)
    );
    let (view, texels) = (texture.create_view(&Default::default()), gpu.buffer(&[[0u32; 4]; TEXELS]));
    gpu.compute(&wgsl, &[BindingResource::TextureView(&view), texels.as_entire_binding()], [1, SIDE, 1]);
    gpu.read_buffer(&texels)
}

/// The distance from a value to the next that the channel can hold.
fn step(format: Format, channel: usize, value: f32) -> f32 {
    let (field, numeric) = format.channel(channel);
    match numeric {
        Numeric::Unorm => 1.0 / field.unsigned_max() as f32,
        Numeric::Snorm => 1.0 / field.signed_max() as f32,
        Numeric::Srgb => (2.4 / 1.055 * value.powf(1.4 / 2.4)).max(1.0 / 12.92) / 255.0,
        _ if field.bits == 32 => 0.0,
        _ => value.abs().max(1.0 / 16384.0) / (1 << (field.bits - 5).min(10)) as f32,
    }
}

fn assert_close(format: Format, steps: f32, (ours, theirs): (Vec<[u32; 4]>, Vec<[u32; 4]>)) {
    assert!(ours.iter().any(|texel| *texel != ours[0]), "{format:?} gave nothing");
    for (ours, theirs) in ours.iter().zip(theirs) {
        let (a, b) = (ours.map(f32::from_bits), theirs.map(f32::from_bits));
        for at in 0..4 {
            let inexact = at < format.channels() && format.channel_type() == ChannelType::Float;
            let close = inexact && (a[at] - b[at]).abs() <= steps * step(format, at, a[at].max(b[at]));
            assert!(ours[at] == theirs[at] || close, "{format:?}: {a:?} {ours:x?}, not {b:?} {theirs:x?}");
        }
    }
}

#[test]
fn textures_read_as_on_lavapipe() {
    let mut rng = rng();
    for (format, wgpu_format) in usable(TextureUsages::TEXTURE_BINDING) {
        let bytes: Vec<_> = noise(format, &mut rng).take(TEXELS * 16).collect();
        let size = format.block_size().map(|block| SIDE.next_multiple_of(block));
        let descriptor = describe(wgpu_format, [size[0], size[1], 1]);
        // Direct3D, whose rules WebGPU takes for BC, allows 3% of the endpoints' distance.
        let steps = match format.layout() {
            Layout::Compressed(Codec::Bc1 | Codec::Bc2 | Codec::Bc3 | Codec::Bc4 | Codec::Bc5, _) => {
                0.03 * format.channel(0).0.unsigned_max() as f32
            }
            _ => 0.5,
        };
        assert_close(format, steps, on_both(|gpu| load_all(gpu, format, &upload(gpu, &descriptor, &bytes))));
    }
}

/// Floats reach past the range of normalised formats. Integers fit, since Vulkan leaves the others undefined.
fn colors(format: Format) -> Vec<[u32; 4]> {
    let mut rng = rng();
    let mut channel = |at: usize| {
        let field = format.channel(at.min(format.channels() - 1)).0;
        match format.channel_type() {
            ChannelType::Float => rng.random_range(-1.2f32..1.2).to_bits(),
            ChannelType::Uint => rng.random_range(0..=field.unsigned_max()),
            ChannelType::Sint => rng.random_range(!field.signed_max()..=field.signed_max()) as u32,
        }
    };
    (0..TEXELS).map(|_| std::array::from_fn(&mut channel)).collect()
}

/// Each device fills a texture in its own way, and nagapipe reads both.
fn assert_written_alike(usage: TextureUsages, write: impl Fn(&Gpu, Format, &wgpu::TextureView, &wgpu::Buffer)) {
    for (format, wgpu_format) in usable(usage) {
        let mut descriptor = describe(wgpu_format, [SIDE, SIDE, 1]);
        descriptor.usage |= usage;
        let (ours, theirs) = on_both(|gpu| {
            let view = gpu.device.create_texture(&descriptor).create_view(&Default::default());
            write(gpu, format, &view, &gpu.buffer(&colors(format)));
            gpu.read::<u8>(&view)
        });
        let gpu = &crate::kit::NAGAPIPE;
        let [ours, theirs] = [ours, theirs].map(|bytes| load_all(gpu, format, &upload(gpu, &descriptor, &bytes)));
        // Either neighbour of a value may be stored.
        assert_close(format, 1.2, (ours, theirs));
    }
}

#[test]
fn targets_are_written_as_on_lavapipe() {
    assert_written_alike(TextureUsages::RENDER_ATTACHMENT, |gpu, format, view, colors| {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage> colors: array<vec4<{0}>>;
            @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4<{0}> {{
                return colors[u32(at.y) * {SIDE} + u32(at.x)];
            }}",
            scalar(format)
        );
        shade(gpu, view, &wgsl, &[colors.as_entire_binding()]);
    });
}

#[test]
fn storage_textures_are_written_as_on_lavapipe() {
    assert_written_alike(TextureUsages::STORAGE_BINDING, |gpu, format, view, colors| {
        let name = format!("{:?}", view.texture().format()).to_lowercase();
        let wgsl = format!(
            "@group(0) @binding(0) var<storage> colors: array<vec4<{}>>;
            @group(0) @binding(1) var image: texture_storage_2d<{name}, write>;
            @compute @workgroup_size({SIDE}) fn store(@builtin(global_invocation_id) at: vec3u) {{
                textureStore(image, at.xy, colors[at.y * {SIDE} + at.x]);
            }}",
            scalar(format)
        );
        gpu.compute(&wgsl, &[colors.as_entire_binding(), BindingResource::TextureView(view)], [1, SIDE, 1]);
    });
}

#[test]
fn vertex_attributes_read_as_on_lavapipe() {
    let mut rng = rng();
    for (format, attribute) in Format::ALL.iter().filter_map(|&format| Some((format, format.to_wgpu_vertex()?))) {
        let wgsl = &format!(
            "struct Point {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) bits: vec4u }}
            @vertex fn place(@builtin(vertex_index) i: u32, @location(0) value: vec4<{}>) -> Point {{
                return Point(vec4f((f32(i) + 0.5) / 32 - 1, 0, 0, 1), bitcast<vec4u>(value));
            }}
            @fragment fn shade(point: Point) -> @location(0) vec4u {{ return point.bits; }}",
            scalar(format)
        );
        let bytes: Vec<_> = noise(format, &mut rng).take(64 * 20).collect();
        let attributes = &[wgpu::VertexAttribute { format: attribute, offset: 4, shader_location: 0 }];
        let pipeline = Pipeline {
            wgsl,
            fragment: Some("shade"),
            buffers: &[Some(wgpu::VertexBufferLayout { array_stride: 20, step_mode: Default::default(), attributes })],
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() },
            targets: &[Some(TextureFormat::Rgba32Uint.into())],
            ..Pipeline::default()
        };
        let draw = |gpu: &Gpu| {
            let target = gpu.target(TextureFormat::Rgba32Uint, [64, 1], 1);
            Pass { colors: &[&target], ..Pass::default() }.draw(gpu, |pass| {
                pass.set_pipeline(&pipeline.create(gpu));
                pass.set_vertex_buffer(0, gpu.buffer(&bytes).slice(..));
                pass.draw(0..64, 0..1);
            });
            gpu.read(&target)
        };
        assert_close(format, 0.1, on_both(draw));
    }
}
