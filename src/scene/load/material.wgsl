// Draws a mesh with glTF's metal and roughness model, in a studio whose lights move with the camera.

struct Maps { base: f32, metal: f32, normal: f32, emissive: f32, occlusion: f32 }

struct Material {
    view: mat4x4f,
    projection: mat4x4f,
    has: Maps,
    @align(16) base_color: vec4f,
    emissive: vec3f,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    cutoff: f32,
    blends: f32,
    unlit: f32,
    color_gamma: f32,
}

@group(0) @binding(0) var<uniform> material: Material;
@group(0) @binding(1) var base_map: texture_2d<f32>;
@group(0) @binding(2) var base_map_sampler: sampler;
@group(0) @binding(3) var metal_map: texture_2d<f32>;
@group(0) @binding(4) var metal_map_sampler: sampler;
@group(0) @binding(5) var normal_map: texture_2d<f32>;
@group(0) @binding(6) var normal_map_sampler: sampler;
@group(0) @binding(7) var emissive_map: texture_2d<f32>;
@group(0) @binding(8) var emissive_map_sampler: sampler;
@group(0) @binding(9) var occlusion_map: texture_2d<f32>;
@group(0) @binding(10) var occlusion_map_sampler: sampler;

// In view space.
struct Point {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
}

@vertex
fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f,
    @location(3) color: vec4f) -> Point {
    let seen = material.view * vec4f(position, 1);
    let linear = pow(max(color.rgb, vec3f(1e-6)), vec3f(material.color_gamma));
    return Point(material.projection * seen, seen.xyz, (material.view * vec4f(normal, 0)).xyz, uv,
        vec4f(linear, color.a));
}

@fragment
fn whole(point: Point, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let base = base_color(point);
    return vec4f(shade(point, base.rgb, front), mix(1, base.a, material.blends));
}

@fragment
fn cut_out(point: Point, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let base = base_color(point);
    let color = shade(point, base.rgb, front);
    if base.a < material.cutoff {
        discard;
    }
    return vec4f(color, 1);
}

fn base_color(point: Point) -> vec4f {
    var color = material.base_color * point.color;
    if material.has.base > 0 {
        color *= textureSample(base_map, base_map_sampler, point.uv);
    }
    return color;
}

fn surface_normal(point: Point, front: bool) -> vec3f {
    // Points and lines may have no normal.
    var normal = normalize(select(vec3f(0, 0, 1), point.normal, dot(point.normal, point.normal) > 1e-12));
    if material.has.normal > 0 {
        // The directions in which u and v grow follow from how they change across the screen.
        let across = cross(dpdy(point.position), normal);
        let down = cross(normal, dpdx(point.position));
        let tangent = across * dpdx(point.uv.x) + down * dpdy(point.uv.x);
        let bitangent = across * dpdx(point.uv.y) + down * dpdy(point.uv.y);
        let scale = select(1.0, -1.0, front) * inverseSqrt(max(max(dot(tangent, tangent), dot(bitangent, bitangent)),
            1e-37));
        let bend = 2 * textureSample(normal_map, normal_map_sampler, point.uv).xyz - 1;
        normal = normalize(material.normal_scale * scale * (bend.x * tangent - bend.y * bitangent)
            + max(bend.z, 0.01) * normal);
    }
    // Many files have faces that are wound against their normals, so the winding decides only near the outline.
    let away = dot(point.normal, normalize(point.position));
    return select(normal, -normal, away > select(0, 0.35 * length(point.normal), front));
}

struct Surface { normal: vec3f, to_eye: vec3f, diffuse: vec3f, specular: vec3f, roughness: f32 }

fn lamp(surface: Surface, to_light: vec3f) -> vec3f {
    let halfway = normalize(to_light + surface.to_eye);
    let facing = max(dot(surface.normal, halfway), 0);
    let grazing = max(dot(to_light, halfway), 0.1);
    let width = surface.roughness * surface.roughness * surface.roughness * surface.roughness;
    let lobe = facing * facing * (width - 1) + 1;
    // GGX, with Kelemen's visibility.
    let highlight = width / (lobe * lobe * 4 * grazing * grazing);
    return (surface.diffuse + surface.specular * highlight) * max(dot(surface.normal, to_light), 0);
}

// A bright ceiling over a dark floor, with a horizon as sharp as the surface is smooth.
fn room(direction: vec3f, blur: f32) -> vec3f {
    let height = smoothstep(-blur, blur, direction.y + 0.25 * direction.z + 0.1);
    return mix(vec3f(0.16, 0.15, 0.14), vec3f(0.52, 0.55, 0.6) * (1 + 0.4 * direction.y), height);
}

fn shade(point: Point, base: vec3f, front: bool) -> vec3f {
    if material.unlit > 0 {
        return encode(base);
    }
    var finish = vec2f(material.roughness, material.metallic);
    if material.has.metal > 0 {
        finish *= textureSample(metal_map, metal_map_sampler, point.uv).gb;
    }
    let surface = Surface(
        surface_normal(point, front),
        -normalize(point.position),
        base * (1 - finish.y),
        mix(vec3f(0.04), base, finish.y),
        clamp(finish.x, 0.12, 1),
    );
    let edge = 1 - saturate(dot(surface.normal, surface.to_eye));
    let mirror = mix(surface.specular, max(surface.specular, vec3f(1 - surface.roughness)),
        edge * edge * edge * edge * edge);
    let reflected = room(reflect(-surface.to_eye, surface.normal), 0.04 + 1.4 * surface.roughness * surface.roughness);
    var color = 0.7 * surface.diffuse * room(surface.normal, 1.4) + 1.3 * mirror * reflected;
    if material.has.occlusion > 0 {
        color *= textureSample(occlusion_map, occlusion_map_sampler, point.uv).r;
    }
    color += vec3f(0.85, 0.81, 0.74) * lamp(surface, normalize(vec3f(-0.55, 0.6, 0.6)));
    color += vec3f(0.17, 0.19, 0.24) * lamp(surface, normalize(vec3f(0.9, 0.1, 0.1)));
    var glow = material.emissive;
    if material.has.emissive > 0 {
        glow *= textureSample(emissive_map, emissive_map_sampler, point.uv).rgb;
    }
    return encode(shoulder(color + glow));
}

// Leaves the darker colours as they are, and bends the brighter ones towards white.
fn shoulder(color: vec3f) -> vec3f {
    let peak = max(max(color.r, color.g), max(color.b, 0.75));
    let bent = 1 - 0.0625 / (peak - 0.5);
    return mix(vec3f(bent), color * bent / peak, 1 / (1 + 0.2 * (peak - bent)));
}

fn encode(color: vec3f) -> vec3f {
    return select(1.055 * pow(max(color, vec3f(1e-6)), vec3f(1 / 2.4)) - 0.055, 12.92 * color,
        color < vec3f(0.0031308));
}
