// The built-in environment: a photographer's studio that moves with the camera, so that no side of a mesh is dark.

const KEY = vec3f(-0.544, 0.593, 0.593);
const FILL = vec3f(0.988, 0.11, 0.11);
const RIM = vec3f(0.24, 0.64, -0.73);

// A bright ceiling over a dark floor, with a horizon as sharp as the surface is smooth.
fn room(direction: vec3f, blur: f32) -> vec3f {
    let height = smoothstep(-blur, blur, direction.y + 0.25 * direction.z + 0.1);
    return mix(vec3f(0.16, 0.15, 0.14), vec3f(0.52, 0.55, 0.6) * (1 + 0.4 * direction.y), height);
}

// A round diffuser of some radius, which dims as its reflection spreads.
fn softbox(direction: vec3f, centre: vec3f, radius: f32, blur: f32) -> f32 {
    let outer = radius + blur;
    let inside = 1 - smoothstep(max(radius - blur, 0), outer, distance(direction, centre));
    return inside * radius * radius / (outer * outer);
}

fn irradiance(normal: vec3f) -> vec3f {
    return 0.7 * room(normal, 1.4);
}

fn radiance(direction: vec3f, roughness: f32) -> vec3f {
    let blur = 0.04 + 1.4 * roughness * roughness;
    return 1.15 * room(direction, blur)
        + vec3f(3.2, 3.05, 2.8) * softbox(direction, KEY, 0.36, blur)
        + vec3f(1.1, 1.25, 1.6) * softbox(direction, FILL, 0.3, blur)
        + vec3f(2) * softbox(direction, RIM, 0.4, blur);
}

fn lamp(surface: Surface, to_light: vec3f) -> vec3f {
    let halfway = normalize(to_light + surface.to_eye);
    let facing = max(dot(surface.normal, halfway), 0);
    let grazing = max(dot(to_light, halfway), 0.1);
    let roughness = max(surface.roughness, 0.12);
    let width = roughness * roughness * roughness * roughness;
    let lobe = facing * facing * (width - 1) + 1;
    // GGX, with Kelemen's visibility.
    let highlight = width / (lobe * lobe * 4 * grazing * grazing);
    return (surface.diffuse + surface.specular * highlight) * max(dot(surface.normal, to_light), 0);
}

fn lamps(surface: Surface) -> vec3f {
    return vec3f(0.85, 0.81, 0.74) * lamp(surface, KEY) + vec3f(0.17, 0.19, 0.24) * lamp(surface, FILL);
}
