//! Joining passes and running commands side by side changes no byte.

use crate::kit::{Gpu, Pipeline, Random, settings};
use nagapipe::Settings;
use nagapipe::wgpu::{self, BindingResource, TextureFormat::Rgba8Unorm};

const SIDE: u32 = 128;
/// Of textures, and of buffers. With few, most commands depend on a recent one.
const RESOURCES: u32 = 4;

const DRAW: &str = "
    @group(0) @binding(0) var<storage> words: array<u32>;
    @group(0) @binding(1) var source: texture_2d<f32>;
    @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(unpack2x16snorm(words[index] * 2654435761) * 2.0, 0.0, 1.0);
    }
    @fragment fn shade(@builtin(position) position: vec4f) -> @location(0) vec4f {
        return 0.5 * (textureLoad(source, vec2u(position.yx), 0) + unpack4x8unorm(words[u32(position.x)]));
    }";
const DISPATCH: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @group(0) @binding(1) var source: texture_2d<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        words[id.x] = words[id.x] * 3 + pack4x8unorm(textureLoad(source, id.xx, 0)) + 1;
    }";

/// The contents of every resource after each of some submissions of random commands.
fn run(gpu: &Gpu) -> Vec<Vec<u32>> {
    let mut random = Random(3);
    let views = Vec::from_iter((0..RESOURCES).map(|_| gpu.target(Rgba8Unorm, [SIDE; 2], 1)));
    let buffers = Vec::from_iter((0..RESOURCES).map(|at| gpu.buffer(&Vec::from_iter(at * SIDE..(at + 1) * SIDE))));
    let blended = wgpu::ColorTargetState { blend: Some(wgpu::BlendState::ALPHA_BLENDING), ..Rgba8Unorm.into() };
    let draw = Pipeline { wgsl: DRAW, fragment: Some("shade"), targets: &[Some(blended)], ..Default::default() };
    let draw = draw.create(gpu);
    let dispatch = gpu.compute_pipeline(&gpu.shader(DISPATCH), None, Default::default());
    let mut encode = |encoder: &mut wgpu::CommandEncoder| {
        let target = random.below(RESOURCES) as usize;
        let source = (target + 1 + random.below(RESOURCES - 1) as usize) % RESOURCES as usize;
        let resources = [buffers[target].as_entire_binding(), BindingResource::TextureView(&views[source])];
        match random.below(10) {
            0 => encoder.copy_buffer_to_buffer(&buffers[source], 0, &buffers[target], 16, 64),
            1 | 2 => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&dispatch);
                pass.set_bind_group(0, &gpu.bind(&dispatch.get_bind_group_layout(0), &resources), &[]);
                pass.dispatch_workgroups(SIDE / 64, 1, 1);
            }
            kind => {
                let load = if kind == 3 { wgpu::LoadOp::Clear(wgpu::Color::BLUE) } else { wgpu::LoadOp::Load };
                let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
                let view = &views[target];
                let color = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
                let descriptor = wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() };
                let mut pass = encoder.begin_render_pass(&descriptor);
                pass.set_pipeline(&draw);
                pass.set_bind_group(0, &gpu.bind(&draw.get_bind_group_layout(0), &resources), &[]);
                // It must not outlast its pass when that is joined to the next.
                if kind == 4 {
                    pass.set_scissor_rect(30, 0, 50, 70);
                }
                let first = random.below(SIDE - 6);
                pass.draw(first..first + 6, 0..1);
            }
        }
    };
    let submit = |_| {
        gpu.run(|encoder| (0..40).for_each(|_| encode(encoder)));
        let pictures = views.iter().flat_map(|view| gpu.read::<u32>(view));
        pictures.chain(buffers.iter().flat_map(|buffer| gpu.read_buffer::<u32>(buffer))).collect()
    };
    (0..10).map(submit).collect()
}

#[test]
fn random_commands_give_the_bytes_of_running_them_in_turn() {
    let threads = "4".parse().unwrap();
    let [in_turn, scheduled] =
        [true, false].map(|off| run(&Gpu::new(Settings { no_shortcuts: off, threads, ..settings() })));
    assert!(in_turn.windows(2).all(|pair| pair[0] != pair[1]));
    assert_eq!(in_turn.iter().zip(&scheduled).position(|(expected, found)| expected != found), None);
}
