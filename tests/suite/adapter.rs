//! Features of the wgpu adapter that WebGPU leaves optional or lacks.

use crate::faults::in_own_process;
use crate::kit::{Gpu, NAGAPIPE, Pass, Pipeline, describe};
use nagapipe::wgpu::{self, BindingResource, TextureFormat::*, TextureUsages};
use std::num::NonZeroU32;

/// The first triangle covers the target, and each later one a quarter as much as the one before.
const PLACE: &str = "fn corner(index: u32) -> vec4f {
        let far = vec2f(f32(index % 3 & 1), f32(index % 3 >> 1));
        return vec4f(far * 4.0 / f32(1u << (index / 3)) - 1.0, 0.0, 1.0);
    }";
const PLAIN: &str =
    "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f { return corner(index); }";
const WHITE: &str = "@fragment fn shade() -> @location(0) vec4f { return vec4f(1); }";

fn pipeline(gpu: &Gpu, parts: &[&str], format: wgpu::TextureFormat, count: u32) -> wgpu::RenderPipeline {
    let wgsl = &[parts, &[PLACE]].concat().concat();
    let multisample = wgpu::MultisampleState { count, ..Default::default() };
    Pipeline { wgsl, fragment: Some("shade"), targets: &[Some(format.into())], multisample, ..Default::default() }
        .create(gpu)
}

/// Three triangles with this many samples, shaded by their indices and resolved.
pub fn numbered_triangles(gpu: &Gpu, samples: u32) -> Vec<u8> {
    let shade = "@fragment fn shade(@builtin(primitive_index) index: u32) -> @location(0) vec4f {
        return vec4f(f32(index * 80) / 255);
    }";
    let pipeline = pipeline(gpu, &["enable primitive_index;", PLAIN, shade], R8Unorm, samples);
    let [target, resolved] = [samples, 1].map(|samples| gpu.target(R8Unorm, [13, 7], samples));
    Pass { colors: &[&target], resolve: Some(&resolved), ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.draw(0..9, 0..1);
    });
    gpu.read(&resolved)
}

#[test]
fn each_sample_count_resolves_the_primitive_index_in_its_own_steps() {
    for samples in [2, 4, 8] {
        let pixels = numbered_triangles(&NAGAPIPE, samples);
        assert_eq!([pixels[12], pixels[3 * 13 + 2], pixels[6 * 13]], [0, 80, 160]);
        let step = 80 / samples as u8;
        assert!(pixels.iter().all(|pixel| pixel % step == 0), "{pixels:?}");
        assert!(pixels.iter().any(|pixel| pixel % (2 * step) != 0), "{pixels:?}");
    }
}

#[test]
fn a_pass_draws_the_views_of_its_mask_and_leaves_the_others() {
    let gpu = &*NAGAPIPE;
    let shade = "@fragment fn shade(@builtin(view_index) view: u32) -> @location(0) u32 { return 10 + view; }";
    let module = &gpu.shader(&[PLACE, PLAIN, shade].concat());
    let multiview_mask = NonZeroU32::new(0b1101);
    let compilation_options = wgpu::PipelineCompilationOptions::default;
    let targets = &[Some(R32Uint.into())];
    let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: compilation_options(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: compilation_options(),
            targets,
        }),
        multiview_mask,
        cache: None,
    });
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor { usage, ..describe(R32Uint, [1, 1, 4]) });
    let view = &texture.create_view(&Default::default());
    gpu.run(|encoder| {
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let color_attachments = &[Some(color)];
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments,
            multiview_mask,
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
    });
    assert_eq!(gpu.read::<u32>(view), [10, 0, 12, 13]);
}

