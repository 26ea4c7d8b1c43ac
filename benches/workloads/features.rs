//! One feature at a time, with as little else as will show it.

use super::Workload;
use super::kit::{Pass, Program, Resources, SIZE, Scene};
use super::resources::{ADDITIVE, trilinear, view};
use nagapipe::wgpu::TextureFormat::{self, *};
use nagapipe::wgpu::TextureViewDimension::{Cube, D2, D2Array, D3};
use nagapipe::wgpu::{self, AddressMode, BindingResource::Sampler, BlendComponent, BlendState, TextureView};
use nagapipe::wgpu::{Features, FilterMode, MipmapFilterMode, PrimitiveTopology::*};

pub fn all() -> impl Iterator<Item = Workload> {
    [formats(), filters(), blends(), primitives(), copies(), compute(), shader_features()].into_iter().flatten()
}

/// A shader whose `shade` gives `color`. It has `uv`, which is turned and tiled, and `image` of the given type.
fn painter(scene: &Scene, image: &str, color: &str) -> wgpu::ShaderModule {
    scene.shader(&format!(
        "@group(0) @binding(1) var filtering: sampler;
        @group(0) @binding(2) var image: {image};
        @fragment fn shade(in: Screen) -> @location(0) vec4f {{
            let uv = mat2x2f(1.9, 0.3, -0.2, 1.1) * in.uv;
            return {color};
        }}"
    ))
}

const PLAIN: &str = "texture_2d<f32>";
const SAMPLE: &str = "textureSample(image, filtering, uv)";
const GRADIENT: &str = "vec4f(in.uv, fract(5.0 * uv.x), 0.25)";

fn gradient(scene: &Scene, format: TextureFormat, size: [u32; 2]) -> TextureView {
    let texture = scene.gpu.target(format, size, 1);
    scene.once(&texture, &painter(scene, PLAIN, GRADIENT), "shade", &[]);
    texture
}

fn paint(scene: &mut Scene, format: TextureFormat, image: &str, color: &str, resources: Resources) -> TextureView {
    scene.render(scene.flat(format), &painter(scene, image, color), Program::fullscreen("shade"), resources)
}

fn formats() -> Vec<Workload> {
    let drawn = [
        R8Unorm,
        Rg8Unorm,
        Rgba8Unorm,
        Bgra8UnormSrgb,
        Rgb10a2Unorm,
        Rg11b10Ufloat,
        R16Float,
        Rgba16Float,
        R32Float,
        Rgba32Float,
    ];
    let draw = |format| {
        Workload::new("formats", &format!("draw-{format:?}"), move |scene| paint(scene, format, PLAIN, GRADIENT, &[]))
    };
    let sample = |format: TextureFormat| {
        Workload::new("formats", &format!("sample-{format:?}"), move |scene| {
            let image =
                if drawn.contains(&format) { gradient(scene, format, [512; 2]) } else { scene.noise(format, 512) };
            let sampler = scene.sampler(AddressMode::Repeat);
            paint(scene, Rgba8Unorm, PLAIN, SAMPLE, &[(1, Sampler(&sampler)), (2, view(&image))])
        })
    };
    let sampled = drawn.into_iter().chain([Rgba8Snorm, Rgba16Unorm, Bc1RgbaUnorm, Bc7RgbaUnorm]);
    drawn.map(draw).into_iter().chain(sampled.map(sample)).collect()
}

