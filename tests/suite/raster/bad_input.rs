//! Numbers that make no sense harm nothing but their own primitives.

use super::frame::{Call, Draw, Frame, Vertex, scatter};
use super::mixed::bits;
use crate::kit::{Gpu, NAGAPIPE, Random, settings};
use nagapipe::wgpu::{self, IndexFormat, PolygonMode, PrimitiveTopology::*};
use std::sync::LazyLock;

const SIZE: [u32; 2] = [100, 70];
const WILD: [f32; 14] = {
    use std::f32::consts::PI;
    [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        f32::MIN,
        1e20,
        -1e20,
        1e-20,
        2e-30,
        1e-44,
        0.0,
        -0.0,
        1.0,
        -PI,
    ]
};

fn tame() -> Draw {
    Draw::of(scatter(&mut Random(3), SIZE, 30, 40.0, 0.1..0.9))
}

#[test]
fn wild_vertices_and_viewports_stay_inside_their_scissor_with_the_same_bytes() {
    static OTHER: LazyLock<Gpu> = LazyLock::new(|| {
        Gpu::new(nagapipe::Settings { vector_width: "128".parse().unwrap(), no_shortcuts: true, ..settings() })
    });
    let random = &mut Random(9);
    let viewports = [
        [0.0, 0.0, 100.0, 70.0, 0.0, 1.0],
        [30.0, 30.0, 0.0, 0.0, 0.0, 0.0],
        [30.499, 20.0, 1e-36, 30.0, 1.0, 1.0],
        [-16000.0, -16000.0, 16384.0, 16384.0, 0.0, 1.0],
        [16000.0, -32768.0, 16384.0, 0.01, 0.0, 1.0],
    ];
    let mut draws = Vec::new();
    for (at, viewport) in viewports.into_iter().cycle().take(15).enumerate() {
        let mut number = || if random.below(3) == 0 { random.between(-1.0, 1.0) } else { random.pick(&WILD) };
        let mut vertex = || Vertex { position: [(); 4].map(|()| number()), color: [(); 4].map(|()| number()) };
        let mut draw = Draw::of((0..3000).map(|_| vertex()).collect());
        let (topology, polygon_mode) =
            [(TriangleStrip, PolygonMode::Fill), (TriangleList, PolygonMode::Line), (PointList, PolygonMode::Fill)]
                [at % 3];
        draw.primitive =
            wgpu::PrimitiveState { topology, polygon_mode, unclipped_depth: at % 2 == 0, ..draw.primitive };
        draws.push(Draw {
            viewport: Some(viewport),
            scissor: Some([0, 0, 100, 60]),
            compare: wgpu::CompareFunction::Always,
            ..draw
        });
    }
    let frame = Frame::new(SIZE, draws);
    let drawn = frame.draw(&NAGAPIPE);
    assert!(drawn.layers[0].samples[6000..].iter().all(|&pixel| pixel == [0.0; 4]));
    assert!(drawn.layers[1].samples.iter().all(|depth| (0.0..=1.0).contains(&depth[0])));
    assert!(bits(drawn) == bits(frame.draw(&OTHER)));
}

#[test]
fn an_index_out_of_range_reads_zeros() {
    let expected = bits(Frame::new(SIZE, vec![Draw { range: Some(0..3), ..tame() }]).draw(&NAGAPIPE));
    for base_vertex in [0, i32::MAX, i32::MIN] {
        let mut draw = Draw { base_vertex, ..tame() };
        // A corner whose position is all zeros leaves its triangle nothing to draw.
        let indices = [[0, 1, 2], [5, 9, 30], [1 << 27, 3, 20], [7, u32::MAX, 15], [1 << 31, 31, 32]].concat();
        draw.index(indices.iter().map(|index| index.wrapping_sub(base_vertex as u32)).collect(), IndexFormat::Uint32);
        assert!(bits(Frame::new(SIZE, vec![draw]).draw(&NAGAPIPE)) == expected);
    }
}

#[test]
fn an_indirect_draw_that_leaves_its_buffers_is_skipped() {
    const MAX: u32 = u32::MAX;
    let plain = vec![
        vec![MAX; 4],
        vec![MAX, 1, 0, 0],
        vec![3, MAX, 0, 0],
        vec![6, 1, MAX - 2, 0],
        vec![3, 2, 0, MAX],
        vec![3, 1, 28, 0],
    ];
    let indexed = vec![
        vec![MAX; 5],
        vec![MAX, 1, 0, 0, 0],
        vec![3, MAX, 0, 0, 0],
        vec![6, 1, MAX - 2, 0, 0],
        vec![6, 1, 27, 0, 0],
        vec![3, 1, 0, 0, 8],
    ];
    let mut draws = [Call::Counted(plain, MAX), Call::Indirect(indexed)].map(|call| Draw { call, ..tame() });
    draws[1].index((0..30).collect(), IndexFormat::Uint16);
    assert_eq!(Frame::new(SIZE, draws.into()).draw(&NAGAPIPE).passed, [0, 0]);
}

/// A device that has asked for less than the adapter has.
static MODEST: LazyLock<Gpu> = LazyLock::new(|| {
    let adapter = pollster::block_on(nagapipe::instance_with(settings()).request_adapter(&Default::default())).unwrap();
    let unwanted = wgpu::Features::INDIRECT_FIRST_INSTANCE | wgpu::Features::all_experimental_mask();
    let required_features = adapter.features() - unwanted;
    let required_limits = wgpu::Limits { max_compute_workgroups_per_dimension: 1000, ..adapter.limits() };
    let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu { device, queue }
});

#[test]
fn an_indirect_first_instance_needs_its_feature() {
    let draws = [1, 0].map(|first| Draw { call: Call::Indirect(vec![vec![30, 1, 0, first]]), ..tame() });
    assert!(matches!(Frame::new(SIZE, draws.into()).draw(&MODEST).passed[..], [0, (1..)]));
}

#[test]
fn an_indirect_dispatch_past_the_devices_limit_is_skipped() {
    let gpu = &*MODEST;
    let module = gpu.shader(
        "@group(0) @binding(0) var<storage, read_write> runs: atomic<u32>;
        @compute @workgroup_size(1) fn main() { atomicAdd(&runs, 1u); }",
    );
    let pipeline = gpu.compute_pipeline(&module, None, Default::default());
    let counts = [[u32::MAX; 3], [1001, 1, 1], [1000, 1000, 0], [1000, 2, 1]];
    let (arguments, runs) = (gpu.buffer(&counts), gpu.buffer(&[0u32]));
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &gpu.bind(&pipeline.get_bind_group_layout(0), &[runs.as_entire_binding()]), &[]);
        (0..4).for_each(|at| pass.dispatch_workgroups_indirect(&arguments, 12 * at));
    });
    assert_eq!(gpu.read_buffer::<u32>(&runs), [2000]);
}
