//! Frames as games, user interfaces and compute programs draw them, in other shapes, formats and states.

use super::kit::{Draw, Entry, Pass, Program, SIZE, Scene};
use super::resources::{ADDITIVE, sphere, trilinear, view};
use glam::vec3;
use nagapipe::wgpu::TextureFormat::*;
use nagapipe::wgpu::TextureViewDimension::{Cube, D2, D3};
use nagapipe::wgpu::{self, AddressMode, BindingResource::Sampler, BlendState, PrimitiveTopology, TextureView};
use nagapipe::wgpu::{CompareFunction, StencilOperation};

pub const ALL: &[Entry] = &[
    ("deferred", deferred),
    ("skinning", skinning),
    ("foliage", foliage),
    ("reflections", reflections),
    ("volume", volume),
    ("text", text),
    ("particles", particles),
    ("plot", plot),
    ("paths", paths),
    ("thumbnail", thumbnail),
    ("histogram", histogram),
    ("blur", blur),
    ("n-body", n_body),
];

const WORLDS: &str = include_str!("shaders/worlds.wgsl");
const FLAT: &str = include_str!("shaders/flat.wgsl");
const KERNELS: &str = include_str!("shaders/kernels.wgsl");

/// Three targets of geometry, and then a quad for each light that reads them.
fn deferred(scene: &mut Scene) -> TextureView {
    let (module, mut pass) = (scene.shader(WORLDS), scene.deep(Rgba8UnormSrgb, Depth24PlusStencil8, 1));
    pass.colors.extend([Rgb10a2Unorm, Rgba16Float].map(|format| scene.gpu.target(format, SIZE, 1)));
    let buffers = pass.colors.clone();
    scene.render(pass, &module, Program::solid("scatter", "describe", scene.surface(32, 16, sphere), 200), &[]);
    let (lights, resources) =
        (Program::generated("lamp", "shine", 6, 48), Vec::from_iter((2..).zip(buffers.iter().map(view))));
    scene.render(scene.flat(Rg11b10Ufloat), &module, lights.blended(ADDITIVE), &resources)
}

/// A crowd whose vertices each mix four matrices from a buffer, which a dispatch has filled.
fn skinning(scene: &mut Scene) -> TextureView {
    let (module, bones) = (scene.shader(WORLDS), scene.gpu.buffer(&[[0f32; 16]; 120 * 16]));
    scene.compute(&module, "pose", [120, 1], &[(7, bones.as_entire_binding())]);
    let crowd =
        Program::solid("bend", "plain", scene.surface(24, 48, |u, v| sphere(u, v) * vec3(0.15, 1.0, 0.15)), 120);
    scene.render(scene.deep(Bgra8UnormSrgb, Depth24Plus, 1), &module, crowd, &[(8, bones.as_entire_binding())])
}

/// Terrain whose vertices sample their height, filtered anisotropically, under thousands of alpha-tested cards.
fn foliage(scene: &mut Scene) -> TextureView {
    let (module, pass) = (scene.shader(WORLDS), scene.deep(Rgba8UnormSrgb, Depth16Unorm, 1));
    let (heights, colors) = (scene.pattern(R8Unorm, 256, D2, 5), scene.pattern(Rgba8UnormSrgb, 512, D2, 6));
    let ground = scene.surface(192, 192, |u, v| vec3(v - 0.5, 0.0, u - 0.5) * 40.0);
    let programs = [(Program::solid("raise", "soil", ground, 1), 4), (Program::generated("card", "leaf", 6, 6000), 1)];
    let draws = programs.map(|(program, anisotropy_clamp)| {
        let sampler = scene
            .gpu
            .device
            .create_sampler(&wgpu::SamplerDescriptor { anisotropy_clamp, ..trilinear(AddressMode::Repeat) });
        scene.program(&pass, &module, program, &[(1, Sampler(&sampler)), (2, view(&colors)), (3, view(&heights))])
    });
    scene.pass(pass, draws.into())
}

/// Balls that reflect and refract a cube map, and then the sky behind them.
fn reflections(scene: &mut Scene) -> TextureView {
    let (module, pass) = (scene.shader(WORLDS), scene.deep(Rgb10a2Unorm, Depth32Float, 1));
    let (sky, sampler) = (scene.pattern(Rgba8UnormSrgb, 256, Cube, 7), scene.sampler(AddressMode::ClampToEdge));
    let programs = [
        Program::solid("scatter", "glass", scene.surface(48, 24, sphere), 40),
        Program::generated("far", "heaven", 3, 1),
    ];
    let draws =
        programs.map(|program| scene.program(&pass, &module, program, &[(1, Sampler(&sampler)), (5, view(&sky))]));
    scene.pass(pass, draws.into())
}

/// Rays that march through a 3D texture until they are opaque.
fn volume(scene: &mut Scene) -> TextureView {
    let (fog, sampler) = (scene.pattern(R8Unorm, 128, D3, 8), scene.sampler(AddressMode::Repeat));
    let pass = Pass::color(&scene.gpu.target(Rgba8Unorm, [640, 360], 1));
    scene.render(pass, &scene.shader(WORLDS), Program::fullscreen("march"), &[(1, Sampler(&sampler)), (6, view(&fog))])
}

