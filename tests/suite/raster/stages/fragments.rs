//! Sample patterns, and what a fragment shader can read and decide.

use nagapipe::internal::device::{Counted, Set};
use nagapipe::internal::format::Format;
use nagapipe::internal::pipeline::state::{
    ColorTarget, Compare, DepthStencilState, Faces, LogicOp, StencilFace, Topology,
};

use super::rig::{Case, SIDE, WHITE};

const COVER: &str = "void main() { gl_Position = at(gl_VertexIndex % 2 * 200, gl_VertexIndex / 2 * 200); }";
const NO_TEST: DepthStencilState = DepthStencilState {
    format: Format::Depth32FloatStencil8,
    depth_compare: Compare::Always,
    depth_write: false,
    bounds: false,
    stencil: None,
};

#[test]
fn samples_lie_where_their_pattern_puts_them() {
    // The triangle covers the left 3/8 of the first column of pixels.
    let vertex =
        "void main() { gl_Position = at(gl_VertexIndex == 0 ? -900 : 0.375, gl_VertexIndex == 1 ? 900 : -9); }";
    let fragment =
        "layout(location = 0) out vec4 color; void main() { memory[0] = gl_SampleMaskIn[0]; color = vec4(1); }";
    let moved = Some([[0, 0], [-8, 7], [0, 0], [-3, 0], [0, 0], [0, 0], [0, 0], [0, 0]]);
    for (samples, locations, mask) in [(2, None, 0b10u32), (4, None, 0b100), (8, None, 0b11_1000), (4, moved, 0b1010)] {
        let mut case = Case::new(Topology::Triangles, 3, vertex, fragment);
        case.state.multisample.samples = samples;
        case.state.multisample.locations = locations;
        let outcome = case.run();
        assert_eq!(outcome.memory[0], mask, "{samples} samples");
        assert_eq!(outcome.pixel(0, 50, 0) & 255, (255 * mask.count_ones() + samples / 2) / samples);
    }
}

#[test]
fn a_fragment_reads_its_clip_and_cull_distances() {
    let vertex = "out float gl_ClipDistance[2], gl_CullDistance[1];
        void main() {
            vec2 pixel = vec2(gl_VertexIndex % 2, gl_VertexIndex / 2) * 200;
            gl_Position = at(pixel);
            gl_ClipDistance[0] = 1; gl_ClipDistance[1] = pixel.x - 10.5; gl_CullDistance[0] = pixel.y - 0.5;
        }";
    let fragment = "in float gl_ClipDistance[2], gl_CullDistance[1]; layout(location = 0) out vec4 color;
        void main() { color = vec4(gl_ClipDistance[1], gl_CullDistance[0], gl_ClipDistance[0], 0) / 255; }";
    let outcome = Case::new(Topology::Triangles, 3, vertex, fragment).run();
    assert_eq!([outcome.pixel(9, 7, 0), outcome.pixel(50, 7, 0)], [0, 0x01_07_28]);
}

#[test]
fn a_vast_floor_is_interpolated_to_within_a_hundredth_of_a_pixel() {
    let vertex = "layout(location = 0) out vec2 ground;
        void main() {
            vec2 corner = (vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1) * 1e5;
            ground = mat2(0.8, -0.6, 0.6, 0.8) * corner;
            gl_Position = vec4(ground.x, 2, 0.1, ground.y);
        }";
    let fragment = "layout(location = 0) in vec2 ground; layout(location = 0) out vec4 color;
        void main() { color = vec4(distance((vec2(ground.x, 2) / ground.y + 1) * 48, gl_FragCoord.xy) < 0.01); }";
    assert_eq!(Case::new(Topology::TriangleStrip, 4, vertex, fragment).run().lit() as u32, SIDE * SIDE / 2);
}

/// Clipping leaves a sliver along the side from the horizon, which ends far outside the picture.
#[test]
fn a_floor_with_a_sliver_is_interpolated_to_within_a_hundredth_of_a_pixel() {
    let fragment = "layout(location = 0) in vec2 ground; layout(location = 0) out vec4 color;
        void main() {
            vec2 place = (vec2(ground.x, 5) / ground.y + 1) * 48;
            bool is_right = distance(place, gl_FragCoord.xy) < 0.01 && abs(gl_FragCoord.z * ground.y / 0.05 - 1) < 1e-3;
            atomicAdd(memory[int(is_right)], 1);
        }";
    for (first, step) in (0..3).flat_map(|first| [(first, 1), (first, 2)]) {
        let vertex = format!(
            "layout(location = 0) out vec2 ground;
            void main() {{
                ground = vec2[](vec2(-504, 530), vec2(520, -494), vec2(1.6, 17.3))[({first} + {step} * gl_VertexIndex) % 3];
                gl_Position = vec4(ground.x, 5, 0.05, ground.y);
            }}"
        );
        let outcome = Case::new(Topology::Triangles, 3, &vertex, fragment).run();
        assert!(outcome.memory[0] == 0 && outcome.memory[1] > 100, "{first} {step}: {:?}", &outcome.memory[..2]);
    }
}