fn filters() -> Vec<Workload> {
    let smooth = || trilinear(AddressMode::Repeat);
    let bilinear = wgpu::SamplerDescriptor { mipmap_filter: MipmapFilterMode::Nearest, ..smooth() };
    let nearest = wgpu::SamplerDescriptor {
        min_filter: FilterMode::Nearest,
        mag_filter: FilterMode::Nearest,
        ..bilinear.clone()
    };
    let slanted = "textureSample(image, filtering, uv * vec2f(1.0, 9.0))";
    let cases = [
        ("nearest", nearest, D2, SAMPLE),
        ("bilinear", bilinear, D2, SAMPLE),
        ("trilinear", smooth(), D2, SAMPLE),
        ("mirrored", trilinear(AddressMode::MirrorRepeat), D2, SAMPLE),
        ("anisotropic", wgpu::SamplerDescriptor { anisotropy_clamp: 16, ..smooth() }, D2, slanted),
        ("gradients", smooth(), D2, "textureSampleGrad(image, filtering, uv, in.uv / 200.0, in.uv.yx / 300.0)"),
        ("gather", smooth(), D2, "textureGather(1, image, filtering, uv)"),
        ("array", smooth(), D2Array, "textureSample(image, filtering, uv, u32(6.0 * in.uv.x))"),
        ("cube", smooth(), Cube, "textureSample(image, filtering, vec3f(uv - 0.8, 0.3))"),
        ("volume", smooth(), D3, "textureSample(image, filtering, vec3f(uv, in.uv.x))"),
    ];
    Vec::from(cases.map(|(name, sampler, dimension, color)| {
        Workload::new("filters", name, move |scene| {
            let (ty, side) = match dimension {
                D2Array => ("texture_2d_array<f32>", 256),
                Cube => ("texture_cube<f32>", 256),
                D3 => ("texture_3d<f32>", 64),
                _ => (PLAIN, 1024),
            };
            let (image, sampler) =
                (scene.pattern(Rgba8Unorm, side, dimension, 1), scene.gpu.device.create_sampler(&sampler));
            paint(scene, Rgba8Unorm, ty, color, &[(1, Sampler(&sampler)), (2, view(&image))])
        })
    }))
}

/// Four layers over the whole picture.
fn blends() -> Vec<Workload> {
    let both = |equation| BlendState { color: equation, alpha: equation };
    let multiply = both(BlendComponent { src_factor: wgpu::BlendFactor::Dst, ..BlendComponent::OVER });
    let greatest = both(BlendComponent { operation: wgpu::BlendOperation::Max, ..ADDITIVE.color });
    let modes = [
        ("add", ADDITIVE),
        ("over", BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        ("multiply", multiply),
        ("max", greatest),
    ];
    let formats = [Rgba8Unorm, Bgra8UnormSrgb, Rgb10a2Unorm, Rgba16Float, Rgba32Float];
    let cases = formats.map(|format| ("alpha", BlendState::ALPHA_BLENDING, format));
    let case = |(name, blend, format): (&str, _, _)| {
        Workload::new("blends", &format!("{name}-{format:?}"), move |scene| {
            let layers = Program::generated("fullscreen", "shade", 3, 4).blended(blend);
            scene.render(scene.flat(format), &painter(scene, PLAIN, &format!("0.4 * {GRADIENT}")), layers, &[])
        })
    };
    cases.into_iter().chain(modes.map(|(name, blend)| (name, blend, Rgba8Unorm))).map(case).collect()
}

/// Depth-tested primitives in random places.
fn primitives() -> Vec<Workload> {
    // The topology, the vertices of an instance, the instances, their width and height in pixels, and the samples.
    let cases = [
        ("points", PointList, 1000, 200, [300.0, 300.0], 1),
        ("short-lines", LineList, 2, 10_000, [8.0, 8.0], 1),
        ("long-lines", LineStrip, 10, 20, [600.0, 600.0], 1),
        ("unseen-triangles", TriangleList, 300, 1000, [0.1, 0.1], 1),
        ("tiny-triangles", TriangleList, 3, 100_000, [4.0, 4.0], 1),
        ("small-strips", TriangleStrip, 12, 4000, [25.0, 25.0], 1),
        ("large-triangles", TriangleList, 3, 400, [700.0, 700.0], 1),
        ("slivers", TriangleList, 3, 4000, [900.0, 3.0], 1),
        ("clipped-triangles", TriangleList, 3, 100, [90_000.0, 900.0], 1),
        ("small-multisampled", TriangleList, 3, 20_000, [25.0, 25.0], 4),
        ("large-multisampled", TriangleList, 3, 200, [700.0, 700.0], 4),
    ];
    Vec::from(cases.map(|(name, topology, vertices, instances, [width, height], samples)| {
        Workload::new("primitives", name, move |scene| {
            let module = scene.shader(&format!(
                "@vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Screen {{
                    let r = random3(instance);
                    let offset = (random3(instance * 1009u + index).xy - 0.5) * vec2f({width:?}, {height:?}) / globals.size;
                    return Screen(vec4f(2.0 * (r.xy + offset) - 1.0, r.z, 1.0), r.xy * r.z);
                }}
                @fragment fn shade(in: Screen) -> @location(0) vec4f {{ return vec4f(in.uv, 0.3, 1.0); }}"
            ));
            let program = Program::generated("place", "shade", vertices, instances).topology(topology);
            scene.render(scene.deep(Rgba8Unorm, Depth32Float, samples), &module, program, &[])
        })
    }))
}

