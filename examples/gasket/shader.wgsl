// A turning Sierpinski tetrahedron: one instance for each small tetrahedron, and no buffers.

struct Frame {
    time: f32,
    aspect: f32,
}

var<immediate> frame: Frame;

const LEVELS = 6u;
const CORNERS = array(
    vec3f(0.0, 1.0, 0.0),
    vec3f(0.943, -0.333, 0.0),
    vec3f(-0.471, -0.333, 0.816),
    vec3f(-0.471, -0.333, -0.816),
);

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) color: vec3f,
}

fn turn(point: vec2f, angle: f32) -> vec2f {
    return mat2x2f(cos(angle), sin(angle), -sin(angle), cos(angle)) * point;
}

fn to_view(point: vec3f) -> vec3f {
    let spun = turn(point.xz, 0.4 * frame.time + 0.35);
    return vec3f(spun.x, turn(vec2f(point.y, spun.y), 0.3));
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {
    let face = index / 3;
    var point = CORNERS[(face + 1 + index % 3) % 4];
    for (var level = 0u; level < LEVELS; level++) {
        point = mix(point, CORNERS[(instance >> (2 * level)) % 4], 0.5);
    }

    let light = 0.15 + max(dot(to_view(-CORNERS[face]), normalize(vec3f(-0.5, 0.6, -0.6))), 0.0);
    let tint = 0.5 + 0.5 * cos(vec3f(0.0, 1.6, 3.4) + 2.4 * point.y + 1.2 * point.x);
    let seen = to_view(point - vec3f(0.0, 0.2, 0.0)) + vec3f(0.0, 0.0, 3.0);
    return Varyings(vec4f(3.2 * seen.x / frame.aspect, 3.2 * seen.y, seen.z - 1.0, seen.z), light * tint);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    return vec4f(in.color, 1.0);
}
