//! What is drawn for the digests. No input comes from the C library's maths, which differs between machines.

use crate::kit::{Gpu, Random, describe};
use crate::raster::mixed;
use crate::texture::peer::upload;
use nagapipe::Settings;
use nagapipe::internal::cache::Cache;
use nagapipe::internal::scene::gallery::DEMOS;
use nagapipe::internal::scene::{self, Canvas, Files, Moment, Player, Scene};
use nagapipe::wgpu::{self, BindingResource, TextureFormat};
use std::sync::Arc;

const INVOCATIONS: usize = 1024;

/// Each scene's name and bytes.
pub fn draw(settings: &Settings) -> Vec<(String, Vec<u8>)> {
    let opened = scene::Gpu::open(&nagapipe::instance_with(settings.clone())).unwrap();
    let gpu = &Gpu::new(settings.clone());
    let mut all = demos(&opened, &Cache::new(&settings.cache));
    all.extend(passes(gpu));
    all.extend(maths(gpu));
    all.extend(sampling(gpu));
    all.push(("binding arrays".into(), crate::binding_arrays::Mosaic::new(gpu).indexed(gpu, "")));
    all.push(("cooperative matrices".into(), crate::shader::cooperative::products(gpu)));
    all.push(("rays".into(), crate::rays::hits(gpu)));
    all.extend(crate::raster::stages::draw(settings));
    all.extend(
        [2, 8]
            .map(|samples| (format!("primitive indices {samples}x"), crate::adapter::numbered_triangles(gpu, samples))),
    );
    all
}

/// The built-in demos: every second one in floats, where no rounding hides a difference, and the others multisampled.
fn demos(gpu: &scene::Gpu, cache: &Cache) -> Vec<(String, Vec<u8>)> {
    let draw = |(demo, float): (&scene::gallery::Demo, bool)| {
        let scene = Arc::new(Scene::load(&demo.request(), &mut Files::default(), cache).unwrap());
        let canvas = Canvas { size: [81, 67], samples: if float { 1 } else { 4 }, float };
        let mut player = Player::new(gpu, scene, canvas).unwrap();
        (0..2).for_each(|frame| player.draw(&Moment::recorded(frame, 3.0, 10.0)).unwrap());
        (format!("demo {}", demo.name), player.read().unwrap().into_bytes())
    };
    DEMOS.iter().zip([true, false].into_iter().cycle()).map(draw).collect()
}

/// Random passes that mix every primitive, target and state.
fn passes(gpu: &Gpu) -> impl Iterator<Item = (String, Vec<u8>)> {
    (0..4).map(|seed| {
        let (passed, layers) = mixed::bits(mixed::open_frame(seed).draw(gpu));
        (format!("pass {seed}"), [bytemuck::cast_slice(&passed), bytemuck::cast_slice(&layers.concat())].concat())
    })
}

/// Four floats for each invocation: modest ones, ones of any bits, and those at which CPUs disagree.
fn operands() -> Vec<u32> {
    let specials = [0.0, 0.5, 1.0, 2.5, 1e-40, 6e-8, 65520.0, 2147483648.0, 4294967296.0, f32::MAX, f32::INFINITY];
    let specials = [&specials.map(f32::to_bits)[..], &[0x7FC0_0000, 0x7FC1_2345, 0x7F80_0001]].concat();
    let mut random = Random(1);
    let mut operand = || match random.below(4) {
        0 => random.pick(&specials) | random.below(2) << 31,
        1 => random.below(u32::MAX),
        _ => (120 << 23) + random.below(10 << 23) + (random.below(2) << 31),
    };
    (0..4 * INVOCATIONS).map(|_| operand()).collect()
}

/// Stores the bits of each expression, which has four components of 32 bits.
fn evaluate(gpu: &Gpu, declarations: &str, expressions: &[&str], resources: &[BindingResource]) -> Vec<u8> {
    let store = |(at, expression)| format!("output[{at} * {INVOCATIONS} + id.x] = bitcast<vec4u>({expression});\n");
    let stores: String = expressions.iter().enumerate().map(store).collect();
    let wgsl = format!(
        "enable f16, wgpu_f64, wgpu_int16;
        @group(0) @binding(0) var<storage> input: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> output: array<vec4u>;
        {declarations}
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let v = input[id.x];
            let a = v.x; let b = v.y; let c = v.z;
            let u = bitcast<vec4u>(v); let i = bitcast<vec4i>(v);
            {stores}
        }}"
    );
    let buffers = [gpu.buffer(&operands()), gpu.buffer(&vec![[0u32; 4]; expressions.len() * INVOCATIONS])];
    let resources = [&buffers.each_ref().map(wgpu::Buffer::as_entire_binding), resources].concat();
    gpu.compute(&wgsl, &resources, [INVOCATIONS as u32 / 64, 1, 1]);
    gpu.read_buffer(&buffers[1])
}