fn copies() -> Vec<Workload> {
    const SIDE: u32 = 2048;
    const LAYOUT: wgpu::TexelCopyBufferLayout =
        wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * SIDE), rows_per_image: None };
    fn rows(buffer: &wgpu::Buffer) -> wgpu::TexelCopyBufferInfo<'_> {
        wgpu::TexelCopyBufferInfo { buffer, layout: LAYOUT }
    }
    // Each fills the second texture from the first.
    type Copy = fn(&mut wgpu::CommandEncoder, [&wgpu::Texture; 2], &[wgpu::Buffer; 2]);
    let cases: [(&str, Copy); _] = [
        ("textures", |encoder, [from, to], _| {
            encoder.copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), to.size())
        }),
        ("small-regions", |encoder, textures, _| {
            for at in 0..1024 {
                let origin = wgpu::Origin3d { x: at % 32 * 64, y: at / 32 * 64, z: 0 };
                let [from, to] =
                    textures.map(|texture| wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() });
                encoder.copy_texture_to_texture(
                    from,
                    to,
                    wgpu::Extent3d { width: 24, height: 24, depth_or_array_layers: 1 },
                );
            }
        }),
        ("through-a-buffer", |encoder, [from, to], [buffer, _]| {
            encoder.copy_texture_to_buffer(from.as_image_copy(), rows(buffer), to.size());
            encoder.copy_buffer_to_texture(rows(buffer), to.as_image_copy(), to.size());
        }),
        ("buffers", |encoder, [from, to], [first, second]| {
            let strip = wgpu::Extent3d { height: 16, ..to.size() };
            encoder.clear_buffer(first, 0, None);
            encoder.copy_texture_to_buffer(from.as_image_copy(), rows(first), strip);
            encoder.copy_buffer_to_buffer(first, 0, second, 0, None);
            encoder.copy_buffer_to_texture(rows(second), to.as_image_copy(), strip);
        }),
    ];
    let copies = cases.map(|(name, copy)| {
        Workload::new("copies", name, move |scene| {
            let (from, to) = (gradient(scene, Rgba8Unorm, [SIDE; 2]), scene.image(Rgba8Unorm, [SIDE; 2]));
            let (buffers, output) =
                ([(); 2].map(|()| scene.gpu.buffer(&vec![0u32; (SIDE * SIDE) as usize])), to.clone());
            scene.step(move |encoder| copy(encoder, [from.texture(), to.texture()], &buffers));
            output
        })
    });
    let clear = |name, samples| {
        Workload::new("copies", name, move |scene| {
            let pass = Pass { depth: None, ..scene.deep(Rgba8Unorm, Depth16Unorm, samples) };
            // A clear to the colour that is there already would write nothing.
            scene.whiten(pass.clone());
            scene.pass(pass, vec![])
        })
    };
    copies.into_iter().chain([clear("clear", 1), clear("clear-and-resolve", 4)]).collect()
}

/// One invocation for each pixel gives it a `value`. `at` is the pixel's index in `data`.
fn compute() -> Vec<Workload> {
    let cases = [
        ("arithmetic", "for (var i = 0; i < 48; i++) { value = 3.2 * value * (1.0 - value); }"),
        ("transcendental", "for (var i = 0; i < 4; i++) { value = 0.5 + 0.4 * sin(exp(value) + log(value + 1.0)); }"),
        ("divergent", "for (var i = hash(at) % 64u; i > 0u; i--) { value = sqrt(value + 0.1) * 0.5; }"),
        ("stream", "data[at] = 0.5 * data[at] + value; value = data[at];"),
        ("gather", "for (var i = 0u; i < 4u; i++) { value += data[hash(at + i) % 65536u]; }"),
        ("atomics", "atomicMax(&counters[hash(at) % 4096u], at); atomicAdd(&counters[4096u + id.y], 1u);"),
        (
            "reduction",
            "sums[lane] = value;
            for (var half = 32u; half > 0u; half /= 2u) { workgroupBarrier(); if lane < half { sums[lane] += sums[lane + half]; } }
            value = workgroupUniformLoad(&sums[0]) / 64.0;",
        ),
    ];
    Vec::from(cases.map(|(name, body)| kernel("compute", name, Features::empty(), body)))
}

