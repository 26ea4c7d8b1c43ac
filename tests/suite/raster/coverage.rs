//! Which samples a triangle covers, and what they are given, against exact models.

use super::frame::{Code, Draw, Frame, Vertex, vertex_at};
use crate::kit::{NAGAPIPE, Random};
use glam::{DMat3, DVec3, IVec3, Quat, Vec3};
use nagapipe::wgpu::{self, BlendComponent, BlendFactor, BlendState};

/// In 256ths of a pixel.
fn sample_places(samples: u32) -> &'static [[i64; 2]] {
    if samples == 1 { &[[128, 128]] } else { &[[96, 32], [224, 96], [32, 160], [160, 224]] }
}

/// For each sample, the sum of what `fragment` gives for each primitive that covers it.
fn sums(size: [u32; 2], samples: u32, fragment: &'static str, draw: Draw) -> Vec<[f32; 4]> {
    let add = BlendComponent { dst_factor: BlendFactor::One, ..BlendComponent::REPLACE };
    let (code, blends) = (Code { fragment, ..draw.code }, vec![Some(BlendState { color: add, alpha: add })]);
    let frame = Frame { samples, depth_stencil: None, ..Frame::new(size, vec![Draw { code, blends, ..draw }]) };
    frame.draw(&NAGAPIPE).layers.remove(0).samples
}

/// Counts the primitives, and adds their w.
const COUNT: &str = "color = vec4f(1.0, 1.0 / in.position.w, 0.0, 0.0);";

/// A closed, bumpy mesh that every ray from the origin leaves exactly once: an octahedron, divided and shaken.
fn shell(random: &mut Random) -> Vec<Vec3> {
    let (steps, seed) = (random.pick(&[1, 2, 5, 12]), random.below(1 << 20));
    let turn = Quat::from_scaled_axis(Vec3::from([(); 3].map(|()| random.between(-2.0, 2.0))));
    let point = |at: IVec3| {
        let mut own = Random(
            u64::from(seed) << 32 ^ (at.dot(IVec3::new(1, 101, 10_007)) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        );
        let shaken = at.as_vec3() + Vec3::from([(); 3].map(|()| own.between(-0.15, 0.15)));
        turn * shaken.normalize() * own.between(2.0, 6.0)
    };
    let mut corners = Vec::new();
    for octant in 0..8 {
        let sign = IVec3::from([0, 1, 2].map(|axis| 1 - 2 * (octant >> axis & 1)));
        let at = |(a, b)| point(IVec3::new(a, b, steps - a - b) * sign);
        for (a, b) in (0..steps).flat_map(|a| (0..steps - a).map(move |b| (a, b))) {
            corners.extend([(a, b), (a + 1, b), (a, b + 1)].map(at));
            corners.extend([(a + 1, b), (a + 1, b + 1), (a, b + 1)].map(at).into_iter().filter(|_| a + b + 1 < steps));
        }
    }
    corners
}

#[test]
fn a_mesh_has_no_gaps_and_no_sample_drawn_twice() {
    for seed in 0..24 {
        let random = &mut Random(seed);
        let (corners, size) = (shell(random), [(); 2].map(|()| 30 + random.below(110)));
        // The longest lens takes every triangle past the guard band.
        let (samples, zoom) = (random.pick(&[1, 4]), random.pick(&[0.2, 1.0, 30.0, 3000.0]));
        let draw = |near: f32| {
            let vertex =
                |at: &Vec3| Vertex { position: [at.x * zoom, at.y * zoom, at.z - near, at.z], color: [0.0; 4] };
            sums(size, samples, COUNT, Draw::of(corners.iter().map(vertex).collect()))
        };
        let whole = draw(0.01);
        assert_eq!(whole.iter().position(|sample| sample[0] != 1.0), None, "seed {seed}");

        let near = whole[whole.len() / 3][1];
        for (&[count, ..], &[_, w, ..]) in draw(near).iter().zip(&whole).filter(|_| samples == 1) {
            let allowed = if (w / near - 1.0).abs() < 0.01 { [0.0, 1.0] } else { [f32::from(w > near); 2] };
            assert!(allowed.contains(&count), "seed {seed}: drawn {count} times at w = {w}, near = {near}");
        }
    }
}

/// The top-left rule, in 256ths of a pixel.
fn covers(mut triangle: [[i64; 2]; 3], [x, y]: [i64; 2]) -> bool {
    let side = |[a, b]: [[i64; 2]; 2], [x, y]: [i64; 2]| (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]);
    if side([triangle[0], triangle[1]], triangle[2]) < 0 {
        triangle.reverse();
    }
    (0..3).map(|at| [triangle[at], triangle[(at + 1) % 3]]).all(|[a, b]| {
        let (is_top, is_left) = (a[1] == b[1] && b[0] > a[0], b[1] < a[1]);
        side([a, b], [x, y]) + i64::from(is_top || is_left) > 0
    })
}

