enable wgpu_ray_query, wgpu_ray_query_vertex_return;

@group(0) @binding(0) var world: acceleration_structure<vertex_return>;
@group(0) @binding(1) var picture: texture_storage_2d<rgba8unorm, write>;

const PATHS = 16u;
const BOUNCES = 3u;
const EYE = vec3f(9.45, 11.0, 14.45);
const SUN = vec3f(-0.7, 0.6, 0.39);

var<private> seed: u32;

fn random() -> f32 {
    seed = seed * 747796405u + 2891336453u;
    let mixed = (seed ^ (seed >> 17u)) * 277803737u;
    return f32(mixed >> 8u) / 16777216.0;
}

fn on_sphere() -> vec3f {
    let z = 2.0 * random() - 1.0;
    let angle = 6.2831853 * random();
    return vec3f(sqrt(1.0 - z * z) * vec2f(cos(angle), sin(angle)), z);
}

fn sees_sun(origin: vec3f) -> bool {
    var query: ray_query;
    let ray = RayDesc(RAY_FLAG_TERMINATE_ON_FIRST_HIT, 0xFFu, 0.001, 100.0, origin, SUN + 0.03 * on_sphere());
    rayQueryInitialize(&query, world, ray);
    while rayQueryProceed(&query) {}
    return rayQueryGetCommittedIntersection(&query).kind == RAY_QUERY_INTERSECTION_NONE;
}

fn path(first_direction: vec3f) -> vec3f {
    var origin = EYE;
    var direction = first_direction;
    var carried = vec3f(1.0);
    var light = vec3f(0.0);
    for (var bounce = 0u; bounce < BOUNCES; bounce++) {
        var query: ray_query<vertex_return>;
        rayQueryInitialize(&query, world, RayDesc(RAY_FLAG_NONE, 0xFFu, 0.001, 100.0, origin, direction));
        while rayQueryProceed(&query) {}
        let hit = rayQueryGetCommittedIntersection(&query);
        if hit.kind == RAY_QUERY_INTERSECTION_NONE {
            return light + carried * vec3f(0.35, 0.45, 0.65) * step(0.0, direction.y);
        }
        let corners = getCommittedHitVertexPositions(&query);
        let across = normalize(cross(corners[1] - corners[0], corners[2] - corners[0]));
        let normal = faceForward(across, direction, across);
        origin += hit.t * direction + 0.001 * normal;
        carried *= select(vec3f(0.75), vec3f(0.85, 0.25, 0.1), hit.instance_index * 37u % 101u < 9u);
        if dot(normal, SUN) > 0.0 && sees_sun(origin) {
            light += carried * vec3f(1.1, 0.95, 0.7) * dot(normal, SUN);
        }
        direction = normal + 0.999 * on_sphere();
    }
    return light;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = vec2f(textureDimensions(picture));
    let forward = normalize(-EYE);
    let right = normalize(cross(forward, vec3f(0.0, 1.0, 0.0)));
    seed = (id.y * 4099u + id.x) * 2654435761u;
    var sum = vec3f(0.0);
    for (var at = 0u; at < PATHS; at++) {
        let screen = (vec2f(id.xy) + vec2f(random(), random()) - size / 2.0) / size.y;
        sum += path(1.3 * forward + screen.x * right - screen.y * cross(right, forward));
    }
    textureStore(picture, id.xy, vec4f(sqrt(sum / f32(PATHS)), 1.0));
}
