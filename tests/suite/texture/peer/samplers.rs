//! WGSL's sampling functions under each sampler state, with derivatives from a real rasterizer.

use nagapipe::wgpu::AddressMode::{ClampToBorder, ClampToEdge, MirrorRepeat, Repeat};
use nagapipe::wgpu::TextureViewDimension::{Cube, CubeArray, D1, D2, D2Array, D3};
use nagapipe::wgpu::{self, BindingResource, FilterMode, MipmapFilterMode, SamplerDescriptor, TextureFormat};

use super::{on_both, shade, upload};
use crate::kit::describe;

const SIDE: u32 = 32;

/// Gentle slopes, and a step from each level to the next, so that a wrong level shows but a rounded one does not.
fn pattern(descriptor: &wgpu::TextureDescriptor) -> Vec<u8> {
    let level = |level: u32| {
        let wgpu::Extent3d { width, height, depth_or_array_layers: slices } = descriptor.mip_level_size(level).unwrap();
        (0..width * height * slices).flat_map(move |at| {
            let along = |index: u32, count: u32| ((2 * index + 1) * 60 / count) as u8;
            let texel = [
                along(at % width, width),
                along(at / width % height, height),
                along(at / width / height, slices),
                level as u8 * 30,
            ];
            if descriptor.format.has_depth_aspect() { vec![0, texel[0] + texel[1]] } else { texel.to_vec() }
        })
    };
    (0..descriptor.mip_level_count).flat_map(level).collect()
}

/// `call` may use `t` and `s`; `uv`, a floor in perspective; `direction`, which sweeps all faces; and `pixel`.
fn assert_alike(dimension: wgpu::TextureViewDimension, sampler: &SamplerDescriptor, call: &str) {
    let (name, size, levels) = match dimension {
        D1 => ("1d", [SIDE, 1, 1], 1),
        D2 => ("2d", [SIDE, SIDE - 4, 1], 4),
        D2Array => ("2d_array", [SIDE, SIDE, 3], 5),
        Cube => ("cube", [SIDE, SIDE, 6], 5),
        CubeArray => ("cube_array", [SIDE, SIDE, 12], 5),
        D3 => ("3d", [SIDE, SIDE, 8], 4),
    };
    let (format, texture_type, sampler_type) = match sampler.compare {
        Some(_) => (TextureFormat::Depth16Unorm, format!("texture_depth_{name}"), "sampler_comparison"),
        None => (TextureFormat::Rgba8Unorm, format!("texture_{name}<f32>"), "sampler"),
    };
    let wgsl = format!(
        "@group(0) @binding(0) var t: {texture_type};
        @group(0) @binding(1) var s: {sampler_type};
        @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            let pixel = at.xy / 2;
            let uv = vec2f(pixel.x - 31.3, pixel.x * 0.3 + 60.1) / (pixel.y + 17.7);
            let turn = pixel.xy * vec2f(0.0977, 0.0487);
            let direction = vec3f(cos(turn.x) * sin(turn.y), cos(turn.y), sin(turn.x) * sin(turn.y));
            return vec4f({call});
        }}"
    );
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: levels,
        dimension: dimension.compatible_texture_dimension(),
        ..describe(format, size)
    };
    let (ours, theirs) = on_both(|gpu| {
        let view = wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() };
        let view = upload(gpu, &descriptor, &pattern(&descriptor)).create_view(&view);
        let (target, sampler) =
            (gpu.target(TextureFormat::Rgba8Unorm, [128, 128], 1), gpu.device.create_sampler(sampler));
        shade(gpu, &target, &wgsl, &[BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)]);
        gpu.read::<[u8; 4]>(&target)
    });
    // WebGPU's conformance tests allow 7 codes in a filtered 8-bit format. Where a filter jumps, to another texel or
    // level, a few pixels may fall on either side, since Vulkan leaves the level of detail half an octave of room.
    let differs = |(a, b): &(&[u8; 4], &[u8; 4])| (0..4).any(|at| a[at].abs_diff(b[at]) > 7);
    let jumps = sampler.mipmap_filter == MipmapFilterMode::Nearest || sampler.min_filter != sampler.mag_filter;
    let allowed = ours.len() * if jumps { 5 } else { 1 } / 100;
    let different = ours.iter().zip(&theirs).filter(differs).count();
    assert!(different <= allowed, "{different} pixels differ: {call} on {name} with {sampler:?}");
    assert!(ours.iter().any(|pixel| *pixel != ours[0]), "{call} on {name} is flat");
}