#[test]
fn samples_are_covered_by_the_top_left_rule() {
    // The step of the grid that the corners lie on, in 256ths, and how many steps a triangle may span.
    for (samples, step, span) in
        [(1, 128, 12), (1, 128, 300), (1, 1, 600), (1, 1, 2_000_000), (4, 32, 40), (4, 1, 90_000)]
    {
        let (random, size) = (&mut Random(span.into()), [128, 64]);
        let triangle = |_| {
            let middle = size.map(|side| i64::from(random.below(side)) * 256);
            [(); 3].map(|()| middle.map(|at| at + step * (i64::from(random.below(span)) - i64::from(span / 2))))
        };
        let triangles: Vec<_> = (0..if span < 1000 { 150 } else { 30 }).map(triangle).collect();
        let vertex = |at: &[i64; 2]| vertex_at(at.map(|at| at as f32 / 256.0), size, 0.5, 1.0, [0.0; 4]);
        let drawn = sums(size, samples, COUNT, Draw::of(triangles.as_flattened().iter().map(vertex).collect()));
        for (at, drawn) in (0..).zip(drawn) {
            let (pixel, within) = (i64::from(at / samples), sample_places(samples)[(at % samples) as usize]);
            let place = [pixel % 128 * 256 + within[0], pixel / 128 * 256 + within[1]];
            let expected = triangles.iter().filter(|&&triangle| covers(triangle, place)).count();
            assert_eq!(drawn[0], expected as f32, "at {place:?}, with {samples} samples, step {step}, span {span}");
        }
    }
}

#[test]
fn varyings_depth_and_w_are_interpolated_with_perspective_even_when_clipped() {
    // The second corner is in view, past the guard band, or behind the eye.
    for second in [[3.5, 3.0, 3.0, 4.0], [9000.0, 700.0, 3.0, 4.0], [5.0, 1.0, -2.0, -1.5]] {
        let (positions, size) = ([[-0.5, -0.5, 0.125, 0.5], second, [-8.0, 7.0, 7.0, 8.0]], [64, 64]);
        let values = DVec3::new(0.25, 1.0, 0.5);
        let vertices = (0..3).map(|at| Vertex { position: positions[at], color: [values[at] as f32; 4] });
        let draw = Draw::of(vertices.collect());
        let [x, y, z, w] = [0, 1, 2, 3].map(|axis| DVec3::from(positions.map(|position| f64::from(position[axis]))));
        for interpolation in ["perspective", "linear"] {
            let draw = Draw { code: Code { interpolation, ..Code::PLAIN }, ..draw.clone() };
            let drawn = sums(size, 1, "color = vec4f(1.0, color.r, in.position.zw);", draw);
            assert!(drawn.iter().filter(|pixel| pixel[0] == 1.0).count() > 500);
            for (at, drawn) in drawn.iter().enumerate().filter(|(_, pixel)| pixel[0] == 1.0) {
                let place = DVec3::new((at % 64) as f64 + 0.5 - 32.0, 32.0 - (at / 64) as f64 - 0.5, 32.0) / 32.0;
                // Each corner's weight over the pixel's w.
                let weights = DMat3::from_cols(x, y, w).transpose().inverse() * place;
                let inverse_w = weights.element_sum();
                let value =
                    if interpolation == "linear" { (weights * w).dot(values) } else { weights.dot(values) / inverse_w };
                let error =
                    (DVec3::new(value, weights.dot(z), inverse_w) - Vec3::from_slice(&drawn[1..]).as_dvec3()).abs();
                // Clipped corners are snapped to a 256th of a pixel.
                assert!(error.max_element() < 5e-4, "{interpolation}, {second:?}, pixel {at}: off by {error}");
            }
        }
    }
}

