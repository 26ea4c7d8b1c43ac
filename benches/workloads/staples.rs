//! One frame for each kind of cost that a software renderer has.

use super::kit::{Draw, Entry, Pass, Program, Resources, SIZE, Scene};
use super::resources::{random, sphere, trilinear, view};
use glam::{Vec3, vec3};
use nagapipe::wgpu::TextureFormat::{Depth32Float, Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float};
use nagapipe::wgpu::{self, AddressMode, BindingResource::Sampler, BlendState, TextureView, TextureViewDimension::D2};
use std::f32::consts::TAU;

pub const ALL: &[Entry] = &[
    ("raymarch", |scene| fullscreen(scene, include_str!("shaders/raymarch.wgsl"))),
    ("noise", |scene| fullscreen(scene, include_str!("shaders/noise.wgsl"))),
    ("mesh", mesh),
    ("textured", textured),
    ("shadows", shadows),
    ("sprites", sprites),
    ("widgets", widgets),
    ("bloom", bloom),
    ("matmul", matmul),
];

fn fullscreen(scene: &mut Scene, source: &str) -> TextureView {
    scene.render(scene.flat(Rgba8Unorm), &scene.shader(source), Program::fullscreen("shade"), &[])
}

/// A tube around a trefoil knot.
pub fn knotted_tube(u: f32, v: f32) -> Vec3 {
    let knot = |t: f32| {
        (vec3((2.0 * t).cos(), 0.0, (2.0 * t).sin()) * (2.0 + (3.0 * t).cos()) + Vec3::Y * (3.0 * t).sin()) * 0.8
    };
    let (centre, ahead) = (knot(u * TAU), knot(u * TAU + 0.01));
    let side = (ahead - centre).cross(Vec3::Y).normalize();
    let up = (ahead - centre).cross(side).normalize();
    centre + 0.36 * (side * (v * TAU).cos() - up * (v * TAU).sin())
}

/// Half a million triangles of a pixel or two each.
fn mesh(scene: &mut Scene) -> TextureView {
    let tube = scene.surface(2048, 128, knotted_tube);
    let module = scene.shader(include_str!("shaders/mesh.wgsl"));
    scene.render(scene.deep(Rgba8Unorm, Depth32Float, 1), &module, Program::solid("place", "shade", tube, 1), &[])
}

/// A room seen from inside: three trilinear textures a pixel, sRGB in and out, and triangles that need clipping.
fn textured(scene: &mut Scene) -> TextureView {
    let room = scene.surface(32, 16, |u, v| sphere(1.0 - u, v) * vec3(30.0, 3.5, 30.0));
    let maps = [(Rgba8UnormSrgb, 1), (Rgba8Unorm, 2), (Rgba8Unorm, 3)]
        .map(|(format, seed)| scene.pattern(format, 1024, D2, seed));
    let (module, sampler) = (scene.shader(include_str!("shaders/textured.wgsl")), scene.sampler(AddressMode::Repeat));
    let resources = [(1, Sampler(&sampler)), (2, view(&maps[0])), (3, view(&maps[1])), (4, view(&maps[2]))];
    scene.render(
        scene.deep(Rgba8UnormSrgb, Depth32Float, 1),
        &module,
        Program::solid("place", "shade", room, 1),
        &resources,
    )
}

/// Unsorted instances with deep overdraw, a filtered shadow map and 4x multisampling.
fn shadows(scene: &mut Scene) -> TextureView {
    let module = scene.shader(include_str!("shaders/shadows.wgsl"));
    let balls = Program::solid("place", "shade", scene.surface(16, 8, sphere), 500);
    let from_light = Pass { depth: Some(scene.gpu.target(Depth32Float, [1024; 2], 1)), ..Default::default() };
    let map =
        scene.render(from_light, &module, Program { vertex: "cast_shadow", fragment: None, ..balls.clone() }, &[]);
    let compare = Some(wgpu::CompareFunction::LessEqual);
    let sampler =
        scene.gpu.device.create_sampler(&wgpu::SamplerDescriptor { compare, ..trilinear(AddressMode::ClampToEdge) });
    scene.render(scene.deep(Rgba8Unorm, Depth32Float, 4), &module, balls, &[(1, Sampler(&sampler)), (2, view(&map))])
}

