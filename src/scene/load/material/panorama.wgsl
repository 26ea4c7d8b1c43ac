// Lights a mesh from the user's panorama, and the blurred copies of it that `environment.wgsl` has drawn.

@group(2) @binding(0) var environment: texture_cube<f32>;
@group(2) @binding(1) var environment_sampler: sampler;
@group(2) @binding(2) var reflections: texture_2d<f32>;
@group(2) @binding(3) var reflections_sampler: sampler;

const COPIES = 5.0;

fn in_world(direction: vec3f) -> vec3f {
    return (vec4f(direction, 0) * material.view).xyz;
}

// Copy `n`, from 0, is for the roughness (n + 1) / COPIES.
fn blurred(direction: vec3f, copy: f32) -> vec3f {
    let margin = 0.5 * COPIES / f32(textureDimensions(reflections).y);
    let down = clamp(acos(clamp(direction.y, -1, 1)) / radians(180), margin, 1 - margin);
    let across = 0.5 + atan2(direction.z, direction.x) / radians(360);
    return textureSampleLevel(reflections, reflections_sampler, vec2f(across, (copy + down) / COPIES), 0).rgb;
}

// At its roughest, GGX's lobe is a cosine.
fn irradiance(normal: vec3f) -> vec3f {
    return blurred(in_world(normal), COPIES - 1);
}

fn radiance(seen: vec3f, roughness: f32) -> vec3f {
    let direction = in_world(seen);
    let level = min(roughness * COPIES, COPIES - 0.001);
    let sharp = textureSample(environment, environment_sampler, direction).rgb;
    let smoother = select(blurred(direction, floor(level) - 1), sharp, level < 1);
    return mix(smoother, blurred(direction, floor(level)), fract(level));
}

fn lamps(surface: Surface) -> vec3f {
    return vec3f(0);
}
