// A rope of three strands, tied in a knot. The vertex shader makes every point from its index: draw it with
// `--vertices 172800`, which is 6 x STRANDS x RINGS x SIDES.

struct Scene { view: mat4x4f, projection: mat4x4f, time: f32 }

@group(0) @binding(0) var<uniform> scene: Scene;

const STRANDS = 3u;
const RINGS = 600u;
const SIDES = 16u;
const TAU = 6.2831853;

// In view space.
struct Point {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec3f,
    @location(3) openness: f32,
}

// The axes of the rope at an angle along it: its middle, and two directions across it.
fn rope(angle: f32) -> mat3x3f {
    let middle = vec3f(sin(angle) + 2 * sin(2 * angle), cos(angle) - 2 * cos(2 * angle), -1.1 * sin(3 * angle));
    let forward = vec3f(cos(angle) + 4 * cos(2 * angle), 4 * sin(2 * angle) - sin(angle), -3.3 * cos(3 * angle));
    let sideways = normalize(vec3f(forward.y, -forward.x, 0));
    return mat3x3f(0.3 * middle + vec3f(0, 0.06, 0), sideways, cross(normalize(forward), sideways));
}

fn strand(angle: f32, phase: f32) -> vec3f {
    let twist = 12 * angle + phase - scene.time;
    return rope(angle) * vec3f(1, 0.08 * cos(twist), 0.08 * sin(twist));
}

@vertex
fn place(@builtin(vertex_index) index: u32) -> Point {
    let quad = index / 6;
    let corner = (vec2u(0x32u, 0x2cu) >> vec2u(index % 6)) & vec2u(1);
    let number = quad / (RINGS * SIDES);
    let angle = TAU * f32((quad / SIDES + corner.x) % RINGS) / f32(RINGS);
    let side = TAU * f32((quad + corner.y) % SIDES) / f32(SIDES);
    let phase = TAU * f32(number) / f32(STRANDS);

    let middle = strand(angle, phase);
    let forward = normalize(strand(angle + 0.002, phase) - middle);
    let across = normalize(cross(forward, middle - rope(angle)[0]));
    let normal = cos(side) * cross(across, forward) + sin(side) * across;

    let sway = 0.5 + 0.4 * sin(0.4 * scene.time);
    let turn = scene.view * mat4x4f(cos(sway), 0, -sin(sway), 0, 0, 1, 0, 0, sin(sway), 0, cos(sway), 0, 0, 0, 0, 1);
    let seen = turn * vec4f(middle + 0.064 * normal, 1);
    let color = array(vec3f(1, 0.62, 0.2), vec3f(0.02, 0.42, 0.55), vec3f(0.85, 0.07, 0.14))[number % STRANDS];
    // Little light gets in between the strands.
    let openness = smoothstep(-0.75, 0.8, cos(side));
    return Point(scene.projection * seen, seen.xyz, (turn * vec4f(normal, 0)).xyz, color, openness);
}

// A dim room with three soft lamps.
fn studio(direction: vec3f) -> vec3f {
    let key = smoothstep(0.78, 0.93, dot(direction, vec3f(-0.48, 0.66, 0.58)));
    let rim = smoothstep(0.75, 0.95, dot(direction, vec3f(0.85, 0.15, -0.5)));
    let bounce = smoothstep(0.55, 1, dot(direction, vec3f(0.3, -0.9, 0.3)));
    return 0.1 + 0.08 * direction.y + key * vec3f(5, 4.7, 4.3) + rim * vec3f(1.6, 2.4, 3.6)
        + bounce * vec3f(0.7, 0.45, 0.35);
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    let normal = normalize(point.normal);
    let ray = normalize(point.position);
    let edge = pow(1 - saturate(-dot(ray, normal)), 4);
    let diffuse = 0.5 * point.color * saturate(0.25 + dot(normal, vec3f(-0.48, 0.66, 0.58)));
    let gloss = mix(0.5 * point.color + 0.06, vec3f(0.8), edge) * studio(reflect(ray, normal));
    let color = (diffuse + gloss) * (0.03 + point.openness);
    return vec4f(pow(1 - exp(-1.3 * color), vec3f(0.4545)), 1);
}
