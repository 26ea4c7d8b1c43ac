//! Shaders compute what their language says, and what cannot be run is refused.

mod built_ins;
mod fragment;
mod language;
mod maths;
mod random;
mod refusals;
mod spirv;

use crate::kit::Gpu;
use bytemuck::Pod;
use std::io::Write;
use std::process::{Command, Stdio};

const GROUP: usize = 64;

/// Runs `body` once for each input, with `id` counting. It reads `input` and writes `output`, which has `each` items
/// for each invocation.
fn run<I: Pod, O: Pod>(gpu: &Gpu, declarations: &str, body: &str, input: &[I], each: usize) -> Vec<O> {
    let wgsl = format!(
        "{declarations}
        @group(0) @binding(0) var<storage> input: array<In>;
        @group(0) @binding(1) var<storage, read_write> output: array<Out>;
        @compute @workgroup_size({GROUP})
        fn main(@builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_index) local: u32) {{
            let id = global.x;
            _ = input[0];
            {body}
        }}"
    );
    let buffers = [gpu.buffer(input), gpu.buffer(&vec![O::zeroed(); input.len() * each])];
    let groups = input.len().div_ceil(GROUP) as u32;
    gpu.compute(&wgsl, &buffers.each_ref().map(|buffer| buffer.as_entire_binding()), [groups, 1, 1]);
    gpu.read_buffer(&buffers[1])
}

/// What one of Khronos's tools writes to the file named after `arguments`, given `input`.
fn tool(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u32> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(program);
    command.args(arguments).arg(file.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("install glslang-tools and spirv-tools");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    std::fs::read(file).unwrap().chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

fn glslang(stage: &str, source: &str) -> Vec<u32> {
    tool("glslangValidator", &["--stdin", "-S", stage, "--target-env", "vulkan1.1", "-o"], source.as_bytes())
}

/// The same module in SSA form, with `OpPhi`s and without calls.
fn optimized(words: &[u32]) -> Vec<u32> {
    tool("spirv-opt", &["-O", "-", "-o"], bytemuck::cast_slice(words))
}
