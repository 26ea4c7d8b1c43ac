//! What these stages draw for the digests: enough for many jobs and parts.

use nagapipe::Settings;
use nagapipe::internal::device::{Counted, Device, Layers, Rect, Set, Stipple};
use nagapipe::internal::pipeline::state::{LineMode, LineState, Topology};
use nagapipe::internal::shader::Stage;

use super::rig::{Case, viewport};

pub const SCATTERED: &str = "layout(location = 0) out vec4 tint;
    void main() {
        tint = vec4(scatter(gl_VertexIndex + 5) / 96, 0.7, 1);
        gl_Position = at(scatter(gl_VertexIndex / 3) + scatter(gl_VertexIndex) / 9) * (1 + tint.x);
    }";
const TINTED: &str =
    "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";
const SHRINK: &str = "layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 4) out;
    layout(location = 0) in vec4 given[]; layout(location = 0, xfb_offset = 0) out vec4 tint;
    void main() {
        for (int i = 0; i < 3 + gl_PrimitiveIDIn % 2; i++) {
            gl_Position = mix(gl_in[i % 3].gl_Position, gl_in[0].gl_Position, 0.2 * i);
            tint = given[i % 3].yxzw; gl_Layer = gl_InvocationID; gl_ViewportIndex = gl_PrimitiveIDIn % 2;
            EmitVertex();
        }
    }";
const CONTROL: &str = "layout(vertices = 3) out;
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        gl_TessLevelOuter[gl_InvocationID] = gl_in[gl_InvocationID].gl_Position.w * 5 - 4;
        gl_TessLevelInner[0] = gl_PrimitiveID % 7 * 0.9;
    }";
const EVALUATION: &str = "layout(triangles, fractional_odd_spacing) in; layout(location = 0) out vec4 tint;
    void main() {
        gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
        gl_Position.x += 0.1 * sin(9 * gl_TessCoord.y);
        tint = vec4(gl_TessCoord, 1);
    }";

const TASK: &str = "layout(local_size_x = 5) in; taskPayloadSharedEXT int seeds[5];
    void main() {
        seeds[gl_LocalInvocationIndex] = int(gl_GlobalInvocationID.x);
        EmitMeshTasksEXT(gl_WorkGroupID.x % 6, 2, 1);
    }";
const MESH: &str = "layout(local_size_x = 21) in; layout(triangles, max_vertices = 21, max_primitives = 19) out;
    taskPayloadSharedEXT int seeds[5];
    layout(location = 0) out vec4 tint[]; layout(location = 1) perprimitiveEXT out float shade[];
    void main() {
        int seed = seeds[gl_WorkGroupID.x] + 400 * int(gl_WorkGroupID.y), i = int(gl_LocalInvocationIndex);
        SetMeshOutputsEXT(21, 10 + seed % 10);
        tint[i] = vec4(scatter(seed + i) / 96, 0.7, 1);
        gl_MeshVerticesEXT[i].gl_Position = at(scatter(seed) + scatter(seed * i % 999) / 9) * (1 + i % 3);
        gl_PrimitiveTriangleIndicesEXT[i] = uvec3(i, i + 1, i + 2);
        shade[i] = i / 19.0;
        gl_MeshPrimitivesEXT[i].gl_Layer = i % 2;
        gl_MeshPrimitivesEXT[i].gl_ViewportIndex = seed % 2;
        gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = i % 5 == 0;
    }";
const SHADED: &str = "layout(location = 0) in vec4 tint; layout(location = 1) perprimitiveEXT in float shade;
    layout(location = 0) out vec4 color; void main() { color = tint * shade; }";

/// Each scene's name and bytes.
pub fn draw(settings: &Settings) -> Vec<(String, Vec<u8>)> {
    let scattered = |topology, count| Case::new(topology, count, SCATTERED, TINTED);
    let layered = |case: Case| {
        let corner = viewport(Rect { x: 30, y: 40, width: 60, height: 50 });
        case.set(Set::Viewport(1, corner)).change(|it| it.layers = Layers::Count(2))
    };
    let amplified = |case: Case| layered(case.with(Stage::Geometry, SHRINK));
    let patches = scattered(Topology::Patches(3), 600);
    let patches = patches.with(Stage::TessellationControl, CONTROL).with(Stage::TessellationEvaluation, EVALUATION);
    // Without a query, hidden fragments are skipped.
    let sampled = |samples| {
        let case = scattered(Topology::Triangles, 3000).set(Set::Query(Counted::Statistics, None));
        case.change(|it| it.state.multisample.samples = samples)
    };
    let dashes = |mode| {
        (scattered(Topology::LineStrip, 400).set(Set::LineWidth(2.5)))
            .set(Set::LineStipple(Stipple { factor: 3, pattern: 0x31F5 }))
            .change(|case| case.state.primitive.line = LineState { mode, stippled: true })
    };
    let cases = [
        ("geometry shader", amplified(scattered(Topology::Triangles, 3000))),
        ("tessellation", amplified(patches)),
        ("meshes", layered(Case::of_meshes([70, 1, 1], MESH, SHADED).with(Stage::Task, TASK))),
        ("2 samples", sampled(2)),
        ("8 samples", sampled(8)),
        ("smooth dashes", dashes(LineMode::Smooth)),
        ("Bresenham dashes", dashes(LineMode::Bresenham)),
    ];
    let device = Device::new(settings).unwrap();
    let drawn = cases.iter().map(|(name, case)| (name.to_string(), case.run_on(&device).bytes()));
    drawn.chain(super::resources::draw(&device)).collect()
}
