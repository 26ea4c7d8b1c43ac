//! Shaders compute what their language says, and what cannot be run is refused.

mod assembly;
mod built_ins;
pub mod cooperative;
mod execute;
mod fragment;
mod language;
mod maths;
mod random;
mod refusals;
mod sizes;
mod spirv;
mod subgroups;

use crate::kit::{Gpu, settings};
use bytemuck::Pod;
use nagapipe::Settings;
use nagapipe::internal::jit::Target;
use nagapipe::settings::{Cpu, Registers, VectorWidth};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const GROUP: usize = 64;

/// Devices with the fewest lanes, the usual ones and the most, as far as this machine has their CPU levels.
static WIDTHS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
    let choices = [
        (Cpu::V1, VectorWidth::Bits128, Registers::One),
        (Cpu::V3, VectorWidth::Bits256, Registers::Two),
        (Cpu::Native, VectorWidth::Bits512, Registers::Four),
    ];
    let open = |(cpu, vector_width, registers)| Gpu::new(Settings { cpu, vector_width, registers, ..settings() });
    choices.into_iter().filter(|&(cpu, width, _)| Target::host(cpu, width).is_ok()).map(open).collect()
});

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

pub fn glslang(stage: &str, source: &str) -> Vec<u32> {
    let version = if source.contains("GL_EXT_mesh_shader") { "vulkan1.2" } else { "vulkan1.1" };
    tool("glslangValidator", &["--stdin", "-S", stage, "--target-env", version, "-o"], source.as_bytes())
}

/// The same module in SSA form, with `OpPhi`s and without calls.
fn optimized(words: &[u32]) -> Vec<u32> {
    tool("spirv-opt", &["-O", "-", "-o"], bytemuck::cast_slice(words))
}