#[test]
fn a_neighbour_that_is_drawn_over_later_is_no_helper() {
    // The second triangle covers the left column of the first quads.
    let vertex = "void main() {
        gl_Position = at(vec2[](vec2(0), vec2(200, 0), vec2(0, 200), vec2(1, -9), vec2(1, 900), vec2(-9))[gl_VertexIndex]);
    }";
    let fragment =
        "layout(location = 0) out vec4 color; void main() { color = vec4(1 - abs(dFdx(float(gl_HelperInvocation)))); }";
    let case = Case::new(Topology::Triangles, 6, vertex, fragment).set(Set::Query(Counted::Statistics, None));
    assert_eq!(case.run().pixel(1, 4, 0), u32::MAX);
}

#[test]
fn a_sample_has_one_centroid_however_it_is_asked_for() {
    let vertex = "layout(location = 0) out vec2 own; layout(location = 1) out vec2 central;
        void main() { own = central = scatter(gl_VertexIndex + 1); gl_Position = at(own); }";
    let fragment = "layout(location = 0) sample in vec2 own; layout(location = 1) centroid in vec2 central;
        void main() { atomicAdd(memory[int(distance(interpolateAtCentroid(own), central) < 0.001)], 1); }";
    let outcome =
        Case::new(Topology::Triangles, 12, vertex, fragment).change(|it| it.state.multisample.samples = 4).run();
    assert!(outcome.memory[0] == 0 && outcome.memory[1] > 0);
}

#[test]
fn depth_bounds_test_what_is_stored() {
    let case = Case::new(Topology::Triangles, 3, COVER, WHITE);
    let case = case.change(|it| it.state.depth_stencil = Some(DepthStencilState { bounds: true, ..NO_TEST }));
    let lit = |bounds| case.clone().set(Set::DepthBounds(bounds)).run().lit() as u32;
    assert_eq!([lit([0.75, 1.0]), lit([0.0, 0.7])], [SIDE * SIDE, 0]);
}

#[test]
fn a_shader_gives_the_stencil_reference() {
    let fragment = "layout(location = 0) out vec4 color; void main() { gl_FragStencilRefARB = int(gl_FragCoord.x); color = vec4(1); }";
    let stencil = Some(Faces::both(StencilFace { compare: Compare::Equal, ..StencilFace::default() }));
    let mut case = Case::new(Topology::Triangles, 3, COVER, fragment);
    case.state.depth_stencil = Some(DepthStencilState { stencil, ..NO_TEST });
    let outcome = case.run();
    assert_eq!((outcome.lit() as u32, outcome.pixel(3, 9, 0)), (SIDE, u32::MAX));
}

#[test]
fn an_interlock_orders_the_fragments_of_a_pixel() {
    // Each triangle covers the first pixel alone, so one vector holds several.
    let vertex = "void main() { int i = gl_VertexIndex % 3; gl_Position = at(i % 2 * 1.2, i / 2 * 1.2); }";
    let fragment = "layout(pixel_interlock_ordered) in;
        void main() { beginInvocationInterlockARB(); memory[0] = memory[0] * 3 + gl_PrimitiveID; endInvocationInterlockARB(); }";
    let expected = (0..100).fold(0u32, |sum, id| sum.wrapping_mul(3).wrapping_add(id));
    assert_eq!(Case::new(Topology::Triangles, 300, vertex, fragment).run().memory[0], expected);
}

#[test]
fn a_logic_operation_leaves_the_neighbours_of_a_small_texel_alone() {
    let vertex = "void main() { gl_Position = at(0.5, 0.5); gl_PointSize = 1; }";
    let invert =
        ColorTarget { format: Format::R8Unorm, blend: None, logic: Some(LogicOp(0b1010)), write_mask: [true; 4] };
    let case = Case::new(Topology::Points, 1, vertex, WHITE).change(|case| case.state.targets[0] = Some(invert));
    assert_eq!(case.run().pixel(0, 0, 0), 0xff);
}