/// The families that shaders ask for by name.
fn shader_features() -> Vec<Workload> {
    let repeat = |start: &str, step: &str, end: &str| {
        format!("var x = {start}; for (var i = 0u; i < 32u; i++) {{ {step}; }} value = {end};")
    };
    let bytes = "f32(x & 255) / 255.0";
    let cases = [
        ("subgroups", "reduce", Features::SUBGROUP, repeat("value", "x = 0.5 * x + subgroupAdd(x) / 16.0", "x")),
        ("subgroups", "scan", Features::SUBGROUP, repeat("at", "x += subgroupExclusiveAdd(x ^ i)", bytes)),
        (
            "subgroups",
            "shuffle",
            Features::SUBGROUP,
            repeat("at", "x += subgroupShuffle(x, (x >> 3u) % 8u) + i", bytes),
        ),
        ("subgroups", "ballot", Features::SUBGROUP, repeat("at", "x += subgroupBallot((x & 2u) == 0u).x + i", bytes)),
        ("sizes", "i16", Features::SHADER_I16, repeat("u16(at)", "x = x * u16(31) + (x >> 3u)", bytes)),
        (
            "sizes",
            "i64",
            Features::SHADER_INT64,
            repeat("u64(at)", "x = (x ^ (x >> 29u)) * 0x2545F4914F6CDD1Dlu", bytes),
        ),
        ("sizes", "f16", Features::SHADER_F16, repeat("f16(value)", "x = 2.8h * x * (1.0h - x)", "f32(x)")),
        ("sizes", "f64", Features::SHADER_F64, repeat("f64(value)", "x = 3.2lf * x * (1.0lf - x)", "f32(x)")),
        ("sizes", "dot-products", Features::empty(), repeat("at", "x += u32(dot4I8Packed(x, x * 0x9E3779B9u))", bytes)),
        (
            "wide-atomics",
            "i64",
            Features::SHADER_INT64_ATOMIC_MIN_MAX,
            "atomicMax(&longs[hash(at) % 4096u], u64(at) << 20u);".into(),
        ),
        ("wide-atomics", "f32", Features::SHADER_FLOAT32_ATOMIC, "atomicAdd(&floats[id.y], value);".into()),
    ];
    Vec::from(cases.map(|(family, name, features, body)| kernel(family, name, features, &body)))
}

/// `counters`, `longs` and `floats` are atomics. A body uses one of them at most.
fn kernel(family: &'static str, name: &str, features: Features, body: &str) -> Workload {
    let mut atomics = [("longs", "u64"), ("floats", "f32")].into_iter();
    let (atomics, ty) = atomics.find(|(name, _)| body.contains(name)).unwrap_or(("counters", "u32"));
    let source = format!(
        "@group(0) @binding(1) var output: texture_storage_2d<rgba8unorm, write>;
        @group(0) @binding(2) var<storage, read_write> data: array<f32>;
        @group(0) @binding(3) var<storage, read_write> {atomics}: array<atomic<{ty}>>;
        var<workgroup> sums: array<f32, 64>;
        @compute @workgroup_size(64)
        fn work(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {{
            _ = arrayLength(&data) + arrayLength(&{atomics});
            let at = id.y * u32(globals.size.x) + id.x;
            var value = 0.1 + 0.8 * f32(id.x) / globals.size.x;
            {body}
            textureStore(output, id.xy, vec4f(value));
        }}"
    );
    let directives = match features {
        Features::SHADER_I16 => "enable wgpu_int16;",
        Features::SHADER_F16 => "enable f16;",
        Features::SHADER_F64 => "enable wgpu_f64;",
        _ => "",
    };
    let workload = Workload::new(family, name, move |scene| {
        let module = scene.shader_with(directives, &source);
        let output = scene.image(Rgba8Unorm, SIZE);
        let [data, atomics] = [1 << 20, 1 << 13].map(|words| scene.gpu.buffer(&vec![0.01f32; words]));
        let resources = [(1, view(&output)), (2, data.as_entire_binding()), (3, atomics.as_entire_binding())];
        scene.compute(&module, "work", [SIZE[0] / 64, SIZE[1]], &resources);
        output
    });
    Workload { features, ..workload }
}