fn trilinear(address: wgpu::AddressMode) -> SamplerDescriptor<'static> {
    SamplerDescriptor {
        address_mode_u: address,
        address_mode_v: address,
        address_mode_w: address,
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        mipmap_filter: MipmapFilterMode::Linear,
        border_color: (address == ClampToBorder).then_some(wgpu::SamplerBorderColor::OpaqueBlack),
        ..Default::default()
    }
}

#[test]
fn every_address_mode_and_filter_samples_as_on_lavapipe() {
    let filter = |linear: bool| if linear { FilterMode::Linear } else { FilterMode::Nearest };
    for address in [Repeat, MirrorRepeat, ClampToEdge, ClampToBorder] {
        for bits in 0..8 {
            let mipmap_filter = if bits & 4 == 0 { MipmapFilterMode::Nearest } else { MipmapFilterMode::Linear };
            let (mag_filter, min_filter) = (filter(bits & 1 != 0), filter(bits & 2 != 0));
            let sampler = SamplerDescriptor { mag_filter, min_filter, mipmap_filter, ..trilinear(address) };
            assert_alike(D2, &sampler, "textureSample(t, s, uv * 2 - vec2f(0, 2))");
        }
    }
    let limited = SamplerDescriptor { lod_min_clamp: 0.7, lod_max_clamp: 1.4, ..trilinear(MirrorRepeat) };
    assert_alike(D2, &limited, "textureSample(t, s, uv * 2)");
}

#[test]
fn every_function_and_dimension_samples_as_on_lavapipe() {
    let calls = [
        (D1, "textureSample(t, s, uv.x)"),
        (D2, "textureSample(t, s, uv * 2, vec2(-8, 7))"),
        (D2, "textureSampleBias(t, s, uv, pixel.x / 64)"),
        (D2, "textureSampleLevel(t, s, uv, pixel.x / 12 - 1)"),
        (D2, "textureSampleGrad(t, s, uv, pixel.xy / 300, vec2f(0.1, 0))"),
        (D2, "textureSampleBaseClampToEdge(t, s, uv)"),
        (D2, "textureGather(1, t, s, uv, vec2(2, -3))"),
        (D2Array, "textureSample(t, s, uv * 2, i32(pixel.x) / 12 - 1)"),
        (D2Array, "textureGather(2, t, s, uv, i32(pixel.x) / 20)"),
        (D3, "textureSample(t, s, vec3f(uv, uv.x - uv.y) * 2)"),
        (D3, "textureSampleLevel(t, s, direction, pixel.x / 20, vec3(1, -2, 3))"),
        (Cube, "textureSampleBias(t, s, direction, 1.5)"),
        (Cube, "textureSampleLevel(t, s, direction, pixel.x / 32)"),
        (Cube, "textureSampleGrad(t, s, direction, dpdx(direction) * 3, dpdy(direction) * 3)"),
        (Cube, "textureGather(0, t, s, direction)"),
        (CubeArray, "textureSample(t, s, direction, i32(pixel.y) & 1)"),
    ];
    for (dimension, call) in calls {
        assert_alike(dimension, &trilinear(Repeat), call);
    }
}

#[test]
fn samples_past_the_inlined_ones_keep_their_own_operands() {
    let forms = [
        "textureSample(t, s, uv + #)",
        "textureSampleBias(t, s, uv, #)",
        "textureSampleLevel(t, s, uv, #)",
        "textureSample(t, s, uv * #, vec2(5, 0))",
    ];
    let term = |at: usize| {
        format!("{} * {}", forms[at % 4].replace('#', &(at as f32 / 7.0).to_string()), if at < 12 { 0.01 } else { 0.2 })
    };
    assert_alike(D2, &trilinear(MirrorRepeat), &(0..20).map(term).collect::<Vec<_>>().join(" + "));
}

#[test]
fn comparisons_sample_as_on_lavapipe() {
    use wgpu::CompareFunction::{Greater, GreaterEqual, Less, LessEqual};
    let calls = [
        (D2, Less, "textureSampleCompareLevel(t, s, uv, 0.4513)"),
        (D2, GreaterEqual, "textureGatherCompare(t, s, uv, pixel.x / 67)"),
        (D2Array, Greater, "textureSampleCompare(t, s, uv / 4, 1, 0.4513, vec2(3, 1))"),
        (Cube, LessEqual, "textureSampleCompareLevel(t, s, direction, 0.4513)"),
    ];
    for (dimension, compare, call) in calls {
        assert_alike(dimension, &SamplerDescriptor { compare: Some(compare), ..trilinear(Repeat) }, call);
    }
}
