//! Geometry and tessellation shaders, and the layers and viewports that shaders choose.

use nagapipe::internal::device::{Layers, Rect, Set, Statistic};
use nagapipe::internal::pipeline::state::Topology;
use nagapipe::internal::shader::Stage;

use super::rig::{Case, DEVICE, EMPTY, SIDE, WHITE, viewport};

const COVER: &str = "void main() { gl_Position = at(gl_VertexIndex % 2 * 200, gl_VertexIndex / 2 * 200); }";

#[test]
fn each_invocation_of_a_geometry_shader_draws_to_its_own_layer_and_viewport() {
    let geometry = "layout(triangles, invocations = 4) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                gl_Layer = gl_InvocationID / 2; gl_ViewportIndex = gl_InvocationID % 2 * 15; gl_PrimitiveID = 9;
                EmitVertex();
            }
        }";
    let fragment = "layout(location = 0) out vec4 color;
        void main() { color = vec4(gl_Layer, gl_ViewportIndex, gl_PrimitiveID, 0) / 255; }";
    let outcome = (Case::new(Topology::Triangles, 3, COVER, fragment).with(Stage::Geometry, geometry))
        .set(Set::Viewport(0, viewport(Rect { x: 0, y: 0, width: 10, height: 10 })))
        .set(Set::Viewport(15, viewport(Rect { x: 70, y: 0, width: 20, height: 10 })))
        .change(|case| case.layers = Layers::Count(3))
        .run();
    let found = [(5, 0), (80, 0), (5, 1), (80, 1)].map(|(x, layer)| outcome.pixel(x, 5, layer));
    assert_eq!(found, [0x09_00_00, 0x09_0F_00, 0x09_00_01, 0x09_0F_01]);
    assert_eq!(outcome.lit(), 2 * 300);
}

#[test]
fn each_view_is_drawn_to_its_layer() {
    let fragment = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(gl_ViewIndex + 1); }";
    let outcome =
        Case::new(Topology::Triangles, 3, COVER, fragment).change(|it| it.layers = Layers::Views(0b101)).run();
    assert_eq!([0, 1, 2].map(|layer| outcome.pixel(90, 90, layer)), [1, 0, 3]);
}

#[test]
fn streams_are_recorded_apart_and_a_vertex_too_many_is_dropped() {
    let geometry = "layout(points) in; layout(points, max_vertices = 3) out;
        layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0) out int first;
        layout(location = 1, stream = 2, xfb_buffer = 1, xfb_offset = 0) out int second;
        void main() {
            for (int i = 0; i <= gl_PrimitiveIDIn; i++) { first = 10 * gl_PrimitiveIDIn + i; EmitStreamVertex(0); }
            second = gl_PrimitiveIDIn; EmitStreamVertex(2);
        }";
    let outcome = Case::new(Topology::Points, 4, EMPTY, EMPTY).with(Stage::Geometry, geometry).run();
    assert_eq!(outcome.captured, [vec![0, 10, 11, 20, 21, 22, 30, 31, 32], vec![0, 1]]);
    assert_eq!(outcome.statistics[Statistic::GeometryPrimitives as usize], 11);
}

fn tessellated(layout: &str, levels: &str, evaluation: &str) -> Case {
    let control = format!(
        "layout(vertices = 1) out;
        void main() {{
            float levels[] = float[]({levels});
            for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = levels[i];
            for (int i = 0; i < 2; i++) gl_TessLevelInner[i] = levels[4 + i];
        }}"
    );
    (Case::new(Topology::Patches(1), 1, EMPTY, WHITE).with(Stage::TessellationControl, &control))
        .with(Stage::TessellationEvaluation, &format!("layout({layout}) in; {evaluation}"))
}

#[test]
fn the_tessellator_makes_as_many_primitives_as_its_levels_say() {
    let cases = [
        ("triangles", "1, 1, 1, 0, 1, 0", 1),
        ("triangles", "3, 3, 3, 0, 3, 0", 13),
        ("triangles, point_mode", "2, 1, 1, 0, 1, 0", 5),
        ("quads", "1, 1, 1, 1, 1, 1", 2),
        ("quads, fractional_odd_spacing", "3.5, 4, 5, 5, 4, 4.1", 50),
        ("quads, fractional_even_spacing", "99, 64, 64, 64, 64, 1e30", 8192),
        ("quads", "4, 4, 0, 4, 4, 4", 0),
        ("isolines", "3, 5, 0, 0, 0, 0", 15),
    ];
    for (layout, levels, primitives) in cases {
        let statistics = tessellated(layout, levels, EMPTY).run().statistics;
        assert_eq!(statistics[Statistic::ClippingInvocations as usize], primitives, "{layout}: {levels}");
    }
}

#[test]
fn a_patch_covers_each_pixel_once_and_winds_as_it_says() {
    let evaluation = "void main() { gl_Position = at(gl_TessCoord.xy * 96); }";
    for (winding, lower_left, shows) in [("cw", false, true), ("ccw", false, false), ("ccw", true, true)] {
        let mut case =
            tessellated(&format!("quads, fractional_odd_spacing, {winding}"), "2, 7.5, 1, 30, 4.2, 9", evaluation);
        case.state.primitive.cull.front = true;
        case.state.primitive.lower_left_domain = lower_left;
        let outcome = case.run();
        let expected = if shows { SIDE * SIDE } else { 0 };
        assert_eq!([outcome.lit() as u32, outcome.statistics[Statistic::FragmentInvocations as usize]], [expected; 2]);
    }
}

#[test]
fn control_invocations_see_each_others_outputs_after_a_barrier() {
    let vertex = "layout(location = 0) out int index; void main() { index = gl_VertexIndex; }";
    let control = "layout(vertices = 3) out;
        layout(location = 0) in int index[]; layout(location = 0) out int own[]; layout(location = 1) patch out int sum;
        void main() {
            own[gl_InvocationID] = index[gl_InvocationID % gl_PatchVerticesIn];
            barrier();
            if (gl_InvocationID == 0) sum = own[0] + own[1] + own[2];
            gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = 1;
        }";
    let evaluation = "layout(isolines) in;
        layout(location = 0) in int own[]; layout(location = 1) patch in int sum;
        layout(location = 0, xfb_offset = 0) out int recorded;
        void main() { recorded = gl_TessCoord.x == 0 ? sum : own[gl_PrimitiveID % 3]; }";
    let case = Case::new(Topology::Patches(2), 2 * 150, vertex, EMPTY).with(Stage::TessellationControl, control);
    let expected: Vec<u32> = (0..150).flat_map(|patch| [6 * patch + 1, 2 * patch + patch % 3 % 2]).collect();
    assert_eq!(case.with(Stage::TessellationEvaluation, evaluation).run().captured[0], expected);
}

#[test]
fn what_would_overrun_a_stage_is_refused_by_name() {
    let refusal = |case: Case| case.pipeline(&DEVICE).unwrap_err().to_string();
    let plain = || Case::new(Topology::Triangles, 3, COVER, WHITE);
    let wide =
        "layout(location = 0) in vec4 v[33]; layout(location = 0) out vec4 color; void main() { color = v[32]; }";
    assert!(refusal(Case::new(Topology::Triangles, 3, COVER, wide)).contains("more than 32 locations"));
    assert!(refusal(plain().change(|case| case.state.multisample.samples = 16)).contains("no 16x multisampling"));
    assert!(
        refusal(plain().change(|case| case.state.primitive.topology = Topology::Patches(3))).contains("patches need")
    );
    assert!(
        refusal(plain().change(|case| case.state.primitive.topology = Topology::Patches(33))).contains("of a patch")
    );
}
