//! Ray queries in a scene of half a million triangles, and the build of that.

use super::Workload;
use super::devices::rays::{Model, Triangle};
use super::kit::Scene;
use super::resources::{random, sphere, view};
use glam::{Affine3A, Vec3, vec3};
use nagapipe::wgpu::{AccelerationStructureGeometryFlags as Flags, Features, TextureFormat, TextureView, Tlas};

const SIZE: [u32; 2] = [640, 360];
const BOULDERS: u32 = 40;

pub fn all() -> Vec<Workload> {
    let workload = |name: &str, build: Box<super::Build>| Workload {
        features: Features::EXPERIMENTAL_RAY_QUERY,
        ..Workload::new("rays", name, build)
    };
    let traced = |kind: &'static str| {
        let build =
            move |scene: &mut Scene| trace(scene, &scene.gpu.world(vec![quarry(scene, 500_000).in_place()]), kind);
        workload(kind, Box::new(build))
    };
    let built = |name, count| workload(name, Box::new(move |scene| build(scene, count)));
    let mut all = Vec::from(["primary", "shadow", "diffuse"].map(traced));
    all.extend([workload("instances", Box::new(instances)), built("build", 500_000), built("build-tenth", 50_000)]);
    all
}

fn grid(side: u32, point: impl Fn(f32, f32) -> Vec3) -> impl Iterator<Item = Triangle> {
    (0..side * side).flat_map(move |cell| {
        let at = |x: u32, y: u32| point((cell % side + x) as f32 / side as f32, (cell / side + y) as f32 / side as f32);
        [[at(0, 0), at(0, 1), at(1, 0)], [at(1, 0), at(0, 1), at(1, 1)]].map(|corners| corners.map(Vec3::into))
    })
}

fn boulder(u: f32, v: f32) -> Vec3 {
    let round = sphere(u, v);
    round * (1.0 + 0.12 * (9.0 * round.x).sin() * (7.0 * round.y).sin() + 0.03 * (31.0 * round.z).sin())
}

fn placement(seed: u32) -> Affine3A {
    let place = vec3(random(4 * seed + 1) - 0.5, 0.12 * random(4 * seed + 2), random(4 * seed + 3) - 0.5);
    Affine3A::from_translation(7.0 * place) * Affine3A::from_scale(Vec3::splat(0.15 + 0.4 * random(4 * seed + 4)))
}

/// Rough ground with boulders, which have half of the triangles.
fn quarry(scene: &Scene, triangles: u32) -> Model {
    let ground = |u: f32, v: f32| {
        let height = 0.15 * (23.0 * u).sin() * (17.0 * v).cos() + 0.02 * (190.0 * u + 130.0 * v).sin();
        vec3(20.0 * (u - 0.5), height - 0.3, 20.0 * (v - 0.5))
    };
    let side = (triangles / 4 / BOULDERS).isqrt() + 1;
    let boulders =
        (0..BOULDERS).map(placement).flat_map(|to| grid(side, move |u, v| to.transform_point3(boulder(u, v))));
    Model::triangles(scene.gpu, &Vec::from_iter(grid((triangles / 4).isqrt(), ground).chain(boulders)), Flags::OPAQUE)
}

/// The frame traces one ray a pixel. Those that leave a surface start from what was found beforehand.
fn trace(scene: &mut Scene, world: &Tlas, kind: &str) -> TextureView {
    let module = scene.shader_with("enable wgpu_ray_query;", include_str!("shaders/rays.wgsl"));
    let picture = scene.image(TextureFormat::Rgba8Unorm, SIZE);
    let starts = scene.gpu.buffer(&vec![[0.0f32; 4]; (SIZE[0] * SIZE[1]) as usize]);
    let resources = [(1, world.as_binding()), (2, starts.as_entire_binding()), (3, view(&picture))];
    let workgroups = SIZE.map(|side| side / 8);
    if kind != "primary" {
        scene.compute(&module, "primary", workgroups, &resources);
        scene.run_steps_once();
    }
    scene.compute(&module, kind, workgroups, &resources);
    picture
}

fn instances(scene: &mut Scene) -> TextureView {
    let stone = Model::triangles(scene.gpu, &Vec::from_iter(grid(16, boulder)), Flags::OPAQUE);
    let small = Affine3A::from_scale(Vec3::splat(0.3));
    trace(scene, &scene.gpu.world((0..1000).map(|seed| stone.placed(placement(seed) * small)).collect()), "primary")
}

fn build(scene: &mut Scene, triangles: u32) -> TextureView {
    let model = quarry(scene, triangles);
    let picture = trace(scene, &scene.gpu.world(vec![model.in_place()]), "primary");
    scene.run_steps_once();
    scene.step(move |encoder| model.build(encoder));
    picture
}
