// A matrix product, shown as grey levels. Each subgroup of eight makes 16 x 16 of it.

const N = 512u;

@group(0) @binding(1) var<storage> a: array<f16>;
@group(0) @binding(2) var<storage> b: array<f16>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;
@group(0) @binding(4) var product: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(64)
fn multiply(@builtin(workgroup_id) group: vec3u, @builtin(subgroup_id) subgroup: u32) {
    _ = globals.time;
    let row = 32u * group.y + subgroup / 4u * 16u;
    let column = 64u * group.x + subgroup % 4u * 16u;
    var top_left = coop_mat8x8<f32, C>();
    var top_right = coop_mat8x8<f32, C>();
    var bottom_left = coop_mat8x8<f32, C>();
    var bottom_right = coop_mat8x8<f32, C>();
    for (var k = 0u; k < N; k += 8u) {
        let top = coopLoadT<coop_mat8x8<f16, A>>(&a[row * N + k], N);
        let bottom = coopLoadT<coop_mat8x8<f16, A>>(&a[(row + 8u) * N + k], N);
        let left = coopLoadT<coop_mat8x8<f16, B>>(&b[k * N + column], N);
        let right = coopLoadT<coop_mat8x8<f16, B>>(&b[k * N + column + 8u], N);
        top_left = coopMultiplyAdd(top, left, top_left);
        top_right = coopMultiplyAdd(top, right, top_right);
        bottom_left = coopMultiplyAdd(bottom, left, bottom_left);
        bottom_right = coopMultiplyAdd(bottom, right, bottom_right);
    }
    coopStoreT(top_left, &sums[row * N + column], N);
    coopStoreT(top_right, &sums[row * N + column + 8u], N);
    coopStoreT(bottom_left, &sums[(row + 8u) * N + column], N);
    coopStoreT(bottom_right, &sums[(row + 8u) * N + column + 8u], N);
}

@compute @workgroup_size(16, 16)
fn show(@builtin(global_invocation_id) id: vec3u) {
    textureStore(product, id.xy, vec4f(vec3f(0.5 + 0.1 * (sums[id.y * N + id.x] + globals.time)), 1.0));
}