#[test]
fn statistics_count_the_invocations_of_draws_and_dispatches() {
    let gpu = &*NAGAPIPE;
    let ty = wgpu::QueryType::PipelineStatistics(wgpu::PipelineStatisticsTypes::all());
    let queries = gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 2 });
    let drawn = pipeline(gpu, &[PLAIN, WHITE], R8Unorm, 1);
    Pass { colors: &[&gpu.target(R8Unorm, [8, 8], 1)], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&drawn);
        pass.begin_pipeline_statistics_query(&queries, 0);
        pass.draw(0..3, 0..1);
        pass.end_pipeline_statistics_query();
    });
    let module = gpu.shader("@compute @workgroup_size(5) fn main() {}");
    let results = gpu.buffer(&[9u64; 10]);
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&gpu.compute_pipeline(&module, None, Default::default()));
        pass.begin_pipeline_statistics_query(&queries, 1);
        pass.dispatch_workgroups(3, 2, 1);
        pass.end_pipeline_statistics_query();
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.resolve_query_set(&queries, 0..2, &results, 0);
    });
    assert_eq!(gpu.read_buffer::<u64>(&results), [3, 1, 1, 64, 0, 0, 0, 0, 0, 30]);
}

#[test]
fn each_draw_of_an_indirect_command_knows_its_index() {
    let gpu = &*NAGAPIPE;
    let stages = "struct Out { @builtin(position) position: vec4f, @location(0) @interpolate(flat) draw: u32 }
        @vertex fn place(@builtin(vertex_index) index: u32, @builtin(draw_index) draw: u32) -> Out {
            return Out(corner(index), draw);
        }
        @fragment @early_depth_test(force) fn shade(in: Out) -> @location(0) u32 { return 1 + in.draw; }";
    let pipeline = pipeline(gpu, &["enable draw_index;", stages], R32Uint, 1);
    let target = gpu.target(R32Uint, [4, 4], 1);
    Pass { colors: &[&target], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.multi_draw_indirect(&gpu.buffer(&[[3u32, 1, 0, 0], [3, 1, 3, 0]]), 0, 2);
    });
    let pixels = gpu.read::<u32>(&target);
    assert_eq!([pixels[3], pixels[12]], [1, 2]);
}

#[test]
fn atomics_on_a_texture_meet() {
    let gpu = &*NAGAPIPE;
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC | TextureUsages::COPY_SRC;
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor { usage, ..describe(R32Uint, [2, 1, 1]) });
    let view = texture.create_view(&Default::default());
    let wgsl = "@group(0) @binding(0) var sums: texture_storage_2d<r32uint, atomic>;
        @compute @workgroup_size(50) fn main(@builtin(local_invocation_index) index: u32) {
            textureAtomicAdd(sums, vec2u(index % 2, 0), index);
        }";
    gpu.compute(wgsl, &[BindingResource::TextureView(&view)], [100, 1, 1]);
    assert_eq!(gpu.read::<u32>(&view), [60_000, 62_500]);
}

#[test]
fn a_multisampled_texture_has_layers_of_its_own() {
    let gpu = &*NAGAPIPE;
    let usage = TextureUsages::RENDER_ATTACHMENT;
    let descriptor = wgpu::TextureDescriptor { usage, sample_count: 4, ..describe(R8Unorm, [2, 1, 2]) };
    let texture = gpu.device.create_texture(&descriptor);
    let layers = [0, 1].map(|base_array_layer| {
        let dimension = Some(wgpu::TextureViewDimension::D2);
        let layer = wgpu::TextureViewDescriptor { base_array_layer, array_layer_count: Some(1), ..Default::default() };
        texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..layer })
    });
    let pipeline = pipeline(gpu, &[PLAIN, WHITE], R8Unorm, 4);
    Pass { colors: &[&layers[1]], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
    });
    let resolve = |layer| {
        let resolved = gpu.target(R8Unorm, [2, 1], 1);
        Pass { colors: &[layer], resolve: Some(&resolved), keep: true, ..Default::default() }.draw(gpu, |_| ());
        gpu.read::<u8>(&resolved)
    };
    assert_eq!(layers.each_ref().map(resolve), [[0; 2], [255; 2]]);
}

