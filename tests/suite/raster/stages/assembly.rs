//! Which vertices make each primitive, what its number is, and in which order transform feedback records it.

use nagapipe::internal::pipeline::state::{ProvokingVertex, Topology};
use nagapipe::internal::shader::Stage;

use super::rig::{Case, EMPTY, SIDE};

const INDEX: &str = "layout(location = 0) out int index; void main() { index = gl_VertexIndex; }";
const RECORDED_INDEX: &str = "layout(location = 0, xfb_offset = 0) out int index; void main() { index = gl_VertexIndex + 1000 * gl_InstanceIndex; }";

/// Each primitive as a geometry shader sees it: its number, and then its vertices.
fn seen(topology: Topology, input: &str, change: impl FnOnce(Case) -> Case) -> Vec<u32> {
    let geometry = format!(
        "layout({input}) in; layout(points, max_vertices = 7) out;
        layout(location = 0) in int index[]; layout(location = 0, xfb_offset = 0) out int recorded;
        void main() {{
            recorded = gl_PrimitiveIDIn; EmitVertex();
            for (int i = 0; i < index.length(); i++) {{ recorded = index[i]; EmitVertex(); }}
        }}"
    );
    let mut case = Case::new(topology, 0, INDEX, EMPTY).with(Stage::Geometry, &geometry);
    case.state.primitive.adjacency = input.ends_with("adjacency");
    change(case).run().captured[0].clone()
}

#[test]
fn a_strip_with_adjacency_has_the_neighbours_that_vulkan_names() {
    let strip =
        |count| seen(Topology::TriangleStrip, "triangles_adjacency", |case| case.change(|it| it.draw.count = count));
    assert_eq!(strip(7), [0, 0, 1, 2, 5, 4, 3]);
    assert_eq!(strip(10), [[0, 0, 1, 2, 6, 4, 3], [1, 2, 5, 6, 8, 4, 0], [2, 4, 2, 6, 9, 8, 7]].as_flattened());
}

#[test]
fn a_restart_begins_a_new_list_strip_or_fan_and_the_numbers_go_on() {
    let indices = [0, 1, 2, 3, 255, 4, 5, 255, 6, 7, 8];
    let of = |topology| seen(topology, "triangles", |case| case.indexed(&indices));
    assert_eq!(of(Topology::Triangles), [[0, 0, 1, 2], [1, 6, 7, 8]].as_flattened());
    assert_eq!(of(Topology::TriangleStrip), [[0, 0, 1, 2], [1, 1, 3, 2], [2, 6, 7, 8]].as_flattened());
    assert_eq!(of(Topology::TriangleFan), [[0, 1, 2, 0], [1, 2, 3, 0], [2, 7, 8, 6]].as_flattened());
}

#[test]
fn indices_past_the_buffer_are_zero() {
    let short = |case: Case| case.indexed(&[4, 5, 6, 7]).change(|it| it.draw.count = 6);
    assert_eq!(seen(Topology::Triangles, "triangles", short), [[0, 4, 5, 6], [1, 7, 0, 0]].as_flattened());
}

#[test]
fn numbers_count_whole_primitives_across_the_jobs_of_a_long_draw() {
    let indices: Vec<u8> = (0..9000).map(|at| if at % 11 == 7 { 255 } else { (at % 200) as u8 }).collect();
    let lines = indices.split(|&index| index == 255).flat_map(|run| run.chunks_exact(2));
    let expected: Vec<u32> = (0..).zip(lines).flat_map(|(id, line)| [id, line[0].into(), line[1].into()]).collect();
    assert_eq!(seen(Topology::Lines, "lines", |case| case.indexed(&indices)), expected);
}

#[test]
fn feedback_keeps_the_order_of_instances_and_the_place_of_the_provoking_vertex() {
    let case = Case::new(Topology::TriangleStrip, 3000, RECORDED_INDEX, EMPTY).change(|case| {
        case.draw.instances = 3;
        case.state.primitive.provoking_vertex = ProvokingVertex::Last;
    });
    let triangle = |first: u32| {
        if first.is_multiple_of(2) { [first, first + 1, first + 2] } else { [first + 1, first, first + 2] }
    };
    let instance = |number: u32| (0..2998).flat_map(triangle).map(move |index| index + 1000 * number);
    assert_eq!(case.run().captured[0], Vec::from_iter((0..3).flat_map(instance)));
}

#[test]
fn feedback_shades_each_vertex_once_and_stops_at_the_last_primitive_that_fits() {
    let vertex = "layout(location = 0, xfb_offset = 0) out vec4 place;
        void main() { atomicAdd(memory[0], 1); place = gl_Position = at(scatter(gl_VertexIndex)); }";
    let outcome = Case::new(Topology::Triangles, 18_000, vertex, EMPTY).run();
    assert_eq!(outcome.memory[0], 18_000);
    assert_eq!(outcome.captured[0].len(), (1 << 16) / 12 * 12);
}

#[test]
fn a_fragment_knows_its_primitive_whatever_was_culled_or_clipped_before() {
    // Each row of pixels has a triangle that is off the screen, and one that the guard band clips.
    let vertex = "void main() {
        int row = gl_VertexIndex / 6, corner = gl_VertexIndex % 3;
        gl_Position = at(corner == 1 ? 1e6 : 0, row + float(corner == 2) - (gl_VertexIndex % 6 < 3 ? 500 : 0));
    }";
    let fragment = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(gl_PrimitiveID); }";
    let outcome = Case::new(Topology::Triangles, 6 * SIDE, vertex, fragment).change(|it| it.draw.instances = 2).run();
    assert!((0..SIDE).all(|row| outcome.pixel(70, row, 0) == 2 * row + 1));
}