/// Ten thousand rotated, textured, alpha-blended quads.
fn sprites(scene: &mut Scene) -> TextureView {
    let (image, sampler) = (scene.pattern(Rgba8Unorm, 64, D2, 4), scene.sampler(AddressMode::ClampToEdge));
    let program = Program::generated("place", "shade", 6, 10_000).blended(BlendState::ALPHA_BLENDING);
    let module = scene.shader(include_str!("shaders/sprites.wgsl"));
    scene.render(scene.flat(Rgba8Unorm), &module, program, &[(1, Sampler(&sampler)), (2, view(&image))])
}

/// A user interface: three thousand small draws that change pipeline, bindings and scissor.
fn widgets(scene: &mut Scene) -> TextureView {
    let (module, pass) = (scene.shader(include_str!("shaders/widgets.wgsl")), scene.flat(Rgba8Unorm));
    let corner =
        |n: u32| [random(2 * n) * (SIZE[0] - 64) as f32, random(2 * n + 1) * (SIZE[1] - 24) as f32].map(f32::floor);
    let uniforms =
        |n: u32| scene.gpu.buffer(&[corner(n), [60.0, 20.0], [random(n + 7001), random(n + 9001)], [0.7, 0.9]]);
    let kinds = ["rounded", "flat_fill"].map(|fragment| {
        let program = Program::generated("place", fragment, 6, 1).blended(BlendState::ALPHA_BLENDING);
        scene.program(&pass, &module, program, &[(1, uniforms(0).as_entire_binding())])
    });
    let draw = |n: u32| {
        let (kind, [x, y]) = (&kinds[(n / 3 % 2) as usize], corner(n));
        let bindings = scene.bind(&kind.pipeline.get_bind_group_layout(0), &[(1, uniforms(n).as_entire_binding())]);
        Draw { bindings, scissor: Some([x as u32, y as u32, 40 + n % 24, 24]), ..kind.clone() }
    };
    scene.pass(pass, (0..3000).map(draw).collect())
}

/// A half-float post-processing chain: draw, blur twice at half size, tone-map.
fn bloom(scene: &mut Scene) -> TextureView {
    let (module, sampler) = (scene.shader(include_str!("shaders/bloom.wgsl")), scene.sampler(AddressMode::ClampToEdge));
    let mut stage = |format, shrink: u32, entry, resources: Resources| {
        let target = scene.gpu.target(format, SIZE.map(|side| side / shrink), 1);
        scene.render(Pass::color(&target), &module, Program::fullscreen(entry), resources)
    };
    let lit = stage(Rgba16Float, 1, "lights", &[]);
    let wide = stage(Rgba16Float, 2, "blur_x", &[(1, Sampler(&sampler)), (2, view(&lit))]);
    let tall = stage(Rgba16Float, 2, "blur_y", &[(1, Sampler(&sampler)), (2, view(&wide))]);
    stage(Rgba8Unorm, 1, "tone_map", &[(1, Sampler(&sampler)), (2, view(&lit)), (3, view(&tall))])
}

/// A 384 x 384 matrix product in tiles of workgroup memory, with barriers.
fn matmul(scene: &mut Scene) -> TextureView {
    const N: u32 = 384;
    let [a, b] = [1, N * N].map(|seed| scene.gpu.buffer(&Vec::from_iter((0..N * N).map(|at| random(at + seed) - 0.5))));
    let output = scene.image(Rgba8Unorm, [N; 2]);
    let resources = [(1, a.as_entire_binding()), (2, b.as_entire_binding()), (3, view(&output))];
    scene.compute(&scene.shader(include_str!("shaders/matmul.wgsl")), "multiply", [N / 16; 2], &resources);
    output
}
