//! What glslang and spirv-opt write, and naga does not.

use super::{GROUP, glslang, optimized};
use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE};
use nagapipe::internal::shader::{BuiltIn, Interpolation, ResourceKind, Sampling, Shader, Stage};
use nagapipe::wgpu;

pub fn compute_shader(declarations: &str, body: &str) -> Vec<u32> {
    let source = format!(
        "#version 450
        {declarations}
        layout(local_size_x = {GROUP}) in;
        layout(binding = 0) buffer Words {{ uint words[]; }};
        void main() {{ uint id = gl_GlobalInvocationID.x, result = 0; {body} words[id] = result; }}"
    );
    glslang("comp", &source)
}

/// Runs one workgroup on a buffer that holds the floats 0, 1, 2 and so on. Gives each invocation's `result`.
pub fn run(gpu: &Gpu, words: &[u32]) -> Vec<u32> {
    run_on(gpu, words, &Vec::from_iter((0..256).map(|at| (at as f32).to_bits())))[..GROUP].to_vec()
}

/// Runs one workgroup on a buffer, and gives what that holds afterwards.
pub fn run_on<T: bytemuck::Pod>(gpu: &Gpu, words: &[u32], contents: &[T]) -> Vec<T> {
    let entry = wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (GROUP as u32, 1, 1) };
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        entry_points: vec![entry].into(),
        spirv: Some(words.into()),
        ..Default::default()
    };
    // SAFETY: Khronos's tools wrote the module, and it stays within its buffer.
    let module = unsafe { gpu.device.create_shader_module_passthrough(descriptor) };
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entries =
        &[wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }];
    let group = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&group)], ..Default::default() };
    let buffer = gpu.buffer(contents);
    let layout = gpu.device.create_pipeline_layout(&layout);
    gpu.dispatch(&module, Some(&layout), Default::default(), &[buffer.as_entire_binding()], [1; 3]);
    gpu.read_buffer(&buffer)
}

fn matches_lavapipe(declarations: &str, body: &str) {
    let words = compute_shader(declarations, body);
    let expected = run(&LAVAPIPE, &words);
    assert_eq!(run(&NAGAPIPE, &words), expected);
    assert_eq!(run(&NAGAPIPE, &optimized(&words)), expected, "after spirv-opt");
}

pub const TANGLED: &str = "
    uint a = id, b = 1;
    do {
        switch (a % 7) {
            case 5: result += 1;
            default: result *= 3; if (b > 9) break;
            case 1: case 2: result += 7; if (a % 2 == 0) continue;
            case 0: result ^= 16; break;
            case 6: if (result > 90) { words[id] = 1; return; }
        }
        uint swapped = a; a = b; b = swapped;
    } while (++a + b < 70 && result < 9999);
    result += a * 5 + b;";

#[test]
fn cases_fall_through_and_phis_swap() {
    matches_lavapipe("", TANGLED);
}

#[test]
fn a_variable_with_one_store_keeps_its_value_only_where_the_store_ran() {
    let body = "uint late, sometimes; shared_value = id;
        for (uint k = 0; k < 3; k++) { result += late; late = k + 5; if (id % 3 == k + 1) sometimes = 100; }
        result += sometimes + read();";
    let words = compute_shader("uint shared_value; uint read() { return shared_value; }", body);
    assert_eq!(run(&NAGAPIPE, &words), Vec::from_iter((0..64).map(|id| 11 + id + if id % 3 > 0 { 100 } else { 0 })));
}

#[test]
fn matrices_are_read_in_either_order() {
    let declarations = "layout(binding = 0) readonly buffer Matrices {
        layout(offset = 256, row_major) mat2x3 rows[2]; layout(column_major) mat3x2 columns; };";
    let body = "mat2x3 whole = rows[id % 2];
        result = uint(whole[1].y + 100 * rows[1][id % 2][id % 3] + dot(rows[0][1], vec3(1, 2, 3)) * columns[id % 3].y);";
    matches_lavapipe(declarations, body);
}

#[test]
fn functions_that_only_glsl_has_match() {
    let body = "uint high, low, carry, big = id * 0x9E3779B9u; int signed_high, signed_low, exponent; float whole;
        umulExtended(big, big, high, low); imulExtended(int(big), -77, signed_high, signed_low);
        result = high + low + signed_high + signed_low + uaddCarry(big, big, carry); result += carry;
        result += usubBorrow(big, high, carry); result += carry;
        float x = float(id) / 4 - 5;
        result += int(modf(x, whole) * 8 + frexp(x, exponent) * 64); result += int(whole) + exponent;
        result += int(mod(x, 3) * 4 + mod(x, -2) * 40) + int(isnan(x / x)) + 2 * int(isinf(1 / x)) + int(id) % 7;
        mat4 m = mat4(2) + outerProduct(vec4(x, 1, 0, 1), vec4(0, 0, 1, 0));
        result += int(16 * (inverse(m)[2][0] + inverse(mat3(m))[2][1] + inverse(mat2(1, 0, x, 2))[1][0]));
        vec4 v = vec4(1); v[id % 4] = x; result += int(4 * (v + v)[id % 3]);";
    matches_lavapipe("", body);
}

