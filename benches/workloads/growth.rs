//! Frames of which one thing can be made to grow.

use super::kit::{Draw, Pass, Program, Scene};
use super::resources::sphere;
use nagapipe::wgpu::TextureFormat::{Depth32Float, Rgba8Unorm};
use nagapipe::wgpu::{BlendState, TextureView};

/// What grows, how many of it to start with, and the frame with that many.
pub type Growing = (&'static str, u32, fn(&mut Scene, u32) -> TextureView);

pub const ALL: &[Growing] = &[("triangles", 200_000, triangles), ("draws", 2000, draws), ("pixels", 800_000, pixels)];

/// The same balls, cut more finely.
fn triangles(scene: &mut Scene, count: u32) -> TextureView {
    const BALLS: u32 = 20;
    let side = (count / BALLS / 2).isqrt();
    let balls = Program::solid("scatter", "plain", scene.surface(side, side, sphere), BALLS);
    let module = scene.shader(include_str!("shaders/worlds.wgsl"));
    scene.render(scene.deep(Rgba8Unorm, Depth32Float, 1), &module, balls, &[])
}

/// A draw for each spark.
fn draws(scene: &mut Scene, count: u32) -> TextureView {
    let (module, pass) = (scene.shader(include_str!("shaders/flat.wgsl")), scene.flat(Rgba8Unorm));
    let spark = Program::generated("spark", "glow", 3, 1).blended(BlendState::ALPHA_BLENDING);
    let spark = scene.program(&pass, &module, spark, &[]);
    scene.pass(pass, (0..count).map(|at| Draw { instances: at..at + 1, ..spark.clone() }).collect())
}

fn pixels(scene: &mut Scene, count: u32) -> TextureView {
    let pass = Pass::color(&scene.gpu.target(Rgba8Unorm, [count.isqrt(); 2], 1));
    scene.render(pass, &scene.shader(include_str!("shaders/noise.wgsl")), Program::fullscreen("shade"), &[])
}
