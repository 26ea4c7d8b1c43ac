// The frames that are laid out in pixels.

@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var atlas: texture_2d<f32>;

struct Mark {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat) color: vec4f,
}

fn mark(pixel: vec2f, uv: vec2f, seed: u32) -> Mark {
    let position = (pixel / globals.size - 0.5) * vec2f(2.0, -2.0);
    return Mark(vec4f(position, 0.0, 1.0), uv, vec4f(0.2 + 0.6 * random3(seed), 0.8));
}

@fragment
fn paint(in: Mark) -> @location(0) vec4f {
    return in.color;
}

@vertex
fn glyph(@builtin(vertex_index) index: u32, @builtin(instance_index) letter: u32) -> Mark {
    let corner = quad_corner(index) * vec2f(7.0, 11.0);
    let cell = floor(random3(letter).xy * 16.0) * 16.0;
    let pen = vec2f(f32(letter % 160u) * 8.0 + fract(globals.time + 0.25), f32(letter / 160u) * 12.0);
    return mark(pen + corner, (cell + corner) / 256.0, letter / 7u);
}

@fragment
fn ink(in: Mark) -> @location(0) vec4f {
    return in.color * textureSample(atlas, bilinear, in.uv).r;
}

@vertex
fn spark(@builtin(vertex_index) index: u32, @builtin(instance_index) particle: u32) -> Mark {
    let r = random3(particle);
    let angle = 6.28 * r.x + globals.time / (0.2 + r.y);
    let corner = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0;
    return mark(globals.size * (0.5 + 0.5 * r.y * vec2f(cos(angle), sin(angle))) + corner * (1.0 + r.z), corner, particle);
}

@fragment
fn glow(in: Mark) -> @location(0) vec4f {
    return in.color * 0.3 * exp2(-2.0 * dot(in.uv, in.uv));
}

@vertex
fn datum(@builtin(vertex_index) index: u32) -> Mark {
    let r = random3(index);
    return mark(globals.size * vec2f(r.x, 0.5 * (r.y + r.z)), r.xy, index % 5u);
}

@vertex
fn curve(@builtin(vertex_index) index: u32, @builtin(instance_index) series: u32) -> Mark {
    let x = f32(index) / 2000.0;
    let y = (f32(series) + 2.0) / 28.0 + 0.05 * sin(x * f32(9u + series) + globals.time) + 0.004 * random(index);
    return mark(globals.size * vec2f(x, y), vec2f(x, y), series);
}

fn on_path(path: u32, offset: vec2f) -> Mark {
    let r = random3(path + 40u);
    return mark(globals.size * r.xy + offset * (20.0 + 90.0 * r.z), offset, path);
}

// A fan from the middle to a rosette that crosses itself.
@vertex
fn outline(@builtin(vertex_index) index: u32, @builtin(instance_index) path: u32) -> Mark {
    let t = 6.2831853 * f32((index / 3u + index % 3u) % 40u) / 40.0;
    let rim = 0.55 * vec2f(cos(t), sin(t)) + 0.45 * vec2f(cos(4.0 * t + globals.time), -sin(4.0 * t + globals.time));
    return on_path(path, select(rim, vec2f(0.0), index % 3u == 2u));
}

@vertex
fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) path: u32) -> Mark {
    return on_path(path, 2.0 * quad_corner(index) - 1.0);
}