#[test]
fn specialisation_constants_are_folded_and_size_arrays() {
    let declarations = "layout(constant_id = 1) const int N = 6; layout(constant_id = 2) const bool ON = true;
        const ivec2 PAIR = ivec2(N, -N / 4).yx; const int SIZE = ON && N > 2 ? PAIR.y * 2 + PAIR.x : 1;
        shared uint cells[SIZE];";
    let body = "cells[0] = 0; result = cells.length();";
    assert_eq!(run(&NAGAPIPE, &compute_shader(declarations, body)), [11; GROUP]);
    let bytes = |constants| {
        let shader = Shader::new(&compute_shader(declarations, body), "main", Stage::Compute, constants);
        shader.unwrap().interface().workgroup_bytes
    };
    assert_eq!([bytes(&[(1, 8)]), bytes(&[(2, 0)])], [14 * 4, 4]);
}

pub const VARIED_FRAGMENT: &str = "#version 450
    struct Pair { vec2 first; float second[2]; };
    layout(location = 0) in Pair pair;
    layout(location = 3, component = 1) noperspective centroid in vec2 packed_pair;
    layout(location = 4) flat in mat2 turn;
    layout(location = 6) in vec4 unused;
    layout(location = 0, index = 1) out vec2 second_source;
    layout(binding = 3) uniform sampler2DShadow maps[4];
    layout(set = 1, binding = 0) uniform Unused { float nothing; };
    layout(push_constant) uniform Push { int which; };
    float shade(sampler2DShadow map) { return textureProj(map, vec4(packed_pair, 1, gl_FragCoord.w)); }
    void main() {
        if (pair.first.y > 0) discard;
        second_source = turn[1] * shade(maps[which]) * interpolateAtOffset(pair.second[which], vec2(0.25));
    }";

#[test]
fn the_interface_lists_only_what_is_used() {
    let shader = Shader::new(&glslang("frag", VARIED_FRAGMENT), "main", Stage::Fragment, &[]).unwrap();
    let interface = shader.interface();
    let places = Vec::from_iter(interface.inputs.iter().map(|input| (input.location, input.component)));
    assert_eq!(places, [(0, 1), (1, 0), (2, 0), (3, 1), (3, 2), (5, 0), (5, 1)]);
    let modes = [0, 3, 5].map(|at| (interface.inputs[at].interpolation, interface.inputs[at].sampling));
    let expected = [
        (Interpolation::Perspective, Sampling::Center),
        (Interpolation::Linear, Sampling::Centroid),
        (Interpolation::Flat, Sampling::Center),
    ];
    assert_eq!(modes, expected);
    assert_eq!(
        Vec::from_iter(interface.outputs.iter().map(|output| (output.index, output.component))),
        [(1, 0), (1, 1)]
    );
    let resources = Vec::from_iter(interface.resources.iter().map(|resource| (resource.kind, resource.count)));
    assert_eq!(resources, [(ResourceKind::Combined, 4), (ResourceKind::PushConstants, 1)]);
    assert_eq!(interface.frag_coord, [false, false, false, true]);
    assert!(interface.derivatives && interface.discards && !interface.side_effects && !interface.per_sample);
}

#[test]
fn a_built_in_output_is_listed_only_if_it_is_written() {
    let interface = |body| {
        let words = glslang("vert", &format!("#version 450\nvoid main() {{ gl_Position = vec4(1); {body} }}"));
        Shader::new(&words, "main", Stage::Vertex, &[]).unwrap().interface().clone()
    };
    let (plain, clipped) = (interface(""), interface("gl_ClipDistance[2] = 1;"));
    assert_eq!((&plain.built_ins_written[..], plain.clip_distances), (&[BuiltIn::Position][..], 0));
    assert_eq!((clipped.writes(BuiltIn::ClipDistance), clipped.clip_distances), (true, 3));
}

#[test]
fn a_long_switch_finds_each_case_and_its_default() {
    let case =
        |at: i32| format!("case {}: result += {at}; {}", at * 7 % 45 - 9, if at % 6 == 0 { "" } else { "break;" });
    let cases = |range: std::ops::Range<i32>| String::from_iter(range.map(case));
    matches_lavapipe(
        "",
        &format!("switch (int(id) - 12) {{ {} default: result += 100; {} }}", cases(0..19), cases(19..40)),
    );
}
