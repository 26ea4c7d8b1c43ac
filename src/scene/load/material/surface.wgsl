// Draws a mesh with glTF's metal and roughness model, in linear light, which the target blends and then encodes.
// The lights give `irradiance`, `radiance` and `lamps`.

// Where a map lies on the texture coordinates.
struct Mapping { axes: vec4f, offset: vec2f, is_second: f32, is_present: f32 }

struct Material {
    view: mat4x4f,
    projection: mat4x4f,
    maps: array<Mapping, 7>,
    base_color: vec4f,
    specular: vec4f,
    emissive: vec3f,
    metallic: f32,
    roughness: f32,
    has_gloss: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    cutoff: f32,
    blends: f32,
    unlit: f32,
    color_gamma: f32,
}

@group(0) @binding(0) var<uniform> material: Material;

const NORMAL_MAP = 2;

// In view space.
struct Point {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uvs: vec4f,
    @location(3) color: vec4f,
}

@vertex
fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f,
    @location(3) color: vec4f, @location(4) second_uv: vec2f) -> Point {
    let seen = material.view * vec4f(position, 1);
    let linear = pow(max(color.rgb, vec3f(1e-6)), vec3f(material.color_gamma));
    return Point(material.projection * seen, seen.xyz, (material.view * vec4f(normal, 0)).xyz, vec4f(uv, second_uv),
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

// A wireframe's orange.
@fragment
fn edge() -> @location(0) vec4f {
    return vec4f(1, 0.216, 0, 1);
}

fn mapped(mapping: Mapping, point: Point) -> vec2f {
    let uv = select(point.uvs.xy, point.uvs.zw, mapping.is_second > 0);
    return mapping.axes.xy * uv.x + mapping.axes.zw * uv.y + mapping.offset;
}

fn base_color(point: Point) -> vec4f {
    // An opacity map is grey, or else has an alpha channel.
    let opacity = read_opacity_map(point);
    return material.base_color * point.color * read_base_map(point) * vec4f(1, 1, 1, min(opacity.r, opacity.a));
}

fn surface_normal(point: Point, front: bool) -> vec3f {
    // Points and lines may have no normal.
    var normal = normalize(select(vec3f(0, 0, 1), point.normal, dot(point.normal, point.normal) > 1e-12));
    if material.maps[NORMAL_MAP].is_present > 0 {
        // The directions in which u and v grow follow from how they change across the screen.
        let uv = mapped(material.maps[NORMAL_MAP], point);
        let across = cross(dpdy(point.position), normal);
        let down = cross(normal, dpdx(point.position));
        let tangent = across * dpdx(uv.x) + down * dpdy(uv.x);
        let bitangent = across * dpdx(uv.y) + down * dpdy(uv.y);
        let scale = select(1.0, -1.0, front) * inverseSqrt(max(max(dot(tangent, tangent), dot(bitangent, bitangent)),
            1e-37));
        let bend = 2 * read_normal_map(point).xyz - 1;
        normal = normalize(material.normal_scale * scale * (bend.x * tangent - bend.y * bitangent)
            + max(bend.z, 0.01) * normal);
    }
    // Many files have faces that are wound against their normals, so the winding decides only near the outline.
    let away = dot(point.normal, normalize(point.position));
    return select(normal, -normal, away > select(0, 0.35 * length(point.normal), front));
}

struct Surface { normal: vec3f, to_eye: vec3f, diffuse: vec3f, specular: vec3f, roughness: f32 }

fn shade(point: Point, base: vec3f, front: bool) -> vec3f {
    if material.unlit > 0 {
        return base;
    }
    let finish = vec2f(material.roughness, material.metallic) * read_metal_map(point).gb;
    let sheen = read_specular_map(point);
    let roughness = 1 - (1 - finish.x) * mix(1, sheen.a, material.has_gloss);
    let head_on = material.specular.rgb * sheen.rgb;
    let surface = Surface(
        surface_normal(point, front),
        -normalize(point.position),
        base * (1 - finish.y) * (1 - max(head_on.r, max(head_on.g, head_on.b))),
        mix(head_on, base, finish.y),
        saturate(roughness),
    );
    let edge = 1 - saturate(dot(surface.normal, surface.to_eye));
    let grazing = max(surface.specular, vec3f((1 - surface.roughness) * mix(material.specular.a, 1, finish.y)));
    let mirror = mix(surface.specular, grazing, edge * edge * edge * edge * edge);
    let reflected = radiance(reflect(-surface.to_eye, surface.normal), surface.roughness);
    let ambient = surface.diffuse * irradiance(surface.normal) + mirror * reflected;
    let occlusion = mix(1, read_occlusion_map(point).r, material.occlusion_strength);
    let glow = material.emissive * read_emissive_map(point).rgb;
    return shoulder(ambient * occlusion + lamps(surface) + glow);
}
