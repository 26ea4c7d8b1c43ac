// Northern lights over a mountain lake. A WGSL fragment shader that covers the picture.

struct Scene { resolution: vec2f, time: f32 }

@group(0) @binding(0) var<uniform> scene: Scene;

const HORIZON = -0.24;
const LAYERS = 24;

fn random(cell: vec2f) -> f32 {
    let bits = bitcast<vec2u>(vec2i(cell));
    let mixed = (bits.x * 0x9e3779b1u) ^ (bits.y * 0x85ebca6bu);
    return f32(((mixed ^ (mixed >> 15)) * 0xc2b2ae35u) >> 8) / 16777216;
}

fn noise(x: f32, seed: f32) -> f32 {
    return mix(random(vec2f(floor(x), seed)), random(vec2f(floor(x) + 1, seed)), smoothstep(0, 1, fract(x)));
}

// How brightly the curtains glow above a point on the ground.
fn curtains(ground: vec2f) -> f32 {
    let t = 0.25 * scene.time;
    let along = ground.x + 0.55 * sin(1.3 * ground.y + t);
    let across = ground.y + 0.75 * ground.x + 0.6 * sin(1.1 * along - t) + 0.16 * sin(3.7 * along + 1.7 * t);
    let near = across - 2.7;
    let far = 0.6 * (across - 1.3 * ground.x - 6.2);
    let rays = 0.35 + noise(16 * along + 3 * t, 1);
    return rays * (1 / (1 + 60 * near * near) + 0.8 / (1 + 45 * far * far));
}

fn aurora(view: vec2f, jitter: f32) -> vec3f {
    let toward = vec2f(1.5 * view.x, 1.25 - 0.5 * view.y) / (view.y + 0.13);
    var glow = vec3f(0);
    for (var layer = 0; layer < LAYERS; layer++) {
        let height = (f32(layer) + jitter) / LAYERS;
        let rise = height * height;
        let color = mix(vec3f(0.07, 1, 0.36), vec3f(0.75, 0.12, 1), smoothstep(0.1, 0.85, height));
        glow += color * (1 - height) * (0.3 + height) * curtains(toward * (1 + 1.3 * rise));
    }
    return glow * 5.5 / LAYERS;
}

fn stars(view: vec2f) -> vec3f {
    let cell = floor(70 * view);
    let centre = 0.2 + 0.6 * vec2f(random(cell), random(cell + 71));
    let away = length(70 * view - cell - centre) * scene.resolution.y / 70;
    let size = pow(random(cell - 37), 22);
    let twinkle = 0.8 + 0.2 * sin(3 * scene.time + 40 * centre.x);
    return mix(vec3f(0.7, 0.8, 1), vec3f(1, 0.85, 0.7), centre.y) * size * twinkle * 1.5
        * exp(-away * away * 900 / scene.resolution.y);
}

fn ridge(x: f32, seed: f32) -> f32 {
    var height = 0.0;
    var scale = 1.0;
    for (var octave = 0; octave < 6; octave++) {
        let at = x * scale + seed;
        height += mix(random(vec2f(floor(at), seed)), random(vec2f(floor(at) + 1, seed)), fract(at)) / scale;
        scale *= 2.15;
    }
    return height;
}

// Everything above the water. `view.y` is 0 at the shore.
fn landscape(view: vec2f, jitter: f32) -> vec3f {
    let dusk = mix(vec3f(0.02, 0.06, 0.11), vec3f(0.002, 0.004, 0.018), sqrt(saturate(1.6 * view.y)));
    var color = dusk + stars(view) * saturate(5 * view.y) + aurora(view, jitter);
    let pixel = 1 / scene.resolution.y;

    let peaks = (0.05 + 0.13 * abs(view.x - 0.12)) * ridge(4.5 * view.x, 7) + 0.012;
    let gullies = ridge(30 * view.x + 14 * view.y * sin(9 * view.x), 3);
    let snow = smoothstep(0.55, 1.25, view.y / peaks + 0.45 * (gullies - 0.9));
    let mist = vec3f(0.012, 0.05, 0.065) * exp(-28 * view.y);
    color = mix(color, vec3f(0.004, 0.012, 0.024) + snow * vec3f(0.022, 0.07, 0.08) + mist,
        smoothstep(pixel, -pixel, view.y - peaks));

    let shore = 0.085 * smoothstep(0.2, 1.1, abs(view.x + 0.05));
    let tree = floor(95 * view.x);
    let spire = (1 - 2 * abs(fract(95 * view.x) - 0.5)) * (0.3 + random(vec2f(tree, 5))) * min(0.03, 1.2 * shore);
    return mix(color, vec3f(0.0008, 0.003, 0.005), smoothstep(pixel, -pixel, view.y - 0.7 * shore - spire));
}

@fragment
fn main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let screen = vec2f(1, -1) * (pixel.xy - 0.5 * scene.resolution) / scene.resolution.y;
    let depth = max(HORIZON - screen.y, 0);
    let swell = sin(9 / (depth + 0.03) + 1.5 * scene.time + 2 * sin(7 * screen.x + 40 * depth));
    let view = vec2f(screen.x + 0.022 * depth * swell, abs(screen.y - HORIZON) + depth * (0.25 + 0.02 * swell));
    let jitter = fract(dot(floor(pixel.xy), vec2f(0.754877, 0.56984)));
    let color = landscape(view, jitter) * select(vec3f(1), vec3f(0.5, 0.6, 0.7) * (1 - 2 * depth), depth > 0);
    return vec4f(pow(1 - exp(-1.3 * color), vec3f(0.4545)) + (jitter - 0.5) / 255, 1);
}
