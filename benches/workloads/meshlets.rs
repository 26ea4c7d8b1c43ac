//! Half a million triangles in meshlets, which a task shader culls and a mesh shader unpacks.

use super::Workload;
use super::kit::{Draw, Geometry, Scene};
use super::staples::knotted_tube;
use nagapipe::wgpu::TextureFormat::{Depth32Float, Rgba8Unorm};
use nagapipe::wgpu::{self, Features, TextureView};

/// A meshlet is a square of this many quads a side: 64 vertices and 98 triangles.
const SIDE: u32 = 7;
/// In meshlets.
const COLUMNS: u32 = 288;
const ROWS: u32 = 19;
const MESHLETS_PER_TASK: u32 = 32;

pub fn workload() -> Workload {
    Workload { features: Features::EXPERIMENTAL_MESH_SHADER, ..Workload::new("frames", "meshlets", meshlets) }
}

fn square(side: u32, pitch: u32) -> impl Iterator<Item = u32> {
    (0..side * side).map(move |at| at / side * pitch + at % side)
}

fn meshlets(scene: &mut Scene) -> TextureView {
    let Geometry::Mesh { vertices, .. } = scene.surface(COLUMNS * SIDE, ROWS * SIDE, knotted_tube) else {
        unreachable!("a surface is a mesh")
    };
    let pitch = COLUMNS * SIDE + 1;
    let below = SIDE + 1;
    let mut headers = Vec::new();
    let mut indices = Vec::new();
    let mut triangles = Vec::new();
    for meshlet in 0..COLUMNS * ROWS {
        let corner = (meshlet / COLUMNS * pitch + meshlet % COLUMNS) * SIDE;
        headers.push([indices.len() as u32, below * below, triangles.len() as u32, 2 * SIDE * SIDE]);
        indices.extend(square(below, pitch).map(|at| corner + at));
        let quads = square(SIDE, below).flat_map(|i| [[i, i + 1, i + below], [i + 1, i + below + 1, i + below]]);
        triangles.extend(quads.map(|[a, b, c]| a | b << 8 | c << 16));
    }
    let buffers = [vertices, scene.gpu.buffer(&headers), scene.gpu.buffer(&indices), scene.gpu.buffer(&triangles)];
    let resources = Vec::from_iter((1..).zip(buffers.iter().map(wgpu::Buffer::as_entire_binding)));

    let module = scene.shader_with("enable wgpu_mesh_shader;", include_str!("shaders/meshlets.wgsl"));
    let primitive = wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() };
    let depth = wgpu::DepthStencilState {
        format: Depth32Float,
        depth_write_enabled: Some(true),
        depth_compare: Some(wgpu::CompareFunction::Less),
        stencil: Default::default(),
        bias: Default::default(),
    };
    let pipeline = scene.gpu.mesh_pipeline(&module, true, Rgba8Unorm, primitive, Some(depth));
    let bindings = scene.bind(&pipeline.get_bind_group_layout(0), &resources);
    let geometry = Geometry::Tasks(COLUMNS * ROWS / MESHLETS_PER_TASK);
    let draw = Draw { pipeline, bindings, geometry, instances: 0..1, scissor: None };
    scene.pass(scene.deep(Rgba8Unorm, Depth32Float, 1), vec![draw])
}
