//! Compute shaders that paint the picture, and plain kernels.

use super::{BLUE, RED};
use crate::kit::command::Folder;

#[test]
fn entry_points_run_in_turn_and_their_storage_lasts() {
    let shader = "@group(0) @binding(0) var screen: texture_storage_2d<rgba16float, write>;
        @group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
        @group(1) @binding(0) var<storage, read_write> ages: array<u32>;
        @group(1) @binding(1) var trail: texture_storage_2d<r32float, read_write>;
        @compute @workgroup_size(3) fn count() { atomicAdd(&total, 1); }
        override side = 8;
        @compute @workgroup_size(side, side) fn paint(@builtin(global_invocation_id) id: vec3u) {
            if any(id.xy >= textureDimensions(screen)) { return; }
            ages[id.y * 13 + id.x]++;
            textureStore(trail, id.xy, textureLoad(trail, id.xy) + 0.25);
            let ok = atomicLoad(&total) == 4 * 2 * 3 && ages[id.y * 13 + id.x] == 4 && arrayLength(&ages) == 13 * 9;
            textureStore(screen, id.xy, vec4f(0, f32(ok) * textureLoad(trail, id.xy).x, 0, 1));
        }";
    Folder::with(&[("a.wgsl", shader)]).assert_green("a.wgsl --workgroups 2 --size 13x9 --frames 3..4");
}

#[test]
fn glsl_paints_from_the_bottom_left_and_wgsl_from_the_top_left() {
    let glsl = |image: &str| {
        format!(
            "#version 430\nlayout(local_size_x = 4, local_size_y = 4) in; {image}; uniform sampler2D picture; uniform float u_time;
            void main() {{ ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(screen, at, texelFetch(picture, at, 0) * u_time); }}"
        )
    };
    let wgsl = "@group(0) @binding(0) var only: texture_storage_2d<rgba8unorm, write>; @group(0) @binding(1) var picture: texture_2d<f32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { textureStore(only, id.xy, textureLoad(picture, id.xy, 0)); }";
    let folder = Folder::with(&[
        ("a.comp", &glsl("layout(rgba8, binding = 3) uniform image2D screen")),
        ("a.glsl", &glsl("writeonly uniform image2D screen")),
        ("a.wgsl", wgsl),
    ]);
    folder.paint("p.png", &[[RED], [BLUE]]);
    for shader in ["a.comp", "a.glsl", "a.wgsl"] {
        assert_eq!(folder.render(&format!("{shader} p.png --time 1 --size 1x2")), folder.picture("p.png"), "{shader}");
    }
}

const SUMS: &str = "#version 450
    layout(local_size_x = 4) in;
    layout(std430, binding = 0) readonly buffer Input { uint bias; uint numbers[]; };
    layout(std430, binding = 1) buffer Output { uint sums[]; } result;
    shared uint sum;
    void main() {
        if (gl_LocalInvocationIndex == 0) sum = bias;
        barrier();
        atomicAdd(sum, numbers[gl_GlobalInvocationID.x]);
        barrier();
        result.sums[gl_WorkGroupID.x] = sum;
    }";

#[test]
fn a_kernels_buffers_are_filled_saved_and_shown_by_any_of_their_names() {
    let folder = Folder::with(&[("a.comp", SUMS)]);
    folder.write("in.bin", bytemuck::cast_slice(&[100u32, 1, 2, 3, 4, 5, 6, 7, 8]));
    for [input, output] in [["Input", "Output"], ["numbers", "result"]] {
        let scene = format!("a.comp --workgroups 2 --buffer {input}=in.bin --buffer {output}=8");
        let picture = folder.render(&format!("{scene} --save-buffer {output}=out.bin --size 3x1"));
        assert_eq!(folder.read("out.bin"), [110, 0, 0, 0, 126, 0, 0, 0]);
        assert_eq!(*picture, [110, 0, 0, 0, 126, 0, 0, 0, 0, 0, 0, 0]);
        assert_eq!(*folder.render(&format!("{scene} --size 1x1")), [236, 0, 0, 0]);
    }
    assert!(folder.ends_with(0, "render a.comp --size 1x1").contains("--workgroups"));
}

#[test]
fn a_glsl_kernel_may_use_subgroups() {
    let shader = "#version 450\n#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 4) in; buffer Sums { uint sums[]; };
        void main() { sums[gl_LocalInvocationIndex] = subgroupInclusiveAdd(2u); }";
    let picture = Folder::with(&[("a.comp", shader)]).render("a.comp --size 4x1");
    assert_eq!(Vec::from_iter(picture.pixels().map(|pixel| pixel[0])), [2, 4, 6, 8]);
}

#[test]
fn a_fragment_shader_sees_what_compute_shaders_before_it_have_stored() {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> color: vec4f;
        @compute @workgroup_size(1) fn mix() { color = vec4f(0, 1, 0, 1); }
        @fragment fn shade() -> @location(0) vec4f { return color; }";
    let folder = Folder::with(&[
        ("a.wgsl", wgsl),
        (
            "a.comp",
            "layout(local_size_x = 1) in; layout(rgba32f) uniform image2D field;
            void main() { imageStore(field, ivec2(gl_GlobalInvocationID), vec4(0, 1, 0, 1)); }",
        ),
        ("a.frag", "uniform sampler2D field; varying vec2 uv; void main() { gl_FragColor = texture2D(field, uv); }"),
    ]);
    folder.assert_green("a.wgsl");
    folder.assert_green("a.frag a.comp");
}

#[test]
fn what_does_not_fit_a_kernel_is_refused() {
    let integers = "@group(0) @binding(0) var screen: texture_storage_2d<r32uint, write>;
        @compute @workgroup_size(1) fn main() { textureStore(screen, vec2(0), vec4(1)); }";
    let folder = Folder::with(&[
        ("a.comp", SUMS),
        ("wrong.comp", &SUMS.replace("= bias", "= bais")),
        ("a.wgsl", integers),
        ("in.bin", "12345678"),
    ]);
    for (scene, phrases) in [
        ("wrong.comp", &["wrong.comp:7", "bais"][..]),
        ("a.wgsl", &["a.wgsl", "`screen`", "integers"]),
        ("a.comp --buffer Inptu=16", &["--buffer Inptu", "Input"]),
        ("a.comp --buffer Input=4", &["--buffer Input", "8 bytes"]),
        ("a.comp --buffer Input=none.bin", &["none.bin"]),
        ("a.comp --buffer Input=9999999999", &["Input", "limit"]),
        ("a.comp --workgroups 65535,65535", &["limit"]),
        ("a.comp --workgroups 0", &["--workgroups"]),
        ("a.comp --save-buffer Outptu=out.bin", &["--save-buffer Outptu"]),
        ("a.comp --buffer Input=in.bin --save-buffer Output=in.bin", &["is an input"]),
    ] {
        folder.assert_refused(scene, phrases);
    }
}
