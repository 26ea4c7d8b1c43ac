//! The modes of lines, their stipple, and how points and lines meet the viewport and the depth bias.

use nagapipe::internal::device::{DepthBias, Rect, Set, Stipple, Viewport};
use nagapipe::internal::pipeline::state::{LineMode, LineState, PolygonMode, Topology};

use super::rig::{Case, SIDE, WHITE, WHOLE, viewport};

fn line(mode: LineMode, width: f32, samples: u32) -> Case {
    let vertex = "void main() { gl_Position = gl_VertexIndex == 0 ? at(8, 10) : at(88, 69); }";
    Case::new(Topology::Lines, 2, vertex, WHITE).set(Set::LineWidth(width)).change(|case| {
        case.state.primitive.line.mode = mode;
        case.state.multisample.samples = samples;
    })
}

#[test]
fn a_bresenham_line_has_whole_pixels_and_a_whole_width() {
    for (width, samples, pixels) in [(1.4, 1, 80), (2.6, 1, 240), (1.0, 4, 80)] {
        let outcome = line(LineMode::Bresenham, width, samples).run();
        assert_eq!(outcome.pixels.iter().filter(|&&pixel| pixel == u32::MAX).count(), pixels);
        assert_eq!(outcome.lit(), pixels);
    }
}

#[test]
fn a_bresenham_line_has_the_pixels_whose_diamonds_it_leaves() {
    let drawn = |from: f32, to: f32, y: f32| {
        let vertex = format!("void main() {{ gl_Position = at(gl_VertexIndex == 0 ? {from} : {to}, {y}); }}");
        let case = Case::new(Topology::Lines, 2, &vertex, WHITE);
        let outcome = case.change(|case| case.state.primitive.line.mode = LineMode::Bresenham).run();
        Vec::from_iter((0..8).filter(|&x| outcome.pixel(x, 0, 0) != 0))
    };
    assert_eq!([drawn(1.5, 4.5, 0.5), drawn(4.5, 1.5, 0.5)], [[1, 2, 3], [2, 3, 4]]);
    assert_eq!([drawn(1.8, 4.8, 0.5), drawn(1.8, 4.8, 0.9)], [[1, 2, 3], [2, 3, 4]]);
    assert_eq!(drawn(1.9, 2.1, 0.5), [1]);
}

#[test]
fn rectangular_and_smooth_lines_have_the_area_of_their_rectangle() {
    for mode in [LineMode::Rectangular, LineMode::Smooth] {
        let alpha: u32 = line(mode, 3.0, 1).run().pixels.iter().map(|pixel| pixel >> 24).sum();
        assert!((alpha as f32 / 255.0 - 3.0 * 80f32.hypot(59.0)).abs() < 2.0, "{mode:?}: {alpha}");
    }
}

#[test]
fn a_stipple_goes_on_along_a_strip_and_starts_anew_in_a_list() {
    let drawn = |topology, places: &str| {
        let vertex = format!("void main() {{ gl_Position = at(int[]({places})[gl_VertexIndex], 0.5); }}");
        let outcome = (Case::new(topology, places.split(',').count() as u32, &vertex, WHITE))
            .set(Set::LineStipple(Stipple { factor: 2, pattern: 0b1000_0000_0001_0011 }))
            .change(|case| case.state.primitive.line = LineState { mode: LineMode::Bresenham, stippled: true })
            .run();
        String::from_iter((0..38).map(|x| if outcome.pixel(x, 0, 0) == 0 { '.' } else { '#' }))
    };
    assert_eq!(drawn(Topology::LineStrip, "0, 7, 38"), "####....##....................######..");
    assert_eq!(drawn(Topology::Lines, "0, 7, 7, 38"), "####...####....##....................#");
}

#[test]
fn a_stipple_starts_anew_after_a_restart_at_the_same_vertex() {
    let vertex = "void main() { gl_Position = at(7 * gl_VertexIndex, 0.5); }";
    let outcome = (Case::new(Topology::LineStrip, 0, vertex, WHITE).indexed(&[0, 1, 255, 1, 2]))
        .set(Set::LineStipple(Stipple { factor: 1, pattern: 1 }))
        .change(|case| case.state.primitive.line = LineState { mode: LineMode::Bresenham, stippled: true })
        .run();
    assert_eq!(Vec::from_iter((0..14).filter(|&x| outcome.pixel(x, 0, 0) != 0)), [0, 7]);
}

#[test]
fn a_viewport_that_is_not_a_number_draws_nothing() {
    let whole = viewport(WHOLE);
    for broken in
        [Viewport { y: f32::NAN, ..whole }, Viewport { height: f32::NAN, ..whole }, Viewport { x: 1e38, ..whole }]
    {
        assert_eq!(line(LineMode::Default, 1.0, 1).set(Set::Viewport(0, broken)).run().lit(), 0);
    }
}

#[test]
fn a_large_point_is_kept_or_dropped_by_its_centre() {
    let lit = |x: f32| {
        let vertex = format!("void main() {{ gl_Position = vec4({x}, 0, 0.5, 1); gl_PointSize = 8; }}");
        let left_half = viewport(Rect { x: 0, y: 0, width: SIDE / 2, height: SIDE });
        Case::new(Topology::Points, 1, &vertex, WHITE).set(Set::Viewport(0, left_half)).run().lit()
    };
    assert_eq!([lit(0.99), lit(1.01)], [64, 0]);
}

#[test]
fn an_outline_is_biased_by_the_slope_of_its_polygon() {
    let vertex = "void main() {
        vec3 corner = vec3[](vec3(2.5, 2.5, 0.2), vec3(12.5, 2.5, 0.2), vec3(7.5, 12.5, 0.7))[gl_VertexIndex];
        gl_Position = vec4(at(corner.xy).xy, corner.z, 1);
    }";
    let fragment = "layout(location = 0) out vec4 color; void main() { color = gl_FragCoord.zzzz; }";
    for (mode, x) in [(PolygonMode::Line, 7), (PolygonMode::Point, 2)] {
        let case =
            Case::new(Topology::Triangles, 3, vertex, fragment).change(|it| it.state.primitive.polygon_mode = mode);
        let outcome = case.set(Set::DepthBias(DepthBias { slope: 4.0, ..DepthBias::default() })).run();
        assert_eq!(outcome.pixel(x, 2, 0) & 255, 102, "{mode:?}");
    }
}