#[test]
fn each_plane_of_a_video_texture_has_its_own_texels() {
    let gpu = &*NAGAPIPE;
    let texture = gpu.device.create_texture(&describe(NV12, [4, 2, 1]));
    let planes =
        [(wgpu::TextureAspect::Plane0, R8Unorm, [4, 2], 10), (wgpu::TextureAspect::Plane1, Rg8Unorm, [2, 1], 50)];
    let views = planes.map(|(aspect, format, [width, height], first)| {
        let target = wgpu::TexelCopyTextureInfo { aspect, ..texture.as_image_copy() };
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4), ..Default::default() };
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        gpu.queue.write_texture(target, &Vec::from_iter(first..first + 8u8), layout, size);
        texture.create_view(&wgpu::TextureViewDescriptor { aspect, format: Some(format), ..Default::default() })
    });
    let wgsl = "@group(0) @binding(0) var luma: texture_2d<f32>; @group(0) @binding(1) var chroma: texture_2d<f32>;
        @group(0) @binding(2) var<storage, read_write> found: u32;
        @compute @workgroup_size(1) fn main() {
            found = pack4x8unorm(vec4f(textureLoad(luma, vec2(3, 1), 0).r, textureLoad(chroma, vec2(1, 0), 0).rgb));
        }";
    let found = gpu.buffer(&[0u32]);
    let [luma, chroma] = views.each_ref().map(BindingResource::TextureView);
    gpu.compute(wgsl, &[luma, chroma, found.as_entire_binding()], [1; 3]);
    assert_eq!(gpu.read_buffer::<u8>(&found), [17, 52, 53, 0]);
}

#[test]
fn a_texel_of_64_bits_takes_atomics() {
    let gpu = &*NAGAPIPE;
    let mut descriptor = describe(R64Uint, [1; 3]);
    descriptor.usage |= TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC;
    let view = gpu.device.create_texture(&descriptor).create_view(&Default::default());
    let wgsl = "@group(0) @binding(0) var image: texture_storage_2d<r64uint, atomic>;
        @compute @workgroup_size(9) fn main(@builtin(local_invocation_index) id: u32) {
            textureAtomicMax(image, vec2(0), (u64(id) << 32) | u64(20 - id));
        }";
    gpu.compute(wgsl, &[BindingResource::TextureView(&view)], [1; 3]);
    assert_eq!(gpu.read::<u64>(&view), [8 << 32 | 12]);
}

#[test]
fn timestamps_inside_a_pass_lie_in_order_between_its_own() {
    let gpu = &*NAGAPIPE;
    let queries = &gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 4,
    });
    let pipeline =
        gpu.compute_pipeline(&gpu.shader("@compute @workgroup_size(1) fn main() {}"), None, Default::default());
    let times = gpu.buffer(&[0u64; 4]);
    gpu.run(|encoder| {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(3),
        };
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) });
        pass.set_pipeline(&pipeline);
        pass.write_timestamp(queries, 1);
        pass.dispatch_workgroups(1, 1, 1);
        pass.write_timestamp(queries, 2);
        drop(pass);
        encoder.resolve_query_set(queries, 0..4, &times, 0);
    });
    let times = gpu.read_buffer::<u64>(&times);
    assert!(times[0] > 0 && times.is_sorted() && times[1] < times[2], "{times:?}");
}

#[test]
fn wgpus_variable_keeps_the_adapter_to_webgpu() {
    in_own_process(|| {
        let features =
            || pollster::block_on(nagapipe::instance().request_adapter(&Default::default())).unwrap().features();
        assert!(features().contains(wgpu::Features::SHADER_F16 | wgpu::Features::SHADER_F64));
        // SAFETY: the process runs only this test.
        unsafe { std::env::set_var("WGPU_STRICT_WEBGPU_COMPLIANCE", "1") };
        assert_eq!(features() & (wgpu::Features::SHADER_F16 | wgpu::Features::SHADER_F64), wgpu::Features::SHADER_F16);
    });
}
