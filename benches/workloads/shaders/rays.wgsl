@group(0) @binding(1) var world: acceleration_structure;
// Where each pixel's primary ray ended, and how far it went.
@group(0) @binding(2) var<storage, read_write> starts: array<vec4f>;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;

const FAR = 30.0;

fn trace(flags: u32, origin: vec3f, direction: vec3f) -> RayIntersection {
    var query: ray_query;
    rayQueryInitialize(&query, world, RayDesc(flags, 0xFFu, 0.001, FAR, origin, direction));
    while rayQueryProceed(&query) {}
    return rayQueryGetCommittedIntersection(&query);
}

fn index(pixel: vec2u) -> u32 {
    return pixel.y * textureDimensions(picture).x + pixel.x;
}

@compute @workgroup_size(8, 8)
fn primary(@builtin(global_invocation_id) id: vec3u) {
    let direction = view_ray((vec2f(id.xy) + 0.5) / vec2f(textureDimensions(picture)));
    let hit = trace(RAY_FLAG_NONE, globals.eye, direction);
    let distance = select(hit.t, FAR, hit.kind == RAY_QUERY_INTERSECTION_NONE);
    starts[index(id.xy)] = vec4f(globals.eye + 0.999 * distance * direction, distance);
    textureStore(picture, id.xy, vec4f(hit.barycentrics, 2.0 / distance, 1.0));
}

@compute @workgroup_size(8, 8)
fn shadow(@builtin(global_invocation_id) id: vec3u) {
    let start = starts[index(id.xy)];
    let towards_sun = normalize(SUN + vec3f(0.1 * globals.time, -0.4, 0.0));
    let hit = trace(RAY_FLAG_TERMINATE_ON_FIRST_HIT, start.xyz, towards_sun);
    textureStore(picture, id.xy, vec4f(select(0.2, 1.0, hit.kind == RAY_QUERY_INTERSECTION_NONE)));
}

@compute @workgroup_size(8, 8)
fn diffuse(@builtin(global_invocation_id) id: vec3u) {
    let start = starts[index(id.xy)];
    let direction = normalize(random3(index(id.xy) + u32(1e6 * globals.time)) - vec3f(0.5, 0.2, 0.5));
    let hit = trace(RAY_FLAG_NONE, start.xyz, direction);
    textureStore(picture, id.xy, vec4f(select(hit.t / 2.0, 1.0, hit.kind == RAY_QUERY_INTERSECTION_NONE)));
}
