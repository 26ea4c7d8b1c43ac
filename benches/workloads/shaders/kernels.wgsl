// The frames that are all compute. Each entry point names the globals, to keep them in its layout.

@group(0) @binding(1) var source: texture_2d<f32>;
@group(0) @binding(2) var output: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>, 256>;
@group(0) @binding(4) var<storage, read_write> sums: array<u32, 256>;
@group(0) @binding(5) var<storage> bodies: array<vec4f>;

var<workgroup> own_counts: array<atomic<u32>, 256>;
var<workgroup> partial_sums: array<u32, 256>;
var<workgroup> row: array<vec4f, 144>;

fn brightness(pixel: vec2u) -> u32 {
    return u32(dot(textureLoad(source, pixel, 0).rgb, vec3f(54.0, 183.0, 18.0)));
}

@compute @workgroup_size(16, 16)
fn tally(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) bin: u32) {
    _ = globals.time;
    for (var i = 0u; i < 4u; i++) {
        atomicAdd(&own_counts[brightness(2u * id.xy + vec2u(i & 1u, i >> 1u))], 1u);
    }
    workgroupBarrier();
    atomicAdd(&counts[bin], atomicLoad(&own_counts[bin]));
}

@compute @workgroup_size(256)
fn accumulate(@builtin(local_invocation_index) bin: u32) {
    _ = globals.time;
    var sum = sums[bin];
    for (var reach = 1u; reach < 256u; reach *= 2u) {
        partial_sums[bin] = sum;
        workgroupBarrier();
        if bin >= reach {
            sum += partial_sums[bin - reach];
        }
        workgroupBarrier();
    }
    sums[bin] = sum;
}

@compute @workgroup_size(8, 8)
fn equalise(@builtin(global_invocation_id) id: vec3u) {
    textureStore(output, id.xy, vec4f(f32(sums[brightness(id.xy)]) / f32(sums[255]) + 0.01 * globals.time));
}

@compute @workgroup_size(128)
fn blur(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var at = lane; at < 144u; at += 128u) {
        let x = clamp(i32(id.x - lane + at) - 8, 0, i32(textureDimensions(source).x) - 1);
        row[at] = textureLoad(source, vec2i(x, i32(id.y)), 0);
    }
    workgroupBarrier();
    var sum = vec4f(0.01 * globals.time);
    for (var tap = 0u; tap <= 16u; tap++) {
        sum += row[lane + tap] * (9.0 - abs(f32(tap) - 8.0)) / 81.0;
    }
    textureStore(output, id.yx, sum);
}

@compute @workgroup_size(64)
fn attract(@builtin(global_invocation_id) id: vec3u) {
    let place = bodies[id.x].xyz + 0.01 * globals.time;
    var pull = vec3f(0.0);
    for (var other = 0u; other < arrayLength(&bodies); other++) {
        let apart = bodies[other].xyz - place;
        let nearness = inverseSqrt(dot(apart, apart) + 0.01);
        pull += apart * bodies[other].w * nearness * nearness * nearness;
    }
    textureStore(output, vec2u(id.x % 64u, id.x / 64u), vec4f(0.5 + pull / 8000.0, 1.0));
}