/// A screen full of small glyphs from a one-channel atlas, blended in sRGB.
fn text(scene: &mut Scene) -> TextureView {
    let (atlas, sampler) = (scene.noise(R8Unorm, 256), scene.sampler(AddressMode::ClampToEdge));
    let glyphs = Program::generated("glyph", "ink", 6, 160 * 60).blended(BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    scene.render(scene.flat(Bgra8UnormSrgb), &scene.shader(FLAT), glyphs, &[(1, Sampler(&sampler)), (2, view(&atlas))])
}

/// Quads of a few pixels each, added up in half floats.
fn particles(scene: &mut Scene) -> TextureView {
    let sparks = Program::generated("spark", "glow", 4, 150_000).topology(PrimitiveTopology::TriangleStrip);
    scene.render(scene.flat(Rgba16Float), &scene.shader(FLAT), sparks.blended(ADDITIVE), &[])
}

/// A scatter of points under long strips of lines.
fn plot(scene: &mut Scene) -> TextureView {
    let (module, pass) = (scene.shader(FLAT), scene.flat(Bgra8Unorm));
    let points = Program::generated("datum", "paint", 200_000, 1).topology(PrimitiveTopology::PointList);
    let lines = Program::generated("curve", "paint", 2000, 24).topology(PrimitiveTopology::LineStrip);
    let draws =
        [points.blended(BlendState::ALPHA_BLENDING), lines].map(|program| scene.program(&pass, &module, program, &[]));
    scene.pass(pass, draws.into())
}

/// Vector graphics: each path winds the stencil and is then covered, with 4x multisampling.
fn paths(scene: &mut Scene) -> TextureView {
    let (module, pass) = (scene.shader(FLAT), scene.deep(Rgba8Unorm, Depth24PlusStencil8, 4));
    let step = |vertex, vertices, write_mask, compare, operations: [StencilOperation; 2]| {
        let [front, back] = operations.map(|pass_op| wgpu::StencilFaceState { compare, pass_op, ..Default::default() });
        let program = Program::generated(vertex, "paint", vertices, 1).blended(BlendState::ALPHA_BLENDING);
        let stencil = wgpu::StencilState { front, back, read_mask: 255, write_mask: 255 };
        scene.program(&pass, &module, Program { stencil, write_mask, ..program }, &[])
    };
    let winding = [StencilOperation::IncrementWrap, StencilOperation::DecrementWrap];
    let steps = [
        step("outline", 3 * 40, wgpu::ColorWrites::empty(), CompareFunction::Always, winding),
        step("cover", 6, wgpu::ColorWrites::ALL, CompareFunction::NotEqual, [StencilOperation::Zero; 2]),
    ];
    scene.pass(
        pass,
        (0..200).flat_map(|path| steps.clone().map(|step| Draw { instances: path..path + 1, ..step })).collect(),
    )
}

/// What a snapshot test does: a tiny frame, read back.
fn thumbnail(scene: &mut Scene) -> TextureView {
    let [color, depth] = [Rgba8Unorm, Depth32Float].map(|format| scene.gpu.target(format, [64; 2], 1));
    let balls = Program::solid("scatter", "plain", scene.surface(12, 6, sphere), 8);
    scene.reads_back = true;
    scene.render(Pass { depth: Some(depth), ..Pass::color(&color) }, &scene.shader(WORLDS), balls, &[])
}

/// Equalises a picture: atomics in workgroup memory, a prefix sum, and a look-up for each pixel.
fn histogram(scene: &mut Scene) -> TextureView {
    let (module, bins) = (scene.shader(KERNELS), scene.gpu.buffer(&[0u32; 256]));
    let (photo, output) = (scene.pattern(Rgba8Unorm, 1024, D2, 9), scene.image(Rgba8Unorm, [1024; 2]));
    let (cleared, bins) = (bins.clone(), bins.as_entire_binding());
    scene.step(move |encoder| encoder.clear_buffer(&cleared, 0, None));
    scene.compute(&module, "tally", [32, 32], &[(1, view(&photo)), (3, bins.clone())]);
    scene.compute(&module, "accumulate", [1, 1], &[(4, bins.clone())]);
    scene.compute(&module, "equalise", [128, 128], &[(1, view(&photo)), (2, view(&output)), (4, bins)]);
    output
}

/// Two passes that each blur rows through workgroup memory, and write them as columns.
fn blur(scene: &mut Scene) -> TextureView {
    let module = scene.shader(KERNELS);
    (0..2).fold(scene.noise(Rgba8Unorm, 768), |source, _| {
        let target = scene.image(Rgba8Unorm, [768; 2]);
        scene.compute(&module, "blur", [768 / 128, 768], &[(1, view(&source)), (2, view(&target))]);
        target
    })
}

/// Every one of 4,096 bodies pulls on every other.
fn n_body(scene: &mut Scene) -> TextureView {
    let (bodies, output) =
        (Vec::from_iter((1..=4 * 4096).map(super::resources::random)), scene.image(Rgba8Unorm, [64; 2]));
    let bodies = scene.gpu.buffer(&bodies);
    scene.compute(&scene.shader(KERNELS), "attract", [64, 1], &[(2, view(&output)), (5, bodies.as_entire_binding())]);
    output
}