#[test]
fn a_line_has_one_pixel_for_each_step_along_it() {
    let (random, size) = (&mut Random(5), [128, 128]);
    for _ in 0..12 {
        let ends = [(); 2].map(|()| [(); 2].map(|()| 1.25 + random.below(125) as f32));
        let mut draw = Draw::of(ends.map(|at| vertex_at(at, size, 0.5, 1.0, [0.0; 4])).into());
        draw.primitive.topology = wgpu::PrimitiveTopology::LineList;
        let lengths = [0, 1].map(|axis| (ends[1][axis] - ends[0][axis]).abs());
        assert_eq!(sums(size, 1, COUNT, draw).iter().map(|pixel| pixel[0]).sum::<f32>(), lengths[0].max(lengths[1]));
    }
}

#[test]
fn a_line_from_far_away_is_precise_at_its_near_end_and_keeps_its_provoking_vertex() {
    let (size, far) = ([128, 4], 1e6);
    let drawn = |interpolation| {
        let ends = [vertex_at([128.0, 1.5], size, 0.5, far, [far; 4]), vertex_at([0.0, 1.5], size, 0.5, 1.0, [0.0; 4])];
        let mut draw = Draw { code: Code { interpolation, ..Code::PLAIN }, ..Draw::of(ends.into()) };
        draw.primitive.topology = wgpu::PrimitiveTopology::LineList;
        let colors = Frame::new(size, vec![draw]).draw(&NAGAPIPE).layers.remove(0).samples;
        Vec::from_iter(colors[128..192].iter().map(|color| color[0]))
    };
    assert_eq!(drawn("flat"), [far; 64]);
    for (x, value) in (0..).zip(drawn("perspective")) {
        let share = (x as f32 + 0.5) / 128.0;
        assert!((value - share / (1.0 - share)).abs() < 1e-4, "{value} at {x}");
    }
}

#[test]
fn a_multisampled_line_is_one_pixel_thick_in_every_direction() {
    for end in [[110.0, 10.0], [90.0, 70.0], [70.0, 90.0], [38.0, 106.0]] {
        let mut draw = Draw::of([[10.0, 10.0], end].map(|at| vertex_at(at, [128; 2], 0.5, 1.0, [0.0; 4])).into());
        draw.primitive.topology = wgpu::PrimitiveTopology::LineList;
        let area = sums([128; 2], 4, COUNT, draw).iter().map(|sample| sample[0]).sum::<f32>() / 4.0;
        assert!((area - 100.0).abs() < 5.0, "{area} pixels to {end:?}");
    }
}

#[test]
fn the_last_pixel_of_the_largest_target_is_drawn() {
    for size in [[16384, 3], [3, 16384]] {
        let corners = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];
        let draw = Draw::of(corners.map(|[x, y]| Vertex { position: [x, y, 0.5, 1.0], color: [0.0; 4] }).into());
        assert!(sums(size, 1, COUNT, draw).iter().all(|&pixel| pixel == [1.0, 1.0, 0.0, 0.0]));
    }
}

#[test]
fn each_sampling_of_a_varying_is_taken_where_wgsl_says() {
    let corners = [[-8.0, -8.0], [24.0, -8.0], [-8.0, 24.0]];
    let vertices = Vec::from(corners.map(|[x, y]| vertex_at([x, y], [4, 4], 0.5, 1.0, [x, y, 0.0, 0.0])));
    for (interpolation, follows_sample) in [("perspective, center", false), ("perspective, sample", true)] {
        let code = Code { interpolation, inputs: "@builtin(sample_index) sample: u32,", ..Code::PLAIN };
        let drawn = sums([4, 4], 4, "color.b = f32(in.sample);", Draw { code, ..Draw::of(vertices.clone()) });
        for (sample, place) in sample_places(4).iter().enumerate() {
            let [x, y] = place.map(|at| if follows_sample { at as f32 / 256.0 } else { 0.5 });
            assert_eq!(drawn[sample], [x, y, sample as f32, 0.0], "{interpolation}");
        }
    }
}
