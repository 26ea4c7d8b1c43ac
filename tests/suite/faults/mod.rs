//! What must never hang, crash or bloat the program that uses nagapipe.

mod host;
mod memory;
mod timeout;

use crate::kit::{Gpu, Pass, Pipeline};
use nagapipe::wgpu::{self, TextureFormat::Rgba8Unorm};
use std::time::Duration;

/// Runs `test`, a closure in the body of a test, in a process where no other test runs. A hang fails it.
pub fn in_own_process(test: impl FnOnce()) {
    const CHILD: &str = "NAGAPIPE_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        return test();
    }
    let name = std::any::type_name_of_val(&test).trim_start_matches("suite::").trim_end_matches("::{{closure}}");
    let mut child = assert_cmd::Command::new(std::env::current_exe().unwrap());
    child.args([name, "--exact", "--include-ignored", "--nocapture"]).env(CHILD, "1").timeout(Duration::from_secs(900));
    let output = child.assert().success().get_output().clone();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
}

/// A number from the kernel's account of this process. Sizes are in KiB.
fn status(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// Its first triangle covers the target with `red`, once the two bodies have run.
fn pipeline(gpu: &Gpu, vertex: &str, fragment: &str) -> wgpu::RenderPipeline {
    let wgsl = &format!(
        "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
            var corner = vec2f(f32(index % 3u & 1u), f32(index % 3u >> 1u)) * 4.0;
            {vertex}
            return vec4f(corner - 1.0, 0.0, 1.0);
        }}
        @fragment fn shade(@builtin(position) position: vec4f) -> @location(0) vec4f {{
            var red = 1.0;
            {fragment}
            return vec4f(red, 0.0, 0.0, 0.0);
        }}"
    );
    Pipeline { wgsl, fragment: Some("shade"), targets: &[Some(Rgba8Unorm.into())], ..Default::default() }.create(gpu)
}

/// Onto enough tiles to keep several threads busy.
fn draw(gpu: &Gpu, pipeline: &wgpu::RenderPipeline, triangles: u32) -> wgpu::TextureView {
    let target = gpu.target(Rgba8Unorm, [192, 128], 1);
    Pass { colors: &[&target], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(pipeline);
        pass.draw(0..3 * triangles, 0..1);
    });
    target
}

fn assert_draws(gpu: &Gpu, pipeline: &wgpu::RenderPipeline) {
    assert!(gpu.read::<u32>(&draw(gpu, pipeline, 1)) == [255; 192 * 128]);
}

fn assert_works(gpu: &Gpu) {
    assert_draws(gpu, &pipeline(gpu, "", ""));
}
