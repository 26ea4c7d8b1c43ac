//! Frames of many passes that each have little to do.

use super::Workload;
use super::kit::{Draw, Pass, Program, SIZE, Scene};
use nagapipe::wgpu::{self, TextureFormat::Rgba8Unorm, TextureView};

const PASSES: u32 = 100;

pub fn all() -> [Workload; 2] {
    [Workload::new("passes", "independent", independent), Workload::new("passes", "split", split)]
}

fn gradient(scene: &Scene, pass: &Pass) -> Draw {
    let module =
        scene.shader("@fragment fn shade(in: Screen) -> @location(0) vec4f { return vec4f(in.uv, 0.5, 1.0); }");
    scene.program(pass, &module, Program::fullscreen("shade"), &[])
}

/// Each has a target of one tile, as thumbnails and probes do.
fn independent(scene: &mut Scene) -> TextureView {
    let passes = Vec::from_iter((0..PASSES).map(|_| Pass::color(&scene.gpu.target(Rgba8Unorm, [64; 2], 1))));
    let draw = gradient(scene, &passes[0]);
    let mut pictures = Vec::from_iter(passes.into_iter().map(|pass| scene.pass(pass, vec![draw.clone()])));
    pictures.swap_remove(0)
}

/// One picture with a pass for each thin column, as when Zink ends a pass between draws.
fn split(scene: &mut Scene) -> TextureView {
    let pass = scene.flat(Rgba8Unorm);
    let draw = gradient(scene, &pass);
    let view = scene.pass(pass, Vec::new());
    let picture = view.clone();
    scene.step(move |encoder| {
        for column in 0..PASSES {
            let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
            let color = wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
            let descriptor = wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() };
            let mut pass = encoder.begin_render_pass(&descriptor);
            pass.set_pipeline(&draw.pipeline);
            pass.set_bind_group(0, &draw.bindings, &[]);
            pass.set_scissor_rect(column * SIZE[0] / PASSES, 0, 4, SIZE[1]);
            pass.draw(0..3, 0..1);
        }
    });
    picture
}
