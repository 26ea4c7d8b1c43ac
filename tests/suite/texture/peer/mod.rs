//! The same wgpu calls on nagapipe and on lavapipe.

mod copies;
mod formats;
mod samplers;

use nagapipe::wgpu;
use nagapipe::wgpu::util::{DeviceExt, TextureDataOrder};

use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE, Pass, Pipeline};

/// What nagapipe gives, and what lavapipe does.
fn on_both<T>(run: impl Fn(&Gpu) -> T) -> (T, T) {
    (run(&NAGAPIPE), run(&LAVAPIPE))
}

pub fn upload(gpu: &Gpu, descriptor: &wgpu::TextureDescriptor, bytes: &[u8]) -> wgpu::Texture {
    gpu.device.create_texture_with_data(&gpu.queue, descriptor, TextureDataOrder::MipMajor, bytes)
}

/// Covers `target` with the fragment entry point `shade`, which has `resources` in group 0.
fn shade(gpu: &Gpu, target: &wgpu::TextureView, wgsl: &str, resources: &[wgpu::BindingResource]) {
    let wgsl = &format!(
        "{wgsl} @vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
            return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
        }}"
    );
    let targets = &[Some(target.texture().format().into())];
    let pipeline = Pipeline { wgsl, fragment: Some("shade"), targets, ..Pipeline::default() }.create(gpu);
    Pass { colors: &[target], ..Pass::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &gpu.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
        pass.draw(0..3, 0..1);
    });
}
