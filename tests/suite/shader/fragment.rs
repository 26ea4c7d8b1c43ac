//! Derivatives, helpers and discards.

use crate::kit::{NAGAPIPE, Pass, Pipeline};
use nagapipe::wgpu;

const SIDE: u32 = 8;

/// Draws the half of the picture above the diagonal. `body` sees the pixel `p`, and may add to `count`.
/// Gives what it returns in each pixel, and the count.
pub fn draw(declarations: &str, body: &str) -> (Vec<f32>, u32) {
    let wgsl = &format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @vertex fn corner(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {{
            return vec4f(array(vec2f(-1, 1), vec2f(1, 1), vec2f(-1, -1))[at], 0, 1);
        }}
        @fragment fn shade(@builtin(position) position: vec4f) -> @location(0) f32 {{
            _ = &count;
            let p = floor(position.xy);
            {body}
        }}"
    );
    let (gpu, format) = (&*NAGAPIPE, wgpu::TextureFormat::R32Float);
    let pipeline = Pipeline { wgsl, fragment: Some("shade"), targets: &[Some(format.into())], ..Default::default() };
    let (pipeline, target, count) = (pipeline.create(gpu), gpu.target(format, [SIDE; 2], 1), gpu.buffer(&[0u32]));
    Pass { colors: &[&target], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &gpu.bind(&pipeline.get_bind_group_layout(0), &[count.as_entire_binding()]), &[]);
        pass.draw(0..3, 0..1);
    });
    (gpu.read(&target), gpu.read_buffer(&count)[0])
}

pub fn picture(shade: impl Fn(u32, u32) -> u32) -> Vec<f32> {
    let pixels = (0..SIDE * SIDE).map(|at| (at % SIDE, at / SIDE));
    pixels.map(|(x, y)| if x + y + 1 < SIDE { shade(x, y) as f32 } else { 0.0 }).collect()
}

fn drawn(picture: &[f32]) -> u32 {
    picture.iter().filter(|&&value| value != 0.0).count() as u32
}

#[test]
fn a_lane_that_skips_a_function_has_zeros_in_its_arrays_whatever_ran_before() {
    let step = "fn step_of(p: vec2f) -> f32 {
        var rows: array<f32, 32>;
        rows[u32(p.y)] = 5;
        return dpdxFine(rows[u32(p.y)]);
    }";
    let (steps, _) = draw(step, "let all = step_of(p); if p.x % 2 == 1 { return all + step_of(p); } return 1;");
    assert_eq!(steps, picture(|x, _| if x % 2 == 1 { 5 } else { 1 }));
}

#[test]
fn fine_derivatives_differ_within_a_quad_and_coarse_ones_do_not() {
    let (fine, _) = draw("", "return dpdxFine(p.x * p.y) + 10 * dpdyFine(p.x * p.y) + 100 * fwidth(p.x - p.y);");
    assert_eq!(fine, picture(|x, y| y + 10 * x + 200));
    let (coarse, _) = draw("", "return dpdxCoarse(p.x * p.y) + 10 * dpdyCoarse(p.x * p.y);");
    assert_eq!(coarse, picture(|x, y| (y & !1) + 10 * (x & !1)));
}

#[test]
fn a_discarded_pixel_serves_derivatives_but_has_no_effect() {
    let check = "fn check(p: vec2f) { if (p.x + p.y) % 3 == 0 { discard; } }";
    for (slope, value) in [("dpdx(p.x * 2)", 2), ("1.0", 1)] {
        let (found, count) =
            draw(check, &format!("check(p); let slope = {slope}; atomicAdd(&count, 1); return slope;"));
        assert_eq!(found, picture(|x, y| if (x + y) % 3 == 0 { 0 } else { value }));
        assert_eq!(count, drawn(&found));
    }
}

#[test]
fn a_discard_ends_a_loop_that_nothing_else_would() {
    let body = "let slope = dpdx(p.x); var left = p.x;
        loop { if left == 0 { break; } if left < 0 { discard; } left -= 2; }
        return slope;";
    assert_eq!(draw("", body).0, picture(|x, _| 1 - x % 2));
}

#[test]
fn a_discard_in_a_shared_function_stops_its_callers() {
    let mut declarations = String::from("fn level0(p: vec2f) -> f32 { if p.x == p.y { discard; } return p.x; }");
    for level in 1..=15 {
        let call = format!("level{}(p)", level - 1);
        declarations +=
            &format!("fn level{level}(p: vec2f) -> f32 {{ if p.y < {level} {{ return {call}; }} return {call}; }}");
    }
    for (result, value) in [("dpdx(x) + 1", 2), ("1.0", 1)] {
        let (found, count) =
            draw(&declarations, &format!("let x = level15(p); atomicAdd(&count, 1); return {result};"));
        assert_eq!(found, picture(|x, y| if x == y { 0 } else { value }));
        assert_eq!(count, drawn(&found));
    }
}
