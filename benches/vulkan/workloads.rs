//! One draw for each of the things that Vulkan has and WebGPU lacks.

use ash::vk::{self, PrimitiveTopology as Topology, ShaderStageFlags as Stage};

pub struct Workload {
    /// Its family, and its own name.
    pub name: &'static str,
    pub topology: Topology,
    pub vertices: u32,
    pub instances: u32,
    pub shaders: &'static [(Stage, &'static str)],
    pub layers: u32,
    /// Side by side.
    pub viewports: u32,
    pub samples: u32,
    pub line: vk::LineRasterizationModeKHR,
    pub stippled: bool,
    pub feedback: bool,
    pub blends: bool,
}

/// What every shader starts with.
pub const PRELUDE: &str = "
    #extension GL_ARB_fragment_shader_interlock : enable
    layout(binding = 0) coherent buffer Memory { uint memory[]; };
    vec3 random(uint i) { return vec3(uvec3(2654435769u, 3242174889u, 2447445413u) * i >> 8) / 16777216; }
    float height(vec2 p) { return 0.05 * sin(9 * p.x) * cos(7 * p.y) + 0.01 * sin(40 * p.x + 31 * p.y); }\n";

const SCATTER: (Stage, &str) = (
    Stage::VERTEX,
    "layout(location = 0) out vec3 tint;
    void main() { tint = random(gl_VertexIndex); gl_Position = vec4(tint.xy * 2 - 1, tint.z, 1); }",
);
/// A sheet of 128 by 128 squares.
const SHEET_VERTICES: u32 = 6 * 128 * 128;
const SHEET: (Stage, &str) = (
    Stage::VERTEX,
    "layout(location = 0) out vec3 tint;
    void main() {
        int square = gl_VertexIndex / 6, corner = gl_VertexIndex % 6;
        vec2 place = (vec2(square % 128, square / 128) + vec2(26 >> corner & 1, 52 >> corner & 1)) / 64 - 1;
        tint = vec3(place / 2 + 0.5, 0.5 + 8 * height(place));
        gl_Position = vec4(place * 0.9 + height(place), 0.5, 1);
    }",
);
const STROKES: (Stage, &str) = (
    Stage::VERTEX,
    "layout(location = 0) out vec3 tint;
    void main() {
        tint = random(gl_VertexIndex / 2);
        gl_Position = vec4(tint.xy * 2 - 1 + (random(gl_VertexIndex * gl_VertexIndex).xy - 0.5) / 9, 0.5, 1);
    }",
);
const TINTED: (Stage, &str) = (
    Stage::FRAGMENT,
    "layout(location = 0) in vec3 tint; layout(location = 0) out vec4 color; void main() { color = vec4(tint, 1); }",
);
const SPRITES: (Stage, &str) = (
    Stage::GEOMETRY,
    "layout(points) in; layout(triangle_strip, max_vertices = 4) out;
    layout(location = 0) in vec3 given[]; layout(location = 0) out vec3 tint;
    void main() {
        for (int i = 0; i < 4; i++) {
            gl_Position = gl_in[0].gl_Position + vec4(vec2(i & 1, i >> 1) / 150, 0, 0); tint = given[0]; EmitVertex();
        }
    }",
);