#[rustfmt::skip]
const MATHS: [(&str, &[&str]); 9] = [
    ("arithmetic", &[
        "vec4(a + b, a * b - c, a / b, a % b)", "vec4(fma(a, b, c), -a, abs(a), sign(a))",
        "vec4(min(a, b), max(a, b), clamp(a, b, c), saturate(a))", "vec4(min(a, 1), max(0, a), min(a * b, c), max(c, a - b))",
        "vec4(floor(a), ceil(a), round(a), trunc(a))", "vec4(fract(a), mix(a, b, c), step(a, b), smoothstep(a, b, c))",
        "vec4(sqrt(a), inverseSqrt(a), length(v), dot(v, v.wzyx))", "vec4(normalize(v.xyz), select(a, b * c, a < c))",
        "vec4(ldexp(a, i.y % 200), frexp(a).fract, modf(a).fract, determinant(mat2x2(v.xy, v.zw)))",
    ]),
    ("functions", &[
        "vec4(sin(a), cos(a), tan(a), atan2(a, b))", "vec4(asin(a), acos(a), atan(a), tanh(a))",
        "vec4(exp(a), exp2(a), log(a), log2(a))", "vec4(pow(a, b), sinh(a), cosh(a), asinh(a))",
    ]),
    ("conversions", &[
        "vec4(u32(a), u32(i32(a)), bitcast<u32>(f32(u.x)), bitcast<u32>(f32(i.x)))",
        "vec4(pack4x8unorm(v), pack4x8snorm(v), pack2x16unorm(v.xy), pack2x16float(v.xy))",
        "vec4(unpack2x16float(u.x), unpack2x16snorm(u.x))", "unpack4x8unorm(u.x)",
    ]),
    ("halves", &["vec4f(vec4(f16(a) * f16(b) + f16(c), f16(a) / f16(b), sqrt(f16(a)), f16(a)))", "quantizeToF16(v)"]),
    ("integers", &[
        "vec4(i.x / i.y, i.x % i.y, i.x >> u.y, firstLeadingBit(i.x))",
        "vec4(u.x / (u.y >> 20), u.x << u.y, extractBits(u.x, u.y % 40, u.z % 40), reverseBits(u.x))",
    ]),
    ("longs and shorts", &[
        "vec4u(vec4(i64(i.x) * i64(i.y) / i64(i.z), (i64(i.x) << u.y) >> 29, i64(a), i64(u64(b) % u64(u.z))))",
        "vec4i(vec4(i16(i.x) * i16(i.y), i16(i.x) / i16(i.z), i16(a), i16(u16(u.x) >> u.y)))",
        "vec4(f32(i64(i.x) * i64(i.y)), f32(u64(u.x) << 31), f32(i16(i.x)), f32(u16(u.x)))",
    ]),
    ("doubles", &[
        "vec4u(vec4(bitcast<u64>(f64(a) * f64(b) + f64(c)), bitcast<u64>(f64(a) / f64(b)), bitcast<u64>(sqrt(f64(a))), u64(f64(b))))",
        "vec4f(vec4(floor(f64(a)), min(f64(a), f64(b)), length(vec4<f64>(v)), f64(f16(f64(a) / 3))))",
    ]),
    ("dot products", &["vec4(u32(dot4I8Packed(u.x, u.y)), dot4U8Packed(u.x, u.y), dot(u, u.wzyx), 0)"]),
    ("subgroups", &[
        "vec4(subgroupAdd(a), subgroupInclusiveMul(b), subgroupMin(c), subgroupExclusiveAdd(a))",
        "vec4(subgroupBallot(a < b).x, subgroupShuffle(u.x, u.y), subgroupXor(u.z), quadSwapDiagonal(u.w))",
    ]),
];

fn maths(gpu: &Gpu) -> impl Iterator<Item = (String, Vec<u8>)> {
    MATHS.iter().map(|(name, expressions)| (format!("maths {name}"), evaluate(gpu, "", expressions, &[])))
}

/// Random texels, NaNs among them, at coordinates that may be anything.
fn sampling(gpu: &Gpu) -> impl Iterator<Item = (String, Vec<u8>)> {
    use TextureFormat::*;
    use wgpu::AddressMode::*;
    use wgpu::TextureViewDimension::*;
    let cases = [
        (Rgba8Unorm, D2, Repeat, "2d", "textureSampleGrad(t, s, v.xy, v.zw, v.wx / 9)"),
        (Rgba8UnormSrgb, Cube, ClampToEdge, "cube", "textureSampleLevel(t, s, v.xyz, v.w)"),
        (Rgba16Float, D2, MirrorRepeat, "2d", "textureSampleLevel(t, s, v.xy, v.z)"),
        (Rg11b10Ufloat, D3, ClampToEdge, "3d", "textureSampleLevel(t, s, v.xyz, 0)"),
        (Rgba32Float, D2Array, Repeat, "2d_array", "textureSampleLevel(t, s, v.xy, i.z % 8, 0)"),
    ];
    cases.into_iter().map(|(format, dimension, address, ty, call)| {
        let descriptor = wgpu::TextureDescriptor {
            mip_level_count: 3,
            dimension: dimension.compatible_texture_dimension(),
            ..describe(format, [12, 12, if dimension == D2 { 1 } else { 6 }])
        };
        let mut random = Random(2);
        let texels = Vec::from_iter((0..1 << 15).map(|_| random.below(256) as u8));
        let texture = upload(gpu, &descriptor, &texels);
        let view =
            texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() });
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: address,
            address_mode_v: address,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            anisotropy_clamp: if format == Rgba8Unorm { 4 } else { 1 },
            ..Default::default()
        });
        let declarations =
            format!("@group(0) @binding(2) var t: texture_{ty}<f32>; @group(0) @binding(3) var s: sampler;");
        let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
        (format!("sampling {format:?} {ty}"), evaluate(gpu, &declarations, &[call], &resources))
    })
}
