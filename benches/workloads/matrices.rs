//! A 512 x 512 product of halves, summed in floats, with cooperative matrices.

use super::Workload;
use super::kit::Scene;
use super::resources::{random, view};
use nagapipe::wgpu::{Features, TextureFormat, TextureView};

const N: u32 = 512;

pub fn workload() -> Workload {
    let features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16 | Features::SUBGROUP;
    Workload { features, ..Workload::new("frames", "cooperative", product) }
}

fn product(scene: &mut Scene) -> TextureView {
    let halves = |seed| Vec::from_iter((0..N * N).map(|at| half::f16::from_f32(random(at + seed) - 0.5).to_bits()));
    let [a, b] = [1, N * N].map(|seed| scene.gpu.buffer(&halves(seed)));
    let sums = scene.gpu.buffer(&vec![0f32; (N * N) as usize]);
    let output = scene.image(TextureFormat::Rgba8Unorm, [N; 2]);
    let module = scene.shader_with("enable f16, wgpu_cooperative_matrix;", include_str!("shaders/cooperative.wgsl"));
    let factors = [(1, a.as_entire_binding()), (2, b.as_entire_binding()), (3, sums.as_entire_binding())];
    scene.compute(&module, "multiply", [N / 64, N / 32], &factors);
    scene.compute(&module, "show", [N / 16; 2], &[(3, sums.as_entire_binding()), (4, view(&output))]);
    output
}