/// A geometry shader that repeats each triangle four times, with a statement for each copy.
macro_rules! copies {
    ($statement:literal) => {
        concat!(
            "layout(triangles, invocations = 4) in; layout(triangle_strip, max_vertices = 3) out;
            layout(location = 0) in vec3 given[]; layout(location = 0) out vec3 tint;
            void main() { for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; tint = given[i]; ",
            $statement,
            " EmitVertex(); } }"
        )
    };
}

/// A control shader for a grid of 32 by 32 patches, whose `level` is an expression of a `place` in it.
macro_rules! levels {
    ($level:literal) => {
        concat!(
            "layout(vertices = 1) out; layout(location = 0) in vec2 given[]; layout(location = 0) out vec2 corner[];
            float level(vec2 place) { return ",
            $level,
            "; }
            void main() {
                vec2 first = corner[gl_InvocationID] = given[0];
                vec2 middles[] = vec2[](vec2(0, 0.5), vec2(0.5, 0), vec2(1, 0.5), vec2(0.5, 1));
                for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = level(first + middles[i]);
                gl_TessLevelInner[0] = gl_TessLevelInner[1] = level(first + 0.5);
            }"
        )
    };
}

const GRID: (Stage, &str) = (
    Stage::VERTEX,
    "layout(location = 0) out vec2 corner; void main() { corner = vec2(gl_VertexIndex, gl_InstanceIndex); }",
);
const TERRAIN: (Stage, &str) = (
    Stage::TESSELLATION_EVALUATION,
    "layout(quads, fractional_even_spacing) in; layout(location = 0) in vec2 corner[]; layout(location = 0) out vec3 tint;
    void main() {
        vec2 place = (corner[0] + gl_TessCoord.xy) / 16 - 1;
        tint = vec3(0.5 + 8 * height(place));
        gl_Position = vec4(place.x, place.y * 0.9 + height(place), 0.5, 1);
    }",
);
const PARTICLES: (Stage, &str) = (
    Stage::VERTEX,
    "layout(location = 0, xfb_offset = 0) out vec3 tint; layout(location = 1, xfb_offset = 12) out vec3 velocity;
    void main() {
        tint = random(gl_VertexIndex); velocity = cross(tint, tint.yzx - 0.5) + height(tint.xy);
        gl_Position = vec4(tint.xy * 2 - 1, tint.z, 1); gl_PointSize = 1;
    }",
);
const BLEND_IN_MEMORY: (Stage, &str) = (
    Stage::FRAGMENT,
    "layout(pixel_interlock_ordered) in; layout(location = 0) in vec3 tint; layout(location = 0) out vec4 color;
    void main() {
        uint pixel = uint(gl_FragCoord.y) * 1280 + uint(gl_FragCoord.x);
        beginInvocationInterlockARB();
        color = mix(unpackUnorm4x8(memory[pixel]), vec4(tint, 1), 0.5);
        memory[pixel] = packUnorm4x8(color);
        endInvocationInterlockARB();
    }",
);

const fn plain(name: &'static str, topology: Topology, vertices: u32, shaders: &'static [(Stage, &str)]) -> Workload {
    let line = vk::LineRasterizationModeKHR::BRESENHAM;
    Workload {
        name,
        topology,
        vertices,
        instances: 1,
        shaders,
        layers: 1,
        viewports: 1,
        samples: 1,
        line,
        stippled: false,
        feedback: false,
        blends: false,
    }
}

const fn sheet(name: &'static str, shaders: &'static [(Stage, &str)]) -> Workload {
    plain(name, Topology::TRIANGLE_LIST, SHEET_VERTICES, shaders)
}

/// A row in each instance, since lavapipe garbles one that makes more than 65,536 vertices.
const fn patches(name: &'static str, shaders: &'static [(Stage, &str)]) -> Workload {
    Workload { instances: 32, ..plain(name, Topology::PATCH_LIST, 32, shaders) }
}

const fn lines(name: &'static str) -> Workload {
    plain(name, Topology::LINE_LIST, 60_000, &[STROKES, TINTED])
}

pub const ALL: &[Workload] = &[
    plain("geometry/sprites", Topology::POINT_LIST, 60_000, &[SCATTER, SPRITES, TINTED]),
    Workload {
        layers: 4,
        ..sheet("geometry/layers", &[SHEET, (Stage::GEOMETRY, copies!("gl_Layer = gl_InvocationID;")), TINTED])
    },
    Workload {
        viewports: 4,
        ..sheet(
            "geometry/viewports",
            &[SHEET, (Stage::GEOMETRY, copies!("gl_ViewportIndex = gl_InvocationID;")), TINTED],
        )
    },
    patches("tessellation/even", &[GRID, (Stage::TESSELLATION_CONTROL, levels!("10")), TERRAIN, TINTED]),
    patches(
        "tessellation/adaptive",
        &[GRID, (Stage::TESSELLATION_CONTROL, levels!("2 + length(place) / 3")), TERRAIN, TINTED],
    ),
    Workload { feedback: true, ..plain("feedback/particles", Topology::POINT_LIST, 150_000, &[PARTICLES, TINTED]) },
    lines("lines/bresenham"),
    Workload { line: vk::LineRasterizationModeKHR::RECTANGULAR, stippled: true, ..lines("lines/stippled") },
    Workload { line: vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH, blends: true, ..lines("lines/smooth") },
    Workload { samples: 4, ..sheet("samples/4", &[SHEET, TINTED]) },
    Workload { samples: 8, ..sheet("samples/8", &[SHEET, TINTED]) },
    // Without blending, lavapipe skips the stores of the triangles that a later one hides.
    Workload { blends: true, ..plain("interlock/blend", Topology::TRIANGLE_LIST, 90, &[SCATTER, BLEND_IN_MEMORY]) },
];
