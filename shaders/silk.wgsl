// Folds of silk: where the orbits of a strange attractor pass most often.
//
// The three entry points run in turn, each with an invocation for every pixel. Whole numbers add up to the same in
// any order, so the picture does not depend on which thread gets there first.

struct Light { warm: atomic<u32>, cool: atomic<u32> }

@group(0) @binding(0) var screen: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(1) var<storage, read_write> light: array<Light>;
@group(0) @binding(2) var<uniform> time: f32;
@group(0) @binding(3) var<uniform> frame: u32;

// The steps that bring a point onto the attractor, and those after them that leave light.
const SETTLING = 7;
const PLOTTED = 3;
// The share of its light that a pixel keeps from one frame to the next.
const MEMORY = 0.75;

fn scramble(seed: u32) -> u32 {
    let mixed = (seed ^ (seed >> 16)) * 0x7feb352du;
    return (mixed ^ (mixed >> 15)) * 0x846ca68bu;
}

@compute @workgroup_size(32, 2)
fn fade(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(screen);
    if all(id.xy < size) {
        let pixel = &light[id.y * size.x + id.x];
        atomicStore(&pixel.warm, u32(MEMORY * f32(atomicLoad(&pixel.warm))));
        atomicStore(&pixel.cool, u32(MEMORY * f32(atomicLoad(&pixel.cool))));
    }
}

@compute @workgroup_size(32, 2)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    let size = vec2f(textureDimensions(screen));
    let shape = vec4f(-1.7, 1.3, -0.1, -1.2) + 0.09 * sin(time * vec4f(0.23, 0.17, 0.31, 0.13));
    var point = 4 * unpack2x16unorm(scramble(scramble(id.y << 16 | id.x) + frame)) - 2;
    for (var step = 0; step < SETTLING + PLOTTED; step++) {
        // Clifford Pickover's map.
        let next = sin(shape.xy * point.yx) + shape.zw * cos(shape.xy * point);
        let place = 0.5 * size + (next.yx + vec2f(0.2, 0)) * size * vec2f(0.22, 0.4);
        if step >= SETTLING && all(place >= vec2f(0)) && all(place < size) {
            let warmth = u32(255 * saturate(0.45 * distance(next, point) - 0.1));
            let pixel = &light[u32(place.y) * u32(size.x) + u32(place.x)];
            atomicAdd(&pixel.warm, warmth);
            atomicAdd(&pixel.cool, 255 - warmth);
        }
        point = next;
    }
}

@compute @workgroup_size(32, 2)
fn paint(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(screen);
    if all(id.xy < size) {
        let pixel = &light[id.y * size.x + id.x];
        let color = f32(atomicLoad(&pixel.warm)) * vec3f(1, 0.38, 0.1)
            + f32(atomicLoad(&pixel.cool)) * vec3f(0.08, 0.35, 1);
        // The first frames have gathered less.
        let exposure = (1 - MEMORY) / (1 - pow(MEMORY, f32(frame + 1))) / (255 * PLOTTED * 7);
        textureStore(screen, id.xy, vec4f(sqrt(1 - exp(-exposure * color - vec3f(0.001, 0.001, 0.004))), 1));
    }
}
