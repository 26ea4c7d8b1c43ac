// Shows the environment, and blurs it for rough surfaces.

struct Camera { u_inverseViewMatrix: mat4x4f, projection: mat4x4f, upwards: f32, encodes: f32 }

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var environment: texture_cube<f32>;
@group(0) @binding(2) var environment_sampler: sampler;

const COPIES = 5.0;
const SAMPLES = 128u;

@fragment
fn backdrop(@location(0) uv: vec2f) -> @location(0) vec4f {
    let on_screen = (2 * uv - 1) * vec2f(1, camera.upwards);
    let seen = vec4f(on_screen / vec2f(camera.projection[0].x, camera.projection[1].y), -1, 0);
    let light = textureSample(environment, environment_sampler, (camera.u_inverseViewMatrix * seen).xyz);
    let color = shoulder(light.rgb);
    return vec4f(select(color, encode(color), camera.encodes > 0), 1);
}

fn encode(color: vec3f) -> vec3f {
    return select(1.055 * pow(max(color, vec3f(1e-6)), vec3f(1 / 2.4)) - 0.055, 12.92 * color,
        color < vec3f(0.0031308));
}

// Samples GGX's lobe around a direction, each time from the mipmap whose texels are as large as the sample's share.
@fragment
fn blur(@location(0) uv: vec2f) -> @location(0) vec4f {
    let roughness = (floor(uv.y * COPIES) + 1) / COPIES;
    let width = roughness * roughness * roughness * roughness;
    let longitude = (uv.x - 0.5) * radians(360);
    let latitude = fract(uv.y * COPIES) * radians(180);
    let normal = vec3f(cos(longitude) * sin(latitude), cos(latitude), sin(longitude) * sin(latitude));
    let east = vec3f(-sin(longitude), 0, cos(longitude));
    let north = cross(east, normal);
    let side = f32(textureDimensions(environment).x);

    var sum = vec4f(0);
    for (var n = 0u; n < SAMPLES; n++) {
        let share = (f32(n) + 0.5) / f32(SAMPLES);
        let turn = f32(n) * radians(137.50776);
        let cosine_squared = (1 - share) / (1 + (width - 1) * share);
        let halfway = normal * sqrt(cosine_squared) + (east * cos(turn) + north * sin(turn)) * sqrt(1 - cosine_squared);
        let lobe = cosine_squared * (width - 1) + 1;
        let texels = 6 * side * side * lobe * lobe / (width * f32(SAMPLES));
        let level = 0.5 * log2(texels) + 0.5;
        let light = textureSampleLevel(environment, environment_sampler, reflect(-normal, halfway), level);
        sum += vec4f(light.rgb, 1) * max(2 * cosine_squared - 1, 0);
    }
    return sum / sum.a;
}
