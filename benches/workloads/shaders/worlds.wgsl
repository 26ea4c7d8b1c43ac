// The frames that show a world through the camera.

@group(0) @binding(1) var filtering: sampler;
@group(0) @binding(2) var colors: texture_2d<f32>;
@group(0) @binding(3) var shapes: texture_2d<f32>;
@group(0) @binding(4) var places: texture_2d<f32>;
@group(0) @binding(5) var sky: texture_cube<f32>;
@group(0) @binding(6) var fog: texture_3d<f32>;
@group(0) @binding(7) var<storage, read_write> posed: array<mat4x4f>;
@group(0) @binding(8) var<storage> bones: array<mat4x4f>;

struct Surface {
    @builtin(position) position: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec3f,
}

fn surface(world: vec3f, normal: vec3f, color: vec3f) -> Surface {
    return Surface(globals.camera * vec4f(world, 1.0), world, normal, color);
}

@vertex
fn scatter(in: Vertex, @builtin(instance_index) ball: u32) -> Surface {
    let centre = (random3(ball) - vec3f(0.6, 0.8, 0.6)) * vec3f(8.0, 3.0, 8.0);
    return surface(centre + 0.6 * in.position, in.position, 0.3 + 0.7 * random3(ball + 300u));
}

@fragment
fn plain(in: Surface) -> @location(0) vec4f {
    return vec4f(lit(in.color, in.world, normalize(in.normal), 1.0), 1.0);
}

struct Described {
    @location(0) color: vec4f,
    @location(1) normal: vec4f,
    @location(2) world: vec4f,
}

@fragment
fn describe(in: Surface) -> Described {
    return Described(vec4f(in.color, 1.0), vec4f(0.5 + 0.5 * normalize(in.normal), 1.0), vec4f(in.world, 1.0));
}

@vertex
fn lamp(@builtin(vertex_index) index: u32, @builtin(instance_index) light: u32) -> Surface {
    let world = (random3(light + 900u) - vec3f(0.6, 0.4, 0.6)) * vec3f(7.0, 2.0, 7.0);
    var out = surface(world, SUN, random3(light));
    out.position += vec4f((quad_corner(index) - 0.5) * vec2f(2.2, 3.9), 0.0, 0.0);
    return out;
}

@fragment
fn shine(in: Surface) -> @location(0) vec4f {
    let pixel = vec2u(in.position.xy);
    let toward = in.world - textureLoad(places, pixel, 0).xyz;
    let facing = saturate(dot(2.0 * textureLoad(shapes, pixel, 0).xyz - 1.0, normalize(toward)));
    return vec4f(textureLoad(colors, pixel, 0).rgb * in.color * facing * saturate(1.0 - 0.4 * dot(toward, toward)), 0.0);
}

@compute @workgroup_size(16)
fn pose(@builtin(workgroup_id) body: vec3u, @builtin(local_invocation_index) bone: u32) {
    let turn = 0.04 * f32(bone) * sin(globals.time + f32(body.x));
    let place = vec4f((random3(body.x) - 0.6) * vec3f(8.0, 0.5, 8.0), 1.0);
    let x = vec4f(cos(turn), sin(turn), 0.0, 0.0);
    posed[16u * body.x + bone] = mat4x4f(x, vec4f(-x.y, x.x, 0.0, 0.0), vec4f(0.0, 0.0, 1.0, 0.0), place);
}

@vertex
fn bend(in: Vertex, @builtin(instance_index) body: u32) -> Surface {
    let first = 16u * body + u32(in.uv.y * 12.0);
    let t = fract(in.uv.y * 12.0);
    let weights = vec4f(1.0 - t, 2.0 - t, 1.0 + t, t) / 4.0;
    let skin = bones[first] * weights.x + bones[first + 1u] * weights.y + bones[first + 2u] * weights.z + bones[first + 3u] * weights.w;
    return surface((skin * vec4f(in.position, 1.0)).xyz, (skin * vec4f(in.normal, 0.0)).xyz, random3(body + 50u));
}

fn grounded(place: vec2f) -> vec3f {
    return vec3f(place.x, 1.5 * textureSampleLevel(shapes, filtering, place / 40.0, 0.0).r - 1.5, place.y);
}

@vertex
fn raise(in: Vertex) -> Surface {
    return surface(grounded(in.position.xz), in.normal, vec3f(0.6, 0.5, 0.3));
}

@fragment
fn soil(in: Surface) -> @location(0) vec4f {
    return vec4f(in.color * textureSample(colors, filtering, 0.2 * in.world.xz).rgb, 1.0);
}

// A card has its texture coordinates for a normal.
@vertex
fn card(@builtin(vertex_index) index: u32, @builtin(instance_index) plant: u32) -> Surface {
    let r = random3(plant);
    let corner = quad_corner(index);
    let offset = vec3f(cos(6.0 * r.z), 1.0, sin(6.0 * r.z)) * corner.xyx * 0.5;
    return surface(grounded((r.xy - 0.6) * 24.0) + offset, vec3f(0.4 * corner + r.xy, 0.0), vec3f(0.4, 0.7 + 0.3 * r.z, 0.3));
}

@fragment
fn leaf(in: Surface) -> @location(0) vec4f {
    let texel = textureSample(colors, filtering, in.normal.xy);
    if texel.a < 0.55 {
        discard;
    }
    return vec4f(in.color * texel.rgb, 1.0);
}

@fragment
fn glass(in: Surface) -> @location(0) vec4f {
    let ray = normalize(in.world - globals.eye);
    let normal = normalize(in.normal);
    let mirrored = textureSample(sky, filtering, reflect(ray, normal)).rgb;
    let through = textureSampleLevel(sky, filtering, refract(ray, normal, 0.7), 2.5).rgb * in.color;
    return vec4f(mix(through, mirrored, 0.2 + 0.8 * pow(saturate(1.0 + dot(ray, normal)), 3.0)), 1.0);
}

@vertex
fn far(@builtin(vertex_index) index: u32) -> Surface {
    let uv = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Surface(vec4f(uv * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0), 0.9999, 1.0), vec3f(uv, 0.0), SUN, SUN);
}

@fragment
fn heaven(in: Surface) -> @location(0) vec4f {
    return textureSample(sky, filtering, view_ray(in.world.xy));
}

@fragment
fn march(in: Screen) -> @location(0) vec4f {
    let ray = view_ray(in.uv);
    var sum = vec4f(0.0);
    for (var t = 2.0; t < 8.0 && sum.a < 0.97; t += 0.1) {
        let density = saturate(textureSampleLevel(fog, filtering, 0.08 * (globals.eye + ray * t), 0.0).r - 0.55);
        sum += (1.0 - sum.a) * density * vec4f(3.0 * density, 0.6, 0.12 * t, 1.0);
    }
    return sum;
}
