//! WGSL scenes, and the gallery.

use std::collections::HashSet;

use nagapipe::internal::scene::gallery::DEMOS;
use rayon::prelude::*;

use super::{BLUE, RED, WHITE};
use crate::kit::command::{Folder, GREEN};

#[test]
fn uniforms_bind_by_name_alone_or_in_a_struct() {
    let shader = "struct Inputs { resolution: vec2f, frame: u32, mouse: vec4f, tints: array<vec3f, 2> }
        @group(0) @binding(3) var<uniform> inputs: Inputs;
        @group(2) @binding(0) var<uniform> time: f32;
        @fragment fn shade() -> @location(0) vec4f {
            let ok = all(inputs.resolution == vec2f(5, 3)) && inputs.frame == 3 && all(inputs.mouse.xy == vec2f(4, 1)) && time == 2.75;
            return vec4f(inputs.tints[1] * f32(ok), 1);
        }";
    Folder::with(&[("a.wgsl", shader)])
        .assert_green("a.wgsl --size 5x3 --time 2 --fps 4 --frames 4 --mouse 4,1 --uniform tints[1]=0,1,0");
}

#[test]
fn textures_bind_in_order_and_stand_upright() {
    let shader = "@group(0) @binding(2) var second: texture_2d<f32>;
        @group(0) @binding(1) var first: texture_2d<f32>;
        @group(0) @binding(0) var filtering: sampler;
        @fragment fn shade(@builtin(position) p: vec4f, @location(0) uv: vec2f) -> @location(0) vec4f {
            return textureSample(first, filtering, uv) * textureLoad(first, vec2i(p.xy), 0) * textureSample(second, filtering, uv);
        }";
    let folder = Folder::with(&[("a.wgsl", shader)]);
    folder.paint("a.png", &[[RED, GREEN], [BLUE, WHITE]]);
    folder.paint("white.png", &[[WHITE]]);
    assert_eq!(folder.render("a.wgsl a.png white.png --size 2x2"), folder.picture("a.png"));
}

#[test]
fn generated_vertices_are_depth_tested_and_multisampled_on_black() {
    let shader = "struct Point { @builtin(position) clip: vec4f, @location(0) color: vec4f }
        @vertex fn place(@builtin(vertex_index) i: u32) -> Point {
            let far = f32(i / 3);
            return Point(vec4f(array(vec2f(-1, -1), vec2f(1, -1), vec2f(-1, 1))[i % 3], 0.5 * far, 1), vec4f(far, 1 - far, 0, 1));
        }
        @fragment fn shade(point: Point) -> @location(0) vec4f { return point.color; }";
    let picture = Folder::with(&[("a.wgsl", shader)]).render("a.wgsl --vertices 6 --samples 4");
    assert_eq!([picture[(1, 14)].0, picture[(14, 1)].0], [GREEN, [0, 0, 0, 255]]);
    assert!((127..=128).contains(&picture[(8, 8)][1]));
}

#[test]
fn every_demo_draws_a_picture_without_a_warning() {
    DEMOS.par_iter().for_each(|demo| {
        let folder = Folder::with(&[]);
        assert_eq!(folder.ends_with(0, &format!("render --demo {} --size 64x36 --frames 2", demo.name)), "");
        assert!(folder.picture("out.png").pixels().collect::<HashSet<_>>().len() > 100, "{}", demo.name);
    });
}
