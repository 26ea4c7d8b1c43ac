//! Memory is bounded, stays flat, and may run out.

use super::{assert_draws, assert_works, draw, in_own_process, pipeline, status};
use crate::kit::{Gpu, settings};
use nagapipe::wgpu::{self, ErrorFilter, TextureFormat::Rgba32Float};
use rustix::process::{Resource, Rlimit, setrlimit};

fn error_of<T>(gpu: &Gpu, filter: ErrorFilter, work: impl FnOnce() -> T) -> String {
    let scope = gpu.device.push_error_scope(filter);
    work();
    pollster::block_on(scope.pop()).expect("there is no error").to_string()
}

fn two_threads() -> Gpu {
    Gpu::new(nagapipe::Settings { threads: "2".parse().unwrap(), ..settings() })
}

#[test]
fn under_a_memory_cap_what_is_too_large_is_refused_and_the_device_goes_on() {
    in_own_process(|| {
        let gpu = &two_threads();
        assert_works(gpu);
        let cap = Some((status("VmSize") << 10) + (1 << 30));
        setrlimit(Resource::As, Rlimit { current: cap, maximum: cap }).unwrap();

        let (size, usage) = (gpu.device.limits().max_buffer_size, wgpu::BufferUsages::STORAGE);
        let buffer = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        error_of(gpu, ErrorFilter::OutOfMemory, || gpu.device.create_buffer(&buffer));
        // The second is past the limit of a texture's size too.
        for height in [8192, 16384] {
            let invalid_view = gpu.device.push_error_scope(ErrorFilter::Validation);
            error_of(gpu, ErrorFilter::OutOfMemory, || gpu.target(Rgba32Float, [16384, height], 1));
            drop(invalid_view);
        }
        let huge = "var huge: array<array<f32, 20000>, 20000>; huge[u32(position.x)][1] = 1.0; red = huge[1][u32(position.y)];";
        let error = error_of(gpu, ErrorFilter::Internal, || pipeline(gpu, "", huge));
        assert!(error.contains("shade") && error.contains("65536"), "{error}");
        assert_works(gpu);
    });
}

#[test]
fn a_huge_draw_runs_in_bounded_memory() {
    in_own_process(|| {
        let gpu = &two_threads();
        // Each triangle covers one pixel, and a million of them would fill 70 MiB of bins.
        let tiny =
            "corner = (corner * 0.4 + vec2f(vec2u(index / 3u % 192u, index / 576u % 128u))) / vec2f(96.0, 64.0);";
        let pipeline = pipeline(gpu, tiny, "");
        draw(gpu, &pipeline, 1000);
        let before = status("VmHWM");
        assert!(gpu.read::<u32>(&draw(gpu, &pipeline, 1 << 20)) == [255; 192 * 128]);
        assert!(status("VmHWM") < before + (32 << 10), "from {before} KiB to {}", status("VmHWM"));
    });
}

/// After the first fifth of the turns has filled the caches, the rest may add less than 4 MiB.
fn assert_flat(turns: u32, turn: impl Fn(u32)) {
    (0..turns / 5).for_each(&turn);
    let before = status("VmRSS");
    (turns / 5..turns).for_each(&turn);
    assert!(status("VmRSS") < before + (4 << 10), "from {before} KiB to {}", status("VmRSS"));
}

#[test]
#[ignore = "slow"]
fn memory_is_flat_over_10_000_frames() {
    in_own_process(|| {
        let gpu = two_threads();
        let pipeline = pipeline(&gpu, "", "");
        assert_flat(10_000, |_| assert_draws(&gpu, &pipeline));
    });
}

#[test]
#[ignore = "slow"]
fn memory_is_flat_over_5_000_pipelines() {
    in_own_process(|| {
        let gpu = two_threads();
        assert_flat(5000, |turn| assert_draws(&gpu, &pipeline(&gpu, "", &format!("red += {turn}.0;"))));
    });
}

#[test]
#[ignore = "slow"]
fn memory_is_flat_over_500_devices() {
    in_own_process(|| assert_flat(500, |_| assert_works(&two_threads())));
}
