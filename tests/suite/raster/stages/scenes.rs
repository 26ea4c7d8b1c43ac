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

/// Each scene's name and bytes.
pub fn draw(settings: &Settings) -> Vec<(String, Vec<u8>)> {
    let scattered = |topology, count| Case::new(topology, count, SCATTERED, TINTED);
    let amplified = |case: Case| {
        let corner = viewport(Rect { x: 30, y: 40, width: 60, height: 50 });
        case.with(Stage::Geometry, SHRINK).set(Set::Viewport(1, corner)).change(|it| it.layers = Layers::Count(2))
    };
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
        ("2 samples", sampled(2)),
        ("8 samples", sampled(8)),
        ("smooth dashes", dashes(LineMode::Smooth)),
        ("Bresenham dashes", dashes(LineMode::Bresenham)),
    ];
    let device = Device::new(settings).unwrap();
    let drawn = cases.iter().map(|(name, case)| (name.to_string(), case.run_on(&device).bytes()));
    drawn.chain(super::resources::draw(&device)).collect()
}
